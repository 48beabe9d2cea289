"""Where only some rows are observations, or a row stands for several, all that lines up with the rows follows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ppc_cli.data.table import Table
from ppc_cli.expr import FUNCTIONS, Array, Term, Value
from ppc_cli.model.program import OUTPUT_BLOCKS, Program
from ppc_cli.plan.suite import Outcome

Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Cut:
    count: int
    of_table: Array | None  # each observation's position in the table, from 0,
    of_variables: Array  # and along the first axis of the variables in `ranks`
    ranks: Mapping[str, int]

    @classmethod
    def of(cls, outcomes: Mapping[str, Outcome], program: Program | None, table: Table) -> "Cut | None":
        """None unless the outcomes share rows that are not simply those of the data."""
        every = [each.law.observations if each.law and each.refeed else None for each in outcomes.values()]
        first, outcome = every[0], next(iter(outcomes.values()))
        if not (program and first and outcome.observed) or first.is_whole:
            return None
        if not all(each and np.array_equal(each.row, first.row) and each.shape == first.shape for each in every):
            return None
        declared = program.declared("data", "transformed data", *OUTPUT_BLOCKS)
        size = declared[first.name].sizes[:1] if first.name in declared and (first.source == first.name).all() else ()
        ranks = {name: len(each.sizes) for name, each in declared.items() if size and each.sizes[:1] == size}
        rows = outcome.observed.rows
        of_table = None if rows is None or np.array_equal(rows, table.rows) else np.searchsorted(table.rows, rows)
        return cls(len(first.row), of_table, first.row, ranks)

    @classmethod
    def within(
        cls, cut: "Cut | None", kept: Array, outcome: Outcome, shapes: Mapping[str, Shape], table: Table
    ) -> "Cut":
        """Some of the outcome's rows. Without an earlier cut, a variable that is as long has the same rows."""
        assert outcome.observed
        rows, count = outcome.observed.rows, len(outcome.values)
        is_of_table = rows is not None or count == len(table)
        of_table = (kept if rows is None else np.searchsorted(table.rows, rows[kept])) if is_of_table else None
        ranks = {name: len(shape) for name, shape in shapes.items() if shape[:1] == (count,)}
        return cls(len(kept), of_table, cut.of_variables[kept] if cut else kept, cut.ranks if cut else ranks)

    def apply(self, term: Term, table: Table, variable: str | None = None) -> Term:
        """`variable` names the Stan variable that the term is, or that has the same rows."""
        value = term.value
        if self.of_table is not None and value is not None and np.array_equal(value.rows, table.rows):  # type: ignore[arg-type]
            return taken(term, self.of_table, len(value.shape))
        # A single number stands for every row.
        if variable is None or variable not in self.ranks or (value is not None and not value.shape):
            return term
        return taken(term, self.of_variables, self.ranks[variable] if value is None else len(value.shape))


def taken(term: Term, positions: Array, rank: int) -> Term:
    subscript, everything = FUNCTIONS["["], FUNCTIONS["[:]"]
    args = (
        term,
        Term("rows", value=Value.of(positions + 1)),
        *[Term(":", everything, value=everything([]))] * (rank - 1),
    )
    part = Term(term.text, subscript, args)
    return part if term.value is None else replace(part, value=subscript([arg.constant for arg in args]))
