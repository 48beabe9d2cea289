"""Mixtures, and probabilities that are written by hand."""

import numpy as np
from scipy import special, stats

from .form import BINARY, CATEGORIES, COUNT, COUNTS, ETA, MU, RATE, REALS, SIGMA, Form, P
from .laws import atom, mixture, ordinal, table, truncated

POISSON = stats.poisson(RATE)
TWO = mixture(P, stats.norm(ETA, SIGMA), 1 - P, stats.norm(-3, 0.5))
THREE = mixture(P, stats.norm(-3 + MU, SIGMA), 0.5 - P, stats.norm(MU, SIGMA), 0.5, stats.norm(3 + MU, SIGMA))
INFLATED, HURDLE = mixture(P, atom(0), 1 - P, POISSON), mixture(P, atom(0), 1 - P, truncated(POISSON, 0))
WEIGHTS = np.array([2, 0, 1, 3])
FIRST, SECOND = "normal_lpdf(y[n] | mu + x[n], sigma)", "normal_lpdf(y[n] | -3, 0.5)"
SHARES = "vector[3] theta = [p, 0.5 - p, 0.5]';"

MIXTURES = [
    Form("mixed", f"for (n in 1:N) target += log_mix(p, {FIRST}, {SECOND});", TWO),
    Form("two_sums", f"for (n in 1:N) target += log_sum_exp(log(p) + {FIRST}, log1m(p) + {SECOND});", TWO),
    Form("listed", f"for (n in 1:N) target += log_sum_exp({{log(p) + {FIRST}, {SECOND} + log1m(p)}});", TWO),
    Form(
        "filled",
        f"for (n in 1:N) {{ array[2] real ps; ps[1] = log(p) + {FIRST}; ps[2] = log1m(p) + {SECOND};"
        "target += log_sum_exp(ps); }",
        TWO,
    ),
    Form(
        "components",
        f"{SHARES} for (n in 1:N) {{ vector[3] lps = log(theta);"
        "for (k in 1:3) lps[k] += normal_lpdf(y[n] | mu + 3 * (k - 2), sigma); target += log_sum_exp(lps); }",
        THREE,
    ),
    Form(
        "shared_scratch",
        f"{SHARES} vector[3] lps; for (n in 1:N) {{"
        "for (k in 1:3) lps[k] = normal_lpdf(y[n] | mu + 3 * (k - 2), sigma); target += log_mix(theta, lps); }",
        THREE,
    ),
    Form(
        "cut_component",
        f"for (n in 1:N) target += log_mix(p, {FIRST} - normal_lccdf(-1 | mu + x[n], sigma), "
        "cauchy_lpdf(y[n] | 0, 2));",
        mixture(P, truncated(stats.norm(ETA, SIGMA), -1), 1 - P, stats.cauchy(0, 2)),
        REALS,
    ),
    Form(
        "mixed_counts",
        "for (n in 1:N) target += log_mix(p, poisson_log_lpmf(y[n] | mu + x[n]), binomial_lpmf(y[n] | 9, 0.7));",
        mixture(P, POISSON, 1 - P, stats.binom(9, 0.7)),
        COUNTS,
    ),
]

