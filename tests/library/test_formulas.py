"""Formulas before any fit: their columns, their priors, their refusals and their remedies."""

import numpy as np
import pandas as pd
import pytest
import yaml

from ppc_cli.result import Topic

# colnames(model.matrix(formula, d)) in R 4.4.
FROM_R = {
    "y ~ 0 + (a + factor(k))": "ap; aq; ar; factor(k)2; factor(k)3",
    "y ~ (log(w) / factor(k))": "(Intercept); log(w); log(w):factor(k)2; log(w):factor(k)3",
    "y ~ (log(w) / poly(w, 2))": "(Intercept); log(w); log(w):poly(w, 2)1; log(w):poly(w, 2)2",
    "y ~ ((b : x) + (x + a))": "(Intercept); x; aq; ar; bv:x",
    "y ~ (I(x > 0) * (I(x^2) - I(x > 0)))": "(Intercept); I(x > 0)TRUE; I(x^2); I(x > 0)TRUE:I(x^2)",
    "y ~ ((b + factor(k)) - (l * log(w)))": "(Intercept); bv; factor(k)2; factor(k)3",
    "y ~ (poly(w, 2) + I(x^2))": "(Intercept); poly(w, 2)1; poly(w, 2)2; I(x^2)",
    "y ~ ((b * factor(k)) + a)": "(Intercept); bv; factor(k)2; factor(k)3; aq; ar; bv:factor(k)2; bv:factor(k)3",
    "y ~ (poly(w, 2) + log(w))": "(Intercept); poly(w, 2)1; poly(w, 2)2; log(w)",
    "y ~ (((b - l) + (a * b)) / a)": "(Intercept); bv; aq; ar; bv:aq; bv:ar",
    "y ~ (I(x > 0) + (b + (log(w) + x)))": "(Intercept); I(x > 0)TRUE; bv; log(w); x",
    "y ~ ((x - factor(k)) / poly(w, 2))": "(Intercept); x; x:poly(w, 2)1; x:poly(w, 2)2",
    "y ~ ((log(w) / a) - a)": "(Intercept); log(w); log(w):aq; log(w):ar",
}


@pytest.fixture
def d(project, rng):
    columns = {"a": rng.choice(list("pqr"), 200), "b": rng.choice(list("uv"), 200), "k": rng.integers(1, 4, 200)}
    columns |= {"x": rng.normal(size=200), "w": rng.uniform(1, 3, 200), "l": rng.choice(["TRUE", "FALSE"], 200)}
    table = pd.DataFrame(columns | {"y": rng.poisson(3, 200) + 1, "g": np.arange(200) % 20, "t": range(200)})
    project.write("data.csv", dict(table))
    return table


def config(formula, model="linear", **more):
    return {"data": "data.csv", "model": model, "formula": formula, "discrepancies": ["max"], **more}


@pytest.mark.parametrize("formula", FROM_R)
def test_labels_match_model_matrix(project, d, formula):
    (mean,) = project.plan(config(formula)).models[0].fit.regression.predictors
    assert "; ".join(["(Intercept)", *mean.labels][not mean.has_intercept :]) == FROM_R[formula]


def test_the_columns_of_an_interaction_are_products_of_contrasts(project, d):
    X = project.plan(config("y ~ a * x + b:log(w)")).models[0].fit.regression.inputs["X"]
    q, r = d.a == "q", d.a == "r"
    expected = [q, r, d.x, q * d.x, r * d.x, (d.b == "u") * np.log(d.w), (d.b == "v") * np.log(d.w)]
    np.testing.assert_allclose(X, np.column_stack(expected))


