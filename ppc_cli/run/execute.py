"""Job → Result."""

import platform
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ppc_cli import __version__, cache, progress
from ppc_cli.charts.model import chart_model
from ppc_cli.checks.comparison import Comparison
from ppc_cli.checks.estimates import assess, estimate
from ppc_cli.checks.examine import Examination, examine
from ppc_cli.engine.sample import Fit, NoStartError, RejectedDataError
from ppc_cli.engine.store import Draws
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.errors import FitError, InputError, located
from ppc_cli.plan.python_function import PythonFunction
from ppc_cli.plan.rehearsal import needs_fit
from ppc_cli.plan.suite import Suite
from ppc_cli.result import Finding, ModelResult, PriorRow, Result
from ppc_cli.run.job import Job, ModelJob
from ppc_cli.studies import calibration
from ppc_cli.studies.holdout import held_out_findings, hold_out
from ppc_cli.studies.mending import Mender, is_undecided
from ppc_cli.studies.prior import PriorFit, check_prior, prior_findings, with_posterior
from ppc_cli.studies.sensitivity import sensitivity
from ppc_cli.workers import Workers


@dataclass(frozen=True)
class Options:
    plots: bool = True
    refit: bool = False  # ignore cached fits
    prior_only: bool = False


@dataclass(frozen=True)
class _FirstFit:
    result: ModelResult
    comparisons: Sequence[Comparison]
    refits: tuple[calibration.Refitter, list[calibration.Start]] | None


def execute(job: Job, options: Options, workers: Workers, cluster: Workers | None = None) -> Result:
    """Models run side by side, but those that share a fit take turns."""
    sharing: dict[str, list[ModelJob]] = {}
    for model in job.models:
        sharing.setdefault(model.fit.key, []).append(model)

    def run(models: list[ModelJob]) -> list[ModelResult]:
        results = []
        for position, model in enumerate(models):
            title = job.name if len(job.models) == 1 else f"{job.name} ({model.name})"
            with located(f"model `{model.name}`" if len(job.models) > 1 else ""):
                own = replace(options, refit=options.refit and position == 0)
                results.append(_run_model(model, title, own, workers, cluster))
        return results

    with ThreadPoolExecutor(len(sharing)) as threads:
        by_name = {result.name: result for results in threads.map(run, sharing.values()) for result in results}
    versions = {"ppc": __version__, "python": platform.python_version(), "numpy": np.__version__}
    models = tuple(by_name[model.name] for model in job.models)
    return Result(job.name, job.alpha, models, job.notes, {"versions": versions, **job.provenance})


def _run_model(model: ModelJob, title: str, options: Options, workers: Workers, cluster: Workers | None) -> ModelResult:
    studies, prior = model.studies, None
    if studies and studies.prior_checks:
        task = partial(check_prior, studies, model.suite, deepcopy(model.mender), title, options.refit)
        prior = cluster.call(task, Workers(), f"Drawing from the prior of {title}") if cluster else task(workers)
    if options.prior_only:
        if prior is None:
            raise InputError("--prior-only has nothing to check, since the config has no `prior_checks`.")
        return _prior_alone(model, prior)
    rows = prior.rows if prior else ()
    if cluster and isinstance(model.fit, Fit):
        first = cluster.call(partial(_first_fit, title, options, Workers(), rows), model, f"Fitting {title}")
    else:
        first = _first_fit(title, options, workers, rows, model)
    result = first.result
    if first.refits:
        refitter, starts = first.refits
        progress.say(f"Calibrating {title}: {len(starts):,} refits")
        refits = (cluster or workers).map(refitter, starts, f"Calibrating {title}", small=True)
        result = calibration.conclude(result, refitter, first.comparisons, refits)
    if studies and studies.holdout and result.health.problems:
        result = replace(result, notes=(*result.notes, "No rows were held out, since the fit is unreliable."))
    elif studies and studies.holdout:
        progress.say(f"Holding out {title}: {studies.holdout.words}")
        held, problems = hold_out(
            studies,
            model.suite,
            model.mender,
            title=title,
            again=options.refit,
            plots=options.plots,
            workers=workers,
            cluster=cluster,
        )
        result = _joined(replace(result, held_out=held), held_out_findings(held), problems)
    return _joined(result, prior_findings(result.prior_rows), prior.health.problems) if prior else result


def _joined(result: ModelResult, findings: Iterable[Finding], problems: Sequence[str]) -> ModelResult:
    ordered = sorted((*result.findings, *findings), key=lambda each: (not each.gate, each.is_lead))
    health = replace(result.health, problems=(*result.health.problems, *problems))
    return replace(result, findings=tuple(ordered), health=health)


