import pytest

SAMPLER = {"chains": 2, "warmup": 400, "draws": 500}


@pytest.fixture
def fitted(project):
    """Fits a formula to columns, and gives the run."""

    def fit(data, model, formula, *args, **more):
        project.write("data.csv", dict(data))
        checks = [{"stat": "default_checks", "gate": False}]
        config = {"data": "data.csv", "model": model, "formula": formula, "discrepancies": checks, "sampler": SAMPLER}
        done = project.run(config | more, *args)
        assert done.status == 0, done.stdout + done.stderr
        return done

    return fit


@pytest.fixture
def recovers():
    def check(done, truth):
        found = done.table("parameters").set_index("name")
        for name, value in truth.items():
            assert abs(found["mean"][name] - value) < 3.5 * found.sd[name], name
            # A posterior as wide as the prior would cover the truth too.
            assert found.sd[name] < 0.5 * abs(value), name

    return check
