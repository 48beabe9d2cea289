"""Comparing T(y) with T(y_rep). docs/reading-results.md explains the rules for ties and undefined values."""

from dataclasses import dataclass

import numpy as np

from ppc_cli.expr.functions.summaries import quantiles
from ppc_cli.expr.value import Array
from ppc_cli.stats.health import ess_mean

MIN_DEFINED = 100
_RELATIVE, _OF_SPREAD, _ROUNDING = 5e-10, 1e-5, 1e-14


@dataclass(frozen=True)
class Stack:
    """Checks × (1 + draws): the observed value first, then what it is compared with."""

    values: Array
    tolerance: Array

    @classmethod
    def of(cls, values: Array) -> "Stack":
        return cls(values, _tolerance(values, values))

    @classmethod
    @np.errstate(all="ignore")
    def compare(cls, observed: Array, replicated: Array) -> "Stack":
        """`observed` has one column, or one a draw for a realized discrepancy."""
        if observed.shape[1] == 1:
            return cls.of(np.hstack([observed, replicated]))
        differences = np.where(observed == replicated, 0, replicated - observed)
        magnitudes = np.maximum(np.abs(observed), np.abs(replicated))
        differences[np.abs(differences) <= _tolerance(magnitudes, differences)] = 0
        values = np.hstack([np.zeros((len(observed), 1)), differences])
        return cls(values, np.zeros_like(values))

    @np.errstate(all="ignore")
    def tails(self) -> tuple[Array, Array, Array]:
        """For each draw: is it defined, is it at or above the observed value, is it at or below."""
        observed, tolerance, draws = self.values[:, :1], self.tolerance[:, :1], self.values[:, 1:]
        defined = ~np.isnan(draws) & ~np.isnan(observed)
        return defined, draws >= observed - tolerance, draws <= observed + tolerance

    @np.errstate(all="ignore")
    def p_values(self) -> Array:
        defined, at_or_above, at_or_below = (flags.sum(axis=1) for flags in self.tails())
        return (at_or_above + defined - at_or_below) / (2 * defined)


def defined_quantiles(rows: Array, *probabilities: float) -> Array:
    """Probabilities × rows, leaving out NaN."""
    ordered = np.sort(rows, axis=1)
    result = quantiles(ordered, *probabilities)
    for row in np.flatnonzero(np.isnan(ordered[:, -1])):
        result[:, row] = quantiles(ordered[row : row + 1, ~np.isnan(ordered[row])], *probabilities)[:, 0]
    return result


@np.errstate(all="ignore")
def tie_tolerance(values: Array, spread: Array, typical: Array) -> Array:
    """How far a number may be from each value and still tie with it: rounding error, not real spread."""
    floor = _ROUNDING * np.nan_to_num(typical, posinf=0)
    cap = np.where(spread > floor, _OF_SPREAD * spread, np.inf)
    return np.where(np.isfinite(values), np.minimum(_RELATIVE * np.abs(values), cap) + floor, 0)


def _tolerance(sizes: Array, spread_of: Array) -> Array:
    low, high = defined_quantiles(np.where(np.isfinite(spread_of), spread_of, np.nan), 0.05, 0.95)
    (typical,) = defined_quantiles(np.where(np.isfinite(sizes), np.abs(sizes), np.nan), 0.5)
    return tie_tolerance(sizes, (high - low)[:, None], typical[:, None])


def _defined_mean(rows: Array) -> Array:
    defined = ~np.isnan(rows)
    return np.where(defined, rows, 0).sum(axis=1) / defined.sum(axis=1)


@np.errstate(all="ignore")
def summarise(stack: Stack, observed: Array, replicated: Array, chains: int) -> dict[str, Array]:
    """The columns of pvalues.csv that need no other check, and the effective sample size of T."""
    defined, at_or_above, at_or_below = stack.tails()
    used = defined.sum(axis=1)
    usable = used >= MIN_DEFINED
    p_value = stack.p_values()
    # An undefined draw stands in as the mean, which keeps the chains in step for the autocorrelation.
    indicator = np.where(defined, (1.0 + at_or_above - at_or_below) / 2, p_value[:, None])
    by_chain = (len(indicator), chains, -1)
    error = indicator.std(axis=1) / np.sqrt(ess_mean(indicator.reshape(by_chain))) * defined.shape[1] / used

    differences = stack.values[:, 1:] - stack.values[:, :1]
    miss = _defined_mean(differences)
    spread = np.sqrt(_defined_mean(np.square(differences - miss[:, None])) * used / (used - 1))
    varies = spread > stack.tolerance.max(axis=1)
    lower, median, upper = defined_quantiles(replicated, 0.025, 0.5, 0.975)
    p_values = {
        "z": np.where(varies, 0 - miss / spread, np.nan),
        "p_value": p_value,
        "p_ge": at_or_above.sum(axis=1) / used,
        "p_le": at_or_below.sum(axis=1) / used,
        "mcse": np.where(np.ptp(indicator, axis=1) > 0, error, 0),
        "ess": np.where(varies, ess_mean((replicated > median[:, None]).reshape(by_chain)), np.nan),
    }
    if observed.shape[1] > 1:
        p_values |= zip(("d_lower", "d_median", "d_upper"), defined_quantiles(differences, 0.025, 0.5, 0.975))
    return {
        "observed": _defined_mean(observed),
        "rep_mean": _defined_mean(replicated),
        "rep_lower": lower,
        "rep_median": median,
        "rep_upper": upper,
        "draws": used,
        "undefined": defined.shape[1] - used,
        **{name: np.where(usable, column, np.nan) for name, column in p_values.items()},
    }
