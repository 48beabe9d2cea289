"""Parameters of awkward types, in R-hat and as the start of a refit; and refits that go wrong."""

import json
from dataclasses import replace

import numpy as np
import pytest

from ppc_cli.checks.examine import examine
from ppc_cli.engine.composites import is_misread_by_stan
from ppc_cli.studies.calibration import prepare
from ppc_cli.workers import Workers


def shapes(project, fault, **more):
    y = np.random.default_rng(0).normal(size=10).round(3)
    project.write("data.csv", {"y": y})
    config = {"data": "data.csv", "model": project.program("shapes"), "discrepancies": ["max"]}
    return config | {"inputs": {"fault": fault, "first": float(y[0])}, "sampler": {"chains": 2, "warmup": 300}} | more


@pytest.mark.parametrize(("fault", "name"), [(1, "pair:1"), (2, "z.imag")])
def test_chains_that_disagree_on_a_tuple_or_complex_parameter_are_unreliable(project, fault, name):
    done = project.run(shapes(project, fault, sampler={"chains": 8, "warmup": 300, "draws": 200}))
    assert done.status == 3
    assert f"for {name}, above" in done.stderr
    means = done.table("parameters").set_index("name")["mean"]
    assert means[["pair:3[2,1]", "nested.2:2:2.imag"]].tolist() == pytest.approx([210, 250], abs=0.3)


def test_a_refit_starts_from_every_part_of_a_draw(project):
    model = project.plan(shapes(project, 0, calibrate={"refits": 20})).models[0]
    with model.fit.draws(Workers()) as draws:
        found = examine("", model.suite, draws, model.stan, Workers(), project.path, False)
        refitter, starts = prepare(model.fit, model.suite, found, model.calibrate, model.stan, False)
    assert set(json.loads(starts[0].inits)) == set(model.fit.build.program.declared("parameters"))
    # With steps this small, the chain stays where Stan started it.
    tuning = {**draws.tuning, "step_size": 1e-9}
    frozen = replace(refitter.fit.settings, inits=starts[0].inits, warmup=0, draws=1, max_treedepth=1, tuning=tuning)
    with model.fit.draws(Workers()) as draws, replace(refitter.fit, settings=frozen).draws(Workers()) as refit:
        draw = draws.fields["mu"].spaced(20)[0]
        for name, field in draws.fields.items():
            if not (name.endswith(("__", "_rep")) or is_misread_by_stan(name)):
                np.testing.assert_allclose(refit.fields[name].draw(0), field.draw(draw), atol=1e-3, err_msg=name)
    # Stan is given those parts rightly too, and a full warm-up makes up for its reading of them.
    assert json.loads(starts[0].inits)["nested"][1]["2"]["2"] == pytest.approx([240, 250], abs=4)
    assert refitter.fit.settings.warmup == 300


@pytest.mark.parametrize("fault", [0, 3], ids=["sum to zero", "near a bound"])
def test_no_refit_fails_on_rounded_initial_values(project, fault):
    done = project.run(shapes(project, fault, calibrate={"refits": 20}))
    assert done.status == 0, done.stderr
    assert done.result["models"][0]["reproduce"]["calibration"]["refits"] == 20


def test_a_refit_that_the_real_fits_step_size_does_not_suit_adapts_its_own(project):
    done = project.run(shapes(project, 4, calibrate={"refits": 20}))
    assert done.status == 0, done.stderr
    assert "diverged" not in done.stdout + done.stderr
    assert 0 < done.check("max").p_calibrated < 1


def test_refits_that_keep_diverging_make_the_result_unreliable(project):
    done = project.run(shapes(project, 5, calibrate={"refits": 20}), plots=True)
    assert (done.status, done.result["status"]) == (3, "unreliable")
    assert "of the refits' transitions diverged" in done.stderr
    assert np.isnan(done.check("max").p_calibrated)
