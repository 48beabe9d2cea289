"""One form for each entry of the table of distributions."""

import numpy as np
from scipy import special, stats

from .form import BINARY, CATEGORIES, COUNT, COUNTS, ETA, MU, POSITIVES, RATE, REALS, SHARES, SIGMA, Form, N, P, X
from .laws import Joint, Law, as_one, by_density, normal_rows, ordinal, rows_of, table

TRIALS = np.array([3, 5, 2, 8])
OF_TRIALS = COUNTS | {"array[N] int trials": TRIALS}
FROM_ONE = {"array[N] int y": COUNT + 1}
DESIGN = np.column_stack([X, X**2])
LINEAR = MU + DESIGN @ [P, -P]
WITH_DESIGN = {"matrix[N, 2] Z": DESIGN}
SCALE = np.array([[2.0, -0.9], [-0.9, 1.0]])
PAIRS = np.array([[0.3, -0.2], [1.5, 0.4], [-0.7, 2.0]])
OF_PAIRS = {"array[3] vector[2] y": PAIRS, "matrix[2, 2] S": SCALE}
MEANS = np.tile([MU, -MU], (3, 1))
TALLIES = np.array([[2, 0, 5], [1, 3, 0]])
LOGITS = np.array([MU, 0, -1])
COVARIANCE = np.array([[1.5, 0.3], [0.3, 0.8]])
CORRELATION = np.array([[1, 0.3], [0.3, 1]])


def entry(statement, law, data=REALS, **more):
    family = statement.partition("(")[0]
    return Form(family, f"y ~ {statement};", law, data, **more)


def wiener_density(time, alpha=SIGMA, tau=0.2, beta=P, delta=MU):
    """At the upper boundary, by the series for long times."""
    t, k = (time - tau)[..., None], np.arange(1, 300)
    series = (k * np.exp(-((k * np.pi / alpha) ** 2) * t / 2) * np.sin(k * np.pi * (1 - beta))).sum(axis=-1)
    return np.pi / alpha**2 * np.exp(delta * alpha * (1 - beta) - delta**2 * (time - tau) / 2) * series


def wiener():
    both = by_density(wiener_density, np.linspace(0.205, 15, 6000))
    return Law(lambda y: both.cdf(y) / both.cdf(15), both.log_density)


def beta_negative_binomial(r, alpha, beta):
    k = np.arange(400)
    ways = special.gammaln(r + k) - special.gammaln(r) - special.gammaln(k + 1)
    return table(np.exp(ways + special.betaln(alpha + r, beta + k) - special.betaln(alpha, beta)))


def skew_laplace(tau):
    return stats.laplace_asymmetric(np.sqrt(tau / (1 - tau)), ETA, SIGMA / (2 * np.sqrt(tau * (1 - tau))))


