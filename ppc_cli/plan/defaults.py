"""The checks that run when a config lists none. They test what a model does not fit by construction."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ppc_cli.data.binding import column_names
from ppc_cli.expr import Term, Value, parse
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.plan.discrepancies import natural_tail
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.outcomes import aliases_of
from ppc_cli.plan.suite import Check, Outcome
from ppc_cli.result import Kind

DEFAULTS: dict[Kind, dict[str, str]] = {
    "continuous": {
        "min": "min(y)",
        "max": "max(y)",
        "spread": "iqr(y)",
        "skew": "skewness(residuals(y))",
        "tails": "kurtosis(residuals(y))",
        "uniformity": "uniformity(y)",
    },
    "count": {
        "zeros": "zeros(y)",
        "zero_inflation": "zero_inflation(y)",
        "dispersion": "overdispersion(y)",
        "spread": "sd(y)",
        "max": "max(y)",
        "uniformity": "uniformity(y)",
    },
    "binary": {"dispersion": "overdispersion(y)"},
    "categorical": {"dispersion": "overdispersion(y)", "uniformity": "uniformity(y)"},
}
_MOST_PREDICTORS = 20
_MOST_CATEGORIES = 50


def default_checks(names: FitNames) -> Iterator[Check]:
    for outcome in names.outcomes.values():
        if outcome.observed is None:
            yield Check(outcome.name, outcome.name, outcome.place, names.outcome(outcome))
            continue
        predictors = dict(_predictors(outcome, names))
        for kind in outcome.possible_kinds():
            for name, text in DEFAULTS[kind].items():
                yield _check(name, {"": text}, outcome, kind, {}, names)
            if kind == "categorical":
                levels = range(1, min(int(outcome.values.max()), _MOST_CATEGORIES) + 1)
                shares = {outcome.observed.spell(level): f"mean(y == {level})" for level in levels}
                yield _check("share", shares, outcome, kind, {}, names)
            if curves := _curves(outcome, predictors, names):
                terms = {f"x{j}": term for j, term in enumerate(predictors.values())}
                yield _check("curvature", curves, outcome, kind, terms, names)


def _check(
    name: str, texts: Mapping[str, str], outcome: Outcome, kind: Kind, terms: Mapping[str, Term], names: FitNames
) -> Check:
    """`texts` has the statistic under "", or the elements of a vector under their names."""
    text = texts.get("") or f"c({', '.join(texts.values())})"
    statistic = names.with_names({"y": names.outcome(outcome), **terms}).compile(parse(text))
    return Check(
        f"{name}({outcome.name})" if len(names.outcomes) > 1 else name,
        texts.get("") or {"share": "mean(y == level)", "curvature": "curvature(y, predictor)"}[name],
        outcome.place,
        statistic,
        tail=natural_tail(statistic),
        elements=() if "" in texts else tuple(texts),
        default_for=(outcome.name, kind),
    )


def _curves(outcome: Outcome, predictors: Mapping[str, Term], names: FitNames) -> dict[str, str]:
    varied = [
        (name, f"curvature(y, x{j})")
        for j, (name, term) in enumerate(predictors.items())
        if len(np.unique(term.constant.data)) > 3
    ]
    shapes = [each.shape for each in names.variables.values() if each.role == "parameter"]
    count = sum(math.prod(math.inf if size is None else size for size in shape) for shape in shapes)
    # With many parameters, fitted values share noise with the data, which would pass for a curve.
    is_safe = len(predictors) > 1 and 0 < count**2 <= outcome.values.size
    return dict(varied[:_MOST_PREDICTORS]) | ({"fitted": "curvature(y, fitted(y))"} if is_safe else {})


def _predictors(outcome: Outcome, names: FitNames) -> Iterator[tuple[str, Term]]:
    """The columns of the real-valued inputs that line up with the outcome and do not derive from one."""
    assert outcome.observed is not None
    tainted = {name for each in names.outcomes.values() for name in (*each.aliases, *each.raw_columns)}
    outcome_inputs = {each.input for each in names.outcomes.values()}
    for name, given in names.inputs.items():
        value = given.value and names.along_outcome(Term(name, value=given.value), name).value
        if value is None or name in outcome_inputs or given.raw.dtype.kind != "f" or len(value.shape) > 2:
            continue
        lines_up = value.shape[:1] == outcome.observed.shape != () and np.array_equal(value.rows, outcome.observed.rows)  # type: ignore[arg-type]
        if not lines_up or (given.term and any(aliases_of(part) & tainted for part in given.term.walk())):
            continue
        columns = value.numbers[0].reshape(value.shape[0], -1 if value.size else 0).T
        is_named = given.term is not None and len(column_names(given.term)) == len(columns)
        labels = (
            column_names(given.term) if is_named and given.term else [f"{name}[{j + 1}]" for j in range(len(columns))]
        )
        for label, column in zip([name] if len(value.shape) == 1 and not is_named else labels, columns):
            # A copy of the outcome under another name, as some programs take it, is no predictor.
            if np.isfinite(column).all() and np.ptp(column) > 0 and not _orders_like(column, outcome.values):
                yield label, Term(label, value=Value.of(np.ascontiguousarray(column)))


def _orders_like(column: np.ndarray, values: np.ndarray) -> bool:
    return len(values) > 20 and np.array_equal(Levels.of(column).codes, Levels.of(values).codes)
