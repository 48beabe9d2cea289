"""Default and residual checks find what they are meant to, and nothing in data that the model made."""

import numpy as np
import pytest
from scipy import stats

ROWS, DRAWS = 200, 1000
COUNT_CHECKS = ["zeros", "dispersion"]
RESIDUAL_CHECKS = {
    "uniformity": "uniformity(y)",
    "outliers": "outliers(y)",
    "overdispersion": "overdispersion(y)",
    "trend": "trend(y, x)",
    "curvature": "curvature(y, x)",
    "groups": "group_differences(y, g)",
    "time": "temporal_autocorr(y, day)",
    "series": "temporal_autocorr(y, day, half)",
    "space": "spatial_autocorr(y, east, north)",
}


def misfits(done):
    table = done.table()
    return set(table.discrepancy[table.verdict == "misfit"])


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda rng, shape: rng.normal(size=shape), {"min", "max", "skew", "tails"}),
        (lambda rng, shape: rng.poisson(2, shape), {*COUNT_CHECKS, "max"}),
        (lambda rng, shape: rng.integers(0, 2, shape), {"dispersion"}),
        (lambda rng, shape: rng.integers(1, 3, shape), {"dispersion", "share[1]", "share[2]"}),
    ],
    ids=["continuous", "count", "binary", "categorical"],
)
def test_defaults_follow_the_values_and_pass_a_right_model(project, rng, draw, expected):
    done = project.compare(draw(rng, ROWS), draw(rng, (DRAWS, ROWS)))
    assert set(done.table().discrepancy) == expected
    assert done.status == 0


def test_defaults_can_be_listed_beside_other_checks_which_replace_their_namesakes(project, rng):
    y, y_rep = rng.negative_binomial(2, 0.4, ROWS), rng.poisson(3, (DRAWS, ROWS))
    own = ["mean", {"name": "max", "stat": "max(y) + 1", "gate": False}]
    done = project.compare(y, y_rep, [*own, {"stat": "default_checks", "gate": False}])
    assert list(done.table().discrepancy) == [*COUNT_CHECKS, "mean", "max"]
    assert (done.status, done.check("zeros").verdict, done.check("max").observed) == (0, "misfit", y.max() + 1)
    assert project.compare(y, y_rep, ["default_checks"]).status == 1
    assert "but no `by`" in project.compare(y, y_rep, [{"stat": "default_checks", "by": "y"}]).stderr


def test_overdispersed_counts_under_a_poisson_model_are_flagged(project, rng):
    done = project.compare(rng.negative_binomial(2, 0.4, ROWS), rng.poisson(3, (DRAWS, ROWS)))
    assert done.status == 1
    assert {"dispersion", "zeros"} <= misfits(done)


def test_count_checks_match_their_formulas_in_each_group(project, rng):
    mean, group = rng.uniform(0.5, 4, 40), np.arange(40) % 2
    y = rng.poisson(1.3 * mean) * (rng.random(40) > 0.2)
    checks = [{"stat": f"{name}(y)", "by": "g"} for name in ("overdispersion", "zero_inflation")]
    done = project.compare({"y": y, "g": group}, rng.poisson(mean, (20_000, 40)), checks)
    chance, level = np.exp(-mean), (1 + y.sum()) / (1 + mean.sum())
    zeros, pearson = (y == 0) + chance * (y - mean), (y - mean) / np.sqrt(mean)
    expected = [np.var(pearson[group == g], ddof=1) / level for g in (0, 1)]
    expected += [(zeros / (chance + 0.02)) @ (group == g) / ((chance / (chance + 0.02)) @ (group == g)) for g in (0, 1)]
    np.testing.assert_allclose(done.table().observed, expected, rtol=0.04)
    np.testing.assert_allclose(done.table().rep_mean, 1, atol=0.03)


