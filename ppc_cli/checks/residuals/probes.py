"""Each default check, as a way to get standard normal scores from a draw's residuals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product
from typing import Literal

import numpy as np

from ppc_cli.checks.residuals.bases import bends, beyond, spanning, straight
from ppc_cli.checks.residuals.quantiles import Residuals
from ppc_cli.expr import Array, Value
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.expr.functions.residuals import nearest_sites
from ppc_cli.expr.registry import Tail
from ppc_cli.plan.inspection import is_grouping
from ppc_cli.plan.suite import Column, GroupEffect, Inspection, Outcome, Timeline
from ppc_cli.result import Kind
from ppc_cli.stats import shapes

FITTED_VALUES = "fitted"
_MOST_COLUMNS = 30
_MOST_CROSSED = 10
_MOST_DIRECTIONS = 20
_FEW_LEVELS = 6
_LEAST_ROWS = 10
# With fewer rows, sums of squared residuals are too far from normal, and their sizes serve instead.
_SQUARES_FROM = 80
_LOPSIDED = 0.25  # likewise where one row has this much of a direction
_SQUARE_LIMIT, _SQUARE_MEAN, _SQUARE_SD = 9.0, 0.99501, 1.36806
_SIZE_MEAN, _SIZE_SD, _SIZE_EXCESS = np.sqrt(2 / np.pi), np.sqrt(1 - 2 / np.pi), 0.87


@dataclass(frozen=True, eq=False)
class Probe:
    check: str
    columns: tuple[Column, ...]
    measure: Callable[["Features"], Array]  # draws, or draws × scores
    form: Literal["one", "several", "ordered", "many"] = "one"  # "ordered" favours its first score
    tail: Tail = "both"
    excess: float = 0  # the kurtosis of "many" scores, less 3
    effect: GroupEffect | None = None  # that it reads

    @property
    def element(self) -> str:
        return ", ".join(each.label for each in self.columns)


class Features:
    """The residuals, and functions of them that have mean 0 and variance 1."""

    def __init__(self, residuals: Residuals) -> None:
        self.residuals, self.raw = residuals, residuals.z
        # Too much spread overall is one fault, and must not pass for a pattern as well.
        scale = np.sqrt(np.square(self.raw).mean(axis=1, keepdims=True))
        self.z, scaled = self.raw / np.maximum(scale, 1), self.raw / scale
        self.size = (np.abs(scaled) - _SIZE_MEAN) / _SIZE_SD
        self.size -= self.size.mean(axis=1, keepdims=True)
        self.spread = self.size
        if scaled.shape[1] >= _SQUARES_FROM:
            self.spread = (np.minimum(np.square(scaled), _SQUARE_LIMIT) - _SQUARE_MEAN) / _SQUARE_SD


@dataclass(frozen=True)
class Setting:
    """What the checks need of the fit, which refits keep."""

    kind: Kind
    weights: Array  # how far each residual moves with the linear predictor
    fitted: Column | None


def probes(outcome: Outcome, inspection: Inspection, setting: Setting) -> list[Probe]:
    return list(_Builder(outcome, inspection, setting).probes()) if outcome.values.size >= 2 else [_level()]


def _level() -> Probe:
    return Probe("level", (), lambda each: each.raw.sum(axis=1) / np.sqrt(each.raw.shape[1]))


class _Builder:
    def __init__(self, outcome: Outcome, inspection: Inspection, setting: Setting) -> None:
        self.outcome, self.inspection, self.kind, self.weights = outcome, inspection, setting.kind, setting.weights
        self.count = outcome.values.size
        self.predictors = inspection.predictors[:_MOST_COLUMNS]
        self.fitted = [setting.fitted] if setting.fitted else []
        self.design = spanning(inspection.design * self.weights[:, None])
        self.constant = np.full((self.count, 1), self.count**-0.5)

    def probes(self) -> Iterator[Probe]:
        yield from self._shape()
        if self.count >= _LEAST_ROWS:
            yield from self._mean()
            if self.kind in ("continuous", "count"):
                yield from self._spread()
            yield from self._groups()
            yield from (self._serial("autocorrelation", each) for each in self.inspection.timelines)
            yield from self._leads()

    def _shape(self) -> Iterator[Probe]:
        yield _level()
        if self.kind in ("continuous", "count"):
            yield Probe("dispersion", (), lambda each: shapes.dispersion(each.raw))
        if self.kind == "continuous" and self.count >= shapes.MIN_VALUES:
            yield Probe("skew", (), lambda each: shapes.skewness(each.z))
            yield Probe("tails", (), lambda each: shapes.kurtosis(each.z))
        source, is_zero = self.outcome.residuals, self.outcome.values.ravel(order="F") == 0
        if self.kind == "count" and source and source.has_zeros and not self.outcome.censoring:
            yield Probe("zeros", (), lambda each: shapes.zeros(is_zero, each.residuals.zero_chance))  # type: ignore[arg-type]

    def _along(
        self, check: str, columns: tuple[Column, ...], candidates: Array, known: Array | None = None
    ) -> Iterator[Probe]:
        """For a pattern in the mean."""
        known = self.design if known is None else known
        basis = beyond(known, candidates[:, :_MOST_DIRECTIONS] * self.weights[:, None])
        if basis.shape[1]:
            form: Literal["ordered", "several"] = (
                "several" if check == "interaction" or columns[0].levels else "ordered"
            )
            yield Probe(check, columns, partial(_projected, "z", basis), form, "upper")

    def _mean(self) -> Iterator[Probe]:
        for column in (*self.predictors, *self.fitted):
            if not column.levels:
                yield from self._along("curve", (column,), bends(column))
        for pair in combinations(self.predictors[:_MOST_CROSSED], 2):
            first, second = map(straight, pair)
            yield from self._along(
                "interaction", pair, (first[:, :, None] * second[:, None, :]).reshape(self.count, -1)
            )
        for column in self.inspection.offsets:
            # The design holds the offset too, but the model has no coefficient for it.
            design = self.inspection.design
            others = [
                each for each in design.T if not (np.ptp(each) and abs(np.corrcoef(each, column.values)[0, 1]) > 0.7)
            ]
            known = spanning(np.array(others).T * self.weights[:, None])
            basis = beyond(known, straight(column) * self.weights[:, None])
            if basis.shape[1]:
                yield Probe("offset", (column,), partial(_projected, "z", basis[:, 0]))

    def _spread(self) -> Iterator[Probe]:
        for column in (*self.predictors, *self.fitted):
            if column.levels and len(column.levels) > 2:
                yield from self._by_group("unequal_variance", (column,), np.ones(self.count), is_spread=True)
            elif (basis := beyond(self.constant, straight(column))).shape[1]:
                if not column.levels:
                    basis = np.hstack([basis, beyond(np.hstack([self.constant, basis]), bends(column)[:, :2])])
                feature = "size" if np.abs(basis).max() > _LOPSIDED else "spread"
                yield Probe("unequal_variance", (column,), partial(_projected, feature, basis), "ordered", "upper")
        for group in self.inspection.groups:
            yield from self._by_group("unequal_variance", (group,), np.ones(self.count), is_spread=True)

    def _by_group(
        self, check: str, columns: tuple[Column, ...], along: Array, *, is_spread: bool = False
    ) -> Iterator[Probe]:
        """A score for each level of the last column: the sum of its residuals, each times its entry of `along`."""
        codes = columns[-1].values
        levels = Levels.of(np.nan_to_num(codes, nan=-np.inf))
        along = np.where(np.isfinite(codes), along, 0)
        lengths = np.sqrt(levels.sums(np.square(along)[None])[0])
        kept = (lengths > 1e-6 * lengths.max(initial=0)) & (levels.counts >= (3 if is_spread else 1))
        if kept.sum() < 2:
            return

        def measure(each: Features) -> Array:
            return levels.sums((each.size if is_spread else each.z) * along)[:, kept] / lengths[kept]

        excess = float(np.mean(_SIZE_EXCESS / levels.counts[kept])) if is_spread else 0
        yield Probe(check, columns, measure, "many" if kept.sum() > _FEW_LEVELS else "several", "upper", excess)

    def _groups(self) -> Iterator[Probe]:
        plain = [each for each in self.predictors[:_MOST_CROSSED] if len(each.levels) <= 2 and not each.is_from_outcome]
        for column, group in product(plain, self.inspection.groups):
            x, levels = straight(column)[:, 0], Levels.of(group.values)
            squares = np.square(self.weights)
            means = levels.sums((squares * x)[None])[0] / levels.sums(squares[None])[0]
            within = x - means[levels.codes]
            if np.ptp(within) < 1e-9:
                continue
            yield from self._by_group(
                "varying_slopes", (column, group), np.where(abs(within) > 1e-9, within, 0) * self.weights
            )
            effect = next((each for each in self.inspection.effects if each.group is group and each.drawn), None)
            if effect and effect.drawn and np.ptp(means) > 1e-6:
                measure = partial(_of_effects, partial(shapes.correlation, x=means), effect)
                yield Probe("group_confounding", (column, group), measure, effect=effect)
        for effect in self.inspection.effects:
            if effect.drawn and len(effect.entries) >= shapes.MIN_VALUES:
                is_alone = sum(each.group is effect.group for each in self.inspection.effects) == 1
                group = (
                    effect.group
                    if is_alone
                    else replace(effect.group, label=f"{effect.group.label}: {effect.variable}")
                )
                measure = partial(_of_effects, shapes.outlier, effect)
                yield Probe("odd_group", (group,), measure, tail="upper", effect=effect)

    def _serial(self, check: str, timeline: Timeline) -> Probe:
        earlier, later = timeline.neighbours()
        return Probe(check, timeline.columns, lambda each: _correlation(each.z[:, earlier], each.z[:, later]))

    def _leads(self) -> Iterator[Probe]:
        for column in self.inspection.unused:
            is_many = is_grouping(column) and len(np.unique(column.values[np.isfinite(column.values)])) > _FEW_LEVELS
            if is_many:
                yield from self._by_group("unused_groups", (column,), self.weights)
            if not column.levels:
                yield from self._along("unused", (column,), np.hstack([straight(column), bends(column)[:, :3]]))
            elif not is_many:
                yield from self._along("unused", (column,), straight(column))
        yield from (self._serial("unused_order", each) for each in self.inspection.unused_timelines)
        for pair in self.inspection.coordinates:
            yield from self._spatial(pair)

    def _spatial(self, pair: tuple[Column, Column]) -> Iterator[Probe]:
        sites = Levels.of(np.column_stack([each.values for each in pair]))
        if len(sites.counts) < _LEAST_ROWS:
            return
        nearest = nearest_sites(*(Value.of(each.values) for each in pair))
        ends = np.sort([np.repeat(np.arange(len(nearest)), nearest.shape[1]), nearest.ravel()], axis=0)
        first, second = np.unique(ends, axis=1)

        def measure(each: Features) -> Array:
            pooled = sites.sums(each.z) / np.sqrt(sites.counts)
            # Among neighbours that form triangles, the products are skewed.
            return shapes.from_skewed(
                _correlation(pooled[:, first], pooled[:, second]), np.array(4 / np.sqrt(len(nearest)))
            )

        yield Probe("unused_order", pair, measure, tail="upper")


def _projected(feature: str, basis: Array, features: Features) -> Array:
    return getattr(features, feature) @ basis


def _of_effects(statistic: Callable[[Array], Array], effect: GroupEffect, features: Features) -> Array:
    return statistic(features.residuals.effects[effect.drawn or ""][:, effect.entries])


def _correlation(left: Array, right: Array) -> Array:
    """The score of the products of pairs, whatever the residuals' scale."""
    squares = (np.square(left).mean(axis=1) + np.square(right).mean(axis=1)) / 2
    return (left * right).mean(axis=1) / squares * np.sqrt(left.shape[1] + 2)
