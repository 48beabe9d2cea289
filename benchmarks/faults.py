"""Simulated data sets with one fault each, sized by the best single test."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from recipes import GROUPED, ROWS, TWO, Case, effects, frame, library
from scipy import signal, special, stats


@dataclass(frozen=True)
class Fault:
    cause: str
    model: str
    simulate: Callable[[np.random.Generator, pd.DataFrame, float], Any]  # the outcome, for a size of the fault
    best_test: Callable[[pd.DataFrame, "Residuals"], float]  # the p-value of the test that is made for it
    groups: int = 0
    inputs: dict[str, Any] = field(default_factory=dict)
    largest: float = 2

    def data(self, rng: np.random.Generator, size: float) -> pd.DataFrame:
        d = frame(rng, groups=self.groups or 24)
        d = d.assign(exposure=rng.lognormal(0, 0.6, ROWS).round(4)) if "log_exposure" in self.inputs else d
        return d.assign(y=self.simulate(rng, d, size))

    def case(self, rng: np.random.Generator, size: float) -> Case:
        d = self.data(rng, size)
        return library(d, d.y, self.model, (GROUPED if self.groups else TWO) | self.inputs)


class Residuals:
    """Of the maximum-likelihood fit, with an intercept for each group."""

    def __init__(self, fault: Fault, d: pd.DataFrame) -> None:
        levels = np.eye(d.g.max())[d.g - 1] if fault.groups else np.ones((len(d), 1))
        design, y = np.column_stack([d.x, d.w, levels]), d.y.to_numpy(float)
        offset = np.log(d.exposure.to_numpy()) if "exposure" in d else np.zeros(len(d))
        link = {"linear": y, "poisson": np.log(y.clip(0) + 0.5), "logistic": 2 * y - 1}[fault.model]
        eta = link
        for _ in range(1 if fault.model == "linear" else 6):
            mean = {"linear": eta, "poisson": np.exp(eta.clip(max=20)), "logistic": special.expit(eta)}[fault.model]
            root = np.sqrt({"linear": np.ones(len(d)), "poisson": mean, "logistic": mean * (1 - mean)}[fault.model])
            self.basis = np.linalg.qr(design * root[:, None])[0]
            working = (eta - offset) * root + (y - mean) / root
            eta = offset + self.basis @ (self.basis.T @ working) / root
        self.mean, self.root, self.free = mean, root, len(d) - design.shape[1]
        self.values = working - self.basis @ (self.basis.T @ working)
        self.scale = np.square(self.values).sum() / self.free if fault.model == "linear" else 1

    def added(self, columns: Any) -> float:
        """The score test for further predictors."""
        columns = np.reshape(np.asarray(columns, float), (len(self.root), -1)) * self.root[:, None]
        basis, sizes, _ = np.linalg.svd(columns - self.basis @ (self.basis.T @ columns), full_matrices=False)
        basis = basis[:, sizes > 1e-8]
        return stats.chi2.sf(np.square(basis.T @ self.values).sum() / self.scale, basis.shape[1])

    def spread_along(self, x: Any) -> float:
        return stats.pearsonr(np.square(self.values), x).pvalue

    def dispersion(self, y: Any) -> float:
        """Dean and Lawless's score test, in both directions."""
        leverage = np.square(self.basis).sum(axis=1)
        excess = self.mean * (np.square(self.values) + leverage) - y
        return 2 * stats.norm.sf(abs(excess.sum()) / np.sqrt(2 * np.square(self.mean * (1 - leverage)).sum()))

    def zeros(self, y: Any) -> float:
        """Van den Broek's score test, with the weights of very unlikely zeros capped."""
        chance = np.exp(-self.mean)
        weights = 1 / (chance + 0.02)
        variance = weights**2 @ (chance * (1 - chance)) - np.square(self.basis.T @ (weights * chance * self.root)).sum()
        return stats.norm.sf(weights @ ((y == 0) - chance) / np.sqrt(variance))


