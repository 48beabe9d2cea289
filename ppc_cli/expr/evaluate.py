"""Evaluating a term over a block of draws.

Functions see dense arrays only. Where a mask keeps a different number of values in each draw, the block is
split into draws that agree. Under `by`, groups of one size are stacked along the axis of draws.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ppc_cli.errors import InputError, located
from ppc_cli.expr.functions.levels import Levels, levels_of
from ppc_cli.expr.functions.random import Dice
from ppc_cli.expr.registry import as_vector, same_length
from ppc_cli.expr.term import Source, Term
from ppc_cli.expr.value import Array, Uneven, Value, describe_shape


class Scope:
    def __init__(self, size: int) -> None:
        self.size = size
        self._known: dict[Term, Value] = {}

    def supplies(self, term: Term) -> bool:
        """Whether the term's value comes from outside, rather than from its arguments."""
        raise NotImplementedError

    def supply(self, term: Term) -> Value:
        raise NotImplementedError

    def evaluate(self, term: Term) -> Value:
        if term in self._known:
            return self._known[term]
        if self.supplies(term):
            self._known[term] = self.supply(term)
        elif term.function is None:
            self._known[term] = self.evaluate(term.args[0])
        else:
            return self.call(term)
        return self._known[term]

    def call(self, term: Term, **context: Dice) -> Value:
        assert term.function
        args = [self.evaluate(arg) for arg in term.args]
        try:
            with located(f"in `{term.text}`"):
                return term.function(args, **context)
        except Uneven as uneven:
            uneven.scope = self
            raise


class Block(Scope):
    """`size` draws, whose sources come from `read`."""

    def __init__(
        self, size: int, read: Callable[["Block", Source], Value], rng: np.random.Generator | None = None
    ) -> None:
        super().__init__(size)
        self._read, self._rng = read, rng
        self._sources: dict[Source, Value] = {}

    @property
    def varies(self) -> bool:
        """Whether anything that was read differs between the draws."""
        return any(len(value.data) > 1 for value in self._sources.values())

    def read(self, source: Source) -> Value:
        if source not in self._sources:
            self._sources[source] = self._read(self, source)
        return self._sources[source]

    def supplies(self, term: Term) -> bool:
        return term.value is not None or term.source is not None or bool(term.function and term.function.random)

    def supply(self, term: Term) -> Value:
        if term.source is not None:
            return self.read(term.source)
        if term.value is not None:
            return term.value
        assert self._rng is not None
        try:
            return self.call(term, dice=Dice(self._rng, self.size, term.spread))
        except Uneven:
            raise InputError(f"the arguments of `{term.text}` must have one size in all draws.") from None


class _Subset(Scope):
    def __init__(self, parent: Scope, draws: Array) -> None:
        super().__init__(len(draws))
        self._parent, self._draws = parent, draws

    def supplies(self, term: Term) -> bool:
        return self._parent.supplies(term)

    def supply(self, term: Term) -> Value:
        return self._parent.evaluate(term).take(self._draws)


@dataclass(frozen=True)
class Grouping:
    labels: tuple[str, ...]
    codes: Array  # each observation's group, from 0
    stacks: tuple[tuple[Array, Array], ...]  # for each size of group: which groups, and groups × members

    @classmethod
    def of(cls, factors: Sequence[Value]) -> "Grouping":
        """The combinations that occur, in sorted order."""
        factors = [as_vector(factor) for factor in factors]
        same_length(*factors)
        each = [levels_of(factor) for factor in factors]
        crossed = Levels.of(np.column_stack([levels.codes for levels in each]))
        labels = tuple(
            ", ".join(factor.spell(levels.values[code]) for factor, levels, code in zip(factors, each, codes))
            for codes in crossed.values
        )
        stacks = []
        for size in np.unique(crossed.counts):
            groups = np.flatnonzero(crossed.counts == size)
            stacks.append((groups, crossed.order[crossed.starts[groups, None] + np.arange(size)]))
        return cls(labels, crossed.codes, tuple(stacks))

    def members(self) -> list[Array]:
        found = {group: rows for groups, stack in self.stacks for group, rows in zip(groups, stack)}
        return [found[group] for group in range(len(self.labels))]


