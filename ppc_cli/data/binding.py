"""Giving each variable of a Stan data block its value."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ppc_cli.data.declaration import Declaration
from ppc_cli.data.names import DataNames
from ppc_cli.errors import InputError, listing, located, suggestion
from ppc_cli.expr import FUNCTIONS, Array, Call, Compiler, Name, Node, Term, Value, describe_shape, parse

_SIZE = re.compile(r"([A-Za-z]\w*)(?: ([-+]) (\d+))?")
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
_MAX_SPREAD = 200_000_000


@dataclass(frozen=True)
class Choice:
    """Where an input is to come from. It is made before any row is dropped."""

    origin: str
    content: Node | Any  # an expression, or data as JSON has them
    place: str
    is_optional: bool = False

    @property
    def node(self) -> Node | None:
        return self.content if isinstance(self.content, Node) else None


@dataclass(frozen=True)
class Input:
    origin: str
    place: str
    value: Value | None  # None for a tuple
    term: Term | None = None
    raw: Any = None  # what CmdStan is given

    @property
    def is_named_by_ppc(self) -> bool:
        """If so, a column of the same name comes first."""
        return self.origin.startswith(("formula", "the program"))


def size_names(declarations: Mapping[str, Declaration]) -> set[str]:
    """The integers that the data block uses as sizes, or as upper bounds of integers."""
    texts = [size for each in declarations.values() for size in each.sizes]
    texts += [each.upper for each in declarations.values() if each.upper and each.type == "int" and each.sizes]
    used = {found[1] for text in texts if (found := _SIZE.fullmatch(text))}
    return {name for name in used if name in declarations and not declarations[name].sizes}


def choose_sources(
    declarations: Mapping[str, Declaration], given: Mapping[str, Any], from_file: Mapping[str, Any], names: DataNames
) -> dict[str, Choice]:
    """Sizes that are left out here are inferred later."""
    places, sizes = names.places, size_names(declarations)
    choices = {}
    for name, declaration in declarations.items():
        place = f"{places.of()}: input `{name}`"
        if name in given:
            shown = given[name].text if isinstance(given[name], Node) else "a list"
            choices[name] = Choice(f"inputs: {shown}", given[name], places.of("inputs", name))
        elif name in from_file:
            choices[name] = Choice("inputs_file", from_file[name], f"{places.of('inputs_file')}: `{name}`")
        elif declaration.expression is not None:
            choices[name] = Choice(f"the program: {declaration.expression}", parse(declaration.expression), place)
        elif name in names.definitions:
            choices[name] = Choice(f"the definition {name}", Name(name), place)
        elif (
            name not in sizes and (column := names.table.find(name)) and (column == name or column not in declarations)
        ):
            node = Call("column", (Name(name),), Name(column).text, 2)
            choices[name] = Choice(f"the column {column}", node, place, declaration.default is not None)
        elif declaration.default is not None:
            choices[name] = Choice(f"default: {declaration.default}", parse(declaration.default), place)
    return choices


class StanScalars(Compiler):
    """Works out a declaration's sizes and bounds, where Stan's syntax and ours agree."""

    def __init__(self, inputs: Mapping[str, Input]) -> None:
        self._inputs = inputs

    def name(self, name: str) -> Term:
        if name not in self._inputs or self._inputs[name].value is None:
            raise InputError(name)
        return Term(name, value=self._inputs[name].value)

    def value(self, text: str | None) -> Value | None:
        if text is None or re.search(r"[^\w\s+\-*().]|round|nrow", text):
            return None
        try:
            return self.compile(parse(text)).value
        except InputError:
            return None

    def shape(self, declaration: Declaration) -> tuple[int | None, ...]:
        sizes = (self.value(size) for size in declaration.sizes)
        return tuple(
            int(size.data.item()) if size and size.size == 1 and np.isfinite(size.data).all() else None
            for size in sizes
        )


class Binder:
    def __init__(self, declarations: Mapping[str, Declaration], names: DataNames) -> None:
        self._declarations, self._names = declarations, names
        self._inputs: dict[str, Input] = {}
        self._scalars = StanScalars(self._inputs)

    def bind(self, choices: Mapping[str, Choice]) -> dict[str, Input]:
        for name, choice in choices.items():
            with located(choice.place):
                self._inputs[name] = self._evaluate(self._declarations[name], choice)
            if choice.is_optional:
                self._names.table.notes.append(f"The optional input `{name}` was taken from {choice.origin}.")
        self._infer_sizes()
        self._refuse_unbound()
        for name, declaration in self._declarations.items():
            if declaration.type in ("int", "real"):
                with located(self._inputs[name].place):
                    self._inputs[name] = self._cast(declaration, self._inputs[name])
        return {name: self._inputs[name] for name in self._declarations}

    def _evaluate(self, declaration: Declaration, choice: Choice) -> Input:
        if declaration.type not in ("int", "real"):
            if choice.origin != "inputs_file":
                raise InputError(f"a {declaration.type} can only come from `inputs_file`.")
            return Input(choice.origin, choice.place, None, raw=choice.content)
        term = None
        if choice.node is None:
            value = _along_table(listed_value(choice.content), self._names)
        else:
            is_own_definition = choice.node == Name(declaration.name) and declaration.name in self._names.definitions
            term = self._names.definition(declaration.name) if is_own_definition else self._names.compile(choice.node)
            value = term.constant
        numbers, rank = value.numbers, len(declaration.sizes)
        if rank == 0 and value.size and (numbers == numbers.flat[0]).all():
            value = value.with_data(numbers.reshape(-1)[:1])
        elif rank == 2 and len(value.shape) == 1 and value.size:
            value = value.with_data(numbers[..., None], value.rows)
        elif len(value.shape) > rank > 0 and math.prod(value.shape[rank:]) == 1:
            value = value.with_data(numbers.reshape(1, *value.shape[:rank]), value.rows)
        elif value.shape and len(value.shape) != rank and (value.size or not rank):
            raise InputError(f"it has {describe_shape(value.shape)}, but Stan declares `{declaration.text}`.")
        return Input(choice.origin, choice.place, value, term)

    def _infer_sizes(self) -> None:
        known = [(self._declarations[name], each.value) for name, each in self._inputs.items() if each.value]
        # Levels come first: a group-level input that was given a value a row must not set the number of groups.
        self._infer_levels([(each, value) for each, value in known if value.levels and each.upper not in each.sizes])
        for declaration, value in known:
            if len(value.shape) == len(declaration.sizes):
                for axis, (text, size) in enumerate(zip(declaration.sizes, value.shape)):
                    if axis or not _spreads(value):
                        self._infer(text, size, f"the size of {declaration.name}")
        for declaration, value in known:
            if declaration.sizes and _spreads(value) and self._names.table.source:
                self._infer(declaration.sizes[0], len(self._names.table), "the number of rows")

    def _infer_levels(self, indexes: list[tuple[Declaration, Value]]) -> None:
        first: dict[str, tuple[str, Value]] = {}
        for declaration, value in indexes:
            if declaration.upper in size_names(self._declarations):
                other, theirs = first.setdefault(declaration.upper, (declaration.name, value))
                if theirs.labels != value.labels:
                    raise InputError(
                        f"{self._inputs[declaration.name].place}: `{declaration.name}` and `{other}` both count up to "
                        f"{declaration.upper}, but their levels differ, so one number would mean two things. Give "
                        "both the same levels, as in index(a, unique(c(a, b)))."
                    )
            self._infer(declaration.upper or "", value.levels or 0, f"the levels of {declaration.name}")

    def _infer(self, text: str, size: int, source: str) -> None:
        found = _SIZE.fullmatch(text)
        if found and found[1] in size_names(self._declarations) and found[1] not in self._inputs:
            offset = int(found[2] + found[3]) if found[2] else 0
            place = f"{self._names.places.of()}: `{found[1]}`, inferred from {source}"
            self._inputs[found[1]] = Input(f"inferred from {source}", place, Value.of(size - offset))

    def _refuse_unbound(self) -> None:
        unbound = [each for name, each in self._declarations.items() if name not in self._inputs]
        # A size is usually unknown only because its vector is.
        unbound = [each for each in unbound if each.name not in size_names(self._declarations)] or unbound
        if not unbound:
            return
        first = unbound[0].name
        bounded = [each.name for each in self._declarations.values() if each.upper == first and each.sizes]
        remedy = (
            f"To have it inferred, bind `{bounded[0]}: index(...)`; or give the number under `inputs`."
            if bounded
            else f"Add `{first}: ...` under `inputs`. {suggestion(first, self._names.known_names())}"
        )
        lacking = listing(f"`{each.text}`" for each in unbound)
        raise InputError(f"{self._names.places.of('inputs')}: nothing gives {lacking}. {remedy}")

    def _cast(self, declaration: Declaration, given: Input) -> Input:
        assert given.value is not None
        value = self._fit_shape(declaration, given.value)
        numbers = value.numbers[0]

        def refuse(wrong: Array, complaint: str) -> None:
            if wrong.any():
                position = np.unravel_index(np.argmax(wrong), wrong.shape)
                raise InputError(f"{self._entry(given.term, value, position)} is {numbers[position]:.15g}, {complaint}")

        if given.term is not None and any(term.column for term in given.term.walk()):
            refuse(~np.isfinite(numbers), "but Stan needs a finite number. Correct the data or the expression.")
        if declaration.type == "int":
            is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2**31)
            refuse(~is_whole, f"but `{declaration.text}` needs whole numbers below 2^31. Correct it, or use round().")
            if declaration.lower == "1" and value.spellings is not None and (code := value.spellings.clash(numbers)):
                remedy = "Use index() with `labels: exact` under `data` to keep them apart, or set `labels: merge`."
                raise value.spellings.refusal(code, remedy)
        for text, is_outside in ((declaration.lower, np.less), (declaration.upper, np.greater)):
            bound = self._scalars.value(text)
            if bound is not None and bound.shape in ((), value.shape):
                shown = f" with {text} = {bound.data.item():g}" if not bound.shape and text in self._inputs else ""
                hint = " To number groups from 1, use index()." if declaration.lower == "1" else ""
                refuse(
                    is_outside(numbers, bound.numbers[0]), f"outside the bounds of `{declaration.text}`{shown}.{hint}"
                )
        value = replace(value, spellings=None)  # from here on they are Stan's numbers
        return replace(given, value=value, raw=np.asarray(numbers, dtype=int if declaration.type == "int" else float))

    def _fit_shape(self, declaration: Declaration, value: Value) -> Value:
        expected = self._scalars.shape(declaration)
        if len(expected) == len(value.shape) and all(size in (None, own) for size, own in zip(expected, value.shape)):
            return value
        sizes = tuple(size for size in expected if size is not None and size >= 0)
        if len(sizes) == len(expected) and math.prod(sizes) <= _MAX_SPREAD:
            rows = self._names.table.rows if sizes[:1] == (len(self._names.table),) else None
            if not value.shape or (value.size == 0 and math.prod(sizes) == 0):
                return value.with_data(np.full((1, *sizes), value.numbers.item() if value.size else 0), rows)
        elif value.size == 0:
            return value
        origins = [
            f"{size} = {self._scalars.value(size).data.item():g} ({self._inputs[size].origin})"  # type: ignore[union-attr]
            for size in declaration.sizes
            if size in self._inputs
        ]
        is_by_group = any("the levels of" in origin for origin in origins)
        remedy = "For one value a group, use group_first()." if is_by_group else "Correct the expression or the size."
        raise InputError(
            f"it has {describe_shape(value.shape)}, but `{declaration.text}` needs {describe_shape(expected)}"
            f"{': ' if origins else ''}{', '.join(origins)}. {remedy}"
        )

    def _entry(self, term: Term | None, value: Value, position: tuple[Any, ...]) -> str:
        if value.rows is None or not position:
            return f"entry [{', '.join(str(i + 1) for i in position)}]" if position else "the value"
        place = self._names.table.row_place(value.rows[position[0]])
        if term and term.bare.column:
            return f"{place}, column `{term.bare.column}`: the value"
        if term and term.bare.calls("cbind"):
            return f"{place}: `{column_names(term)[position[1]]}`"
        return f"{place}: `{term.text}`" if term else f"entry {position[0] + 1}"


def bind_undeclared(given: Mapping[str, Any], from_file: Mapping[str, Any], names: DataNames) -> dict[str, Input]:
    """Inputs for a fit that came without its program. They only serve as names."""
    inputs = {}
    for name, content in {**from_file, **given}.items():
        origin = "inputs" if name in given else "inputs_file"
        place = names.places.of(origin, name)
        if not isinstance(content, dict) and (name in given or not _is_labels(content)):
            with located(place):
                term = names.compile(content) if isinstance(content, Node) else None
                value = term.constant if term else _along_table(listed_value(content), names)
                inputs[name] = Input(origin, place, value, term, np.asarray(value.numbers[0]))
    return inputs


def undeclared_field(name: str, names: DataNames) -> Term:
    """A field of `inputs_file` that is no input. It may hold labels."""
    content = names.undeclared[name]
    with located(f"`{name}` in `inputs_file`"):
        if _is_labels(content):
            value = Value.of([unicodedata.normalize("NFC", label or "") for label in _as_list(content)])
        else:
            value = listed_value(content)
    return Term(name, value=_along_table(value, names))


def _as_list(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


def _is_labels(content: Any) -> bool:
    """Stan's JSON has text for numbers that are not finite, so text alone makes no label."""
    if not all(entry is None or isinstance(entry, str) for entry in _as_list(content)):
        return False
    return any(entry and not _NOT_FINITE.fullmatch(entry) for entry in _as_list(content))


