"""Variables that only collect terms or residuals for the target. Each is scored where it is computed instead."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ppc_cli.model.reading.facts import Facts, moved_from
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
    Statement,
    assigned,
    literal,
    name,
    op,
    parts,
    rewritten,
    statements,
)


def gathered(facts: Facts, body: Body) -> Body:
    """Where a variable only collects terms for the target, they go to the target at once."""
    for position, add in enumerate(body):
        terms = terms_of(facts, add) if isinstance(add, Add) else []
        for term in terms:
            if (found := _collector(facts, term)) and (before := _uncollected(facts, body, position, term, *found)):
                rest = total([each.value for each in terms if each is not term])
                return gathered(facts, (*before, Add(rest, place=add.place), *body[position + 1 :]))
    return tuple(each.with_bodies(lambda inner: gathered(facts, inner)) for each in body)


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
    if not (declared and is_private) or any(exits(before)):
        return ()
    if term.weight.names & assigned(before) or _overwrites(before, changes):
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
    return (*_with_replacements(before, added), Add(literal(0)))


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


def scored_where_filled(facts: Facts, body: Body) -> Body:
    """`e[t] = y[t] - m[t]` for each t, and then `e ~ normal(0, s)` → `y[t] - m[t] ~ normal(0, s)` for each t."""
    for position, add in enumerate(body):
        before, after = body[:position], body[position + 1 :]
        if isinstance(add, Add) and (fills := _residual_fills(facts, add, before, after)):
            scores = {
                each: [replace(add, value=add.value.swap({add.value.args[0]: each.value})), each] for each in fills
            }
            return scored_where_filled(facts, (*_with_replacements(before, scores), *after))
    return tuple(each.with_bodies(lambda inner: scored_where_filled(facts, inner)) for each in body)


def _with_replacements(body: Body, new: Mapping[Any, list[Statement]]) -> Body:
    return rewritten(body, lambda each: new.get(each, [each]))


def _residual_fills(facts: Facts, add: Add, before: Body, after: Body) -> list[Assign]:
    """The assignments to the density's variate, if each gives an entry the residual of the same entry of the data.

    An entry that is overwritten then shows as a value that is scored twice.
    """
    law = probability(facts, add.value)
    if law is None or law.side != "exact" or law.variate.kind != "name" or law.distribution.rank:
        return []
    variable, others = law.variate.text, (*law.args, law.low, law.high)
    is_shared = not any(facts.types.of(each).rank or each.names & assigned(before) for each in others)
    declared = [each for each in before if isinstance(each, Declare) and each.name == variable and not each.value]
    if not (is_shared and declared and add.value.kind == "call") or variable in assigned(after) or any(exits(before)):
        return []
    fills = [each for each in statements(before) if isinstance(each, Assign) and variable in each.assigns]
    sources = set()
    for each in fills:
        path = path_in(facts, each.value, False) if each.operator == "=" and each.value.text == "-" else None
        if path is None or path.root not in facts.fixed or subscripts(path) != subscripts(each.target):
            return []
        if not facts.parameters_in(each.value):
            return []
        sources.add(path.root)
    return fills if len(sources) == 1 else []
