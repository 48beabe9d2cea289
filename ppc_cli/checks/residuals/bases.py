"""Orthonormal directions among the observations, along which residuals are summed."""

import numpy as np

from ppc_cli.expr import Array
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.plan.suite import Column

_MOST_WAVES = 8
_MOST_LEVELS = 30


def tamed(values: Array) -> Array:
    """Standardised, with far values pulled in so that a few rows cannot decide, and missing ones at the middle."""
    present = np.isfinite(values)
    edge = max(0.01, 1.5 / present.sum())
    pulled = np.clip(values[present], *np.quantile(values[present], [edge, 1 - edge], method="nearest"))
    pulled = pulled if np.ptp(pulled) else values[present]
    result = np.zeros(len(values))
    result[present] = (pulled - pulled.mean()) / (pulled.std() or 1)
    return result


def straight(column: Column) -> Array:
    """Observations × the contrasts of a factor, or the one straight line of a number."""
    if not column.levels:
        return tamed(column.scaled)[:, None]
    counts = np.bincount(column.values[np.isfinite(column.values)].astype(int))
    common = np.argsort(-counts, kind="stable")[1:_MOST_LEVELS]
    contrasts = (column.values[:, None] == common).astype(float)
    return np.where(np.isfinite(column.values)[:, None], contrasts - counts[common] / counts.sum(), 0)


def bends(column: Column) -> Array:
    """A parabola first, and then ever shorter waves in the column's ranks."""
    present = np.isfinite(column.values)
    levels = Levels.of(column.values[present])
    ranks = ((levels.starts + levels.counts / 2) / present.sum())[levels.codes]
    waves = np.arange(2, min(_MOST_WAVES, present.sum() // 12 + 2, len(levels.values) - 1) + 1)
    curves = np.column_stack([np.square(tamed(column.scaled))[present], np.cos(np.pi * np.outer(ranks, waves[1:]))])
    result = np.zeros((len(present), curves.shape[1]))
    result[present] = curves - curves.mean(axis=0)
    return result


def spanning(columns: Array) -> Array:
    """An orthonormal basis of the columns."""
    lengths = np.linalg.norm(columns, axis=0)
    basis, sizes, _ = np.linalg.svd(columns[:, lengths > 0] / lengths[lengths > 0], full_matrices=False)
    return basis[:, sizes > 1e-9]


def beyond(known: Array, candidates: Array) -> Array:
    """Orthonormal directions, in the candidates' order, of what they add to the orthonormal columns `known`."""
    lengths = np.linalg.norm(candidates, axis=0)
    rest = candidates - known @ (known.T @ candidates)
    found: list[Array] = []
    for column, length in zip(rest.T, lengths):
        for earlier in found:
            column = column - earlier * (earlier @ column)
        # What is left of a nearly known direction lies in a few rows.
        if (left := np.linalg.norm(column)) > 0.15 * length:
            found.append(column / left)
    return np.array(found).T.reshape(len(candidates), len(found))
