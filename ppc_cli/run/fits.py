"""What CmdStan is to do for one model: sample, or add generated quantities to draws that exist."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ppc_cli.config import Config, Model
from ppc_cli.data.binding import Input, StanScalars, listed_value
from ppc_cli.data.stan_data import is_stan_data, read_stan_data
from ppc_cli.engine.build import Build
from ppc_cli.engine.composites import variable_of
from ppc_cli.engine.existing import ExistingFit
from ppc_cli.engine.generate import CompletedFit, Generator, Parameter
from ppc_cli.engine.sample import Fit, Settings, digits_for, stan_json
from ppc_cli.errors import InputError, listing, suggestion
from ppc_cli.expr import Name, describe_shape
from ppc_cli.expr.syntax import walk
from ppc_cli.model.description import LOG_LIK, Description
from ppc_cli.model.program import Program
from ppc_cli.model.stan.syntax import statements
from ppc_cli.plan.outcomes import bounds_of
from ppc_cli.plan.replicates import Wish


def new_fit(config: Config, model: Model, description: Description, inputs: Mapping[str, Input]) -> Fit:
    assert description.program
    sampler = model.sampler
    with model.places.at("sampler", "inits"):
        inits = _inits(sampler.inits, description.program, config.folder)
    settings = Settings(**sampler.model_dump(exclude={"inits", "optimize"}), inits=inits)
    data, digits = _stan_data(description, inputs)
    return Fit(Build(description.program, sampler.optimize), data, digits, settings, bool(config.file.calibrate))


def generator(model: Model, description: Description, inputs: Mapping[str, Input]) -> Generator:
    program = description.program
    assert program
    scalars, parameters = StanScalars(inputs), {}
    for name, each in program.declared("parameters").items():
        kind, shape = program.tree.declared("parameters")[name].base, scalars.shape(each)
        parameters[name] = Parameter(kind, shape, *bounds_of(each, scalars, tuple(size or 0 for size in shape)))
    data, digits = _stan_data(description, inputs)
    return Generator(Build(program, model.sampler.optimize), data, digits, model.sampler.seed, parameters)


def _stan_data(description: Description, inputs: Mapping[str, Input]) -> tuple[dict[str, str], int]:
    """Each input as JSON, and the digits that its replicates need."""
    raw = {name: each.raw for name, each in inputs.items()}
    switch = {description.switch: 0} if description.switch else {}
    return {name: stan_json(value) for name, value in (raw | switch).items()}, digits_for(raw)


def lacks_replicates(description: Description, wishes: Mapping[str, Wish], drawn: Collection[str]) -> bool:
    """Whether the program generates replicates that an existing fit does not have."""
    nodes = [part for wish in wishes.values() if wish.replicate for part in walk(wish.replicate)]
    needed = {part.name for part in nodes if isinstance(part, Name)}
    if not all(wish.replicate for wish in wishes.values()):
        needed |= {variable for law in description.laws.values() for variable in law.variables}
    generated = description.program.tree.declared("generated quantities") if description.program else {}
    return any(name in generated and name not in drawn for name in needed)


def has_parameters(existing: ExistingFit, description: Description, inputs: Mapping[str, Input]) -> bool:
    """Whether generated quantities can be run on these draws."""
    try:
        _refuse_other_parameters(existing, description, inputs)
    except InputError:
        return False
    return True


def completed_fit(
    existing: ExistingFit, model: Model, description: Description, inputs: Mapping[str, Input]
) -> CompletedFit:
    _refuse_other_parameters(existing, description, inputs)
    added = frozenset([LOG_LIK] if description.has_added_log_lik else [])
    return CompletedFit(existing, generator(model, description, inputs), added)


def _refuse_other_parameters(existing: ExistingFit, description: Description, inputs: Mapping[str, Input]) -> None:
    program = description.program
    assert program
    for each in statements(program.tree.block("transformed data")):
        if any(part.kind == "call" and part.text.endswith("_rng") for expr in each.exprs for part in expr.walk()):
            raise InputError(
                f"{each.place}: these random numbers would not be the ones that the draws were fitted to. Give them "
                "as data, or remove `fit` to sample anew."
            )
    scalars, held = StanScalars(inputs), set(map(variable_of, existing.shapes))
    shapes = {name: scalars.shape(each) for name, each in program.declared("parameters").items()}
    if lacking := [f"`{name}`" for name, shape in shapes.items() if name not in held and 0 not in shape]:
        raise InputError(
            f"replicates are drawn from every parameter of {program.name}, but the draws lack {listing(lacking)}. "
            "Export them all, under the program's own names; from brms, fit with `save_pars = save_pars(all = TRUE)`."
        )
    for name, shape in shapes.items():
        found = existing.shapes.get(name, shape)
        if None not in shape and [size for size in shape if size != 1] != [size for size in found if size != 1]:
            raise InputError(
                f"the draws of `{name}` have {describe_shape(found)}, but with these data {program.name} declares "
                f"{describe_shape(shape)}. Give the program and the data that were fitted."
            )


def _inits(given: Any, program: Program, folder: Path) -> float | str | None:
    if given is None:
        return None
    if isinstance(given, dict):
        parameters = program.declared("parameters")
        for name in given.keys() - parameters.keys():
            raise InputError(f"`{name}` is no parameter. {suggestion(name, parameters, 'parameters')}")
        return stan_json({name: listed_value(value).data[0] for name, value in given.items()})
    if isinstance(given, str) and is_stan_data(Path(given)):
        return stan_json(read_stan_data(folder / given))
    try:
        if 0 <= float(given) < np.inf:
            return float(given)
    except (TypeError, ValueError):
        pass
    raise InputError(f"`{given}` is not a radius such as 0.5, a .json file, or a mapping of parameters to numbers.")
