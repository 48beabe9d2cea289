"""Well-known discrepancies."""

from functools import partial

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr.functions import summaries
from ppc_cli.expr.functions.levels import once_per_value, sites_of
from ppc_cli.expr.functions.summaries import centred, inner, quantiles
from ppc_cli.expr.registry import Flat, Raw, Shared, Sorted, Vector, function, same_length
from ppc_cli.expr.value import Array, Value

MAX_SITES = 5000
check = partial(function, "Checks")


@check()
def zeros(y: Raw) -> Array:
    """The share of values that are 0."""
    return summaries.mean(y.flat == 0 if y.missing is None else 1 - np.abs(np.sign(y.flat)))


@check()
def dispersion(y: Flat) -> Array:
    """var(y) / mean(y): near 1 for Poisson counts with a common mean."""
    return summaries.var(y) / summaries.mean(y)


@check()
def asymmetry(y: Sorted) -> Array:
    """(q90 + q10 - 2 q50) / (q90 - q10), from the quantiles of y: 0 if symmetric, up to 1 if right-skewed."""
    lower, middle, upper = quantiles(y, 0.1, 0.5, 0.9)
    return ((upper - middle) - (middle - lower)) / (upper - lower)


@check(paired=True)
def odds_ratio(event: Flat, in_a: Flat, in_b: Flat) -> Array:
    """The odds of the event where `in_a` holds, divided by its odds where `in_b` holds. All three are 0/1."""
    for indicator in (event, in_a, in_b):
        if (wrong := indicator[(indicator != 0) & (indicator != 1) & ~np.isnan(indicator)]).size:
            raise InputError(f"an argument has the value {wrong[0]:g}. Give conditions, such as smoking == 2.")

    def odds(inside: Array) -> Array:
        return (event * inside).sum(axis=1) / ((1 - event) * inside).sum(axis=1)

    return odds(in_a) / odds(in_b)


@check(paired=True)
def chi_square(y: Flat, mean: Flat, variance: Flat) -> Array:
    """sum((y - mean)^2 / variance)."""
    return (np.square(y - mean) / variance).sum(axis=1)


@check(paired=True)
def freeman_tukey(y: Flat, mean: Flat) -> Array:
    """sum((sqrt(y) - sqrt(mean))^2)."""
    return np.square(np.sqrt(y) - np.sqrt(mean)).sum(axis=1)


@once_per_value
def _inverse_distances(x1: Value, x2: Value) -> tuple[Array, float]:
    """The weights between sites, and their total over pairs of observations."""
    from scipy.spatial.distance import cdist

    sites = sites_of(x1, x2)
    if len(sites.values) > MAX_SITES:
        raise InputError(
            f"there are {len(sites.values):,} sites, and the limit is {MAX_SITES:,}. "
            "Round the coordinates, or use spatial_autocorr()."
        )
    weights = cdist(sites.values, sites.values)
    np.reciprocal(weights, out=weights)
    np.fill_diagonal(weights, 0)
    return weights, sites.counts @ weights @ sites.counts


@check()
def morans_i(y: Vector, x1: Shared, x2: Shared) -> Array:
    """Moran's I, n sum(w[i, j] d[i] d[j]) / (sum(w) sum(d^2)), with d = y - mean(y) and w = 1 / distance;
    w is 0 within a site. Its time grows with the square of the number of sites."""
    same_length(y, x1, x2)
    weights, total = _inverse_distances(x1, x2)
    deviations = centred(y)
    by_site = sites_of(x1, x2).sums(deviations)
    return y.shape[1] * inner(by_site @ weights, by_site) / total / inner(deviations, deviations)
