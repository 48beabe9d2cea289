"""A row of units below the header."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ppc_cli.data.cells import is_missing_number, is_number
from ppc_cli.data.csv_file import Grid
from ppc_cli.data.dates import is_date

_METRIC = r"[kMGhdcmµμunp]?(?:g|m|[lL]|s|mol|M|Pa|Hz|J|W|V|A|N|S|bar|cal|Wh)"
_WORDS = (
    "ha|t|K|C|F|h|hr|d|y|yr|a|min|sec|second|minute|hour|day|week|month|year|deg|degree|degc|rad|in|inch|ft|mi|lb|oz|"
    "ppm|ppb|ppt|psu|ntu|db|bpm|rpm|mph|mmhg|iu|u|count|cell|ind|n|percent|unit|usd|eur|gbp|chf"
)
_ATOM = rf"(?:{_METRIC}|(?i:(?:{_WORDS})s?)|[°º] ?[CFNESW]?|[%‰$€£])(?:\^?-?[1-4]|⁻?[¹²³])?"
_UNIT = re.compile(rf"\[.*\]|\(.*\)|(?:1?/)?{_ATOM}(?:(?: ?[/*·.] ?| per | ){_ATOM})*")
_SAMPLE = 200


def split_units(grid: Grid) -> tuple[Grid, list[str]]:
    """The grid without its row of units, and the units. A row that only might be one stays, and is marked."""
    if grid.lines is None or len(grid.lines) < 2:
        return grid, []
    if len(grid.columns) > 1 and {column[0].strip() for column in grid.columns} <= {"", "-"}:
        return _below_first_row(grid), ["-"]  # no column has a unit
    words = []
    for column in grid.columns:
        top = column[0].strip()
        if is_missing_number(top):
            continue
        # A number, a date or a label that recurs makes the row an observation.
        if is_number(top) or is_date(top) or column.count(column[0]) > 1:
            return grid, []
        if _holds_numbers(column[1:_SAMPLE]):
            words.append(top)
    if not words:
        return grid, []
    tops = [top for column in grid.columns if not is_missing_number(top := column[0].strip())]
    # Beside a label of its own, a lone "m" or "(none)" could be an observation's code for a missing value.
    if not all(map(_UNIT.fullmatch, tops if len(words) == 1 else words)):
        return replace(grid, may_have_units=True), []
    return _below_first_row(grid), words


def _below_first_row(grid: Grid) -> Grid:
    return replace(grid, columns=[column[1:] for column in grid.columns], lines=grid.lines and grid.lines[1:])


def _holds_numbers(cells: Sequence[str]) -> bool:
    present = [cell for cell in map(str.strip, cells) if not is_missing_number(cell)]
    return bool(present) and all(map(is_number, present))
