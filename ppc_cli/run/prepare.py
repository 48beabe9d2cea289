"""Config → Job: everything that can be done, and refused, without a C++ build or a fit."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ppc_cli.charts.requests import compile_plots
from ppc_cli.checks.again import Stan
from ppc_cli.config import Config
from ppc_cli.data.binding import Choice, Input, choose_sources
from ppc_cli.data.gaps import Gap, gaps_in_inputs
from ppc_cli.data.names import DataNames
from ppc_cli.data.rows import apply_missing, apply_where
from ppc_cli.data.table import Table
from ppc_cli.engine.existing import ExistingFit
from ppc_cli.engine.generate import CompletedFit
from ppc_cli.engine.sample import Fit
from ppc_cli.errors import InputError, located, suggestion
from ppc_cli.expr import Name, Node, describe_shape, parse
from ppc_cli.expr.syntax import walk
from ppc_cli.files import read_bytes
from ppc_cli.model.description import LOG_LIK
from ppc_cli.plan.assemble import plan_suite
from ppc_cli.plan.suite import Outcome
from ppc_cli.run.draft import Draft
from ppc_cli.run.job import Job, ModelJob
from ppc_cli.run.sources import LibrarySource, ProgramSource
from ppc_cli.studies.calibration import vet_for_refits
from ppc_cli.studies.plans import mender_of, plan_studies, refuse_dependent_outcomes, refuse_without_likelihood


def prepare_job(name: str, config: Config, standard_input: bytes | None = None) -> Job:
    drafts = [Draft.read(model, config.folder) for model in config.models]
    _refuse_undeclared_inputs(drafts)
    table, data_hash = _read_table(config, drafts, standard_input)
    choices = [
        choose_sources(draft.declarations, draft.inputs, draft.from_file, _names(table, draft)) for draft in drafts
    ]
    if not config.file.data and (draft := next((each for each in drafts if each.formula_variables), None)):
        raise InputError(f"{draft.model.places.of('formula')}: a formula names columns, so it needs `data`.")
    if config.file.data:
        gaps = [gap for draft, each in zip(drafts, choices) for gap in _gaps(table, draft, each)]
        with config.places.at("data"):
            table = apply_missing(table, gaps, config.file.data)
    models = []
    for draft, each in zip(drafts, choices):
        with located(f"model `{draft.model.name}`" if config.file.models else ""):
            models.append(_plan_model(config, draft, each, _names(table, draft)))
    data = {"file": Path(table.source).name, "sha256": data_hash, "rows": len(table)} if config.file.data else None
    return Job(name, config.file.alpha, tuple(models), tuple(table.notes), {"config": config.content, "data": data})


def _names(table: Table, draft: Draft) -> DataNames:
    undeclared = {name: each for name, each in draft.from_file.items() if name not in draft.declarations}
    return DataNames(table, draft.definitions, draft.model.places, undeclared)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _refuse_undeclared_inputs(drafts: Sequence[Draft]) -> None:
    if all(draft.has_model for draft in drafts):
        for draft in drafts:
            for name in draft.inputs:
                # An input of the config's own need suit only one of the models.
                takers = [
                    each
                    for each in drafts
                    if each.model.places.of("inputs", name) == draft.model.places.of("inputs", name)
                ]
                if name not in (declared := [each for taker in takers for each in taker.declarations]):
                    problem = (
                        "the formula gives the inputs, and there is" if draft.model.formula else "the data block has"
                    )
                    raise InputError(
                        f"{draft.model.places.of('inputs', name)}: {problem} no `{name}`. "
                        f"{suggestion(name, declared, 'inputs')} A name of your own belongs under `define`."
                    )


def _read_table(config: Config, drafts: Sequence[Draft], standard_input: bytes | None) -> tuple[Table, str]:
    options = config.file.data
    if options is None:
        return Table.empty(), ""
    with config.places.at("data", "where"):
        where = parse(options.where) if options.where else None
    in_use = {name for draft in drafts for name in draft.names_in_use()}
    in_use |= {part.name for part in (walk(where) if where else ()) if isinstance(part, Name)}
    with config.places.at("data"):
        if options.path != "-":
            raw, source = read_bytes(config.folder / options.path), str(config.folder / options.path)
        elif standard_input is None:
            raise InputError("the data are to come from standard input, which is a terminal or holds the config.")
        else:
            raw, source = standard_input, "standard input"
        table = Table.read(raw, source, options, in_use)
    if where:
        # The rows are the same for all models, so no model's own definitions apply.
        definitions = {name: parse(text) for name, text in config.file.define.items() if text}
        with config.places.at("data", "where"):
            table = apply_where(DataNames(table, definitions, config.places), where, options)
    table.refuse_totals()
    return table, _sha256(raw)


def _gaps(table: Table, draft: Draft, choices: Mapping[str, Choice]) -> list[Gap]:
    nodes = [choice.node for choice in choices.values() if choice.node] + draft.formula_variables
    if draft.existing and not draft.has_model:
        outcomes = draft.outcomes or draft.replicated_names
        nodes = [*(each for each in draft.inputs.values() if isinstance(each, Node)), *map(Name, outcomes)]
    return gaps_in_inputs(_names(table, draft), nodes)


def _plan_model(config: Config, draft: Draft, choices: Mapping[str, Choice], names: DataNames) -> ModelJob:
    model = draft.model
    source = (LibrarySource if draft.request else ProgramSource)(draft, choices, names, config.file.studies)
    description, inputs = source.description, source.inputs
    suite, fit_names = plan_suite(config, model, description, names, inputs, source.variables, source.wishes)
    suite = replace(suite, plots=tuple(compile_plots(config.file.plots, fit_names)), remedies=source.remedies)

    notes = [*description.notes]
    if draft.program and draft.program.converted:
        notes.append(f"{draft.program.name} has the syntax of Stan before 2.33; a converted copy was used.")
    provenance: dict[str, Any] = {"seed": model.sampler.seed}
    if source.program:
        provenance |= {"program": source.program.name, "program_sha256": _sha256(source.program.text.encode())}
    if draft.existing:
        for name, outcome in suite.outcomes.items():
            held_value = draft.existing.data.get(name)
            if held_value is not None and outcome.observed and not _same(held_value, _as_given(outcome, inputs)):
                raise InputError(
                    f"{outcome.place}: `{name}` differs from the observed data in the fit's file. "
                    "Use the rows that were fitted, in their order."
                )
        provenance["fit_sha256"] = {path.name: each for path, each in zip(draft.existing.paths, draft.existing.hashes)}
    fit: Fit | ExistingFit | CompletedFit = draft.existing or source.new_fit(config.folder, bool(config.file.calibrate))
    if draft.existing and source.lacks_replicates:
        with model.places.at("fit"):
            source.refuse_other_parameters(draft.existing)
        fit = CompletedFit(
            draft.existing, source.generator, frozenset([LOG_LIK] if description.has_added_log_lik else [])
        )
    if isinstance(fit, Fit):
        provenance |= {"inputs_sha256": source.digest(fit), "sampler": model.sampler.model_dump()}
    if config.file.calibrate:
        with config.places.at("calibrate"):
            notes += vet_for_refits(suite, inputs, isinstance(fit, Fit))
    studies = None
    if config.file.studies:
        masking = refuse_without_likelihood(config, model, description)
        if draft.existing and config.file.sensitivity:
            with config.places.at("sensitivity"):
                source.refuse_without_log_prior(draft.existing)
        if config.file.holdout:
            with config.places.at("holdout"):
                refuse_dependent_outcomes(suite, description)
        fresh = fit if isinstance(fit, Fit) else source.new_fit(config.folder, False)
        studies = plan_studies(config, suite, fit_names, fresh, masking, source.previous_rows)
    return ModelJob(
        name=model.name,
        suite=suite,
        fit=fit,
        stan=Stan(source.generator, fit.key, description.switch) if source.can_generate else None,
        source=source.text,
        refusal=description.refusal,
        priors=description.stated_priors,
        calibrate=config.file.calibrate,
        inputs={name: (_describe(each), each.origin) for name, each in inputs.items()},
        notes=tuple(notes),
        provenance=provenance,
        mender=mender_of(model, description),
        studies=studies,
    )


def _as_given(outcome: Outcome, inputs: Mapping[str, Input]) -> np.ndarray:
    return inputs[outcome.input].raw if outcome.refeed and outcome.input else outcome.values


def _same(held: Any, values: np.ndarray) -> bool:
    return np.size(held) == values.size and np.allclose(np.ravel(held), values.ravel(), rtol=1e-6, atol=1e-9)


def _describe(given: Input) -> str:
    if given.value is None:
        return "a tuple or complex"
    return describe_shape(given.value.shape) if given.value.shape else f"{given.value.numbers.item():.15g}"
