"""Calibrated p-values from scores that are standard normal in every draw of a right model.

A score's variance of 1 has two parts: what varies between draws, and what the data fix. The mean over the draws has
only the second part as its variance, so it is judged against 1 less the variance between draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ppc_cli.expr.value import Array
from ppc_cli.stats.health import ess_mean

# With less of its variance fixed by the data than this, the model fits a statistic by construction.
FITTED = 0.12
# Below this share, the mean over draws is too far from normal to be scaled up in full.
_LEAST_SHARE = 0.25
_FIRST_DIRECTION = 0.65  # of the level, where the first direction is the likeliest fault
_BATCHES = 10


@dataclass(frozen=True)
class Score:
    """A realized discrepancy. P-values are small where the data are high."""

    observed: Array  # in each draw
    degrees: int  # under the model it is χ² with these degrees of freedom; with 0, standard normal
    p_value: float
    mcse: float
    p_calibrated: float
    mcse_calibrated: float
    ess: float
    is_fitted: bool


def effective_draws(series: Array, chains: int) -> Array:
    """Of each column of draws × scores."""
    found = ess_mean(series.T.reshape(series.shape[1], chains, -1))
    return np.clip(np.nan_to_num(found, nan=len(series)), 2, len(series))


def _usable_share(between: Array, error: Array) -> Array:
    """The variance that the data fix, raised where the `error` of its estimate would make a score look larger."""
    least = _LEAST_SHARE
    # Where almost nothing is left, a mean that is not zero comes from the prior or from the approximation.
    share = np.maximum(1 - between, least + np.clip(least - (1 - between), 0, least))
    return share + np.minimum(error**2 / share, error)


def _plain(tails: Array, chains: int) -> tuple[float, float]:
    return float(tails.mean()), float(tails.std() / np.sqrt(effective_draws(tails[:, None], chains)[0]))


def _moments(scores: Array) -> tuple[Array, Array]:
    """The means and covariances of draws × scores: of all draws first, and then without each tenth of them."""
    batches = np.array_split(scores, _BATCHES)
    parts = (
        [len(each) for each in batches],
        [each.sum(axis=0) for each in batches],
        [each.T @ each for each in batches],
    )
    count, sums, products = (np.concatenate([[np.sum(each, axis=0)], np.sum(each, axis=0) - each]) for each in parts)
    means = sums / count[:, None]
    return means, (products - sums[:, :, None] * means[:, None, :]) / (count - 1)[:, None, None]


def _with_error(p_values: Array) -> tuple[float, float]:
    """The first p-value, and from the others its jackknife error, by way of the normal scale."""
    z = special.ndtri(np.clip(p_values, 1e-300, 1 - 1e-12))
    error = z[1:].std() * np.sqrt(_BATCHES - 1)
    return float(p_values[0]), float(special.ndtr(z[0] + 2 * error) - special.ndtr(z[0] - 2 * error)) / 4


def of_one(scores: Array, chains: int) -> Score:
    """For one standard normal score in each draw."""
    ess = float(effective_draws(scores[:, None], chains)[0])
    means, between = (each.ravel() for each in _moments(scores[:, None]))
    shares = _usable_share(between, between * np.sqrt(2 / ess)) + between / ess
    p_values = special.ndtr(-means / np.sqrt(shares))
    is_fitted = bool(1 - between[0] < FITTED and abs(means[0]) < 1)
    return Score(scores, 0, *_plain(special.ndtr(-scores), chains), *_with_error(p_values), ess, is_fitted)


def of_several(scores: Array, chains: int, *, favours_first: bool = False) -> Score:
    """For draws × a few independent standard normal scores. Directions that the model fits are left out."""
    ess = float(effective_draws(scores[:, :3], chains).min())
    means, covariances = _moments(scores)

    def joint(count: int) -> tuple[Array, int]:
        between, directions = np.linalg.eigh(covariances[:, :count, :count])
        along = np.einsum("bi,bij->bj", means[:, :count], directions)
        free = (1 - between > FITTED) | (np.abs(along) > 1)
        shares = _usable_share(between, between * np.sqrt(2 * count / ess)) + between / ess
        return special.chdtrc(np.maximum(free.sum(axis=1), 1), (free * along**2 / shares).sum(axis=1)), free[0].sum()

    count = scores.shape[1]
    p_values, free = joint(count)
    if favours_first and count > 1:
        least = np.minimum(joint(1)[0] / _FIRST_DIRECTION, p_values / (1 - _FIRST_DIRECTION))
        p_values = -np.expm1(-least)
    squares = np.square(scores).sum(axis=1)
    return Score(squares, count, *_plain(special.chdtrc(count, squares), chains), *_with_error(p_values), ess, not free)


class ManyScores:
    """Collects a score for each of many groups, a block of draws at a time. `excess` is their kurtosis less 3."""

    def __init__(self, draws: int, groups: int, excess: float = 0) -> None:
        self._draws, self._excess = draws, excess
        self._sums = np.zeros((3, _BATCHES, groups))
        self._squares: list[Array] = []
        self._sample: list[Array] = []

    @property
    def means(self) -> Array:
        return self._sums[1].sum(axis=0) / self._draws

    def add(self, scores: Array) -> None:
        done = sum(map(len, self._squares))
        batches = (done + np.arange(len(scores))) * _BATCHES // self._draws
        for batch in np.unique(batches):
            own = scores[batches == batch]
            self._sums[:, batch] += np.full(own.shape[1], len(own)), own.sum(axis=0), np.square(own).sum(axis=0)
        self._squares.append(np.square(scores).sum(axis=1))
        self._sample.append(scores[:, :: 1 + scores.shape[1] // 8])

    def score(self, chains: int) -> Score:
        squares, groups = np.concatenate(self._squares), self._sums.shape[2]
        ess = float(np.median(effective_draws(np.concatenate(self._sample), chains)))

        def judged(sums: Array) -> tuple[float, float]:
            means = sums[1] / sums[0]
            between = (sums[2] - sums[1] * means) / (sums[0] - 1)
            expected = 1 - between + between / ess
            level = max(expected.sum(), _LEAST_SHARE * groups / 2)
            variance = (2 + self._excess) * max(np.square(expected).sum(), level**2 / groups)
            # The level is itself estimated, and its error is shared by the groups.
            variance += 2 * np.square(between).sum() / ess
            scale = variance / (2 * level)
            return float(special.chdtrc(level / scale, np.square(means).sum() / scale)), float(expected.mean())

        everything = self._sums.sum(axis=1)
        whole, share = judged(everything)
        others = [judged(everything - self._sums[:, batch])[0] for batch in range(_BATCHES)]
        tails = special.chdtrc(groups, squares)
        return Score(
            squares,
            groups,
            *_plain(tails, chains),
            *_with_error(np.array([whole, *others])),
            ess,
            share < FITTED and whole > 0.01,
        )
