"""One model's files and expressions, read and parsed. This much is needed to find the data file's header."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppc_cli.config import Model
from ppc_cli.data.declaration import Declaration
from ppc_cli.data.stan_data import read_stan_data
from ppc_cli.engine.existing import ExistingFit
from ppc_cli.errors import InputError
from ppc_cli.expr import Name, Node, parse
from ppc_cli.expr.syntax import walk
from ppc_cli.model.description import replicated
from ppc_cli.model.library.families import Family
from ppc_cli.model.library.request import Request, find_model
from ppc_cli.model.program import Program, read_program
from ppc_cli.plan.replicates import Wish


@dataclass(frozen=True)
class Draft:
    model: Model
    program: Program | None
    request: Request | None  # in place of a program
    existing: ExistingFit | None
    definitions: Mapping[str, Node]
    inputs: Mapping[str, Any]  # expressions, and lists
    from_file: Mapping[str, Any]
    outcomes: Mapping[str, Wish]

    @classmethod
    def read(cls, model: Model, folder: Path) -> "Draft":
        def parsed(key: str) -> dict[str, Any]:
            found = {}
            for name, text in getattr(model, key).items():
                with model.places.at(key, name):
                    found[name] = parse(text) if isinstance(text, str) else text
            return found

        expressions = {key: parsed(key) for key in ("define", "inputs", "quantities")}
        outcomes = {}
        for name, entry in model.outcomes.items():
            with model.places.at("outcomes", name):
                outcomes[name] = Wish(*(parse(text) if text else None for text in (entry.replicate, entry.censored)))
        with model.places.at("fit"):
            existing = ExistingFit.find(model.fit, folder) if model.fit else None
        with model.places.at("inputs_file"):
            from_file = read_stan_data(folder / model.inputs_file) if model.inputs_file else {}
        with model.places.at(*(["model"] if model.model else [])):
            found = find_model(model.model, folder) if model.model else None
            program = read_program(found) if isinstance(found, Path) else None
        request = Request.read(found, model) if isinstance(found, Family) else None
        for key in ("formula", "priors"):
            # Rivals may share these keys with a program that has no use for them.
            is_own = not model.places.override or (*model.places.override, key) in model.places.lines
            if getattr(model, key) and is_own and not request:
                raise InputError(
                    f"{model.places.of(key)}: this needs a family of `ppc models` as `model`, such as linear."
                )
        return cls(model, program, request, existing, expressions["define"], expressions["inputs"], from_file, outcomes)

    @property
    def declarations(self) -> dict[str, Declaration]:
        if self.request:
            return self.request.declarations
        return self.program.declared("data") if self.program else {}

    @property
    def has_model(self) -> bool:
        return self.model.model is not None

    @property
    def formula_variables(self) -> list[Node]:
        return list(self.request.variables()) if self.request else []

    @property
    def replicated_names(self) -> list[str]:
        """Each `v` of which the existing fit has a `v_rep`."""
        return replicated(self.existing.shapes if self.existing else ())

    def names_in_use(self) -> Iterator[str]:
        nodes = [*self.definitions.values(), *(each for each in self.inputs.values() if isinstance(each, Node))]
        nodes += self.formula_variables
        nodes += [parse(each.expression) for each in self.declarations.values() if each.expression]
        yield from (part.name for node in nodes for part in walk(node) if isinstance(part, Name))
        yield from (
            name
            for name, each in self.declarations.items()
            if each.sizes and not (name in self.inputs or each.expression)
        )
        yield from self.outcomes
        yield from self.replicated_names
