"""Time each feature through the command line, on small and large simulated data. Prints a Markdown table."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from harness import PPC, measure, print_header, print_row

SIZES = (700, 20_000)
WIDE = [f"v{number}" for number in range(60)]  # unused, but for one row of the table
INPUTS = {"X": "cbind(x, east)", "with_log_lik": 0}
ONE_CHECK = {"data": "data.csv", "model": "linear", "inputs": INPUTS, "discrepancies": ["max"]}
FIGURES = [
    *("ecdf", "histograms", "trace"),
    *({"kind": kind, "x": "x"} for kind in ("residuals", "intervals")),
    {"kind": "map", "x": "east", "y": "north"},
    {"kind": "stat2d", "x": "mean", "y": "sd"},
    {"kind": "kaplan_meier", "event": "event"},
    {"kind": "density", "by": "event"},
]
DEFAULTS = {"discrepancies": ["default_checks"]}


def checks(*entries: Any) -> dict[str, Any]:
    return {"discrepancies": list(entries)}


def inputs(**more: Any) -> dict[str, Any]:
    return {"inputs": INPUTS | more}


FEATURES = {
    "`max`, with the automatic figures": {},
    "A mask that depends on `y`": checks("mean(x[y > quantile(y, 0.9)])"),
    "A median in each of rows / 10 groups": checks({"stat": "median(y)", "by": "g"}),
    "A realized discrepancy": checks("max(abs(y - intercept - beta[1] * x - beta[2] * east))"),
    "A Python discrepancy": checks({"name": "range", "python": "own.py:spread"}),
    "A check for every row": checks("y"),
    "Autocorrelation in time and space": checks("temporal_autocorr(y, t)", "spatial_autocorr(y, east, north)"),
    f"{len(FIGURES)} more kinds of figure": {"plots": FIGURES},
    "Default checks, continuous": DEFAULTS,
    "Default checks, counts": DEFAULTS | {"model": "poisson"} | inputs(y="count"),
    "Default checks, binary": DEFAULTS | {"model": "logistic"} | inputs(y="event"),
    "Default checks, 40 predictors": DEFAULTS | inputs(X=f"cbind({', '.join(WIDE[:40])})"),
    "Default checks, rows / 10 groups": DEFAULTS | inputs(group="index(g)"),
    "`sensitivity`": {"sensitivity": True},
    "`prior_checks`": {"prior_checks": [{"stat": "max", "within": [0, 100]}]},
    "`holdout: true`": {"holdout": True},
    "LOO": inputs(with_log_lik=1),
    "`fit` from NetCDF": {"model": None, "inputs": None, "fit": "fit.nc"},
}


def simulate(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    table = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=["x", "east", "north"])
    table["g"], table["t"] = rng.permutation(rows) // 10, rng.permutation(rows)
    table["y"] = 10 + table.x + 0.5 * rng.normal(size=rows)[table.g] + rng.normal(size=rows)
    table = table.join(pd.DataFrame(rng.normal(size=(rows, len(WIDE))), columns=WIDE))
    return table.round(5).assign(count=rng.poisson(np.exp(1 + table.x)), event=rng.binomial(1, 0.5 + table.x / 3))


def write_config(folder: Path, changes: dict[str, Any]) -> None:
    (folder / "check.yaml").write_text(yaml.dump({key: value for key, value in (ONE_CHECK | changes).items() if value}))


def seconds(folder: Path, command: str, changes: dict[str, Any]) -> str:
    write_config(folder, changes)
    measure([PPC, command, "check.yaml"], folder)  # fills the cache
    return f"{measure([PPC, command, 'check.yaml'], folder).seconds:.1f} s"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(rows)) for rows in SIZES]
        for rows, folder in zip(SIZES, folders):
            folder.mkdir()
            simulate(rows).to_csv(folder / "data.csv", index=False)
            (folder / "own.py").write_text("def spread(y, data, params):\n    return y.max() - y.min()\n")
            write_config(folder, {})
            measure([PPC, "export", "check.yaml", "fit.nc"], folder)
        print_header("Feature", *(f"{rows:,} rows" for rows in SIZES))
        print_row("`ppc validate`", *(seconds(folder, "validate", {}) for folder in folders))
        for name, changes in FEATURES.items():
            print_row(name, *(seconds(folder, "run", changes) for folder in folders))


if __name__ == "__main__":
    main()
