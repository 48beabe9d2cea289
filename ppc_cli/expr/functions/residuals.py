"""Checks of residuals. Each replicate gets its residuals exactly as the data do, so these are ordinary stats.

A fit pulls the data's residuals towards zero and not the replicates', so less structure than in the
replicates is no sign of misfit. Most of these checks are therefore one-sided.
"""

from functools import partial
from typing import Any

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr.functions import summaries
from ppc_cli.expr.functions.elementwise import normal_cdf
from ppc_cli.expr.functions.inputs import orthonormal_polynomials
from ppc_cli.expr.functions.levels import coordinates, levels_of, once_per_value, sites_of
from ppc_cli.expr.functions.summaries import centred, inner
from ppc_cli.expr.registry import Flat, Raw, Shared, Sorted, Vector, function, same_length
from ppc_cli.expr.value import Array, Value

NEIGHBOURS = 6
_OUTLYING = 2.807033768343811  # Φ⁻¹(0.9975)
_UNDEFINED = np.array([np.nan])
view = partial(function, "Residuals", on_all_rows=True)
one_sided = partial(function, "Residual checks", tail="upper")


@view(reads=("residuals",))
def pit(scores: Raw) -> Array:
    """Each value's position, from 0 to 1, in its predictive distribution. Ties are broken at random."""
    return normal_cdf(scores.data)


@view(reads=("residuals",))
def residuals(scores: Raw) -> Value:
    """Quantile residuals: the standard normal quantile of pit(y)."""
    return scores


@view(reads=("fitted",))
def fitted(means: Raw) -> Value:
    """Each observation's predictive mean."""
    return means


@view(reads=("pearson",))
def pearson(scores: Raw) -> Value:
    """(y - fitted(y)) / the predictive standard deviation."""
    return scores


@one_sided(reads=("residuals", "parameter_share"))
def uniformity(scores: Sorted, parameter_share: Flat) -> Array:
    """The Kolmogorov-Smirnov distance of pit(y) from uniform, at up to 400 ranks, after removing as much
    shift and change of scale as fitting the parameters can cause."""
    count = scores.shape[1]
    if count < 3:
        return _UNDEFINED
    share = min(parameter_share.item(0), 0.9)
    noise = 3 * np.sqrt(2 / count) if share else 0.0
    shift = np.clip(summaries.mean(scores), -noise, noise)
    shrinkage = np.sqrt((1 - share) / (1 + share))
    scale = np.clip(summaries.sd(scores), shrinkage * np.exp(-noise / 2), np.exp(noise / 2))
    ranks = np.linspace(0, count - 1, min(count, 400)).round().astype(int)
    positions = normal_cdf((scores[:, ranks] - shift[:, None]) / scale[:, None])
    return np.abs(positions - (ranks + 0.5) / count).max(axis=1) + 0.5 / count


@one_sided(reads=("residuals",))
def outliers(scores: Flat) -> Array:
    """The number of values outside their central 99.5% predictive interval."""
    return np.count_nonzero(np.abs(scores) > _OUTLYING, axis=1)


@one_sided(reads=("pearson", "level"))
def overdispersion(scores: Flat, level: Flat) -> Array:
    """var(pearson(y)): near 1 where the model's spread is right. Counts vary more when they are higher, so
    for them it is divided by (1 + sum(y)) / (1 + sum(fitted(y))), over all rows."""
    return summaries.var(scores) / level[:, 0]


@one_sided(reads=("outcome", "zero_share", "fitted", "precision"))
def zero_inflation(y: Flat, zero_share: Flat, mean: Flat, precision: Flat) -> Array:
    """Observed zeros over expected zeros: near 1 where the model is right. A row whose predictive chance of 0 is
    p weighs 1 / (p + 0.02), and the zeros that a lower mean would explain are taken off."""
    # The score test for zero inflation. The floor keeps a few rows with p near 0 from deciding it.
    weights = 1 / (zero_share + 0.02)
    slopes = weights * zero_share * mean * precision**2
    return (inner(1.0 * (y == 0), weights) + inner(y - mean, slopes)) / inner(zero_share, weights)


