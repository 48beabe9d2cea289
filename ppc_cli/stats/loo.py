"""Leave-one-out cross-validation by Pareto-smoothed importance sampling."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ppc_cli.expr.value import Array
from ppc_cli.stats.health import ess_mean


class Smoothed(NamedTuple):
    weights: Array  # observations × draws; each row sums to 1
    elpd: Array
    p_loo: Array
    pareto_k: Array


def pareto_k_limit(draws: int) -> float:
    """Above this, an observation's LOO values are unreliable (Vehtari et al. 2024)."""
    return min(1 - 1 / np.log10(draws), 0.7)


@np.errstate(all="ignore")
def psis_loo(log_lik: Array, chains: int) -> Smoothed:
    """`log_lik` is observations × draws, all finite."""
    from arviz_stats.base import array_stats

    peak = log_lik.max(axis=1)
    likelihood = np.exp(log_lik - peak[:, None])
    efficiency = np.nan_to_num(ess_mean(likelihood.reshape(len(log_lik), chains, -1)) / log_lik.shape[1], nan=1)
    log_weights, pareto_k = np.empty_like(log_lik), np.full(len(log_lik), np.nan)
    with warnings.catch_warnings(action="ignore"):
        for i, row in enumerate(log_lik):
            try:
                log_weights[i], pareto_k[i] = array_stats.psislw(row, r_eff=efficiency[i])
            except ValueError:
                # The largest weights are all equal, so there is no tail to smooth.
                log_weights[i] = -row
    # Nor is there where they differ only by rounding, as for an observation that is all but certain.
    unsmoothed = np.isnan(log_weights).any(axis=1)
    log_weights[unsmoothed] = -log_lik[unsmoothed]
    log_weights -= logsumexp(log_weights, axis=1, keepdims=True)
    elpd = logsumexp(log_weights + log_lik, axis=1)
    return Smoothed(np.exp(log_weights), elpd, peak + np.log(likelihood.mean(axis=1)) - elpd, pareto_k)


def total_with_error(pointwise: Array) -> tuple[float, float]:
    """The sum, and its standard error."""
    spread = pointwise.std(ddof=1) if len(pointwise) > 1 else np.nan
    return float(pointwise.sum()), float(np.sqrt(len(pointwise)) * spread)
