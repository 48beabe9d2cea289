"""Statistics → p-values, before they are adjusted for one another."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from ppc_cli.checks.statistics import Statistic
from ppc_cli.engine.store import Field
from ppc_cli.expr import Array, Term
from ppc_cli.plan.suite import Check
from ppc_cli.result import CheckResult, Clue
from ppc_cli.stats.adjust import Extremity, extremity
from ppc_cli.stats.pvalues import Stack, summarise
from ppc_cli.stats.redundancy import MAX_Z, fitted_by_construction
from ppc_cli.workers import Workers

MAX_KEPT_ROWS = 20
_MOST_TRIED = 10


@dataclass(frozen=True)
class Comparison:
    result: CheckResult
    extremity: Extremity | None  # None where the p-value needs no replicates
    cannot_fail: bool = False
    sides: tuple[Array, Array] | None = None  # calibrated p_ge and p_le

    def only(self, rows: Array, gate: bool) -> "Comparison":
        result, extremity, kept = self.result, self.extremity, np.flatnonzero(rows)
        part = replace(
            result,
            gate=gate,
            rows=tuple(result.rows[i] for i in kept),
            clues=tuple(result.clues[i] for i in kept) if result.clues else (),
            columns={name: column[rows] for name, column in result.columns.items()},
            observed=None if result.observed is None else result.observed[rows],
            replicated=None if result.replicated is None else result.replicated[rows],
        )
        extremity = extremity and replace(extremity, observed=extremity.observed[rows], own_p=extremity.own_p[rows])
        return replace(
            self, result=part, extremity=extremity, sides=self.sides and (self.sides[0][rows], self.sides[1][rows])
        )


def set_apart(comparisons: Sequence[Comparison], accepted: Collection[str]) -> list[Comparison]:
    """Rows that the config accepts lose their gate."""
    found = []
    for each in comparisons:
        is_accepted = np.array([each.result.name in accepted or name in accepted for name, _ in each.result.rows])
        parts = ((~is_accepted, each.result.gate), (is_accepted, False))
        found += [each.only(rows, gate) for rows, gate in parts if rows.any()] if is_accepted.any() else [each]
    return found


def compare(statistics: Sequence[Statistic], chains: int, workers: Workers) -> list[Comparison]:
    # The workers need none of the terms.
    light = [replace(each, check=replace(each.check, statistic=Term(""), by=None)) for each in statistics]
    slabs = [(position, rows) for position, each in enumerate(statistics) for rows in each.replicated.slabs()]
    found = workers.map(partial(_compare_slab, light, chains), slabs, "Comparing", small=True)
    return [
        _comparison(statistics[position], [part for _, parts in pairs for part in parts])
        for position, pairs in groupby(zip(slabs, found), key=lambda pair: pair[0][0])
    ]


def _compare_slab(
    statistics: Sequence[Statistic], chains: int, slab: tuple[int, range]
) -> list[tuple[dict[str, Array], Extremity]]:
    statistic, parts = statistics[slab[0]], []
    for observed, replicated in statistic.pieces(slab[1]):
        stack = Stack.compare(observed, replicated)
        columns = summarise(stack, observed, replicated, chains)
        parts.append((columns, extremity(stack, ~np.isnan(columns["p_value"]), statistic.check.tail)))
    return parts


def _comparison(statistic: Statistic, parts: list[tuple[dict[str, Array], Extremity]]) -> Comparison:
    check, size = statistic.check, statistic.replicated.size
    observed, replicated = statistic.read(range(size)) if size <= MAX_KEPT_ROWS else (None, None)
    outermost = check.statistic.bare if isinstance(check.statistic, Term) else Term("")
    if check.elements:
        outermost = outermost.args[0]
    result = CheckResult(
        name=check.name,
        text=check.text,
        measure=outermost.function.name if outermost.function else "",
        by=check.by_text,
        gate=check.gate and check.against is None,
        tail=check.tail,
        against=check.against,
        is_realized=statistic.is_realized,
        rows=statistic.row_names(),
        columns={name: np.concatenate([columns[name] for columns, _ in parts]) for name in parts[0][0]},
        observed=observed,
        replicated=replicated,
        origin="lead" if check.is_lead else "default" if check.default_for else "listed",
        clues=tuple(map(Clue, check.topics)),
        columns_used=_columns_in(check),
        label=check.label or check.text,
    )
    return Comparison(result, Extremity.join([scores for _, scores in parts]))


def _columns_in(check: Check) -> tuple[str, ...]:
    parts = check.statistic.walk() if isinstance(check.statistic, Term) else ()
    return tuple(
        dict.fromkeys([*(each.column for each in parts if each.column), *filter(None, check.by_text.split(", "))])
    )


def mark_redundant(
    comparisons: Sequence[Comparison], statistics: Sequence[Statistic], parameters: Sequence[Field]
) -> list[Comparison]:
    """Find the checks whose statistic the model fits by construction."""
    suspects = {
        position: np.flatnonzero(~np.isnan(z))[:_MOST_TRIED]
        for position, each in enumerate(comparisons)
        if each.result.against is None and not each.result.is_realized
        if np.fmax.reduce(np.abs(z := each.result.columns["z"])) < MAX_Z
    }
    if not (suspects and parameters):
        return list(comparisons)
    count = parameters[0].count
    room, regressors = min(count // 8, 500), []
    for field in sorted(parameters, key=lambda field: field.size):
        regressors.append(field.elements(range(min(field.size, room))))
        room -= len(regressors[-1])
    values = [
        statistics[position].replicated.elements(range(row, row + 1))
        for position, rows in suspects.items()
        for row in rows
    ]
    fitted = iter(fitted_by_construction(np.vstack(values).T, np.vstack(regressors).T))
    verdicts = {position: np.mean([next(fitted) for _ in rows]) > 0.5 for position, rows in suspects.items()}
    return [replace(each, cannot_fail=bool(verdicts.get(position))) for position, each in enumerate(comparisons)]
