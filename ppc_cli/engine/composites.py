"""Tuples and complex numbers. The store keeps their parts under Stan's names: `pair:1`, `z.real`, `items.2:1`."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from ppc_cli.engine.store import Field


def variable_of(field_name: str) -> str:
    """The declared variable that a field is, or is part of."""
    return re.split(r"[.:\[]", field_name)[0]


def is_misread_by_stan(field_name: str) -> bool:
    """CmdStan 2.39 mixes up the parts of complex numbers that it reads from an array of tuples."""
    return bool(re.search(r"\.\d+:.*\.(real|imag)$", field_name))


def values_at(fields: Mapping[str, Field], variables: Collection[str], draw: int) -> dict[str, Any]:
    """One draw of some variables, nested as Stan's JSON has them.

    cmdstanpy's reshaping numbers a tuple's slots by position, which is wrong after a slot of size zero.
    """
    tree: dict[str, Any] = {}
    for name, field in fields.items():
        if field.size and variable_of(name) in variables:
            *path, last = re.findall(r"[.:]?\w+", name)
            branch = tree
            for step in path:
                branch = branch.setdefault(step, {})
            branch[last] = field.draw(draw)
    return {name: _nested(branch) for name, branch in tree.items()}


def _nested(branch: Any) -> Any:
    if not isinstance(branch, dict):
        return branch
    if ".real" in branch:
        return [branch[".real"], branch[".imag"]]
    if ".1" in branch:
        return [_nested(branch[f".{index + 1}"]) for index in range(len(branch))]
    return {slot.removeprefix(":"): _nested(each) for slot, each in branch.items()}
