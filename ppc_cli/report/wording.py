"""Results in words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ppc_cli import formatting
from ppc_cli.errors import counted, listing
from ppc_cli.result import STATUS_NAMES, CheckResult, Ending, Health, ModelResult, Result, WorstRow

Record = Mapping[str, Any]
_SPREAD = ("more spread", "less spread")
_AUTOCORRELATION = ("more autocorrelation", "less autocorrelation")
# A statistic's outermost function → what the data have when it is high, and when it is low.
_MEANINGS = {
    "zeros": ("more zeros", "fewer zeros"),
    "zero_inflation": ("more unlikely zeros", "fewer unlikely zeros"),
    "max": ("a higher maximum", "a lower maximum"),
    "min": ("a higher minimum", "a lower minimum"),
    "sd": _SPREAD,
    "var": _SPREAD,
    "iqr": _SPREAD,
    "mad": _SPREAD,
    "dispersion": ("more dispersion", "less dispersion"),
    "overdispersion": ("more dispersion", "less dispersion"),
    "skewness": ("a longer right tail", "a longer left tail"),
    "asymmetry": ("a longer right tail", "a longer left tail"),
    "kurtosis": ("heavier tails", "lighter tails"),
    "switches": ("more switches", "fewer switches"),
    "longest_run": ("a longer run", "shorter runs"),
    "outliers": ("more outliers", "fewer outliers"),
    "uniformity": ("a less uniform PIT", "a more uniform PIT"),
    "trend": ("a stronger trend", "a weaker trend"),
    "curvature": ("more curvature", "less curvature"),
    "group_differences": ("larger group differences", "smaller group differences"),
    "autocorr": _AUTOCORRELATION,
    "morans_i": _AUTOCORRELATION,
    "temporal_autocorr": _AUTOCORRELATION,
    "spatial_autocorr": _AUTOCORRELATION,
}


def row_name(record: Record) -> str:
    return f"{record['discrepancy']}: {record['group']}" if record["group"] else record["discrepancy"]


def _is_high(record: Record) -> bool:
    """Whether the data lie above their replicates. Calibration can move the middle."""
    return (record["p_value"] if math.isnan(record["p_calibrated"]) else record["p_calibrated"]) < 0.5


def direction(check: CheckResult, record: Record) -> str:
    return _MEANINGS.get(check.measure, ("data higher", "data lower"))[not _is_high(record)]


def verdict(check: CheckResult, record: Record) -> str:
    if record["verdict"] == "info":
        return f"info: {formatting.share(record['p_le'])} at or below"
    if record["verdict"] in ("misfit", "suspect"):
        return f"{record['verdict']}: {direction(check, record)}{'' if check.gate else ' (no gate)'}"
    return record["verdict"]


def finding(check: CheckResult, record: Record) -> str:
    """A miss in a sentence, with its direction and size."""
    seen, lower, middle, upper = formatting.numbers(
        *(record[name] for name in ("observed", "rep_lower", "rep_median", "rep_upper"))
    )
    if check.measure in _MEANINGS:
        claim = f"the data have {direction(check, record)} than the model predicts"
    else:
        claim = f"the observed value is {'higher' if _is_high(record) else 'lower'} than the model predicts"
    size = "" if math.isnan(record["z"]) else f", {abs(record['z']):,.1f} sd away"
    return f"{row_name(record)}: {claim}: {seen} against {middle} (95% from {lower} to {upper}){size}."


def findings(model: ModelResult, most_each: int = 5) -> Iterator[tuple[CheckResult, str]]:
    for check in model.checks:
        misfits = sorted((each for each in check.records() if each["verdict"] == "misfit"), key=severity)
        yield from ((check, finding(check, record)) for record in misfits[:most_each])
        if len(misfits) > most_each:
            yield check, f"{check.name}: {len(misfits) - most_each:,} more misfits are in pvalues.csv."


def severity(record: Record) -> tuple[float, ...]:
    """Sorts the worst first."""
    keys = (record["p_adjusted"], min(record["p_ge"], record["p_le"]), -abs(record["z"]))
    return tuple(math.inf if math.isnan(key) else key for key in keys)


def undefined_gate(check: CheckResult) -> str:
    return (
        f"`{check.name}` is undefined in every row: it is NaN for the data, or has under 100 usable draws. "
        "Correct it, or set `gate: false`."
    )


def reasons(model: ModelResult) -> list[str]:
    """Why the model does not pass."""
    gating = [text for check, text in findings(model) if check.gate]
    return [*model.health.problems, *map(undefined_gate, model.undefined_gates), *gating]


def headline(result: Result) -> str:
    checks = [check for model in result.models for check in model.checks if check.against is None]
    total = counted(sum(len(check.rows) for check in checks), "check")
    gating, other = (sum(check.count("misfit") for check in checks if check.gate == gate) for gate in (True, False))
    aside = f" {counted(other, 'misfit')} marked `gate: false`." if other else ""
    if result.status == 3:
        unsound = [model.name for model in result.models if model.health.problems]
        return f"UNRELIABLE: the fit of {listing(unsound)} cannot be trusted, so neither can its p-values."
    if result.status == 2:
        return "ERROR: a gating check is undefined."
    if gating:
        return f"MISFIT: {gating:,} of {total} failed.{aside}"
    undefined = sum(check.count("undefined") for check in checks)
    return f"PASS: {total}, no {'gating ' * bool(other)}misfit.{aside}" + f" {undefined:,} undefined." * bool(undefined)


def suspects(model: ModelResult, alpha: float) -> str | None:
    count = sum(check.count("suspect") for check in model.checks)
    rows = sum(len(check.rows) - check.count("undefined") for check in model.checks if check.against is None)
    chance = f"extreme alone, but not among {rows:,} checks, where chance gives up to {rows * alpha:.2g}."
    return f"{counted(count, 'suspect')}: {chance}" if count else None


def health(facts: Health) -> str:
    parts = [f"{counted(facts.draws, 'draw')} from {counted(facts.chains, 'chain')}"]
    if not math.isnan(facts.rhat):
        parts += [f"R-hat ≤ {facts.rhat:.3f}", f"ESS ≥ {facts.ess_bulk:,.0f} (bulk), {facts.ess_tail:,.0f} (tail)"]
    return ", ".join(parts + ([] if facts.divergences is None else [counted(facts.divergences, "divergence")]))


def worst_row(row: WorstRow) -> str:
    seen, lower, upper = formatting.numbers(row.observed, row.lower, row.upper)
    place = f"row {row.row}{f', element {row.element}' if row.element else ''}"
    if math.isnan(row.miss_rate):
        return f"{place} ({seen}; predicted {lower} to {upper})"
    return f"{place} ({row.label or seen}; missed by {formatting.share(row.miss_rate)})"


class SummaryRow(NamedTuple):
    config: str
    model: str
    status: str
    misfits: int
    checks: int
    seconds: float
    message: str


def summary_rows(endings: Sequence[Ending]) -> Iterator[SummaryRow]:
    for ending in endings:
        if ending.result is None:
            yield SummaryRow(ending.config, "", "error", 0, 0, ending.seconds, " ".join(ending.error.split()))
        for model in ending.result.models if ending.result else ():
            rows = sum(len(check.rows) for check in model.checks)
            ungated = sum(check.count("misfit") for check in model.checks) - model.misfits
            message = " ".join(reasons(model)[:3]) or f"{counted(ungated, 'misfit')} marked `gate: false`." * bool(
                ungated
            )
            yield SummaryRow(
                ending.config, model.name, STATUS_NAMES[model.status], model.misfits, rows, ending.seconds, message
            )


def tally(endings: Sequence[Ending]) -> str:
    names = [ending.status_name for ending in endings]
    counts = (f"{names.count(name):,} {name}" for name in STATUS_NAMES if name in names)
    return f"{counted(len(endings), 'config')}: {', '.join(counts) or 'none in this shard'}"
