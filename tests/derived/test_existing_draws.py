"""`fit` with `model`: replicates are generated from the user's draws."""

import json
import os
import re
import subprocess

import h5netcdf
import numpy as np
import pandas as pd
import pytest
from scipy import stats

ROWS, DRAWS = 20, 300
SHARE = np.array([1, 1, 4]) / 6
CORRELATION = np.array([[1, 2 / 3, -1 / 3], [2 / 3, 1, 0], [-1 / 3, 0, 1]])
PARAMETERS = {
    "share": SHARE,
    "L": np.linalg.cholesky(CORRELATION),
    "loading": np.array([[1, 0], [0.5, 1], [0.2, 0.3]]),
    "R": CORRELATION,
    "part": 0.5,
    "lone": 0.0,  # without its axis of length 1
    "steps": np.array([1, 1 + 1e-9]),
}


def six_digits(value):
    return np.vectorize(lambda each: float(f"{each:.6g}"))(value)


@pytest.fixture
def config(project, rng):
    """Two chains that stand still at one point, so only random numbers can tell their replicates apart."""
    inputs = {
        "N": ROWS,
        "most": 2 / 3,
        "kind": rng.integers(1, 4, ROWS).tolist(),
        "z": rng.normal(size=(ROWS, 3)).tolist(),
    }
    project.write("inputs.json", json.dumps(inputs))

    def write(**changes):
        values = {name: six_digits(each) for name, each in (PARAMETERS | changes).items() if each is not None}
        draws = {name: np.broadcast_to(each, (2 * DRAWS, *each.shape)) for name, each in values.items()}
        return {
            "model": project.program("constrained"),
            "inputs_file": "inputs.json",
            "fit": project.draws(chain=np.repeat([1, 2], DRAWS), **draws),
            "discrepancies": ["mean(kind)"],
        }

    return write


def export(project, config):
    done = project.ppc("export", project.write("check.yaml", config), "fit.nc")
    assert done.status == 0, done.stderr
    assert "Sampling" not in done.stderr
    with h5netcdf.File(project.path / "fit.nc") as file:
        return {
            title: {name: each[:] for name, each in group.variables.items()} for title, group in file.groups.items()
        }


def test_rounded_draws_give_replicates_with_other_random_numbers_in_each_chain(project, config):
    assert abs(six_digits(SHARE).sum() - 1) > 1e-7
    replicates = export(project, config())["posterior_predictive"]
    kind, z = replicates["kind"], replicates["z"]
    assert stats.chisquare(np.bincount(kind.ravel())[1:], SHARE * kind.size).pvalue > 0.001
    assert np.cov(z.reshape(-1, 3).T) == pytest.approx(CORRELATION, abs=0.05)
    assert abs(np.corrcoef(z[0].ravel(), z[1].ravel())[0, 1]) < 0.05
    assert np.isin(z[0], z[1]).mean() < 0.01


def test_a_draw_that_is_rounded_past_its_bound_is_taken(project, config):
    assert six_digits(2 / 3 - 1e-9) > 2 / 3
    assert export(project, config(part=2 / 3 - 1e-9))["posterior_predictive"]["kind"].shape == (2, DRAWS, ROWS)


@pytest.mark.parametrize("change", [{"share": [0.5, 0.5, 0.5]}, {"L": CORRELATION}, {"steps": [2, 1]}, {"part": 4}])
def test_draws_that_break_a_constraint_by_more_than_rounding_are_refused(project, config, change):
    done = project.run(config(**change))
    assert done.status == 2, done.stderr
    assert f"`{min(change)}`" in done.stderr
    assert "the program and the data that were fitted" in done.stderr


def test_a_missing_value_among_the_parameters_is_refused(project, config):
    done = project.run(config(part=np.nan))
    assert done.status == 2, done.stderr
    assert "`part`" in done.stderr


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"L": None}, "the draws lack `L`"),
        ({"share": [0.5, 0.5]}, "the draws of `share` have"),
        ({"loading": np.ones((2, 3))}, "the draws of `loading` have"),
    ],
)
def test_draws_of_another_program_are_refused_before_a_build(project, config, change, reason):
    assert reason in project.refusal(config(**change))


@pytest.mark.parametrize(
    "setup", ["real x = normal_rng(0, 1);", "real x = 0; for (n in 1:N) if (bernoulli_rng(0.5)) x += 1;"]
)
def test_random_transformed_data_cannot_be_made_again_for_existing_draws(project, setup):
    source = f"data {{ int N; vector[N] y; }} transformed data {{ {setup} }} parameters {{ real b; }}"
    generated = "generated quantities { array[N] real y_rep = normal_rng(rep_vector(b * x, N), 1); }"
    project.write("model.stan", source + "model { y ~ normal(b * x, 1); }" + generated)
    project.write("data.csv", {"y": [0.5, 1.5]})
    config = {"data": "data.csv", "model": "model.stan", "discrepancies": ["max"]}
    project.plan(config)
    assert "remove `fit`" in project.refusal(config | {"fit": project.draws(b=[0.1, 0.2])})


def test_a_log_lik_in_the_draws_gives_way_to_the_derived_one(project, config):
    found = export(project, config(log_lik=np.zeros(2 * ROWS)))
    inputs = json.loads((project.path / "inputs.json").read_text())
    expected = [
        *np.log(SHARE)[np.array(inputs["kind"]) - 1],
        *stats.multivariate_normal(cov=CORRELATION).logpdf(inputs["z"]),
    ]
    assert found["log_likelihood"]["log_lik"][1, 7] == pytest.approx(expected, rel=1e-4)


BRMS_FIT = """
library(brms)
d <- read.csv("data.csv")
fit <- brm(
  bf(y | mi() ~ x + (1 + x | g), sigma ~ x), d, save_pars = save_pars(all = TRUE), chains = 2, iter = 600, seed = 1
)
write.csv(log_lik(fit)[, !is.na(d$y)], "log_lik.csv", row.names = FALSE)
"""


@pytest.mark.skipif("PPC_RSCRIPT" not in os.environ, reason="PPC_RSCRIPT does not name an Rscript that has brms")
def test_the_recipe_of_the_docs_takes_a_fit_from_brms(project, rng):
    """One missing value makes an array of length 1, and an infinite input."""
    x, g = rng.normal(size=60), np.arange(60) % 6
    y = np.where(np.arange(60) == 7, np.nan, rng.normal(1 + x + rng.normal(size=6)[g]))
    project.write("data.csv", {"y": y, "x": x, "g": g})
    section = (project.root / "docs" / "existing-work.md").read_text().split("## brms")[1]
    recipe, config = (re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1] for language in ("r", "yaml"))
    script = project.write("fit.R", BRMS_FIT + recipe)
    done = subprocess.run([os.environ["PPC_RSCRIPT"], script], cwd=project.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = export(project, config + "data: data.csv\ndiscrepancies: [{stat: mean(Y), by: g}]\n")
    assert found["posterior_predictive"]["Y"].shape == (2, 300, 59)
    theirs = pd.read_csv(project.path / "log_lik.csv").to_numpy()
    assert found["log_likelihood"]["Y"].reshape(600, 59) == pytest.approx(theirs, abs=1e-6)
