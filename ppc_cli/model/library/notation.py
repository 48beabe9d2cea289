"""An expression of the table of families: worked out by NumPy, or written for Stan's vectors."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from ppc_cli.model.stan.parser import parse_expression
from ppc_cli.model.stan.syntax import Expr, index, name

parsed = cache(parse_expression)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": lambda *args: np.subtract(*args) if len(args) == 2 else np.negative(*args),
    "*": np.multiply,
    "/": np.divide,
    "exp": np.exp,
    "inv_logit": special.expit,
    "lgamma": special.gammaln,
    "pi": lambda: np.pi,
    "sqrt": np.sqrt,
    "square": np.square,
    "tanh": np.tanh,
}


def value_of(expr: Expr, values: Mapping[str, Any]) -> Any:
    if expr.kind == "name":
        return values[expr.text]
    if expr.kind == "literal":
        return float(expr.text)
    return _FUNCTIONS[expr.text](*(value_of(arg, values) for arg in expr.args))


def for_vectors(expr: Expr, vectors: Collection[str]) -> Expr:
    """With elementwise operators where Stan needs them."""

    def change(part: Expr) -> Expr:
        sides = [bool(arg.names.intersection(vectors)) for arg in part.args]
        is_elementwise = part.kind == "op" and ((part.text == "*" and all(sides)) or (part.text == "/" and sides[1]))
        return part._replace(text=f".{part.text}") if is_elementwise else part

    return expr.rewrite(change)


def at(expr: Expr, vectors: Collection[str], rows: str) -> Expr:
    """For these rows of the vectors."""
    return expr.swap({name(each): index(name(each), name(rows)) for each in vectors}) if rows else expr
