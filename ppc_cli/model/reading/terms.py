"""The terms of a density, and those among them that score data with a built-in distribution."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, NamedTuple

from ppc_cli.distributions import DISTRIBUTIONS, Distribution
from ppc_cli.model.reading.facts import Facts, moved_from
from ppc_cli.model.stan.elements import flattened
from ppc_cli.model.stan.parser import TRUNCATED, parse_expression
from ppc_cli.model.stan.syntax import (
    ABSENT,
    DENSITY_SUFFIXES,
    Add,
    Expr,
    Place,
    Statement,
    call,
    literal,
    name,
    op,
    shifted,
    split_suffix,
)

ONE = literal(1)
Side = Literal["exact", "above", "below", "between"]
# Increasing functions, each with its inverse. A negative draw of sqrt(y) keeps its sign, and so its rank.
INVERSES = {
    "log": "exp(x)",
    "log2": "2 ^ x",
    "log10": "10 ^ x",
    "log1p": "expm1(x)",
    "logit": "inv_logit(x)",
    "inv_Phi": "Phi(x)",
    "sqrt": "x * abs(x)",
    "cbrt": "x ^ 3",
}


class Term(NamedTuple):
    expr: Expr
    is_negative: bool
    weight: Expr
    place: Place

    @property
    def value(self) -> Expr:
        weighted = product(self.weight, self.expr)
        return op("-", weighted) if self.is_negative else weighted


def product(*factors: Expr) -> Expr:
    return reduce(lambda left, right: op("*", left, right), [each for each in factors if each != ONE] or [ONE])


def total(values: Sequence[Expr]) -> Expr:
    def add(left: Expr, right: Expr) -> Expr:
        return op("-", left, right.args[0]) if right.text == "-" and len(right.args) == 1 else op("+", left, right)

    return reduce(add, [each for each in values if each.number != 0] or [literal(0)])


def terms_of(facts: Facts, add: Add) -> list[Term]:
    def split(term: Term) -> Iterator[Term]:
        expr = term.expr
        is_scalar = expr.kind == "op" and all(facts.types.of(arg).rank == 0 for arg in expr.args)
        if is_scalar and expr.text in ("+", "-"):
            for position, arg in enumerate(expr.args):
                flips = expr.text == "-" and position == len(expr.args) - 1
                yield from split(term._replace(expr=arg, is_negative=term.is_negative != flips))
            return
        if is_scalar and expr.text == "*":
            for factor, rest in (expr.args, expr.args[::-1]):
                if not facts.parameters_in(factor) and not any(split_suffix(each.text)[1] for each in factor.walk()):
                    flips = factor.text == "-" and len(factor.args) == 1
                    weight = product(term.weight, factor.args[0] if flips else factor)
                    yield from split(Term(rest, term.is_negative != flips, weight, term.place))
                    return
        yield term

    return list(split(Term(add.value, False, ONE, add.place)))


@dataclass(frozen=True, eq=False)
class Site(Statement):
    """Where the program scores some entries of the data."""

    path: Expr  # those entries
    weight: Expr

    @property
    def given(self) -> list[Expr]:
        """All that the distribution of the path depends on."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Score(Site):
    """By one built-in distribution."""

    distribution: Distribution
    args: tuple[Expr, ...]
    variate: Expr  # the path, or a function of it that can be undone
    side: Side = "exact"  # where the true value lies
    limit: Expr = ABSENT  # of censoring, where that is not the variate
    end: Expr = ABSENT  # of an interval
    low: Expr = ABSENT  # truncation keeps the values above this,
    high: Expr = ABSENT  # and up to this
    normalisers: Expr = ABSENT  # how often the truncation is allowed for, if that is written by hand
    EXPRS = ("path", "weight", "args", "variate", "limit", "end", "low", "high", "normalisers")

    @property
    def given(self) -> list[Expr]:
        return [*self.args, self.low, self.high, self.weight, self.scale]

    @property
    def scale(self) -> Expr:
        """The function of the path that has the distribution, with the path left out."""
        return self.variate.swap({self.path: ABSENT})

    @property
    def end_of_path(self) -> Expr:
        """The end of an interval, on the scale of the data."""
        return inverted(self.variate, self.path, self.end) if self.end else ABSENT

    @property
    def log_probability(self) -> Expr:
        """Of a single observation."""
        if self.side == "exact":
            own = call(self.distribution.density, self.variate, *self.args)
        else:
            limit = self.limit or self.variate
            own = self._between(ABSENT, limit) if self.side == "below" else self._between(limit, self.end)
        return op("-", own, self._between(self.low, self.high)) if self.low or self.high else own

    def _between(self, low: Expr, high: Expr) -> Expr:
        def tail(suffix: str, at: Expr) -> Expr:
            return call(f"{self.distribution.name}_{suffix}", at, *self.args)

        if low and high:
            return call("log_diff_exp", tail("lcdf", high), tail("lcdf", low))
        return tail("lccdf", low) if low else tail("lcdf", high)


