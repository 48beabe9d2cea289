"""What names mean in `inputs` and `where`: definitions and columns."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from ppc_cli.config.load import Places
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError, suggestion
from ppc_cli.expr import Call, Compiler, Name, Node, Term, Value, quote_name

_CONSTANTS = {"TRUE": True, "FALSE": False, "true": True, "false": False, "pi": np.pi, "Inf": np.inf}


class DataNames(Compiler):
    def __init__(self, table: Table, definitions: Mapping[str, Node], places: Places) -> None:
        self.table, self.definitions, self.places = table, definitions, places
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
        return ["definition"] * is_definition + ["column"] * is_column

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

    def columns_in(self, nodes: Iterable[Node]) -> tuple[set[str], set[str]]:
        """The columns that these expressions use, and those that they test with is_na(). Nothing is evaluated."""
        found: dict[bool, set[str]] = {False: set(), True: set()}
        pending = [(node, False, "") for node in nodes]
        seen = set()
        while pending:
            node, tested, within = pending.pop()
            if isinstance(node, Call):
                is_column = node.function == "column" and node.args and isinstance(node.args[0], Name)
                within = node.args[0].name if is_column else within  # type: ignore[union-attr]
                pending += [(arg, tested or node.function == "is_na", within) for arg in node.args]
            elif isinstance(node, Name) and node.name in self.definitions and node.name != within:
                if (node.name, tested) not in seen:
                    seen.add((node.name, tested))
                    pending.append((self.definitions[node.name], tested, node.name))
            elif isinstance(node, Name) and (column := self.table.find(node.name)):
                found[tested].add(column)
        return found[False] | found[True], found[True]

    def refuse_missing(self, columns: Iterable[str], remedy: str) -> None:
        for column in columns:
            if (missing := self.table.column(column).missing) is not None:
                count = int(missing.sum())
                others = f" ({count - 1:,} more in this column are too)" if count > 1 else ""
                place = self.table.place(column, int(np.argmax(missing[0])))
                raise InputError(f"{place}: the value is missing{others}. {remedy}")
