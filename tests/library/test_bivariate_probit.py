from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from ppc_cli.files import shipped

HERE = Path(__file__).parent
LIMITS = [-6, -3.5, -2, -0.3, 0, 1, 2.1, 5]
CORRELATIONS = [-0.9999, -0.99, -0.9, -0.5, -0.05, 0, 0.3, 0.75, 0.97, 0.999]


def log_corner(a, b, rho):
    """log P(Z1 < a, Z2 < b), summed over Z1 in logs: scipy's cdf has only absolute accuracy."""
    step = np.linspace(-18, 4, 100_001)
    z = a - np.exp(step)
    terms = stats.norm.logpdf(z) + special.log_ndtr((b - rho * z) / np.sqrt(1 - rho**2)) + step
    return special.logsumexp(terms) + np.log(step[1] - step[0])


def with_library_functions():
    functions = (shipped("stan") / "bivariate_probit.stan").read_text().partition("\ndata {")[0]
    return f"{functions}\n{(HERE / 'quadrants.stan').read_text()}"


@pytest.mark.parametrize("rho", CORRELATIONS)
def test_probabilities_match_scipy(project, rho):
    a, b = np.transpose(list(product(LIMITS, LIMITS)))
    project.write("data.csv", {"y": a, "a": a, "b": b, "correlation": rho})
    done = project.run(
        {
            "data": "data.csv",
            "model": project.write("quadrants.stan", with_library_functions()).name,
            "discrepancies": [{"stat": "max(y)", "gate": False}],
            "sampler": {"chains": 1, "draws": 20},
        }
    )
    found = done.table("parameters").set_index("name")["median"]
    found.index = found.index.str.replace(" ", "")
    for n, (column, sign) in product(range(len(a)), [(1, 1), (2, -1)]):
        ours, r = found[f"log_p[{n + 1},{column}]"], sign * rho
        case = (a[n], sign * b[n], r)
        expected = stats.multivariate_normal.cdf([a[n], sign * b[n]], cov=[[1, r], [r, 1]])
        assert np.exp(ours) == pytest.approx(expected, abs=1e-6), case
        assert ours == pytest.approx(log_corner(*case), abs=1e-3, rel=1e-4), case


def fit(project, rho, rows, checks, **inputs):
    rng = np.random.default_rng(1)
    x = rng.integers(20, 60, rows)
    errors = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], rows, method="cholesky")
    first, second = -2 + 0.04 * x + errors[:, 0] > 0, 0.6 - 0.03 * x + errors[:, 1] > 0
    project.write("data.csv", {"x": x, "y1": first.astype(int), "y2": second.astype(int)})
    done = project.run(
        {
            "data": "data.csv",
            "model": "bivariate_probit",
            "inputs": {"X": "cbind(x)"} | inputs,
            "discrepancies": [check | {"gate": False} for check in checks],
            "sampler": {"chains": 2, "warmup": 500, "draws": 400},
        }
    )
    assert done.status == 0, done.stderr
    return done


@pytest.mark.parametrize("rho", [-0.7, 0.4, 0.97])
def test_recovers_parameters_and_replicates_all_four_cells(project, rho):
    cells = "c(sum(y1 & y2), sum(y1 > y2), sum(y1 < y2), sum(y1 + y2 == 0))"
    done = fit(project, rho, 2000, [{"name": "cells", "stat": cells}])
    found = done.table("parameters").set_index("name")
    truth = {"intercept1": -2, "beta1[1]": 0.04, "intercept2": 0.6, "beta2[1]": -0.03, "rho": rho}
    for name, value in truth.items():
        assert abs(found["mean"][name] - value) < 3.5 * found.sd[name] < abs(value), name
    assert done.table().p_value.between(0.2, 0.8).all()


def test_replicates_can_have_both_outcomes_when_no_row_does(project):
    project.write("data.csv", {"y1": [1] * 10 + [0] * 90, "y2": [0] * 90 + [1] * 10})
    checks = [{"name": "both", "stat": "sum(y1 & y2)"}]
    both = project.run({"data": "data.csv", "model": "bivariate_probit", "discrepancies": checks}).check("both")
    assert both.observed == 0
    assert 0.3 < both.p_le < 0.9


def test_log_lik_matches_scipy(project):
    checks = [{"name": "error", "python": f"{HERE / 'likelihoods.py'}:bivariate_log_lik_error"}]
    assert fit(project, 0.5, 100, checks).check("error").observed < 1e-4
