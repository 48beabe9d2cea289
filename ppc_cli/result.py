"""What a run found: frozen records, which `report` turns into text and figures."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ppc_cli.chart import Chart
from ppc_cli.expr import Array
from ppc_cli.expr.registry import Tail

FORMAT_VERSION = 1
Kind = Literal["continuous", "count", "binary", "categorical"]
Cause = Literal[
    "curve",
    "interaction",
    "unequal_variance",
    "skew",
    "tails",
    "overdispersion",
    "underdispersion",
    "zeros",
    "offset",
    "varying_slopes",
    "odd_group",
    "group_confounding",
    "autocorrelation",
    "omitted_column",
    "other",
]
STATUS_NAMES = ("pass", "misfit", "error", "unreliable")


@dataclass(frozen=True)
class Topic:
    cause: Cause
    outcome: str
    columns: tuple[str, ...]
    is_high: bool = True
    form: str = ""  # of the pattern in the first column


@dataclass(frozen=True)
class Pattern:
    """What a check saw, with the range in which the model would keep it."""

    xlabel: str
    ylabel: str
    x: Array
    lines: Mapping[str, Array]
    lower: Array
    upper: Array
    dots: tuple[Array, Array] | None = None
    ticks: Mapping[float, str] | None = None
    is_joined: bool = True


@dataclass(frozen=True)
class Clue:
    """What a row of results would mean, were it a misfit."""

    topic: Topic
    text: str = ""
    pattern: Pattern | None = None


@dataclass(frozen=True)
class Finding:
    cause: Cause
    columns: tuple[str, ...]
    checks: tuple[str, ...]
    gate: bool
    is_lead: bool
    text: str
    remedy: str | None
    is_remedy_yaml: bool  # otherwise it is in words
    accept: str | None  # the line of a config that lets it pass
    p_adjusted: float
    pattern: Pattern | None


@dataclass(frozen=True)
class CheckResult:
    """One discrepancy under one model. It has a row for each group and element."""

    name: str
    text: str
    measure: str  # the outermost function, which lets a miss be put in words
    by: str
    gate: bool
    tail: Tail
    against: float | None
    is_realized: bool
    rows: tuple[tuple[str, str], ...]  # the `discrepancy` and `group` of pvalues.csv
    columns: Mapping[str, Array]
    observed: Array | None  # rows × draws (or × 1), for discrepancies of few rows
    replicated: Array | None
    origin: Literal["listed", "default", "lead"] = "listed"
    clues: tuple[Clue | None, ...] = ()  # for each row of a default check or lead
    columns_used: tuple[str, ...] = ()

    def records(self) -> Iterator[dict[str, Any]]:
        columns = {name: column.tolist() for name, column in self.columns.items()}
        for i, (discrepancy, group) in enumerate(self.rows):
            yield {"discrepancy": discrepancy, "group": group, **{name: each[i] for name, each in columns.items()}}

    def count(self, verdict: str) -> int:
        return int((self.columns["verdict"] == verdict).sum())


@dataclass(frozen=True)
class Estimates:
    """Posterior summaries of one parameter or quantity, an entry for each element."""

    variable: str
    role: Literal["parameter", "derived", "quantity"]
    names: list[str]
    labels: list[str] | None  # the predictors that coefficients belong to
    columns: Mapping[str, Array]
    is_coordinate: bool = False  # only the sampler cares about it

    @property
    def titles(self) -> list[str]:
        """For people to read."""
        is_telling = self.labels and self.labels != ["Intercept"]
        return [f"{self.variable}: {label}" for label in self.labels or ()] if is_telling else self.names


@dataclass(frozen=True)
class Pointwise:
    """Each observation against its replicates. Arrays have the outcome's shape."""

    outcome: str
    kind: Kind
    rows: Array  # in the data file
    labels: Mapping[float, str]
    columns: Mapping[str, Array]

    @property
    def best_pit(self) -> Array:
        return self.columns.get("draw_pit", self.columns.get("loo_pit", self.columns["pit"]))

    @property
    def complete(self) -> Array:
        """The observed values, with a draw in the place of each censored one."""
        return self.columns.get("completed", self.columns["observed"])


@dataclass(frozen=True)
class WorstRow:
    """An observation that its replicates seldom come near."""

    outcome: str
    row: int
    element: str
    observed: float
    label: str
    lower: float
    upper: float
    miss_rate: float  # NaN unless the outcome is a category


@dataclass(frozen=True)
class Health:
    chains: int
    draws: int
    rhat: float  # the worst among the parameters, like the two below
    ess_bulk: float
    ess_tail: float
    divergences: int | None
    problems: tuple[str, ...]  # why the fit cannot be trusted


@dataclass(frozen=True)
class Loo:
    elpd: Array  # pointwise
    p_loo: float
    high_k: int
    data_key: str  # models can be compared if this is equal


@dataclass(frozen=True)
class ModelResult:
    name: str
    checks: tuple[CheckResult, ...]
    findings: tuple[Finding, ...]
    left_out: Mapping[str, str]  # default checks → why
    estimates: tuple[Estimates, ...]
    pointwise: tuple[Pointwise, ...]
    worst_rows: tuple[WorstRow, ...]
    health: Health
    loo: Loo | None
    charts: tuple[Chart, ...]
    notes: tuple[str, ...]
    priors: tuple[str, ...] = ()  # of a library model
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @property
    def misfits(self) -> int:
        return sum(check.count("misfit") for check in self.checks if check.gate)

    def survives(self, level: float) -> bool:
        """Whether a misfit remains at a stricter level. No level is stricter than the draws can resolve."""
        level = max(level, 2.01 / (self.health.draws + 1))
        found = (each.columns["p_adjusted"][each.columns["verdict"] == "misfit"] for each in self.checks if each.gate)
        return any((each <= level).any() for each in found)

    @property
    def undefined_gates(self) -> list[CheckResult]:
        return [check for check in self.checks if check.gate and check.count("undefined") == len(check.rows)]

    @property
    def status(self) -> int:
        return 3 if self.health.problems else 2 if self.undefined_gates else 1 if self.misfits else 0


@dataclass(frozen=True)
class Result:
    config: str
    alpha: float
    models: tuple[ModelResult, ...]
    notes: tuple[str, ...]
    provenance: Mapping[str, Any]

    @property
    def status(self) -> int:
        return max(model.status for model in self.models)


@dataclass(frozen=True)
class Ending:
    """How one config of a batch ended."""

    config: str
    status: int
    seconds: float
    result: Result | None = None
    error: str = ""
    batch_size: int = 1  # of all shards together

    @property
    def survives(self) -> bool:
        """Whether it has a misfit once `alpha` is shared among all the configs."""
        result = self.result
        return result is not None and any(model.survives(result.alpha / self.batch_size) for model in result.models)

    @property
    def status_name(self) -> str:
        return STATUS_NAMES[self.status] if self.result else "error"
