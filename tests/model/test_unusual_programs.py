"""Programs that are written in unusual ways: the right rows are read, and the replicates are valid Stan."""

import numpy as np
import pytest

from ppc_cli.model.reading.likelihood import read_likelihood
from ppc_cli.model.stan.parser import parse

from .form import COUNT, POSITIVE, REAL
from .small import read, small

PLAIN = "y ~ normal(mu, sigma);"


def case(model, observed=None, **more):
    return *small(model, **more), {"y": REAL} if observed is None else observed


NAMES = {
    "local y_rep": case("vector[N] y_rep = mu + x; y ~ normal(y_rep, sigma);"),
    "local log_lik": case("real log_lik = mu; y ~ normal(log_lik, sigma);"),
    "input log_lik": case("y ~ normal(log_lik + mu, sigma);", data={"real log_lik": 0.0}),
    "counters": case("for (i in 1:2) for (j in 1:2) y[2 * i + j - 2:2 * i + j - 2] ~ normal(mu, sigma);"),
    "generated like a local": case("real m = mu; y ~ normal(m, 1);", generated="real m = 2 * mu; int i = 1;"),
    "one name, two types": case(
        "{ real m = mu; y ~ normal(m, 1); } { vector[N] m = mu + x; t ~ lognormal(m, 1); }", {"y": REAL, "t": POSITIVE}
    ),
    "two types in a function": case(
        "both_lp(y, t, mu);",
        {"y": REAL, "t": POSITIVE},
        functions="void both_lp(vector a, vector b, real c) {"
        "{ vector[4] m = c + [1, 2, 3, 4]'; a ~ normal(m, 1); } { real m = c; b ~ lognormal(m, 1); } }",
    ),
    "arguments swapped": case(
        "target += f(y, x, mu);", functions="real f(vector x, vector y, real m) { return normal_lpdf(x | m * y, 1); }"
    ),
    "a helper's name": case(
        "k ~ neg_binomial_2(sigma, p);", {"k": COUNT}, functions="int gamma_poisson_rng(real a, real b) { return 1; }"
    ),
    "a helper's variable": case("y ~ normal(share(mu), sigma) T[-2, ];", functions="real share(real a) { return a; }"),
    "a parameter of the table": case(
        "k ~ poisson(rate(mu) + t) T[, 9];", {"k": COUNT}, functions="real rate(real a) { return exp(a); }"
    ),
    "named T": case("for (n in 1:T) y[n] ~ normal(mu, sigma) T[-T, ];", data={"int T": 4}),
}

