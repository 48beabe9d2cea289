"""What names mean in `inputs` and `where`: definitions and columns."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ppc_cli.config.load import Places
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError, suggestion
from ppc_cli.expr import Call, Compiler, Name, Node, Term, Value, quote_name

_CONSTANTS = {"TRUE": True, "FALSE": False, "true": True, "false": False, "pi": np.pi, "Inf": np.inf}


class DataNames(Compiler):
    lags_see_dropped_rows = True

    def __init__(
        self, table: Table, definitions: Mapping[str, Node], places: Places, undeclared: Mapping[str, Any] | None = None
    ) -> None:
        self.table, self.definitions, self.places = table, definitions, places
        self.undeclared = undeclared or {}  # fields of `inputs_file`, which only checks can use
        self._defined: dict[str, Term] = {}
        self._open: list[str] = []

    def row_count(self) -> int:
        if not self.table.source:
            raise InputError("nrow() counts the rows of `data`, and there is none.")
        return len(self.table)

    def meanings(self, name: str) -> list[str]:
        is_column = name in self.table.names
        # Within its own definition, a name can only be the column.
        is_definition = name in self.definitions and not (is_column and self._open[-1:] == [name])
        return [meaning for meaning, holds in (("definition", is_definition), ("column", is_column)) if holds]

    def known_names(self) -> Iterable[str]:
        return [*self.definitions, *self.table.names]

    def name(self, name: str) -> Term:
        meanings = self.meanings(name)
        if len(meanings) > 1:
            remedies = {"definition": "rename the definition", "column": f"write column({quote_name(name)})"}
            ways = dict.fromkeys(remedies.get(meaning, f"write stan({name})") for meaning in meanings)
            raise InputError(f"`{name}` could be the {' or the '.join(meanings)}. To settle it, {' or '.join(ways)}.")
        return self.resolve(name, meanings[0]) if meanings else self.fall_back(name)

    def resolve(self, name: str, meaning: str) -> Term:
        return self.definition(name) if meaning == "definition" else self.column(name)

    def fall_back(self, name: str) -> Term:
        if name in _CONSTANTS:
            return Term(name, value=Value.of(_CONSTANTS[name], logical=isinstance(_CONSTANTS[name], bool)))
        if self.table.by_case(name):
            return self.column(name)
        raise InputError(f"unknown name `{name}`. {suggestion(name, self.known_names())}")

    def form(self, form: str, argument: Node) -> Term:
        if form == "stan":
            raise InputError("here, names mean definitions and columns only. Remove stan().")
        return self.column(argument.name) if form == "column" and isinstance(argument, Name) else self.compile(argument)

    def column(self, name: str) -> Term:
        column = self.table.find(name)
        if column is None:
            raise InputError(f"there is no column `{name}`. {suggestion(name, self.table.names, 'columns')}")
        self.table.note_case(name, column)
        return Term(quote_name(column), value=self.table.column(column), column=column)

    def definition(self, name: str) -> Term:
        if name not in self._defined:
            with self._defining(name):
                body = self.compile(self.definitions[name])
            self._defined[name] = Term(quote_name(name), args=(body,), value=body.value, definition=name)
        return self._defined[name]

    @contextmanager
    def _defining(self, name: str) -> Iterator[None]:
        if name in self._open:
            raise InputError(f"the definitions go in a circle: {' → '.join([*self._open, name])}.")
        self._open.append(name)
        try:
            with self.places.at("define", name):
                yield
        finally:
            self._open.pop()

    def _call(self, node: Call) -> Term:
        term = super()._call(node)
        if term.calls("lag") and self.lags_see_dropped_rows and self._before_drop:
            # Within its own definition, a name must mean the column there too.
            self._before_drop._open = self._open
            return replace(term, value=self._lag_before_drop(self._before_drop.compile(node), term))
        return term

    @cached_property
    def _before_drop(self) -> "DataNames | None":
        table = self.table.before_drop
        return None if table is None else DataNames(table, self.definitions, self.places)

    def _lag_before_drop(self, whole: Term, kept: Term) -> Value:
        """The row before is the one in the file, even if it was dropped."""
        lagged = whole.constant
        if lagged.rows is None:
            return kept.constant
        if whole.args[0].constant.levels != kept.args[0].constant.levels:
            raise InputError(
                f"in `{kept.text}`: a level occurs only in dropped rows, so the numbers would not match those of "
                "index() elsewhere. Give index() its levels."
            )
        is_kept = np.isin(lagged.rows, self.table.rows)
        return lagged.with_data(lagged.data[:, is_kept], lagged.rows[is_kept])
