"""The CSV files. pandas.to_csv() took twice as long on 200,000 rows, and 0.3 s to import."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ppc_cli.report import studies, wording
from ppc_cli.result import CheckResult, Ending, Result

P_VALUES = [
    "discrepancy",
    "group",
    "observed",
    "rep_mean",
    "rep_lower",
    "rep_median",
    "rep_upper",
    "z",
    "p_value",
    "p_ge",
    "p_le",
    "mcse",
    "draws",
    "undefined",
    "p_adjusted",
    "p_calibrated",
    "verdict",
]
PARAMETERS = ["mean", "sd", "lower", "median", "upper", "p_positive", "rhat", "ess_bulk", "ess_tail"]
POINTWISE = ["observed", "rep_mean", "rep_lower", "rep_upper", "pit", "miss_rate"]
Columns = Sequence[Any]  # each is an array, a list, or one value for all rows


def text_cell(text: str) -> str:
    """Quoted as CSV needs, and inert if a spreadsheet would run it as a formula."""
    if re.match(r"[\t\r]|\s*[-=+@]", text) and not re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search('[",;\t\r\n]', text) else text


def _cells(column: Any) -> Iterable[str]:
    if isinstance(column, str):
        return repeat(text_cell(column))
    values = np.asarray(column)
    if not values.ndim:
        return repeat(next(iter(_cells([values]))))
    if values.dtype.kind == "U":
        return map(text_cell, values.tolist())
    if values.dtype.kind == "i" or ((values == np.floor(values)) & (np.abs(values) < 1e15)).all():
        return map(str, values.astype(int).tolist())
    cells = list(map(repr, values.tolist()))
    for position in np.flatnonzero(~np.isfinite(values)).tolist():
        cells[position] = {"nan": "", "inf": "Inf", "-inf": "-Inf"}[cells[position]]
    return cells


def _csv(header: Sequence[str], parts: Iterable[Columns]) -> str:
    lines = [",".join(header)]
    for columns in parts:
        lines += map(",".join, zip(*map(_cells, columns)))
    return "\n".join([*lines, ""])


def _optional(columns: Any, names: Sequence[str], size: int) -> list[Any]:
    return [columns[name].ravel() if name in columns else np.full(size, np.nan) for name in names]


def p_values(results: Sequence[Result]) -> str:
    checks = [
        (result.config, model.name, check) for result in results for model in result.models for check in model.checks
    ]
    return _p_values(checks, checks)


def _p_values(checks: Sequence[tuple[str, str, CheckResult]], like: Sequence[tuple[str, str, CheckResult]]) -> str:
    extra = ["mcse_calibrated"] if any("mcse_calibrated" in check.columns for _, _, check in like) else []
    return _csv(
        ["config", "model", *P_VALUES, *extra],
        (
            [config, model, *zip(*check.rows), *_optional(check.columns, [*P_VALUES[2:], *extra], len(check.rows))]
            for config, model, check in checks
        ),
    )


def of_studies(result: Result) -> Iterator[tuple[str, str]]:
    """Each file that the config asked for, and its text."""
    config, models = result.config, result.models
    if held := [(model.name, model.held_out.result) for model in models if model.held_out]:
        plain = [(config, model.name, check) for model in models for check in model.checks]
        yield "holdout.csv", _p_values([(config, name, check) for name, each in held for check in each.checks], plain)
    if any(model.prior_rows for model in models):
        rows = (
            [[config], model.name, *studies.prior_record(row).values()] for model in models for row in model.prior_rows
        )
        yield "prior.csv", _csv(["config", "model", *studies.PRIOR_COLUMNS], rows)
    if any(model.sensitivity is not None for model in models):
        rows = (
            [[model.name], *studies.sensitivity_record(row).values()]
            for model in models
            for row in model.sensitivity or ()
        )
        yield "sensitivity.csv", _csv(["model", *studies.SENSITIVITY_COLUMNS], rows)


def parameters(result: Result) -> str:
    parts = (
        [model.name, each.names, *(each.columns[name] for name in PARAMETERS), each.labels or ""]
        for model in result.models
        for each in model.estimates
    )
    return _csv(["model", "name", *PARAMETERS, "label"], parts)


def pointwise(result: Result) -> str:
    outcomes = [(model.name, each) for model in result.models for each in model.pointwise]
    has_loo = any("loo_pit" in each.columns for _, each in outcomes)
    names = [*POINTWISE, "loo_pit", "pareto_k"] if has_loo else POINTWISE

    def parts() -> Iterator[Columns]:
        for model, each in outcomes:
            observed = each.columns["observed"]
            within = [",".join(str(i + 1) for i in index) for index in np.ndindex(observed.shape[1:])]
            elements = within * len(each.rows) if observed.ndim > 1 else ""
            yield [
                model,
                each.outcome,
                np.repeat(each.rows, len(within)),
                elements,
                *_optional(each.columns, names, observed.size),
            ]

    return _csv(["model", "outcome", "row", "element", *names], parts())


def statistics(result: Result) -> str:
    def parts() -> Iterator[Columns]:
        for model in result.models:
            for check in model.checks:
                if check.observed is not None and check.replicated is not None:
                    draws = np.arange(1, check.replicated.shape[1] + 1)
                    for (name, group), observed, replicated in zip(check.rows, check.observed, check.replicated):
                        yield [model.name, name, group, draws, observed.squeeze(), replicated]

    return _csv(["model", "discrepancy", "group", "draw", "observed", "replicated"], parts())


def summary(endings: Sequence[Ending]) -> str:
    rows = (
        [row.config, row.model, row.status, [row.misfits], [row.checks], [round(row.seconds, 2)], row.message]
        for row in wording.summary_rows(endings)
    )
    return _csv(["config", "model", "status", "misfits", "checks", "seconds", "message"], rows)
