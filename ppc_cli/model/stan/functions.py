"""The functions of Stan that ppc works out itself: enough to follow which data go where."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special


def _quotient(top: Any, bottom: Any) -> Any:
    """Rounded towards zero."""
    return np.sign(top) * np.sign(bottom) * (np.abs(top) // np.abs(bottom))


def _whole(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: np.asarray(function(*args), dtype=int)[()]


def _real(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: function(*(np.asarray(arg, dtype=float) for arg in args))


def _extreme(of_one: Callable[..., Any], of_two: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: of_one(*args) if len(args) == 1 else of_two(*args)


def _spaced_integers(size: int, low: int, high: int) -> Any:
    """In equal steps, or where there are too few values, each equally often."""
    if size > high - low + 1:
        return low + np.arange(size) // ((size + high - low) // (high - low + 1))
    return np.array([high]) if size == 1 else low + np.arange(size) * ((high - low) // max(size - 1, 1))


def dims(base: str, x: Any) -> Any:
    """Stan counts both the rows and the columns of a vector."""
    shape = list(np.shape(x))
    if base in ("vector", "row_vector"):
        shape.insert(len(shape) if base == "vector" else -1, 1)
    return np.array(shape, dtype=int)


OPERATORS: dict[tuple[str, int], Callable[..., Any]] = {
    ("+", 1): operator.pos,
    ("-", 1): operator.neg,
    ("!", 1): lambda x: int(not x),
    ("'", 1): np.transpose,
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    (".*", 2): operator.mul,
    ("/", 2): np.divide,
    ("./", 2): np.divide,
    ("%/%", 2): _quotient,
    ("%", 2): np.fmod,
    ("^", 2): np.float_power,
    (".^", 2): np.float_power,
    ("==", 2): lambda a, b: int(a == b),
    ("!=", 2): lambda a, b: int(a != b),
    ("<", 2): lambda a, b: int(a < b),
    ("<=", 2): lambda a, b: int(a <= b),
    (">", 2): lambda a, b: int(a > b),
    (">=", 2): lambda a, b: int(a >= b),
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{each: getattr(np, each) for each in ("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "cbrt")},
    **{each: getattr(np, each) for each in ("sin", "cos", "tan", "tanh", "abs", "fmin", "fmax", "sum", "prod")},
    **{each: _real(getattr(np, each)) for each in ("floor", "ceil", "trunc", "square", "mean", "fmod")},
    "round": _real(lambda x: np.trunc(x + np.copysign(0.5, x))),
    "pow": np.float_power,
    "inv": _real(np.reciprocal),
    "log1m": lambda x: np.log1p(-x),
    "logit": _real(special.logit),
    "inv_logit": _real(special.expit),
    "Phi": _real(special.ndtr),
    "inv_Phi": _real(special.ndtri),
    "lgamma": _real(special.gammaln),
    "atanh": np.arctanh,
    "asinh": np.arcsinh,
    "asin": np.arcsin,
    "pi": lambda: np.pi,
    "positive_infinity": lambda: np.inf,
    "negative_infinity": lambda: -np.inf,
    "not_a_number": lambda: np.nan,
    "is_nan": _whole(np.isnan),
    "is_inf": _whole(np.isinf),
    "to_int": _whole(np.trunc),
    "step": lambda x: float(x >= 0),
    "int_step": lambda x: int(x > 0),
    "sd": lambda x: np.std(x, ddof=1),
    "variance": lambda x: np.var(x, ddof=1),
    "min": _extreme(np.min, min),
    "max": _extreme(np.max, max),
    "cumulative_sum": np.cumsum,
    "dot_product": np.dot,
    "num_elements": np.size,
    "rep_array": lambda x, *sizes: np.broadcast_to(x, (*sizes, *np.shape(x))).copy(),
    "rep_vector": lambda x, size: np.full(size, x, dtype=float),
    "rep_row_vector": lambda x, size: np.full(size, x, dtype=float),
    "zeros_vector": np.zeros,
    "zeros_int_array": lambda size: np.zeros(size, int),
    "ones_vector": np.ones,
    "ones_int_array": lambda size: np.ones(size, int),
    "linspaced_int_array": _spaced_integers,
    "transpose": np.transpose,
    "col": lambda x, j: x[:, j - 1],
    "row": lambda x, i: x[i - 1],
    "head": lambda x, count: x[:count],
    "tail": lambda x, count: x[len(x) - count :],
    "segment": lambda x, first, count: x[first - 1 : first - 1 + count],
    "append_array": lambda a, b: np.concatenate([a, b]),
    "to_array_2d": np.asarray,
    "reverse": lambda x: x[::-1],
}


def as_matrix(value: Any, base: str) -> Any:
    """NumPy does not tell a vector from a row vector."""
    return np.reshape(value, {"vector": (-1, 1), "matrix": np.shape(value)}.get(base, (1, -1)))


def _join(axis: int) -> Callable[..., Any]:
    def join(bases: list[str], *args: Any) -> Any:
        joined = np.concatenate([as_matrix(arg, base) for arg, base in zip(args, bases)], axis=axis).astype(float)
        return joined if {"matrix", ("row_vector", "vector")[axis]} & set(bases) else joined.ravel()

    return join


def _multiply(bases: list[str], left: Any, right: Any) -> Any:
    if not (np.ndim(left) and np.ndim(right)):
        return left * right
    return np.outer(left, right) if bases[0] == "vector" else left @ right


def _flatten(bases: list[str], x: Any) -> Any:
    return np.ravel(x, order="F" if bases[0] == "matrix" else "C")


def _repeat_matrix(bases: list[str], x: Any, *sizes: int) -> Any:
    repeats = sizes if len(sizes) == 2 else (1, *sizes) if bases[0] == "vector" else (*sizes, 1)
    return np.tile(as_matrix(x, bases[0]), repeats).astype(float)


# These are given the base type of each argument first; an array of vectors has the base "array".
TYPED: dict[str, Callable[..., Any]] = {
    "*": _multiply,
    "append_row": _join(0),
    "append_col": _join(1),
    "to_array_1d": _flatten,
    "to_vector": lambda bases, x: _flatten(bases, x).astype(float),
    "to_row_vector": lambda bases, x: _flatten(bases, x).astype(float),
    "to_matrix": lambda bases, x: np.asarray(x if np.ndim(x) == 2 else as_matrix(x, bases[0]), dtype=float),
    "rep_matrix": _repeat_matrix,
    "size": lambda bases, x: len(x) if bases[0] == "array" else np.size(x),
    "rows": lambda bases, x: len(as_matrix(x, bases[0])),
    "cols": lambda bases, x: as_matrix(x, bases[0]).shape[1],
}
