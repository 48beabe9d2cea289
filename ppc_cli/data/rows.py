"""Choosing the rows: `where`, then `missing`. All of a config's models see the same ones."""

import numpy as np

from ppc_cli.config import Data
from ppc_cli.data.gaps import Gap, find_gaps, refuse_gaps
from ppc_cli.data.names import DataNames
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError, counted, listing
from ppc_cli.expr import Node, describe_shape
from ppc_cli.expr.functions.operators import is_true

_REMEDY = "Fill it in, or under `data` set `missing: drop`."


def apply_where(names: DataNames, where: Node, options: Data) -> Table:
    table = names.table
    term = names.compile(where)
    condition = term.constant
    if condition.shape != (len(table),) or not (condition.logical or np.isin(condition.numbers, (0, 1)).all()):
        found = describe_shape(condition.shape) if condition.logical else "no truth values"
        raise InputError(f"`{where.text}` gives {found}. Give a condition on the rows, such as age >= 18.")
    if condition.missing is not None:
        unknown = table.keep(condition.missing[0])
        if options.missing == "error":
            refuse_gaps(find_gaps([term]), table, _REMEDY)
            raise InputError(f"{unknown.row_place(unknown.rows[0])}: the condition is undefined. {_REMEDY}")
        table.notes.append(f"Dropped {counted(len(unknown), 'row')} for which `where` is unknown.")
    kept = table.keep(is_true(condition)[0])
    if not len(kept):
        raise InputError(f"no row of {table.source} meets `{where.text}`. Check the condition against the file.")
    return kept


def apply_missing(table: Table, gaps: list[Gap], options: Data) -> Table:
    """`gaps` is the missing values that reach inputs."""
    if not gaps:
        return table
    if options.missing == "error":
        refuse_gaps(gaps, table, _REMEDY)
    kept = table.keep(~np.isin(table.rows, np.concatenate([gap.rows for gap in gaps])))
    kept.before_drop = table
    columns = listing(dict.fromkeys(f"`{gap.name}`" for gap in gaps))
    if not len(kept):
        raise InputError(f"every row of {table.source} lacks a value in {columns}. Leave out the emptiest.")
    table.notes.append(
        f"Dropped {counted(len(table) - len(kept), 'row')} of {len(table):,} with no value in {columns}."
    )
    return kept
