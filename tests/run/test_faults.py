"""Signals, kills, full disks and damaged caches."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from ppc_cli import cache

ENDLESS = {"warmup": 10**7}


def family(process):
    try:
        return psutil.Process(process.pid).children(recursive=True)
    except psutil.Error:
        return []


def named(process, pattern):
    def has_name(child):
        try:
            return re.fullmatch(pattern, child.name())
        except psutil.Error:
            return False

    return [child for child in family(process) if has_name(child)]


def alive(processes):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    return [process for process in processes if is_alive(process)]


@pytest.mark.parametrize("busy", ["model", "cc1plus|clang.*"], ids=["sampling", "building"])
@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGTERM, os.killpg)],
    ids=["Ctrl-C", "kill", "timeout"],
)
def test_a_signal_stops_everything_and_leaves_nothing(project, wait_for, number, send, busy):
    own = project.own_cache(builds=busy == "model")
    (temporary := project.path / "tmp").mkdir()
    project.env["TMPDIR"] = str(temporary)
    project.write("check.yaml", project.normal(sampler=ENDLESS))
    with project.start("run", "check.yaml") as process:
        wait_for(lambda: named(process, busy), 300)
        started = family(process)
        send(process.pid, number)
        _, stderr = process.communicate(timeout=10)
    wait_for(lambda: not alive(started), 5)
    assert (process.returncode, "Traceback" in stderr) == (-number, False)
    assert [*temporary.iterdir(), *(own / "scratch").iterdir(), *(own / "fits").iterdir()] == []


def test_chains_do_not_outlive_a_killed_driver(project, wait_for):
    project.write("check.yaml", project.normal(sampler=ENDLESS))
    with project.start("run", "check.yaml") as process:
        wait_for(lambda: named(process, "model"), 300)
        started = family(process)
        process.kill()
        wait_for(lambda: not alive(started), 5)
    assert len(started) > 1


def test_a_crashed_chain_exits_3_and_is_not_cached(project, wait_for):
    own = project.own_cache()
    project.write("check.yaml", project.normal(sampler=ENDLESS))
    with project.start("run", "check.yaml") as process:
        wait_for(lambda: named(process, "model"), 300)[0].send_signal(signal.SIGSEGV)
        _, stderr = process.communicate(timeout=20)
    assert process.returncode == 3
    assert "stopped by a signal" in stderr
    assert not list((own / "fits").iterdir())


def test_twenty_kills_at_random_moments_change_no_number(project):
    own = project.own_cache()
    config = project.normal(rows=300)
    project.run(config)
    started = time.perf_counter()
    done = project.run(config, "--no-cache", plots=True)
    seconds = time.perf_counter() - started

    def files():
        return {path: path.read_bytes() for path in done.folder.rglob("*") if path.is_file()}

    expected, moments = files(), random.Random(1)
    for _ in range(20):
        shutil.rmtree(own / "fits")
        with project.start("run", "check.yaml") as process:
            time.sleep(moments.uniform(0.1, 1) * seconds)
            moments.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        if not (done.folder / "STALE.txt").exists():
            assert {path: content for path, content in files().items() if path in expected} == expected
        assert project.run(config, plots=True).status == 0
        assert files() == expected
    assert not list((own / "scratch").iterdir())


@pytest.mark.parametrize("damage", ["truncated", "missing", "another version"])
def test_a_damaged_cache_entry_is_rebuilt(project, damage):
    own, config = project.own_cache(), project.normal()
    expected = project.run(config).table()
    (entry,) = (path.parent for path in (own / "fits").glob("*/chain-2.f64"))
    if damage == "truncated":
        os.truncate(entry / "chain-2.f64", 800)
    elif damage == "missing":
        (entry / "fit.json").unlink()
    else:
        manifest = entry / "manifest.json"
        manifest.write_text(manifest.read_text().replace(f'"version": {cache.VERSION}', '"version": 0'))
    again = project.run(config)
    assert "Sampling" in again.stderr
    assert again.table().equals(expected)


@pytest.mark.parametrize("is_cached", [False, True], ids=["while sampling", "while writing results"])
def test_a_full_disk_loses_nothing(project, is_cached):
    """A limit on the size of files makes writes fail as a full disk does."""
    project.own_cache()
    config = project.normal()
    expected = project.run(config).table()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with project.start("run", "check.yaml", *["--no-cache"] * (not is_cached), preexec_fn=limit) as process:
        _, stderr = process.communicate()
    assert (process.returncode, "Traceback" in stderr) == (3, False)
    assert "File too large" in stderr
    assert (project.path / "ppc-results/check/STALE.txt").exists()
    assert (project.path / "ppc-results/check/pvalues.csv").read_text().count("\n") == 3
    assert project.run(config).table().equals(expected)


def test_a_fit_larger_than_the_disk_is_refused_before_sampling(project):
    done = project.run(project.normal(rows=20_000, sampler={"draws": 10**7, "chains": 100}))
    assert done.status == 3
    assert "GB free" in done.stderr


@pytest.mark.parametrize(
    "stat",
    ["max(y) + sum(1:1e9)", "-" * 5000 + "max(y)", "max(y[1] + cbind(" + "1:9e6, " * 200 + "1))", "y[1] + 1:200000"],
    ids=["range", "depth", "matrix", "rows"],
)
def test_what_is_beyond_the_limits_is_refused_within_2_gb_and_20_s(project, stat):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    project.write("check.yaml", project.normal(discrepancies=[stat]))
    with project.start("run", "check.yaml", preexec_fn=limit) as process:
        _, stderr = process.communicate()
    assert process.returncode == 2, stderr
    assert "Sampling" not in stderr


def test_many_runs_share_an_empty_cache_with_an_odd_path_while_it_is_pruned(project):
    config = project.normal()
    expected = project.run(config).folder.joinpath("pvalues.csv").read_text()
    own = project.own_cache("é cache (a,b)", builds=False)
    runs = [project.start("run", "check.yaml", "--no-plots", "-o", f"out{i}") for i in range(5)]
    while any(run.poll() is None for run in runs):
        assert project.ppc("cache", "--clear").status == 0
        time.sleep(1 if not any((own / "builds").iterdir()) else 0)
    errors = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0] * 5, errors
    assert sum(text.count("Building") for text in errors) == 1
    assert {(project.path / f"out{i}/check/pvalues.csv").read_text() for i in range(5)} == {expected}


def test_an_interrupted_toolchain_install_is_made_again(project, wait_for):
    own = project.path / "é cache (a,b)"
    project.env |= {"PPC_CACHE_DIR": str(own), "CMDSTAN": "", "CONDA_PREFIX": "", "HOME": str(project.path)}
    with project.start("setup") as process:
        wait_for(lambda: any(own.glob("toolchains/*/bin")), 600)
        process.kill()
    assert not any(own.glob("toolchains/*/complete*"))
    done = project.run(project.normal())
    assert (done.status, "Installing CmdStan" in done.stderr) == (0, True), done.stderr
    assert "from ppc's cache" in project.ppc("setup").stdout
    shutil.rmtree(own)


def test_odd_paths_and_a_read_only_source_folder(project):
    config = project.normal()
    expected = project.run(config).table().p_value
    folder = project.path / "Année 2 (copy), $final"
    project.write(f"{folder.name}/modèle (v2), a.stan", (project.root / "tests/programs/normal.stan").read_text())
    project.write(f"{folder.name}/données, (1).csv", (project.path / "data.csv").read_text())
    path = project.write(
        f"{folder.name}/é (1), b.yaml", config | {"data": "données, (1).csv", "model": "modèle (v2), a.stan"}
    )
    before = {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())}
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    done = project.ppc("run", path, "--no-cache", "-o", "ré sults (a,b)", name=f"../ré sults (a,b)/{path.stem}")
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    assert done.table().p_value.equals(expected)
    assert before == {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())}


def test_the_cap_drops_the_least_recently_used_fits(project):
    project.own_cache()
    config = project.normal(calibrate=False)

    def samples(seed):
        return "Sampling" in project.run(config, "--set", f"sampler.seed={seed}").stderr

    project.env["PPC_CACHE_GB"] = "0.003"  # two fits of 1.25 MB
    assert [samples(seed) for seed in (1, 2, 1, 3, 1, 2)] == [True, True, False, True, False, True]
    assert "Fits: 2," in project.ppc("cache").stdout
    assert "Fits: 0," in project.ppc("cache", "--clear").stdout
