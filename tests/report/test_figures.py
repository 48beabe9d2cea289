"""The numbers behind the figures, and that each is drawn."""

import io

import numpy as np
import pytest
from PIL import Image

from ppc_cli.chart import Dots, FigureFormat, Histogram, Lines, Ranges, Rule
from ppc_cli.charts.discrepancies import discrepancy_charts
from ppc_cli.report.figures import rendered
from ppc_cli.run.execute import execute
from ppc_cli.run.job import Options
from ppc_cli.workers import Workers


@pytest.fixture
def charts(project):
    def make(data, y_rep, discrepancies=("max",), fit=None, **config):
        project.write("data.csv", data if isinstance(data, dict) else {"y": data})
        draws = project.draws(y_rep=y_rep, **fit or {})
        job = project.plan({"data": "data.csv", "fit": draws, "discrepancies": list(discrepancies), **config})
        models = execute(job, Options(), Workers()).models
        found = {chart.name: chart for chart in (*discrepancy_charts(models), *models[0].charts)}
        for chart in found.values():
            assert np.asarray(Image.open(io.BytesIO(rendered(chart, FigureFormat())))).std() > 10, chart.name
        return found

    return make


def mark(chart, kind, role=None, panel=0):
    return next(each for each in chart.panels[panel].marks if isinstance(each, kind) and role in (None, each.role))


@pytest.mark.parametrize(
    ("draw", "kinds"),
    [
        (lambda rng, shape: rng.normal(size=shape), {"density"}),
        (lambda rng, shape: rng.poisson(3, shape) * 1.0, {"rootogram"}),
        (lambda rng, shape: rng.normal(size=shape).clip(0), {"ecdf"}),
        (lambda rng, shape: np.full(shape, 2.5), {"ecdf"}),
        (lambda rng, shape: np.zeros(shape), {"bars"}),
        (lambda rng, shape: rng.random(shape) < np.linspace(0, 1, 100), {"bars", "calibration"}),
        (lambda rng, shape: 1 + rng.binomial(3, np.linspace(0, 1, 100), shape), {"bars", "calibration"}),
    ],
    ids=["continuous", "counts as reals", "a point mass", "constant", "all zero", "binary", "categorical"],
)
def test_the_kind_follows_the_values(charts, rng, draw, kinds):
    y, y_rep = draw(rng, 100), draw(rng, (200, 100))
    if (y_rep == y).all():
        y_rep[0, 0] += 1  # replicates that all equal the data are refused
    assert set(charts(y, y_rep)) == {"max", "pit_ecdf-y", *(f"{kind}-y" for kind in kinds)}


def test_a_density_keeps_to_the_bounds(charts, rng):
    line = mark(charts(rng.random(2000), rng.random((100, 2000)))["density-y"], Lines, "observed")
    assert 0 < line.x.min() < line.x.max() < 1
    assert line.y[[0, -1]] == pytest.approx(1, abs=0.25)


def test_an_observed_value_beyond_every_replicate_stays_in_the_figure(charts, rng):
    chart = charts([0.1, 500.0], rng.normal(size=(4000, 2)))["max"]
    assert chart.panels[0].xlim[0] < 0 < mark(chart, Rule).at == 500 < chart.panels[0].xlim[1]
    assert "0 of 4000" in chart.subtitle


def test_a_count_that_few_replicates_hold_is_zero_in_the_others(charts):
    reps = np.tile([0, 0, 1, 2], (200, 1))
    reps[::10] = 3
    chart = charts([0, 1, 2, 3], reps)["rootogram-y"]
    assert (mark(chart, Ranges).middle ** 2).tolist() == pytest.approx([2, 1, 1, 0])
    assert mark(chart, Ranges).upper[3] ** 2 == pytest.approx(4)


def test_cauchy_replicates_leave_the_axes_readable(charts, rng):
    found = charts(rng.normal(size=100), rng.standard_cauchy((1000, 100)), plots=["histograms"])
    assert np.ptp(found["density-y"].panels[0].xlim) < 60
    assert all("beyond the axes" in found[name].note for name in ("density-y", "max", "histograms-y"))


def test_one_huge_count_leaves_few_bins_and_is_still_counted(charts, rng):
    found = charts(np.r_[10**9, rng.poisson(3, 99)], rng.poisson(3, (200, 100)), plots=["histograms"])
    dots = mark(found["rootogram-y"], Dots)
    assert len(dots.x) < 45
    assert (dots.y**2).sum() == pytest.approx(100)
    assert "1 observed value" in found["histograms-y"].note


def test_a_statistic_near_a_lattice_has_no_false_gaps(charts, rng):
    """A mean over a mask mostly has one denominator, and now and then another."""
    means = rng.poisson(80, 4000) / np.where(rng.random(4000) < 0.9, 14, 15)
    heights = mark(charts([5.5, 0], np.column_stack([means, 0 * means]))["max"], Histogram).heights
    peak = heights.argmax()
    assert heights[peak - 4 : peak + 5].min() > heights[peak] / 3


def test_every_kind_is_drawn_by_group(charts, rng):
    data = {"y": rng.integers(1, 7, 90), "g": list("bac") * 30, "x": rng.normal(size=90), "dead": [1, 1, 0] * 30}
    plots = [{"kind": kind, "by": "g"} for kind in ("density", "ecdf", "rootogram", "bars", "pit_ecdf", "miss_rate")]
    plots += [{"kind": kind, "by": "g", "x": "x"} for kind in ("residuals", "intervals")]
    plots += [{"kind": "kaplan_meier", "by": "g", "event": "dead"}, {"kind": "calibration", "by": "g", "ordinal": True}]
    plots += [{"kind": "map", "x": "x", "y": "dead"}, {"kind": "stat2d", "x": "mean", "y": "sd(y) - mu"}, "trace"]
    checks = [{"name": "realized", "stat": "max(y) - mu"}, {"name": "grouped", "stat": "mean(y - mu)", "by": "g"}]
    found = charts(data, rng.integers(1, 7, (200, 90)), checks, {"mu": rng.normal(size=200)}, plots=plots)
    assert len(found) == len(plots) + len(checks) + 3  # and the automatic ones
    assert [panel.title for panel in found["bars-y-by-g"].panels] == ["g = a", "g = b", "g = c"]
    assert mark(found["bars-y-by-g"], Dots).y.tolist() == np.bincount(data["y"][1::3], minlength=7)[1:].tolist()
    assert mark(found["realized"], Rule).direction == "diagonal"
    assert len(found["map-y"].panels) == 9
    assert found["calibration-y-by-g"].panels[0].title == "g = a, y ≤ 1"
