import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from ppc_cli.stats.health import diagnose, ess_mean


@pytest.mark.parametrize("shape", [(4, 1000), (2, 101), (3, 40)])
@pytest.mark.parametrize("stickiness", [-0.5, 0, 0.9])
@pytest.mark.parametrize("change", [np.exp, np.round, lambda draws: draws + np.arange(len(draws))[:, None]])
def test_agrees_with_arviz(rng, shape, stickiness, change):
    draws = change(lfilter([1], [1, -stickiness], rng.normal(size=shape)))
    expected = [
        array_stats.rhat(draws, method="rank"),
        array_stats.ess(draws, method="bulk"),
        array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
        array_stats.ess(draws, method="mean"),
    ]
    np.testing.assert_allclose(np.ravel([*diagnose(draws[None]), ess_mean(draws[None])]), expected, rtol=2e-3)


@pytest.mark.parametrize("value", [1, np.nan])
def test_degenerate_draws_have_no_diagnostics(value):
    assert np.isnan(diagnose(np.full((1, 4, 100), value, float))).all()
