"""Held-out rows: their replicates, their elpd, and that nothing of them reaches their own fit."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from ppc_cli.run.execute import execute
from ppc_cli.run.job import Options
from ppc_cli.workers import Workers

PRIOR = {"prior_mean": 1, "prior_sd": 0.5}


def held_out(project, config):
    job = project.plan(config)
    (result,) = execute(job, Options(plots=False), Workers()).models
    assert not result.health.problems
    return result.held_out, next(iter(job.models[0].studies.holdout.outcomes.values())).folds


def conjugate(project, kind, y, **more):
    project.write("data.csv", {"y": y, "g": np.arange(len(y)) % 3, "t": range(len(y))})
    priors = {"intercept": "normal(1, 0.5)"}
    own = {"model": project.program("conjugate"), "inputs": PRIOR}
    library = {"model": "linear", "formula": "y | se(1) ~ 1", "priors": priors}
    return {"data": "data.csv", "discrepancies": ["mean"], **(own if kind == "program" else library), **more}


@pytest.mark.parametrize("kind", ["program", "library"])
@pytest.mark.parametrize("holdout", [{"folds": 3}, {"by": "g"}, {"where": "t >= 4"}], ids=["folds", "by", "where"])
def test_replicates_and_elpd_match_the_closed_form(project, kind, holdout):
    y = np.array([3.0, -1, 0.5, 4, 0, 2.5])
    held, folds = held_out(project, conjugate(project, kind, y, holdout=holdout, sampler={"draws": 10_000}))
    fitted = folds[folds >= 0, None] != folds
    precision = 4 + fitted.sum(axis=1)
    law = stats.norm((4 + fitted @ y) / precision, np.sqrt(1 + 1 / precision))
    columns = held.result.pointwise[0].columns
    assert columns["rep_mean"] == approx(law.mean(), abs=0.035)
    assert columns["rep_upper"] == approx(law.ppf(0.975), abs=0.09)
    assert held.score.elpd == approx(law.logpdf(y[folds >= 0]), abs=0.06)
    if "by" in holdout:
        assert (folds[:3] == folds[3:]).all()


MODELS = {
    "program": lambda project: {"model": project.program("conjugate"), "inputs": PRIOR},
    "normal": lambda _: {"model": "linear", "formula": "y ~ x + (1 | g)"},
    "counts": lambda _: {"model": "negative_binomial", "formula": "y ~ x + (1 | g)"},
}


@pytest.mark.parametrize("kind", MODELS)
def test_changing_a_held_out_row_leaves_its_folds_draws_the_same(project, rng, kind):
    d = pd.DataFrame({"x": rng.normal(size=40), "g": np.arange(40) % 8, "y": rng.poisson(6, 40)})
    config = {"data": "data.csv", "discrepancies": ["max"], "holdout": {"folds": 2}, **MODELS[kind](project)}
    means = []
    for first in (d.y[0], 15):
        project.write("data.csv", dict(d.assign(y=np.r_[first, d.y[1:]])))
        held, folds = held_out(project, config)
        means.append(held.result.pointwise[0].columns["rep_mean"])
    assert (means[0] == means[1]).tolist() == (folds == folds[0]).tolist()


def test_a_group_with_no_rows_left_comes_from_its_population(project, rng):
    g = np.arange(300) % 30
    project.write("data.csv", {"g": g, "y": rng.normal(0, 3, 30)[g] + rng.normal(size=300)})
    config = {"data": "data.csv", "model": "linear", "formula": "y ~ 1 + (1 | g)", "discrepancies": ["max"]}
    widths = []
    for holdout in ({"folds": 3}, {"folds": 3, "by": "g"}):
        columns = held_out(project, config | {"holdout": holdout})[0].result.pointwise[0].columns
        widths.append(np.mean(columns["rep_upper"] - columns["rep_lower"]) / 3.92)
    assert widths == [approx(1.07, rel=0.12), approx(3.2, rel=0.25)]


def test_an_overfitted_model_passes_the_plain_checks_and_fails_held_out(project, rng):
    d = pd.DataFrame(rng.normal(size=(50, 31)), columns=["y", *(f"x{i}" for i in range(30))])
    project.write("data.csv", dict(d))
    config = {"data": "data.csv", "model": "linear", "formula": f"y ~ {' + '.join(d.columns[1:])}"}
    assert project.run(config).status == 0
    done = project.run(config | {"holdout": True})
    assert (done.status, done.result["models"][0]["findings"][0]["checks"]) == (1, ["held out: overfitting"])
    assert "as those of an overfitted model do" in done.stdout


def test_a_shift_in_the_last_period_reaches_every_output(project, rng):
    year = np.arange(200) // 20
    project.write("data.csv", {"year": year, "y": rng.normal(size=200) + 1.1 * (year == 9), "g": np.arange(200) % 2})
    project.write("own.py", "def gap(y, data, params):\n    return y[data['g'] == 1].mean() - params['intercept']\n")
    checks = ["mean", {"name": "realized", "stat": "mean(y - intercept)"}, {"name": "gap", "python": "own.py:gap"}]
    config = {"data": "data.csv", "model": "linear", "formula": "y ~ 1", "discrepancies": checks}
    assert project.run(config).status == 0
    done = project.run(config | {"holdout": {"where": "year == 9"}, "plots": [{"kind": "ecdf", "by": "g"}]}, plots=True)
    table, last = done.table("holdout").set_index("discrepancy"), pd.read_csv(project.path / "data.csv")[180:]
    assert list(done.table("holdout").columns) == list(done.table().columns)
    assert (done.status, table.verdict["mean"], table.observed["mean"]) == (1, "misfit", approx(last.y.mean()))
    assert table.observed["realized"] - table.observed["gap"] == approx(last.y.mean() - last.y[last.g == 1].mean())
    assert "Held out: 20 rows where year == 9" in done.stdout
    assert "Held out: 20 rows" in (done.folder / "report.html").read_text()
    assert {"holdout-mean.png", "holdout-ecdf-y-by-g.png"} <= set(done.figures)
    assert done.result["models"][0]["holdout"]["checks"][0]["verdict"] == "misfit"
    cases = ElementTree.parse(done.folder.parent / "junit.xml").findall(".//testcase[failure]")
    assert {each.get("classname") for each in cases} == {"check.linear.holdout"}


def test_the_two_families_of_checks_share_one_alpha(project, rng):
    config = conjugate(project, "library", rng.normal(0, 1.1, 60), discrepancies=["sd", "mean(y - intercept)"])
    alone, shared = (project.run(config | more).check("sd").p_adjusted for more in ({}, {"holdout": {"folds": 2}}))
    assert shared == approx(min(2 * alone, 1))
    assert "it reads parameters" in project.run(config | {"holdout": {"folds": 2}}).stdout


def test_elpd_compares_an_outcome_with_its_logarithm(project, rng):
    project.write("data.csv", {"y": rng.lognormal(3, 1, 100), "w": rng.lognormal(size=100)})
    models = {
        "plain": {"model": "linear", "formula": "y ~ 1"},
        "logged": {"model": "linear", "formula": "log(y) ~ 1"},
        "rescaled": {"model": "linear", "formula": "I(3 * log(y / 1000)) ~ 1"},
        "lognormal": {"model": "lognormal", "formula": "y ~ 1"},
    }
    config = {"data": "data.csv", "models": models, "discrepancies": [{"stat": "max", "gate": False}]}
    done = project.run(config | {"holdout": {"folds": 3}})
    for kind in ("loo", "holdout"):
        plain, *alike = (each[kind]["elpd_difference"] for each in done.result["models"])
        assert (plain < -15, alike) == (True, approx([0, 0, 0], abs=0.6))
    assert "by the Jacobian" in done.stdout
    models["other"] = {"model": "linear", "formula": "w ~ 1"}
    assert "their elpd cannot be compared" in project.run(config).stdout


def test_a_weighted_row_is_held_out_whole(project, rng):
    project.write("data.csv", {"y": [0, 1, 2, 3, 4, 5], "w": [4, 9, 8, 5, 2, 1], "site": list("ababab"), "x": range(6)})
    config = {"data": "data.csv", "model": project.program("weighted_counts"), "discrepancies": ["max"]}
    held, folds = held_out(project, config | {"holdout": {"where": "site == 'b'"}})
    assert held.result.pointwise[0].columns["observed"].tolist() == [1] * 9 + [3] * 5 + [5]
    assert (len(held.score.elpd), len(folds)) == (3, 29)


CONSTANTS = {
    "a default": {"model": "poisson", "inputs": {"X": "cbind(x)"}},
    "one number for all rows": {"model": "poisson", "inputs": {"X": "cbind(x)", "log_exposure": "log(2)"}},
    "known trials": {"model": "binomial", "inputs": {"X": "cbind(x)", "trials": 20}},
    "a column of ones": {"model": "own.stan", "inputs": {"X": "cbind(1, x)"}},
}


@pytest.mark.parametrize("model", CONSTANTS.values(), ids=CONSTANTS)
def test_a_test_set_is_cut_from_inputs_that_hold_a_constant(project, rng, model):
    project.write("data.csv", {"y": rng.poisson(3, 80), "x": rng.normal(size=80), "t": range(80)})
    declared = "data { int N; matrix[N, 2] X; array[N] int y; } parameters { vector[2] b; }"
    project.write("own.stan", declared + "model { y ~ poisson_log(X * b); }")
    job = project.plan({"data": "data.csv", "holdout": {"where": "t >= 40"}, **model})
    suite = job.models[0].studies.holdout.suite
    assert len(suite.outcomes["y"].values) == 40
    assert {"level", "dispersion", "overfitting"} <= {each.name for each in suite.checks}


def test_dask_gives_the_same_numbers(project, rng, dask):
    studies = {"holdout": {"folds": 3}, "sensitivity": True, "prior_checks": [{"stat": "max", "within": [-9, 9]}]}
    config, names = conjugate(project, "library", rng.normal(size=12), **studies), ("holdout", "prior", "sensitivity")
    project.own_cache("local")
    done = project.run(config)
    expected = [done.table(name) for name in names]
    project.own_cache("worker")
    dask.start_worker()
    own = project.own_cache("driver")
    done = project.run(config, "--scheduler", dask.address)
    for name, table in zip(names, expected):
        pd.testing.assert_frame_equal(done.table(name), table, check_exact=True)
    assert not list((own / "fits").iterdir())


LAGGED = {"model": "linear", "formula": "y ~ lag(y)", "data": {"path": "data.csv", "missing": "drop"}}
REFUSALS = {
    "empty fold": ({"holdout": {"folds": 13}}, "with 12 rows, some of the 13 folds would have no rows"),
    "few groups": ({"holdout": {"folds": 4, "by": "g"}}, "with 3 groups, some of the 4 folds"),
    "one group": ({"holdout": {"by": "t > -1"}}, "has only one group"),
    "empty test set": ({"holdout": {"where": "t > 99"}}, "the test set has no rows"),
    "nothing to fit": ({"holdout": {"where": "t < 99"}}, "none is left to fit"),
    "no condition": ({"holdout": {"where": "t"}}, "must be true or false"),
    "by the outcome": ({"holdout": {"where": "y > 0"}}, "may use no outcome"),
    "two ways": ({"holdout": {"where": "t > 5", "folds": 3}}, "neither `folds` nor `by`"),
    "summarised input": ({"holdout": True, "inputs": PRIOR | {"prior_sd": "sd(y)"}}, "`prior_sd` uses `sd(y)`"),
    "scaled outcome": ({"holdout": True, "inputs": PRIOR | {"y": "scale(y)"}}, "`y` uses `scale(y)`"),
    "lagged folds": ({"holdout": True, "inputs": {}, **LAGGED}, "hold out the last ones"),
    "lagged middle": ({"holdout": {"where": "t == 5"}, "inputs": {}, **LAGGED}, "hold out the last ones"),
}


@pytest.mark.parametrize(("changes", "message"), REFUSALS.values(), ids=REFUSALS)
def test_bad_input_is_refused_before_any_sampling(project, rng, changes, message):
    found = project.refusal(conjugate(project, "program", rng.normal(size=12)) | changes)
    assert message in found
    assert "(holdout)" in found


PROGRAM = "data {{ int N; vector[N] y; }} {} parameters {{ real mu; }} model {{ {} }} {}"
OWN = "generated quantities { array[N] real y_rep = normal_rng(rep_vector(mu, N), 1); }"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (("", "mu ~ normal(0, sd(y)); y ~ normal(mu, 1);", ""), "summarises `y`"),
        (("transformed data { vector[N] z = y / sd(y); }", "z ~ normal(mu, 1);", ""), "summarises `y`"),
        (("", "y ~ multi_normal(rep_vector(mu, N), identity_matrix(N));", ""), "one joint distribution"),
        (("", "target += -dot_self(y - mu) / 2;", OWN), "the likelihood was not read"),
    ],
)
def test_a_program_whose_rows_cannot_be_parted_is_refused(project, rng, parts, message):
    project.write("data.csv", {"y": rng.normal(size=12)})
    project.write("own.stan", PROGRAM.format(*parts))
    assert message in project.refusal({"data": "data.csv", "model": "own.stan", "holdout": True})


@pytest.mark.parametrize(
    ("model", "allowed", "refused"),
    [
        ("y[2:N] ~ normal(mu * y[1:N - 1], 1);", "t > 8", "t < 3"),
        ("y[1:N - 1] ~ normal(mu * y[2:N], 1);", "t < 3", "t > 8"),
    ],
    ids=["oldest first", "newest first"],
)
def test_a_lagged_program_can_hold_out_only_what_comes_last_in_its_own_order(project, rng, model, allowed, refused):
    project.write("data.csv", {"y": rng.normal(size=12), "t": range(12)})
    project.write("own.stan", PROGRAM.format("", model, ""))
    config = {"data": "data.csv", "model": "own.stan"}
    assert project.plan(config | {"holdout": {"where": allowed}}).models[0].studies.holdout.words.startswith("3 rows")
    assert "would reach their own fit" in project.refusal(config | {"holdout": {"where": refused}})


def test_an_outcome_that_predicts_another_is_held_out_with_it(project, rng):
    project.write("data.csv", {"y": rng.normal(size=12), "z": rng.normal(size=12)})
    source = PROGRAM.format("", "y ~ normal(mu, 1); z ~ normal(mu * y, 1);", "").replace("] y;", "] y, z;")
    project.write("own.stan", source)
    config = {"data": "data.csv", "model": "own.stan", "holdout": True}
    first, second = project.plan(config).models[0].studies.holdout.outcomes.values()
    assert (first.folds == second.folds).all()
    assert "List `z` under `outcomes` too" in project.refusal(config | {"outcomes": {"y": {}}})


@pytest.mark.parametrize(
    "key", [{"holdout": True}, {"sensitivity": True}, {"prior_checks": [{"stat": "max", "within": [0, 1]}]}]
)
def test_draws_alone_are_refused(project, rng, key):
    project.write("data.csv", {"y": rng.normal(size=12)})
    config = {"data": "data.csv", "fit": project.draws(y_rep=rng.normal(size=(200, 12)))}
    assert "Add the program as `model`" in project.refusal(config | key)
