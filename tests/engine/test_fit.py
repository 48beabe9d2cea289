"""Real CmdStan: builds, fits, their cache and their failures."""

import json
import re
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from ppc_cli.cores import available_cores


def faulty(project, fault, **sampler):
    project.write("data.csv", {"y": [1, 2, 3]})
    config = {"data": "data.csv", "model": project.program("faulty"), "discrepancies": ["max"]}
    return config | {"inputs": {"fault": fault}, "sampler": sampler}


def test_only_a_change_to_the_fit_samples_again(project):
    project.own_cache()
    config = project.normal()
    first = project.run(config).table()

    def samples(config, *args):
        return "Sampling" in project.run(config, *args).stderr

    project.write("copy.stan", "// A new comment\n" + Path(config["model"]).read_text().replace("  ", "\t"))
    assert not samples(config | {"discrepancies": ["skewness"], "alpha": 0.1, "model": "copy.stan"})
    assert samples(config, "--set", "sampler.seed=2")
    assert samples(config | {"inputs": {"y": "y + 1"}})
    assert samples(config, "--no-cache")
    assert project.run(config).table().equals(first)


def test_rivals_with_the_same_fit_share_it(project):
    project.own_cache()
    done = project.run(project.normal(models={"own": {}, "drawn": {"outcomes": {"y": "normal_rng(mu, sigma)"}}}))
    assert done.stderr.count("Sampling") == 1
    own, drawn = np.split(done.table().p_value.to_numpy(), 2)
    np.testing.assert_allclose(own, drawn, atol=0.04)


def test_the_result_says_what_reproduces_it(project):
    result = project.run(project.normal(sampler={"seed": 9, "thin": 3, "chains": 2})).result
    model = result["models"][0]
    assert (result["format_version"], model["reproduce"]["seed"], model["health"]["draws"]) == (1, 9, 2 * 334)
    assert re.fullmatch(r"2\.\d+\.\d+", model["reproduce"]["cmdstan"])
    assert len(result["reproduce"]["data"]["sha256"]) == len(model["reproduce"]["program_sha256"]) == 64


def test_data_far_from_zero_give_the_same_p_values(project):
    config = project.normal(discrepancies=["max", "sd", "median", "skewness"], sampler={"draws": 2000})
    near, far = project.run(config).table(), project.run(config | {"inputs": {"y": "y / 100 + 1e9"}}).table()
    assert (abs(near.p_value - far.p_value) < 4 * np.hypot(near.mcse, far.mcse)).all()
    assert (far.p_ge + far.p_le < 1.005).all()


@pytest.mark.parametrize("shape", [(2, 3), (100, 2)], ids=["2 x 3", "as many rows as draws"])
def test_every_value_of_a_matrix_is_in_its_own_cell(project, shape):
    y = 10 * np.arange(1, shape[0] + 1)[:, None] + np.arange(1, shape[1] + 1)
    project.write("data.json", json.dumps({"y": y.tolist()}))
    config = {"inputs_file": "data.json", "model": project.program("cells"), "sampler": {"chains": 1, "draws": 100}}
    done = project.run(config | {"discrepancies": ["y[2, 1]", "mean(y[:, 2])"]}, plots=True)
    pointwise = done.table("pointwise")
    assert (pointwise.observed == 10 * pointwise.row + pointwise.element).all()
    np.testing.assert_allclose(pointwise.rep_mean, y.ravel(), atol=0.03)
    np.testing.assert_allclose(done.table().rep_mean, [21, y[:, 1].mean()], atol=0.03)


def test_a_programs_own_pair_is_a_realized_discrepancy(project):
    config = {"model": project.program("cells"), "inputs": {"y": [[1]]}, "outcomes": {"T_obs": "T_rep"}}
    assert project.run(config, plots=True).check("T_obs").p_value == pytest.approx(0.1587, abs=0.02)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (1, "not to my taste"),
        (2, "Initialization"),
        (5, "NaN or unassigned"),
        (6, "Rate parameter"),
        (7, "negative (-9)"),
    ],
)
def test_a_failed_fit_exits_3_with_stans_reason_and_keeps_earlier_results(project, fault, reason):
    earlier = project.run(faulty(project, 0)).table()
    done = project.run(faulty(project, fault))
    assert done.status == 3
    assert reason in done.stderr
    assert done.table().equals(earlier)
    assert "earlier run" in (done.folder / "STALE.txt").read_text()
    assert ",error," in (done.folder.parent / "summary.csv").read_text()
    assert not (project.run(faulty(project, 0)).folder / "STALE.txt").exists()


