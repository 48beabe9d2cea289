"""The ways to arrange a likelihood: loops, subscripts, transformations, weights, gaps, lags and functions."""

import numpy as np
from scipy import special, stats

from .form import COUNT, COUNTS, ETA, MU, POSITIVE, POSITIVES, RATE, REAL, REALS, SHARES, SIGMA, Form, P, X
from .laws import of_function

NORMAL = stats.norm(ETA, SIGMA)
GRID = np.array([[0.3, 1.1, -0.4], [2.0, 0.6, 1.7]])
GRID_MEANS = (MU + np.array([[1], [2]]) - np.array([1, 2, 3]) / 2).ravel(order="F")
WEIGHTS = np.array([2, 0, 1, 3])
SERIES = np.array([0.3, -0.8, 1.4, 2.1, 0.9])
OF_SERIES = {"vector[5] y": SERIES}
PICKED = {"array[3] int at": np.array([4, 1, 3])}


def rows(name, model, kept, data=REALS, **more):
    """Only these rows are observations, each normal about mu + x."""
    return Form(name, model, stats.norm(ETA[kept], SIGMA), data, REAL[kept], **more)


def moving_average_means():
    means = [MU]
    for value in SERIES[:-1]:
        means.append(MU + P * (value - means[-1]))
    return means


def garch_scales():
    scales = [SIGMA]
    for value in SERIES[:-1]:
        scales.append(np.sqrt(0.5 + P * (value - MU) ** 2 + 0.2 * scales[-1] ** 2))
    return scales


LOOPS = [
    Form(
        "with_priors",
        "mu ~ normal(0, 2); target += exponential_lpdf(sigma | 1) + normal_lupdf(y | mu + x, sigma);",
        NORMAL,
        unscored=lambda mu, sigma: -(mu**2) / 8 - sigma,
    ),
    Form("locals", "vector[N] m = x; m += mu; for (n in 1:N) { real s = sigma; y[n] ~ normal(m[n], s); }", NORMAL),
    Form("reused_local", "real m; for (n in 1:N) { m = mu + x[n]; y[n] ~ normal(m, sigma); } m = 9;", NORMAL),
    Form("backwards", "int k = N; while (k > 0) { y[k] ~ normal(mu + x[k], sigma); k -= 1; }", NORMAL),
    Form("each_value", "for (v in y) v ~ normal(mu, sigma);", stats.norm(MU, SIGMA)),
    Form(
        "branches",
        "for (n in 1:N) { if (x[n] > 0) y[n] ~ normal(mu, sigma); else y[n] ~ normal(-3, p); }",
        stats.norm(np.where(X > 0, MU, -3), np.where(X > 0, SIGMA, P)),
    ),
    Form(
        "branch_on_parameter",
        "for (n in 1:N) target += x[n] > p ? normal_lpdf(y[n] | mu, sigma) : normal_lpdf(y[n] | -3, 1);",
        stats.norm(np.where(X > P, MU, -3), np.where(X > P, SIGMA, 1)),
    ),
    rows(
        "jumps",
        "for (n in 1:N) { if (n == 2) continue; if (x[n] > 1) break; y[n] ~ normal(mu + x[n], sigma); }",
        [0, 2],
    ),
    Form("derived", 'profile("lik") { y ~ normal(m, sigma); }', NORMAL, derived="vector[N] m = mu + x;"),
    Form("one_value", "y ~ normal(mu, sigma);", stats.norm(MU, SIGMA), {"real y": 0.7}),
    Form("tuples", "tuple(vector[N], real) both = (mu + x, sigma); y ~ normal(both.1, both.2);", NORMAL),
]

