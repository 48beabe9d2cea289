"""The default checks of one outcome, as rows of results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ppc_cli.checks.comparison import Comparison
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.residuals.clues import clue
from ppc_cli.checks.residuals.probes import Probe, Setting
from ppc_cli.checks.residuals.scan import Scan, scan
from ppc_cli.plan.defaults import check_name
from ppc_cli.plan.suite import Suite
from ppc_cli.result import CheckResult, Clue, Pointwise
from ppc_cli.stats.scores import Score

_FREE_LEVEL = 0.6


@dataclass(frozen=True)
class Inspected:
    comparisons: tuple[Comparison, ...]
    left_out: dict[str, str]  # a check → why


def scanned(suite: Suite, name: str, setting: Setting, evidence: Evidence) -> Scan:
    seed = [suite.seed, 5, list(suite.outcomes).index(name)]
    return scan(suite.outcomes[name], suite.inspections[name], setting, evidence, seed)


def row_name(suite: Suite, outcome: str, probe: Probe) -> str:
    name = check_name(probe.check, suite.outcomes[outcome], suite.outcomes)
    return f"{name}[{probe.element}]" if probe.columns else name


def inspected(suite: Suite, evidence: Evidence, outcome: tuple[Pointwise, Setting]) -> Inspected:
    pointwise, setting = outcome
    name = pointwise.outcome
    found = scanned(suite, name, setting, evidence)
    by_check: dict[tuple[str, str], list[tuple[Probe, Score]]] = {}
    fitted = []
    for probe, score in zip(found.probes, found.scores):
        title = check_name(probe.check, suite.outcomes[name], suite.outcomes)
        # The level is of interest only where the model has no parameter for it.
        if score.is_fitted or (probe.check == "level" and score.observed.var() > _FREE_LEVEL and len(found.probes) > 1):
            fitted.append(title)
        elif title not in suite.listed_names:
            by_check.setdefault((title, probe.tail if probe.check == "unused_order" else ""), []).append((probe, score))
    comparisons = []
    for (title, _), rows in by_check.items():
        clues = [
            clue(probe, score, found.averages, pointwise, suite.outcomes[name].label, suite.inspections[name])
            if min(score.p_calibrated, 1 - score.p_calibrated if probe.tail == "both" else 1) < 3 * suite.alpha
            else None
            for probe, score in rows
        ]
        names = [row_name(suite, name, probe) for probe, _ in rows]
        comparisons.append(_comparison(suite, title, names, rows, clues))
    ran = {title for title, _ in by_check}
    reasons = {
        title: "the model fits it by construction"
        for title in fitted
        if title not in ran and not title.startswith(("level", "unused"))
    }
    return Inspected(tuple(comparisons), reasons | _left_out(suite, name, found.probes))


def _left_out(suite: Suite, name: str, probes: Collection[Probe]) -> dict[str, str]:
    """Checks of things that the model has, which could not be made."""
    outcome, inspection = suite.outcomes[name], suite.inspections[name]
    made, reasons = {each.check for each in probes}, {}
    if inspection.effects and "odd_group" not in made:
        reasons["odd_group"] = "it needs eight or more effects from one normal distribution"
    if outcome.censoring and outcome.kind() == "count" and "tails" not in made:
        reasons["zeros"] = "some counts are censored"
    if outcome.law and outcome.law.predictors and not inspection.predictors and not inspection.design[:, 1:].size:
        reasons["curve"] = "no predictor has a value for each observation"
    elif inspection.predictors and outcome.values.size < 10:
        reasons["curve"] = "it needs ten observations"
    return {check_name(check, outcome, suite.outcomes): reason for check, reason in reasons.items()}


def _comparison(
    suite: Suite, title: str, names: Sequence[str], rows: Sequence[tuple[Probe, Score]], clues: Sequence[Clue | None]
) -> Comparison:
    records = [_record(score) for _, score in rows]
    is_lead = rows[0][0].check.startswith("unused")
    result = CheckResult(
        name=title,
        text=f"{rows[0][0].check}, from each draw's residuals",
        measure="",
        by="",
        gate=suite.gates_defaults and not is_lead,
        tail=rows[0][0].tail,
        against=None,
        is_realized=True,
        rows=tuple((name, "") for name in names),
        columns={key: np.array([record[key] for record in records]) for key in records[0]},
        observed=None,
        replicated=None,
        origin="lead" if is_lead else "default",
        clues=tuple(clues),
    )
    return Comparison(result, None)


def _record(score: Score) -> dict[str, float]:
    degrees, observed = score.degrees, float(score.observed.mean())
    levels = np.array([0.975, 0.5, 0.025])
    lower, median, upper = special.chdtri(degrees, levels) if degrees else -special.ndtri(levels)
    return {
        "observed": observed,
        "rep_mean": float(degrees),
        "rep_lower": lower,
        "rep_median": median + 0.0,
        "rep_upper": upper,
        "draws": len(score.observed),
        "undefined": 0,
        "z": (observed - degrees) / np.sqrt((2 * degrees or 1) + score.observed.var()),
        "p_value": float(np.clip(score.p_value, 1e-300, 1 - 1e-16)),
        "p_ge": score.p_value,
        "p_le": 1 - score.p_value,
        "mcse": score.mcse,
        "ess": np.nan,
        "p_calibrated": score.p_calibrated,
        "mcse_calibrated": score.mcse_calibrated,
    }
