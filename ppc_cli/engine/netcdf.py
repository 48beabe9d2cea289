"""Fits in ArviZ's NetCDF layout, read and written a block of draws at a time."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ppc_cli.engine.netcdf_axes import Stored, variables_in
from ppc_cli.engine.store import Field, blocks, chain_file
from ppc_cli.errors import InputError
from ppc_cli.expr.value import Array, flatten

SAMPLE_STATS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}


def require_library() -> Any:
    try:
        import h5netcdf
    except ImportError:
        raise InputError("NetCDF files need an extra. In ppc's folder, run `pip install '.[netcdf]'`.") from None
    return h5netcdf


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        file = require_library().File(path, "r")
    except OSError as error:
        raise InputError(f"cannot read it as NetCDF: {error}. Save it with ArviZ's to_netcdf().") from None
    with file:
        yield file


def _data(file: Any) -> dict[str, Stored]:
    observed = variables_in(file, "observed_data")
    constants = {name: each.like(observed.values()) for name, each in variables_in(file, "constant_data").items()}
    return constants | observed


def _sampled(file: Any, group: str) -> dict[str, Stored]:
    variables = variables_in(file, group)
    found = {name: each for name, each in variables.items() if "draw" in each.dimensions}
    if variables and not found:
        raise InputError(
            f"the group `{group}` has no dimension `draw`. Save the fit with `chain` and `draw` apart, not stacked."
        )
    return found


def _drawn(file: Any) -> dict[str, Stored]:
    """Under the names that CmdStan would give them, with their axes in the order of the observed data's."""
    observed = variables_in(file, "observed_data")

    def aligned(name: str, variable: Stored) -> Stored:
        own = [observed[name]] if name in observed else []
        return variable.like([*own, *observed.values()])

    found = {name: aligned(name.removesuffix("_rep"), each) for name, each in _sampled(file, "posterior").items()}
    for name, variable in _sampled(file, "posterior_predictive").items():
        outcome = name if name in observed else name.removesuffix("_rep")
        if outcome in observed:
            variable.refuse_other_labels(outcome, observed[outcome])
        found[f"{outcome}_rep"] = aligned(outcome, variable)
    if len(log_lik := _sampled(file, "log_likelihood")) == 1:
        found["log_lik"] = aligned(*log_lik.popitem())
    if "diverging" in (stats := variables_in(file, "sample_stats")):
        found["divergent__"] = stats["diverging"]
    if len({(each.chains, each.draws) for each in found.values()}) != 1:
        raise InputError("it must have `posterior` or `posterior_predictive` groups, with the same chains and draws.")
    return found


def describe(path: Path) -> tuple[dict[str, tuple[int, ...]], dict[str, Any]]:
    """Each variable's shape, and the data that the file holds."""
    with _opened(path) as file:
        return (
            {name: each.shape for name, each in _drawn(file).items()},
            {name: each.read().tolist() for name, each in _data(file).items()},
        )


def read(path: Path, folder: Path) -> dict[str, Any]:
    with _opened(path) as file:
        variables = _drawn(file)
        first = next(iter(variables.values()))
        width = sum(math.prod(variable.shape) for variable in variables.values())
        for chain in range(first.chains):
            with chain_file(folder, chain).open("wb") as output:
                # Compressed files are slow to read in small pieces.
                for block in blocks(first.draws, width, 1 << 22):
                    parts = [flatten(variable.read(chain, block)) for variable in variables.values()]
                    output.write(np.hstack(parts).tobytes())
        shapes = {name: each.shape for name, each in variables.items()}
        return {"shapes": shapes, "chains": first.chains, "each": first.draws}


def write(path: Path, chains: int, groups: Mapping[str, Mapping[str, tuple[Field | Array, type]]]) -> None:
    """`groups` gives each variable's values and type."""
    with require_library().File(path, "w") as file:
        for group_name, variables in groups.items():
            if variables:
                group = file.create_group(group_name)
                for name, (values, dtype) in variables.items():
                    _write_variable(group, name.replace("/", "_"), values, dtype, chains)


def _write_variable(group: Any, name: str, values: Field | Array, dtype: type, chains: int) -> None:
    sizes = {f"{name}_dim_{axis}": size for axis, size in enumerate(values.shape)}
    if isinstance(values, Field):
        sizes = {"chain": chains, "draw": values.count // chains} | sizes
    for dimension, size in sizes.items():
        if dimension not in group.dimensions:
            group.dimensions[dimension] = size
            group.create_variable(dimension, (dimension,), data=np.arange(size))
    variable = group.create_variable(name, tuple(sizes), np.int8 if dtype is bool else dtype)
    if dtype is bool:
        variable.attrs["dtype"] = "bool"
    if not isinstance(values, Field):
        variable[...] = values
        return
    for chain in range(chains):
        for block in blocks(sizes["draw"], values.size):
            first = chain * sizes["draw"]
            variable[chain, block.start : block.stop] = values.draws(range(first + block.start, first + block.stop))
