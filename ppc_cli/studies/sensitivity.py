"""How far each estimate moves when the prior or the likelihood is raised to a power (Kallioinen et al. 2024)."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np

from ppc_cli.checks.again import Stan
from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.statistics import compute
from ppc_cli.engine.store import Field
from ppc_cli.expr import Array
from ppc_cli.model.description import LOG_PRIOR, Masking
from ppc_cli.plan.suite import Suite
from ppc_cli.result import Estimates, Sensitivity
from ppc_cli.workers import Workers

POWERS = (0.99, 1.01)
_MOST_ENTRIES = 50  # of a variable that is neither a coefficient nor a quantity


def sensitivity(
    suite: Suite,
    masking: Masking,
    evidence: Evidence,
    estimates: Sequence[Estimates],
    stan: Stan | None,
    workers: Workers,
    folder: Path,
) -> tuple[Sensitivity, ...]:
    draws = evidence.draws
    if masking.log_prior in draws.fields or stan is None:
        densities = _densities(draws.fields, masking)
    else:
        with stan.again(draws, workers, with_details=False) as made:
            densities = _densities(made.fields, masking)
    (folder / "sensitivity").mkdir()
    quantities = compute(suite.quantities, evidence, workers, folder / "sensitivity")
    fields = {**draws.fields, **{each.check.name: each.replicated for each in quantities}}
    chosen = [(fields[each.variable], replace(each, columns={})) for each in _chosen(estimates)]
    return workers.call(partial(_measured, densities.reshape(2, draws.chains, -1)), chosen)


def _densities(fields: Mapping[str, Field], masking: Masking) -> Array:
    return np.vstack([fields[name].elements(range(1)) for name in (masking.log_prior, masking.total_log_lik)])


def _chosen(estimates: Sequence[Estimates]) -> Iterator[Estimates]:
    for each in estimates:
        is_wanted = each.role == "quantity" or each.variable.startswith("beta") or len(each.names) <= _MOST_ENTRIES
        if is_wanted and not each.is_coordinate and each.variable != LOG_PRIOR:
            yield each


def _measured(densities: Array, chosen: Sequence[tuple[Field, Estimates]]) -> tuple[Sensitivity, ...]:
    from arviz_stats.base import array_stats

    def weights(density: Array) -> list[Array]:
        """There are none for a flat prior, which stays as it is under any power."""
        try:
            logs = [array_stats.power_scale_lw(density, each, axis=(0, 1)) for each in POWERS if np.ptp(density)]
        except ValueError:
            # There are too few draws to smooth, or the largest weights are all equal.
            logs = [(each - 1) * density for each in POWERS]
        return [np.exp(each - each.max()) for each in logs]

    def measure(values: Array, own: list[Array]) -> float:
        if not (np.isfinite(values).all() and np.ptp(values)):
            return np.nan
        if not own:
            return 0.0
        return float(array_stats.power_scale_sense(values.reshape(own[0].shape), own[0], own[1], *POWERS))

    found = []
    with warnings.catch_warnings(action="ignore"):
        of_prior, of_likelihood = map(weights, densities)
        for field, each in chosen:
            entries = (values for slab in field.slabs() for values in field.elements(slab))
            for name, label, title, values in zip(each.names, each.labels or repeat(""), each.titles, entries):
                found.append(Sensitivity(name, label, title, measure(values, of_prior), measure(values, of_likelihood)))
    return tuple(found)
