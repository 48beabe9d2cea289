"""Compiling a program, once for each distinct text."""

import re
import subprocess
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ppc_cli import cache, progress
from ppc_cli.engine import clang
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.errors import PpcError
from ppc_cli.workers import Workers, child_process

_OUT_OF_MEMORY = re.compile(r"killed|out of memory|memory exhausted|allocate memory", re.IGNORECASE)


class CompilerError(PpcError):
    """A build failed, and not for want of memory."""


class Buildable(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def text(self) -> str: ...

    @property
    def parameters(self) -> Collection[str]: ...


@dataclass(frozen=True)
class Build:
    program: Buildable
    optimize: bool = False

    @property
    def key(self) -> str:
        return cache.digest(self.program.text, self.optimize, toolchain().identity)

    @contextmanager
    def executable(self, workers: Workers) -> Iterator[Path]:
        def make(folder: Path) -> None:
            progress.say(f"Building {self.program.name} (once; the build is cached)")
            (folder / "model.stan").write_text(self.program.text, encoding="utf-8")
            arguments = [str(folder / "model"), *(["STANCFLAGS=--O1"] if self.optimize else [])]
            title = f"Building {self.program.name}"
            if toolchain().clang:
                try:
                    with precompiled_header(workers) as header:
                        arguments_for_clang = [*_clang_variables(), f"CXXFLAGS_PROGRAM=-include-pch {header}"]
                        workers.call(_make, _job([*arguments, *arguments_for_clang], folder), title)
                    return
                except CompilerError:
                    (folder / "model.o").unlink(missing_ok=True)
                    progress.say(f"Clang could not build {self.program.name}. Trying GCC.")
            elif toolchain().lacks_clang:
                progress.say("Run `ppc setup` once to add a compiler that builds in half the time.")
            workers.call(_make, _job(arguments, folder), title)

        with cache.entry("builds", self.key, make) as folder:
            yield folder / "model"


def _clang_variables() -> list[str]:
    found = toolchain()
    assert found.clang and found.prefix
    return clang.make_variables(found.clang, found.prefix)


@contextmanager
def precompiled_header(workers: Workers) -> Iterator[Path]:
    """Stan's headers, as Clang has parsed them."""
    found, variables = toolchain(), _clang_variables()
    assert found.prefix

    def make(folder: Path) -> None:
        progress.say("Precompiling Stan's headers (once)")
        header = folder / "stan.pch"
        arguments = [*variables, f"--eval={clang.header_rule(header)}", str(header)]
        workers.call(_make, _job(arguments, folder), "Precompiling Stan's headers")

    # It suits only the same flags, which the environment can change, and the same files at the same real path.
    flags = _make(_job([*variables, "--silent", "print-COMPILE.cpp"], cache.area("scratch")))
    packages = sorted(path.name for path in (found.prefix / "conda-meta").glob("*.json"))
    with cache.entry("builds", cache.digest("header", flags, packages, str(found.home.resolve())), make) as folder:
        yield folder / "stan.pch"


def _job(arguments: list[str], temporary: Path) -> tuple[list[str], dict[str, str]]:
    environment = toolchain().build_environment() | {"TMPDIR": str(temporary), "MAKEFLAGS": ""}
    return ["make", "-C", str(toolchain().home), *arguments], environment


def _make(job: tuple[list[str], dict[str, str]]) -> str:
    # Not cmdstanpy's compile_stan_file(): it resolves our plain path, and then fails on a parenthesis. It also changes
    # the whole process's directory, takes no environment, and gives no way to stop the compiler.
    command, environment = job
    options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    with child_process(command, tree=True, env=environment, **options) as process:
        output, _ = process.communicate()
    if not process.returncode:
        return output
    last_lines = "\n".join(line[:300] for line in output.splitlines()[-12:])
    failure = f"the C++ build failed:\n{last_lines}"
    if process.returncode < 0 or _OUT_OF_MEMORY.search(output):
        raise PpcError(f"{failure}\nA build needs about 2 GB of memory. Lower --jobs if several run at once.")
    raise CompilerError(f"{failure}\n`ppc setup` shows which toolchain is in use.")
