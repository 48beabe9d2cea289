"""Each row's distribution, given some draws of the parameters."""

from collections.abc import Mapping

import numpy as np

from ppc_cli.expr import Array
from ppc_cli.model.library.families import Family
from ppc_cli.model.library.notation import parsed, value_of

_LEAST_TAIL = 1e-16
_SMALLEST = np.finfo(float).tiny


class RowLaw:
    """`values` has draws × rows, or what spreads to that, for the data and each name in the family's law."""

    def __init__(self, family: Family, values: Mapping[str, Array]) -> None:
        known = dict(values)
        for name, text in family.where.items():
            known[name] = value_of(parsed(text), known)
        assert family.distribution.sampler
        self._family, self._sampler, self._known = family, family.distribution.sampler, known
        self._args = [value_of(arg, known) for arg in parsed(family.law).args]
        self._is_discrete, self._zero = family.distribution.is_discrete, known.get("zero_prob", np.zeros(1))
        self._is_truncated = family.zeros == "hurdle" and self._is_discrete

    def log_likelihood(self) -> Array:
        y = self._known["y"]
        found = self._sampler.log_density(y, *self._args)
        if "censored" in self._known:
            tail = 1 - self._sampler.cdf(np.maximum(y - 1, 0) if self._is_discrete else y, *self._args)
            found = np.where(self._known["censored"], np.log(np.maximum(tail, _LEAST_TAIL)), found)
        if not self._family.zeros:
            return found
        found = found + np.log1p(-self._zero)
        if self._is_truncated:
            found = found - np.log(self._chance_of_positive())
        at_zero = np.log(self._zero)
        return np.where(y == 0, np.logaddexp(at_zero, found) if self._family.zeros == "inflated" else at_zero, found)

    def _chance_of_positive(self) -> Array:
        return -np.expm1(self._sampler.log_density(0, *self._args))

    def up_to(self, value: Array) -> Array:
        if not self._is_discrete and not self._family.zeros:
            return self._sampler.cdf(value, *self._args)
        share = self._sampler.cdf(np.maximum(value, 0), *self._args)
        if self._is_truncated:
            share = np.where(value < 1, 0, 1 - (1 - share) / self._chance_of_positive()).clip(0, 1)
        return np.where(value < 0, 0, self._zero + (1 - self._zero) * share)

    def pit(self, rng: np.random.Generator) -> Array:
        """Ties are broken at random. A censored value gets the chance of being below its limit."""
        y = self._known["y"]
        high = self.up_to(y)
        if not (self._is_discrete or self._family.zeros):
            return high
        low = self.up_to(y - 1) if self._is_discrete else np.where(y == 0, 0, high)
        return low + np.where(self._known.get("censored", 0), 0, rng.random(high.shape)) * (high - low)

    def draw(self, rng: np.random.Generator, size: tuple[int, int]) -> Array:
        drawn = np.asarray(self._sampler.draw(rng, size, *self._args), dtype=float)
        if self._family.support in ("positive", "share"):
            # Rounding must not leave the support.
            drawn = drawn.clip(_SMALLEST, np.nextafter(1, 0) if self._family.support == "share" else None)
        if self._is_truncated and (is_zero := drawn == 0).any():
            drawn[is_zero] = self._positive(rng, [np.broadcast_to(arg, size)[is_zero] for arg in self._args])
        return np.where(rng.random(size) < self._zero, 0, drawn) if self._family.zeros else drawn

    def _positive(self, rng: np.random.Generator, args: list[Array]) -> Array:
        """Counts above 0, by doubling and then halving on the distribution function."""
        tail = -np.expm1(self._sampler.log_density(0, *args)) * rng.random(len(args[0]))
        low, high, open_ = np.zeros(len(tail)), np.full(len(tail), np.inf), np.arange(len(tail))
        while len(open_):
            trial = np.where(np.isinf(high[open_]), 2 * low[open_] + 1, (low[open_] + high[open_]) // 2)
            is_above = (1 - self._sampler.cdf(trial, *(arg[open_] for arg in args)) > tail[open_]) & (trial < 2**31)
            low[open_[is_above]], high[open_[~is_above]] = trial[is_above], trial[~is_above]
            open_ = open_[high[open_] - low[open_] > 1]
        return high


def row_data(inputs: Mapping[str, Array], rows: Array | slice = slice(None)) -> dict[str, Array]:
    """The inputs that a law reads, under its names for them."""
    names = {"y": "y", "trials": "trials", "censored": "censored", "se": "sigma", "sigma": "sigma"}
    return {names[key]: np.broadcast_to(inputs[key], inputs["y"].shape)[rows] for key in names if key in inputs}


def of_means(family: Family, means: list[Array]) -> Array:
    """`eta`, which for categories has one more axis."""
    return np.stack(np.broadcast_arrays(0.0, *means), axis=-1) if family.support == "unordered" else means[0]
