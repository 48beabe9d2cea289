"""One fit against one suite: the steps, in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ppc_cli.checks.comparison import Comparison, compare, mark_redundant
from ppc_cli.checks.estimates import assess, estimate, reported_fields, role_of
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.loo import cross_validate
from ppc_cli.checks.pointwise import judge_kinds, survey, worst_rows
from ppc_cli.checks.replicates import open_evidence, refuse_copies
from ppc_cli.checks.statistics import Statistic, compute, sources_of
from ppc_cli.checks.verdict import caveats, judge
from ppc_cli.engine.store import Draws
from ppc_cli.errors import FitError
from ppc_cli.expr import Array
from ppc_cli.formatting import share
from ppc_cli.plan.suite import Check, Suite
from ppc_cli.result import Kind, ModelResult, Pointwise
from ppc_cli.stats.pvalues import MIN_DEFINED, Stack
from ppc_cli.workers import Workers


@dataclass(frozen=True)
class Examination:
    result: ModelResult
    checks: tuple[Check, ...]  # those that ran
    comparisons: tuple[Comparison, ...]
    evidence: Evidence  # valid while the draws and the folder are
    plotted: tuple[Statistic, ...]  # the statistics that figures ask for


def examine(name: str, suite: Suite, draws: Draws, workers: Workers, folder: Path, plots: bool) -> Examination:
    evidence = open_evidence(suite, draws, workers, folder)
    evidence = replace(evidence, kinds=judge_kinds(suite, evidence))
    checks = [each for each in suite.checks if not each.default_for or each.default_for in evidence.kinds.items()]
    plotted = [check for request in suite.plots if plots for check in request.statistics]
    wanted = [*checks, *suite.quantities, *plotted]
    try:
        evidence, pointwise = survey(suite, evidence, sources_of(wanted), workers, folder)
    except FitError as error:
        # An unsound fit is the likelier cause of failed replicates, so it comes first.
        health, _ = assess(suite, draws, estimate(suite, evidence.draws, (), workers))
        raise FitError("\n".join([*health.problems, str(error)])) from None
    refuse_copies(suite, pointwise)
    computed = compute(wanted, evidence, workers, folder)
    statistics, others = computed[: len(checks)], computed[len(checks) :]

    estimates = estimate(suite, evidence.draws, others[: len(suite.quantities)], workers)
    health, warnings = assess(suite, evidence.draws, estimates)
    parameters = [
        field for variable, field in reported_fields(suite, evidence.draws) if role_of(suite, variable) != "generated"
    ]
    comparisons = mark_redundant(compare(statistics, draws.chains, workers), statistics, parameters)
    ran = [(check, each) for check, each in zip(checks, comparisons) if _is_worth_keeping(check, each, draws.count)]
    comparisons = [each for _, each in ran]
    loo, pointwise, loo_notes = cross_validate(suite, evidence, pointwise, workers, folder)

    notes = [
        *warnings,
        *_bounds_notes(pointwise),
        *caveats(suite, comparisons, list(evidence.kinds.values()), draws.count),
        *loo_notes,
    ]
    shown = tuple(others[len(suite.quantities) :])
    worst = tuple(row for each in pointwise.values() for row in worst_rows(each))
    result = ModelResult(
        name,
        judge(suite, comparisons),
        estimates,
        tuple(pointwise.values()),
        worst,
        health,
        loo,
        (),
        tuple(notes),
    )
    return Examination(result, tuple(check for check, _ in ran), tuple(comparisons), evidence, shown)


def _is_worth_keeping(check: Check, comparison: Comparison, draws: int) -> bool:
    """Nobody asked for a default check, so one that these data leave undefined is dropped."""
    return not check.default_for or draws < MIN_DEFINED or not np.isnan(comparison.result.columns["p_value"]).all()


def _bounds_notes(pointwise: Mapping[str, Pointwise]) -> Iterator[str]:
    for name, each in pointwise.items():
        if outside := float(each.columns["outside"].mean()):
            yield f"{share(outside)} of the replicated values of `{name}` are outside its declared bounds."


def p_values_only(suite: Suite, kinds: Mapping[str, Kind], draws: Draws, folder: Path) -> Sequence[Array]:
    """For a refit: each check's p-values, by the same steps."""
    workers = Workers()
    evidence = replace(open_evidence(suite, draws, workers, folder), kinds=kinds)
    evidence, _ = survey(suite, evidence, sources_of(suite.checks), workers, folder)
    return [
        np.concatenate([Stack.compare(*each.read(rows)).p_values() for rows in each.replicated.slabs()])
        for each in compute(suite.checks, evidence, workers, folder)
    ]
