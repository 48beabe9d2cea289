"""The numbers of a figure that shows a pattern in the residuals."""

import numpy as np
from scipy.special import betaincinv, ndtri

from ppc_cli.checks.residuals.probes import FITTED_VALUES
from ppc_cli.expr import Array
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.plan.suite import Column
from ppc_cli.result import Pattern

_MOST_DOTS = 3000
_MOST_GROUPS = 60


def bins_of(column: Column, most: int = 10) -> tuple[Array, Levels]:
    """The rows that have a value, and their levels or runs of about equal size."""
    rows = np.flatnonzero(np.isfinite(column.values))
    levels = Levels.of(column.values[rows])
    count = int(np.clip(len(rows) // 10, 3, most))
    if column.levels or len(levels.values) <= count:
        return rows, levels
    return rows, Levels.of(((levels.starts + levels.counts // 2) * count // len(rows))[levels.codes])


def bin_means(values: Array, rows: Array, levels: Levels) -> Array:
    return levels.sums(values[rows][None])[0] / levels.counts


def against_column(column: Column, values: Array, label: str, centre: float = 0, spread: float = 1) -> Pattern:
    rows, levels = bins_of(column, 12)
    shown, reach = rows[:: 1 + len(rows) // _MOST_DOTS], 1.96 * spread / np.sqrt(levels.counts)
    at = bin_means(column.values, rows, levels)
    return Pattern(
        xlabel="Fitted value, on the model's scale" if column.label == FITTED_VALUES else column.label,
        ylabel=label,
        x=at,
        lines={"Mean": bin_means(values, rows, levels)},
        lower=centre - reach,
        upper=centre + reach,
        dots=(column.values[shown], values[shown]),
        ticks=column.ticks(),
        is_joined=not column.levels,
    )


def sorted_groups(group: Column, names: Array, values: Array, reach: Array, label: str) -> Pattern:
    order = np.argsort(values)
    order = order if len(order) <= _MOST_GROUPS else np.r_[order[: _MOST_GROUPS // 2], order[-_MOST_GROUPS // 2 :]]
    at = np.arange(len(order), dtype=float)
    labelled = at[:: 1 + len(at) // 13] if len(at) <= 24 else at[[0, -1]]
    ticks = {position: group.spell(names[order[int(position)]]) for position in {*labelled, at[-1]}}
    return Pattern(
        f"{group.label}, sorted",
        label,
        at,
        {"Group": values[order]},
        -reach[order],
        reach[order],
        ticks=ticks,
        is_joined=False,
    )


def against_quantiles(one_draw: Array) -> Pattern:
    """One draw's sorted residuals, against those that the model expects."""
    ordered = np.sort(one_draw)
    count, expected = len(ordered), ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    ends = np.geomspace(1, count / 2, 60).astype(int) - 1
    kept = np.unique(np.r_[ends, count - 1 - ends, np.linspace(0, count - 1, 120).astype(int)])
    lower, upper = (ndtri(betaincinv(kept + 1, count - kept, each)) - expected[kept] for each in (0.025, 0.975))
    lines = {"Observed": ordered[kept] - expected[kept]}
    return Pattern(
        "Residual that the model expects",
        "Residual, less the expected one",
        expected[kept],
        lines,
        lower,
        upper,
        is_joined=False,
    )
