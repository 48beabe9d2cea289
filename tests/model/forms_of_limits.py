"""Truncation and censoring."""

import numpy as np
from scipy import stats

from .form import COUNT, COUNTS, ETA, MU, POSITIVE, POSITIVES, RATE, REAL, REALS, SIGMA, Form, N, P
from .laws import of_function, truncated

NORMAL, POISSON, WEIBULL = stats.norm(ETA, SIGMA), stats.poisson(RATE), stats.weibull_min(SIGMA, scale=RATE)
FROM_ONE = {"array[N] int<lower=1> y": COUNT + 1}
FLAGS = {"array[N] int is_censored": np.array([0, 1, 0, 1])}
ABOVE = {1: (POSITIVE[1], np.inf), 3: (POSITIVE[3], np.inf)}
ENTRY = {"vector[N] entry": POSITIVE / 2}

TRUNCATION = [
    Form("from_below", "for (n in 1:N) y[n] ~ normal(mu + x[n], sigma) T[-1, ];", truncated(NORMAL, -1)),
    Form("from_above", "y ~ normal(mu + x, sigma) T[, 2.5];", truncated(NORMAL, up_to=2.5)),
    Form("both_ends", "y ~ normal(mu, sigma) T[-1, 2.5];", truncated(stats.norm(MU, SIGMA), -1, 2.5)),
    Form(
        "far_above",
        "y ~ normal(mu, sigma) T[8, ];",
        truncated(stats.norm(MU, SIGMA), 8),
        {"vector[N] y": 8 + POSITIVE / 9},
    ),
    Form(
        "far_below",
        "y ~ normal(mu, sigma) T[, -20];",
        truncated(stats.norm(MU, SIGMA), up_to=-20),
        {"vector[N] y": -20 - POSITIVE / 20},
    ),
    Form(
        "narrow",
        "y ~ gamma(sigma, p) T[9, 9.3];",
        truncated(stats.gamma(SIGMA, scale=1 / P), 9, 9.3),
        {"vector[N] y": 9 + POSITIVE / 9},
    ),
    Form(
        "near_zero",
        "y ~ lognormal(mu, sigma) T[, 0.003];",
        truncated(stats.lognorm(SIGMA, scale=np.exp(MU)), up_to=0.003),
        {"vector[N] y": POSITIVE / 1000},
    ),
    Form("count_from_one", "for (n in 1:N) y[n] ~ poisson(exp(mu + x[n])) T[1, ];", truncated(POISSON, 0), FROM_ONE),
    Form(
        "count_from_zero", "for (n in 1:N) y[n] ~ poisson(exp(mu + x[n])) T[0, 3];", truncated(POISSON, -1, 3), COUNTS
    ),
    Form("count_between", "y ~ poisson(exp(mu + x)) T[1, 4];", truncated(POISSON, 0, 4), FROM_ONE),
    Form(
        "count_far_above",
        "y ~ poisson(sigma) T[8, ];",
        truncated(stats.poisson(SIGMA), 7),
        {"array[N] int y": COUNT + 8},
    ),
    Form("count_far_below", "y ~ poisson(12 * sigma) T[, 3];", truncated(stats.poisson(12 * SIGMA), -1, 3), COUNTS),
    Form(
        "trials_far_above",
        "y ~ binomial(12, p) T[9, ];",
        truncated(stats.binom(12, P), 8),
        {"array[N] int y": COUNT + 9},
    ),
    Form(
        "normalised",
        "for (n in 1:N) target += normal_lpdf(y[n] | mu + x[n], sigma) - normal_lccdf(-1 | mu + x[n], sigma);",
        truncated(NORMAL, -1),
    ),
    Form(
        "normalised_at_once",
        "y ~ normal(mu, sigma);target += -N * log_diff_exp(normal_lcdf(2.5 | mu, sigma), normal_lcdf(-1 | mu, sigma));",
        truncated(stats.norm(MU, SIGMA), -1, 2.5),
    ),
    Form(
        "normalised_in_local",
        "real kept = normal_lccdf(-1 | mu, sigma); y ~ normal(mu, sigma); target += -N * kept;",
        truncated(stats.norm(MU, SIGMA), -1),
    ),
    Form(
        "normalised_count",
        "target += poisson_lpmf(y | exp(mu + x)) - poisson_lccdf(0 | exp(mu + x));",
        truncated(POISSON, 0),
        FROM_ONE,
    ),
    Form(
        "own_limits",
        "target += weibull_lpdf(y | sigma, exp(mu + x)) - weibull_lccdf(entry | sigma, exp(mu + x));",
        truncated(WEIBULL, POSITIVE / 2),
        POSITIVES | ENTRY,
    ),
    Form(
        "logged_and_cut",
        "log(y) ~ normal(mu + x, sigma) T[, 1];",
        of_function(np.log, truncated(NORMAL, up_to=1)),
        POSITIVES,
    ),
]

