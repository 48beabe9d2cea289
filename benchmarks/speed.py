"""Time whole jobs, from CSV to figures, beside the peers' scripts. Prints Markdown tables.

All data are simulated. Both sides run the same executable with the same settings, and builds are warm.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from harness import CORES, PEERS, PPC, ROOT, Cost, executable, measure, peer, print_header, print_row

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
        return measure([PPC, "run", config, *["--no-cache"] * (not cached)], self.folder, runs)

    def theirs(self, configs: list[Path], runs: int = 1) -> list[Cost]:
        scripts = [("python", "arviz_job.py"), *[("Rscript", "bayesplot_job.R")] * self.with_r]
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
        print_row(job, f"{floor.seconds:.3g} s" if floor else "", ours, *[*theirs, ""][:2], *ratios)


def against_peers(race: Race) -> None:
    print_header("Job", "CmdStan alone", "ppc", "ArviZ", "bayesplot", "Speed", "Memory")
    for rows, runs in ((500, 5), (18_005, 1)):
        table = simulate(rows)
        config = write_job(race.folder / f"rows{rows}", table)
        theirs = race.theirs([config], runs)
        race.report(f"{rows:,} rows", race.floor(table), race.ours(config, max(runs, 3)), theirs)
    write_job(config, table, discrepancies=[*STATISTICS[:-1], "kurtosis"])
    race.report(f"{rows:,} rows, after editing a discrepancy", None, race.ours(config, 3, cached=True), theirs)


def batch(race: Race) -> None:
    configs = [write_job(race.folder / "batch" / f"small{i}", simulate(100, i)) for i in range(50)]
    print_header("Job", "CmdStan alone", "ppc", "ArviZ", "bayesplot", "Speed", "Memory")
    race.report("50 configs of 100 rows", None, race.ours(race.folder / "batch", 3), race.theirs(configs))


def scaling(race: Race) -> None:
    table, tall = simulate(18_005), simulate(180_050)
    by_group = [{"stat": f"{name}(y)", "by": "g"} for name in STATISTICS]

    def against(cost: Cost, base: Cost) -> str:
        return f"{cost.seconds / base.seconds:.1f}× the time"

    print_header("Job", "ppc", "Against 18,005 rows", "CmdStan alone")
    base, base_floor = race.ours(write_job(race.folder / "base", table), 3), race.floor(table)
    print_row("18,005 rows", base, "", f"{base_floor.seconds:.3g} s")
    cost = race.ours(write_job(race.folder / "grouped", table, discrepancies=by_group))
    print_row("The five statistics in 1,000 groups", cost, against(cost, base), "")
    cost, floor = race.ours(write_job(race.folder / "tall", tall)), race.floor(tall)
    print_row("180,050 rows", cost, against(cost, base), f"{floor.seconds:.3g} s, {against(floor, base_floor)}")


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


def main() -> None:
    parts = {part.__name__: part for part in (against_peers, batch, scaling, overheads)}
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
