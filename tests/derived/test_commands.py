"""`data` and `model` as the whole config, and what the commands show of it."""

import json

import h5netcdf
import numpy as np
import pytest
import yaml
from scipy import stats

SAMPLER = {"chains": 2, "warmup": 300, "draws": 1000}
UNREADABLE = """data { int N; vector[N] y; }
parameters { real mu; }
model {
  target += -sum(abs(y - mu));
}
"""


@pytest.fixture
def y(rng):
    return rng.lognormal(1, 0.5, 25).round(3)


@pytest.fixture
def config(project, y):
    project.write("data.csv", {"y": y})
    checks = ["mean", "max", "log_y[1]"]
    return {"data": "data.csv", "model": project.program("logged"), "discrepancies": checks, "sampler": SAMPLER}


def printed(project, config):
    done = project.ppc("stan", project.write("print.yaml", config))
    assert done.status == 0, done.stderr
    return done.stdout


def test_data_and_model_are_a_whole_config(project, config, y):
    done = project.run({key: config[key] for key in ("data", "model")})
    rows, logs = done.table("pointwise"), np.log(y)
    assert rows.observed.to_numpy() == pytest.approx(logs, rel=1e-4)
    predictive = stats.t(len(y) - 1, logs.mean(), logs.std(ddof=1) * np.sqrt(1 + 1 / len(y)))
    assert rows.pit.to_numpy() == pytest.approx(predictive.cdf(logs), abs=0.035)


def test_the_printed_program_gives_the_same_numbers(project, config):
    expected = project.run(config)
    tables = {name: expected.table(name) for name in ("pvalues", "pointwise")}
    project.write("logged.stan", printed(project, config))
    again = project.run(config | {"model": "logged.stan"})
    assert all(again.table(name).equals(table) for name, table in tables.items())
    assert printed(project, config | {"model": "logged.stan"}) == printed(project, config)


@pytest.mark.parametrize(
    ("old", "new"), [("normal_rng(mu, sigma)", "normal_rng(mu, 2 * sigma)"), ("~ normal(", "~ logistic(")]
)
def test_an_edited_copy_is_run_as_edited_and_held_against_its_likelihood(project, config, old, new):
    original = printed(project, config)
    assert original.count(old) == 1
    project.write("edited.stan", original.replace(old, new))
    (model,) = project.plan(config | {"model": "edited.stan"}).models
    assert model.source == original.replace(old, new)
    assert new in model.fit.build.program.text
    assert [source.name for source in model.suite.outcomes["log_y"].replicate.sources()] == ["log_y_rep"]
    assert list(model.suite.twins) == ["log_y"]


def test_stan_needs_a_program(project):
    project.write("data.csv", {"y": [1, 2]})
    project.write("check.yaml", {"data": "data.csv", "fit": project.draws(y_rep=[[1, 2], [2, 3]])})
    done = project.ppc("stan", "check.yaml")
    assert (done.status, done.stdout) == (2, "")
    assert "Name one as `model`" in done.stderr


def test_init_and_validate_show_the_distribution(project):
    project.write("counts.csv", {"y": [3, -1, 0], "w": [2, 1, 3], "x": [0.1, 0.2, 0.4]})
    assert "Next: ppc run" in project.ppc("init", project.program("weighted_counts"), "counts.csv").stdout
    words = "y ~ poisson_log(a + b * x[n])"
    assert words in (project.path / "counts.yaml").read_text()
    shown = project.ppc("validate", "counts.yaml").stdout
    assert all(each in shown for each in (f"Outcome: {words}", "5 observations", "Predictors: x"))


TABLE = """data { int R; int N; array[R] int answer; array[N] int pattern; }
transformed data { array[N] int each = answer[pattern]; }
parameters { real<lower=0, upper=1> p; }
model { each ~ bernoulli(p); }
"""
OWN = """data { int N; array[N] int each; array[N] int other; }
transformed data { array[N] int both; for (n in 1:N) both[n] = each[n] * other[n]; }
parameters { real<lower=0, upper=1> p; }
model { both ~ bernoulli(p); }
generated quantities { array[N] int both_rep = bernoulli_rng(rep_array(p, N)); }
"""


