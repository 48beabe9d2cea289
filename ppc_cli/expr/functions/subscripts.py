"""Ranges and square brackets."""

import numpy as np

from ppc_cli.errors import InputError, counted
from ppc_cli.expr.functions.operators import KIND
from ppc_cli.expr.registry import Raw, Whole, as_vector, function
from ppc_cli.expr.value import Array, Uneven, Value, describe_shape, flatten

MAX_RANGE = 10_000_000


class _Everything(Value):
    """The subscript `:`."""


@function(KIND, "[:]")
def everything() -> Value:
    return _Everything(np.zeros(1))


@function(KIND, ":")
def sequence(first: Whole, last: Whole) -> Array:
    if abs(last - first) >= MAX_RANGE:
        raise InputError(f"a range may have at most {MAX_RANGE:,} values.")
    step = 1 if last >= first else -1
    return np.arange(first, last + step, step)[None]


@function(KIND, "[")
def subscript(base: Raw, *subscripts: Raw) -> Value:
    first = subscripts[0]
    if len(subscripts) == 1 and first.logical and len(first.shape) > 1 and first.shape == base.shape:
        return select(base.with_data(flatten(base.data)), first.with_data(flatten(first.data)), 0)
    rank = max(len(base.shape), 1)
    if len(subscripts) != rank and not (len(subscripts) == 1 and first.logical):
        raise InputError(
            f"{describe_shape(base.shape)} cannot take {counted(len(subscripts), 'subscript')}. "
            "Give one for each dimension, with : for all, as in y[:, 2]."
        )
    result = base if base.shape else as_vector(base)
    # From the last axis, since a single position removes its axis.
    for axis, chosen in reversed(list(enumerate(subscripts))):
        if not isinstance(chosen, _Everything):
            result = select(result, chosen, axis)
    return result


def select(base: Value, chosen: Value, axis: int) -> Value:
    """The entries of `base` that a mask or a vector of positions picks along one axis."""
    length = base.shape[axis]
    vector = as_vector(chosen)
    positions = _mask_positions(vector, length) if chosen.logical else _positions(vector.numbers, length)
    spread = (len(positions), *(-1 if each == axis else 1 for each in range(len(base.shape))))
    if len(positions) == 1:
        data = np.take(base.data, positions[0], axis=axis + 1)
    else:
        data = np.take_along_axis(base.data, _reshape(positions, spread), axis=axis + 1)
    if vector.missing is not None:
        unknown = np.take_along_axis(vector.missing, positions, axis=1)
        data = np.where(_reshape(unknown, spread), "" if base.is_text else np.nan, data)
    rows = base.rows
    if axis == 0:
        known = rows is not None and len(positions) == 1
        rows = rows[positions[0]] if known else None if chosen.logical else chosen.rows  # type: ignore[index]
    if not chosen.shape and not chosen.logical:
        return base.with_data(data.squeeze(axis + 1), rows if axis else None)
    return base.with_data(data, rows)


def _reshape(picks: Array, spread: tuple[int, ...]) -> Array:
    return picks.reshape([picks.shape[1] if size == -1 else size for size in spread])


def _mask_positions(mask: Value, length: int) -> Array:
    if mask.shape != (length,):
        raise InputError(f"the condition has {describe_shape(mask.shape)}, but it picks from {length:,}.")
    # As in R, an unknown condition picks a missing value.
    kept = mask.data.astype(bool, copy=False)
    if len(kept) == 1:
        return np.flatnonzero(kept)[None]
    counts = np.count_nonzero(kept, axis=1)
    if (counts != counts[0]).any():
        raise Uneven(counts)
    return np.nonzero(kept)[1].reshape(len(kept), counts[0])


def _positions(numbers: Array, length: int) -> Array:
    valid = (numbers >= 1) & (numbers <= length) & (numbers == np.floor(numbers))
    if not valid.all():
        wrong = numbers[~valid][0]
        hint = " To pick by a 0/1 column, compare it, as in y[male == 1]." if wrong == 0 else ""
        raise InputError(f"index {wrong:g} is out of range: use whole numbers from 1 to {length:,}.{hint}")
    return numbers.astype(np.intp) - 1
