"""Replicates for programs that generate none. The arguments are Stan's; invalid ones give NaN."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ppc_cli.expr.registry import Numbers, function
from ppc_cli.expr.value import Array

MAX_RATE = 2.0**30
replicate = partial(function, "Replicates", paired=True, random=True)


@dataclass(frozen=True)
class Dice:
    rng: np.random.Generator
    draws: int
    shape: tuple[int, ...]  # of the outcome

    def roll(self, sample: Callable[..., Array], valid: Array, *args: Array) -> Array:
        for arg in args:
            valid = valid & np.isfinite(arg)
        size = (self.draws, *(valid.shape[1:] or self.shape))
        spread = (..., *(None,) * (len(size) - valid.ndim))
        safe = (np.where(valid, arg, 1)[spread] for arg in args)
        return np.where(valid[spread], sample(*safe, size=size), np.nan)


@replicate()
def normal_rng(mu: Numbers, sigma: Numbers, *, dice: Dice) -> Array:
    """Normal, with mean mu and standard deviation sigma."""
    return dice.roll(dice.rng.normal, sigma > 0, mu, sigma)


@replicate()
def student_t_rng(nu: Numbers, mu: Numbers, sigma: Numbers, *, dice: Dice) -> Array:
    """mu + sigma t, where t has nu degrees of freedom."""

    def sample(nu: Array, mu: Array, sigma: Array, size: tuple[int, ...]) -> Array:
        return mu + sigma * dice.rng.standard_t(nu, size)

    return dice.roll(sample, (nu > 0) & (sigma > 0), nu, mu, sigma)


@replicate()
def lognormal_rng(mu: Numbers, sigma: Numbers, *, dice: Dice) -> Array:
    """exp(normal_rng(mu, sigma))."""
    return np.exp(normal_rng(mu, sigma, dice=dice))


@replicate()
def gamma_rng(alpha: Numbers, beta: Numbers, *, dice: Dice) -> Array:
    """Gamma, with shape alpha and rate beta."""
    return dice.roll(dice.rng.gamma, (alpha > 0) & (beta > 0), alpha, 1 / beta)


@replicate()
def bernoulli_rng(theta: Numbers, *, dice: Dice) -> Array:
    """1 with probability theta, and otherwise 0."""
    return dice.roll(lambda p, size: dice.rng.random(size) < p, (theta >= 0) & (theta <= 1), theta)


@replicate()
def binomial_rng(N: Numbers, theta: Numbers, *, dice: Dice) -> Array:
    """The successes in N trials with probability theta."""
    valid = (N >= 0) & (N < 2**31) & (N % 1 == 0) & (theta >= 0) & (theta <= 1)
    return dice.roll(lambda n, p, size: dice.rng.binomial(n.astype(int), p, size), valid, N, theta)


@replicate()
def poisson_rng(rate: Numbers, *, dice: Dice) -> Array:
    """Poisson, with a mean below 2^30."""
    return dice.roll(dice.rng.poisson, (rate >= 0) & (rate < MAX_RATE), rate)


@replicate()
def neg_binomial_2_rng(mu: Numbers, phi: Numbers, *, dice: Dice) -> Array:
    """Negative binomial, with mean mu and variance mu + mu^2 / phi."""
    return poisson_rng(gamma_rng(phi, phi / mu, dice=dice), dice=dice)
