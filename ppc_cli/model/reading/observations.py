"""A likelihood and its data → each outcome's observations, and where their replicates are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ppc_cli.expr import Array
from ppc_cli.model.reading.facts import Unreadable, unreadable
from ppc_cli.model.reading.layout import Store
from ppc_cli.model.reading.likelihood import Likelihood
from ppc_cli.model.reading.order import prove_order
from ppc_cli.model.reading.sites import tests_around
from ppc_cli.model.reading.terms import Score, Site, side_of
from ppc_cli.model.reading.trace import Trace, trace
from ppc_cli.model.stan.flow import in_context
from ppc_cli.model.stan.printer import show
from ppc_cli.model.stan.syntax import name

_MOST_OBSERVATIONS = 5_000_000


class Extent(NamedTuple):
    """Of one store."""

    replicates: int
    units: int  # its entries in `log_lik`


@dataclass(frozen=True)
class Observations:
    """One outcome. A row with the weight w stands here w times."""

    name: str
    sites: tuple[int, ...]  # by their number in the likelihood
    shape: tuple[int, ...]  # of the variable, if it is observed whole, and otherwise one length
    values: Array  # with the first index running fastest, like the arrays below
    source: Array  # the variable that holds each value, or "" for a bare limit
    entry: Array  # in that variable
    row: Array  # its first index there, from 0
    store: Array
    position: Array  # of its replicate, in that store
    unit: Array  # its entry in `log_lik`
    weight: Array  # of that entry
    above: Array  # a censored value is above this,
    up_to: Array  # and at most this; both are NaN for an exact one
    is_whole: bool
    moment: Array | None  # if it is lagged: a value depends only on those of earlier moments
    store_sizes: tuple[int, ...] = ()
    all_units: int = 0  # the length of `log_lik`

    @property
    def is_lagged(self) -> bool:
        return self.moment is not None

    @property
    def is_censored(self) -> bool:
        return not np.isnan(self.above).all()

    def taken(self, order: Array) -> "Observations":
        arrays: dict[str, Any] = {key: each[order] for key, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **arrays)


@dataclass(frozen=True)
class Observed:
    outcomes: tuple[Observations, ...]
    extents: tuple[Extent, ...]
    values: Mapping[str, Any]


def observe(likelihood: Likelihood, stores: Sequence[Store], data: Mapping[str, Any]) -> Observed:
    traced = trace(likelihood, stores, data, ())
    if tables := _expanded_tables(likelihood, stores, traced):
        traced = trace(likelihood, stores, data, tables)
    _refuse_weights(likelihood, traced)
    _refuse_repeats(likelihood, traced)
    _refuse_restatements(likelihood, traced)
    is_exact = np.array([side_of(site) == "exact" for site in likelihood.sites])[traced.site]
    is_observed = ((traced.source >= 0) | ~is_exact) & (traced.weight > 0)
    if not is_observed.any():
        raise _nothing_observed(likelihood)
    lagged = prove_order(likelihood, data, traced)
    store = np.array([next(i for i, each in enumerate(stores) if site in each.sites) for site in likelihood.sites])
    store = store[traced.site]
    position, step, unit, extents = _positions(stores, traced, store)
    owner = _owners(likelihood, traced, is_observed)
    outcomes = []
    for number in dict.fromkeys(owner[is_observed].tolist()):
        rows = np.flatnonzero(is_observed & (owner == number))
        # The outcome's own variable comes first, in its own order.
        source = traced.source[rows]
        rows = rows[np.lexsort((traced.entry[rows], np.where(source < 0, np.inf, source), source != number))]
        weights = traced.weight[rows].astype(int)
        copies = np.arange(weights.sum()) - np.repeat(weights.cumsum() - weights, weights)
        rows = np.repeat(rows, weights)
        where = {"store": store[rows], "position": position[rows] + copies * step[rows], "unit": unit[rows]}
        outcomes.append(_outcome(likelihood, traced, number, rows, where, lagged.get(traced.sources[number])))
    sizes, units = zip(*extents)
    return Observed(
        tuple(replace(each, store_sizes=sizes, all_units=sum(units)) for each in outcomes), extents, traced.values
    )


def _first_repeat(keys: Array) -> int | None:
    order = np.argsort(keys, kind="stable")
    repeats = order[1:][np.diff(keys[order]) == 0]
    return int(repeats.min()) if len(repeats) else None


def _keys(traced: Trace) -> Array:
    return traced.entry * len(traced.sources) + traced.source


def _expanded_tables(likelihood: Likelihood, stores: Sequence[Store], traced: Trace) -> list[str]:
    """Variables of `transformed data` that repeat entries of the data, as when a table of counts is spread out."""
    found = []
    for store in stores:
        if store.like and store.stem in likelihood.facts.fixed.keys() - likelihood.sources:
            own = np.isin(traced.site, [likelihood.sites.index(site) for site in store.sites])
            if _first_repeat(_keys(traced)[own]) is not None:
                found.append(store.stem)
    return found


def _refuse_weights(likelihood: Likelihood, traced: Trace) -> None:
    if (wrong := ~(traced.weight >= 0) | (traced.weight % 1 != 0)).any():
        site = likelihood.sites[traced.site[wrong][0]]
        raise unreadable(
            site.place,
            f"the weight `{show(site.weight)}` is {traced.weight[wrong][0]:g}, which is no number of observations.",
        )
    if traced.weight.sum() > max(_MOST_OBSERVATIONS, len(traced.weight)):
        site = likelihood.sites[traced.site[traced.weight.argmax()]]
        raise unreadable(
            site.place, f"its weights stand for {traced.weight.sum():,.0f} observations, too many to draw."
        )


def _refuse_repeats(likelihood: Likelihood, traced: Trace) -> None:
    rows = np.flatnonzero((traced.source >= 0) & (traced.weight > 0))
    if (repeat := _first_repeat(_keys(traced)[rows])) is not None:
        row = rows[repeat]
        source = traced.sources[traced.source[row]]
        position = np.unravel_index(traced.entry[row], np.shape(traced.values[source]), order="F")
        entry = f"{source}[{', '.join(str(i + 1) for i in position)}]" if position else source
        raise unreadable(likelihood.sites[traced.site[row]].place, f"`{entry}` is given a distribution more than once.")


def _refuse_restatements(likelihood: Likelihood, traced: Trace) -> None:
    """An outcome that is computed from other outcomes alone is not random, once those are."""
    facts, scored = likelihood.facts, traced.source[traced.weight > 0]
    complete = {
        source
        for number, source in enumerate(traced.sources)
        if (scored == number).sum() == np.size(traced.values[source])
    }
    for site in likelihood.sites:
        for source in sorted(facts.origins(site.path) - facts.inputs.keys()):
            behind = {each for each in facts.inputs_in(name(source)) if facts.inputs[each].shape}
            if behind and behind <= complete:
                raise unreadable(
                    site.place, f"`{source}` is computed from `{min(behind)}`, which has a distribution too."
                )


def _nothing_observed(likelihood: Likelihood) -> Unreadable:
    site, around = next((each, around) for each, around in in_context(likelihood.body) if isinstance(each, Site))
    tests = [f"`{show(each)}`" for each in tests_around(around[:1]) if each.kind == "op"]
    return unreadable(
        site.place, f"with these data it scores nothing{f', since it needs {tests[0]}' if tests else ''}."
    )


def _positions(stores: Sequence[Store], traced: Trace, store: Array) -> tuple[Array, Array, Array, tuple[Extent, ...]]:
    """Each entry's first replicate, the step to its next, and its log likelihood; and the size of each store."""
    position, step, unit = traced.position.copy(), np.zeros(len(store), int), np.zeros(len(store), int)
    extents: list[Extent] = []
    for number, each in enumerate(stores):
        own = np.flatnonzero(store == number)
        _, first, codes, sizes = np.unique(traced.unit[own], return_index=True, return_inverse=True, return_counts=True)
        lengths = sizes * traced.weight[own][first].astype(int)
        size = int(np.size(traced.values.get(each.stem, ()))) if each.like else int(lengths.sum())
        if not each.like:
            position[own] = (lengths.cumsum() - lengths)[codes] + np.arange(len(own)) - first[codes]
            step[own] = sizes[codes]
        unit[own] = sum(extent.units for extent in extents) + (position[own] if each.is_pointwise else codes)
        extents.append(Extent(size, size if each.is_pointwise else len(sizes)))
    return position, step, unit, tuple(extents)