@once_per_value
def _smooth_basis(x: Value) -> Array:
    """Entries × up to 3 orthonormal curves. Far values are pulled in, so that a few rows cannot decide."""
    points = coordinates(x)[:, 0]
    pulled = np.clip(points, *np.quantile(points, [0.01, 0.99], method="nearest")) if len(points) else points
    points = pulled if np.unique(pulled).size > 1 else points
    degree = min(len(np.unique(points)) - 1, 3)
    return orthonormal_polynomials(points, degree) if degree > 0 else np.zeros((len(points), 0))


def _explained(scores: Array, basis: Array) -> Array:
    """The multiple correlation of the scores with orthonormal columns."""
    if not basis.shape[1]:
        return _UNDEFINED
    deviations, parts = centred(scores), scores @ basis
    return np.sqrt(inner(parts, parts) / inner(deviations, deviations))


@one_sided(reads=("misses",))
def trend(scores: Vector, x: Shared) -> Array:
    """The multiple correlation of the residuals with a cubic in x. For a predictor that the model lacks."""
    same_length(scores, x)
    return _explained(scores, _smooth_basis(x))


@one_sided(reads=("misses",))
def curvature(scores: Vector, x: Shared) -> Array:
    """trend(y, x) without the straight line. For a predictor that the model has."""
    same_length(scores, x)
    return _explained(scores, _smooth_basis(x)[:, 1:])


@one_sided(reads=("misses",))
def group_differences(scores: Vector, g: Shared) -> Array:
    """The share of the residuals' variance that lies between the levels of g."""
    same_length(scores, g)
    levels = levels_of(g)
    if not 1 < len(levels.counts) < scores.shape[1]:
        return _UNDEFINED
    deviations = centred(scores)
    sums = levels.sums(deviations)
    return inner(sums, sums / levels.counts) / inner(deviations, deviations)


def _site_scores(scores: Array, *axes: Value) -> Array:
    """One residual a site, with the same variance however many rows share the site."""
    same_length(scores, *axes)
    sites = sites_of(*axes)
    return sites.sums(centred(scores)) / np.sqrt(sites.counts)


@one_sided(reads=("misses",))
def temporal_autocorr(scores: Vector, time: Shared, series: Shared = None) -> Array:  # type: ignore[assignment]
    """The correlation of the residuals at consecutive times, within each level of `series` if it is given.
    Rows at the same time are pooled."""
    axes = (time,) if series is None else (_codes(series), time)
    pooled = _site_scores(scores, *axes)
    keys = sites_of(*axes).values[:, :-1]
    earlier = np.flatnonzero((keys[1:] == keys[:-1]).all(axis=1))
    if len(earlier) < 2:
        return _UNDEFINED
    return inner(pooled[:, earlier], pooled[:, earlier + 1]) / len(earlier) / summaries.mean(pooled**2)


@once_per_value
def _codes(series: Value) -> Value:
    return Value.of(levels_of(series).codes)


@once_per_value
def nearest_sites(x1: Value, x2: Value) -> Any:
    from scipy.spatial import KDTree

    sites = sites_of(x1, x2).values
    if not np.isfinite(np.square(sites).sum()):
        raise InputError("the coordinates are too large.")
    return KDTree(sites).query(sites, min(NEIGHBOURS, len(sites) // 2) + 1)[1][:, 1:]


@one_sided(reads=("misses",))
def spatial_autocorr(scores: Vector, x1: Shared, x2: Shared) -> Array:
    """Moran's I of the residuals, with each site's 6 nearest sites as its neighbours. Rows at the same site
    are pooled."""
    pooled = _site_scores(scores, x1, x2)
    if pooled.shape[1] < 4:
        return _UNDEFINED
    neighbours = nearest_sites(x1, x2)
    around = sum(np.take(pooled, nearest, axis=1) for nearest in neighbours.T) / neighbours.shape[1]
    return inner(pooled, around) / inner(pooled, pooled)
