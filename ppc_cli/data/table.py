"""The rows of a data file. A column is typed when it is first used, so faults in unused ones do no harm."""

import re
import unicodedata
from collections.abc import Collection
from functools import cached_property

import numpy as np

from ppc_cli.config import Data
from ppc_cli.data.cells import Cells, sole_decimal_mark
from ppc_cli.data.csv_file import Grid, read_grid, without_comment_mark
from ppc_cli.data.formats import FORMATS, is_workbook, read_format
from ppc_cli.data.units import split_units
from ppc_cli.errors import InputError, listing, located
from ppc_cli.expr import Array, Value
from ppc_cli.files import decode, format_of


class Table:
    def __init__(self, grid: Grid, source: str, options: Data, kept: Array, notes: list[str]) -> None:
        self._grid, self.source, self._options = grid, source, options
        self.rows = kept + 1  # counted in the file, from 1
        self.notes = notes
        self.before_drop: Table | None = None  # with the rows that `missing: drop` took
        self._header = [unicodedata.normalize("NFC", name) for name in grid.header]
        if self._header and without_comment_mark(self._header[0]) not in self._header:
            self._header[0] = without_comment_mark(self._header[0])
        self.names = dict.fromkeys(name for name in self._header if name)
        self._values: dict[str, Value] = {}

    @classmethod
    def read(cls, raw: bytes, source: str, options: Data, in_use: Collection[str]) -> "Table":
        notes: list[str] = []
        suffix = format_of(source)
        with located(source):
            if options.sheet is not None and not is_workbook(suffix):
                raise InputError("only a workbook has sheets. Remove `sheet`.")
            if suffix in FORMATS:
                grid = read_format(raw, suffix, options, in_use, notes)
            else:
                text, encoding = decode(raw, options.encoding)
                grid = read_grid(text, in_use, options.sep)
                if "1252" in encoding and not options.encoding:
                    notes.append(
                        f"{source} is not UTF-8, and was read as cp1252. If labels look wrong, set `encoding`."
                    )
        body, units = split_units(grid)
        if units and grid.lines:
            notes.append(f"Line {grid.lines[0]} of {source} holds units ({listing(units)}), and was skipped.")
        return cls(body, source, options, np.arange(len(body.columns[0])), notes)

    @classmethod
    def empty(cls) -> "Table":
        return cls(Grid([], [], [], ","), "", Data(path=""), np.arange(0), [])

    def __len__(self) -> int:
        return len(self.rows)

    def keep(self, mask: Array) -> "Table":
        return Table(self._grid, self.source, self._options, self.rows[mask] - 1, self.notes)

    def by_case(self, name: str) -> str | None:
        """The one column that matches apart from letter case, or from the # that starts a header."""
        if self._header and name == self._grid.header[0]:
            return self._header[0] or None
        matches = [column for column in self.names if column.casefold() == name.casefold()]
        return matches[0] if len(matches) == 1 else None

    def find(self, name: str) -> str | None:
        return name if name in self.names else self.by_case(name)

    def note_case(self, name: str, column: str) -> None:
        if name != column and (note := f"`{name}` was taken to mean the column `{column}`.") not in self.notes:
            self.notes.append(note)

    def row_place(self, row: int) -> str:
        if self._grid.lines is None:
            return f"{self.source}, row {row}"
        doubt = ", which looks like a row of units to remove" if row == 1 and self._grid.may_have_units else ""
        return f"{self.source}, row {row} (line {self._grid.lines[row - 1]}{doubt})"

    def place(self, name: str, position: int) -> str:
        return f"{self.row_place(self.rows[position])}, column `{name}`"

    def column(self, name: str) -> Value:
        if name not in self._values:
            positions = [i for i, each in enumerate(self._header) if each == name]
            if len(positions) > 1:
                raise InputError(
                    f"{self.source}: the header names `{name}` in columns {positions[0] + 1} and "
                    f"{positions[1] + 1}. Rename one."
                )
            column = self._grid.columns[positions[0]]
            kept = column if len(self) == len(column) else [column[row - 1] for row in self.rows.tolist()]
            self._values[name] = Cells(
                cells=list(map(str.strip, kept)),
                rows=self.rows,
                place=lambda position: self.place(name, position),
                title=f"{self.source}, column `{name}`",
                options=self._options,
                separator=self._grid.separator,
                file_decimal=lambda: self._decimal_mark,
                level_order=self._grid.level_orders.get(positions[0], ()),
            ).value()
        return self._values[name]

    @cached_property
    def _decimal_mark(self) -> str | None:
        marks = {sole_decimal_mark([cell.strip() for cell in column[:2000]]) for column in self._grid.columns}
        return (marks - {None}).pop() if len(marks - {None}) == 1 else None

    def refuse_totals(self) -> None:
        """A spreadsheet's last row of totals would pass for one more observation."""
        for name, column in zip(self._header, self._grid.columns):
            last = column[self.rows[-1] - 1]
            if re.fullmatch(r"\s*(grand )?(totals?|sum):?\s*", last, re.IGNORECASE) and column.count(last) == 1:
                raise InputError(
                    f'{self.place(name, -1)}: "{last}" looks like a row of totals. Remove the row, filter it out '
                    "with `where`, or rename the label if it is an observation."
                )