SYNTAX = {
    "several in one declaration": case("real a = mu, b = sigma; y ~ normal(a, b);"),
    "empty statements": case(f";; {{}} {PLAIN};"),
    "comments": case("y /* ~ cauchy(0, 1); */ ~ normal(mu, // } \n sigma);"),
    "strings": case(f'print("y ~ cauchy(0, 1); // }}", mu); {PLAIN}'),
    "literals": case("y ~ normal(1_0 * mu + 1.e0 - .5E+1, 2. * sigma);"),
    "offset and multiplier": case("y ~ normal(m, 1);", parameters=["real<offset=(N > 2 ? 1 : 0), multiplier=2> m"]),
    "tuple parameter": case("y ~ normal(both.1, both.2);", parameters=["tuple(vector[N], real<lower=0>) both"]),
    "tuple of a function": case(
        "y ~ normal(f(mu, x).1, sigma);", functions="tuple(vector, real) f(real a, vector b) { return (a + b, a); }"
    ),
    "tuple sized by a local": case("int m = N; tuple(vector[m], real) both = (mu + x, sigma); y ~ normal(both.1, 1);"),
    "unpacked": case("vector[N] m; real s; (m, s) = (mu + x, sigma); y ~ normal(m, s);"),
    "array of tuples": case(
        "for (n in 1:N) y[n] ~ normal(both[n].1, both[n].2);", parameters=["array[N] tuple(real, real) both"]
    ),
    "complex": case("complex z = mu + 2i; y ~ normal(get_real(z * z), sigma);"),
    "declared ahead": case(
        "y ~ normal(f(mu, 2), sigma);",
        functions="real f(real a, int n); real f(real a, int n) { return n ? f(a, n - 1) : a; }",
    ),
    "overloads": case(
        "y ~ own(mu + x);",
        functions="real own_lpdf(real v, real m) { return -abs(v); }"
        "real own_lpdf(vector v, vector m) { return normal_lpdf(v | m, 1); }",
    ),
    "ODE": case(
        "y ~ normal(ode_rk45(f, [mu]', 0, {1.0, 2, 3, 4}, p)[:, 1], sigma);",
        functions="vector f(real time, vector s, real a) { return -a * s; }",
    ),
    "matrix's entries": case("for (v in Y) v ~ normal(mu, sigma);", {"Y": np.append(REAL, POSITIVE)}),
    "each vector of a local": case("array[2] vector[2] z = {y[1:2], y[3:4]}; for (v in z) v ~ normal(mu, sigma);"),
    "each entry in a function": case(
        "y ~ own(mu);",
        functions="real own_lpdf(vector v, real m) {"
        "real lp = 0; for (e in v) lp += normal_lpdf(e | m, 1); return lp; }",
    ),
    "transposed mean": case("for (n in 1:N) y[n] ~ normal((x')[n] * mu, sigma);"),
    "transposed": case("y' ~ normal(mu + x', sigma);"),
    "row of a matrix": case("(Y')[2] ~ normal(mu, sigma);", {"Y": POSITIVE}),
    "real of an int": case("to_vector(k) ~ normal(mu, sigma);", {"k": COUNT}),
    "list of outcomes": case(
        "for (n in 1:N) [y[n], t[n]] ~ multi_normal([mu, mu], [[1, p], [p, 1]]);", {"y": REAL, "t": POSITIVE}
    ),
    "jacobian": case("y ~ normal(mu, s);", derived="real s = exp(mu); jacobian += mu;"),
}

ROWS = {
    "with an empty part": case(f"{PLAIN} none ~ normal(mu, 1);"),
    "with no censored rows": case(f"{PLAIN} target += normal_lccdf(none | mu, sigma);"),
    "with no missing rows": case("append_row(y, holes) ~ normal(mu, sigma);", parameters=["vector[0] holes"]),
    "integer division": case("y[1:(N + 3) / 2] ~ normal(mu, sigma);", {"y": REAL[:3]}),
    "real division": case("for (n in 1:N) if (fmin(n, 3) / 2 > 1) y[n] ~ normal(mu, sigma);", {"y": REAL[2:]}),
    "promoted branch": case("for (n in 1:N) if ((n > 0 ? n : 0.5) / 2 > 1) y[n] ~ normal(mu, 1);", {"y": REAL[2:]}),
    "held out": case("for (n in 1:N) target += (1 - flag[n]) * normal_lpdf(y[n] | mu, 1);", {"y": REAL[::2]}),
    "index changed later": case(
        "int at = 1; for (n in 1:2) { real v = y[at]; at += 2; v ~ normal(mu, 1); }", {"y": REAL[::2]}
    ),
    "copy partly replaced": case("z ~ normal(mu, sigma);", {"y": REAL[1:]}, setup="vector[N] z = y; z[1] = 0;"),
    "a matrix, row by row": case(
        "int seen = 0; for (v in Y) { seen += 1; if (seen <= 3) v ~ normal(mu, 1); }", {"Y": [*REAL[:2], POSITIVE[0]]}
    ),
    "a break from a matrix's row": case("for (v in Y) { v ~ normal(mu, 1); break; }", {"Y": REAL}),
    "inner break": case(
        "for (n in 1:N) for (c in 1:2) { if (c > group[n]) break; Y[n, c] ~ normal(mu, 1); }",
        {"Y": np.append(REAL, POSITIVE[2:])},
    ),
    "not a number": case(
        "for (n in 1:N) { if (is_nan(y[n])) continue; y[n] ~ normal(mu, 1); }",
        {"y": [1, 2, 3]},
        data={"vector[N] y": np.array([1, np.nan, 2, 3])},
    ),
    "missing in the first branch": case(
        "for (n in 1:N) if (y[n] == -9) {} else y[n] ~ normal(mu, 1);",
        {"y": [1, 2, 3]},
        data={"vector[N] y": np.array([1.0, -9, 2, 3])},
    ),
    "prior scaled by the data": case(f"mu ~ normal(mean(y), 2 * sd(y)); sigma ~ exponential(1 / sd(y)); {PLAIN}"),
    "prior scaled by logs": case(
        "mu ~ normal(mean(z), sd(z)); t ~ lognormal(mu, 1);", {"t": POSITIVE}, setup="vector[N] z = log(t);"
    ),
    "prior of Jeffreys": case(f"target += -log(sigma); {PLAIN}"),
    "constant Jacobian": case("log(t) ~ normal(mu, sigma); target += -sum(log(t));", {"t": POSITIVE}),
    "mediator": case("y ~ normal(mu * t, sigma); t ~ lognormal(p * x, 1);", {"y": REAL, "t": POSITIVE}),
    "total of the same row": case(
        "k ~ binomial(total, p);", {"k": COUNT}, setup="array[N] int total; for (n in 1:N) total[n] = k[n] + flag[n];"
    ),
    "random numbers elsewhere": case(PLAIN, setup="real z = normal_rng(0, 1);", generated="real w = z;"),
}

