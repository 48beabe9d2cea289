"""The note on a replicate that does not follow the program's likelihood."""

import pytest


@pytest.fixture
def notes(project, rng):
    shift = rng.normal(0, 0.5, 40)
    project.write("data.csv", {"y": rng.normal(shift + 2), "shift": shift})

    def run(kept=1, spread=1, **more):
        config = {"data": "data.csv", "model": project.program("own_replicate"), "discrepancies": ["max"], **more}
        done = project.run(config | {"inputs": {"kept": kept, "spread": spread}, "sampler": {"chains": 2}})
        (model,) = done.result["models"]
        found = [note for note in model["notes"] if "does not follow" in note]
        assert ("does not follow" in " ".join(done.stdout.split())) == bool(found)
        return found

    return run


@pytest.mark.parametrize(
    ("fault", "replicate", "words"),
    [
        ({"kept": 0}, "y_rep", "too high or too low"),
        ({"spread": 1.3}, "y_rep", "too wide or too narrow"),
        ({"spread": 0.75}, "y_rep", "too wide or too narrow"),
        ({}, "normal_rng(mu, sigma)", "too high or too low"),
        ({}, "normal_rng(mu + shift, 1.3 * sigma)", "too wide or too narrow"),
    ],
)
def test_a_wrong_replicate_gets_a_note(notes, fault, replicate, words):
    (note,) = notes(**fault or {"outcomes": {"y": replicate}})
    assert all(each in note for each in (f"`{replicate}`", "normal(mu + shift, sigma)", words))


@pytest.mark.parametrize("outcomes", [{}, {"y": "normal_rng(mu + shift, sigma)"}])
def test_a_right_replicate_gets_none(notes, outcomes):
    assert notes(outcomes=outcomes) == []
