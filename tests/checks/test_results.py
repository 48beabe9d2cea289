"""The numbers in the tables, against NumPy, from given replicates."""

import numpy as np
import pytest


def p_value(observed, replicated):
    return np.mean(replicated > observed) + np.mean(replicated == observed) / 2


def test_names_follow_the_data_under_test(project, rng):
    bp, size, reps = rng.poisson(3, 20), rng.integers(1, 9, 20), rng.poisson(3, (300, 20))
    checks = ["max(bp)", "max(density)", "max(y - observed(y))", {"name": "fixed", "stat": "sum(y)", "against": 60}]
    done = project.compare({"bp": bp, "size": size}, reps, checks, inputs={"y": "bp"}, define={"density": "bp / size"})
    expected = [
        p_value(bp.max(), reps.max(axis=1)),
        p_value((bp / size).max(), (reps / size).max(axis=1)),
        p_value(0, (reps - bp).max(axis=1)),
        p_value(60, reps.sum(axis=1)),
    ]
    np.testing.assert_allclose(done.table().p_value, expected)
    assert done.check("fixed").verdict == "info"
    assert np.isnan(done.check("fixed").p_adjusted)


def test_the_columns_are_those_of_the_interface(project, rng):
    done = project.compare(rng.normal(size=5), rng.normal(size=(200, 5)), ["max"], fit={"mu": rng.normal(size=200)})
    assert {name: " ".join(done.table(name)) for name in ("pvalues", "parameters", "pointwise", "statistics")} == {
        "pvalues": "config model discrepancy group observed rep_mean rep_lower rep_median rep_upper z p_value p_ge "
        "p_le mcse draws undefined p_adjusted p_calibrated verdict",
        "parameters": "model name mean sd lower median upper p_positive rhat ess_bulk ess_tail label",
        "pointwise": "model outcome row element observed rep_mean rep_lower rep_upper pit miss_rate",
        "statistics": "model discrepancy group draw observed replicated",
    }


def test_a_realized_discrepancy_uses_one_draw_on_both_sides(project, rng):
    y, mu = rng.normal(size=10), rng.normal(size=(300, 1))
    reps = mu + rng.normal(size=(300, 10))
    done = project.compare(y, reps, [{"name": "T", "stat": "chi_square(y, mu, 1)"}], fit={"mu": mu[:, 0]})
    observed, replicated = ((y - mu) ** 2).sum(axis=1), ((reps - mu) ** 2).sum(axis=1)
    assert done.check("T").p_value == pytest.approx(np.mean(replicated > observed))
    assert done.check("T").observed == pytest.approx(observed.mean())
    np.testing.assert_allclose(done.table("statistics")[["observed", "replicated"]].T, [observed, replicated])


def test_groups_interleaved_in_the_file_keep_one_row_order(project, rng):
    y = np.array([100, 1, 100, 1, 7, 7])
    data = "y,g,year\n100,b,07\n1,a,07\n100,b,07\n1,a,8\n7,c,8\n7,c,8\n"
    checks = [{"name": "one", "stat": "mean(y)", "by": "g"}, {"name": "two", "stat": "max(y)", "by": ["g", "year"]}]
    done = project.compare(data, y + rng.normal(0, 0.1, (200, 6)), checks)
    table = done.table()
    assert list(table.group) == ["a", "b", "c", "a, 07", "a, 8", "b, 07", "c, 8"]
    assert list(table.observed) == [1, 100, 7, 1, 1, 100, 7]
    np.testing.assert_allclose(table.rep_median, table.observed, atol=0.1)
    np.testing.assert_allclose(done.table("pointwise").rep_mean, y, atol=0.1)


def test_pointwise_rows_count_the_files_rows_and_name_the_worst(project, rng):
    reps = rng.poisson(2, (400, 4))
    project.write("data.csv", {"y": [2, 99, 1, 30, 0], "keep": [1, 0, 1, 1, 1]})
    config = {"data": {"path": "data.csv", "where": "keep == 1"}, "fit": project.draws(y_rep=reps)}
    done = project.run(config | {"discrepancies": ["min"]})
    table = done.table("pointwise")
    assert list(table.row) == [1, 3, 4, 5]
    np.testing.assert_allclose(table.miss_rate, (reps != [2, 1, 30, 0]).mean(axis=0))
    np.testing.assert_allclose(table[["rep_lower", "rep_upper"]].T, np.quantile(reps, [0.025, 0.975], axis=0))
    assert "Worst-fitted in y: row 4 (30" in done.stdout


def test_quantities_are_summarised_like_parameters(project, rng):
    y, beta = rng.normal(size=8), rng.normal([1, 0], 1, (500, 2))
    quantities = {"contrast": "beta[1] - beta[2]", "R2": "1 - var(y - beta[1] * y) / var(y)"}
    done = project.compare(y, rng.normal(size=(500, 8)), ["max"], fit={"beta": beta}, quantities=quantities)
    found = done.table("parameters").set_index("name")
    assert found.p_positive["contrast"] == np.mean(beta[:, 0] > beta[:, 1])
    assert found["mean"]["R2"] == pytest.approx(np.mean(1 - (1 - beta[:, 0]) ** 2))


