"""result.json, and `--format json`."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ppc_cli.report import studies, tables, wording
from ppc_cli.result import FORMAT_VERSION, STATUS_NAMES, CheckResult, Ending, Finding, Loo, ModelResult, Result
from ppc_cli.stats.loo import total_with_error

_MOST_ELEMENTS = 200


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null, "Infinity" and "-Infinity"."""
    if isinstance(value, Mapping):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value.item() if isinstance(value, np.generic) else value


def dumps(content: Any) -> str:
    return json.dumps(_strict(content), indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _rows(check: CheckResult) -> list[dict[str, Any]]:
    facts = {"stat": check.text, "by": check.by, "gate": check.gate, "tail": check.tail, "realized": check.is_realized}
    return [
        {name: record[name] for name in (*tables.P_VALUES, "mcse_calibrated") if name in record} | facts
        for record in check.records()
    ]


def _finding(found: Finding) -> dict[str, Any]:
    record = {key: getattr(found, key) for key in ("cause", "columns", "checks", "gate", "text")}
    optional = {"remedy": found.remedy, "accept": found.accept}
    return record | {"lead": found.is_lead} | {key: each for key, each in optional.items() if each}


def _elpd(score: Loo, difference: tuple[float, float] | None) -> dict[str, Any]:
    total = dict(zip(("elpd", "elpd_se"), total_with_error(score.elpd)))
    return total | dict(zip(("elpd_difference", "elpd_difference_se"), difference or ()))


def _studies(model: ModelResult, difference: tuple[float, float] | None) -> Iterator[tuple[str, Any]]:
    if held := model.held_out:
        checks = [row for check in held.result.checks for row in _rows(check)]
        facts = {"rows": held.words, "checks": checks, "left_out": held.result.left_out, "notes": held.result.notes}
        yield "holdout", _elpd(held.score, difference) | facts
    if model.prior_rows:
        asked = (
            {"stat": row.text, "within": row.within, "wanted": row.wanted, "gate": row.gate} for row in model.prior_rows
        )
        yield "prior_checks", [studies.prior_record(row) | each for row, each in zip(model.prior_rows, asked)]
    if model.sensitivity is not None:
        yield "sensitivity", [studies.sensitivity_record(row) for row in model.sensitivity]


def _model(model: ModelResult, differences: Mapping[str, Mapping[str, tuple[float, float]]]) -> dict[str, Any]:
    loo = None
    if model.loo:
        loo = _elpd(model.loo, differences["LOO"].get(model.name))
        loo |= {"p_loo": model.loo.p_loo, "high_pareto_k": model.loo.high_k}
    return {
        "name": model.name,
        "status": STATUS_NAMES[model.status],
        "findings": [_finding(each) for each in model.findings],
        "left_out": model.left_out,
        "checks": [row for check in model.checks for row in _rows(check)],
        "parameters": [
            {
                "name": name,
                "label": each.labels and each.labels[i],
                **{key: each.columns[key][i] for key in tables.PARAMETERS},
            }
            for each in model.estimates
            if len(each.names) <= _MOST_ELEMENTS
            for i, name in enumerate(each.names)
        ],
        "priors": model.priors,
        "health": asdict(model.health),
        "loo": loo,
        **dict(_studies(model, differences["held out"].get(model.name))),
        "worst_rows": [asdict(row) for row in model.worst_rows],
        "notes": model.notes,
        "reproduce": model.provenance,
    }


def result_record(result: Result) -> dict[str, Any]:
    differences = {kind: studies.elpd_differences(each) for kind, each in result.scores.items()}
    return {
        "format_version": FORMAT_VERSION,
        "config": result.config,
        "status": STATUS_NAMES[result.status],
        "verdict": wording.headline(result),
        "alpha": result.alpha,
        "models": [_model(model, differences) for model in result.models],
        "notes": result.notes,
        "reproduce": result.provenance,
    }


def batch_record(endings: Sequence[Ending]) -> dict[str, Any]:
    worst = max(endings, key=lambda ending: ending.status, default=None)
    configs = [
        result_record(each.result) if each.result else {"config": each.config, "status": "error", "message": each.error}
        for each in endings
    ]
    return {
        "format_version": FORMAT_VERSION,
        "status": worst.status_name if worst else "pass",
        "misfits_in_batch": [each.config for each in endings if each.survives],
        "configs": configs,
    }
