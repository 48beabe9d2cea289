"""Writing out a call of the program's own function where it adds to the target."""

from collections.abc import Callable
from dataclasses import replace

from ppc_cli.model.reading.facts import Facts, moved_from
from ppc_cli.model.reading.scopes import distinct
from ppc_cli.model.reading.terms import Term, path_in
from ppc_cli.model.stan.elements import declare_like, flattened
from ppc_cli.model.stan.flow import CONTENT
from ppc_cli.model.stan.syntax import (
    DENSITY_SUFFIXES,
    Add,
    Body,
    Braces,
    Command,
    Declare,
    Expr,
    Function,
    If,
    Statement,
    call,
    introduced,
    literal,
    name,
    parts,
    renamed,
    rewritten,
    split_suffix,
    statements,
    swapped,
)

_INTEGER_ARITHMETIC = ("/", "./", "*", "divide", "elt_divide")


def inlined(facts: Facts, statement: Statement, term: Term | None) -> Body:
    """The statements that do what this term, or this call of an `_lp` function, does. Empty to leave it."""
    is_lp_call = isinstance(statement, Command) and statement.value.text.endswith("_lp")
    if term is None and not is_lp_call:
        return ()
    called = _without_reduce_sum(facts, term.expr if term else statement.exprs[0])
    function = facts.types.overload(called.text, called.args) if called.kind == "call" else None
    if function is None or not _may_score_data(facts, called):
        return ()

    def returned(command: Command) -> Body:
        return (Add(term._replace(expr=command.value).value, place=command.place),) if term else ()

    body = _without_returns(distinct(function.body, set(), facts.namer), returned)
    if body is None:
        return ()
    if split_suffix(called.text)[1] in DENSITY_SUFFIXES:
        facts.own_variates.append(called.args[0])
    body = renamed(body, {each: facts.namer(each) for each in sorted(introduced(body))})
    bound, new = _bind(facts, function, called.args)
    body = (*bound, *swapped(body, new))
    facts.types.add(body)
    body = tuple(each.with_exprs(lambda expr: expr.rewrite(lambda part: flattened(facts.types, part))) for each in body)
    if not is_lp_call:
        # The user looks for the line that calls the function, which may well be one of brms's.
        body = rewritten(body, lambda each: [replace(each, place=statement.place)])
    return body or (Add(literal(0)),)


def _without_reduce_sum(facts: Facts, expr: Expr) -> Expr:
    """`reduce_sum` gives what one call on the whole slice gives."""
    if expr.kind != "call" or expr.text not in ("reduce_sum", "reduce_sum_static"):
        return expr
    function, whole, _, *shared = expr.args
    own = function.text.replace("_lupdf", "_lpdf").replace("_lupmf", "_lpmf")
    return call(own, whole, literal(1), call("size", whole), *shared) if facts.types.of(whole).rank else expr


def _may_score_data(facts: Facts, called: Expr) -> bool:
    """A prior of the user's own stays closed."""
    if called.text.endswith("_lp"):
        return True
    if split_suffix(called.text)[1]:
        return not facts.parameters_in(called.args[0]) or path_in(facts, called.args[0], False) is not None
    return bool(facts.inputs_in(*called.args, how=CONTENT))


def _bind(facts: Facts, function: Function, args: tuple[Expr, ...]) -> tuple[list[Declare], dict[Expr, Expr]]:
    """A function cannot change its arguments, so data and cheap ones are simply written in."""
    bound, new = [], {}
    for (parameter, kind), arg in zip(function.parameters.items(), args):
        is_promoted = kind.base == "real" and facts.types.of(arg).base == "int"
        is_cheap = moved_from(arg) is not None or (kind.rank == 0 and not facts.parameters_in(arg))
        if is_cheap and not must_promote(facts, function, parameter, arg):
            new[name(parameter)] = arg
        else:
            local = replace(declare_like(facts.types, facts.namer(parameter), arg, as_real=is_promoted), value=arg)
            bound.append(local if kind.rank else replace(local, base=kind.base))
            new[name(parameter)] = name(local.name)
    return bound, new


def must_promote(facts: Facts, function: Function, parameter: str, arg: Expr) -> bool:
    """Whether an int in the place of this real parameter could round in a division, or overflow in a product."""
    if function.parameters[parameter].base != "real" or facts.types.of(arg).base != "int":
        return False
    return any(part.text in _INTEGER_ARITHMETIC and parameter in part.names for part in parts(function.body))


def _returns(statement: Statement) -> bool:
    return any(isinstance(each, Command) and each.keyword == "return" for each in statements([statement]))


def _without_returns(body: Body, returned: Callable[[Command], Body]) -> Body | None:
    """None if it returns from inside a loop."""
    position = next((position for position, each in enumerate(body) if _returns(each)), None)
    if position is None:
        return body
    before, leaving, rest = body[:position], body[position], body[position + 1 :]
    ending: Body | None = None
    if isinstance(leaving, Command):
        ending = returned(leaving)
    elif isinstance(leaving, Braces):
        ending = _without_returns(leaving.body + rest, returned)
    elif isinstance(leaving, If):
        then, otherwise = (_without_returns(branch + rest, returned) for branch in leaving.bodies)
        ending = None if then is None or otherwise is None else (replace(leaving, then=then, otherwise=otherwise),)
    return None if ending is None else before + ending
