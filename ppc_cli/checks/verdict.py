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
from ppc_cli.stats.adjust import Member, adjust_by_gate, adjust_family
from ppc_cli.stats.calibration import Calibrated, combine

_BETTER: dict[Kind, tuple[str, ...]] = {
    "continuous": ("min", "max", "skewness"),
    "count": ("zeros", "max", "overdispersion"),
    "binary": ("switches", "the mean `by` something that the model lacks"),
    "categorical": ("a share `by` something that the model lacks",),
}


def judge(
    suite: Suite, comparisons: Sequence[Comparison], refits: Sequence[Calibrated | None] | None = None
) -> tuple[CheckResult, ...]:
    members = {i: _member(suite, each) for i, each in enumerate(comparisons) if each.result.against is None}
    leads = [i for i in members if comparisons[i].result.origin == "lead"]
    judged = [i for i in members if i not in leads]
    gating = [i for i in judged if comparisons[i].result.gate]
    # Gating checks are adjusted among themselves, so no other check can change the exit status.
    adjusted: dict[int, Array] = {}
    for family in (leads, judged, gating):
        adjusted |= zip(family, adjust_family([members[i] for i in family]))
    own = {i: member.own_p for i, member in members.items()}
    refitted = {i: each for i, each in enumerate(refits or ()) if each and i in judged}
    among_refits = adjust_by_gate([each.extremity for each in refitted.values()], [i in gating for i in refitted])
    for (i, calibrated), among in zip(refitted.items(), among_refits):
        adjusted[i], own[i] = combine(among, adjusted[i]), np.fmin(own[i], calibrated.extremity.own_p)

    results = []
    for i, each in enumerate(comparisons):
        columns = dict(each.result.columns)
        blank = np.full(len(each.result.rows), np.nan)
        columns["p_adjusted"] = np.minimum(adjusted.get(i, blank) * (1 if i in leads else suite.families), 1)
        if i in refitted:
            columns |= {"p_calibrated": refitted[i].p_value, "mcse_calibrated": refitted[i].mcse}
        elif not suite.is_calibrated or "p_calibrated" not in columns:
            columns["p_calibrated"] = blank
            columns.pop("mcse_calibrated", None)
        columns["verdict"] = _verdicts(columns, own.get(i), suite.alpha, is_lead=i in leads)
        results.append(replace(each.result, columns=columns, gate=each.result.gate and suite.gate))
    return tuple(results)


def _member(suite: Suite, comparison: Comparison) -> Member:
    """With each row's own p-value, on the side or sides that count."""
    columns, tail, extremity = comparison.result.columns, comparison.result.tail, comparison.extremity
    if extremity and comparison.sides is None:
        return Member(extremity.own_p, extremity, is_ranked=True)
    if comparison.sides is None:
        upper = columns["p_calibrated" if suite.is_calibrated else "p_value"]
        lower = 1 - upper
    else:
        upper, lower = comparison.sides
    own = {"upper": upper, "lower": lower, "both": np.minimum(2 * np.minimum(upper, lower), 1)}[tail]
    return Member(own, extremity, is_ranked=False)


def _verdicts(columns: dict[str, Array], own_p: Array | None, alpha: float, *, is_lead: bool) -> Array:
    undefined = np.isnan(columns["p_value"])
    if own_p is None:
        return np.where(undefined, "undefined", "info")
    flagged = ("lead", "ok") if is_lead else ("misfit", "suspect")
    return np.select([undefined, columns["p_adjusted"] <= alpha, own_p <= alpha], ["undefined", *flagged], "ok")


def caveats(suite: Suite, comparisons: Sequence[Comparison], kinds: Sequence[Kind], draws: int) -> Iterator[str]:
    ranked = [each for each in comparisons if each.extremity and each.result.origin != "lead"]
    results = [each.result for each in ranked]
    if redundant := [each.result for each in ranked if each.cannot_fail and each.result.origin == "listed"]:
        fitted = {each.measure for each in redundant}
        better = [each for each in _BETTER[(*kinds, "continuous")[0]] if each not in fitted] or ["default_checks"]
        yield (
            f"{listing(f'`{each.name}`' for each in redundant)} cannot fail: the model fits "
            f"{'it' if len(redundant) == 1 else 'them'} by construction, so p is near 0.5 whatever the data. "
            f"Try instead: {listing(better)}."
        )
    for result in results:
        columns = result.columns
        usable = ~np.isnan(columns["p_value"])
        if (worst := columns["undefined"][usable].max(initial=0) / draws) > 0.1:
            amount = f"up to {share(worst)}" if len(usable) > 1 else share(worst)
            yield f"`{result.name}` is undefined in {amount} of the draws, which were left out."
        if usable.any() and ((columns["p_ge"] == 1) & (columns["p_le"] == 1))[usable].all():
            yield f"`{result.name}` is the same for the data and every replicate, so it tests nothing."
    slow = [f"`{each.name}`" for each in results if np.fmin.reduce(each.columns["ess"]) < min(LOW_ESS, draws / 2)]
    if slow:
        yield f"{listing(slow)}: under {LOW_ESS} effective draws, so the p-values are rough. Raise `sampler.draws`."
    gating = sum(result.gate for result in results)
    if gating and suite.families * max(gating, 2) / (draws + 1) > suite.alpha:
        yield f"{draws:,} draws are too few for {gating} checks to reach alpha. Raise `sampler.draws`."
