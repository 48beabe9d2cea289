"""What an expression evaluates to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ppc_cli.errors import InputError
from ppc_cli.expr.spellings import Spellings

Array = NDArray[Any]


class Uneven(Exception):
    """These draws cannot be evaluated as one array; those with equal `keys` can."""

    def __init__(self, keys: Array) -> None:
        self.keys = keys
        self.scope: object = None


@dataclass(frozen=True, eq=False)
class Value:
    """Numbers, truth values or text, with a leading axis of draws: of length 1 if all draws share it.

    A missing number or truth value is NaN. Missing text is empty.
    """

    data: Array
    logical: bool = False
    rows: Array | None = None  # the data-file row of each entry, while that is known
    labels: Mapping[float, str] | None = None  # what the numbers stand for
    levels: int | None = None  # set by index()
    is_date: bool = False
    spellings: Spellings | None = None  # for a column of numbers that may be codes
    why_text: str = ""  # for a column: the cell that keeps it from being numbers
    why_unsorted: str = ""  # for text whose order is not that of its letters
    level_order: tuple[str, ...] = ()  # for a factor

    @classmethod
    def of(cls, content: ArrayLike, **traits: Any) -> "Value":
        """A value that is the same in every draw."""
        data = np.asarray(content)
        return cls((data if data.dtype.kind in "Ub" else data.astype(float))[None], **traits)

    def __getstate__(self) -> dict[str, Any]:
        # Without the cached forms, which would multiply what is sent to workers.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape[1:]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_text(self) -> bool:
        return self.data.dtype.kind == "U"

    @cached_property
    def numbers(self) -> Array:
        if self.is_text:
            example = f' ("{self.data.flat[0]}")' if self.data.size else ""
            raise InputError(
                self.why_text or f"it needs numbers, but is given text{example}. Use index() or dummies()."
            )
        return self.data.astype(float, copy=False)

    @cached_property
    def flat(self) -> Array:
        """One row a draw. A matrix is read down its columns, as in R."""
        return flatten(self.numbers)

    @cached_property
    def sorted(self) -> Array:
        return np.sort(self.flat, axis=1)

    @cached_property
    def missing(self) -> Array | None:
        """Which entries are missing, or None if none is."""
        if self.is_text:
            return blank if (blank := self.data == "").any() else None
        if self.data.dtype == bool or not np.isnan(self.data.min(initial=0)):
            return None
        return np.isnan(self.data)

    @property
    def sortable(self) -> Array:
        if self.why_unsorted:
            raise InputError(self.why_unsorted)
        return self.data

    def as_labels(self) -> "Value":
        """This value, for a function that groups by it. Two spellings of one number must not merge unseen."""
        if self.spellings is None or (number := self.spellings.clash(self.data)) is None:
            return self
        if not self.spellings.exact:
            remedy = "Under `data`, set `labels` to `exact` to keep them apart, or to `merge`."
            raise self.spellings.refusal(number, remedy)
        if (cells := self.spellings.cells(self.data, self.rows)) is None:
            raise self.spellings.refusal(number, "Here they cannot be kept apart. Start the codes with a letter.")
        return Value(cells, rows=self.rows)

    def with_data(self, data: Array, rows: Array | None = None) -> "Value":
        """Other entries of the same sort."""
        return replace(self, data=data, rows=rows)

    def take(self, draws: Array) -> "Value":
        return self if len(self.data) == 1 else self.with_data(self.data[draws], self.rows)

    def shared(self) -> "Value":
        """This value, for a function that needs it to be the same in all draws at hand."""
        if len(self.data) == 1:
            return self
        seen: dict[bytes, int] = {}
        keys = [seen.setdefault(draw.tobytes(), len(seen)) for draw in self.data]
        if len(seen) > 1:
            raise Uneven(np.array(keys))
        return self.with_data(self.data[:1], self.rows)

    def spell(self, entry: Any) -> str:
        """One entry as the user wrote it."""
        if isinstance(entry, str):
            return str(entry)
        if self.labels is not None and float(entry) in self.labels:
            return self.labels[float(entry)]
        return str(bool(entry)).upper() if self.logical else f"{float(entry):.15g}"


def clashing_spellings(*parts: Value) -> Spellings | None:
    """For a value that is made of these parts, and may yet be used as labels."""
    return next((part.spellings for part in parts if part.spellings is not None and part.spellings.has_rivals), None)


def flatten(data: Array) -> Array:
    return data.reshape((len(data), math.prod(data.shape[1:])), order="F" if data.ndim > 2 else "C")


def truth(data: Array, *missing: Array | None) -> Value:
    """Truth values, unknown wherever an operand is missing."""
    for unknown in missing:
        if unknown is not None:
            data = np.where(unknown, np.nan, data)
    return Value(data, logical=True)


def describe_shape(shape: tuple[int | None, ...]) -> str:
    if len(shape) > 1:
        return " × ".join("?" if size is None else f"{size:,}" for size in shape) + " values"
    if shape == (None,):
        return "a vector"
    return f"{shape[0]:,} value{'' if shape[0] == 1 else 's'}" if shape else "a single value"
