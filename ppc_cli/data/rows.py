"""Choosing the rows: `where`, then `missing`. All of a config's models see the same ones."""

from collections.abc import Collection

import numpy as np

from ppc_cli.config import Data
from ppc_cli.data.names import DataNames
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError, counted, listing
from ppc_cli.expr import Node, describe_shape
from ppc_cli.expr.functions.operators import is_true

_REMEDY = "Fill it in, or under `data` set `missing: drop`."


def apply_where(names: DataNames, where: Node, options: Data) -> Table:
    table = names.table
    condition = names.compile(where).constant
    if condition.shape != (len(table),) or not (condition.logical or np.isin(condition.numbers, (0, 1)).all()):
        found = describe_shape(condition.shape) if condition.logical else "no truth values"
        raise InputError(f"`{where.text}` gives {found}. Give a condition on the rows, such as age >= 18.")
    if condition.missing is not None:
        unknown = table.keep(condition.missing[0])
        if options.missing == "error":
            columns = sorted(names.columns_in([where])[0])
            DataNames(unknown, {}, names.places).refuse_missing(columns, _REMEDY)
            raise InputError(f"{unknown.row_place(unknown.rows[0])}: the condition is undefined. {_REMEDY}")
        table.notes.append(f"Dropped {counted(len(unknown), 'row')} for which `where` is unknown.")
    kept = table.keep(is_true(condition)[0])
    if not len(kept):
        raise InputError(f"no row of {table.source} meets `{where.text}`. Check the condition against the file.")
    return kept


def apply_missing(names: DataNames, feeding: Collection[str], options: Data) -> Table:
    """`feeding` is the columns that feed inputs."""
    table = names.table
    gaps = {
        name: missing[0]
        for name in table.names
        if name in feeding and (missing := table.column(name).missing) is not None
    }
    if not gaps:
        return table
    if options.missing == "error":
        names.refuse_missing(gaps, _REMEDY)
    kept = table.keep(~np.any(list(gaps.values()), axis=0))
    columns = listing(f"`{name}`" for name in gaps)
    if not len(kept):
        raise InputError(f"every row of {table.source} lacks a value in {columns}. Leave out the emptiest column.")
    table.notes.append(
        f"Dropped {counted(len(table) - len(kept), 'row')} of {len(table):,} with no value in {columns}."
    )
    return kept
