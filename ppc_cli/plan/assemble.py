"""A model's config, with its data bound → the suite of checks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from ppc_cli.config import DEFAULT_CHECKS, Config, Model, Plot
from ppc_cli.data.binding import Input, column_names
from ppc_cli.data.names import DataNames
from ppc_cli.errors import InputError, suggestion
from ppc_cli.expr import Array, Node, Source, Term, describe_shape, parse
from ppc_cli.model.description import Axes, Description
from ppc_cli.model.program import OUTPUT_BLOCKS, Program
from ppc_cli.plan.cut import Cut
from ppc_cli.plan.defaults import HELD_OUT_CHECKS, RESIDUAL_CHECKS, default_checks
from ppc_cli.plan.derived import added_log_lik, derived_outcome, gathered, stated_censoring
from ppc_cli.plan.discrepancies import compile_checks, refuse_too_many
from ppc_cli.plan.inspection import inspect, lags_itself
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.outcomes import distinct_outcomes, input_named, listed_outcome
from ppc_cli.plan.rehearsal import rehearse
from ppc_cli.plan.replicates import Wish
from ppc_cli.plan.residuals import residual_source, second_replicate
from ppc_cli.plan.row_order import refuse_other_order
from ppc_cli.plan.scales import scales_of_all
from ppc_cli.plan.suite import Censoring, Check, Outcome, Suite, Variable


def plan_suite(
    config: Config,
    model: Model,
    description: Description,
    data: DataNames,
    inputs: Mapping[str, Input],
    variables: Mapping[str, Variable],
    wishes: Mapping[str, Wish],
) -> tuple[Suite, FitNames]:
    """The suite, as yet without figures, and what names mean in it."""
    program = description.program
    named = _coefficient_labels(program, inputs) if program else {}
    variables = {
        name: replace(each, axes=(tuple(named[name]),)) if name in named else each for name, each in variables.items()
    }
    found = [(_outcome(key, wish, description, data, inputs, variables), wish) for key, wish in wishes.items()]
    outcomes = distinct_outcomes({each.name: each for each, _ in found})
    observed = FitNames(data, inputs, variables, outcomes, "observed", Cut.of(outcomes, program, data.table))
    with_replicates = {
        each.name: _completed(outcomes[each.name], wish, config.file.plots, observed) for each, wish in found
    }
    names = FitNames(data, inputs, variables, with_replicates, "tested", observed.cut)
    entries = config.file.discrepancies
    listed = [] if entries is None else compile_checks(entries, names, config.folder, model.gate)
    gates = [True] if entries is None else [each.gate for each in entries if each.stat == DEFAULT_CHECKS]
    inspections = {name: inspect(each, names) for name, each in with_replicates.items() if gates and each.observed}
    defaults = [
        replace(check, gate=any(gates) and not check.is_lead)
        for name, each in with_replicates.items()
        for check in (default_checks(each, inspections.get(name), names) if gates else ())
        if not any(check.name == other.name for other in listed)
    ]
    with config.places.at("accept"):
        _refuse_unknown(config.file.accept, [each.name for each in (*defaults, *listed)])
    observed.spread = None
    quantities = tuple(_quantity(name, text, observed) for name, text in model.quantities.items())
    labels = {name: _entry_labels(each.axes) for name, each in variables.items() if each.axes} | dict(
        description.labels
    )
    is_added = description.has_added_log_lik and all(each.refeed for each in outcomes.values())
    suite = Suite(
        outcomes=with_replicates,
        checks=(*defaults, *listed),
        quantities=quantities,
        plots=(),
        variables=variables,
        labels=labels | {each.name: _inherited_labels(each.statistic, labels) for each in quantities},
        is_ordinal=any(each.law and each.law.is_ordinal for each in outcomes.values()),
        seed=model.sampler.seed,
        alpha=config.file.alpha,
        gate=model.gate,
        max_treedepth=None if model.fit else model.sampler.max_treedepth,
        roles=description.roles,
        coordinates=description.coordinates,
        log_lik=added_log_lik(outcomes) if is_added else _own_log_lik(variables),
        is_log_lik_pointwise=is_added,
        twins=dict(_twins(outcomes)),
        by_hand=description.by_hand,
        library_name=description.library_name,
        inspections=inspections,
        gates_defaults=any(gates),
        listed_names=frozenset(each.name for each in listed),
        accepted=config.file.accept,
        is_calibrated=bool(config.file.calibrate) or "calibrate" not in config.file.model_fields_set,
        has_refits=bool(config.file.calibrate),
        families=2 if config.file.holdout else 1,
        scales=scales_of_all(with_replicates.values(), inputs, is_added),
    )
    return suite, names


def _outcome(
    key: str,
    wish: Wish,
    description: Description,
    data: DataNames,
    inputs: Mapping[str, Input],
    variables: Mapping[str, Variable],
) -> Outcome:
    law = description.laws.get(input_named(key, inputs) or key)
    if wish.replicate is None and law:
        return derived_outcome(law, description, inputs, data)
    with data.places.at("outcomes", key):
        if wish.replicate is None:
            hint = suggestion(key, description.laws, "outcomes")
            raise InputError(f"the program gives `{key}` no distribution, so it needs a `replicate`. {hint}")
        outcome = listed_outcome(key, inputs, description.declarations, variables, data)
    return replace(outcome, law=law, censoring=stated_censoring(law, outcome))


def _completed(outcome: Outcome, wish: Wish, plots: Sequence[Plot], names: FitNames) -> Outcome:
    if wish.censored:
        with names.places.at("outcomes", outcome.name, "censored"):
            outcome = _censored(outcome, wish.censored, names)
    for plot in plots:
        # A figure that names the events says which times are censored.
        is_its_own = plot.outcome in (outcome.name, outcome.input, *outcome.aliases) or len(names.outcomes) == 1
        if plot.event and is_its_own and not outcome.censoring:
            with suppress(InputError):
                outcome = _censored(outcome, parse(f"({plot.event}) == 0"), names)
    outcome = _with_replicate(outcome, wish.replicate, names) if wish.replicate else outcome
    outcome = replace(outcome, is_lagged=lags_itself(outcome, names), residuals=residual_source(outcome, names))
    return replace(outcome, second_replicate=second_replicate(outcome, names), column_names=_columns_of(outcome, names))


def _columns_of(outcome: Outcome, names: FitNames) -> tuple[str, ...]:
    if outcome.observed is None or outcome.values.ndim != 2:
        return ()
    count, term = outcome.values.shape[1], names.inputs[outcome.input].term if outcome.input else None
    own = column_names(term) if term else []
    return tuple(own if len(own) == count else (f"{outcome.label}[, {j + 1}]" for j in range(count)))


def _censored(outcome: Outcome, node: Node, names: FitNames) -> Outcome:
    if outcome.observed is None or outcome.censoring:
        raise InputError(f"`{outcome.name}` is no data, or its program states the censoring already. Remove this key.")
    term = names.in_mode("constant").compile(node)
    if term.value is None:
        raise InputError(f"`{node.text}` uses the fit. Give a condition on the data, such as status == 1.")
    names.refuse_gaps(term)
    names.refuse_misaligned(term, [outcome.name])
    flags = term.value.numbers[0]
    if flags.shape != outcome.values.shape or not np.isin(flags, (0, 1)).all():
        raise InputError(
            f"`{node.text}` must be true or false for each value of `{outcome.name}`, as `status == 1` is."
        )
    above = np.where(flags, np.nextafter(outcome.values, -np.inf), np.nan)
    columns = frozenset(part.column or "" for part in term.walk())
    censoring = Censoring(above, np.where(flags, np.inf, np.nan)) if flags.any() else None
    return replace(outcome, censoring=censoring, censoring_columns=columns)


def _own_log_lik(variables: Mapping[str, Variable]) -> Term | None:
    own = next((name for name, each in variables.items() if each.role == "log_lik"), None)
    return Term(own, source=Source("stan", own)) if own else None


def _twins(outcomes: Mapping[str, Outcome]) -> Iterator[tuple[str, tuple[Term, Array]]]:
    for name, outcome in outcomes.items():
        if (law := outcome.law) and law.twins and (seen := law.observations):
            yield name, (gathered(law.twins, seen), np.arange(len(seen.entry)) if outcome.refeed else seen.entry)


def _refuse_unknown(accepted: Sequence[str], names: Sequence[str]) -> None:
    known = [*names, *RESIDUAL_CHECKS, *HELD_OUT_CHECKS]
    for each in accepted:
        if not any(each == name or each.startswith((f"{name}[", f"{name}(")) for name in known):
            raise InputError(f"there is no check `{each}`. {suggestion(each, known, 'checks')}")


def _with_replicate(outcome: Outcome, node: Node, names: FitNames) -> Outcome:
    shape = outcome.observed.shape if outcome.observed else names.variables[outcome.name].shape
    with names.places.at("outcomes", outcome.name):
        names.spread = tuple(size for size in shape if size is not None)
        term = names.compile(node)
        names.refuse_gaps(term)
        if not (term.sources("stan") or term.is_random):
            raise InputError(
                f"`{node.text}` is the same in every draw, so it is no replicate. Name a generated quantity, or "
                "use a function such as normal_rng()."
            )
        drawn = {names.variables[source.name].role for source in term.sources("stan")}
        if not term.is_random and drawn <= {"parameter", "derived"}:
            raise InputError(
                f"`{node.text}` has only parameters in it, so it lacks the noise of new data and its p-values "
                "would be wrong. Name a generated quantity, or draw from it, as in normal_rng(mu, sigma)."
            )
        refuse_other_order(outcome, term, names.inputs, names.variables)
        tried = rehearse(term, names.outcomes, names.variables)
        if tried is not None and None not in shape:
            refuse_other_shape(outcome.name, shape, node.text, tried.shape)
    return replace(outcome, replicate=term)


def refuse_other_shape(name: str, shape: tuple[int | None, ...], text: str, found: tuple[int, ...]) -> None:
    if [size for size in shape if size != 1] != [size for size in found if size != 1]:
        raise InputError(
            f"`{name}` has {describe_shape(shape)}, but its replicate `{text}` has {describe_shape(found)}. "
            "They must match, entry for entry."
        )


def _quantity(name: str, text: str, names: FitNames) -> Check:
    with names.places.at("quantities", name):
        if name in names.variables:
            raise InputError(f"`{name}` already names a variable of the fit. Choose another name.")
        term = names.compile(parse(text))
        if term.is_random:
            raise InputError("a quantity cannot use a random function. Generate it in the program.")
        names.refuse_gaps(term)
        if (tried := rehearse(term, names.outcomes, names.variables)) is not None:
            refuse_too_many(tried.size)
    return Check(name, text, names.places.of("quantities", name), term)


def _entry_labels(axes: Axes) -> list[str]:
    """With the first axis running fastest."""
    return [", ".join(reversed(labels)) for labels in product(*reversed(axes))]


def _coefficient_labels(program: Program, inputs: Mapping[str, Input]) -> dict[str, list[str]]:
    """A vector that is declared as long as one cbind() input is wide holds that input's coefficients."""
    widths: dict[str, list[list[str]]] = {}
    for name, declaration in program.declared("data").items():
        if len(declaration.sizes) == 2 and (term := inputs[name].term):
            widths.setdefault(declaration.sizes[1], []).append(column_names(term))
    return {
        each.name: widths[each.sizes[0]][0]
        for each in program.declared(*OUTPUT_BLOCKS).values()
        if len(each.sizes) == 1 and len(widths.get(each.sizes[0], ())) == 1
    }


def _inherited_labels(term: object, labels: Mapping[str, list[str]]) -> list[str]:
    """Entry i of `beta1 - beta2` or `exp(beta)` belongs to the same predictor as entry i of its parts."""
    assert isinstance(term, Term)
    calls = [part.function for part in term.walk() if part.function and part.value is None]
    found = {tuple(labels.get(source.name, ())) for source in term.sources()}
    is_elementwise = all(call.kind in ("Operators", "Elementwise") and call.keeps_rows for call in calls)
    return list(found.pop()) if is_elementwise and len(found) == 1 else []
