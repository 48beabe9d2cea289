"""Fits that mend themselves, and those that must not."""

import re

import numpy as np
import pytest
import yaml
from pytest import approx


@pytest.fixture
def awkward(project, rng):
    project.write("data.csv", {"y": rng.normal(size=10)})

    def run(trouble, **sampler):
        config = {"data": "data.csv", "model": project.program("awkward"), "inputs": {"trouble": trouble}}
        return project.run(config | {"discrepancies": ["mean"], "sampler": sampler})

    return run


@pytest.mark.parametrize(
    ("trouble", "reason", "mean"),
    [(1, "a chain was stuck", [1, 0]), (3, "transitions diverged", [-0.809, 0]), (4, "no chain could start", [0, 0])],
)
def test_a_fit_is_mended_and_the_printed_line_gets_there_directly(awkward, trouble, reason, mean):
    assert awkward(trouble, retries=0).status == 3
    done = awkward(trouble)
    assert (done.status, reason in done.stdout) == (0, True)
    mended = done.table("parameters")
    assert (abs(mended["mean"] - mean) < 4 * mended.sd / np.sqrt(mended.ess_bulk)).all()
    direct = awkward(trouble, **yaml.safe_load(re.search("`sampler: (.*?)`", done.stdout)[1]))
    assert "run again" not in direct.stdout
    assert direct.table("parameters").equals(mended)


def test_an_export_has_the_mended_draws(project, awkward):
    import h5netcdf

    mean = awkward(1).table("parameters")["mean"][0]
    assert project.ppc("export", "check.yaml", "fit.nc").status == 0
    with h5netcdf.File(project.path / "fit.nc") as file:
        assert file["posterior"]["a"][:].mean() == approx(mean)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_two_modes_still_exit_3(awkward, seed):
    done = awkward(2, chains=8, seed=seed)
    assert (done.status, "more than one mode" in done.stderr, "run again" in done.stdout) == (3, True, False)


def test_a_setting_that_the_config_gives_is_never_overridden(awkward):
    done = awkward(1, inits=2, draws=500, warmup=500)
    sampler = done.result["models"][0]["reproduce"]["sampler"]
    assert (done.status, sampler["draws"], sampler["warmup"], float(sampler["inits"])) == (3, 500, 500, 2)


def test_an_undecided_verdict_gets_more_draws_once(project):
    config = project.normal(discrepancies=["max"])
    first = project.run(config).check("max")
    assert first.draws == 4000
    done = project.run(config | {"alpha": float(first.p_adjusted)})
    assert (done.check("max").draws, "within Monte Carlo error" in done.stdout) == (16_000, True)
    assert done.check("max").p_value == approx(first.p_value, abs=4 * first.mcse)
    assert (
        project.run(config | {"alpha": float(first.p_adjusted), "sampler": {"draws": 1000}}).check("max").draws == 4000
    )
