"""The families that came with formulas. The others are in test_regressions.py."""

import numpy as np
import pytest
from scipy import special

from ppc_cli.workers import Workers

from .laws import TRIALS, Listed, law, log_density, simulate

OWN = {
    "skew_normal": {"sigma": 1.5, "alpha": 3},
    "lognormal": {"sigma": 0.7},
    "gamma": {"shape": 2.5},
    "weibull": {"shape": 1.6},
    "beta": {"phi": 8},
    "beta_binomial": {"phi": 5},
    "ordinal": {"cutpoints[1]": -1, "cutpoints[2]": 1, "cutpoints[3]": 2.5},
    "hurdle_poisson": {"zero_prob": 0.3},
    "hurdle_negative_binomial": {"phi": 2, "zero_prob": 0.3},
    "hurdle_gamma": {"shape": 2.5, "zero_prob": 0.3},
    "hurdle_lognormal": {"sigma": 0.7, "zero_prob": 0.3},
}


def formula(family, terms):
    return f"y{f' | trials({TRIALS})' if family == 'beta_binomial' else ''} ~ {terms}"


@pytest.mark.parametrize("family", OWN)
def test_it_recovers_its_parameters_and_passes_its_own_checks(fitted, recovers, rng, family):
    x, g = rng.normal(1, 1, 800), rng.permutation(800) % 40
    intercept = 0 if family == "ordinal" else 0.6
    y = simulate(family, intercept - 0.5 * x + rng.normal(0, 0.7, 40)[g], OWN[family], rng)
    done = fitted({"y": y, "x": x, "g": g}, family, formula(family, "x + (1 | g)"), alpha=0.002)
    recovers(done, {"beta[1]": -0.5, "tau_g": 0.7} | OWN[family] | ({"intercept": intercept} if intercept else {}))
    assert done.check("curve[x]").verdict == "ok"
    assert "misfit" not in set(done.table().verdict)


def test_each_category_gets_coefficients_and_effects_of_its_own(fitted, recovers, rng):
    x, g = rng.normal(size=1500), rng.permutation(1500) % 50
    logits = np.column_stack([0 * x, 0.8 + x + rng.normal(0, 1, 50)[g], -0.6 - 0.7 * x + rng.normal(0, 0.8, 50)[g]])
    y = np.array(["bus", "car", "on foot"])[Listed(special.softmax(logits, axis=1)).ppf(rng.random(1500)) - 1]
    done = fitted({"mode": y, "x": x, "g": g}, "categorical", "mode ~ x + (1 | g)", alpha=0.002)
    truth = {"intercept_car": 0.8, "beta_car[1]": 1, "intercept_on_foot": -0.6, "beta_on_foot[1]": -0.7}
    recovers(done, truth | {"tau_g_car": 1, "tau_g_on_foot": 0.8})
    assert "misfit" not in set(done.table().verdict)


SMALL = {
    "beta": [0.2, 0.5, 0.35, 0.8, 0.6, 0.9],
    "beta_binomial": [1, 6, 3, 12, 7, 9],
    "ordinal": [1, 3, 2, 4, 2, 4],
    "count": [0, 2, 1, 0, 5, 3],
    "hurdle": [0, 1.5, 0.6, 0, 3.1, 2.2],
    "positive": [0.4, 1.5, 0.6, 1.1, 3.1, 2.2],
}
GIVEN = {
    "sigma": ("gamma(3, 3)", lambda rng, size: rng.gamma(3, 1 / 3, size)),
    "alpha": ("student_t(5, 1, 2)", lambda rng, size: 1 + 2 * rng.standard_t(5, size)),
    "shape": ("lognormal(0.5, 0.6)", lambda rng, size: rng.lognormal(0.5, 0.6, size)),
    "phi": ("inv_gamma(3, 10)", lambda rng, size: 10 / rng.gamma(3, 1, size)),
    "zero_prob": ("beta(2, 3)", lambda rng, size: rng.beta(2, 3, size)),
    "intercept": ("normal(0.2, 0.7)", lambda rng, size: rng.normal(0.2, 0.7, size)),
    "beta[1]": ("double_exponential(0.1, 0.3)", lambda rng, size: rng.laplace(0.1, 0.3, size)),
    "tau_g": ("exponential(2)", lambda rng, size: rng.exponential(0.5, size)),
}


