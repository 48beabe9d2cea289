"""The same density, rewritten until each of its terms is added to the target where it is computed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ppc_cli.distributions import DISTRIBUTIONS
from ppc_cli.model.reading.facts import Facts, moved_from
from ppc_cli.model.reading.inline import inlined
from ppc_cli.model.reading.scopes import distinct, without_continue
from ppc_cli.model.reading.terms import Term, path_in, probability, product, terms_of, total
from ppc_cli.model.stan.elements import flattened
from ppc_cli.model.stan.flow import exits, in_context, loops_in, subscripts
from ppc_cli.model.stan.syntax import (
    Add,
    Assign,
    Body,
    Declare,
    Expr,
    For,
    If,
    Namer,
    Statement,
    Tree,
    assigned,
    call,
    index,
    literal,
    name,
    op,
    parts,
    rewritten,
    split_suffix,
    statements,
    swapped,
)

_MOST_ROUNDS = 12  # a recursive function would go on for ever


@dataclass(frozen=True, eq=False)
class Boundary(Statement):
    """Stands between the transformed parameters and the model."""


def normalised(tree: Tree) -> tuple[Facts, Body]:
    namer, used = Namer(tree.words), {"log_lik", *(word for word in tree.words if word.endswith("_rep"))}
    used |= tree.declared("data", "transformed data", "parameters", "transformed parameters").keys()
    setup, derived = (
        distinct(tree.block(f"transformed {each}"), used, namer, is_global=True) for each in ("data", "parameters")
    )
    body = (*derived, Boundary(), *distinct(tree.block("model"), used, namer))
    facts = Facts(tree, setup, namer)
    facts.setup = rewritten(setup, lambda each: _counted(facts, each))
    facts.types.add(facts.setup)
    for _ in range(_MOST_ROUNDS):
        body = tuple(each.with_exprs(lambda expr: expr.rewrite(lambda part: _spelt(tree, part))) for each in body)
        body = rewritten(rewritten(body, without_continue), lambda each: _counted(facts, each))
        facts.follow(body)
        before = sum(1 for _ in statements(body)), sum(1 for _ in parts(body))
        body = rewritten(_gathered(facts, body), lambda each: _opened(facts, each))
        facts.follow(body)
        body = _without_aliases(facts, body)
        if before == (sum(1 for _ in statements(body)), sum(1 for _ in parts(body))):
            break
    facts.follow(body)
    return facts, _with_normalisers_inside(facts, body)


def _spelt(tree: Tree, expr: Expr) -> Expr:
    """Generated quantities allow only the densities that keep their constants."""
    stem, suffix = split_suffix(expr.text)
    if expr.kind != "call" or suffix not in ("lupdf", "lupmf"):
        return expr
    is_mass = f"{stem}_lpmf" in tree.words or (stem in DISTRIBUTIONS and DISTRIBUTIONS[stem].is_discrete)
    return expr._replace(text=f"{stem}_{'lpmf' if is_mass else 'lpdf'}")


def _counted(facts: Facts, statement: Statement) -> list[Statement]:
    """`for (v in y)` → a loop over the positions in y."""
    if not isinstance(statement, For) or statement.high:
        return [statement]
    facts.types.add(facts.setup)
    position, container = facts.namer("position"), statement.low
    if facts.types.of(container).base == "matrix" and not facts.types.of(container).depth:
        container = call("to_vector", container)
    body = swapped(statement.body, {name(statement.name): index(container, name(position))})
    return [For(position, literal(1), call("size", container), body, place=statement.place)]


def _opened(facts: Facts, statement: Statement) -> Iterator[Statement]:
    """With the program's own functions written out, and `c ? a : b` as branches."""
    if not isinstance(statement, Add):
        yield from inlined(facts, statement, None) or [statement]
        return
    kept: list[Expr] = []
    opened: list[Statement] = []
    for term in terms_of(facts, statement):
        if term.expr.kind == "op" and term.expr.text == "?":
            then, otherwise = ((Add(term._replace(expr=arg).value, place=term.place),) for arg in term.expr.args[1:])
            opened.append(If(term.expr.args[0], then, otherwise, place=term.place))
        elif body := inlined(facts, statement, term):
            opened += body
        else:
            kept.append(term.value)
    if kept:
        yield replace(statement, value=total(kept)) if opened else statement
    yield from opened


def _without_aliases(facts: Facts, body: Body) -> Body:
    """After `int k = y[n]`, k is written as y[n]; and after `vector[N] r = y - mu`, so is r in `r ~ normal(0, 1)`."""
    for position, each in enumerate(body):
        if not isinstance(each, Declare) or each.name in facts.tree.declared("transformed parameters"):
            continue
        rest, value = body[position + 1 :], each.value
        changes = [other for other in statements(rest) if each.name in other.assigns]
        only = changes[0] if len(changes) == 1 else None
        if not value and isinstance(only, Assign) and only in rest and only.target == each.target:
            value, rest, changes = only.value, tuple(other for other in rest if other is not only), []
        if value and not changes and _is_alias(facts, each, value, rest):
            return _without_aliases(facts, (*body[:position], *swapped(rest, {each.target: value})))
    return tuple(each.with_bodies(lambda inner: _without_aliases(facts, inner)) for each in body)


