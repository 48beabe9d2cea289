"""The columns that residuals are held against: those that the model uses, and those that it does not."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ppc_cli.data.binding import column_names
from ppc_cli.errors import InputError
from ppc_cli.expr import Array, Term, Value
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.outcomes import aliases_of
from ppc_cli.plan.suite import Column, Outcome
from ppc_cli.stats.ranks import normal_scores

_IDENTIFIER = re.compile(
    r"(.*[\W_])?(id|ids|index|idx|key|row|rownames?|obs|no|nr|number|unnamed\W*\d*)|x|\.\.\.\d+", re.IGNORECASE
)
_MOST_UNUSED = 40
_LEAST_PRESENT = 0.5


@dataclass(frozen=True)
class Predictors:
    columns: tuple[Column, ...]
    design: Array  # observations × all that the model's mean is linear in, as far as is known


def along_rows(value: Value | None, outcome: Outcome) -> bool:
    """Whether it has an entry, or a row, for each observation."""
    assert outcome.observed
    if value is None or len(outcome.observed.shape) != 1 or value.shape[:1] != outcome.observed.shape:
        return False
    return value.rows is None or outcome.observed.rows is None or np.array_equal(value.rows, outcome.observed.rows)


def input_value(name: str, outcome: Outcome, names: FitNames) -> Value | None:
    given = names.inputs[name].value
    value = names.along_outcome(Term(name, value=given), name).value if given else None
    return value if along_rows(value, outcome) and value and len(value.shape) <= 2 else None


def input_label(name: str, names: FitNames) -> str:
    """The user's name for an input: its column, if it has just one."""
    term = names.inputs[name].term
    columns = set(term.value_columns()) if term else set()
    return columns.pop() if len(columns) == 1 else name


def as_column(label: str, value: Value, *, is_factor: bool = False) -> Column:
    entries = value.data[0]
    present = np.ones(len(entries), bool) if value.missing is None else ~value.missing[0]
    levels = Levels.of(entries[present])
    if value.is_text or is_factor or len(levels.values) == 2:
        codes = np.full(len(entries), np.nan)
        codes[present] = levels.codes
        return Column(label, codes, tuple(value.spell(each) for each in levels.values))
    return Column(label, value.numbers[0], is_date=value.is_date)


def predictors(outcome: Outcome, inputs: tuple[str, ...], names: FitNames) -> Predictors:
    found: dict[str, Column] = {}
    design = [np.ones((outcome.values.size, 1))]
    for name in inputs:
        if not (value := input_value(name, outcome, names)) or not value.size:
            continue
        matrix = value.numbers[0].reshape(len(outcome.values), -1)
        if np.isfinite(matrix).all():
            design.append(matrix)
            for column in _columns_of(name, matrix, outcome, names):
                found.setdefault(column.label, column)
    return Predictors(tuple(found.values()), np.hstack(design))


def _columns_of(name: str, matrix: Array, outcome: Outcome, names: FitNames) -> Iterator[Column]:
    """A part of the input that is made from one column of the file, such as poly(age, 3), stands for that column."""
    term = names.inputs[name].term
    parts: list[tuple[Term | None, Array]] = [(None, matrix)]
    if term and len(column_names(term)) == matrix.shape[1]:
        values = ((part, names.along_outcome(part, name).constant) for part in _parts(term))
        parts = [(part, each.numbers[0].reshape(len(matrix), -1)) for part, each in values if along_rows(each, outcome)]
    for part, block in parts:
        labels = column_names(part) if part else [f"{name}[{j + 1}]" for j in range(matrix.shape[1])]
        is_past = part is not None and is_from_outcome(part, outcome)
        sources = set(part.value_columns()) if part and not is_past else set()
        raw = names.along_outcome(names.data.column(min(sources))).constant if len(sources) == 1 else None
        if part and raw and along_rows(raw, outcome) and _is_function(block, raw):
            is_factor = any(each.calls("dummies", "indicators") for each in part.walk())
            column = as_column(min(sources), raw, is_factor=is_factor)
            is_monotone = not column.levels and abs(_rank_correlation(block[:, 0], column.values)) > 0.999
            yield Column(
                column.label, column.values, column.levels, column.is_date, block[:, 0] if is_monotone else None
            )
            continue
        for label, values in zip([name] if not part and len(labels) == 1 else labels, block.T):
            if np.ptp(values) > 0:
                column = as_column(label, Value.of(values))
                yield Column(label, column.values, column.levels, is_from_outcome=is_past)


