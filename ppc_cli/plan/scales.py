"""The scales on which an outcome's density can be stated, so that elpd compares `y` with `log(y)`."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from ppc_cli.cache import digest
from ppc_cli.data.binding import Input
from ppc_cli.expr import Array, Term, Value, parse
from ppc_cli.plan.names import GivenNames
from ppc_cli.plan.suite import Outcome

_SLOPES: dict[str, Callable[[Array], Array]] = {
    "log": lambda y: 1 / y,
    "log2": lambda y: 1 / (y * np.log(2)),
    "log10": lambda y: 1 / (y * np.log(10)),
    "log1p": lambda y: 1 / (1 + y),
    "logit": lambda y: 1 / (y * (1 - y)),
    "sqrt": lambda y: 0.5 / np.sqrt(y),
    "exp": np.exp,
}


def _key(values: Array) -> str:
    """Single precision, since undoing a function moves the last digits."""
    return digest((values.astype(np.float32) + 0).tobytes())


def scales_of_all(outcomes: Iterable[Outcome], inputs: Mapping[str, Input], is_added: bool) -> dict[str, Array]:
    every = [_scales_of(each, inputs, is_added) for each in outcomes if each.observed]
    if len(every) == 1:
        return every[0]
    own = [(key, shift.tobytes()) for each in every for key, shift in list(each.items())[:1]]
    return {digest(own): np.zeros(())}


def for_entries(scales: Mapping[str, Array], count: int) -> dict[str, Array]:
    """For a `log_lik` of this size. Unless it has an entry for each value, only its own scale serves."""
    return {
        digest(key, count): shift.ravel() if shift.size == count else np.zeros(count)
        for key, shift in scales.items()
        if shift.size == count or not shift.any()
    }


@np.errstate(all="ignore")
def _scales_of(outcome: Outcome, inputs: Mapping[str, Input], is_added: bool) -> dict[str, Array]:
    """Some data that the outcome is a function of → what turns each log density into one of those data.

    `is_added` says that ppc wrote `log_lik`, which is then on the scale that the program scores.
    """
    values, law = outcome.values, outcome.law
    shift = np.zeros(values.shape)
    if law and law.scale and is_added:
        if (slope := _SLOPES.get(law.scale.removesuffix("(y)"))) is None:
            return {digest(law.scale, _key(values)): shift}
        shift = np.log(slope(values))
    found = {_key(values): shift}
    source = outcome.input
    if law and law.undo and law.undone_function:
        given = GivenNames({"y": Term("y", value=Value.of(values))})
        values, source = given.compile(parse(law.undo)).constant.numbers[0], law.made_from[0]
        found[_key(values)] = shift = shift + np.log(_SLOPES[law.undone_function](values))
    term = inputs[source].term if source and outcome.kind() == "continuous" else None
    while term and term.constant.shape == shift.shape and (step := _step(term.bare)):
        term, own = step
        found[_key(term.constant.numbers[0])] = shift = shift + np.log(own)
    # A censored value has a probability, which no change of scale alters.
    is_exact = np.isnan(outcome.censoring.above) if outcome.censoring else np.array(True)
    return {key: np.where(is_exact, each, 0) for key, each in found.items() if np.isfinite(each).all()}


def _step(term: Term) -> tuple[Term, Array] | None:
    """The one vector that the term is a function of, and the slope of that function."""
    vectors = [each for each in term.args if each.constant.shape]
    if len(vectors) != 1 or term.function is None or vectors[0].constant.is_text:
        return None
    inner, outer = vectors[0].constant.numbers[0], term.constant.numbers[0]
    if term.function.name in _SLOPES and len(term.args) == 1:
        return vectors[0], _SLOPES[term.function.name](inner)
    is_linear = inner.shape == outer.shape and abs(np.corrcoef(inner.ravel(), outer.ravel())[0, 1]) > 1 - 1e-12
    return (vectors[0], np.full(inner.shape, outer.std() / inner.std())) if is_linear else None