CENSORING = [
    Form(
        "by_flag",
        "for (n in 1:N) { if (is_censored[n]) target += weibull_lccdf(y[n] | sigma, exp(mu + x[n]));"
        "else y[n] ~ weibull(sigma, exp(mu + x[n])); }",
        WEIBULL,
        POSITIVES | FLAGS,
        censored=ABOVE,
    ),
    Form(
        "by_product",
        "for (n in 1:N) target += (1 - is_censored[n]) * weibull_lpdf(y[n] | sigma, exp(mu + x[n]))"
        "+ is_censored[n] * weibull_lccdf(y[n] | sigma, exp(mu + x[n]));",
        WEIBULL,
        POSITIVES | FLAGS,
        censored=ABOVE,
    ),
    Form(
        "by_rows",
        "target += normal_lpdf(y[{1}] | mu + x[{1}], sigma) + normal_lccdf(y[{4, 2}] | mu + x[{4, 2}], sigma);"
        "target += normal_lcdf(y[3:3] | mu + x[3:3], sigma);",
        NORMAL,
        POSITIVES,
        censored=ABOVE | {2: (-np.inf, POSITIVE[2])},
    ),
    Form(
        "kept_apart",
        "y ~ weibull(sigma, exp(mu + x[1:2])); target += weibull_lccdf(later | sigma, exp(mu + x[3:4]));",
        WEIBULL,
        {"vector[2] y": POSITIVE[:2], "vector[2] later": POSITIVE[2:]},
        POSITIVE,
        censored={2: (POSITIVE[2], np.inf), 3: (POSITIVE[3], np.inf)},
    ),
    Form(
        "counted",
        "y ~ normal(mu, sigma); target += beyond * normal_lccdf(limit | mu, sigma);",
        stats.norm(MU, SIGMA),
        REALS | {"int beyond": 2, "real limit": 2.5},
        [*REAL, 2.5, 2.5],
        censored={4: (2.5, np.inf), 5: (2.5, np.inf)},
    ),
    Form(
        "tobit",
        "for (n in 1:N) { if (y[n] <= 0) target += normal_lcdf(0 | mu + x[n], sigma);"
        "else if (y[n] >= 2) target += normal_lccdf(2 | mu + x[n], sigma); else y[n] ~ normal(mu + x[n], sigma); }",
        NORMAL,
        {"vector[N] y": REAL.clip(0, 2)},
        censored={1: (-np.inf, 0), 3: (2, np.inf)},
    ),
    Form(
        "at_a_limit",
        "for (n in 1:N) target += is_censored[n] ? log1m(normal_cdf(limit | mu + x[n], sigma))"
        ": normal_lpdf(y[n] | mu + x[n], sigma);",
        NORMAL,
        {"vector[N] y": np.array([0.3, -99, 1.4, 2.9]), "real limit": 2.5} | FLAGS,
        [0.3, 2.5, 1.4, 2.5],
        censored={1: (2.5, np.inf), 3: (2.5, np.inf)},
    ),
    Form(
        "intervals",
        "for (n in 1:N) { if (is_censored[n]) target += log_diff_exp(normal_lcdf(top[n] | mu + x[n], sigma),"
        "normal_lcdf(y[n] | mu + x[n], sigma)); else y[n] ~ normal(mu + x[n], sigma); }",
        NORMAL,
        REALS | FLAGS | {"vector[N] top": REAL + 0.5},
        censored={1: (-0.8, -0.3), 3: (2.1, 2.6)},
    ),
    Form(
        "at_least",
        "for (n in 1:N) { if (is_censored[n]) target += poisson_lccdf(y[n] - 1 | exp(mu + x[n]));"
        "else y[n] ~ poisson(exp(mu + x[n])); }",
        POISSON,
        COUNTS | FLAGS,
        censored={1: (2, np.inf), 3: (1, np.inf)},
    ),
    Form(
        "logged_times",
        "for (n in 1:N) { if (is_censored[n]) target += normal_lccdf(log(y[n]) | mu + x[n], sigma);"
        "else log(y[n]) ~ normal(mu + x[n], sigma); }",
        of_function(np.log, NORMAL),
        POSITIVES | FLAGS,
        censored=ABOVE,
    ),
    Form(
        "logged_intervals",
        "for (n in 1:N) { if (is_censored[n]) target += log_diff_exp(normal_lcdf(log(top[n]) | mu + x[n], sigma),"
        "normal_lcdf(log(y[n]) | mu + x[n], sigma)); else log(y[n]) ~ normal(mu + x[n], sigma); }",
        of_function(np.log, NORMAL),
        POSITIVES | FLAGS | {"vector[N] top": POSITIVE + 2},
        censored={1: (1.9, 3.9), 3: (2.6, 4.6)},
    ),
    Form(
        "top_coded",
        "for (n in 1:N) { if (y[n] >= 3) target += poisson_lccdf(2 | exp(mu + x[n]));"
        "else y[n] ~ poisson(exp(mu + x[n])); }",
        POISSON,
        COUNTS,
        censored={1: (2, np.inf)},
    ),
    Form(
        "late_entry",
        "for (n in 1:N) { real s = exp(mu + x[n]);"
        "if (is_censored[n]) target += weibull_lccdf(y[n] | sigma, s); else y[n] ~ weibull(sigma, s);"
        "target += -weibull_lccdf(entry[n] | sigma, s); }",
        truncated(WEIBULL, POSITIVE / 2),
        POSITIVES | FLAGS | ENTRY,
        censored=ABOVE,
    ),
    Form(
        "as_parameters",
        "y ~ normal(mu, sigma); hidden ~ normal(mu, sigma);",
        stats.norm(MU, SIGMA),
        REALS | {"real limit": 2.5},
        [*REAL, 2.5, 2.5],
        censored={N: (2.5, np.inf), N + 1: (2.5, np.inf)},
        parameters={"vector<lower=limit>[2] hidden": np.array([2.8, 3.5])},
        # `log_lik` has them integrated out.
        unscored=lambda mu, sigma, hidden: (
            stats.norm(mu, sigma).logpdf(hidden).sum() - 2 * stats.norm(mu, sigma).logsf(2.5)
        ),
    ),
]

LIMITS = TRUNCATION + CENSORING
