"""All that is to be checked for one model. It holds contents, never paths, so it can go to another machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ppc_cli.distributions import DISTRIBUTIONS
from ppc_cli.expr import Array, Grouping, Term, Value
from ppc_cli.expr.registry import Tail
from ppc_cli.formatting import numbers
from ppc_cli.model.description import Axes, Law, Role
from ppc_cli.model.library.remedies import Remedies
from ppc_cli.plan.python_function import PythonFunction
from ppc_cli.result import Kind, Topic

MAX_CATEGORIES = 12


@dataclass(frozen=True)
class Variable:
    """Something that the fit has draws of."""

    role: Role
    is_int: bool
    shape: tuple[int | None, ...]  # None where only the fit can tell
    axes: Axes = ()  # if its entries have labels


@dataclass(frozen=True)
class Censoring:
    """In the outcome's shape, and NaN where a value is exact."""

    above: Array
    up_to: Array


@dataclass(frozen=True)
class Refeed:
    """How a replicate becomes the data of a refit."""

    input: str
    entries: Array  # that the outcome's values go to; both have the first index running fastest
    undo: str | None = None  # the input, as an expression of `y`


@dataclass(frozen=True)
class ResidualSource:
    """Stan's own `pit` for each draw, or else a distribution of the table with its arguments."""

    pit: Term | None = None
    zero_chance: Term | None = None
    distribution: str = ""
    args: tuple[Term, ...] = ()

    @property
    def has_zeros(self) -> bool:
        return self.zero_chance is not None or (self.pit is None and DISTRIBUTIONS[self.distribution].is_discrete)


@dataclass(frozen=True, eq=False)
class Column:
    """A value for each observation, under the user's name for it. A missing one is NaN."""

    label: str
    values: Array
    levels: tuple[str, ...] = ()  # of a factor, whose values count them from 0
    is_date: bool = False
    as_modelled: Array | None = None  # such as its logarithm
    is_from_outcome: bool = False

    @property
    def scaled(self) -> Array:
        return self.values if self.as_modelled is None else self.as_modelled

    def spell(self, value: float) -> str:
        if self.levels:
            return self.levels[round(value)]
        if self.is_date:
            return str(np.datetime64(round(value), "D"))
        return numbers(value, *np.nanquantile(self.values, [0.25, 0.75]))[0]

    def ticks(self) -> dict[float, str] | None:
        if self.levels:
            return {
                float(level): self.levels[level] for level in range(0, len(self.levels), 1 + len(self.levels) // 13)
            }
        at = np.linspace(np.nanmin(self.values), np.nanmax(self.values), 5)
        return {float(each): self.spell(each) for each in at} if self.is_date else None


@dataclass(frozen=True)
class Timeline:
    time: Column
    series: Column | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.time, self.series) if self.series else (self.time,)

    def neighbours(self) -> tuple[Array, Array]:
        """The earlier and the later observation of each consecutive pair."""
        series = self.series.values if self.series else np.zeros(len(self.time.values))
        order = np.lexsort((self.time.values, series))
        order = order[np.isfinite(self.time.values[order])]
        is_pair = series[order[:-1]] == series[order[1:]]
        return order[:-1][is_pair], order[1:][is_pair]


@dataclass(frozen=True)
class GroupEffect:
    variable: str  # or its term
    group: Column
    drawn: str | None  # the variable of the fit whose entries come from one normal distribution
    entries: Array  # of the group's levels in that


@dataclass(frozen=True)
class Inspection:
    """What the default checks hold one outcome's residuals against."""

    predictors: tuple[Column, ...]
    design: Array
    offsets: tuple[Column, ...]
    groups: tuple[Column, ...]
    effects: tuple[GroupEffect, ...]
    timelines: tuple[Timeline, ...]
    unused: tuple[Column, ...]
    unused_timelines: tuple[Timeline, ...]
    coordinates: tuple[tuple[Column, Column], ...]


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
    law: Law | None = None
    censoring: Censoring | None = None
    refeed: Refeed | str | None = None  # or why there is no way. None unless its rows come from the likelihood.
    censoring_columns: frozenset[str] = frozenset()  # if the config states the censoring, and not the program
    is_lagged: bool = False
    residuals: ResidualSource | None = None
    second_replicate: Term | None = None  # where one can be drawn without Stan
    text: str = ""  # the expression that gives it
    column_names: tuple[str, ...] = ()  # of a matrix

    @property
    def values(self) -> Array:
        assert self.observed is not None
        return self.observed.numbers[0]

    @property
    def label(self) -> str:
        """The user's own name for it."""
        return self.name if self.name in self.aliases else min(self.aliases, default=self.text or self.name)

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
    topics: tuple[Topic, ...] = ()  # of a default check, one for each element
    is_lead: bool = False
    label: str = ""  # `text`, with the user's own name for the outcome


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
    by_names: tuple[str, ...] = ()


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
    roles: Mapping[str, Role]  # unlike `variables`, it has tuples and complex numbers
    coordinates: frozenset[str]  # variables that only the sampler cares about
    log_lik: Term | None
    is_log_lik_pointwise: bool  # otherwise only its size can tell
    twins: Mapping[str, tuple[Term, Array]]  # an outcome → draws from its likelihood, and the entries that they match
    by_hand: Mapping[str, str]  # a variable → the line whose probabilities must sum to 1
    library_name: str  # if the user did not write the program, advice must not need Stan
    inspections: Mapping[str, Inspection]  # of the outcomes that get default checks
    gates_defaults: bool
    listed_names: frozenset[str]  # these replace the default checks of the same name
    accepted: tuple[str, ...]
    is_calibrated: bool
    has_refits: bool
    remedies: Remedies | None = None
    families: int = 1  # of checks, among which `alpha` is shared
    scales: Mapping[str, Array] = field(default_factory=dict)  # see `plan.scales`
