"""Each kind of term recovers what made the data, and the printed program has the posterior of the one that runs."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import signal, special

from ppc_cli.engine import conda
from ppc_cli.engine.toolchain import OLDEST
from ppc_cli.model.library.families import FAMILIES
from ppc_cli.model.library.request import data_block, matrix_form

from .laws import simulate


def table(rng, rows=900):
    columns = {"x": rng.normal(1, 1, rows), "w": rng.uniform(-2, 2, rows), "f": rng.choice(list("abc"), rows)}
    return pd.DataFrame(columns | {"g": rng.permutation(rows) % 45, "h": rng.permutation(rows) % 30, "t": range(rows)})


def test_crossed_and_nested_groups_with_an_interaction_and_an_offset(fitted, recovers, rng):
    d = table(rng, 2000)
    inner = pd.factorize(d.f + d.g.astype(str))[0]
    effects = rng.normal(0, 0.6, 45)[d.g] + rng.normal(0, 0.4, 30)[d.h] + rng.normal(0, 0.3, 135)[inner]
    d["y"] = rng.poisson(np.exp(1 + 0.3 * d.x - 0.4 * d.x * (d.f == "b") + d.w + effects))
    done = fitted(d, "poisson", "y ~ x * f + offset(w) + (1 | g/f) + (1 | h)")
    recovers(done, {"intercept": 1, "beta[1]": 0.3, "beta[4]": -0.4, "tau_g": 0.6, "tau_g_f": 0.3, "tau_h": 0.4})
    labels = done.table("parameters").set_index("name").label
    assert labels[:6].tolist() == ["Intercept", "x", "fb", "fc", "x:fb", "x:fc"]
    assert (labels["effect_g[3]"], labels["effect_g_f[2]"]) == ("2", "0:b")
    assert not labels.index.str.contains("raw|theta").any()


@pytest.mark.parametrize("bar", ["|", "||"])
def test_slopes_that_vary(fitted, recovers, rng, bar):
    d = table(rng, 3000).assign(g=rng.permutation(3000) % 150)
    cor = np.array([[1, 0.6, -0.5], [0.6, 1, -0.4], [-0.5, -0.4, 1]]) if bar == "|" else np.eye(3)
    u = (rng.multivariate_normal(np.zeros(3), cor, 150) * [1.5, 1, 0.5])[d.g]
    d["y"] = rng.normal(d.x + u[:, 0] + u[:, 1] * d.x + u[:, 2] * d.w)
    done = fitted(d, "linear", f"y ~ x + (1 + x + w {bar} g)", quantities={"q": 'effect_g["7", "x"] + beta["x"]'})
    cors = {"cor_g[1]": 0.6, "cor_g[2]": -0.5, "cor_g[3]": -0.4} if bar == "|" else {}
    recovers(done, {"sigma": 1, "tau_g[1]": 1.5, "tau_g[2]": 1, "tau_g[3]": 0.5} | cors)
    means = done.table("parameters").set_index("name")["mean"]
    assert means["q"] == pytest.approx(means["effect_g[8,2]"] + means["beta[1]"])
    assert means.index.str.startswith("cor").sum() == len(cors)


def test_a_spline_in_the_mean_and_a_formula_for_sigma(fitted, recovers, rng):
    d = table(rng)
    d["y"] = rng.normal(curve := 2 * np.sin(3 * d.w), np.exp(-1 + 0.4 * d.x))
    done = fitted(d, "linear", ["y ~ s(w, 15)", "sigma ~ x"], alpha=0.002)
    recovers(done, {"intercept_sigma": -1, "beta_sigma[1]": 0.4})
    assert np.sqrt(np.mean((done.table("pointwise").rep_mean - curve) ** 2)) < 0.1
    assert "misfit" not in set(done.table().verdict)


def test_errors_in_time_follow_each_series_across_gaps_in_any_order_of_rows(fitted, recovers, rng):
    d = table(rng, 1200).assign(t=np.arange(1200) % 40, g=np.arange(1200) // 40)
    errors = signal.lfilter([1], [1, -0.7], rng.normal(0, 2, (30, 80)))[:, 40:].ravel()
    d = d.assign(y=3 + d.x + errors).sample(frac=0.7, random_state=1)
    done = fitted(d, "linear", "y ~ x + ar(t, g)", alpha=0.002)
    recovers(done, {"intercept": 3, "beta[1]": 1, "sigma": 2, "rho": 0.7})
    assert "misfit" not in set(done.table().verdict)


def test_censored_times(fitted, recovers, rng):
    d = table(rng)
    time, limit = simulate("weibull", 1 + 0.5 * d.x, {"shape": 1.5}, rng), rng.uniform(1, 8, len(d))
    d = d.assign(y=np.minimum(time, limit), alive=time > limit)
    done = fitted(d, "weibull", "y | cens(alive) ~ x", alpha=0.002)
    recovers(done, {"intercept": 1, "beta[1]": 0.5, "shape": 1.5})
    assert "misfit" not in set(done.table().verdict)


def test_known_errors_give_weighted_least_squares(fitted, rng):
    d = table(rng, 40).assign(s=rng.uniform(0.2, 3, 40))
    d["y"] = rng.normal(1 + d.x, d.s)
    found = fitted(d, "linear", "y | se(s) ~ x", priors={"intercept": "flat", "beta": "flat"}).table("parameters")
    design = np.column_stack([np.ones(40), d.x]) / d.s.to_numpy()[:, None]
    sd = np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    assert (abs(found["mean"] - np.linalg.lstsq(design, d.y / d.s)[0]) < 0.15 * sd).all()
    np.testing.assert_allclose(found.sd, sd, rtol=0.12)


def zero_inflated(rng, d):
    counts = simulate("negative_binomial", 1.5 + 0.4 * d.x, {"phi": np.exp(1 + 0.6 * d.w)}, rng)
    return d.assign(y=counts * (rng.random(len(d)) > special.expit(-1 + 1.5 * (d.f == "b"))))


def test_formulas_for_the_zeros_and_the_dispersion(fitted, recovers, rng):
    done = fitted(
        zero_inflated(rng, table(rng, 2500)), "zero_inflated_negative_binomial", ["y ~ x", "zi ~ f", "phi ~ w"]
    )
    recovers(done, {"beta[1]": 0.4, "intercept_zi": -1, "beta_zi[1]": 1.5, "intercept_phi": 1, "beta_phi[1]": 0.6})


def slopes(rng, d):
    return d.assign(g=d.g % 6, x=d.x + 3, y=rng.normal(d.x * rng.normal(1, 0.5, 6)[d.g % 6] + d.w))


PRINTED = {
    "integrated out": ("linear", "y ~ x + w + (x | g)", slopes, {'beta["w"]': "normal(0, 0.2)"}),
    "three terms": ("student_t", "y ~ 0 + f + (x + w | g) + s(w, 5) + ar(t)", slopes, {"cor_g": "lkj(3)"}),
    "zeros": ("zero_inflated_negative_binomial", ["y ~ x + (1 | h)", "zi ~ f", "phi ~ w"], zero_inflated, {}),
    "censored": ("hurdle_poisson", "y | cens(y > 7) ~ x + (x || f)", zero_inflated, {"beta": "cauchy(0, 0.1)"}),
    "ordinal": ("ordinal", "y ~ x + f", lambda rng, d: d.assign(y=1 + np.digitize(rng.logistic(d.x), [0, 1, 3])), {}),
}


@pytest.mark.parametrize("case", PRINTED)
def test_the_printed_program_has_the_same_posterior_and_replicates(project, rng, case):
    family, formula, make, priors = PRINTED[case]
    # Columns that are named like the inputs must not take their place.
    project.write("data.csv", dict(make(rng, table(rng, 60)).assign(X=1)))
    config = {"data": "data.csv", "discrepancies": [{"stat": "sd(y)", "gate": False}]}
    config["sampler"] = {"chains": 2, "draws": 2000, "adapt_delta": 0.95}
    ours = project.run(config | {"model": family, "formula": formula, "priors": priors})
    expected, rows, elpd = (
        ours.table("parameters").set_index("name"),
        ours.table("pointwise"),
        ours.result["models"][0]["loo"],
    )
    text = project.write("printed.stan", project.ppc("stan", "check.yaml").stdout).read_text()
    assert len(text.splitlines()) < 120
    plain = project.run(config | {"model": "printed.stan"})
    assert (ours.status, plain.status) == (0, 0), plain.stderr
    assert "does not follow" not in plain.stdout
    found, width = plain.table("parameters").set_index("name").loc[expected.index], expected.upper - expected.lower
    assert (abs(found["median"] - expected["median"]) < 0.05 * width).all()
    np.testing.assert_allclose(found.upper - found.lower, width, rtol=0.2)
    assert (abs(plain.table("pointwise").rep_mean - rows.rep_mean) < 0.06 * (rows.rep_upper - rows.rep_lower + 1)).all()
    assert plain.result["models"][0]["loo"]["elpd"] == pytest.approx(elpd["elpd"], abs=1.5)


def every_model(family):
    """Configs that between them have every kind of term that the family takes."""
    outcome = {"positive": "p", "share": "u", "binary": "b", "successes": "b | trials(3)", "real": "p"}.get(
        family.support, "k"
    )
    inputs = {
        "y": outcome[0],
        "X": "cbind(x)",
        "group": "index(g)",
        "trials": 3,
        "sigma": 1,
        "slope_on": "x",
        "new_groups": 1,
    }
    yield {"inputs": inputs}
    if family.name in ("fixed_effects", "linear_known_sigma", "varying_slopes"):
        return
    first = f"{outcome} ~ x * f + s(w) + offset(u) + (x + w | g) + (x || h)"
    yield {"formula": [first, *(f"{each.key} ~ x + (1 | g)" for each in family.extras)], "inputs": {"new_groups": 1}}
    joined = f"{outcome} {'+' if '|' in outcome else '|'}"
    if not family.has_categories and family.support != "binary":
        yield {"formula": f"{joined} cens(b == 1) ~ 1"}
    if family.has_errors:
        yield from ({"formula": each} for each in (f"{joined} se(u) ~ 0 + x", "p ~ ar(t)", ["p ~ ar(t)", "sigma ~ x"]))


@pytest.mark.parametrize("name", FAMILIES)
def test_the_oldest_cmdstan_that_is_used_accepts_both_programs_with_every_kind_of_term(project, rng, name):

    stanc = (
        conda.environment("cmdstan", f"{OLDEST[0]}.{OLDEST[1]}.0", "to test the library", alone=True)
        / "bin/cmdstan/bin/stanc"
    )
    more = {"p": rng.lognormal(size=90), "u": rng.random(90), "b": rng.integers(0, 2, 90), "k": rng.integers(1, 4, 90)}
    project.write("data.csv", dict(table(rng, 90).assign(**more)))
    declared = data_block(*matrix_form(FAMILIES[name])).declared("data")
    for config in every_model(FAMILIES[name]):
        config["inputs"] = {key: each for key, each in config.get("inputs", {}).items() if key in declared}
        (model,) = project.plan({"data": "data.csv", "model": name, **config}).models
        for text in (model.source, model.fit.build.program.text):
            done = subprocess.run([stanc, "--info", project.write("any.stan", text)], capture_output=True, text=True)
            assert done.returncode == 0, (config, done.stderr)
