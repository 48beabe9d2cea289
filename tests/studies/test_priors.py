"""Prior checks and sensitivity."""

from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from ppc_cli.model.reading import priors
from ppc_cli.model.reading.likelihood import read_likelihood
from ppc_cli.model.stan.parser import parse
from ppc_cli.workers import Workers


def conjugate(project, kind="program", mean=1, sd=2, rows=4, **more):
    project.write("data.csv", {"y": stats.norm.ppf((np.arange(rows) + 0.5) / rows)})
    own = {"model": project.program("conjugate"), "inputs": {"prior_mean": mean, "prior_sd": sd}}
    library = {"model": "linear", "formula": "y | se(1) ~ 1", "priors": {"intercept": f"normal({mean}, {sd})"}}
    checks = [{"stat": "max", "gate": False}]
    return {"data": "data.csv", "discrepancies": checks, **(own if kind == "program" else library), **more}


@pytest.mark.parametrize(("kind", "parameter"), [("program", "mu"), ("library", "intercept")])
def test_the_priors_replicates_match_the_closed_form(project, kind, parameter):
    checks = [
        {"name": "level", "stat": "mean(y)", "within": [-1, 4]},
        {"name": "parameter", "stat": parameter, "within": [0, "Inf"], "share": 0.5},
    ]
    done = project.run(conjugate(project, kind, prior_checks=checks, sampler={"draws": 10_000}), plots=True)
    table, law = done.table("prior"), stats.norm(1, np.sqrt(4 + 1 / 4))
    assert ",".join(table.columns) == "config,model,discrepancy,rep_lower,rep_median,rep_upper,share,verdict"
    assert table.iloc[0, 3:6].tolist() == approx(law.ppf([0.025, 0.5, 0.975]), abs=0.15)
    assert table.share.tolist() == approx([law.cdf(4) - law.cdf(-1), stats.norm.cdf(0.5)], abs=0.015)
    assert (done.status, table.verdict.tolist()) == (1, ["misfit", "ok"])
    assert "The prior puts `level` within -1 to 4 in" in done.stdout
    assert "prior-level.png" in done.figures
    assert "Prior checks" in (done.folder / "report.html").read_text()
    assert done.result["models"][0]["prior_checks"][0]["verdict"] == "misfit"
    (case,) = ElementTree.parse(done.folder.parent / "junit.xml").findall(".//testcase[failure]")
    assert case.get("name") == "level"


def test_group_effects_are_drawn_from_their_population(project, rng):
    project.write("data.csv", {"y": rng.poisson(3, 30), "g": np.arange(30) % 10})
    checks = [{"stat": each, "within": [0, 1], "gate": False} for each in ("tau_g", "effect_g[1] / tau_g")]
    for family in ("poisson", "linear"):
        config = {"data": "data.csv", "model": family, "formula": "y ~ 1 + (1 | g)", "prior_checks": checks}
        done = project.run(config | {"priors": {"tau_g": "exponential(2)"}}, "--prior-only")
        assert done.table("prior").share.tolist() == approx([1 - np.exp(-2), 0.3413], abs=0.035)


def test_terms_that_are_masked_cannot_cut_the_prior_short(project):
    project.write("data.csv", {"y": [1, 2, 3], "z": [0.5, 1, 2]})
    checks = [{"stat": "theta", "within": [50, "Inf"]}, {"stat": "u[1]", "within": [1, 3]}]
    config = {"data": "data.csv", "model": project.program("graded"), "outcomes": {"y": {}, "z": {}}}
    done = project.run(config | {"prior_checks": checks, "sampler": {"retries": 0}}, "--prior-only")
    assert done.result["models"][0]["health"]["divergences"] == 0
    assert done.table("prior").share.tolist() == approx([0.1587, 0.6827], abs=0.03)


def test_prior_only_fits_nothing(project):
    config = conjugate(project, prior_checks=[{"stat": "max", "within": [-20, 20]}])
    done = project.run(config, "--prior-only", plots=True)
    assert (done.status, done.figures, len(done.table())) == (0, ["prior-max.png"], 0)
    assert "PASS: 1 prior check" in done.stdout
    assert "Sampling check" not in done.stderr
    assert "has no `prior_checks`" in project.run(conjugate(project), "--prior-only").stderr


