"""Job → Result."""

import platform
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np

from ppc_cli import __version__, progress
from ppc_cli.engine.sample import Fit
from ppc_cli.errors import InputError, located
from ppc_cli.result import ModelResult, Result
from ppc_cli.run.first_fit import first_fit
from ppc_cli.run.job import Job, ModelJob, Options
from ppc_cli.studies import calibration
from ppc_cli.studies.holdout import held_out_findings, hold_out
from ppc_cli.studies.prior import PriorFit, check_prior, prior_findings
from ppc_cli.workers import Workers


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
        first = cluster.call(partial(first_fit, title, options, Workers(), rows), model, f"Fitting {title}")
    else:
        first = first_fit(title, options, workers, rows, model)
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
        result = replace(result, held_out=held).joined(held_out_findings(held), problems)
    return result.joined(prior_findings(result.prior_rows), prior.health.problems) if prior else result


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