def side_of(site: Site) -> Side:
    return site.side if isinstance(site, Score) else "exact"


def fill(template: str, distribution: Distribution, args: Sequence[Expr], **more: Expr) -> Expr:
    """One of the table's texts, for these arguments."""
    given = dict(zip(distribution.parameters, args)) | more
    return parse_expression(template).swap({name(key): value for key, value in given.items()})


def probability(facts: Facts, expr: Expr) -> Score | None:
    """A built-in density or tail probability, of anything. Its path is yet to be found."""
    if expr.kind == "op" and expr.text == TRUNCATED:
        density, low, high = expr.args
        if (whole := probability(facts, density)) is None:
            return None
        return replace(whole, low=shifted(low, -1) if low and whole.distribution.is_discrete else low, high=high)
    if expr.kind != "call" or not expr.args:
        return None
    if expr.text == "log_diff_exp":
        return _interval(*(probability(facts, arg) for arg in expr.args))
    side: Side
    if expr.text in ("log", "log1m") and expr.args[0].kind == "call" and split_suffix(expr.args[0].text)[1] == "cdf":
        side, expr = "below" if expr.text == "log" else "above", expr.args[0]
    elif (suffix := split_suffix(expr.text)[1]) in ("lcdf", "lccdf", *DENSITY_SUFFIXES):
        side = "below" if suffix == "lcdf" else "above" if suffix == "lccdf" else "exact"
    else:
        return None
    distribution, args = DISTRIBUTIONS.get(split_suffix(expr.text)[0]), expr.args[1:]
    if distribution is None or len(args) != len(distribution.parameters) or facts.types.is_own(expr):
        return None
    if distribution.linear:
        is_one_row = distribution.name == "categorical_logit_glm" and facts.types.of(args[0]).rank == 1
        plain = fill(
            "categorical_logit(alpha + (x * beta)')" if is_one_row else distribution.linear, distribution, args
        )
        distribution, args = DISTRIBUTIONS[plain.text], plain.args
    return Score(ABSENT, ONE, distribution, args, expr.args[0], side)


def _interval(larger: Score | None, smaller: Score | None) -> Score | None:
    if not (larger and smaller and is_same_law(larger, smaller) and larger.side == smaller.side):
        return None
    first, last = (smaller, larger) if larger.side == "below" else (larger, smaller)
    return replace(first, side="between", end=last.variate) if larger.side in ("above", "below") else None


def is_same_law(one: Score, other: Score) -> bool:
    return one.distribution is other.distribution and one.args == other.args


def narrowing(law: Score, lower: Expr, upper: Expr) -> tuple[Expr, Expr]:
    """The bounds, but for those that only repeat the support."""

    def unless(bound: Expr, end: str | None) -> Expr:
        return ABSENT if bound.number is not None and f"{bound.number:g}" == end else bound

    return unless(lower, law.distribution.low), unless(upper, law.distribution.high)


