"""P-values → verdicts, and what a reader should know before trusting them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ppc_cli.checks.comparison import Comparison
from ppc_cli.checks.estimates import LOW_ESS
from ppc_cli.errors import listing
from ppc_cli.expr import Array
from ppc_cli.formatting import share
from ppc_cli.plan.suite import Suite
from ppc_cli.result import CheckResult, Kind
from ppc_cli.stats.adjust import adjust_by_gate
from ppc_cli.stats.calibration import Calibrated, combine

_BETTER: dict[Kind, tuple[str, ...]] = {
    "continuous": ("min", "max", "skewness"),
    "count": ("zeros", "max", "overdispersion"),
    "binary": ("switches", "the mean `by` something that the model lacks"),
    "categorical": ("a share `by` something that the model lacks",),
}


def judge(
    suite: Suite, comparisons: Sequence[Comparison], calibrated: Sequence[Calibrated] | None = None
) -> tuple[CheckResult, ...]:
    judged = [i for i, each in enumerate(comparisons) if each.result.against is None]
    gates = [comparisons[i].result.gate for i in judged]
    adjusted = dict(zip(judged, adjust_by_gate([comparisons[i].extremity for i in judged], gates)))
    own = {i: comparisons[i].extremity.own_p for i in judged}
    if calibrated is not None:
        for i, among_refits in zip(judged, adjust_by_gate([calibrated[i].extremity for i in judged], gates)):
            adjusted[i] = combine(among_refits, adjusted[i])
            own[i] = np.fmin(own[i], calibrated[i].extremity.own_p)

    results = []
    for i, each in enumerate(comparisons):
        columns = dict(each.result.columns)
        blank = np.full(len(each.result.rows), np.nan)
        columns["p_adjusted"] = adjusted.get(i, blank)
        columns["p_calibrated"] = calibrated[i].p_value if calibrated and i in own else blank
        if calibrated is not None:
            columns["mcse_calibrated"] = calibrated[i].mcse if i in own else blank
        columns["verdict"] = _verdicts(columns, own.get(i), suite.alpha)
        results.append(replace(each.result, columns=columns, gate=each.result.gate and suite.gate))
    return tuple(results)


def _verdicts(columns: dict[str, Array], own_p: Array | None, alpha: float) -> Array:
    undefined = np.isnan(columns["p_value"])
    if own_p is None:
        return np.where(undefined, "undefined", "info")
    return np.select(
        [undefined, columns["p_adjusted"] <= alpha, own_p <= alpha], ["undefined", "misfit", "suspect"], "ok"
    )


def caveats(suite: Suite, comparisons: Sequence[Comparison], kinds: Sequence[Kind], draws: int) -> Iterator[str]:
    results = [each.result for each in comparisons]
    if redundant := [f"`{each.result.name}`" for each in comparisons if each.cannot_fail]:
        fitted = {each.result.measure for each in comparisons if each.cannot_fail}
        better = [each for each in _BETTER[(*kinds, "continuous")[0]] if each not in fitted] or ["uniformity"]
        yield (
            f"{listing(redundant)} cannot fail: the model fits {'it' if len(redundant) == 1 else 'them'} by "
            f"construction, so p is near 0.5 whatever the data. Try instead: {listing(better)}."
        )
    for result in results:
        columns = result.columns
        usable = ~np.isnan(columns["p_value"])
        if (worst := columns["undefined"][usable].max(initial=0) / draws) > 0.1:
            amount = "up to " * (len(usable) > 1) + share(worst)
            yield f"`{result.name}` is undefined in {amount} of the draws, which were left out."
        if usable.any() and ((columns["p_ge"] == 1) & (columns["p_le"] == 1))[usable].all():
            yield f"`{result.name}` is the same for the data and every replicate, so it tests nothing."
    slow = [f"`{each.name}`" for each in results if np.fmin.reduce(each.columns["ess"]) < min(LOW_ESS, draws / 2)]
    if slow:
        yield f"{listing(slow)}: under {LOW_ESS} effective draws, so false alarms are likelier. Raise `sampler.draws`."
    gating = sum(result.gate for result in results)
    if gating and max(gating, 2) / (draws + 1) > suite.alpha:
        yield f"{draws:,} draws are too few for {gating} checks to reach alpha. Raise `sampler.draws`."
