import json
import os
import subprocess
import sys
import zipfile

import pytest

from ppc_cli.model.library.request import library


@pytest.mark.parametrize("name", ["table1", "whitethroat", "mortality", "wages", "weather"])
def test_an_example_is_copied_whole_and_never_over_a_file(project, name):
    assert project.ppc("init", "--example", name).status == 0
    assert f"{name} is valid" in project.ppc("validate", f"{name}.yaml").stdout
    (project.path / f"{name}.yaml").unlink()
    mine = project.write(f"{name}.csv", "mine")
    assert project.ppc("init", "--example", name).status == 2
    assert (mine.read_text(), (project.path / f"{name}.yaml").exists()) == ("mine", False)


def test_init_writes_a_config_that_runs(project):
    project.normal()
    assert project.ppc("init", project.program("normal"), "data.csv").status == 0
    assert project.run(project.path / "data.yaml").status == 0
    assert project.ppc("init", "linear", "data.csv").status == 2


def test_init_says_what_is_left_to_do(project):
    project.write("my data.csv", "Y;county;odd: name\n1;a;2\n")
    assert "TODO" in project.ppc("init", project.program("declarations"), "my data.csv").stdout
    text = (project.path / "my data.yaml").read_text()
    assert all(part in text for part in ("y: Y", "county: index(county)", "# TODO X: cbind(", "`odd: name`"))
    assert "nothing gives" in project.ppc("validate", "my data.yaml").stderr


def test_validate_shows_where_each_input_comes_from_and_builds_nothing(project):
    own = project.own_cache(builds=False)
    shown = " ".join(project.ppc("validate", project.root / "configs/whitethroat.yaml").stdout.split())
    assert "J_field 68 inferred from the levels of group_field" in shown
    assert "y 136 values formula: bp" in shown
    assert "Prior: tau_field ~ exponential(1)" in shown
    assert not (own / "builds").exists()


def test_the_listings(project):
    assert "type 7" in project.ppc("functions", "quantile").stdout
    assert "sampler" in json.loads(project.ppc("schema").stdout)["properties"]
    listed = project.ppc("models").stdout
    assert all(f"{name}: " in listed for name in library())
    assert "inputs: trials, y; optional: X, group" in listed


def test_a_wheel_runs_an_example_outside_the_checkout(project):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", project.path / "dist"]
    subprocess.run(build, cwd=project.root, check=True, capture_output=True)
    with zipfile.ZipFile(next(project.path.glob("dist/*.whl"))) as wheel:
        wheel.extractall(project.path / "site")
    project.env["PYTHONPATH"] = str(project.path / "site")
    assert f"site{os.sep}ppc_cli" in project.ppc("models", "bivariate_probit").stdout
    assert project.ppc("init", "--example", "table1").status == 0
    assert project.run(project.path / "table1.yaml", plots=True).status == 0
