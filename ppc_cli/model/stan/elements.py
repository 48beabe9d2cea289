"""Entry i of a container, written so that it can be assigned to, and costs nothing to evaluate."""

from ppc_cli.model.stan.syntax import Declare, Expr, call, index, literal, op, shifted
from ppc_cli.model.stan.types import Types

RESHAPES = ("to_vector", "to_row_vector", "to_array_1d", "transpose")


def _offset(first: Expr, position: Expr) -> Expr:
    """The index of entry `position` in a run that starts at `first`."""
    if first.number is not None:
        return shifted(position, first.number - 1)
    before = shifted(first, -1)
    is_simpler = len(list(before.walk())) < len(list(first.walk()))
    return op("+", before, position) if is_simpler else shifted(op("+", first, position), -1)


def element(types: Types, expr: Expr, position: Expr) -> Expr:
    """`expr[position]`, pushed through slices, index arrays and changes of type."""
    first = expr.args[0] if expr.args else expr
    if expr.kind == "index":
        subscripts = list(expr.args[1:])
        axis = next((axis for axis, each in enumerate(subscripts) if not types.is_single(each)), None)
        if axis is None:
            subscripts.append(position)
        elif (several := subscripts[axis]).kind == "slice":
            subscripts[axis] = _offset(several.args[0] or literal(1), position)
        else:
            subscripts[axis] = element(types, several, position)
        return flattened(types, index(first, *subscripts))
    if expr.text in (*RESHAPES, "'") and expr.kind != "name" and types.of(first).rank == 1:
        return element(types, first, position)
    if expr.kind != "call":
        return index(expr, position)
    if expr.text in ("to_vector", "to_row_vector", "to_array_1d") and types.of(first).rank == 2:
        # A matrix is read down its columns, and an array along its rows.
        is_matrix = types.of(first).depth == 0
        run = call("rows", first) if is_matrix else index(call("dims", first), literal(2))
        fast, slow = (shifted(op(symbol, shifted(position, -1), run), 1) for symbol in ("%", "%/%"))
        return flattened(types, index(first, *((fast, slow) if is_matrix else (slow, fast))))
    if expr.text in ("col", "row"):
        pair = (position, expr.args[1]) if expr.text == "col" else (expr.args[1], position)
        return flattened(types, index(first, *pair))
    if expr.text == "head":
        return element(types, first, position)
    if expr.text == "segment":
        return element(types, first, _offset(expr.args[1], position))
    if expr.text == "tail":
        return element(types, first, op("+", op("-", call("size", first), expr.args[1]), position))
    return index(expr, position)


def flattened(types: Types, expr: Expr) -> Expr:
    """`y[rows][n]` → `y[rows[n]]`, and `y[i][j]` → `y[i, j]`."""
    if expr.kind != "index" or expr.args[0].kind == "name":
        return expr
    base, subscripts = flattened(types, expr.args[0]), list(expr.args[1:])
    if base.kind == "index" and all(map(types.is_single, base.args[1:])):
        return index(*base.args, *subscripts)
    if not types.is_single(subscripts[0]):
        return index(base, *subscripts)
    first = element(types, base, subscripts[0])
    if first == index(base, subscripts[0]):
        return index(base, *subscripts)
    return flattened(types, index(first, *subscripts[1:]))


def is_place(expr: Expr) -> bool:
    """Whether it can stand on the left of an assignment."""
    return expr.kind == "name" or (expr.kind == "index" and expr.args[0].kind == "name")


def declare_like(types: Types, title: str, expr: Expr, *, as_real: bool = False) -> Declare:
    """A variable that can hold the expression's value."""
    kind = types.of(expr)
    base = "real" if as_real and kind.base == "int" else kind.base
    if kind.rank == 1:
        shape = [call("size", expr)]
    elif kind.depth == 0 and kind.rank == 2:
        shape = [call("rows", expr), call("cols", expr)]
    else:
        axes = list(range(1, kind.rank + 1))
        if kind.base == "row_vector":
            axes[-1] += 1  # past its one row
        shape = [index(call("dims", expr), literal(axis)) for axis in axes]
    return Declare(title, base, tuple(shape[: kind.depth]), tuple(shape[kind.depth :]))
