"""A result → the contents of its files."""

import importlib
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ppc_cli.chart import Chart
from ppc_cli.charts.findings import finding_charts
from ppc_cli.charts.statistics import discrepancy_charts
from ppc_cli.report import html, junit, markdown, records, tables
from ppc_cli.result import Ending, Result
from ppc_cli.workers import Workers

_LONGEST_STEM = 60
_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def file_names(names: Sequence[str]) -> Iterator[str]:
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
        yield f"figures/{unique}.png"


def _charts(result: Result) -> list[tuple[str | None, Chart]]:
    charts: list[tuple[str | None, Chart]] = [(None, chart) for chart in discrepancy_charts(result.models)]
    for model in result.models:
        for chart in (*finding_charts(model), *model.charts):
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


def load_figures() -> Any:
    """Workers do this while the configs are being planned, since importing matplotlib is slow."""
    return importlib.import_module("ppc_cli.report.figures")


def _png(chart: Chart) -> bytes:
    return load_figures().png(chart)


def _text(write: Callable[[Result], str], result: Result) -> bytes:
    return _encoded(write(result))


def _perform(task: Callable[[], bytes]) -> bytes:
    return task()


def config_files(result: Result, plots: bool, workers: Workers) -> dict[str, bytes]:
    charts = _charts(result) if plots else []
    names = list(file_names([chart.name for _, chart in charts]))
    result = replace(result, models=tuple(replace(model, charts=()) for model in result.models))
    writers = {
        "pointwise.csv": tables.pointwise,
        "statistics.csv": tables.statistics,
        "parameters.csv": tables.parameters,
    }
    tasks = {name: partial(_text, write, result) for name, write in writers.items()}
    tasks |= {name: partial(_png, chart) for name, (_, chart) in zip(names, charts)}
    files = dict(zip(tasks, workers.map(_perform, list(tasks.values()), "Drawing" if plots else "")))
    pictures = [
        html.Picture(name, model, f"{chart.title}. {chart.subtitle}", files[name], chart.is_finding)
        for name, (model, chart) in zip(names, charts)
    ]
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
