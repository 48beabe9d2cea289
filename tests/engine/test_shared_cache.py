"""One cache that is reached by several paths, or from several machines."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ppc_cli import cache
from ppc_cli.engine import conda


@pytest.fixture
def install(monkeypatch):
    """Installs a small real package into the cache at a path."""

    def at(root):
        monkeypatch.setenv("PPC_CACHE_DIR", str(root))
        return conda.environment("make", "4.4.1", "", alone=True)

    return at


@pytest.mark.parametrize("order", [("home", "link"), ("link", "home"), ("home", "odd (link)"), ("odd (link)", "home")])
def test_a_second_path_to_a_cache_uses_its_toolchain_as_it_is(tmp_path, monkeypatch, install, order):
    (tmp_path / "home").mkdir()
    for link in ("link", "odd (link)"):
        (tmp_path / link).symlink_to(tmp_path / "home")
    first = install(tmp_path / order[0])
    (first / "in use").touch()
    monkeypatch.setenv("PPC_CONDA_CHANNEL", str(tmp_path / "nowhere"))
    # The same spelling, because the key of a build holds it.
    assert install(tmp_path / order[1]) == first
    assert (first / "in use").exists()


def test_a_cache_mounted_elsewhere_gets_a_second_toolchain_and_keeps_the_first(tmp_path, monkeypatch, install):
    host, container = tmp_path / "host", tmp_path / "container"
    first = install(host)
    (first / "in use").touch()
    host.rename(container)
    second = install(container)
    monkeypatch.setenv("PPC_CONDA_CHANNEL", str(tmp_path / "nowhere"))
    assert (second / "bin" / "make").exists()
    assert install(container) == second
    container.rename(host)
    assert (first / "in use").exists()
    assert install(host) == first


def test_a_copy_of_a_cache_does_not_lean_on_the_original(tmp_path, install):
    install(tmp_path / "original")
    shutil.copytree(tmp_path / "original", tmp_path / "copy", symlinks=True)
    assert install(tmp_path / "copy").is_relative_to(tmp_path / "copy")


def test_a_toolchain_from_the_first_release_stays_valid(tmp_path, monkeypatch, install):
    prefix = tmp_path / "toolchains" / "make-4.4.1"
    prefix.mkdir(parents=True)
    (prefix / f"complete-{cache.digest(str(prefix))}").touch()
    monkeypatch.setenv("PPC_CONDA_CHANNEL", str(tmp_path / "nowhere"))
    assert install(tmp_path) == prefix


# As an NFS client sees locks: those on a folder never leave a machine, and an exclusive one needs a writable file.
CLEAR_FROM_ANOTHER_NODE = """
import fcntl, os, stat
from ppc_cli.cli import main

def flock(descriptor, mode, real=fcntl.flock):
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        assert not mode & fcntl.LOCK_EX or fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
        real(descriptor, mode)

fcntl.flock = flock
main()
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.setenv("PPC_CACHE_DIR", str(tmp_path))
    return tmp_path


def clear_from_another_node():
    subprocess.run([sys.executable, "-c", CLEAR_FROM_ANOTHER_NODE, "cache", "--clear", "--all"], check=True)


def fill(folder: Path):
    (folder / "content").write_text("draws")


@pytest.mark.parametrize("kind", ["fits", "builds"])
def test_another_node_removes_an_entry_only_when_nobody_uses_it(own, kind):
    def fill_slowly(folder):
        clear_from_another_node()
        fill(folder)

    for make in (fill_slowly, pytest.fail):
        with cache.entry(kind, "key", make) as folder:
            clear_from_another_node()
            assert (folder / "content").read_text() == "draws"
    clear_from_another_node()
    assert not folder.exists()


def test_a_run_of_the_first_release_keeps_its_folders(own):
    (folder := cache.area("scratch") / "running").mkdir()
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    cache.prune(0)
    os.close(descriptor)
    assert folder.exists()
    cache.prune(0)
    assert not folder.exists()


def test_stray_files_do_not_stop_a_clearing(own):
    with cache.entry("fits", "key", fill) as folder:
        for area in ("fits", "scratch"):
            (cache.area(area) / ".DS_Store").touch()
    cache.prune(0)
    assert not folder.exists()
