"""CSV files as people save them."""

import gzip
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppc_cli.config import Data
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError

CLEAN = "y,site,ok\n1.5,Zürich,1\n-2,None,0\n1200.25,Genève,1\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = CLEAN.splitlines()
SAVED = {
    "semicolons and decimal commas": EUROPEAN,
    "thousands marks": EUROPEAN.replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "a BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "a sep= line": "sep=;\n" + EUROPEAN,
    "a title": "Survey of sites, 2024\n\n" + CLEAN,
    "a padded title": "Survey;;\n;;\n" + EUROPEAN,
    "comments": "# y is the outcome, site a label\n# y,site\n" + CLEAN,
    "NumPy's header": "# " + CLEAN,
    "NumPy's header below a comment": "# Sites, 2024\n#" + CLEAN,
    "a row of units": CLEAN.replace("ok\n", "ok\nmg/L,,\n"),
    "a dash for no unit": CLEAN.replace("ok\n", "ok\n-,,-\n"),
    "units in brackets": EUROPEAN.replace("ok\n", "ok\n[furlongs];[name];[-]\n"),
    "empty rows": CLEAN.replace("\n-2", "\n\n,,\n-2") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "write.csv's row names": "\n".join(f'"{i or ""}",{row}' for i, row in enumerate(ROWS)),
    "write.table's row names": "\n".join([ROWS[0], *(f'"{i}",{row}' for i, row in enumerate(ROWS) if i)]),
    "padded cells": CLEAN.replace(",", " , "),
    "quoted cells": "\n".join(",".join(f'"{cell}"' for cell in row.split(",")) for row in ROWS),
    "capitals": CLEAN.replace("y,site,ok", "Y,SITE,Ok"),
    "TRUE and FALSE": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",FALSE\n"),
    "a repeated header that is not in use": CLEAN.replace("\n", ",z,z\n"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


def read(content, **options):
    raw = content if isinstance(content, bytes) else content.encode()
    return Table.read(raw, "d.csv", Data(path="d.csv", **options), {"y", "site", "ok"})


def column(content, name="y", **options):
    table = read(content, **options)
    return table.column(table.find(name))


@pytest.mark.parametrize("form", SAVED)
def test_gives_the_same_values_as_the_clean_file(form):
    found = [column(SAVED[form], name).data[0].tolist() for name in ("y", "site", "ok")]
    assert found == [[1.5, -2, 1200.25], ["Zürich", "None", "Genève"], [1, 0, 1]]


def test_a_guess_of_cp1252_is_announced():
    assert "`encoding`" in read(SAVED["cp1252"]).notes[0]
    assert read(SAVED["cp1252"], encoding="cp1252").notes == []


@pytest.mark.parametrize("spelling", ["", "NA", "N/A", "n/a", "NaN", "#N/A", "NULL", ".", "-", "None", "?"])
def test_spellings_of_a_missing_number(spelling):
    np.testing.assert_array_equal(column(f"y,ok\n1,1\n{spelling},1\n").numbers[0], [1, np.nan])


def test_a_row_of_units_is_announced_and_not_counted():
    table = read(SAVED["a row of units"])
    assert table.notes == ["Line 2 of d.csv holds units (mg/L), and was skipped."]
    assert table.row_place(1) == "d.csv, row 1 (line 3)"


def test_numpys_header_is_found_without_a_name_to_go_by():
    assert list(read("# a,b\n1,2\n3,4\n").names) == ["a", "b"]


def test_a_name_that_starts_with_a_hash_is_still_found():
    assert column("# eggs,y\n3,1\n", "# eggs").numbers[0].tolist() == [3]
    assert column("#y,y\n3,1\n").numbers[0].tolist() == [1]


def test_one_column():
    assert column("y\n1,5\n2\n").numbers[0].tolist() == [1.5, 2]
    np.testing.assert_array_equal(column("y\n1\n\n2\n\n").numbers[0], [1, np.nan, 2])


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-02-01", "2024-01-13"],
        ["01.02.2024", "13.01.2024"],
        ["2/1/2024", "1/13/2024"],
        ["1/2/24", "13/1/24"],
        ["1-Feb-24", "13-Jan-24"],
        ["01feb2024", "13jan2024"],
        ["01FEB2024:00:00:00", "13JAN2024:00:00:00"],
        ["February 1, 2024", "Jan. 13, 2024"],
        ["1 February 2024 12:00 AM", "2024-Jan-13"],
    ],
)
def test_dates_are_ordered_by_time_and_spelt_as_in_the_file(dates):
    found = column("y,ok\n" + "".join(f'"{date}",1\n' if "," in date else f"{date},1\n" for date in dates))
    assert found.numbers[0].tolist() == [19754, 19735]
    assert [found.spell(day) for day in found.numbers[0]] == dates


