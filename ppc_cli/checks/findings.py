"""Misfits and leads → findings: each fault once, with what to change."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ppc_cli.checks.sentences import row_name, sentence, severity
from ppc_cli.plan.suite import Suite
from ppc_cli.result import Cause, CheckResult, Clue, Finding, Topic

_MOST_OF_ONE_CHECK = 5
# One fault shows in several checks: these causes are taken to be one where they are about the same columns.
_KIN: dict[Cause, str] = {
    "skew": "shape",
    "tails": "shape",
    "overdispersion": "shape",
    "underdispersion": "shape",
    "zeros": "shape",
    "curve": "mean",
    "interaction": "mean",
    "offset": "mean",
    "autocorrelation": "mean",
    "omitted_column": "mean",
}
_BY_MEASURE: dict[str, tuple[Cause, Cause]] = {
    **dict.fromkeys(("zeros", "zero_inflation"), ("zeros", "zeros")),
    **dict.fromkeys(("overdispersion", "dispersion"), ("overdispersion", "underdispersion")),
    **dict.fromkeys(("skewness", "asymmetry"), ("skew", "skew")),
    **dict.fromkeys(("kurtosis", "outliers"), ("tails", "tails")),
    **dict.fromkeys(("trend", "group_differences"), ("omitted_column", "omitted_column")),
    **dict.fromkeys(("autocorr", "temporal_autocorr", "spatial_autocorr", "morans_i"), ("autocorrelation",) * 2),
    "curvature": ("curve", "curve"),
}
_REMEDIES: dict[Cause, str] = {
    "curve": "Add a curve in {0}, such as a polynomial or a spline.",
    "interaction": "Add the product of {0} and {1}.",
    "unequal_variance": "Let the spread depend on {0}, or transform the outcome.",
    "skew": "Use a skewed distribution, or transform the outcome.",
    "tails": "Use a distribution with other tails, such as Student's t, and look at the worst-fitted rows.",
    "overdispersion": "Add a parameter for the spread, as a negative binomial or an effect for each row does.",
    "underdispersion": "Use a distribution that can be narrower, or look for a limit on the outcome.",
    "zeros": "Give the zeros a probability of their own, as a zero-inflated or hurdle model does.",
    "offset": "Make the logarithm of {0} a predictor, with a coefficient of its own.",
    "varying_slopes": "Let the slope of {0} vary by {1}.",
    "odd_group": "Check that group's data, or give the effects of {0} a distribution with heavier tails.",
    "group_confounding": "Add each group's mean of {0} as a predictor.",
    "autocorrelation": "Let the errors be correlated along {0}.",
    "omitted_column": "Add {0} to the model, unless it derives from the outcome.",
}


def find(suite: Suite, checks: Sequence[CheckResult]) -> tuple[Finding, ...]:
    """The strongest first, with what fails the run before what does not."""
    rows = sorted(_flagged(checks), key=lambda row: (not row[0].gate, row[0].origin == "lead", severity(row[1])))
    faults: list[list[tuple[CheckResult, Mapping[str, Any], Clue]]] = []
    for row in rows:
        same = next((each for each in faults if _is_same_fault(each[0], row)), None)
        if same is None:
            faults.append([row])
        else:
            same.append(row)
    return tuple(_finding(suite, each) for each in faults)


def _flagged(checks: Sequence[CheckResult]) -> Iterator[tuple[CheckResult, Mapping[str, Any], Clue]]:
    for check in checks:
        if not check.count("misfit") + check.count("lead"):
            continue
        rows = [(i, each) for i, each in enumerate(check.records()) if each["verdict"] in ("misfit", "lead")]
        rows.sort(key=lambda row: severity(row[1]))
        for position, (i, record) in enumerate(rows[: None if check.clues else _MOST_OF_ONE_CHECK]):
            given = check.clues[i] if check.clues else None
            if given and given.text:
                yield check, record, given
                continue
            is_high = record["p_calibrated" if not math.isnan(record["p_calibrated"]) else "p_value"] < 0.5
            cause = _BY_MEASURE.get(check.measure, ("other", "other"))[not is_high]
            text = sentence(check, record)
            if given and given.topic.cause == "overdispersion" and not is_high:
                given = Clue(replace(given.topic, cause="underdispersion"))
            if not check.clues and position == _MOST_OF_ONE_CHECK - 1 and len(rows) > _MOST_OF_ONE_CHECK:
                text += f" {len(rows) - _MOST_OF_ONE_CHECK:,} more misfits are in pvalues.csv."
            yield check, record, Clue(given.topic if given else Topic(cause, "", check.columns_used), text)


def _is_same_fault(first: tuple[CheckResult, Any, Clue], other: tuple[CheckResult, Any, Clue]) -> bool:
    (check, _, clue), (other_check, _, other_clue) = first, other
    # The user's own checks each say what they say.
    if (check.gate, check.origin) != (other_check.gate, other_check.origin) or check.origin == "listed":
        return False
    topic, other_topic = clue.topic, other_clue.topic
    is_kin = _KIN.get(topic.cause, topic.cause) == _KIN.get(other_topic.cause, other_topic.cause)
    is_shared = not (topic.columns and other_topic.columns) or bool({*topic.columns[:1]} & {*other_topic.columns})
    # A spread that varies gives the residuals as a whole heavy tails, and those make their skewness erratic.
    is_consequence = topic.cause == "unequal_variance" and other_topic.cause in ("tails", "skew")
    return topic.outcome == other_topic.outcome and ((is_kin and is_shared) or is_consequence)


def _finding(suite: Suite, rows: Sequence[tuple[CheckResult, Mapping[str, Any], Clue]]) -> Finding:
    check, record, clue = rows[0]
    topic = clue.topic
    remedy = _REMEDIES.get(topic.cause)
    lines = suite.remedies.mend(topic) if suite.remedies and check.origin != "listed" else None
    if topic.cause == "curve" and not topic.columns:
        remedy = "Try another link function, or transform the outcome."
    columns = [f"`{each}`" for each in topic.columns] + ["the fitted values" if check.origin == "default" else "it"] * 2
    names = dict.fromkeys(each["discrepancy"] if own.origin != "listed" else own.name for own, each, _ in rows)
    accepted = json.dumps([*suite.accepted, *names], ensure_ascii=False)
    return Finding(
        cause=topic.cause,
        columns=topic.columns,
        checks=tuple(row_name(each) for _, each, _ in rows),
        gate=check.gate,
        is_lead=check.origin == "lead",
        text=clue.text,
        remedy=lines or (remedy.format(*columns) if remedy and check.origin != "listed" else None),
        is_remedy_yaml=lines is not None,
        accept=f"accept: {accepted}" if check.gate else None,
        p_adjusted=record["p_adjusted"],
        pattern=clue.pattern,
    )