def test_a_bare_function_runs_on_each_outcome_and_a_vector_gives_a_row_each(project, rng):
    data, fit = {"y": rng.normal(size=9), "z": rng.normal(50, 1, 9)}, {"z_rep": rng.normal(50, 1, (200, 9))}
    checks = ["max", {"name": "q", "stat": "quantile(z - y, c(0.1, 0.9))"}]
    table = project.compare(data, rng.normal(size=(200, 9)), checks, fit=fit).table()
    assert list(table.discrepancy) == ["max(y)", "max(z)", "q[1]", "q[2]"]
    expected = [data["y"].max(), data["z"].max(), *np.quantile(data["z"] - data["y"], [0.1, 0.9])]
    np.testing.assert_allclose(table.observed, expected)


def test_max_of_binary_data_is_not_flagged(project, rng):
    done = project.compare(rng.integers(0, 2, 30), rng.integers(0, 2, (500, 30)), ["max"])
    assert (done.status, done.check("max").p_value, done.check("max").verdict) == (0, 0.5, "ok")


def test_an_outlier_is_flagged_in_mirrored_directions(project, rng):
    y, reps = np.r_[-9, rng.normal(size=29)], rng.normal(size=(4000, 30))
    low = project.compare(y, reps, ["min"])
    assert (low.status, low.check("min").p_value, low.check("min").verdict) == (1, 1, "misfit")
    assert "a lower minimum" in low.stdout
    z = low.check("min").z
    high = project.compare(-y, -reps, ["max"])
    assert (high.status, high.check("max").p_value, high.check("max").z) == (1, 0, -z)
    assert "a higher maximum" in high.stdout
    assert "0 of 4000" in high.stdout


def test_undefined_rows_are_never_a_pass_or_a_misfit(project, rng):
    data = {"y": [1.0, 2, 3, 0, 0], "g": ["a", "a", "single", "zero", "zero"]}
    checks = [{"name": "sd", "stat": "sd(y)", "by": "g"}, {"name": "ratio", "stat": "dispersion(y)", "by": "g"}]
    table = project.compare(data, rng.poisson(1, (400, 5)), checks).table()
    undefined = table[table.verdict == "undefined"]
    assert list(zip(undefined.discrepancy, undefined.group)) == [
        ("sd", "single"),
        ("ratio", "single"),
        ("ratio", "zero"),
    ]
    assert undefined[["p_value", "p_adjusted"]].isna().all(axis=None)


def test_a_gating_check_that_the_fit_leaves_undefined_exits_2(project, rng):
    done = project.compare([1.0, 2], rng.normal(size=(200, 2)), ["log(-abs(mu)) + max(y)"], fit={"mu": np.ones(200)})
    assert done.status == 2
    assert "undefined in every row" in done.stderr


def test_gates_and_exit_zero(project, rng):
    y, reps = np.r_[9, rng.normal(size=9)], rng.normal(size=(400, 10))
    soft = project.compare(y, reps, [{"stat": "max(y)", "gate": False}])
    assert (soft.status, soft.check("max(y)").verdict) == (0, "misfit")
    assert project.compare(y, reps, ["max"], "--exit-zero").status == 0
    assert project.compare(y, reps, ["maxx"], "--exit-zero").status == 2
    assert project.compare(y, reps, ["max"], models={"a": {"gate": False}}).status == 0


def test_warns_of_too_few_draws_and_of_undefined_ones(project, rng):
    done = project.compare([1.0, 2], rng.normal(size=(300, 2)), ["log(y[1])", "max"], alpha=0.001)
    assert "too few" in done.stdout
    assert "of the draws, which were left out" in done.stdout


def test_rivals_get_a_table_side_by_side_with_elpd_differences(project, rng):
    y = rng.normal(size=40)
    project.write("data.csv", {"y": y})
    models, elpd = {}, {}
    for name, sd in {"right": 1, "wide": 3}.items():
        mu = rng.normal(0, 1e-3, (400, 1))
        log_lik = -0.5 * ((y - mu) / sd) ** 2 - np.log(sd)
        models[name] = {"fit": project.draws(f"{name}.csv", y_rep=rng.normal(mu, sd, (400, 40)), log_lik=log_lik)}
        elpd[name] = log_lik.mean(axis=0)
    done = project.run({"data": "data.csv", "models": models, "discrepancies": ["sd"]}, plots=True)
    assert list(done.table().verdict) == ["ok", "misfit"]
    difference, loo = elpd["wide"] - elpd["right"], done.result["models"][1]["loo"]
    assert loo["elpd_difference"] == pytest.approx(difference.sum(), abs=0.01)
    assert loo["elpd_difference_se"] == pytest.approx(np.sqrt(40) * difference.std(ddof=1), abs=0.01)
    assert "side by side" in done.stdout
    assert [name for name in done.figures if "sd" in name] == ["sd.png"]


def test_replicates_can_be_drawn_from_an_expression(project, rng):
    project.write("data.csv", {"y": [0, 1, 1], "x": [-1, 0, 2]})
    config = {"data": "data.csv", "fit": project.draws(beta=np.ones((4000, 1))), "discrepancies": ["sum"]}
    config["outcomes"] = {"y": "bernoulli_rng(inv_logit(dot(cbind(x), beta)))"}
    first = project.run(config).table("pointwise")
    np.testing.assert_allclose(first.rep_mean, [0.269, 0.5, 0.881], atol=0.025)
    assert first.equals(project.run(config, "--jobs", 1).table("pointwise"))
    assert not first.equals(project.run(config, "--set", "sampler.seed=2").table("pointwise"))
