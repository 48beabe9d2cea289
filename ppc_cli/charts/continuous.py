"""The data's distribution over those of its replicates: densities, ECDFs and survival curves."""

import numpy as np

from ppc_cli.chart import Chart, Dots, Lines, Mark, Panel
from ppc_cli.charts.axes import at_the_edges, bulk, outside_note, padded, share_outside
from ppc_cli.charts.subject import Part, Subject
from ppc_cli.expr import Array
from ppc_cli.stats import curves

_REPLICATES = 50
_POINTS = 400


def suits_density(observed: Array) -> bool:
    """A density would smooth away a point mass, and invent a shape for a handful of values."""
    _, counts = np.unique(observed, return_counts=True)
    return len(counts) >= 20 and counts.max() <= max(4, 0.02 * observed.size)


def _window(subject: Subject, part: Part) -> tuple[float, float, float, Array]:
    """Both ends, the share of the replicates beyond them, and some of those."""
    observed = subject.observed[part]
    sample = np.concatenate([values[part][:: 1 + len(observed) // 5000] for values in subject.sample(20)])
    low, high = padded(*bulk(observed, fence=5), *bulk(sample, fence=1), margin=0.03)
    return low, high, share_outside(sample, low, high), sample


def _windows(subject: Subject) -> tuple[list[tuple[float, float, float, Array]], str]:
    """Groups share one. The columns of a matrix may be in different units, so each has its own."""
    parts = [part for _, part in subject.parts()]
    is_shared = subject.request.by or not subject.columns
    found = [_window(subject, slice(None))] * len(parts) if is_shared else [_window(subject, each) for each in parts]
    return found, outside_note(max(each[2] for each in found))


def _overlay(x: Array, observed: Array, replicated: Array, steps: bool) -> tuple[Lines, Lines]:
    return (
        Lines("replicated", x, replicated, f"{len(replicated)} replicates", steps),
        Lines("observed", x, observed, "Observed", steps),
    )


def density(subject: Subject) -> Chart:
    windows, note = _windows(subject)
    panels = [_density_panel(subject, part, *window) for (_, part), window in zip(subject.parts(), windows)]
    return subject.chart(
        f"{subject.name} and its replicates", "Kernel densities", subject.name, "Density", panels, note
    )


def _density_panel(subject: Subject, part: Part, low: float, high: float, _: float, sample: Array) -> Panel:
    observed = subject.observed[part]
    everything = np.append(observed, sample)
    # A bound, declared or evident, holds only if the replicates keep to it too.
    least = 0.0 if subject.lower is None else float(subject.lower.min())
    most = (1.0 if everything.min() >= 0 else np.inf) if subject.upper is None else float(subject.upper.max())
    floor = least if low - 0.1 * (high - low) <= least <= everything.min() else None
    ceiling = most if everything.max() <= most <= high + 0.1 * (high - low) else None
    edges = np.linspace(low if floor is None else floor, high if ceiling is None else ceiling, _POINTS + 1)
    bandwidth, every = curves.bandwidth(observed), [observed, *(values[part] for values in subject.sample(_REPLICATES))]
    heights = np.array(
        [curves.density(each, edges, bandwidth, floor is not None, ceiling is not None) for each in every]
    )
    marks: tuple[Mark, ...] = _overlay((edges[1:] + edges[:-1]) / 2, heights[0], heights[1:], False)
    top, (near, far) = 1.05 * heights.max() or 1, bulk(sample, fence=0.5)
    # One value far out raises the curve too little to be seen.
    if len(stray := observed[(observed < near) | (observed > far)]):
        marks += (Dots("observed", stray, np.full(len(stray), 0.02 * top), "Observed, far out", is_tick=True),)
    marks += at_the_edges(observed, edges[0], edges[-1], 0.04 * top)
    return Panel(marks, xlim=(edges[0], edges[-1]), ylim=(0, top))


def ecdf(subject: Subject) -> Chart:
    windows, note = _windows(subject)
    panels = []
    for (_, part), (low, high, *_) in zip(subject.parts(), windows):
        distinct = np.unique(subject.observed[part])
        # The observed values are on the grid, so each step is where it belongs.
        grid = np.union1d(np.linspace(low, high, _POINTS), distinct[:: 1 + len(distinct) // _POINTS].clip(low, high))
        replicated = np.array([curves.ecdf(values[part], grid) for values in subject.sample(_REPLICATES)])
        marks = _overlay(grid, curves.ecdf(subject.observed[part], grid), replicated, True)
        panels.append(Panel((*marks, *at_the_edges(distinct, low, high, 0.5)), xlim=(low, high), ylim=(-0.02, 1.02)))
    title = f"{subject.name} and its replicates"
    return subject.chart(title, "Empirical distribution functions", subject.name, "Share at or below", panels, note)


def kaplan_meier(subject: Subject) -> Chart:
    """The replicates are taken to be event times, without censoring."""
    _, _, event = subject.option("event")
    observed = subject.column("observed")
    times = np.unique(observed)
    grid = np.union1d(np.linspace(0, times[-1], _POINTS), times[:: 1 + len(times) // _POINTS])
    replicated = subject.summaries(_REPLICATES, lambda values, _: 1 - curves.ecdf(values, grid))
    panels = []
    for (_, part), (_, lines) in zip(subject.parts(), replicated):
        own, is_event = observed[part], event[part] != 0
        marks: tuple[Mark, ...] = _overlay(grid, curves.kaplan_meier(own, is_event, grid), lines, True)
        if len(censored := np.unique(own[~is_event])):
            at = censored[:: 1 + len(censored) // _POINTS]
            marks += (Dots("observed", at, curves.kaplan_meier(own, is_event, at), "Censored", is_tick=True),)
        panels.append(Panel(marks, xlim=padded(0, times[-1], margin=0.01), ylim=(-0.02, 1.02)))
    subtitle = "Kaplan–Meier estimate, over replicated event times"
    return subject.chart(f"Survival: {subject.name}", subtitle, subject.name, "Share without the event", panels)
