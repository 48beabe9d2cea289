"""The families. Each is one entry, in Stan's notation for one row, with `eta` for the linear predictor."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ppc_cli.distributions import DISTRIBUTIONS, Distribution

Support = Literal["real", "positive", "share", "binary", "successes", "count", "ordered", "unordered"]


@dataclass(frozen=True)
class Extra:
    """A parameter beside the mean."""

    name: str
    link: str  # its value, from an unbounded `x`
    log_slope: str  # of that function
    bounds: tuple[float | None, float | None]
    prior: str  # by default. `unit` is the outcome's sd, on the scale of `eta`.
    typical: float = 0  # on the scale of `x`
    keys: tuple[str, ...] = ()  # what a formula calls it, if not by its name
    is_precision: bool = False  # whether data without noise would send it to infinity

    @property
    def key(self) -> str:
        return (*self.keys, self.name)[0]


_POSITIVE = ("exp(x)", "x", (0.0, None))
SIGMA = Extra("sigma", *_POSITIVE, "exponential(1 / unit)")
# With this prior, 1 / sqrt(phi) is exponential(1).
PHI = Extra("phi", *_POSITIVE, "frechet(0.5, 1)", 1, is_precision=True)
GAMMA_SHAPE = Extra("shape", *_POSITIVE, "frechet(0.5, 1)")
WEIBULL_SHAPE = Extra("shape", *_POSITIVE, "lognormal(0, 1.5)")
NU = Extra("nu", "1 + exp(x)", "x", (1, None), "gamma(2, 0.1)", 2)
ALPHA = Extra("alpha", "x", "0", (None, None), "normal(0, 4)")
ZERO_PROB = Extra("zero_prob", "inv_logit(x)", "x - 2 * log1p_exp(x)", (0, 1), "beta(1, 1)", keys=("zi", "hu"))
RHO = Extra("rho", "tanh(x)", "log1m(square(tanh(x)))", (-1, 1), "normal(0, 0.5)")


@dataclass(frozen=True)
class Sums:
    """The log likelihood of cells of like rows, up to a constant, from their `total` outcome and their `kept` size."""

    log_likelihood: str
    log_zero: str = ""  # of one row
    where: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Family:
    name: str
    summary: str
    support: Support
    law: str
    link: Literal["identity", "log", "logit", "lognormal"]
    extras: tuple[Extra, ...] = ()
    where: Mapping[str, str] = field(default_factory=dict)  # names that `law` uses
    stable_law: str = ""  # the same, where Stan has a form that takes `eta` itself
    zeros: Literal["", "inflated", "hurdle"] = ""
    sums: Sums | None = None

    @property
    def distribution(self) -> Distribution:
        return DISTRIBUTIONS[self.law.partition("(")[0]]

    @property
    def has_categories(self) -> bool:
        return self.support in ("ordered", "unordered")

    @property
    def has_errors(self) -> bool:
        """Whether it is the mean plus symmetric noise, which may be known or correlated."""
        return self.distribution.name in ("normal", "student_t")

    def extra(self, key: str) -> Extra | None:
        return next((each for each in self.extras if key in (each.name, *each.keys)), None)


def _with_zeros(family: Family, zeros: Literal["inflated", "hurdle"], summary: str) -> Family:
    name = f"{'zero_inflated' if zeros == 'inflated' else zeros}_{family.name}"
    return replace(family, name=name, summary=summary, zeros=zeros, extras=(*family.extras, ZERO_PROB))


_LOGIT_SUMS = Sums("dot_product(total, eta) - dot_product(kept, log1p_exp(eta))")
_SHAPES = "inv_logit(eta) * phi, inv_logit(-eta) * phi"
# Far beyond 1e9, the beta-binomial's terms cancel to rounding error, which the sampler would take for a mode.
_CAPPED = {"precision": "1 / (1 / phi + 1e-9)"}
_LINEAR = Family("linear", "Continuous", "real", "normal(eta, sigma)", "identity", (SIGMA,))
_LOGNORMAL = Family(
    "lognormal", "Positive, and normal in logs", "positive", "lognormal(eta, sigma)", "lognormal", (SIGMA,)
)
_GAMMA = Family(
    "gamma", "Positive, with the mean exp(eta)", "positive", "gamma(shape, shape * exp(-eta))", "log", (GAMMA_SHAPE,)
)
_POISSON = Family(
    "poisson",
    "Counts",
    "count",
    "poisson(exp(eta))",
    "log",
    stable_law="poisson_log(eta)",
    sums=Sums("dot_product(total, eta) - dot_product(kept, mu)", "-mu", {"mu": "exp(eta)"}),
)
_NEGATIVE_BINOMIAL = Family(
    "negative_binomial",
    "Overdispersed counts, with the variance mu + mu^2 / phi",
    "count",
    "neg_binomial_2(exp(eta), phi)",
    "log",
    (PHI,),
    stable_law="neg_binomial_2_log(eta, phi)",
    # The gamma functions, which are the costly part, are needed once for each distinct count.
    sums=Sums(
        "dot_product(total, log_odds) - dot_product(total, log_total) - phi * dot_product(kept, log_total)"
        " - dot_product(count_rows, lbeta(count_value, phi))",
        "-phi * log_total",
        {"log_odds": "eta - log(phi)", "log_total": "log1p_exp(log_odds)"},
    ),
)
_TABLE = (
    _LINEAR,
    Family("student_t", "Continuous, with heavy tails", "real", "student_t(nu, eta, sigma)", "identity", (SIGMA, NU)),
    Family(
        "skew_normal",
        "Continuous and skewed, with the mean eta and the sd sigma",
        "real",
        "skew_normal(eta - omega * tilt, omega, alpha)",
        "identity",
        (SIGMA, ALPHA),
        {"tilt": "sqrt(2 / pi()) * alpha / sqrt(1 + square(alpha))", "omega": "sigma / sqrt(1 - square(tilt))"},
    ),
    _LOGNORMAL,
    _GAMMA,
    Family(
        "weibull",
        "Times to an event, with the mean exp(eta)",
        "positive",
        "weibull(shape, exp(eta - lgamma(1 + 1 / shape)))",
        "log",
        (WEIBULL_SHAPE,),
    ),
    Family("beta", "Shares strictly between 0 and 1", "share", f"beta({_SHAPES})", "logit", (PHI,)),
    Family(
        "logistic",
        "0 or 1",
        "binary",
        "bernoulli(inv_logit(eta))",
        "logit",
        stable_law="bernoulli_logit(eta)",
        sums=_LOGIT_SUMS,
    ),
    Family(
        "binomial",
        "Successes in trials",
        "successes",
        "binomial(trials, inv_logit(eta))",
        "logit",
        stable_law="binomial_logit(trials, eta)",
        sums=_LOGIT_SUMS,
    ),
    Family(
        "beta_binomial",
        "Overdispersed successes",
        "successes",
        f"beta_binomial(trials, {_SHAPES.replace('phi', 'precision')})",
        "logit",
        (PHI,),
        _CAPPED,
    ),
    _POISSON,
    _NEGATIVE_BINOMIAL,
    _with_zeros(_POISSON, "inflated", "Counts with extra zeros"),
    _with_zeros(_NEGATIVE_BINOMIAL, "inflated", "Overdispersed counts with extra zeros"),
    _with_zeros(_POISSON, "hurdle", "Counts whose zeros have a probability of their own"),
    _with_zeros(_NEGATIVE_BINOMIAL, "hurdle", "Overdispersed counts whose zeros have a probability of their own"),
    _with_zeros(_GAMMA, "hurdle", "Zeros, and otherwise gamma"),
    _with_zeros(_LOGNORMAL, "hurdle", "Zeros, and otherwise lognormal"),
    Family(
        "ordinal", "Ordered categories, by cumulative logits", "ordered", "ordered_logistic(eta, cutpoints)", "logit"
    ),
    Family("categorical", "Categories, each against the first", "unordered", "categorical_logit(eta)", "logit"),
    replace(_LINEAR, name="linear_known_sigma", summary="Continuous, with a known error sd and flat priors"),
    replace(_LINEAR, name="fixed_effects", summary="Continuous, with an unpooled intercept for each group"),
    replace(_LINEAR, name="varying_slopes", summary="Continuous, with an intercept and a slope for each group"),
)
FAMILIES = {each.name: each for each in _TABLE}
