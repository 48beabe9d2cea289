"""Probabilities that are written by hand: the run of statements that gives one observation its own."""

from collections.abc import Iterator
from dataclasses import dataclass

from ppc_cli.model.reading.facts import Facts, unreadable
from ppc_cli.model.reading.mixtures import Mixture, as_mixture, components
from ppc_cli.model.reading.normalise import Boundary
from ppc_cli.model.reading.sources import densities
from ppc_cli.model.reading.terms import ONE, Site, Term, is_prior, probability, terms_of, total
from ppc_cli.model.stan.flow import ELEMENTS, SIZES, exits, in_context, sliced, subscripts
from ppc_cli.model.stan.printer import show
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Add,
    Assign,
    Body,
    Declare,
    Expr,
    If,
    Place,
    Statement,
    assigned,
    introduced,
    literal,
    op,
    parts,
    rewritten,
    statements,
    swapped,
)
from ppc_cli.model.stan.types import INT

_OPPOSITE = {"<": ">=", ">": "<=", "<=": ">", ">=": "<", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}


@dataclass(frozen=True, eq=False)
class Region(Site):
    steps: Body  # they add the log probability of the path
    is_discrete: bool
    first: Expr  # the smallest value of a whole number,
    last: Expr  # and the largest, if that is declared
    atoms: tuple[Expr, ...] = ()  # values with a branch of their own
    generic: Body = ()  # the steps for every other value
    mixture: Mixture | None = None  # of those; with none, a draw adds up the probabilities
    priors: Body = ()  # that stood among the steps
    EXPRS = ("path", "weight", "first", "last")

    @property
    def assigns(self) -> list[str]:
        return sorted(assigned(self.steps))

    @property
    def given(self) -> list[Expr]:
        return [
            self.weight,
            *(expr for each in statements(swapped(self.steps, {self.path: ABSENT})) for expr in each.exprs),
        ]


def negation(condition: Expr) -> Expr:
    """For numbers other than NaN."""
    if condition.kind == "op" and condition.text in _OPPOSITE:
        return condition._replace(text=_OPPOSITE[condition.text])
    return condition.args[0] if (condition.kind, condition.text) == ("op", "!") else op("!", condition)


def comparison(condition: Expr, path: Expr) -> tuple[str, Expr] | None:
    """A condition as `path <symbol> other`."""
    if condition == path or (condition.text == "!" and condition.args == (path,)):
        return "!=" if condition == path else "==", literal(0)
    if condition.kind != "op" or condition.text not in _MIRRORED or path not in condition.args:
        return None
    left, right = condition.args
    symbol, other = (condition.text, right) if left == path else (_MIRRORED[condition.text], left)
    return None if path in other.walk() else (symbol, other)


def smallest_value(facts: Facts, body: Body, path: Expr) -> int:
    """Of a whole number with no declared bound. If this is wrong, the probabilities do not sum to 1."""
    seen = list(parts(body))
    picks = any(path in each.args[1:] for each in seen if each.kind == "index")
    is_category = any(
        score and score.variate == path and score.distribution.low == "1" for _, score in densities(facts, seen)
    )
    tests = (comparison(each.condition, path) for each in statements(body) if isinstance(each, If))
    return int((picks or is_category) and not any(test and test[1].number == 0 for test in tests))


def carve(facts: Facts, span: Body, path: Expr, *, is_masked: bool) -> Region:
    steps = rewritten(span, lambda each: [] if isinstance(each, Boundary) else _without_priors(facts, each, path))
    priors = rewritten(span, lambda each: _only_priors(facts, each, path))
    priors = sliced(priors, lambda each: each.exprs if isinstance(each, Add) else None)
    place = next(each.place for each in reversed(list(statements(steps))) if isinstance(each, Add))
    _refuse_entangled(facts, steps, path, place)
    _refuse_censoring(facts, steps, path)
    weight, steps = _common_weight(facts, steps, path)
    scores = [score for _, score in densities(facts, parts(steps)) if score]
    is_discrete = facts.types.of(path).base == "int" and all(each.distribution.is_discrete for each in scores)

    declared = facts.declared[path.root or ""]
    first, last = (ABSENT if facts.types.of(each).rank else each for each in (declared.lower, declared.upper))
    smallest = smallest_value(facts, steps, path)
    if not first or (first.number is not None and first.number < smallest and (is_masked or first.number == 0)):
        first = literal(smallest)
    atoms: dict[Expr, None] = {}
    edge = first.number
    if not is_discrete:
        edge = 0 if all(each.distribution.low == "0" for each in scores) else None
    generic = rewritten(steps, lambda each: _generic(facts, each, path, edge, is_discrete, atoms))
    mixture = as_mixture(facts, generic, path, is_discrete=is_discrete, truncates=not (is_discrete and atoms))
    is_countable = is_discrete and facts.types.of(path) == INT
    if mixture and is_discrete and not _is_quick(generic, mixture, atoms):
        mixture = None
    if not (mixture or is_countable):
        raise unreadable(
            place,
            f"it gives `{show(path)}` a density that is written by hand. That can be drawn from only for a single "
            "whole number, or where every part of a mixture is a built-in distribution of it.",
        )
    return Region(path, weight, steps, is_discrete, first, last, tuple(atoms), generic, mixture, priors, place=place)


