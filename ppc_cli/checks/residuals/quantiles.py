"""Quantile residuals given each draw. Under a right model, one draw's are independent and standard normal."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ppc_cli.checks.evidence import Evidence
from ppc_cli.distributions import DISTRIBUTIONS
from ppc_cli.expr import Array, Term, evaluate_draws
from ppc_cli.expr.value import flatten
from ppc_cli.plan.suite import Outcome

_EDGE = 1e-9


@dataclass(frozen=True)
class Residuals:
    """Draws × observations."""

    z: Array
    zero_chance: Array | None
    effects: dict[str, Array]  # draws × groups


def residuals_of(outcome: Outcome, evidence: Evidence, effects: list[str], draws: range, seed: list[int]) -> Residuals:
    """Ties, and the unknown part of a censored value, are drawn anew in each draw."""
    source, block = outcome.residuals, evidence.block(draws, replicated=False)
    assert source
    rng = np.random.default_rng([*seed, draws.start])
    shape = (len(draws), outcome.values.size)

    def values(term: Term) -> Array:
        return flatten(evaluate_draws(term, block))

    if source.pit:
        pit, zero = values(source.pit), values(source.zero_chance) if source.zero_chance else None
        if outcome.censoring and outcome.censoring_columns:
            beyond = ~np.isnan(outcome.censoring.above.ravel(order="F"))
            pit = np.where(beyond, pit + rng.random(shape) * (1 - pit), pit)
    else:
        distribution = DISTRIBUTIONS[source.distribution]
        assert distribution.sampler
        args, cdf = [values(arg) for arg in source.args], distribution.sampler.cdf

        def up_to(y: Array) -> Array:
            if not distribution.is_discrete:
                return cdf(y, *args)
            return np.where(y < 0, 0, cdf(np.floor(np.maximum(y, 0)), *args))

        observed = outcome.values.ravel(order="F")
        pit = high = np.broadcast_to(up_to(observed), shape)
        if distribution.is_discrete or outcome.censoring:
            low = up_to(observed - 1) if distribution.is_discrete else high
            if outcome.censoring:
                high = np.where(np.isnan(outcome.censoring.above.ravel(order="F")), high, 1)
            pit = low + rng.random(shape) * (high - low)
        zero = np.broadcast_to(up_to(np.zeros(1)), shape) if distribution.is_discrete else None
    drawn = {name: flatten(evidence.draws.fields[name].draws(draws)) for name in effects}
    return Residuals(ndtri(pit.clip(_EDGE, 1 - _EDGE)), None if outcome.censoring else zero, drawn)
