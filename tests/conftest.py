"""Fixtures that drive the installed command as a user would."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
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

    def ppc(self, *args, stdin=None, name="check"):
        done = subprocess.run(
            [PPC, *map(str, args)], cwd=self.path, env=self.env, input=stdin, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Run(done.returncode, done.stdout, done.stderr, self.path / "ppc-results" / name)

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
