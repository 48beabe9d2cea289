"""The data among eight of its replicates, all on the same scales."""

import numpy as np

from ppc_cli.chart import Chart, Dots, Histogram, Panel, Role
from ppc_cli.charts.axes import at_the_edges, bin_edges, bulk, outside_note, padded, share_outside
from ppc_cli.charts.subject import Subject
from ppc_cli.expr import Array
from ppc_cli.formatting import numbers

_LARGEST_DOT = 170
_LABELS: dict[Role, str] = {"observed": "Observed", "replicated": "Replicated"}


def _data_sets(subject: Subject) -> list[tuple[str, Role, Array]]:
    replicates: list[tuple[str, Role, Array]] = [
        (f"Replicate {number}", "replicated", values) for number, values in enumerate(subject.sample(8), 1)
    ]
    return [("Observed", "observed", subject.observed), *replicates]


def histograms(subject: Subject) -> Chart:
    sets = _data_sets(subject)
    replicated = np.concatenate([values for _, _, values in sets[1:]])
    ends = [*bulk(subject.observed, fence=5), *bulk(replicated)]
    edges = bin_edges(np.append(subject.observed, replicated), min(ends), max(ends), most=30)
    counts = [np.histogram(values, edges)[0] for _, _, values in sets]
    beyond = at_the_edges(subject.observed, edges[0], edges[-1], 0.1 * np.max(counts))
    panels = tuple(
        Panel(
            (Histogram(role, edges, heights, _LABELS[role]), *(beyond if role == "observed" else ())),
            title,
            (edges[0], edges[-1]),
            (0, 1.05 * np.max(counts)),
            whole_x=subject.pointwise.kind != "continuous",
        )
        for (title, role, _), heights in zip(sets, counts)
    )
    note = outside_note(share_outside(replicated, edges[0], edges[-1]), int(len(subject.observed) - counts[0].sum()))
    return Chart(
        "",
        f"{subject.name} among eight replicates",
        "The data should not stand out",
        subject.name,
        "Frequency",
        panels,
        note,
    )


def maps(subject: Subject) -> Chart:
    (xlabel, _, x), (ylabel, _, y) = subject.option("x"), subject.option("y")
    sets = _data_sets(subject)
    low, high = bulk(np.concatenate([values for _, _, values in sets]))
    largest = _LARGEST_DOT * min(1, np.sqrt(150 / len(x)))
    # Coordinates with like ranges are taken to be in one unit.
    is_geographic = 0.2 < np.ptp(x.astype(float)) / (np.ptp(y.astype(float)) or 1) < 5
    panels = tuple(
        Panel(
            (Dots(role, x, y, _LABELS[role], sizes=1.5 + largest * ((values - low) / (high - low or 1)).clip(0, 1)),),
            title,
            padded(x.min(), x.max(), margin=0.08),
            padded(y.min(), y.max(), margin=0.08),
            xticks={},
            yticks={},
            equal_axes=bool(is_geographic),
        )
        for title, role, values in sets
    )
    subtitle = "A dot's area grows with the value, from {} to {}".format(*numbers(low, high))
    return Chart("", f"Map of {subject.name} and eight replicates", subtitle, xlabel, ylabel, panels)
