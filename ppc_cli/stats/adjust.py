"""Adjusting for many checks: how often is some replicate, on some check, as extreme as the data on this one?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ppc_cli.expr.registry import Tail
from ppc_cli.expr.value import Array
from ppc_cli.stats.pvalues import Stack


@dataclass(frozen=True)
class Extremity:
    """One discrepancy's scores. Small is extreme, and an undefined group has NaN."""

    observed: Array  # each group's score for the data
    own_p: Array  # each group's p-value on its own
    least: Array  # for the data and each draw, the smallest score over the groups

    @classmethod
    def join(cls, parts: Sequence["Extremity"]) -> "Extremity":
        return cls(
            np.concatenate([part.observed for part in parts]),
            np.concatenate([part.own_p for part in parts]),
            np.min([part.least for part in parts], axis=0),
        )


def extremity(stack: Stack, usable: Array, tail: Tail = "both") -> Extremity:
    observed, own_p = np.full((2, len(usable)), np.nan)
    least = np.full(stack.values.shape[1], np.inf)
    for group in np.flatnonzero(usable):
        defined = ~np.isnan(stack.values[group])
        scores = np.empty(len(least))
        scores[defined] = _scores(stack.values[group, defined], stack.tolerance[group, defined], tail)
        # Leaving undefined draws out would make the draws look tamer than the data.
        scores[~defined] = np.resize(scores[defined][1:], (~defined).sum())
        observed[group] = scores[0]
        own_p[group] = min(1, (2 if tail == "both" else 1) * max(scores[0], 1) / defined.sum())
        np.minimum(least, scores, out=least)
    return Extremity(observed, own_p, least)


@np.errstate(all="ignore")
def _scores(values: Array, tolerance: Array, tail: Tail) -> Array:
    order = np.argsort(values)
    ordered, slack = values[order], tolerance[order]
    at_or_below = np.searchsorted(ordered, ordered + slack, side="right")
    at_or_above = len(values) - np.searchsorted(ordered, ordered - slack, side="left")
    sides = {"lower": at_or_below, "upper": at_or_above, "both": np.minimum(at_or_below, at_or_above)}
    ranked = sides[tail].astype(float)
    median = (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2
    for end, neighbour in ((0, 1), (-1, -2)):
        # Every check has a most extreme row. How far out it lies lets a gross miss stand out among them.
        if ranked[end] == 1:
            ratio = (ordered[neighbour] - median) / (ordered[end] - median)
            is_telling = ratio > 0 and abs(ordered[neighbour] - median) > slack[neighbour]
            ranked[end] = ratio if is_telling else 1 / 3
    scores = np.empty(len(values))
    scores[order] = ranked
    return scores


def adjust(family: Sequence[Extremity]) -> list[Array]:
    """Each discrepancy's adjusted p-values. Each weighs the same, however many groups it has."""

    def rank(member: Extremity, scores: Array) -> Array:
        return np.searchsorted(np.sort(member.least), scores, side="right") - 1 + np.minimum(scores, 1)

    if not family:
        return []
    overall = np.sort(np.min([rank(member, member.least) for member in family], axis=0))
    return [
        np.maximum(member.own_p, np.searchsorted(overall, rank(member, member.observed), side="right") / len(overall))
        for member in family
    ]


def adjust_by_gate(members: Sequence[Extremity], gates: Sequence[bool]) -> list[Array]:
    """Gating checks are adjusted among themselves, so no other check can change the exit status."""
    among_gating = iter(adjust([member for member, gate in zip(members, gates) if gate]))
    return [next(among_gating) if gate else among_all for gate, among_all in zip(gates, adjust(members))]


@dataclass(frozen=True)
class Member:
    """One discrepancy in a family of checks."""

    own_p: Array  # of each row
    extremity: Extremity | None  # if it has replicates
    is_ranked: bool  # whether its p-values are plain ranks among those


def adjust_family(members: Sequence[Member]) -> list[Array]:
    """As `adjust`, where some p-values are calibrated or come from no replicates.

    Those are adjusted by Šidák's formula, for as many independent checks as the replicates show the family to be worth.
    """
    replicated = [each.extremity for each in members if each.extremity]
    ranked = iter(adjust(replicated))
    if all(each.is_ranked for each in members):
        return list(ranked)
    own_worth = _worth([_at_or_below(each.least) / len(each.least) for each in replicated])
    worth = own_worth + len(members) - len(replicated)
    found = []
    for member in members:
        rows = float(np.count_nonzero(~np.isnan(member.own_p)))
        by_rank = np.minimum(next(ranked) * worth / own_worth, 1) if member.extremity else np.ones(len(member.own_p))
        with np.errstate(divide="ignore"):
            adjusted = -np.expm1(worth * rows * np.log1p(-member.own_p))
        if member.extremity:
            # Beyond every replicate, only the distance can tell a gross miss among many rows.
            adjusted = np.where(member.extremity.observed < 1, np.minimum(adjusted, by_rank), adjusted)
        found.append(by_rank if member.is_ranked else adjusted)
    return found


def _at_or_below(values: Array) -> Array:
    """How many are at or below each."""
    return np.searchsorted(np.sort(values), values, side="right")


def _worth(p_values: Sequence[Array]) -> float:
    """The number of independent checks that would give one small p-value as often as these do, over the draws."""
    if len(p_values) < 2:
        return len(p_values)
    level = 0.1 / len(p_values)
    each, some = np.mean(np.array(p_values) <= level), np.mean(np.min(p_values, axis=0) <= level)
    return float(np.clip(np.log1p(-some) / np.log1p(-each), 1, len(p_values))) if each else len(p_values)
