"""`inputs_file`: Stan's JSON and R dump formats."""

import json

import numpy as np
import pytest

PROGRAM = """
data { int N; vector[N] y; array[N] int k; matrix[2, 3] M; vector[0] none; }
generated quantities { vector[N] y_rep; }
"""
EXPECTED = {"N": 3, "y": [1.5, -2, 100000], "k": [1, 2, 3], "M": [[1, 3, 5], [2, 4, 6]], "none": []}
DUMPS = {
    "stan_rdump": "N <- 3\ny <- \nc(1.5, -2,\n1e+05)\nk <- \nc(1, 2, 3)\n"
    "M <- \nstructure(c(1, 2, 3, 4, 5, 6),\n.Dim = c(2, 3))\nnone <- integer(0)\n",
    "dump": "N <-\n3L\ny <-\nc(a = 1.5, b = -2, c = 100000)\nk <-\n1:3\n"
    'M <-\nstructure(1:6, dim = 2:3, dimnames = list(NULL, c("a", "b", "c")))\nnone <-\nnumeric(0)\n',
    "typed": '# y <- the outcome\r\n"N" = 3; `y` <- c(1.5, -2., 1E5) # three\r\nk <- as.integer(c(TRUE, 2:3))\r\n'
    "M <- structure(.Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2L, 3L))\r\nnone <- c()",
}


@pytest.fixture
def config(project):
    def make(name, content, **more):
        project.write("model.stan", PROGRAM)
        project.write(name, content)
        return {"model": "model.stan", "inputs_file": name, "discrepancies": ["max"]} | more

    return make


@pytest.mark.parametrize("writer", DUMPS)
def test_an_r_dump_gives_what_json_does(project, config, writer):
    assert json.loads(project.plan(config("d.data.R", DUMPS[writer])).models[0].fit.data_file) == EXPECTED


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("N <- 3\ny <- c(1, 2\nk <- 1", ["d.R", "line 3", "stan_rdump"]),
        ("N <- 3\ny <- rnorm(3)", ["line 2", "rnorm"]),
        ("N <- 3\nN <- 4", ["line 2", "`N` is given twice"]),
        ("M <- structure(1:5, .Dim = c(2, 3))", ["`M`", "5 values", "2 × 3"]),
        (DUMPS["dump"].replace("b = -2", "b = NA"), ["`y`", "null"]),
    ],
)
def test_a_faulty_dump_is_refused_with_its_place(project, config, text, parts):
    message = project.refusal(config("d.R", text))
    assert all(part in message for part in parts), message


def test_init_takes_a_dump_as_the_inputs_file(project, config):
    config("d.data.R", DUMPS["stan_rdump"])
    project.ppc("init", "model.stan", "d.data.R")
    assert "\ninputs_file: d.data.R\n" in (project.path / "d.yaml").read_text()
    assert project.ppc("validate", "d.yaml").status == 0


@pytest.mark.parametrize("model", ["model.stan", None])
def test_checks_can_use_fields_that_the_program_does_not_declare(project, config, model):
    content = json.dumps(EXPECTED | {"w": [2, 1, 0], "site": ["b", "a", "b"], "about": {"source": "a survey"}})
    checks = [{"name": "weighted", "stat": "sum(w * y)"}, {"stat": "min(y)", "by": "site"}]
    fit = project.draws(y_rep=np.arange(600).reshape(200, 3))
    table = project.run(config("d.json", content, discrepancies=checks, fit=fit, model=model)).table()
    assert list(zip(table.group.fillna(""), table.observed)) == [("", 1), ("a", -2), ("b", 1.5)]


def test_an_undeclared_field_is_not_sent_to_stan_and_hides_no_other_name(project, config):
    project.write("data.csv", "w\n5\n6\n7\n")
    content = json.dumps(EXPECTED | {"w": [2, 1, 0]})
    (model,) = project.plan(config("d.json", content, data="data.csv", discrepancies=["sum(y * w)"])).models
    assert json.loads(model.fit.data_file) == EXPECTED
    assert [term.column for term in model.suite.checks[0].statistic.walk() if term.text == "w"] == ["w"]
