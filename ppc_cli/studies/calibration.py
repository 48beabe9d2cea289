"""Refits to replicated data, which show what p-values the model gives when it is right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppc_cli import cache
from ppc_cli.checks.examine import Examination, p_values_only
from ppc_cli.checks.verdict import judge
from ppc_cli.config import Calibrate
from ppc_cli.data.binding import Input
from ppc_cli.engine.sample import Fit, stan_json
from ppc_cli.errors import FitError, InputError, counted, listing
from ppc_cli.expr import Array, Term
from ppc_cli.formatting import share
from ppc_cli.plan.outcomes import aliases_of
from ppc_cli.plan.suite import Outcome, Suite
from ppc_cli.result import Kind, ModelResult
from ppc_cli.stats.calibration import CALIBRATED_SHARE, calibrate
from ppc_cli.workers import Workers

# The start is a draw from the refit's own posterior only if the replicate was drawn given all parameters.
# These few iterations serve replicates that were not, such as those for new groups.
_SETTLING = 25
_MOST_FAILED = 0.1
_MOST_DIVERGENT = 0.05


def admit(suite: Suite, inputs: Mapping[str, Input], is_new_fit: bool) -> list[str]:
    """Refuse a config whose replicates cannot be given back to the program. Returns notes."""
    if not is_new_fit:
        raise InputError(
            "refits start from a fit that `ppc` made. Remove `fit` and give `model`, or remove `calibrate`."
        )
    given_back = [each for each in suite.outcomes.values() if each.input]
    if not given_back:
        raise InputError("no outcome is an input of the program, so no replicate can be given back to it as data.")
    replaced = {each.replicate_variable for each in given_back}
    for outcome in suite.outcomes.values():
        drawn = {source.name for source in outcome.replicate.sources("stan")}
        if outcome.input and inputs[outcome.input].raw.dtype.kind == "i" and _is_real(outcome, suite):
            raise InputError(
                f"the input `{outcome.input}` holds integers, but its replicate `{outcome.replicate.text}` is real, "
                "so it cannot be given back as data."
            )
        if outcome.observed and not outcome.input and (outcome.replicate.is_random or not drawn <= replaced):
            raise InputError(
                f"the outcome `{outcome.name}` is no input of the program, and its replicate is not made from those "
                "of outcomes that are. List the inputs that it is made from under `outcomes` too."
            )
    raw = {column: each.name for each in suite.outcomes.values() for column in each.raw_columns}
    for check in suite.checks:
        for part in check.statistic.walk() if isinstance(check.statistic, Term) else ():
            if part.column in raw:
                raise InputError(
                    f"`{check.name}` uses the column `{part.column}`, which `{raw[part.column]}` is made from. A refit "
                    f"has no such column; write it in terms of observed({raw[part.column]})."
                )
    aliases = {alias for each in given_back for alias in each.aliases}
    derived = [
        f"`{name}`"
        for name, each in inputs.items()
        if each.term and name not in {outcome.input for outcome in given_back}
        if any(aliases_of(part) & aliases for part in each.term.walk())
    ]
    advice = "That suits trials and lagged responses; compute summaries of an outcome in `transformed data`."
    return [f"Refits keep the observed value of {listing(derived)}, though made from an outcome. {advice}"] * bool(
        derived
    )


def _is_real(outcome: Outcome, suite: Suite) -> bool:
    if outcome.replicate_variable:
        return not suite.variables[outcome.replicate_variable].is_int
    return outcome.replicate.bare.calls("normal_rng", "student_t_rng", "lognormal_rng", "gamma_rng")


@dataclass(frozen=True)
class Start:
    seed: int
    outcomes: Mapping[str, Array]
    inits: str


@dataclass(frozen=True)
class Refitter:
    """It holds contents only, so refits can run anywhere."""

    fit: Fit
    suite: Suite
    kinds: Mapping[str, Kind]
    again: bool

    def __call__(self, start: Start) -> tuple[Sequence[Array], int] | str:
        """Each check's p-values and the number of divergences, or why the refit failed."""
        outcomes, data = dict(self.suite.outcomes), dict(self.fit.data)
        for name, values in start.outcomes.items():
            outcome = outcomes[name]
            assert outcome.observed
            outcomes[name] = replace(outcome, observed=replace(outcome.observed, data=values[None]))
            if outcome.input:
                is_int = (values == np.floor(values)).all() and np.abs(values).max() < 2**31
                data[outcome.input] = stan_json(values.astype(int if is_int else float))
        settings = replace(self.fit.settings, seed=start.seed, inits=start.inits)
        suite = replace(self.suite, outcomes=outcomes, seed=start.seed)
        try:
            with (
                replace(self.fit, data=data, settings=settings).draws(Workers(), again=self.again) as draws,
                cache.scratch() as folder,
            ):
                divergent = draws.fields.get("divergent__")
                divergences = int(divergent.draws(range(draws.count)).sum()) if divergent else 0
                return p_values_only(suite, self.kinds, draws, folder), divergences
        except FitError as error:
            return str(error)


