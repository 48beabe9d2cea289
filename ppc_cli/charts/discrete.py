"""Figures for counts and categories."""

import numpy as np

from ppc_cli.chart import Band, Bars, Chart, Dots, Lines, Panel, Ranges, Rule
from ppc_cli.charts.axes import bulk, padded
from ppc_cli.charts.subject import Subject
from ppc_cli.engine.store import blocks
from ppc_cli.expr import Array
from ppc_cli.stats import curves

_MOST_BINS = 40
_MOST_CATEGORIES = 12
_INTERVAL = (0.025, 0.5, 0.975)


def _how_many(subject: Subject, budget: int) -> int:
    return int(np.clip(budget // subject.replicates.size, 100, 1000))


def count_bins(subject: Subject) -> tuple[Array, list[str]]:
    """Each bin's first whole number, and its label. The end bins are open, so every value is counted."""
    sample = np.round(np.concatenate([values[:: 1 + len(values) // 5000] for values in subject.sample(50)]))
    ends = [*bulk(subject.observed, fence=1), *bulk(sample, fence=1)]
    low, high = min(ends), max(ends)
    width = np.ceil((high - low + 1) / _MOST_BINS)
    starts = low + width * np.arange((high - low) // width + 1)
    # Zeros are what count models most often miss, so they keep a bin of their own.
    if low == 0 and width > 1:
        starts = np.append(0, starts + 1)
    labels = [subject.pointwise.labels.get(start, f"{start:.0f}") for start in starts.tolist()]
    everything = np.append(subject.observed, sample)
    if everything.max() >= starts[-1] + width:
        starts = np.append(starts, starts[-1] + width)
        labels.append(f"≥{starts[-1]:.0f}")
    if everything.min() < low:
        starts, labels = np.append(low - width, starts), [f"<{low:.0f}", *labels]
    return starts, labels


def frequencies(values: Array, starts: Array) -> Array:
    bins = np.searchsorted(starts, np.round(values), side="right") - 1
    return np.bincount(np.maximum(bins, 0), minlength=len(starts))


def bin_ticks(labels: list[str], most: int) -> dict[float, str]:
    """About `most` labels, with the last one among them if its bin is open."""
    step = -(-len(labels) // most)
    shown = list(range(0, len(labels), step))
    if labels[-1].startswith("≥") and shown[-1] != len(labels) - 1:
        shown[-1] = len(labels) - 1
    return {float(position): labels[position] for position in shown}


def _frequency_chart(subject: Subject, root: bool) -> Chart:
    starts, labels = count_bins(subject)
    at = np.arange(len(starts))
    panels = []
    for observed, replicated in subject.summaries(
        _how_many(subject, 4_000_000), lambda values, _: frequencies(values, starts)
    ):
        heights = np.vstack([np.quantile(replicated, _INTERVAL, axis=0), observed])
        lower, middle, upper, seen = np.sqrt(heights) if root else heights
        step = 10 ** np.floor(np.log10(top := max(np.sqrt(heights.max()), 1)) - 0.3)
        roots = np.arange(0, top + step, max(1, step * np.ceil(top / step / 7)))
        panels.append(
            Panel(
                (
                    Bars("reference", at, seen, "Observed frequency"),
                    Ranges("replicated", at, lower, middle, upper, "Replicates: median and 95%"),
                    Dots("observed", at, seen, "Observed"),
                ),
                xlim=(-0.7, len(at) - 0.3),
                ylim=padded(0, upper.max(), seen.max()),
                xticks=bin_ticks(labels, 6 if len(subject.parts()) > 1 else 12),
                yticks={float(each): f"{each**2:,.0f}" for each in roots} if root else None,
            )
        )
    width = np.diff(starts).max(initial=1)
    alone = "; 0 is alone" if starts[:2].tolist() == [0, 1] else ""
    note = f"Each bin holds {width:,.0f} values, from its label up{alone}." if width > 1 else ""
    subtitle, ylabel = ("Rootogram", "Frequency (square-root scale)") if root else ("Frequencies", "Frequency")
    return subject.chart(f"{subject.name} and its replicates", subtitle, subject.name, ylabel, panels, note)


def rootogram(subject: Subject) -> Chart:
    return _frequency_chart(subject, root=True)


def bars(subject: Subject) -> Chart:
    return _frequency_chart(subject, root=False)


def calibration(subject: Subject) -> Chart:
    """Isotonic reliability curves (Dimitriadis et al. 2021), with a band from the replicates' curves."""
    is_binary, ordinal = subject.observed.min() >= 0 and subject.observed.max() <= 1, subject.request.ordinal
    levels = np.array([1.0]) if is_binary else np.unique(subject.observed)[: -1 if ordinal else None][:_MOST_CATEGORIES]
    levels = levels if levels.size else subject.observed[:1]
    happens = np.less_equal if ordinal and not is_binary else np.equal
    predicted = np.zeros((len(levels), subject.replicates.size))
    for draws in blocks(subject.replicates.count, subject.replicates.size):
        block = subject.replicates.draws(draws).reshape(len(draws), -1)
        predicted += [happens(block, level).sum(axis=0) / subject.replicates.count for level in levels]

    cases = [
        (label, part, level, curves.Isotonic(chances[part]))
        for label, part in subject.parts()
        for level, chances in zip(levels, predicted)
    ]
    replicated = [
        [isotonic.fit(happens(values[part], level)) for _, part, level, isotonic in cases]
        for values in subject.sample(_how_many(subject, 1_000_000) // 2 + 50)
    ]
    panels = []
    for (label, part, level, isotonic), lines in zip(cases, zip(*replicated)):
        lower, _, upper = np.quantile(lines, _INTERVAL, axis=0)
        seen = isotonic.fit(happens(subject.observed[part], level))
        event = (
            f"{subject.name} {'=' if happens is np.equal else '≤'} {subject.pointwise.labels.get(level, f'{level:g}')}"
        )
        marks = (
            Band("replicated", isotonic.x, lower, upper, "95% of replicates"),
            Rule("reference", "diagonal", label="Equal"),
            Lines("observed", isotonic.x, seen, "Observed")
            if len(seen) > 1
            else Dots("observed", isotonic.x, seen, "Observed"),
        )
        title = ", ".join(filter(None, [label, "" if is_binary else event]))
        panels.append(
            Panel(
                marks,
                title,
                padded(*isotonic.x[[0, -1]]),
                padded(*isotonic.x[[0, -1]], *lower[:1], *upper[-1:], *seen[[0, -1]]),
            )
        )
    subtitle = "Isotonic regression of the event on its predicted probability"
    return Chart(
        "", f"Calibration of {subject.name}", subtitle, "Predicted probability", "Observed share", tuple(panels[:48])
    )
