"""R-hat and effective sample sizes (Vehtari et al. 2021), for many variables at once.

Arrays are variables × chains × draws. A variable that is constant, or has a NaN, gets NaN.
arviz-stats takes 3.5 times as long (200 variables of 4,000 draws).
"""

import numpy as np

from ppc_cli.expr.functions.summaries import quantiles
from ppc_cli.expr.value import Array
from ppc_cli.stats.ranks import normal_scores

MIN_DRAWS = 8


def _halves(draws: Array) -> Array:
    half = draws.shape[2] // 2
    return np.concatenate([draws[:, :, :half], draws[:, :, draws.shape[2] - half :]], axis=1)


def _ranked(halves: Array) -> Array:
    return normal_scores(halves.reshape(len(halves), -1)).reshape(halves.shape)


def _rhat(halves: Array) -> Array:
    count = halves.shape[2]
    within = halves.var(axis=2, ddof=1).mean(axis=1)
    between = halves.mean(axis=2).var(axis=1, ddof=1)
    return np.sqrt((count - 1) / count + between / within)


def _ess(halves: Array) -> Array:
    """Geyer's initial monotone sequence estimator."""
    variables, chains, count = halves.shape
    means = halves.mean(axis=2, keepdims=True)
    padded = 1 << (2 * count - 1).bit_length()
    spectrum = np.fft.rfft(halves - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    autocovariance = np.fft.irfft(power, padded)[:, :count] / count
    within = autocovariance[:, :1] * count / (count - 1)
    rho = 1 - (within - autocovariance) / (autocovariance[:, :1] + means.var(axis=1, ddof=1))
    rho[:, 0] = 1

    pair_count = (count - 1) // 2
    even = rho[:, : 2 * pair_count : 2]
    pairs = even + rho[:, 1 : 2 * pair_count : 2]
    ends = pairs <= 0
    ends[:, -1] = True
    last = np.argmax(ends, axis=1)
    kept = np.where(np.arange(pair_count) < last[:, None], np.minimum.accumulate(pairs, axis=1), 0)
    at_last = (np.arange(variables), last)
    remainder = np.where(pairs[at_last] >= 0, even[at_last], np.maximum(even[at_last], 0))
    total = chains * count
    return total / np.maximum(2 * kept.sum(axis=1) - 1 + remainder, 1 / np.log10(total))


def _where_defined(result: Array, draws: Array) -> Array:
    return np.where(draws.min(axis=(1, 2)) < draws.max(axis=(1, 2)), result, np.nan)


@np.errstate(all="ignore")
def ess_mean(draws: Array) -> Array:
    if draws.shape[2] < MIN_DRAWS:
        return np.full(len(draws), np.nan)
    return _where_defined(_ess(_halves(draws.astype(float))), draws)


@np.errstate(all="ignore")
def diagnose(draws: Array) -> tuple[Array, Array, Array]:
    """R-hat, bulk ESS and tail ESS."""
    if draws.shape[2] < MIN_DRAWS:
        return (np.full(len(draws), np.nan),) * 3
    halves = _halves(draws)
    ordered = np.sort(draws.reshape(len(draws), -1), axis=1)
    low, median, high = quantiles(ordered, 0.05, 0.5, 0.95)[:, :, None, None]
    ranked = _ranked(halves)
    rhat = np.fmax(_rhat(ranked), _rhat(_ranked(np.abs(halves - median))))
    tail = np.fmin(ess_mean(draws <= low), ess_mean(draws <= high))
    return _where_defined(rhat, draws), _where_defined(_ess(ranked), draws), _where_defined(tail, draws)
