"""Programs from which no replicate can be drawn, or only a wrong one. `// here` marks the line to blame."""

import numpy as np
import pytest

from ppc_cli.engine.stanc import canonical
from ppc_cli.model.reading.facts import Unreadable

from .small import read, small

ITSELF, TRUNCATES, BY_HAND = "depends on `y` itself", "may truncate or censor", "written by hand"
NO_DISTRIBUTION, CHOSEN, TWICE = "is no distribution of it", "chosen by their size", "more than once"
OTHER_SCALE = "not on the scale of"
POSITIVE_ROWS = "array[3] int at; int m = 0; for (n in 1:N) if (y[n] > 0) { m += 1; at[m] = n; }"


def case(reason, model, **more):
    source, data = small(model if "// here" in f"{model}{more}" else f"{model} // here", **more)
    return source, data, reason


CENSORED_BY_HAND = (
    "for (n in 1:N) {{ if (k[n] == 0) target += log(p); else if (group[n] == 1)\n"
    "target += log1m(p) + {tail} - log1m_exp(-sigma); // here\n"
    "else target += log1m(p) + poisson_lpmf(k[n] | sigma) - log1m_exp(-sigma); }}"
)
FEEDS_ITSELF = {
    "hurdle, at least": case("censors a count", CENSORED_BY_HAND.format(tail="poisson_lccdf(k[n] - 1 | sigma)")),
    "hurdle, at most": case("censors a count", CENSORED_BY_HAND.format(tail="poisson_lcdf(k[n] | sigma)")),
    "own mean": case(ITSELF, "y ~ normal(mu + p * y, sigma);"),
    "own scale": case(ITSELF, "for (n in 1:N) y[n] ~ normal(mu, sigma * abs(y[n]));"),
    "both neighbours": case(ITSELF, "for (n in 2:N - 1) y[n] ~ normal(p * (y[n - 1] + y[n + 1]), sigma);"),
    "spatial lag": case(ITSELF, "y ~ normal(p * W * y, sigma);", data={"matrix[N, N] W": 1 - np.eye(4)}),
    "through a copy": case(ITSELF, "y ~ normal(p * z, sigma);", setup="vector[N] z = y;"),
    "through a function": case(
        ITSELF, "y ~ normal(half(y) + mu, sigma);", functions="vector half(vector v) { return v / 2; }"
    ),
    "each other": case("itself", "y ~ normal(p * t, sigma); t ~ lognormal(p * y, sigma);"),
    "group's mean": case(ITSELF, "for (n in 1:N) y[n] ~ normal(p * mean(y[2 * group[n] - 1:2 * group[n]]), sigma);"),
    "mean of a local": case(
        "depends on `Y` itself", "for (n in 1:N) { row_vector[2] pair = Y[n]; Y[n] ~ normal(mean(pair), sigma); }"
    ),
    "spread of residuals": case(ITSELF, "vector[N] r = y - mu; y ~ normal(mu, sd(r));"),
    "own limit": case(ITSELF, "for (n in 1:N) y[n] ~ normal(mu, sigma) T[y[n] - 1, ];"),
    "own weight": case("depends on `k` itself", "for (n in 1:N) target += k[n] * normal_lpdf(k[n] | mu, sigma);"),
    "scale by size": case(ITSELF, "for (n in 1:N) { real s = sigma; if (y[n] > 1) s = 2; y[n] ~ normal(mu, s); }"),
    "branch never taken": case(ITSELF, "for (n in 1:N) { real s = sigma; if (y[n] > 9) s = 2; y[n] ~ normal(mu, s); }"),
    "loop never entered": case(
        "depends on `k` itself",
        "for (n in 1:N) { real m = mu; for (j in 9:k[n]) m += 1; k[n] ~ poisson_log(m); }",
    ),
    "branch in a function": case(
        ITSELF,
        "y ~ robust(mu, sigma);",
        functions="real robust_lpdf(vector v, real m, real s) { vector[rows(v)] w; for (i in 1:rows(v)) {"
        "if (v[i] > 1) w[i] = 2 * s; else w[i] = s; } return normal_lpdf(v | m, w); }",
    ),
    "own index": case("depends on `k` itself", "for (n in 1:N) k[n] ~ poisson_log(mu + x[k[n] + 1]);"),
    "trials of each other": case("depends on `k` itself", "for (n in 1:N) k[n] ~ binomial(3 + k[N + 1 - n], p);"),
    "totals of each other": case(
        "depends on `k` itself",
        "k ~ binomial(total, p);",
        setup="array[N] int total; for (n in 1:N) total[n] = 3 + k[N + 1 - n];",
    ),
    "change given both ends": case(
        "which `change` is made from",
        "change ~ normal(p * y[2:], sigma);",
        setup="vector[N - 1] change = y[2:] - y[:N - 1];",
    ),
}

