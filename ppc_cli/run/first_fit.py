"""One model's fit to all the rows, mended if need be, and all that is worked out from its draws."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ppc_cli import cache, progress
from ppc_cli.charts.model import chart_model
from ppc_cli.checks.comparison import Comparison
from ppc_cli.checks.estimates import assess, estimate
from ppc_cli.checks.examine import Examination, examine
from ppc_cli.engine.sample import Fit, NoStartError, RejectedDataError
from ppc_cli.engine.store import Draws
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.errors import FitError, InputError
from ppc_cli.plan.python_function import PythonFunction
from ppc_cli.plan.rehearsal import needs_fit
from ppc_cli.plan.suite import Suite
from ppc_cli.result import ModelResult, PriorRow
from ppc_cli.run.job import ModelJob, Options
from ppc_cli.studies import calibration
from ppc_cli.studies.mending import Mender, is_undecided
from ppc_cli.studies.prior import with_posterior
from ppc_cli.studies.sensitivity import sensitivity
from ppc_cli.workers import Workers


@dataclass(frozen=True)
class FirstFit:
    result: ModelResult
    comparisons: Sequence[Comparison]
    refits: tuple[calibration.Refitter, list[calibration.Start]] | None


def first_fit(title: str, options: Options, workers: Workers, prior: Sequence[PriorRow], model: ModelJob) -> FirstFit:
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
) -> FirstFit:
    found = replace(found, result=found.result.joined((), mender.problems))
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
    return FirstFit(result, found.comparisons, refits)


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
