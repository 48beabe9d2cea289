"""A column of cells → numbers, truth values, dates or labels. What could be read two ways is refused."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppc_cli.config import Data
from ppc_cli.data.dates import days_since_1970
from ppc_cli.errors import InputError
from ppc_cli.expr import Array, Value

_MISSING_LABELS = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "\\N"}
_MISSING_NUMBERS = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "nat", ".", "-", "?", "\\n", "#nv"}
_TRUTHS = {"true": 1.0, "false": 0.0, "t": 1.0, "f": 0.0}
_MAX_LABEL = 1000


def _number_pattern(decimal: str) -> re.Pattern[str]:
    mark, thousands = re.escape(decimal), "[" + {".": ",", ",": "."}[decimal] + " '\u00a0\u202f]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+"
    return re.compile(rf"[-+−]?(?:(?:(?:{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?)", re.I)


_NUMBER = {decimal: _number_pattern(decimal) for decimal in ".,"}


class Spellings(Mapping[float, str]):
    """Each number as the file first spells it. Few columns are ever asked, so the cells stay packed."""

    def __init__(self, numbers: Array, cells: list[str]) -> None:
        self._numbers, self._packed = numbers, "\n".join(cells)

    @cached_property
    def _table(self) -> dict[float, str]:
        return dict(zip(reversed(self._numbers.tolist()), reversed(self._packed.split("\n"))))

    def __getitem__(self, number: float) -> str:
        return self._table[number]

    def __iter__(self) -> Iterator[float]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


def sole_decimal_mark(cells: list[str]) -> str | None:
    """The decimal mark under which more of these cells are numbers, if there is one."""
    distinct = set(cells)
    counts = {mark: sum(bool(pattern.fullmatch(cell)) for cell in distinct) for mark, pattern in _NUMBER.items()}
    return None if counts["."] == counts[","] else max(counts, key=counts.__getitem__)


@dataclass(frozen=True)
class Cells:
    cells: list[str]
    rows: Array
    place: Callable[[int], str]  # names a cell by its position
    options: Data
    separator: str
    file_decimal: Callable[[], str | None]  # what the other columns show

    def value(self) -> Value:
        if (plain := self._plain_numbers()) is not None:
            return self._numbers(plain)
        present = [cell for cell in dict.fromkeys(self.cells) if cell.lower() not in _MISSING_NUMBERS]
        lowered = {cell.lower() for cell in present}
        if lowered and (lowered <= {"true", "false"} or lowered == {"t", "f"}):
            return self._numbers(self._look_up({cell: _TRUTHS[cell.lower()] for cell in present}), logical=True)
        if present and (days := self._dates(present)):
            return self._numbers(self._look_up(days), is_date=True)
        decimal = self.options.decimal or sole_decimal_mark(present)
        words = [cell for cell in present if not _NUMBER[decimal or "."].fullmatch(cell)]
        # An identifier of over 15 digits would be rounded into its neighbours.
        if long := [cell for cell in present if cell.isdecimal() and len(cell) > 15 and float(cell) != int(cell)]:
            return self._labels(long[0], "has too many digits for a number")
        if words:
            return self._labels(words[0], "is not a number")
        decimal = decimal or self._settle_decimal(present)
        junk = str.maketrans(f"−{decimal}", "-.", ".,".replace(decimal, "") + " '\u00a0\u202f")
        return self._numbers(self._look_up({cell: float(cell.translate(junk)) for cell in present}))

    def _plain_numbers(self) -> Array | None:
        """The usual case, at NumPy's speed."""
        packed = "\n".join(self.cells)
        could_be_thousands = "." in packed and (self.separator == ";" or self.options.decimal == ",")
        if could_be_thousands or re.search(r"[^-+.0-9eE\n]", packed):
            return None
        if self.separator != "," and "." in packed and not re.search(r"(?m)\.(?!\d{3}$)", packed):
            return None
        try:
            numbers = np.array(self.cells, dtype=float)
        except ValueError:
            return None
        return numbers if (np.abs(numbers) < 2**53).all() else None

    def _settle_decimal(self, present: list[str]) -> str:
        """For cells that are numbers under either mark, such as 1,234."""
        marked = next((cell for cell in present if re.search("[.,]", cell)), None)
        if marked is None:
            return "."
        mark = "," if "," in marked else "."
        elsewhere = self.file_decimal()
        if elsewhere == mark or (mark == "." and (self.separator == "," or (self.separator != ";" and not elsewhere))):
            return mark
        as_thousands, as_decimal = marked.replace(mark, ""), marked.replace(mark, ".")
        raise InputError(
            f"{self.place(self.cells.index(marked))}: {marked} could be {as_thousands} or {as_decimal}. "
            'Under `data`, set `decimal` to "." or ",".'
        )

    def _look_up(self, numbers: Mapping[str, float]) -> Array:
        return np.array([numbers.get(cell, np.nan) for cell in self.cells])

    def _numbers(self, numbers: Array, **traits: bool) -> Value:
        return Value.of(numbers, rows=self.rows, labels=Spellings(numbers, self.cells), **traits)

    def _dates(self, present: list[str]) -> dict[str, float] | None:
        orders = [self.options.dates] if self.options.dates else ["day-first", "month-first"]
        if not self.options.dates and all(cell.count(".") >= 2 for cell in present):
            orders = ["day-first"]
        readings = []
        for order in orders:
            try:
                readings.append({cell: days_since_1970(cell, order == "day-first") for cell in present})
            except ValueError:
                continue
        if len(readings) == 2 and readings[0] != readings[1]:
            cell = next(cell for cell in present if readings[0][cell] != readings[1][cell])
            raise InputError(
                f"{self.place(self.cells.index(cell))}: the date {cell} could start with the day or the month. "
                "Under `data`, set `dates` to day-first or month-first."
            )
        return readings[0] if readings else None

    def _labels(self, example: str, complaint: str) -> Value:
        exact = self.options.labels == "exact"
        first_spelling: dict[str, str] = {}
        meaning = {}
        for cell in dict.fromkeys(self.cells):
            if len(cell) > _MAX_LABEL:
                raise InputError(f"{self.place(self.cells.index(cell))}: a label may have {_MAX_LABEL} characters.")
            if cell in _MISSING_LABELS and not exact:
                meaning[cell] = ""
                continue
            meaning[cell] = first_spelling.setdefault(cell if exact else _folded(cell), cell)
            if meaning[cell] != cell and self.options.labels == "check":
                other = meaning[cell]
                raise InputError(
                    f'{self.place(self.cells.index(cell))}: "{cell}" differs only in case or spacing from "{other}" '
                    f"in row {self.rows[self.cells.index(other)]}. Correct the file, or under `data` set `labels` "
                    "to `merge` or `exact`."
                )
        why = (
            f'{self.place(self.cells.index(example))}: "{example}" {complaint}. Correct the cell or filter it '
            "out with `where`; if the column holds labels, use index() or dummies(), or compare with text."
        )
        return Value.of([meaning[cell] for cell in self.cells], rows=self.rows, why_text=why)


def _folded(label: str) -> str:
    return "".join(unicodedata.normalize("NFC", label).casefold().split())
