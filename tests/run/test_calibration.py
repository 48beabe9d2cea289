import signal

import numpy as np
import pytest
from scipy import stats


def test_calibrated_p_values_match_the_exact_test_of_a_pivot(project, rng):
    """Skewness does not depend on mu and sigma, so its plain p-value is already uniform. The variance's is 1/2."""
    done = project.run(project.normal(discrepancies=["skewness", "max"], calibrate={"refits": 400}))
    skewness = done.check("skewness")
    assert skewness.p_calibrated == pytest.approx(skewness.p_value, abs=3 * skewness.mcse_calibrated)
    # The maximum is calibrated by its studentised form, which is a pivot too.
    y, normal = done.table("pointwise").observed.to_numpy()[None], rng.normal(size=(20_000, 30))
    studentised = [(each.max(axis=1) - each.mean(axis=1)) / each.std(axis=1) for each in (y, normal)]
    row = done.check("max")
    assert row.p_calibrated == pytest.approx(np.mean(studentised[1] > studentised[0]), abs=3 * row.mcse_calibrated)


def test_refits_resume_after_an_interruption_and_serve_new_checks(project, wait_for):
    config = project.normal(calibrate={"refits": 200, "draws": 1000})
    project.own_cache("undisturbed")
    expected = project.run(config).table()
    fits = project.own_cache() / "fits"
    with project.start("run", "check.yaml") as process:
        wait_for(lambda: fits.exists() and len(list(fits.iterdir())) > 10)
        process.send_signal(signal.SIGINT)
    kept = {path: (path / "manifest.json").stat().st_mtime_ns for path in fits.iterdir()}
    assert len(kept) < 201
    assert project.run(config, "--jobs", 1).table().equals(expected)
    assert project.run(config | {"discrepancies": ["kurtosis"]}).check("kurtosis").p_calibrated > 0
    assert len(list(fits.iterdir())) == 201
    assert kept == {path: (path / "manifest.json").stat().st_mtime_ns for path in kept}


def test_the_default_checks_can_be_calibrated(project):
    done = project.run(project.normal(discrepancies=None, calibrate=True), plots=True)
    assert done.status == 0
    assert done.table().p_calibrated.between(0, 1, inclusive="neither").all()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"fit": "draws.csv"}, "Remove `fit`"),
        ({"define": {"size": "abs(y)"}, "outcomes": {"size": "abs(y_rep)"}}, "no outcome is an input"),
        ({"inputs": {"y": "2 * w"}, "discrepancies": ["max(y - observed(w))"]}, "A refit has no such column"),
    ],
)
def test_a_config_that_cannot_be_calibrated_is_refused_before_the_fit(project, change, reason):
    config = project.normal(calibrate=True)
    project.write("data.csv", {"w" if "inputs" in change else "y": [1.5, 2, 3]})
    project.draws(y_rep=np.ones((2, 3)))
    assert reason in project.refusal(config | change)


def test_large_data_are_calibrated_with_no_second_replicate(project, rng):
    """The mean of half of the rows has a plain score that is too small by the root of 3."""
    y = rng.normal(size=4000)
    y[:2000] += 0.04 - y[:2000].mean() + y[2000:].mean()
    project.write("data.csv", {"y": y})
    fits = project.own_cache() / "fits"
    done = project.run({"data": "data.csv", "model": project.program("normal"), "discrepancies": ["mean(y[1:2000])"]})
    exact = stats.norm.sf(0.04 / y.std() * np.sqrt(1000))
    assert done.check("mean(y[1:2000])").p_calibrated == pytest.approx(exact, abs=0.025)
    assert (done.check("mean(y[1:2000])").p_value > exact + 0.1, len(list(fits.iterdir()))) == (True, 1)