def mean(d: pd.DataFrame) -> Any:
    return 1 + 0.4 * d.x - 0.3 * d.w


def noise(rng: np.random.Generator) -> np.ndarray:
    return rng.normal(size=ROWS)


def dummies(d: pd.DataFrame) -> np.ndarray:
    return np.eye(d.g.max())[d.g - 1]


def group_levels(d: pd.DataFrame) -> np.ndarray:
    """Each group's intercept, by least squares."""
    return np.linalg.lstsq(np.column_stack([d.x, d.w, dummies(d)]), d.y)[0][2:]


def grubbs(values: np.ndarray) -> float:
    count, farthest = len(values), np.abs(stats.zscore(values, ddof=1)).max()
    return (
        2
        * count
        * stats.t.sf(np.sqrt(count * (count - 2) * farthest**2 / ((count - 1) ** 2 - count * farthest**2)), count - 2)
    )


def confounded(rng: np.random.Generator, d: pd.DataFrame, size: float) -> Any:
    shift = effects(rng, d)
    d["x"] = (d.x + shift).round(4)
    return mean(d) + size * shift + effects(rng, d, 0.6) + noise(rng)


def drifting(rng: np.random.Generator, d: pd.DataFrame, size: float) -> Any:
    d["w"] = d.day / 100
    return mean(d) + signal.lfilter([1], [1, -size], noise(rng))[d.day]


def lag_one(d: pd.DataFrame, r: Residuals) -> float:
    ordered = r.values[np.argsort(d.day.to_numpy())]
    return stats.pearsonr(ordered[1:], ordered[:-1]).pvalue


def narrowed(rng: np.random.Generator, d: pd.DataFrame, size: float) -> Any:
    """Binomial counts with the Poisson's mean, and about 1 - size times its variance."""
    rate = np.exp(mean(d) + 0.5)
    trials = np.ceil(rate / size)
    return rng.binomial(trials.astype(int), rate / trials)


def overdispersed(rng: np.random.Generator, rate: Any, size: float) -> Any:
    return rng.poisson(rate * rng.gamma(1 / size, size, ROWS))


def in_mean(cause: str, model: str, term: Callable[[pd.DataFrame], Any]) -> Fault:
    def simulate(rng: np.random.Generator, d: pd.DataFrame, size: float) -> Any:
        eta = mean(d) + size * (term(d) - term(d).mean())
        if model == "logistic":
            return rng.binomial(1, special.expit(eta - 1))
        return rng.poisson(np.exp(eta.clip(upper=8))) if model == "poisson" else eta + noise(rng)

    return Fault(cause, model, simulate, lambda d, r: r.added(term(d)), largest=0.5 if model == "poisson" else 2)