def _parts(term: Term) -> list[Term]:
    return [part for arg in term.bare.args for part in _parts(arg)] if term.bare.calls("cbind", "interact") else [term]


def _is_function(block: Array, raw: Value) -> bool:
    """Whether rows with one value of the column have one value here. A lag of it does not."""
    if raw.missing is not None or not block.size:
        return False
    levels = Levels.of(raw.data[0])
    return len(levels.values) > 1 and np.allclose(block, block[levels.order[levels.starts]][levels.codes])


def is_from_outcome(term: Term, outcome: Outcome) -> bool:
    reached = {name for part in term.walk() for name in aliases_of(part)}
    return bool(reached & outcome.aliases) or bool(outcome.raw_columns and outcome.raw_columns <= reached)


def _rank_correlation(x: Array, y: Array) -> float:
    if not (np.ptp(x) and np.ptp(y)):
        return 0
    return float(np.corrcoef(normal_scores(np.array([x, y])))[0, 1])


def unused_columns(outcome: Outcome, names: FitNames, used: set[str]) -> Iterator[Column]:
    """Without identifiers, copies of the outcome, and columns that cannot be read."""
    notes = list(names.table.notes)
    for name in [each for each in names.table.names if each not in used][:_MOST_UNUSED]:
        with suppress(InputError):
            value = names.along_outcome(names.data.column(name)).constant
            column = as_column(name, value) if along_rows(value, outcome) else None
            if column and _may_lead(column, outcome):
                yield column
    # Nobody asked for these columns, so how they were read is no news.
    names.table.notes[:] = notes


def _may_lead(column: Column, outcome: Outcome) -> bool:
    present = np.isfinite(column.values)
    values, observed = column.values[present], outcome.values[present]
    levels = Levels.of(values)
    if present.mean() < _LEAST_PRESENT or len(levels.values) < 2:
        return False
    if len(levels.values) == len(values) and (
        column.levels or (_IDENTIFIER.fullmatch(column.label) and not (values % 1).any())
    ):
        return False
    # A copy may be recoded, rescaled or cut into classes; then one of the two gives the other.
    outcomes = Levels.of(observed)
    if (
        len(outcomes.values) <= len(values) / 3
        and (values == values[outcomes.order[outcomes.starts]][outcomes.codes]).all()
    ):
        return False
    by_outcome = levels.codes[outcomes.order]
    return int(np.count_nonzero(np.diff(by_outcome))) >= len(levels.values) or not _is_sorted(by_outcome, column)


def _is_sorted(codes: Array, column: Column) -> bool:
    """Whether the column never turns back as the outcome rises. Any two labels are in some order."""
    steps = np.diff(codes)
    return bool(column.levels) or bool((steps >= 0).all() or (steps <= 0).all())


def is_time(column: Column, series: Column | None) -> bool:
    """Whether it is evenly spaced, with each value once in each series."""
    present = np.isfinite(column.values)
    if column.levels or column.is_from_outcome:
        return False
    codes = series.values[present] if series else np.zeros(present.sum())
    order = np.lexsort((column.values[present], codes))
    steps = np.diff(column.values[present][order])[np.diff(codes[order]) == 0]
    if len(steps) < 10 or (steps == 0).any():
        return False
    return column.is_date or bool(np.isclose(steps, np.median(steps), rtol=0.11).mean() >= 0.7)
