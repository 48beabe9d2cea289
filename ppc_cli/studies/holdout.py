"""Each held-out row is replicated by a fit that did not see it, and faces the same checks."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logsumexp

from ppc_cli import cache
from ppc_cli.charts.model import chart_model
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.examine import examine
from ppc_cli.checks.replicates import draw_replicates, with_empty_fields
from ppc_cli.cores import available_cores
from ppc_cli.engine.sample import Fit
from ppc_cli.engine.store import Draws, Field, blocks
from ppc_cli.errors import FitError
from ppc_cli.expr import Array, Value
from ppc_cli.model.description import Masking
from ppc_cli.plan.holdout import NEVER, NO_ONE_FIT, HoldoutPlan, replicate_field
from ppc_cli.plan.python_function import PythonFunction
from ppc_cli.plan.rehearsal import needs_fit
from ppc_cli.plan.scales import for_entries
from ppc_cli.plan.suite import Suite
from ppc_cli.result import Finding, HeldOut, Loo
from ppc_cli.studies.mending import Mender
from ppc_cli.studies.plans import Studies
from ppc_cli.studies.refit import refit
from ppc_cli.workers import Workers

_CHAINS = 2
_SHORT_WARMUP = 200
_MOST_VALUES = 4_000_000  # that one fold replicates, down to the least draws
_LEAST_DRAWS = 500
_BATCH_VALUES = 20_000_000  # that come back from the workers at once


@dataclass(frozen=True)
class Fold:
    replicates: Mapping[str, Array]  # draws × the fold's rows
    variables: Mapping[str, Array]
    elpd: Array  # of its entries of the mask
    problems: tuple[str, ...]


@dataclass(frozen=True)
class FoldFitter:
    """Neither its tuning nor its starting point is the first fit's, since the held-out rows have shaped those."""

    fit: Fit
    masking: Masking
    plan: HoldoutPlan
    suite: Suite  # of the first fit
    mender: Mender
    full_warmup: int
    again: bool
    workers: Workers | None = None

    def __call__(self, number: int) -> Fold:
        is_held = self.plan.unit_folds == number
        seed = int(np.random.default_rng([self.suite.seed, 11, number]).integers(2**31))
        data = {**self.fit.data, **self.masking.inputs(~is_held)}
        fit = replace(self.fit, data=data, settings=replace(self.fit.settings, seed=seed))
        judged_by = (self.suite, deepcopy(self.mender))
        with (
            refit(fit, self.full_warmup, self.again, judged_by=judged_by, workers=self.workers) as (draws, health),
            cache.scratch() as folder,
        ):
            assert health
            draws, outcomes = with_empty_fields(self.suite, draws), self.plan.outcomes
            evidence = Evidence(draws, {name: Value.of(each.units) for name, each in outcomes.items()})
            terms = {name: each.replicate for name, each in outcomes.items()}
            made = draw_replicates(terms, evidence, [seed, 0], Workers(), folder)
            return Fold(
                replicates={name: _rows(made[name], each.folds == number) for name, each in outcomes.items()},
                variables={
                    name: draws.fields[name].draws(range(draws.count))
                    for name in self.plan.variables
                    if draws.fields[name].size
                },
                elpd=logsumexp(_rows(draws.fields[self.masking.log_lik], is_held), axis=0) - np.log(draws.count),
                problems=health.problems,
            )


def _rows(field: Field, chosen: Array) -> Array:
    return np.concatenate([field.draws(each)[:, chosen] for each in blocks(field.count, field.size)])


