"""The keys of a config. Scalars arrive as text and are typed here; the descriptions serve `ppc schema`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from ppc_cli.errors import suggestion

DEFAULT_CHECKS = "default_checks"


class UnknownKey(ValueError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise UnknownKey(key, f"unknown key `{key}`. {suggestion(key, cls.model_fields, 'keys')}")
        return {key: value for key, value in given.items() if value is not None}


def _short_for(key: str, section: Any) -> BeforeValidator:
    return BeforeValidator(lambda given: {key: given} if isinstance(given, str) else given, str | section)


def _key(description: str, default: Any = None, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


def _number(given: Any) -> Any:
    """Lets a whole number be written as 1e4."""
    try:
        return float(given) if "e" in given.lower() else given
    except (AttributeError, ValueError):
        return given


def _switch(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    switches: dict[str, Any] = {"true": {}, "yes": {}, "on": {}, "false": None, "no": None, "off": None}
    if given.lower() not in switches:
        raise ValueError(f"`{given}` is not true, false, or a mapping of settings.")
    return switches[given.lower()]


def _literal(given: Any) -> Any:
    if isinstance(given, str):
        return given
    if isinstance(given, list):
        return [_literal(entry) for entry in given]
    raise ValueError("give an expression, a number or a list of numbers.")


_SCALAR = ["string", "number", "boolean"]
Count = Annotated[int, BeforeValidator(_number)]
Expression = Annotated[str, WithJsonSchema({"type": _SCALAR})]
InputValue = Annotated[Any, BeforeValidator(_literal), WithJsonSchema({"type": [*_SCALAR, "array"]})]
OneOrMore = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}}),
]


class Data(Section):
    path: str = _key("A CSV, Excel, Parquet, Stata or .rds file, relative to the config; `-` is standard input.", ...)
    where: Expression | None = _key("A condition: only the rows that meet it are used.")
    missing: Literal["error", "drop"] = _key("What to do with rows that lack a value that feeds an input.", "error")
    sheet: Expression | None = _key("The name of a workbook's sheet. By default, the first that is not empty.")
    sep: str | None = _key("The separator, such as `;` or `tab`. Detected by default.")
    decimal: Literal[".", ","] | None = _key("The decimal mark. Detected by default.")
    encoding: str | None = _key("Such as `utf-8` or `latin-2`. UTF-8, UTF-16 and cp1252 are detected.")
    dates: Literal["day-first", "month-first", "year-first"] | None = _key("How to read a date such as 01/02/2024.")
    labels: Literal["check", "exact", "merge"] = _key(
        "Labels that are nearly the same, or one number: refuse them, keep them apart, or merge them.", "check"
    )


class Sampler(Section):
    chains: Count = _key("The number of chains.", 4, ge=1, le=1000)
    warmup: Count = _key("Warm-up iterations in each chain.", 1000, ge=0, le=10**7)
    draws: Count = _key("Iterations in each chain after warm-up, before thinning.", 1000, ge=1, le=10**7)
    seed: Count = _key("Seeds everything random.", 1, ge=0, lt=2**31)
    thin: Count = _key("Keep every n-th draw.", 1, ge=1, le=10**7)
    adapt_delta: float = _key("The target acceptance rate; raise it against divergences.", 0.8, gt=0, lt=1)
    max_treedepth: Count = _key("The deepest NUTS tree.", 10, ge=1, le=30)
    inits: Annotated[Any, WithJsonSchema({"type": ["number", "string", "object"]})] = _key(
        "Initial values: a radius on the unconstrained scale, a Stan JSON file, or a mapping of numbers."
    )
    timeout: float | None = _key("The most seconds that one chain may take.", gt=0, le=10**6)
    retries: Count = _key("How often an unsound or undecided fit may be run again with better settings.", 2, ge=0, le=5)
    optimize: bool = _key("Build with `stanc --O1`, which is often faster but has had bugs.", False)


class Calibrate(Section):
    refits: Count = _key("The number of refits to replicated data.", 200, ge=20, le=10**5)
    draws: Count = _key("Draws in each refit.", 200, ge=100, le=10**5)


class Holdout(Section):
    folds: Count = _key("The number of refits, each of which leaves out its share of the rows.", 10, ge=2, le=10**5)
    by: OneOrMore = _key("Grouping expressions, crossed: whole groups go out together.", ())
    where: Expression | None = _key("In place of folds, a condition: the rows that meet it are the one test set.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.where and len(self.model_fields_set) > 1:
            raise ValueError("`where` names one test set, so it goes with neither `folds` nor `by`.")
        return self


def _range(given: Any) -> Any:
    if not (isinstance(given, list | tuple) and len(given) == 2):
        raise ValueError("give the two ends of the range, as in [0, 100]. An open end is Inf or -Inf.")
    return [each.lower().replace(".inf", "inf") if isinstance(each, str) else each for each in given]


End = Annotated[float, Field(allow_inf_nan=True), WithJsonSchema({"type": ["number", "string"]})]


class PriorCheck(Section):
    name: Expression | None = _key("Its name in tables and files. By default, the text as written.")
    stat: Expression = _key("An expression of the outcome or the parameters.", ...)
    within: Annotated[tuple[End, End], BeforeValidator(_range)] = _key("The plausible range: [low, high].", ...)
    share: float = _key("The share of the prior's replicates that must be within the range.", 0.9, gt=0, le=1)
    gate: bool = _key("With `false`, the check is reported but never fails the run.", True)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.within[0] <= self.within[1]:
            raise ValueError("`within` gives the low end first, as in [0, 100].")
        return self


class Discrepancy(Section):
    name: Expression | None = _key("Its name in tables and files. By default, the text as written.")
    stat: Expression | None = _key("An expression. A vector gives one row of results per element.")
    python: str | None = _key("In place of `stat`: `file.py:function`, called as function(y, data, params).")
    by: OneOrMore = _key("Grouping expressions, crossed: one row of results per group.", ())
    against: float | None = _key("A number that takes the place of the observed value; gives no verdict.")
    gate: bool = _key("With `false`, the check is reported but never fails the run.", True)
    tail: Literal["both", "upper", "lower"] | None = _key(
        "The side of the replicates on which the data count as a misfit. Residual checks default to `upper`."
    )

    @model_validator(mode="after")
    def _one_statistic(self) -> Self:
        if (self.stat is None) == (self.python is None):
            raise ValueError("give either `stat` or `python`.")
        if self.stat == DEFAULT_CHECKS and (extra := sorted(self.model_fields_set - {"stat", "gate"})):
            raise ValueError(f"`{DEFAULT_CHECKS}` takes `gate`, but no `{extra[0]}`. List such a check on its own.")
        return self


PlotKind = Literal[
    "density",
    "ecdf",
    "rootogram",
    "bars",
    "calibration",
    "pit_ecdf",
    "residuals",
    "histograms",
    "map",
    "intervals",
    "miss_rate",
    "stat2d",
    "kaplan_meier",
    "trace",
]


class Plot(Section):
    kind: PlotKind = _key("The kind of figure.", ...)
    name: Expression | None = _key("The file's name. By default, the kind and the outcome.")
    outcome: str | None = _key("Which outcome to show. By default, each that suits the kind.")
    by: OneOrMore = _key("Grouping expressions: one panel per group.", ())
    x: Expression | None = _key("The horizontal axis: a column or an expression; for `stat2d`, a statistic.")
    y: Expression | None = _key("The vertical axis of `map` and `stat2d`.")
    event: Expression | None = _key("For `kaplan_meier`: true where the time is an event, false if censored.")
    ordinal: bool | None = _key("For `calibration`: the categories are ordered, so show P(y ≤ k).")


class OutcomeEntry(Section):
    replicate: Expression | None = _key("Its replicate. By default, the program's own, or a draw from its likelihood.")
    censored: Expression | None = _key("A condition: true where the value is only a lower bound.")


class _ModelKeys(Section):
    model: str | None = _key("A .stan file, or the name of a library model.")
    formula: OneOrMore = _key("For a library model: the outcome's formula, and then those of other parameters.", ())
    priors: dict[str, Expression | None] = _key("For a library model: a parameter → its prior.", {})
    define: dict[str, Expression | None] = _key("Named expressions, usable anywhere.", {})
    inputs: dict[str, InputValue | None] = _key("Stan data variable → an expression, a number or a list.", {})
    inputs_file: str | None = _key("A Stan data file: JSON, or an R dump (.R).")
    outcomes: dict[str, Annotated[OutcomeEntry, _short_for("replicate", OutcomeEntry)] | None] = _key(
        "What is checked → an expression for its replicate, or a mapping.", {}
    )
    quantities: dict[str, Expression | None] = _key("Name → an expression of parameters and data.", {})
    sampler: Sampler = _key("Settings of the fit.", Sampler())
    fit: OneOrMore = _key("Files of existing draws, or a glob, checked in place of a new fit.", ())


class ModelEntry(_ModelKeys):
    gate: bool = _key("With `false`, this model's misfits never fail the run.", True)


class ConfigFile(_ModelKeys):
    data: Annotated[Data, _short_for("path", Data)] | None = _key("The data: a path, or a mapping.")
    models: dict[str, Annotated[ModelEntry, _short_for("model", ModelEntry)]] = _key(
        "Rival models by name. Each overrides the keys that it gives.", {}
    )
    discrepancies: tuple[Annotated[Discrepancy, _short_for("stat", Discrepancy)], ...] | None = _key(
        f"The checks. By default, a set that suits the outcome; the entry `{DEFAULT_CHECKS}` stands for that set."
    )
    plots: tuple[Annotated[Plot, _short_for("kind", Plot)], ...] = _key("Figures beyond the automatic ones.", ())
    accept: OneOrMore = _key("Checks whose misfits are reported but do not fail the run, by name.", ())
    alpha: float = _key("The level of one model's verdict.", 0.05, gt=0, lt=1)
    calibrate: Annotated[Calibrate | None, BeforeValidator(_switch, bool | Calibrate)] = _key(
        "`true` or a mapping: calibrate by refits. `false`: judge by the plain p-values."
    )
    holdout: Annotated[Holdout | None, BeforeValidator(_switch, bool | Holdout)] = _key(
        "`true` or a mapping: check rows against replicates from fits that did not see them."
    )
    prior_checks: tuple[PriorCheck, ...] = _key("Ranges that the prior's replicates should keep to.", ())
    sensitivity: bool = _key("Report how far each estimate rests on the prior.", False)

    @property
    def studies(self) -> list[str]:
        """The keys in use that need the likelihood apart from the prior."""
        return [key for key in ("prior_checks", "holdout", "sensitivity") if getattr(self, key)]


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **ConfigFile.model_json_schema(),
        "title": "ppc config",
        "patternProperties": {"^x-": {"description": "Ignored: a place for YAML anchors."}},
    }
