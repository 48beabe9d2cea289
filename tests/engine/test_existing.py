"""Fits that other programs made."""

import gzip
import os
import shutil
import subprocess
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
import pytest

from ppc_cli.engine.build import Build
from ppc_cli.model.program import read_program
from ppc_cli.workers import Workers

Y = [0.3, -1.2, 0.8, 2.1, -0.4]


@pytest.fixture
def chains(project):
    """Two chains straight from CmdStan, with their warm-up saved. Gives their replicates after warm-up."""
    project.write("data.csv", {"y": Y})
    project.write("data.json", f'{{"N": 5, "y": {Y}}}')
    with Build(read_program(Path(project.program("normal")))).executable(Workers()) as executable:
        for chain in (1, 2):
            arguments = f"id={chain} random seed=3 sample save_warmup=1 adapt delta=0.95 data file=data.json"
            command = [executable, *arguments.split(), "output", f"file=out-{chain}.csv"]
            subprocess.run(command, cwd=project.path, check=True, capture_output=True)
    return pd.concat(pd.read_csv(project.path / f"out-{chain}.csv", comment="#")[1000:] for chain in (1, 2))


def without_a_toolchain(project):
    project.env |= {"PPC_CACHE_DIR": str(project.path / "cache"), "PPC_CONDA_CHANNEL": str(project.path / "nowhere")}
    project.env |= {"CMDSTAN": "", "CONDA_PREFIX": "", "HOME": str(project.path)}


@pytest.mark.parametrize("form", ["CmdStan", "gzip", "posterior", "shuffled columns"])
def test_draws_are_checked_without_a_toolchain(project, chains, form):
    fit = "out-*.csv"
    if form == "gzip":
        fit = [f"{chain}.csv.gz" for chain in (1, 2)]
        for chain, name in enumerate(fit, 1):
            project.write(name, gzip.compress((project.path / f"out-{chain}.csv").read_bytes()))
    elif form != "CmdStan":
        table = chains.rename(columns={f"y_rep.{n}": f"y_rep[{n}]" for n in range(1, 6)})
        table[".chain"] = np.repeat([1, 2], 1000)
        fit = project.write("draws.csv", (table if form == "posterior" else table.iloc[:, ::-1]).to_csv()).name
    without_a_toolchain(project)
    done = project.run({"data": "data.csv", "fit": fit, "discrepancies": ["y[4]"]})
    assert done.check("y[4]").p_value == np.mean(chains["y_rep.4"] > Y[3])
    health = done.result["models"][0]["health"]
    assert (health["chains"], health["draws"], health["divergences"]) == (2, 2000, chains.divergent__.sum())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda first, second: second[: second.index("\n", len(second) * 3 // 4) + 1], "did not finish"),
        (lambda first, second: second[: second.index("\n", len(second) * 3 // 4) - 20], "must be whole"),
        (lambda first, second: first, "count their draws twice"),
        (lambda first, second: second.replace("sigma", "tau"), "different columns"),
    ],
)
def test_damaged_or_mixed_chains_are_refused(project, chains, change, message):
    project.write("out-2.csv", change(*((project.path / f"out-{chain}.csv").read_text() for chain in (1, 2))))
    done = project.run({"data": "data.csv", "fit": "out-*.csv"})
    assert done.status == 2
    assert message in done.stderr


@pytest.mark.parametrize("stat", ["sum(y)", "sum(Y)"])
def test_a_header_in_another_case_is_matched_to_its_replicates(project, rng, stat):
    y_rep = rng.normal(size=(200, 5))
    assert project.compare({"Y": Y}, y_rep, [stat]).check(stat).p_value == np.mean(y_rep.sum(axis=1) > sum(Y))


def test_an_exported_fit_has_arvizs_layout_and_gives_the_same_numbers(project):
    expected = project.run(project.normal()).table().p_value
    assert project.ppc("export", "check.yaml", "fit.nc").status == 0
    with h5netcdf.File(project.path / "fit.nc") as file:
        assert set(file.groups) == {"posterior", "posterior_predictive", "observed_data", "sample_stats"}
        assert file["posterior_predictive"]["y"].shape == (4, 1000, 30)
    assert project.ppc("export", "check.yaml", "fit.nc").status == 2
    without_a_toolchain(project)
    assert project.run({"fit": "fit.nc", "discrepancies": ["max", "min"]}).table().p_value.equals(expected)
    project.normal(seed=1)
    assert "differs from the observed data" in project.run({"fit": "fit.nc", "data": "data.csv"}).stderr


def test_with_no_network_and_no_toolchain_the_message_says_what_to_do(project):
    without_a_toolchain(project)
    done = project.run(project.normal())
    assert done.status == 3
    assert "ppc setup" in done.stderr
    assert "set CMDSTAN" in done.stderr


BRMS = """
d <- read.csv("data.csv")
f <- y ~ x + (1 | g)
writeLines(brms::stancode(f, d, poisson()), "brms.stan")
jsonlite::write_json(lapply(brms::standata(f, d, poisson()), unclass), "brms.json", auto_unbox = TRUE, digits = NA)
"""


def test_a_program_from_brms_is_checked_unedited(project, rng):
    if not (rscript := os.environ.get("PPC_RSCRIPT") and shutil.which(os.environ["PPC_RSCRIPT"])):
        pytest.skip("PPC_RSCRIPT does not name an Rscript that has brms")
    x, g = rng.normal(size=150), np.arange(150) % 15
    y = rng.poisson(np.exp(1 + 0.5 * x + rng.normal(0, 0.5, 15)[g]))
    project.write("data.csv", {"y": y, "x": x, "g": g})
    subprocess.run([rscript, "-e", BRMS], cwd=project.path, check=True, capture_output=True)
    replicate = "poisson_rng(exp(b_Intercept + b[1] * X[:, 2] + r_1_1[J_1]))"
    done = project.run({"model": "brms.stan", "inputs_file": "brms.json", "outcomes": {"Y": replicate}})
    assert done.status == 0, done.stderr
    assert done.table("pointwise").rep_mean.sum() == pytest.approx(y.sum(), rel=0.01)
