"""Laying out a chart. Margins are worked out from the text, since matplotlib's layout engines double the time."""

import io
import math
import textwrap
import warnings
from collections.abc import Mapping
from functools import lru_cache

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator
from PIL import Image

from ppc_cli.chart import Chart, Panel, Ranges
from ppc_cli.progress import printable
from ppc_cli.report.figures.marks import draw
from ppc_cli.report.figures.style import DPI, MUTED

# In inches.
_CHARACTER = 0.074
_LINE = 0.19
_EDGE = 0.14


def _fitted(text: str, most: int) -> str:
    text = " ".join(printable(text).split())
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def _set_ticks(axis: Axis, ticks: Mapping[float, str] | None, most: int, whole: bool, longest: int) -> None:
    if ticks is None:
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 2))
    else:
        axis.set_major_locator(FixedLocator(list(ticks)))
        axis.set_major_formatter(FixedFormatter([_fitted(label, longest) for label in ticks.values()]))


def _draw_panel(panel: Panel, axes: Axes, inches: float, legend: dict[str, Artist]) -> None:
    is_small = inches < 3
    if panel.xlim:
        axes.set_xlim(panel.xlim)
    if panel.ylim:
        axes.set_ylim(panel.ylim)
    for mark in panel.marks:
        artist = draw(mark, axes, 0.75 if is_small else 1)
        if mark.label:
            legend.setdefault(mark.label, artist)
    axes.autoscale_view()
    low, high = axes.get_xlim()
    label_length = len(f"{max(abs(low), abs(high)):.0f}") + 2 + max(0, -math.floor(math.log10((high - low) / 5)))
    room = int(inches / _CHARACTER)
    _set_ticks(
        axes.xaxis,
        panel.xticks,
        max(2, min(7, room // (min(label_length, 8) + 3))),
        panel.whole_x,
        max(7, room // (len(panel.xticks or ()) or 1) - 1),
    )
    _set_ticks(axes.yaxis, panel.yticks, 4 if is_small else 5, False, 32)
    for axis in (axes.xaxis, axes.yaxis):
        # The page writes the labels. Left to place an empty one, matplotlib would measure every tick.
        axis.set_label_coords(0, 0)
    axes.tick_params(labelsize=7.5 if is_small else 8.5)
    if panel.equal_axes:
        axes.set_aspect("equal")
    if panel.xticks == {}:
        axes.spines[:].set(visible=True, color="#cccccc")
    if panel.title:
        axes.text(0, 1.03, _fitted(panel.title, room + 4), transform=axes.transAxes, fontsize=8.5, va="bottom")


def _tick_room(chart: Chart) -> float:
    lengths = [min(len(label), 32) for panel in chart.panels for label in (panel.yticks or {}).values()]
    return _CHARACTER * max(lengths + [6 for panel in chart.panels if panel.yticks is None], default=0) + 0.1


def figure(chart: Chart) -> Figure:
    count = len(chart.panels)
    columns = {1: 1, 2: 2, 4: 2}.get(count, 3 if count <= 12 else 4 if count <= 24 else 6)
    rows = -(-count // columns)
    width = 6.4 if columns == 1 else max(7.2, 1.9 * columns)
    listed = max(len(panel.yticks or ()) for panel in chart.panels)
    abreast = sum(isinstance(mark, Ranges) for mark in chart.panels[0].marks)
    panel_height = max(2.75, max(0.17, 0.075 * abreast) * listed) if count == 1 else 2.2 if columns == 2 else 1.55
    room = int((width - 2 * _EDGE) / _CHARACTER)
    labels = list(dict.fromkeys(mark.label for panel in chart.panels for mark in panel.marks if mark.label))
    lengths = [min(len(label), room - 8) + 6 for label in labels]
    legend_columns = len(labels) if sum(lengths) <= room else max(1, room // max(lengths))
    note = textwrap.wrap(_fitted(chart.note, 400), int(room * 1.25))

    heading = _EDGE + 0.24 + _LINE * bool(chart.subtitle)
    top = heading + _LINE * -(-len(labels) // (legend_columns or 1)) + (0.34 if count > 1 else 0.2)
    has_ticks = chart.panels[0].xticks != {}
    bottom = 0.36 + 0.24 * has_ticks + 0.15 * len(note)
    left, across, between = (
        _EDGE + 0.2 * bool(chart.ylabel) + _tick_room(chart),
        _tick_room(chart),
        0.3 + 0.25 * has_ticks,
    )
    height = top + rows * panel_height + (rows - 1) * between + bottom
    panel_width = (width - left - 0.28 - (columns - 1) * across) / columns

    page = Figure((width, height), DPI)
    legend: dict[str, Artist] = {}
    for position, panel in enumerate(chart.panels):
        row, column = divmod(position, columns)
        x, y = (left + column * (panel_width + across), height - top - panel_height - row * (panel_height + between))
        axes = page.add_axes((x / width, y / height, panel_width / width, panel_height / height))
        _draw_panel(panel, axes, panel_width, legend)

    def write(x: float, y: float, text: str, **look: object) -> None:
        page.text(x / width, y / height, text, **look)  # type: ignore[arg-type]

    write(_EDGE, height - _EDGE, _fitted(chart.title, int(room * 0.72)), va="top", fontsize=11, fontweight="bold")
    write(_EDGE, height - _EDGE - 0.24, _fitted(chart.subtitle, room), va="top", color=MUTED)
    write(
        (left + width - 0.28) / 2,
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
def _renderer(width: int, height: int) -> RendererAgg:
    """Figures share one, since matplotlib remembers the sizes of texts for each renderer."""
    return RendererAgg(width, height, DPI)


def png(chart: Chart) -> bytes:
    # A glyph that the font lacks is drawn as a box; that needs no warning on the terminal.
    with warnings.catch_warnings(action="ignore"):
        page = figure(chart)
        size = page.canvas.get_width_height()
        renderer = _renderer(*size)
        renderer.clear()
        page.draw(renderer)
    output = io.BytesIO()
    image = Image.frombuffer("RGBA", size, renderer.buffer_rgba())
    image.convert("RGB").save(output, "png", compress_level=2, dpi=(DPI, DPI))
    return output.getvalue()
