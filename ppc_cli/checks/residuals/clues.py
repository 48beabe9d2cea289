"""What a check found, in words with its size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ppc_cli import formatting
from ppc_cli.checks.residuals.patterns import against_column, against_quantiles, bin_means, bins_of, sorted_groups
from ppc_cli.checks.residuals.probes import FITTED_VALUES, Probe
from ppc_cli.checks.residuals.scan import Averages
from ppc_cli.expr import Array
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.plan.suite import Column, Inspection, Timeline
from ppc_cli.result import Cause, Clue, Pattern, Pointwise, Topic
from ppc_cli.stats.scores import Score

_STRAIGHT = 0.6  # the share of a pattern that a line must explain
Told = tuple[Cause, str, Pattern]


@dataclass(frozen=True)
class _Case:
    probe: Probe
    is_high: bool
    name: str  # of the outcome
    averages: Averages
    observed: Array
    misses: Array  # observed less predicted, in the outcome's units
    inspection: Inspection

    @property
    def column(self) -> Column:
        return self.probe.columns[0]


@np.errstate(all="ignore")
def clue(
    probe: Probe, score: Score, averages: Averages, pointwise: Pointwise, label: str, inspection: Inspection
) -> Clue:
    observed = pointwise.complete.ravel(order="F")
    misses = observed - pointwise.columns["rep_mean"].ravel(order="F")
    case = _Case(probe, score.p_calibrated < 0.5, f"`{label}`", averages, observed, misses, inspection)
    cause, text, pattern = _TELLERS[probe.check](case)
    columns = tuple(each.label.partition(": ")[0] for each in probe.columns if each.label != FITTED_VALUES)
    return Clue(Topic(cause, pointwise.outcome, columns, case.is_high, _form(case, cause)), text, pattern)


def _form(case: _Case, cause: Cause) -> str:
    """How a remedy should use the first column; for an odd group, its label."""
    if not case.probe.columns:
        return ""
    column = case.column
    if cause == "odd_group":
        return column.levels[_odd_one(_effects(case))]
    if case.probe.columns in case.inspection.coordinates:
        return "space"
    if case.probe.check == "unused_groups" or column in case.inspection.groups:
        return "groups"
    if column.levels:
        return "levels" if cause == "group_confounding" else ""
    rows, levels = bins_of(column, 5)
    if cause == "curve":
        return "bend" if len(levels.values) > 4 or len(np.unique(column.values)) > 4 else "levels"
    values = np.abs(case.averages.mean) if cause == "unequal_variance" else case.averages.mean
    at, means = (bin_means(each, rows, levels) for each in (column.values, values))
    return "bend" if len(at) > 3 and np.corrcoef(at, means)[0, 1] ** 2 < _STRAIGHT else ""


def _named(column: Column) -> str:
    return "the fitted values" if column.label == FITTED_VALUES else f"`{column.label}`"


def _number(value: float) -> str:
    return formatting.numbers(float(f"{value:.2g}"))[0] if abs(value) < 100 else f"{value:,.0f}"


def _where(column: Column, position: float) -> str:
    if column.levels:
        return f"where `{column.label}` is {column.levels[round(position)]}"
    return (
        "in one range" if column.label == FITTED_VALUES else f"where `{column.label}` is near {column.spell(position)}"
    )


def _highest_and_lowest(case: _Case) -> str:
    rows, levels = bins_of(case.column, 8)
    at, scores = (
        bin_means(case.column.values, rows, levels),
        bin_means(case.averages.mean, rows, levels) * np.sqrt(levels.counts),
    )
    sizes = bin_means(case.misses, rows, levels)
    high, low = scores.argmax(), scores.argmin()
    return (
        f"{case.name} is {_number(abs(sizes[high]))} above the model {_where(case.column, at[high])}, and "
        f"{_number(abs(sizes[low]))} below it {_where(case.column, at[low]).replace('in one range', 'in another')}"
    )


def _curve(case: _Case) -> Told:
    text = f"The model misses a curve in {_named(case.column)}: {_highest_and_lowest(case)}."
    return "curve", text, against_column(case.column, case.averages.mean, "Residual")


def _unused(case: _Case) -> Told:
    text = f"The residuals follow {_named(case.column)}, which the model does not use: {_highest_and_lowest(case)}."
    return "omitted_column", text, against_column(case.column, case.averages.mean, "Residual")


def _unused_groups(case: _Case) -> Told:
    rows = np.flatnonzero(np.isfinite(case.column.values))
    levels = Levels.of(case.column.values[rows])
    sizes = bin_means(case.misses, rows, levels)
    text = (
        f"The groups of {_named(case.column)} differ, and the model does not use them: in a group, {case.name} is from "
        f"{_number(-sizes.min())} below the model to {_number(sizes.max())} above it."
    )
    means, reach = bin_means(case.averages.mean, rows, levels), 1.96 / np.sqrt(levels.counts)
    return "omitted_column", text, sorted_groups(case.column, levels.values, means, reach, "Mean residual")


def _offset(case: _Case) -> Told:
    text = (
        f"{case.name} grows {'faster' if case.is_high else 'more slowly'} than in proportion to the offset "
        f"{_named(case.column)}: it is {_number(abs(_top_less_bottom(case.column, case.misses)))} further "
        f"{'above' if case.is_high else 'below'} the model in its top third than in its bottom third."
    )
    shown = Column(f"Offset ({case.column.label}), on the log scale", case.column.values)
    return "offset", text, against_column(shown, case.averages.mean, "Residual")


def _top_less_bottom(column: Column, values: Array) -> float:
    means = bin_means(values, *bins_of(column, 3))
    return float(means[-1] - means[0])


def _interaction(case: _Case) -> Told:
    split, along = sorted(case.probe.columns, key=lambda each: (not each.levels, len(each.levels)))
    if split.levels:
        sides = {f"{split.label} = {split.levels[level]}": split.values == level for level in range(len(split.levels))}
    else:
        middle = np.median(split.values)
        is_low = split.values <= middle if (split.values > middle).any() else split.values < middle
        sides = {f"{split.label} low": is_low, f"{split.label} high": ~is_low}
    rows, levels = bins_of(along, 5)

    def by_side(values: Array) -> list[Array]:
        return [bin_means(values * side, rows, levels) / bin_means(1.0 * side, rows, levels) for side in sides.values()]

    sizes = np.array(by_side(case.misses))
    text = (
        f"The effect of {_named(along)} depends on {_named(split)}: in their combinations, {case.name} is from "
        f"{_number(-np.nanmin(sizes))} below the model to {_number(np.nanmax(sizes))} above it."
    )
    reach = 1.96 / np.sqrt(levels.counts / len(sides))
    lines = dict(list(zip(sides, by_side(case.averages.mean)))[:6])
    at = bin_means(along.values, rows, levels)
    return "interaction", text, Pattern(along.label, "Mean residual", at, lines, -reach, reach, ticks=along.ticks())


def _unequal_variance(case: _Case) -> Told:
    column = case.column
    rows, levels = bins_of(column, 3)
    widths, at = np.sqrt(bin_means(case.averages.square, rows, levels)), bin_means(column.values, rows, levels)
    steady = np.flatnonzero(levels.counts >= min(5, levels.counts.max()))
    steady = steady if len(steady) > 1 else np.arange(len(widths))
    wide, narrow = steady[widths[steady].argmax()], steady[widths[steady].argmin()]
    ratio = f"{widths[wide] / widths[narrow]:.1f} times as wide"
    if column.levels:
        widest, narrowest = column.spell(at[wide]), column.spell(at[narrow])
        text = f"The spread differs by {_named(column)}: {ratio} for {widest} as for {narrowest}."
    else:
        places = ["at the bottom", *["in the middle"] * (len(at) - 2), "at the top"]
        verb = {(len(at) - 1, 0): "grows", (0, len(at) - 1): "shrinks"}.get((wide, narrow), "changes")
        text = f"The spread {verb} with {_named(column)}: {ratio} {places[wide]} as {places[narrow]}."
    return (
        "unequal_variance",
        text,
        against_column(column, np.abs(case.averages.one_draw), "Size of the residual", 0.798, 0.603),
    )


def _level(case: _Case) -> Told:
    side = "above" if case.is_high else "below"
    text = f"{case.name} is {_number(abs(case.misses.mean()))} {side} the model on average."
    return "other", text, against_quantiles(case.averages.one_draw)


def _dispersion(case: _Case) -> Told:
    text = (
        f"{case.name} varies {'more' if case.is_high else 'less'} than the model allows: its residuals have "
        f"{_number(case.averages.square.mean())} times the variance."
    )
    return "overdispersion" if case.is_high else "underdispersion", text, against_quantiles(case.averages.one_draw)


def _skew(case: _Case) -> Told:
    z = case.averages.one_draw - case.averages.one_draw.mean()
    text = (
        f"{case.name} has a longer {'right' if case.is_high else 'left'} tail than the model allows: its residuals "
        f"have a skewness of {_number(np.mean(z**3) / z.std() ** 3)}, against 0."
    )
    return "skew", text, against_quantiles(case.averages.one_draw)


def _tails(case: _Case) -> Told:
    z = case.averages.one_draw - case.averages.one_draw.mean()
    text = (
        f"{case.name} has {'heavier' if case.is_high else 'lighter'} tails than the model allows: its residuals have a "
        f"kurtosis of {np.mean(z**4) / z.var() ** 2:.1f}, against 3."
    )
    return "tails", text, against_quantiles(case.averages.one_draw)


def _zeros(case: _Case) -> Told:
    chance, is_zero = case.averages.zero_chance, case.observed == 0
    assert chance is not None
    rows, levels = bins_of(Column("", chance), 8)
    expected = bin_means(chance, rows, levels)
    text = f"{case.name} has {is_zero.sum():,} zeros, where the model expects {_number(chance.sum())}"
    if case.is_high and is_zero.sum() < 1.2 * chance.sum():
        unlikely = chance <= np.median(chance)
        text = (
            f"{case.name} has {is_zero[unlikely].sum():,} zeros in the half of the rows where they are least likely, "
            f"against {_number(chance[unlikely].sum())}"
        )
    reach = 1.96 * np.sqrt(expected * (1 - expected) / levels.counts)
    lines = {"Observed": bin_means(1.0 * is_zero, rows, levels)}
    pattern = Pattern(
        "Chance of a zero under the model",
        "Share of zeros",
        expected,
        lines,
        (expected - reach).clip(0),
        (expected + reach).clip(0, 1),
    )
    return "zeros", f"{text}.", pattern


def _varying_slopes(case: _Case) -> Told:
    column, group = case.probe.columns
    levels, rows = Levels.of(group.values), np.arange(len(group.values))
    within = column.values - bin_means(column.values, rows, levels)[levels.codes]
    squares = levels.sums(np.square(within)[None])[0]
    kept = squares > 1e-9 * squares.max()
    slopes, scores = (
        levels.sums((within * each)[None])[0][kept] / squares[kept] for each in (case.misses, case.averages.mean)
    )
    low, high = np.quantile(slopes, [0.1, 0.9])
    text = (
        f"The slope of {_named(column)} differs between the groups of {_named(group)}: in eight of ten, {case.name} "
        f"changes by {_number(low)} to {_number(high)} more for each unit than the model has it."
    )
    label = f"Slope of the residuals on {column.label}"
    return (
        "varying_slopes",
        text,
        sorted_groups(group, levels.values[kept], scores, 1.96 / np.sqrt(squares[kept]), label),
    )


def _effects(case: _Case) -> Array:
    effect = case.probe.effect
    assert effect and effect.drawn
    return case.averages.effects[effect.drawn][effect.entries]


def _odd_one(effects: Array) -> int:
    return int(np.abs(effects - np.median(effects)).argmax())


def _odd_group(case: _Case) -> Told:
    effects = _effects(case)
    odd = _odd_one(effects)
    others = np.delete(effects, odd)
    scores = (effects - others.mean()) / others.std(ddof=1)
    text = (
        f"The group {case.column.levels[odd]} of {_named(case.column)} stands apart: its effect is "
        f"{abs(scores[odd]):.1f} standard deviations {'above' if scores[odd] > 0 else 'below'} the others'."
    )
    reach = np.full(len(effects), -ndtri(0.025 / len(effects)))
    return (
        "odd_group",
        text,
        sorted_groups(case.column, np.arange(len(effects)), scores, reach, "Effect, in the others' sds"),
    )


def _group_confounding(case: _Case) -> Told:
    column, group = case.probe.columns
    effects = _effects(case)
    means = bin_means(column.values, np.arange(len(group.values)), Levels.of(group.values))
    text = (
        f"The effects of {_named(group)} follow its groups' means of {_named(column)}, with a correlation of "
        f"{np.corrcoef(means, effects)[0, 1]:.2f}, so the slope mixes what happens within groups and between them."
    )
    shown = Column(f"Mean {column.label} in a group of {group.label}", means)
    return (
        "group_confounding",
        text,
        against_column(shown, (effects - effects.mean()) / effects.std(), "Effect, standardised"),
    )


def _autocorrelation(case: _Case) -> Told:
    columns, z = case.probe.columns, case.averages.mean
    if columns in case.inspection.coordinates:
        text = f"Residuals are alike at nearby values of {_named(columns[0])} and {_named(columns[1])}."
        return "autocorrelation", text, against_column(columns[0], z, "Residual")
    earlier, later = Timeline(*columns).neighbours()
    within = f" within each {_named(columns[1])}" if columns[1:] else ""
    text = (
        f"Residuals at consecutive values of {_named(columns[0])}{within} have a correlation of "
        f"{np.corrcoef(z[earlier], z[later])[0, 1]:.2f}, where the model takes them to be independent."
    )
    return (
        "autocorrelation",
        text,
        against_column(Column(f"Residual at the previous {columns[0].label}", z[earlier]), z[later], "Residual"),
    )


_TELLERS: dict[str, Callable[[_Case], Told]] = {
    "level": _level,
    "dispersion": _dispersion,
    "skew": _skew,
    "tails": _tails,
    "zeros": _zeros,
    "curve": _curve,
    "interaction": _interaction,
    "offset": _offset,
    "unequal_variance": _unequal_variance,
    "varying_slopes": _varying_slopes,
    "odd_group": _odd_group,
    "group_confounding": _group_confounding,
    "autocorrelation": _autocorrelation,
    "unused": _unused,
    "unused_groups": _unused_groups,
    "unused_order": _autocorrelation,
}