def test_zeros_in_the_wrong_rows_are_found_although_their_number_is_right(project, rng):
    mean = np.repeat([0.7, 6], ROWS // 2)
    y = rng.poisson(mean)
    y[np.flatnonzero(y == 0)[:5]], y[-5:] = 1, 0
    done = project.compare(y, rng.poisson(mean, (DRAWS, ROWS)), ["zeros", "zero_inflation"])
    assert misfits(done) == {"zero_inflation"}


def test_heavy_tails_under_a_normal_model_are_flagged(project, rng):
    y = stats.t(2.5).ppf((np.arange(ROWS) + 0.5) / ROWS)
    assert "tails" in misfits(project.compare(y, rng.normal(0, y.std(), (DRAWS, ROWS))))


@pytest.mark.parametrize("is_count", [False, True])
@pytest.mark.parametrize("fault", [None, "trend", "curvature", "groups", "time", "series", "space", "outliers"])
def test_residual_checks_find_their_own_fault(project, rng, fault, is_count):
    # Times and sites repeat, and the rows are in no order.
    day, site = rng.permutation(ROWS) // 2, rng.integers(0, 100, ROWS)
    data = {"x": rng.uniform(-1, 1, ROWS), "g": rng.integers(0, 8, ROWS), "day": day, "half": rng.integers(0, 2, ROWS)}
    data |= {"east": site % 10, "north": site // 10}
    shift = {
        "trend": data["x"],
        "curvature": 2 * data["x"] ** 2 - 2 / 3,
        "groups": data["g"] % 2 - 0.5,
        "time": np.sin(day / 3),
        "series": np.sin(day / 3) * (2 * data["half"] - 1),
        "space": np.sin(data["east"] / 1.5),
        "outliers": 5.0 * (np.arange(ROWS) < 8),
    }.get(fault, np.zeros(ROWS))
    draw = (lambda mean: rng.poisson(8 * np.exp(mean / 2))) if is_count else rng.normal
    checks = [{"name": name, "stat": stat} for name, stat in RESIDUAL_CHECKS.items()]
    found = misfits(project.compare(data | {"y": draw(shift)}, draw(np.zeros((DRAWS, ROWS))), checks, alpha=0.01))
    assert fault in found if fault else not found


@pytest.mark.parametrize("is_count", [False, True])
def test_a_residual_check_in_a_group_is_the_check_of_that_group_alone(project, rng, is_count):
    checks = ["zero_inflation(y)", "trend(y, x)"] if is_count else list(RESIDUAL_CHECKS.values())
    y, *y_rep = (rng.poisson if is_count else rng.normal)(rng.uniform(1, 3, 90), size=(301, 90))
    data = {name: rng.uniform(size=90) for name in ("x", "day", "east", "north")}
    data |= {"y": y, "g": rng.integers(0, 4, 90), "half": rng.integers(0, 2, 90), "part": np.arange(90) % 3}
    grouped = project.compare(data, y_rep, [{"stat": stat, "by": "part"} for stat in checks]).table()[2::3]
    last_part = {name: column[2::3] for name, column in data.items()}
    alone = project.compare(last_part, np.array(y_rep)[:, 2::3], checks).table()
    np.testing.assert_allclose(grouped[["observed", "p_value"]], alone[["observed", "p_value"]])


def test_residual_views_match_their_formulas(project, rng):
    mean, sd = np.array([0, 10, 20]), np.array([1, 2, 4])
    checks = [{"name": name, "stat": f"{name}(y)"} for name in ("pit", "residuals", "pearson")]
    checks.append({"name": "raw", "stat": "y - fitted(y)"})
    scores = np.array([-1, 0.5, 1.5])
    done = project.compare(mean + sd * scores, rng.normal(mean, sd, (20_000, 3)), checks)
    np.testing.assert_allclose(
        done.table().observed, np.r_[stats.norm.cdf(scores), scores, scores, sd * scores], atol=0.07
    )


def test_one_shifted_group_among_500_is_found(project, rng):
    group = rng.permutation(1000) % 500
    data = {"y": rng.normal(size=1000) + 4.5 * (group == 321), "g": group}
    done = project.compare(data, rng.normal(size=(1000, 1000)).round(4), [{"stat": "mean(y)", "by": "g"}], plots=True)
    table = done.table()
    assert list(table.group[table.verdict == "misfit"]) == ["321"]
    assert "mean(y): 321: the observed value is higher" in done.stdout


def test_a_statistic_that_cannot_fail_is_not_suggested_in_its_own_place(project, rng):
    y = (np.arange(ROWS) % 2) * (1 + rng.poisson(20, ROWS))
    config = {"data": "data.csv", "model": "zero_inflated_poisson", "discrepancies": ["zeros"]}
    project.write("data.csv", {"y": y})
    assert "Try instead: max, overdispersion." in project.run(config).stdout


def test_a_statistic_that_the_model_fits_is_called_out(project):
    done = project.run(project.normal(discrepancies=["mean", "var", "skewness", "max"]))
    assert "`mean`, `var` cannot fail" in done.stdout
    assert "Try instead: min, max, skewness" in done.stdout


@pytest.mark.parametrize("stat", ["uniformity", "quantile(residuals(y), 0.3)", "max(y)"])
def test_other_replicates_move_a_p_value_by_no_more_than_its_error_allows(project, rng, stat):
    y = rng.normal(size=200)
    rows = [project.compare(y, rng.normal(size=(1000, 200)), [stat]).check(stat) for _ in range(8)]
    assert 0.4 < np.std([row.p_value for row in rows], ddof=1) / np.mean([row.mcse for row in rows]) < 1.8
