"""A censored value is not known, so in each draw it is one of its own replicates from beyond its limit.

The data that are completed so are compared with replicates that nothing censors.
"""

from functools import partial
from pathlib import Path

import numpy as np

from ppc_cli.engine.store import Field
from ppc_cli.expr import Array
from ppc_cli.plan.suite import Outcome
from ppc_cli.workers import Workers


def complete(outcome: Outcome, replicates: Field, seed: list[int], workers: Workers, path: Path) -> Field:
    assert outcome.censoring
    completed = Field.create(path, replicates.count, replicates.shape)
    known = [each.ravel(order="F") for each in (outcome.values, outcome.censoring.above, outcome.censoring.up_to)]
    workers.map(partial(_complete_slab, replicates, completed, known, seed), replicates.slabs(), small=True)
    return completed


def _complete_slab(replicates: Field, completed: Field, known: list[Array], seed: list[int], slab: range) -> None:
    values, above, up_to = known
    filled = np.tile(values[slab.start : slab.stop], (replicates.count, 1))
    for part, drawn in replicates.pieces(slab):
        rng = np.random.default_rng([*seed, part.start])
        for row in np.flatnonzero(~np.isnan(above[part])):
            beyond = drawn[row][(drawn[row] > above[part][row]) & (drawn[row] <= up_to[part][row])]
            # With no replicate out there, the limit itself is already an extreme value.
            if len(beyond):
                filled[:, part.start - slab.start + row] = rng.choice(beyond, replicates.count)
    completed.write_columns(slab.start, filled)
