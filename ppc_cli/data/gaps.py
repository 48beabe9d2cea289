"""Finding the missing values that reach an expression's result. Those in rows that it leaves out do no harm."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ppc_cli.data.names import DataNames
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError
from ppc_cli.expr import FUNCTIONS, Array, Call, Node, Term


@dataclass(frozen=True)
class Gap:
    term: Term  # a column, or a call of lag()
    rows: Array  # of the file

    @property
    def name(self) -> str:
        return self.term.column or self.term.text


class _Lenient(DataNames):
    """Leaves without a value what cannot be evaluated. The fault may go with the rows that are dropped."""

    def compile(self, node: Node) -> Term:
        try:
            return super().compile(node)
        except InputError:
            if not isinstance(node, Call):
                return Term(node.text)
            return Term(node.text, FUNCTIONS.get(node.function), tuple(map(self.compile, node.args)))


def gaps_in_inputs(names: DataNames, nodes: Iterable[Node]) -> list[Gap]:
    lenient = _Lenient(names.table, names.definitions, names.places)
    return find_gaps([lenient.compile(node) for node in nodes], count_lags=True)


def find_gaps(terms: list[Term], *, count_lags: bool = False) -> list[Gap]:
    """A column that is tested with is_na() is exempt. Without `count_lags`, so are the first rows of a lag."""
    tests = [part for term in terms for part in term.walk() if part.calls("is_na")]
    tested = {part.column for test in tests for part in test.walk() if part.column}
    gaps = []
    seen: set[tuple[Term, bytes | None]] = set()
    pending: list[tuple[Term, Array | None]] = [(term, None) for term in reversed(terms)]
    while pending:
        term, wanted = pending.pop()
        if (key := (term, None if wanted is None else wanted.tobytes())) in seen:
            continue
        seen.add(key)
        missing = _missing_rows(term, wanted)
        is_lag = term.calls("lag") and missing is not None and (count_lags or not len(missing))
        if not (term.column or is_lag):
            pending += reversed(list(_needs(term, missing)))
        elif missing is not None and len(missing) and term.column not in tested:
            gaps.append(Gap(term, missing))
    return gaps


def _missing_rows(term: Term, wanted: Array | None) -> Array | None:
    """The wanted rows in which the term is missing; None if its entries cannot be traced to rows."""
    value = term.value
    if value is None or value.rows is None or value.shape[:1] != value.rows.shape:
        return None
    if value.missing is None:
        return value.rows[:0]
    rows = value.rows[value.missing[0].reshape(len(value.rows), -1).any(axis=1)]
    return np.unique(rows) if wanted is None else np.intersect1d(rows, wanted)


def _needs(term: Term, missing: Array | None) -> Iterator[tuple[Term, Array | None]]:
    """Each argument, with the rows of it that could be to blame. None stands for all."""
    function = term.function
    is_rowwise = function is None or function.paired or function.kind == "Elementwise" or term.calls("cbind")
    picks_rows = term.calls("[", "%in%", "isin")
    for position, arg in enumerate(term.args):
        yield arg, missing if (position == 0 if picks_rows else is_rowwise) else None


def refuse_gaps(gaps: list[Gap], table: Table, remedy: str) -> None:
    if not gaps:
        return
    # A lag is often missing only because a column is.
    gap = next((each for each in gaps if each.term.column), gaps[0])
    place, others = table.row_place(gap.rows[0]), len(gap.rows) - 1
    if not gap.term.column:
        raise InputError(
            f"{place}: `{gap.name}` is missing, for lack of an earlier value. Give lag() a `fill`, or under `data` "
            "set `missing: drop`."
        )
    more = f" ({others:,} more in this column are too)" if others else ""
    raise InputError(f"{place}, column `{gap.name}`: the value is missing{more}. {remedy}")