SCALARS = [
    entry("normal(mu + x, sigma)", stats.norm(ETA, SIGMA)),
    entry("student_t(3, mu + x, sigma)", stats.t(3, ETA, SIGMA)),
    Form("std_normal", "y - mu ~ std_normal();", stats.norm(MU)),
    entry("cauchy(mu + x, sigma)", stats.cauchy(ETA, SIGMA)),
    entry("double_exponential(mu + x, sigma)", stats.laplace(ETA, SIGMA)),
    entry("skew_double_exponential(mu + x, sigma, p)", skew_laplace(P)),
    entry("logistic(mu + x, sigma)", stats.logistic(ETA, SIGMA)),
    entry("gumbel(mu + x, sigma)", stats.gumbel_r(ETA, SIGMA)),
    entry("skew_normal(mu + x, sigma, 3)", stats.skewnorm(3, ETA, SIGMA)),
    entry("exp_mod_normal(mu + x, sigma, p)", stats.exponnorm(1 / (SIGMA * P), ETA, SIGMA)),
    entry("von_mises(mu + 2, sigma)", by_density(stats.vonmises(SIGMA, MU + 2).pdf, np.linspace(-np.pi, np.pi, 999))),
    Form(
        "von_mises_from_zero",
        "y ~ von_mises(mu, sigma);",
        by_density(stats.vonmises(SIGMA, MU).pdf, np.linspace(0, 2 * np.pi, 999)),
        {"vector[N] y": np.array([0.1, 6.0, 1.0, 4.5])},
    ),
    entry("lognormal(mu + x, sigma)", stats.lognorm(SIGMA, scale=RATE), POSITIVES),
    entry("gamma(sigma, exp(mu + x))", stats.gamma(SIGMA, scale=1 / RATE), POSITIVES),
    entry("exponential(exp(mu + x))", stats.expon(scale=1 / RATE), POSITIVES),
    entry("inv_gamma(sigma, exp(mu + x))", stats.invgamma(SIGMA, scale=RATE), POSITIVES),
    entry("chi_square(sigma)", stats.chi2(SIGMA), POSITIVES),
    entry("inv_chi_square(sigma)", stats.invgamma(SIGMA / 2, scale=0.5), POSITIVES),
    entry("scaled_inv_chi_square(5, sigma)", stats.invgamma(2.5, scale=2.5 * SIGMA**2), POSITIVES),
    entry("weibull(sigma, exp(mu + x))", stats.weibull_min(SIGMA, scale=RATE), POSITIVES),
    entry("frechet(sigma, exp(mu + x))", stats.invweibull(SIGMA, scale=RATE), POSITIVES),
    entry("rayleigh(sigma)", stats.rayleigh(scale=SIGMA), POSITIVES),
    entry("loglogistic(exp(mu + x), sigma)", stats.fisk(SIGMA, scale=RATE), POSITIVES),
    entry("wiener(sigma, 0.2, p, mu)", wiener(), POSITIVES),
    entry("pareto(p, sigma)", stats.pareto(SIGMA, scale=P), POSITIVES),
    entry("pareto_type_2(mu, sigma, 3)", stats.lomax(3, MU, SIGMA), POSITIVES),
    entry("beta(sigma, exp(mu + x))", stats.beta(SIGMA, RATE), SHARES),
    entry("beta_proportion(p, 4 * sigma)", stats.beta(4 * SIGMA * P, 4 * SIGMA * (1 - P)), SHARES),
    entry("uniform(-mu, sigma)", stats.uniform(-MU, SIGMA + MU), SHARES),
    entry("bernoulli(p)", stats.bernoulli(P), BINARY),
    entry("bernoulli_logit(mu + x)", stats.bernoulli(special.expit(ETA)), BINARY),
    entry("binomial(trials, p)", stats.binom(TRIALS, P), OF_TRIALS),
    entry("binomial_logit(trials, mu + x)", stats.binom(TRIALS, special.expit(ETA)), OF_TRIALS),
    entry("beta_binomial(trials, sigma, p)", stats.betabinom(TRIALS, SIGMA, P), OF_TRIALS),
    Form("hypergeometric", "for (n in 1:N) y[n] ~ hypergeometric(4, 5, 7);", stats.hypergeom(12, 5, 4), COUNTS),
    entry("discrete_range(-1, trials)", stats.randint(-1, TRIALS + 1), OF_TRIALS),
    entry("poisson(exp(mu + x))", stats.poisson(RATE), COUNTS),
    entry("poisson_log(mu + x)", stats.poisson(RATE), COUNTS),
    entry("neg_binomial(sigma, p)", stats.nbinom(SIGMA, P / (1 + P)), COUNTS),
    entry("neg_binomial_2(exp(mu + x), sigma)", stats.nbinom(SIGMA, SIGMA / (SIGMA + RATE)), COUNTS),
    entry("neg_binomial_2_log(mu + x, sigma)", stats.nbinom(SIGMA, SIGMA / (SIGMA + RATE)), COUNTS),
    entry("beta_neg_binomial(sigma, 6, 4)", beta_negative_binomial(SIGMA, 6, 4), COUNTS),
    entry("yule_simon(sigma + 2)", stats.yulesimon(SIGMA + 2), FROM_ONE),
    entry("categorical([p, 0.5 - p, 0.5]')", table([P, 0.5 - P, 0.5], 1), CATEGORIES),
    entry("categorical_logit([mu, 0, -1]')", table(special.softmax(LOGITS), 1), CATEGORIES),
    entry("ordered_logistic(mu + x, [-p, sigma]')", ordinal(stats.logistic, ETA, [-P, SIGMA]), CATEGORIES),
    entry("ordered_probit(mu + x, [-p, sigma]')", ordinal(stats.norm, ETA, [-P, SIGMA]), CATEGORIES),
    entry("normal_id_glm(Z, mu, [p, -p]', sigma)", stats.norm(LINEAR, SIGMA), REALS | WITH_DESIGN),
    entry("bernoulli_logit_glm(Z, mu, [p, -p]')", stats.bernoulli(special.expit(LINEAR)), BINARY | WITH_DESIGN),
    entry(
        "binomial_logit_glm(trials, Z, mu, [p, -p]')",
        stats.binom(TRIALS, special.expit(LINEAR)),
        OF_TRIALS | WITH_DESIGN,
    ),
    entry("poisson_log_glm(Z, mu + x, [p, -p]')", stats.poisson(np.exp(LINEAR + X)), COUNTS | WITH_DESIGN),
    entry(
        "neg_binomial_2_log_glm(Z, mu, [p, -p]', sigma)",
        stats.nbinom(SIGMA, SIGMA / (SIGMA + np.exp(LINEAR))),
        COUNTS | WITH_DESIGN,
    ),
    entry(
        "ordered_logistic_glm(Z, [p, -p]', [-1, mu]')",
        ordinal(stats.logistic, LINEAR - MU, [-1, MU]),
        CATEGORIES | WITH_DESIGN,
    ),
    entry(
        "categorical_logit_glm(Z, [mu, 0, -1]', [[p, 0, 1], [0, -p, 0]])",
        table(special.softmax(LOGITS + DESIGN @ [[P, 0, 1], [0, -P, 0]], axis=1), 1),
        CATEGORIES | WITH_DESIGN,
    ),
]


