"""report.html and index.html. Each is one file, with no script and nothing fetched."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import yaml

from ppc_cli.progress import printable
from ppc_cli.report import views, wording
from ppc_cli.result import STATUS_NAMES, Ending, Result

_MOST_ROWS = 60


@dataclass(frozen=True)
class Picture:
    file: str
    model: str | None  # None for a discrepancy, whose figure shows all models
    description: str
    png: bytes
    is_finding: bool = False

    @property
    def source(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@cache
def template(name: str) -> Any:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    options = {"autoescape": True, "trim_blocks": True, "lstrip_blocks": True, "undefined": jinja2.StrictUndefined}
    environment = jinja2.Environment(loader=loader, **options)  # type: ignore[arg-type]
    environment.filters["code_spans"] = partial(re.split, "`([^`]+)`")
    return environment.get_template(name)


def _flattened(facts: Any, prefix: str = "") -> list[tuple[str, str]]:
    if not isinstance(facts, dict):
        return [] if facts is None else [(prefix, str(facts))]
    return [pair for key, value in facts.items() for pair in _flattened(value, f"{prefix} {key}".strip())]


def report(result: Result, pictures: Sequence[Picture]) -> str:
    has_rivals = len(result.models) > 1
    reproduce = {key: value for key, value in result.provenance.items() if key != "config"}
    return template("report.html").render(
        title=printable(result.config),
        status=STATUS_NAMES[result.status],
        headline=wording.headline(result),
        result=result,
        has_rivals=has_rivals,
        comparisons=[views.side_by_side(result, _MOST_ROWS), views.estimates_side_by_side(result, True)]
        if has_rivals
        else [],
        pictures=pictures,
        models=[
            {
                "name": model.name,
                "problems": [*model.health.problems, *map(wording.undefined_gate, model.undefined_gates)],
                "findings": [(each, wording.finding(each)) for each in model.findings[:_MOST_ROWS]],
                "all_checks": views.checks(model, _MOST_ROWS, is_folded=False),
                "checks": views.checks(model, _MOST_ROWS),
                "priors": model.priors,
                "studies": list(views.of_studies(model, _MOST_ROWS)),
                "remarks": list(views.remarks(model, result.alpha)),
                "estimates": views.estimates("", [*views.main_parameters(model), *views.quantities(model)], _MOST_ROWS),
            }
            for model in result.models
        ],
        facts=_flattened(reproduce | {model.name: dict(model.provenance) for model in result.models}),
        config=yaml.dump(dict(result.provenance["config"]), sort_keys=False, allow_unicode=True, width=200),
    )


def index(endings: Sequence[Ending]) -> str:
    worst_first = sorted(endings, key=lambda ending: -ending.status)
    return template("index.html").render(
        title="Posterior predictive checks",
        status=worst_first[0].status_name if endings else "pass",
        headline=wording.tally(endings),
        correction=wording.batch_correction(endings),
        rows=list(wording.summary_rows(worst_first)),
    )
