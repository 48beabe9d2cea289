"""Whether a program's own replicates follow its likelihood: they are held against twins that are drawn from it."""

from collections.abc import Iterator

import numpy as np

from ppc_cli.checks.evidence import Evidence
from ppc_cli.expr import Array
from ppc_cli.plan.suite import Suite

_MOST_ROWS = 2000
_MOST_DRAWS = 400
_LEAST_Z = 5


def compare_with_twins(suite: Suite, details: Evidence) -> Iterator[str]:
    """A note for each outcome whose replicates differ."""
    for name, (term, entries) in suite.twins.items():
        shown, field = slice(None, None, 1 + len(entries) // _MOST_ROWS), details.replicates[name]
        draws = field.spaced(_MOST_DRAWS)
        own = np.array([field.draw(draw).ravel(order="F")[entries[shown]] for draw in draws])
        twins = np.array([details.evaluate(term, draw).ravel(order="F")[shown] for draw in draws])
        outcome = suite.outcomes[name]
        if outcome.law and (difference := _difference(own, twins)):
            yield (
                f"The replicate `{outcome.replicate.text}` does not follow the program's likelihood, "
                f"{outcome.law.words}: for some rows it is {difference}. Unless that is meant, as for new "
                "groups, correct it, or remove it to have ppc draw from the likelihood."
            )


def _difference(own: Array, twins: Array) -> str | None:
    """For draws × rows. If the two are alike given each draw, their differences are symmetric about zero."""
    middle = np.median(np.concatenate([own, twins]), axis=0)
    for words, gaps in (
        ("too high or too low", own - twins),
        ("too wide or too narrow", abs(own - middle) - abs(twins - middle)),
    ):
        signs = np.nan_to_num(np.sign(gaps))
        # Half of the draws say which way each row leans, and the other half whether it is so.
        agreement = signs[1::2] @ signs[::2].mean(axis=0)
        overall = signs.sum(axis=1)
        if any(abs(each.sum()) > _LEAST_Z * np.linalg.norm(each) for each in (agreement, overall)):
            return words
    return None