def _is_alias(facts: Facts, declared: Declare, value: Expr, rest: Body) -> bool:
    is_moved = bool(moved_from(value))
    # An int that is stored as a real must stay one, or a division of it would round.
    if not (is_moved or path_in(facts, value, False)) or facts.types.of(value).base != declared.base:
        return False
    if value.names & assigned(rest):
        return False
    if not (declared.shape or facts.parameters_in(value)):
        return True
    users = [part for part in parts(rest) if declared.target in part.args]
    is_variate = len(users) == 1 and users[0].args[0] == declared.target and bool(split_suffix(users[0].text)[1])
    return is_variate and not is_moved


def _with_normalisers_inside(facts: Facts, body: Body) -> Body:
    """`if (c) f(y) else S(y); -S(entry)` → the same with the last term in each branch, beside what it normalises."""
    done: list[Statement] = []
    for each in body:
        last = done[-1] if done else None
        if isinstance(last, If) and last.otherwise and _is_normaliser(facts, each):
            done[-1] = replace(last, then=(*last.then, each), otherwise=(*last.otherwise, replace(each)))
        else:
            done.append(each)
    return tuple(each.with_bodies(lambda inner: _with_normalisers_inside(facts, inner)) for each in done)


def _is_normaliser(facts: Facts, statement: Statement) -> bool:
    terms = terms_of(facts, statement) if isinstance(statement, Add) else []
    law = probability(facts, terms[0].expr) if len(terms) == 1 and terms[0].is_negative else None
    return law is not None and law.side != "exact"


def _gathered(facts: Facts, body: Body) -> Body:
    """Where a variable only collects terms for the target, they go to the target at once."""
    for position, add in enumerate(body):
        terms = terms_of(facts, add) if isinstance(add, Add) else []
        for term in terms:
            if (found := _collector(facts, term)) and (before := _uncollected(facts, body, position, term, *found)):
                rest = total([each.value for each in terms if each is not term])
                return _gathered(facts, (*before, Add(rest, place=add.place), *body[position + 1 :]))
    return tuple(each.with_bodies(lambda inner: _gathered(facts, inner)) for each in body)


def _collector(facts: Facts, term: Term) -> tuple[str, Expr | None] | None:
    """The variable that the term sums, and the weights of its entries."""
    expr = term.expr.args[0] if (term.expr.kind, term.expr.text) == ("call", "sum") else term.expr
    if expr.kind == "name":
        return expr.text, None
    is_weighted = (expr.kind, expr.text) in (("call", "dot_product"), ("op", ".*"))
    for weights, summed in (expr.args, expr.args[::-1]) if is_weighted else ():
        if summed.kind == "name" and weights.kind == "name" and weights.text in facts.fixed:
            return summed.text, weights
    return None


def _uncollected(facts: Facts, body: Body, position: int, term: Term, variable: str, weights: Expr | None) -> Body:
    """The statements before `position`, with the variable's terms added to the target. Empty if that is unsafe."""
    before = body[:position]
    declared = any(isinstance(each, Declare) and each.name == variable for each in before)
    changes = {each: _change(each) for each in statements(before) if variable in each.assigns}
    mentions = sum(part == name(variable) for part in parts(body))
    own = sum(part == name(variable) for each in changes for expr in each.exprs for part in expr.walk())
    is_private = mentions == own + 1 and not any(variable in value.names for _, value, _ in changes.values())
    is_skipped = any(exits(before))
    if (
        not (declared and is_private)
        or is_skipped
        or term.weight.names & assigned(before)
        or _overwrites(before, changes)
    ):
        return ()
    added: dict[Statement, list[Statement]] = {}
    for each, (target, value, _) in changes.items():
        is_constant = not value or moved_from(value) == set()
        if is_constant:
            added[each] = []
        elif facts.types.of(target).rank != facts.types.of(value).rank or (weights and facts.types.of(target).rank):
            return ()
        else:
            weight = flattened(facts.types, target.swap({name(variable): weights})) if weights else literal(1)
            added[each] = [Add(term._replace(expr=product(weight, value)).value, place=each.place)]
    return (*rewritten(before, lambda each: added.get(each, [each])), Add(literal(0)))


def _change(statement: Statement) -> tuple[Expr, Expr, bool]:
    """What is assigned to, the value that it gains, and whether that replaces what it held."""
    assert isinstance(statement, Declare | Assign)
    target, value = statement.target, statement.value
    if statement.operator == "=" and value.kind == "op" and value.text == "+":
        first, *others = _summands(value)
        if first == target:
            return target, total(others), False
    if statement.operator in ("=", "+=", "-="):
        return target, op("-", value) if statement.operator == "-=" else value, statement.operator == "="
    return target, target, True


def _summands(expr: Expr) -> list[Expr]:
    is_sum = expr.kind == "op" and expr.text == "+" and len(expr.args) == 2
    return [*_summands(expr.args[0]), expr.args[1]] if is_sum else [expr]


def _overwrites(body: Body, changes: dict[Statement, tuple[Expr, Expr, bool]]) -> bool:
    """Whether a term that was collected may be lost before it reaches the target."""
    earlier: list[tuple[Statement, Body]] = []
    for each, around in in_context(body):
        if each not in changes:
            continue
        target, value, replaces = changes[each]
        loops = loops_in(around)
        is_own_entry = all(isinstance(loop, For) and name(loop.name) in subscripts(target) for loop in loops)
        if replaces and not (is_own_entry and all(_exclude(each, other, around) for other, _ in earlier)):
            return True
        if value and moved_from(value) != set():
            earlier.append((each, around))
    return False


def _exclude(one: Statement, other: Statement, around: Body) -> bool:
    """Whether they stand in opposite branches."""
    branches = [each for each in around if isinstance(each, If)]
    return any(other in statements(each.then) and one in statements(each.otherwise) for each in branches)
