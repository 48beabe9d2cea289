"""The config's `plots` → requests for figures, refused here if they cannot be drawn."""

from collections.abc import Iterator, Sequence

import numpy as np

from ppc_cli.charts.kinds import FIGURES
from ppc_cli.config import Plot
from ppc_cli.errors import InputError, listing, suggestion
from ppc_cli.expr import Value, describe_shape, parse
from ppc_cli.plan.discrepancies import compile_by, compile_stat, tested_outcomes
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.rehearsal import rehearse
from ppc_cli.plan.suite import Check, Outcome, PlotRequest

MAX_PANELS = 36


def compile_plots(entries: Sequence[Plot], names: FitNames) -> Iterator[PlotRequest]:
    for position, entry in enumerate(entries):
        with names.places.at("plots", position):
            yield from _requests(entry, names.places.of("plots", position), names)


def _requests(entry: Plot, place: str, names: FitNames) -> list[PlotRequest]:
    figure = FIGURES[entry.kind]
    needed, allowed = set(figure.needs), set(figure.takes)
    given = entry.model_fields_set - {"kind", "name"}
    if lacking := sorted(needed - given):
        raise InputError(f"a `{entry.kind}` figure needs {' and '.join(f'`{option}`' for option in lacking)}.")
    if extra := sorted(given - needed - allowed):
        raise InputError(
            f"a `{entry.kind}` figure has no `{extra[0]}`. It takes {listing(sorted(needed | allowed | {'name'}))}."
        )
    if figure.of_outcome is None:
        statistics = tuple(_statistic(text, place, names) for text in (entry.x, entry.y) if text)
        return [PlotRequest(entry.kind, entry.name or entry.kind, place, statistics=statistics)]

    outcomes = _outcomes(entry, names)
    requests = []
    for outcome in outcomes:
        by = compile_by(entry.by, names, [outcome.name])
        if by and len(by.labels) > MAX_PANELS:
            raise InputError(f"`by` gives {len(by.labels):,} panels, and the limit is {MAX_PANELS}. Use cut().")
        texts = {option: text for option in ("x", "y", "event") if (text := getattr(entry, option))}
        values = {option: _along_rows(option, text, entry, outcome, names) for option, text in texts.items()}
        usual = "-".join([entry.kind, outcome.name, *(["by", *entry.by] if entry.by else [])])
        name = f"{entry.name}-{outcome.name}" if entry.name and len(outcomes) > 1 else entry.name or usual
        requests.append(
            PlotRequest(
                entry.kind, name, place, outcome.name, by, values, ordinal=bool(entry.ordinal), by_names=entry.by
            )
        )
    return requests


def _outcomes(entry: Plot, names: FitNames) -> list[Outcome]:
    chosen = list(names.outcomes.values())
    if entry.outcome:
        chosen = [each for each in chosen if entry.outcome in (each.name, each.input, *each.aliases)]
        if not chosen:
            raise InputError(
                f"`{entry.outcome}` is no outcome. {suggestion(entry.outcome, names.outcomes, 'outcomes')}"
            )
    reasons = {each.name: _unsuitable(entry.kind, each) for each in chosen}
    if all(reasons.values()):
        raise InputError(f"a `{entry.kind}` figure does not suit `{chosen[0].name}`: {reasons[chosen[0].name]}")
    return [each for each in chosen if not reasons[each.name]]


def _unsuitable(plot: str, outcome: Outcome) -> str | None:
    if outcome.observed is None:
        return "it is a generated quantity, so it has no data to show."
    return FIGURES[plot].objection(outcome)


def _along_rows(option: str, text: str, entry: Plot, outcome: Outcome, names: FitNames) -> tuple[str, Value]:
    """An option's label and values."""
    term = names.in_mode("constant").compile(parse(text))
    if term.value is None:
        raise InputError(f"`{option}: {text}` uses the fit. Give a column, or an expression of the data.")
    names.refuse_gaps(term)
    names.refuse_misaligned(term, [outcome.name])
    value = term.value
    if not value.shape or value.shape not in (outcome.values.shape, outcome.values.shape[:1]):
        raise InputError(
            f"`{option}: {text}` has {describe_shape(value.shape)}, but `{outcome.name}` has "
            f"{describe_shape(outcome.values.shape)}."
        )
    takes_labels = option == "x" and entry.kind != "map"
    if not (value.is_text and takes_labels) and not np.isfinite(value.numbers).all():
        raise InputError(f"`{option}: {text}` has values that are not finite.")
    if option == "event" and not np.isin(value.numbers, (0, 1)).all():
        raise InputError(f"`event: {text}` must be 1 for an event and 0 if censored, as in `status == 2`.")
    return term.column or text, value


def _statistic(text: str, place: str, names: FitNames) -> Check:
    term, *others = compile_stat(text, names).values()
    value = rehearse(term, names.outcomes, names.variables)
    if others or (value is not None and value.size != 1):
        raise InputError(f"`{text}` must give one number, as in mean({tested_outcomes(term)[0]}).")
    return Check(text, text, place, term, label=names.label_of(text, term))
