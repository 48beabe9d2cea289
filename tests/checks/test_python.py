import numpy as np
import pytest

SOURCE = """
import numpy as np
open("imported", "w").close()

def weighted(y, data, params):
    print("chatter")
    return np.sum((y - params["mu"]) ** 2 * data["w"])

def ends(y, data, params):
    y.sort()
    return y[0], y[-1]

def broken(y, data, params):
    return y[99]

def wordy(y, data, params):
    return "large"
"""


@pytest.fixture
def compare(project, rng):
    project.write("mine.py", SOURCE)
    data = {"y": rng.normal(size=6), "w": np.arange(6), "g": [1, 2] * 3}
    reps, mu = rng.normal(size=(200, 6)), rng.normal(size=200)
    return lambda checks, *args: project.compare(data, reps, checks, *args, fit={"mu": mu})


@pytest.mark.parametrize("by", [[], ["g"]])
@pytest.mark.parametrize(("function", "stat"), [("weighted", "sum((y - mu)^2 * w)"), ("ends", "c(min(y), max(y))")])
def test_agrees_with_the_same_expression(compare, function, stat, by):
    checks = [{"name": "a", "python": f"mine.py:{function}", "by": by}, {"name": "b", "stat": stat, "by": by}]
    done = compare(checks, "--format", "csv")
    python, expression = np.split(done.table()[["observed", "rep_mean", "p_value"]].to_numpy(), 2)
    np.testing.assert_allclose(python, expression)
    assert "chatter" not in done.stdout


@pytest.mark.parametrize(
    ("function", "message"),
    [("broken", "mine.py, line 14: IndexError"), ("wordy", "Return a number"), ("wieghted", "Did you mean")],
)
def test_a_fault_names_its_line(compare, function, message):
    done = compare([{"python": f"mine.py:{function}"}])
    assert done.status == 2
    assert message in done.stderr


def test_validate_never_imports_the_file(project, compare):
    compare([{"python": "mine.py:ends"}])
    (project.path / "imported").unlink()
    assert project.ppc("validate", "check.yaml").status == 0
    assert not (project.path / "imported").exists()
