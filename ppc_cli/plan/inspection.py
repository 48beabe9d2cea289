"""What the default checks of one outcome have to go on."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ppc_cli.expr import Term
from ppc_cli.model.description import Law
from ppc_cli.plan.columns import (
    as_column,
    input_label,
    input_value,
    is_from_outcome,
    is_time,
    predictors,
    unused_columns,
)
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.suite import Column, GroupEffect, Inspection, Outcome, Timeline

_COORDINATES = (("lon|lng|long|longitude", "lat|latitude"), ("east|easting", "north|northing"), ("x", "y"))
_LEAST_GROUPS = 5


def inspect(outcome: Outcome, names: FitNames) -> Inspection:
    law = outcome.law or Law("")
    inputs = law.predictors if outcome.law else tuple(_likely_predictors(outcome, names))
    found = predictors(outcome, (*inputs, *law.other_predictors), names)
    if law.other_predictors:
        found = replace(found, design=predictors(outcome, inputs, names).design)
    groups = {
        name: column
        for name in dict.fromkeys(each.group for each in law.effects)
        if name and (column := _group(name, outcome, names))
    }
    series = next(iter(groups.values()), None)
    unused = tuple(unused_columns(outcome, names, _used_columns(names)))
    timelines = [each for column in found.columns if (each := _timeline(column, [series]))]
    if outcome.is_lagged and not timelines and outcome.values.ndim == 1:
        timelines.append(Timeline(Column("row", np.arange(1.0, outcome.values.size + 1)), series))
    repeated = [each for each in unused if is_grouping(each)]
    coordinates = tuple(_coordinates([*unused, *found.columns]))
    serial = [each for column in unused if (each := _timeline(column, [series, *repeated]))]
    untimed = [column for column in found.columns if not any(known.time is column for known in timelines)]
    serial += [each for column in untimed if (each := _timeline(column, repeated))]
    return Inspection(
        predictors=found.columns,
        design=found.design,
        offsets=tuple(_offsets(outcome, law, names)),
        groups=tuple(groups.values()),
        effects=tuple(_effects(law, groups, outcome, names)),
        timelines=tuple(timelines),
        unused=unused,
        # On a grid, each coordinate looks like a time within the other.
        unused_timelines=tuple(each for each in serial if {*each.columns} not in map(set, coordinates)),
        coordinates=coordinates,
    )


def is_grouping(column: Column) -> bool:
    """Whether its values can serve as labels of groups."""
    present = column.values[np.isfinite(column.values)]
    count = len(np.unique(present))
    return count <= len(present) / 2 and (bool(column.levels) or not (present % 1).any())


def _likely_predictors(outcome: Outcome, names: FitNames) -> Iterator[str]:
    """With no likelihood to tell, the inputs of real numbers, but for the outcome under another name."""
    outcomes = {each.input for each in names.outcomes.values()}
    for name, given in names.inputs.items():
        if given.value is None or name in outcomes or given.raw.dtype.kind != "f":
            continue
        is_lag = given.term is not None and any(part.calls("lag") for part in given.term.walk())
        is_copy = given.term is not None and is_from_outcome(given.term, outcome) and not is_lag
        if not (is_copy or np.array_equal(given.raw, outcome.values)):
            yield name


def _used_columns(names: FitNames) -> set[str]:
    terms = [each.term for each in names.inputs.values() if each.term]
    used = {part.column for term in terms for part in term.walk() if part.column}
    for each in names.outcomes.values():
        used |= (
            each.aliases
            | each.raw_columns
            | each.censoring_columns
            | {part.column or "" for part in each.replicate.walk()}
        )
    # An input from a file of its own may be a column too.
    return {name for name in used if name} | names.inputs.keys()


def _group(name: str, outcome: Outcome, names: FitNames) -> Column | None:
    value = input_value(name, outcome, names)
    if value is None or len(value.shape) != 1 or not np.ptp(value.numbers):
        return None
    return as_column(input_label(name, names), value, is_factor=True)


def _offsets(outcome: Outcome, law: Law, names: FitNames) -> Iterator[Column]:
    for name, is_logged in law.offsets.items():
        if (value := input_value(name, outcome, names)) and len(value.shape) == 1 and np.ptp(value.numbers):
            values = value.numbers[0]
            if is_logged or (values > 0).all():
                yield Column(input_label(name, names), values if is_logged else np.log(values))


def _effects(law: Law, groups: dict[str, Column], outcome: Outcome, names: FitNames) -> Iterator[GroupEffect]:
    for effect in law.effects:
        is_normal = effect.population in ("normal", "std_normal") and effect.is_alike
        drawn = [each for each in (effect.parameter, effect.variable) if each in names.variables]
        variable = next(
            (each for each in drawn if each and (effect.term or len(names.variables[each].shape) == 1)), None
        )
        if effect.group in groups and effect.group and (value := input_value(effect.group, outcome, names)):
            entries = np.unique(value.numbers).astype(int) - 1
            is_usable = is_normal and len(entries) >= _LEAST_GROUPS
            if variable and effect.column:
                entries += effect.column * (names.variables[variable].shape[0] or 0)
            yield GroupEffect(
                effect.term or effect.variable, groups[effect.group], variable if is_usable else None, entries
            )


def _timeline(column: Column, series: list[Column | None] | list[Column]) -> Timeline | None:
    for each in dict.fromkeys([None, *series]):
        if each is not column and (each is None or np.isfinite(each.values).all()) and is_time(column, each):
            return Timeline(column, each)
    return None


def _coordinates(columns: list[Column]) -> Iterator[tuple[Column, Column]]:
    def named(words: str) -> dict[str, Column]:
        pattern = rf"(.*[\W_])?(?:{words})([\W_].*|coord\w*)?"
        matches = ((re.fullmatch(pattern, each.label, re.IGNORECASE), each) for each in columns if not each.levels)
        return {f"{found[1]} {found[2]}": each for found, each in matches if found and np.isfinite(each.values).all()}

    for across, up in _COORDINATES:
        first, second = named(across), named(up)
        yield from ((first[key], second[key]) for key in first if key in second)


def lags_itself(outcome: Outcome, names: FitNames) -> bool:
    """Whether its distribution depends on its own past, by the program or by an input."""
    if (law := outcome.law) and (law.is_lagged or (law.observations and law.observations.is_lagged)):
        return True
    terms: list[Term] = [each.term for name, each in names.inputs.items() if each.term and name != outcome.input]
    terms.append(outcome.replicate)
    lags = [part.args[0] for term in terms for part in term.walk() if part.calls("lag")]
    return any(
        is_from_outcome(each, outcome) or any(source.name == outcome.name for source in each.sources("observed"))
        for each in lags
    )
