"""A config's studies, with all that can be refused before any sampling."""

from contextlib import suppress
from dataclasses import dataclass, replace

from ppc_cli.charts.requests import compile_plots
from ppc_cli.config import Config, Model
from ppc_cli.engine.sample import Fit
from ppc_cli.errors import InputError
from ppc_cli.expr import Array
from ppc_cli.model.description import Description, Masking
from ppc_cli.plan.holdout import HoldoutPlan, plan_holdout
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.prior_checks import Plausible, plan_prior_checks
from ppc_cli.plan.suite import PlotRequest, Suite
from ppc_cli.studies.mending import Mender

# Rounding keeps a value of these types valid.
_PLAIN = ("real", "vector", "row_vector", "matrix", "ordered", "positive_ordered")


@dataclass(frozen=True)
class Studies:
    fit: Fit  # to all the rows, with the config's own settings
    masking: Masking
    holdout: HoldoutPlan | None
    prior_checks: tuple[Plausible, ...]
    has_sensitivity: bool


def mender_of(model: Model, description: Description) -> Mender:
    declared = description.program.tree.declared("parameters") if description.program else {}
    startable = [name for name, each in declared.items() if each.base in _PLAIN and not description.library_name]
    return Mender(model.sampler.retries, model.sampler.model_dump(exclude_unset=True), startable)


def refuse_without_likelihood(config: Config, model: Model, description: Description) -> Masking:
    if description.masking:
        return description.masking
    if model.model is None:
        reason = "draws alone do not give one. Add the program as `model`."
    elif description.library_name:
        reason = f"`{description.library_name}` gives its rows none of their own. Remove this key."
    elif description.masking_refusal:
        reason = f"it cannot be parted from the prior. {description.masking_refusal}"
    else:
        reason = f"the likelihood was not read. {description.refusal}"
    raise InputError(f"{config.places.of(config.file.studies[0])}: this needs the model's likelihood, but {reason}")


def refuse_dependent_outcomes(suite: Suite, description: Description) -> None:
    """An outcome that is not checked stays in every fit, and brings its predictors along."""
    checked = {each.input or name for name, each in suite.outcomes.items() if each.law}
    words = {each.law.words for each in suite.outcomes.values() if each.law}
    for name, law in description.laws.items():
        if law.words not in words and (shared := checked.intersection(law.predictors)):
            raise InputError(
                f"held-out values of `{min(shared)}` would reach the fit of `{name}`. "
                f"List `{name}` under `outcomes` too."
            )


def plan_studies(
    config: Config, suite: Suite, names: FitNames, fit: Fit, masking: Masking, previous: Array | None
) -> Studies:
    file, holdout = config.file, None
    if file.holdout:
        with config.places.at("holdout"):
            holdout, held_names = plan_holdout(config, suite, names, masking, previous)
        plots: list[PlotRequest] = []
        for entry in (each for each in file.plots if each.kind != "trace"):
            with suppress(InputError):
                plots += [each for each in compile_plots([entry], held_names) if not _reads_fit(each)]
        holdout = replace(holdout, suite=replace(holdout.suite, plots=tuple(plots)))
    prior_checks = plan_prior_checks(file.prior_checks, names, masking) if file.prior_checks else ()
    return Studies(fit, masking, holdout, prior_checks, file.sensitivity)


def _reads_fit(request: PlotRequest) -> bool:
    return any(each.statistic.sources("stan") for each in request.statistics)  # type: ignore[union-attr]
