"""Dates, as spreadsheets and statistics packages write them.

pandas.to_datetime() is not used, because it settles an ambiguous order without a word.
"""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

from ppc_cli.errors import InputError

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_NAMES.split(), 1) for end in (3, None)} | {"sept": 9}
_NAME = rf"(?P<name>(?i:{'|'.join(_MONTHS)}))\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_SECOND = r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
_ZONE = r"(?:Z|UTC|GMT|(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
_TIME = rf"(?:[ T:](?P<hour>\d\d?):(?P<minute>\d\d){_SECOND} ?(?P<half>(?i:[AP]M))? ?{_ZONE})?"
_FORMS = [
    re.compile(form + _TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<left>\d\d?)([-/.])(?P<middle>\d\d?)\2(?P<right>\d{4}|\d\d)",
        rf"(?P<day>\d\d?)([-/ ]?){_NAME}\2(?P<right>\d{{4}}|\d\d)",
        rf"{_NAME}[- ](?P<day>\d\d?)(?:-|,? ){_YEAR}",
        rf"(?P<year>\d{{4}})([-/ ]){_NAME}\2(?P<day>\d\d?)",
    )
]
_ORDERS = {
    "day-first": ("day", "month", "year"),
    "month-first": ("month", "day", "year"),
    "year-first": ("year", "month", "day"),
}
_NANOSECONDS_A_DAY = 86_400 * 10**9

Parts = dict[str, str]


def read_dates(cells: list[str], order: str | None, place: Callable[[str], str]) -> dict[str, float] | None:
    """Each distinct cell in days since 1970, or None unless all are dates. `place` names a cell by its text."""
    split = {}
    for cell in cells:
        if (parts := _split(cell)) is None:
            return None
        split[cell] = parts
    readings = {}
    for each in [order] if order else _plausible_orders(split):
        try:
            readings[each] = {cell: _nanoseconds(_arranged(parts, each)) for cell, parts in split.items()}
        except ValueError:
            continue
    if not readings:
        return None
    order, moments = next(iter(readings.items()))
    for cell in cells if len(readings) > 1 else ():
        if any(other[cell] != moments[cell] for other in readings.values()):
            starts = " or ".join(f"the {each.removesuffix('-first')}" for each in readings)
            raise InputError(
                f"{place(cell)}: the date {cell} could start with {starts}. "
                f"Under `data`, set `dates` to {' or '.join(readings)}."
            )
    _refuse_two_centuries({cell: _arranged(parts, order)["year"] for cell, parts in split.items()}, place)
    return _as_days(moments, place)


def is_date(cell: str) -> bool:
    """Whether the cell names a day of the calendar, in any order."""
    parts = _split(cell)
    for order in _ORDERS if parts else ():
        try:
            _nanoseconds(_arranged(parts or {}, order))
        except ValueError:
            continue
        return True
    return False


def _split(cell: str) -> Parts | None:
    return next((found.groupdict("0") for form in _FORMS if (found := form.fullmatch(cell))), None)


def _plausible_orders(split: dict[str, Parts]) -> list[str]:
    numeric = [cell for cell, parts in split.items() if "middle" in parts]
    if not numeric:
        return ["day-first"]  # 01-Mar-24, as Excel and Stata write it
    if all(cell.count(".") >= 2 for cell in numeric):
        return ["day-first", "year-first"]
    return list(_ORDERS)


def _arranged(parts: Parts, order: str) -> Parts:
    if "middle" in parts:
        return parts | dict(zip(_ORDERS[order], (parts["left"], parts["middle"], parts["right"])))
    if "right" not in parts:
        return parts
    if order == "year-first" and len(parts["right"]) == 2:
        return parts | {"year": parts["day"], "day": parts["right"]}
    return parts | {"year": parts["right"]}


def _full_year(year: str) -> int:
    if len(year) == 1:
        raise ValueError(year)
    return int(year) if len(year) == 4 else 1969 + (int(year) - 69) % 100


def _nanoseconds(parts: Parts) -> int:
    """Since 1970, in UTC. Raises ValueError if the calendar has no such day."""
    if len(parts["day"]) > 2:
        raise ValueError(parts["day"])
    month = _MONTHS[parts["name"].lower()] if "name" in parts else int(parts["month"])
    hour, half = int(parts["hour"]), parts["half"].upper()
    if half in ("AM", "PM"):
        hour = hour % 12 + (12 if half == "PM" else 0)
    clock = hour, int(parts["minute"]), int(parts["second"])
    elapsed = datetime(_full_year(parts["year"]), month, int(parts["day"]), *clock) - datetime(1970, 1, 1)
    offset = 3600 * int(parts["zone_hours"]) + 60 * int(parts["zone_minutes"])
    seconds = elapsed // timedelta(seconds=1) + (offset if parts["sign"] == "-" else -offset)
    return seconds * 10**9 + int(parts["fraction"][:9].ljust(9, "0"))


def _refuse_two_centuries(years: dict[str, str], place: Callable[[str], str]) -> None:
    """Births in 68 and 69 would lie 99 years apart."""
    full = {cell: _full_year(year) for cell, year in years.items() if len(year) == 2}
    late = next((cell for cell, year in full.items() if year >= 2040), None)
    if late and min(full.values()) < 2000:
        raise InputError(
            f"{place(late)}: the year of {late} could be {full[late] - 100} or {full[late]}. Save the years with "
            "four digits."
        )


def _as_days(moments: dict[str, int], place: Callable[[str], str]) -> dict[str, float]:
    days = {cell: moment / _NANOSECONDS_A_DAY for cell, moment in moments.items()}
    first: dict[float, str] = {}
    for cell, day in days.items():
        if moments[first.setdefault(day, cell)] != moments[cell]:
            raise InputError(
                f"{place(cell)}: {cell} is within a microsecond of {first[day]}, too near to tell apart. Give the "
                "times as numbers, such as seconds from the start."
            )
    return days