@pytest.mark.parametrize("family", OWN)
def test_the_posterior_is_the_given_priors_times_the_likelihood(project, rng, family):
    """Six rows leave the priors much to say, so a wrong Jacobian or a lost term shows."""
    kind = (
        "count" if family.endswith(("poisson", "negative_binomial")) else "hurdle" if "hurdle" in family else "positive"
    )
    y, x, g = np.array(SMALL.get(family, SMALL[kind])), np.array([0, 1, 0.5, 2, 1.5, 2]), np.arange(6) % 2
    names = [name for name in GIVEN if name in (*OWN[family], "beta[1]", "tau_g", "intercept" * (family != "ordinal"))]
    priors, size = {name: GIVEN[name][0] for name in names}, (300_000, 1)
    p = {name: GIVEN[name][1](rng, size) for name in names}
    if family == "ordinal":
        priors["cutpoints"] = "normal(0.5, 1.5)"
        p |= {f"cutpoints[{k}]": each for k, each in enumerate(np.sort(rng.normal(0.5, 1.5, (3, *size)), axis=0), 1)}
    effects = p["tau_g"] * rng.normal(size=(size[0], 2))
    p["effect_g[1]"] = effects[:, :1]
    with np.errstate(all="ignore"):
        eta = p.get("intercept", 0) + p["beta[1]"] * x + effects[:, g]
        weight = np.nan_to_num(np.exp(log_density(law(family, eta, p), y).sum(axis=1)))

    project.write("data.csv", {"y": y, "x": x, "g": g})
    config = {"data": "data.csv", "model": family, "formula": formula(family, "x + (1 | g)"), "priors": priors}
    model = project.plan(config | {"sampler": {"chains": 2, "draws": 5000, "adapt_delta": 0.95}}).models[0]
    with model.fit.draws(Workers()) as draws:
        drawn = {
            name: draws.fields[name].draws(range(draws.count)).reshape(draws.count, -1)
            for name in model.suite.variables
        }
    own = {name: drawn[name.partition("[")[0]][:, [int(name[-2]) - 1 if "[" in name else 0]] for name in p}
    for name, values in p.items():
        below = [np.average(values[:, 0] < end, weights=weight) for end in np.quantile(own[name], [0.05, 0.5, 0.95])]
        assert (np.abs(np.subtract(below, [0.05, 0.5, 0.95])) < [0.02, 0.04, 0.02]).all(), (name, below)

    eta = own.get("intercept", 0) + own["beta[1]"] * x + drawn["effect_g"][:, g]
    expected = law(family, eta, own)
    np.testing.assert_allclose(drawn["log_lik"], log_density(expected, y), rtol=1e-6, atol=1e-8)
    peers = simulate(family, eta[:, 1], {name: each[:, 0] for name, each in own.items()}, rng)
    ends = np.quantile(peers, [0.1, 0.3, 0.5, 0.7, 0.9], method="nearest")[:, None]
    np.testing.assert_allclose((drawn["y_rep"][:, 1] <= ends).mean(axis=1), (peers <= ends).mean(axis=1), atol=0.025)


@pytest.mark.parametrize("family", ["beta_binomial", "negative_binomial"])
def test_data_with_no_extra_noise_let_the_precision_run_without_harm(fitted, recovers, rng, family):
    """Its likelihood must level off, and not turn into rounding error, as the precision grows without bound."""
    is_binomial = family == "beta_binomial"
    y = rng.binomial(20, special.expit(1), 60) if is_binomial else rng.poisson(np.e, 60)
    done = fitted(
        {"y": y}, family, f"y{' | trials(20)' if is_binomial else ''} ~ 1", sampler={"chains": 8, "retries": 0}
    )
    recovers(done, {"intercept": 1})
    assert done.result["models"][0]["loo"]["p_loo"] < 3
