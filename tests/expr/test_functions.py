import numpy as np
import pytest
from numpy import nan
from scipy import stats

from ppc_cli.expr import FUNCTIONS

X = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3.5]
NAMES = {"x": X, "z": [2, 7, 1, 8, 2, 8, 1, 8, 2, 8], "g": ["b", "a", "B", "a"], "gap": [1, nan, 3]}
FROM_R = {  # R 4.5.3
    "quantile(x, c(0.1, 0.9))": [1.0, 6.3],
    "c(mad(x), iqr(x), var(x), cor(x, z))": [2.2239, 2.75, 6.025, 0.12819684198],
    "c(autocorr(x), autocorr(x, 2))": [-0.13743660673, -0.01576763485],
    "round(c(0.15, 0.25, 0.35, 0.45, 0.55, 0.65, -0.15, 1.15), 1)": [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, -0.1, 1.1],
    "round(c(2.675, 1.005, 0.285, 5.015), 2)": [2.67, 1, 0.28, 5.02],
    "c(round(c(150, 250), -2), round(0.15, 400), round(1e300, 20), round(5, -400))": [200, 200, 0.15, 1e300, 0],
    "poly(x, 3)[1, :]": [-0.1290101336, -0.1512292751, 0.4163058152],
    "poly(x, 3)[6, :]": [0.6857907101, 0.6124634713, 0.2252617552],
    "cut(x, c(0, 2, 5, 9))": [2, 1, 2, 1, 2, 3, 1, 3, 2, 2],
}
FROM_SCIPY = {
    "c(skewness(x), kurtosis(x))": [stats.skew(X), stats.kurtosis(X)],
    "scale(x)": stats.zscore(X, ddof=1),
    "Phi(c(-1, 2))": stats.norm.cdf([-1, 2]),
}
BY_HAND = {
    "indicators(g)[:, 2]": [0, 1, 0, 1],
    "c(I(1 + 1), factor(g), cross(g, c(1, 2, 1, 1)))": [2, 3, 2, 1, 2, 4, 3, 1, 2],
    "interact(cbind(1:2, 3:4), cbind(c(1, 10), c(2, 20)))[2, :]": [20, 40, 40, 80],
    "ave(1:4, g)": [1, 3, 3, 3],
    "c(previous(c(5, 1, 2)), steps(c(5, 1, 2)))": [3, 2, 2, 3, 0, 1],
    "c(previous(1:4, g), steps(1:4, g))": [1, 2, 3, 2, 0, 0, 0, 1],
    # Its curves are beyond a straight line.
    "c(mean(spline(x, 4)[:, 1]), cor(spline(x, 4)[:, 2], x))": [0, 0],
    "c(log(exp(2)), log1p(0), sqrt(9), abs(-2), floor(-0.5))": [2, 0, 3, 2, -1],
    "c(logit(0.75), inv_logit(log(3)))": [np.log(3), 0.75],
    "c(round(c(0.5, 1.5)), round(1.26, 1))": [0, 2, 1.3],
    "c(pmin(1:3, 2), pmax(1:3, 2))": [1, 2, 2, 2, 2, 3],
    "ifelse(gap > 2, 10, 20)": [20, nan, 10],
    "c(isin(1:3, c(3, 1)), is_na(gap))": [1, 0, 1, 0, 1, 0],
    "c(mean(x), sum(x), min(x), max(x), median(x), length(x), sd(c(1, 3, 5)))": [3.95, 39.5, 1, 9, 3.75, 10, 2],
    "c(sd(1), skewness(c(0.1, 0.1, 0.1)), median(gap), max(gap))": [nan] * 4,
    "unique(z)": [2, 7, 1, 8],
    "c(sort(c(3, 1, 2)), order(c(3, 1, 2)))": [1, 2, 3, 2, 3, 1],
    "c(diff(c(1, 4, 9)), lag(1:3), lag(1:3, 2, 0), cumsum(1:3))": [3, 5, nan, 1, 2, 0, 0, 1, 1, 3, 6],
    "c(switches(c(1, 1, 0, 0, 0, 1)), longest_run(c(1, 1, 0, 0, 0, 1)), longest_run(c(1, 1, 0, 0, 0), 1))": [2, 3, 2],
    "c(zeros(c(0, 1, 0, 2)), dispersion(c(1, 3, 5)), asymmetry(x))": [0.5, 4 / 3, (6.3 + 1 - 7.5) / 5.3],
    "odds_ratio(c(1, 1, 0, 1, 0, 0), 1:6 <= 3, 1:6 > 3)": 4,
    "c(chi_square(c(1, 5), 3, c(1, 4)), freeman_tukey(c(1, 9), 4))": [5, 2],
    # d = (-1, 0, 1), the weights sum to 5, and only the ends, 2 apart, contribute.
    "morans_i(1:3, 1:3, c(0, 0, 0))": 3 * (2 * -0.5) / (5 * 2),
    "index(g)": [3, 2, 1, 2],
    "index(c(10, 9, 10))": [2, 1, 2],
    "index(g, c('a', 'b', 'B'))": [2, 1, 3, 1],
    "c(nlevels(g), nrow())": [3, 3],
    "cbind(1, 1:2, cbind(3:4))": [[1, 1, 3], [1, 2, 4]],
    "dummies(g)": [[0, 1], [1, 0], [0, 0], [1, 0]],
    "dot(cbind(1, 1:2), c(10, 1))": [11, 12],
    "c(group_mean(1:4, g), group_sum(1:4, g), group_first(1:4, g))": [3, 3, 1, 3, 6, 1, 3, 2, 1],
    # The paper's 497 and 412 deaths in 18,005.
    "round(logit(497 / 18005) - logit(412 / 18005), 5)": 0.19241,
}
RANDOM = {
    "normal_rng(2, 3)": stats.norm(2, 3),
    "student_t_rng(4, 2, 3)": stats.t(4, 2, 3),
    "lognormal_rng(1, 0.5)": stats.lognorm(0.5, scale=np.e),
    "gamma_rng(3, 2)": stats.gamma(3, scale=0.5),
    "bernoulli_rng(0.3)": stats.bernoulli(0.3),
    "binomial_rng(7, 0.3)": stats.binom(7, 0.3),
    "skew_normal_rng(1, 2, 3)": stats.skewnorm(3, 1, 2),
    "weibull_rng(1.5, 2)": stats.weibull_min(1.5, scale=2),
    "beta_rng(2, 5)": stats.beta(2, 5),
    "beta_binomial_rng(9, 2, 5)": stats.betabinom(9, 2, 5),
    "poisson_rng(4)": stats.poisson(4),
    "neg_binomial_2_rng(4, 2)": stats.nbinom(2, 1 / 3),
}
KNOWN = FROM_R | FROM_SCIPY | BY_HAND


@pytest.mark.parametrize("text", KNOWN)
def test_known_values(evaluate, text):
    np.testing.assert_allclose(evaluate(text, **NAMES), KNOWN[text], rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("text", RANDOM)
def test_random_functions_take_stans_arguments(evaluate, text):
    values = evaluate(text, shape=(40_000,))
    points = RANDOM[text].ppf([0.05, 0.3, 0.6, 0.95])
    np.testing.assert_allclose((values[:, None] <= points).mean(axis=0), RANDOM[text].cdf(points), atol=0.01)


@pytest.mark.parametrize("text", ["normal_rng(0, -1)", "poisson_rng(2^31)", "bernoulli_rng(2)", "gamma_rng(0, 1)"])
def test_invalid_arguments_give_a_failed_replicate(evaluate, text):
    assert np.isnan(evaluate(text, shape=(3,))).all()


def test_every_function_has_a_known_value():
    texts = " ".join([*KNOWN, *RANDOM])
    # Those that read residuals need a fit, and are tested in checks/.
    plain = [name for name, each in FUNCTIONS.items() if name.isidentifier() and not each.reads]
    assert [name for name in plain if f"{name}(" not in texts] == []