SELECTED = {
    "by a condition": case(BY_HAND, "for (n in 1:N) if (y[n] > 0) y[n] ~ normal(mu, sigma);"),
    "by continue": case(BY_HAND, "for (n in 1:N) { if (y[n] < 0) continue; y[n] ~ normal(mu, sigma); }"),
    "by break": case(ITSELF, "for (n in 1:N) { if (y[n] > 2) break; y[n] ~ normal(mu, sigma); }"),
    "by a flag made of it": case(
        ITSELF,
        "for (n in 1:N) if (kept[n]) y[n] ~ normal(mu, sigma);",
        setup="array[N] int kept; for (n in 1:N) kept[n] = y[n] > 0;",
    ),
    "by copying": case(
        CHOSEN,
        "z ~ normal(mu, sigma);",
        setup="vector[3] z; int m = 0; for (n in 1:N) if (y[n] > 0) { m += 1; z[m] = y[n]; }",
    ),
    "by an index array": case(CHOSEN, "y[at] ~ normal(mu, sigma);", setup=POSITIVE_ROWS),
    "by an index in a loop": case(CHOSEN, "for (j in 1:3) y[at[j]] ~ normal(mu, sigma);", setup=POSITIVE_ROWS),
    "by a count": case(CHOSEN, "y[1:m] ~ normal(mu, sigma);", setup="int m = 0; while (y[m + 1] < 2) m += 1;"),
    "by the size of a copy": case(
        CHOSEN, "head(y, m) ~ normal(mu, sigma);", setup="int m = 0; for (n in 1:N) m += y[n] < 2;"
    ),
    "clamped": case(CHOSEN, "z ~ normal(mu, sigma);", setup="vector[N] z = y; for (n in 1:N) if (y[n] > 2) z[n] = 2;"),
    "sorted": case(
        "cannot work out `sort_asc(y)`", "z ~ normal(mu, sigma);", setup="vector[N] z = sort_asc(y); // here"
    ),
    "by a parameter": case(
        "depends on the parameters", "for (n in 1:N) if (x[n] > mu) // here\n y[n] ~ normal(mu, sigma);"
    ),
    "skipped by a parameter": case(
        "depends on the parameters", "for (n in 1:N) { if (x[n] > mu) continue; // here\n y[n] ~ normal(mu, sigma); }"
    ),
    "weighted by a parameter": case(BY_HAND, "for (n in 1:N) target += p * normal_lpdf(y[n] | mu, sigma);"),
    "rejected": case("cuts the density off", 'y ~ normal(mu, sigma);\nif (y[1] < mu) reject("low"); // here'),
    "bounded": case("its bounds depend on `y`", "y ~ normal(m, 1);", parameters=["real<upper=y[1]> // here\n m"]),
    "bounded residuals": case(
        "its bounds",
        "y ~ normal(mu, sigma);",
        derived="vector<lower=0>[N] excess = y - mu; // here",
    ),
}

NORMALISED_ELSEWHERE = {
    "by Phi": case(TRUNCATES, "t ~ normal(mu, sigma);\ntarget += -N * log(Phi(mu / sigma));  // here"),
    "in another loop": case(
        TRUNCATES,
        "t ~ normal(mu + x, sigma);\nfor (n in 1:N) target += -normal_lccdf(0 | mu + x[n], sigma); // here",
    ),
    "only once": case("not allowed for once for each", "target += normal_lpdf(t | mu, 1) - normal_lccdf(0 | mu, 1);"),
    "of other arguments": case(TRUNCATES, "target += normal_lpdf(t | mu, sigma) - N * normal_lccdf(0 | mu, 1);"),
    "in closed form": case(TRUNCATES, "t ~ logistic(mu, sigma);\ntarget += -N * log_inv_logit(mu / sigma); // here"),
    "with no data in it": case(
        TRUNCATES, "for (n in 1:N) { t[n] ~ exponential(sigma);\ntarget += sigma / 2; // here\n}"
    ),
    "survival by hand": case(TRUNCATES, "t ~ exponential(sigma);\ntarget += -sigma * sum(later); // here"),
    "survival of a part": case(TRUNCATES, "t ~ weibull(p, sigma);\ntarget += -sum(later) / sigma; // here"),
    "in a function": case(
        TRUNCATES,
        "t ~ normal(mu, sigma);\ntarget += -N * kept(mu, sigma); // here",
        functions="real inner(real z) { return log(Phi(z)); } real kept(real m, real s) { return inner(m / s); }",
    ),
    "in an _lp function": case(
        "out of sight",
        "t ~ normal(mu, sigma);\nreal ignored = cut_lp(mu, sigma); // here",
        functions="real cut_lp(real m, real s) { target += -4 * normal_lccdf(0 | m, s); return 0; }",
    ),
    "by a coin": case(TRUNCATES, "t ~ normal(mu, sigma);\n1 ~ bernoulli(Phi(mu / sigma)); // here"),
    "a limit on the log scale": case(
        OTHER_SCALE, "log(t) ~ normal(mu, sigma);\ntarget += 3 * normal_lccdf(log(U) | mu, sigma); // here"
    ),
    "times on another scale": case(
        OTHER_SCALE,
        "z ~ normal(mu, sigma);\ntarget += normal_lccdf(log(later) | mu, sigma); // here",
        setup="vector[N] z = log(t);",
    ),
    "imputed on another scale": case(
        OTHER_SCALE,
        "log(t) ~ normal(mu, sigma);\nhidden ~ normal(mu, sigma); // here",
        parameters=["vector<lower=U>[2] hidden"],
    ),
    "a side that may flip": case(
        "depends on the sign of `x[3:]`",
        "t[:2] ./ later[:2] ~ normal(mu, 1);\ntarget += normal_lccdf(t[3:] ./ x[3:] | mu, 1); // here",
    ),
    "an estimated limit": case(
        "limit is itself estimated",
        "y ~ normal(mu, sigma);\nhidden ~ normal(mu, sigma); // here",
        parameters=["vector<lower=p>[2] hidden"],
    ),
    "censored among the data": case(
        "whose bounds make it censored",
        "append_row(y, hidden) ~ normal(mu, sigma);",
        parameters=["vector<lower=U>[2] hidden"],
    ),
    "censored at a parameter": case(
        "may truncate", "y ~ normal(mu, sigma);\ntarget += normal_lccdf(p | mu, sigma); // here"
    ),
}