def _along_table(value: Value, names: DataNames) -> Value:
    """Data given whole are taken to be in the order of the rows."""
    return (
        replace(value, rows=names.table.rows)
        if names.table.source and value.shape[:1] == (len(names.table),)
        else value
    )


def _spreads(value: Value) -> bool:
    """A single number, or cbind() of nothing: it takes its length from the declaration."""
    return value.shape in ((), (1, 0))


def listed_value(content: Any) -> Value:
    try:
        return Value.of(np.array(_numbers(content), dtype=float))
    except (ValueError, TypeError, OverflowError) as error:
        reason = "its rows differ in length" if "sequence" in str(error) else error
        raise InputError(
            f"a list must hold numbers, in rows of one length: {reason}. To join columns, write cbind(a, b)."
        ) from None


def _numbers(content: Any) -> Any:
    if content is None:
        raise ValueError("an entry is null")
    if isinstance(content, list):
        return [entry if type(entry) in (int, float) else _numbers(entry) for entry in content]
    return {"true": 1, "false": 0}.get(content.lower(), content) if isinstance(content, str) else content


def column_names(term: Term) -> list[str]:
    """A name for each column of a vector or matrix, as R's model.matrix gives them."""
    bare, shape = term.bare, term.constant.shape
    if bare.calls("cbind"):
        return [name for arg in bare.args for name in column_names(arg)]
    if bare.calls("interact"):
        return [":".join(reversed(names)) for names in product(*map(column_names, reversed(bare.args)))]
    if bare.calls("dummies", "indicators"):
        levels = FUNCTIONS["index"]([arg.constant for arg in bare.args]).labels or {}
        return [bare.args[0].text + level for level in list(levels.values())[len(levels) - shape[1] :]]
    if len(shape) < 2 or shape[1] == 1:
        return [term.text]
    return [f"{term.text}{j}" if term.text.endswith(")") else f"{term.text}[{j}]" for j in range(1, shape[1] + 1)]
