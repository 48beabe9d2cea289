"""What a run found: frozen records, which `report` turns into text and figures."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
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
SENSITIVE = 0.05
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
    label: str = ""  # `text`, for an axis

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
    scales: Mapping[str, Array]  # data that it predicts → what turns `elpd` into that of those data


@dataclass(frozen=True)
class HeldOut:
    words: str  # which rows were held out
    result: "ModelResult"
    score: Loo


@dataclass(frozen=True)
class PriorRow:
    name: str
    text: str
    label: str  # `text`, for an axis
    within: tuple[float, float]
    wanted: float  # the share that must be within
    gate: bool
    quantiles: tuple[float, ...]  # 2.5%, 50% and 97.5%
    share: float
    undefined: float
    observed: float
    prior: Array  # a value for each draw
    posterior: Array | None = None

    @property
    def verdict(self) -> str:
        return "misfit" if self.share < self.wanted else "ok"

    @property
    def range(self) -> str:
        return "{:.15g} to {:.15g}".format(*self.within)


@dataclass(frozen=True)
class Sensitivity:
    name: str
    label: str
    title: str
    prior: float
    likelihood: float

    @property
    def diagnosis(self) -> str:
        if not self.prior >= SENSITIVE:
            return "ok" if self.prior < SENSITIVE else "undefined"
        return "prior-data conflict" if self.likelihood >= SENSITIVE else "strong prior"


@dataclass(frozen=True)
class ModelResult:
    name: str
    health: Health
    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)  # default checks → why
    estimates: tuple[Estimates, ...] = ()
    pointwise: tuple[Pointwise, ...] = ()
    worst_rows: tuple[WorstRow, ...] = ()
    loo: Loo | None = None
    charts: tuple[Chart, ...] = ()
    notes: tuple[str, ...] = ()
    priors: tuple[str, ...] = ()  # of a library model
    provenance: Mapping[str, Any] = field(default_factory=dict)
    held_out: HeldOut | None = None
    prior_rows: tuple[PriorRow, ...] = ()
    sensitivity: tuple[Sensitivity, ...] | None = None
    is_prior_only: bool = False

    @property
    def all_checks(self) -> tuple[CheckResult, ...]:
        return (*self.checks, *(self.held_out.result.checks if self.held_out else ()))

    @property
    def check_count(self) -> int:
        judged = (each for each in self.all_checks if each.origin != "lead")
        return sum(len(each.rows) for each in judged) + len(self.prior_rows)

    def count_misfits(self, *, gate: bool) -> int:
        of_prior = sum(row.verdict == "misfit" for row in self.prior_rows if row.gate == gate)
        return of_prior + sum(check.count("misfit") for check in self.all_checks if check.gate == gate)

    @property
    def misfits(self) -> int:
        return self.count_misfits(gate=True)

    def joined(self, findings: Iterable[Finding], problems: Iterable[str]) -> "ModelResult":
        """With a study's findings, and its reasons for distrust."""
        ordered = sorted((*self.findings, *findings), key=lambda each: (not each.gate, each.is_lead))
        health = replace(self.health, problems=(*self.health.problems, *problems))
        return replace(self, findings=tuple(ordered), health=health)

    def survives(self, level: float, families: int = 1) -> bool:
        """Whether a misfit remains at a stricter level. No level is stricter than the draws can resolve."""
        if any(row.gate and row.verdict == "misfit" for row in self.prior_rows):
            return True
        if self.held_out and self.held_out.result.survives(level, families=2):
            return True
        level = max(level, 2.01 * (2 if self.held_out else families) / (self.health.draws + 1))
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

    @property
    def scores(self) -> dict[str, dict[str, Loo]]:
        """Each kind of elpd, by model."""
        return {
            "LOO": {each.name: each.loo for each in self.models if each.loo},
            "held out": {each.name: each.held_out.score for each in self.models if each.held_out},
        }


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
