"""The library's regressions, fitted through `ppc run` to data simulated from known parameters."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import special

LIKELIHOODS = Path(__file__).with_name("likelihoods.py")
density = runpy.run_path(str(LIKELIHOODS))["density"]

OWN_PARAMETERS = {
    "linear": {"sigma": 2},
    "student_t": {"sigma": 2, "nu": 4},
    "logistic": {},
    "binomial": {},
    "poisson": {},
    "negative_binomial": {"phi": 2},
    "zero_inflated_poisson": {"zero_prob": 0.3},
    "zero_inflated_negative_binomial": {"phi": 2, "zero_prob": 0.3},
}
REGRESSIONS = list(OWN_PARAMETERS)
COEFFICIENTS = {"intercept": -1, "beta[1]": 0.5, "beta[2]": 0.01}


def simulate(model, tau=0, rows=800, groups=40, seed=1):
    """Predictors are correlated, off-centre and often repeated, and groups are unequal and interleaved."""
    rng = np.random.default_rng(seed)
    g = rng.permutation(np.r_[np.arange(groups), rng.triangular(0, 0, groups, rows - groups).astype(int)])
    x = rng.integers(0, 4, rows)
    w = 50 * rng.integers(0, 2, rows) + 20 * x
    trials, log_exposure = rng.integers(0, 9, rows), rng.choice([0.5, 1.0], rows)
    eta = -1 + 0.5 * x + 0.01 * w + tau * rng.normal(size=groups)[g]
    if model == "varying_slopes":
        level, own = rng.normal(size=(2, groups))
        eta += 2 * level[g] + (-0.6 * level + 0.8 * own)[g] * x
    if model == "student_t":
        y = eta + 2 * rng.standard_t(4, rows)
    elif model in ("logistic", "binomial"):
        y = rng.binomial(trials if model == "binomial" else 1, special.expit(eta))
    elif model.endswith(("poisson", "negative_binomial")):
        noise = 1 if model.endswith("poisson") else rng.gamma(2, 1 / 2, rows)
        y = rng.poisson(np.exp(eta + log_exposure) * noise)
        y *= rng.random(rows) > OWN_PARAMETERS[model].get("zero_prob", 0)
    else:
        y = eta + rng.normal(0, 2, rows)
    return {"y": y, "x": x, "w": w, "g": g + 1, "trials": trials, "log_exposure": log_exposure, "model": model}


def run(project, model, data, grouped=False, checks=({"stat": "max(y)"},), draws=500, **inputs):
    project.write("data.csv", data)
    defaults = {"X": "cbind(x, w)"} | ({"group": "index(g)"} if grouped else {})
    defaults |= {"varying_slopes": {"slope_on": "x"}, "linear_known_sigma": {"sigma": 2}}.get(model, {})
    return project.run(
        {
            "data": "data.csv",
            "model": model,
            "inputs": defaults | inputs,
            "discrepancies": [check | {"gate": False} for check in checks],
            "sampler": {"chains": 2, "warmup": 500, "draws": draws},
        }
    )


def estimates(done):
    assert done.status == 0, done.stderr
    return done.table("parameters").set_index("name")


def assert_recovers(done, truth):
    found = estimates(done)
    for name, value in truth.items():
        assert abs(found["mean"][name] - value) < 3.5 * found.sd[name], name
        # A posterior as wide as the prior would cover the truth too.
        assert found.sd[name] < 0.5 * abs(value), name


@pytest.mark.parametrize("model", REGRESSIONS)
def test_recovers_parameters(project, model):
    done = run(project, model, simulate(model), checks=[{"name": "mean", "stat": "mean(y)"}])
    assert_recovers(done, COEFFICIENTS | OWN_PARAMETERS[model])
    assert not estimates(done).index.str.match("tau|group_effect").any()
    assert 0.1 < done.check("mean").p_value < 0.9


@pytest.mark.parametrize("model", REGRESSIONS)
def test_recovers_parameters_with_groups(project, model):
    done = run(project, model, simulate(model, tau=1), grouped=True)
    assert_recovers(done, COEFFICIENTS | OWN_PARAMETERS[model] | {"tau[1]": 1})


def test_known_sigma_gives_the_least_squares_posterior(project):
    data = simulate("linear_known_sigma", rows=60)
    found = estimates(run(project, "linear_known_sigma", data, draws=2000)).loc[list(COEFFICIENTS)]
    design = np.column_stack([np.ones(60), data["x"], data["w"]])
    sd = 2 * np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    assert (abs(found["mean"] - np.linalg.lstsq(design, data["y"])[0]) < 0.08 * sd).all()
    np.testing.assert_allclose(found.sd, sd, rtol=0.06)


def test_fixed_effects_give_least_squares_with_a_dummy_for_each_group(project):
    data = simulate("fixed_effects", tau=3)
    data["x"] = data["x"] + data["g"] / 10  # which leaves the slopes alone only if nothing is pooled
    done = run(project, "fixed_effects", data, grouped=True, draws=2000)
    assert_recovers(done, {"beta[1]": 0.5, "beta[2]": 0.01, "sigma": 2})
    design = np.column_stack([data["x"], data["w"], np.eye(40)[data["g"] - 1]])
    contrasts = np.vstack([np.r_[0, 0, np.full(40, 1 / 40)], np.eye(2, 42)])
    sd = np.sqrt(np.diag(contrasts @ np.linalg.inv(design.T @ design) @ contrasts.T))
    found = estimates(done)
    exact = contrasts @ np.linalg.lstsq(design, data["y"])[0]
    assert (abs(found["mean"][list(COEFFICIENTS)] - exact) < 0.08 * found.sd[list(COEFFICIENTS)]).all()
    np.testing.assert_allclose(found.sd[list(COEFFICIENTS)], found["mean"]["sigma"] * sd, rtol=0.06)


def test_varying_slopes_recover_parameters(project):
    done = run(project, "varying_slopes", simulate("varying_slopes", rows=3000, groups=300), grouped=True)
    assert_recovers(done, COEFFICIENTS | {"sigma": 2, "tau[1]": 2, "tau_slope": 1, "rho": -0.6})


def prior_draws(model, data, count):
    """Draws from the documented priors of a model with the one predictor x, and their linear predictors."""
    rng = np.random.default_rng(3)
    y, x, member = data["y"], data["x"], data["g"] - 1
    unit = y.std(ddof=1) if model in ("linear", "student_t", "varying_slopes") else 1
    if model in ("logistic", "binomial"):
        centre = special.logit((y.sum() + 0.5) / (1 + (data["trials"].sum() if model == "binomial" else len(y))))
    elif model.endswith(("poisson", "negative_binomial")):
        centre = np.log((y.sum() + 0.5) / np.exp(data["log_exposure"]).sum())
    else:
        centre = np.median(y) if model == "student_t" else y.mean()
    shape = (count, 1)
    p = {
        "beta[1]": rng.normal(0, 2.5 * unit / x.std(), shape),
        "sigma": rng.exponential(unit, shape),
        "tau[1]": rng.exponential(unit, shape),
        "nu": rng.gamma(2, 10, shape),
        "phi": rng.exponential(1, shape) ** -2,
        "zero_prob": rng.random(shape),
    }
    p["intercept"] = rng.normal(centre, 2.5 * unit, shape) - p["beta[1]"] * x.mean()
    level, own = rng.normal(size=(2, count, 2))
    effect, slope = p["tau[1]"] * level, np.zeros((count, 2))
    if model == "varying_slopes":
        r, p["tau_slope"] = 2 * rng.beta(2, 2, shape) - 1, rng.exponential(unit / x.std(ddof=1), shape)
        slope = p["tau_slope"] * (r * level + np.sqrt(1 - r**2) * own)
        effect = effect - x.mean() * slope
        covariance = r * p["tau[1]"] * p["tau_slope"] - x.mean() * p["tau_slope"] ** 2
        shift = x.mean() * p["tau_slope"]
        p["tau[1]"] = np.sqrt(p["tau[1]"] ** 2 - 2 * r * p["tau[1]"] * shift + shift**2)
        p["rho"], p["slope_effect[1]"] = covariance / p["tau[1]"] / p["tau_slope"], slope[:, :1]
    p["group_effect[1]"] = effect[:, :1]
    return p, p["intercept"] + p["beta[1]"] * x + effect[:, member] + slope[:, member] * x


@pytest.mark.parametrize("model", [*REGRESSIONS, "varying_slopes"])
def test_posterior_is_the_documented_prior_times_the_likelihood(project, model):
    """Eight rows leave the priors much to say, so a wrong Jacobian or a lost term shows."""
    y = np.array([0, 1, 0, 2, 1, 0, 4, 3])
    data = {
        "y": np.minimum(y, 1) if model == "logistic" else y,
        "x": np.array([1, 1, 2, 3, 1, 2, 3, 3]),
        "g": np.array([1, 1, 1, 1, 2, 2, 2, 2]),
        "trials": np.array([2, 3, 1, 4, 2, 2, 5, 6]),
        "log_exposure": np.array([0, 0, 1, 0.5, 0, 0, 1, 0]),
    }
    project.write("data.csv", data)
    inputs = {"X": "cbind(x)", "group": "index(g)"} | ({"slope_on": "x"} if model == "varying_slopes" else {})
    checks = [{"stat": "max(y)", "gate": False}]
    sampler = {"draws": 3000, "adapt_delta": 0.95}
    config = {"data": "data.csv", "model": model, "inputs": inputs, "discrepancies": checks, "sampler": sampler}
    found = estimates(project.run(config))

    p, eta = prior_draws(model, data, 600_000)
    with np.errstate(all="ignore"):
        weight = np.nan_to_num(np.exp(density(model, data["y"], eta, data, p).sum(axis=1)))
    weight *= (p["nu"][:, 0] > 1) / weight.sum()
    names = [name for name in p if name in found.index]
    assert {"intercept", "tau[1]", "group_effect[1]", *OWN_PARAMETERS.get(model, {})} <= set(names)
    for name in names:
        below = [np.average(p[name][:, 0] < found[end][name], weights=weight) for end in ("lower", "median", "upper")]
        assert (np.abs(np.subtract(below, [0.025, 0.5, 0.975])) < [0.015, 0.04, 0.015]).all(), (name, below)


@pytest.mark.parametrize("model", [*REGRESSIONS, "linear_known_sigma", "fixed_effects", "varying_slopes"])
def test_log_lik_matches_scipy(project, model):
    """It is built from the reported names, so this also pins them to the user's scale."""
    data = simulate(model, tau=1, rows=80, groups=8)
    checks = [{"name": "error", "python": f"{LIKELIHOODS}:log_lik_error"}]
    done = run(project, model, data, grouped=model != "linear_known_sigma", checks=checks, draws=200)
    assert done.check("error").observed < 1e-4


