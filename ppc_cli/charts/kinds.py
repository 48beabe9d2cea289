"""Every kind of figure: what makes it, its options, and the outcomes that it suits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ppc_cli.chart import Chart
from ppc_cli.charts import continuous, discrete, observations, samples
from ppc_cli.charts.subject import Subject
from ppc_cli.expr import describe_shape
from ppc_cli.plan.suite import Outcome

_EACH_GROUP = ("outcome", "by")


@dataclass(frozen=True)
class FigureKind:
    of_outcome: Callable[[Subject], Chart] | None = None  # None for a figure of the whole fit
    needs: tuple[str, ...] = ()
    takes: tuple[str, ...] = _EACH_GROUP
    objection: Callable[[Outcome], str | None] = lambda _: None


def _unless_whole(outcome: Outcome) -> str | None:
    if outcome.kind() == "continuous":
        return "its values are not whole numbers. Use `density`, `ecdf` or `intervals`."
    return None


def _unless_categories(outcome: Outcome) -> str | None:
    if outcome.kind() not in ("binary", "categorical"):
        return "it is neither 0/1 nor categories numbered from 1. Use `pit_ecdf`."
    return None


def _unless_varied(outcome: Outcome) -> str | None:
    distinct = len(np.unique(outcome.values))
    return f"it has only {distinct} distinct values. Use `bars` or `ecdf`." if distinct < 5 else None


def _unless_times(outcome: Outcome) -> str | None:
    return "its values are not times from 0 up." if outcome.values.min() < 0 or outcome.kind() == "binary" else None


def _unless_vector(outcome: Outcome) -> str | None:
    shape = outcome.values.shape
    return f"it has {describe_shape(shape)}, not one for each place." if len(shape) != 1 else None


FIGURES = {
    "density": FigureKind(continuous.density, objection=_unless_varied),
    "ecdf": FigureKind(continuous.ecdf),
    "rootogram": FigureKind(discrete.rootogram, objection=_unless_whole),
    "bars": FigureKind(discrete.bars, objection=_unless_whole),
    "calibration": FigureKind(discrete.calibration, takes=(*_EACH_GROUP, "ordinal"), objection=_unless_categories),
    "pit_ecdf": FigureKind(observations.pit_ecdf),
    "residuals": FigureKind(observations.residuals, takes=(*_EACH_GROUP, "x")),
    "histograms": FigureKind(samples.histograms, takes=("outcome",)),
    "map": FigureKind(samples.maps, needs=("x", "y"), takes=("outcome",), objection=_unless_vector),
    "intervals": FigureKind(observations.intervals, takes=(*_EACH_GROUP, "x")),
    "miss_rate": FigureKind(observations.miss_rate, objection=_unless_whole),
    "stat2d": FigureKind(needs=("x", "y"), takes=()),
    "kaplan_meier": FigureKind(continuous.kaplan_meier, needs=("event",), objection=_unless_times),
    "trace": FigureKind(takes=()),
}
