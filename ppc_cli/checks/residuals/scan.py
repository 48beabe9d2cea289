"""Runs the default checks of one outcome over some of the draws."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ppc_cli.checks.evidence import Evidence
from ppc_cli.checks.residuals.bases import spanning
from ppc_cli.checks.residuals.probes import FITTED_VALUES, Features, Probe, Setting, probes
from ppc_cli.checks.residuals.quantiles import residuals_of
from ppc_cli.engine.store import PIECE_VALUES, blocks
from ppc_cli.errors import FitError
from ppc_cli.expr import Array
from ppc_cli.plan.suite import Column, Inspection, Outcome
from ppc_cli.result import Pointwise
from ppc_cli.stats.scores import ManyScores, Score, of_one, of_several

_FEW_PARAMETERS = 0.03  # for each observation
_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Averages:
    """Of each observation's residual over the draws, and of each group's effect."""

    mean: Array
    square: Array
    zero_chance: Array | None
    one_draw: Array
    effects: dict[str, Array]


@dataclass(frozen=True)
class Scan:
    probes: Sequence[Probe]
    scores: Sequence[Score]
    averages: Averages


@np.errstate(all="ignore")
def setting_of(pointwise: Pointwise, inspection: Inspection, parameter_share: float) -> Setting:
    """With many parameters, fitted values share noise with the data, so only their part along the design is used."""
    mean, precision = (pointwise.columns[each].ravel(order="F") for each in ("rep_mean", "precision"))
    weights, predictor = np.ones(len(mean)), mean
    if pointwise.kind == "binary" or (pointwise.kind == "count" and mean.min() >= 0):
        mean = mean.clip(1e-3, 1 - 1e-3 if pointwise.kind == "binary" else None)
        predictor = logit(mean) if pointwise.kind == "binary" else np.log(mean)
        weights = np.minimum(1 / precision, mean * precision).clip(1e-2)
    has_groups = bool(inspection.groups)
    if parameter_share > _FEW_PARAMETERS and len(inspection.design) == len(mean):
        basis, has_groups = spanning(inspection.design), False
        weights, predictor = np.exp(basis @ (basis.T @ np.log(weights))), basis @ (basis.T @ predictor)
    elif len(inspection.design) == len(mean) and np.isfinite(predictor).all():
        # Where the design gives nearly all of it, the rest is the Monte Carlo error of the replicates' means.
        basis = spanning(inspection.design)
        along = basis @ (basis.T @ predictor)
        predictor = along if not has_groups and along.var() > _NEARLY_ALL * predictor.var() else predictor
    weights = weights.clip(*np.quantile(weights, [0.02, 0.98]))
    is_new = (len(inspection.predictors) > 1 or has_groups) and pointwise.kind != "categorical"
    # Rows with one pattern of predictors differ only by Monte Carlo error, which makes no curve.
    is_varied = has_groups or any(not each.levels for each in inspection.predictors)
    is_usable = is_new and is_varied and np.isfinite(predictor).all() and np.ptp(predictor) > 0
    return Setting(pointwise.kind, weights, Column(FITTED_VALUES, predictor) if is_usable else None)


@np.errstate(all="ignore")
def scan(outcome: Outcome, inspection: Inspection, setting: Setting, evidence: Evidence, seed: list[int]) -> Scan:
    count, chains = evidence.draws.count, evidence.draws.chains
    found = probes(outcome, inspection, setting)
    effects = sorted({each.effect.drawn for each in found if each.effect and each.effect.drawn})
    series: dict[Probe, list[Array]] = {each: [] for each in found}
    many: dict[Probe, ManyScores] = {}
    sums: dict[str, Array] = {}
    for draws in blocks(count, outcome.values.size, PIECE_VALUES):
        residuals = residuals_of(outcome, evidence, effects, draws, seed)
        if np.isnan(residuals.z).any():
            raise FitError(f"the distribution of `{outcome.name}` is undefined in some draws.")
        features = Features(residuals)
        for probe in found:
            scores = np.nan_to_num(probe.measure(features))
            if probe.form == "many":
                many.setdefault(probe, ManyScores(count, scores.shape[1], probe.excess)).add(scores)
            else:
                series[probe].append(scores)
        own = {
            "_mean": residuals.z,
            "_square": np.square(residuals.z),
            "_zero": residuals.zero_chance,
            **residuals.effects,
        }
        sums = {key: sums.get(key, 0) + each.sum(axis=0) / count for key, each in own.items() if each is not None}

    def judged(probe: Probe) -> Score:
        if probe.form == "many":
            return many[probe].score(chains)
        scores = np.concatenate(series[probe])
        return (
            of_one(scores, chains)
            if probe.form == "one"
            else of_several(scores, chains, favours_first=probe.form == "ordered")
        )

    averages = Averages(
        sums["_mean"], sums["_square"], sums.get("_zero"), residuals.z[-1], {each: sums[each] for each in effects}
    )
    return Scan(found, [judged(each) for each in found], averages)
