"""What each variable is computed from, whatever the order of the statements."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Flag, auto

from ppc_cli.model.stan.syntax import (
    Assign,
    Body,
    Command,
    Declare,
    Expr,
    For,
    If,
    Statement,
    While,
    statements,
)

SIZES = ("size", "rows", "cols", "num_elements", "dims")
CUTS = ("col", "row", "segment", "head", "tail")
_SUMMARIES = ("mean", "sd", "variance", "min", "max", "quantile")


class Use(Flag):
    VALUE = auto()
    PICK = auto()  # as an index, or in a condition or the bounds of a loop
    SUMMARY = auto()  # through a statistic of the whole variable, such as sd(y)
    SIZE = auto()


ELEMENTS = Use.VALUE | Use.PICK
CONTENT = ELEMENTS | Use.SUMMARY
ANY = CONTENT | Use.SIZE


def uses(expr: Expr, how: Use = Use.VALUE) -> Iterator[tuple[str, Use]]:
    """Each variable in the expression, and how it is used."""
    if expr.kind == "name":
        yield expr.text, how
    elif expr.kind == "call" and expr.text in SIZES:
        how = Use.SIZE
    elif how != Use.SIZE and _is_summary(expr):
        how = Use.SUMMARY
    for position, arg in enumerate(expr.args):
        is_cut = expr.kind == "index" or (expr.kind == "call" and expr.text in CUTS)
        picks = position > 0 if is_cut else expr.text == "?" and position == 0
        yield from uses(arg, Use.PICK if picks and how == Use.VALUE else how)


def _is_summary(expr: Expr) -> bool:
    is_statistic = expr.kind == "call" and expr.text in _SUMMARIES and (len(expr.args) == 1 or expr.text == "quantile")
    # The mean of y[1:t], or of head(y, t), is a lag.
    return is_statistic and len(expr.args[0].names) == 1 and not any(part.kind == "index" for part in expr.walk())


def exits(body: Body) -> Iterator[Expr]:
    """The conditions under which the body of a loop is left early."""
    for each in body:
        if not isinstance(each, For | While) and any(map(is_jump, statements([each]))):
            yield from each.exprs
            yield from (condition for inner in each.bodies for condition in exits(inner))


def is_jump(statement: Statement) -> bool:
    return isinstance(statement, Command) and statement.keyword in ("break", "continue")


def controls(statement: Statement) -> list[Expr]:
    """What decides whether, and how often, the statements in this one run."""
    if isinstance(statement, For | While):
        return [*statement.exprs, *exits(statement.body)]
    return [statement.condition] if isinstance(statement, If) else []


def in_context(body: Body, around: Body = ()) -> Iterator[tuple[Statement, Body]]:
    """Each statement, with those that enclose it."""
    for each in body:
        yield each, around
        for inner in each.bodies:
            yield from in_context(inner, (*around, each))


def conditions(around: Body) -> list[Expr]:
    return [condition for each in around for condition in controls(each)]


def loops_in(around: Body) -> list[For | While]:
    return [each for each in around if isinstance(each, For | While)]


class Flow:
    def __init__(self, body: Body, fixed: Collection[str]) -> None:
        """`fixed` are the data and transformed data."""
        self._fixed = fixed
        self._edges: dict[str, set[tuple[str, Use]]] = defaultdict(set)
        self.values: dict[str, list[Expr]] = defaultdict(list)  # all that is assigned to each variable
        self.targets: dict[str, list[Expr]] = defaultdict(list)
        for each, around in in_context(body):
            if not isinstance(each, Declare | Assign):
                continue
            sizes = each.shape if isinstance(each, Declare) else ()
            picks = conditions(around) if each.value else []
            picks += subscripts(each.target) if isinstance(each, Assign) else []
            for variable in each.assigns:
                self.values[variable] += [each.value] if each.value else []
                self.targets[variable] += [each.target] if isinstance(each, Assign) else []
                self._edges[variable].update(self.uses(each.value))
                self._edges[variable].update(use for expr in picks for use in self.uses(expr, Use.PICK))
                self._edges[variable].update(use for expr in sizes for use in uses(expr, Use.SIZE))

    def uses(self, expr: Expr, how: Use = Use.VALUE) -> Iterator[tuple[str, Use]]:
        """A local variable may hold a single row, so its mean is no summary of the data."""
        for variable, use in uses(expr, how):
            yield variable, how if use == Use.SUMMARY and variable not in self._fixed else use

    def reach(self, exprs: Iterable[Expr], how: Use = ELEMENTS, stop: Collection[str] = ()) -> set[str]:
        """The variables that these expressions use in one of these ways, however indirectly."""
        found: set[str] = set()
        pending = [use for expr in exprs for use in self.uses(expr)]
        while pending:
            variable, use = pending.pop()
            if use in how and variable not in found:
                found.add(variable)
                pending += () if variable in stop else self._edges.get(variable, ())
        return found

    def pickers(self, variable: str) -> set[str]:
        """The variables that decide which values go into this one."""
        carriers = self.reach([Expr("name", variable)], Use.VALUE)
        direct = {other for each in carriers for other, use in self._edges.get(each, ()) if use == Use.PICK}
        return self.reach(Expr("name", each) for each in direct)

    def parts(self, exprs: Iterable[Expr], stop: Collection[str] = ()) -> Iterator[Expr]:
        """The parts of these expressions, and of those whose values flow into them."""
        own = list(exprs)
        carried = [value for each in sorted(self.reach(own, Use.VALUE, stop) - {*stop}) for value in self.values[each]]
        return (part for expr in own + carried for part in expr.walk())


def subscripts(path: Expr) -> list[Expr]:
    """Every index of `a[i][j, k]`."""
    return [*subscripts(path.args[0]), *path.args[1:]] if path.kind in ("index", "member") else []


def _has_effect(compound: Statement) -> bool:
    """A jump matters only in a loop that does something else too."""
    simple = [each for each in statements([compound]) if not each.bodies]
    return not all(map(is_jump, simple)) if isinstance(compound, For | While) else bool(simple)


def sliced(body: Body, needs: Callable[[Statement], Iterable[Expr] | None], wanted: Collection[str] = ()) -> Body:
    """Only what it takes to run some statements and to compute the `wanted` variables.

    `needs` gives the expressions that such a statement evaluates, and None for any other statement.
    """
    needed = set(wanted)

    def cut(inner: Body) -> Iterator[Statement]:
        for each in inner:
            if (exprs := needs(each)) is not None:
                kept = each
            elif each.bodies:
                kept, exprs = each.with_bodies(cut), each.exprs
                if not _has_effect(kept):
                    continue
            elif is_jump(each) or needed.intersection(each.assigns):
                kept, exprs = each, (each.as_local() if isinstance(each, Declare) else each).exprs
            else:
                continue
            needed.update(variable for expr in exprs for variable in expr.names)
            yield kept

    while True:
        before, result = len(needed), tuple(cut(body))
        if len(needed) == before:
            return result
