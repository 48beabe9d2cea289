"""From a table to a Stan data block. None of this builds anything."""

import json

import pytest

DATA = "y,x,county,u,note\n3,0.5,b,20,\n0,1.5,a,10,\n2,2.5,b,20,late\n1,3.5,c,30,\n"
INPUTS = {"X": "cbind(x, x^2)", "county": "index(county)", "u": "group_first(u, county)", "gaps": "diff(x)"}


@pytest.fixture
def config(project):
    def make(table=DATA, inputs=None, **more):
        project.write("data.csv", table)
        given = {name: value for name, value in (INPUTS | {"prior_sd": 2} | (inputs or {})).items() if value}
        base = {"data": "data.csv", "model": project.program("declarations"), "discrepancies": ["max"]}
        return base | {"inputs": given} | more

    return make


def bound(project, config):
    return json.loads(project.plan(config).models[0].fit.data_file)


def test_sizes_are_inferred_and_values_cast(project, config):
    data = bound(project, config())
    assert (data["N"], data["K"], data["J"]) == (4, 2, 3)
    assert json.dumps([data["y"], data["county"], data["u"]]) == "[[3, 0, 2, 1], [2, 1, 2, 3], [10.0, 20.0, 30.0]]"
    assert data["X"][1] == [1.5, 2.25]


def test_inputs_come_before_the_file_then_definitions_then_columns(project, config):
    project.write("more.json", '{"y": [7, 7, 7, 7]}')
    defined = {"define": {"y": "c(8, 8, 8, 8)"}}
    in_file = defined | {"inputs_file": "more.json"}
    choices = [config(), config(**defined), config(**in_file), config(inputs={"y": [9, 9, 9, 9]}, **in_file)]
    assert [bound(project, each | {"discrepancies": []})["y"][0] for each in choices] == [3, 8, 7, 9]


@pytest.mark.parametrize(
    ("changes", "parts"),
    [
        ({"inputs": {"y": "x"}}, ["check.yaml:", "row 1", "0.5", "whole numbers"]),
        ({"inputs": {"y": "y - 1"}}, ["row 2", "-1", "bounds"]),
        ({"inputs": {"X": "cbind(log(y))"}}, ["row 2", "log(y)", "finite"]),
        ({"inputs": {"X": "cbind(xx)"}}, ["inputs.X", "Did you mean `x`"]),
        ({"inputs": {"X": "cbind(county)"}}, ["row 1", "index()"]),
        ({"inputs": {"u": "x"}}, ["J = 3", "group_first"]),
        ({"inputs": {"N": 5}}, ["4 values", "N = 5"]),
        ({"inputs": {"prior_sd": None}}, ["nothing gives", "prior_sd"]),
        ({"inputs": {"prior_s": 1}}, ["Did you mean `prior_sd`"]),
        ({"inputs": {"gaps": "diff(y_rep)"}}, ["unknown name `y_rep`"]),
        ({"define": {"a": "b", "b": "a"}, "inputs": {"prior_sd": "a"}}, ["circle"]),
        ({"table": DATA.replace("\n0,", "\n,")}, ["row 2", "column `y`", "missing: drop"]),
        ({"table": DATA.replace("\n0,", "\nInf,")}, ["row 2", "column `y`"]),
        ({"table": DATA + "6,8,Total,80,\n"}, ["row 5", "totals"]),
        ({"data": {"path": "data.csv", "where": "x > 9"}}, ["no row", "x > 9"]),
        ({"data": {"path": "data.csv", "where": "x"}}, ["condition"]),
        ({"data": "dat.csv"}, ["Did you mean `data.csv`"]),
        ({"model": "poison"}, ["Did you mean `poisson`"]),
        ({"discrepancies": [{"stat": "max(y)", "by": "note"}]}, ["row 1", "column `note`"]),
    ],
)
def test_a_fault_is_refused_before_any_build(project, config, changes, parts):
    message = project.refusal(config(**changes))
    assert all(part in message for part in parts), message


def test_drop_goes_by_the_columns_that_feed_inputs_after_where(project, config):
    table = DATA + "5,NA,c,30,\nNA,1,z,30,\n"
    job = project.plan(config(table, data={"path": "data.csv", "missing": "drop", "where": "county != 'z'"}))
    assert json.loads(job.models[0].fit.data_file)["y"] == [3, 0, 2, 1]
    assert job.notes == ("Dropped 1 row of 5 with no value in `x`.",)


def test_rivals_lose_the_same_rows(project, config):
    rivals = {"plain": {}, "noted": {"inputs": {"X": "cbind(w)"}}}
    table = "y,x,county,u,w\n3,1,a,1,\n0,2,a,1,5\n2,3,a,1,6\n"
    job = project.plan(config(table, data={"path": "data.csv", "missing": "drop"}, models=rivals))
    assert [json.loads(model.fit.data_file)["y"] for model in job.models] == [[0, 2], [0, 2]]


def test_a_column_tested_by_is_na_may_have_gaps(project, config):
    assert bound(project, config(inputs={"X": "cbind(is_na(note))"}))["X"] == [[1], [1], [0], [1]]


def test_a_match_apart_from_case_is_announced(project, config):
    job = project.plan(config(DATA.replace("y,", "Y,", 1)))
    assert job.notes == ("`y` was taken to mean the column `Y`.",)


def test_a_stan_syntax_error_has_the_originals_line(project, config):
    project.write("bad.stan", "// one\n// two\ndata {\n  int N\n}\n")
    message = project.refusal(config(model="bad.stan"))
    assert "bad.stan" in message
    assert "line 5" in message or "line 4" in message


def test_indexes_into_one_set_of_effects_must_share_their_levels(project):
    project.write("data.csv", "y,home,away\n1,a,b\n2,b,c\n")
    program = "data { int N; int T; vector[N] y; array[N] int<upper=T> home; array[N] int<upper=T> away; }"
    project.write("teams.stan", program + " generated quantities { vector[N] y_rep; }")
    config = {"data": "data.csv", "model": "teams.stan", "define": {"teams": "unique(c(home, away))"}}
    assert "levels differ" in project.refusal(config | {"inputs": {"home": "index(home)", "away": "index(away)"}})
    data = bound(project, config | {"inputs": {"home": "index(home, teams)", "away": "index(away, teams)"}})
    assert (data["T"], data["home"], data["away"]) == (3, [1, 2], [2, 3])
