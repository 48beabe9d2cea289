"""Entries of `discrepancies` that could be taken for something else."""

import numpy as np
import pytest

REPLICATES = np.arange(600).reshape(200, 3)


@pytest.fixture
def head(project):
    project.write("data.csv", "y,max\n1,10\n5,10\n3,10\n")
    return f"data: data.csv\nfit: {project.draws(y_rep=REPLICATES)}\n"


@pytest.mark.parametrize(
    "entries",
    [
        "  - max(y)\n    - min(y)\n",
        "  - max(y)\n   -min(y)\n",
        "  - stat: max(y)\n      - min(y)\n",
        "- max(y)\r\n  - min(y)\r\n",
    ],
)
def test_an_entry_that_is_indented_too_far_is_no_subtraction(project, head, entries):
    message = project.refusal(f"{head}discrepancies:\n{entries}")
    assert all(part in message for part in ("check.yaml:5", "min(y)", "indent")), message


@pytest.mark.parametrize(
    "rest",
    [
        "discrepancies:\n  - max(y) -\n    min(y)\n",
        'discrepancies:\n  - "max(y)\n    - min(y)"\n',
        "define:\n  width: max(y)\n    - min(y)\ndiscrepancies: [width]\n",
    ],
)
def test_a_subtraction_may_still_span_lines(project, head, rest):
    (check,) = project.plan(head + rest).models[0].suite.checks
    assert check.statistic.bare.text == "max(y) - min(y)"


@pytest.mark.parametrize("header", ["max", "y,max"])
def test_a_bare_function_name_is_the_function_whatever_the_columns(project, header):
    rows = "1\n5\n3\n" if header == "max" else "1,9\n5,9\n3,9\n"
    outcomes = {header.split(",")[0]: "y_rep"}
    done = project.compare(f"{header}\n{rows}", REPLICATES, ["max"], outcomes=outcomes)
    assert done.table().observed.tolist() == [5]


def test_a_definition_of_that_name_is_still_meant(project, head):
    (check,) = project.plan(head + "define: {zeros: sum(y < 2)}\ndiscrepancies: [zeros]\n").models[0].suite.checks
    assert check.statistic.bare.text == "sum(y < 2)"
