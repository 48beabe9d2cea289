"""Real data whose faults are known: each is named, and the better model matches its maximum-likelihood estimates."""

import pytest
import yaml


@pytest.fixture
def run(project, reference):
    def run(data, model, formula):
        path = str(reference / f"{data}.csv")
        done = project.run({"data": {"path": path, "missing": "drop"}, "model": model, "formula": formula})
        assert done.status == any(each["gate"] for each in done.result["models"][0]["findings"]), done.stderr
        assert "run again" not in done.stdout or "Monte Carlo" in done.stdout
        return done

    return run


HERDS = "incidence | trials(size) ~ factor(period)"
WRONG = {
    "sleepstudy": ("linear", "Reaction ~ Days", {"omitted_column"}, "(1 | Subject)"),
    "cbpp": ("binomial", HERDS, {"overdispersion"}, "beta_binomial"),
    "mcycle": ("linear", "accel ~ poly(times, 3)", {"curve", "unequal_variance"}, "s(times)"),
    "lake_huron": ("linear", "value ~ time", {"autocorrelation"}, "ar(time)"),
    "wine": ("ordinal", "rating ~ temp + contact", {"omitted_column"}, "(1 | judge)"),
    "reading_skills": ("beta", "accuracy ~ dyslexia * iq", {"unequal_variance"}, "phi ~"),
    "salamanders": ("poisson", "count ~ spp * mined + (1 | site)", {"overdispersion"}, "negative_binomial"),
}


@pytest.mark.parametrize("data", WRONG)
def test_the_known_fault_is_found_and_its_remedy_predicts_better(run, data):
    model, formula, causes, hint = WRONG[data]
    (first,) = run(data, model, formula).result["models"]
    assert causes <= {each["cause"] for each in first["findings"]}
    remedy = next(each["remedy"] for each in first["findings"] if hint in each.get("remedy", ""))
    (second,) = run(data, **{"model": model, "formula": formula} | yaml.safe_load(remedy)).result["models"]
    assert second["loo"]["elpd"] > first["loo"]["elpd"] + 2


# Each estimate has its standard error, of which a posterior mean should be within about half.
BETTER = {
    "sleepstudy": ("linear", "Reaction ~ Days + (Days | Subject)", {"beta[1]": (10.47, 1.55), "sigma": (25.6, 1.5)}),
    "cbpp": ("binomial", f"{HERDS} + (1 | herd)", {"beta[1]": (-0.99, 0.3), "beta[3]": (-1.58, 0.42)}),
    "mcycle": ("linear", "accel ~ s(times, 20)", {"sigma": (22.6, 1.5)}),
    "lake_huron": ("linear", "value ~ time + ar(time)", {"rho": (0.78, 0.06), "beta[1]": (-0.02, 0.011)}),
    "lung": (
        "weibull",
        "time | cens(status == 1) ~ age + sex",
        {"beta[1]": (-0.0123, 0.007), "beta[2]": (0.382, 0.128), "shape": (1.33, 0.08)},
    ),
    "wine": ("ordinal", "rating ~ temp + contact", {"beta[1]": (2.5, 0.53), "beta[2]": (1.53, 0.48)}),
}


@pytest.mark.parametrize("data", BETTER)
def test_the_better_model_matches_its_estimates(run, data):
    model, formula, estimates = BETTER[data]
    means = run(data, model, formula).table("parameters").set_index("name")["mean"]
    for name, (value, error) in estimates.items():
        assert means[name] == pytest.approx(value, abs=0.55 * error), name


@pytest.mark.parametrize(
    "config",
    [
        ("lung", *BETTER["lung"][:2]),
        ("cbpp", "binomial", f"{HERDS} + (1 | index(1:nrow()))"),
        ("mcycle", "linear", ["accel ~ s(times, 20)", "sigma ~ s(times)"]),
        ("salamanders", "negative_binomial", WRONG["salamanders"][1]),
    ],
    ids=lambda config: config[0],
)
def test_a_good_model_raises_no_alarm(run, config):
    assert run(*config).status == 0