CASES = NAMES | SYNTAX | ROWS


@pytest.mark.parametrize(("source", "data", "observed"), CASES.values(), ids=CASES)
def test_the_observations_are_found_and_their_replicates_are_valid_stan(source, data, observed):
    found = read(source, data)
    assert {name: each.values.tolist() for name, each in found.items()} == {
        name: list(values) for name, values in observed.items()
    }
    assert not any(each.is_lagged for each in found.values())


@pytest.mark.parametrize(
    "model",
    [
        "for (n in 2:N) k[n] ~ poisson(p * k[n - 1] + 1);",
        "for (n in 2:N) k[n] ~ binomial(k[n - 1] + 3, p);",
        "for (n in 1:N - 1) k[n] ~ poisson(p * k[n + 1] + 1);",
        "for (n in 2:N) { real m; if (k[n - 1] > 0) m = p; else m = sigma; k[n] ~ poisson(m); }",
        "vector[N] m = rep_vector(p, N); for (n in 2:N) if (k[n - 1] > 1) m[n] = sigma; k ~ poisson(m);",
        "for (n in 1:N) y[n] ~ normal(mu * k[n], 1); for (n in 2:N) k[n] ~ poisson(p * k[n - 1] + 1);",
        "array[N] int left; left[1] = 9; for (n in 2:N) left[n] = left[n - 1] - k[n - 1]; k ~ binomial(left, p);",
        "for (n in 2:N) k[n] ~ poisson(p + mean(k[:n - 1]));",
    ],
)
def test_a_dependence_on_earlier_values_is_known_as_a_lag(model):
    assert read(*small(model))["k"].is_lagged


@pytest.mark.parametrize(
    "term",
    [
        "target += flag[n] * log(q[1]) + (1 - flag[n]) * log(q[2]);",
        "if (flag[n]) target += log(q[1]); else target += log(q[2]);",
        "target += log(q[flag[n]]);",
    ],
)
def test_data_that_are_scored_by_hand_beside_an_outcome_are_said_to_be_unchecked(term):
    source, _ = small(f"{PLAIN} for (n in 1:N) {term}", parameters=["simplex[2] q"])
    notes = read_likelihood(parse(source, "small.stan")).notes
    assert any("`flag` is not checked" in note for note in notes)