def _owners(likelihood: Likelihood, traced: Trace, is_observed: Array) -> Array:
    """Each entry's outcome, as the number of a source. Censored values that are kept apart join their kin."""
    facts, owner = likelihood.facts, traced.source.copy()
    whole = [site for site in likelihood.sites if side_of(site) == "exact"] or list(likelihood.sites)
    own = {site: facts.origins(site.path) | {site.path.root} for site in whole}
    leading = [number for number, source in enumerate(traced.sources) if any(source in each for each in own.values())]
    apart = is_observed & ~np.isin(owner, leading)
    for number in np.unique(traced.site[apart]):
        site = likelihood.sites[number]
        assert isinstance(site, Score)
        alike = [each for each in whole if isinstance(each, Score) and each.distribution is site.distribution]
        same = [each for each in alike if facts.parameters_in(*each.given) == facts.parameters_in(*site.given)]
        kin = {source for each in same or alike for source in facts.origins(each.path)}
        if len(kin) != 1:
            raise unreadable(site.place, "it is not clear which outcome these censored values belong to.")
        if all(each.scale != site.scale for each in same or alike):
            raise unreadable(
                site.place,
                f"these censored values are not on the scale of `{min(kin)}`. Compute both in `transformed data`.",
            )
        owner[apart & (traced.site == number)] = traced.sources.index(kin.pop())
    return owner