def test_an_improper_prior_is_named_by_parameter(project, rng):
    project.write("data.csv", {"y": rng.normal(size=9), "x": rng.normal(size=9)})
    config = {"data": "data.csv", "prior_checks": [{"stat": "max", "within": [0, 1]}]}
    own = {"model": project.program("regression"), "inputs": {"X": "cbind(x)"}}
    assert "`alpha`, `beta`, `sigma` have an improper prior" in project.refusal(config | own).replace(" and", ",")
    library = {"model": "linear", "formula": "y ~ x", "priors": {"beta": "flat"}}
    assert "`beta` has an improper prior" in project.refusal(config | library)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"stat": "max"}, "this key is required"),
        ({"stat": "max", "within": [3, 1]}, "the low end first"),
        ({"stat": "max", "within": 3}, "the two ends"),
        ({"stat": "uniformity", "within": [0, 1]}, "uses residuals"),
        ({"stat": "3", "within": [0, 1]}, "uses no outcome"),
    ],
)
def test_a_wrong_prior_check_is_refused(project, entry, message):
    assert message in project.refusal(conjugate(project, prior_checks=[entry]))


def test_only_top_level_priors_are_scaled():
    source = """
    data { int N; int J; vector[N] y; array[N] int g; }
    parameters { real mu; real<lower=0> tau; vector[J] z; vector[J] u; vector<lower=0>[J] a; real<lower=0, upper=1> p;
                 real free; }
    model { mu ~ normal(0, 1); tau ~ cauchy(0, 1) T[0, ]; z ~ std_normal(); u ~ normal(mu, tau); a ~ lognormal(0, 1);
            y ~ normal(tau * z[g] + a[g] .* u[g] + free, p); }"""
    likelihood = read_likelihood(parse(source, "own.stan"))
    scaled = [each for each in likelihood.priors if priors.is_top_level(likelihood, each)]
    assert likelihood.facts.parameters_in(*(each.value for each in scaled)) == {"mu", "tau", "a"}
    assert list(priors.improper(likelihood)) == ["free"]


@pytest.mark.parametrize(("kind", "parameter"), [("program", "mu"), ("library", "intercept")])
def test_sensitivity_matches_arviz_on_the_same_draws(project, kind, parameter):
    import arviz_stats
    import xarray

    config = conjugate(project, kind, 1, 0.4, sensitivity=True, quantities={"odds": f"exp({parameter})"})
    found = project.run(config).table("sensitivity")
    with project.plan(config).models[0].fit.draws(Workers()) as draws:
        mu = draws.fields[parameter].draws(range(draws.count)).reshape(4, -1)
    y = stats.norm.ppf((np.arange(4) + 0.5) / 4)
    groups = {
        "posterior": {"mu": mu, "odds": np.exp(mu)},
        "log_prior": {"mu": stats.norm.logpdf(mu, 1, 0.4)},
        "log_likelihood": {"y": stats.norm.logpdf(y, mu[..., None]).sum(axis=-1)},
    }
    tree = xarray.DataTree.from_dict(
        {
            key: xarray.Dataset({name: (("chain", "draw"), each) for name, each in own.items()})
            for key, own in groups.items()
        }
    )
    assert list(found.columns) == ["model", "name", "label", "prior", "likelihood", "diagnosis"]
    for group in ("prior", "likelihood"):
        expected = arviz_stats.psense(tree, group=group)
        assert found[group].tolist() == approx([float(expected[name]) for name in ("mu", "odds")], rel=1e-4)


@pytest.mark.parametrize(
    ("prior", "diagnosis", "words"),
    [
        ((0, 10, 20), "ok", "None of the 1 estimates"),
        ((2, 0.3, 20), "prior-data conflict", "The prior and the data pull `mu` different ways"),
        ((0, 0.05, 4), "strong prior", "`mu` rests on the prior"),
    ],
)
def test_sensitivity_is_put_in_words_and_never_fails_a_run(project, prior, diagnosis, words):
    done = project.run(conjugate(project, "program", *prior, sensitivity=True), plots=True)
    assert (done.status, done.table("sensitivity").diagnosis.tolist()) == (0, [diagnosis])
    assert words in done.stdout
    assert words in (done.folder.parent / "junit.xml").read_text()
    assert done.result["models"][0]["sensitivity"][0]["diagnosis"] == diagnosis
    assert "sensitivity.png" in done.figures


def test_sensitivity_copes_with_very_few_draws(project):
    done = project.run(conjugate(project, "program", 0, 0.05, sensitivity=True, sampler={"chains": 1, "draws": 12}))
    assert done.table("sensitivity").diagnosis.tolist() == ["strong prior"]


def test_existing_draws_with_their_program_get_every_study(project, rng):
    mu = rng.normal(2 / 0.09 / (20 + 1 / 0.09), (20 + 1 / 0.09) ** -0.5, 2000)
    studies = {"sensitivity": True, "holdout": {"folds": 2}, "prior_checks": [{"stat": "mu", "within": [1, 3]}]}
    done = project.run(conjugate(project, "program", 2, 0.3, 20, fit=project.draws(mu=mu), **studies))
    assert done.table("sensitivity").diagnosis.tolist() == ["prior-data conflict"]
    assert (done.table("prior").share[0] > 0.99, len(done.table("holdout"))) == (True, 1)
