"""What replicates should follow, from SciPy and closed forms."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Law:
    """Of each observation. The functions take values whose last axis runs over the observations."""

    cdf: Callable
    log_density: Callable
    mass: Callable = np.zeros_like  # of the very value

    def ranks(self, draws, rng):
        """Uniform in each column, if the draws follow the law."""
        return self.cdf(draws) - rng.random(draws.shape) * self.mass(draws)


@dataclass(frozen=True)
class Joint:
    """Of observations that are scored together. `summary` makes columns of them that follow `marginal`."""

    log_density: Callable
    summary: Callable
    marginal: object

    def ranks(self, draws, rng):
        return law(self.marginal).ranks(self.summary(draws).reshape(len(draws), -1), rng)


def law(given):
    if isinstance(given, Law | Joint):
        return given
    return Law(given.cdf, given.logpmf, given.pmf) if hasattr(given, "pmf") else Law(given.cdf, given.logpdf)


def table(probabilities, first=0):
    """A row of probabilities for each observation, or one for all."""
    rows = np.atleast_2d(probabilities)
    values = first + np.arange(rows.shape[1])

    def mass(y):
        return (rows * (values == y[..., None])).sum(axis=-1)

    return Law(lambda y: (rows * (values <= y[..., None])).sum(axis=-1), lambda y: np.log(mass(y)), mass)


def atom(value):
    return Law(lambda y: 1.0 * (y >= value), lambda y: np.where(y == value, 0, -np.inf), lambda y: 1.0 * (y == value))


def mixture(*weighted):
    weights, parts = weighted[::2], [law(each) for each in weighted[1::2]]

    def blend(measure):
        return lambda y: sum(weight * measure(part, y) for weight, part in zip(weights, parts))

    density = blend(lambda part, y: np.exp(part.log_density(y)))
    return Law(blend(lambda part, y: part.cdf(y)), lambda y: np.log(density(y)), blend(lambda part, y: part.mass(y)))


def truncated(frozen, above=-np.inf, up_to=np.inf):
    whole = law(frozen)

    def between(low, high):
        # The nearer tail keeps its digits.
        return np.where(frozen.cdf(low) > 0.5, frozen.sf(low) - frozen.sf(high), frozen.cdf(high) - frozen.cdf(low))

    kept = between(above, up_to)
    return Law(
        lambda y: between(above, np.clip(y, above, up_to)) / kept,
        lambda y: np.where((y > above) & (y <= up_to), whole.log_density(y) - np.log(kept), -np.inf),
        lambda y: whole.mass(y) / kept * ((y > above) & (y <= up_to)),
    )


def of_function(function, given):
    """Where an increasing function of the outcome has the distribution, and the density is that of the function."""
    inner = law(given)
    return Law(lambda y: inner.cdf(function(y)), lambda y: inner.log_density(function(y)))


def by_density(density, grid):
    """Integrated numerically."""
    heights = density(grid)
    area = np.append(0, np.cumsum(np.diff(grid) * (heights[1:] + heights[:-1]) / 2))
    return Law(lambda y: np.interp(y, grid, area), lambda y: np.log(density(y)))


def ordinal(frozen, eta, cuts):
    return table(np.diff(frozen.cdf(np.array([-np.inf, *cuts, np.inf]) - np.asarray(eta)[..., None])), first=1)


def rows_of(values, count):
    """Observations, with the first index running fastest → `count` rows."""
    return np.swapaxes(values.reshape(*values.shape[:-1], -1, count), -1, -2)


def normal_rows(means, covariance):
    means = np.atleast_2d(means)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))

    def summary(draws):
        white = (rows_of(draws, len(means)) - means) @ whitening.T
        # The scaled sum shows a wrong correlation.
        return np.concatenate([white, white.sum(axis=-1, keepdims=True) / np.sqrt(len(whitening))], axis=-1)

    errors = stats.multivariate_normal(cov=covariance)
    return Joint(lambda y: errors.logpdf(rows_of(y, len(means)) - means), summary, stats.norm())


def as_one(joint):
    """With one log likelihood for all."""
    return replace(joint, log_density=lambda y: np.sum(joint.log_density(y)))
