"""Writes the NetCDF files in this folder. It needs PyMC, NumPyro and ArviZ, which the tests do not."""

import arviz as az
import jax
import numpy as np
import numpyro
import pymc as pm
from numpyro.infer import MCMC, NUTS, Predictive

CHAINS, DRAWS = 2, 60
# A square outcome, whose rows differ and whose columns do not.
y = np.random.default_rng(1).normal([[0], [10], [20]], 1, (3, 3)).round(2)
coords = {"site": ["north", "east", "west"], "year": [2021, 2022, 2023]}
dims = {"y": ["site", "year"], "mu": ["site"]}

with pm.Model(coords=coords):
    mu = pm.Normal("mu", 0, 30, dims="site")
    pm.Normal("y", mu[:, None], 1, observed=y, dims=dims["y"])
    fit = pm.sample(10 * DRAWS, chains=CHAINS, cores=1, random_seed=1, idata_kwargs={"log_likelihood": True})
    fit = fit.isel(draw=slice(None, None, 10))
    pm.sample_posterior_predictive(fit, extend_inferencedata=True, random_seed=1)
fit.sample_stats = fit.sample_stats[["diverging"]]
fit.to_netcdf("pymc.nc")


def model(y=None):
    mu = numpyro.sample("mu", numpyro.distributions.Normal(0, 30).expand([3]))
    numpyro.sample("y", numpyro.distributions.Normal(mu[:, None], np.ones((3, 3))), obs=y)


sampler = MCMC(
    NUTS(model), num_warmup=500, num_samples=10 * DRAWS, thinning=10, num_chains=CHAINS, chain_method="sequential"
)
sampler.run(jax.random.PRNGKey(1), y)
replicates = Predictive(model, sampler.get_samples())(jax.random.PRNGKey(2))
fit = az.from_numpyro(sampler, posterior_predictive=replicates, coords=coords, dims=dims)
fit.to_netcdf("numpyro.nc")

# The same fit, after xarray's transpose().
fit.posterior = fit.posterior.transpose("draw", "site", "chain")
fit.posterior_predictive = fit.posterior_predictive.transpose("chain", "draw", "year", "site")
fit.log_likelihood = fit.log_likelihood.transpose("year", "draw", "chain", "site")
fit.to_netcdf("numpyro-transposed.nc")
