"""The numbers behind a figure, and the marks that show them. Nothing here draws."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ppc_cli.expr import Array

# A number stands for one of several rival models, or chains.
Role = Literal["observed", "replicated", "reference", "flagged"] | int
Limits = tuple[float, float] | None


@dataclass(frozen=True)
class FigureFormat:
    kind: str = "png"
    dpi: int = 180


@dataclass(frozen=True)
class Lines:
    role: Role
    x: Array
    y: Array  # one line, or lines × points
    label: str = ""
    steps: bool = False


@dataclass(frozen=True)
class Band:
    role: Role
    x: Array
    lower: Array
    upper: Array
    label: str = ""


@dataclass(frozen=True)
class Histogram:
    role: Role
    edges: Array
    heights: Array
    label: str = ""


@dataclass(frozen=True)
class Bars:
    role: Role
    at: Array
    heights: Array
    label: str = ""


@dataclass(frozen=True)
class Dots:
    role: Role
    x: Array
    y: Array
    label: str = ""
    sizes: Array | None = None  # areas, in square points
    is_tick: bool = False


@dataclass(frozen=True)
class Ranges:
    role: Role
    at: Array
    lower: Array
    middle: Array
    upper: Array
    label: str = ""
    horizontal: bool = False


@dataclass(frozen=True)
class Rule:
    role: Role
    direction: Literal["vertical", "horizontal", "diagonal"]
    at: float = 0
    label: str = ""


Mark = Lines | Band | Histogram | Bars | Dots | Ranges | Rule


@dataclass(frozen=True)
class Panel:
    marks: tuple[Mark, ...]
    title: str = ""
    xlim: Limits = None
    ylim: Limits = None
    xticks: Mapping[float, str] | None = None
    yticks: Mapping[float, str] | None = None
    whole_x: bool = False
    equal_axes: bool = False


@dataclass(frozen=True)
class Chart:
    name: str  # of the file
    title: str
    subtitle: str
    xlabel: str
    ylabel: str
    panels: tuple[Panel, ...]
    note: str = ""
    is_finding: bool = False
