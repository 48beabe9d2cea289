"""A NetCDF variable, read by the names and labels of its dimensions and never by their position."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr.value import Array

_SAMPLING = ("chain", "draw")


@dataclass(frozen=True)
class Stored:
    variable: Any
    group: Any
    axes: tuple[str, ...]  # the dimensions other than chain and draw, in the order wanted
    part: str = ""  # `real` or `imag`, of a complex variable
    orders: Mapping[str, Array] = field(default_factory=dict)  # for axes whose entries are stored in another order

    @property
    def dimensions(self) -> tuple[str, ...]:
        return self.variable.dimensions

    def _size(self, dimension: str) -> int:
        return self.variable.shape[self.dimensions.index(dimension)] if dimension in self.dimensions else 1

    @property
    def chains(self) -> int:
        return self._size("chain")

    @property
    def draws(self) -> int:
        return self._size("draw")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(self._size, self.axes))

    def _labels(self, dimension: str) -> list[Any]:
        return self.group.variables[dimension][...].tolist() if dimension in self.group.variables else []

    def like(self, outcomes: Iterable["Stored"]) -> "Stored":
        """With the axes that it shares with an outcome, and the entries along them, in that outcome's order."""
        for outcome in outcomes:
            if shared := [axis for axis in outcome.axes if axis in self.axes]:
                in_order = iter(shared)
                axes = tuple(next(in_order) if axis in shared else axis for axis in self.axes)
                return replace(self, axes=axes, orders=dict(self._orders(outcome, shared)))
        return self

    def _orders(self, outcome: "Stored", shared: Iterable[str]) -> Iterator[tuple[str, Array]]:
        for axis in shared:
            own, wanted = self._labels(axis), outcome._labels(axis)
            position = {label: index for index, label in enumerate(own)}
            if own != wanted and len(position) == len(own) == len(wanted) and position.keys() == set(wanted):
                yield axis, np.array([position[label] for label in wanted])

    def refuse_other_labels(self, name: str, outcome: "Stored") -> None:
        for axis in filter(outcome.axes.__contains__, self.axes):
            own, wanted = set(self._labels(axis)), set(outcome._labels(axis))
            # ArviZ numbers an axis that was given no labels.
            if own != wanted and not any(each == set(range(len(each))) for each in (own, wanted)):
                raise InputError(
                    f"the replicates of `{name}` have other labels along `{axis}` than the observed data. "
                    "Draw them for the rows that were fitted."
                )

    def read(self, chain: int = 0, draws: range = range(1)) -> Array:
        """Draws × shape, or the shape alone if it has no draws."""
        chosen = {"chain": chain, "draw": slice(draws.start, draws.stop)}
        raw = np.asarray(self.variable[tuple(chosen.get(each, slice(None)) for each in self.dimensions)])
        values = np.asarray(getattr(raw, self.part) if self.part else raw, dtype=float)
        attributes = self.variable.attrs
        for marker in ("_FillValue", "missing_value"):
            if marker in attributes:
                values = np.where(raw == attributes[marker], np.nan, values)
        if "scale_factor" in attributes or "add_offset" in attributes:
            values = values * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0)
        stored = [each for each in self.dimensions if each != "chain"]
        for axis, order in self.orders.items():
            values = values.take(order, axis=stored.index(axis))
        return values.transpose([stored.index(each) for each in ("draw", *self.axes) if each in stored])


def variables_in(file: Any, name: str) -> dict[str, Stored]:
    """A group's numeric variables. A complex one gives two, named as CmdStan would."""
    if name not in file.groups:
        return {}
    group = file.groups[name]
    found: dict[str, Stored] = {}
    for key, variable in group.variables.items():
        kind = np.dtype(variable.dtype).kind
        if key in variable.dimensions or key in _SAMPLING or kind not in "biufc":
            continue
        if len(set(variable.dimensions)) < len(variable.dimensions):
            raise InputError(f"`{key}` in `{name}` has two dimensions of one name. Give each axis its own.")
        stored = Stored(variable, group, tuple(each for each in variable.dimensions if each not in _SAMPLING))
        if kind == "c":
            found |= {f"{key}.{part}": replace(stored, part=part) for part in ("real", "imag")}
        else:
            found[key] = stored
    return found
