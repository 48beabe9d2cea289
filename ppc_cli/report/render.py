"""A result → the contents of its files."""

import importlib
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ppc_cli.chart import Chart, FigureFormat
from ppc_cli.charts.discrepancies import discrepancy_charts
from ppc_cli.charts.findings import finding_charts
from ppc_cli.charts.studies import prior_chart, sensitivity_chart
from ppc_cli.report import html, junit, markdown, records, tables
from ppc_cli.result import Ending, ModelResult, Result
from ppc_cli.workers import Workers

_LONGEST_STEM = 60
_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def file_names(names: Sequence[str], suffix: str = "png") -> Iterator[str]:
    """Safe on any disk, and distinct even where case is ignored."""
    taken = set()
    for name in names:
        words = re.sub(r"[^\w.-]+|\.{2,}", "_", unicodedata.normalize("NFC", name))
        stem = words.encode()[: 2 * _LONGEST_STEM].decode(errors="ignore")[:_LONGEST_STEM].strip("._-") or "figure"
        stem = f"{stem}_" if _DEVICES.fullmatch(stem) else stem
        unique, number = stem, 1
        while unique.casefold() in taken:
            number += 1
            unique = f"{stem}-{number}"
        taken.add(unique.casefold())
        yield f"figures/{unique}.{suffix}"


def _charts(result: Result) -> list[tuple[str | None, Chart]]:
    charts: list[tuple[str | None, Chart]] = [(None, chart) for chart in discrepancy_charts(result.models)]
    held = [replace(each.held_out.result, name=each.name) for each in result.models if each.held_out]
    charts += [(None, _held_out(chart)) for chart in discrepancy_charts(held)]
    for model in result.models:
        for chart in (*finding_charts(model), *model.charts, *_of_studies(model)):
            if len(result.models) > 1:
                chart = replace(chart, name=f"{model.name}-{chart.name}", title=f"{chart.title} ({model.name})")
            charts.append((model.name, chart))
        if model.health.problems:
            warning = f"Unreliable: the fit of {model.name} is unsound."
            charts = [
                (owner, replace(each, note=f"{warning} {each.note}") if owner in (None, model.name) else each)
                for owner, each in charts
            ]
    return charts


def _held_out(chart: Chart) -> Chart:
    return replace(chart, name=f"holdout-{chart.name}", title=f"Held out: {chart.title}")


def _of_studies(model: ModelResult) -> Iterator[Chart]:
    yield from map(prior_chart, model.prior_rows)
    if model.held_out:
        yield from map(_held_out, model.held_out.result.charts)
    if model.sensitivity:
        yield sensitivity_chart(model.sensitivity)


def load_figures() -> Any:
    """Workers do this while the configs are being planned, since importing matplotlib is slow."""
    return importlib.import_module("ppc_cli.report.figures")


def _figure(chart: Chart, form: FigureFormat) -> bytes:
    return load_figures().rendered(chart, form)


def _text(write: Callable[[Result], str], result: Result) -> bytes:
    return _encoded(write(result))


def _perform(task: Callable[[], bytes]) -> bytes:
    return task()


def config_files(result: Result, form: FigureFormat | None, workers: Workers) -> dict[str, bytes]:
    """Without a format, there are no figures."""
    charts = _charts(result) if form else []
    form = form or FigureFormat()
    names = list(file_names([chart.name for _, chart in charts], form.kind))
    result = replace(result, models=tuple(replace(model, charts=()) for model in result.models))
    writers = {
        "pointwise.csv": tables.pointwise,
        "statistics.csv": tables.statistics,
        "parameters.csv": tables.parameters,
    }
    tasks = {name: partial(_text, write, result) for name, write in writers.items()}
    tasks |= {name: partial(_figure, chart, form) for name, (_, chart) in zip(names, charts)}
    # The report shows PNG files of the usual size, whatever the files for print are.
    is_usual = form == FigureFormat()
    shown = names if is_usual else [f"shown {name}" for name in names]
    tasks |= {name: partial(_figure, chart, FigureFormat()) for name, (_, chart) in zip(shown, charts)}
    made = dict(zip(tasks, workers.map(_perform, list(tasks.values()), "Drawing" if charts else "")))
    pictures = [
        html.Picture(name, model, f"{chart.title}. {chart.subtitle}", made[own], chart.is_finding)
        for name, own, (model, chart) in zip(names, shown, charts)
    ]
    files = {name: made[name] for name in (*writers, *names)}
    files |= {name: _encoded(text) for name, text in tables.of_studies(result)}
    return files | {
        "pvalues.csv": _encoded(tables.p_values([result])),
        "report.html": _encoded(html.report(result, pictures)),
        "result.json": _encoded(records.dumps(records.result_record(result) | {"figures": names})),
    }


def batch_files(endings: Sequence[Ending]) -> dict[str, bytes]:
    return {
        "index.html": _encoded(html.index(endings)),
        "summary.md": _encoded(markdown.summary(endings)),
        "junit.xml": junit.junit(endings),
        "summary.csv": _encoded(tables.summary(endings)),
    }
