"""Functions of each entry."""

from functools import partial, reduce

import numpy as np

from ppc_cli.expr.functions import operators
from ppc_cli.expr.registry import Numbers, Raw, Shared, Whole, function
from ppc_cli.expr.value import Array, Value, clashing_spellings, truth

elementwise = partial(function, "Elementwise", keeps_rows=True)


@elementwise()
def log(x: Numbers) -> Array:
    """The natural logarithm."""
    return np.log(x)


@elementwise()
def log1p(x: Numbers) -> Array:
    """log(1 + x), accurate near 0."""
    return np.log1p(x)


@elementwise()
def exp(x: Numbers) -> Array:
    """e to the power x."""
    return np.exp(x)


@elementwise()
def sqrt(x: Numbers) -> Array:
    """The square root."""
    return np.sqrt(x)


@elementwise()
def abs_(x: Numbers) -> Array:
    """The absolute value."""
    return np.abs(x)


@elementwise()
def logit(p: Numbers) -> Array:
    """log(p / (1 - p))."""
    return np.log(p) - np.log1p(-p)


@elementwise()
def inv_logit(x: Numbers) -> Array:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


@elementwise("Phi")
def normal_cdf(x: Numbers) -> Array:
    """The standard normal distribution function."""
    from scipy.special import ndtr

    return ndtr(x)


@elementwise()
def round_(x: Numbers, digits: Whole = 0) -> Array:
    """x rounded to `digits` decimals (0). As in R, the nearer neighbour wins, and in a tie the even one."""
    if digits == 0:
        return np.rint(x)
    if digits < -308:
        return np.where(np.isfinite(x), 0, x)
    # Scaling alone, as np.round() does, makes a tie of 0.15, which is stored as a little less.
    size, scale = np.abs(x), np.float64(10) ** digits
    steps = np.floor(size * scale)
    below, above = steps / scale, np.ceil(size * scale) / scale
    goes_down = (size - below < above - size) | ((size - below == above - size) & (steps % 2 == 0))
    has_no_such_digit = digits + (np.frexp(x)[1] - 0.5) * np.log10(2) > 15
    return np.where(has_no_such_digit | ~np.isfinite(above), x, np.copysign(np.where(goes_down, below, above), x))


@elementwise()
def floor(x: Numbers) -> Array:
    """The largest whole number that is not above x."""
    return np.floor(x)


@elementwise(paired=True)
def pmin(a: Numbers, b: Numbers, *more: Numbers) -> Array:
    """The smallest of the arguments at each position."""
    return reduce(np.minimum, (a, b, *more))


@elementwise(paired=True)
def pmax(a: Numbers, b: Numbers, *more: Numbers) -> Array:
    """The largest of the arguments at each position."""
    return reduce(np.maximum, (a, b, *more))


@elementwise(paired=True)
def ifelse(condition: Raw, yes: Raw, no: Raw) -> Value:
    """`yes` where the condition holds, `no` where it does not, and missing where it is unknown."""
    is_text = yes.is_text and no.is_text
    data = np.where(operators.is_true(condition), *(side.data if is_text else side.numbers for side in (yes, no)))
    if condition.missing is not None:
        data = np.where(condition.missing, "" if is_text else np.nan, data)
    return Value(data, logical=yes.logical and no.logical, spellings=clashing_spellings(yes, no))


@function(operators.KIND, "%in%", keeps_rows=True)
@elementwise()
def isin(x: Raw, values: Shared) -> Value:
    """Whether x is one of `values`, as in isin(year, c(2006, 2007)). Also written x %in% values."""
    return truth(np.isin(*operators.matchable(x, values)), x.missing)


@elementwise()
def is_na(x: Raw) -> Value:
    """Whether x is missing. A column that is tested this way may have missing values."""
    return truth(np.zeros(x.data.shape, bool) if x.missing is None else x.missing)