COUNTED_WRONGLY = {
    "two statements": case(TWICE, "y ~ normal(mu, sigma);\ny ~ cauchy(mu, 1); // here"),
    "vector in a loop": case(TWICE, "for (n in 1:N) y ~ normal(mu + x[n], sigma);"),
    "repeated index": case(TWICE, "y[group] ~ normal(mu, sigma);"),
    "overlapping slices": case(TWICE, "y[:3] ~ normal(mu, sigma);\ny[3:] ~ normal(mu, 1); // here"),
    "on two scales": case(TWICE, "t ~ normal(mu, sigma);\nlog(t) ~ normal(mu, 1); // here"),
    "and its logarithm": case(
        "which has a distribution too",
        "t ~ normal(mu, sigma);\nz ~ normal(mu, 1); // here",
        setup="vector[N] z = log(t);",
    ),
    "and its mean": case(NO_DISTRIBUTION, "y ~ normal(mu, sigma);\nmean(y) ~ normal(mu, 0.1); // here"),
    "and its sum": case(BY_HAND, "k ~ poisson(sigma);\nsum(k) ~ poisson(N * sigma); // here"),
    "broadcast": case("several distributions at once", "U ~ normal(mu + x, sigma);"),
    "tempered": case("is 0.5, which is no number", "target += 0.5 * normal_lpdf(y | mu, sigma);"),
    "survey weights": case("is 0.7, which is no number", "for (n in 1:N) target += t[n] * normal_lpdf(y[n] | mu, 1);"),
    "huge weights": case("too many to draw", "target += 10000000 * normal_lpdf(y | mu, sigma);"),
    "halved": case(BY_HAND, "target += normal_lpdf(y | mu, sigma) / 2;"),
    "subtracted": case(BY_HAND, "target += -normal_lpdf(y | mu, sigma);"),
    "accumulator overwritten": case(
        "`y`", "real lp; for (n in 1:N) lp = normal_lpdf(y[n] | mu, sigma);\ntarget += lp; // here"
    ),
    "accumulator scaled": case(
        "`y`", "real lp = 0; for (n in 1:N) lp += normal_lpdf(y[n] | mu, sigma); lp *= p;\ntarget += lp; // here"
    ),
    "accumulator reset": case("`y`", "real lp = normal_lpdf(y | mu, sigma); if (N > 2) lp = 0;\ntarget += lp; // here"),
    "entry overwritten": case(
        "`y`",
        "vector[N] lp; for (n in 1:N) lp[n] = normal_lpdf(y[n] | mu, sigma); lp[1] = 0;\ntarget += sum(lp); // here",
    ),
    "residual overwritten": case(
        TWICE, "vector[N] e; for (n in 1:N) e[n] = y[n] - mu; e[1] = y[1] - p; e ~ normal(0, sigma);"
    ),
    "residual replaced": case(
        "computed from `y`", "vector[N] e; for (n in 1:N) e[n] = y[n] - mu; e[1] = p; e ~ normal(0, sigma);"
    ),
    "outcome overwritten": case("is given new values", "vector[N] z = exp(y); z ~ lognormal(mu, sigma); z = exp(x);"),
    "outcome made row by row": case(
        "is given new values", "for (n in 1:N) { real z = square(y[n]); z ~ gamma(sigma, p); }"
    ),
    "switched off": case("scores nothing, since it needs `N > 9`", "if (N > 9) y ~ normal(mu, sigma);"),
    "no rows": case("scores nothing", "none ~ normal(mu, sigma);"),
    "beyond the end": case("does not fit", "for (n in 1:N) y[n + 1] ~ normal(mu, sigma);"),
    "slice beyond the end": case("does not fit", "y[2:N + 1] ~ normal(mu, sigma);"),
}

