"""Results in words."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ppc_cli import formatting
from ppc_cli.checks.sentences import Record, direction
from ppc_cli.errors import counted, listing
from ppc_cli.result import STATUS_NAMES, CheckResult, Ending, Finding, Health, ModelResult, Result, WorstRow


def verdict(check: CheckResult, record: Record) -> str:
    if record["verdict"] == "info":
        return f"info: {formatting.share(record['p_le'])} at or below"
    if record["verdict"] in ("misfit", "suspect"):
        side = "" if check.origin != "listed" and not check.measure else f": {direction(check, record)}"
        return f"{record['verdict']}{side}{'' if check.gate else ' (no gate)'}"
    if record["verdict"] == "ok" and check.tail != "both":
        return f"ok (one-sided: only {'high' if check.tail == 'upper' else 'low'} values count)"
    return record["verdict"]


def finding(found: Finding) -> str:
    kind = "Lead: " if found.is_lead else "" if found.gate else "No gate: "
    remedy = found.remedy
    if remedy and found.is_remedy_yaml:
        remedy = f"Try {' with '.join(f'`{line}`' for line in remedy.splitlines())}."
    return " ".join(filter(None, [kind + found.text, remedy]))


def acceptance(model: ModelResult) -> str | None:
    """For the strongest finding. Each finding's own line is in result.json."""
    lines = [each.accept for each in model.findings if each.accept]
    return (
        f"To accept {'this' if len(lines) == 1 else 'the first of these'} as it is, put `{lines[0]}` in the config."
        if lines
        else None
    )


def examined(model: ModelResult, origin: str) -> str | None:
    """The default checks, or the leads, that found nothing."""
    against: dict[str, list[str]] = {}
    for check in (each for each in model.checks if each.origin == origin):
        for record in check.records():
            if record["verdict"] in ("ok", "suspect"):
                against.setdefault(check.name, []).append(record["discrepancy"].removeprefix(check.name)[1:-1])
    if origin == "lead":
        found = {column for each in model.findings if each.is_lead for column in each.columns}
        columns = dict.fromkeys(name for names in against.values() for name in names if name not in found)
        return f"No lead in the unused columns: {listing(columns, 12)}." if columns else None
    parts = [
        f"{name} ({'; '.join(each[:4])}{'; …' if each[4:] else ''})" if any(each) else name
        for name, each in against.items()
    ]
    return f"{counted(sum(map(len, against.values())), 'default check')} passed: {', '.join(parts)}." if parts else None


def left_out(model: ModelResult) -> str | None:
    by_reason: dict[str, list[str]] = {}
    for name, reason in model.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    parts = (f"{', '.join(names)}, as {reason}" for reason, names in by_reason.items())
    return f"Left out: {'; '.join(parts)}." if by_reason else None


def undefined_gate(check: CheckResult) -> str:
    return (
        f"`{check.name}` is undefined in every row: it is NaN for the data, or has under 100 usable draws. "
        "Correct it, or set `gate: false`."
    )


def reasons(model: ModelResult) -> list[str]:
    """Why the model does not pass."""
    gating = [each.text for each in model.findings if each.gate]
    return [*model.health.problems, *map(undefined_gate, model.undefined_gates), *gating]


def headline(result: Result) -> str:
    checks = [check for model in result.models for check in model.all_checks if check.origin != "lead"]
    unjudged = sum(len(check.rows) for check in checks if check.against is not None)
    noun = "prior check" if result.models[0].is_prior_only else "check"
    total = counted(sum(model.check_count for model in result.models) - unjudged, noun)
    gating, other = (sum(model.count_misfits(gate=gate) for model in result.models) for gate in (True, False))
    aside = f" {counted(other, 'misfit')} marked `gate: false`." if other else ""
    if leads := sum(each.is_lead for model in result.models for each in model.findings):
        aside += f" {counted(leads, 'lead')}."
    if result.status == 3:
        unsound = [model.name for model in result.models if model.health.problems]
        return f"UNRELIABLE: the fit of {listing(unsound)} cannot be trusted, so neither can its p-values."
    if result.status == 2:
        return "ERROR: a gating check is undefined."
    if gating:
        return f"MISFIT: {gating:,} of {total} failed.{aside}"
    if undefined := sum(check.count("undefined") for check in checks if check.against is None):
        aside += f" {undefined:,} undefined."
    return f"PASS: {total}, no {'gating misfit' if other else 'misfit'}.{aside}"


def suspects(model: ModelResult, alpha: float) -> str | None:
    """Of the user's own checks."""
    listed = [check for check in model.checks if check.origin == "listed" and check.against is None]
    if not (count := sum(check.count("suspect") for check in listed)):
        return None
    rows = sum(len(check.rows) - check.count("undefined") for check in model.checks if check.origin != "lead")
    return (
        f"{counted(count, 'suspect')}: {'it' if count == 1 else 'each'} would be a misfit if it were the only check. "
        f"Among {rows:,} checks, a right model has about {rows * alpha:.2g} such by chance, so the run passes them."
    )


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
            rows, ungated = model.check_count, model.count_misfits(gate=False)
            leads = " ".join(finding(each) for each in model.findings[:1] if each.is_lead)
            aside = f"{counted(ungated, 'misfit')} marked `gate: false`." if ungated else ""
            message = " ".join(reasons(model)[:3]) or leads or aside
            yield SummaryRow(
                ending.config, model.name, STATUS_NAMES[model.status], model.misfits, rows, ending.seconds, message
            )


def tally(endings: Sequence[Ending]) -> str:
    names = [ending.status_name for ending in endings]
    counts = (f"{names.count(name):,} {name}" for name in STATUS_NAMES if name in names)
    return f"{counted(len(endings), 'config')}: {', '.join(counts) or 'none in this shard'}"


def batch_correction(endings: Sequence[Ending]) -> str | None:
    failed = [each for each in endings if each.result and any(model.misfits for model in each.result.models)]
    if not failed or (size := failed[0].batch_size) == 1:
        return None
    surviving = [each.config for each in failed if each.survives]
    chance = sum(each.result.alpha for each in endings if each.result)
    verdict = (
        f"{listing(surviving, 12)} still {'has' if len(surviving) == 1 else 'have'} a misfit"
        if surviving
        else "no misfit remains"
    )
    return (
        f"If every model were right, about {chance:.2g} would fail by chance. With `alpha` shared among all {size:,} "
        f"configs, {verdict}."
    )
