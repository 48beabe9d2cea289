"""Each addition to the target that scores an outcome → a site."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ppc_cli.model.reading.facts import Facts
from ppc_cli.model.reading.regions import carve, comparison, negation, smallest_value, touches, touching
from ppc_cli.model.reading.sources import densities
from ppc_cli.model.reading.terms import ONE, Score, Term, is_prior, is_same_law, pool, probability, terms_of
from ppc_cli.model.stan.elements import is_place
from ppc_cli.model.stan.flow import conditions, subscripts
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Add,
    Body,
    Braces,
    Expr,
    For,
    If,
    Statement,
    assigned,
    call,
    introduced,
    name,
    op,
    parts,
    shifted,
    statements,
)
from ppc_cli.model.stan.types import INT


@dataclass(frozen=True, eq=False)
class Mask(If):
    """It tests an outcome's value only to tell whether that is missing or censored."""


def tests_around(around: Body) -> list[Expr]:
    return conditions(tuple(each for each in around if not isinstance(each, Mask)))


def _has_terms(body: Body) -> bool:
    return any(isinstance(each, Add) for each in statements(body))


class SiteReader:
    def __init__(self, facts: Facts, sources: Collection[str], known: Sequence[Score]) -> None:
        self.facts, self.sources, self.known = facts, set(sources), known
        self.holders = facts.holders(sources)

    def read(self, body: Body, loop: str | None = None, *, is_masked: bool = False) -> Body:
        for path in self._elements(body, loop):
            body = self._with_region(body, path, loop, is_masked)
        done: list[Statement] = []
        for are_adds, run in groupby(body, key=lambda each: isinstance(each, Add)):
            if are_adds:
                scores, others = self._pool([each for each in run if isinstance(each, Add)])
                done += [*scores, *(Add(term.value, place=term.place) for term in others)]
            else:
                done += [self._inside(each, loop, is_masked) for each in run]
        return tuple(done)

    def _inside(self, statement: Statement, loop: str | None, is_masked: bool) -> Statement:
        loop = statement.name if isinstance(statement, For) else loop
        tested = self._paths(statement.condition) if isinstance(statement, If) else ()
        if isinstance(statement, If) and any(self._is_mask(statement, path) for path in tested):
            statement, is_masked = Mask(statement.condition, *statement.bodies, place=statement.place), True
        statement = statement.with_bodies(lambda inner: self.read(inner, loop, is_masked=is_masked))
        return self._with_shared_rows(statement) if isinstance(statement, If) else statement

    def _pool(self, adds: Sequence[Add]) -> tuple[list[Score], list[Term]]:
        terms = [term for add in adds for term in terms_of(self.facts, add)]
        return pool(self.facts, terms, self._as_outcome)

    def _as_outcome(self, score: Score) -> Score | None:
        """A tail probability is censoring only beside a density of the same kind."""
        facts = self.facts
        if score.side == "exact":
            return score
        own = facts.parameters_in(*score.args)
        kin = [each for each in self.known if own & facts.parameters_in(*each.args) or not facts.parameters]
        is_outcome = bool(facts.origins(score.path) & self.sources)
        if not (is_outcome or any(each.distribution is score.distribution for each in kin)):
            return None
        shapes = {each.scale for each in kin}
        is_shifted = score.distribution.is_discrete and score.scale not in shapes
        is_limit = score.path.kind != "index" and not (is_outcome or facts.types.of(score.path).rank)
        if is_limit and (several := [arg for arg in score.args if facts.types.of(arg).rank]):
            limits = call("rep_array", score.variate, call("size", several[0]))
            return replace(score, path=limits, variate=limits, limit=limits)
        if is_limit:
            return replace(score, path=score.variate, limit=score.variate)
        return replace(score, variate=score.path, limit=score.variate) if is_shifted else score

    def _with_shared_rows(self, branches: If) -> If:
        """In `if (censored[n]) lccdf(U | ...) else lpdf(y[n] | ...)`, both branches are about y[n]."""
        inner = [each for each in statements([branches]) if isinstance(each, Score)]
        paths = {each.path for each in inner if each.side == "exact" and each.variate == each.path}
        if len(paths) != 1 or self.facts.types.of(path := paths.pop()).rank:
            return branches
        if any(isinstance(each, For) for each in statements([branches])):
            return branches

        def adopt(body: Body) -> Iterator[Statement]:
            is_alone = not any(isinstance(each, Score) and each.side == "exact" for each in body)
            for each in body:
                is_foreign = isinstance(each, Score) and not self.facts.origins(each.path) & self.sources
                if isinstance(each, Score) and is_foreign and is_alone and not self.facts.types.of(each.path).rank:
                    yield replace(each, path=path, variate=path, limit=each.limit or each.variate)
                else:
                    yield each.with_bodies(adopt)

        return branches.with_bodies(adopt)

    def _paths(self, expr: Expr) -> Iterator[Expr]:
        """The largest parts of the expression that are entries of an outcome."""
        if is_place(expr) and expr.root in self.holders:
            yield expr
        else:
            yield from (path for arg in expr.args for path in self._paths(arg))

    def _elements(self, body: Body, loop: str | None) -> list[Expr]:
        """The entries of outcomes that stay the same throughout one run of the body, the likeliest variate first."""
        inner = assigned(body) | introduced(body)
        found = dict.fromkeys(path for each in statements(body) for expr in each.exprs for path in self._paths(expr))
        variates = {path for path, _ in densities(self.facts, parts(body))}
        own = [
            path
            for path in found
            if not any(each.names & inner for each in subscripts(path)) and (loop is None or loop in path.names)
        ]
        return sorted(own, key=lambda path: (path not in variates, sum(1 for _ in path.walk())))

    def _with_region(self, body: Body, path: Expr, loop: str | None, is_masked: bool) -> Body:
        reached = list(touching(body, path))
        adds = [(around or (each,))[0] for each, around, _ in reached if isinstance(each, Add)]
        # Factors of the probability that do not mention the value.
        is_count = loop is not None and self.facts.types.of(path) == INT and any(isinstance(each, Add) for each in adds)
        factors = [each for each in body if is_count and self._is_factor(each, body)]
        if not adds or not (factors or any(self._is_by_hand(*each, path) for each in reached)):
            return body
        ends = [body.index(each) for each in (*adds, *factors, (reached[0][1] or reached[0])[0])]
        first, last = min(ends), max(ends)
        while earlier := [i for i in range(first) if assigned(body[i : i + 1]) & assigned(body[first : last + 1])]:
            first = earlier[0]
        span = body[first : last + 1]
        only = span[0] if len(span) == 1 else None
        is_passed_on = isinstance(only, If) and (not touches(only.condition, path, set()) or self._is_mask(only, path))
        if is_passed_on or isinstance(only, Braces):
            return body
        return (*body[:first], carve(self.facts, span, path, is_masked=is_masked), *body[last + 1 :])

    def _is_factor(self, statement: Statement, body: Body) -> bool:
        if not isinstance(statement, Add):
            return False
        _, others = self._pool([each for each in body if isinstance(each, Add)])
        return any(
            self.facts.parameters_in(term.value) and not is_prior(self.facts, term) and not any(self._paths(term.value))
            for term in terms_of(self.facts, statement)
            if term in others
        )

    def _is_by_hand(self, statement: Statement, around: Body, carriers: set[str], path: Expr) -> bool:
        if isinstance(statement, If):
            scored = {each for each, _ in densities(self.facts, parts([statement]))}
            adds = _has_terms((statement,))
            tests = touches(statement.condition, path, carriers)
            return tests and adds and (path in scored or not scored) and not self._is_mask(statement, path)
        if not isinstance(statement, Add):
            return any(each == path for each, _ in densities(self.facts, parts([statement])))
        for term in self._pool([statement])[1]:
            others = {each for each, _ in densities(self.facts, term.value.walk())} - {path}
            if touches(term.value, path, carriers) and self.facts.parameters_in(term.value) and not others:
                return not is_prior(self.facts, term)
        return False

    def _is_mask(self, branches: If, path: Expr) -> bool:
        return self._skips_missing(branches, path) or self._picks_censored(branches, path)

    def _skips_missing(self, branches: If, path: Expr) -> bool:
        """Whether it leaves out only values that the distribution cannot give."""
        condition, kept = branches.condition, branches.then
        if _has_terms(branches.otherwise):
            if _has_terms(kept):
                return False
            condition, kept = negation(condition), branches.otherwise
        if condition in (op("!", call("is_nan", path)), op("!", call("is_inf", path))):
            return True
        symbol, other = comparison(condition, path) or ("", ABSENT)
        if other.number is None:
            return False
        laws = [score.distribution for each, score in densities(self.facts, parts(kept)) if score and each == path]
        is_whole = self.facts.types.of(path) == INT and all(each.is_discrete for each in laws)
        if is_whole:
            lowest = smallest_value(self.facts, kept, path)
            return other.number <= lowest if symbol == ">=" else symbol in (">", "!=") and other.number < lowest
        return symbol == "!=" or (symbol in (">", ">=") and other.number <= 0 and all(each.low == "0" for each in laws))

    def _picks_censored(self, branches: If, path: Expr) -> bool:
        """Whether one branch is the tail beyond the value that is tested, and the other its distribution."""
        test = comparison(branches.condition, path)
        inner = list(statements([branches]))
        if test is None or not all(isinstance(each, Add | If) for each in inner):
            return False
        terms = [term for each in inner if isinstance(each, Add) for term in terms_of(self.facts, each)]
        laws = [probability(self.facts, term.expr) for term in terms if not term.is_negative and term.weight == ONE]
        found = [each for each in laws if each and is_same_law(each, laws[0] or each)]
        tails = [each for each in found if each.side != "exact"]
        exact = [each.variate for each in found if each.side == "exact"]
        if len(found) != len(terms) or not tails or exact != [path]:
            return False
        limits = {path, test[1], *(part for each in inner if isinstance(each, If) for part in each.condition.args)}
        if tails[0].distribution.is_discrete:
            limits |= {shifted(each, -1) for each in limits}
        return all(each.variate in limits and name(path.root or "") not in each.args for each in tails)
