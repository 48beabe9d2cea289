"""The type of an expression, from the program's declarations and stanc's own table of signatures."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from ppc_cli.engine.stanc import signatures
from ppc_cli.model.stan.syntax import Declare, Expr, For, Function, Statement, Type, split_suffix, statements

INT, REAL, UNKNOWN = Type("int"), Type("real"), Type("unknown")
_OPERATORS = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    ".*": "elt_multiply",
    "./": "elt_divide",
    "\\": "mdivide_left",
    "'": "transpose",
    "^": "pow",
    ".^": "pow",
}
# Functions that take a function, which stanc's table leaves out, by how their names start.
_SOLVERS = {
    "ode_": Type("vector", 1),
    "dae": Type("vector", 1),
    "integrate_ode": Type("real", 2),
    "integrate_1d": REAL,
    "solve_": Type("vector"),
    "algebra_solver": Type("vector"),
    "map_rect": Type("vector"),
    "reduce_sum": REAL,
}


def type_of_declared(declared: Declare) -> Type:
    return Type(declared.plain_base, len(declared.dims), tuple(map(type_of_declared, declared.members)))


class Types:
    """A name must have one type throughout the statements that were added."""

    def __init__(self, functions: Sequence[Function]) -> None:
        self._functions = functions
        self._variables: dict[str, Type] = {}
        self._known: dict[Expr, Type] = {}

    def add(self, body: Iterable[Statement]) -> None:
        for each in statements(body):
            if isinstance(each, Declare):
                self._variables[each.name] = type_of_declared(each)
            elif isinstance(each, For):
                self._variables[each.name] = self._visited(each)

    def _visited(self, loop: For) -> Type:
        if loop.high or not loop.low:
            return INT
        container = self.of(loop.low)
        return container._replace(depth=container.depth - 1) if container.depth else REAL

    def within(self, function: Function) -> "Types":
        inner = Types(self._functions)
        inner._variables = dict(function.parameters)
        inner.add(function.body)
        return inner

    def of(self, expr: Expr) -> Type:
        if expr.kind == "name":
            return self._variables.get(expr.text, UNKNOWN)
        if self._known.get(expr, UNKNOWN) == UNKNOWN:
            self._known[expr] = self._infer(expr)
        return self._known[expr]

    def is_single(self, subscript: Expr) -> bool:
        return subscript.kind != "slice" and self.of(subscript).rank == 0

    def overload(self, function: str, args: Sequence[Expr]) -> Function | None:
        """The program's own function that such a call reaches."""
        own = [each for each in self._functions if each.name == function]
        if len(own) < 2:
            return own[0] if own and len(own[0].parameters) == len(args) else None
        best = _best([tuple(each.parameters.values()) for each in own], [self.of(arg) for arg in args])
        return None if best is None else own[best]

    def is_own(self, called: Expr) -> bool:
        """Whether the call reaches a function of the program's, and not a built-in one of the same name."""
        own = [tuple(each.parameters.values()) for each in self._functions if each.name == called.text]
        return bool(own) and _best(own, [self.of(arg) for arg in called.args]) is not None

    def _infer(self, expr: Expr) -> Type:
        if expr.kind == "literal":
            return INT if expr.text.replace("_", "").isdigit() else REAL if expr.number is not None else UNKNOWN
        if expr.kind == "index":
            return self._indexed(self.of(expr.args[0]), [self.is_single(each) for each in expr.args[1:]])
        if expr.kind == "call" and split_suffix(expr.text)[1]:
            return REAL
        args = [self.of(arg) for arg in expr.args]
        if expr.kind == "call":
            own = self.overload(expr.text, expr.args)
            if own and (self.is_own(expr) or not _overloads(expr.text)):
                return own.returns
            solvers = [returns for start, returns in _SOLVERS.items() if expr.text.startswith(start)]
            return solvers[0] if solvers else _built_in(expr.text, args)
        if expr.kind == "member":
            return args[0].members[int(expr.text[1:]) - 1] if args[0].members else UNKNOWN
        if expr.kind == "list" and expr.text == "(":
            return Type("tuple", members=tuple(args))
        if expr.kind == "list" and args:
            widest = max(args, key=lambda each: each.base != "int")
            if expr.text == "{":
                return widest._replace(depth=widest.depth + 1)
            return Type("matrix" if widest.rank else "row_vector")
        return _operation(expr.text, args) if expr.kind == "op" else UNKNOWN

    @staticmethod
    def _indexed(base: Type, singles: list[bool]) -> Type:
        depth, inner = base.depth - sum(singles[: base.depth]), [*singles[base.depth :], False, False]
        if base.base == "matrix":
            return Type([["matrix", "vector"], ["row_vector", "real"]][inner[0]][inner[1]], depth)
        if inner[0] and base.base in ("vector", "row_vector"):
            return Type("real", depth)
        return base._replace(depth=depth)


def _operation(symbol: str, args: list[Type]) -> Type:
    if symbol == "?":
        return args[2] if args[1].base == "int" else args[1]
    if symbol not in _OPERATORS:
        return INT
    if len(args) == 1 and symbol != "'":
        return args[0]
    if set(args) <= {INT, REAL}:
        return REAL if REAL in args or "^" in symbol else INT
    return _built_in("mdivide_right" if symbol == "/" and args[1].rank == 2 else _OPERATORS[symbol], args)


def _built_in(function: str, args: list[Type]) -> Type:
    overloads = _overloads(function)
    best = _best([takes for takes, _ in overloads], args)
    return UNKNOWN if best is None else overloads[best][1]


def _best(overloads: Sequence[tuple[Type, ...]], args: list[Type]) -> int | None:
    """The overload that needs the fewest promotions of an int to a real."""
    promotions = {
        position: sum(taken != arg for taken, arg in zip(takes, args))
        for position, takes in enumerate(overloads)
        if len(takes) == len(args)
        if all(map(_accepts, takes, args))
    }
    return min(promotions, key=lambda position: promotions[position], default=None)


def _accepts(taken: Type, given: Type) -> bool:
    is_promoted = (taken.base, given.base) == ("real", "int")
    if taken.depth != given.depth or not (taken.base == given.base or is_promoted):
        return False
    return all(map(_accepts, taken.members, given.members))


@cache
def _overloads(function: str) -> list[tuple[tuple[Type, ...], Type]]:
    def read(text: str) -> tuple[Type, ...]:
        found = re.findall(r"(?:array(\[,*)\] )?(\w+)", text.replace("data ", ""))
        return tuple(Type(base, len(brackets)) for brackets, base in found)

    listed = re.findall(rf"\n{function}\((.*)\) => (.*)", signatures())
    return [(read(takes), read(returns)[0]) for takes, returns in listed]
