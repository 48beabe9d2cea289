"""Each observation against its own replicates: intervals, PIT, and residuals, a slab of them at a time."""

from collections.abc import Collection, Iterator
from dataclasses import astuple, dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from ppc_cli.checks.estimates import role_of
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.replicates import failed_draws, refuse_failed
from ppc_cli.engine.store import Field
from ppc_cli.expr import Array, Source, Term, Value
from ppc_cli.expr.functions.summaries import inner, quantiles
from ppc_cli.plan.suite import Outcome, Suite
from ppc_cli.result import Kind, Pointwise, WorstRow
from ppc_cli.stats.pit import quantile_residuals, randomised_pit
from ppc_cli.stats.pvalues import tie_tolerance
from ppc_cli.workers import Workers


def judge_kinds(suite: Suite, evidence: Evidence) -> dict[str, Kind]:
    kinds = {}
    for name, outcome in suite.outcomes.items():
        if outcome.observed is not None:
            field = evidence.replicates[name]
            sample = [field.draw(draw) for draw in field.spaced(min(100, 4 + 20_000 // field.size))]
            kinds[name] = outcome.kind(np.array(sample))
    return kinds


def flat(values: Array, shape: tuple[int, ...]) -> Array:
    return np.broadcast_to(values, shape).ravel(order="F")


def tie_breakers(suite: Suite, outcome: Outcome) -> Array:
    return np.random.default_rng([suite.seed, 1, list(suite.outcomes).index(outcome.name)]).random(outcome.values.size)


@dataclass(frozen=True)
class _Survey:
    outcome: Outcome
    is_int: bool
    replicates: Field
    residuals: Field | None  # to be written
    observed: Array | None
    uniform: Array
    seed: list[int]
    limits: Array | None  # of the censored values: above the first row, and up to the second

    def __call__(self, slab: range) -> list[dict[str, Array]]:
        scores = np.zeros((self.replicates.count if self.residuals else 0, len(slab)))
        found = [
            self._piece(part, replicates, scores[:, part.start - slab.start : part.stop - slab.start])
            for part, replicates in self.replicates.pieces(slab)
        ]
        if self.residuals:
            self.residuals.write_columns(slab.start, scores)
        return found

    @np.errstate(all="ignore")
    def _piece(self, part: slice, replicates: Array, scores_out: Array) -> dict[str, Array]:
        found = {"failed": failed_draws(replicates, self.outcome, self.is_int)}
        if self.observed is None or found["failed"].any():
            return found
        observed, count = self.observed[part], replicates.shape[1]
        ordered = np.sort(replicates, axis=1)
        lower, low, median, high, upper = quantiles(ordered, 0.025, 0.05, 0.5, 0.95, 0.975)
        tolerance = tie_tolerance(observed, high - low, np.abs(median))
        below = _count_below(ordered, observed - tolerance)
        ties = _count_below(ordered, np.nextafter(observed + tolerance, np.inf)) - below
        if self.limits is not None:
            low_count, high_count = (_count_below(ordered, np.nextafter(each[part], np.inf)) for each in self.limits)
            is_exact = np.isnan(self.limits[0, part])
            below, ties = np.where(is_exact, below, low_count), np.where(is_exact, ties, high_count - low_count)
        found["outside"] = self._outside(ordered, part)
        # Other programs round their output to as few as six digits.
        found["is_copy"] = (ordered[:, 0] == ordered[:, -1]) & np.isclose(median, observed, rtol=1e-5, atol=0)
        zeros = np.count_nonzero(ordered == 0, axis=1)
        mean = ordered.mean(axis=1)
        # The observation counts too, so that it is scaled exactly as each replicate is.
        fitted = mean + (observed - mean) / (count + 1)
        ordered -= fitted[:, None]
        spread = np.sqrt((inner(ordered, ordered) + (observed - fitted) ** 2) / count)
        pit = randomised_pit(below, ties, count, self.uniform[part])
        if self.residuals:
            rng = np.random.default_rng([*self.seed, part.start])
            scores = quantile_residuals(np.column_stack([observed, replicates]), pit, rng)
            scores_out[:] = scores[:, 1:].T
            found |= {"residuals": scores[:, 0].copy(), "below": below, "ties": ties}
        return found | {
            "rep_mean": mean,
            "rep_lower": lower,
            "rep_median": median,
            "rep_upper": upper,
            "pit": pit,
            "miss_rate": (count - ties) / count,
            "tail": (np.minimum(below, count - below - ties) + ties) / count,
            "fitted": fitted,
            "zero_share": (zeros + (observed == 0)) / (count + 1),
            "precision": np.where(spread > tolerance, 1 / spread, 0),
        }

    def _outside(self, ordered: Array, part: slice) -> Array:
        """The share of each observation's replicates that are outside the declared bounds."""
        lower, upper = (
            flat(np.array(limit if bound is None else bound), self.replicates.shape)[part]
            for bound, limit in ((self.outcome.lower, -np.inf), (self.outcome.upper, np.inf))
        )
        above = np.where(np.isinf(upper), 0, ordered.shape[1] - _count_below(ordered, np.nextafter(upper, np.inf)))
        return (_count_below(ordered, lower) + above) / ordered.shape[1]


def _count_below(ordered: Array, limits: Array) -> Array:
    """A binary search in every sorted row at once."""
    rows, count = np.arange(len(ordered)), ordered.shape[1]
    below = np.zeros(len(ordered), int)
    for bit in reversed(range(count.bit_length())):
        trial = below + (1 << bit)
        below = np.where((trial <= count) & (ordered[rows, np.minimum(trial, count) - 1] < limits), trial, below)
    return below


def survey(
    suite: Suite, evidence: Evidence, needed: Collection[Source], workers: Workers, folder: Path
) -> tuple[Evidence, dict[str, Pointwise]]:
    """Also completes the evidence with the residuals in `needed`. Raises if any replicate failed."""
    fixed: dict[Source, Value] = {}
    residuals, pointwise = {}, {}
    for position, (name, outcome) in enumerate(suite.outcomes.items()):
        field, kind = evidence.replicates[name], evidence.kinds.get(name)
        if Source("residuals", name) in needed or (Source("misses", name) in needed and kind == "continuous"):
            residuals[name] = Field.create(folder / f"residuals-{position}", field.count, field.shape)
        variable = suite.variables.get(outcome.replicate_variable or "")
        task = _Survey(
            replace(
                outcome,
                observed=None,
                replicate=Term(""),
                law=None,
                censoring=None,
                refeed=None,
                residuals=None,
                second_replicate=None,
            ),
            variable is not None and variable.is_int,
            field,
            residuals.get(name),
            flat(evidence.one_data_set(name), field.shape) if kind else None,
            tie_breakers(suite, outcome) if kind else np.empty(0),
            [suite.seed, 2, position],
            np.array([flat(each, field.shape) for each in astuple(outcome.censoring)]) if outcome.censoring else None,
        )
        pieces = list(chain(*workers.map(task, field.slabs(), f"Reading {name}", small=True)))
        refuse_failed(suite, outcome, np.any([piece.pop("failed") for piece in pieces], axis=0), evidence)
        if kind is None or outcome.observed is None:
            continue
        columns = {"observed": outcome.values, **joined(pieces, field.shape)}
        if outcome.censoring:
            columns["completed"] = evidence.one_data_set(name)
        fixed |= {
            Source(view, name): Value.of(columns[view])
            for view in ("fitted", "precision", "zero_share", "residuals")
            if view in columns
        }
        if "ties" in columns and columns["ties"].any():
            fixed |= {Source(view, name): Value.of(columns[view]) for view in ("below", "ties")}
        fixed[Source("parameter_share", name)] = Value.of(parameter_share(suite, evidence, name))
        if kind == "continuous":
            columns["miss_rate"] = np.full(field.shape, np.nan)
        rows = outcome.observed.rows
        rows = np.arange(1, (*field.shape, 1)[0] + 1) if rows is None else rows
        labels = (
            {level: outcome.observed.spell(level) for level in np.unique(outcome.values).tolist()}
            if kind in ("binary", "categorical")
            else {}
        )
        pointwise[name] = Pointwise(name, kind, rows, labels, columns)
    return replace(evidence, residuals=residuals, fixed=fixed), pointwise


def parameter_share(suite: Suite, evidence: Evidence, outcome: str) -> float:
    """The parameters for each observation. Effects that a program draws in generated quantities count too."""
    fields, law = evidence.draws.fields, suite.outcomes[outcome].law
    sampled = sum(each.size for name, each in fields.items() if role_of(suite, name) == "parameter")
    drawn = [each.variable for each in (law.effects if law else ()) if role_of(suite, each.variable) == "generated"]
    count = sampled + sum(fields[name].size for name in drawn if name in fields)
    return (count or _unknown_parameters(suite, evidence)) / evidence.replicates[outcome].size


def _unknown_parameters(suite: Suite, evidence: Evidence) -> int:
    """Without a program, any variable that is smaller than the data may be a parameter."""
    largest = max(field.size for field in evidence.replicates.values())
    sizes = (evidence.draws.fields[name].size for name, each in suite.variables.items() if each.role == "unknown")
    return sum(size for size in sizes if size < largest)


def joined(pieces: list[dict[str, Array]], shape: tuple[int, ...]) -> dict[str, Array]:
    return {name: np.concatenate([piece[name] for piece in pieces]).reshape(shape, order="F") for name in pieces[0]}


@np.errstate(all="ignore")
def worst_rows(pointwise: Pointwise, most: int = 3) -> Iterator[WorstRow]:
    columns = {name: column.ravel() for name, column in pointwise.columns.items()}
    is_category = pointwise.kind in ("binary", "categorical")
    chance = 1 - columns["miss_rate"] if is_category else columns["tail"]
    # Among those that no replicate reaches, the farthest come first.
    distance = np.abs(columns["observed"] - columns["rep_median"]) / (
        columns["rep_upper"] - columns["rep_lower"] + 1e-300
    )
    shape = pointwise.columns["observed"].shape or (1,)
    for position in np.lexsort((-distance, chance))[:most] if len(chance) > 1 else ():
        row, *element = np.unravel_index(position, shape)
        observed, lower, upper, rate = (
            float(columns[name][position]) for name in ("observed", "rep_lower", "rep_upper", "miss_rate")
        )
        yield WorstRow(
            pointwise.outcome,
            int(pointwise.rows[row]),
            ",".join(str(i + 1) for i in element),
            observed,
            pointwise.labels.get(observed, ""),
            lower,
            upper,
            rate if is_category else np.nan,
        )
