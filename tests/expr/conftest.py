import numpy as np
import pytest

from ppc_cli.errors import InputError
from ppc_cli.expr import Block, Compiler, Grouping, Source, Term, Value, evaluate_draws, parse


class Names(Compiler):
    def __init__(self, constants, drawn):
        self.constants, self.drawn = constants, drawn

    def name(self, name):
        if name in self.drawn:
            return Term(name, source=Source("stan", name))
        if name not in self.constants:
            raise InputError(f"unknown name {name}")
        return Term(name, value=Value.of(self.constants[name]))

    def row_count(self):
        return 3


def _evaluate(text, drawn=None, by=None, shape=None, **constants):
    """With `drawn` (values with a leading axis of draws), a result for each draw."""
    names = Names(constants, drawn or {})
    names.spread = shape
    term = names.compile(parse(text))
    size = len(next(iter(drawn.values()))) if drawn else 1
    block = Block(size, lambda _, source: Value(np.asarray(drawn[source.name], float)), np.random.default_rng(1))
    result = evaluate_draws(term, block, None if by is None else Grouping.of([Value.of(by)]))
    return result if drawn else result[0]


@pytest.fixture(scope="session")
def evaluate():
    return _evaluate
