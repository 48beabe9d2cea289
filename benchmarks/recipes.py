"""Simulated data sets that their model is right for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, special, stats

HERE = Path(__file__).parent
ROWS = 240
TWO = {"X": "cbind(x, w)"}
GROUPED = TWO | {"group": "index(g)"}


@dataclass
class Case:
    data: pd.DataFrame
    config: dict[str, Any]
    draws: np.ndarray | None = None  # replicates, for a fit that comes without a program


def frame(rng: np.random.Generator, rows: int = ROWS, groups: int = 24) -> pd.DataFrame:
    """Two predictors, groups and a time, with three columns of noise for the leads."""
    columns = {"x": rng.normal(size=rows), "w": rng.uniform(-1.7, 1.7, rows), "g": rng.permutation(rows) % groups + 1}
    unused = {"day": rng.permutation(rows), "noise": rng.lognormal(size=rows), "batch": rng.choice(list("abcde"), rows)}
    return pd.DataFrame(columns | unused).round(4)


def effects(rng: np.random.Generator, data: pd.DataFrame, sd: float = 1) -> np.ndarray:
    return rng.normal(0, sd, data.g.max())[data.g - 1]


def library(data: pd.DataFrame, y: Any, model: str, inputs: dict[str, Any] = TWO, **more: Any) -> Case:
    return Case(data.assign(y=np.round(y, 5)), {"model": model, "inputs": inputs | {"with_log_lik": 0}, **more})


def own(data: pd.DataFrame, y: Any, program: str, inputs: dict[str, Any] | None = None) -> Case:
    return Case(data.assign(y=np.round(y, 5)), {"model": str(HERE / f"{program}.stan"), "inputs": inputs or {}})


def linear(rng: np.random.Generator, rows: int = ROWS, groups: int = 0, model: str = "linear", **more: Any) -> Case:
    d = frame(rng, rows, groups or max(rows // 10, 2))
    y = 1 + d.x - 0.5 * d.w + rng.normal(size=rows) + (effects(rng, d) if groups else 0)
    return library(d, y, model, GROUPED if groups else TWO, **more)


def counts(rng: np.random.Generator, rows: int = ROWS, groups: int = 0, level: float = 1) -> Case:
    d = frame(rng, rows, groups or 24)
    rate = np.exp(level + 0.4 * d.x - 0.3 * d.w + (effects(rng, d, 0.6) if groups else 0))
    return library(d, rng.poisson(rate), "poisson", GROUPED if groups else TWO)


def binary(rng: np.random.Generator, groups: int = 0) -> Case:
    d = frame(rng, groups=groups or 24)
    chance = special.expit(d.x - 0.5 * d.w - 0.5 + (effects(rng, d) if groups else 0))
    return library(d, rng.binomial(1, chance), "logistic", GROUPED if groups else TWO)


def many_predictors(rng: np.random.Generator) -> Case:
    d = frame(rng).join(pd.DataFrame(rng.normal(size=(ROWS, 28)).round(4)).add_prefix("v"))
    names = ["x", "w", *d.columns[-28:]]
    return library(
        d, d[names] @ rng.normal(0, 0.3, 30) + rng.normal(size=ROWS), "linear", {"X": f"cbind({', '.join(names)})"}
    )


def slopes(rng: np.random.Generator) -> Case:
    d = frame(rng)
    y = effects(rng, d) + (1 + effects(rng, d, 0.5)) * d.x + d.w + rng.normal(size=ROWS)
    return library(d, y, "varying_slopes", GROUPED | {"slope_on": "x"})


def negative_binomial(rng: np.random.Generator) -> Case:
    d = frame(rng)
    return library(d, rng.poisson(np.exp(1.5 + 0.4 * d.x) * rng.gamma(1.5, 1 / 1.5, ROWS)), "negative_binomial")


def binomial(rng: np.random.Generator) -> Case:
    d = frame(rng, 120, 30).assign(trials=rng.integers(3, 30, 120))
    return library(
        d, rng.binomial(d.trials, special.expit(0.5 * d.x - 1.5 + effects(rng, d, 0.7))), "binomial", GROUPED
    )


def censored(rng: np.random.Generator) -> Case:
    d = frame(rng, 150)
    time, limit = np.exp(1 + 0.5 * d.x) * rng.weibull(1.4, 150) + 1e-4, rng.uniform(0.5, 7, 150)
    return own(d.assign(died=(time < limit).astype(int)), np.minimum(time, limit), "programs/survival")


def ordinal(rng: np.random.Generator) -> Case:
    d = frame(rng, 150)
    return own(d, 1 + np.digitize(d.x - 0.5 * d.w + rng.logistic(size=150), [-1, 0.3, 1.5]), "programs/ordinal", TWO)


def categorical(rng: np.random.Generator) -> Case:
    d = frame(rng, 150)
    y = 1 + np.argmax(np.column_stack([0 * d.x, d.x, 0.5 - d.w]) + rng.gumbel(size=(150, 3)), axis=1)
    return own(d, y, "programs/categorical", TWO)


def lagged(rng: np.random.Generator) -> Case:
    d = frame(rng, 150).assign(day=np.arange(150))
    return own(d, signal.lfilter([1], [1, -0.7], 0.5 * d.x + rng.normal(size=150)), "programs/series")


def unpooled(rng: np.random.Generator) -> Case:
    d = frame(rng, 160, 40)
    return own(
        d, rng.poisson(np.exp(1.2 + 0.4 * d.x + effects(rng, d, 0.7))), "programs/unpooled", {"group": "index(g)"}
    )


def table(rng: np.random.Generator) -> Case:
    possible = np.column_stack([np.ones((40, 2)), rng.random((40, 2)) < 0.6])
    chances = possible * [0.4, 0.3, 0.2, 0.1]
    y = rng.multinomial(30, chances / chances.sum(axis=1, keepdims=True))
    d = pd.DataFrame(np.hstack([y, possible]), columns=[*"abcd", *"efgh"])
    inputs = {"y": "cbind(a, b, c, d)", "possible": "cbind(e, f, g, h)"}
    return Case(d, {"model": str(HERE / "programs/table.stan"), "inputs": inputs})


def unpooled_draws(rng: np.random.Generator) -> Case:
    """The exact posterior of 60 group means and sigma, under flat priors."""
    d = frame(rng, groups=60)
    d["y"] = (effects(rng, d) + rng.normal(size=ROWS)).round(5)
    means = d.groupby("g").y.mean().to_numpy()
    sigma = np.sqrt(np.square(d.y - means[d.g - 1]).sum() / rng.chisquare(ROWS - 60, (1000, 1)))
    return Case(d, {}, rng.normal(rng.normal(means, sigma / 2)[:, d.g - 1], sigma))


def sparse_draws(rng: np.random.Generator) -> Case:
    """The exact posterior of one Poisson rate."""
    d = frame(rng, 150).assign(y=rng.poisson(0.25, 150))
    return Case(d, {}, rng.poisson(rng.gamma(d.y.sum() + 0.5, 1 / 150, (1000, 1)), (1000, 150)))


SHAPES: dict[str, Callable[[np.random.Generator], Case]] = {
    "Linear, 20 rows": lambda rng: linear(rng, 20),
    "Linear, 5,000 rows": lambda rng: linear(rng, 5000),
    "Linear, 30 predictors": many_predictors,
    "Linear, 12 groups of 20": lambda rng: linear(rng, groups=12),
    "Linear, 200 groups of 5": lambda rng: linear(rng, 1000, 200),
    "Linear, 200 unpooled groups of 5": lambda rng: linear(rng, 1000, 200, "fixed_effects"),
    "Linear, varying slopes": slopes,
    "Linear, 24 groups, slow chains": lambda rng: linear(rng, groups=24, sampler={"max_treedepth": 1}),
    "Linear, 24 groups, slow and long chains": lambda rng: linear(
        rng, groups=24, sampler={"max_treedepth": 1, "draws": 4000}
    ),
    "Poisson, a group for each row": lambda rng: counts(rng, 120, 120),
    "Poisson, 80 groups of 3": lambda rng: counts(rng, groups=80),
    "Poisson, 150 sparse counts": lambda rng: counts(rng, 150, level=-1.7),
    "Negative binomial": negative_binomial,
    "Logistic, 24 groups": lambda rng: binary(rng, 24),
    "Binomial, 30 groups of 4": binomial,
    "Own program: censored Weibull": censored,
    "Own program: ordinal": ordinal,
    "Own program: categorical": categorical,
    "Own program: lagged outcome": lagged,
    "Own program: unpooled Poisson": unpooled,
    "Own program: multinomial, structural zeros": table,
    "Draws alone: 60 unpooled groups": unpooled_draws,
    "Draws alone: sparse counts": sparse_draws,
}


def of_family(family: str, rng: np.random.Generator) -> Case:
    d = frame(rng, 150, 15).assign(n=12)
    eta = 0.5 + 0.4 * d.x - 0.3 * d.w + effects(rng, d, 0.5)
    mean, share, is_kept = np.exp(eta), special.expit(eta), rng.random(150) > 0.25
    counts = {"poisson": stats.poisson(mean), "negative_binomial": stats.nbinom(2, 2 / (2 + mean))}
    plain = family.removeprefix("hurdle_")
    y = {
        "skew_normal": lambda: eta + stats.skewnorm.rvs(3, size=150, random_state=rng),
        "lognormal": lambda: rng.lognormal(eta, 0.6),
        "gamma": lambda: rng.gamma(3, mean / 3),
        "weibull": lambda: mean * rng.weibull(1.5, 150),
        "beta": lambda: rng.beta(15 * share, 15 * (1 - share)).clip(1e-5, 1 - 1e-5),
        "beta_binomial": lambda: rng.binomial(12, rng.beta(6 * share, 6 * (1 - share))),
        "ordinal": lambda: 1 + np.digitize(eta + rng.logistic(size=150), [-0.5, 0.5, 1.7]),
        "categorical": lambda: 1 + np.argmax(np.column_stack([0 * eta, eta, -d.w]) + rng.gumbel(size=(150, 3)), axis=1),
    }.get(plain, lambda: counts[plain].isf(counts[plain].sf(0) * rng.random(150)))()
    y = np.round(y * is_kept if plain != family else y, 8)
    formula = f"y{' | trials(n)' if family == 'beta_binomial' else ''} ~ x + w + (1 | g)"
    return Case(d.assign(y=y), {"model": family, "formula": formula, "inputs": {"with_log_lik": 0}})


FAMILIES = {
    f"`{name}`": partial(of_family, name)
    for name in (
        *("skew_normal", "lognormal", "gamma", "weibull", "beta", "beta_binomial", "ordinal", "categorical"),
        *("hurdle_poisson", "hurdle_negative_binomial", "hurdle_gamma", "hurdle_lognormal"),
    )
}


def held_out(recipe: Callable[[np.random.Generator], Case], holdout: Any, rng: np.random.Generator) -> Case:
    case = recipe(rng)
    return Case(case.data, case.config | {"holdout": holdout, "discrepancies": ["default_checks", "mean", "median"]})


HELD_OUT = {
    "Linear, ten folds": partial(held_out, linear, True),
    "Linear, 30 predictors, five folds": partial(held_out, many_predictors, {"folds": 5}),
    "Linear, 24 groups, five folds of groups": partial(held_out, partial(linear, groups=24), {"folds": 5, "by": "g"}),
    "Poisson, 80 groups of 3, five folds": partial(held_out, partial(counts, groups=80), {"folds": 5}),
    "Logistic, five folds": partial(held_out, binary, {"folds": 5}),
    "Negative binomial, a test set of 40": partial(held_out, negative_binomial, {"where": "day >= 200"}),
}
