"""Placing the real fit's p-values among those of refits to replicated data (Hjort et al. 2006)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ppc_cli.expr.registry import Tail
from ppc_cli.expr.value import Array
from ppc_cli.stats.adjust import Extremity, extremity
from ppc_cli.stats.pvalues import Stack

# Of alpha. The rest goes to the plain p-value, which resolves gross misses that the refits cannot.
CALIBRATED_SHARE = 0.8
MIN_REFITS = 20


@dataclass(frozen=True)
class Calibrated:
    p_value: Array
    mcse: Array
    extremity: Extremity


@np.errstate(all="ignore")
def calibrate(p_value: Array, mcse: Array, refits: Array, draws: int, tail: Tail) -> Calibrated:
    """`refits` is groups × refits: their p-values, each from `draws` draws."""
    defined = (~np.isnan(refits)).sum(axis=1)
    usable = ~np.isnan(p_value) & (defined >= MIN_REFITS)

    def position(p: Array) -> Array:
        below = (refits < p[:, None]).sum(axis=1) + (refits == p[:, None]).sum(axis=1) / 2
        return np.where(usable, (below + 0.5) / (defined + 1), np.nan)

    calibrated = position(p_value)
    # Two sources of error: the number of refits, and the real p-value's own error, carried through.
    carried = (position(p_value + 2 * mcse) - position(p_value - 2 * mcse)) / 4
    error = np.sqrt(calibrated * (1 - calibrated) / defined + carried**2)
    # Negated, so that a large statistic is a large value, as `tail` expects.
    scores = -ndtri((draws * np.column_stack([p_value, refits]) + 0.5) / (draws + 1))
    return Calibrated(calibrated, error, extremity(Stack.of(scores), usable, tail))


def combine(calibrated: Array, plain: Array) -> Array:
    """One p-value from the two. Without a calibrated one, the plain one stands."""
    split = np.minimum(1, np.minimum(calibrated / CALIBRATED_SHARE, plain / (1 - CALIBRATED_SHARE)))
    return np.where(np.isnan(calibrated), plain, split)