@pytest.mark.parametrize(
    ("program", "data", "outcome"),
    [
        (TABLE, {"R": 2, "N": 3, "answer": [0, 1], "pattern": [1, 2, 2]}, "each"),
        (OWN, {"N": 3, "each": [0, 1, 1], "other": [1, 1, 0]}, "both"),
    ],
    ids=["a table that is spread out", "a replicate of transformed data"],
)
def test_init_names_the_outcome_that_is_checked(project, program, data, outcome):
    project.write("model.stan", program)
    project.write("inputs.json", json.dumps(data))
    project.ppc("init", "model.stan", "inputs.json")
    text = (project.path / "inputs.yaml").read_text()
    assert f"#   {outcome} ~ bernoulli(p)" in text
    suggested = "discrepancies:" + text.split("# discrepancies:")[1].replace("\n# ", "\n")
    (model,) = project.plan(yaml.safe_load(text + suggested)).models
    assert list(model.suite.outcomes) == [outcome]


def test_init_tells_of_a_likelihood_that_these_data_make_unreadable(project):
    source = (project.root / project.program("weighted_counts")).read_text()
    project.write("model.stan", source.replace("array[N] int<lower=0> w", "vector[N] w"))
    project.write("counts.csv", {"y": [3, 1, 0], "w": [0.5, 1, 3], "x": [0.1, 0.2, 0.4]})
    assert "TODO" in project.ppc("init", "model.stan", "counts.csv").stdout
    assert "is 0.5" in (project.path / "counts.yaml").read_text()


def test_a_refusal_gives_the_line_the_reason_and_a_way_out_that_works(project):
    project.write("laplace.stan", UNREADABLE)
    project.write("data.csv", {"y": [0.5, 1.5, -2]})
    config = {"data": "data.csv", "model": "laplace.stan"}
    project.write("check.yaml", config)
    for command in ("run", "validate", "stan"):
        done = project.ppc(command, "check.yaml")
        assert done.status == 2
        for part in ("laplace.stan, line 4", "target += -sum(abs(y - mu))", "written by hand", "under `outcomes`"):
            assert part in done.stderr
    project.write("check.yaml", config | {"outcomes": {"y": "normal_rng(mu, 1)"}})
    done = project.ppc("validate", "check.yaml")
    assert done.status == 0
    assert "The likelihood was not read. laplace.stan, line 4" in done.stdout
    assert "TODO" in project.ppc("init", "laplace.stan", "data.csv").stdout


def test_export_has_the_replicates_and_log_lik(project, config, y):
    done = project.ppc("export", project.write("check.yaml", config), "fit.nc")
    assert done.status == 0, done.stderr
    with h5netcdf.File(project.path / "fit.nc") as file:
        assert set(file["posterior"].variables) == {"chain", "draw", "mu", "sigma"}
        mu, sigma = (file["posterior"][name][:][..., None] for name in ("mu", "sigma"))
        assert file["observed_data"]["log_y"][:] == pytest.approx(np.log(y))
        assert file["log_likelihood"]["log_y"][:] == pytest.approx(stats.norm(mu, sigma).logpdf(np.log(y)), abs=1e-6)
        standardised = (file["posterior_predictive"]["log_y"][:] - mu) / sigma
    assert stats.kstest(standardised.ravel(), "norm").pvalue > 0.001


def test_probabilities_written_by_hand_that_do_not_sum_to_1_are_the_users_mistake(project, rng):
    project.write(
        "coin.stan",
        "data { int N; array[N] int<lower=0, upper=1> y; real excess; }\n"
        "parameters { real<lower=0, upper=1> p; }\n"
        "model {\n  for (n in 1:N) target += y[n] * log(p + excess) + (1 - y[n]) * log1m(p);\n}\n",
    )
    project.write("data.csv", {"y": rng.integers(0, 2, 40)})
    config = {"data": "data.csv", "model": "coin.stan", "sampler": SAMPLER}
    assert project.run(config | {"inputs": {"excess": 0}}).status == 0
    done = project.run(config | {"inputs": {"excess": 0.1}})
    assert done.status == 2
    assert "line 4" in done.stderr
    assert "gives `y` sum to 1.1, not to 1" in done.stderr
