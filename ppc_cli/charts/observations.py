"""Figures of each observation against its own replicates."""

import numpy as np
from scipy.special import ndtri

from ppc_cli.chart import Band, Chart, Dots, Histogram, Lines, Mark, Panel, Ranges, Rule
from ppc_cli.charts.axes import bulk, padded
from ppc_cli.charts.subject import Subject
from ppc_cli.errors import counted
from ppc_cli.expr import Array
from ppc_cli.stats import curves
from ppc_cli.stats.pit import ecdf_band, ecdf_grid

_MOST_INTERVALS = 300
_MOST_DOTS = 5000


def pit_ecdf(subject: Subject) -> Chart:
    pit = subject.pointwise.best_pit.ravel()
    panels = []
    for _, part in subject.parts():
        count = len(pit[part])
        grid = ecdf_grid(count)
        x, lower, upper, seen = (
            np.concatenate([[0], each, [end]])
            for each, end in (
                (grid, 1),
                *((each - grid, 0) for each in (*ecdf_band(count), curves.ecdf(pit[part], grid))),
            )
        )
        reach = 1.1 * max(np.abs(seen).max(), upper.max(), -lower.min())
        marks = (
            Band("replicated", x, lower, upper, "95% simultaneous band"),
            Rule("reference", "horizontal", label="Uniform"),
            Lines("observed", x, seen, "Observed"),
        )
        panels.append(Panel(marks, xlim=(0, 1), ylim=(-reach, reach)))
    name = "LOO-PIT" if "loo_pit" in subject.pointwise.columns else "PIT"
    subtitle, note = "A calibrated model stays inside the band", ""
    if "draw_pit" in subject.pointwise.columns:
        name, note = "PIT", "Given one draw of the parameters, since there are many of them."
    elif name == "PIT" and pit.std() < 0.27:
        note = "A fit with many parameters narrows this PIT even when the model is right."
    return subject.chart(f"{name} of {subject.name}", subtitle, name, "ECDF minus uniform", panels, note)


def _horizontal(subject: Subject, label: str, fallback: Array) -> tuple[str, Array, dict[float, str] | None]:
    """The `x` option as numbers, with ticks if they stand for labels or dates."""
    if "x" not in subject.request.values:
        return label, fallback, None
    text, value, x = subject.option("x")
    levels, codes = np.unique(x, return_inverse=True)
    if not (value.is_text or value.is_date):
        return text, x.astype(float), None
    at = np.arange(len(levels)) if value.is_text else levels
    shown = np.unique(np.searchsorted(at, np.linspace(at[0], at[-1], 8 if value.is_text else 5)))
    return text, at[codes].astype(float), {float(at[i]): value.spell(levels[i]) for i in shown}


def _thinned(x: Array, most: int) -> Array:
    """Positions of at most `most` entries, evenly through the order of x."""
    return np.argsort(x, kind="stable")[np.unique(np.linspace(0, len(x) - 1, most).round().astype(int))]


def _thinning_note(subject: Subject, most: int) -> str:
    largest = max(len(subject.observed[part]) for _, part in subject.parts())
    return f"Showing {most:,} of {largest:,} observations, evenly spaced." if largest > most else ""


def residuals(subject: Subject) -> Chart:
    label, x, ticks = _horizontal(
        subject, "Predicted mean", np.nan_to_num(subject.column("rep_mean"), posinf=0, neginf=0)
    )
    edge = 0.5 / (subject.replicates.count + 1)
    scores = ndtri(subject.pointwise.best_pit.ravel().clip(edge, 1 - edge))
    panels = []
    for _, part in subject.parts():
        at, means, counts = curves.binned_means(x[part], scores[part])
        shown, reach = _thinned(x[part], _MOST_DOTS), 1.96 / np.sqrt(counts)
        marks: tuple[Mark, ...] = (
            Dots("replicated", x[part][shown], scores[part][shown], "Observations"),
            Band("reference", at, -reach, reach, "95% range of a bin's mean"),
            Rule("reference", "horizontal", label="Zero"),
            Lines("observed", at, means, "Mean in each bin"),
        )
        panels.append(Panel(marks, xticks=ticks))
    subtitle = "Quantile residuals: standard normal everywhere under the model"
    return subject.chart(
        f"Residuals of {subject.name}", subtitle, label, "Residual", panels, _thinning_note(subject, _MOST_DOTS)
    )


def intervals(subject: Subject) -> Chart:
    label, x, ticks = _horizontal(subject, "Row", subject.spread(subject.pointwise.rows).astype(float))
    columns = [subject.column(name) for name in ("rep_lower", "rep_median", "rep_upper", "observed")]
    panels, hidden = [], 0
    for _, part in subject.parts():
        # The columns of a matrix may be in different units.
        alike = [column[slice(None) if subject.request.by else part] for column in columns]
        limits = padded(*bulk(np.concatenate(alike), fence=5))
        shown = _thinned(x[part], _MOST_INTERVALS)
        lower, middle, upper, seen = (column[part][shown] for column in columns)
        at, outside = _dodged(x[part][shown]), (seen < lower) | (seen > upper)
        marks: list[Mark] = [
            Ranges("replicated", at, lower, middle, upper, "Replicates: median and 95%"),
            Dots("observed", at[~outside], seen[~outside], "Observed"),
        ]
        if outside.any():
            edge = 0.01 * (limits[1] - limits[0])
            pinned = seen[outside].clip(limits[0] + edge, limits[1] - edge)
            hidden += int((pinned != seen[outside]).sum())
            marks.append(Dots("flagged", at[outside], pinned, "Observed, outside"))
        panels.append(Panel(tuple(marks), ylim=limits, xticks=ticks, whole_x=bool((x == np.floor(x)).all())))
    covered = np.mean((subject.observed >= columns[0]) & (subject.observed <= columns[2]))
    note = _thinning_note(subject, _MOST_INTERVALS)
    if hidden:
        note = f"{note} Drawn at the edge, but beyond it: {counted(hidden, 'observed value')}.".strip()
    subtitle = f"{covered:.0%} of the observations are inside their intervals"
    return subject.chart(f"Predictive intervals of {subject.name}", subtitle, label, subject.name, panels, note)


def _dodged(ordered: Array) -> Array:
    """Sorted positions, with equal ones set side by side."""
    levels, first, codes, counts = np.unique(ordered, return_index=True, return_inverse=True, return_counts=True)
    gap = np.diff(levels).min() if len(levels) > 1 else 1
    return ordered + (np.arange(len(ordered)) - first[codes] - (counts[codes] - 1) / 2) * 0.6 * gap / counts.max()


def miss_rate(subject: Subject) -> Chart:
    # Whole numbers under a continuous model are missed by every replicate.
    rates, edges = np.nan_to_num(subject.column("miss_rate"), nan=1), np.linspace(0, 1, 51)
    panels = [
        Panel((Histogram("replicated", edges, np.histogram(rates[part], edges)[0], "Observations"),), xlim=(0, 1))
        for _, part in subject.parts()
    ]
    subtitle = f"On average, {rates.mean():.1%} of an observation's replicates differ from it"
    return subject.chart(
        f"Misclassification of {subject.name}", subtitle, "Share of replicates that differ", "Observations", panels
    )
