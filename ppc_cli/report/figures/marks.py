"""Drawing each kind of mark. Each function returns what stands for the mark in a legend."""

from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from ppc_cli.chart import Band, Bars, Dots, Histogram, Lines, Ranges, Rule
from ppc_cli.report.figures.style import colour, dashes


@singledispatch
def draw(mark: object, axes: Axes, size: float) -> Artist:
    """`size` shrinks marks in small panels."""
    raise NotImplementedError


@draw.register
def _lines(mark: Lines, axes: Axes, size: float) -> Artist:
    x, y = (np.repeat(mark.x, 2)[1:], np.repeat(mark.y, 2, axis=-1)[..., :-1]) if mark.steps else (mark.x, mark.y)
    if y.ndim == 1:
        return axes.plot(x, y, color=colour(mark.role), linewidth=1.6 * size, zorder=4)[0]
    segments = np.stack(np.broadcast_arrays(x, y), axis=-1)
    axes.add_collection(
        LineCollection(list(segments), colors=colour(mark.role), linewidths=0.5, alpha=0.3 if len(y) > 1 else 0.8)
    )
    return Line2D([], [], color=colour(mark.role), linewidth=1)


@draw.register
def _band(mark: Band, axes: Axes, size: float) -> Artist:
    return axes.fill_between(mark.x, mark.lower, mark.upper, color=colour(mark.role), alpha=0.28, linewidth=0)


@draw.register
def _histogram(mark: Histogram, axes: Axes, size: float) -> Artist:
    is_rival = isinstance(mark.role, int)
    (outline,) = axes.fill(
        np.repeat(mark.edges, 2),
        np.concatenate([[0], np.repeat(mark.heights, 2), [0]]),
        facecolor=to_rgba(colour(mark.role), 0.14 if is_rival else 0.5),
        edgecolor=colour(mark.role),
        linewidth=1.2 if is_rival else 0.8,
        linestyle=dashes(mark.role),
    )
    outline.sticky_edges.y.append(0)
    return outline


@draw.register
def _bars(mark: Bars, axes: Axes, size: float) -> Artist:
    x, y = mark.at[:, None] + [-0.36, -0.36, 0.36, 0.36], mark.heights[:, None] * [0, 1, 1, 0]
    return axes.fill(x.ravel(), y.ravel(), color=colour(mark.role), alpha=0.16, linewidth=0, zorder=1)[0]


@draw.register
def _dots(mark: Dots, axes: Axes, size: float) -> Artist:
    count, shade = len(mark.x), colour(mark.role)
    if mark.is_tick:
        return axes.plot(mark.x, mark.y, "|", color=shade, markersize=6 * size, markeredgewidth=0.8, zorder=5)[0]
    if mark.sizes is not None:
        return axes.scatter(mark.x, mark.y, s=mark.sizes, color=shade, alpha=0.5, linewidths=0)
    is_cloud = count > 400 or mark.role not in ("observed", "flagged")
    width = (3.2 if count < 400 else 2.4) if is_cloud else 4.5 if count < 60 else 3
    shape = {"marker": "D" if mark.role == "flagged" else "o", "linestyle": "", "markeredgewidth": 0, "color": shade}
    alpha = (0.7 if count < 400 else 0.35) if is_cloud else 1
    axes.plot(mark.x, mark.y, markersize=width * size, alpha=alpha, zorder=2 if is_cloud else 5, **shape)  # type: ignore[arg-type]
    return Line2D([], [], markersize=4.5, **shape)  # type: ignore[arg-type]


@draw.register
def _ranges(mark: Ranges, axes: Axes, size: float) -> Artist:
    shade, width = (colour(mark.role), size * float(np.clip(130 / len(mark.at), 0.7, 3.5 if mark.horizontal else 7)))
    width = min(width, 2.2) if isinstance(mark.role, int) else width
    # An infinite end runs off the axes.
    low, high = axes.get_xlim() if mark.horizontal else (-np.inf, np.inf)
    ends = np.clip(mark.lower, low, high), np.clip(mark.upper, low, high)
    (axes.hlines if mark.horizontal else axes.vlines)(mark.at, *ends, color=shade, linewidth=width, alpha=0.5)
    tick = {"marker": "|" if mark.horizontal else "_", "markeredgewidth": 1.2, "color": shade}
    points = (mark.middle, mark.at) if mark.horizontal else (mark.at, mark.middle)
    axes.plot(*points, linestyle="", markersize=1.6 * width + 1.5, **tick)  # type: ignore[arg-type]
    return Line2D([], [], color=to_rgba(shade, 0.6), linewidth=3.5, solid_capstyle="butt")


@draw.register
def _rule(mark: Rule, axes: Axes, size: float) -> Artist:
    is_strong = mark.role != "reference" and mark.direction != "diagonal"
    look: dict[str, Any] = {"color": colour(mark.role), "linewidth": 1.8 * size if is_strong else 0.8, "zorder": 3}
    if mark.direction == "diagonal":
        return axes.axline((mark.at, mark.at), slope=1, **look)
    return (axes.axvline if mark.direction == "vertical" else axes.axhline)(mark.at, **look)