@pytest.mark.parametrize("form", ["%Y/%m/%d %H:%M", "%m/%d/%y %I:%M %p", "%d-%b-%y %H:%M", "%B %d, %Y %I:%M:%S %p"])
def test_any_moment_is_read_back_as_it_was_written(form, rng):
    minutes = rng.integers(0, 60 * 365 * 1440, 300)
    cells = (datetime(1970, 1, 1) + timedelta(minutes=each) for each in minutes.tolist())
    found = column("y,ok\n" + "".join(f'"{cell:{form}}",1\n' for cell in cells))
    assert found.numbers[0] * 1440 == pytest.approx(minutes, abs=1e-3)


@pytest.mark.parametrize("label", ["Mar-24", "March 2024", "1-Mar", "SEPT2", "31-Feb-24", "12mayo24", "10.1.2", "May"])
def test_what_names_no_single_day_stays_a_label(label):
    assert column(f"y,ok\n{label},1\n").data[0].tolist() == [label]


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("y,ok\n1,1\ntwo,1\n", ["row 2", "column `y`", '"two"']),
        ("y,ok\n1,1\n<5,1\n", ["row 2", '"<5"']),
        ("y,ok\n1,1\n2,1,7\n", ["row 2 (line 3)", "3 cells"]),
        ("y,ok\n1,1\n2\n", ["row 2", "1 cell"]),
        ("y,ok,y\n1,1,1\n", ["`y` in columns 1 and 3"]),
        ('y,ok\n"1,234",1\n', ["row 1", "1234 or 1.234", "`decimal`"]),
        ("y;ok\n1.234;1\n", ["row 1", "`decimal`"]),
        ("y\tok\n950\t1\n1.200\t1\n2.000\t1\n", ["row 2", "1200 or 1.200", "`decimal`"]),
        ("y|ok\n1.200|1\n2.000|1\n", ["row 1", "`decimal`"]),
        ("y\n950\n1.234\n", ["row 2", "`decimal`"]),
        ("y,ok\n950,1\n1.200,1\n", ["row 2", "`decimal`"]),
        ('y,ok\n1.234,"0,5"\n', ["row 1", "`decimal`"]),
        ("y,ok\nfurlongs,\n1,1\n2,1\n", ["row 1 (line 2", "row of units"]),
        ("y,site\nm,a\n1,a\n2,b\n", ["row 1", '"m" is not a number']),
        ("y,ok\n01/02/2024,1\n", ["row 1", "`dates`"]),
        ("y,ok\nNorth,1\nnorth,1\n", ["row 2", "row 1", "`labels`"]),
        ("y,ok\nNew York,1\nNew  York,1\n", ["row 2", "`labels`"]),
        ('y,ok\n1,"a\n2,b\n3,c\n', ["line 2", "not closed"]),
        ("y,ok\n", ["no rows"]),
        ("", ["empty"]),
        (b"PK\x03\x04\x00\x00\x08\x00\xff\xfe\x00", ["text"]),
        (SAVED["gzip"][:-9], ["damaged"]),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_place(content, parts):
    with pytest.raises(InputError) as caught:
        column(content).numbers.sum()
    assert all(part in str(caught.value) for part in parts), caught.value


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ('y,ok\n"1,234",1\n', {"decimal": "."}, [1234]),
        ('y,ok\n"1,234",1\n', {"decimal": ","}, [1.234]),
        ("y;ok\n1,234;0,5\n", {}, [1.234]),
        ("y\tok\n950\t1\n1.200\t1\n", {"decimal": ","}, [950, 1200]),
        ("y\tok\n950\t0.5\n1.200\t1\n", {}, [950, 1.2]),
        ("y\tok\n0.950\t1\n1.200\t1\n", {}, [0.95, 1.2]),
        ("y,ok\n1.200,1\n2.000,1\n", {}, [1.2, 2]),
        ("y,ok\n2,1\n1.234,1\n", {}, [2, 1.234]),
        ("# y ok\n1 2\n", {"sep": "space"}, [1]),
        ("# y\n1\n", {}, [1]),
        ("y,ok\n02/01/1970,1\n", {"dates": "day-first"}, [1]),
        ("y,ok\nNorth,1\nnorth,1\n", {"labels": "merge"}, ["North", "North"]),
        ("y,ok\nNorth,1\nnorth,1\nNA,1\n", {"labels": "exact"}, ["North", "north", "NA"]),
        ("y ok\n1 2\n", {"sep": "space"}, [1]),
        ("y,ok\n12345678901234567,1\n12345678901234568,1\n", {}, ["12345678901234567", "12345678901234568"]),
    ],
)
def test_a_key_or_the_rest_of_the_file_settles_it(content, options, expected):
    assert column(content, **options).data[0].tolist() == expected


PIECES = [*"y,;\t\n\r\"'.-# 019e", "ok", "NA", "TRUE", "1,234", "2024-01-31", "1/2/24", "sep=", "é", "\0", "1e999", "٣"]


@settings(max_examples=1500)
@given(st.sampled_from([b"", b"y,ok\n", b"y\n"]), st.binary() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_file_is_read_or_refused(header, body):
    with suppress(InputError):
        table = read(header + (body if isinstance(body, bytes) else body.encode()))
        assert all(table.column(name).shape == (len(table),) for name in table.names)
