"""A first family for an outcome. The checks then say whether it needs another."""

import numpy as np

from ppc_cli.data.names import DataNames
from ppc_cli.errors import InputError
from ppc_cli.expr.functions.summaries import centred
from ppc_cli.model.library.formula import Formula

_MOST_GRADES = 7
_SKEWED = 0.7


def suggest_family(formula: Formula, names: DataNames) -> tuple[str, str]:
    """The family, and why."""
    said = formula.response()
    value = names.compile(said["y"]).constant
    values = value.data[0][~value.missing[0]] if value.missing is not None else value.data[0]
    distinct = np.unique(values)
    if len(distinct) < 2:
        raise InputError(f"`{said['y'].text}` does not vary, so there is nothing to model.")
    if "trials" in said:
        return "binomial", "successes in trials"
    if "se" in said or formula.terms.special("ar"):
        return "linear", "errors that are known, or follow each other"
    if value.is_text or (value.levels and not value.is_date):
        if len(distinct) == 2:
            return "logistic", "two labels"
        return (
            ("ordinal", "labels in a given order")
            if value.levels
            else ("categorical", "labels; if they have an order, use ordinal")
        )
    values, is_whole = values.astype(float), not (distinct.astype(float) % 1).any()
    if "cens" in said and distinct[0] > 0:
        return "weibull", "censored times"
    if distinct.tolist() == [0, 1]:
        return "logistic", "0 and 1"
    if is_whole and distinct[0] == 1 and distinct[-1] == len(distinct) <= _MOST_GRADES:
        return "ordinal", "a few grades from 1; if they are counts, use poisson"
    if is_whole and 0 <= distinct[0] <= 2:
        return "poisson", "counts"
    if distinct[0] > 0 and distinct[-1] < 1:
        return "beta", "shares between 0 and 1"
    if distinct[0] == 0 and np.mean(values == 0) > 0.05:
        return "hurdle_lognormal", "zeros among positive values"
    if distinct[0] > 0 and np.mean(centred(values[None]) ** 3) > _SKEWED * values.std() ** 3:
        return "lognormal", "positive, and skewed to the right"
    return "linear", "continuous"
