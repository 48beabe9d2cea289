"""Fixtures that drive the installed command as a user would."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import HealthCheck, settings
from launcher import launch

from ppc_cli import cache
from ppc_cli.config import load_config
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.errors import InputError
from ppc_cli.run.prepare import prepare_job

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
PPC = str(Path(sys.executable).with_name("ppc"))


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    folder: Path

    def table(self, name="pvalues"):
        assert (self.folder / f"{name}.csv").exists(), self.stderr
        return pd.read_csv(self.folder / f"{name}.csv", dtype={"group": str}, keep_default_na=False, na_values=[""])

    def check(self, name):
        """The one row of pvalues.csv for this discrepancy."""
        table = self.table()
        (row,) = table[table.discrepancy == name].itertuples()
        return row

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    @property
    def figures(self):
        return sorted(path.name for path in (self.folder / "figures").glob("*.png"))


class Project:
    """A user's folder."""

    command = PPC
    root = ROOT

    def __init__(self, path):
        self.path = path
        self.env = dict(os.environ)

    def write(self, name, content):
        """Write text, bytes, or a mapping: columns for a .csv, otherwise YAML."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            csv = name.endswith(".csv")
            content = pd.DataFrame(content).to_csv(index=False) if csv else yaml.dump(content, sort_keys=False)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def program(self, name):
        """The path of a Stan program in tests/programs."""
        return str(ROOT / "tests" / "programs" / f"{name}.stan")

    def draws(self, name="draws.csv", **variables):
        """Write a plain CSV of draws, and return its name. Each variable has a leading axis of draws."""
        columns = {}
        for variable, values in variables.items():
            for index in np.ndindex(np.shape(values)[1:]):
                suffix = "".join(f".{i + 1}" for i in index)
                columns[variable + suffix] = np.asarray(values, float)[(slice(None), *index)]
        self.write(name, pd.DataFrame(columns).to_csv(index=False, na_rep="nan"))
        return name

    def compare(self, data, y_rep, discrepancies=None, *args, plots=False, fit=None, **config):
        """Check data (columns, or y alone) against given replicates, with no Stan."""
        self.write("data.csv", data if isinstance(data, dict | str | bytes) else {"y": data})
        config = {"data": "data.csv", "fit": self.draws(y_rep=y_rep, **fit or {}), **config}
        config |= {} if discrepancies is None else {"discrepancies": discrepancies}
        return self.run(config, *args, plots=plots)

    def plan(self, config):
        """Everything before the fit, in this process."""
        path = self.write("check.yaml", config)
        return prepare_job("check", load_config(path.read_bytes(), "check.yaml", self.path))

    def refusal(self, config):
        with pytest.raises(InputError) as caught:
            self.plan(config)
        return str(caught.value)

    def start(self, *args, **options):
        """A run in the background, in a session of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [PPC, *map(str, args)]
        # A shell's background job ignores Ctrl-C, and so would its children.
        session = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
        return subprocess.Popen(command, cwd=self.path, env=self.env, **session | pipes | options)

    def own_cache(self, name="cache", builds=True):
        """A cache with no fits. It borrows the usual toolchain and, with `builds`, the executables."""
        folder = self.path / name
        folder.mkdir()
        self.env |= {"PPC_CACHE_DIR": str(folder), "CMDSTAN": str(toolchain().home)}
        if builds:
            (folder / "builds").symlink_to(cache.area("builds"))
            (folder / "locks").symlink_to(cache.area("locks"))
        return folder

    def normal(self, rows=30, seed=0, **more):
        """A config of the normal model, on data that it fits."""
        self.write("data.csv", {"y": np.random.default_rng(seed).normal(size=rows).round(3)})
        return {"data": "data.csv", "model": self.program("normal"), "discrepancies": ["max", "min"], **more}

    def ppc(self, *args, stdin=None, name="check"):
        words = list(map(str, args))
        # Only a new interpreter reads Python's own variables and the locale.
        if any(key.startswith(("PYTHON", "LC_", "LANG", "MPL")) for key, _ in self.env.items() - os.environ.items()):
            done = subprocess.run(
                [PPC, *words], cwd=self.path, env=self.env, input=stdin, capture_output=True, text=True
            )
            status, stdout, stderr = done.returncode, done.stdout, done.stderr
        else:
            status, stdout, stderr = launch(words, self.path, self.env, stdin)
        assert "Traceback" not in stderr, stderr
        return Run(status, stdout, stderr, self.path / "ppc-results" / name)

    def run(self, config, *args, plots=False, **options):
        """Run a config, given as a mapping, YAML text or a Path."""
        path = config if isinstance(config, Path) else self.write("check.yaml", config)
        return self.ppc("run", path, *args, *([] if plots else ["--no-plots"]), name=path.stem, **options)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def reference():
    """The folder of real data sets, which are not part of the project."""
    if "PPC_REFERENCE_DATA" not in os.environ:
        pytest.skip("PPC_REFERENCE_DATA is not set")
    return Path(os.environ["PPC_REFERENCE_DATA"]).resolve()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def wait_for():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.02)
        return found

    return wait


@pytest.fixture
def dask(project, wait_for):
    """A scheduler on this machine. A worker uses the cache that the project has when it starts."""
    # An empty folder, so that no worker can find the configs or the data.
    elsewhere, address_file = project.path / "elsewhere", project.path / "scheduler.json"
    elsewhere.mkdir()
    with ExitStack() as stack:

        def start(role, *args):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", "127.0.0.1", "--no-dashboard"]
            options = {"env": dict(project.env), "cwd": elsewhere, "stderr": subprocess.DEVNULL}
            process = stack.enter_context(subprocess.Popen([*command, *args], **options))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", address_file)
        wait_for(lambda: address_file.exists() and address_file.read_text().endswith("}"))
        address = json.loads(address_file.read_text())["address"]
        yield SimpleNamespace(
            address=address, start_worker=lambda: start("worker", address, "--nthreads", "1", "--no-nanny")
        )
