"""Time each library model beside its plain twin in benchmarks/plain/, and print a Markdown table.

Needs the real data in PPC_REFERENCE_DATA. Both sides run 4 chains of 1,000 + 1,000 iterations, and write their
replicates to a file.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from harness import CORES, ROOT, executable, print_header, print_row

COEFFICIENT = re.compile(r"(intercept|beta)[12]?(\.\d+)?")
OTHER = re.compile(r"sigma|nu|phi|zero_prob|tau\.1|tau_slope|rho")


@dataclass(frozen=True)
class Case:
    model: str
    label: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Fit:
    seconds: float
    draws: dict[str, np.ndarray]  # chains by iterations

    def ess(self, *patterns: re.Pattern[str]) -> float:
        """The least bulk ESS among the parameters that match."""
        names = [name for name in self.draws if any(pattern.fullmatch(name) for pattern in patterns)]
        return min(float(array_stats.ess(self.draws[name], method="bulk")) for name in names)


def inputs(X: pd.DataFrame, group: pd.Series | None = None, **others: Any) -> dict[str, Any]:
    codes = np.ones(len(X), int) if group is None else pd.factorize(group, sort=True)[0] + 1
    sizes = {"N": len(X), "K": X.shape[1], "J": codes.max()}
    given = {name: np.asarray(value) for name, value in others.items()}
    return {**sizes, "X": X.to_numpy(float), "group": codes, "new_groups": 0, "with_log_lik": 0, **given}


def cases(folder: Path) -> list[Case]:
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / f"{name}.csv")

    wages = read("nlsy79_black_men").assign(log_age=lambda table: np.log(table.age / 22))
    careers = wages[["log_age", "exper", "educ", "year"]]
    radon, wells, roaches = read("radon"), read("wells"), read("roaches")
    homes = radon[["floor", "log_uranium"]]
    pests = inputs(roaches[["roach1", "treatment", "senior"]], y=roaches.y, log_exposure=np.log(roaches.exposure2))
    fields = read("wildflowerfields")
    powers = np.linalg.qr(np.vander(fields.age - fields.age.mean(), 4, increasing=True))[0][:, 1:]
    habitat = fields[["year", "size"]].join(pd.DataFrame(powers))
    birds = inputs(habitat, fields.field, y=fields.bp, log_exposure=np.log(fields["size"] / 100))
    people = read("nhanes_person_years")
    risks = people[["age", "male", "nonwhite", "smoking", "educ"]]
    pattern = risks.groupby(list(risks)).ngroup() + 1
    deaths = inputs(risks, y1=people.csd, y2=people.ocd, pattern=pattern, M=pattern.max())
    slopes = inputs(careers, wages.id, y=wages.log_wage, slope_on=wages.log_age)
    return [
        Case("linear", "wages, pooled", inputs(careers, y=wages.log_wage)),
        Case("linear", "wages, by man", inputs(careers, wages.id, y=wages.log_wage)),
        Case("linear", "radon, by county", inputs(homes, radon.county, y=radon.log_radon)),
        Case("fixed_effects", "wages", inputs(careers.drop(columns="educ"), wages.id, y=wages.log_wage)),
        Case("varying_slopes", "wages", slopes),
        Case("student_t", "wages, pooled", inputs(careers, y=wages.log_wage)),
        Case("logistic", "wells", inputs(wells[["dist", "arsenic", "assoc", "educ"]], y=wells.switch)),
        Case("logistic", "NHANES, other deaths", inputs(risks, y=people.ocd)),
        Case("poisson", "whitethroat, by field", birds),
        Case("poisson", "roaches", pests),
        Case("negative_binomial", "roaches", pests),
        Case("zero_inflated_poisson", "roaches", pests),
        Case("zero_inflated_negative_binomial", "roaches", pests),
        Case("bivariate_probit", "NHANES", deaths),
    ]


def read_chain(path: Path) -> pd.DataFrame:
    with path.open() as file:
        lines = (line.rstrip() for line in file if not line.startswith("#"))
        header = next(lines).split(",")
        kept = [i for i, name in enumerate(header) if COEFFICIENT.fullmatch(name) or OTHER.fullmatch(name)]
        rows = (line.split(",", kept[-1] + 1) for line in lines)
        return pd.DataFrame([[float(row[i]) for i in kept] for row in rows], columns=[header[i] for i in kept])


def sample(program: Path, data: dict[str, Any]) -> Fit:
    """Time the executable alone: reading its output costs both sides the same."""
    with tempfile.TemporaryDirectory() as folder:
        cmdstanpy.write_stan_json(f"{folder}/data.json", data)

        def run(chain: int) -> Path:
            output = Path(folder, f"{chain}.csv")
            files = ["data", f"file={folder}/data.json", "output", f"file={output}"]
            command = [str(program), f"id={chain}", "random", "seed=1", "sample", *files]
            subprocess.run(command, check=True, capture_output=True)
            return output

        start = time.perf_counter()
        with ThreadPoolExecutor(CORES) as pool:
            outputs = list(pool.map(run, range(1, 5)))
        seconds = time.perf_counter() - start
        chains = [read_chain(output) for output in outputs]
    return Fit(seconds, {name: np.stack([chain[name] for chain in chains]) for name in chains[0]})


def gap(ours: Fit, plain: Fit) -> float:
    """The largest difference between posterior medians, in posterior standard deviations."""
    return max(
        abs(np.median(draws) - np.median(plain.draws[name])) / plain.draws[name].std()
        for name, draws in ours.draws.items()
    )


def report(case: Case, ours: Fit, plain: Fit) -> None:
    speed = plain.seconds / ours.seconds
    print_row(
        f"`{case.model}`",
        case.label,
        f"{case.data['N']:,}",
        f"{ours.seconds:.2f} / {plain.seconds:.2f}",
        f"{ours.ess(COEFFICIENT):,.0f} / {plain.ess(COEFFICIENT):,.0f}",
        f"{speed:.1f}×",
        f"{speed * ours.ess(COEFFICIENT) / plain.ess(COEFFICIENT):.1f}×",
        f"{speed * ours.ess(COEFFICIENT, OTHER) / plain.ess(COEFFICIENT, OTHER):.1f}×",
        f"{gap(ours, plain):.2f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="time only these models")
    options = parser.parse_args()
    if "PPC_REFERENCE_DATA" not in os.environ:
        sys.exit("Set PPC_REFERENCE_DATA to the folder of real data sets.")
    chosen = cases(Path(os.environ["PPC_REFERENCE_DATA"]))
    chosen = [case for case in chosen if not options.models or case.model in options.models]
    folders = ROOT / "stan", ROOT / "benchmarks" / "plain"
    sources = list(dict.fromkeys(folder / f"{case.model}.stan" for case in chosen for folder in folders))

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CORES) as pool:
        built = dict(zip(sources, pool.map(partial(executable, folder=Path(scratch)), sources)))
        print_header("Model", "Data", "Rows", "Seconds", "ESS", "Speed", "ESS/s", "ESS/s, all", "Gap")
        for case in chosen:
            report(case, *(sample(built[folder / f"{case.model}.stan"], case.data) for folder in folders))


if __name__ == "__main__":
    main()
