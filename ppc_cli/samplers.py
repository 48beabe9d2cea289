"""The distributions that NumPy works with too. Parameters are Stan's; a vector of them has the last axis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

MAX_RATE = 2.0**30
_LOG_ROOT_TAU = np.log(2 * np.pi) / 2
Size = tuple[int, ...]


@dataclass(frozen=True)
class Sampler:
    doc: str
    is_valid: Callable[..., Any]
    draw: Callable[..., Any]  # of a generator, a size and the parameters
    cdf: Callable[..., Any]  # of a value in the support, and the parameters
    log_density: Callable[..., Any]  # likewise


def _normal(y: Any, mu: Any, sigma: Any) -> Any:
    return -np.square((y - mu) / sigma) / 2 - (np.log(sigma) + _LOG_ROOT_TAU)


def _student_t(y: Any, nu: Any, mu: Any, sigma: Any) -> Any:
    constant = special.betaln(nu / 2, 0.5) + np.log(nu) / 2 + np.log(sigma)
    return -(nu + 1) / 2 * np.log1p(np.square((y - mu) / sigma) / nu) - constant


def _draw_skew_normal(rng: np.random.Generator, size: Size, xi: Any, omega: Any, alpha: Any) -> Any:
    return xi + omega * (alpha * np.abs(rng.standard_normal(size)) + rng.standard_normal(size)) / np.hypot(1, alpha)


def _draw_poisson(rng: np.random.Generator, size: Size, rate: Any) -> Any:
    return np.where(rate < MAX_RATE, rng.poisson(np.fmin(rate, MAX_RATE), size), np.nan)


def _negative_binomial(y: Any, mu: Any, phi: Any) -> Any:
    return -special.betaln(y + 1, phi) - np.log(y + phi) - phi * np.log1p(mu / phi) - special.xlog1py(y, phi / mu)


def _log_choose(n: Any, y: Any) -> Any:
    return -np.log1p(n) - special.betaln(n - y + 1, y + 1)


def _beta_binomial(y: Any, n: Any, alpha: Any, beta: Any) -> Any:
    return _log_choose(n, y) + special.betaln(y + alpha, n - y + beta) - special.betaln(alpha, beta)


def _beta_binomial_cdf(y: Any, n: Any, alpha: Any, beta: Any) -> Any:
    """Each probability follows from the one before it."""
    log_mass = _beta_binomial(0, n, alpha, beta)
    total = np.exp(log_mass) + 0 * y
    for k in range(int(np.max(y))):
        left = np.maximum(n - k, 1)
        log_mass = log_mass + np.log(left * (k + alpha) / ((k + 1) * (left - 1 + beta)))
        total += np.exp(log_mass) * (k < y)
    return np.minimum(total, 1)


def _entry(values: Any, position: Any) -> Any:
    """Of the last axis, counted from 0."""
    shape = np.broadcast_shapes(values.shape[:-1], np.shape(position))
    spread = np.broadcast_to(values, (*shape, values.shape[-1]))
    return np.take_along_axis(spread, np.broadcast_to(position, shape).astype(int)[..., None], axis=-1)[..., 0]


def _cutpoint(c: Any, number: Any) -> Any:
    ends = np.full((*c.shape[:-1], 1), np.inf)
    return _entry(np.concatenate([-ends, c, ends], axis=-1), number)


def _ordered_logistic(y: Any, eta: Any, c: Any) -> Any:
    low, high = _cutpoint(c, y - 1), _cutpoint(c, y)
    return special.log_expit(high - eta) + special.log_expit(eta - low) + np.log(-np.expm1(low - high))


def _categorical_cdf(y: Any, beta: Any) -> Any:
    return np.where(y < 1, 0, _entry(special.softmax(beta, axis=-1).cumsum(axis=-1), np.maximum(y, 1) - 1))


def _are_trials(n: Any) -> Any:
    return (n >= 0) & (n < 2**31) & (n % 1 == 0)


SAMPLERS = {
    "normal": Sampler(
        "Normal, with mean mu and standard deviation sigma.",
        lambda mu, sigma: sigma > 0,
        lambda rng, size, mu, sigma: mu + sigma * rng.standard_normal(size),
        lambda y, mu, sigma: special.ndtr((y - mu) / sigma),
        _normal,
    ),
    "student_t": Sampler(
        "mu + sigma t, where t has nu degrees of freedom.",
        lambda nu, mu, sigma: (nu > 0) & (sigma > 0),
        lambda rng, size, nu, mu, sigma: mu + sigma * rng.standard_t(nu, size),
        lambda y, nu, mu, sigma: special.stdtr(nu, (y - mu) / sigma),
        _student_t,
    ),
    "skew_normal": Sampler(
        "Skew normal, with location xi, scale omega and shape alpha.",
        lambda xi, omega, alpha: omega > 0,
        _draw_skew_normal,
        lambda y, xi, omega, alpha: special.ndtr((y - xi) / omega) - 2 * special.owens_t((y - xi) / omega, alpha),
        lambda y, xi, omega, alpha: _normal(y, xi, omega) + special.log_ndtr(alpha * (y - xi) / omega) + np.log(2),
    ),
    "lognormal": Sampler(
        "exp(normal_rng(mu, sigma)).",
        lambda mu, sigma: sigma > 0,
        lambda rng, size, mu, sigma: np.exp(rng.normal(mu, sigma, size)),
        lambda y, mu, sigma: special.ndtr((np.log(np.maximum(y, 0)) - mu) / sigma),
        lambda y, mu, sigma: _normal(np.log(y), mu, sigma) - np.log(y),
    ),
    "gamma": Sampler(
        "Gamma, with shape alpha and rate beta.",
        lambda alpha, beta: (alpha > 0) & (beta > 0),
        lambda rng, size, alpha, beta: rng.gamma(alpha, 1 / beta, size),
        lambda y, alpha, beta: special.gammainc(alpha, beta * np.maximum(y, 0)),
        lambda y, alpha, beta: alpha * np.log(beta * y) - beta * y - np.log(y) - special.gammaln(alpha),
    ),
    "weibull": Sampler(
        "Weibull, with shape alpha and scale sigma.",
        lambda alpha, sigma: (alpha > 0) & (sigma > 0),
        lambda rng, size, alpha, sigma: sigma * rng.weibull(alpha, size),
        lambda y, alpha, sigma: -np.expm1(-((np.maximum(y, 0) / sigma) ** alpha)),
        lambda y, alpha, sigma: np.log(alpha / y) + alpha * np.log(y / sigma) - (y / sigma) ** alpha,
    ),
    "beta": Sampler(
        "Beta, with mean alpha / (alpha + beta).",
        lambda alpha, beta: (alpha > 0) & (beta > 0),
        lambda rng, size, alpha, beta: rng.beta(alpha, beta, size),
        lambda y, alpha, beta: special.betainc(alpha, beta, np.clip(y, 0, 1)),
        lambda y, alpha, beta: (alpha - 1) * np.log(y) + (beta - 1) * np.log1p(-y) - special.betaln(alpha, beta),
    ),
    "bernoulli": Sampler(
        "1 with probability theta, and otherwise 0.",
        lambda theta: (theta >= 0) & (theta <= 1),
        lambda rng, size, theta: rng.random(size) < theta,
        lambda y, theta: np.where(y < 1, 1 - theta, 1),
        lambda y, theta: np.log(np.where(y < 1, 1 - theta, theta)),
    ),
    "binomial": Sampler(
        "The successes in N trials with probability theta.",
        lambda n, theta: _are_trials(n) & (theta >= 0) & (theta <= 1),
        lambda rng, size, n, theta: rng.binomial(n.astype(int), theta, size),
        lambda y, n, theta: np.where(y < n, special.betainc(np.maximum(n - y, 1), y + 1, 1 - theta), 1),
        lambda y, n, theta: _log_choose(n, y) + special.xlogy(y, theta) + special.xlog1py(n - y, -theta),
    ),
    "beta_binomial": Sampler(
        "binomial_rng(N, beta_rng(alpha, beta)).",
        lambda n, alpha, beta: _are_trials(n) & (alpha > 0) & (beta > 0),
        lambda rng, size, n, alpha, beta: rng.binomial(n.astype(int), rng.beta(alpha, beta, size)),
        _beta_binomial_cdf,
        _beta_binomial,
    ),
    "poisson": Sampler(
        "Poisson, with a mean below 2^30.",
        lambda rate: (rate >= 0) & (rate < MAX_RATE),
        _draw_poisson,
        special.pdtr,
        lambda y, rate: special.xlogy(y, rate) - rate - special.gammaln(y + 1),
    ),
    "neg_binomial_2": Sampler(
        "Negative binomial, with mean mu and variance mu + mu^2 / phi.",
        lambda mu, phi: (mu > 0) & (phi > 0),
        lambda rng, size, mu, phi: _draw_poisson(rng, size, rng.gamma(phi, mu / phi, size)),
        lambda y, mu, phi: special.betainc(phi, y + 1, phi / (phi + mu)),
        _negative_binomial,
    ),
    "ordered_logistic": Sampler(
        "1 and the number of cutpoints c that eta plus logistic noise is above.",
        lambda eta, c: (np.diff(c) > 0).all(axis=-1),
        lambda rng, size, eta, c: 1 + ((eta + rng.logistic(size=size))[..., None] > c).sum(axis=-1),
        lambda y, eta, c: special.expit(_cutpoint(c, y) - eta),
        _ordered_logistic,
    ),
    "categorical_logit": Sampler(
        "A category from 1, with probabilities in proportion to exp(beta).",
        lambda beta: np.isfinite(beta).all(axis=-1),
        lambda rng, size, beta: 1 + np.argmax(beta + rng.gumbel(size=(*size, beta.shape[-1])), axis=-1),
        _categorical_cdf,
        lambda y, beta: _entry(special.log_softmax(beta, axis=-1), y - 1),
    ),
}
