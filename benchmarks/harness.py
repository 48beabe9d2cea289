"""What the benchmarks share: the peers' environments, executables, and measuring a command."""

import asyncio
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs
import psutil
import rattler

from ppc_cli.cores import available_cores
from ppc_cli.engine.build import Build
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.model.program import read_program
from ppc_cli.workers import Workers

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "benchmarks" / "peers"
PPC = Path(sys.executable).with_name("ppc")
CORES = available_cores()
_ENVIRONMENTS = {
    "python": ["python=3.12", "arviz>=1", "cmdstanpy", "matplotlib-base"],
    "Rscript": ["r-cmdstanr", "r-bayesplot", "r-dharma", "r-mass", "r-lme4", "r-brms"],
}


def peer(program: str) -> Path:
    """`python` with ArviZ, or `Rscript` with bayesplot, DHARMa and brms, installed from conda-forge on first use."""
    prefix = platformdirs.user_cache_path("ppc-benchmarks") / program

    async def install() -> None:
        platform = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], _ENVIRONMENTS[program], virtual_packages=platform)
        await rattler.install(records, prefix, execute_link_scripts=True)

    if not (prefix / "complete").exists():
        print(f"Installing the peers' {program} into {prefix}", file=sys.stderr)
        asyncio.run(install())
        (prefix / "complete").touch()
    return prefix / "bin" / program


def executable(source: Path, folder: Path) -> Path:
    """A copy of the executable that `ppc` itself runs."""
    with Build(read_program(source)).executable(Workers()) as built:
        return Path(shutil.copy(built, folder / f"{source.parent.name}-{source.stem}"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


def measure(command: Sequence[Any], folder: Path, runs: int = 1) -> Cost:
    """The median time, and the peak proportional set size summed over the process and all that it starts."""
    # As an install would, whatever PYTHONDONTWRITEBYTECODE says.
    compileall.compile_dir(ROOT / "ppc_cli", quiet=2)
    environment = os.environ | {"CMDSTAN": str(toolchain().home)}
    times, peak = [], 0
    for _ in range(runs):
        with (folder / "log.txt").open("w") as log:
            started = time.perf_counter()
            process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=log, stderr=log)
            pause = 0.1
            while not _ends_within(process, pause):
                looked = time.perf_counter()
                peak = max(peak, _memory(process.pid))
                # Looking must not take a noticeable share of the cores.
                pause = max(0.1, 40 * (time.perf_counter() - looked))
            times.append(time.perf_counter() - started)
        if process.returncode not in (0, 1) or (process.returncode and command[0] != PPC):
            sys.exit(f"{command} failed:\n{(folder / 'log.txt').read_text()[-2000:]}")
    return Cost(statistics.median(times), peak / 1e6)


def _ends_within(process: subprocess.Popen, seconds: float) -> bool:
    deadline = time.perf_counter() + seconds
    while process.poll() is None and time.perf_counter() < deadline:
        time.sleep(0.002)
    return process.returncode is not None


def _memory(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        for member in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
