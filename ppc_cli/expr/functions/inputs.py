"""Functions that build a Stan program's inputs from columns."""

from functools import partial
from itertools import pairwise

import numpy as np

from ppc_cli.errors import InputError, listing
from ppc_cli.expr.functions import summaries
from ppc_cli.expr.functions.levels import complete, coordinates, levels_of
from ppc_cli.expr.functions.operators import comparable
from ppc_cli.expr.functions.sequences import join
from ppc_cli.expr.registry import Numbers, Raw, Series, Shared, Vector, Whole, function, same_length, shared_rows
from ppc_cli.expr.value import Array, Value, describe_shape

MAX_CELLS = 200_000_000
MAX_INTERVALS = 10_000
builder = partial(function, "Building inputs")
columnwise = partial(builder, keeps_rows=True, on_all_rows=True)


@columnwise()
def index(x: Raw, levels: Shared = None) -> Value:  # type: ignore[assignment]
    """Numbers the sorted levels from 1: numbers by value, text by code point, a factor in its own order.
    `levels` sets the order."""
    entries = x.shared().with_data(x.shared().data.reshape(1, -1), x.rows if len(x.shape) == 1 else None)
    found = levels_of(entries)
    names = [x.spell(level) for level in found.values]
    codes = found.codes
    if levels is not None:
        present, wanted = comparable(x.with_data(found.values[None]), levels.as_labels())
        position = {level: i for i, level in enumerate(wanted[0].tolist())}
        if len(position) < levels.size:
            raise InputError("a level is listed twice.")
        if absent := [name for name, level in zip(names, present[0].tolist()) if level not in position]:
            raise InputError(f"the levels lack {listing(absent)}. List every value that occurs.")
        codes = np.array([position[level] for level in present[0].tolist()], dtype=int)[codes]
        names = [levels.spell(level) for level in complete(levels.as_labels())]
    labels = {float(code): name for code, name in enumerate(names, 1)}
    return Value.of(codes.reshape(x.shape) + 1, labels=labels, levels=len(names))


@builder()
def nlevels(x: Shared) -> Value:
    """The number of distinct values."""
    return Value.of(len(levels_of(x).values))


@builder()
def nrow() -> Value:
    """The number of rows of data, after `where` and `missing`."""
    raise NotImplementedError("the compiler knows the table")


@builder()
def cbind(*columns: Raw) -> Value:
    """A matrix from vectors and matrices, side by side. A single number fills its column."""
    if not columns:
        return Value.of(np.zeros((1, 0)))
    tall = [column for column in columns if column.shape]
    heights = {column.shape[0] for column in tall} or {1}
    if len(heights) > 1 or any(len(column.shape) > 2 for column in columns):
        raise InputError(f"the sizes differ: {', '.join(describe_shape(column.shape) for column in tall)}.")
    height = heights.pop()
    if sum(max(column.size, height) for column in columns) > MAX_CELLS:
        raise InputError(f"a matrix may have at most {MAX_CELLS:,} cells.")

    def as_matrix(data: Array) -> Array:
        if data.ndim == 1:
            return np.broadcast_to(data[:, None, None], (len(data), height, 1))
        return data[:, :, None] if data.ndim == 2 else data

    return Value(join([as_matrix(column.numbers) for column in columns]), rows=shared_rows(tall))


@columnwise()
def scale(x: Numbers) -> Array:
    """(x - mean(x)) / sd(x); for a matrix, column by column."""
    if x.ndim == 3 and x.shape[2]:
        return np.stack([scale(column) for column in np.moveaxis(x, 2, 0)], axis=2)
    if x.ndim != 2:
        raise InputError("it needs a vector or a matrix.")
    return summaries.centred(x) / summaries.sd(x)[:, None]