SUBSCRIPTS = [
    rows("slice", "y[2:] ~ normal(mu + x[2:], sigma);", [1, 2, 3]),
    rows("index_array", "y[at] ~ normal(mu + x[at], sigma);", [0, 2, 3], REALS | PICKED),
    rows("nested", "y[at][2:3] ~ normal(mu + x[at[2:]], sigma);", [0, 2], REALS | PICKED),
    Form(
        "in_parts",
        "tail(y, 1) ~ normal(mu + x[N], sigma); segment(y, 2, 2) ~ normal(mu + x[2:3], sigma);"
        "head(y, 1) ~ normal(mu + x[1], sigma); y[3:2] ~ normal(mu, 9);",
        NORMAL,
    ),
    Form(
        "ragged",
        "int at = 1; for (g in 1:3) { segment(y, at, sizes[g]) ~ normal(mu * g, sigma); at += sizes[g]; }",
        stats.norm(MU * np.array([1, 3, 3, 3]), SIGMA),
        REALS | {"array[3] int sizes": np.array([1, 0, 3])},
    ),
    Form(
        "cells",
        "for (r in 1:2) for (c in 1:3) y[r][c] ~ normal(mu + r - c / 2.0, sigma);",
        stats.norm(GRID_MEANS, SIGMA),
        {"array[2] vector[3] y": GRID},
    ),
    Form(
        "by_column",
        "for (c in 1:3) col(y, c) ~ normal(mu + [1, 2]' - c / 2.0, sigma);",
        stats.norm(GRID_MEANS, SIGMA),
        {"matrix[2, 3] y": GRID},
    ),
    Form(
        "flat_matrix",
        "to_vector(y) ~ normal(mu + [0.5, 1.5, 0, 1, -0.5, 0.5]', sigma);",
        stats.norm(GRID_MEANS, SIGMA),
        {"matrix[2, 3] y": GRID},
    ),
    Form(
        "flat_array",
        "to_array_1d(y) ~ normal(mu + [0.5, 0, -0.5, 1.5, 1, 0.5]', sigma);",
        stats.norm(GRID_MEANS, SIGMA),
        {"array[2, 3] real y": GRID},
    ),
    Form("joined", "append_row(y[3:4], y[1:2]) ~ normal(mu + x[{3, 4, 1, 2}], sigma);", NORMAL),
    rows("copied", "z ~ normal(mu + x[at], sigma);", [0, 2, 3], REALS | PICKED, setup="vector[3] z = y[at];"),
    Form(
        "copied_twice",
        "vector[2] z = y[1:2]; z ~ normal(mu + x[1:2], sigma); z = y[3:4]; z ~ normal(mu + x[3:4], sigma);",
        NORMAL,
    ),
]

EXPRESSIONS = [
    Form("logged", "log(y) ~ normal(mu + x, sigma);", of_function(np.log, NORMAL), POSITIVES),
    Form("logits", "logit(y) ~ normal(mu + x, sigma);", of_function(special.logit, NORMAL), SHARES),
    Form(
        "rescaled",
        "for (n in 1:N) 2 * log10(y[n]) - x[n] ~ normal(mu, sigma);",
        of_function(lambda y: 2 * np.log10(y), NORMAL),
        POSITIVES,
    ),
    Form("residuals", "y - x - mu ~ normal(0, sigma);", NORMAL),
    Form("residuals_in_local", "vector[N] r = y - (x + mu); r ~ normal(0, sigma);", NORMAL),
    Form(
        "shifted_count",
        "for (n in 1:N) y[n] - 1 ~ poisson_log(mu + x[n]);",
        stats.poisson(RATE, 1),
        {"array[N] int y": COUNT + 1},
    ),
    Form(
        "computed",
        "z ~ normal(mu + x, sigma);",
        NORMAL,
        POSITIVES,
        stats.zscore(np.log(POSITIVE), ddof=1),
        outcome="z",
        setup="vector[N] z = (log(y) - mean(log(y))) / sd(log(y));",
    ),
    Form(
        "of_total",
        "for (n in 1:N) y[n] ~ binomial(y[n] + failures[n], p);",
        stats.binom(COUNT + np.array([2, 0, 4, 1]), P),
        COUNTS | {"array[N] int failures": np.array([2, 0, 4, 1])},
    ),
]

WEIGHTS_AND_GAPS = [
    Form(
        "weighted",
        "for (n in 1:N) target += w[n] * poisson_log_lpmf(y[n] | mu + x[n]);",
        stats.poisson(RATE.repeat(WEIGHTS)),
        COUNTS | {"array[N] int w": WEIGHTS},
        COUNT.repeat(WEIGHTS),
    ),
    Form(
        "dotted",
        "vector[N] lp; for (n in 1:N) lp[n] = normal_lpdf(y[n] | mu + x[n], sigma); target += dot_product(w, lp);",
        stats.norm(ETA.repeat(WEIGHTS), SIGMA),
        REALS | {"vector[N] w": WEIGHTS},
        REAL.repeat(WEIGHTS),
    ),
    rows(
        "flagged",
        "for (n in 1:N) if (seen[n]) y[n] ~ normal(mu + x[n], sigma);",
        [0, 1, 3],
        REALS | {"array[N] int seen": np.array([1, 1, 0, 1])},
    ),
    rows(
        "coded",
        "for (n in 1:N) if (y[n] != -999) y[n] ~ normal(mu + x[n], sigma);",
        [0, 1, 3],
        {"vector[N] y": np.where(X == 0.5, -999, REAL)},
    ),
    Form(
        "coded_count",
        "for (n in 1:N) { if (y[n] == -1) continue; y[n] ~ poisson_log(mu + x[n]); }",
        stats.poisson(RATE[[0, 2, 3]]),
        {"array[N] int y": np.array([0, -1, 1, 2])},
        [0, 1, 2],
    ),
    rows(
        "imputed",
        "vector[N] full = y; full[2] = hole; full ~ normal(mu + x, sigma);",
        [0, 2, 3],
        parameters={"real hole": 0.8},
        unscored=lambda mu, sigma, hole: stats.norm(mu, sigma).logpdf(hole),
    ),
]

