"""The data's residuals are ranks among the replicates, so they have Monte Carlo error, which all the draws share."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from ppc_cli.checks.comparison import Comparison
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.statistics import Statistic, evaluate_check, sources_of
from ppc_cli.expr import Source, Value
from ppc_cli.expr.value import flatten
from ppc_cli.stats.pit import rank_scores

_ROUNDS = 12
_DRAWS = 4  # in each, for a statistic that varies between draws


def with_rank_noise(statistic: Statistic, comparison: Comparison, evidence: Evidence) -> Comparison:
    """`mcse` gains what other replicates would do to the observed value."""
    result = comparison.result
    views = (each for each in sources_of([statistic.check]) if each.kind in ("residuals", "misses"))
    ranked = [each.name for each in views if each.name in evidence.residuals]
    if not ranked or result.observed is None or result.replicated is None or result.against is not None:
        return comparison
    rng, draws = np.random.default_rng([evidence.seed, 12]), range(min(_DRAWS, evidence.draws.count))
    blocks = (_reranked(evidence, ranked, rng).block(draws, replicated=False) for _ in range(_ROUNDS))
    with np.errstate(all="ignore"):
        shift = np.std([flatten(evaluate_check(statistic.check, each)).mean(axis=0) for each in blocks], axis=0, ddof=1)
        is_within = np.abs(result.replicated - result.observed) < shift[:, None]
    mcse = np.hypot(result.columns["mcse"], is_within.mean(axis=1) / 2)
    return replace(comparison, result=replace(result, columns={**result.columns, "mcse": mcse}))


def _reranked(evidence: Evidence, outcomes: list[str], rng: np.random.Generator) -> Evidence:
    fixed, count = dict(evidence.fixed), evidence.draws.count
    for name in outcomes:
        residuals, below, ties = (Source(kind, name) for kind in ("residuals", "below", "ties"))
        fixed[residuals] = Value(rank_scores(count + 1)[rng.binomial(count, ndtr(fixed[residuals].data))])
        if below in fixed:
            fixed[below] = Value(np.minimum(rng.binomial(count, fixed[below].data / count), count - fixed[ties].data))
    return replace(evidence, fixed=fixed)
