"""Replicates that a config draws itself. The arguments are Stan's; invalid ones give NaN."""

from dataclasses import dataclass
from inspect import Parameter

import numpy as np

from ppc_cli.distributions import DISTRIBUTIONS, Distribution
from ppc_cli.expr.registry import FUNCTIONS, Function, Numbers
from ppc_cli.expr.value import Array
from ppc_cli.samplers import Sampler


@dataclass(frozen=True)
class Dice:
    rng: np.random.Generator
    draws: int
    shape: tuple[int, ...]  # of the outcome

    def roll(self, sampler: Sampler, *args: Array) -> Array:
        valid = sampler.is_valid(*args)
        for arg in args:
            valid = valid & np.isfinite(arg)
        size = (self.draws, *(valid.shape[1:] or self.shape))
        spread = (..., *(None,) * (len(size) - valid.ndim))
        safe = (np.where(valid, arg, 1)[spread] for arg in args)
        return np.where(valid[spread], sampler.draw(self.rng, size, *safe), np.nan)


def _register(distribution: Distribution, sampler: Sampler) -> None:
    def draw(*args: Array, dice: Dice) -> Array:
        return dice.roll(sampler, *args)

    draw.__doc__ = sampler.doc
    name = f"{distribution.name}_rng"
    parameters = (Parameter(each, Parameter.POSITIONAL_ONLY, annotation=Numbers) for each in distribution.parameters)
    FUNCTIONS[name] = Function(name, "Replicates", draw, tuple(parameters), paired=True, random=True)


for _each in DISTRIBUTIONS.values():
    if _each.sampler and not any(_each.parameters.values()):
        _register(_each, _each.sampler)