def _outcome(
    likelihood: Likelihood, traced: Trace, number: int, rows: Array, where: Mapping[str, Any], moments: Array | None
) -> Observations:
    source, entry = traced.source[rows], traced.entry[rows]
    values, row = np.full(len(rows), np.nan), np.full(len(rows), -1)
    for each in np.unique(source[source >= 0]):
        held, own = np.asarray(traced.values[traced.sources[each]], dtype=float), source == each
        values[own], row[own] = held.ravel(order="F")[entry[own]], entry[own] % (*held.shape, 1)[0]
    side = np.array([side_of(site) for site in likelihood.sites])[traced.site[rows]]
    limit = np.where(np.isnan(traced.limit[rows]), values, traced.limit[rows])
    is_count = np.array([isinstance(site, Score) and site.distribution.is_discrete for site in likelihood.sites])
    # A row that is only known to be beyond a limit may hold anything. But a count of "at least y" is above y - 1.
    is_kept = (side == "exact") | (is_count[traced.site[rows]] & (np.abs(values - limit) <= 1))
    values = np.where(is_kept, values, limit)
    shape = np.shape(traced.values[traced.sources[number]])
    is_whole = bool((source == number).all()) and np.array_equal(entry, np.arange(np.prod(shape, dtype=int)))
    is_exact = side == "exact"
    return Observations(
        name=traced.sources[number],
        sites=tuple(np.unique(traced.site[rows]).tolist()),
        shape=shape if is_whole else values.shape,
        values=values,
        source=np.array([*traced.sources, ""])[source],
        entry=entry,
        row=row,
        weight=traced.weight[rows],
        above=np.select([is_exact, side == "below"], [np.nan, -np.inf], limit),
        up_to=np.select([is_exact, side == "below", side == "above"], [np.nan, limit, np.inf], traced.end[rows]),
        is_whole=is_whole,
        moment=None if moments is None else moments.ravel(order="F")[np.where(source == number, entry, 0)],
        **where,
    )
