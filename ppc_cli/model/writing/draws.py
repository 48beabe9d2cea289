"""The Stan statements that draw from one built-in distribution."""

from collections.abc import Collection
from dataclasses import replace

from ppc_cli.model.reading.facts import Facts, moved_from
from ppc_cli.model.reading.terms import INVERSES, Score, inverted
from ppc_cli.model.stan.elements import declare_like, element, is_place
from ppc_cli.model.stan.parser import parse_expression
from ppc_cli.model.stan.printer import show
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Assign,
    Body,
    Declare,
    Expr,
    For,
    Namer,
    Statement,
    Type,
    call,
    index,
    literal,
    name,
    op,
    shifted,
)
from ppc_cli.model.writing.helpers import HELPERS, LARGEST_COUNT, between, plain_draw


class Drawer:
    def __init__(self, facts: Facts, namer: Namer, above_pi: Collection[str]) -> None:
        self._above_pi = above_pi  # the outcomes that have such a value
        self.facts, self.types, self.namer = facts, facts.types, namer
        self.helpers: dict[str, str] = {}  # the functions that the draws need
        self._titles: dict[str, str] = {}
        self._counters = [namer(each) for each in ("i", "j")]
        self.types.add(For(each, ABSENT, ABSENT, ()) for each in self._counters)

    def local(self, wish: str, like: Expr, *, as_real: bool = False) -> Declare:
        declared = declare_like(self.types, self.namer(wish), like, as_real=as_real)
        self.types.add([declared])
        return declared

    def units(self, score: Score, rank: int, depth: int = 0) -> tuple[list[Statement], For | None, Score]:
        """A score of several observations as a loop with an empty body, what must come before it, and one turn."""
        if self.types.of(score.variate).rank == rank:
            return [], None, score
        before: list[Statement] = []
        position = name(self._counters[depth])

        def entry(expr: Expr, wish: str, rank: int = 0) -> Expr:
            if expr and self.types.of(expr).rank > rank:
                found = element(self.types, expr, position)
                if is_place(found):
                    return found
            if not expr or (moved_from(expr) is not None and self.types.of(expr).rank <= rank):
                return expr
            # Worked out once, not for every observation.
            declared = replace(self.local(wish, expr), value=expr)
            if self.types.of(expr).rank == 1 > rank:
                length = (self._length(score.path),)
                declared = replace(
                    declared, dims=length if declared.dims else (), sizes=length if declared.sizes else ()
                )
            before.append(declared)
            held = declared.target
            return index(held, position) if self.types.of(expr).rank > rank else held

        path = entry(score.path, "observed", rank)

        def variate(expr: Expr) -> Expr:
            if expr == score.path:
                return path
            if score.path not in expr.walk():
                return entry(expr, "shift", rank)
            symbol = expr.text if rank or expr.text in INVERSES else expr.text.lstrip(".")
            return expr._replace(text=symbol, args=tuple(map(variate, expr.args)))

        args = score.args
        if rank == score.distribution.rank:
            keyed = zip(score.distribution.parameters.items(), score.args)
            args = tuple(self._as_column(entry(arg, key, own), own) for (key, own), arg in keyed)
        unit = replace(
            score,
            path=path,
            limit=entry(score.limit, "limit"),
            end=entry(score.end, "end"),
            low=entry(score.low, "low"),
            high=entry(score.high, "high"),
            variate=variate(score.variate),
            args=args,
        )
        return before, For(position.text, literal(1), self._length(score.path), ()), unit

    def _length(self, expr: Expr) -> Expr:
        if expr.kind == "name" and (declared := self.facts.fixed.get(expr.text)):
            return declared.shape[0]
        return call("size", expr)

    def _as_column(self, arg: Expr, rank: int) -> Expr:
        return op("'", arg) if rank == 1 and self.types.of(arg) == Type("row_vector") else arg

    def draw(self, score: Score, into: Expr) -> Body:
        """`into` has the shape of the score's path."""
        rank = score.distribution.rank
        before, loop, unit = self.units(score, rank, depth=1)
        if loop:
            return (*before, replace(loop, body=self.draw(unit, element(self.types, into, name(loop.name)))))
        drawn = self._drawn(score)
        if score.distribution.name == "von_mises" and not (score.low or score.high):
            drawn = self._wrapped(drawn, score)
        natural = Type("int", 1) if score.distribution.is_discrete else Type("vector")
        is_direct = score.variate == score.path and is_place(into) and (not rank or self.types.of(into) == natural)
        if rank == 2 or is_direct:
            return (Assign(into, inverted(score.variate, score.path, drawn)),)
        if not rank:
            held = Declare(self.namer("draw"), "int" if score.distribution.is_discrete else "real", value=drawn)
            return (held, Assign(into, inverted(score.variate, score.path, name(held.name))))
        size = (call("size", score.path),)
        held = Declare(self.namer("draw"), natural.base, size[: natural.depth], size[natural.depth :], drawn)
        before, loop, one = self.units(score, 0, depth=1)
        assert loop
        value = inverted(one.variate, one.path, index(name(held.name), name(loop.name)))
        return (held, *before, replace(loop, body=(Assign(element(self.types, into, name(loop.name)), value),)))

    def _wrapped(self, angle: Expr, score: Score) -> Expr:
        """Into the turn that the data are given in: from 0, or from -π."""
        is_from_zero = self.facts.origins(score.path).intersection(self._above_pi)
        turned = "fmod(fmod(x, 2 * pi()) + 2 * pi(), 2 * pi())"
        wrapped = turned if is_from_zero else f"{turned.replace('x', 'x + pi()')} - pi()"
        return parse_expression(wrapped).swap({name("x"): angle})

    def _drawn(self, score: Score) -> Expr:
        distribution = score.distribution
        if not (score.low or score.high):
            return self._with_helpers(plain_draw(distribution, score.args, score.variate))
        key = f"{distribution.name}_between"
        if key not in self._titles:
            plain = self._with_helpers(plain_draw(distribution, tuple(map(name, distribution.parameters)), ABSENT))
            self.helpers[key] = between(distribution, self._title(key), show(plain))
        if distribution.is_discrete:
            open_ends = shifted(literal(-LARGEST_COUNT), 1), literal(LARGEST_COUNT)
        else:
            open_ends = call("negative_infinity"), call("positive_infinity")
        return call(self._title(key), *score.args, score.low or open_ends[0], score.high or open_ends[1])

    def _title(self, key: str) -> str:
        if key not in self._titles:
            is_taken = f"{key}_rng" in self.facts.tree.words
            self._titles[key] = f"ppc_{key}_rng" if is_taken else f"{key}_rng"
        return self._titles[key]

    def _with_helpers(self, drawn: Expr) -> Expr:
        if drawn.text not in HELPERS:
            return drawn
        title = self._title(drawn.text.removesuffix("_rng"))
        self.helpers[drawn.text] = HELPERS[drawn.text].replace(drawn.text, title)
        return drawn._replace(text=title)
