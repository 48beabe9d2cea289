"""Refits to replicated data, which show what p-values the model gives when it is right."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppc_cli import cache
from ppc_cli.checks.again import Stan
from ppc_cli.checks.comparison import Comparison
from ppc_cli.checks.examine import Examination, p_values_only
from ppc_cli.checks.findings import find
from ppc_cli.checks.residuals.probes import Setting
from ppc_cli.checks.verdict import judge
from ppc_cli.config import Calibrate
from ppc_cli.data.binding import Input
from ppc_cli.distributions import DISTRIBUTIONS
from ppc_cli.engine.composites import is_misread_by_stan, values_at
from ppc_cli.engine.sample import Fit, stan_json
from ppc_cli.errors import FitError, InputError, counted, listing
from ppc_cli.expr import Array, Term, Value, parse
from ppc_cli.formatting import share
from ppc_cli.plan.names import GivenNames
from ppc_cli.plan.outcomes import aliases_of
from ppc_cli.plan.suite import Outcome, Refeed, Suite
from ppc_cli.result import Kind, ModelResult
from ppc_cli.stats.calibration import CALIBRATED_SHARE, calibrate
from ppc_cli.studies.refit import MOST_DIVERGENT, divergent_share, refit

# The start is a draw from the refit's own posterior only if the replicate was drawn given all parameters.
# These few iterations serve replicates that were not, such as those for new groups.
_SETTLING = 25
_MOST_FAILED = 0.1
Refit = tuple[Mapping[tuple[str, str], float], float]  # each row's p-value, and the share of divergences


def vet_for_refits(suite: Suite, inputs: Mapping[str, Input], is_new_fit: bool) -> list[str]:
    """Refuse a config whose replicates cannot be given back to the program. Returns notes."""
    if not is_new_fit:
        raise InputError(
            "refits start from a fit that `ppc` made. Remove `fit` and give `model`, or remove `calibrate`."
        )
    for outcome in suite.outcomes.values():
        reason = "it is censored" if outcome.censoring and not outcome.refeed else outcome.refeed
        if outcome.law and outcome.law.is_lagged:
            reason = "each value is replicated given the observed past"
        if isinstance(reason, str):
            raise InputError(f"`{outcome.name}` cannot be refitted to its replicates: {reason}. Remove `calibrate`.")
    given_back = [each for each in suite.outcomes.values() if _input_of(each)]
    if not given_back:
        raise InputError("no outcome is an input of the program, so no replicate can be given back to it as data.")
    replaced = {each.replicate_variable for each in given_back}
    for outcome in suite.outcomes.values():
        drawn = {source.name for source in outcome.replicate.sources("stan")}
        if (fed := _input_of(outcome)) and inputs[fed].raw.dtype.kind == "i" and _is_real(outcome, suite):
            raise InputError(
                f"the input `{fed}` holds integers, but its replicate `{outcome.replicate.text}` is real, "
                "so it cannot be given back as data."
            )
        if outcome.observed and not fed and (outcome.replicate.is_random or not drawn <= replaced):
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
        if each.term and name not in set(map(_input_of, given_back))
        if any(aliases_of(part) & aliases for part in each.term.walk())
    ]
    advice = "That suits trials and lagged responses; compute summaries of an outcome in `transformed data`."
    if not derived:
        return []
    return [f"Refits keep the observed value of {listing(derived)}, though made from an outcome. {advice}"]


def _input_of(outcome: Outcome) -> str | None:
    return outcome.refeed.input if isinstance(outcome.refeed, Refeed) else outcome.input


def _as_input(outcome: Outcome, values: Array, given: str) -> str:
    """A replicate as JSON, in the place of the `given` data."""
    if isinstance(refeed := outcome.refeed, Refeed):
        if refeed.undo:
            values = GivenNames({"y": Term("y", value=Value.of(values))}).compile(parse(refeed.undo)).constant.data[0]
        whole = np.array(json.loads(given), dtype=float)
        flat = whole.flatten(order="F")
        flat[refeed.entries] = values.ravel(order="F")
        values = flat.reshape(whole.shape, order="F")
    is_int = (values == np.floor(values)).all() and np.abs(values).max() < 2**31
    return stan_json(values.astype(int if is_int else float))


def _is_real(outcome: Outcome, suite: Suite) -> bool:
    if outcome.replicate_variable or outcome.refeed:
        return not all(suite.variables[source.name].is_int for source in outcome.replicate.sources("stan"))
    return outcome.replicate.bare.calls(
        *(f"{name}_rng" for name, each in DISTRIBUTIONS.items() if not each.is_discrete)
    )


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
    settings: Mapping[str, Setting]
    full_warmup: int
    again: bool

    def __call__(self, start: Start) -> Refit | str:
        """Each check's p-values and the share of divergences, or why the refit failed."""
        outcomes, data = dict(self.suite.outcomes), dict(self.fit.data)
        for name, values in start.outcomes.items():
            outcome = outcomes[name]
            assert outcome.observed
            outcomes[name] = replace(outcome, observed=replace(outcome.observed, data=values[None]))
            if fed := _input_of(outcome):
                data[fed] = _as_input(outcome, values, data.get(fed, ""))
        settings = replace(self.fit.settings, seed=start.seed, inits=start.inits)
        suite = replace(self.suite, outcomes=outcomes, seed=start.seed)
        try:
            with (
                refit(replace(self.fit, data=data, settings=settings), self.full_warmup, self.again) as (draws, _),
                cache.scratch() as folder,
            ):
                return p_values_only(suite, self.kinds, self.settings, draws, folder), divergent_share(draws)
        except FitError as error:
            return str(error)


