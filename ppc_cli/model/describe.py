"""A user's program and its data → the description."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ppc_cli import progress
from ppc_cli.engine.stanc import canonical
from ppc_cli.errors import InputError
from ppc_cli.model.description import Description, Law, Role, find_roles, replicate_name, replicated
from ppc_cli.model.program import Program
from ppc_cli.model.reading import structure
from ppc_cli.model.reading.facts import Facts, Unreadable
from ppc_cli.model.reading.layout import Store, lay_out
from ppc_cli.model.reading.likelihood import Likelihood, read_likelihood
from ppc_cli.model.reading.observations import Observations, Observed, observe
from ppc_cli.model.reading.own import plainly_follows
from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.terms import Score
from ppc_cli.model.stan.printer import show
from ppc_cli.model.stan.syntax import name
from ppc_cli.model.writing.masking import MaskingWriter
from ppc_cli.model.writing.quantities import Additions, Mode, Writer, without_additions

# The same functions, undone, in ppc's own language.
_UNDO = {"log": "exp(y)", "log2": "2 ^ y", "log10": "10 ^ y", "log1p": "exp(y) - 1", "logit": "inv_logit(y)"}


def derive(
    program: Program, data: Mapping[str, Any], named: Collection[str], drawn: Collection[str], is_studied: bool = False
) -> Description:
    """With replicates and `log_lik` added, and for studies a mask. `drawn` are the variables of an existing fit."""
    likelihood, stores, observed = _read(program, data, named)
    plain = Writer(likelihood, stores, observed, "plain").additions()
    added, refusal = _added(likelihood, stores, observed, "detailed", is_studied)
    described = _describe(program, likelihood, observed, drawn)
    try:
        program = program.rewritten(added.source)
    except InputError as error:
        raise Unreadable(
            f"the replicates that ppc wrote for it are not valid Stan. Please report this.\n{error}"
        ) from None
    roles: dict[str, Role] = dict.fromkeys(added.replicates, "replicate")
    return replace(
        described,
        program=program,
        source=plain.source,
        switch=added.switch,
        masking=added.masking,
        masking_refusal=refusal,
        roles={**described.roles, **roles, **({added.log_lik: "log_lik"} if added.log_lik else {})},
        laws={
            key: replace(_with_details(law, added), variables=added.replicates) for key, law in described.laws.items()
        },
        has_added_log_lik=added.log_lik is not None,
    )


def _added(
    likelihood: Likelihood, stores: Sequence[Store], observed: Observed, mode: Mode, is_studied: bool
) -> tuple[Additions, str]:
    """Also why there is no mask, if one was wanted."""
    try:
        return (MaskingWriter if is_studied else Writer)(likelihood, stores, observed, mode).additions(), ""
    except Unreadable as error:
        return Writer(likelihood, stores, observed, mode).additions(), str(error)


def _with_details(law: Law, added: Additions) -> Law:
    assert law.observations
    stores = set(law.observations.store.tolist())
    pits, zero_chances = (
        each if all(each[store] for store in stores) else () for each in (added.pits, added.zero_chances)
    )
    return replace(law, pits=pits, zero_chances=zero_chances)


def as_printed(
    program: Program, data: Mapping[str, Any], named: Collection[str], drawn: Collection[str], is_studied: bool
) -> Description | None:
    """The description of a program that `ppc stan` printed, unless its additions have been changed."""
    if (original := without_additions(program.tree.source)) == program.tree.source:
        return None
    try:
        again = derive(program.rewritten(original), data, named, drawn, is_studied)
    except InputError:
        return None
    return again if canonical(again.source or "", program.name) == program.text else None


def describe_own(
    program: Program, data: Mapping[str, Any], own: Mapping[str, str | None], drawn: Collection[str], is_studied: bool
) -> Description:
    """For a program whose replicates are given: by a variable, or with None, by an expression of the config."""
    try:
        return _describe_own(program, data, own, drawn, is_studied)
    except InputError as error:
        refusal = str(error)
    except Exception as error:  # such a program can be checked without being read, so nothing here may stop it
        progress.say(f"Could not read {program.name}: {error!r}", progress.VERBOSE)
        refusal = f"ppc could not follow {program.name}."
    return Description(program, find_roles(program, drawn), source=program.tree.source, refusal=refusal)


def _describe_own(
    program: Program, data: Mapping[str, Any], own: Mapping[str, str | None], drawn: Collection[str], is_studied: bool
) -> Description:
    likelihood, stores, observed = _read(program, data, ())
    described = _describe(program, likelihood, observed, drawn)
    named_after = replicated(program.tree.declared("generated quantities"))
    variables = tuple(replicate_name(each.stem) if each.like and each.stem in named_after else "" for each in stores)
    laws = {key: replace(law, variables=variables) for key, law in described.laws.items()}
    doubtful = [
        each.name
        for each in observed.outcomes
        if each.name in own and not each.is_censored and not _plainly_follows(likelihood, each, own[each.name])
        if all(stores[store].like for store in set(each.store.tolist()))
    ]
    added, refusal = _added(likelihood, stores, observed, "twins", is_studied)
    laws = {key: _with_details(law, added) for key, law in laws.items()}
    laws |= {key: replace(laws[key], twins=added.replicates) for key in doubtful}
    return replace(
        described,
        program=program.rewritten(added.source),
        laws=laws,
        switch=added.switch,
        masking=added.masking,
        masking_refusal=refusal,
    )


def _plainly_follows(likelihood: Likelihood, outcome: Observations, variable: str | None) -> bool:
    sites = [likelihood.sites[number] for number in outcome.sites]
    return variable is not None and len(sites) == 1 and plainly_follows(likelihood, sites[0], variable)


def _read(
    program: Program, data: Mapping[str, Any], named: Collection[str]
) -> tuple[Likelihood, Sequence[Store], Observed]:
    likelihood = read_likelihood(program.tree, tuple(named))
    stores = lay_out(likelihood)
    return likelihood, stores, observe(likelihood, stores, data)


def _describe(program: Program, likelihood: Likelihood, observed: Observed, drawn: Collection[str]) -> Description:
    laws = {each.name: _law(likelihood, each) for each in observed.outcomes}
    effects = [effect for law in laws.values() for effect in law.effects]
    return Description(
        program=program,
        source=program.tree.source,
        roles=find_roles(program, drawn),
        laws=laws,
        priors=tuple(structure.priors(likelihood)),
        coordinates=frozenset(
            each.parameter
            for each in effects
            if each.parameter and each.parameter != each.variable and not each.is_centred
        )
        | {each for each in likelihood.facts.parameters if each.endswith("_raw")},
        by_hand={site.path.root or "": str(site.place) for site in likelihood.sites if isinstance(site, Region)},
        notes=likelihood.notes,
    )


def _law(likelihood: Likelihood, outcome: Observations) -> Law:
    facts = likelihood.facts
    sites = [likelihood.sites[number] for number in outcome.sites]
    scores = [each for each in sites if isinstance(each, Score)]
    changed = [each for each in scores if each.variate != each.path and not each.distribution.is_discrete]
    made_from = sorted(
        each for each in facts.inputs_in(name(outcome.name)) - {outcome.name} if facts.inputs[each].shape
    )
    return Law(
        words=structure.in_words(sites),
        predictors=tuple(structure.predictors(likelihood, sites)),
        effects=tuple(structure.effects(likelihood, sites)),
        offsets=dict(structure.offsets(likelihood, sites)),
        is_ordinal=any(each.distribution.is_ordinal for each in scores),
        scale=show(changed[0].variate.swap({changed[0].path: name("y")})) if changed else "",
        observations=outcome,
        made_from=tuple(made_from),
        undo=_UNDO.get(undone := _undoable(facts, outcome.name)),
        undone_function=undone,
        is_row_by_row=all(facts.inputs[each].shape[:1] == facts.declared[outcome.name].shape[:1] for each in made_from)
        and not any(facts.inputs[each].shape for each in facts.flow.pickers(outcome.name) & facts.inputs.keys()),
    )


def _undoable(facts: Facts, variable: str) -> str:
    """The function in `log_y = log(y)`, or in the same entry by entry."""
    values = facts.flow.values[variable]
    if len(values) != 1 or values[0].kind != "call" or values[0].text not in _UNDO:
        return ""
    (argument,) = values[0].args
    targets = facts.flow.targets[variable]
    is_aligned = argument.root in facts.inputs and all(each.args[1:] == argument.args[1:] for each in targets)
    return values[0].text if is_aligned else ""


def preview(program: Program) -> dict[str, str]:
    """Each outcome's distribution in words, as far as that can be told without the data."""
    likelihood = read_likelihood(program.tree, ())
    facts = likelihood.facts
    found = {
        source: [site for site in likelihood.sites if source in facts.origins(site.path)]
        for source in facts.declared
        if source in likelihood.sources
    }
    leading = {
        key: sites for key, sites in found.items() if any(getattr(each, "side", "exact") == "exact" for each in sites)
    }
    return {key: structure.in_words(sites) for key, sites in (leading or found).items() if sites}
