"""Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari et al. 2024).

arviz-stats smooths one observation at a time: it takes three times as long, and up to a second to import.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ppc_cli.expr.value import Array
from ppc_cli.stats.health import ess_mean

_PRIOR_SHAPE, _PRIOR_WEIGHT = 0.5, 10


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
    count, peak, lowest = log_lik.shape[1], log_lik.max(axis=1, keepdims=True), log_lik.min(axis=1, keepdims=True)
    likelihood, weights = np.exp(log_lik - peak), np.exp(lowest - log_lik)
    efficiency = np.nan_to_num(ess_mean(likelihood.reshape(len(log_lik), chains, -1)) / count, nan=1)
    lengths = np.minimum(count / 5, 3 * np.sqrt(count / efficiency)).astype(int)[:, None]
    # The draws with the largest weights, the largest first, and one more.
    rows, order = (
        np.arange(len(log_lik))[:, None],
        np.argpartition(log_lik, lengths.max(), axis=1)[:, : lengths.max() + 1],
    )
    order = order[rows, np.argsort(log_lik[rows, order], axis=1)]
    smoothed, pareto_k = _smoothed_tail(weights[rows, order], lengths)
    # A raw weight times its likelihood is the same in every draw, so only the smoothed ones need a sum.
    is_smoothed = smoothed != weights[rows, order]
    gains = np.where(is_smoothed, np.log(smoothed) + log_lik[rows, order] - lowest, 0)
    weights[rows, order] = smoothed
    totals = weights.sum(axis=1)
    elpd = lowest[:, 0] + np.logaddexp(logsumexp(gains, axis=1), np.log(count - order.shape[1])) - np.log(totals)
    return Smoothed(weights / totals[:, None], elpd, peak[:, 0] + np.log(likelihood.mean(axis=1)) - elpd, pareto_k)


def _smoothed_tail(largest: Array, lengths: Array) -> tuple[Array, Array]:
    """The first `lengths` of each row as quantiles of a generalised Pareto distribution, and its shape.

    Weights that are equal, or differ only by rounding, have no tail: they stay, and the shape is NaN.
    """
    rows, ranks = np.arange(len(largest))[:, None], np.arange(largest.shape[1])
    cutoff = largest[rows, lengths]
    excess = (largest - cutoff).clip(0)
    # Zhang and Stephens's (2009) estimate: the mean of -shape / scale on a grid, weighted by the profile likelihood.
    points = 30 + np.sqrt(lengths).astype(int)
    steps, quartile = np.arange(points.max()) + 0.5, excess[rows, lengths - (lengths / 4 + 0.5).astype(int)]
    grid = 1 / excess[:, :1] + (1 - np.sqrt(points / np.minimum(steps, points - 0.5))) / (3 * quartile)
    shapes = np.log1p(-grid[:, :, None] * excess[:, None, :]).sum(axis=2) / lengths
    profile = np.where(steps < points, lengths * (np.log(-grid / shapes) - shapes - 1), -np.inf)
    ratio = (grid * softmax(profile, axis=1)).sum(axis=1, keepdims=True)
    shape = np.log1p(-ratio * excess).sum(axis=1, keepdims=True) / lengths
    scale, shape = -shape / ratio, (lengths * shape + _PRIOR_WEIGHT * _PRIOR_SHAPE) / (lengths + _PRIOR_WEIGHT)
    shape = np.where(excess[:, :1] > 1e-12, shape, np.nan)
    quantiles = cutoff + scale * np.expm1(-shape * np.log((ranks + 0.5) / lengths)) / shape
    return np.where((ranks < lengths) & np.isfinite(quantiles), np.minimum(quantiles, 1), largest), shape[:, 0]


def total_with_error(pointwise: Array) -> tuple[float, float]:
    """The sum, and its standard error."""
    spread = pointwise.std(ddof=1) if len(pointwise) > 1 else np.nan
    return float(pointwise.sum()), float(np.sqrt(len(pointwise)) * spread)
