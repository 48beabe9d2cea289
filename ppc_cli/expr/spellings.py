"""How a file spells a column of numbers. As labels, plots 1.1 and 1.10 are two, although they are one number."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ppc_cli.errors import InputError


class Spellings(Mapping[float, str]):
    """Each number as the file first spells it. Few columns are ever asked, so the cells stay packed."""

    def __init__(self, numbers: NDArray[Any], cells: list[str], rows: NDArray[Any], place: str, exact: bool) -> None:
        self._numbers, self._packed, self._rows = numbers, "\n".join(cells), rows
        self._place, self.exact = place, exact

    @cached_property
    def _table(self) -> dict[float, str]:
        return dict(zip(reversed(self._numbers.tolist()), reversed(self._packed.split("\n"))))

    def __getitem__(self, number: float) -> str:
        return self._table[number]

    def __iter__(self) -> Iterator[float]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)

    @cached_property
    def _rivals(self) -> dict[float, str]:
        """A second spelling of each number that has one."""
        numbers = dict(zip(self._packed.split("\n"), self._numbers.tolist()))
        rivals: dict[float, str] = {}
        for cell, number in numbers.items():
            if (
                not math.isnan(number)
                and cell != self[number]
                and _as_code(cell, number) != _as_code(self[number], number)
            ):
                rivals.setdefault(number, cell)
        return rivals

    @property
    def has_rivals(self) -> bool:
        return bool(self._rivals)

    def clash(self, numbers: NDArray[Any]) -> float | None:
        """The first of these numbers that is spelt in two ways."""
        if not self._rivals:
            return None
        found = numbers[np.isin(numbers, list(self._rivals))]
        return float(found[0]) if len(found) else None

    def refusal(self, number: float, remedy: str) -> InputError:
        cells = self._packed.split("\n")
        first, second = (
            f'"{cell}" in row {self._rows[cells.index(cell)]}' for cell in (self[number], self._rivals[number])
        )
        return InputError(f"{self._place}: {first} and {second} are one number, but could be two labels. {remedy}")

    def cells(self, numbers: NDArray[Any], rows: NDArray[Any] | None) -> NDArray[Any] | None:
        """The text of these entries of the column, if they can still be traced to its rows."""
        if rows is None or numbers.shape != (1, len(rows)):
            return None
        positions = np.searchsorted(self._rows, rows).clip(max=len(self._rows) - 1)
        if not ((self._numbers[positions] == numbers) | np.isnan(numbers)).all():
            return None
        return np.where(np.isnan(numbers), "", np.array(self._packed.split("\n"))[positions])


def _as_code(cell: str, number: float) -> str:
    """What could tell two labels apart. `1`, `+1` and `1.0` are one label, and so are `1000` and `1,000`."""
    digits = cell.lstrip("+-−")
    if number.is_integer() and "e" not in digits.lower():
        return "0" * (len(digits) - len(re.sub(r"^0+(?=\d)", "", digits)))
    return re.sub(r"^0(?=[.,])", "", digits)
