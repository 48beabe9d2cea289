import io
from contextlib import ExitStack
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import stats

from ppc_cli.run.discovery import discover


@pytest.fixture
def fifty(project):
    """48 configs that pass, a broken one and a misfit."""
    for i in range(50):
        y = stats.norm.ppf((np.arange(20 + i) + 0.5) / (20 + i)) + 30 * (np.arange(20 + i) == 0) * (i == 7)
        folder = f"checks/{'ab'[i % 2]}"
        project.write(f"{folder}/{i}.csv", {"y": y})
        config = {"data": f"{i}.csv", "model": project.program("normal"), "sampler": {"chains": 2, "draws": 400}}
        config["discrepancies"] = ["max", "skewnes" if i == 4 else "skewness"]
        config["calibrate"] = {"refits": 40} if i == 9 else False
        project.write(f"{folder}/{i:02}.{'yml' if i % 3 else 'yaml'}", config)


def run_batch(project, *args):
    done = project.ppc("run", "checks", "--no-plots", "--format", "csv", *args)
    return done.status, pd.read_csv(io.StringIO(done.stdout))


def test_fifty_configs_give_the_same_numbers_however_they_run(project, fifty):
    project.own_cache("parallel")
    status, expected = run_batch(project, "--jobs", 3)
    out = project.path / "ppc-results"
    summary = pd.read_csv(out / "summary.csv").set_index("config")
    assert status == 2
    assert list(summary) == ["model", "status", "misfits", "checks", "seconds", "message"]
    assert summary.status[summary.status != "pass"].to_dict() == {"a/04": "error", "b/07": "misfit"}
    assert (len(summary), "skewnes" in summary.message["a/04"]) == (50, True)
    junit = ElementTree.parse(out / "junit.xml").getroot()
    assert [junit.get(count) for count in ("tests", "failures", "errors")] == ["99", "2", "1"]
    assert 'href="./b/07/report.html"' in (out / "index.html").read_text()
    assert "48 pass, 1 misfit, 1 error" in (out / "summary.md").read_text()

    assert run_batch(project)[1].equals(expected), "from the cache"
    project.own_cache("serial")
    assert run_batch(project, "--jobs", 1)[1].equals(expected)
    project.own_cache("sharded")
    shards = pd.concat(run_batch(project, "--shard", f"{i}/3")[1] for i in (3, 1, 2))
    assert shards.sort_values("config", kind="stable").reset_index(drop=True)[list(expected)].equals(expected)


def test_dask_gives_the_same_numbers_though_a_worker_is_killed(project, fifty, wait_for, dask):
    _, expected = run_batch(project)
    with ExitStack() as stack:
        caches, workers = [], []
        for name in ("one", "two"):
            caches.append(project.own_cache(name) / "fits")
            workers.append(dask.start_worker())
        own = project.own_cache("driver")
        run = stack.enter_context(
            project.start("run", "checks", "--no-plots", "--format", "csv", "--scheduler", dask.address)
        )
        stack.callback(run.kill)
        wait_for(lambda: all(cache.exists() and len(list(cache.iterdir())) > 2 for cache in caches))
        assert run.poll() is None
        psutil.Process(workers[0].pid).kill()
        stdout, stderr = run.communicate(timeout=300)
    assert run.returncode == 2, stderr
    assert pd.read_csv(io.StringIO(stdout)).equals(expected)
    assert not list((own / "fits").iterdir())


def test_two_configs_never_share_an_output_folder(project):
    files = ["a/x.yaml", "a/x.yml", "a/X.yaml", "b/x.yaml", "a/summary.csv.yaml", "a/x/figures.yaml", "a/...yaml"]
    for name in files:
        project.write(name, "")
    entries = discover([str(project.path / name) for name in ("a", "b", "b/x.yaml")])
    names = {entry.name.casefold() for entry in entries}
    assert len(names) == len(entries) == 6
    assert not names & {"summary.csv", "x/figures", "..", ""}


def test_a_folder_with_no_configs_is_an_error(project):
    project.write("empty/notes.txt", "")
    done = project.ppc("run", "empty")
    assert done.status == 2
    assert "no .yaml" in done.stderr