def prepare(
    fit: Fit, suite: Suite, found: Examination, options: Calibrate, stan: Stan | None, again: bool
) -> tuple[Refitter, list[Start]]:
    evidence = found.evidence
    if options.refits > evidence.draws.count:
        raise InputError(f"{options.refits:,} refits need as many draws, but there are {evidence.draws.count:,}.")
    starts = []
    for draw in next(iter(evidence.replicates.values())).spaced(options.refits):
        outcomes = {name: np.array(evidence.replicates[name].draw(draw)) for name in evidence.kinds}
        for name, values in outcomes.items():
            _refuse_out_of_bounds(suite.outcomes[name], values)
        inits = stan_json(values_at(evidence.draws.fields, fit.build.program.parameters, draw))
        starts.append(Start(int(np.random.default_rng([suite.seed, 3, draw]).integers(2**31)), outcomes, inits))
    warmup = fit.settings.warmup if any(map(is_misread_by_stan, evidence.draws.fields)) else _SETTLING
    settings = replace(fit.settings, chains=1, warmup=warmup, draws=options.draws, thin=1, tuning=evidence.draws.tuning)
    light = replace(suite, checks=found.checks, quantities=(), plots=())
    details = {stan.switch: "1"} if stan and stan.switch and found.settings else {}
    short = replace(fit, data={**fit.data, **details}, settings=settings, is_exact=False)
    return Refitter(short, light, evidence.kinds, found.settings, fit.settings.warmup, again), starts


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
    result: ModelResult,
    refitter: Refitter,
    comparisons: Sequence[Comparison],
    refits: Sequence[Refit | str],
) -> ModelResult:
    failures = [each for each in refits if isinstance(each, str)]
    finished = [each for each in refits if not isinstance(each, str)]
    if len(failures) > _MOST_FAILED * len(refits):
        raise FitError(f"{len(failures):,} of {len(refits):,} calibration refits failed. In the first, {failures[0]}")
    if (divergent := sum(each for _, each in finished) / len(finished)) > MOST_DIVERGENT:
        problem = (
            f"{share(divergent)} of the refits' transitions diverged, so the p-values are not calibrated. "
            "Raise `sampler.adapt_delta`, or remove `calibrate`."
        )
        return replace(result, health=replace(result.health, problems=(*result.health.problems, problem)))
    draws = refitter.fit.settings.draws
    calibrated = [
        calibrate(
            each.columns["p_value"],
            each.columns["mcse"],
            np.array([[found.get(row, np.nan) for found, _ in finished] for row in each.rows]),
            draws,
            each.tail,
        )
        for each in (comparison.result for comparison in comparisons)
    ]
    notes = []
    if failures:
        notes.append(f"{counted(len(failures), 'refit')} failed, and did not count. In the first, {failures[0]}")
    if 2 / (len(finished) + 1) > CALIBRATED_SHARE * refitter.suite.alpha:
        notes.append(f"{len(finished)} refits are too few for calibration to reach alpha. Raise `calibrate.refits`.")
    checks = judge(refitter.suite, comparisons, calibrated)
    return replace(
        result,
        checks=checks,
        findings=find(refitter.suite, checks),
        notes=(*result.notes, *notes),
        provenance={**result.provenance, "calibration": {"refits": len(finished), "draws": draws}},
    )