@pytest.mark.parametrize(("fault", "reason"), [(3, "R-hat"), (4, "diverged")])
def test_an_unsound_fit_is_written_but_marked(project, fault, reason):
    done = project.run(faulty(project, fault, chains=8), "--exit-zero", plots=True)
    assert (done.status, done.result["status"]) == (3, "unreliable")
    assert reason in done.stderr
    assert "trace.png" in done.figures


def test_replicates_outside_the_bounds_are_a_finding(project):
    done = project.run(faulty(project, 8))
    assert done.status == 1
    assert re.search(r"4\d% of the replicated values of `y` are outside", done.stdout)


def test_a_chain_that_takes_too_long_is_stopped(project):
    done = project.run(project.normal(sampler={"warmup": 10**7, "timeout": 0.5}))
    assert done.status == 3
    assert "sampler.timeout" in done.stderr


def test_initial_values_reach_stan(project):
    done = project.run(faulty(project, 3, inits={"theta": -1}))
    assert done.table("parameters").set_index("name")["mean"]["theta"] == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize("form", ["include", "old syntax"])
def test_other_spellings_of_a_program_give_the_same_numbers(project, form):
    config = project.normal()
    source = Path(config["model"]).read_text()
    if form == "include":
        project.write("my models/parts/data.stan", "int<lower=1> N;\n")
        source = source.replace("int<lower=1> N;", "#include parts/data.stan")
    else:
        source = source.replace("array[N] real y_rep", "real y_rep[N]")
    path = project.write("my models/normal.stan", source)
    expected = project.run(config).table()
    assert project.run(config | {"model": "my models/normal.stan"}).table().equals(expected)
    assert path.read_text() == source


def test_18005_rows_fit_in_400_mb_and_a_new_discrepancy_does_not_sample(project, rng):
    project.own_cache()
    X = rng.normal(size=(18_005, 2))
    project.write("data.csv", {"y": X.sum(axis=1) + rng.normal(size=18_005), "a": X[:, 0], "b": X[:, 1]})
    config = {"data": "data.csv", "model": project.program("regression"), "inputs": {"X": "cbind(a, b)"}}
    project.run(config | {"sampler": {"draws": 10}})  # the compiler's memory is not ours
    project.write("check.yaml", config)
    peak = 0
    with project.start("run", "check.yaml", "--jobs", 2) as process:
        while process.poll() is None:
            try:
                family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            except psutil.Error:
                continue
            time.sleep(0.05)
    assert 50e6 < peak < 400e6
    again = project.run(config | {"discrepancies": ["mad"]})
    assert (again.check("mad").draws, "Sampling" in again.stderr) == (4000, False)


@pytest.mark.parametrize(
    "files",
    [{"cpu.max": "50000 100000"}, {"job/cpu.max": "100000 100000"}, {"cpu/cpu.cfs_quota_us": "100000"}],
)
def test_a_containers_quota_limits_the_cores(project, files):
    for name, text in {"cpu/cpu.cfs_period_us": "100000", "own": "0::/job/step\n", **files}.items():
        project.write(name, text)
    assert available_cores(project.path, project.path / "own") == 1


def test_replicates_that_fail_in_a_stuck_chain_are_reported_with_its_r_hat(project, rng):
    y_rep = rng.poisson(3, (400, 4)).astype(float)
    y_rep[200:, 0] = np.nan
    fit = {"chain": np.repeat([1, 2], 200), "theta": rng.normal(np.repeat([0, 30], 200))}
    done = project.compare([1, 2, 3, 4], y_rep, ["max"], fit=fit)
    assert done.status == 3
    assert re.search(r"R-hat is 1\.\d+ for theta.*in 200 of 400 draws", done.stderr, re.DOTALL)


@pytest.mark.parametrize("digits", [17, 6])
def test_replicates_that_copy_the_data_are_refused(project, rng, digits):
    y = rng.normal(size=20)
    done = project.compare(y, np.tile([float(f"{each:.{digits}g}") for each in y], (200, 1)))
    assert done.status == 2
    assert "every replicate of `y` equals the data" in done.stderr