def tallies(statement, joint, marginal):
    totals = TALLIES.sum(axis=1)
    law = Joint(
        lambda y: [joint(total).logpmf(row) for total, row in zip(totals, rows_of(y, 2).astype(int))],
        lambda draws: draws,
        marginal(np.tile(totals, 3)),
    )
    family = statement.partition("(")[0]
    return Form(family, f"for (n in 1:2) y[n] ~ {statement};", law, {"array[2, 3] int y": TALLIES})


def multinomial(statement, shares):
    return tallies(statement, lambda n: stats.multinomial(n, shares), lambda n: stats.binom(n, np.repeat(shares, 2)))


def student_rows():
    def distance(draws):
        errors = rows_of(draws, 3) - MEANS
        return (errors @ np.linalg.inv(SCALE) * errors).sum(axis=-1) / 2

    return Joint(lambda y: stats.multivariate_t(MEANS[0], SCALE, 4).logpdf(rows_of(y, 3)), distance, stats.f(2, 4))


def of_matrix(statement, value, log_density, summary, marginal, *, is_factor=False):
    """The functions take the matrix, or where the outcome is its Cholesky factor, the matrix and that."""

    def whole(values):
        given = rows_of(values, 2)
        return given @ np.swapaxes(given, -1, -2) if is_factor else given

    def with_jacobian(y):
        return log_density(whole(y)) + (np.log(4 * y[0] ** 2 * y[3]) if is_factor and "wishart" in statement else 0)

    data = {"matrix[2, 2] y": np.linalg.cholesky(value) if is_factor else value, "matrix[2, 2] S": SCALE}
    return entry(statement, Joint(with_jacobian, lambda draws: summary(whole(draws)), marginal), data)


def wishart(statement, **more):
    density = stats.wishart(3 + SIGMA, SCALE).logpdf
    return of_matrix(
        statement, COVARIANCE, density, lambda w: w.sum(axis=(1, 2)) / SCALE.sum(), stats.chi2(3 + SIGMA), **more
    )


def inverse_wishart(statement, **more):
    def summary(w):
        return np.linalg.inv(w).sum(axis=(1, 2)) / np.linalg.inv(SCALE).sum()

    density = stats.invwishart(3 + SIGMA, SCALE).logpdf
    return of_matrix(statement, COVARIANCE, density, summary, stats.chi2(3 + SIGMA), **more)


def lkj(statement, **more):
    correlation = stats.beta(2 * SIGMA, 2 * SIGMA, -1, 2)
    return of_matrix(
        statement, CORRELATION, lambda r: correlation.logpdf(r[0, 1]), lambda r: r[:, 0, 1], correlation, **more
    )


