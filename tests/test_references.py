"""Closed forms and published values, through real CmdStan."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

ASYMMETRY = {"name": "asymmetry", "stat": "abs(sort(y)[61] - mu) - abs(sort(y)[6] - mu)"}


def example(project, name, *args, **options):
    done = project.run(project.root / "configs" / f"{name}.yaml", *args, **options)
    assert done.status == 0, done.stderr
    for model in done.result["models"]:
        assert model["health"]["rhat"] < 1.02
        assert model["health"]["ess_bulk"] > 400
        assert model["health"]["divergences"] == 0
    return done


def test_switches(project):
    project.write("data.csv", {"y": list("11000001111100000000")})
    config = {"data": "data.csv", "model": project.program("bernoulli"), "discrepancies": ["switches"]}
    row = project.run(config | {"sampler": {"draws": 10_000}}).check("switches")
    assert (row.observed, row.p_ge, row.p_le) == approx((3, 0.98297, 0.02865), abs=0.003)


def test_newcomb(project, reference):
    config = {"data": str(reference / "newcomb.csv"), "model": project.program("normal")}
    done = project.run(config | {"discrepancies": ["var", "min", ASYMMETRY], "sampler": {"draws": 5000}})
    assert (done.check("var").observed, done.check("var").p_value) == approx((115.462, 0.5), abs=0.012)
    assert done.check("asymmetry").p_value == approx(0.210, abs=0.01)
    assert (done.status, done.check("min").verdict) == (1, "misfit")


def test_newcomb_calibrated(project, reference):
    config = {"data": str(reference / "newcomb.csv"), "model": project.program("normal"), "sampler": {"draws": 20_000}}
    row = project.run(config | {"discrepancies": [ASYMMETRY], "calibrate": {"refits": 4000}}).check("asymmetry")
    assert row.p_calibrated == approx(0.058, abs=0.014)
    assert 0.003 < row.mcse_calibrated < 0.006


def test_table1(project):
    done = example(project, "table1", "--set", "sampler.draws=10000", plots=True)
    assert done.check("minimum").p_le == approx(0.2229, abs=0.007)
    assert done.check("maximum").p_ge == approx(0.0643, abs=0.004)
    means = done.table("parameters").set_index("name")["mean"]
    assert means[["y_hat[1]", "y_hat_minus_2s[1]", "y_hat_plus_2s[12]"]].tolist() == approx(
        [1.01, -3.37, 12.42], abs=0.03
    )
    x = np.array([1, 2, 3, 4, 3, 5, 4, 6, 5, 7, 5, 9])
    leverage = 1 / 12 + (x - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)
    pointwise = done.table("pointwise")
    half_width = stats.norm.ppf(0.975) * 2.19362 * np.sqrt(1 + leverage)
    np.testing.assert_allclose((pointwise.rep_upper - pointwise.rep_lower) / 2, half_width, rtol=0.02)
    assert {"minimum.png", "maximum.png", "intervals-y.png"} <= set(done.figures)


def test_whitethroat(project, reference):
    done = example(project, "whitethroat", "--data", reference / "wildflowerfields.csv")
    age, zeros, q90 = map(done.check, ("age_of_best_fields", "zeros", "q90"))
    assert (age.observed, zeros.observed, q90.observed) == approx((4.4, 0.4705882, 2))
    # The statistic has few values, so its median jumps between them. The published one must halve the replicates.
    replicated = done.table("statistics").query("discrepancy == 'age_of_best_fields'").replicated
    assert (age.p_ge, (replicated <= 4.7143).mean()) == approx((0.78, 0.5), abs=0.03)
    assert (zeros.p_ge, zeros.p_le, q90.p_ge, q90.p_le) == approx((0.90, 0.13, 1, 0.42), abs=0.035)
    assert q90.verdict == "ok"


def test_wages(project, reference):
    table = example(project, "wages", "--data", reference / "nlsy79_black_men.csv").table()
    growth = table[(table.model == "intercepts") & table.discrepancy.str.startswith("growth_p")]
    assert growth.observed.tolist() == approx([0.1002, 0.3763, 0.5433], abs=1e-4)
    assert growth.p_value.tolist() == [approx(0.9995, abs=0.003), approx(0.04, abs=0.025), approx(0.0003, abs=0.003)]


def test_mortality(project, reference):
    done = example(project, "mortality", "--data", reference / "nhanes_person_years.csv")
    ratio, smoking = done.check("log_odds_ratio"), [done.check(f"csd_smoking_{pair}") for pair in ("1v0", "2v0", "2v1")]
    assert (ratio.observed, ratio.p_value) == (approx(-1.25004, abs=1e-5), approx(0.5, abs=0.04))
    assert [row.observed for row in smoking] == approx([1.3542, 2.2512, 1.6624], abs=1e-4)
    assert [row.p_value for row in smoking] == approx([0.86, 0.39, 0.10], abs=0.035)
    assert done.check("double_classifications").p_le == approx(0.86, abs=0.1)
    assert done.table("parameters").set_index("name")["mean"]["rho"] == approx(-0.5, abs=0.1)


def test_roaches(project, reference):
    inputs = {"X": "cbind(roach1, treatment, senior)", "log_exposure": "log(exposure2)"}
    models = {"poisson": "poisson", "negative_binomial": "negative_binomial"}
    done = project.run(
        {"data": str(reference / "roaches.csv"), "inputs": inputs, "models": models, "discrepancies": ["zeros"]}
    )
    zeros = done.table()
    assert zeros.observed.tolist() == approx([0.3588] * 2, abs=1e-4)
    assert zeros.rep_mean.tolist() == [approx(0.0007, abs=0.0002), approx(0.34, abs=0.015)]
    assert (done.status, *zeros.verdict) == (1, "misfit", "ok")
    assert "the data have more zeros than the model predicts" in done.stdout


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("whitethroat", {"histograms-bp", "map-bp", "rootogram-bp", "zeros"}),
        ("mortality", {"miss_rate-outcome", "cell_chi_square", "calibration-outcome"}),
        ("wages", {"growth_p10", "spread", "slopes-density-log_wage"}),
        ("habitat", {"prior-pairs_per_field", "sensitivity", "holdout-rootogram-bp"}),
        ("weather", {"switches_rain", "asymmetry_wind"}),
    ],
)
def test_the_examples_pass_on_their_simulated_data(project, name, figures):
    assert {f"{figure}.png" for figure in figures} <= set(example(project, name, plots=True).figures)
