"""Configs that would give a wrong p-value silently."""

import numpy as np
import pytest

DATA = {"hits": [3, 1, 2, 5], "misses": [1, 2, 2, 0], "age": [30, 35, 35, 40], "mu": [1, 2, 3, 4]}


@pytest.fixture
def config(project):
    def make(stat, **more):
        project.write("data.csv", DATA)
        fit = project.draws(y_rep=np.ones((2, 4)), z_rep=np.ones((2, 3)), mu=np.ones(2), theta=np.ones(2))
        return {"data": "data.csv", "fit": fit, "inputs": {"y": "hits"}, "discrepancies": [stat]} | more

    return make


TRIALS = {"define": {"trials": "hits + misses"}, "inputs": {"y": "hits", "n": "trials"}}
SUBSET = {"inputs": {"z": "hits[age > 30]"}}


@pytest.mark.parametrize(
    ("stat", "more", "hint"),
    [
        ("mean(age)", {}, "uses no outcome"),
        ("theta", {}, "`quantities`"),
        ("mean(observed(y))", {}, "uses no outcome"),
        ("max(y_rep)", {}, "is a replicate"),
        ("max(y) - max(hits)", {"inputs": {"y": "log(hits)"}}, "observed(hits)"),
        ("mean(y / trials)", TRIALS, "observed(trials)"),
        ("mean(y / (y + misses))", TRIALS, "observed(misses)"),
        ("cor(y, before)", {"define": {"before": "lag(hits, 1, 0)"}, "inputs": {"y": "hits", "x": "before"}}, "feeds"),
        ("mean(z[age == 35])", SUBSET, "subset or reordered"),
        ({"stat": "mean(z)", "by": "age"}, SUBSET, "subset or reordered"),
        ("cor(y, age)", {"inputs": {"y": "hits[order(misses)]"}}, "subset or reordered"),
        ({"stat": "mean(y)", "by": "y > 2"}, {}, "no outcome or parameter"),
        ({"stat": "mean(y)", "by": "theta > 0"}, {}, "no outcome or parameter"),
        ("mean(y - mu)", {}, "column(mu)"),
        ("mean(y[age == 53])", {}, "undefined for the observed data"),
        ("y[9]", {}, "out of range"),
        ("maxx", {}, "Did you mean `max`"),
        ("quantile", {}, "needs its arguments"),
        ("max", {"outcomes": {"y": "age"}}, "no replicate"),
        ("max", {"outcomes": {"y": "z_rep"}}, "entry for entry"),
        ("max", {"inputs": {"w": "hits"}}, "nothing to check"),
        ("uniformity(y[1:2])", {}, "outcome itself"),
    ],
)
def test_is_refused_with_a_hint(project, config, stat, more, hint):
    assert hint in project.refusal(config(stat, **more))


@pytest.mark.parametrize(
    ("stat", "more"),
    [
        ("mean(y / observed(trials))", TRIALS),
        ("mean(y - stan(mu)) + mean(column(mu))", {}),
        ("max(y) - observed(max(hits))", {"inputs": {"y": "log(hits)"}}),
        ("mean(z[older == 35])", SUBSET | {"define": {"older": "age[age > 30]"}}),
        ({"stat": "mean(y[age == 53])", "gate": False}, {}),
    ],
)
def test_the_hinted_form_is_taken(project, config, stat, more):
    assert len(project.plan(config(stat, **more)).models[0].suite.checks) == 1


@pytest.mark.parametrize(
    ("plot", "y", "reason"),
    [
        ("rootogram", "hits / 7", "not whole numbers"),
        ("calibration", "hits / 7", "neither 0/1"),
        ("density", "hits > 2", "distinct values"),
        ("map", "hits", "needs `x` and `y`"),
        ({"kind": "kaplan_meier", "event": "age"}, "hits", "1 for an event"),
        ({"kind": "histograms", "by": "age"}, "hits", "has no `by`"),
        ({"kind": "stat2d", "x": "y", "y": "max"}, "hits", "one number"),
    ],
)
def test_a_figure_that_does_not_suit_is_refused(project, config, plot, y, reason):
    assert reason in project.refusal(config("max", plots=[plot], inputs={"y": y}))


def test_yaml_that_splits_an_expression_gets_a_hint(project, config):
    config("max")
    text = "data: data.csv\nfit: draws.csv\ninputs: {y: hits}\ndiscrepancies: [max, quantile(y, 0.9)]"
    assert "quote an expression" in project.refusal(text)


def test_a_replicate_made_of_parameters_alone_is_refused(project):
    assert "lacks the noise" in project.refusal(project.normal(outcomes={"y": "mu + 0 * y"}))
