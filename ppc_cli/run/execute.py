"""Job → Result."""

import platform
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ppc_cli import __version__, cache, progress
from ppc_cli.charts.model import chart_model
from ppc_cli.checks.comparison import Comparison
from ppc_cli.checks.examine import examine
from ppc_cli.engine.sample import Fit, RejectedDataError
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.errors import InputError, located
from ppc_cli.plan.python_function import PythonFunction
from ppc_cli.plan.suite import Check, Suite
from ppc_cli.result import ModelResult, Result
from ppc_cli.run.job import Job, ModelJob
from ppc_cli.studies import calibration
from ppc_cli.workers import Workers


@dataclass(frozen=True)
class Options:
    plots: bool = True
    refit: bool = False  # ignore cached fits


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
    if cluster and isinstance(model.fit, Fit):
        first = cluster.call(partial(_first_fit, title, options, Workers()), model, f"Fitting {title}")
    else:
        first = _first_fit(title, options, workers, model)
    if first.refits is None:
        return first.result
    refitter, starts = first.refits
    progress.say(f"Calibrating {title}: {len(starts):,} refits")
    refits = (cluster or workers).map(refitter, starts, f"Calibrating {title}", small=True)
    return calibration.conclude(first.result, refitter, first.comparisons, refits)


def _first_fit(title: str, options: Options, workers: Workers, model: ModelJob) -> _FirstFit:
    written_in_python = [check for check in model.suite.checks if isinstance(check.statistic, PythonFunction)]
    workers.map(partial(_rehearse, model.suite), written_in_python)
    with (
        _refusals_as_bad_input(model.suite),
        model.fit.draws(workers, again=options.refit, title=title) as draws,
        cache.scratch() as folder,
    ):
        progress.say(f"Checking {title}: fit {model.fit.key}", progress.VERBOSE)
        found = examine(model.name, model.suite, draws, model.stan, workers, folder, options.plots)
        charts = chart_model(model.suite, found, workers) if options.plots else ()
        provenance, notes, refits = dict(model.provenance), model.notes, None
        if isinstance(model.fit, Fit):
            provenance["cmdstan"] = toolchain().version
            if model.calibrate and found.result.health.problems:
                notes += ("Calibration was skipped, since the fit is unreliable.",)
            elif model.calibrate:
                refits = calibration.prepare(model.fit, model.suite, found, model.calibrate, model.stan, options.refit)
    result = replace(
        found.result, charts=charts, notes=(*notes, *found.result.notes), priors=model.priors, provenance=provenance
    )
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


def _rehearse(suite: Suite, check: Check) -> None:
    assert isinstance(check.statistic, PythonFunction)
    with located(check.place):
        check.statistic.rehearse(
            {name: each.observed for name, each in suite.outcomes.items() if each.observed}, check.by
        )
