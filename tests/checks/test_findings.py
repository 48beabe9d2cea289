"""The default verdict names the fault, in the user's own terms, and passes right models of every shape."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import signal

ROWS = 240
QUICK = {"chains": 2, "warmup": 300, "draws": 500}


@pytest.fixture
def d(rng):
    columns = {"dose": rng.uniform(-1, 1, ROWS), "age": rng.normal(size=ROWS), "site": rng.permutation(ROWS) % 24}
    return pd.DataFrame(columns)


def run(project, data, y, model="linear", *args, inputs=None, plots=False, **more):
    project.write("data.csv", dict(data.assign(response=y)))
    inputs = {"y": "response", "X": "cbind(dose, age)", **(inputs or {})}
    return project.run(
        {"data": "data.csv", "model": model, "inputs": inputs, "sampler": QUICK, **more}, *args, plots=plots
    )


def findings(done):
    found = done.result["models"][0]["findings"]
    assert done.status == any(each["gate"] for each in found), done.stderr
    return found


def by_site(rng, d, sd=1.0):
    return rng.normal(0, sd, 24)[d.site]


GROUPED = {"group": "index(site)"}
FAULTS = {
    "curve": (["dose"], "linear", {}, lambda rng, d: rng.normal(np.sin(7 * d.dose))),
    "interaction": (["dose", "age"], "linear", {}, lambda rng, d: rng.normal(d.dose * d.age)),
    "unequal_variance": (["dose"], "linear", {}, lambda rng, d: rng.normal(0, np.exp(0.7 * d.dose))),
    "skew": ([], "linear", {}, lambda rng, d: rng.gamma(3, size=ROWS)),
    "tails": ([], "linear", {}, lambda rng, d: rng.permutation(np.r_[(t := rng.standard_t(2.5, ROWS // 2)), -t])),
    "overdispersion": (
        [],
        "poisson",
        GROUPED,
        lambda rng, d: rng.poisson(np.exp(3 + by_site(rng, d, 0.3)) * rng.gamma(8, 1 / 8, ROWS)),
    ),
    "underdispersion": ([], "poisson", {}, lambda rng, d: rng.binomial(10, 0.6, ROWS)),
    "zeros": ([], "poisson", {}, lambda rng, d: rng.poisson(4, ROWS) * (rng.random(ROWS) > 0.1)),
    "offset": (["area"], "poisson", {"log_exposure": "log(area)"}, lambda rng, d: rng.poisson(5 * d.area**0.7)),
    "varying_slopes": (
        ["age", "site"],
        "linear",
        GROUPED,
        lambda rng, d: rng.normal(by_site(rng, d) + by_site(rng, d, 0.7) * d.age),
    ),
    "odd_group": (["site"], "linear", GROUPED, lambda rng, d: rng.normal(by_site(rng, d, 0.5) + 6 * (d.site == 7))),
    "group_confounding": (
        ["age", "site"],
        "linear",
        GROUPED,
        lambda rng, d: rng.normal(5 * d.groupby("site").age.transform("mean") + by_site(rng, d, 0.5)),
    ),
    "autocorrelation": (
        ["day"],
        "linear",
        {"X": "cbind(day)"},
        lambda rng, d: signal.lfilter([1], [1, -0.6], rng.normal(size=ROWS))[d.day],
    ),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_each_fault_is_the_first_finding_and_has_a_figure(project, rng, d, cause):
    columns, model, inputs, simulate = FAULTS[cause]
    d = d.assign(area=rng.lognormal(0, 0.7, ROWS), day=rng.permutation(ROWS))
    done = run(project, d, simulate(rng, d), model, inputs=inputs, plots=True)
    first = findings(done)[0]
    assert (done.status, first["cause"], first["columns"], first["gate"]) == (1, cause, columns, True)
    assert all(f"`{column}`" in first["text"] for column in columns or ["response"])
    assert first["text"] in done.stdout.splitlines()[1]
    assert f"{'-'.join(['finding', cause, *columns])}.png" in done.figures


def test_a_finding_gives_the_size_of_the_fault_and_the_line_that_accepts_it(project, rng, d):
    y = rng.normal(0, np.where(d.dose > 1 / 3, 3, np.where(d.dose > -1 / 3, 2, 1)))
    (found,) = findings(run(project, d, y))
    assert found["text"].startswith("The spread grows with `dose`: ")
    assert 2.3 < float(found["text"].split(": ")[1].split()[0]) < 3.7
    key, _, names = found["accept"].partition(": ")
    done = run(project, d, y, **{key: json.loads(names)})
    assert (done.status, [(each["cause"], each["gate"]) for each in findings(done)]) == (
        0,
        [("unequal_variance", False)],
    )
    assert "Did you mean `unequal_variance`" in run(project, d, y, accept="unequal_varience").stderr


def test_a_steadily_rising_curve_is_found_although_the_predictor_orders_like_the_outcome(project, d):
    assert findings(run(project, d, np.exp(2 * d.dose), inputs={"X": "cbind(dose)"}))[0]["cause"] == "curve"


def test_a_curve_is_found_in_a_predictor_that_shares_a_column_with_the_outcome(project, rng, d):
    d["area"] = rng.uniform(1, 3, ROWS)
    y = d.area * rng.normal((d.area - 2) ** 2, 0.2)
    found = findings(run(project, d, y, inputs={"y": "response / area", "X": "cbind(area)"}))[0]
    assert (found["cause"], found["columns"]) == ("curve", ["area"])


RIGHT = {
    "a group for each row": ("poisson", 1, lambda rng, rows, effect: rng.poisson(np.exp(1.5 + effect))),
    "small groups": ("linear", 5, lambda rng, rows, effect: rng.normal(effect)),
    "unpooled groups": ("fixed_effects", 5, lambda rng, rows, effect: rng.normal(effect)),
}


@pytest.mark.parametrize("shape", RIGHT)
def test_right_models_with_many_parameters_pass(project, rng, shape):
    model, size, simulate = RIGHT[shape]
    rows = 200 * size
    data = pd.DataFrame({"dose": rng.normal(size=rows), "age": rng.normal(size=rows), "site": np.arange(rows) // size})
    done = run(project, data, simulate(rng, rows, rng.normal(size=200)[data.site]), model, inputs=GROUPED, alpha=0.01)
    assert (done.status, findings(done)) == (0, [])
    assert "default checks passed: " in done.stdout
    assert "curve (dose; age" in done.stdout


def test_leads_come_from_unused_columns_and_never_fail_the_run(project, rng, d):
    y = rng.normal(0.5 * (rain := rng.normal(size=ROWS)) + by_site(rng, d, 0.6))
    unused = {"rain": rain, "noise": rng.normal(size=ROWS), "remarks": ["1", "n/a?", "2,5"] * 80}
    skipped = {"id": np.argsort(np.argsort(y + rng.normal(size=ROWS))), "name": [f"p{i}" for i in range(ROWS)]}
    copies = {"logged": np.log(y + 10), "grade": np.digitize(y, [-1, 0, 1]), "is_high": np.where(y > 0, "yes", "no")}
    done = run(project, d.assign(**unused, **skipped, **copies), y, alpha=0.01)
    assert done.status == 0
    assert sorted((each["cause"], *each["columns"], each["gate"]) for each in findings(done)) == [
        ("omitted_column", "rain", False),
        ("omitted_column", "site", False),
    ]
    assert done.check("unused[rain]").verdict == "lead"
    assert not done.table().discrepancy.str.contains("|".join(rf"\[{name}\]" for name in skipped | copies)).any()


@pytest.mark.parametrize("has_program", [True, False])
def test_leads_find_dependence_in_time_and_space(project, rng, d, has_program):
    east, north = np.divmod(rng.permutation(ROWS), 15)
    d = d.assign(
        date=pd.Timestamp("2020-01-01") + pd.to_timedelta(day := rng.permutation(ROWS), "D"), east=east, north=north
    )
    # Each pattern is about five standard errors strong, so that the outcome does not hang on the seed.
    y = np.sin(day / 2) + 1.5 * np.sin(east / 2) * np.sin(north / 2) + rng.normal(0, 0.6, ROWS)
    done = (
        run(project, d, y)
        if has_program
        else project.compare(dict(d.assign(y=y)), rng.normal(0, y.std(), (1000, ROWS)))
    )
    leads = [each["columns"] for each in findings(done) if each["cause"] == "autocorrelation"]
    assert sorted(leads) == [["date"], ["east", "north"]]


def test_with_draws_alone_the_checks_that_are_left_out_are_named(project, rng):
    done = project.compare(rng.normal(size=50), rng.normal(size=(500, 50)))
    ((names, reason),) = done.result["models"][0]["left_out"].items()
    assert ("unequal_variance" in names, reason) == (True, "its likelihood is not known")
    assert f"Left out: {names}, as {reason}." in done.stdout


def test_a_statistic_of_the_order_of_a_lagged_outcome_is_refused(project, rng):
    project.write("data.csv", {"y": rng.normal(size=30), "t": range(30)})
    config = {"data": {"path": "data.csv", "missing": "drop"}, "model": "linear", "inputs": {"X": "cbind(lag(y))"}}
    for stat in ("autocorr", "sd(diff(y))"):
        assert "temporal_autocorr(y, time)" in project.refusal(config | {"discrepancies": [stat]})
    assert project.plan(config | {"discrepancies": ["temporal_autocorr(y, t)", "max"]}).models


def test_a_figure_that_names_the_events_states_the_censoring(project, rng):
    time = rng.exponential(size=200)
    data = {"y": np.minimum(time, 0.8), "died": 1 * (time < 0.8)}
    y_rep = rng.exponential(size=(1000, 200))
    assert project.compare(data, y_rep, ["mean", "max"]).status == 1
    project.write(
        "check.yaml",
        {
            "data": "data.csv",
            "fit": "draws.csv",
            "discrepancies": ["mean", "max"],
            "plots": [{"kind": "kaplan_meier", "event": "died"}],
        },
    )
    assert project.run(project.path / "check.yaml").status == 0


def test_no_one_tie_break_decides_a_check_of_sparse_counts(project, rng):
    y, y_rep = rng.poisson(0.2, 150), rng.poisson(0.2, (2000, 150))
    rows = [project.compare(y, y_rep, ["uniformity"], sampler={"seed": seed}).check("uniformity") for seed in range(4)]
    assert np.ptp([row.p_value for row in rows]) < 4 * np.sqrt(2) * rows[0].mcse


def test_calibration_needs_no_refits_and_can_be_turned_off(project):
    config = project.normal(rows=12, discrepancies=["max", "iqr", "mean"])
    table = project.run(config).table().set_index("discrepancy")
    distance = (table[["p_value", "p_calibrated"]] - 0.5).abs()
    assert (distance.p_calibrated > distance.p_value)[["max", "iqr"]].all()
    plain = project.run(config | {"calibrate": False}).table()
    assert plain.p_calibrated.isna().all()
    np.testing.assert_array_equal(plain.p_value, table.p_value)


def test_refits_calibrate_the_default_checks_too(project, rng, d):
    y = rng.normal(0.25 * d.dose * d.age)
    quick, refitted = (run(project, d, y, **more).check("interaction[dose, age]") for more in ({}, {"calibrate": True}))
    assert refitted.p_calibrated != quick.p_calibrated
    assert refitted.p_calibrated == pytest.approx(quick.p_calibrated, abs=4 * refitted.mcse_calibrated)


def test_a_one_sided_check_says_so(project, rng):
    done = project.compare(rng.binomial(10, 0.5, 100), rng.poisson(5, (500, 100)), ["overdispersion"])
    assert "500 of 500" in done.stdout
    assert "ok (one-sided: only high values count)" in done.stdout


def test_a_batch_says_which_misfits_survive_and_can_gate_on_those_in_every_shard(project):
    draws = project.draws(y_rep=(np.arange(4000) + 0.5)[:, None] / 4000)
    for number, value in enumerate([0.99, 0.5, 0.9999, 0.5, 0.5, 0.5]):
        project.write(f"all/{number}.yaml", {"inputs": {"y": [value]}, "fit": f"../{draws}", "discrepancies": ["max"]})

    def status(*args):
        return project.ppc("run", "all", "--no-plots", *args).status

    assert "shared among all 6 configs, 2 still has a misfit" in project.ppc("run", "all", "--no-plots").stdout
    assert [status("--shard", f"{shard}/6") for shard in (1, 3)] == [1, 1]
    assert [status("--shard", f"{shard}/6", "--gate", "batch") for shard in (1, 3)] == [0, 1]


def own(family, **inputs):
    return "families", {"family": family, **inputs}


KNOWN = {
    "sleepstudy": ("linear", {"y": "Reaction", "X": "cbind(Days)"}, ("omitted_column", "Subject")),
    "cbpp": ("binomial", {"y": "incidence", "trials": "size", "X": "dummies(period)"}, ("overdispersion",)),
    "mcycle": ("linear", {"y": "accel", "X": "poly(times, 3)"}, ("curve", "times"), ("unequal_variance", "times")),
    "lake_huron": ("linear", {"y": "value", "X": "cbind(time)"}, ("autocorrelation", "time")),
    "wine": (*own(2, X="cbind(dummies(temp), dummies(contact))"), ("omitted_column", "judge")),
    "reading_skills": (*own(3, value="accuracy", X="cbind(dummies(dyslexia), iq)"), ("unequal_variance", "dyslexia")),
    "salamanders": (
        "poisson",
        {"y": "count", "X": "cbind(dummies(spp), dummies(mined))", **GROUPED},
        ("overdispersion",),
    ),
}


def real(project, reference, data, model, inputs):
    model = project.program(model) if model == "families" else model
    return project.run({"data": str(reference / f"{data}.csv"), "model": model, "inputs": inputs})


@pytest.mark.parametrize("data", KNOWN)
def test_the_known_faults_of_real_data_are_found(project, reference, data):
    model, inputs, *faults = KNOWN[data]
    found = {(each["cause"], *each["columns"]) for each in findings(real(project, reference, data, model, inputs))}
    assert set(faults) <= found


def test_censoring_and_a_group_for_each_row_raise_no_alarm_on_real_data(project, reference):
    lung = real(project, reference, "lung", *own(1, value="time", died="status == 2", X="cbind(age, sex)"))
    assert (lung.status, lung.check("skew").verdict) == (0, "ok")
    cbpp = real(project, reference, "cbpp", "binomial", KNOWN["cbpp"][1] | {"group": "index(1:nrow())"})
    assert cbpp.status == 0


def test_newcombs_asymmetry_calibrates_without_refits(project, reference):
    stat = "abs(sort(y)[61] - mu) - abs(sort(y)[6] - mu)"
    config = {"data": str(reference / "newcomb.csv"), "model": project.program("normal"), "discrepancies": [stat]}
    assert project.run(config | {"inputs": {"y": pd.read_csv(config["data"]).columns[-1]}}).check(
        stat
    ).p_calibrated == pytest.approx(0.058, abs=0.02)