def path_in(facts: Facts, variate: Expr, is_discrete: bool) -> Expr | None:
    """The data that the variate is, or is an invertible function of."""
    if moved_from(variate) is not None:
        return variate if facts.origins(variate) else None
    if variate.kind == "call" and variate.text in INVERSES:
        return path_in(facts, variate.args[0], is_discrete)
    if variate.kind != "op" or len(variate.args) != 2 or variate.text not in ("+", "-", "*", "/", ".*", "./"):
        return None
    left, right = variate.args
    if variate.text in "+*" and left.number is not None:
        left, right = right, left
    if variate.text in "*/" and right.number is not None and right.number <= 0:
        return None
    if is_discrete and variate.text not in "+-":
        return None
    # In `x * beta ~ normal(0, 1)`, the data only scale a prior.
    if facts.parameters_in(right) and variate.text not in ("-", "/", "./"):
        return None
    ranks = facts.types.of(left).rank, facts.types.of(right).rank
    is_rounded = variate.text == "/" and facts.types.of(variate).base == "int"
    if is_rounded or ranks[1] > (0 if variate.text in "*/" else ranks[0]):
        return None
    path = path_in(facts, left, is_discrete)
    return path if path and path not in right.walk() else None


def inverted(variate: Expr, path: Expr, value: Expr) -> Expr:
    """The value of the path at which the variate has this value."""
    if variate == path:
        return value
    if variate.kind == "call":
        return inverted(variate.args[0], path, parse_expression(INVERSES[variate.text]).swap({name("x"): value}))
    inner, other = variate.args if path in variate.args[0].walk() else variate.args[::-1]
    undo = {"+": "-", "-": "+", "*": "/", "/": "*", ".*": "./", "./": ".*"}[variate.text]
    return inverted(inner, path, op(undo, value, other))


def scored(facts: Facts, term: Term) -> Score | None:
    """The term as a score of data, if it is one."""
    if term.is_negative or (found := probability(facts, term.expr)) is None:
        return None
    variate = found.variate.rewrite(lambda part: flattened(facts.types, part))
    path = path_in(facts, variate, found.distribution.is_discrete)
    if path is None and found.side != "exact" and variate.number is not None:
        path = variate
    return replace(found, path=path, variate=variate, weight=term.weight, place=term.place) if path else None


def pool(
    facts: Facts, terms: Sequence[Term], accept: Callable[[Score], Score | None] = lambda score: score
) -> tuple[list[Score], list[Term]]:
    """The scores among terms that are added together, each with its truncation; and the other terms."""
    found = [(term, (score := scored(facts, term)) and accept(score)) for term in terms]
    scores, others = [score for _, score in found if score], []
    for term in (term for term, score in found if not score):
        kept = probability(facts, term.expr) if term.is_negative else None
        if kept and kept.side != "exact":
            alike = [each for each in scores if is_same_law(each, kept) and not (each.low or each.high)]
            # With several alike, as in w * f(y) + (1 - w) * S(y), each has a normaliser of its own weight.
            matching = alike if len(alike) == 1 else [each for each in alike if each.weight == term.weight][:1]
            if matching:
                scores[scores.index(matching[0])] = _truncated(facts, matching[0], kept, term.weight)
                continue
        others.append(term)
    return scores, others


def _truncated(facts: Facts, score: Score, kept: Score, weight: Expr) -> Score:
    low, high = (ABSENT, kept.variate) if kept.side == "below" else (kept.variate, kept.end)
    # A normaliser with a vector among its arguments is summed over all the entries.
    is_summed = any(facts.types.of(each).rank for each in (*kept.args, low, high) if each)
    count = product(weight, call("size", score.path)) if is_summed else weight
    return replace(score, low=low, high=high, normalisers=count)


def is_prior(facts: Facts, term: Term) -> bool:
    """Whether the term is a density of parameters, or a soft constraint such as `0 ~ normal(sum(z), 0.01)`."""
    density = term.expr.args[0] if (term.expr.kind, term.expr.text) == ("op", TRUNCATED) else term.expr
    suffix = split_suffix(density.text)[1] if density.kind == "call" else ""
    if suffix not in DENSITY_SUFFIXES or term.is_negative or path_in(facts, density.args[0], False):
        return False
    return bool(facts.parameters_in(density.args[0])) or (suffix == "lpdf" and not facts.inputs_in(density.args[0]))