def test_most_edits_need_no_new_build(project, d):
    formulas = ["y ~ 1", "y ~ a * x", "y ~ s(x) + offset(w)", "y ~ x + (x | g) + (1 | a:b)"]
    builds = {project.plan(config(each, "poisson")).models[0].fit.build.key for each in formulas}
    builds.add(project.plan(config("y ~ x", "poisson", priors={"beta": "cauchy(0, 1)"})).models[0].fit.build.key)
    assert len(builds) == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (config("y ~ x + I(2 * x)"), "I(2 * x)"),
        (config("y ~ a * I(a == 'p' & x > 0)"), "no row"),
        (config("y ~ __import__('os')"), "`__import__`"),
        (config("y ~ ."), "List them"),
        (config("y ~ x^2"), "I(x^2)"),
        (config("y ~ xx"), "Did you mean `x`"),
        (config("y x"), "is no formula"),
        (config("y ~ x:(1 | g)"), "cannot be part of an interaction"),
        (config("y ~ ar(t)", "poisson"), "Use s(t)"),
        (config("y ~ x", "binomial"), "trials(COLUMN)"),
        (config("x ~ w", "gamma"), "row"),
        (config("a ~ x", "ordinal"), "its order is not known"),
        (config(["y ~ x", "zi ~ x"]), "zi"),
        (config("y ~ x", priors={"tau_g": "exponential(1)"}), "no parameter `tau_g`"),
        (config("y ~ x", priors={"beta": "exponential(1)"}), "rules out values"),
        (config("y ~ x", priors={"beta": "normal(0, -1)"}), "above 0"),
        (config("y ~ x", priors={'beta["z"]': "normal(0, 1)"}), "no such entry"),
    ],
    ids=lambda each: str(each.get("priors") or each["formula"]) if isinstance(each, dict) else "",
)
def test_a_wrong_formula_or_prior_is_refused_with_its_place(project, d, given, message):
    found = project.refusal(given)
    assert (message in found, found.startswith("check.yaml:")) == (True, True), found


def test_validate_states_the_priors_on_the_users_scale(project, d):
    project.write("check.yaml", config("y ~ x + w + (1 | g)", priors={'beta["w"]': "normal(3, 0.5)"}))
    stated = project.ppc("validate", "check.yaml").stdout
    assert "Prior: beta[w] ~ normal(3, 0.5)" in stated
    assert f"Prior: tau_g ~ exponential({1 / d.y.std():.4g}"[:-1] in stated


@pytest.mark.parametrize(
    ("family", "topic", "remedy"),
    [
        ("linear", Topic("curve", "y", ("x",), form="bend"), "formula: y ~ a + (1 | g) + s(x)"),
        ("linear", Topic("interaction", "y", ("x", "a")), "formula: y ~ x + a + (1 | g) + x:a"),
        ("linear", Topic("unequal_variance", "y", ("x",)), 'formula: ["y ~ x + a + (1 | g)", "sigma ~ x"]'),
        ("linear", Topic("tails", "y", ()), "model: student_t"),
        ("linear", Topic("skew", "y", ()), "model: lognormal"),
        ("linear", Topic("varying_slopes", "y", ("x", "g")), "formula: y ~ x + a + (1 + x | g)"),
        ("linear", Topic("group_confounding", "y", ("x", "g")), "formula: y ~ x + a + (1 | g) + ave(x, g)"),
        ("linear", Topic("odd_group", "y", ("g",), form="7"), "formula: y ~ x + a + (1 | g) + I(g == 7)"),
        ("linear", Topic("autocorrelation", "y", ("t", "g")), "formula: y ~ x + a + (1 | g) + ar(t, g)"),
        ("linear", Topic("omitted_column", "y", ("k",), form="levels"), "formula: y ~ x + a + (1 | g) + factor(k)"),
        ("poisson", Topic("overdispersion", "y", ()), "model: negative_binomial"),
        ("poisson", Topic("zeros", "y", ()), "model: zero_inflated_poisson"),
    ],
    ids=lambda each: getattr(each, "cause", ""),
)
def test_each_remedy_can_be_pasted(project, d, family, topic, remedy):
    first = config("y ~ x + a + (1 | g)", family)
    assert project.plan(first).models[0].suite.remedies.mend(topic) == remedy
    assert project.plan(first | yaml.safe_load(remedy)).models[0].fit.key != project.plan(first).models[0].fit.key


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("x ~ w", "linear"),
        ("y ~ w", "poisson"),
        ("b ~ w", "logistic"),
        ("a ~ w", "categorical"),
        ("k | trials(3) ~ w", "binomial"),
    ],
)
def test_init_suggests_a_family_from_the_outcome(project, d, formula, family):
    assert project.ppc("init", "data.csv", "--formula", formula).status == 0
    assert yaml.safe_load((project.path / "data.yaml").read_text())["model"] == family
    assert project.ppc("validate", "data.yaml").status == 0
