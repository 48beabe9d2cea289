"""Refits to replicates that were drawn from the likelihood."""

import numpy as np
import pytest

SAMPLER = {"chains": 2, "warmup": 300}
CALIBRATE = {"refits": 200, "draws": 100}


def exact_p(statistic, observed, simulated):
    gaps = statistic(simulated) - statistic(observed[None])
    return np.mean(gaps > 1e-9) + np.mean(abs(gaps) <= 1e-9) / 2


@pytest.mark.parametrize("missing", [[], [0, 7, 8]], ids=["plain", "masked rows"])
def test_counts_are_calibrated_to_the_test_that_is_conditional_on_their_sum(project, rng, missing):
    y = np.array([9, 2, 5, 4, 6, 3, 5, 4, 7, 5, 10, 4, 5, 3, 6])
    y[missing] = -1
    project.write("data.csv", {"y": y, "w": 1, "x": 0})
    config = {"data": "data.csv", "model": project.program("weighted_counts"), "discrepancies": ["max"]}
    row = project.run(config | {"sampler": SAMPLER, "calibrate": CALIBRATE}).check("max")
    seen = y[y >= 0]
    simulated = rng.multinomial(seen.sum(), [1 / len(seen)] * len(seen), 20_000)
    expected = exact_p(lambda each: each.max(axis=1), seen, simulated)
    assert row.p_calibrated == pytest.approx(expected, abs=3 * row.mcse_calibrated)


def test_an_outcome_of_transformed_data_is_given_back_on_the_scale_of_the_data(project, rng):
    y = np.exp([*rng.normal(size=19), 2.6])
    project.write("data.csv", {"y": y})
    config = {"data": "data.csv", "model": project.program("logged"), "discrepancies": ["max"]}
    row = project.run(config | {"sampler": SAMPLER, "calibrate": CALIBRATE}).check("max")

    def studentised(each):
        return (each.max(axis=1) - each.mean(axis=1)) / each.std(axis=1)

    expected = exact_p(studentised, np.log(y), rng.normal(size=(20_000, 20)))
    assert row.p_calibrated == pytest.approx(expected, abs=3 * row.mcse_calibrated)


def program(model, transformed=""):
    return (
        f"data {{ int N; vector[N] y; array[N] int w; }} transformed data {{ {transformed} }} "
        f"parameters {{ real mu; }} model {{ {model} }}"
    )


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (program("for (n in 1:N) target += w[n] * normal_lpdf(y[n] | mu, 1);"), "stands for several observations"),
        (program("y[2:N] ~ normal(mu * y[1:N - 1], 1);"), "given the observed past"),
        (program("root ~ normal(mu, 1);", "vector[N] root = cbrt(y) + y;"), "cannot undo"),
        (
            program("for (n in 1:N) if (w[n] == 1) y[n] ~ normal(mu, 1); else target += normal_lccdf(y[n] | mu, 1);"),
            "it is censored",
        ),
    ],
    ids=["weighted", "lagged", "transformed", "censored"],
)
def test_replicates_that_are_no_data_for_the_program_are_refused(project, source, reason):
    project.write("model.stan", source)
    project.write("data.csv", {"y": [0.5, 1.5, 2.5], "w": [1, 2, 1]})
    config = {"data": "data.csv", "model": "model.stan", "discrepancies": ["max"]}
    project.plan(config)
    message = project.refusal(config | {"calibrate": True})
    assert reason in message
    assert "Remove `calibrate`" in message
