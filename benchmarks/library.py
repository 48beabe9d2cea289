"""The library beside brms on CmdStan: estimates, effective draws, a round of models, and ten folds.

Prints Markdown tables. The part `fits` needs the real data in PPC_REFERENCE_DATA.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from harness import CORES, PEERS, PPC, measure, peer, print_header, print_row
from scipy.optimize import linear_sum_assignment

from ppc_cli import cache
from ppc_cli.config import load_config
from ppc_cli.engine.build import precompiled_header
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.run.prepare import prepare_job
from ppc_cli.workers import Workers

LIGHT = {"discrepancies": [{"stat": "max", "gate": False}], "inputs": {"with_log_lik": 0}, "calibrate": False}
EPILEPSY = "count ~ zAge + zBase + Trt"


@dataclass
class Case:
    data: str
    model: str
    family: str  # in brms
    formulas: list[str]
    scale: float = 1  # of the coefficients and the sds
    others: dict[str, tuple[str, str]] = field(default_factory=dict)  # our parameter → brms's, and its prior

    @property
    def name(self) -> str:
        return f"{self.data}-{self.model}"

    def priors(self) -> tuple[dict[str, str], list[dict[str, str]]]:
        """Ours and theirs. Intercepts are flat, since brms states their prior for centred predictors."""
        normal, spread = f"normal(0, {5 * self.scale})", f"exponential({1 / self.scale})"
        ours = {"cutpoints" if self.model == "ordinal" else "intercept": "flat", "beta": normal}
        theirs = [{"prior": "", "class": "Intercept"}, {"prior": normal, "class": "b"}]
        if groups := re.findall(r"\| (\w+)\)", self.formulas[0]):
            ours |= {f"tau_{each}": spread for each in groups}
            theirs.append({"prior": spread, "class": "sd"})
        for key in (each.split()[0] for each in self.formulas[1:]):
            ours |= {f"intercept_{key}": "flat", f"beta_{key}": "normal(0, 5)"}
            theirs += [
                {"prior": "", "class": "Intercept", "dpar": key},
                {"prior": "normal(0, 5)", "class": "b", "dpar": key},
            ]
        for name, (their_name, prior) in self.others.items():
            ours[name] = prior
            theirs.append({"prior": prior, "class": their_name})
        return ours, theirs

    def theirs(self, then: str) -> dict[str, Any]:
        first = re.sub(r"ar\(time\)", "ar(time, cov = TRUE)", self.formulas[0])
        return {
            "name": self.name,
            "data": f"{self.data}.csv",
            "family": self.family,
            "formulas": [first, *self.formulas[1:]],
            "priors": self.priors()[1] if then == "summary" else [],
            "then": then,
        }

    def config(self, folder: Path, **more: Any) -> Path:
        config = {
            "data": {"path": f"{self.data}.csv", "missing": "drop"},
            "model": self.model,
            "formula": self.formulas,
        }
        (folder / f"{self.name}.yaml").write_text(yaml.dump(config | more))
        return folder / f"{self.name}.yaml"


def sigma(scale: float) -> dict[str, tuple[str, str]]:
    return {"sigma": ("sigma", f"exponential({1 / scale})")}


SHAPE, PHI = ({name: ("shape", "gamma(2, 0.5)")} for name in ("shape", "phi"))
PESTS = "y ~ sqrt(roach1) + treatment + senior + offset(log(exposure2))"
REAL = [
    Case("sleepstudy", "linear", "gaussian()", ["Reaction ~ Days + (Days | Subject)"], 50, sigma(50)),
    Case(
        "radon",
        "student_t",
        "student()",
        ["log_radon ~ floor + log_uranium + (1 | county)"],
        1,
        sigma(1) | {"nu": ("nu", "gamma(2, 0.1)")},
    ),
    Case(
        "lake_huron",
        "linear",
        "gaussian()",
        ["value ~ time + ar(time)"],
        1,
        sigma(1) | {"rho": ("ar", "normal(0, 0.5)")},
    ),
    Case("cbpp", "binomial", "binomial()", ["incidence | trials(size) ~ factor(period) + (1 | herd)"]),
    Case("wells", "logistic", "bernoulli()", ["switch ~ dist * arsenic + educ"]),
    Case("lung", "weibull", "weibull()", ["time | cens(status == 1) ~ age + sex"], 1, SHAPE),
    Case(
        "sleepstudy",
        "gamma",
        "Gamma('log')",
        ["Reaction ~ Days + (1 | Subject)"],
        1,
        {"shape": ("shape", "gamma(2, 0.01)")},
    ),
    Case("wine", "ordinal", "cumulative()", ["rating ~ temp + contact + (1 | judge)"]),
    Case("reading_skills", "beta", "Beta()", ["accuracy ~ dyslexia * iq", "phi ~ dyslexia + iq"]),
    Case("salamanders", "negative_binomial", "negbinomial()", ["count ~ spp * mined + (1 | site)"], 0.5, PHI),
    Case("roaches", "hurdle_poisson", "hurdle_poisson()", [PESTS], 1, {"zero_prob": ("hu", "beta(1, 1)")}),
    Case(
        "roaches",
        "zero_inflated_negative_binomial",
        "zero_inflated_negbinomial()",
        [PESTS],
        1,
        PHI | {"zero_prob": ("zi", "beta(1, 1)")},
    ),
]


def brms(folder: Path, cases: list[Case], then: str) -> float:
    (folder / "job.json").write_text(json.dumps([each.theirs(then) for each in cases]))
    return measure([peer("Rscript"), PEERS / "brms_fits.R", "job.json", CORES], folder).seconds


def result_of(folder: Path, case: Case) -> tuple[dict[str, Any], dict[str, Any]]:
    ours = json.loads((folder / "ppc-results" / case.name / "result.json").read_text())["models"][0]
    return ours, json.loads((folder / f"{case.name}.json").read_text())


def compare(folder: Path, case: Case) -> float:
    """Prints a row, and returns the ratio of effective draws per second."""
    command = [PPC, "run", case.config(folder, priors=case.priors()[0], **LIGHT), "--no-plots", "--no-cache"]
    measure(command, folder)
    seconds = measure(command, folder).seconds
    brms(folder, [case], "summary")
    ours, theirs = result_of(folder, case)
    own = pd.DataFrame(ours["parameters"]).query("~name.str.startswith('effect')").sort_values("median")
    other = pd.DataFrame(theirs["summary"])
    # The names differ, so each of brms's estimates meets the nearest of ours that has a like spread.
    gaps = abs(own["median"].to_numpy()[:, None] - other["median"].to_numpy()) / other.sd.to_numpy()
    widths = abs(np.log(own.sd.to_numpy()[:, None] / other.sd.to_numpy()))
    pairs = linear_sum_assignment(gaps + widths)
    assert len(own) == len(other), (own.name.tolist(), other.variable.tolist())
    ratio = own.ess_bulk.min() / seconds / (other.ess_bulk.min() / theirs["seconds"])
    print_row(
        case.data,
        f"`{case.model}`",
        f"{gaps[pairs].max():.2f}",
        f"{np.expm1(widths[pairs].max()):.0%}",
        f"{seconds:.1f} / {theirs['seconds']:.1f}",
        f"{own.ess_bulk.min():,.0f} / {other.ess_bulk.min():,.0f}",
        f"{ratio:.1f}×",
    )
    return ratio


HEADER = ("Data", "Family", "Gap", "Gap in sd", "Seconds", "ESS", "ESS/s")


def fits(folder: Path, only: str) -> None:
    print_header(*HEADER)
    chosen = [each for each in REAL if re.search(only, each.name)]
    for case in chosen:
        shutil.copy(Path(os.environ["PPC_REFERENCE_DATA"], f"{case.data}.csv"), folder)
    print(f"\nGeometric mean: {np.exp(np.mean(np.log([compare(folder, each) for each in chosen]))):.1f}×")


def crossed(folder: Path, _: str) -> None:
    rng = np.random.default_rng(1)
    d = pd.DataFrame(
        {"x": rng.normal(size=20_000).round(4), **{name: rng.integers(1000, size=20_000) for name in "ab"}}
    )
    effects = rng.normal(0, 0.5, 1000)[d.a] + rng.normal(0, 0.3, 1000)[d.b]
    d.assign(y=rng.poisson(np.exp(1 + 0.3 * d.x + effects))).to_csv(folder / "crossed.csv", index=False)
    print_header(*HEADER)
    compare(folder, Case("crossed", "poisson", "poisson()", ["y ~ x + (1 | a) + (1 | b)"]))


def epilepsy(folder: Path, model: str, formula: str) -> Case:
    if not (folder / "epilepsy.csv").exists():
        measure([peer("Rscript"), PEERS / "brms_fits.R", "epilepsy", CORES], folder)
    return Case("epilepsy", model, "poisson()" if model == "poisson" else "negbinomial()", [formula])


def round_of_models(folder: Path, _: str) -> None:
    """Each side starts with its toolchain and precompiled headers, and no program."""
    grouped = f"{EPILEPSY} + (1 | patient)"
    steps = [("poisson", EPILEPSY), ("poisson", grouped), ("negative_binomial", grouped)]
    cases = [epilepsy(folder, *each) for each in (*steps, ("negative_binomial", f"{grouped} + zBase:Trt"))]
    with precompiled_header(Workers()) as header:
        own = folder / "cache"
        shutil.copytree(header.parent, own / "builds" / header.parent.name)
    (own / "toolchains").symlink_to(cache.area("toolchains"))
    command = ["env", f"PPC_CACHE_DIR={own}", "CMDSTAN=", "sh", "-c", f'"{PPC}" run "$0" --exit-zero']
    ours = sum(measure([*command, each.config(folder)], folder).seconds for each in cases)
    theirs = brms(folder, cases, "check")
    print_header("Job", "ppc", "brms", "Speed")
    print_row("Four models in turn, with builds", f"{ours:.0f} s", f"{theirs:.0f} s", f"{theirs / ours:.1f}×")


def folds(folder: Path, _: str) -> None:
    case = epilepsy(folder, "negative_binomial", f"{EPILEPSY} + (1 | patient)")
    # brms's time is that of kfold() alone, so ours is what `holdout` adds to a run. The first run may build.
    without = min(measure([PPC, "run", case.config(folder), "--no-cache"], folder).seconds for _ in range(2))
    config = case.config(folder, holdout=True)
    holdout = prepare_job("", load_config(config.read_bytes(), "", folder)).models[0].studies.holdout
    seconds = measure([PPC, "run", config, "--no-cache"], folder).seconds - without
    data = pd.read_csv(folder / "epilepsy.csv")
    data.assign(fold=holdout.unit_folds + 1).to_csv(folder / "epilepsy.csv", index=False)
    brms(folder, [case], "kfold")
    ours, theirs = result_of(folder, case)
    print_header("Job", "ppc", "brms", "Speed")
    print_row("Ten folds", f"{seconds:.1f} s", f"{theirs['seconds']:.0f} s", f"{theirs['seconds'] / seconds:.1f}×")
    print_row("Their elpd", f"{ours['holdout']['elpd']:.1f}", f"{theirs['elpd']:.1f}", "")


def main() -> None:
    parts = {part.__name__: part for part in (fits, round_of_models, folds, crossed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"run only these: {', '.join(parts)}")
    parser.add_argument("--only", default="", help="of `fits`, run the rows whose data or family match this")
    options = parser.parse_args()
    os.environ |= toolchain().build_environment()
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), options.only)


if __name__ == "__main__":
    main()
