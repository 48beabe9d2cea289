"""Compiling a program, once for each distinct text."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ppc_cli import cache, progress
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.errors import PpcError
from ppc_cli.workers import Workers, child_process

_OUT_OF_MEMORY = re.compile(r"killed|out of memory|memory exhausted|allocate memory", re.IGNORECASE)


class Buildable(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def text(self) -> str: ...

    @property
    def has_parameters(self) -> bool: ...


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
            command = ["make", "-C", toolchain().home, folder / "model"]
            if self.optimize:
                command.append("STANCFLAGS=--O1")
            environment = toolchain().build_environment() | {"TMPDIR": str(folder), "MAKEFLAGS": ""}
            workers.call(_make, (command, environment), f"Building {self.program.name}")

        with cache.entry("builds", self.key, make) as folder:
            yield folder / "model"


def _make(job: tuple[list, dict[str, str]]) -> None:
    # Not cmdstanpy's compile_stan_file(): it resolves our plain path, and then fails on a parenthesis. It also changes
    # the whole process's directory, takes no environment, and gives no way to stop the compiler.
    command, environment = job
    options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    with child_process(command, tree=True, env=environment, **options) as process:
        output, _ = process.communicate()
    if process.returncode:
        last_lines = "\n".join(line[:300] for line in output.splitlines()[-12:])
        if process.returncode < 0 or _OUT_OF_MEMORY.search(output):
            remedy = "A build needs about 2 GB of memory. Lower --jobs if several run at once."
        else:
            remedy = "`ppc setup` shows which toolchain is in use."
        raise PpcError(f"the C++ build failed:\n{last_lines}\n{remedy}")
