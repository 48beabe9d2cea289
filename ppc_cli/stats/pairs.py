"""Calibration without refits: two replicates of each draw show how far the fit has moved towards the data.

With a, b and c the normal scores of T for the data and the two replicates, σ² = var(b - c) / 2 is the noise given the
parameters, and v = cov(a - b, a - c) is what varies with them. The mean of a - b has the variance σ² - v.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ppc_cli.expr.value import Array
from ppc_cli.stats.pvalues import MIN_DEFINED
from ppc_cli.stats.ranks import normal_scores
from ppc_cli.stats.redundancy import explained
from ppc_cli.stats.scores import FITTED

_LEAST_SHARE = 0.1
_SHARE_DRIFT = 0.1
_MOST_TIES = 0.25
_BATCHES = 20


@dataclass(frozen=True)
class Shrinkage:
    """For each row of results."""

    share: Array  # (σ² - v) / (σ² + v): the variance of the plain p-value's normal score under the model
    error: Array
    is_fitted: Array


@np.errstate(all="ignore")
def shrinkage(observed: Array, first: Array, second: Array) -> Shrinkage:
    """Each is rows × draws; `observed` may have one column. The share is 1 where the method does not apply."""
    usable = ~(np.isnan(first) | np.isnan(second) | np.isnan(observed))
    is_usable = (usable.mean(axis=1) > 0.9) & (usable.sum(axis=1) >= MIN_DEFINED)
    fill = np.nan_to_num(np.nanmedian(np.where(is_usable[:, None], first, 0), axis=1, keepdims=True))
    first, second = (np.where(usable, each, fill) for each in (first, second))
    b, c = np.split(normal_scores(np.hstack([first, second])), 2, axis=1)
    a = np.zeros_like(b) if observed.shape[1] == 1 else _placed(np.where(usable, observed, fill), first, b)
    noise = np.square(b - c) / 2
    left, right = (each - each.mean(axis=1, keepdims=True) for each in (a - b, a - c))
    total = noise.mean(axis=1) + (left * right).mean(axis=1)
    share = (noise - left * right).mean(axis=1) / total
    # Each draw's part in the share, in batches that allow for slow chains.
    parts = (noise - left * right - share[:, None] * (noise + left * right)) / total[:, None]
    batches = np.array([each.mean(axis=1) for each in np.array_split(parts, _BATCHES, axis=1)])
    error = batches.std(axis=0, ddof=1) / np.sqrt(_BATCHES)
    is_usable &= np.isfinite(share) & ((first == second).mean(axis=1) < _MOST_TIES)
    return Shrinkage(np.where(is_usable, share, 1), np.where(is_usable, error, 0), is_usable & (share < FITTED))


@np.errstate(all="ignore")
def shrinkage_by_regression(replicated: Array, parameters: Array, effective_draws: Array) -> Shrinkage:
    """For plain statistics, as rows × draws, where the posterior is so narrow that they are linear in the parameters.

    Two replicates would then correlate by the R² of one on draws × parameters, so the second is not needed.
    """
    scores, half = normal_scores(np.nan_to_num(replicated)), replicated.shape[1] // 2
    has_ties = (replicated[:, :half] == replicated[:, half : 2 * half]).mean(axis=1) >= _MOST_TIES
    fit = explained(scores.T, parameters).clip(0)
    error = 4 * np.sqrt((fit + parameters.shape[1] / effective_draws) / effective_draws) * (1 - fit)
    is_usable = np.isfinite(error) & ~has_ties & ~np.isnan(replicated).any(axis=1)
    return Shrinkage(
        np.where(is_usable, 1 - 2 * fit, 1), np.where(is_usable, error, 0), is_usable & (1 - 2 * fit < FITTED)
    )


def _placed(values: Array, reference: Array, scores: Array) -> Array:
    """The values on the scale that turns the reference into its scores."""
    order = np.argsort(reference, axis=1)
    return np.array([np.interp(row, x[by], y[by]) for row, x, y, by in zip(values, reference, scores, order)])


@np.errstate(all="ignore")
def calibrated(p_value: Array, mcse: Array, draws: Array, found: Shrinkage) -> tuple[Array, Array]:
    """The calibrated p-value and its Monte Carlo error."""
    # A share that chance can explain would only add noise.
    share = np.where(found.share > 1 - 2 * found.error, 1, np.maximum(found.share, _LEAST_SHARE))
    share = np.minimum(share + np.minimum(found.error**2 / share, found.error), 1)
    z = special.ndtri(np.clip(p_value, 0.5 / draws, 1 - 0.5 / draws))
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    # The p-value's own error is part of its spread under the model, which matters with slow chains.
    own_error = np.minimum(np.maximum(mcse, 0.5 / draws) / density, 1)
    slowness = np.maximum(mcse**2 - p_value * (1 - p_value) / draws, 0) / density**2
    scaled = z / np.sqrt(share + np.minimum(slowness, 1))
    error = np.hypot(own_error / np.sqrt(share), scaled * found.error / (2 * share))
    # Other data would give another share. A small one is a difference of large terms, so its score has heavy tails.
    degrees = 2 * np.square(share / np.maximum(_SHARE_DRIFT * (1 - share), 1e-4))
    below, own, above = (special.stdtr(np.maximum(degrees, 4), scaled + step * error) for step in (-2, 0, 2))
    return own, (above - below) / 4
