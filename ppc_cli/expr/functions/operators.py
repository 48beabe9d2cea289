"""Arithmetic, comparison and three-valued logic."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr.registry import Numbers, Raw, function
from ppc_cli.expr.value import Array, Value, truth

KIND = "Operators"
operator = partial(function, KIND, paired=True, keeps_rows=True)


def _arithmetic(apply: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    def code(left: Numbers, right: Numbers) -> Array:
        return apply(left, right)

    return code


def _comparison(apply: Callable[[Array, Array], Array]) -> Callable[..., Value]:
    def code(left: Raw, right: Raw) -> Value:
        sides = matchable(left, right) if apply in (np.equal, np.not_equal) else _rankable(left, right)
        return truth(apply(*sides), left.missing, right.missing)

    return code


def _rankable(left: Value, right: Value) -> tuple[Array, Array]:
    return (left.sortable, right.sortable) if left.is_text and right.is_text else comparable(left, right)


def matchable(left: Value, right: Value) -> tuple[Array, Array]:
    """As comparable(), for a test of equality. Where a number has two spellings, only text can pick one."""
    for codes, other in ((left, right), (right, left)):
        if codes.spellings is None or not codes.spellings.has_rivals:
            continue
        if other.is_text:
            if (cells := codes.spellings.cells(codes.data, codes.rows)) is not None:
                return (cells, other.data) if codes is left else (other.data, cells)
        elif (number := codes.spellings.clash(np.intersect1d(codes.data, other.data))) is not None:
            remedy = "Compare with one of them in quotes, or under `data` set `labels` to `merge`."
            raise codes.spellings.refusal(number, remedy)
    return comparable(left, right)


def comparable(left: Value, right: Value) -> tuple[Array, Array]:
    """Both sides as text, or both as numbers."""
    if left.is_text == right.is_text:
        return left.data, right.data
    text, number = (left, right) if left.is_text else (right, left)
    if not number.is_date:
        raise InputError(text.why_text or "it compares text with a number. Drop the quotes, or add them.")
    try:
        days = text.data.astype("datetime64[us]").astype(float) / 86_400e6
    except ValueError:
        raise InputError('a date is compared with text that is no date. Write it as "2024-01-31".') from None
    return (days, right.data) if left.is_text else (left.data, days)


def _power(base: Array, exponent: Array) -> Array:
    return np.square(base) if exponent.size == 1 and exponent.item() == 2 else np.power(base, exponent)


_ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "%%": np.mod,
}
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
for _symbol, _apply in _ARITHMETIC.items():
    operator(_symbol)(_arithmetic(_apply))
for _symbol, _apply in _COMPARISONS.items():
    operator(_symbol)(_comparison(_apply))


def is_true(value: Value) -> Array:
    if value.data.dtype == bool:
        return value.data
    return value.numbers != 0 if value.missing is None else (value.numbers != 0) & ~value.missing


def _is_false(value: Value) -> Array:
    return ~value.data if value.data.dtype == bool else value.numbers == 0


def _unless(settled: Array, *operands: Value) -> list[Array]:
    return [operand.missing & ~settled for operand in operands if operand.missing is not None]


@operator("-x")
def minus(x: Numbers) -> Array:
    return -x


@operator("!")
def negate(x: Raw) -> Value:
    return truth(_is_false(x), x.missing)


@operator("&")
def both(left: Raw, right: Raw) -> Value:
    false = _is_false(left) | _is_false(right)
    return truth(~false, *_unless(false, left, right))


@operator("||")
@operator("|")
def either(left: Raw, right: Raw) -> Value:
    true = is_true(left) | is_true(right)
    return truth(true, *_unless(true, left, right))
