"""A model's config, with its data bound → the suite of checks."""

from collections.abc import Mapping
from dataclasses import replace

from ppc_cli.config import DEFAULT_CHECKS, Config, Model
from ppc_cli.data.binding import Input, column_names
from ppc_cli.data.names import DataNames
from ppc_cli.errors import InputError
from ppc_cli.expr import Node, Term, describe_shape, parse
from ppc_cli.model.program import Program
from ppc_cli.plan.defaults import default_checks
from ppc_cli.plan.discrepancies import compile_checks, refuse_too_many
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.outcomes import find_outcomes
from ppc_cli.plan.rehearsal import rehearse
from ppc_cli.plan.row_order import refuse_other_order
from ppc_cli.plan.suite import Check, Outcome, Suite, Variable


def plan_suite(
    config: Config,
    model: Model,
    program: Program | None,
    data: DataNames,
    inputs: Mapping[str, Input],
    variables: Mapping[str, Variable],
    replicates: Mapping[str, Node],
) -> tuple[Suite, FitNames]:
    """The suite, as yet without figures, and what names mean in it."""
    outcomes = find_outcomes(replicates, inputs, program.declared("data") if program else {}, variables, data)
    observed = FitNames(data, inputs, variables, outcomes, "observed")
    with_replicates = {name: _with_replicate(each, replicates[name], observed) for name, each in outcomes.items()}
    names = FitNames(data, inputs, variables, with_replicates, "tested")
    checks = _checks(config, model, names)
    observed.spread = None
    quantities = tuple(_quantity(name, text, observed) for name, text in model.quantities.items())
    labels = _coefficient_labels(program, inputs) if program else {}
    suite = Suite(
        outcomes=with_replicates,
        checks=tuple(checks),
        quantities=quantities,
        plots=(),
        variables=variables,
        labels=labels | {each.name: _inherited_labels(each.statistic, labels) for each in quantities},
        is_ordinal=program is not None and ("ordered_logistic" in program.text or "ordered_probit" in program.text),
        seed=model.sampler.seed,
        alpha=config.file.alpha,
        gate=model.gate,
        max_treedepth=None if model.fit else model.sampler.max_treedepth,
        blocks={each.name: each.block for each in program.declarations} if program else {},
        is_library=model.model is not None and not model.model.endswith(".stan"),
    )
    return suite, names


def _checks(config: Config, model: Model, names: FitNames) -> list[Check]:
    """The defaults come first, but for those whose names the config uses itself."""
    if (entries := config.file.discrepancies) is None:
        return list(default_checks(names))
    listed = compile_checks(entries, names, config.folder, model.gate)
    gates, taken = [each.gate for each in entries if each.stat == DEFAULT_CHECKS], {each.name for each in listed}
    defaults = default_checks(names) if gates else ()
    return [replace(each, gate=any(gates)) for each in defaults if each.name not in taken] + listed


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
        drawn = [names.variables[source.name].block for source in term.sources("stan")]
        if not term.is_random and not {"generated quantities", "draws"} & set(drawn):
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


def _coefficient_labels(program: Program, inputs: Mapping[str, Input]) -> dict[str, list[str]]:
    """A vector that is declared as long as one cbind() input is wide holds that input's coefficients."""
    widths: dict[str, list[list[str]]] = {}
    for name, declaration in program.declared("data").items():
        if len(declaration.sizes) == 2 and (term := inputs[name].term):
            widths.setdefault(declaration.sizes[1], []).append(column_names(term))
    return {
        each.name: widths[each.sizes[0]][0]
        for each in program.declarations
        if each.block != "data" and len(each.sizes) == 1 and len(widths.get(each.sizes[0], ())) == 1
    }


def _inherited_labels(term: object, labels: Mapping[str, list[str]]) -> list[str]:
    """Entry i of `beta1 - beta2` or `exp(beta)` belongs to the same predictor as entry i of its parts."""
    assert isinstance(term, Term)
    calls = [part.function for part in term.walk() if part.function and part.value is None]
    found = {tuple(labels.get(source.name, ())) for source in term.sources()}
    is_elementwise = all(call.kind in ("Operators", "Elementwise") and call.keeps_rows for call in calls)
    return list(found.pop()) if is_elementwise and len(found) == 1 else []
