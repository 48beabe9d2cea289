"""Leave-one-out PIT and elpd, for fits with a pointwise `log_lik`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.pointwise import flat, joined, tie_breakers
from ppc_cli.checks.replicates import stored
from ppc_cli.engine.store import Field
from ppc_cli.expr import Array
from ppc_cli.expr.functions.summaries import inner
from ppc_cli.plan.scales import for_entries
from ppc_cli.plan.suite import Suite
from ppc_cli.result import Loo, Pointwise
from ppc_cli.stats.loo import pareto_k_limit, psis_loo
from ppc_cli.stats.pit import randomised_pit
from ppc_cli.workers import Workers

_MIN_LOO_DRAWS = 100


def cross_validate(
    suite: Suite, evidence: Evidence, pointwise: Mapping[str, Pointwise], workers: Workers, folder: Path
) -> tuple[Loo | None, dict[str, Pointwise], list[str]]:
    """LOO, where the fit has a `log_lik` with an entry for each observation or row."""
    log_lik = pointwise_log_lik(suite, evidence, workers, folder)
    if not (log_lik and log_lik.size > 1 and log_lik.count >= _MIN_LOO_DRAWS):
        return None, dict(pointwise), []
    matched = {
        name: (
            evidence.replicates[name],
            flat(evidence.one_data_set(name), log_lik.shape),
            tie_breakers(suite, suite.outcomes[name]),
        )
        for name in pointwise
        if evidence.replicates[name].shape == log_lik.shape
    }
    task = partial(_loo_slab, log_lik, evidence.draws.chains, matched)
    pieces = list(chain(*workers.map(task, log_lik.slabs(), "Cross-validating", small=True)))
    if not all(pieces):
        return None, dict(pointwise), ["`log_lik` is not finite in every draw, so LOO was skipped."]
    found = joined(pieces, log_lik.shape)
    limit = pareto_k_limit(log_lik.count)
    high = int((found["pareto_k"] > limit).sum())
    notes = []
    if high:
        advice = "" if suite.families > 1 else " `holdout: true` gives an elpd that has no such limit."
        notes.append(
            f"Pareto k is above {limit:.2g} for {high:,} of {log_lik.size:,} observations (the largest is "
            f"{np.nanmax(found['pareto_k']):.2f}). They sway the fit too much for their LOO-PIT and elpd to be "
            f"trusted; see pointwise.csv.{advice}"
        )
    extended = {
        name: replace(each, columns={**each.columns, "loo_pit": found[f"pit {name}"], "pareto_k": found["pareto_k"]})
        for name, each in pointwise.items()
        if name in matched
    }
    loo = Loo(found["elpd"].ravel(), float(found["p_loo"].sum()), high, for_entries(suite.scales, log_lik.size))
    return loo, {**pointwise, **extended}, notes


def pointwise_log_lik(suite: Suite, evidence: Evidence, workers: Workers, folder: Path) -> Field | None:
    if suite.log_lik is None:
        return None
    log_lik = stored(suite.log_lik, evidence, workers, folder / "log-lik")
    shapes = [each.values.shape for each in suite.outcomes.values() if each.observed]
    if suite.is_log_lik_pointwise:
        is_each_value = len(shapes) == 1 and log_lik.size == np.prod(shapes[0])
        return replace(log_lik, shape=shapes[0]) if is_each_value else log_lik
    return log_lik if any(log_lik.size in (np.prod(shape), *shape[:1]) for shape in shapes) else None


def _loo_slab(
    log_lik: Field, chains: int, outcomes: Mapping[str, tuple[Field, Array, Array]], slab: range
) -> list[dict[str, Array]]:
    readers = {name: field.pieces(slab) for name, (field, _, _) in outcomes.items()}
    pieces = []
    for part, values in log_lik.pieces(slab):
        if not np.isfinite(values).all():
            return [{}]
        loo = psis_loo(values, chains)
        found = {"elpd": loo.elpd, "p_loo": loo.p_loo, "pareto_k": loo.pareto_k}
        for name, (field, observed, uniform) in outcomes.items():
            _, replicates = next(readers[name])
            below, ties = (inner(loo.weights, side(replicates, observed[part, None])) for side in (np.less, np.equal))
            found[f"pit {name}"] = randomised_pit(below * field.count, ties * field.count, field.count, uniform[part])
        pieces.append(found)
    return pieces