@pytest.mark.parametrize("model", ["linear", "poisson", "varying_slopes"])
def test_new_groups_forget_each_groups_own_effect(project, model):
    data = simulate(model, rows=400, groups=10)
    data["y"] = data["y"] + 30 * (data["g"] == 1)
    checks = [{"name": "lead", "stat": "median(y[g == 1]) - median(y[g == 2])"}]
    fitted = run(project, model, data, grouped=True, checks=checks).check("lead")
    fresh = run(project, model, data, grouped=True, checks=checks, new_groups=1).check("lead")
    assert fitted.rep_lower > 15
    assert fresh.rep_lower < -5 < 5 < fresh.rep_upper
    assert abs(fresh.rep_median) < 3


@pytest.mark.parametrize("model", ["linear", "student_t", "fixed_effects", "varying_slopes"])
def test_priors_follow_the_units_of_the_outcome(project, model):
    data = simulate(model, tau=2, rows=40, groups=5)
    plain = estimates(run(project, model, data, grouped=True, draws=2000))
    moved = estimates(run(project, model, data | {"y": 1000 * data["y"] + 1e9}, grouped=True, draws=2000))
    moved.loc["intercept", "median"] -= 1e9
    names = plain.index[plain.index.str.match(r"(intercept|beta|sigma|tau|tau_slope|group_effect)($|\[)")]
    assert (abs(moved["median"] / 1000 - plain["median"]) < 0.15 * plain.sd)[names].all()


