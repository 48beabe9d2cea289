"""Finding what is checked, and every other name that it goes by."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ppc_cli.data.binding import Input, StanScalars
from ppc_cli.data.declaration import Declaration
from ppc_cli.data.gaps import find_gaps, refuse_gaps
from ppc_cli.data.names import DataNames
from ppc_cli.errors import InputError, suggestion
from ppc_cli.expr import Array, Term
from ppc_cli.plan.suite import Outcome, Variable

_LONGEST_LABEL = 40


def distinct_outcomes(outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    taken: dict[str, str] = {}
    for key, outcome in outcomes.items():
        if outcome.input and taken.setdefault(outcome.input, key) != key:
            raise InputError(
                f"{outcome.place}: `{key}` and `{taken[outcome.input]}` are the same data. Keep one; to compare "
                "two replicates of it, make two entries under `models`."
            )
    aliases = {alias for outcome in outcomes.values() for alias in outcome.aliases}
    return {key: replace(each, raw_columns=each.raw_columns - aliases) for key, each in outcomes.items()}


def listed_outcome(
    key: str,
    inputs: Mapping[str, Input],
    declarations: Mapping[str, Declaration],
    variables: Mapping[str, Variable],
    names: DataNames,
) -> Outcome:
    place = names.places.of("outcomes", key)
    bound = input_named(key, inputs)
    if bound:
        term, observed = inputs[bound].term, inputs[bound].value
    elif key in names.definitions or key in names.table.names or (key not in variables and names.table.by_case(key)):
        term = names.definition(key) if key in names.definitions else names.column(key)
        refuse_gaps(find_gaps([term]), names.table, "Fill it in, or filter the row out with `where`.")
        observed = term.value
    elif key in variables:
        return Outcome(key, place, None)
    else:
        known = [*inputs, *names.known_names(), *variables]
        raise InputError(f"`{key}` is no input, definition, column or generated quantity. {suggestion(key, known)}")
    if observed is None or not observed.size:
        raise InputError(f"`{key}` has no numbers to check.")
    if not (finite := np.isfinite(observed.numbers[0])).all():
        first = int(np.argwhere(np.atleast_1d(~finite))[0, 0])
        where = f"entry {first + 1}" if observed.rows is None else names.table.row_place(observed.rows[first])
        raise InputError(f"{where}: the observed `{key}` is missing or infinite. Correct it, or leave it out.")

    aliases = aliases_of(term)
    if term is None and key in names.table.names and np.array_equal(names.table.column(key).data, observed.data):
        aliases = {key}
    raw = set(term.value_columns() if term else ()) | {
        column for each in inputs.values() for column in _complements(each.term, aliases)
    }
    lower, upper = bounds_of(declarations.get(bound or ""), StanScalars(inputs), observed.shape)
    observed = replace(observed, data=observed.numbers, logical=False, spellings=None)
    text = term.text if term and bound and len(term.text) <= _LONGEST_LABEL else ""
    text = min(raw) if len(raw) == 1 and term and any(part.calls("index", "factor") for part in term.walk()) else text
    return Outcome(
        key, place, observed, bound, frozenset(aliases), frozenset(raw), lower, upper, text=text if raw else ""
    )


def bounds_of(declaration: Declaration | None, scalars: StanScalars, shape: tuple[int, ...]) -> list[Array | None]:
    found = [scalars.value(text) for text in (declaration.lower, declaration.upper)] if declaration else [None, None]
    return [each.numbers[0] if each and each.shape in ((), shape) else None for each in found]


def input_named(key: str, inputs: Mapping[str, Input]) -> str | None:
    """The input of this name, or the one that is this column or definition."""
    return key if key in inputs else next((name for name, each in inputs.items() if key in aliases_of(each.term)), None)


def aliases_of(term: Term | None) -> set[str]:
    """The definitions and the column that a term is, unchanged."""
    if term is None:
        return set()
    return {term.definition} | aliases_of(term.args[0]) if term.definition else {term.column} - {None}  # type: ignore[return-value]


def _complements(term: Term | None, aliases: set[str]) -> set[str]:
    """In `trials: hits + misses`, the misses are the outcome in disguise."""
    if term is None or not term.bare.calls("+"):
        return set()
    sides = [aliases_of(side) for side in term.bare.args]
    return (
        {side.bare.column for side in term.bare.args if side.bare.column}
        if any(side & aliases for side in sides)
        else set()
    )
