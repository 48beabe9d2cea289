"""An outcome and its replicate must list the observations in one order."""

import pytest

PROGRAM = """
data { int A; int B; vector[A] first; vector[B] second; }
parameters { real rate; vector[1] beta; }
generated quantities { vector[A + B] t_rep; }
"""
SPLIT = {"first": "t[died]", "second": "t[!died]"}


@pytest.fixture
def config(project):
    def make(outcomes, inputs=SPLIT, **define):
        project.write("data.csv", "t,died\n5,FALSE\n1,TRUE\n7,FALSE\n2,TRUE\n")
        project.write("model.stan", PROGRAM)
        base = {"data": "data.csv", "model": "model.stan", "discrepancies": ["max"]}
        return base | {"inputs": inputs, "outcomes": outcomes, "define": define}

    return make


@pytest.mark.parametrize(
    ("inputs", "replicate"),
    [
        (SPLIT, "t_rep"),
        ({"first": "log(t)[died]", "second": "log(t[!died])"}, "exp(t_rep)"),
        ({"first": "sort(t)", "second": []}, "t_rep"),
        ({"first": "t[order(died)]", "second": []}, "normal_rng(t_rep, 1)"),
    ],
)
def test_a_replicate_of_split_or_reordered_rows_is_not_paired_with_the_file(project, config, inputs, replicate):
    message = project.refusal(config({"t": replicate}, inputs))
    assert all(part in message for part in ("outcomes.t", "`t_rep`", "order", inputs["first"])), message


@pytest.mark.parametrize(
    ("outcomes", "inputs", "observed"),
    [
        ({"stacked": "t_rep"}, SPLIT, [1, 2, 5, 7]),
        ({"t": "t_rep[order(order(!died))]"}, SPLIT, [5, 1, 7, 2]),
        ({"t": "t_rep[:]"}, SPLIT, [5, 1, 7, 2]),
        ({"t": "normal_rng(rate + dot(cbind(died), beta), 1)"}, SPLIT, [5, 1, 7, 2]),
        ({"t": "exp(t_rep)"}, {"first": "log(t)", "second": []}, [5, 1, 7, 2]),
    ],
)
def test_an_order_that_is_stated_or_unchanged_is_accepted(project, config, outcomes, inputs, observed):
    (model,) = project.plan(config(outcomes, inputs, stacked="c(t[died], t[!died])")).models
    assert [each.values.tolist() for each in model.suite.outcomes.values()] == [observed]
