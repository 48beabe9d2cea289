"""Which CmdStan is chosen, and what a failed build says."""

import shutil

import pytest

from ppc_cli.engine.toolchain import toolchain


def cmdstan(project, name, version, recipe="false"):
    """A folder that passes for a built CmdStan of this version."""
    home = project.write(f"{name}/makefile", f"CMDSTAN_VERSION := {version}\n%/model:\n\t@{recipe}\n").parent
    (home / "bin").mkdir()
    (home / "bin" / "stanc").symlink_to(toolchain().stanc)
    return home


@pytest.fixture
def user(project):
    """A user with no network, an empty cache and a compiler."""
    project.own_cache(builds=False)
    project.env |= {"CMDSTAN": "", "CONDA_PREFIX": "", "HOME": str(project.path), "CXX": shutil.which("true")}
    project.env["PPC_CONDA_CHANNEL"] = str(project.path / "nowhere")
    return project


@pytest.mark.parametrize("version", ["2.33.1", "2.35.0"])
def test_a_cmdstan_too_old_for_the_library_is_passed_over(user, version):
    user.env["CMDSTAN"] = str(cmdstan(user, "old", version))
    alone = user.ppc("setup")
    assert (alone.status, "set CMDSTAN to a built CmdStan 2.36 or later" in alone.stderr) == (3, True)
    cmdstan(user, ".cmdstan/cmdstan-2.36.0", "2.36.0")
    done = user.ppc("setup")
    assert "older than CmdStan 2.36" in done.stderr
    assert "CmdStan 2.36.0, from cmdstanpy's folder" in done.stdout


@pytest.mark.parametrize("names", [("cmdstan-dev", "cmdstan-git"), ("cmdstan-2.36.0", "cmdstan-2.36.0-backup")])
def test_odd_names_in_cmdstanpys_folder_are_explained(user, names):
    for name in names:
        cmdstan(user, f".cmdstan/{name}", "2.36.0")
    stderr = user.ppc("setup").stderr
    assert "cannot tell which CmdStan" in stderr
    assert "itself broke" not in stderr


@pytest.mark.parametrize(
    ("output", "blames_memory"),
    [("fatal error: tbb/tbb.h: No such file", False), ("g++: fatal error: Killed signal terminated program", True)],
)
def test_a_failed_build_blames_memory_only_with_cause(user, output, blames_memory):
    user.env["CMDSTAN"] = str(cmdstan(user, "own", "2.39.0", f"echo '{output}'; false"))
    done = user.run(user.normal())
    assert (done.status, output in done.stderr, "2 GB" in done.stderr) == (3, True, blames_memory)
