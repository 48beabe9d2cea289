"""A column of cells → numbers, truth values, dates or labels. What could be read two ways is refused."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ppc_cli.config import Data
from ppc_cli.data.csv_file import NO_SEPARATOR
from ppc_cli.data.dates import is_date, read_dates
from ppc_cli.errors import InputError
from ppc_cli.expr import Array, Value
from ppc_cli.expr.spellings import Spellings

_MISSING_LABELS = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "\\N"}
_MISSING_NUMBERS = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "nat", ".", "-", "?", "\\n", "#nv"}
_TRUTHS = {"true": 1.0, "false": 0.0, "t": 1.0, "f": 0.0}
_MAX_LABEL = 1000
_LOOKALIKES = str.maketrans("‘’ʼ`“”‐–—−", "''''\"\"----")
_TIME_OF_DAY = re.compile(r"\d\d?(:\d\d){1,2}(\.\d+)?( ?[AP]M)?", re.IGNORECASE)


def _number_pattern(decimal: str) -> re.Pattern[str]:
    mark, thousands = re.escape(decimal), "[" + {".": ",", ",": "."}[decimal] + " '\u00a0\u202f]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+"
    return re.compile(rf"[-+−]?(?:(?:(?:{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?)", re.I)


_NUMBER = {decimal: _number_pattern(decimal) for decimal in ".,"}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def is_missing_number(cell: str) -> bool:
    return cell.lower() in _MISSING_NUMBERS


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
    title: str  # names the column
    options: Data
    separator: str
    file_decimal: Callable[[], str | None]  # what the other columns show
    level_order: tuple[str, ...] = ()  # of a factor

    def value(self) -> Value:
        if (plain := self._plain_numbers()) is not None:
            return self._numbers(plain)
        present = [cell for cell in dict.fromkeys(self.cells) if not is_missing_number(cell)]
        lowered = {cell.lower() for cell in present}
        if lowered and (lowered <= {"true", "false"} or lowered == {"t", "f"}):
            return self._numbers(self._look_up({cell: _TRUTHS[cell.lower()] for cell in present}), logical=True)
        if present and (days := read_dates(present, self.options.dates, self._place_of)):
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
        if re.search(r"[^-+.0-9eE\n]", packed):
            return None
        if "." in packed and (self.options.decimal == "," or not re.search(r"(?m)\.(?!\d{3}$)|^-?0\.", packed)):
            return None  # the points could mark thousands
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
        if elsewhere == mark or (mark == "." and not elsewhere and self._points_are_decimal(present)):
            return mark
        as_thousands, as_decimal = marked.replace(mark, ""), marked.replace(mark, ".")
        raise InputError(
            f"{self._place_of(marked)}: {marked} could be {as_thousands} or {as_decimal}. "
            'Under `data`, set `decimal` to "." or ",".'
        )

    def _points_are_decimal(self, present: list[str]) -> bool:
        """Only a file of commas, or of one column, speaks for the point, and not where it has 950 beside 1.200."""
        has_bare = any("." not in cell for cell in present)
        if self.separator == ",":
            return not (has_bare and any("." in cell and cell.endswith("0") for cell in present))
        return self.separator == NO_SEPARATOR and not has_bare

    def _place_of(self, cell: str) -> str:
        return self.place(self.cells.index(cell))

    def _look_up(self, numbers: Mapping[str, float]) -> Array:
        return np.array([numbers.get(cell, np.nan) for cell in self.cells])

    def _numbers(self, numbers: Array, **traits: bool) -> Value:
        spellings = Spellings(numbers, self.cells, self.rows, self.title, self.options.labels == "exact")
        could_be_codes = not traits and self.options.labels != "merge"
        return Value.of(
            numbers, rows=self.rows, labels=spellings, spellings=spellings if could_be_codes else None, **traits
        )

    def _labels(self, example: str, complaint: str) -> Value:
        exact = self.options.labels == "exact"
        first_cell: dict[str, str] = {}
        meaning = {}
        for cell in dict.fromkeys(self.cells):
            if len(cell) > _MAX_LABEL:
                raise InputError(f"{self._place_of(cell)}: a label may have {_MAX_LABEL} characters.")
            if cell in _MISSING_LABELS and not exact:
                meaning[cell] = ""
                continue
            other = first_cell.setdefault(_composed(cell) if exact else _folded(cell), cell)
            meaning[cell] = _composed(other)
            if meaning[cell] != _composed(cell) and self.options.labels == "check":
                raise InputError(
                    f'{self._place_of(cell)}: "{cell}" differs only in case, spacing, punctuation or the form of a '
                    f'character from "{other}" in row {self.rows[self.cells.index(other)]}. Correct the file, or '
                    "under `data` set `labels` to `merge` or `exact`."
                )
        why = (
            f'{self._place_of(example)}: "{example}" {complaint}. Correct the cell or filter it '
            "out with `where`; if the column holds labels, use index() or dummies(), or compare with text."
        )
        return Value.of(
            [meaning[cell] for cell in self.cells],
            rows=self.rows,
            why_text=why,
            why_unsorted=self._why_unsorted([cell for cell in first_cell.values() if cell]),
            level_order=tuple(_composed(level.strip()) for level in self.level_order),
        )

    def _why_unsorted(self, labels: list[str]) -> str:
        """Why the order of the letters is not the order that the user has in mind, if it is not."""
        if list(self.level_order) != sorted(self.level_order):
            return f"{self.title}: this factor's levels are not in the order of their letters. Use index() of it."
        sample = labels[:200]
        for noun, fits in (("number", is_number), ("date", is_date)):
            if 2 * sum(map(fits, sample)) > len(sample) and (odd := next((x for x in labels if not fits(x)), None)):
                return (
                    f'{self._place_of(odd)}: "{odd}" is not a {noun}, so the column would sort as text. Correct the '
                    "cell, or filter it out with `where`; if the column holds labels, sort index() of it."
                )
        if sample and all(map(is_date, sample)):
            return f"{self.title}: no one order of day, month and year fits all these dates. Correct them, or `dates`."
        if all(map(_TIME_OF_DAY.fullmatch, labels)):
            for label in labels:
                if label[1] == ":" or label[-1].isalpha():
                    return f'{self._place_of(label)}: "{label}" would sort as text. Write times as 09:30 and 21:30.'
        return ""


def _composed(label: str) -> str:
    return unicodedata.normalize("NFC", label)


def _folded(label: str) -> str:
    """What is left of a label without the slips of typing and pasting. A point before a digit is no slip."""
    text = label.casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).casefold()
        text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    return re.sub(r"\s|[.,;:](?!\d)", "", text.translate(_LOOKALIKES)) or text
