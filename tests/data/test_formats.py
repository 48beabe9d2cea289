"""Tables in the formats of Excel, Parquet, Stata and R."""

import io
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ppc_cli.config import Data
from ppc_cli.config.load import Places
from ppc_cli.data.names import DataNames
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError
from ppc_cli.expr import parse

SITES = pd.DataFrame(
    {
        "y": [1.5, -2, 1200.25],
        "site": ["Zürich", "None", "Genève"],
        "ok": [True, False, True],
        "n": [1, np.nan, 3],
        "day": pd.to_datetime(["2024-02-01", None, "2024-01-13"]),
    }
)
# A tibble from R 4.4's saveRDS(): SITES, a factor `dose` with the levels low, mid and high, and a POSIXct `at`.
RDS = Path(__file__).with_name("sites.rds").read_bytes()


def saved(frame, suffix):
    file = io.BytesIO()
    if suffix == "xlsx":
        frame.to_excel(file, index=False)
    elif suffix == "dta":
        frame.to_stata(file, write_index=False, version=118)
    else:
        frame.to_parquet(file)
    return file.getvalue()


def read(raw, suffix, **options):
    return Table.read(raw, f"d.{suffix}", Data(path=f"d.{suffix}", **options), {"y"})


def result(table, text):
    return DataNames(table, {}, Places({(): "check.yaml"})).compile(parse(text)).constant.data[0].tolist()


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "rds"])
def test_every_format_gives_the_same_columns(suffix):
    table = read(RDS if suffix == "rds" else saved(SITES, suffix), suffix.upper())
    assert result(table, "site") == ["Zürich", "None", "Genève"]
    np.testing.assert_array_equal(
        [result(table, name) for name in ("y", "ok", "n", "day")],
        [[1.5, -2, 1200.25], [1, 0, 1], [1, np.nan, 3], [19754, np.nan, 19735]],
    )


@pytest.mark.parametrize("decimal", [None, ".", ","])
@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta"])
def test_stored_numbers_are_exact_and_never_ambiguous(suffix, decimal):
    frame = pd.DataFrame({"y": [950, 1.234], "x": [1 / 3, 1e22], "code": ["007", "12"]})
    table = read(saved(frame, suffix), suffix, decimal=decimal)
    assert (result(table, "y"), result(table, "x")) == ([950, 1.234], [1 / 3, 1e22])
    assert table.column("code").spell(7) == "007"


def test_single_precision_is_read_as_it_was_typed():
    table = read(saved(pd.DataFrame({"y": np.float32([0.1, 0.2])}), "dta"), "dta")
    assert result(table, "y == 0.1") == [True, False]


def test_an_r_factor_keeps_the_order_of_its_levels():
    table = read(RDS, "rds").keep(np.array([True, True, False]))
    assert result(table, "dose") == ["low", "high"]
    assert result(table, "c(index(dose), group_first(y, dose), order(at))") == [1, 2, 1.5, -2, 2, 1]
    with pytest.raises(InputError, match=r"index\(\)"):
        result(table, 'dose < "mid"')


@pytest.mark.parametrize("suffix", ["parquet", "dta"])
def test_ordered_categories_keep_their_order(suffix):
    frame = pd.DataFrame({"y": pd.Categorical(["high", "low", "mid"], ["low", "mid", "high"], ordered=True)})
    assert result(read(saved(frame, suffix), suffix), "index(y)") == [3, 1, 2]


def test_a_named_index_in_parquet_is_a_column():
    assert result(read(saved(SITES.set_index("site"), "parquet"), "parquet"), "site")[0] == "Zürich"


@pytest.fixture
def workbook():
    rows = [["Survey of 2024"], [], ["y", "note", "at"], [1, "two\nlines", datetime(2024, 1, 1, 12)], ["x", None, None]]
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, content in {"Survey": rows, "2023": [["y"], [1.5], [-2], [1200.25]]}.items():
        sheet = book.create_sheet(title)  # after an empty one
        for row in content:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_a_sheet_may_have_a_title_and_faults_are_placed_by_its_rows(workbook):
    table = read(workbook, "xlsx")
    assert result(table, "at[1]") == 19723.5
    with pytest.raises(InputError, match=r"row 2 \(line 5\), column `y`"):
        result(table, "2 * y")


def test_the_first_of_several_sheets_is_announced_and_another_can_be_named(workbook):
    assert all(part in read(workbook, "xlsx").notes[0] for part in ("`Survey`", "`sheet`"))
    assert result(read(workbook, "xlsx", sheet="2023"), "y") == [1.5, -2, 1200.25]
    with pytest.raises(InputError, match="Did you mean `Survey`"):
        read(workbook, "xlsx", sheet="Surveys")
    with pytest.raises(InputError, match="only a workbook"):
        read(b"y\n1\n", "csv", sheet="Survey")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "rds"])
def test_a_damaged_file_is_refused(suffix):
    whole = RDS if suffix == "rds" else saved(SITES, suffix)
    for raw in (whole[: len(whole) // 2], b"y\n1\n", b""):
        with pytest.raises(InputError, match=rf"d\.{suffix}: cannot read it as"):
            read(raw, suffix)


def test_a_reader_that_is_not_installed_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(InputError, match=r"ppc-cli\[rds\]"):
        read(RDS, "rds")


def test_a_workbook_goes_from_init_to_a_valid_config(project):
    project.write("counts.xlsx", saved(pd.DataFrame({"y": [0, 3, 1, 2]}), "xlsx"))
    project.ppc("init", "poisson", "counts.xlsx")
    assert project.ppc("validate", "counts.yaml").status == 0
