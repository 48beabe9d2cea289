"""Rows that stand for several observations or for none, and rows that are censored."""

import json

import h5netcdf
import numpy as np
import pandas as pd
import pytest
from scipy import stats

PYTHON = """
def slope(y, data, params):
    return (y * data["x"]).sum() + data["depth"].sum()


def pearson(y, data, params):
    import numpy as np

    mean = np.exp(params["a"] + params["b"] * data["x"])
    return ((y - mean) ** 2 / mean).sum()
"""
CHECKS = [
    "sd",
    {"name": "by site", "stat": "mean(y)", "by": "site"},
    {"name": "by index", "stat": "max(y)", "by": "index(site)"},
    {"name": "by a cut", "stat": "mean(y)", "by": "x > median(x)"},
    {"name": "column", "stat": "cor(y, depth)"},
    {"name": "mask", "stat": 'mean(y[site == "b"])'},
    {"name": "definition", "stat": "mean(y * centred)"},
    {"name": "realized", "stat": "sum((y - exp(a + b * x)) ^ 2)"},
    {"name": "python", "python": "checks.py:slope", "by": "site"},
    {"name": "realized in python", "python": "checks.py:pearson"},
]


@pytest.fixture
def table(rng):
    x = rng.normal(size=12).round(2)
    columns = {"y": rng.poisson(np.exp(1 + x / 2)), "w": [3, 1, 0, 2, 5, 1, 1, 4, 2, 1, 6, 2], "x": x}
    table = pd.DataFrame(columns | {"site": list("abc" * 4), "depth": rng.uniform(size=12).round(2)})
    table.loc[4, "y"] = -1
    return table


@pytest.fixture
def config(project, rng):
    project.write("checks.py", PYTHON)
    return {
        "data": "data.csv",
        "model": project.program("weighted_counts"),
        "fit": project.draws(a=rng.normal(1, 0.1, 2000), b=rng.normal(0.5, 0.1, 2000)),
        "define": {"centred": "depth - mean(depth)"},
        "discrepancies": CHECKS,
    }


def written_out(table):
    seen = table[table.y >= 0]
    return seen.loc[seen.index.repeat(seen.w)].assign(w=1)


def test_weighted_rows_are_checked_as_if_written_out(project, table, config):
    results = []
    for rows in (table, written_out(table)):
        project.write("data.csv", rows.to_csv(index=False))
        done = project.run(config)
        results.append((done.table(), done.table("pointwise")))
    (short, short_rows), (long, long_rows) = results
    assert short[["discrepancy", "group"]].equals(long[["discrepancy", "group"]])
    assert short.observed.to_numpy() == pytest.approx(long.observed.to_numpy())
    assert short.p_value.to_numpy() == pytest.approx(long.p_value.to_numpy(), abs=0.06)
    assert short_rows.row.tolist() == (written_out(table).index + 1).tolist()
    assert short_rows.observed.tolist() == long_rows.observed.tolist()
    assert short_rows.pareto_k.to_numpy() == pytest.approx(long_rows.pareto_k.to_numpy(), abs=1e-3)


def test_figures_of_weighted_rows_are_those_of_the_rows_written_out(project, table, config):
    plots = [{"kind": "rootogram", "by": "site"}, {"kind": "intervals", "x": "depth"}]
    figures = []
    for rows in (table, written_out(table)):
        project.write("data.csv", rows.to_csv(index=False))
        done = project.run(config | {"discrepancies": ["max"], "plots": plots}, plots=True)
        figures.append({name: (done.folder / "figures" / name).read_bytes() for name in done.figures})
    names = ["rootogram-y-by-site.png", "intervals-y.png"]
    assert [figures[0][name] == figures[1][name] for name in names] == [True, True]


def test_export_has_a_value_for_each_observation(project, table, config):
    project.write("data.csv", table.to_csv(index=False))
    assert project.ppc("export", project.write("check.yaml", config), "fit.nc").status == 0
    long, draws = written_out(table), pd.read_csv(project.path / "draws.csv").to_numpy()
    with h5netcdf.File(project.path / "fit.nc") as file:
        assert file["observed_data"]["y"][:].tolist() == long.y.tolist()
        log_lik, replicates = file["log_likelihood"]["y"][0], file["posterior_predictive"]["y"][0]
    means = np.exp(draws[:, :1] + draws[:, 1:] * long.x.to_numpy())
    assert log_lik == pytest.approx(stats.poisson(means).logpmf(long.y), abs=1e-6)
    # Copies of one row are independent, given the draw.
    assert np.cov(((replicates - means) / np.sqrt(means)).T) == pytest.approx(np.eye(len(long)), abs=0.15)


def test_weights_carry_over_to_the_other_fields_of_an_inputs_file(project, table, config):
    long = written_out(table)
    fields = {name: table[name].tolist() for name in ("y", "w", "x", "depth")}
    project.write("inputs.json", json.dumps({"N": len(table), **fields}))
    checks = [{"name": "stat", "stat": "sum(y * x) + sum(depth)"}, {"name": "python", "python": "checks.py:slope"}]
    given = {"inputs_file": "inputs.json", "discrepancies": checks}
    done = project.run({key: config[key] for key in ("model", "fit")} | given)
    assert done.table().observed.tolist() == pytest.approx([(long.y * long.x).sum() + long.depth.sum()] * 2, rel=1e-4)


@pytest.fixture
def survival(project, rng):
    """Exponential times with the rate 1, of which those beyond 1 are censored."""
    times = rng.exponential(size=200)
    table = pd.DataFrame({"t": np.minimum(times, 1).round(4), "died": (times < 1).astype(int), "arm": ["a", "b"] * 100})
    project.write("data.csv", table.to_csv(index=False))
    return table


def assert_completed(done, survival):
    """An exponential time has no memory, so a censored one is its limit plus the mean, 1."""
    completed = survival.t + (1 - survival.died)
    rows = done.table()
    assert rows.group.tolist() == ["a", "b"]
    assert rows.observed.tolist() == pytest.approx(completed.groupby(survival.arm).mean().tolist(), abs=0.02)
    assert rows.rep_mean.tolist() == pytest.approx([1, 1], abs=0.02)


def test_censored_values_that_a_program_takes_apart_are_put_back_in_their_rows(project, survival, rng):
    config = {
        "data": "data.csv",
        "model": project.program("survival_in_parts"),
        "inputs": {"t_died": "t[died == 1]", "t_alive": "t[!died]"},
        "fit": project.draws(rate=rng.normal(1, 0.001, 2000)),
        "discrepancies": [{"stat": "mean(t)", "by": "arm"}],
    }
    assert_completed(project.run(config), survival)


def test_the_config_states_the_censoring_of_draws_alone(project, survival, rng):
    config = {
        "data": "data.csv",
        "fit": project.draws(t_rep=rng.exponential(size=(2000, 200))),
        "discrepancies": [{"stat": "mean(t)", "by": "arm"}],
    }
    assert_completed(project.run(config | {"outcomes": {"t": {"censored": "!died"}}}), survival)
    assert project.run(config).table().p_value.min() > 0.99
    assert "must be true or false" in project.refusal(config | {"outcomes": {"t": {"censored": "died + 1"}}})
    assert "uses the fit" in project.refusal(config | {"outcomes": {"t": {"censored": "t_rep > 1"}}})
