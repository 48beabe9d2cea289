"""Statistics of draws × values, each put on the scale of a standard normal for independent normal values."""

import numpy as np
from scipy import special

from ppc_cli.expr.value import Array

MIN_VALUES = 8


def _standardised(values: Array) -> Array:
    deviations = values - values.mean(axis=1, keepdims=True)
    return deviations / np.sqrt(np.square(deviations).mean(axis=1, keepdims=True))


def from_skewed(score: Array, skewness: Array) -> Array:
    """A standardised score with this skewness, by Wilson and Hilferty's cube root."""
    step = np.where(np.abs(skewness) < 1e-6, 1e-6, skewness) / 6
    return (np.cbrt(1 + 3 * step * score) - 1) / step + step


def dispersion(values: Array) -> Array:
    count = values.shape[1]
    return from_skewed((np.square(values).sum(axis=1) - count) / np.sqrt(2 * count), np.array(np.sqrt(8 / count)))


def skewness(values: Array) -> Array:
    """D'Agostino (1970)."""
    n, standard = values.shape[1], _standardised(values)
    scaled = (standard * standard * standard).mean(axis=1) * np.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    kurtosis = 3 * (n**2 + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    width = np.sqrt(2 * (kurtosis - 1)) - 1
    return np.arcsinh(scaled * np.sqrt((width - 1) / 2)) / np.sqrt(np.log(width) / 2)


def kurtosis(values: Array) -> Array:
    """Anscombe and Glynn (1983)."""
    n = float(values.shape[1])
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    score = (np.square(np.square(_standardised(values))).mean(axis=1) - 3 * (n - 1) / (n + 1)) / np.sqrt(variance)
    skew = 6 * (n**2 - 5 * n + 2) / ((n + 7) * (n + 9)) * np.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    shape = 6 + 8 / skew * (2 / skew + np.sqrt(1 + 4 / skew**2))
    inner = np.maximum(1 + score * np.sqrt(2 / (shape - 4)), 1e-3)
    return (1 - 2 / (9 * shape) - np.cbrt((1 - 2 / shape) / inner)) / np.sqrt(2 / (9 * shape))


def _t_score(correlation: Array, count: int) -> Array:
    """The normal score of a correlation among `count` values."""
    tail = special.betainc((count - 2) / 2, 0.5, np.clip(1 - correlation**2, 1e-300, 1)) / 2
    return -np.sign(correlation) * special.ndtri(np.maximum(tail, 1e-300))


def outlier(values: Array) -> Array:
    """Grubbs's test of the farthest value."""
    count = values.shape[1]
    farthest = _t_score(np.abs(_standardised(values)).max(axis=1) / np.sqrt(count - 1), count)
    # The number of values beyond the farthest is nearly binomial, but never 2 where it is far.
    expected = 2 * count * special.ndtr(-farthest)
    return -special.ndtri(np.clip(-np.expm1(-expected - expected**2 / 2), 1e-300, 1 - 1e-4))


def correlation(values: Array, x: Array) -> Array:
    return _t_score(_standardised(values) @ _standardised(x[None])[0] / len(x), len(x))


def zeros(is_zero: Array, chance: Array) -> Array:
    """The score for zero inflation, from each row's `chance` of 0 in each draw."""
    # The floor keeps a few rows with almost no chance from deciding it.
    weights, spread = 1 / (chance + 0.05), chance * (1 - chance)
    variance = np.maximum((weights**2 * spread).sum(axis=1), 1.0)
    third = (weights**3 * spread * (1 - 2 * chance)).sum(axis=1)
    score = (weights * (is_zero - chance)).sum(axis=1) / np.sqrt(variance)
    skew = np.clip(third / variance**1.5, -2, 4)
    # Towards its short tail the cube root runs away, and the plain score is the safer.
    return np.where(score * skew > 0, from_skewed(score, skew), score + skew / 6)