def _prior_alone(model: ModelJob, prior: PriorFit) -> ModelResult:
    return ModelResult(
        name=model.name,
        health=prior.health,
        findings=tuple(prior_findings(prior.rows)),
        notes=model.notes,
        priors=model.priors,
        provenance=model.provenance,
        prior_rows=prior.rows,
        is_prior_only=True,
    )


def _first_fit(title: str, options: Options, workers: Workers, prior: Sequence[PriorRow], model: ModelJob) -> _FirstFit:
    """It is run again for as long as that mends it."""
    written_in_python = [check for check in model.suite.checks if isinstance(check.statistic, PythonFunction)]
    workers.map(partial(needs_fit, model.suite), written_in_python)
    mender = deepcopy(model.mender)
    while True:
        fit, better = model.fit, None
        try:
            with (
                _refusals_as_bad_input(model.suite),
                fit.draws(workers, again=options.refit, title=title) as draws,
                cache.scratch() as folder,
            ):
                progress.say(f"Checking {title}: fit {fit.key}", progress.VERBOSE)
                found = _examined(model, draws, mender, options, workers, folder)
                if not isinstance(found, Fit):
                    return _concluded(model, found, mender, prior, options, workers, folder)
                better = found
        except NoStartError:
            if not isinstance(fit, Fit) or (better := mender.after_failure(fit)) is None:
                raise
        progress.say(f"Fitting {title} again, since {mender.steps[-1]}")
        suite = replace(model.suite, max_treedepth=better.settings.max_treedepth)
        model = replace(model, fit=better, suite=suite, stan=model.stan and replace(model.stan, key=better.key))


def _examined(
    model: ModelJob, draws: Draws, mender: Mender, options: Options, workers: Workers, folder: Path
) -> Examination | Fit:
    """Or else the fit to try next."""
    fit, suite = model.fit, model.suite
    try:
        found = examine(model.name, suite, draws, model.stan, workers, folder, options.plots)
    except FitError:
        # Replicates often fail only because the fit is unsound.
        estimates = estimate(suite, draws, (), workers)
        health, _ = assess(suite, draws, estimates)
        if isinstance(fit, Fit) and health.problems and (better := mender.next_fit(fit, draws, health, estimates)):
            return better
        raise
    if not isinstance(fit, Fit):
        return found
    result = found.result
    is_open = not model.calibrate and is_undecided(result, suite.alpha)
    return mender.next_fit(fit, draws, result.health, result.estimates, is_open) or found


def _concluded(
    model: ModelJob,
    found: Examination,
    mender: Mender,
    prior: Sequence[PriorRow],
    options: Options,
    workers: Workers,
    folder: Path,
) -> _FirstFit:
    found = replace(found, result=_joined(found.result, (), mender.problems))
    result, studies, evidence = found.result, model.studies, found.evidence
    provenance, notes, refits = dict(model.provenance), model.notes, None
    if mender.steps:
        notes += (mender.note,)
        provenance |= {"sampler": provenance["sampler"] | mender.changes, "retries": mender.steps}
    if isinstance(model.fit, Fit):
        provenance["cmdstan"] = toolchain().version
        if model.calibrate and result.health.problems:
            notes += ("Calibration was skipped, since the fit is unreliable.",)
        elif model.calibrate:
            refits = calibration.prepare(model.fit, model.suite, found, model.calibrate, model.stan, options.refit)
    if studies and prior:
        result = replace(result, prior_rows=with_posterior(prior, studies.prior_checks, evidence, workers, folder))
    if studies and studies.has_sensitivity:
        rows = sensitivity(model.suite, studies.masking, evidence, result.estimates, model.stan, workers, folder)
        result = replace(result, sensitivity=rows)
    charts = chart_model(model.suite, found, workers) if options.plots else ()
    result = replace(result, charts=charts, notes=(*notes, *result.notes), priors=model.priors, provenance=provenance)
    return _FirstFit(result, found.comparisons, refits)


@contextmanager
def _refusals_as_bad_input(suite: Suite) -> Iterator[None]:
    """The bivariate probit rejects only data that it cannot estimate. It knows the predictors by number alone."""
    try:
        yield
    except RejectedDataError as error:
        if not suite.library_name:
            raise
        message = str(error)
        column = re.search(r"column (\d+) of X", message)
        if column and (names := suite.labels.get("beta1")):
            message += f". That column is `{names[int(column[1]) - 1]}`"
        raise InputError(f"{message}. Check the config's `inputs`, and the rows that it selects.") from None
