"""The frozen values are from the R packages loo 2.9.0 and bayesplot 1.15.0."""

import numpy as np
import pytest
from scipy import signal, special, stats

from ppc_cli.stats.health import ess_mean
from ppc_cli.stats.loo import psis_loo
from ppc_cli.stats.pit import ecdf_band, ecdf_grid, randomised_pit

PARETO_K = [0.2239, 0.044, 0.0997, -0.0078, 0.1834, 0.1031, 0.1037, 0.2955, 0.0506, -0.0176]
LOO_PIT = [0.9107, 0.2863, 0.4896, 0.5929, 0.2081, 0.4428, 0.4256, 0.033, 0.7871, 0.6376]
PIT = [0.899, 0.295, 0.495, 0.584, 0.219, 0.445, 0.424, 0.049, 0.779, 0.63]
BANDS = {  # counts at 0.05, 0.25, 0.5, 0.75 and 0.95
    100: ([0, 13, 36, 62, 88], [12, 38, 64, 87, 100]),
    1000: ([31, 210, 453, 708, 928], [72, 292, 547, 790, 969]),
}


def test_loo_and_pit_agree_with_the_loo_package(project):
    rng = np.random.RandomState(7)
    y = np.r_[rng.standard_normal(19), 4.0]
    mu = y.mean() + 0.25 * rng.standard_normal((1000, 1))
    sigma = y.std() * np.exp(0.15 * rng.standard_normal((1000, 1)))
    fit = {"log_lik": stats.norm.logpdf(y, mu, sigma), "chain__": np.repeat([1, 2, 3, 4], 250)}
    done = project.compare(y, mu + sigma * rng.standard_normal((1000, 20)), ["max"], fit=fit)

    loo, pointwise = done.result["models"][0]["loo"], done.table("pointwise")
    assert (loo["elpd"], loo["elpd_se"], loo["p_loo"]) == pytest.approx((-36.60938, 9.45424, 5.71459), abs=0.01)
    np.testing.assert_allclose(pointwise.pareto_k[[*range(10), 19]], [*PARETO_K, 1.5569], atol=0.02)
    # Ours are randomised within a rank, which is 1 / 1001 wide.
    np.testing.assert_allclose(pointwise.loo_pit[:10], LOO_PIT, atol=0.0015)
    np.testing.assert_allclose(pointwise.pit[:10], PIT, atol=0.0011)
    assert "Pareto k is above 0.67 for 1 of 20" in done.stdout


@pytest.mark.parametrize("count", BANDS)
def test_bands_agree_with_bayesplot(count):
    found = np.array(ecdf_band(count))[:, [4, 24, 49, 74, 94]] * count
    np.testing.assert_allclose(found, BANDS[count], atol=1.01)


@pytest.mark.parametrize("count", [20, 300, 20_000])
def test_bands_hold_a_uniform_sample_95_times_in_100(rng, count):
    grid, (lower, upper) = ecdf_grid(count), ecdf_band(count)
    ecdfs = rng.multinomial(count, np.diff(grid, prepend=0, append=1), 5000).cumsum(axis=1)[:, :-1] / count
    assert ((ecdfs >= lower) & (ecdfs <= upper)).all(axis=1).mean() == pytest.approx(0.953, abs=0.017)


def test_the_randomised_pit_of_counts_is_uniform(rng):
    y, replicates = rng.poisson(0.7, (20_000, 1)), rng.poisson(0.7, (20_000, 9))
    pit = randomised_pit((replicates < y).sum(axis=1), (replicates == y).sum(axis=1), 9, rng.random(20_000))
    assert stats.kstest(pit, "uniform").pvalue > 0.01


@pytest.mark.parametrize("levels", [2, 5, 20])
def test_loo_of_observations_that_are_certain_but_for_rounding_is_finite(rng, levels):
    log_lik = -1.1e-16 * rng.geometric(1 / levels, (40, 150))
    assert psis_loo(log_lik, 1).elpd == pytest.approx(np.zeros(40), abs=1e-9)


@pytest.mark.parametrize("spread", [0.01, 0.3, 3, 40])
def test_smoothing_agrees_with_arviz(rng, spread):
    from arviz_stats.base import array_stats

    # Some rows mix slowly, and so have longer tails.
    noise = np.array([signal.lfilter([1], [1, -rho], rng.normal(size=2000)) for rho in (0, 0, 0.3, 0.6)])
    log_lik = -spread * noise**2 / 2
    found = psis_loo(log_lik, 2)
    efficiency = ess_mean(np.exp(log_lik).reshape(4, 2, -1)) / 2000
    for i, row in enumerate(log_lik):
        log_weights, pareto_k = array_stats.psislw(row, r_eff=efficiency[i])
        assert (found.pareto_k[i], found.elpd[i]) == pytest.approx(
            (float(pareto_k), special.logsumexp(log_weights + row)), rel=1e-6
        )
        np.testing.assert_allclose(found.weights[i], np.exp(log_weights), rtol=1e-5, atol=1e-200)