def scaled_rows(statement):
    weights = np.array([1, SIGMA, 4])
    covariance = np.kron(SCALE, np.diag(1 / weights))
    return entry(statement, normal_rows(np.zeros(6), covariance), {"matrix[3, 2] y": PAIRS, "matrix[2, 2] S": SCALE})


def local_level():
    """Each value given those before it, from the covariance of the whole series."""
    series, times = np.array([0.3, 1.2, 0.8, 2.5]), np.arange(1, N + 1)
    factor = np.linalg.cholesky(2 + P * np.minimum.outer(times, times) + SIGMA * np.eye(N))
    means = series - np.diag(factor) * np.linalg.solve(factor, series - MU)
    steps = stats.norm(means, np.diag(factor))
    return entry(
        "gaussian_dlm_obs([[1]], [[1]], [sigma]', [[p]], [mu]', [[2]])",
        as_one(Joint(steps.logpdf, lambda draws: draws, steps)),
        {"matrix[1, N] y": series[None]},
    )


ALPHA = np.array([SIGMA, 2, 0.7])
SIMPLEXES = np.array([[0.2, 0.5, 0.3], [0.6, 0.1, 0.3]])
VECTORS = [
    multinomial("multinomial([p, 0.5 - p, 0.5]')", np.array([P, 0.5 - P, 0.5])),
    multinomial("multinomial_logit([mu, 0, -1]')", special.softmax(LOGITS)),
    tallies(
        "dirichlet_multinomial([sigma, 2, 0.7]')",
        lambda n: stats.dirichlet_multinomial(ALPHA, n),
        lambda n: stats.betabinom(n, np.repeat(ALPHA, 2), np.repeat(ALPHA.sum() - ALPHA, 2)),
    ),
    entry("multi_normal([mu, -mu]', S)", normal_rows(MEANS, SCALE), OF_PAIRS),
    entry("multi_normal_cholesky([mu, -mu], cholesky_decompose(S))", normal_rows(MEANS, SCALE), OF_PAIRS),
    entry("multi_normal_prec([mu, -mu]', S)", normal_rows(MEANS, np.linalg.inv(SCALE)), OF_PAIRS),
    entry("multi_student_t(4, [mu, -mu]', S)", student_rows(), OF_PAIRS),
    entry("multi_student_t_cholesky(4, [mu, -mu]', cholesky_decompose(S))", student_rows(), OF_PAIRS),
    entry(
        "dirichlet([sigma, 2, 0.7]')",
        Joint(
            lambda y: stats.dirichlet(ALPHA).logpdf(rows_of(y, 2).T),
            lambda draws: draws,
            stats.beta(np.repeat(ALPHA, 2), np.repeat(ALPHA.sum() - ALPHA, 2)),
        ),
        {"array[2] vector[3] y": SIMPLEXES},
    ),
    scaled_rows("multi_gp(S, [1, sigma, 4]')"),
    scaled_rows("multi_gp_cholesky(cholesky_decompose(S), [1, sigma, 4]')"),
    local_level(),
    wishart("wishart(3 + sigma, S)"),
    wishart("wishart_cholesky(3 + sigma, cholesky_decompose(S))", is_factor=True),
    inverse_wishart("inv_wishart(3 + sigma, S)"),
    inverse_wishart("inv_wishart_cholesky(3 + sigma, cholesky_decompose(S))", is_factor=True),
    lkj("lkj_corr(2 * sigma)"),
    lkj("lkj_corr_cholesky(2 * sigma)", is_factor=True),
    Form(
        "matrix_rows",
        "for (n in 1:3) y[n] ~ multi_normal([mu, x[n]], S);",
        normal_rows(np.column_stack([[MU] * 3, X[:3]]), SCALE),
        {"matrix[3, 2] y": PAIRS, "matrix[2, 2] S": SCALE},
    ),
    Form(
        "mixed_rows",
        "for (n in 1:3) target += log_mix(p, multi_normal_lpdf(y[n] | [mu, -mu]', S), "
        "multi_normal_lpdf(y[n] | [mu, -mu]', S));",
        normal_rows(MEANS, SCALE),
        OF_PAIRS,
    ),
]
