"""One number from many. Matrices are flattened, and a missing entry gives a missing result."""

from functools import partial

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr.registry import Flat, Raw, Sorted, function, same_length
from ppc_cli.expr.value import Array, Value

summary = partial(function, "Summaries")


def centred(x: Array) -> Array:
    # Subtracting an entry first leaves constant data exactly zero, so their shape statistics are undefined.
    shifted = x - x[:, :1]
    shifted -= mean(shifted)[:, None]
    return shifted


def inner(a: Array, b: Array) -> Array:
    return np.vecdot(a, b)


def quantiles(ordered: Array, *probabilities: float) -> Array:
    """R's type 7 quantiles of sorted rows, as probabilities × rows."""
    count = ordered.shape[1]
    if count == 0:
        return np.full((len(probabilities), len(ordered)), np.nan)
    position = 1 + (count - 1) * np.array(probabilities)
    low, high = ordered[:, np.floor(position).astype(int) - 1], ordered[:, np.ceil(position).astype(int) - 1]
    weight = position % 1
    with np.errstate(invalid="ignore"):
        between = np.where(low == high, low, (1 - weight) * low + weight * high)
    return np.where(np.isnan(ordered[:, -1:]), np.nan, between).T


@summary()
def mean(x: Flat) -> Array:
    """The arithmetic mean; of a condition, the share for which it holds."""
    return x.sum(axis=1) / x.shape[1]


@summary()
def sum_(x: Flat) -> Array:
    """The total; of a condition, the number for which it holds."""
    return x.sum(axis=1)


@summary()
def min_(x: Flat) -> Array:
    """The smallest value."""
    return x.min(axis=1) if x.shape[1] else np.array([np.nan])


@summary()
def max_(x: Flat) -> Array:
    """The largest value."""
    return x.max(axis=1) if x.shape[1] else np.array([np.nan])


@summary()
def median(x: Sorted) -> Array:
    """quantile(x, 0.5)."""
    return quantiles(x, 0.5)[0]


@summary()
def var(x: Flat) -> Array:
    """The variance, sum((x - mean(x))^2) / (n - 1)."""
    deviations = centred(x)
    return inner(deviations, deviations) / max(x.shape[1] - 1, 0)


@summary()
def sd(x: Flat) -> Array:
    """sqrt(var(x))."""
    return np.sqrt(var(x))


@summary()
def quantile(x: Sorted, p: Raw) -> Array:
    """R's type 7 quantile: the sorted values, interpolated at position 1 + (n - 1) p. p may be a vector."""
    probabilities = p.shared().flat[0]
    if (outside := probabilities[~((probabilities >= 0) & (probabilities <= 1))]).size:
        raise InputError(f"the probability is {outside[0]:g}. It must be from 0 to 1, as in quantile(y, 0.9).")
    result = quantiles(x, *probabilities)
    return result.T if p.shape else result[0]


@summary()
def iqr(x: Sorted) -> Array:
    """quantile(x, 0.75) - quantile(x, 0.25)."""
    lower, upper = quantiles(x, 0.25, 0.75)
    return upper - lower


@summary()
def mad(x: Sorted) -> Array:
    """1.4826 median(abs(x - median(x))), as in R."""
    return 1.4826 * median(np.sort(np.abs(x - median(x)[:, None]), axis=1))


@summary()
def skewness(x: Flat) -> Array:
    """m3 / m2^1.5, where mk is mean((x - mean(x))^k)."""
    deviations = centred(x)
    squares = deviations * deviations
    return inner(squares, deviations) / x.shape[1] / mean(squares) ** 1.5


@summary()
def kurtosis(x: Flat) -> Array:
    """The excess kurtosis, m4 / m2^2 - 3: near 0 for normal data."""
    squares = np.square(centred(x))
    return inner(squares, squares) / x.shape[1] / mean(squares) ** 2 - 3


@summary()
def cor(a: Flat, b: Flat) -> Array:
    """Pearson's correlation."""
    same_length(a, b)
    a, b = centred(a), centred(b)
    return inner(a, b) / np.sqrt(inner(a, a)) / np.sqrt(inner(b, b))


@summary()
def length(x: Raw) -> Value:
    """The number of values."""
    return Value.of(x.size)
