"""Dates and times that could be read wrongly."""

import numpy as np
import pytest

from ppc_cli.config import Data
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError
from ppc_cli.expr import FUNCTIONS, Value


def column(cells, **options):
    content = "t,y\n" + "".join(f'"{cell}",1\n' for cell in cells)
    return Table.read(content.encode(), "d.csv", Data(path="d.csv", **options), {"t", "y"}).column("t")


def days(*dates):
    return np.array(dates, "datetime64[D]").astype(float).tolist()


@pytest.mark.parametrize("mark", "-/.")
def test_a_two_digit_year_could_come_first(mark):
    cells = [cell.replace("-", mark) for cell in ("24-03-01", "24-05-22")]
    with pytest.raises(InputError, match=r"row 1 .* could start with the day or the year.*year-first"):
        column(cells)
    assert column(cells, dates="year-first").numbers[0].tolist() == days("2024-03-01", "2024-05-22")
    assert column(cells, dates="day-first").numbers[0].tolist() == days("2001-03-24", "2022-05-24")


def test_the_only_order_that_fits_is_taken():
    assert column(["99-03-01", "01-12-31"]).numbers[0].tolist() == days("1999-03-01", "2001-12-31")
    assert column(["24-03-99", "01-05-22"]).numbers[0].tolist() == days("1999-03-24", "2022-05-01")


def test_the_order_also_holds_for_named_months():
    assert column(["24-Mar-01"], dates="year-first").numbers[0].tolist() == days("2024-03-01")


def test_two_digit_years_do_not_wrap_around_the_century():
    with pytest.raises(InputError, match=r"row 2 .*1968 or 2068.*four digits"):
        column(["3/15/69", "3/15/68"])


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-01 12:00:00.75", "2024-03-01 12:00:00.5", "2024-03-01 12:00:00"],
        ["2024-03-01T12:00:00.000002Z", "2024-03-01T12:00:00.000001Z", "2024-03-01T12:00:00Z"],
        ["01.03.2024 12:00:00,3", "01.03.2024 12:00:00,25", "01.03.2024 12:00:00,2"],
        ["2024-10-27T02:10:00+01:00", "2024-10-27T02:50:00+0200", "2024-10-27 00:30:00 UTC"],
    ],
)
def test_fractions_of_a_second_and_time_zones_order_the_rows(cells):
    assert FUNCTIONS["order"]([column(cells)]).data[0].tolist() == [3, 2, 1]


def test_a_moment_equals_its_own_text():
    moments = column(["2024-03-01 12:00:00.1", "2024-03-01 12:00:00.2"])
    assert FUNCTIONS["=="]([moments, Value.of("2024-03-01 12:00:00.1")]).data[0].tolist() == [True, False]


def test_times_too_close_to_tell_apart_are_refused():
    with pytest.raises(InputError, match="microsecond"):
        column(["2024-03-01 12:00:00.000000002", "2024-03-01 12:00:00.000000001"])
