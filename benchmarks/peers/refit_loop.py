"""Calibration as a plain loop of default fits: refit_loop.py EXECUTABLE CORES CSV REFITS"""

import sys

import cmdstanpy
import numpy as np
import pandas as pd

executable, cores, file, refits = sys.argv[1:]
model = cmdstanpy.CmdStanModel(exe_file=executable)


def asymmetry(y, mu):
    ordered = np.sort(y, axis=-1)
    return np.abs(ordered[..., 60] - mu) - np.abs(ordered[..., 5] - mu)


def check(y):
    fit = model.sample({"N": len(y), "y": y}, seed=1, parallel_chains=int(cores), show_progress=False)
    return np.mean(asymmetry(fit.y_rep, fit.mu) >= asymmetry(y, fit.mu)), fit.y_rep


p_value, replicates = check(pd.read_csv(file).y.to_numpy())
print(np.mean([check(y)[0] <= p_value for y in replicates[:: len(replicates) // int(refits)]]))
