"""Replicates and log_lik against brms's, on the same draws. PPC_RSCRIPT names an Rscript that has brms.

Arguments are names from peers/brms_models.R; without any, all are compared. Exits 1 if any disagrees.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
from harness import PEERS, PPC, ROOT, print_header, print_row
from scipy import stats

from ppc_cli.engine.store import element_names

DRAWS = 1000
REPEATS = 9  # of posterior_predict(), as in brms_job.R
LEVEL = 0.01  # for all models together
ROUNDING = 1e-6
PROGRAM = "model: brms.stan\ninputs_file: brms.data.R\ndiscrepancies: [mean]\n"


def brms(step, folder, names):
    command = [os.environ["PPC_RSCRIPT"], PEERS / "brms_job.R", step, PEERS / "brms_models.R", *names]
    subprocess.run(command, cwd=folder, check=True)


def exported(folder, name, config):
    """Each group of `ppc export`, with the draws of its one chain."""
    (folder / f"{name}.yaml").write_text(PROGRAM + config)
    subprocess.run([PPC, "export", f"{name}.yaml", f"{name}.nc", "--jobs", "1"], cwd=folder, check=True)
    with h5netcdf.File(folder / f"{name}.nc") as file:
        return {
            title: {key: each[0] for key, each in group.variables.items() if len(each.dimensions) > 1}
            for title, group in file.groups.items()
        }


def sample(folder):
    fit = exported(folder, "new", f"sampler: {{chains: 1, warmup: 300, draws: {DRAWS}}}\n")
    columns = {
        column: values
        for name, draws in fit["posterior"].items()
        for column, values in zip(element_names(name, draws.shape[1:]), draws.reshape(DRAWS, -1, order="F").T)
    }
    pd.DataFrame(columns).to_csv(folder / "sampled.csv", index=False)
    return fit


def side_by_side(group):
    return np.hstack([each.reshape(DRAWS, -1, order="F") for each in group.values()])


def rank_test(own, theirs, rng):
    """A p-value, from draws × rows and draws × rows × repeats.

    If both come from one distribution given each draw, the rank of one's own value is uniform.
    """
    ranks = (theirs < own[..., None]).sum(axis=-1) + rng.integers((theirs == own[..., None]).sum(axis=-1) + 1)
    counts = (ranks[..., None] == np.arange(REPEATS + 1)).sum(axis=0)
    pooled = stats.chisquare(counts.sum(axis=0)).pvalue
    row_by_row = stats.chi2.sf(stats.chisquare(counts, axis=1).statistic.sum(), len(counts) * REPEATS)
    return min(1, 2 * min(pooled, row_by_row))


def compare(folder, fits, rng):
    """The largest gap in log_lik, the p-value of the replicates, and that of replicates with a fault put in."""
    copies = np.fromfile(folder / "copies.f64").astype(int)
    rows = np.repeat(np.arange(len(copies)), copies)
    log_lik = np.fromfile(folder / "log_lik.f64").reshape((DRAWS, len(copies), -1), order="F")
    log_lik = (log_lik[:, rows] / copies[rows, None]).reshape(DRAWS, -1, order="F")
    gap = max(np.abs(side_by_side(fit["log_likelihood"]) - log_lik).max() for fit in fits)

    theirs = np.fromfile(folder / "replicates.f64").reshape((DRAWS, len(copies), -1, REPEATS), order="F")[:, rows]
    own = side_by_side(fits[-1]["posterior_predictive"]).reshape(theirs.shape[:-1], order="F")
    # The copies of a weighted row would share brms's values, so each draw tests one of them.
    turns = copies.cumsum()[copies > 0] - 1 - np.arange(DRAWS)[:, None] % copies[copies > 0]
    own, theirs = (each[np.arange(DRAWS)[:, None], turns] for each in (own, theirs))
    pairs = [(own[:, :, response], theirs[:, :, response]) for response in range(own.shape[2])]
    if len(pairs) > 1:
        pairs.append((own.sum(axis=2), theirs.sum(axis=2)))  # shows their correlation
    p_value = min(1, len(pairs) * min(rank_test(*pair, rng) for pair in pairs))
    own, theirs = pairs[0]
    faulty = np.where(rng.random(own.shape) < 0.1, np.maximum(own, rng.permuted(own, axis=0)), own)
    return gap, p_value, rank_test(faulty, theirs, rng)


def main(folder, names):
    (recipe,) = re.findall(r"```r\n(.*?)```", (ROOT / "docs" / "existing-work.md").read_text(), re.DOTALL)
    (folder / "recipe.R").write_text(recipe)
    brms("write", folder, names)
    sampled = {each: sample(each) for each in sorted(folder.glob("*/"))}
    brms("predict", folder, names)
    print_header("Model", "Largest gap in log_lik", "p of the replicates", "p with a fault")
    rng, agreeing = np.random.default_rng(1), 0
    for each, fit in sampled.items():
        # The second fit has been through a brmsfit, and back by the recipe of the docs.
        gap, p_value, with_fault = compare(each, [fit, exported(each, "given", "fit: draws.csv\n")], rng)
        agreeing += gap < ROUNDING and p_value > LEVEL / len(sampled)
        print_row(each.name, f"{gap:.1g}", f"{p_value:.2g}", f"{with_fault:.1g}")
    print(f"\n{agreeing} of {len(sampled)} agree.")
    return agreeing == len(sampled)


if __name__ == "__main__":
    if "PPC_RSCRIPT" not in os.environ:
        sys.exit("Set PPC_RSCRIPT to an Rscript that has brms.")
    with tempfile.TemporaryDirectory() as work:
        sys.exit(not main(Path(work), sys.argv[1:]))