@pytest.mark.parametrize("model", ["linear", "logistic", "poisson"])
def test_priors_follow_the_units_of_the_predictors(project, model):
    data = simulate(model, rows=30, groups=5)
    plain = estimates(run(project, model, data, draws=2000))
    moved = estimates(run(project, model, data, draws=2000, X="cbind(x / 1e6, w + 1e9)"))
    for name, factor in {"beta[1]": 1e6, "beta[2]": 1}.items():
        assert abs(moved["median"][name] / factor - plain["median"][name]) < 0.15 * plain.sd[name]


@pytest.mark.parametrize("model", [*REGRESSIONS, "linear_known_sigma", "fixed_effects"])
def test_needs_no_predictors(project, model):
    found = estimates(run(project, model, simulate(model, rows=100), X="cbind()"))
    assert "intercept" in found.index
    assert not found.index.str.startswith("beta").any()


@pytest.mark.parametrize(
    ("model", "inputs", "message"),
    [
        ("linear", {"X": "cbind(x, 0 * x + 3)"}, "column 2 of X, `(0 * x) + 3`, is constant"),
        ("poisson", {"X": "cbind(x, w, 2 * x - w + 1)"}, "is collinear with `x`, `w`"),
        ("linear", {"y": "0 * x + 5"}, "y is 5 in every row"),
        ("linear", {"y": "2 * x + 1"}, "X predicts y exactly"),
        ("fixed_effects", {"X": "cbind(x, g / 7)"}, "`g / 7`, is constant within every group"),
        ("fixed_effects", {"X": "cbind(x, x + g)"}, "`x + g`, is collinear with `x`"),
        ("varying_slopes", {"slope_on": "0 * x"}, "slope_on is constant"),
    ],
)
def test_refuses_what_cannot_be_estimated(project, model, inputs, message):
    data = simulate(model, rows=100, groups=5)
    if "y" in inputs:
        del data["y"]
    done = run(project, model, data, grouped=True, **inputs)
    assert done.status == 2
    assert message in " ".join(done.stderr.split())


