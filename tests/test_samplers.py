"""NumPy's side of the table of distributions, against SciPy."""

import numpy as np
import pytest
from scipy import special, stats

from ppc_cli.distributions import DISTRIBUTIONS
from ppc_cli.samplers import SAMPLERS


def listed(chances):
    return stats.rv_discrete(values=(np.arange(1, len(chances) + 1), chances))


CUTPOINTS, LOGITS = np.array([-1, 0.2, 2]), np.array([0, 1.5, -0.5])
CASES = {
    "normal": ((1, 2), stats.norm(1, 2)),
    "student_t": ((3, 1, 2), stats.t(3, 1, 2)),
    "skew_normal": ((1, 2, -4), stats.skewnorm(-4, 1, 2)),
    "lognormal": ((1, 0.5), stats.lognorm(0.5, scale=np.e)),
    "gamma": ((0.7, 2), stats.gamma(0.7, scale=0.5)),
    "weibull": ((1.4, 3), stats.weibull_min(1.4, scale=3)),
    "beta": ((0.6, 3), stats.beta(0.6, 3)),
    "bernoulli": ((0.3,), stats.bernoulli(0.3)),
    "binomial": ((7, 0.7), stats.binom(7, 0.7)),
    "beta_binomial": ((9, 0.8, 0.5), stats.betabinom(9, 0.8, 0.5)),
    "poisson": ((2.5,), stats.poisson(2.5)),
    "neg_binomial_2": ((3, 0.5), stats.nbinom(0.5, 0.5 / 3.5)),
    "ordered_logistic": ((0.5, CUTPOINTS), listed(np.diff(np.r_[0, special.expit(CUTPOINTS - 0.5), 1]))),
    "categorical_logit": ((LOGITS,), listed(special.softmax(LOGITS))),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_its_density_distribution_function_and_draws_are_scipys(name, rng):
    sampler, (given, peer), is_discrete = SAMPLERS[name], CASES[name], DISTRIBUTIONS[name].is_discrete
    args = [np.asarray(each, float)[None] for each in given]
    y = peer.ppf(np.linspace(0.001, 0.999, 40))
    assert sampler.is_valid(*args).all()
    np.testing.assert_allclose(sampler.log_density(y, *args), (peer.logpmf if is_discrete else peer.logpdf)(y), 1e-9)
    np.testing.assert_allclose(sampler.cdf(y, *args), peer.cdf(y), 1e-7)
    drawn = sampler.draw(rng, (40_000,), *args)
    assert np.abs((drawn <= y[:, None]).mean(axis=1) - peer.cdf(y)).max() < 0.01


def test_a_negative_binomial_near_its_limit_is_the_poisson():
    y = np.arange(20)
    np.testing.assert_allclose(SAMPLERS["neg_binomial_2"].log_density(y, 4.0, 1e12), stats.poisson.logpmf(y, 4), 1e-8)
