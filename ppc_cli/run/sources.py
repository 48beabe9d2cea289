"""Where a model's inputs, description and draws come from: a Stan program, draws alone, or the library."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ppc_cli.data.binding import Binder, Choice, Input, StanScalars, bind_undeclared, listed_value
from ppc_cli.data.names import DataNames
from ppc_cli.data.stan_data import is_stan_data, read_stan_data
from ppc_cli.engine.build import Build, Buildable
from ppc_cli.engine.composites import variable_of
from ppc_cli.engine.existing import ExistingFit
from ppc_cli.engine.generate import Generates, Generator, Parameter
from ppc_cli.engine.sample import Fit, Settings, digits_for, stan_json
from ppc_cli.errors import InputError, listing, suggestion
from ppc_cli.expr import Array, Name, describe_shape
from ppc_cli.expr.syntax import walk
from ppc_cli.model.description import LOG_LIK, Description, find_roles
from ppc_cli.model.library.binding import SETTINGS, bind_regression
from ppc_cli.model.library.describe import describe_regression
from ppc_cli.model.library.fit import LibraryFit
from ppc_cli.model.library.plain import plain_program
from ppc_cli.model.library.programs import fast_program
from ppc_cli.model.library.remedies import Remedies
from ppc_cli.model.library.replicator import REPLICATE, WITH_TOTAL, Replicator
from ppc_cli.model.program import OUTPUT_BLOCKS
from ppc_cli.model.stan.syntax import statements
from ppc_cli.plan.cut import Shape
from ppc_cli.plan.outcomes import aliases_of, bounds_of, input_named
from ppc_cli.plan.replicates import Wish, choose_replicates, with_own_replicates
from ppc_cli.plan.suite import Variable
from ppc_cli.run.draft import Draft


class Source:
    inputs: Mapping[str, Input]
    description: Description
    wishes: Mapping[str, Wish]
    program: Buildable | None
    remedies: Remedies | None = None
    previous_rows: Array | None = None  # that each row's error follows

    def __init__(self, draft: Draft) -> None:
        self.draft, self.model = draft, draft.model
        self.drawn = draft.existing.shapes if draft.existing else {}

    @property
    def declared(self) -> dict[str, Variable]:
        """What a new fit would have."""
        raise NotImplementedError

    @property
    def generated(self) -> set[str]:
        """What `generator` gives."""
        raise NotImplementedError

    @property
    def parameter_shapes(self) -> dict[str, Shape]:
        """What `generator` needs."""
        raise NotImplementedError

    @property
    def generator(self) -> Generates:
        raise NotImplementedError

    @property
    def variables(self) -> dict[str, Variable]:
        declared, roles = self.declared, self.description.roles
        if not self.draft.existing:
            return declared
        made = self.generated if self.lacks_replicates else ()
        return {name: each for name, each in declared.items() if 0 in each.shape or name in made} | {
            name: replace(declared.get(name, Variable(roles[name], False, ())), shape=shape)
            for name, shape in self.drawn.items()
            if name in roles
        }

    @cached_property
    def lacks_replicates(self) -> bool:
        """Whether the model generates replicates that an existing fit does not have."""
        nodes = [part for wish in self.wishes.values() if wish.replicate for part in walk(wish.replicate)]
        needed = {part.name for part in nodes if isinstance(part, Name)}
        if not all(wish.replicate for wish in self.wishes.values()):
            needed |= {variable for law in self.description.laws.values() for variable in law.variables}
        return bool(needed & self.generated - self.drawn.keys())

    @property
    def can_generate(self) -> bool:
        try:
            if self.program and self.draft.existing:
                self.refuse_other_parameters(self.draft.existing)
        except InputError:
            return False
        return self.program is not None

    def refuse_other_parameters(self, existing: ExistingFit) -> None:
        shapes, held, name = (
            self.parameter_shapes,
            set(map(variable_of, existing.shapes)),
            Path(self.model.model or "").name,
        )
        if lacking := [f"`{each}`" for each, shape in shapes.items() if each not in held and 0 not in shape]:
            raise InputError(
                f"replicates are drawn from every parameter of {name}, but the draws lack {listing(lacking)}. "
                "Export them all, under the program's own names; "
                "from brms, fit with `save_pars = save_pars(all = TRUE)`."
            )
        for variable, shape in shapes.items():
            found = existing.shapes.get(variable, shape)
            if None not in shape and [size for size in shape if size != 1] != [size for size in found if size != 1]:
                raise InputError(
                    f"the draws of `{variable}` have {describe_shape(found)}, but with these data {name} declares "
                    f"{describe_shape(shape)}. Give the program and the data that were fitted."
                )

    def refuse_without_log_prior(self, existing: ExistingFit) -> None:
        self.refuse_other_parameters(existing)

    def settings(self, folder: Path) -> Settings:
        sampler = self.model.sampler
        with self.model.places.at("sampler", "inits"):
            return Settings(
                **sampler.model_dump(exclude={"inits", "optimize", "retries"}), inits=self._inits(sampler.inits, folder)
            )

    def _inits(self, given: Any, folder: Path) -> float | str | None:
        if given is None:
            return None
        if self.draft.program and isinstance(given, dict):
            parameters = self.draft.program.parameters
            for name in given.keys() - parameters:
                raise InputError(f"`{name}` is no parameter. {suggestion(name, parameters, 'parameters')}")
            return stan_json({name: listed_value(value).data[0] for name, value in given.items()})
        if self.draft.program and isinstance(given, str) and is_stan_data(Path(given)):
            return stan_json(read_stan_data(folder / given))
        try:
            if 0 <= float(given) < np.inf:
                return float(given)
        except (TypeError, ValueError):
            pass
        others = (
            ", a .json file, or a mapping of parameters to numbers"
            if self.draft.program
            else ", which is all that the library takes"
        )
        raise InputError(f"`{given}` is not a radius such as 0.5{others}.")


class ProgramSource(Source):
    """With no program, it serves draws alone."""

    def __init__(self, draft: Draft, choices: Mapping[str, Choice], names: DataNames, studies: Collection[str]) -> None:
        super().__init__(draft)
        model, self.program = draft.model, draft.program
        if draft.program:
            self.inputs = Binder(draft.declarations, names).bind(choices)
            candidates = list(self.inputs)
        else:
            # The data that a NetCDF file holds serve where the config gives none.
            held = draft.existing.data if draft.existing else {}
            own = {name: value for name, value in held.items() if not (names.meanings(name) or name in draft.from_file)}
            self.inputs = bind_undeclared(draft.inputs, own | dict(draft.from_file), names)
            candidates = [*self.inputs, *names.known_names(), *filter(names.table.by_case, draft.replicated_names)]
        is_library = model.model is not None and not model.model.endswith(".stan")
        with model.places.at(*(["outcomes"] if draft.outcomes or not draft.program else ["model"])):
            self.description, self.wishes = choose_replicates(
                draft.program,
                self.drawn,
                self.inputs,
                draft.outcomes,
                candidates,
                is_library=is_library,
                is_studied=bool(studies),
            )
        self.text, self._scalars = self.description.source, StanScalars(self.inputs)

    def _declarations(self, *blocks: str) -> dict[str, Any]:
        return self.description.program.declared(*blocks) if self.description.program else {}

    @property
    def declared(self) -> dict[str, Variable]:
        roles = self.description.roles
        return {
            name: Variable(roles[name], each.type == "int", self._scalars.shape(each))
            for name, each in self._declarations(*OUTPUT_BLOCKS).items()
            if each.type in ("int", "real") and name in roles
        }

    @property
    def generated(self) -> set[str]:
        return set(self._declarations("generated quantities"))

    @property
    def parameter_shapes(self) -> dict[str, Shape]:
        return {name: self._scalars.shape(each) for name, each in self._declarations("parameters").items()}

    def refuse_other_parameters(self, existing: ExistingFit) -> None:
        assert self.description.program
        for each in statements(self.description.program.tree.block("transformed data")):
            if any(part.kind == "call" and part.text.endswith("_rng") for expr in each.exprs for part in expr.walk()):
                raise InputError(
                    f"{each.place}: these random numbers would not be the ones that the draws were fitted to. Give "
                    "them as data, or remove `fit` to sample anew."
                )
        super().refuse_other_parameters(existing)

    @cached_property
    def generator(self) -> Generator:
        program, parameters = self.description.program, {}
        assert program
        for name, each in program.declared("parameters").items():
            kind, shape = program.tree.declared("parameters")[name].base, self._scalars.shape(each)
            parameters[name] = Parameter(
                kind, shape, *bounds_of(each, self._scalars, tuple(size or 0 for size in shape))
            )
        raw = {name: each.raw for name, each in self.inputs.items()}
        data = {name: stan_json(value) for name, value in (raw | dict(self.description.switches)).items()}
        return Generator(
            Build(program, self.model.sampler.optimize), data, digits_for(raw), self.model.sampler.seed, parameters
        )

    def new_fit(self, folder: Path, is_exact: bool) -> Fit:
        return Fit(self.generator.build, self.generator.data, self.generator.digits, self.settings(folder), is_exact)

    def digest(self, fit: Fit) -> str:
        return hashlib.sha256(fit.data_file.encode()).hexdigest()


class LibrarySource(Source):
    def __init__(self, draft: Draft, choices: Mapping[str, Choice], names: DataNames, studies: Collection[str]) -> None:
        super().__init__(draft)
        request, model = draft.request, draft.model
        assert request
        bound = bind_regression(request, model, choices, names)
        self.regression, self.inputs, described = bound.regression, bound.inputs, describe_regression(bound)
        self.description = replace(described, roles=find_roles(None, self.drawn) | dict(described.roles))
        self.program = fast_program(self.regression)
        name = min(aliases_of(self.inputs["y"].term), default="y") if request.formulas else "y"
        self.wishes = with_own_replicates(self.description, self.inputs, draft.outcomes or {name: Wish()})
        for key, wish in self.wishes.items():
            if wish.replicate is None:
                raise InputError(
                    f"{model.places.of('outcomes', key)}: `{key}` is not the model's outcome, so give its `replicate`."
                )
        if request.formulas and (censored := request.formulas[0].response().get("cens")):
            self.wishes = {
                key: replace(wish, censored=censored) if input_named(key, self.inputs) == "y" else wish
                for key, wish in self.wishes.items()
            }
        y = self.regression.y
        self.remedies = Remedies(request.family.name, request.formulas, bool(y.min() > 0 and y.max() > 3 * y.min()))
        lines = [
            line
            for line in bound.lines
            if not any(f" {each};" in line and each not in draft.inputs for each in SETTINGS)
        ]
        self.text = plain_program(
            self.regression,
            lines,
            [f"{request.family.name}: {request.family.summary}.", *(each.text for each in request.formulas)],
        )
        self._settings = {name: stan_json(self.inputs[name].raw) for name in SETTINGS if name in self.inputs}
        self._settings |= {WITH_TOTAL: "1"} if "sensitivity" in studies else {}
        self.previous_rows = self.regression.inputs["previous"] - 1 if self.regression.is_lagged else None

    def refuse_without_log_prior(self, existing: ExistingFit) -> None:
        raise InputError("a library model's log prior comes with a fit that `ppc` makes. Remove `fit`.")

    @property
    def declared(self) -> dict[str, Variable]:
        rows = len(self.regression.y)
        found = {
            name: Variable("parameter", False, tuple(map(len, axes)), axes)
            for name, axes in self.description.axes.items()
        }
        found[REPLICATE] = Variable("replicate", self.regression.family.distribution.is_discrete, (rows,))
        return found | {LOG_LIK: Variable("log_lik", False, (rows * int(self.inputs["with_log_lik"].raw),))}

    @property
    def generated(self) -> set[str]:
        return {REPLICATE, LOG_LIK}

    @property
    def parameter_shapes(self) -> dict[str, Shape]:
        return {name: tuple(map(len, axes)) for name, axes in self.regression.variables.items()}

    @property
    def generator(self) -> Replicator:
        return Replicator(self.regression, self._settings, self.model.sampler.seed)

    def new_fit(self, folder: Path, is_exact: bool) -> Fit:
        assert self.program
        build = Build(self.program, self.model.sampler.optimize)
        return LibraryFit(build, self._settings, 0, self.settings(folder), regression=self.regression)

    def digest(self, fit: Fit) -> str:
        return hashlib.sha256(self.regression.key.encode()).hexdigest()