ZEROS = [
    Form(
        "inflated",
        "for (n in 1:N) { if (y[n] == 0) target += log_sum_exp(bernoulli_lpmf(1 | p),"
        "bernoulli_lpmf(0 | p) + poisson_log_lpmf(y[n] | mu + x[n]));"
        "else target += bernoulli_lpmf(0 | p) + poisson_log_lpmf(y[n] | mu + x[n]); }",
        INFLATED,
        COUNTS,
    ),
    Form(
        "inflated_function",
        "for (n in 1:N) target += w[n] * with_zeros_lpmf(y[n] | exp(mu + x[n]), p);",
        mixture(P, atom(0), 1 - P, stats.poisson(RATE.repeat(WEIGHTS))),
        COUNTS | {"array[N] int w": WEIGHTS},
        COUNT.repeat(WEIGHTS),
        functions="real with_zeros_lpmf(int k, real rate, real zero) { if (k == 0) return log_mix(zero, 0, -rate);"
        "return log1m(zero) + poisson_lpmf(k | rate); }",
    ),
    Form(
        "hurdle",
        "for (n in 1:N) { if (y[n] == 0) 1 ~ bernoulli(p);"
        "else { 0 ~ bernoulli(p); y[n] ~ poisson(exp(mu + x[n])) T[1, ]; } }",
        HURDLE,
        COUNTS,
    ),
    Form(
        "hurdle_normalised",
        "for (n in 1:N) target += y[n] > 0"
        "? log1m(p) + poisson_log_lpmf(y[n] | mu + x[n]) - log1m_exp(-exp(mu + x[n])) : log(p);",
        HURDLE,
        COUNTS,
    ),
    Form(
        "hurdle_rare",
        "for (n in 1:N) { if (y[n] == 0) target += log(p);"
        "else target += log1m(p) + poisson_lpmf(y[n] | sigma / 900) - poisson_lccdf(0 | sigma / 900); }",
        mixture(P, atom(0), 1 - P, truncated(stats.poisson(SIGMA / 900), 0)),
        COUNTS,
    ),
    Form(
        "hurdle_indicator",
        "for (n in 1:N) { (y[n] == 0) ~ bernoulli(p); if (y[n] > 0) y[n] ~ poisson(exp(mu + x[n])) T[1, ]; }",
        HURDLE,
        COUNTS,
    ),
    Form(
        "hurdle_amounts",
        "for (n in 1:N) { if (y[n] == 0) target += log(p);"
        "else target += log1m(p) + lognormal_lpdf(y[n] | mu + x[n], sigma); }",
        mixture(P, atom(0), 1 - P, stats.lognorm(SIGMA, scale=RATE)),
        {"vector<lower=0>[N] y": np.array([0, 1.9, 0, 0.6])},
    ),
    Form(
        "zeros_and_ones",
        "for (n in 1:N) { if (y[n] == 0) target += log(p / 3); else if (y[n] == 1) target += log(2 * p / 3);"
        "else target += log1m(p) + beta_lpdf(y[n] | sigma, 2); }",
        mixture(P / 3, atom(0), 2 * P / 3, atom(1), 1 - P, stats.beta(SIGMA, 2)),
        {"vector[N] y": np.array([0, 0.4, 1, 0.6])},
    ),
]

DISCRETE = [
    Form(
        "written_out",
        "for (n in 1:N) target += y[n] * (mu + x[n]) - exp(mu + x[n]) - lgamma(y[n] + 1);",
        POISSON,
        COUNTS,
    ),
    Form("coin", "for (n in 1:N) target += y[n] * log(p) + (1 - y[n]) * log1m(p);", stats.bernoulli(P), BINARY),
    Form(
        "probit",
        "for (n in 1:N) { if (y[n]) target += log(Phi(mu + x[n])); else target += log1m(Phi(mu + x[n])); }",
        stats.bernoulli(special.ndtr(ETA)),
        BINARY,
    ),
    Form("looked_up", f"{SHARES} for (n in 1:N) target += log(theta[y[n]]);", table([P, 0.5 - P, 0.5], 1), CATEGORIES),
    Form(
        "geometric",
        "for (n in 1:N) y[n] ~ waiting(p / 4);",
        stats.geom(P / 4),
        {"array[N] int<lower=1> y": COUNT + 1},
        functions="real waiting_lpmf(int k, real chance) { return log(chance) + (k - 1) * log1m(chance); }",
    ),
    Form(
        "cumulative",
        "for (n in 1:N) y[n] ~ graded(mu + x[n], [-p, sigma]');",
        ordinal(stats.logistic, ETA, [-P, SIGMA]),
        CATEGORIES,
        functions="real graded_lpmf(int k, real eta, vector cuts) {"
        "real top = k > rows(cuts) ? 1 : inv_logit(cuts[k] - eta);"
        "real bottom = k == 1 ? 0 : inv_logit(cuts[k - 1] - eta); return log(top - bottom); }",
    ),
    Form(
        "no_zeros",
        "for (n in 1:N) { y[n] ~ poisson(exp(mu + x[n])); target += -log1m_exp(-exp(mu + x[n])); }",
        truncated(POISSON, 0),
        {"array[N] int<lower=1> y": COUNT + 1},
    ),
]

# Each is a distribution only while `excess` is 0.
IMPROPER = [
    Form(
        "improper_sum",
        "for (n in 1:N) target += y[n] * log(p + excess) + (1 - y[n]) * log1m(p);",
        stats.bernoulli(P),
        BINARY | {"real excess": 0},
    ),
    Form(
        "improper_mixture",
        f"for (n in 1:N) target += log_sum_exp(log(p + excess) + {FIRST}, log1m(p) + {SECOND});",
        TWO,
        REALS | {"real excess": 0},
    ),
    Form(
        "improper_atom",
        "for (n in 1:N) target += y[n] == 0 ? log(p + excess + (1 - p) * exp(-exp(mu + x[n])))"
        ": log1m(p) + poisson_log_lpmf(y[n] | mu + x[n]);",
        INFLATED,
        COUNTS | {"real excess": 0},
    ),
]

BY_HAND = MIXTURES + ZEROS + DISCRETE + IMPROPER