def test_counts_whose_sum_overflows_an_integer(project):
    y = np.random.default_rng(1).poisson(5e8, 20)
    assert_recovers(run(project, "poisson", {"y": y}, X="cbind()"), {"intercept": np.log(5e8)})


def test_a_rate_that_overflows_is_a_failed_replicate(project):
    done = run(project, "poisson", {"y": [2_000_000_000, 2_000_010_000]}, X="cbind()")
    assert done.status == 3
    assert "replicate" in done.stderr


def test_counts_beyond_stans_generator_get_advice_that_needs_no_stan(project):
    done = run(project, "poisson", {"y": [1_200_000_000, 1_200_010_000]}, X="cbind()")
    assert "the data reach 1,200,010,000" in done.stderr
    assert "`linear`" in done.stderr
    assert "priors" not in done.stderr


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"X": "cbind(x, w, x + w)"}, "`x + w`, is collinear with `x`, `w`"),
        ({"X": "cbind(x)", "y": "0 * x + 5"}, "y is 5 in every row"),
    ],
)
def test_data_that_a_library_model_refuses_are_bad_input_in_the_users_terms(project, inputs, message):
    project.write("data.csv", {"x": [1, 2, 3, 4, 5, 7], "w": [3, 1, 4, 1, 5, 9], "v": [2, 7, 1, 8, 2, 8]})
    done = project.run({"data": "data.csv", "model": "linear", "inputs": {"y": "v"} | inputs})
    assert done.status == 2
    assert message in done.stderr
    assert not any(word in done.stderr for word in ("reject", "chain 1", "Stan says"))


def test_zero_trials_in_every_row_are_refused(project):
    project.write("data.csv", {"y": [0] * 6, "trials": [0] * 6, "x": [1, 2, 3, 4, 5, 7]})
    done = project.run({"data": "data.csv", "model": "binomial", "inputs": {"X": "cbind(x)"}})
    assert done.status == 2
    assert "every replicate of `y` equals the data" in done.stderr
