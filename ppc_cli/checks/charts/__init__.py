"""The numbers behind the figures of one model. Those of the discrepancies are in `statistics`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ppc_cli.chart import Chart
from ppc_cli.checks.charts import continuous, discrete, observations, samples
from ppc_cli.checks.charts.statistics import joint, trace
from ppc_cli.checks.charts.subject import Subject
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.statistics import Statistic
from ppc_cli.checks.suite import PlotRequest, Suite
from ppc_cli.expr import Array
from ppc_cli.result import Estimates, Pointwise

_KINDS: dict[str, Callable[[Subject], Chart]] = {
    "density": continuous.density,
    "ecdf": continuous.ecdf,
    "kaplan_meier": continuous.kaplan_meier,
    "rootogram": discrete.rootogram,
    "bars": discrete.bars,
    "calibration": discrete.calibration,
    "pit_ecdf": observations.pit_ecdf,
    "residuals": observations.residuals,
    "intervals": observations.intervals,
    "miss_rate": observations.miss_rate,
    "histograms": samples.histograms,
    "map": samples.maps,
}


def automatic_requests(suite: Suite, pointwise: Mapping[str, Pointwise], is_unsound: bool) -> Iterator[PlotRequest]:
    """Figures that suit each outcome's values, unless the config asks for the same ones."""
    asked = {request.name for request in suite.plots}
    for name, each in pointwise.items():
        kinds = {
            "continuous": ["density" if continuous.suits_density(each.columns["observed"]) else "ecdf"],
            "count": ["rootogram"],
            "binary": ["bars", "calibration"],
            "categorical": ["bars", "calibration"],
        }[each.kind]
        for kind in [*kinds, "pit_ecdf"]:
            # A model that predicts the same for every row has no curve to show.
            is_flat = (
                kind == "calibration" and np.ptp(each.columns["rep_mean"] * each.columns["precision"].mean()) < 0.15
            )
            if f"{kind}-{name}" not in asked and not is_flat:
                yield PlotRequest(kind, f"{kind}-{name}", suite.outcomes[name].place, name, ordinal=suite.is_ordinal)
    if is_unsound and "trace" not in asked:
        yield PlotRequest("trace", "trace", "")


@np.errstate(all="ignore")
def draw_up(
    evidence: Evidence,
    pointwise: Mapping[str, Pointwise],
    bounds: Mapping[str, tuple[Array | None, Array | None]],
    estimates: Sequence[Estimates],
    statistics: Sequence[Statistic],
    request: PlotRequest,
) -> Chart:
    if request.kind == "trace":
        chart = trace(evidence.draws, estimates)
    elif request.kind == "stat2d":
        by_text = {each.check.text: each for each in statistics}
        chart = joint(*(by_text[check.text] for check in request.statistics))
    else:
        name = request.outcome
        chart = _KINDS[request.kind](Subject(request, pointwise[name], evidence.replicates[name], *bounds[name]))
    return replace(chart, name=request.name)
