"""Results as tables of text, which the terminal, Markdown and HTML each set in their own way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ppc_cli import formatting
from ppc_cli.checks.sentences import Record, row_name, severity
from ppc_cli.report import studies, wording
from ppc_cli.result import CheckResult, Ending, Estimates, ModelResult, Result
from ppc_cli.stats.loo import total_with_error


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str = ""  # a verdict or status, which gives it a colour


@dataclass(frozen=True)
class TextTable:
    title: str
    header: Sequence[str]
    align: str  # < or > for each column
    rows: Sequence[Sequence[Cell]]
    footer: Sequence[str] = ()


def _cells(*texts: str) -> list[Cell]:
    return [Cell(text) for text in texts]


def _shown(check: CheckResult, is_folded: bool) -> list[Record]:
    """Folded, default checks and leads show only where they found something."""
    is_whole = check.origin == "listed" or not is_folded
    return [each for each in check.records() if is_whole or each["verdict"] in ("misfit", "lead")]


def checks(model: ModelResult, most_each: int, title: str = "", *, is_folded: bool = True) -> TextTable:
    """Of a discrepancy with over `most_each` rows, the most extreme are shown."""
    is_calibrated = any("mcse_calibrated" in check.columns for check in model.checks)
    rows, footer = [], []
    for check in model.checks:
        records = _shown(check, is_folded)
        if len(records) > most_each:
            records = sorted(records, key=severity)[: most_each // 2]
            counts = (
                f"{check.count(name):,} {name}"
                for name in ("misfit", "lead", "suspect", "ok", "undefined", "info")
                if check.count(name)
            )
            footer.append(
                f"{check.name}: the {len(records)} most extreme of {len(check.rows):,} rows ({', '.join(counts)})."
            )
        for record in records:
            seen, lower, middle, upper = formatting.numbers(
                *(record[name] for name in ("observed", "rep_lower", "rep_median", "rep_upper"))
            )
            texts = [
                row_name(record),
                seen,
                middle,
                f"{lower} to {upper}",
                formatting.p_value(record["p_value"], record["draws"]),
            ]
            if is_calibrated:
                error = record.get("mcse_calibrated", math.nan)
                texts.append(
                    formatting.probability(record["p_calibrated"]) + (f" ± {error:.3f}" if error >= 0.0005 else "")
                )
            texts.append(formatting.probability(record["p_adjusted"]))
            rows.append([*_cells(*texts), Cell(wording.verdict(check, record), record["verdict"])])
    header = [
        "check",
        "observed",
        "replicated",
        "95% interval",
        "p",
        *(["calibrated"] if is_calibrated else []),
        "adjusted",
        "verdict",
    ]
    return TextTable(title, header, "<" + ">" * (len(header) - 2) + "<", rows, footer)


def side_by_side(result: Result, most_each: int) -> TextTable:
    """Each model's p-value for each check, and their LOO scores."""
    found: dict[str, dict[tuple[str, str], dict[str, Record]]] = {}
    for model in result.models:
        for check in model.checks:
            for key, record in zip(check.rows, check.records()):
                found.setdefault(check.name, {}).setdefault(key, {})[model.name] = record
    shown = {
        (each["discrepancy"], each["group"])
        for model in result.models
        for check in model.checks
        for each in _shown(check, True)
    }
    rows, footer = [], []
    for name, by_row in found.items():
        lines = [line for key, line in by_row.items() if key in shown]
        if len(lines) > most_each:
            footer.append(f"{name}: the {most_each // 2} most extreme of {len(lines):,} rows.")
            lines = sorted(lines, key=lambda line: min(map(severity, line.values())))[: most_each // 2]
        for line in lines:
            seen = {formatting.numbers(record["observed"])[0] for record in line.values()}
            cells = _cells(row_name(next(iter(line.values()))), seen.pop() if len(seen) == 1 else "varies")
            rows.append([*cells, *(_verdict_cell(line.get(model.name)) for model in result.models)])
    rows += _elpd_rows(result, footer)
    names = [model.name for model in result.models]
    return TextTable("p-values side by side", ["check", "observed", *names], "<>" + ">" * len(names), rows, footer)


def _verdict_cell(record: Record | None) -> Cell:
    if record is None:
        return Cell("–")
    p = formatting.p_value(record["p_value"], record["draws"])
    if not math.isnan(record["p_calibrated"]):
        p += f" (calibrated {formatting.probability(record['p_calibrated'])})"
    return Cell(f"{p} {record['verdict']}", record["verdict"])


def _elpd_rows(result: Result, footer: list[str]) -> Iterator[list[Cell]]:
    for kind, scores in result.scores.items():
        totals = {name: total_with_error(each.elpd) for name, each in scores.items()}
        differences = studies.elpd_differences(scores)
        if len(totals) > 1 and not differences:
            footer.append("The models predict different data, so their elpd cannot be compared.")
        elif differences and not studies.are_on_one_scale(scores):
            footer.append("Each elpd is on its own model's scale. The differences allow for that, by the Jacobian.")
        for label, values in ((f"elpd ({kind})", totals), ("elpd difference", differences)):
            names = (model.name for model in result.models)
            if values:
                yield _cells(label, "", *(_with_error(*values[name]) if name in values else "–" for name in names))
    footer[:] = dict.fromkeys(footer)


def _with_error(total: float, error: float) -> str:
    return f"{total:,.1f} ± {error:,.1f}"


def prior_checks(model: ModelResult) -> TextTable:
    rows = []
    for row in model.prior_rows:
        lower, middle, upper = formatting.numbers(*row.quantiles)
        verdict = row.verdict if row.gate or row.verdict == "ok" else f"{row.verdict} (no gate)"
        shares = (formatting.share(row.share), formatting.share(row.wanted))
        rows.append([*_cells(row.name, middle, f"{lower} to {upper}", row.range, *shares), Cell(verdict, row.verdict)])
    return TextTable(
        "Prior checks", ["check", "replicated", "95% interval", "range", "within", "wanted", "verdict"], "<>>>>><", rows
    )


def of_studies(model: ModelResult, most_each: int) -> Iterator["Passage"]:
    if model.prior_rows:
        yield prior_checks(model)
    if held := model.held_out:
        yield Heading(f"Held out: {held.words}")
        if (table := checks(held.result, most_each)).rows:
            yield table
        yield from (
            Cell(line) for line in (wording.examined(held.result, "default"), wording.left_out(held.result)) if line
        )
        yield from (Cell(f"Note: {note}", "note") for note in held.result.notes)
        yield Cell(f"elpd {_with_error(*total_with_error(held.score.elpd))}")
    if model.sensitivity is not None:
        yield Heading("Sensitivity")
        yield from map(Cell, studies.sensitivity_sentences(model.sensitivity))


def estimates(title: str, chosen: Sequence[Estimates], most_each: int) -> TextTable:
    rows = []
    for each in chosen:
        for i, name in enumerate(each.titles[:most_each]):
            mean, lower, upper = formatting.numbers(*(each.columns[column][i] for column in ("mean", "lower", "upper")))
            spread, positive = formatting.numbers(each.columns["sd"][i])[0], each.columns["p_positive"][i]
            rows.append(_cells(name, mean, spread, f"{lower} to {upper}", formatting.probability(positive)))
    footer = [
        f"{each.variable}: the first {most_each} of {len(each.names):,}."
        for each in chosen
        if len(each.names) > most_each
    ]
    return TextTable(title, ["name", "mean", "sd", "95% interval", "P(> 0)"], "<>>>>", rows, footer)


def quantities(model: ModelResult) -> list[Estimates]:
    return [each for each in model.estimates if each.role == "quantity"]


def main_parameters(model: ModelResult) -> list[Estimates]:
    """Without the long ones, and without the sampler's own coordinates."""
    return [
        each
        for each in model.estimates
        if each.role != "quantity"
        and not each.is_coordinate
        and (len(each.names) <= 30 or each.variable.startswith("beta"))
    ]


def estimates_side_by_side(result: Result, with_parameters: bool) -> TextTable:
    found: dict[tuple[bool, str], dict[str, dict[str, Cell]]] = {}
    for model in result.models:
        for each in [*(main_parameters(model) if with_parameters else []), *quantities(model)]:
            for name, mean, spread in zip(each.titles[:30], each.columns["mean"], each.columns["sd"]):
                text = f"{formatting.numbers(mean, mean + spread)[0]} ({spread:.2g})"
                found.setdefault((each.role == "quantity", each.variable), {}).setdefault(name, {})[model.name] = Cell(
                    text
                )
    names = [model.name for model in result.models]
    rows = [
        [Cell(name), *(cells.get(model, Cell("–")) for model in names)]
        for key in sorted(found, key=lambda key: key[0])
        for name, cells in found[key].items()
    ]
    return TextTable("Estimates side by side: mean (sd)", ["name", *names], "<" + ">" * len(names), rows)


def remarks(model: ModelResult, alpha: float) -> Iterator[Cell]:
    """What follows a model's table."""
    yield from (Cell(problem, "unreliable") for problem in model.health.problems)
    yield from (Cell(wording.undefined_gate(check), "error") for check in model.undefined_gates)
    folded = (wording.examined(model, "default"), wording.examined(model, "lead"), wording.left_out(model))
    yield from (Cell(line) for line in folded if line)
    if suspects := wording.suspects(model, alpha):
        yield Cell(suspects)
    yield from (Cell(f"Note: {note}", "note") for note in model.notes)
    for outcome, rows in groupby(model.worst_rows, key=lambda row: row.outcome):
        yield Cell(f"Worst-fitted in {outcome}: {', '.join(map(wording.worst_row, rows))}")
    if model.loo:
        yield Cell(f"LOO: elpd {_with_error(*total_with_error(model.loo.elpd))}, p_loo {model.loo.p_loo:,.1f}")
    yield Cell(f"Sampler: {wording.health(model.health)}")


def summary(endings: Sequence[Ending], with_messages: bool) -> TextTable:
    rows = [
        [
            *_cells(row.config, row.model),
            Cell(row.status, row.status),
            *_cells(f"{row.misfits:,}", f"{row.checks:,}", f"{row.seconds:.1f}", row.message[:400]),
        ]
        for row in wording.summary_rows(endings)
    ]
    header = ["config", "model", "status", "misfits", "checks", "seconds", "message"]
    shown = slice(None if with_messages else -1)
    return TextTable("", header[shown], "<<<>>><"[shown], [row[shown] for row in rows])


@dataclass(frozen=True)
class Heading:
    text: str


Passage = TextTable | Heading | Cell


def overview(result: Result, most_each: int = 12) -> Iterator[Passage]:
    """One config, for the terminal and for Markdown."""
    if len(result.models) > 1:
        yield from _overview_of_rivals(result, most_each)
        return
    (model,) = result.models
    yield Heading(f"{result.config}: {model.name}")
    yield from findings(model)
    if (table := checks(model, most_each)).rows:
        yield table
    if quantities(model):
        yield estimates("Quantities", quantities(model), most_each)
    yield from remarks(model, result.alpha)
    yield from of_studies(model, most_each)


def _overview_of_rivals(result: Result, most_each: int) -> Iterator[Passage]:
    for model in (each for each in result.models if each.findings):
        yield Heading(f"Findings in {model.name}")
        yield from findings(model)
    if (table := side_by_side(result, most_each)).rows:
        yield replace(table, title=f"{result.config}: p-values side by side")
    if any(map(quantities, result.models)):
        yield estimates_side_by_side(result, with_parameters=False)
    for model in result.models:
        yield Heading(model.name)
        yield from remarks(model, result.alpha)
        yield from of_studies(model, most_each)


def findings(model: ModelResult, most: int = 8) -> Iterator[Cell]:
    yield from (Cell(wording.finding(each), "misfit" if each.gate else "note") for each in model.findings[:most])
    if len(model.findings) > most:
        yield Cell(f"{len(model.findings) - most:,} more findings are in result.json.")
    if acceptance := wording.acceptance(model):
        yield Cell(acceptance)
