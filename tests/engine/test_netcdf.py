"""Files that PyMC and NumPyro wrote through ArviZ; netcdf/write.py made them."""

import shutil
from pathlib import Path

import h5netcdf
import numpy as np
import pytest

FILES = Path(__file__).with_name("netcdf")


def copy(project, name):
    return shutil.copy(FILES / f"{name}.nc", project.path / "fit.nc")


def run(project):
    return project.run({"fit": "fit.nc", "discrepancies": ["y[1, 3]", "mean(y[3, :])"]})


def assert_reads_as(done, name):
    """`name` is a file whose axes are in the usual order."""
    assert done.status == 0, done.stderr
    with h5netcdf.File(FILES / f"{name}.nc") as file:
        y, mu = file["observed_data/y"][...], file["posterior/mu"][...]
        y_rep = file["posterior_predictive/y"][...]
    assert done.check("y[1, 3]").p_value == pytest.approx(np.mean(y_rep[..., 0, 2] > y[0, 2]))
    np.testing.assert_allclose(done.table("pointwise").rep_mean, y_rep.mean(axis=(0, 1)).ravel(), atol=1e-4)
    np.testing.assert_allclose(done.table("parameters")["mean"], mu.mean(axis=(0, 1)), atol=1e-4)
    assert done.result["models"][0]["health"]["chains"] == 2


@pytest.mark.parametrize("name", ["pymc", "numpyro"])
def test_a_file_is_read_as_it_was_written(project, name):
    copy(project, name)
    assert_reads_as(run(project), name)


def test_transposed_axes_change_no_number(project):
    copy(project, "numpyro")
    expected = run(project).table("pointwise")
    copy(project, "numpyro-transposed")
    done = run(project)
    assert_reads_as(done, "numpyro")
    assert done.table("pointwise").equals(expected)
    assert expected.loo_pit.between(0, 1, inclusive="neither").all()


def test_chains_that_disagree_are_found_whatever_the_order_of_axes(project):
    with h5netcdf.File(copy(project, "numpyro"), "a") as file:
        values = np.random.default_rng(0).normal([-5, 5], 1, (60, 2))
        file["posterior"].create_variable("tau", ("draw", "chain"), data=values)
    done = run(project)
    assert done.status == 3
    assert "for tau" in done.stderr


def test_entries_are_matched_by_their_labels(project):
    with h5netcdf.File(copy(project, "pymc"), "a") as file:
        group = file["posterior_predictive"]
        group["y"][...] = group["y"][...][..., [2, 0, 1]]
        group["year"][...] = group["year"][...][[2, 0, 1]]
    assert_reads_as(run(project), "pymc")


def test_replicates_of_other_rows_are_refused(project):
    with h5netcdf.File(copy(project, "pymc"), "a") as file:
        file["posterior_predictive/year"][...] = [2024, 2025, 2026]
    assert "other labels along `year`" in project.refusal({"fit": "fit.nc"})


def small_file(project, dimensions, **posterior):
    """One chain of 200 draws, with no dimension `chain`, as xarray's sel(chain=0) leaves it."""
    with h5netcdf.File(project.path / "fit.nc", "w") as file:
        file.dimensions = {"draw": 200, "sample": 200, "row": 3}
        file.create_variable("observed_data/y", ("row",), data=[1.0, 2, 3])
        y_rep = np.random.default_rng(0).poisson(2, (200, 3))
        file.create_variable("posterior_predictive/y", ("draw", "row"), data=y_rep, fillvalue=-1)
        for name, values in posterior.items():
            file.create_variable(f"posterior/{name}", dimensions, data=values)
    return {"fit": "fit.nc", "discrepancies": ["max"]}


def test_a_complex_parameter_of_a_single_chain_counts_in_r_hat(project, rng):
    z = rng.normal(size=200) + 1j * rng.normal(np.repeat([-5, 5], 100))
    done = project.run(small_file(project, ("draw",), z=z))
    assert done.status == 3
    assert "for z.imag" in done.stderr


def test_a_stacked_posterior_is_refused_and_not_dropped(project, rng):
    assert "`posterior` has no dimension `draw`" in project.refusal(
        small_file(project, ("sample",), mu=rng.normal(size=200))
    )


def test_a_fill_value_is_no_replicate(project):
    config = small_file(project, ())
    with h5netcdf.File(project.path / "fit.nc", "a") as file:
        file["posterior_predictive/y"][5, 1] = -1
    assert "in 1 of 200 draws" in project.run(config).stderr
