"""What a figure of one outcome is made from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppc_cli.chart import Chart, Panel
from ppc_cli.engine.store import Field
from ppc_cli.expr import Array, Value
from ppc_cli.plan.suite import PlotRequest
from ppc_cli.result import Pointwise

Part = Array | slice


@dataclass(frozen=True)
class Subject:
    """Everything here is flat, a row at a time."""

    request: PlotRequest
    name: str  # the user's own, for the outcome
    columns: tuple[str, ...]  # of a matrix, if each has a panel
    pointwise: Pointwise
    replicates: Field
    lower: Array | None
    upper: Array | None

    @property
    def observed(self) -> Array:
        return self.pointwise.complete.ravel()

    def column(self, name: str) -> Array:
        return self.pointwise.columns[name].ravel()

    def spread(self, per_row: Array) -> Array:
        return np.repeat(per_row.ravel(), self.replicates.size // per_row.size)

    def option(self, name: str) -> tuple[str, Value, Array]:
        text, value = self.request.values[name]
        return text, value, self.spread(value.data[0])

    def sample(self, most: int) -> Iterator[Array]:
        """Evenly spaced replicates, one at a time."""
        return (self.replicates.draw(draw).ravel() for draw in self.replicates.spaced(most))

    def parts(self) -> list[tuple[str, Part]]:
        """Each panel's title, and its observations."""
        if by := self.request.by:
            titles, codes = [_panel_title(self.request.by_names, each) for each in by.labels], self.spread(by.codes)
        elif self.columns:
            titles, codes = list(self.columns), np.arange(self.replicates.size) % len(self.columns)
        else:
            return [("", slice(None))]
        return [(title, np.flatnonzero(codes == code)) for code, title in enumerate(titles)]

    def summaries(self, most: int, summarise: Callable[[Array, Part], Array]) -> list[tuple[Array, Array]]:
        """For each panel: `summarise` of the data, and of some replicates, stacked."""
        parts = [part for _, part in self.parts()]
        found = [[summarise(values[part], part) for part in parts] for values in self.sample(most)]
        return [(summarise(self.observed[part], part), np.array(each)) for part, each in zip(parts, zip(*found))]

    def chart(
        self, title: str, subtitle: str, xlabel: str, ylabel: str, panels: Sequence[Panel], note: str = ""
    ) -> Chart:
        if "completed" in self.pointwise.columns and self.request.kind != "kaplan_meier":
            note = f"{note} Censored values are drawn from the model, beyond their limits.".strip()
        titled = tuple(replace(panel, title=label) for (label, _), panel in zip(self.parts(), panels))
        return Chart("", title, subtitle, xlabel, ylabel, titled, note)


def _panel_title(names: Sequence[str], label: str) -> str:
    """`sex = 2`, or for a condition, `age > 60: true`."""
    levels = label.split(", ") if len(names) > 1 else [label]
    if len(levels) != len(names):
        return f"{', '.join(names)}: {label}"
    return ", ".join(f"{name}{': ' if {*name} & {*'<>='} else ' = '}{level}" for name, level in zip(names, levels))