def prepare(
    fit: Fit, suite: Suite, found: Examination, options: Calibrate, again: bool
) -> tuple[Refitter, list[Start]]:
    evidence = found.evidence
    if options.refits > evidence.draws.count:
        raise InputError(f"{options.refits:,} refits need as many draws, but there are {evidence.draws.count:,}.")
    parameters = {
        name: evidence.draws.fields[name] for name, each in suite.variables.items() if each.block == "parameters"
    }
    starts = []
    for draw in next(iter(evidence.replicates.values())).spaced(options.refits):
        outcomes = {name: np.array(evidence.replicates[name].draw(draw)) for name in evidence.kinds}
        for name, values in outcomes.items():
            _refuse_out_of_bounds(suite.outcomes[name], values)
        inits = stan_json({name: field.draw(draw) for name, field in parameters.items()})
        starts.append(Start(int(np.random.default_rng([suite.seed, 3, draw]).integers(2**31)), outcomes, inits))
    settings = replace(
        fit.settings, chains=1, warmup=_SETTLING, draws=options.draws, thin=1, tuning=evidence.draws.tuning
    )
    light = replace(suite, checks=found.checks, quantities=(), plots=())
    return Refitter(replace(fit, settings=settings), light, evidence.kinds, again), starts


def _refuse_out_of_bounds(outcome: Outcome, values: Array) -> None:
    outside = ~np.isfinite(values)
    for bound, is_outside in ((outcome.lower, np.less), (outcome.upper, np.greater)):
        outside = outside if bound is None else outside | is_outside(values, bound)
    if outcome.input and outside.any():
        raise InputError(
            f"cannot calibrate: a replicate of `{outcome.name}` is {values[outside].flat[0]:g}, which the data block "
            "would refuse. Remove its bounds, or use a model that keeps to them."
        )


def conclude(
    result: ModelResult, refitter: Refitter, comparisons: Sequence, refits: Sequence[tuple[Sequence[Array], int] | str]
) -> ModelResult:
    failures = [each for each in refits if isinstance(each, str)]
    finished = [each for each in refits if not isinstance(each, str)]
    if len(failures) > _MOST_FAILED * len(refits):
        raise FitError(f"{len(failures):,} of {len(refits):,} calibration refits failed. In the first, {failures[0]}")
    draws = refitter.fit.settings.draws
    real = [each.result.columns for each in comparisons]
    calibrated = [
        calibrate(columns["p_value"], columns["mcse"], np.column_stack(p_values), draws, check.tail)
        for columns, check, p_values in zip(real, refitter.suite.checks, zip(*(found for found, _ in finished)))
    ]
    notes = []
    if failures:
        notes.append(f"{counted(len(failures), 'refit')} failed, and did not count. In the first, {failures[0]}")
    if (divergent := sum(count for _, count in finished) / len(finished) / draws) > _MOST_DIVERGENT:
        notes.append(
            f"{share(divergent)} of the refits' transitions diverged, so `p_calibrated` is rough. "
            "Raise `sampler.adapt_delta`."
        )
    if 2 / (len(finished) + 1) > CALIBRATED_SHARE * refitter.suite.alpha:
        notes.append(f"{len(finished)} refits are too few for calibration to reach alpha. Raise `calibrate.refits`.")
    return replace(
        result,
        checks=judge(refitter.suite, comparisons, calibrated),
        notes=(*result.notes, *notes),
        provenance={**result.provenance, "calibration": {"refits": len(finished), "draws": draws}},
    )
