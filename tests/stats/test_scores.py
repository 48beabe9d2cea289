"""Calibration without refits, on posteriors that are known exactly."""

import numpy as np
import pytest
from scipy import signal, special, stats

from ppc_cli.stats import shapes
from ppc_cli.stats.adjust import Member, adjust_family
from ppc_cli.stats.pairs import calibrated, shrinkage, shrinkage_by_regression
from ppc_cli.stats.scores import ManyScores, of_one, of_several


def residuals(rng, shape, share, draws=400, memory=0.0):
    """Standard normal in every draw, with this share of their variance fixed by the data."""
    noise = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(draws + 200, *shape)), axis=0)
    return np.sqrt(share) * rng.normal(size=shape) + np.sqrt(1 - share) * noise[200:]


def many(scores):
    collected = ManyScores(*scores.shape)
    for block in np.array_split(scores, 3):
        collected.add(block)
    return collected.score(2)


FORMS = {
    "one": lambda *args, **more: of_one(residuals(args[0], (), *args[1:], **more), 2),
    "several": lambda *args, **more: of_several(residuals(args[0], (4,), *args[1:], **more), 2, favours_first=True),
    "many": lambda *args, **more: many(residuals(args[0], (30,), *args[1:], **more)),
}


def test_skewness_and_kurtosis_match_scipy(rng):
    values = rng.gamma(3, size=(5, 60))
    np.testing.assert_allclose(shapes.skewness(values), stats.skewtest(values, axis=1).statistic)
    np.testing.assert_allclose(shapes.kurtosis(values), stats.kurtosistest(values, axis=1).statistic)


@pytest.mark.parametrize("count", [12, 200])
@pytest.mark.parametrize("name", ["dispersion", "skewness", "kurtosis", "outlier", "correlation", "zeros"])
def test_each_statistic_has_a_normal_upper_tail(rng, name, count):
    values = rng.normal(size=(20_000, count))
    chance = np.broadcast_to(np.linspace(0.02, 0.6, count), values.shape)
    args = {"correlation": (values, np.arange(count) ** 2), "zeros": (special.ndtr(values) < chance, chance)}
    scores = getattr(shapes, name)(*args.get(name, (values,)))
    assert np.mean(scores > special.ndtri(0.95)) == pytest.approx(0.05, abs=0.015)
    assert np.mean(scores > special.ndtri(0.995)) < 0.008


@pytest.mark.parametrize("share", [0.95, 0.4])
@pytest.mark.parametrize("form", FORMS)
def test_calibrated_p_values_have_their_level_however_much_the_fit_absorbs(rng, form, share):
    found = [FORMS[form](rng, share) for _ in range(500)]
    assert 0.055 < np.mean([each.p_calibrated < 0.1 for each in found]) < 0.13
    if share < 0.5:
        assert np.mean([each.p_value < 0.1 for each in found]) < 0.02


@pytest.mark.parametrize("form", FORMS)
def test_slow_chains_raise_no_false_alarms(rng, form):
    assert np.mean([FORMS[form](rng, 0.4, memory=0.95).p_calibrated < 0.05 for _ in range(300)]) < 0.07


@pytest.mark.parametrize("form", FORMS)
def test_what_the_model_fits_is_recognised(rng, form):
    assert [FORMS[form](rng, share, draws=4000).is_fitted for share in (0, 0.5)] == [True, False]


def test_the_monte_carlo_error_is_the_spread_over_seeds(rng):
    found = [of_one(1 + 0.7 * rng.normal(size=500), 2) for _ in range(200)]
    for value, error in (("p_value", "mcse"), ("p_calibrated", "mcse_calibrated")):
        spread = np.std([getattr(each, value) for each in found])
        assert np.mean([getattr(each, error) for each in found]) == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize("is_realized", [False, True])
@pytest.mark.parametrize("rows", [2, 5])
def test_two_replicates_give_the_closed_form_for_one_row_of_a_normal_mean(rng, rows, is_realized):
    # y[1] - mean(y) has the variance 1 - 1/n, and its plain p-value takes that to be 1 + 1/n.
    y = np.r_[1.5, np.zeros(rows - 1)]
    mu = rng.normal(y.mean(), rows**-0.5, (1, 20_000))
    shift = mu if is_realized else np.zeros((1, 1))
    first, second = (rng.normal(mu) - shift for _ in range(2))
    plain = np.mean(first > y[0] - shift, axis=1)
    p_value, _ = calibrated(plain, np.zeros(1), np.array([20_000]), shrinkage(y[0] - shift, first, second))
    assert p_value[0] == pytest.approx(stats.norm.sf((y[0] - y.mean()) / np.sqrt(1 - 1 / rows)), abs=0.012)


def test_the_mean_is_fitted_by_construction_and_ties_keep_the_plain_p_value(rng):
    mu = rng.normal(size=(1, 4000))
    assert shrinkage(np.zeros((1, 1)), rng.normal(mu), rng.normal(mu)).is_fitted.all()
    assert shrinkage(np.zeros((1, 1)), 1.0 * (rng.normal(mu) > 1), 1.0 * (rng.normal(mu) > 1)).share == 1


def test_each_discrepancy_weighs_the_same_in_a_family_with_no_replicates():
    one, several = adjust_family([Member(np.array(p), None, False) for p in ([0.01], [0.001, 0.5, 0.9])])
    np.testing.assert_allclose([one[0], several[0]], [1 - 0.99**2, 1 - 0.999**6])


def test_a_regression_on_the_parameters_gives_the_share_that_a_second_replicate_does(rng):
    """For a normal mean, the share is 1 - f for the mean of a share f of the rows, over 1 + f."""
    parts = np.array([0.02, 0.25, 0.5, 1])
    mu = rng.normal(size=4000)
    first, second = (mu + rng.normal(size=(4, 4000)) / np.sqrt(parts)[:, None] for _ in range(2))
    by_pairs = shrinkage(np.zeros((4, 1)), first, second)
    found = shrinkage_by_regression(np.exp(first), np.column_stack([mu, rng.normal(size=4000)]), np.full(4, 4000))
    for each in (by_pairs, found):
        assert (abs(each.share - (1 - parts) / (1 + parts)) < 3.5 * each.error).all()
        assert each.is_fitted.tolist() == [False, False, False, True]
    assert (found.error < 0.03).all()
