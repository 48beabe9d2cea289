"""False alarms and power of the default verdict on simulated data, beside DHARMa. Prints Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
import yaml
from faults import FAULTS, size_for
from harness import CORES, PEERS, peer, print_header, print_row
from recipes import FAMILIES, HELD_OUT, SHAPES, Case, counts, linear, negative_binomial

from ppc_cli import cache, progress
from ppc_cli.config import load_config
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.errors import PpcError
from ppc_cli.result import ModelResult
from ppc_cli.run.execute import execute
from ppc_cli.run.job import Options
from ppc_cli.run.prepare import prepare_job
from ppc_cli.workers import Workers

SAMPLER = {"chains": 2, "warmup": 150, "draws": 500}


def run(case: Case, seed: int, **keys: Any) -> ModelResult:
    progress.level = progress.QUIET
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case.data.to_csv(folder / "data.csv", index=False)
        config = {"data": "data.csv", **case.config, **keys}
        config["sampler"] = SAMPLER | config.get("sampler", {}) | {"seed": seed}
        if case.draws is not None:
            header = ",".join(f"y_rep.{i + 1}" for i in range(case.draws.shape[1]))
            np.savetxt(folder / "draws.csv", case.draws, "%.6g", ",", header=header, comments="")
            config["fit"] = "draws.csv"
        job = prepare_job("simulated", load_config(yaml.dump(config).encode(), "simulated.yaml", folder))
        result = execute(job, Options(plots=False), Workers()).models[0]
    cache.tidy()
    return result


@dataclass(frozen=True)
class Study:
    folder: Path
    seed: int
    jobs: int
    only: str

    def rng(self, name: str, number: int) -> np.random.Generator:
        return np.random.default_rng([zlib.crc32(name.encode()), self.seed, number])

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if any(part in name for part in self.only.split("|"))]

    def each(self, task: Callable[[int], Any], count: int) -> list[Any]:
        with ProcessPoolExecutor(self.jobs) as pool:
            return list(pool.map(task, range(count), chunksize=5))

    def size(self, name: str) -> float:
        saved = self.folder / f"size-{zlib.crc32(name.encode())}.json"
        if not saved.exists():
            saved.write_text(json.dumps(size_for(FAULTS[name])))
        return json.loads(saved.read_text())

    def case(self, name: str, number: int) -> Case:
        rng = self.rng(name, number)
        return FAULTS[name].case(rng, self.size(name)) if name in FAULTS else (SHAPES | FAMILIES | HELD_OUT)[name](rng)

    def verdict(self, name: str, number: int) -> dict[str, Any]:
        try:
            result = run(self.case(name, number), number)
        except PpcError as error:
            return {"error": str(error)}
        gating = [each for each in result.findings if each.gate]
        return {
            "misfit": bool(gating),
            "lead": any(each.is_lead for each in result.findings),
            "cause": gating[0].cause if gating else "",
            "unsound": bool(result.health.problems),
            "checks": [each.checks[0] for each in result.findings],
        }

    def verdicts(self, name: str, count: int) -> pd.DataFrame:
        found = pd.DataFrame(self.each(partial(self.verdict, name), count))
        found.to_json(self.folder / f"verdicts-{zlib.crc32(name.encode())}.json")
        if "error" in found:
            print(f"{name}: {found.error.notna().sum()} runs failed: {found.error.dropna().iloc[0]}", file=sys.stderr)
            found = found[found.error.isna()]
        return found

    def dharma(self, name: str, count: int) -> np.ndarray:
        """Whether its smallest p-value, times the number of its tests, is at most 5%."""
        fault, saved = FAULTS[name], self.folder / f"dharma-{zlib.crc32(name.encode())}-{self.seed}-{count}.csv"
        if not saved.exists():
            with tempfile.TemporaryDirectory() as scratch:
                files = [Path(scratch, f"{number}.csv") for number in range(count)]
                for number, file in enumerate(files):
                    self.case(name, number).data.to_csv(file, index=False)
                arguments = [fault.model, str(int(fault.groups > 0)), str(self.jobs), saved, *files]
                subprocess.run(
                    [peer("Rscript"), PEERS / "dharma_job.R", *arguments], cwd=scratch, stdout=sys.stderr, check=True
                )
        p_values = pd.read_csv(saved).dropna(axis=1, how="all")
        return p_values.min(axis=1).to_numpy() * p_values.shape[1] <= 0.05


def percent(flags: Any) -> str:
    return f"{100 * np.mean(flags):.1f}%"


def false_alarms(study: Study, count: int, shapes: Iterable[str] = SHAPES) -> None:
    print_header("Model and data", "Misfit", "Lead", "Unsound fits")
    every = []
    for name in study.chosen(shapes):
        every.append(found := study.verdicts(name, count))
        print_row(name, percent(found.misfit), percent(found.lead), percent(found.unsound))
    print_row("All", *(percent(pd.concat(every)[each]) for each in ("misfit", "lead", "unsound")))


def families(study: Study, count: int) -> None:
    false_alarms(study, count // 2, FAMILIES)


def held_out(study: Study, count: int) -> None:
    false_alarms(study, count // 4, HELD_OUT)


def power(study: Study, count: int) -> None:
    print_header("Fault", "Size", "Found", "Named rightly")
    every = []
    for name in study.chosen(FAULTS):
        size = study.size(name)
        found = study.verdicts(name, count // 2)
        every.append(found := found.assign(right=found.cause == FAULTS[name].cause))
        print_row(name, f"{size:.2g}", percent(found.misfit), percent(found.right[found.misfit.astype(bool)]))
    found = pd.concat(every)
    print_row("All", "", percent(found.misfit), percent(found.right[found.misfit.astype(bool)]))


def dharma(study: Study, count: int) -> None:
    print_header("Fault", "Found by DHARMa")
    every = []
    for name in study.chosen(FAULTS):
        every.append(study.dharma(name, count // 10))
        print_row(name, percent(every[-1]))
    print_row("All", percent(np.concatenate(every)))


def _p_calibrated(result: ModelResult) -> pd.Series:
    return pd.Series(
        {
            record["discrepancy"]: record["p_calibrated"]
            for check in result.checks
            if check.origin != "lead"
            for record in check.records()
        }
    )


def _both_ways(study: Study, name: str, number: int) -> pd.DataFrame | None:
    """For a data set with some p-value in the range that matters."""
    case = MODELS[name](study.rng(name, number))
    keys = {"discrepancies": ["default_checks", "max", "iqr", "skewness"], "sampler": {"chains": 4, "draws": 1000}}
    quick = _p_calibrated(run(case, number, **keys))
    is_near = np.minimum(quick, 1 - quick) < 0.1
    if is_near.sum() < 2:
        return None
    refits = _p_calibrated(run(case, number, calibrate={"refits": 1000}, **keys))
    return pd.DataFrame({"quick": quick, "refits": refits})[is_near]


MODELS: dict[str, Callable[[np.random.Generator], Case]] = {
    "Linear, 60 rows": lambda rng: linear(rng, 60),
    "Linear, 20 groups of 5": lambda rng: linear(rng, 100, 20),
    "Poisson, 100 rows": lambda rng: counts(rng, 100),
    "Poisson, 25 groups of 4": lambda rng: counts(rng, 100, 25),
    "Negative binomial": negative_binomial,
}


def refits(study: Study, count: int) -> None:
    print_header("Model", "Check", "Without refits", "1,000 refits")
    for name in study.chosen(MODELS):
        found = next(each for number in range(count) if (each := _both_ways(study, name, number)) is not None)
        for check, row in found.iterrows():
            print_row(name, f"`{check}`", f"{row.quick:.3f}", f"{row.refits:.3f}")


def stability(study: Study, count: int) -> None:
    """How far another seed and order of the rows move each p-value, in Monte Carlo errors of the difference."""
    print_header("Model and data", "P-values", "Largest move of `p_value`", "Of `p_calibrated`")
    for name in study.chosen(
        [
            "Poisson, 150 sparse counts",
            "Linear, 12 groups of 20",
            "Poisson, 80 groups of 3",
            "Own program: censored Weibull",
        ]
    ):
        case, tables = study.case(name, 0), []
        for seed in range(6):
            shuffled = Case(case.data.sample(frac=1, random_state=seed), case.config)
            result = run(shuffled, seed, discrepancies=["default_checks", "uniformity", "max"])
            tables.append(pd.DataFrame([record for check in result.checks for record in check.records()]))
        rows = pd.concat(tables).groupby("discrepancy")
        moves = [
            ((rows[p].transform("mean") - rows.obj[p]).abs() / rows[error].transform("mean").clip(1e-4)).max()
            for p, error in (("p_value", "mcse"), ("p_calibrated", "mcse_calibrated"))
        ]
        print_row(name, str(len(rows.obj)), *(f"{each:.1f}" for each in moves))


def main() -> None:
    parts = {part.__name__: part for part in (false_alarms, families, held_out, power, dharma, refits, stability)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"run only these: {', '.join(parts)}")
    parser.add_argument("--sets", type=int, default=200, help="data sets of each shape; other parts have fewer")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--jobs", type=int, default=CORES)
    parser.add_argument("--only", default="", help="run the rows whose names contain this; | separates several")
    parser.add_argument("--keep", type=Path, help="keep the fits, and reuse DHARMa's results, in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        # Thousands of fits must not push the user's own out of the cache.
        (folder / "cache").mkdir(parents=True, exist_ok=True)
        for area in ("builds", "locks"):
            if not (folder / "cache" / area).exists():
                (folder / "cache" / area).symlink_to(cache.area(area))
        os.environ.setdefault("PPC_CACHE_GB", "2")
        os.environ.update(CMDSTAN=str(toolchain().home), PPC_CACHE_DIR=str(folder / "cache"))
        for name in options.parts or parts:
            parts[name](Study(folder, options.seed, options.jobs, options.only), options.sets)


if __name__ == "__main__":
    main()
