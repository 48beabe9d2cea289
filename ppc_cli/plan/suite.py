"""All that is to be checked for one model. It holds contents, never paths, so it can go to another machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ppc_cli.expr import Array, Grouping, Term, Value
from ppc_cli.expr.registry import Tail
from ppc_cli.plan.python_function import PythonFunction
from ppc_cli.result import Kind

MAX_CATEGORIES = 12


@dataclass(frozen=True)
class Variable:
    """Something that the fit has draws of."""

    block: str  # of the program, or "draws" if there is none
    is_int: bool
    shape: tuple[int | None, ...]  # None where only the fit can tell


@dataclass(frozen=True)
class Outcome:
    name: str
    place: str
    observed: Value | None  # None if the outcome is itself a generated quantity
    input: str | None = None
    aliases: frozenset[str] = frozenset()  # columns and definitions that are the outcome as it is
    raw_columns: frozenset[str] = frozenset()  # columns that it was computed from
    lower: Array | None = None
    upper: Array | None = None
    replicate: Term = field(default_factory=lambda: Term(""))

    @property
    def values(self) -> Array:
        assert self.observed is not None
        return self.observed.numbers[0]

    @property
    def replicate_variable(self) -> str | None:
        source = self.replicate.bare.source
        return source.name if source and source.kind == "stan" else None

    def kind(self, replicates: Array | None = None) -> Kind:
        """Judged from the values. Whole numbers under a continuous model count as continuous."""
        assert self.observed is not None
        values = self.values.ravel() if replicates is None else np.append(self.values, replicates)
        if (values != np.floor(values)).any():
            return "continuous"
        low, high = values.min(), values.max()
        if low >= 0 and high <= 1:
            return "binary"
        return "categorical" if low >= 1 and high <= max(MAX_CATEGORIES, self.observed.levels or 0) else "count"

    def possible_kinds(self) -> tuple[Kind, ...]:
        """What the replicates may yet make of it."""
        return tuple(dict.fromkeys([self.kind(), self.kind(np.array([-1])), "continuous"]))


@dataclass(frozen=True)
class Check:
    name: str
    text: str
    place: str
    statistic: Term | PythonFunction
    by: Grouping | None = None
    by_text: str = ""
    against: float | None = None
    gate: bool = True
    tail: Tail = "both"
    elements: tuple[str, ...] = ()  # names for a vector's elements, in place of 1, 2, ...
    default_for: tuple[str, Kind] | None = None  # a default check runs if this outcome is of this kind


@dataclass(frozen=True)
class PlotRequest:
    kind: str
    name: str
    place: str
    outcome: str = ""
    by: Grouping | None = None
    values: Mapping[str, tuple[str, Value]] = field(default_factory=dict)  # `x`, `y`, `event`: text and value
    statistics: tuple[Check, ...] = ()  # for stat2d
    ordinal: bool = False


@dataclass(frozen=True)
class Suite:
    outcomes: Mapping[str, Outcome]
    checks: tuple[Check, ...]
    quantities: tuple[Check, ...]
    plots: tuple[PlotRequest, ...]
    variables: Mapping[str, Variable]
    labels: Mapping[str, list[str]]  # parameter → the predictors that its elements belong to
    is_ordinal: bool
    seed: int
    alpha: float
    gate: bool
    max_treedepth: int | None
    blocks: Mapping[str, str]  # each declared name's block; unlike `variables`, it has tuples and complex numbers
    is_library: bool  # the user did not write the program, so advice must not need Stan
