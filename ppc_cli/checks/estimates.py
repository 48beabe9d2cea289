"""Posterior summaries of parameters and quantities, and the health of the sampler."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from ppc_cli.checks.statistics import Statistic
from ppc_cli.engine.composites import variable_of
from ppc_cli.engine.store import Draws, Field, element_names
from ppc_cli.expr import Array
from ppc_cli.expr.functions.summaries import mean, quantiles, sd
from ppc_cli.formatting import share
from ppc_cli.model.description import Role
from ppc_cli.plan.suite import Suite
from ppc_cli.result import Estimates, Health
from ppc_cli.stats.health import MIN_DRAWS, diagnose
from ppc_cli.workers import Workers

MAX_RHAT = 1.05
MAX_DIVERGENT = 0.01
LOW_ESS = 400
_ALWAYS_SUMMARISED = 200


def role_of(suite: Suite, name: str) -> Role | None:
    """Of a field of the fit, which may be part of a tuple. The sampler's own columns have none."""
    return suite.roles.get(name) or suite.roles.get(variable_of(name))


def reported_fields(suite: Suite, draws: Draws) -> Iterator[tuple[str, Field]]:
    """Every parameter; and the rest but for replicates, and long variables with an entry per observation."""
    replicates = {each.replicate_variable for each in suite.outcomes.values()}
    lengths = {
        size
        for each in suite.outcomes.values()
        if each.observed
        for size in (each.observed.size, *each.observed.shape[:1])
    }
    for name, field in draws.fields.items():
        role = role_of(suite, name)
        if not (role and field.size) or (role == "unknown" and _is_counter(field)):
            continue
        # A long complex vector or array of tuples has a field for each entry, and they have no bearing on health.
        if name not in suite.variables and role != "parameter":
            continue
        is_pointwise = field.size > _ALWAYS_SUMMARISED and bool(lengths & {field.size, field.shape[0]})
        is_left_out = is_pointwise or name in replicates or role in ("replicate", "log_lik")
        if role == "parameter" or not is_left_out:
            yield name, field


def _is_counter(field: Field) -> bool:
    """Whether a column only numbers the draws, whatever it is called. It may start again with each chain."""
    if field.shape or field.count < MIN_DRAWS or not float(field.draw(0)).is_integer():
        return False
    steps = np.diff(field.draws(range(field.count)))
    return bool((step := np.median(steps)) >= 1 and np.mean(steps == step) > 0.9)


def estimate(suite: Suite, draws: Draws, quantities: Sequence[Statistic], workers: Workers) -> tuple[Estimates, ...]:
    fields = dict(reported_fields(suite, draws)) | {each.check.name: each.replicated for each in quantities}
    slabs = [(name, slab) for name, field in fields.items() for slab in field.slabs()]
    found = workers.map(partial(_summarise_slab, fields, draws.chains), slabs, "Summarising", small=True)
    estimates = []
    for name, pairs in groupby(zip(slabs, found), key=lambda pair: pair[0][0]):
        parts = [part for _, each in pairs for part in each]
        role = role_of(suite, name) if fields[name] is draws.fields.get(name) else None
        labels = suite.labels.get(name, [])
        estimates.append(
            Estimates(
                name,
                "parameter" if role in ("parameter", "unknown") else "derived" if role else "quantity",
                element_names(name, fields[name].shape),
                labels if len(labels) == fields[name].size else None,
                {column: np.concatenate([part[column] for part in parts]) for column in parts[0]},
                is_coordinate=name in suite.coordinates,
            )
        )
    return tuple(estimates)


def _summarise_slab(fields: Mapping[str, Field], chains: int, slab: tuple[str, range]) -> list[dict[str, Array]]:
    return [_summarise(values, chains) for _, values in fields[slab[0]].pieces(slab[1])]


@np.errstate(all="ignore")
def _summarise(values: Array, chains: int) -> dict[str, Array]:
    lower, median, upper = quantiles(np.sort(values, axis=1), 0.025, 0.5, 0.975)
    rhat, ess_bulk, ess_tail = diagnose(values.reshape(len(values), chains, -1))
    return {
        "mean": np.where(np.ptp(values, axis=1) == 0, median, mean(values)),
        "sd": sd(values),
        "lower": lower,
        "median": median,
        "upper": upper,
        "p_positive": np.where(np.isnan(median), np.nan, mean(values > 0)),
        "rhat": rhat,
        "ess_bulk": ess_bulk,
        "ess_tail": ess_tail,
    }


def assess(suite: Suite, draws: Draws, estimates: Sequence[Estimates]) -> tuple[Health, list[str]]:
    """The sampler's health, and warnings that fall short of making the fit unreliable."""
    parameters = [each for each in estimates if each.role == "parameter"]
    names = [name for each in parameters for name in each.names] or [""]
    rhat, bulk, tail = (
        np.concatenate([each.columns[column] for each in parameters] or [np.array([np.nan])])
        for column in ("rhat", "ess_bulk", "ess_tail")
    )
    worst_rhat, least_bulk, least_tail = (
        float(np.fmax.reduce(rhat)),
        float(np.fmin.reduce(bulk)),
        float(np.fmin.reduce(tail)),
    )

    def sampler_column(name: str) -> Array | None:
        return draws.fields[name].draws(range(draws.count)) if name in draws.fields else None

    divergent, depth = sampler_column("divergent__"), sampler_column("treedepth__")
    divergences = None if divergent is None else int(np.nansum(divergent))
    problems: list[str] = []
    notes: list[str] = []
    if worst_rhat > MAX_RHAT:
        problems.append(
            f"The chains disagree: R-hat is {worst_rhat:.3f} for {names[np.nanargmax(rhat)]}, above {MAX_RHAT}. "
            "Raise `sampler.warmup` and `sampler.draws`, or constrain the model."
        )
    elif parameters and np.isnan(worst_rhat) and draws.count >= 8 * draws.chains and suite.max_treedepth:
        problems.append("No parameter ever moved. Check the model's constraints and `sampler.inits`.")
    if divergences:
        (problems if divergences > MAX_DIVERGENT * draws.count else notes).append(
            f"{divergences:,} of {draws.count:,} transitions diverged ({share(divergences / draws.count)}). "
            "Raise `sampler.adapt_delta`, or reparameterise the model."
        )
    if not problems and min(least_bulk, least_tail) < LOW_ESS / 4:
        slowest = names[np.nanargmin(np.fmin(bulk, tail))]
        notes.append(f"{slowest} has only {min(least_bulk, least_tail):.0f} effective draws. Raise `sampler.draws`.")
    if depth is not None and suite.max_treedepth and (capped := float(np.mean(depth >= suite.max_treedepth))) > 0.01:
        notes.append(f"{share(capped)} of transitions reached `sampler.max_treedepth`, so sampling is inefficient.")
    return Health(draws.chains, draws.count, worst_rhat, least_bulk, least_tail, divergences, tuple(problems)), notes
