"""One fit against one suite: the steps, in order."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import ndtr

from ppc_cli.checks.again import Stan, calibrate_by_pairs, detailed
from ppc_cli.checks.comparison import Comparison, compare, mark_redundant, set_apart
from ppc_cli.checks.estimates import assess, estimate, reported_fields, role_of
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.findings import find
from ppc_cli.checks.loo import cross_validate
from ppc_cli.checks.pointwise import judge_kinds, parameter_share, survey, worst_rows
from ppc_cli.checks.rank_noise import with_rank_noise
from ppc_cli.checks.replicates import open_evidence, refuse_copies
from ppc_cli.checks.residuals.probes import Setting
from ppc_cli.checks.residuals.quantiles import residuals_of
from ppc_cli.checks.residuals.results import inspected, row_name, scanned
from ppc_cli.checks.residuals.scan import setting_of
from ppc_cli.checks.statistics import Statistic, compute, sources_of
from ppc_cli.checks.twins import compare_with_twins
from ppc_cli.checks.verdict import caveats, judge
from ppc_cli.engine.store import Draws
from ppc_cli.errors import FitError
from ppc_cli.formatting import share
from ppc_cli.plan.suite import Check, Suite
from ppc_cli.result import Kind, ModelResult, Pointwise
from ppc_cli.stats.pvalues import MIN_DEFINED, Stack
from ppc_cli.workers import Workers

# Above this many parameters for each observation, the fit narrows the posterior predictive PIT visibly.
_MANY_PARAMETERS = 0.1
_NEED_RESIDUALS = "interaction, unequal_variance, underdispersion and the checks of groups"


@dataclass(frozen=True)
class Examination:
    result: ModelResult
    checks: tuple[Check, ...]  # those that ran, but for the checks of each draw's residuals
    settings: Mapping[str, Setting]  # of the outcomes that had those
    comparisons: tuple[Comparison, ...]
    evidence: Evidence  # valid while the draws and the folder are
    plotted: tuple[Statistic, ...]  # the statistics that figures ask for


def examine(
    name: str, suite: Suite, draws: Draws, stan: Stan | None, workers: Workers, folder: Path, plots: bool
) -> Examination:
    with ExitStack() as stack:
        evidence = open_evidence(suite, draws, workers, folder)
        evidence = replace(evidence, kinds=judge_kinds(suite, evidence))
        with_residuals = [key for key, each in suite.outcomes.items() if each.residuals and draws.count >= MIN_DEFINED]
        scanning = [key for key in with_residuals if key in suite.inspections]
        crowded = [key for key in with_residuals if plots and parameter_share(suite, evidence, key) > _MANY_PARAMETERS]
        details = detailed(suite, evidence, [*scanning, *crowded], stan, workers, stack)
        scanning, crowded = (scanning, crowded) if details else ([], [])

        checks = [
            each
            for each in suite.checks
            if not each.default_for
            or (each.default_for in evidence.kinds.items() and each.default_for[0] not in scanning)
        ]
        plotted = [check for request in suite.plots if plots for check in request.statistics]
        wanted = [*checks, *suite.quantities, *plotted]
        evidence, pointwise = _survey(suite, evidence, wanted, workers, folder)
        computed = compute(wanted, evidence, workers, folder)
        statistics, others = computed[: len(checks)], computed[len(checks) :]
        estimates = estimate(suite, evidence.draws, others[: len(suite.quantities)], workers)
        health, notes = assess(suite, evidence.draws, estimates)
        ran = _compared(suite, statistics, evidence, stan, workers, folder)

        settings = {
            key: setting_of(pointwise[key], suite.inspections[key], parameter_share(suite, evidence, key))
            for key in scanning
        }
        defaults: list[Comparison] = []
        left_out = dict(_without_residuals(suite, scanning))
        if details:
            task = partial(inspected, suite, details)
            for found in workers.map(task, [(pointwise[key], settings[key]) for key in scanning]):
                defaults += found.comparisons
                left_out |= found.left_out
            pointwise |= {key: _with_one_draw(suite, pointwise[key], details) for key in crowded}
            notes += compare_with_twins(suite, details)

    comparisons = set_apart([*defaults, *(each for _, each in ran)], suite.accepted)
    loo, pointwise, loo_notes = cross_validate(suite, evidence, pointwise, workers, folder)
    kinds = list(evidence.kinds.values())
    notes += [*_bounds_notes(pointwise), *caveats(suite, comparisons, kinds, draws.count), *loo_notes]
    judged = judge(suite, comparisons)
    result = ModelResult(
        name=name,
        checks=judged,
        findings=find(suite, judged),
        left_out=left_out,
        estimates=estimates,
        pointwise=tuple(pointwise.values()),
        worst_rows=tuple(row for each in pointwise.values() for row in worst_rows(each)),
        health=health,
        loo=loo,
        charts=(),
        notes=tuple(notes),
    )
    shown = tuple(others[len(suite.quantities) :])
    return Examination(result, tuple(check for check, _ in ran), settings, tuple(comparisons), evidence, shown)


def _survey(
    suite: Suite, evidence: Evidence, checks: Sequence[Check], workers: Workers, folder: Path
) -> tuple[Evidence, dict[str, Pointwise]]:
    try:
        evidence, pointwise = survey(suite, evidence, sources_of(checks), workers, folder)
    except FitError as error:
        # An unsound fit is the likelier cause of failed replicates, so it comes first.
        health, _ = assess(suite, evidence.draws, estimate(suite, evidence.draws, (), workers))
        raise FitError("\n".join([*health.problems, str(error)])) from None
    refuse_copies(suite, pointwise)
    return evidence, pointwise


def _compared(
    suite: Suite, statistics: Sequence[Statistic], evidence: Evidence, stan: Stan | None, workers: Workers, folder: Path
) -> list[tuple[Check, Comparison]]:
    draws = evidence.draws
    plain = compare(statistics, draws.chains, workers)
    comparisons = [with_rank_noise(statistic, each, evidence) for statistic, each in zip(statistics, plain)]
    paired = None
    if suite.is_calibrated and not suite.has_refits and statistics:
        paired = calibrate_by_pairs(suite, statistics, comparisons, evidence, stan, workers, folder)
    if paired is None:
        parameters = [
            field for variable, field in reported_fields(suite, draws) if role_of(suite, variable) != "generated"
        ]
        paired = mark_redundant(comparisons, statistics, parameters)
    # Nobody asked for a default check, so one that these data leave undefined is dropped.
    return [
        (statistic.check, each)
        for statistic, each in zip(statistics, paired)
        if not statistic.check.default_for
        or draws.count < MIN_DEFINED
        or not np.isnan(each.result.columns["p_value"]).all()
    ]


def _without_residuals(suite: Suite, scanned: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name in suite.inspections.keys() - scanned:
        law = suite.outcomes[name].law
        reason = "its observations have no distribution each of their own" if law else "its likelihood is not known"
        if suite.outcomes[name].residuals:
            reason = "its residuals could not be worked out from these draws"
        yield f"{_NEED_RESIDUALS} of {name}", reason


def _with_one_draw(suite: Suite, pointwise: Pointwise, details: Evidence) -> Pointwise:
    middle = details.draws.count // 2
    z = residuals_of(suite.outcomes[pointwise.outcome], details, [], range(middle, middle + 1), [suite.seed, 7]).z
    pit = ndtr(z).reshape(pointwise.columns["pit"].shape, order="F")
    return replace(pointwise, columns={**pointwise.columns, "draw_pit": pit})


def _bounds_notes(pointwise: Mapping[str, Pointwise]) -> Iterator[str]:
    for name, each in pointwise.items():
        if outside := float(each.columns["outside"].mean()):
            yield f"{share(outside)} of the replicated values of `{name}` are outside its declared bounds."


def p_values_only(
    suite: Suite, kinds: Mapping[str, Kind], settings: Mapping[str, Setting], draws: Draws, folder: Path
) -> dict[tuple[str, str], float]:
    """For a refit: each row's plain p-value, by the same steps."""
    workers = Workers()
    evidence = replace(open_evidence(suite, draws, workers, folder), kinds=kinds)
    evidence, _ = survey(suite, evidence, sources_of(suite.checks), workers, folder)
    found: dict[tuple[str, str], float] = {}
    for each in compute(suite.checks, evidence, workers, folder):
        p_values = np.concatenate([Stack.compare(*each.read(rows)).p_values() for rows in each.replicated.slabs()])
        found |= zip(each.row_names(), p_values.tolist())
    for name, setting in settings.items():
        scan = scanned(suite, name, setting, evidence)
        found = {
            (row_name(suite, name, probe), ""): score.p_value for probe, score in zip(scan.probes, scan.scores)
        } | found
    return found