LAGS = [
    Form(
        "lagged",
        "y[2:] ~ normal(mu + p * y[:4], sigma);",
        stats.norm(MU + P * SERIES[:4], SIGMA),
        OF_SERIES,
        SERIES[1:],
    ),
    Form(
        "moving_average",
        "real error = 0; for (t in 1:5) { real m = mu + p * error; y[t] ~ normal(m, sigma); error = y[t] - m; }",
        stats.norm(moving_average_means(), SIGMA),
        OF_SERIES,
    ),
    Form(
        "errors",
        "vector[5] e; e[1] = y[1] - mu; for (t in 2:5) e[t] = y[t] - (mu + p * e[t - 1]); e ~ normal(0, sigma);",
        stats.norm(moving_average_means(), SIGMA),
        OF_SERIES,
    ),
    Form(
        "garch",
        "y ~ normal(mu, s);",
        stats.norm(MU, garch_scales()),
        OF_SERIES,
        derived="vector<lower=0>[5] s; s[1] = sigma;"
        "for (t in 2:5) s[t] = sqrt(0.5 + p * square(y[t - 1] - mu) + 0.2 * square(s[t - 1]));",
    ),
    Form(
        "lagged_count",
        "for (t in 2:N) y[t] ~ poisson(sigma + p * y[t - 1]);",
        stats.poisson(SIGMA + P * COUNT[:3]),
        COUNTS,
        COUNT[1:],
    ),
]

FUNCTIONS = [
    Form(
        "accumulated", "real lp = 0; for (n in 1:N) lp += normal_lpdf(y[n] | mu + x[n], sigma); target += lp;", NORMAL
    ),
    Form(
        "summed",
        "target += sum(lp);",
        NORMAL,
        derived="vector[N] lp; for (n in 1:N) lp[n] = normal_lpdf(y[n] | mu + x[n], sigma);",
    ),
    Form(
        "own_density",
        "y ~ by_precision(mu + x, 1 / square(sigma));",
        NORMAL,
        functions="real by_precision_lpdf(vector v, vector m, real tau) { return normal_lupdf(v | m, inv_sqrt(tau)); }",
    ),
    Form(
        "promoted",
        "for (n in 1:N) target += halved(y[n], n, mu, sigma);",
        stats.norm(MU + np.arange(1, 5) / 2, SIGMA),
        functions="real halved(real v, real k, real m, real s) { return normal_lpdf(v | m + k / 2, s); }",
    ),
    Form(
        "promoted_in_place",
        "for (n in 1:N) target += shrunk(y[n], n, mu, sigma);",
        stats.norm(MU + np.arange(1, 5) / 2, SIGMA),
        functions="real shrunk(real v, real k, real m, real s) { return normal_lpdf(v | m + divide(k, 2), s); }",
    ),
    Form(
        "lp_function",
        "observe_lp(y, mu + x, sigma);",
        NORMAL,
        functions="void observe_lp(vector v, vector m, real s) { m[2] ~ normal(0, 1); v ~ normal(m, s); }",
        unscored=lambda mu, sigma: -(mu**2) / 2,
    ),
    Form(
        "reduced",
        "target += reduce_sum(partial_lupmf, y, 1, x, mu);",
        stats.poisson(RATE),
        COUNTS,
        functions="real partial_lpmf(array[] int part, int start, int end, vector z, real a) {"
        "return poisson_log_lupmf(part | a + z[start:end]); }",
    ),
    Form(
        "reduced_rows",
        "target += reduce_sum(of_rows, linspaced_int_array(N, 1, N), 1, y, mu + x, sigma);",
        NORMAL,
        functions="real of_rows(array[] int part, int start, int end, vector v, vector m, real s) { real lp = 0;"
        "for (k in 1:end - start + 1) { int r = part[k]; lp += normal_lpdf(v[r] | m[r], s); } return lp; }",
    ),
]

STATEMENTS = LOOPS + SUBSCRIPTS + EXPRESSIONS + WEIGHTS_AND_GAPS + LAGS + FUNCTIONS
