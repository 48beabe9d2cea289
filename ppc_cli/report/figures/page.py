"""Laying out a chart. Margins are worked out from the text, since matplotlib's layout engines double the time."""

import io
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator
from PIL import Image
from rich.cells import cell_len, set_cell_size

from ppc_cli.chart import Chart, FigureFormat, Panel, Ranges
from ppc_cli.progress import printable
from ppc_cli.report.figures.marks import draw
from ppc_cli.report.figures.style import MUTED, styled

# In inches.
_CHARACTER = 0.074
_LINE = 0.19
_EDGE = 0.14
_RIGHT = 0.4
_LONGEST_TICK = 32  # characters


def _fitted(text: str, most: int) -> str:
    """Cut at the end, and between words where there are any. A wide character counts twice."""
    text = " ".join(printable(text).split())
    if cell_len(text) <= most:
        return text
    kept = set_cell_size(text, most - 1).rstrip()
    return f"{kept.rpartition(' ')[0] if ' ' in kept[len(kept) * 2 // 3 :] else kept}…"


def _numbers(values: Sequence[float]) -> list[str]:
    """Whole, with no offset or power in the corner, unless they are very large or small."""
    step, largest = min(np.diff(values), default=1), max(map(abs, values), default=0)
    decimals = -math.floor(math.log10(step) + 1e-9)
    if largest >= 1e11 or (largest and largest < 1e-4):
        digits = 1 + decimals + math.floor(math.log10(largest))
        return [f"{each:.{max(digits, 1)}g}".replace("-", "−") for each in values]
    if largest >= 1e6 and step >= 1e4:
        return [f"{each / 1e6:,.10g}M".replace("-", "−") if round(each) else "0" for each in values]
    separator = "," if largest >= 10_000 else ""
    return [f"{round(each, max(decimals, 0)) + 0:{separator}.{max(decimals, 0)}f}".replace("-", "−") for each in values]


def _ticks(limits: tuple[float, float], most: int, whole: bool, room: float = math.inf) -> dict[float, str]:
    """Round values, as many as fit in `room` characters."""
    for count in range(most, 0, -1):
        locator = MaxNLocator(count, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole or count == 1 else 2)
        slack = 1e-9 * (limits[1] - limits[0])
        every = list(map(float, locator.tick_values(*limits)))
        found = {at: text for at, text in zip(every, _numbers(every)) if limits[0] - slack <= at <= limits[1] + slack}
        if sum(len(each) + 2.5 for each in found.values()) <= room:
            break
    return found


def _set_ticks(axis: Axis, ticks: Mapping[float, str], longest: int) -> None:
    axis.set_major_locator(FixedLocator(list(ticks)))
    axis.set_major_formatter(FixedFormatter([_fitted(label, longest) for label in ticks.values()]))


def _draw_marks(panel: Panel, axes: Axes, is_small: bool, legend: dict[str, Artist]) -> Mapping[float, str]:
    """Returns the ticks of the vertical axis, which the margin must make room for."""
    if panel.xlim:
        axes.set_xlim(panel.xlim)
    if panel.ylim:
        axes.set_ylim(panel.ylim)
    for mark in panel.marks:
        artist = draw(mark, axes, 0.75 if is_small else 1)
        if mark.label:
            legend.setdefault(mark.label, artist)
    axes.autoscale_view()
    ticks = _ticks(axes.get_ylim(), 4 if is_small else 5, False) if panel.yticks is None else panel.yticks
    _set_ticks(axes.yaxis, ticks, _LONGEST_TICK)
    return ticks


