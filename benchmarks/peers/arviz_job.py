"""The job as a user of cmdstanpy and ArviZ would write it: arviz_job.py EXECUTABLE CORES CSV..."""

import sys
from pathlib import Path

import arviz as az
import cmdstanpy
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

STATISTICS = {"sd": np.std, "min": np.min, "max": np.max, "median": np.median, "skewness": stats.skew}

executable, cores, *files = sys.argv[1:]
plt.switch_backend("agg")
model = cmdstanpy.CmdStanModel(exe_file=executable)
for file in files:
    table, out = pd.read_csv(file), Path("arviz-results", Path(file).stem)
    out.mkdir(parents=True, exist_ok=True)
    X, y = table.filter(regex=r"^x\d").to_numpy(), table.y.to_numpy()
    data = {"N": len(y), "K": X.shape[1], "X": X, "y": y}
    fit = model.sample(data, seed=1, parallel_chains=int(cores), show_progress=False)
    tree = az.from_cmdstanpy(fit, posterior_predictive="y_rep", observed_data={"y_rep": y})
    az.summary(tree).to_csv(out / "parameters.csv")

    replicates, p_values = tree.posterior_predictive["y_rep"].to_numpy(), {}
    for name, statistic in STATISTICS.items():
        # ArviZ's own plot_ppc_tstat gives no p-value, so it would cost a second pass over the replicates.
        values = statistic(replicates, axis=-1).ravel()
        p_values[name] = np.mean(values >= statistic(y))
        plt.hist(values, 40)
        plt.axvline(statistic(y), color="black")
        plt.title(f"{name}: p = {p_values[name]:.3f}")
        plt.savefig(out / f"{name}.png")
        plt.close()
    pd.Series(p_values).to_csv(out / "pvalues.csv")
    az.plot_ppc_dist(tree, num_samples=50).savefig(out / "density.png")
    az.plot_ppc_pit(tree).savefig(out / "pit.png")
    plt.close("all")
