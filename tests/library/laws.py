"""The families that a formula adds, written with SciPy from brms's parameterisations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

TRIALS = 12


@dataclass
class Listed:
    """Categories from 1, with their chances along the last axis."""

    chances: np.ndarray

    def logpmf(self, y):
        return np.log((self.chances * (y[:, None] == np.arange(1, self.chances.shape[-1] + 1))).sum(axis=-1))

    def ppf(self, u):
        return 1 + (self.chances.cumsum(axis=-1) < u[:, None]).sum(axis=-1)


@dataclass
class Hurdle:
    positive: Any
    zero: Any

    def logpmf(self, y):
        above = log_density(self.positive, np.where(y == 0, 1, y)) - self.positive.logsf(0)
        return np.where(y == 0, np.log(self.zero), np.log1p(-self.zero) + above)

    def ppf(self, u):
        return np.where(
            u < self.zero, 0, self.positive.isf(self.positive.sf(0) * np.minimum((1 - u) / (1 - self.zero), 1))
        )


def log_density(law, y):
    return law.logpmf(y) if hasattr(law, "logpmf") else law.logpdf(y)


def _skew_normal(eta, p):
    tilt = np.sqrt(2 / np.pi) * p["alpha"] / np.hypot(1, p["alpha"])
    omega = p["sigma"] / np.sqrt(1 - tilt**2)
    return stats.skewnorm(p["alpha"], eta - omega * tilt, omega)


def _ordinal(eta, p):
    below = np.stack([special.expit(p[f"cutpoints[{k}]"] - eta) for k in (1, 2, 3)], axis=-1)
    return Listed(np.diff(below, prepend=0, append=1))


def law(family, eta, p):
    """Of each row. `p` has the other parameters by name."""
    if family.startswith("hurdle_"):
        return Hurdle(law(family.removeprefix("hurdle_"), eta, p), p["zero_prob"])
    mean, share = np.exp(eta), special.expit(eta)
    return {
        "linear": lambda: stats.norm(eta, p["sigma"]),
        "student_t": lambda: stats.t(p["nu"], eta, p["sigma"]),
        "skew_normal": lambda: _skew_normal(eta, p),
        "lognormal": lambda: stats.lognorm(p["sigma"], scale=mean),
        "gamma": lambda: stats.gamma(p["shape"], scale=mean / p["shape"]),
        "weibull": lambda: stats.weibull_min(p["shape"], scale=mean / special.gamma(1 + 1 / p["shape"])),
        "beta": lambda: stats.beta(share * p["phi"], (1 - share) * p["phi"]),
        "beta_binomial": lambda: stats.betabinom(TRIALS, share * p["phi"], (1 - share) * p["phi"]),
        "poisson": lambda: stats.poisson(mean),
        "negative_binomial": lambda: stats.nbinom(p["phi"], p["phi"] / (p["phi"] + mean)),
        "ordinal": lambda: _ordinal(eta, p),
    }[family]()


def simulate(family, eta, p, rng):
    return law(family, np.asarray(eta), p).ppf(rng.random(len(eta)))