def _is_quick(generic: Body, mixture: Mixture, atoms: dict[Expr, None]) -> bool:
    """Whether whole numbers can come from the mixture, rather than from adding up their probabilities."""
    if atoms:
        # The mixture's own probability of each atom is needed, so it must have one.
        takes_all = all(each.variate == each.path and each.distribution.low == "0" for each in components(mixture))
        return takes_all and all((each.number or 0) >= 0 for each in atoms)
    # One distribution times a factor is truncated, and only the declared bounds say where.
    has_factor = any(mixture.mass in each.assigns for each in statements(mixture.body))
    return not has_factor or any(each.text in ("log_sum_exp", "log_mix") for each in parts(generic))


def _is_apart(facts: Facts, term: Term, path: Expr) -> bool:
    return is_prior(facts, term) and not facts.flow.reach([term.value], ELEMENTS) & facts.origins(path)


def _without_priors(facts: Facts, statement: Statement, path: Expr) -> list[Statement]:
    if not isinstance(statement, Add):
        return [statement]
    terms = terms_of(facts, statement)
    kept = [term for term in terms if not _is_apart(facts, term, path)]
    if len(kept) == len(terms):
        return [statement]
    return [Add(total([term.value for term in kept]), place=statement.place)]


def _only_priors(facts: Facts, statement: Statement, path: Expr) -> list[Statement]:
    if not isinstance(statement, Add):
        return [statement]
    return [Add(term.value, place=term.place) for term in terms_of(facts, statement) if _is_apart(facts, term, path)]


def _refuse_entangled(facts: Facts, steps: Body, path: Expr, place: Place) -> None:
    others = [other for other, _ in densities(facts, parts(steps)) if other != path]
    if others or any(isinstance(each, Site) for each in statements(steps)):
        raise unreadable(
            place,
            "it joins the densities of several observations, as a hidden Markov model does, so none of them has a "
            "distribution of its own.",
        )
    # The steps run several times for one observation, so each run must start afresh.
    stale = assigned(steps)
    for each in statements(steps):
        is_fresh = isinstance(each, Declare) or (isinstance(each, Assign) and each.operator == "=")
        read = [each.value, *subscripts(each.target)] if isinstance(each, Assign) and is_fresh else each.exprs
        if carried := {variable for expr in read for variable in expr.names} & stale:
            raise unreadable(
                each.place, f"`{min(carried)}` carries a value from one observation's density to the next."
            )
        stale -= set(each.assigns)
    if any(exits(steps)):
        raise unreadable(place, "a `break` or `continue` leaves the density of an observation unfinished.")


def _refuse_censoring(facts: Facts, steps: Body, path: Expr) -> None:
    """The chances of "at least 0", "at least 1" and so on may pass through a sum of 1, and look like a distribution."""
    for each, around in in_context(steps):
        tests = [outer.condition for outer in around if isinstance(outer, If)]
        if not (isinstance(each, Add) and tests) or path in tests[-1].walk():
            continue
        for term in terms_of(facts, each):
            law = probability(facts, term.expr)
            is_tail = law is not None and law.side in ("above", "below") and not term.is_negative
            if law and is_tail and law.distribution.is_discrete and path in law.variate.walk():
                raise unreadable(each.place, "it censors a count whose probabilities are written by hand.")


def _common_weight(facts: Facts, steps: Body, path: Expr) -> tuple[Expr, Body]:
    """A factor of every term is the weight of the observation."""
    terms = {add: terms_of(facts, add) for add in statements(steps) if isinstance(add, Add) and add.value.number != 0}
    weights = {term.weight for each in terms.values() for term in each}
    inner = assigned(steps) | introduced(steps)
    weight = weights.pop() if len(weights) == 1 else ONE
    if weight == ONE or path in weight.walk() or weight.names & inner:
        return ONE, steps

    def unweighted(each: Statement) -> list[Statement]:
        if not (isinstance(each, Add) and each in terms):
            return [each]
        return [Add(total([term._replace(weight=ONE).value for term in terms[each]]), place=each.place)]

    return weight, rewritten(steps, unweighted)


def _generic(
    facts: Facts, statement: Statement, path: Expr, edge: float | None, is_whole: bool, atoms: dict[Expr, None]
) -> Iterator[Statement]:
    """Only the branch for the values that a test does not single out. `edge` is the smallest possible value."""
    test = comparison(statement.condition, path) if isinstance(statement, If) else None
    if not isinstance(statement, If) or test is None or test[1].names - facts.fixed.keys():
        yield statement
        return
    symbol, value = test
    if is_whole and symbol in ("<", ">=") and value.number is not None:
        symbol, value = {"<": "<=", ">=": ">"}[symbol], literal(value.number - 1)
    if symbol in ("==", "!=") or (symbol in ("<=", ">") and edge is not None and value.number == edge):
        atoms[value] = None
        yield from statement.otherwise if symbol in ("==", "<=") else statement.then
    else:
        yield statement


def touching(body: Body, path: Expr) -> Iterator[tuple[Statement, Body, set[str]]]:
    """Each statement that the value of the path reaches, what encloses it, and the variables that carry it."""
    carriers: set[str] = set()
    reached: set[Statement] = set()
    for each, around in in_context(body):
        if reached.intersection(around) or any(touches(expr, path, carriers) for expr in each.exprs):
            reached.add(each)
            yield each, around, set(carriers)
            carriers.update(each.assigns)


def touches(expr: Expr, path: Expr, carriers: set[str]) -> bool:
    if expr.kind == "call" and expr.text in SIZES:
        return False
    is_carrier = expr.kind == "name" and expr.text in carriers
    return expr == path or is_carrier or any(touches(arg, path, carriers) for arg in expr.args)
