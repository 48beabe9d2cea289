import subprocess
import sys

import pandas as pd
import pytest

REAL = {"whitethroat": "wildflowerfields", "mortality": "nhanes_person_years", "wages": "nlsy79_black_men"}


def test_the_script_reproduces_the_shipped_files(project):
    folder = project.root / "configs" / "data"
    subprocess.run([sys.executable, folder / "simulate.py", project.path], check=True)
    for name in [*REAL, "weather"]:
        pd.testing.assert_frame_equal(
            pd.read_csv(project.path / f"{name}.csv"), pd.read_csv(folder / f"{name}.csv"), obj=name
        )


@pytest.mark.parametrize("name", REAL)
def test_columns_are_those_of_the_real_file(project, reference, name):
    shipped = pd.read_csv(project.root / "configs" / "data" / f"{name}.csv")
    assert list(shipped.dtypes.items()) == list(pd.read_csv(reference / f"{REAL[name]}.csv").dtypes.items())
