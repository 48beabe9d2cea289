"""A figure for each finding, which shows the pattern itself."""

from collections.abc import Iterator

import numpy as np

from ppc_cli.chart import Band, Chart, Dots, Lines, Mark, Panel, Ranges, Role
from ppc_cli.charts.axes import padded
from ppc_cli.result import ModelResult, Pattern

_MOST_FIGURES = 8
_BAND = "95% range under the model"


def finding_charts(model: ModelResult) -> Iterator[Chart]:
    for finding in [each for each in model.findings if each.pattern][:_MOST_FIGURES]:
        assert finding.pattern
        kind = "Lead" if finding.is_lead else "Finding"
        yield Chart(
            name="-".join([kind.lower(), finding.cause, *finding.columns]),
            title=f"{kind}: {finding.cause.replace('_', ' ')}",
            subtitle=", ".join(finding.columns),
            xlabel=finding.pattern.xlabel,
            ylabel=finding.pattern.ylabel,
            panels=(_panel(finding.pattern),),
            note=finding.text.replace("`", ""),
            is_finding=True,
        )


def _panel(pattern: Pattern) -> Panel:
    is_level = len(pattern.lines) == 1 and pattern.ticks is not None and not pattern.is_joined
    marks: list[Mark] = []
    shown = [pattern.lower, pattern.upper, *pattern.lines.values()]
    if pattern.dots:
        x, y = pattern.dots
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(x)) if is_level else 0
        marks.append(
            Dots("replicated", x + jitter, y, "One row" if pattern.ylabel.endswith("esidual") else "One group")
        )
        shown.append(y)
    if is_level:
        marks.append(
            Ranges("reference", pattern.x, pattern.lower, (pattern.lower + pattern.upper) / 2, pattern.upper, _BAND)
        )
    else:
        marks.append(Band("reference", pattern.x, pattern.lower, pattern.upper, _BAND))
    for position, (label, y) in enumerate(pattern.lines.items()):
        role: Role = "observed" if len(pattern.lines) == 1 else position
        marks.append(
            Lines(role, pattern.x, y, label)
            if pattern.is_joined
            else Dots(role, pattern.x, y, label, np.full(len(y), 22))
        )
    everything = np.concatenate(shown)
    limits = padded(np.nanmin(everything), np.nanmax(everything))
    return Panel(tuple(marks), ylim=limits, xticks=pattern.ticks)