@columnwise()
def poly(x: Shared, degree: Whole) -> Array:
    """Orthonormal polynomials of x of degree 1 to `degree`, as R's poly."""
    points = coordinates(x)[:, 0]
    most = min(len(np.unique(points)) - 1, 25)
    if not 1 <= degree <= most:
        raise InputError(f"the degree is {degree}. With these values it must be from 1 to {most}.")
    return orthonormal_polynomials(points, degree)[None]


def orthonormal_polynomials(points: Array, degree: int) -> Array:
    basis, triangle = np.linalg.qr(np.vander(scale(points[None])[0], degree + 1, increasing=True))
    return (basis * np.sign(np.diag(triangle)))[:, 1:]


@columnwise()
def dummies(x: Shared, levels: Shared = None) -> Value:  # type: ignore[assignment]
    """A 0/1 column for each level of index(x, levels) but the first."""
    return Value(indicators(x, levels).data[:, :, 1:])


@columnwise()
def indicators(x: Shared, levels: Shared = None) -> Value:  # type: ignore[assignment]
    """A 0/1 column for every level of index(x, levels)."""
    codes = index(x, levels)
    count = codes.levels or 0
    if count * x.size > MAX_CELLS:
        raise InputError(f"{count:,} levels make too large a matrix. Use index() and a varying intercept.")
    return Value.of((codes.data[0, :, None] == np.arange(1, count + 1)).astype(float))


@columnwise()
def cut(x: Raw, breaks: Shared) -> Value:
    """The number of the interval (a, b] that holds x; the first interval includes its lower end. `breaks`
    is the increasing ends, or a number of equally wide intervals. A value outside them is missing."""
    ends = breaks.numbers[0]
    if len(ends) == 1:
        if not 2 <= ends[0] <= MAX_INTERVALS or ends[0] % 1 or not x.size:
            raise InputError(f"it needs values, and from 2 to {MAX_INTERVALS:,} intervals or their ends.")
        points = x.shared().numbers
        ends = np.linspace(np.fmin.reduce(points, axis=None), np.fmax.reduce(points, axis=None), int(ends[0]) + 1)
    if len(ends) < 2 or not (np.diff(ends) > 0).all():
        raise InputError(f"the breaks must increase, but are {listing(f'{end:g}' for end in ends)}.")
    codes = np.maximum(np.searchsorted(ends, x.numbers), 1)
    labels = {
        float(code): f"{'[' if code == 1 else '('}{low:.8g}, {high:.8g}]"
        for code, (low, high) in enumerate(pairwise(ends), 1)
    }
    return Value(np.where((x.numbers >= ends[0]) & (x.numbers <= ends[-1]), codes, np.nan), labels=labels)


@builder(keeps_rows=True)
def dot(X: Numbers, beta: Numbers) -> Array:
    """The matrix product of X and beta."""
    if not (1 < X.ndim < 4 and 1 < beta.ndim < 4 and X.shape[-1] == beta.shape[1]):
        raise InputError(f"cannot multiply {describe_shape(X.shape[1:])} by {describe_shape(beta.shape[1:])}.")
    if len(X) == 1 and X.ndim == 3 and beta.ndim == 2:
        return beta @ X[0].T
    product = (X if X.ndim == 3 else X[:, None]) @ (beta if beta.ndim == 3 else beta[:, :, None])
    return product.reshape(len(product), *X.shape[1:-1], *beta.shape[2:])


@builder()
def group_mean(x: Vector, g: Shared) -> Array:
    """The mean of x at each level of index(g)."""
    return group_sum(x, g) / levels_of(g).counts


@builder()
def group_sum(x: Vector, g: Shared) -> Array:
    """The total of x at each level of index(g)."""
    same_length(x, g)
    return levels_of(g).sums(x)


@builder()
def group_first(x: Series, g: Shared) -> Value:
    """The first x at each level of index(g): a group-level predictor from a column."""
    same_length(x, g)
    levels = levels_of(g)
    return x.with_data(x.data[:, levels.order[levels.starts]])
