"""Fits in ArviZ's NetCDF layout, read and written a block of draws at a time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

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


def _numeric(file: Any, group: str) -> dict[str, Any]:
    variables = file.groups[group].variables.items() if group in file.groups else ()
    return {
        name: each for name, each in variables if name not in each.dimensions and np.dtype(each.dtype).kind in "biuf"
    }


def _drawn(file: Any) -> dict[str, Any]:
    """Under the names that CmdStan would give them."""
    found = _numeric(file, "posterior")
    for name, variable in _numeric(file, "posterior_predictive").items():
        is_observed = name in _numeric(file, "observed_data") or not name.endswith("_rep")
        found[f"{name}_rep" if is_observed else name] = variable
    if len(log_lik := list(_numeric(file, "log_likelihood").values())) == 1:
        found["log_lik"] = log_lik[0]
    if "diverging" in (stats := _numeric(file, "sample_stats")):
        found["divergent__"] = stats["diverging"]
    found = {name: each for name, each in found.items() if each.dimensions[:2] == ("chain", "draw")}
    if len({each.shape[:2] for each in found.values()}) != 1:
        raise InputError("it must have `posterior` or `posterior_predictive` groups, with the same chains and draws.")
    return found


def describe(path: Path) -> tuple[dict[str, tuple[int, ...]], dict[str, Any]]:
    """Each variable's shape, and the data that the file holds."""
    with _opened(path) as file:
        data = _numeric(file, "constant_data") | _numeric(file, "observed_data")
        return (
            {name: each.shape[2:] for name, each in _drawn(file).items()},
            {name: np.asarray(each[...], dtype=float).tolist() for name, each in data.items()},
        )


def read(path: Path, folder: Path) -> dict[str, Any]:
    with _opened(path) as file:
        variables = _drawn(file)
        chains, each = next(iter(variables.values())).shape[:2]
        width = sum(int(np.prod(variable.shape[2:])) for variable in variables.values())
        for chain in range(chains):
            with chain_file(folder, chain).open("wb") as output:
                # Compressed files are slow to read in small pieces.
                for block in blocks(each, width, 1 << 22):
                    parts = [flatten(variable[chain, block.start : block.stop]) for variable in variables.values()]
                    output.write(np.hstack(parts, dtype=float).tobytes())
        return {"shapes": {name: each.shape[2:] for name, each in variables.items()}, "chains": chains, "each": each}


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