FAULTS = {
    "Linear: a parabola": in_mean("curve", "linear", lambda d: d.w**2),
    "Linear: a kink": in_mean("curve", "linear", lambda d: np.maximum(d.x - 0.5, 0)),
    "Linear: an interaction": in_mean("interaction", "linear", lambda d: d.x * d.w),
    "Linear: spread along a predictor": Fault(
        "unequal_variance",
        "linear",
        lambda rng, d, size: mean(d) + noise(rng) * np.exp(size * d.w),
        lambda d, r: r.spread_along(d.w),
        largest=0.6,
    ),
    "Linear: spread by group": Fault(
        "unequal_variance",
        "linear",
        lambda rng, d, size: (
            mean(d) + effects(rng, d) + noise(rng) * np.exp(size * np.linspace(-1.5, 1.5, 12))[d.g - 1]
        ),
        lambda d, r: stats.bartlett(*(r.values[d.g == g] for g in range(1, 13))).pvalue,
        groups=12,
        largest=1,
    ),
    "Linear: skew": Fault(
        "skew",
        "linear",
        lambda rng, d, size: mean(d) + size * rng.gamma(size**-2, size=ROWS),
        lambda d, r: stats.skewtest(r.values).pvalue,
        largest=1,
    ),
    "Linear: heavy tails": Fault(
        "tails",
        "linear",
        lambda rng, d, size: mean(d) + rng.standard_t(1 / size, ROWS),
        lambda d, r: stats.kurtosistest(r.values).pvalue,
        largest=0.5,
    ),
    "Linear: autocorrelation": Fault("autocorrelation", "linear", drifting, lag_one, largest=0.8),
    "Linear: slopes vary": Fault(
        "varying_slopes",
        "linear",
        lambda rng, d, size: mean(d) + effects(rng, d) + effects(rng, d, size) * d.x + noise(rng),
        lambda d, r: r.added(dummies(d) * d.x.to_numpy()[:, None]),
        groups=24,
    ),
    "Linear: an odd group": Fault(
        "odd_group",
        "linear",
        lambda rng, d, size: mean(d) + effects(rng, d, 0.5) + size * (d.g == 1) + noise(rng),
        lambda d, r: grubbs(group_levels(d)),
        groups=24,
        largest=8,
    ),
    "Linear: effects follow a predictor": Fault(
        "group_confounding",
        "linear",
        confounded,
        lambda d, r: stats.pearsonr(group_levels(d), d.groupby("g").x.mean()).pvalue,
        groups=40,
    ),
    "Poisson: a parabola": in_mean("curve", "poisson", lambda d: d.w**2),
    "Poisson: an interaction": in_mean("interaction", "poisson", lambda d: d.x * d.w),
    "Poisson: a wrong offset": Fault(
        "offset",
        "poisson",
        lambda rng, d, size: rng.poisson(np.exp(mean(d)) * d.exposure ** (1 - size)),
        lambda d, r: r.added(np.log(d.exposure)),
        inputs={"log_exposure": "log(exposure)"},
        largest=1,
    ),
    "Poisson: overdispersion": Fault(
        "overdispersion",
        "poisson",
        lambda rng, d, size: overdispersed(rng, np.exp(mean(d)), size),
        lambda d, r: r.dispersion(d.y),
        largest=1,
    ),
    "Poisson: underdispersion": Fault(
        "underdispersion", "poisson", narrowed, lambda d, r: r.dispersion(d.y), largest=0.9
    ),
    "Poisson: extra zeros": Fault(
        "zeros",
        "poisson",
        lambda rng, d, size: rng.poisson(np.exp(mean(d))) * (rng.random(ROWS) > size),
        lambda d, r: r.zeros(d.y),
        largest=0.5,
    ),
    "Poisson: slopes vary": Fault(
        "varying_slopes",
        "poisson",
        lambda rng, d, size: rng.poisson(np.exp(mean(d) + effects(rng, d, 0.4) + effects(rng, d, size) * d.w)),
        lambda d, r: r.added(dummies(d) * d.w.to_numpy()[:, None]),
        groups=24,
        largest=0.8,
    ),
    "Poisson: overdispersion in groups of 4": Fault(
        "overdispersion",
        "poisson",
        lambda rng, d, size: overdispersed(rng, np.exp(mean(d) + effects(rng, d, 0.5)), size),
        lambda d, r: r.dispersion(d.y),
        groups=60,
        largest=1,
    ),
    "Logistic: a parabola": in_mean("curve", "logistic", lambda d: d.w**2),
    "Logistic: an interaction": in_mean("interaction", "logistic", lambda d: d.x * d.w),
}


def size_for(fault: Fault, power: float = 0.99, sets: int = 400) -> float:
    """The size at which the fault's own test finds it this often, at the 5% level."""
    low, high = 0.0, fault.largest
    for _ in range(7):
        size, rng = (low + high) / 2, np.random.default_rng(0)
        found = np.mean([fault.best_test(d := fault.data(rng, size), Residuals(fault, d)) <= 0.05 for _ in range(sets)])
        low, high = (size, high) if found < power else (low, size)
    return high
