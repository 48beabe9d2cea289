import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import inf, nan

from ppc_cli.stats.pvalues import Stack, summarise


def columns(observed, replicated, chains=1):
    observed, replicated = np.atleast_2d(observed).astype(float), np.atleast_2d(replicated).astype(float)
    found = summarise(Stack.compare(observed, replicated), observed, replicated, chains)
    return {name: column[0] for name, column in found.items()}


def test_ties_count_half_as_in_the_paper():
    found = columns(0, [1] * 662 + [0] * 9338)
    assert (found["p_value"], found["p_ge"], found["p_le"]) == pytest.approx((0.5331, 1, 0.9338))


def test_rounding_error_ties_but_real_spread_does_not(rng):
    assert columns(0.3, np.full(200, 0.1 + 0.2))["p_value"] == 0.5
    assert columns(1 / 3, rng.choice([0.3333333333, 0.6666666667], 200))["p_ge"] == 1
    assert columns(1e9 + 0.1, 1e9 + rng.normal(0, 0.01, 200))["p_value"] == 0


def test_infinity_is_an_ordinary_extreme_value():
    found = columns(inf, [inf] * 50 + [1] * 150)
    assert (found["p_value"], found["undefined"]) == (0.125, 0)
    assert np.isnan(found["z"])


def test_undefined_draws_are_counted_and_left_out():
    found = columns(0, [nan] * 100 + [1] * 75 + [-1] * 25)
    assert (found["p_value"], found["draws"], found["undefined"]) == (0.75, 100, 100)
    assert np.isnan(columns(0, [nan] * 101 + [1] * 99)["p_value"])
    assert np.isnan(columns(nan, np.arange(200))["p_value"])


def test_a_realized_discrepancy_pairs_its_draws(rng):
    shared = rng.normal(0, 100, 400)
    assert columns(shared, shared + 1)["p_value"] == 1
    assert columns(shared, shared * (1 + 1e-15))["p_value"] == 0.5


def test_z_is_the_miss_in_standard_deviations(rng):
    assert columns(7, rng.normal(1, 2, 40_000))["z"] == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("stickiness", [1, 10])
def test_mcse_is_the_spread_of_the_p_value_over_runs(rng, stickiness):
    runs = [columns(0.5, np.repeat(rng.normal(size=2000 // stickiness), stickiness), 4) for _ in range(200)]
    assert np.mean([run["mcse"] for run in runs]) == pytest.approx(np.std([run["p_value"] for run in runs]), rel=0.15)


@given(st.integers(0, 10**6), st.integers(-3, 3), st.sampled_from([1e-6, 1, 1e6]), st.sampled_from([0, 1e3]))
def test_p_values_count_draws_and_mirror_under_negation(seed, observed, scale, shift):
    values = np.random.default_rng(seed).integers(-3, 4, 150)
    found = columns((observed + shift) * scale, (values + shift) * scale)
    assert found["p_value"] == pytest.approx(np.mean(values > observed) + np.mean(values == observed) / 2)
    assert columns(-observed, -values)["p_le"] == found["p_ge"]
