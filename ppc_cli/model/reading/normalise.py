"""The same density, rewritten until each of its terms is added to the target where it is computed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ppc_cli.distributions import DISTRIBUTIONS
from ppc_cli.model.reading.collectors import gathered, scored_where_filled
from ppc_cli.model.reading.facts import Facts, moved_from
from ppc_cli.model.reading.inline import inlined
from ppc_cli.model.reading.scopes import distinct, without_continue
from ppc_cli.model.reading.terms import path_in, probability, terms_of, total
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
    Type,
    assigned,
    call,
    index,
    literal,
    name,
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
    setup = distinct(tree.block("transformed data"), used, namer, is_global=True)
    derived = distinct(tree.block("transformed parameters"), used, namer, is_global=True)
    body = (*derived, Boundary(), *distinct(tree.block("model"), used, namer))
    facts = Facts(tree, setup, namer)
    facts.setup = rewritten(setup, lambda each: _counted(facts, each))
    facts.types.add(facts.setup)
    for _ in range(_MOST_ROUNDS):
        body = tuple(each.with_exprs(lambda expr: expr.rewrite(lambda part: _spelt(tree, part))) for each in body)
        body = rewritten(rewritten(body, without_continue), lambda each: _counted(facts, each))
        facts.follow(body)
        before = _extent(body)
        body = rewritten(scored_where_filled(facts, gathered(facts, body)), lambda each: _opened(facts, each))
        facts.follow(body)
        body = _without_aliases(facts, body)
        if before == _extent(body):
            break
    facts.follow(body)
    return facts, _with_normalisers_inside(facts, body)


def _extent(body: Body) -> tuple[int, int]:
    """It changes with every rewriting."""
    return len(list(statements(body))), len(list(parts(body)))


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
    if facts.types.of(container) == Type("matrix"):
        # Stan goes row by row, and a `break` leaves only the row.
        column = facts.namer("column")
        body = swapped(statement.body, {name(statement.name): index(container, name(position), name(column))})
        row = For(column, literal(1), call("cols", container), body, place=statement.place)
        return [For(position, literal(1), call("rows", container), (row,), place=statement.place)]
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
