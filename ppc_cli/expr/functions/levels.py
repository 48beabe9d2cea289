"""Grouping by the distinct values of a vector."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr.value import Array, Value

T = TypeVar("T")


def once_per_value(compute: Callable[..., T]) -> Callable[..., T]:
    """Remember a result while its arguments live: the same columns come back with every block of draws."""
    known: dict[int, WeakKeyDictionary] = {}

    @wraps(compute)
    def remembered(*values: Value) -> T:
        table = known.setdefault(len(values), WeakKeyDictionary())
        for value in values[:-1]:
            table = table.setdefault(value, WeakKeyDictionary())
        if values[-1] not in table:
            table[values[-1]] = compute(*values)
        return table[values[-1]]

    return remembered


@dataclass(frozen=True)
class Levels:
    values: Array  # sorted, or in a factor's order
    codes: Array  # each entry's level, from 0
    counts: Array
    order: Array  # positions, level by level

    @classmethod
    def of(cls, entries: Array) -> "Levels":
        values, codes, counts = np.unique(entries, return_inverse=True, return_counts=True, axis=0)
        codes = codes.reshape(-1)
        return cls(values, codes, counts, np.argsort(codes, kind="stable"))

    @property
    def starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    def sums(self, x: Array) -> Array:
        """Draws × entries → draws × levels."""
        return np.add.reduceat(np.take(x, self.order, axis=1), self.starts, axis=1)


def complete(vector: Value) -> Array:
    """The entries of a shared vector, none of them missing."""
    if vector.missing is not None:
        position = int(np.argmax(vector.missing[0]))
        where = f"entry {position + 1}" if vector.rows is None else f"row {vector.rows[position]}"
        raise InputError(f"{where} is missing. Fill it in with ifelse(), or filter it out with `where`.")
    return vector.data[0]


@once_per_value
def levels_of(vector: Value) -> Levels:
    found = Levels.of(complete(vector.as_labels()))
    if not vector.level_order:
        return found
    position = {level: i for i, level in enumerate(vector.level_order)}
    ranks = np.array([position[level] for level in found.values.tolist()], dtype=int)
    return replace(Levels.of(ranks[found.codes]), values=found.values[np.argsort(ranks)])


def coordinates(*axes: Value) -> Array:
    """Entries × axes."""
    points = np.column_stack([axis.numbers[0] for axis in axes])
    if not np.isfinite(points).all():
        raise InputError("a position is missing or infinite.")
    return points


@once_per_value
def sites_of(*axes: Value) -> Levels:
    return Levels.of(coordinates(*axes))
