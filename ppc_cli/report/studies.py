"""Prior checks, sensitivity and held-out scores in words and records."""

from collections.abc import Iterator, Sequence
from typing import Any

from ppc_cli.errors import listing
from ppc_cli.result import Loo, PriorRow, Sensitivity
from ppc_cli.stats.loo import total_with_error

PRIOR_COLUMNS = ("discrepancy", "rep_lower", "rep_median", "rep_upper", "share", "verdict")
SENSITIVITY_COLUMNS = ("name", "label", "prior", "likelihood", "diagnosis")
_MEANINGS = {
    "strong prior": "{} rest{} on the prior: the data say little about {}. Report that, or justify the prior.",
    "prior-data conflict": "The prior and the data pull {0} different ways. Check the prior's location and scale.",
}


def prior_record(row: PriorRow) -> dict[str, Any]:
    return dict(zip(PRIOR_COLUMNS, (row.name, *row.quantiles, row.share, row.verdict)))


def sensitivity_record(row: Sensitivity) -> dict[str, Any]:
    return {key: getattr(row, key) for key in SENSITIVITY_COLUMNS}


def sensitivity_sentences(rows: Sequence[Sensitivity]) -> Iterator[str]:
    flagged = sorted((each for each in rows if each.diagnosis in _MEANINGS), key=lambda each: -each.prior)
    for diagnosis, sentence in _MEANINGS.items():
        if names := [f"`{each.title}`" for each in flagged if each.diagnosis == diagnosis]:
            yield sentence.format(listing(names, 8), *(("s", "it") if len(names) == 1 else ("", "them")))
    if not flagged:
        yield f"None of the {len(rows):,} estimates is sensitive to the prior."


def elpd_differences(scores: dict[str, Loo]) -> dict[str, tuple[float, float]]:
    """Each model's elpd less the best one's, with its standard error; empty unless all predict the same data."""
    keys = [key for each in scores.values() for key in each.scales]
    common = next((key for key in keys if keys.count(key) == len(scores)), None)
    if len(scores) < 2 or common is None:
        return {}
    alike = {name: each.elpd + each.scales[common] for name, each in scores.items()}
    best = max(alike.values(), key=lambda elpd: elpd.sum())
    return {name: total_with_error(each - best) for name, each in alike.items()}


def are_on_one_scale(scores: dict[str, Loo]) -> bool:
    own = [{key for key, shift in each.scales.items() if not shift.any()} for each in scores.values()]
    return bool(set.intersection(*own))
