"""Which missing values matter, and which rows `missing: drop` takes."""

import json

import numpy as np
import pytest

PROGRAM = "data { int N; vector[N] y; vector[N] x; } generated quantities { vector[N] y_rep; }"
SERIES = "z,w\n1,10\n2,20\n3,30\n4,40\n5,50\n6,60\n"
PARTIAL = "dv,w,is_obs\n1,10,TRUE\nNA,NA,FALSE\n3,30,TRUE\n4,40,TRUE\n"


@pytest.fixture
def config(project):
    def make(table, y, x, missing="error", **more):
        project.write("data.csv", table)
        project.write("model.stan", PROGRAM)
        data = {"path": "data.csv", "missing": missing}
        return {"data": data, "model": "model.stan", "inputs": {"y": y, "x": x}, "discrepancies": ["max"]} | more

    return make


def bound(project, config):
    data = json.loads(project.plan(config).models[0].fit.data_file)
    return data["y"], data["x"]


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ("lag(z)", ([2, 3, 4, 5, 6], [1, 2, 3, 4, 5])),
        ("lag(z, 2) + lag(w)", ([3, 4, 5, 6], [21, 32, 43, 54])),
        ("lag(lag(z))", ([3, 4, 5, 6], [1, 2, 3, 4])),
        ("before", ([2, 3, 4, 5, 6], [10, 20, 30, 40, 50])),
        ("lag(z) - mean(lag(z))", ([2, 3, 4, 5, 6], [-2, -1, 0, 1, 2])),
        ("lag(z, 1, 0)", ([1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 5])),
        ("ifelse(is_na(lag(z)), 0, lag(z))", ([1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 5])),
    ],
)
def test_drop_takes_the_rows_that_have_no_lag(project, config, x, expected):
    assert bound(project, config(SERIES, "z", x, "drop", define={"before": "lag(w)"})) == expected


def test_a_lag_does_not_reach_across_a_dropped_row(project, config):
    table = SERIES.replace("3,30", "NA,30")
    assert bound(project, config(table, "z", "lag(w, 1, 0)", "drop")) == ([1, 2, 4, 5, 6], [0, 10, 30, 40, 50])
    assert bound(project, config(table, "z", "lag(z)", "drop")) == ([2, 5, 6], [1, 4, 5])
    assert bound(project, config(table, "w", "lag(z)", "drop")) == ([20, 30, 50, 60], [1, 2, 4, 5])


def test_a_first_row_that_is_cut_off_is_not_dropped_as_well(project, config):
    found = bound(project, config(SERIES, "z[2:nrow()]", "lag(z)[2:nrow()]", "drop"))
    assert found == ([2, 3, 4, 5, 6], [1, 2, 3, 4, 5])


def test_without_drop_the_first_row_of_a_lag_names_both_remedies(project, config):
    message = project.refusal(config(SERIES, "z", "lag(z)"))
    assert all(part in message for part in ("row 1", "`lag(z)`", "fill", "missing: drop")), message


def test_lagged_levels_keep_their_numbers_or_are_refused(project, config):
    assert "levels" in project.refusal(config("g\na\nb\nc\nb\n", "index(g)", "lag(index(g))", "drop"))


@pytest.mark.parametrize("missing", ["error", "drop"])
@pytest.mark.parametrize(
    ("y", "x", "expected"),
    [
        ("dv[is_obs]", "w[is_obs]", ([1, 3, 4], [10, 30, 40])),
        ("(2 * dv)[is_obs]", "cbind(w, dv)[is_obs, 1]", ([2, 6, 8], [10, 30, 40])),
        ("dv[is_obs & dv > 1]", "w[c(3, 4)]", ([3, 4], [30, 40])),
        ("ifelse(is_obs, dv, -1)", "is_obs", ([1, -1, 3, 4], [1, 0, 1, 1])),
    ],
)
def test_values_in_rows_that_an_input_leaves_out_may_be_missing(project, config, missing, y, x, expected):
    assert bound(project, config(PARTIAL, y, x, missing)) == expected


def test_a_missing_value_in_a_row_that_is_picked_still_counts(project, config):
    table = PARTIAL.replace("3,30", "NA,30")
    assert "row 3 (line 4), column `dv`" in project.refusal(config(table, "dv[is_obs]", "w[is_obs]"))
    assert bound(project, config(table, "dv[is_obs]", "w[is_obs]", "drop")) == ([1, 4], [10, 40])


def test_a_summary_needs_the_rows_that_are_left_out_later(project, config):
    assert "row 2 (line 3), column `w`" in project.refusal(config(PARTIAL, "dv[is_obs]", "scale(w)[is_obs]"))


def test_a_check_may_leave_out_the_rows_with_gaps(project):
    outcome = {"define": {"y": "dv[is_obs]"}}
    checks = [{"name": "weighted", "stat": "sum(y * w[is_obs])", "gate": False}]
    done = project.compare(PARTIAL, np.arange(600).reshape(200, 3), checks, **outcome)
    assert done.check("weighted").observed == 260
