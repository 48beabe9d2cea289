"""The data's distribution over those of its replicates: densities, ECDFs and survival curves."""

import numpy as np

from ppc_cli.chart import Chart, Lines, Panel
from ppc_cli.charts.axes import bulk, outside_note, padded, share_outside
from ppc_cli.charts.subject import Part, Subject
from ppc_cli.expr import Array
from ppc_cli.stats import curves

_REPLICATES = 50
_POINTS = 400


def suits_density(observed: Array) -> bool:
    """A density would smooth away a point mass, and invent a shape for a handful of values."""
    _, counts = np.unique(observed, return_counts=True)
    return len(counts) >= 20 and counts.max() <= max(4, 0.02 * observed.size)


def _window(subject: Subject) -> tuple[float, float, str, Array]:
    sample = np.concatenate([values[:: 1 + len(values) // 5000] for values in subject.sample(20)])
    low, high = padded(*bulk(subject.observed, fence=5), *bulk(sample, fence=1), margin=0.03)
    hidden = int(((subject.observed < low) | (subject.observed > high)).sum())
    return low, high, outside_note(share_outside(sample, low, high), hidden), sample


def _overlay(x: Array, observed: Array, replicated: Array, steps: bool) -> tuple[Lines, Lines]:
    return (
        Lines("replicated", x, replicated, f"{len(replicated)} replicates", steps),
        Lines("observed", x, observed, "Observed", steps),
    )


def density(subject: Subject) -> Chart:
    low, high, note, sample = _window(subject)
    everything = np.append(subject.observed, sample)
    # A bound, declared or evident, holds only if the replicates keep to it too.
    floors = [0.0] if subject.lower is None else [float(subject.lower.min())]
    ceilings = [1.0] * bool(everything.min() >= 0) if subject.upper is None else [float(subject.upper.max())]
    floor = next((bound for bound in floors if low - 0.1 * (high - low) <= bound <= everything.min()), None)
    ceiling = next((bound for bound in ceilings if everything.max() <= bound <= high + 0.1 * (high - low)), None)
    edges = np.linspace(low if floor is None else floor, high if ceiling is None else ceiling, _POINTS + 1)

    def estimate(values: Array, part: Part) -> Array:
        bandwidth = curves.bandwidth(subject.observed[part])
        return curves.density(values, edges, bandwidth, floor is not None, ceiling is not None)

    panels = [
        Panel(
            _overlay((edges[1:] + edges[:-1]) / 2, observed, replicated, False),
            xlim=(edges[0], edges[-1]),
            ylim=(0, 1.05 * max(observed.max(), replicated.max()) or 1),
        )
        for observed, replicated in subject.summaries(_REPLICATES, estimate)
    ]
    return subject.chart(
        f"{subject.name} and its replicates", "Kernel densities", subject.name, "Density", panels, note
    )


def ecdf(subject: Subject) -> Chart:
    low, high, note, _ = _window(subject)
    distinct = np.unique(subject.observed)
    # The observed values are on the grid, so each step is where it belongs.
    grid = np.union1d(np.linspace(low, high, _POINTS), distinct[:: 1 + len(distinct) // _POINTS].clip(low, high))
    panels = [
        Panel(_overlay(grid, observed, replicated, True), xlim=(low, high), ylim=(-0.02, 1.02))
        for observed, replicated in subject.summaries(_REPLICATES, lambda values, _: curves.ecdf(values, grid))
    ]
    title = f"{subject.name} and its replicates"
    return subject.chart(title, "Empirical distribution functions", subject.name, "Share at or below", panels, note)


def kaplan_meier(subject: Subject) -> Chart:
    """The replicates are taken to be event times, without censoring."""
    _, _, event = subject.option("event")
    observed = subject.column("observed")
    times = np.unique(observed)
    grid = np.union1d(np.linspace(0, times[-1], _POINTS), times[:: 1 + len(times) // _POINTS])
    replicated = subject.summaries(_REPLICATES, lambda values, _: 1 - curves.ecdf(values, grid))
    panels = [
        Panel(
            _overlay(grid, curves.kaplan_meier(observed[part], event[part] != 0, grid), lines, True),
            xlim=padded(0, times[-1], margin=0.01),
            ylim=(-0.02, 1.02),
        )
        for (_, part), (_, lines) in zip(subject.parts(), replicated)
    ]
    subtitle = "Kaplan–Meier estimate, over replicated event times"
    return subject.chart(f"Survival: {subject.name}", subtitle, subject.name, "Share without the event", panels)
