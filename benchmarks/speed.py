"""Time whole jobs, from CSV to figures, beside the peers' scripts. Prints Markdown tables.

All data are simulated. Both sides run the same executable with the same settings, and builds are warm.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from harness import CORES, PEERS, PPC, ROOT, Cost, executable, measure, peer, print_header, print_row

from ppc_cli.engine.build import Build
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.model.program import read_program
from ppc_cli.workers import Workers

REGRESSION, NORMAL = (ROOT / "tests" / "programs" / f"{name}.stan" for name in ("regression", "normal"))
PREDICTORS = [f"x{k}" for k in range(1, 8)]
STATISTICS = ["sd", "min", "max", "median", "skewness"]


def simulate(rows: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng([rows, seed])
    table = pd.DataFrame(rng.normal(size=(rows, len(PREDICTORS))), columns=PREDICTORS)
    table["y"] = 1 + table.to_numpy() @ rng.normal(size=len(PREDICTORS)) + rng.normal(size=rows)
    return table.round(5).assign(g=rng.integers(0, 1000, rows))


def write_job(path: Path, table: pd.DataFrame, **changes: Any) -> Path:
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path.with_suffix(".csv"), index=False)
    config = {
        "data": path.with_suffix(".csv").name,
        "model": str(REGRESSION),
        "inputs": {"X": f"cbind({', '.join(PREDICTORS)})"},
        "discrepancies": STATISTICS,
    }
    path.with_suffix(".yaml").write_text(yaml.dump(config | changes))
    return path.with_suffix(".yaml")


class Race:
    def __init__(self, folder: Path, with_r: bool) -> None:
        self.folder, self.with_r = folder, with_r
        self.executable = executable(REGRESSION, folder)
        # The first run of each side compiles its bytecode and font cache.
        config = write_job(folder / "warm", simulate(50))
        self.ours(config)
        self.theirs([config])

    def ours(self, config: Path, runs: int = 1, *, cached: bool = False) -> Cost:
        return measure([PPC, "run", config, *([] if cached else ["--no-cache"])], self.folder, runs)

    def theirs(self, configs: list[Path], runs: int = 1) -> list[Cost]:
        scripts = [("python", "arviz_job.py"), ("Rscript", "bayesplot_job.R")][: None if self.with_r else 1]
        files = [config.with_suffix(".csv") for config in configs]
        return [
            measure([peer(program), PEERS / script, self.executable, CORES, *files], self.folder, runs)
            for program, script in scripts
        ]

    def floor(self, table: pd.DataFrame) -> Cost:
        """CmdStan alone, writing to nowhere."""
        data = {"N": len(table), "K": len(PREDICTORS), "X": table[PREDICTORS].values.tolist(), "y": list(table.y)}
        (self.folder / "data.json").write_text(json.dumps(data))
        (self.folder / "nowhere.csv").unlink(missing_ok=True)
        (self.folder / "nowhere.csv").symlink_to("/dev/null")
        chain = f"{self.executable} id=% random seed=1 sample data file=data.json output file=nowhere.csv"
        return measure(["sh", "-c", f"seq 4 | xargs -P{CORES} -I% {chain}"], self.folder)

    def report(self, job: str, floor: Cost | None, ours: Cost, theirs: list[Cost]) -> None:
        best = min(theirs, key=lambda cost: cost.seconds)
        ratios = f"{best.seconds / ours.seconds:.1f}×", f"{ours.megabytes / best.megabytes:.2f}"
        print_row(
            job,
            f"{floor.seconds:.3g} s, {ours.seconds / floor.seconds:.2f}×" if floor else "",
            ours,
            *[*theirs, ""][:2],
            *ratios,
        )


def against_peers(race: Race) -> None:
    print_header("Job", "CmdStan alone", "ppc", "ArviZ", "bayesplot", "Speed", "Memory")
    for rows, runs in ((500, 5), (18_005, 1)):
        table = simulate(rows)
        config = write_job(race.folder / f"rows{rows}", table)
        theirs = race.theirs([config], runs)
        race.report(f"{rows:,} rows", race.floor(table), race.ours(config, runs), theirs)
    defaults = write_job(race.folder / "defaults", table, discrepancies=["default_checks"])
    race.report(f"{rows:,} rows, default checks", race.floor(table), race.ours(defaults), theirs)
    write_job(config, table, discrepancies=[*STATISTICS[:-1], "kurtosis"])
    race.report(f"{rows:,} rows, after editing a discrepancy", None, race.ours(config, 3, cached=True), theirs)


def batch(race: Race) -> None:
    configs = [write_job(race.folder / "batch" / f"small{i}", simulate(100, i)) for i in range(50)]
    print_header("Job", "CmdStan alone", "ppc", "ArviZ", "bayesplot", "Speed", "Memory")
    race.report("50 configs of 100 rows", None, race.ours(race.folder / "batch"), race.theirs(configs))


def scaling(race: Race) -> None:
    table, defaults = simulate(18_005), {"discrepancies": ["default_checks"]}
    base = race.ours(write_job(race.folder / "base", table, **defaults))
    tall = race.ours(write_job(race.folder / "tall", simulate(180_050), **defaults))
    print_header("Job", "ppc", "Time for each row")
    print_row("18,005 rows, default checks", base, "1")
    print_row("180,050 rows, default checks", tall, f"{tall.seconds / base.seconds / 10:.2f}")


def overheads(race: Race) -> None:
    print_header("Job", "ppc", "Plain way", "Share of its time")
    ours, plain = (measure(each, race.folder, 21) for each in ([PPC, "--help"], [sys.executable, "-c", "import click"]))
    print_row("`ppc --help`", f"{ours.seconds:.3f} s", f"{plain.seconds:.3f} s", f"{ours.seconds / plain.seconds:.2f}")
    stat = "abs(sort(y)[61] - mu) - abs(sort(y)[6] - mu)"
    changes = {"model": str(NORMAL), "inputs": {}, "discrepancies": [stat], "calibrate": True}
    config = write_job(race.folder / "refits", simulate(66), **changes)
    loop = [PEERS / "refit_loop.py", executable(NORMAL, race.folder), CORES, config.with_suffix(".csv"), 200]
    ours, plain = race.ours(config, 3), measure([peer("python"), *loop], race.folder)
    print_row(
        "200 refits, 66 rows", f"{ours.seconds:.3g} s", f"{plain.seconds:.3g} s", f"{ours.seconds / plain.seconds:.2f}"
    )


def builds(race: Race) -> None:
    """A multilevel program that is new to both."""
    source = (ROOT / "benchmarks" / "programs" / "multilevel.stan").read_text()
    (race.folder / "new.stan").write_text(source.replace("2.5", f"2.5{time.time_ns() % 10**6}"))
    build = Build(read_program(race.folder / "new.stan"))
    started = time.perf_counter()
    with build.executable(Workers()):
        ours = time.perf_counter() - started
    started, command = time.perf_counter(), ["make", "-C", toolchain().home, race.folder / "new"]
    subprocess.run(command, env=toolchain().build_environment(), check=True, capture_output=True)
    plain = time.perf_counter() - started
    print_header("Job", "ppc", "CmdStan's `make`", "Share of its time")
    print_row("Building a multilevel program", f"{ours:.1f} s", f"{plain:.1f} s", f"{ours / plain:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (against_peers, batch, scaling, overheads, builds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"run only these: {', '.join(parts)}")
    parser.add_argument("--no-r", action="store_true", help="leave out bayesplot, which needs 10 GB of memory")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        race = Race(Path(folder), not options.no_r)
        for name in options.parts or parts:
            parts[name](race)


if __name__ == "__main__":
    main()
