"""Working out each statistic for the data and for every replicate. The values go to disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ppc_cli.checks.evidence import Evidence
from ppc_cli.engine.store import Field, blocks, element_names
from ppc_cli.errors import InputError, located
from ppc_cli.expr import Array, Block, Source, Term, evaluate_draws
from ppc_cli.expr.value import flatten
from ppc_cli.plan.discrepancies import refuse_too_many
from ppc_cli.plan.suite import Check
from ppc_cli.workers import Workers


@dataclass(frozen=True)
class Statistic:
    """A check's values. It has a row of results for each group and element, with the group running fastest."""

    check: Check
    replicated: Field
    observed: Array | Field  # a Field for a realized discrepancy

    @property
    def is_realized(self) -> bool:
        return isinstance(self.observed, Field)

    def read(self, rows: range) -> tuple[Array, Array]:
        """Observed and replicated values, as rows × draws."""
        if isinstance(self.observed, Field):
            return self.observed.elements(rows), self.replicated.elements(rows)
        return self.observed[rows.start : rows.stop, None], self.replicated.elements(rows)

    def pieces(self, slab: range) -> Iterator[tuple[Array, Array]]:
        """As `read`, a piece at a time."""
        realized = self.observed.pieces(slab) if isinstance(self.observed, Field) else iter(())
        for part, replicated in self.replicated.pieces(slab):
            yield next(realized)[1] if isinstance(self.observed, Field) else self.observed[part, None], replicated

    def row_names(self) -> tuple[tuple[str, str], ...]:
        check = self.check
        shape = self.replicated.shape[1 if check.by else 0 :]
        names = [f"{check.name}[{element}]" for element in check.elements] or element_names(check.name, shape)
        names = [check.name] if len(names) == 1 and not check.elements else names
        return tuple((name, group) for name in names for group in (check.by.labels if check.by else [""]))


def sources_of(checks: Sequence[Check]) -> list[Source]:
    return [source for check in checks if isinstance(check.statistic, Term) for source in check.statistic.sources()]


def compute(checks: Sequence[Check], evidence: Evidence, workers: Workers, folder: Path) -> list[Statistic]:
    if not checks:
        return []
    statistics = workers.call(partial(_prepare, evidence, folder), checks)
    draws = blocks(
        evidence.draws.count, max([evidence.width(sources_of(checks)), *(s.replicated.size for s in statistics)])
    )
    workers.map(partial(_fill, evidence, statistics), draws, "Checking", small=True)
    return statistics


def evaluate_check(check: Check, block: Block) -> Array:
    with located(check.place):
        if isinstance(check.statistic, Term):
            return evaluate_draws(check.statistic, block, check.by)
        return check.statistic.evaluate(block, check.by)


def _prepare(evidence: Evidence, folder: Path, checks: Sequence[Check]) -> list[Statistic]:
    """The observed values, and files for the rest."""
    count, statistics = evidence.draws.count, []
    for position, check in enumerate(checks):
        block = evidence.block(range(min(2, count)), replicated=False)
        values = evaluate_check(check, block)
        with located(check.place):
            refuse_too_many(values[0].size)
        observed: Array | Field = flatten(values)[0]
        if check.against is not None:
            observed = np.full(values[0].size, check.against)
        elif block.varies:
            observed = Field.create(folder / f"observed-{position}", count, values.shape[1:])
        statistics.append(
            Statistic(check, Field.create(folder / f"statistic-{position}", count, values.shape[1:]), observed)
        )
    return statistics


def _fill(evidence: Evidence, statistics: Sequence[Statistic], draws: range) -> None:
    with_replicates, with_data = (evidence.block(draws, replicated=side) for side in (True, False))
    for statistic in statistics:
        for field, block in ((statistic.replicated, with_replicates), (statistic.observed, with_data)):
            if isinstance(field, Field):
                values = evaluate_check(statistic.check, block)
                if values.shape[1:] != field.shape:
                    raise InputError(
                        f"{statistic.check.place}: it gives {field.size:,} values for the data and {values[0].size:,} "
                        "for a replicate. Summarise it, as with mean() or length()."
                    )
                field.write_draws(draws.start, np.broadcast_to(values, (len(draws), *field.shape)))
