import numpy as np
import pytest
from scipy import stats

from ppc_cli.stats import curves


def test_density_agrees_with_scipy(rng):
    values, edges = rng.normal(size=500), np.linspace(-2, 2, 401)
    expected = stats.gaussian_kde(values, 0.3 / values.std(ddof=1))((edges[1:] + edges[:-1]) / 2)
    np.testing.assert_allclose(curves.density(values, edges, 0.3, False, False), expected, atol=0.002)


def test_a_bounded_density_keeps_its_height_at_the_bounds(rng):
    found = curves.density(rng.random(200_000), np.linspace(0, 1, 401), 0.05, True, True)
    np.testing.assert_allclose(found, 1, atol=0.03)


def test_kaplan_meier_agrees_with_scipy(rng):
    times, is_event, grid = rng.integers(1, 20, 80) * 1.0, rng.random(80) < 0.7, np.linspace(0, 18, 50)
    expected = stats.ecdf(stats.CensoredData.right_censored(times, ~is_event)).sf.evaluate(grid)
    np.testing.assert_allclose(curves.kaplan_meier(times, is_event, grid), expected)


def test_isotonic_regression_pools_violators_and_ties():
    isotonic = curves.Isotonic(np.array([0.4, 0.1, 0.2, 0.2, 0.3]))
    assert isotonic.fit(np.array([1, 0, 1, 1, 0])) == pytest.approx([0, 2 / 3, 2 / 3, 1])
