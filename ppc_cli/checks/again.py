"""A second replicate of some of the draws, and the program's own residuals."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ppc_cli.checks.comparison import Comparison
from ppc_cli.checks.estimates import role_of
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.replicates import draw_replicates
from ppc_cli.checks.statistics import Statistic, compute, sources_of
from ppc_cli.engine.generate import Generates
from ppc_cli.engine.store import Draws, Field, blocks
from ppc_cli.errors import FitError
from ppc_cli.expr import Array, evaluate_draws
from ppc_cli.plan.suite import Suite
from ppc_cli.stats.pairs import Shrinkage, calibrated, shrinkage, shrinkage_by_regression
from ppc_cli.workers import Workers

# Draws × observations that are worth printing, and the draws that are taken however many that makes.
_SECOND_VALUES, _LEAST_SECOND = 1_000_000, 400
_DETAIL_VALUES, _LEAST_DETAIL, _MOST_DETAIL = 300_000, 200, 1000
# With this many observations, and this many of them and of draws for each parameter, a regression saves the printing.
_MANY, _OBSERVATIONS_EACH, _DRAWS_EACH = 2500, 200, 40


@dataclass(frozen=True)
class Stan:
    """Runs the program's generated quantities again."""

    generator: Generates
    key: str  # of the fit
    switch: str | None

    @contextmanager
    def again(self, draws: Draws, workers: Workers, *, with_details: bool) -> Iterator[Draws]:
        """The draws, with new generated quantities."""
        switched = {self.switch: str(int(with_details))} if self.switch else {}
        generator = self.generator.with_inputs(switched, reseeding=1001)
        widest = max(field.size for field in draws.fields.values())
        parts = draws.chains if widest * draws.count > _DETAIL_VALUES else 1
        runs = [range(part * draws.count // parts, (part + 1) * draws.count // parts) for part in range(parts)]
        with generator.draws(draws, self.key, runs, workers) as made:
            yield replace(draws, fields={**draws.fields, **made.fields})


def _stride(evidence: Evidence, values: int, least: int, most: float = np.inf) -> int:
    """One that divides the chains evenly."""
    draws = evidence.draws
    wanted = np.clip(values // max(field.size for field in evidence.observed.values()), least, most)
    each = draws.count // draws.chains
    return max(stride for stride in range(1, max(int(draws.count / wanted), 1) + 1) if each % stride == 0)


def detailed(
    suite: Suite, evidence: Evidence, outcomes: Sequence[str], stan: Stan | None, workers: Workers, stack: ExitStack
) -> Evidence | None:
    """Some of the draws, with all that twins and these outcomes' residuals need. None if Stan cannot give that."""
    some = evidence.thinned(_stride(evidence, _DETAIL_VALUES, _LEAST_DETAIL, _MOST_DETAIL))
    pits = [source.pit for name in outcomes if (source := suite.outcomes[name].residuals) and source.pit]
    if not (suite.twins or pits):
        return some
    if stan is None:
        return None
    try:
        draws = stack.enter_context(stan.again(some.draws, workers, with_details=True))
    except FitError:
        return None
    # An error leaves every generated quantity of its draw undefined.
    probe = (*pits, *(term for term, _ in suite.twins.values()))[0]
    some = replace(some, draws=draws)
    for block in blocks(draws.count, some.width(probe.sources())):
        if np.isnan(evaluate_draws(probe, some.block(block, replicated=False))).any():
            return None
    return some


def calibrate_by_pairs(
    suite: Suite,
    statistics: Sequence[Statistic],
    comparisons: Sequence[Comparison],
    evidence: Evidence,
    stan: Stan | None,
    workers: Workers,
    folder: Path,
) -> list[Comparison] | None:
    """None if no second replicate can be drawn."""
    terms = {name: each.second_replicate for name, each in suite.outcomes.items()}
    needs_stan = not all(terms.values())
    if needs_stan and stan is None:
        return None
    # A second replicate has no rank among the first ones, so checks of such residuals keep their plain p-values.
    usable = [
        position
        for position, each in enumerate(statistics)
        if each.check.against is None
        and not any(
            source.name in evidence.residuals
            for source in sources_of([each.check])
            if source.kind in ("residuals", "misses")
        )
    ]
    found: dict[int, Shrinkage] = {}
    if (parameters := _few_parameters(suite, evidence)) is not None:
        plain = [i for i in usable if not statistics[i].is_realized and comparisons[i].result.replicated is not None]
        found = {i: _by_regression(comparisons[i], parameters) for i in plain}
        usable = [i for i in usable if i not in found]
    stride = _stride(evidence, _SECOND_VALUES, _LEAST_SECOND)
    with ExitStack() as stack:
        if usable:
            some, own = evidence.thinned(stride), folder / "second"
            own.mkdir()
            try:
                if needs_stan and stan:
                    some = replace(some, draws=stack.enter_context(stan.again(some.draws, workers, with_details=False)))
            except FitError:
                return None
            replicates = {
                name: each.replicate if needs_stan else terms[name] or each.replicate
                for name, each in suite.outcomes.items()
            }
            some = replace(some, replicates=draw_replicates(replicates, some, [suite.seed, 6], workers, own))
            if any(np.isnan(each.elements(range(1))).any() for each in some.replicates.values()):
                return None
            checks = [statistics[position].check for position in usable]
            for position, second in zip(usable, compute(checks, some, workers, own)):
                found[position] = _shrinkage(statistics[position], second.replicated, stride, workers)
    return [_with_calibration(each, found.get(position)) for position, each in enumerate(comparisons)]


def _few_parameters(suite: Suite, evidence: Evidence) -> Array | None:
    """Draws × all the parameters, if they are few beside both the draws and the observations."""
    fields = [each for name, each in evidence.draws.fields.items() if role_of(suite, name) == "parameter" and each.size]
    count, observations = sum(each.size for each in fields), min(each.size for each in evidence.observed.values())
    if (
        not fields
        or count * _DRAWS_EACH > evidence.draws.count
        or observations < max(_MANY, count * _OBSERVATIONS_EACH)
    ):
        return None
    return np.vstack([each.elements(range(each.size)) for each in fields]).T


def _by_regression(comparison: Comparison, parameters: Array) -> Shrinkage:
    result = comparison.result
    assert result.replicated is not None
    effective = np.fmin(result.columns["ess"], len(parameters))
    return shrinkage_by_regression(result.replicated, parameters, effective)


def _shrinkage(first: Statistic, second: Field, stride: int, workers: Workers) -> Shrinkage:
    observed = first.observed.thinned(stride) if isinstance(first.observed, Field) else first.observed
    task = partial(_shrinkage_slab, observed, first.replicated.thinned(stride), second)
    parts = [part for each in workers.map(task, second.slabs(), small=True) for part in each]
    return Shrinkage(
        *(np.concatenate([getattr(part, key) for part in parts]) for key in ("share", "error", "is_fitted"))
    )


def _shrinkage_slab(observed: Array | Field, first: Field, second: Field, slab: range) -> list[Shrinkage]:
    found = []
    for part, values in second.pieces(slab):
        rows = range(part.start, part.stop)
        own = observed.elements(rows) if isinstance(observed, Field) else observed[part, None]
        found.append(shrinkage(own, first.elements(rows), values))
    return found


def _with_calibration(comparison: Comparison, found: Shrinkage | None) -> Comparison:
    result = comparison.result
    if result.against is not None:
        return comparison
    columns: Mapping[str, Array] = result.columns
    count = len(result.rows)
    found = found or Shrinkage(np.ones(count), np.zeros(count), np.zeros(count, bool))
    p_value, mcse = calibrated(columns["p_value"], columns["mcse"], columns["draws"], found)
    result = replace(result, columns={**columns, "p_calibrated": p_value, "mcse_calibrated": mcse})
    # For the verdict, ties count against a misfit, and the data count as one of the draws.
    draws = columns["draws"]
    upper, lower = (
        calibrated((columns[side] * draws + 1) / (draws + 1), columns["mcse"], draws, found)[0]
        for side in ("p_ge", "p_le")
    )
    is_fitted = found.is_fitted & (np.abs(columns["p_value"] - 0.5) < 0.25)
    return replace(comparison, result=result, sides=(upper, lower), cannot_fail=bool(is_fitted.mean() > 0.5))
