"""Functions for which the order of the values matters."""

from functools import partial

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr.functions.operators import comparable
from ppc_cli.expr.functions.subscripts import select
from ppc_cli.expr.functions.summaries import centred, inner
from ppc_cli.expr.registry import Raw, Series, Vector, Whole, as_vector, function, recycle
from ppc_cli.expr.value import Array, Value, clashing_spellings, flatten, truth

sequence = partial(function, "Sequences")


def join(parts: list[Array]) -> Array:
    """Concatenate along the last axis, spreading parts that all draws share."""
    draws = max(len(part) for part in parts)
    return np.concatenate([np.broadcast_to(part, (draws, *part.shape[1:])) for part in parts], axis=-1)


def _steps(steps: int) -> int:
    if steps < 1:
        raise InputError(f"the lag is {steps}. It must be at least 1.")
    return steps


def _unless_missing(result: Array, x: Value) -> Array:
    return result if x.missing is None else np.where(x.missing.any(axis=1), np.nan, result)


@sequence()
def c(first: Raw, *more: Raw) -> Value:
    """The arguments, joined into one vector."""
    parts = (first, *more)
    if all(part.is_text for part in parts):
        return Value(join([flatten(part.data) for part in parts]))
    logical = all(part.logical for part in parts)
    return Value(join([part.flat for part in parts]), logical=logical, spellings=clashing_spellings(*parts))


@sequence()
def unique(x: Raw) -> Value:
    """The distinct values, in order of first appearance."""
    x = x.as_labels()
    entries = flatten(x.data)
    order = np.argsort(entries, axis=1, kind="stable")
    ordered = np.take_along_axis(entries, order, axis=1)
    is_new = np.ones(entries.shape, bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    is_first = np.empty_like(is_new)
    np.put_along_axis(is_first, order, is_new, axis=1)
    return select(x.with_data(entries), truth(is_first), 0)


@sequence()
def sort(x: Raw) -> Value:
    """The values in increasing order, with missing numbers last."""
    return x.with_data(np.sort(flatten(x.sortable), axis=1) if x.is_text else x.sorted)


@sequence()
def order(x: Series) -> Array:
    """The positions that sort x, so that y[order(date)] is y in order of time. Ties keep their order."""
    return np.argsort(x.sortable, axis=1, kind="stable") + 1


@sequence()
def diff(x: Vector, lag: Whole = 1) -> Array:
    """x[i + lag] - x[i], with lag 1 by default."""
    return x[:, _steps(lag) :] - x[:, :-lag]


@sequence(keeps_rows=True)
def lag(x: Vector, lag: Whole = 1, fill: Raw = Value.of(np.nan)) -> Array:  # noqa: B008
    """x[i - lag], with lag 1 by default. The first values are `fill`, or missing."""
    if fill.size != 1:
        raise InputError("`fill` must be one number.")
    return join([np.repeat(fill.flat, min(_steps(lag), x.shape[1]), axis=1), x[:, :-lag]])


@sequence(keeps_rows=True)
def cumsum(x: Vector) -> Array:
    """The running total."""
    return np.cumsum(x, axis=1)


@sequence()
def switches(x: Series) -> Array:
    """The number of times that a value differs from the one before it."""
    x = x.as_labels()
    return _unless_missing(np.count_nonzero(x.data[:, 1:] != x.data[:, :-1], axis=1), x)


@sequence()
def longest_run(x: Series, value: Raw = None) -> Array:  # type: ignore[assignment]
    """The length of the longest stretch of equal values; with `value`, of that value only."""
    x = x.as_labels()
    position = np.arange(x.size)
    starts = np.zeros(x.data.shape, int)
    starts[:, 1:] = np.where(x.data[:, 1:] != x.data[:, :-1], position[1:], 0)
    lengths = position - np.maximum.accumulate(starts, axis=1) + 1
    if value is not None:
        lengths = lengths * np.equal(*comparable(*recycle([x, as_vector(value)])))
    return _unless_missing(lengths.max(axis=1, initial=0), x)


@sequence()
def autocorr(y: Vector, lag: Whole = 1) -> Array:
    """sum(d[i] d[i + lag]) / sum(d^2) with d = y - mean(y), as R's acf. The lag is 1 by default."""
    if _steps(lag) >= y.shape[1]:
        return np.array([np.nan])
    deviations = centred(y)
    return inner(deviations[:, lag:], deviations[:, :-lag]) / inner(deviations, deviations)
