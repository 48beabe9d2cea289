"""Whether a program's own replicates follow its likelihood: they are held against twins that are drawn from it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ppc_cli.checks.evidence import Evidence
from ppc_cli.engine.generate import Generator
from ppc_cli.errors import FitError
from ppc_cli.expr import Array
from ppc_cli.plan.suite import Suite
from ppc_cli.workers import Workers

_DRAWS = 400
_MOST_ROWS = 2000
_MOST_VALUES = 1_000_000
_LEAST_Z = 5


def compare_with_twins(
    suite: Suite, generator: Generator, key: str, evidence: Evidence, workers: Workers
) -> Iterator[str]:
    """A note for each outcome whose replicates differ. `key` names the fit."""
    largest = max(evidence.replicates[name].size for name in suite.twins)
    picks = evidence.replicates[next(iter(suite.twins))].spaced(max(min(_DRAWS, _MOST_VALUES // largest), 100))
    try:
        with generator.draws(evidence.draws, key, [picks], workers) as made:
            drawn = replace(evidence, draws=made)
            for name, (term, entries) in suite.twins.items():
                shown = slice(None, None, 1 + len(entries) // _MOST_ROWS)
                own = np.array(
                    [evidence.replicates[name].draw(pick).ravel(order="F")[entries[shown]] for pick in picks]
                )
                twins = np.array([drawn.evaluate(term, draw).ravel(order="F")[shown] for draw in range(len(picks))])
                if difference := _difference(own, twins):
                    outcome = suite.outcomes[name]
                    assert outcome.law
                    yield (
                        f"The replicate `{outcome.replicate.text}` does not follow the program's likelihood, "
                        f"{outcome.law.words}: for some rows it is {difference}. Unless that is meant, as for new "
                        "groups, correct it, or remove it to have ppc draw from the likelihood."
                    )
    except FitError:
        # The program's own replicates may guard against an overflow that plain draws run into.
        return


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
