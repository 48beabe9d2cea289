"""Running a program's generated quantities on draws that exist."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self, cast

import numpy as np

from ppc_cli import cache, progress
from ppc_cli.engine.build import Build
from ppc_cli.engine.chain import Chains
from ppc_cli.engine.composites import variable_of
from ppc_cli.engine.existing import ExistingFit
from ppc_cli.engine.sample import data_file, with_statements
from ppc_cli.engine.store import Draws, blocks, element_names
from ppc_cli.errors import FitError, InputError
from ppc_cli.expr import Array
from ppc_cli.workers import Workers

_MOST_ROUNDING = 0.01  # of a draw's largest entry


@dataclass(frozen=True)
class Parameter:
    """What the program declares, as far as that is known before it runs."""

    kind: str  # such as `simplex`
    shape: tuple[int | None, ...]
    lower: Array | None = None
    upper: Array | None = None


class Generates(Protocol):
    """Gives generated quantities for draws that exist."""

    def with_inputs(self, inputs: Mapping[str, str], reseeding: int) -> Self: ...

    def draws(
        self, source: Draws, key: str, runs: Sequence[range], workers: Workers, *, again: bool = False, title: str = ""
    ) -> AbstractContextManager[Draws]: ...


@dataclass(frozen=True)
class Generator:
    build: Build
    data: Mapping[str, str]  # each input as JSON
    digits: int
    seed: int
    parameters: Mapping[str, Parameter]  # in the program's order

    def with_inputs(self, inputs: Mapping[str, str], reseeding: int) -> Self:
        return replace(self, data={**self.data, **inputs}, seed=self.seed + reseeding)

    @contextmanager
    def draws(
        self,
        source: Draws,
        key: str,
        runs: Sequence[range],
        workers: Workers,
        *,
        again: bool = False,
        title: str = "",
    ) -> Iterator[Draws]:
        """`key` names the source. Each run is some of its draws, equally many, and becomes a chain."""

        def make(folder: Path) -> None:
            with self.build.executable(workers) as executable, cache.scratch() as work:
                if title:
                    progress.say(f"Drawing replicates for {title}")
                (work / "data.json").write_text(data_file(self.data))
                chains = Chains([str(executable)], self.digits, len(runs), len(runs[0]), None, work, folder)
                try:
                    reports = workers.map(partial(self._run, chains, source), list(enumerate(runs)), small=not title)
                except FitError as error:
                    raise FitError(with_statements(self.build.program.text, str(error))) from None
            messages = dict.fromkeys(message for report in reports for message in report["messages"])
            (folder / "fit.json").write_text(
                json.dumps({"shapes": reports[0]["shapes"], "messages": list(messages)[:3]})
            )

        own_key = cache.digest(
            self.build.key, data_file(self.data).encode(), self.digits, self.seed, key, source.count, runs
        )
        with cache.entry("fits", own_key, make, again=again) as folder:
            facts = json.loads((folder / "fit.json").read_bytes())
            messages = tuple(with_statements(self.build.program.text, each) for each in facts["messages"])
            yield Draws.open(folder, facts["shapes"], len(runs), len(runs[0]), messages=messages)

    def _run(self, chains: Chains, source: Draws, numbered: tuple[int, range]) -> dict[str, Any]:
        number, draws = numbered
        fields = {
            name: field
            for parameter in self.parameters
            for name, field in source.fields.items()
            if field.size and variable_of(name) == parameter
        }
        # Some files leave out axes of length 1.
        for name in fields.keys() & self.parameters.keys():
            if None not in (shape := self.parameters[name].shape):
                fields[name] = replace(fields[name], shape=cast(tuple[int, ...], shape))
        names = [each for name, field in fields.items() for each in element_names(name, field.shape)]
        with (chains.work / f"draws-{number}.csv").open("w") as file:
            file.write(",".join(["lp__", *(re.sub(r"[\[,]", ".", each).replace("]", "") for each in names)]) + "\n")
            for block in blocks(len(draws), len(names)):
                own = draws[block.start : block.stop]
                columns = [
                    _unrounded(name, self.parameters.get(name), field.draws(own)).reshape(len(own), -1, order="F")
                    for name, field in fields.items()
                ]
                np.savetxt(file, np.hstack([np.zeros((len(own), 1)), *columns]), fmt="%.17g", delimiter=",")
        # CmdStan gives every chain the same random numbers, so each gets a seed of its own.
        own_arguments = ["random", f"seed={(self.seed + number) % 2**31}", "data", "file=data.json"]
        command = [*chains.command, *own_arguments, "generate_quantities", f"fitted_params=draws-{number}.csv"]
        return replace(chains, command=command, has_warmup=False).run(number)


def _unrounded(name: str, parameter: Parameter | None, values: Array) -> Array:
    """Stan refuses draws that rounding has moved off their constraint. Those that are further off are another fit's."""
    if not np.isfinite(values).all():
        raise InputError(f"some draws of `{name}` are missing or infinite. Export the fit again.")
    if parameter is None:
        return values
    with np.errstate(all="ignore"):
        mended = _on_constraint(parameter.kind, values.copy())
    for bound, clip in ((parameter.lower, np.maximum), (parameter.upper, np.minimum)):
        mended = mended if bound is None else clip(mended, bound)
    gaps, sizes = (abs(each).reshape(len(values), -1).max(axis=1) for each in (mended - values, values))
    if not (gaps <= _MOST_ROUNDING * sizes).all():
        raise InputError(
            f"some draws of `{name}` break its declared constraint by more than rounding. Give the program and the "
            "data that were fitted, and draws on the parameters' own scale."
        )
    return mended


def _on_constraint(kind: str, values: Array) -> Array:
    if kind in ("simplex", "row_stochastic_matrix", "column_stochastic_matrix"):
        return values / values.sum(axis=-2 if kind.startswith("column") else -1, keepdims=True)
    if kind in ("unit_vector", "cholesky_factor_corr"):
        return values / np.linalg.norm(values, axis=-1, keepdims=True)
    if kind.startswith("sum_to_zero"):
        values = values - values.mean(axis=-1, keepdims=True)
        return values - values.mean(axis=-2, keepdims=True) if kind.endswith("matrix") else values
    for i in range(1, values.shape[-1]) if kind.endswith("ordered") else ():
        values[..., i] = np.maximum(values[..., i], np.nextafter(values[..., i - 1], np.inf))
    return values


@dataclass(frozen=True)
class CompletedFit:
    """An existing fit, with the generated quantities that its files lack."""

    existing: ExistingFit
    generator: Generates
    added: frozenset[str]  # these replace any variables of the same name

    @property
    def key(self) -> str:
        return self.existing.key

    @contextmanager
    def draws(self, workers: Workers, *, again: bool = False, title: str = "") -> Iterator[Draws]:
        with self.existing.draws(workers, again=again, title=title) as given:
            each = given.count // given.chains
            runs = [range(chain * each, (chain + 1) * each) for chain in range(given.chains)]
            with self.generator.draws(given, self.key, runs, workers, again=again, title=title) as made:
                new = {
                    name: field for name, field in made.fields.items() if name in self.added or name not in given.fields
                }
                yield replace(given, fields={**given.fields, **new}, messages=made.messages)
