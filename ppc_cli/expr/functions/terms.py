"""Functions that the terms of a formula are made from. They serve as inputs of any program too."""

from functools import partial, reduce

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr.functions.inputs import MAX_CELLS, cbind, group_mean, index
from ppc_cli.expr.functions.levels import Levels, coordinates, levels_of
from ppc_cli.expr.registry import Raw, Shared, Vector, Whole, function, same_length, shared_rows
from ppc_cli.expr.value import Array, Value

_MOST_KNOTS = 400
_MOST_STEPS = 10
term = partial(function, "Terms of a formula", keeps_rows=True, on_all_rows=True)


@term("I")
def as_is(x: Raw) -> Value:
    """x itself. In a formula, operators inside it are arithmetic."""
    return x


@term()
def factor(x: Raw, levels: Shared = None) -> Value:  # type: ignore[assignment]
    """The same as index(). In a formula, it makes numbers into labels."""
    return index(x, levels)


@term()
def cross(a: Shared, b: Shared, *more: Shared) -> Value:
    """As index(), for the combinations of the arguments that occur."""
    same_length(a, b, *more)
    factors = [index(each) for each in (a, b, *more)]
    found = Levels.of(np.column_stack([each.data[0] for each in factors]))
    names = (":".join(each.spell(code) for each, code in zip(factors, codes)) for codes in found.values)
    labels = {float(code): name for code, name in enumerate(names, 1)}
    return Value.of(found.codes + 1, labels=labels, levels=len(labels))


@term()
def interact(a: Raw, b: Raw, *more: Raw) -> Value:
    """The product of each column of a with each of b, and so on. Those of a run fastest."""
    matrices = [cbind(each.shared()).data[0] for each in (a, b, *more)]
    same_length(*(each.T for each in matrices))
    if len(matrices[0]) * np.prod([float(each.shape[1]) for each in matrices]) > MAX_CELLS:
        raise InputError(f"a matrix may have at most {MAX_CELLS:,} cells.")
    products = reduce(lambda left, right: (right[:, :, None] * left[:, None, :]).reshape(len(left), -1), matrices)
    return Value.of(products, rows=shared_rows([a, b, *more]))


@term()
def ave(x: Vector, g: Shared) -> Array:
    """For each row, the mean of x in its group of g."""
    return group_mean(x, g)[:, levels_of(g).codes]


@term()
def spline(x: Shared, k: Whole = 10) -> Array:
    """The k - 2 smoothest curves in x beyond a straight line, with k = 10 by default. Independent normal coefficients
    give them the penalty of a cubic smoothing spline."""
    points = Levels.of(coordinates(x)[:, 0])
    if not 3 <= k <= (most := min(len(points.values), _MOST_KNOTS // 4)):
        advice = f"it must be from 3 to {most}" if most >= 3 else "there is no curve; use factor()"
        raise InputError(f"k is {k}, but with {len(points.values):,} distinct values {advice}.")
    at = (points.values - points.values[0]) / np.ptp(points.values)
    knots = np.unique(np.quantile(at, np.linspace(0, 1, max(4 * k, 40)), method="nearest"))
    free = np.linalg.svd(np.vander(knots, 2))[0][:, 2:]
    energies, directions = np.linalg.eigh(free.T @ np.abs(knots[:, None] - knots) ** 3 @ free)
    kept = energies > 1e-12 * energies.max()
    curves = np.abs(at[:, None] - knots) ** 3 @ (free @ directions[:, kept] / np.sqrt(energies[kept]))
    weights = np.sqrt(points.counts)[:, None]
    line = np.linalg.qr(weights * np.vander(at, 2))[0]
    curves -= line @ (line.T @ (weights * curves)) / weights
    sizes, axes = np.linalg.eigh((weights * curves).T @ (weights * curves))
    basis = curves @ axes[:, : -k + 1 : -1] / np.sqrt(sizes.sum() / x.size)
    return (basis * np.where(basis[-1] < 0, -1, 1))[points.codes][None]


@term()
def previous(time: Shared, series: Shared = None) -> Array:  # type: ignore[assignment]
    """The position of the row that comes before in time, within its series. A first row gets its own."""
    return 1 + _rows_before(time, series)[None]


@term()
def steps(time: Shared, series: Shared = None) -> Array:  # type: ignore[assignment]
    """How many of the shortest steps of time each row is after previous(time, series). A first row gets 0."""
    gaps = time.numbers[0] - time.numbers[0][_rows_before(time, series)]
    if not gaps.any():
        raise InputError("no series has two rows, so no error can follow another.")
    # Months differ in length.
    counts = np.round(gaps / np.median(gaps[(gaps > 0) & (gaps < 1.3 * gaps[gaps > 0].min())]))
    if np.median(counts[counts > 0]) > _MOST_STEPS:
        raise InputError("the times are far from evenly spaced. Round them, or to use only their order, index() them.")
    return counts[None]


def _rows_before(time: Value, series: Value | None) -> Array:
    times = coordinates(time)[:, 0]
    same_length(time, *([series] if series else []))
    codes = levels_of(series).codes if series else np.zeros(len(times))
    order, before = np.lexsort((times, codes)), np.arange(len(times))
    is_pair = np.diff(codes[order]) == 0
    before[order[1:][is_pair]] = order[:-1][is_pair]
    if (is_repeat := (times[before] == times) & (before != np.arange(len(times)))).any():
        remedy = "Give each row of a series its own time." if series else "Name the column that tells the series apart."
        raise InputError(f"the time {time.spell(times[is_repeat][0])} occurs twice in one series. {remedy}")
    return before
