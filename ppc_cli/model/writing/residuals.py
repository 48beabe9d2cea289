"""The Stan statements that place one observation in its distribution: uniform on (0, 1) under the model."""

from collections.abc import Callable

from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.terms import Score, Site, fill
from ppc_cli.model.stan.printer import braced, lines_of, show, tight
from ppc_cli.model.stan.syntax import Body, Expr, call, literal, name, op, shifted
from ppc_cli.model.writing.by_hand import HandDrawer

# Without a distribution function, the rank among this many draws serves. It is as uniform, but blind in the far tails.
_RIVALS = 30
_MOST_SUMMED = 40


class Placer:
    def __init__(self, hand: HandDrawer, draw: Callable[[Site, Expr], Body]) -> None:
        self.hand, self.draw = hand, draw
        wishes = ("below", "among", "zeros", "rival", "attempt")
        self.below, self.among, self.zeros, self.rival, self.attempt = map(hand.drawer.namer, wishes)

    def lines(self, site: Site, pit: str, zero: str | None) -> list[str]:
        """`zero` receives the chance of a 0."""
        if isinstance(site, Score) and site.distribution.cdf is not None and not (site.low or site.high):
            body = self._exactly(site, zero)
        else:
            body = self._by_rank(site, zero)
        if isinstance(site, Region) and site.is_discrete:
            is_near = f"if ({show(site.path)} - {tight(site.first)} <= {_MOST_SUMMED})"
            body = [*braced(is_near, self._by_summing(site, zero))[:-1], *braced("} else", body)]
        start = [f"real {self.below} = 0;", f"real {self.among} = 0;"]
        return braced("", [*start, *body, f"{pit} = {self.below} + {self.among} * uniform_rng(0, 1);"])

    def _exactly(self, score: Score, zero: str | None) -> list[str]:
        law = score.distribution

        def up_to(value: Expr) -> str:
            inside = (
                fill(law.cdf, law, score.args, y=value)
                if law.cdf
                else call("exp", call(f"{law.name}_lcdf", value, *score.args))
            )
            if law.low is None:
                return show(inside)
            return show(
                op("?", op("<" if law.is_discrete else "<=", value, fill(law.low, law, score.args)), literal(0), inside)
            )

        limit = score.limit or score.variate
        if score.side == "exact":
            low, high = (up_to(shifted(limit, -1)), up_to(limit)) if law.is_discrete else (up_to(limit), self.below)
        elif score.side == "below":
            low, high = "0", up_to(limit)
        else:
            low, high = up_to(limit), up_to(score.end) if score.end else "1"
        lines = [f"{self.below} = {low};"]
        if high != self.below:
            lines.append(f"{self.among} = ({high}) - {self.below};")
        if zero:
            is_plain = score.variate == score.path and law.low == "0"
            lines.append(f"{zero} = {up_to(literal(0)) if is_plain else f'{show(score.path)} == 0'};")
        return lines

    def _by_rank(self, site: Site, zero: str | None) -> list[str]:
        """The observation counts as one of the draws, which makes its rank exactly uniform."""
        rival, observed, side = self.rival, tight(site.path), "exact"
        is_discrete = site.is_discrete if isinstance(site, Region) else False
        is_below, is_among = f"{rival} < {observed}", f"{rival} == {observed}"
        if isinstance(site, Score):
            is_discrete, side, limit = site.distribution.is_discrete, site.side, tight(site.limit or site.path)
            if side == "below":
                is_below, is_among = "0", f"{rival} <= {limit}"
            elif side != "exact":
                is_below = f"{rival} <= {limit}"
                is_among = f"{rival} > {limit}" + (f" && {rival} <= {tight(site.end)}" if site.end else "")
        share = f"/ {_RIVALS + 1}.0"
        turn = [
            f"{'int' if is_discrete else 'real'} {rival};",
            *lines_of(self.draw(site, name(rival))),
            f"{self.below} += ({is_below}) {share};",
            f"{self.among} += ({is_among}) {share};",
            *([f"{zero} += ({rival} == 0) {share};"] if zero else []),
        ]
        own = [f"{zero} = ({observed} == 0) {share};"] if zero else []
        return [*own, f"{self.among} = 1 {share};", *braced(f"for ({self.attempt} in 1:{_RIVALS})", turn)]

    def _by_summing(self, region: Region, zero: str | None) -> list[str]:
        value, lp = self.hand.value, self.hand.lp
        turn = [*self.hand.at(region, region.steps), f"{self.below} += {self.among};", f"{self.among} = exp({lp});"]
        if zero:
            turn += braced(f"if ({value} == 0)", [f"{zero} = {self.among};"])
        start = [f"{zero} = 0;"] if zero else []
        return [*start, *braced(f"for ({value} in {show(region.first, 1)}:{show(region.path, 1)})", turn)]
