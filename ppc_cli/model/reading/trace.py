"""Which entry of the data each site scores, each time that it runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ppc_cli.expr import Array
from ppc_cli.model.reading.facts import moved, unreadable
from ppc_cli.model.reading.follower import Follower
from ppc_cli.model.reading.layout import Store, unit_rank
from ppc_cli.model.reading.likelihood import Likelihood, is_limit
from ppc_cli.model.reading.terms import Score, Site, side_of
from ppc_cli.model.stan.machine import CannotRun, pick
from ppc_cli.model.stan.syntax import ABSENT, Assign, Declare, Expr, If

_SOURCE_STEP = 2.0**40  # an entry's tag is its source's number times this, plus its position in Stan's order


class _Visit(NamedTuple):
    site: Site
    tags: Any
    positions: Any
    weight: float
    limit: Any
    end: Any


@dataclass(frozen=True)
class Trace:
    """Each scored entry, in the order that the program scores them."""

    sources: tuple[str, ...]
    site: Array  # its number among the likelihood's sites
    source: Array  # its number among `sources`, or -1 for a parameter or a bare limit
    entry: Array  # in the source, with the first index running fastest
    position: Array  # likewise in the variable that is scored
    unit: Array  # entries that share a log likelihood share a number
    weight: Array
    limit: Array  # of censoring; NaN where that is the observed value
    end: Array
    values: Mapping[str, Any]  # of the variables that were worked out


def numbered(shape: Sequence[int]) -> Array:
    return np.arange(np.prod(shape, dtype=int), dtype=float).reshape(shape, order="F")


def trace(likelihood: Likelihood, stores: Sequence[Store], data: Mapping[str, Any], whole: Collection[str]) -> Trace:
    """The variables in `whole` count as sources, although they hold copies."""
    tracer = _Tracer(likelihood, stores, data, whole)
    tracer.follow(tracer.sources)
    visits = tracer.visits
    counts = np.array([np.size(each.tags) for each in visits], dtype=int)

    def joined(held: list[Any]) -> Array:
        if not any(isinstance(each, np.ndarray) for each in held):
            return np.repeat(np.array(held, dtype=float), counts)
        spread = [np.broadcast_to(np.ravel(each), count) for each, count in zip(held, counts)]
        return np.concatenate(spread, dtype=float)

    numbers = {site: number for number, site in enumerate(likelihood.sites)}
    ranks = {site: unit_rank(likelihood.facts, site) for site in numbers}
    sizes = [np.prod(np.shape(each.tags)[-rank:]) if (rank := ranks[each.site]) else 1 for each in visits]
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    starts_unit = within % np.repeat(np.array(sizes, dtype=int), counts) == 0
    source, entry = np.divmod(np.nan_to_num(joined([each.tags for each in visits]), nan=-_SOURCE_STEP), _SOURCE_STEP)
    return Trace(
        sources=tracer.sources,
        site=np.repeat(np.array([numbers[each.site] for each in visits], dtype=int), counts),
        source=source.astype(int),
        entry=entry.astype(int),
        position=joined([each.positions for each in visits]).astype(int),
        unit=starts_unit.cumsum() - 1,
        weight=joined([each.weight for each in visits]),
        limit=joined([each.limit for each in visits]),
        end=joined([each.end for each in visits]),
        values=tracer.values,
    )


class _Tracer(Follower):
    def __init__(
        self, likelihood: Likelihood, stores: Sequence[Store], data: Mapping[str, Any], whole: Collection[str]
    ):
        self.sources = tuple(sorted({*likelihood.sources, *whole}))
        super().__init__(likelihood, data, likelihood.facts.holders(likelihood.sources))
        self.visits: list[_Visit] = []
        self._stores = {site: store for store in stores for site in store.sites}
        self._positions: dict[str, Array] = {}

    def reads(self, site: Site) -> tuple[list[Expr], list[Expr]]:
        ends = [site.limit, site.end_of_path, site.normalisers] if isinstance(site, Score) else []
        return [site.path], [site.weight, *ends]

    def blank(self, variable: str) -> Any:
        shape = np.shape(self.values[variable])
        if variable in self.sources:
            return numbered(shape) + _SOURCE_STEP * self.sources.index(variable)
        return np.full(shape, np.nan)

    def assign_shadow(self, statement: Declare | Assign) -> None:
        if statement.target.root not in self.sources:
            super().assign_shadow(statement)

    def shadow(self, expr: Expr) -> Any:
        return self._moved(expr, self.shadows)

    def _moved(self, expr: Expr, shadows: Mapping[str, Any]) -> Any:
        """The expression's value, if the variables had these."""
        if expr.kind == "index":
            return pick(self._moved(expr.args[0], shadows), self.subscripts(expr)(self.values))
        if expr.kind == "name" and expr.text in shadows:
            return shadows[expr.text]
        if not (carried := moved(expr)):
            return np.full(np.shape(self.value(expr)), np.nan)
        others = map(self.value, expr.args[len(carried) :])
        return self.function(expr)(*(self._moved(arg, shadows) for arg in carried), *others)

    def visit(self, site: Site) -> None:
        tags = self._moved(site.path, {} if is_limit(site) else self.shadows)
        positions, weight = -1, self.value(site.weight)
        if (like := self._stores[site].like) is not None:
            if like.name not in self._positions:
                self._positions[like.name] = numbered(np.shape(self.values[like.name]))
            positions = self._moved(site.path, self._positions)
        limit = end = np.nan
        if isinstance(site, Score):
            if site.limit or site.end:
                limit, end = (self._limit(each) for each in (site.limit, site.end_of_path))
            if site.normalisers and not np.isclose(self.value(site.normalisers), weight * np.size(tags)):
                raise unreadable(site.place, "its truncation is not allowed for once for each observation.")
        self.visits.append(_Visit(site, tags, positions, weight, limit, end))

    def _limit(self, expr: Expr) -> Any:
        if expr == ABSENT:
            return np.nan
        if np.isnan(found := self.value(expr)).any():
            raise CannotRun("the limit of censoring is not among the data")
        return found

    def either(self, branches: If) -> None:
        before, found = self.visits, []
        for body in branches.bodies:
            self.visits = []
            self.run(body)
            found.append(self.visits)
        then, otherwise = ([(self._signature(each), np.ravel(each.tags).tolist()) for each in one] for one in found)
        # The order of listed draws must not change from one draw to the next.
        if then != otherwise or not all(self._stores[each.site].is_pointwise for each in found[0]):
            raise unreadable(branches.place, "which values are observed depends on the parameters.")
        self.visits = before
        before += found[0]

    def _signature(self, visit: _Visit) -> tuple[object, ...]:
        return self._stores[visit.site], side_of(visit.site), visit.site.path.root
