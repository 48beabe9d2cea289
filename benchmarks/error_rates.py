"""False alarms and power on simulated data, through `ppc run` and beside DHARMa. Prints Markdown tables."""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from harness import CORES, PEERS, PPC, ROOT, peer, print_header, print_row
from scipy import signal, special

from ppc_cli import cache
from ppc_cli.engine.toolchain import toolchain

ROWS, GROUPS, ALPHA = 100, 10, 0.05
MODELS = {
    "continuous": "linear",
    "count": "poisson",
    "binary": "logistic",
    "categorical": str(ROOT / "benchmarks" / "plain" / "categorical.stan"),
}
FAULTS = {
    "count": ["overdispersion", "excess zeros", "missed curve", "missed group effect", "autocorrelation"],
    "continuous": ["heavy tails", "missed curve", "missed group effect", "autocorrelation"],
}
# DHARMa is given the groups and the times, so `ppc` is too.
ALL_CHECKS = ["default_checks", "group_differences(y, g)", "temporal_autocorr(y, t)"]


def simulate(kind: str, fault: str, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng([zlib.crc32(f"{kind} {fault}".encode()), seed])
    x, group = rng.uniform(-1, 1, ROWS), rng.permutation(ROWS) % GROUPS
    drift = signal.lfilter([0.6], [1, -0.8], rng.normal(size=ROWS + 50))[50:]  # AR(1), with variance 1
    missed = {
        "missed curve": x**2 - 1 / 3,
        "missed group effect": 0.45 * rng.normal(size=GROUPS)[group],
        "autocorrelation": 0.7 * drift,
    }.get(fault, 0)
    if kind == "continuous":
        y = 1 + x + missed + (rng.standard_t(4, ROWS) if fault == "heavy tails" else rng.normal(size=ROWS))
    elif kind == "count":
        rate = np.exp(1 + 0.5 * x + 0.55 * missed)
        y = rng.poisson(rate * rng.gamma(6, 1 / 6, ROWS) if fault == "overdispersion" else rate)
        y = y * (rng.random(ROWS) > 0.1) if fault == "excess zeros" else y
    elif kind == "binary":
        y = rng.binomial(1, special.expit(1.5 * x - 0.5))
    else:
        y = 1 + np.argmax(np.column_stack([0 * x, x, 0.5 - x]) + rng.gumbel(size=(ROWS, 3)), axis=1)
    return pd.DataFrame({"y": y, "x": x, "g": group, "t": np.arange(ROWS)}).round(5)


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Thousands of fits must not push the user's own out of the cache.
        (folder / "cache").mkdir(parents=True, exist_ok=True)
        for area in ("builds", "locks"):
            if not (folder / "cache" / area).exists():
                (folder / "cache" / area).symlink_to(cache.area(area))
        own = {"PPC_CACHE_DIR": str(folder / "cache"), "PPC_CACHE_GB": "2", "CMDSTAN": str(toolchain().home)}
        self.environment = os.environ | own

    def data_sets(self, kind: str, fault: str, count: int) -> list[Path]:
        (self.folder / f"{kind} {fault}").mkdir(exist_ok=True)
        files = [self.folder / f"{kind} {fault}" / f"{seed:04}.csv" for seed in range(count)]
        for seed, file in enumerate(files):
            simulate(kind, fault, seed).to_csv(file, index=False)
        return files

    def ours(self, kind: str, files: list[Path], **keys: Any) -> np.ndarray:
        """Each data set's smallest `p_adjusted`."""
        inputs = {"X": "cbind(x)"} | ({} if kind == "categorical" else {"with_log_lik": 0})
        for seed, file in enumerate(files):
            config = {"data": file.name, "model": MODELS[kind], "inputs": inputs, "sampler": {"seed": seed}, **keys}
            file.with_suffix(".yaml").write_text(yaml.dump(config))
        with tempfile.TemporaryDirectory() as output:
            configs = [file.with_suffix(".yaml") for file in files]
            command = [PPC, "run", *configs, "--no-plots", "--quiet", "--exit-zero", "--format", "csv", "-o", output]
            printed = subprocess.run(command, env=self.environment, stdout=subprocess.PIPE, check=True).stdout
        files[0].with_name("ppc.csv").write_bytes(printed)
        return pd.read_csv(io.BytesIO(printed)).groupby("config").p_adjusted.min().to_numpy()

    def dharma(self, kind: str, files: list[Path]) -> np.ndarray:
        """Each data set's smallest p-value, times the number of tests."""
        saved = files[0].with_name(f"dharma-{len(files)}.csv")
        if not saved.exists():
            command = [peer("Rscript"), PEERS / "dharma_job.R", kind, str(CORES), saved, *files]
            subprocess.run(command, cwd=self.folder, stdout=sys.stderr, check=True)
        p_values = pd.read_csv(saved).dropna(axis=1, how="all")
        return p_values.min(axis=1).to_numpy() * p_values.shape[1]


def percent(flags: np.ndarray) -> str:
    return f"{100 * flags.mean():.1f}%"


def false_alarms(study: Study, count: int) -> None:
    print_header("Outcome", f"Default checks, {2 * count} data sets", f"With `calibrate`, {count} data sets")
    for kind in MODELS:
        files = study.data_sets(kind, "none", 2 * count)
        plain, calibrated = study.ours(kind, files), study.ours(kind, files[:count], calibrate=True)
        print_row(kind, percent(plain <= ALPHA), percent(calibrated <= ALPHA))


def power(study: Study, count: int) -> None:
    """Each tool at its nominal level, and with the cutoff that flags 5% of the data sets that have no fault."""
    print_header("Outcome", "Fault", "ppc, matched", "DHARMa, matched", "ppc, nominal", "DHARMa, nominal")
    for kind, faults in FAULTS.items():
        cutoffs: list[float] = []
        for fault in ("none", *faults):
            files = study.data_sets(kind, fault, count * (2 if fault == "none" else 1))
            found = study.ours(kind, files, discrepancies=ALL_CHECKS), study.dharma(kind, files)
            cutoffs = cutoffs or [np.quantile(each, ALPHA, method="lower") for each in found]
            matched = (percent(each <= cutoff) for each, cutoff in zip(found, cutoffs))
            print_row(kind, fault, *matched, *(percent(each <= ALPHA) for each in found))


def calibrated_power(study: Study, count: int) -> None:
    """The same checks on the same data, with and without refits."""
    print_header("Outcome", "Fault", "Plain", "With `calibrate`", "Only plain", "Only with `calibrate`")
    for kind, faults in FAULTS.items():
        for fault in ("none", *faults):
            files = study.data_sets(kind, fault, count // 2)
            plain, calibrated = (
                study.ours(kind, files, discrepancies=ALL_CHECKS, calibrate=each) <= ALPHA for each in (False, True)
            )
            print_row(kind, fault, *map(percent, (plain, calibrated, plain & ~calibrated, calibrated & ~plain)))


def main() -> None:
    parts = {part.__name__: part for part in (false_alarms, power, calibrated_power)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"run only these: {', '.join(parts)}")
    parser.add_argument("--sets", type=int, default=200, help="data sets in a cell of the power table")
    parser.add_argument("--keep", type=Path, help="keep the data, and reuse DHARMa's results, in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        study = Study((options.keep or Path(scratch)).resolve())
        for name in options.parts or parts:
            parts[name](study, options.sets)


if __name__ == "__main__":
    main()