def _finish_panel(panel: Panel, axes: Axes, inches: float, is_small: bool) -> None:
    room = int(inches / _CHARACTER)
    if panel.xticks is None:
        _set_ticks(axes.xaxis, _ticks(axes.get_xlim(), 4 if is_small else 7, panel.whole_x, room), _LONGEST_TICK)
    else:
        _set_ticks(axes.xaxis, panel.xticks, max(7, room // (len(panel.xticks) or 1) - 1))
    for axis in (axes.xaxis, axes.yaxis):
        # The page writes the labels. Left to place an empty one, matplotlib would measure every tick.
        axis.set_label_coords(0, 0)
    axes.tick_params(labelsize=7.5 if is_small else 8.5)
    if panel.equal_axes:
        axes.set_aspect("equal")
    if panel.xticks == {}:
        axes.spines[:].set(visible=True, color="#cccccc")
    if panel.title:
        # A long name takes a line of its own, so that what is said of it stays whole.
        name, colon, rest = panel.title.rpartition(": ")
        is_long = colon and cell_len(panel.title) > room + 4
        title = "\n".join(_fitted(each, room + 4) for each in ([name, rest] if is_long else [panel.title]))
        axes.text(0, 1.03, title, transform=axes.transAxes, fontsize=7.5 if is_long else 8.5, va="bottom")


def figure(chart: Chart, dpi: int) -> Figure:
    count = len(chart.panels)
    columns = {1: 1, 2: 2, 4: 2}.get(count, 3 if count <= 12 else 4 if count <= 24 else 6)
    rows = -(-count // columns)
    width = 6.4 if columns == 1 else max(7.2, 1.9 * columns)
    listed = max(len(panel.yticks or ()) for panel in chart.panels)
    abreast = sum(isinstance(mark, Ranges) for mark in chart.panels[0].marks)
    panel_height = max(2.75, max(0.17, 0.075 * abreast) * listed) if count == 1 else 2.2 if columns == 2 else 1.55
    room = int((width - 2 * _EDGE) / _CHARACTER)
    labels = list(dict.fromkeys(mark.label for panel in chart.panels for mark in panel.marks if mark.label))
    lengths = [min(cell_len(label), room - 8) + 6 for label in labels]
    legend_columns = len(labels) if sum(lengths) <= room else max(1, room // max(lengths))
    note = textwrap.wrap(_fitted(chart.note, 400), int(room * 1.25))

    heading = _EDGE + 0.24 + (_LINE if chart.subtitle else 0)
    has_titles = any(panel.title for panel in chart.panels)
    top = heading + _LINE * -(-len(labels) // (legend_columns or 1)) + (0.42 if has_titles else 0.2)
    for_ticks = 0.24 if chart.panels[0].xticks != {} else 0
    bottom, between = 0.36 + for_ticks + 0.15 * len(note), 0.38 + for_ticks
    height = top + rows * panel_height + (rows - 1) * between + bottom

    page = Figure((width, height), dpi)
    legend: dict[str, Artist] = {}
    every = [page.add_axes((0, 0, 1, 1)) for _ in chart.panels]
    ticks = [_draw_marks(panel, axes, columns > 2, legend) for panel, axes in zip(chart.panels, every)]
    longest = max((min(cell_len(label), _LONGEST_TICK) for each in ticks for label in each.values()), default=0)
    across = _CHARACTER * longest + 0.25
    left = _EDGE + (0.2 if chart.ylabel else 0) + across - 0.05
    panel_width = (width - left - _RIGHT - (columns - 1) * across) / columns
    for position, (panel, axes) in enumerate(zip(chart.panels, every)):
        row, column = divmod(position, columns)
        x, y = (left + column * (panel_width + across), height - top - panel_height - row * (panel_height + between))
        axes.set_position((x / width, y / height, panel_width / width, panel_height / height))
        _finish_panel(panel, axes, panel_width, columns > 2)

    def write(x: float, y: float, text: str, **look: object) -> None:
        page.text(x / width, y / height, text, **look)  # type: ignore[arg-type]

    write(_EDGE, height - _EDGE, _fitted(chart.title, int(room * 0.72)), va="top", fontsize=11, fontweight="bold")
    write(_EDGE, height - _EDGE - 0.24, _fitted(chart.subtitle, room), va="top", color=MUTED)
    write(
        (left + width - _RIGHT) / 2,
        0.12 + 0.15 * len(note),
        _fitted(chart.xlabel, int((width - left) / _CHARACTER)),
        ha="center",
        va="bottom",
    )
    write(
        _EDGE,
        (bottom + height - top) / 2,
        _fitted(chart.ylabel, int((height - top) / _CHARACTER)),
        va="center",
        rotation=90,
    )
    write(_EDGE, 0.06, "\n".join(note), va="bottom", fontsize=7.5, color=MUTED)
    if legend:
        page.legend(
            legend.values(),
            [_fitted(label, room - 8) for label in legend],
            loc="upper left",
            bbox_to_anchor=(_EDGE / width, 1 - (heading + 0.03) / height),
            ncols=legend_columns,
            fontsize=8.5,
            borderpad=0,
            borderaxespad=0,
            handlelength=1.5,
            columnspacing=1.4,
        )
    return page


@lru_cache(maxsize=4)
def _renderer(width: int, height: int, dpi: float) -> RendererAgg:
    """Figures share one, since matplotlib remembers the sizes of texts for each renderer."""
    return RendererAgg(width, height, dpi)


def _texts(chart: Chart) -> Iterator[str]:
    yield from (chart.title, chart.subtitle, chart.xlabel, chart.ylabel, chart.note)
    for panel in chart.panels:
        yield from (panel.title, *(panel.xticks or {}).values(), *(panel.yticks or {}).values())
        yield from (mark.label for mark in panel.marks)


def rendered(chart: Chart, form: FigureFormat) -> bytes:
    output = io.BytesIO()
    with styled("".join(_texts(chart))):
        page = figure(chart, form.dpi)
        if form.kind != "png":
            page.savefig(output, format=form.kind, metadata={"Date" if form.kind == "svg" else "CreationDate": None})
            return output.getvalue()
        size = page.canvas.get_width_height()
        renderer = _renderer(*size, form.dpi)
        renderer.clear()
        page.draw(renderer)
    image = Image.frombuffer("RGBA", size, renderer.buffer_rgba())
    image.convert("RGB").save(output, "png", compress_level=2, dpi=(form.dpi, form.dpi))
    return output.getvalue()
