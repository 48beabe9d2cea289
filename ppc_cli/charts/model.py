"""The figures of one model. Those of its discrepancies are in `discrepancies`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ppc_cli.chart import Chart
from ppc_cli.charts import continuous
from ppc_cli.charts.discrepancies import joint, trace
from ppc_cli.charts.kinds import FIGURES
from ppc_cli.charts.subject import Subject
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.examine import Examination
from ppc_cli.checks.statistics import Statistic
from ppc_cli.plan.suite import Outcome, PlotRequest, Suite
from ppc_cli.result import Estimates, Pointwise
from ppc_cli.workers import Workers

_MOST_COLUMNS = 12


def chart_model(suite: Suite, found: Examination, workers: Workers) -> tuple[Chart, ...]:
    pointwise = {each.outcome: each for each in found.result.pointwise}
    requests = [*_automatic_requests(suite, pointwise, bool(found.result.health.problems)), *suite.plots]
    outcomes = {
        name: Outcome(each.label, "", None, lower=each.lower, upper=each.upper, column_names=each.column_names)
        for name, each in suite.outcomes.items()
    }
    task = partial(
        _chart,
        evidence=found.evidence,
        pointwise=pointwise,
        outcomes=outcomes,
        estimates=found.result.estimates,
        statistics=found.plotted,
    )
    return tuple(workers.map(task, requests, small=True))


def _automatic_requests(suite: Suite, pointwise: Mapping[str, Pointwise], is_unsound: bool) -> Iterator[PlotRequest]:
    """Figures that suit each outcome's values, unless the config asks for the same ones."""
    asked = {request.name for request in suite.plots}
    for name, each in pointwise.items():
        kinds = {
            "continuous": ["density" if continuous.suits_density(each.complete) else "ecdf"],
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
def _chart(
    request: PlotRequest,
    *,
    evidence: Evidence,
    pointwise: Mapping[str, Pointwise],
    outcomes: Mapping[str, Outcome],
    estimates: Sequence[Estimates],
    statistics: Sequence[Statistic],
) -> Chart:
    if of_outcome := FIGURES[request.kind].of_outcome:
        name, outcome = request.outcome, outcomes[request.outcome]
        subject = Subject(
            request=request,
            name=outcome.name,
            columns=outcome.column_names if len(outcome.column_names) <= _MOST_COLUMNS else (),
            pointwise=pointwise[name],
            replicates=evidence.replicates[name],
            lower=outcome.lower,
            upper=outcome.upper,
        )
        chart = of_outcome(subject)
    elif request.statistics:
        by_text = {each.check.text: each for each in statistics}
        chart = joint(*(by_text[check.text] for check in request.statistics))
    else:
        chart = trace(evidence.draws, estimates)
    return replace(chart, name=request.name)
