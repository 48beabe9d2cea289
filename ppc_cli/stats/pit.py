"""The probability integral transform: where each observation falls among its replicates."""

from functools import lru_cache

import numpy as np
from scipy.special import bdtr, ndtri

from ppc_cli.expr.value import Array
from ppc_cli.stats.ranks import tie_runs, unsort

_BAND_SIMULATIONS = 2000


def randomised_pit(below: Array, ties: Array, draws: int, uniform: Array) -> Array:
    """Exactly uniform if the observation is exchangeable with its replicates."""
    return (below + uniform * (ties + 1)) / (draws + 1)


def quantile_residuals(stacked: Array, first_pit: Array, rng: np.random.Generator) -> Array:
    """The normal quantile of the PIT of each entry of observations × (1 + draws), within its row."""
    count, order = stacked.shape[1], np.argsort(stacked, axis=1)
    below, through = tie_runs(np.sort(stacked, axis=1))
    ranks = below + (rng.random(stacked.shape) * (through - below)).astype(np.int32)
    # A rank has one score, so that chance within the last one cannot pose as a heavy tail.
    scores = unsort(rank_scores(count)[ranks], order)
    scores[:, 0] = rank_scores(count)[np.minimum(first_pit * count, count - 1).astype(int)]
    return scores


@lru_cache(4)
def rank_scores(count: int) -> Array:
    return ndtri((np.arange(count) + 0.5) / count)


def ecdf_grid(count: int) -> Array:
    points = min(max(count, 2), 100)
    return np.arange(1, points) / points


@lru_cache(64)
def ecdf_band(count: int, level: float = 0.95) -> tuple[Array, Array]:
    """Limits on ecdf_grid(count) that the ECDF of uniform values stays within everywhere, with probability
    `level`: binomial limits whose pointwise level is found by simulation (Säilynoja et al. 2022)."""
    grid = ecdf_grid(count)
    reach = int(4 * np.sqrt(count)) + 10
    first = np.maximum(np.round(count * grid).astype(int) - reach, 0)
    # The binomial distribution function, over a run of counts that holds all but a negligible share of the mass.
    cdfs = bdtr(np.minimum(first[:, None] + np.arange(2 * reach + 1), count), count, grid[:, None])
    cells = np.diff(grid, prepend=0, append=1)
    simulated = np.random.default_rng(count).multinomial(count, cells, _BAND_SIMULATIONS).cumsum(axis=1)
    offsets, points = simulated[:, :-1] - first, np.arange(len(grid))
    at_or_above = np.where(offsets > 0, 1 - cdfs[points, offsets - 1], 1)
    half_gamma = np.quantile(np.minimum(cdfs[points, offsets], at_or_above).min(axis=1), 1 - level)
    lower = first + (cdfs < half_gamma).sum(axis=1)
    upper = first + (cdfs < 1 - half_gamma).sum(axis=1)
    return lower / count, upper / count
