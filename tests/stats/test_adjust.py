import numpy as np
import pytest

from ppc_cli.stats.adjust import adjust, adjust_by_gate, extremity
from ppc_cli.stats.calibration import calibrate, combine
from ppc_cli.stats.pvalues import Stack

SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "tied": lambda rng, shape: rng.poisson(0.5, shape) * 1.0,
    "infinite": lambda rng, shape: np.where(rng.random(shape) < 0.1, np.inf, rng.normal(size=shape)),
    "half undefined": lambda rng, shape: np.where(rng.random(shape) < 0.5, np.nan, rng.normal(size=shape)),
}


def scores(values, tail="both"):
    return extremity(Stack.of(values), ~np.isnan(values[:, 0]), tail)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_correct_model_fails_about_alpha_of_the_time(rng, shape):
    def fails():
        family = [scores(SHAPES[shape](rng, (groups, 401))) for groups in (1, 1, 15)]
        return (np.concatenate(adjust(family)) <= 0.05).any()

    assert 0.015 < np.mean([fails() for _ in range(600)]) < 0.07


def test_one_check_keeps_its_own_two_sided_p_value():
    (adjusted,) = adjust([scores(np.r_[989.5, np.arange(999.0)][None])])
    assert adjusted == pytest.approx([2 * 10 / 1000])


def test_one_shifted_group_among_500_is_found(rng):
    values = rng.normal(size=(500, 4001))
    values[123, 0] = 5
    assert np.flatnonzero(adjust([scores(values)])[0] <= 0.05).tolist() == [123]


def test_many_groups_do_not_hide_another_discrepancy(rng):
    single = np.r_[3.0, rng.normal(size=4000)][None]
    assert adjust([scores(single), scores(rng.standard_cauchy((500, 4001)))])[0] < 0.02


def test_checks_without_a_gate_leave_the_gating_ones_alone(rng):
    family = [scores(rng.normal(size=(1, 1001))) for _ in range(6)]
    mixed = adjust_by_gate(family, [True, True] + [False] * 4)
    np.testing.assert_array_equal(mixed[:2], adjust(family[:2]))
    np.testing.assert_array_equal(mixed[2:], adjust(family)[2:])


def test_a_one_sided_check_ignores_its_other_tail(rng):
    low = np.r_[-6, rng.normal(size=1000)][None]
    assert adjust([scores(low, "upper")])[0] == 1
    assert adjust([scores(low, "lower")])[0] < 0.01


def test_a_calibrated_p_value_is_a_position_among_the_refits():
    refits = np.tile(np.arange(1, 100) / 100, (2, 1))
    found = calibrate(np.array([0.1, 0]), np.zeros(2), refits, 200, "both")
    assert found.p_value == pytest.approx([(9 + 0.5 + 0.5) / 100, 0.5 / 100])
    assert found.mcse[0] == pytest.approx(np.sqrt(0.1 * 0.9 / 99))


def test_alpha_is_split_between_the_calibrated_and_the_plain_p_value():
    assert combine(np.array([0.04, 0.5, 0.9]), np.array([0.3, 0.001, 0.9])) == pytest.approx([0.05, 0.005, 1])
