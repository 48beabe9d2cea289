"""Runs the statements of a program that depend on the data alone. Parameters are NaN."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ppc_cli.model.stan.functions import FUNCTIONS, OPERATORS, TYPED, dims
from ppc_cli.model.stan.printer import show
from ppc_cli.model.stan.syntax import (
    Assign,
    Body,
    Braces,
    Command,
    Declare,
    Expr,
    For,
    Function,
    If,
    Statement,
    Type,
    While,
    index,
    op,
)
from ppc_cli.model.stan.types import INT, Types

_UNASSIGNED = -(2**31)
_MOST_TURNS = 10**7
Values = dict[str, Any]
Evaluator = Callable[[Values], Any]


class CannotRun(Exception):
    """With what could not be done, as a phrase."""


class _Jump(Exception):
    def __init__(self, keyword: str, value: Any = None) -> None:
        self.keyword, self.value = keyword, value


def pick(container: Any, subscripts: list[Any]) -> Any:
    """Stan crosses index arrays, where NumPy pairs them; and it refuses a slice that runs past the end."""
    for axis, each in enumerate(subscripts):
        if isinstance(each, slice) and (each.stop or 0) > max(each.start or 0, np.shape(container)[axis]):
            raise IndexError
    if not any(isinstance(each, np.ndarray) for each in subscripts):
        return container[tuple(subscripts)]
    for axis, each in reversed(list(enumerate(subscripts))):
        container = container[(*(slice(None),) * axis, each)]
    return container


def put(container: Any, subscripts: list[Any], value: Any) -> None:
    if sum(isinstance(each, np.ndarray) for each in subscripts):
        container.flat[pick(np.arange(container.size).reshape(container.shape), subscripts)] = value
    else:
        container[tuple(subscripts)] = value


class Machine:
    def __init__(self, types: Types, values: Mapping[str, Any]) -> None:
        self.types, self.values = types, dict(values)
        self._evaluators: dict[Expr, Evaluator] = {}
        self._subscripts: dict[Expr, Callable[[Values], list[Any]]] = {}
        self._callees: dict[Function, Machine] = {}

    def value(self, expr: Expr) -> Any:
        return self.evaluator(expr)(self.values)

    def evaluator(self, expr: Expr) -> Evaluator:
        # Loops evaluate one expression many times, so it is turned into closures first.
        if (known := self._evaluators.get(expr)) is None:
            known = self._evaluators[expr] = self._compile(expr)
        return known

    def subscripts(self, expr: Expr) -> Callable[[Values], list[Any]]:
        """Those of an index, as NumPy takes them."""
        if expr not in self._subscripts:
            each = [self._subscript(one) for one in expr.args[1:]]
            self._subscripts[expr] = lambda values: [one(values) for one in each]
        return self._subscripts[expr]

    def _subscript(self, expr: Expr) -> Evaluator:
        if expr.kind == "slice":
            low, high = (self.evaluator(end) if end else None for end in expr.args)
            return lambda values: slice(low and low(values) - 1, high and max(high(values), 0))
        position, is_single = self.evaluator(expr), self.types.is_single(expr)

        def from_zero(values: Values) -> Any:
            found = position(values)
            if (found if is_single else found.min(initial=1)) < 1:
                raise IndexError
            return found - 1

        return from_zero

    def _compile(self, expr: Expr) -> Evaluator:
        if expr.kind == "name":
            return lambda values: values[expr.text]
        if expr.kind == "literal" and expr.number is not None:
            number = int(expr.number) if self.types.of(expr).base == "int" else np.float64(expr.number)
            return lambda _: number
        if expr.kind == "index":
            base, subscripts = self.evaluator(expr.args[0]), self.subscripts(expr)
            return lambda values: pick(base(values), subscripts(values))
        args = [self.evaluator(arg) for arg in expr.args]
        if expr.kind == "op" and expr.text == "?":
            return lambda values: args[1 if args[0](values) else 2](values)
        if expr.kind == "op" and expr.text in ("&&", "||"):
            combine = all if expr.text == "&&" else any
            return lambda values: int(combine(arg(values) for arg in args))
        function = self.function(expr)
        return lambda values: function(*[arg(values) for arg in args])

    def function(self, expr: Expr) -> Callable[..., Any]:
        """What a call, an operator or a list does with the values of its arguments."""
        if expr.kind == "list" and expr.text != "(":
            return lambda *args: np.array(args, dtype=float if expr.text == "[" else None)
        if expr.kind == "call" and self.types.is_own(expr) and (own := self.types.overload(expr.text, expr.args)):
            return lambda *args: self._call(own, args)
        kinds = [self.types.of(arg) for arg in expr.args]
        if expr.text in ("/", "./") and kinds == [INT, INT]:
            return OPERATORS["%/%", 2]
        if expr.text == "dims":
            return lambda container: dims(kinds[0].base, container)
        if expr.text in TYPED and (expr.text != "to_matrix" or len(kinds) == 1):
            bases = ["array" if kind.depth else kind.base for kind in kinds]
            return lambda *args: TYPED[expr.text](bases, *args)
        known = OPERATORS.get((expr.text, len(kinds))) if expr.kind == "op" else FUNCTIONS.get(expr.text)
        if known is None or expr.kind == "member" or (expr.text == "/" and kinds[1].rank == 2):
            raise CannotRun(f"ppc cannot work out `{show(expr)}` without Stan")
        return known

    def _call(self, function: Function, args: tuple[Any, ...]) -> Any:
        if function not in self._callees:
            self._callees[function] = Machine(self.types.within(function), {})
        callee = self._callees[function]
        outer = callee.values
        kinds = function.parameters.items()
        callee.values = {key: arg if kind.base == "int" else arg * 1.0 for (key, kind), arg in zip(kinds, args)}
        try:
            callee.run(function.body)
        except _Jump as jump:
            return jump.value if function.returns.base == "int" else jump.value * 1.0
        finally:
            callee.values = outer

    def run(self, body: Body) -> None:
        for each in body:
            self.step(each)

    def step(self, statement: Statement) -> None:
        match statement:
            case Assign():
                value = statement.value
                if statement.operator != "=":
                    value = op(statement.operator[:-1], statement.target, value)
                self.store(self.values, statement.target, self.value(value))
            case If():
                self.branch(statement)
            case For():
                for run in self._runs(statement):
                    for turn in run:
                        self.values[statement.name] = turn
                        if not self._turn(statement.body):
                            break
            case While():
                for _ in range(_MOST_TURNS):
                    if not (self.value(statement.condition) and self._turn(statement.body)):
                        return
                raise CannotRun("a `while` loop does not end")
            case Declare():
                is_int = statement.base == "int"
                self.values[statement.name] = np.full(self.shape(statement), _UNASSIGNED if is_int else np.nan)[()]
                if statement.value:
                    self.store(self.values, statement.target, self.value(statement.value))
            case Braces():
                self.run(statement.body)
            case Command() if statement.keyword != "call":
                raise _Jump(statement.keyword, self.value(statement.value) if statement.value else None)

    def _runs(self, loop: For) -> Iterable[Iterable[Any]]:
        """The values of the loop's variable. For a matrix, Stan runs one loop for each row."""
        if loop.high:
            return [range(self.value(loop.low), self.value(loop.high) + 1)]
        container = np.array(self.value(loop.low))
        return container if self.types.of(loop.low) == Type("matrix") else [container]

    def shape(self, declared: Declare) -> list[int]:
        return [self.value(size) for size in declared.shape]

    def branch(self, statement: If) -> None:
        self.run(statement.then if self.value(statement.condition) else statement.otherwise)

    def _turn(self, body: Body) -> bool:
        """False if it ends the loop."""
        try:
            self.run(body)
        except _Jump as jump:
            if jump.keyword == "return":
                raise
            return jump.keyword != "break"
        return True

    def store(self, values: Values, target: Expr, value: Any) -> None:
        """Into `values`, at subscripts that are worked out from this machine's own."""
        while target.kind == "index" and target.args[0].kind == "index":
            target = index(*target.args[0].args, *target.args[1:])
        if target.kind == "name":
            held = values[target.text]
            if isinstance(held, float) and isinstance(value, float):
                values[target.text] = np.float64(value)
                return
            values[target.text] = np.broadcast_to(value, np.shape(held)).astype(np.result_type(held))[()]
        elif target.kind == "index" and target.args[0].kind == "name":
            put(values[target.args[0].text], self.subscripts(target)(self.values), value)
        else:
            raise CannotRun(f"ppc cannot assign to `{show(target)}` without Stan")