class _Rows:
    """Decides what `by` cuts down to the group, and what it takes from all rows."""

    def __init__(self, scope: Scope, count: int) -> None:
        self.scope, self._count = scope, count
        self._per_row: dict[Term, bool] = {}

    def is_per_row(self, term: Term) -> bool:
        if term not in self._per_row:
            self._per_row[term] = (
                self.scope.evaluate(term).shape[:1] == (self._count,)
                if self.is_whole(term)
                else any(map(self.is_per_row, term.args))
            )
        return self._per_row[term]

    def is_whole(self, term: Term) -> bool:
        if term.function is None or term.function.on_all_rows:
            return True
        # In alpha[group] and dot(X, beta), a parameter is not cut even if it is as long as the data.
        if term.calls("[", "dot") and all(self.is_whole(arg) or not arg.args for arg in term.args):
            picker = term.args[1 if term.calls("[") else 0]
            return self.is_per_row(picker) and not self.scope.evaluate(picker).logical
        return False


class _Stack(Scope):
    """Draws × groups of one size, as one block."""

    def __init__(self, rows: _Rows, members: Array) -> None:
        super().__init__(rows.scope.size * len(members))
        self._rows, self._members = rows, members

    def supplies(self, term: Term) -> bool:
        return self._rows.is_whole(term) or not self._rows.is_per_row(term)

    def supply(self, term: Term) -> Value:
        value = self._rows.scope.evaluate(term)
        groups, draws = len(self._members), self._rows.scope.size
        if not self._rows.is_per_row(term):
            return value if len(value.data) == 1 else value.with_data(np.repeat(value.data, groups, axis=0))
        data = np.take(value.data, self._members, axis=1)
        if groups > 1:
            data = np.broadcast_to(data, (draws, *data.shape[1:]))
        return value.with_data(data.reshape(len(data) * groups, *data.shape[2:]))


def _dense(scope: Scope, compute: Callable[[Scope], Array]) -> Array:
    """`compute(scope)`, with a row for each draw, split up as far as is needed."""
    try:
        result = compute(scope)
        return np.broadcast_to(result, (scope.size, *result.shape[1:]))
    except Uneven as uneven:
        if uneven.scope is not scope:
            raise
        parts = Levels.of(uneven.keys)
    subsets = np.split(parts.order, parts.starts[1:])
    return _gather([_dense(_Subset(scope, draws), compute) for draws in subsets], parts.order, axis=0)


def _gather(parts: list[Array], order: Array, axis: int) -> Array:
    if len(shapes := {part.shape[axis + 1 :] for part in parts}) > 1:
        first, second = map(describe_shape, sorted(shapes)[:2])
        raise InputError(
            f"it gives {first} for some data and {second} for others. Summarise it, as with mean() or length()."
        )
    return np.take(np.concatenate(parts, axis=axis), np.argsort(order), axis=axis)


def evaluate_draws(term: Term, block: Scope, by: Grouping | None = None) -> Array:
    """The term's numbers: draws × its shape, or with `by`, draws × groups × its shape."""

    def numbers(scope: Scope) -> Array:
        return scope.evaluate(term).numbers

    if by is None:
        return _dense(block, numbers)
    grouping = by

    def grouped(scope: Scope) -> Array:
        rows = _Rows(scope, len(grouping.codes))
        parts = []
        for groups, members in grouping.stacks:
            stacked = _dense(_Stack(rows, members), numbers)
            parts.append(stacked.reshape(scope.size, len(groups), *stacked.shape[1:]))
        return _gather(parts, np.concatenate([groups for groups, _ in grouping.stacks]), axis=1)

    return _dense(block, grouped)
