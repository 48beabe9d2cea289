"""Curves through data: densities, distribution functions and regressions."""

import numpy as np

from ppc_cli.expr.value import Array

_MOST_KNOTS = 200


def ecdf(values: Array, grid: Array) -> Array:
    return np.searchsorted(np.sort(values), grid, side="right") / len(values)


def bandwidth(values: Array) -> float:
    """Silverman's rule of thumb."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    spread = values.std()
    return float(0.9 * (min(spread, (upper - lower) / 1.34) or spread) * len(values) ** -0.2)


def density(values: Array, edges: Array, width: float, floor: bool, ceiling: bool) -> Array:
    """A Gaussian kernel density at the middle of equal bins, reflected at the ends that are bounds."""
    # Binned, since scipy.stats.gaussian_kde takes 0.1 s for each replicate of 18,000 values, and cannot reflect.
    step, bins = edges[1] - edges[0], len(edges) - 1
    scale = max(width / step, 1)
    reach = min(int(4 * scale) + 1, bins)
    # Values just beyond an open end still add to the density inside it.
    position = np.clip(np.floor((values - edges[0]) / step), -reach - 1, bins + reach).astype(int)
    counts = np.bincount(position + reach + 1, minlength=bins + 2 * reach + 2)[1:-1].astype(float)
    if floor:
        counts[:reach] = counts[reach : 2 * reach][::-1]
    if ceiling:
        counts[-reach - 1] += counts[-reach]
        counts[-reach:] = counts[-2 * reach : -reach][::-1]
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / scale) ** 2)
    return np.convolve(counts, kernel / kernel.sum(), mode="valid") / len(values) / step


def kaplan_meier(times: Array, is_event: Array, grid: Array) -> Array:
    """The product-limit estimate of survival. It is unknown after the last time, unless it has reached 0."""
    # scipy.stats has one, but takes 0.7 s to import.
    distinct, codes, counts = np.unique(times, return_inverse=True, return_counts=True)
    at_risk = np.cumsum(counts[::-1])[::-1]
    survival = np.append(1, np.cumprod(1 - np.bincount(codes, is_event) / at_risk))
    estimate = survival[np.searchsorted(distinct, grid, side="right")]
    return np.where((grid > distinct[-1]) & (estimate > 0), np.nan, estimate)


def _bins(x: Array, most: int) -> tuple[Array, Array, Array]:
    """Up to `most` bins of like size, which never part equal values: each entry's bin, their sizes and centres."""
    _, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(counts) > most:
        codes = np.unique((np.cumsum(counts) - counts) * most // len(x), return_inverse=True)[1][codes]
    sizes = np.bincount(codes)
    return codes, sizes, np.bincount(codes, x) / sizes


def binned_means(x: Array, y: Array) -> tuple[Array, Array, Array]:
    codes, sizes, centres = _bins(x, int(np.clip(np.sqrt(len(x)) / 1.5, 3, 25)))
    return centres, np.bincount(codes, y) / sizes, sizes


class Isotonic:
    """Increasing regressions of many responses on one x."""

    def __init__(self, x: Array) -> None:
        self._codes, self._sizes, self.x = _bins(x, _MOST_KNOTS)

    def fit(self, y: Array) -> Array:
        from scipy.optimize import isotonic_regression

        return isotonic_regression(np.bincount(self._codes, y) / self._sizes, weights=self._sizes).x
