"""Stan's older data format, which R's dump() and stan_rdump() write. It is parsed, and never run.

cmdstanpy's rload() fails on `1:3`, `integer(0)`, `dim =` and comments, all of which R writes or allows.
"""

import math
from typing import Any

import numpy as np
from lark import Lark, Token, Tree, UnexpectedInput

from ppc_cli.errors import InputError, located
from ppc_cli.expr import describe_shape
from ppc_cli.expr.functions.subscripts import MAX_RANGE

_GRAMMAR = r"""
start: (assignment ";"?)*
assignment: (NAME | TEXT) ("<-" | "=") value
?value: NUMBER | TEXT | NAME | NUMBER ":" NUMBER -> range | NAME "(" (argument ("," argument)*)? ")" -> call
?argument: value | (NAME | TEXT) "=" value -> named
NUMBER.2: /[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?L?|Inf\b)/
NAME: /[^\W\d][\w.]*|\.[\w.]+/
TEXT: /"(\\.|[^"\\])*"|'[^']*'|`[^`]*`/
%ignore /\s+|#[^\n]*/
"""
_CONSTANTS: dict[str, Any] = {"TRUE": 1, "T": 1, "FALSE": 0, "F": 0, "NaN": math.nan}
_CONSTANTS |= dict.fromkeys(["NA", "NA_integer_", "NA_real_", "NA_character_"])
_REMEDY = "Write the file with stan_rdump() or write_stan_json()."


def read_dump(text: str) -> dict[str, Any]:
    """Each variable as JSON would have it."""
    try:
        tree = Lark(_GRAMMAR, parser="lalr").parse(text)
    except UnexpectedInput as error:
        raise InputError(f"line {error.line}: this is not R's dump format. {_REMEDY}") from None
    content: dict[str, Any] = {}
    for token, value in (each.children for each in tree.children if isinstance(each, Tree)):
        assert isinstance(token, Token)
        name = token.strip("\"'`")
        if name in content:
            raise InputError(f"line {token.line}: `{name}` is given twice. Remove one.")
        with located(f"line {token.line}, `{name}`"):
            try:
                content[name] = _value(value)
            except (ValueError, TypeError, IndexError, OverflowError, RecursionError):
                raise InputError(f"this is no number, vector or array. {_REMEDY}") from None
    return content


def _value(node: Any) -> Any:
    if isinstance(node, Token):
        return _scalar(node)
    if node.data == "named":
        return _value(node.children[1])
    if node.data == "range":
        first, last = map(_scalar, node.children)
        if abs(last - first) >= MAX_RANGE:
            raise InputError(f"a range may have at most {MAX_RANGE:,} values.")
        step = 1 if last >= first else -1
        return list(range(first, last + step, step))
    function, *arguments = node.children
    if function == "c":
        return [entry for argument in arguments for entry in _vector(argument)]
    if function == "structure":
        return _structure(arguments)
    if function in ("as.numeric", "as.double"):
        return _value(arguments[0])
    if function == "as.integer":
        return [entry and int(entry) for entry in _vector(arguments[0])]
    if function in ("integer", "numeric", "double", "logical"):
        return [0] * (_value(arguments[0]) if arguments else 0)
    raise InputError(f"`{function}()` is R code, and not data. {_REMEDY}")


def _scalar(token: Token) -> Any:
    if token.type == "NUMBER":
        digits = token.removesuffix("L")
        return int(digits) if digits.lstrip("+-").isdecimal() else float(digits)
    if token.type == "TEXT" and token[0] != "`":
        return token[1:-1]
    if token not in _CONSTANTS:
        raise InputError(f"`{token}` is R code, and not data. {_REMEDY}")
    return _CONSTANTS[token]


def _vector(node: Any) -> list[Any]:
    value = _value(node)
    return value if isinstance(value, list) else [value]


def _structure(arguments: list[Any]) -> Any:
    """R fills an array with the first index running fastest. Its other attributes leave the numbers as they are."""
    entries = _vector(arguments[0])
    named = {each.children[0]: each for each in arguments[1:] if isinstance(each, Tree) and each.data == "named"}
    if (sizes := named.get(".Dim") or named.get("dim")) is None:
        return entries
    shape = tuple(map(int, _vector(sizes)))
    if math.prod(shape) != len(entries):
        raise InputError(f"{len(entries):,} values cannot fill an array of {describe_shape(shape)}.")
    return np.array(entries, dtype=object).reshape(shape, order="F").tolist()
