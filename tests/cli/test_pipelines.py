import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
import yaml


@pytest.fixture
def config(project):
    config = project.normal()
    project.write("check.yaml", config)
    return config


def test_data_or_a_config_on_standard_input(project, config):
    expected = project.run(config).table().p_value
    piped = project.ppc("run", "-", "--no-plots", stdin=yaml.dump(config), name="stdin")
    assert piped.table().p_value.equals(expected)
    data = (project.path / "data.csv").read_text()
    (project.path / "data.csv").unlink()
    assert project.run(config, "--data", "-", stdin=data).table().p_value.equals(expected)
    assert project.ppc("run", "-", "--data", "-", stdin=yaml.dump(config)).status == 2


def test_standard_output_carries_the_results_alone(project, config):
    done = project.run(config, "--format", "csv", "--no-cache", "--verbose")
    assert done.stdout == (done.folder / "pvalues.csv").read_text()
    assert "Finished" in done.stderr
    assert not {"\x1b", "\r"} & set(done.stderr)
    done = project.run(config, "--format", "json", "--no-cache", "--quiet")
    assert json.loads(done.stdout)["configs"][0]["models"] == done.result["models"]
    assert done.stderr == ""
    assert "| max |" in project.run(config, "--format", "markdown").stdout


@pytest.mark.parametrize("form", ["csv", "json", "markdown", "table"])
def test_piped_output_keeps_its_labels_in_an_ascii_locale(project, rng, form):
    project.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    data, checks = {"y": [9, 9], "town": ["Zürich", "京都"]}, [{"stat": "mean(y)", "by": "town"}]
    done = project.compare(data, rng.normal(size=(200, 2)), checks, "--format", form)
    assert "Zürich" in done.stdout and "京都" in done.stdout


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_and_progress_appear_on_a_terminal(project, config, no_color):
    project.env |= {"NO_COLOR": no_color, "TERM": "xterm"}
    screen, terminal = pty.openpty()
    shown = b""
    with project.start("run", "check.yaml", "--no-cache", "--no-plots", stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert "━".encode() in shown
    assert (b"\x1b[32mok" in shown) == (not no_color)


@pytest.mark.parametrize("args", [["run", "check.yaml", "--quiet", "--no-plots"], ["functions"], ["schema"]])
def test_a_closed_pipe_ends_quietly(project, config, args):
    with project.start(*args) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_shell_completion(project):
    project.env |= {"_PPC_COMPLETE": "bash_complete", "COMP_WORDS": "ppc run --sh", "COMP_CWORD": "2"}
    assert project.ppc().stdout.split() == ["plain,--shard"]


def test_help_imports_no_heavy_library():
    code = "import sys, ppc_cli.cli; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pydantic", "yaml", "rich"} & set(modules)
