"""Finding statistics that the model fits by construction.

If the posterior takes a share f of its information on a statistic from that statistic itself, the parameters
explain R² = f / (1 + f) of the statistic's variance over the replicates, and under the model the observed z
has variance 1 - 2 R². At R² = ½, as for the mean of a normal model, z is always 0 and the check cannot fail.
"""

import numpy as np

from ppc_cli.expr.value import Array

MAX_Z = 0.25
_MIN_EXPLAINED = 0.44


def fitted_by_construction(replicated: Array, parameters: Array) -> Array:
    return explained(replicated, parameters) > _MIN_EXPLAINED


@np.errstate(all="ignore")
def explained(replicated: Array, parameters: Array) -> Array:
    """For each column of draws × checks, the adjusted R² on draws × parameters."""
    regressors = (parameters - parameters.mean(axis=0)) / parameters.std(axis=0)
    regressors = regressors[:, np.isfinite(regressors).all(axis=0)]
    centred = np.nan_to_num(replicated - replicated.mean(axis=0), nan=0, posinf=0, neginf=0)
    products = regressors.T @ centred
    coefficients, _, rank, _ = np.linalg.lstsq(regressors.T @ regressors, products, rcond=1e-10)
    unexplained = 1 - (coefficients * products).sum(axis=0) / np.square(centred).sum(axis=0)
    draws = len(replicated)
    return 1 - unexplained * (draws - 1) / (draws - 1 - rank)
