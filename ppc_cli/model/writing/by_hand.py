"""The Stan statements that draw from a probability that is written by hand. They check that it sums to 1."""

import re
from collections.abc import Iterator

from ppc_cli.model.reading.mixtures import Draw
from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.terms import probability
from ppc_cli.model.stan.elements import declare_like
from ppc_cli.model.stan.parser import TRUNCATED
from ppc_cli.model.stan.printer import braced, lines_of, show, show_type, tight
from ppc_cli.model.stan.syntax import (
    Add,
    Assign,
    Body,
    Braces,
    Command,
    Expr,
    Statement,
    call,
    name,
    op,
    rewritten,
    swapped,
)
from ppc_cli.model.writing.draws import Drawer

_UNNORMALISED = "ppc found probabilities that do not sum to 1"
_TOLERANCE = "1e-4"
# A distribution that must be drawn from e^5 times to leave its atoms has few other likely values.
_MOST_LOG_TRIES = 5


def unnormalised(message: str) -> tuple[str, str] | None:
    """The variable and the sum, if Stan's message is from one of these checks."""
    found = re.search(rf"{_UNNORMALISED}: those of (\w+) sum to (\S+)", message)
    return (found[1], found[2]) if found else None


class HandDrawer:
    def __init__(self, drawer: Drawer) -> None:
        self.drawer = drawer
        wishes = ("value", "lp", "goal", "total", "repeated", "is_atom")
        self.value, self.lp, self.goal, self.total, self.repeated, self.is_atom = map(drawer.namer, wishes)

    def adding(self, steps: Body, into: str) -> Body:
        """The steps, with their terms added to `into`."""

        def plain(expr: Expr) -> Expr:
            score = probability(self.drawer.facts, expr) if (expr.kind, expr.text) == ("op", TRUNCATED) else None
            if score is None:
                return expr
            written = score.log_probability
            for symbol, end in (("<=", score.low), (">", score.high)):
                if end:
                    written = op("?", op(symbol, score.variate, end), call("negative_infinity"), written)
            return written

        def change(each: Statement) -> list[Statement]:
            if isinstance(each, Add):
                return [Assign(name(into), each.value.rewrite(plain), "+=")] if each.value.number != 0 else []
            return [] if isinstance(each, Command) and each.keyword == "call" else [each]

        return rewritten(steps, change)

    def at(self, region: Region, steps: Body) -> list[str]:
        """Leaves the log probability of `value` in `lp`."""
        adding = self.adding(swapped(steps, {region.path: name(self.value)}), self.lp)
        return [f"real {self.lp} = 0;", *lines_of(adding)]

    def _check(self, region: Region, total: str) -> list[str]:
        complaint = f'reject("{_UNNORMALISED}: those of {region.path.root} sum to ", {total});'
        return braced(f"if (!(abs({total} - 1) <= {_TOLERANCE}))", [complaint])

    def draw(self, region: Region, into: Expr, largest: str) -> list[str]:
        """`largest` is a value beyond which no probability is looked for."""
        start = [f"real {self.goal} = uniform_rng(0, 1);", f"real {self.total} = 0;"]
        if region.mixture is None:
            return braced("", [*start, *self._by_summing(region, into, largest)])
        mixture = region.mixture
        like = declare_like(self.drawer.types, mixture.draw, region.path, as_real=not region.is_discrete)
        self.drawer.types.add([like])
        drawing = rewritten(
            mixture.body,
            lambda each: [Braces(self.drawer.draw(each.score, each.into))] if isinstance(each, Draw) else [each],
        )
        drawing = rewritten(drawing, _without_needless_block)
        body = [f"real {mixture.mass} = 0;", *lines_of(self.adding(drawing, ""))]
        declared, keep = f"{show_type(like)} {mixture.draw};", f"{show(into)} = {mixture.draw};"
        if not region.atoms:
            return braced("", [declared, *body, *self._check(region, f"exp({mixture.mass})"), keep])
        return braced("", [*start, declared, *self._with_atoms(region, into, body, largest)])

    def _with_atoms(self, region: Region, into: Expr, drawing: list[str], largest: str) -> Iterator[str]:
        assert region.mixture
        draw, mass = region.mixture.draw, region.mixture.mass
        kind = "int" if region.is_discrete else "real"
        yield f"int {self.is_atom} = 0;"
        yield f"real {self.repeated} = 0;"
        for atom in region.atoms:
            chosen = braced(
                f"if (!{self.is_atom} && {self.goal} < {self.total})",
                [f"{show(into)} = {self.value};", f"{self.is_atom} = 1;"],
            )
            own = braced("", [*self.at(region, region.steps), f"{self.total} += exp({self.lp});"])
            again = braced("", [*self.at(region, region.generic), f"{self.repeated} += exp({self.lp});"])
            yield from braced(
                "", [f"{kind} {self.value} = {show(atom)};", *own, *(again if region.is_discrete else []), *chosen]
            )
        check = self._check(region, f"{self.total} + exp({mass}) - {self.repeated}")
        if not region.is_discrete:
            yield from (*drawing, *check, *braced(f"if (!{self.is_atom})", [f"{show(into)} = {draw};"]))
            return
        summing = [f"{self.total} = 0;", *self._by_summing(region, into, largest), "break;"]
        is_new = " && ".join(f"{draw} != {tight(atom)}" for atom in region.atoms)
        yield from braced(
            "while (1)",
            [
                f"real {mass} = 0;",
                *braced("", drawing[1:]),
                *braced(f"if ({mass} > {_MOST_LOG_TRIES})", summing),
                *check,
                *braced(f"if (!{self.is_atom} && {is_new})", [f"{show(into)} = {draw};"]),
                *braced(f"if ({self.is_atom} || {is_new})", ["break;"]),
            ],
        )

    def _by_summing(self, region: Region, into: Expr, largest: str) -> list[str]:
        turn = [
            *self.at(region, region.steps),
            *braced(f"if ({self.total} <= {self.goal})", [f"{show(into)} = {self.value};"]),
            f"{self.total} += exp({self.lp});",
            *braced(f"if (!({self.total} <= fmax({self.goal}, 1 - {_TOLERANCE} / 2)))", ["break;"]),
        ]
        last = show(region.last, 1) if region.last else largest
        return [
            *braced(f"for ({self.value} in {show(region.first, 1)}:{last})", turn),
            *self._check(region, self.total),
        ]


def _without_needless_block(statement: Statement) -> Body:
    return statement.body if isinstance(statement, Braces) and len(statement.body) == 1 else (statement,)
