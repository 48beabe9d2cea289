"""Text → a header and rows of cells, for CSV files as people save them.

pandas.read_csv() is not used: it fills a short row with missing values, gives no line numbers, and importing it
would add a fifth to a small run.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from ppc_cli.errors import InputError, counted

SEPARATORS = ",;\t|"
_HEADER_WITHIN = 100
# For a file of one column, whose commas are decimal marks.
NO_SEPARATOR = "\x1f"

csv.field_size_limit(1 << 30)


@dataclass(frozen=True)
class Grid:
    header: list[str]
    columns: list[tuple[str, ...]]
    lines: list[int] | None  # where each row ends, in a file that has lines
    separator: str
    level_orders: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # of factors, by position
    may_have_units: bool = False  # in the first row


def read_grid(text: str, in_use: Collection[str], separator: str | None = None) -> Grid:
    """The header is the first row that names the most columns in use."""
    lines = io.StringIO(text.replace("\r\r\n", "\n").rstrip("\x1a"), newline=None).readlines()
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.IGNORECASE)):
        separator, lines[0] = separator or declared[1], "\n"
    if separator and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"`sep` is `{separator}`. Give one character, or `tab`.")
    if "\0" in text or not "".join(lines[:_HEADER_WITHIN]).strip():
        raise InputError("the file is empty, or is not text. Save it as CSV, with a header and rows of data.")
    wanted = {name.casefold() for name in in_use}
    if separator == " ":
        # Or the mark of NumPy's header would be a column.
        lines[:_HEADER_WITHIN] = [re.sub(r"^# +", "#", line) for line in lines[:_HEADER_WITHIN]]
    separator = separator or _choose_separator(lines, wanted)
    _, first = _find_header(lines, separator, wanted)
    if len(next(_reader(lines[first:], separator))) == 1:
        separator = NO_SEPARATOR
    return _read_rows(lines, first, separator)


def _reader(lines: list[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _choose_separator(lines: list[str], wanted: set[str]) -> str:
    named = {separator: _find_header(lines, separator, wanted) for separator in SEPARATORS}
    most = max(count for count, _ in named.values())
    best = [separator for separator, (count, _) in named.items() if count == most]
    if len(best) == 1 or (most and not any(separator in lines[named[separator][1]] for separator in best)):
        return best[0]
    import clevercsv

    sample = "".join(lines[min(named[separator][1] for separator in best) :][:_HEADER_WITHIN])
    dialect = clevercsv.Detector().detect(sample, delimiters=best)
    return (dialect.delimiter if dialect else "") or best[0]


def _find_header(lines: list[str], separator: str, wanted: set[str]) -> tuple[int, int]:
    """How many names in use the header has, and its line."""
    top = lines[: 2 * _HEADER_WITHIN]
    widths = Counter(_width(row) for row in _reader(top, separator) if _width(row))
    usual = widths.most_common(1)[0][0] if widths else 1
    best = (-1, False, False, 0)
    for number, line in enumerate(top[:_HEADER_WITHIN]):
        cells = [cell.strip().casefold() for cell in next(_reader(top[number : number + 5], separator))]
        if not any(cells):
            continue
        is_plain = not line.lstrip('"').startswith("#") or _heads_numbers(top[number : number + 2], separator)
        # One cell short allows for R's column of row names.
        is_full = sum(map(bool, cells)) >= max(usual - 1, min(usual, 2))
        named = len(wanted.intersection([*cells, without_comment_mark(cells[0])]))
        best = max(best, (named, is_plain, is_full or bool(named), -number))
        # Below a whole header come data, whose labels may spell names too.
        if named and is_plain and is_full:
            break
    return max(best[0], 0), -best[3]


def without_comment_mark(name: str) -> str:
    """NumPy writes its header as a comment: `# y,g`."""
    return name.lstrip("#").strip() or name


def _heads_numbers(pair: list[str], separator: str) -> bool:
    """Whether a comment is as wide as the next line, and that line is all numbers and so no header."""
    rows = list(_reader(pair, separator))
    if len(rows) < 2 or not 0 < _width(rows[0]) == _width(rows[1]):
        return False
    return all(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?|nan|", cell.strip(), re.IGNORECASE) for cell in rows[1])


def _width(row: list[str]) -> int:
    """The number of cells, without trailing empty ones."""
    return next((len(row) - i for i, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _read_rows(lines: list[str], first: int, separator: str) -> Grid:
    reader = _reader(lines[first:], separator)
    header = [cell.strip() for cell in next(reader)]
    rows: list[list[str]] = []
    ends = []
    for row in reader:
        # In a file of one column, an empty line between values is an empty cell.
        if (row and row[0].strip()) or any(cell.strip() for cell in row) or (len(header) == 1 and rows):
            rows.append(row or [""])
            ends.append(first + reader.line_num)  # type: ignore[attr-defined]
    while rows and not lines[ends[-1] - 1].strip():
        del rows[-1], ends[-1]
    if not rows:
        raise InputError(f"there are no rows of data below the header on line {first + 1}.")
    _refuse_open_quote(lines, [first + 1, *ends], separator)
    if _has_row_names(header, rows, lines[ends[0] - 1]):
        header = ["", *header]
    least = _width(header)
    for number, row in enumerate(rows):
        if len(row) != len(header):
            if len(row) < least or _width(row) > len(header):
                raise InputError(
                    f"row {number + 1} (line {ends[number]}) has {counted(len(row), 'cell')}, but the header on "
                    f"line {first + 1} has {least}, ending with `{header[least - 1]}`. Fill in or remove the row, "
                    "put quotes around any cell that holds the separator, or set `sep`."
                )
            rows[number] = (row + [""] * len(header))[: len(header)]
    return Grid(header, list(zip(*rows)), ends, separator)


def _refuse_open_quote(lines: list[str], ends: list[int], separator: str) -> None:
    """A quote that is never closed swallows the rows below it."""
    for previous, end in zip(ends, islice(ends, 1, None)):
        if end - previous > 1:
            try:
                list(_reader(lines[previous:end], separator, strict=True))
            except csv.Error:
                raise InputError(f'a quote (") on line {previous + 1} is not closed. Close or remove it.') from None


def _has_row_names(header: list[str], rows: list[list[str]], first_line: str) -> bool:
    """R's write.table leaves them out of the header. Unquoted numbers could be a split decimal instead."""
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1].strip() for row in rows):
        return False
    names = {row[0] for row in rows}
    return len(names) == len(rows) and first_line.startswith('"')
