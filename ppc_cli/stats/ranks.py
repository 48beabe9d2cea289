"""Ranks with ties, along the last axis of a matrix."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from ppc_cli.expr.value import Array


def tie_runs(ordered: Array) -> tuple[Array, Array]:
    """For each entry of sorted rows, the number of entries below it, and at or below it."""
    count = ordered.shape[1]
    position = np.arange(count, dtype=np.int32)
    rises = ordered[:, 1:] != ordered[:, :-1]
    if rises.all():
        return np.broadcast_to(position, ordered.shape), np.broadcast_to(position + 1, ordered.shape)
    below = np.zeros(ordered.shape, np.int32)
    below[:, 1:] = rises * position[1:]
    through = np.full(ordered.shape, count, np.int32)
    through[:, :-1] = np.where(rises, position[1:], count)
    return np.maximum.accumulate(below, axis=1), np.minimum.accumulate(through[:, ::-1], axis=1)[:, ::-1]


def unsort(ordered: Array, order: Array) -> Array:
    result = np.empty(order.shape, ordered.dtype)
    # Row by row is twice as fast as put_along_axis.
    for target, positions, values in zip(result, order, ordered):
        target[positions] = values
    return result


@lru_cache(8)
def _blom_scores(count: int) -> Array:
    """The normal scores of the ranks 1, 1.5, 2, ..., count."""
    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def normal_scores(rows: Array) -> Array:
    """Each entry's normal score within its row. Ties share their mean rank."""
    order = np.argsort(rows, axis=1)
    below, through = tie_runs(np.sort(rows, axis=1))
    return unsort(_blom_scores(rows.shape[1])[below + through - 1], order)