def hold_out(
    studies: Studies,
    suite: Suite,
    mender: Mender,
    *,
    title: str,
    again: bool,
    plots: bool,
    workers: Workers,
    cluster: Workers | None,
) -> tuple[HeldOut, tuple[str, ...]]:
    """The result, and why any refit cannot be trusted."""
    plan, settings = studies.holdout, studies.fit.settings
    assert plan
    plan = _with_python(plan, workers)
    size = sum(each.units.size for each in plan.outcomes.values())
    if plan.count > 1:
        draws = min(settings.draws, settings.thin * max(_LEAST_DRAWS, _MOST_VALUES // (_CHAINS * size)))
        short: dict[str, Any] = {"warmup": min(settings.warmup, _SHORT_WARMUP), "draws": draws}
        short = {key: each for key, each in short.items() if key not in mender.fixed}
        settings = replace(settings, chains=min(_CHAINS, settings.chains), **short)
    light = replace(suite, checks=(), quantities=(), plots=(), inspections={})
    fitter = FoldFitter(
        fit=replace(studies.fit, settings=settings, is_exact=False),
        masking=studies.masking,
        plan=replace(plan, suite=replace(light, outcomes={})),
        suite=light,
        mender=replace(mender, keeps_count=True),
        full_warmup=studies.fit.settings.warmup,
        again=again,
    )
    with cache.scratch() as folder:
        count, elpd, problems = settings.chains * settings.kept, np.zeros(len(plan.unit_folds)), []
        fields = {
            replicate_field(name): Field.create(folder / f"held-{position}", count, each.values.shape)
            for position, (name, each) in enumerate(plan.suite.outcomes.items())
        }
        batch = max(available_cores(), _BATCH_VALUES * plan.count // (count * size))
        for start in range(0, plan.count, batch):
            numbers = range(start, min(start + batch, plan.count))
            try:
                if plan.count == 1 and not cluster:
                    folds = [replace(fitter, workers=workers)(0)]
                else:
                    folds = (cluster or workers).map(fitter, numbers, f"Holding out {title}")
            except FitError as error:
                raise FitError(f"a fit without the held-out rows failed: {error}") from None
            for number, fold in zip(numbers, folds):
                _store(plan, number, fold, fields, folder)
                elpd[plan.unit_folds == number] = fold.elpd
                problems += [f"In the fit without fold {number + 1}: {each}" for each in fold.problems]
        found = examine("", plan.suite, Draws(fields, settings.chains, count), None, workers, folder, plots)
        charts = chart_model(plan.suite, found, workers) if plots else ()
    result = replace(found.result, charts=charts, left_out=plan.left_out)
    return HeldOut(plan.words, result, _score(plan, suite, elpd)), tuple(problems[:3])


def held_out_findings(held: HeldOut) -> Iterator[Finding]:
    for each in held.result.findings:
        yield replace(each, text=f"Held out, {each.text}", checks=tuple(f"held out: {name}" for name in each.checks))


def _with_python(plan: HoldoutPlan, workers: Workers) -> HoldoutPlan:
    """Only running a user's function shows whether it reads the parameters."""
    written = [each for each in plan.suite.checks if isinstance(each.statistic, PythonFunction)]
    reading = list(compress(written, workers.map(partial(needs_fit, plan.suite), written)))
    if plan.count == 1:
        names = {name for each in reading for name in getattr(each.statistic, "parameters", ())}
        return replace(plan, variables=tuple(sorted(names.union(plan.variables))))
    checks = tuple(each for each in plan.suite.checks if all(each is not other for other in reading))
    left_out = {**plan.left_out, **{each.name: NO_ONE_FIT for each in reading}}
    return replace(plan, suite=replace(plan.suite, checks=checks), left_out=left_out)


def _store(plan: HoldoutPlan, number: int, fold: Fold, fields: dict[str, Field], folder: Path) -> None:
    for name, values in fold.replicates.items():
        folds = plan.outcomes[name].folds
        fields[replicate_field(name)].write_rows(folds[folds != NEVER] == number, values)
    for position, (name, values) in enumerate(fold.variables.items()):
        fields[name] = Field.create(folder / f"variable-{position}", len(values), values.shape[1:])
        fields[name].write_draws(0, values)


def _score(plan: HoldoutPlan, suite: Suite, elpd: Array) -> Loo:
    """One entry for each row, or for each vector that is scored as one, in the order of the outcomes."""
    units = np.concatenate([each.units.ravel() for each in plan.outcomes.values()])
    first = np.sort(np.unique(units, return_index=True)[1])
    is_held = plan.unit_folds[units[first]] != NEVER
    scales = {key: each[is_held] for key, each in for_entries(suite.scales, len(first)).items()}
    return Loo(elpd[units[first][is_held]], np.nan, 0, scales)
