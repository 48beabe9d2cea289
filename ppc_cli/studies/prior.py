"""Replicates from the prior alone, against the ranges that the user finds plausible."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ppc_cli import cache, formatting
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.replicates import open_evidence
from ppc_cli.checks.statistics import Statistic, compute
from ppc_cli.errors import FitError
from ppc_cli.expr import Array
from ppc_cli.plan.prior_checks import Plausible
from ppc_cli.plan.suite import Suite
from ppc_cli.result import Finding, Health, PriorRow
from ppc_cli.studies.mending import Mender
from ppc_cli.studies.plans import Studies
from ppc_cli.studies.refit import refit
from ppc_cli.workers import Workers

_IMPROPER = "If part of a parameter has no prior, or an improper one, give it a proper one."


@dataclass(frozen=True)
class PriorFit:
    rows: tuple[PriorRow, ...]
    health: Health


def check_prior(studies: Studies, suite: Suite, mender: Mender, title: str, again: bool, workers: Workers) -> PriorFit:
    nothing = np.zeros(studies.masking.size, bool)
    fit = replace(studies.fit, data={**studies.fit.data, **studies.masking.inputs(nothing)}, is_exact=False)
    # A censored value is no part of a prior's replicates.
    suite = replace(suite, outcomes={name: replace(each, censoring=None) for name, each in suite.outcomes.items()})
    drawn = refit(fit, 0, again, judged_by=(suite, mender), workers=workers, title=f"the prior of {title}")
    try:
        with drawn as (draws, health), cache.scratch() as folder:
            assert health
            evidence = open_evidence(suite, draws, workers, folder)
            statistics = _statistics(studies.prior_checks, evidence, workers, folder)
            rows = tuple(row for pair in zip(studies.prior_checks, statistics) for row in _rows(*pair, suite.gate))
    except FitError as error:
        raise FitError(f"the prior could not be drawn from: {error}\n{_IMPROPER}") from None
    return PriorFit(
        rows, replace(health, problems=tuple(f"Under the prior: {each} {_IMPROPER}" for each in health.problems))
    )


def _statistics(checks: Sequence[Plausible], evidence: Evidence, workers: Workers, folder: Path) -> list[Statistic]:
    (folder / "prior").mkdir()
    return compute([each.check for each in checks], evidence, workers, folder / "prior")


def _rows(plausible: Plausible, statistic: Statistic, gate: bool) -> Iterator[PriorRow]:
    observed, replicated = statistic.read(range(statistic.replicated.size))
    for (name, _), seen, values in zip(statistic.row_names(), observed, replicated):
        # An undefined replicate, as from a rate that overflows, is within no range.
        is_within = (values >= plausible.within[0]) & (values <= plausible.within[1])
        defined = values[~np.isnan(values)]
        ends = np.quantile(defined, [0.025, 0.5, 0.975], method="nearest") if defined.size else np.full(3, np.nan)
        yield PriorRow(
            name=name,
            text=plausible.check.text,
            label=plausible.check.label,
            within=plausible.within,
            wanted=plausible.share,
            gate=plausible.check.gate and gate,
            quantiles=tuple(ends.tolist()),
            share=float(is_within.mean()),
            undefined=1 - defined.size / values.size,
            observed=np.nan if statistic.is_realized else float(seen[0]),
            prior=values,
        )


def with_posterior(
    rows: Sequence[PriorRow], checks: Sequence[Plausible], evidence: Evidence, workers: Workers, folder: Path
) -> tuple[PriorRow, ...]:
    statistics = _statistics(checks, evidence, workers, folder)
    values: list[Array] = [row for each in statistics for row in each.replicated.elements(range(each.replicated.size))]
    return tuple(replace(row, posterior=each) for row, each in zip(rows, values))


def prior_findings(rows: Sequence[PriorRow]) -> Iterator[Finding]:
    for row in (each for each in rows if each.verdict == "misfit"):
        lower, _, upper = formatting.numbers(*row.quantiles)
        undefined = f", and it is undefined in {formatting.share(row.undefined)}" if row.undefined else ""
        yield Finding(
            cause="other",
            columns=(),
            checks=(f"prior: {row.name}",),
            gate=row.gate,
            is_lead=False,
            text=(
                f"The prior puts `{row.name}` within {row.range} in {formatting.share(row.share)} of its replicates, "
                f"not {formatting.share(row.wanted)}: 95% run from {lower} to {upper}{undefined}."
            ),
            remedy="Change the priors, or the range.",
            is_remedy_yaml=False,
            accept=None,
            p_adjusted=np.nan,
            pattern=None,
        )
