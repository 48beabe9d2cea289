"""The data, their replicates and the fit, as blocks for expressions to read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ppc_cli.engine.store import Draws, Field
from ppc_cli.expr import Array, Block, Source, Term, Value, evaluate_draws
from ppc_cli.result import Kind
from ppc_cli.stats.pit import rank_scores

# Rare events have huge Pearson residuals; unclipped, one or two rows would decide a check of structure.
_PEARSON_LIMIT = 5


@dataclass(frozen=True)
class Evidence:
    draws: Draws
    observed: Mapping[str, Value | Field]
    replicates: Mapping[str, Field] = field(default_factory=dict)
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    residuals: Mapping[str, Field] = field(default_factory=dict)  # of the replicates
    fixed: Mapping[Source, Value] = field(default_factory=dict)  # fitted values, the data's residuals, ...
    seed: int = 0

    def thinned(self, stride: int) -> "Evidence":
        """Every n-th draw."""

        def thin(stored: Mapping[str, Any]) -> dict[str, Any]:
            return {name: each.thinned(stride) if isinstance(each, Field) else each for name, each in stored.items()}

        parts = {key: thin(getattr(self, key)) for key in ("observed", "replicates", "residuals")}
        return replace(self, draws=self.draws.thinned(stride), **parts)  # type: ignore[arg-type]

    def block(self, draws: range, *, replicated: bool, rng: np.random.Generator | None = None) -> Block:
        """With the replicates, or with the data, as the outcomes."""

        def read(block: Block, source: Source) -> Value:
            kind, name = source
            stored: Value | Field
            if kind == "stan":
                stored = self.draws.fields[name]
            elif kind in ("outcome", "observed"):
                stored = self.replicates[name] if replicated and kind == "outcome" else self.observed[name]
            elif kind == "residuals" and replicated:
                stored = self.residuals[name]
            elif kind == "residuals" and Source("ties", name) in self.fixed:
                # One way of breaking ties could decide a check, so each draw has its own.
                below, ties = (self.fixed[Source(each, name)].data for each in ("below", "ties"))
                uniform = np.random.default_rng([self.seed, 8, draws.start]).random((len(draws), *below.shape[1:]))
                stored = Value(rank_scores(self.draws.count + 1)[(below + uniform * (ties + 1)).astype(int)])
            elif kind == "pearson":
                misses = block.read(Source("outcome", name)).data - self.fixed[Source("fitted", name)].data
                stored = Value(misses * self.fixed[Source("precision", name)].data)
            elif kind == "misses" and self.kinds[name] == "continuous":
                stored = block.read(Source("residuals", name))
            elif kind == "misses":
                # Random tie-breaking would only add noise to a discrete outcome's residuals.
                stored = Value(block.read(Source("pearson", name)).data.clip(-_PEARSON_LIMIT, _PEARSON_LIMIT))
            elif kind == "level":
                stored = self._level(block, name)
            else:
                stored = self.fixed[source]
            return stored if isinstance(stored, Value) else Value(stored.draws(draws))

        return Block(len(draws), read, rng)

    def evaluate(self, term: Term, draw: int) -> Array:
        return evaluate_draws(term, self.block(range(draw, draw + 1), replicated=False))[0]

    def one_data_set(self, name: str) -> Array:
        """The observed values, with one draw in the place of each censored one."""
        observed = self.observed[name]
        return observed.draw(0) if isinstance(observed, Field) else observed.numbers[0]

    def _level(self, block: Block, name: str) -> Value:
        """How high a data set of counts is, against its fitted values. For other outcomes, 1."""
        fitted = self.fixed[Source("fitted", name)].data
        if self.kinds[name] != "count" or fitted.min() < 0:
            return Value.of(1.0)
        return Value((1 + np.abs(block.read(Source("outcome", name)).flat.sum(axis=1))) / (1 + fitted.sum()))

    def width(self, sources: list[Source]) -> int:
        """The size of the largest thing that a draw holds."""
        sizes = [each.size for each in self.observed.values()]
        return max([*sizes, *(self.draws.fields[name].size for kind, name in sources if kind == "stan")])
