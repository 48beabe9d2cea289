"""Trying an expression on stand-in parameters, so that a wrong size is found before the fit."""

import math
from collections.abc import Mapping

import numpy as np

from ppc_cli.errors import located
from ppc_cli.expr import Array, Block, Grouping, Source, Term, Value, evaluate_draws
from ppc_cli.plan.python_function import PythonFunction
from ppc_cli.plan.suite import Check, Outcome, Suite, Variable

_MOST_VALUES = 10_000_000


def rehearse(
    term: Term, outcomes: Mapping[str, Outcome], variables: Mapping[str, Variable], by: Grouping | None = None
) -> Array | None:
    """The term's value for the observed data, or None if only a fit can tell its shape."""
    stand_ins = {source: value for source in term.sources() if (value := _stand_in(source, outcomes, variables))}
    subscripts = [subscript for part in term.walk() if part.calls("[") for subscript in part.args[1:]]
    picked_by_fit = any(source.kind not in ("outcome", "observed") for each in subscripts for source in each.sources())
    if picked_by_fit or len(stand_ins) < len(term.sources()):
        return None
    block = Block(1, lambda _, source: stand_ins[source], np.random.default_rng(0) if term.is_random else None)
    return evaluate_draws(term, block, by)[0]


def needs_fit(suite: Suite, check: Check) -> bool:
    """Of a check that is written in Python. It is run to find out."""
    assert isinstance(check.statistic, PythonFunction)
    with located(check.place):
        observed = {name: each.observed for name, each in suite.outcomes.items() if each.observed}
        return check.statistic.rehearse(observed, check.by)


def _stand_in(source: Source, outcomes: Mapping[str, Outcome], variables: Mapping[str, Variable]) -> Value | None:
    if source.kind == "parameter_share":
        return Value.of(0)
    if source.kind != "stan" and (observed := outcomes[source.name].observed) is not None:
        return observed
    variable = variables[source.name]
    shape = tuple(size for size in variable.shape if size is not None and size >= 0)
    if len(shape) < len(variable.shape) or (size := math.prod(shape)) > _MOST_VALUES:
        return None
    return Value.of(np.ones(shape) if variable.is_int else (np.arange(1, size + 1) / (size + 1)).reshape(shape))
