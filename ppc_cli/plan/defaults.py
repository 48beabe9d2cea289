"""The default checks where there are no residuals of each draw, as with draws alone.

They compare residuals from the posterior predictive distribution. A fit pulls those of the data towards zero and not
those of the replicates, by more the more parameters it has, so only too much structure is a sign of misfit.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from ppc_cli.expr import Term, Value, parse
from ppc_cli.expr.registry import Tail
from ppc_cli.plan.inspection import is_grouping
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.suite import Check, Column, Inspection, Outcome
from ppc_cli.result import Cause, Kind, Topic

# The names of the checks of each draw's residuals, which take the place of these.
RESIDUAL_CHECKS = (
    *("level", "dispersion", "skew", "tails", "zeros", "curve", "interaction", "offset", "unequal_variance"),
    *("varying_slopes", "odd_group", "group_confounding", "autocorrelation"),
)
_DISPERSION: tuple[str, Tail, Cause] = ("overdispersion(y)", "upper", "overdispersion")
_BY_KIND: dict[Kind, dict[str, tuple[str, Tail, Cause]]] = {
    "continuous": {
        "min": ("min(y)", "lower", "tails"),
        "max": ("max(y)", "upper", "tails"),
        "skew": ("mean(residuals(y) ^ 3)", "both", "skew"),
        # Quantile residuals end at the farthest replicate, so a narrow middle would cancel far values.
        "tails": ("mean(pearson(y) ^ 4)", "upper", "tails"),
    },
    "count": {
        "zeros": ("zero_inflation(y)", "upper", "zeros"),
        "dispersion": _DISPERSION,
        "max": ("max(y)", "upper", "overdispersion"),
    },
    "binary": {"dispersion": _DISPERSION},
    "categorical": {"dispersion": _DISPERSION},
}
# A fit has not seen held-out rows, so their level and dispersion can miss in either direction.
HELD_OUT_CHECKS: dict[str, tuple[str, Tail, Cause]] = {
    "level": ("mean(pearson(y))", "both", "other"),
    "dispersion": ("mean(pearson(y) ^ 2)", "both", "overdispersion"),
    "overfitting": ("sd(y)", "lower", "other"),
}
_MOST_COLUMNS = 20
_MOST_CATEGORIES = 50
Statistics = dict[str, tuple[str, tuple[Column, ...]]]  # an element's name → its text, and the columns a, b, ... in it


def default_checks(outcome: Outcome, inspection: Inspection | None, names: FitNames) -> Iterator[Check]:
    if outcome.observed is None or inspection is None:
        yield Check(outcome.name, outcome.name, outcome.place, names.outcome(outcome))
        return
    for kind in outcome.possible_kinds():
        for name, (text, tail, cause) in _BY_KIND[kind].items():
            yield _check(name, {"": (text, ())}, tail, cause, outcome, kind, names)
        if kind == "categorical":
            levels = range(1, min(int(outcome.values.max()), _MOST_CATEGORIES) + 1)
            shares: Statistics = {outcome.observed.spell(level): (f"mean(y == {level})", ()) for level in levels}
            yield _check("share", shares, "both", "other", outcome, kind, names)
        for name, (cause, statistics) in _against_columns(inspection).items():
            if statistics:
                yield _check(name, statistics, "upper", cause, outcome, kind, names)


def held_out_checks(outcome: Outcome, inspection: Inspection, names: FitNames) -> Iterator[Check]:
    for kind in outcome.possible_kinds():
        for name, (text, tail, cause) in HELD_OUT_CHECKS.items():
            if name != "overfitting" or kind in ("continuous", "count"):
                yield _check(name, {"": (text, ())}, tail, cause, outcome, kind, names)
    own = {check_name(name, outcome, names.outcomes) for name in HELD_OUT_CHECKS}
    yield from (each for each in default_checks(outcome, inspection, names) if not (each.is_lead or each.name in own))


def _against_columns(inspection: Inspection) -> dict[str, tuple[Cause, Statistics]]:
    def varied(columns: tuple[Column, ...], least: int) -> list[Column]:
        numeric = [each for each in columns if not each.levels and np.isfinite(each.values).all()]
        return [each for each in numeric if len(np.unique(each.values)) >= least][:_MOST_COLUMNS]

    groups = [each for each in inspection.unused if is_grouping(each) and np.isfinite(each.values).all()]
    omitted: Statistics = {each.label: ("trend(y, a)", (each,)) for each in varied(inspection.unused, 3)}
    omitted |= {each.label: ("group_differences(y, a)", (each,)) for each in groups[:_MOST_COLUMNS]}
    serial: Statistics = {
        each.time.label: (f"temporal_autocorr(y, a{', b' if each.series else ''})", each.columns)
        for each in inspection.unused_timelines
        if np.isfinite(each.time.values).all()
    }
    serial |= {f"{a.label}, {b.label}": ("spatial_autocorr(y, a, b)", (a, b)) for a, b in inspection.coordinates}
    return {
        "curve": ("curve", {each.label: ("curvature(y, a)", (each,)) for each in varied(inspection.predictors, 3)}),
        "unused": ("omitted_column", omitted),
        "unused_order": ("autocorrelation", serial),
    }


def _check(
    name: str,
    statistics: Mapping[str, tuple[str, tuple[Column, ...]]],
    tail: Tail,
    cause: Cause,
    outcome: Outcome,
    kind: Kind,
    names: FitNames,
) -> Check:
    """`statistics` has the one statistic under "", or the elements of a vector under their names."""
    terms = {}
    for position, (text, columns) in enumerate(statistics.values()):
        given = {key: Term(each.label, value=Value.of(each.values)) for key, each in zip("ab", columns)}
        terms[f"t{position}"] = names.with_names({"y": names.outcome(outcome), **given}).compile(parse(text))
    is_single = "" in statistics
    statistic = terms["t0"] if is_single else names.with_names(terms).compile(parse(f"c({', '.join(terms)})"))
    return Check(
        name=check_name(name, outcome, names.outcomes),
        text=statistics[""][0] if is_single else name,
        place=outcome.place,
        statistic=statistic,
        tail=tail,
        elements=() if is_single else tuple(statistics),
        default_for=(outcome.name, kind),
        topics=tuple(
            Topic(cause, outcome.name, tuple(each.label for each in columns)) for _, columns in statistics.values()
        ),
        is_lead=name.startswith("unused"),
        label=names.label_of(statistics[""][0], statistic) if is_single else name,
    )


def check_name(name: str, outcome: Outcome, outcomes: Mapping[str, Outcome]) -> str:
    return f"{name}({outcome.name})" if len(outcomes) > 1 else name
