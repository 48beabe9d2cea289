"""Finding a working CmdStan, or else installing one."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache as once
from pathlib import Path

from ppc_cli import cache, progress
from ppc_cli.engine import clang, conda
from ppc_cli.errors import PpcError

PINNED = "2.39.0"
# The library and generated programs may use whatever this release has, such as `jacobian +=`.
OLDEST = (2, 36)
_OLDEST_NAME = f"CmdStan {OLDEST[0]}.{OLDEST[1]}"
# The last release that reads, and can rewrite, the old array syntax.
CONVERTER = "2.32.1"
_OWN = "ppc's cache"


@dataclass(frozen=True)
class Toolchain:
    home: Path
    version: str
    origin: str
    # Settled once for a process, so that no build changes its key when another process installs the compiler.
    clang: Path | None = None

    @property
    def stanc(self) -> Path:
        return self.home / "bin" / "stanc"

    @property
    def prefix(self) -> Path | None:
        """The conda environment that holds this CmdStan, and its compiler."""
        prefix = self.home.parent.parent
        return prefix if (prefix / "conda-meta").is_dir() else None

    @property
    def local_settings(self) -> str:
        local = self.home / "make" / "local"
        return local.read_text(errors="replace") if local.is_file() else ""

    @property
    def identity(self) -> str:
        # Executables hold the path of this installation's TBB.
        parts = [str(self.home), self.version, self.local_settings]
        # Compilers order a call's arguments differently, so the same seed can give other draws.
        return cache.digest(*parts, "clang", clang.VERSION) if self.clang else cache.digest(*parts)

    @property
    def chosen_compiler(self) -> str | None:
        chosen = re.search(r"^CXX\s*:?=\s*(\S+)", self.local_settings, re.MULTILINE)
        return chosen[1] if chosen else None

    @property
    def lacks_clang(self) -> bool:
        """Whether `ppc setup` would add it."""
        return self.origin == _OWN and clang.is_offered() and not (self.clang or self.chosen_compiler)

    def build_environment(self) -> dict[str, str]:
        if self.prefix is None or os.environ.get("CONDA_PREFIX") == str(self.prefix):
            return dict(os.environ)
        dump = shlex.join([sys.executable, "-c", "import json, os; print(); print(json.dumps(dict(os.environ)))"])
        # Flags meant for the user's own compiler would not suit this one.
        clean = {name: value for name, value in os.environ.items() if not name.endswith("FLAGS")}
        script = f"{conda.activation_script(self.prefix)}\n{dump}"
        done = subprocess.run(["bash", "-c", script], env=clean, capture_output=True, text=True)
        if done.returncode:
            raise PpcError(f"cannot activate the environment {self.prefix}: {done.stderr.strip()}")
        return json.loads(done.stdout.splitlines()[-1])


def _inspect(home: Path, origin: str) -> Toolchain:
    """The toolchain at `home`; a ValueError says why there is none."""
    if not ((home / "makefile").is_file() and os.access(home / "bin" / "stanc", os.X_OK)):
        raise ValueError("it has no built CmdStan")
    # cmdstanpy's cmdstan_version() drops the patch number, which a build's key needs, and reads only $CMDSTAN.
    found = re.search(r"CMDSTAN_VERSION := ((\d+)\.(\d+)\S*)", (home / "makefile").read_text(errors="replace"))
    if not found or (int(found[2]), int(found[3])) < OLDEST:
        raise ValueError(f"it is older than {_OLDEST_NAME}")
    toolchain = Toolchain(home, found[1], origin)
    compiler = toolchain.chosen_compiler or (os.environ.get("CXX") or "c++").split()[0]
    if toolchain.prefix is None and not (shutil.which("make") and shutil.which(compiler)):
        raise ValueError(f"`make` or `{compiler}` is not on the PATH")
    return _with_clang(toolchain)


def _with_clang(toolchain: Toolchain) -> Toolchain:
    if toolchain.prefix is None or toolchain.chosen_compiler:
        return toolchain
    return replace(toolchain, clang=clang.beside(toolchain.prefix))


def _candidates() -> Iterator[tuple[Path, str]]:
    # cmdstanpy's cmdstan_path() gives one candidate, and accepts it unbuilt or with no compiler.
    if home := os.environ.get("CMDSTAN"):
        yield Path(home).absolute(), "CMDSTAN"
    if (prefix := os.environ.get("CONDA_PREFIX")) and (Path(prefix) / "bin" / "cmdstan").is_dir():
        yield Path(prefix) / "bin" / "cmdstan", "the active conda environment"
    if (folder := Path.home() / ".cmdstan").is_dir():
        from cmdstanpy.utils import get_latest_cmdstan

        try:
            latest = get_latest_cmdstan(str(folder))
        except (ValueError, IndexError):
            progress.say(f"Not using {folder}: its names cannot tell which CmdStan is the newest. Set CMDSTAN to one.")
            return
        if latest:
            yield folder / latest, "cmdstanpy's folder"


@once
def _find() -> Toolchain:
    for home, origin in _candidates():
        try:
            return _inspect(home, origin)
        except ValueError as reason:
            progress.say(f"Not using {home}, from {origin}: {reason}.")
    # Clang goes first, so that no other process finds a new CmdStan without it. A cache that has only CmdStan may be
    # offline, and gets Clang from `ppc setup` alone.
    if clang.is_offered() and not conda.installed("cmdstan", PINNED):
        with suppress(conda.InstallError):
            clang.install()
    try:
        prefix = conda.environment("cmdstan", PINNED, "and a C++ compiler (a 210 MB download, once)")
    except conda.InstallError as error:
        raise PpcError(
            f"{error}\nRun `ppc setup` where conda-forge can be reached, or set CMDSTAN to a built {_OLDEST_NAME} "
            "or later, or set PPC_CONDA_CHANNEL to a mirror of conda-forge."
        ) from None
    return _with_clang(Toolchain(prefix / "bin" / "cmdstan", PINNED, _OWN))


def toolchain() -> Toolchain:
    with conda.ONE_AT_A_TIME:
        return _find()


def add_clang() -> None:
    with conda.ONE_AT_A_TIME:
        try:
            clang.install()
        except conda.InstallError as error:
            progress.say(f"Builds will use GCC, which takes twice as long: {error}")
        _find.cache_clear()


def converter() -> Path:
    """A stanc that can rewrite programs from before Stan 2.33."""
    try:
        prefix = conda.environment("cmdstan", CONVERTER, "to convert old syntax (a 48 MB download, once)", alone=True)
    except conda.InstallError as error:
        raise PpcError(
            f"{error}\nRun `ppc setup --old-syntax` where conda-forge can be reached, or set PPC_CONDA_CHANNEL to a "
            "mirror of conda-forge."
        ) from None
    return prefix / "bin" / "cmdstan" / "bin" / "stanc"


def has_converter() -> bool:
    return conda.installed("cmdstan", CONVERTER) is not None