NOT_BUILT_IN = {
    "kernel": case(BY_HAND, "target += -N * log(sigma) - dot_self(y - mu) / (2 * square(sigma));"),
    "own density": case(
        BY_HAND, "y[1] ~ sharp(mu);", functions="real sharp_lpdf(real v, real m) { return -abs(v - m); }"
    ),
    "hazard": case(BY_HAND, "for (n in 1:N) target += log(sigma) - sigma * t[n];"),
    "penalty": case(BY_HAND, "y ~ normal(mu, sigma);\ntarget += -p * dot_product(x, y); // here"),
    "Box-Cox": case("computed from `t`", "(t ^ p - 1) / p ~ normal(mu, sigma);"),
    "Jacobian of a parameter": case(BY_HAND, "log(t) ~ normal(mu, sigma);\ntarget += (p - 1) * sum(log(t)); // here"),
    "standardised": case("without a Jacobian", "(y - mu) / sigma ~ std_normal();"),
    "folded": case("computed from `y`", "target += normal_lpdf(abs(y) | mu, sigma);"),
    "flat component": case(BY_HAND, "for (n in 1:N) target += log_mix(p, normal_lpdf(y[n] | mu, sigma), -log(10));"),
    "product in a component": case(
        BY_HAND,
        "for (n in 1:N) target += log_mix(p, normal_lpdf(y[n] | mu, 1) + normal_lpdf(y[n] | 0, 1),"
        "normal_lpdf(y[n] | 3, 1));",
    ),
    "weight of its own value": case(
        BY_HAND,
        "for (n in 1:N) target += log_mix(inv_logit(y[n]), normal_lpdf(y[n] | mu, 1), normal_lpdf(y[n] | 3, 1));",
    ),
    "largest component": case(
        BY_HAND, "for (n in 1:N) target += fmax(normal_lpdf(y[n] | mu, 1), normal_lpdf(y[n] | 3, 1));"
    ),
    "shared class": case(
        "sums over states",
        "for (n in 1:N) target += log_mix(p, normal_lpdf(y[n] | mu, 1) + normal_lpdf(t[n] | mu, 1),"
        "normal_lpdf(y[n] | 3, 1) + normal_lpdf(t[n] | 3, 1));",
    ),
    "change point": case(
        "sums over states",
        "vector[N] lp = rep_vector(0, N); for (s in 1:N) for (n in 1:N)"
        " lp[s] += poisson_lpmf(k[n] | n < s ? p : sigma);\ntarget += log_sum_exp(lp); // here",
    ),
    "no way to draw": case(
        "not a distribution that can be drawn from",
        "S ~ lkj_cov([mu, mu]', [1, 1]', sigma);",
        data={"matrix[2, 2] S": np.eye(2)},
    ),
    "returns from a loop": case(
        BY_HAND,
        "y ~ early(mu);",
        functions="real early_lpdf(vector v, real m) {"
        "for (e in v) if (e > 9) return 0; return normal_lpdf(v | m, 1); }",
    ),
    "reads the target": case("target()", "y ~ normal(mu, sigma);\ntarget += -0.5 * target(); // here"),
    "random predictor": case(
        "drawn at random", "y ~ normal(mu * z, sigma);", setup="real z = normal_rng(0, 1); // here"
    ),
}

CASES = FEEDS_ITSELF | SELECTED | NORMALISED_ELSEWHERE | COUNTED_WRONGLY | NOT_BUILT_IN


@pytest.mark.parametrize(("source", "data", "reason"), CASES.values(), ids=CASES)
def test_a_refusal_gives_the_line_and_the_reason(source, data, reason):
    canonical(source, "small.stan")
    line = source[: source.index("// here")].count("\n") + 1
    with pytest.raises(Unreadable) as caught:
        read(source, data)
    place, _, said = str(caught.value).partition("`): ")
    assert place.startswith(f"small.stan, line {line} ("), caught.value
    assert reason in said, caught.value


@pytest.mark.parametrize(
    "model", ["mu ~ normal(0, 1);", "mu ~ normal(0, 0.01 * N);", "for (n in 1:N) mu ~ normal(k[n], 1);"]
)
def test_a_program_of_priors_alone_is_refused(model):
    with pytest.raises(Unreadable, match="gives no data a distribution"):
        read(*small(model))
