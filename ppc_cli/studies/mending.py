"""What to change when a fit is unsound or its verdict undecided. Every change is a line of `sampler`."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ppc_cli.checks.estimates import LOW_ESS, MAX_DIVERGENT, MAX_RHAT
from ppc_cli.engine.sample import Fit, stan_json
from ppc_cli.engine.store import Draws
from ppc_cli.expr import Array
from ppc_cli.result import Estimates, Health, ModelResult
from ppc_cli.stats.health import MIN_DRAWS, diagnose

_LONGER, _MORE_DRAWS, _DEEPEST = 3, 4, 12
_MOST_VALUES = 50_000_000  # in the draws of a fit that is made longer unasked
_NEGLIGIBLE = 15  # the log of the odds against a region
_APART = 6  # sds
_MOST_WATCHED = 100
_MOST_PRINTED = 30
_NEAR_ZERO = 0.1
TWO_MODES = (
    "The posterior has more than one mode: chains that each mix well disagree about {}, and none is in a region of "
    "negligible probability. No setting mends that. Constrain the model, as by ordering a mixture's components."
)


@dataclass(frozen=True)
class Whereabouts:
    """Where a fit's chains went."""

    counts: Array  # for each chain, whether its region has more than negligible probability
    medians: Mapping[tuple[str, int], Array]  # a parameter's entry → that of each chain that counts
    split: str  # an entry in which those chains are in different modes
    start: Mapping[str, Any]  # initial values from the best chain
    is_capped: bool  # whether trees often reach their greatest depth


@dataclass
class Mender:
    """It follows one fit through its retries."""

    retries: int
    fixed: Mapping[str, Any]  # settings that the config gives
    startable: Collection[str] = ()  # parameters that `sampler.inits` can name
    keeps_count: bool = False  # whether the number of draws must stay
    changes: dict[str, Any] = field(default_factory=dict)
    steps: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    _earlier: list[Whereabouts] = field(default_factory=list)

    def after_failure(self, fit: Fit) -> Fit | None:
        """For a fit that found no point to start from."""
        return self._changed(fit, "no chain could start", {"inits": _NEAR_ZERO if fit.settings.inits is None else 0})

    def next_fit(
        self, fit: Fit, draws: Draws, health: Health, estimates: Sequence[Estimates], is_undecided: bool = False
    ) -> Fit | None:
        """None if this one is to stand. `problems` then says what its own diagnostics cannot show."""
        settings, is_slow = fit.settings, min(health.ess_bulk, health.ess_tail) < LOW_ESS / 4
        if not health.problems:
            self.problems += list(self._lost_modes(draws))[:1]
        if self.problems or "lp__" not in draws.fields or settings.kept < MIN_DRAWS:
            return None
        if not (health.problems or is_slow):
            values = _MORE_DRAWS * sum(each.size for each in draws.fields.values()) * draws.count
            if not is_undecided or values > _MOST_VALUES or "draws" in self.changes:
                return None
            return self._changed(
                fit, "the verdict was within Monte Carlo error of alpha", {"draws": _MORE_DRAWS * settings.draws}
            )
        found = _whereabouts(draws, estimates, self.startable, settings.max_treedepth)
        self._earlier.append(found)
        if found.split and health.problems:
            self.problems.append(TWO_MODES.format(found.split))
            return None
        return self._changed(fit, *self._remedy(fit, health, found))

    def _remedy(self, fit: Fit, health: Health, found: Whereabouts) -> tuple[str, dict[str, Any]]:
        settings, reasons = fit.settings, []
        changes: dict[str, Any] = {}
        if is_stuck := not found.counts.all() and "inits" not in {*self.fixed, *self.changes}:
            reasons.append("a chain was stuck")
            changes["inits"] = found.start or _NEAR_ZERO
        if diverges := (health.divergences or 0) > MAX_DIVERGENT * health.draws:
            reasons.append(f"{health.divergences:,} transitions diverged")
            changes["adapt_delta"] = max(0.99 if settings.adapt_delta < 0.99 else 0.999, settings.adapt_delta)
        if not is_stuck and (
            health.rhat > MAX_RHAT or min(health.ess_bulk, health.ess_tail) < LOW_ESS / 4 or not diverges
        ):
            least = min(health.ess_bulk, health.ess_tail)
            reasons.append(f"R-hat was {health.rhat:.2f}, with {least:,.0f} effective draws")
            changes["warmup"] = 2 * settings.warmup
            # Thinning keeps the files as small as they were.
            if not {"draws", *(["thin"] if self.keeps_count else [])}.intersection(self.fixed):
                changes |= {"draws": _LONGER * settings.draws, "thin": _LONGER * settings.thin}
            if found.is_capped:
                changes["max_treedepth"] = max(_DEEPEST, settings.max_treedepth)
        return " and ".join(reasons), changes

    def _changed(self, fit: Fit, reason: str, changes: Mapping[str, Any]) -> Fit | None:
        changes = {key: each for key, each in changes.items() if key not in self.fixed}
        given: dict[str, Any] = {
            key: stan_json(each) if isinstance(each, dict) else each for key, each in changes.items()
        }
        settings = replace(fit.settings, **given)
        if len(self.steps) >= self.retries or settings == fit.settings:
            return None
        self.steps.append(reason)
        self.changes |= changes
        return replace(fit, settings=settings)

    def _lost_modes(self, draws: Draws) -> Iterator[str]:
        """A new fit may look sound only because every chain happened on the same mode."""
        for (variable, entry), medians in (pair for found in self._earlier for pair in found.medians.items()):
            values = draws.fields[variable].elements(range(entry, entry + 1))[0]
            if (np.abs(medians - medians.clip(values.min(), values.max())) > 2 * values.std()).any():
                yield TWO_MODES.format(variable)

    @property
    def note(self) -> str:
        line = re.sub(r'"(\w+)":', r"\1:", json.dumps({**self.fixed, **self.changes}, ensure_ascii=False))
        return (
            f"The fit was run again, since {', and then again, since '.join(self.steps)}. "
            f"To get there directly, put `sampler: {line}` in the config."
        )


@np.errstate(all="ignore")
def _whereabouts(draws: Draws, estimates: Sequence[Estimates], startable: Collection[str], depth: int) -> Whereabouts:
    def by_chain(variable: str, entry: int = 0) -> Array:
        return draws.fields[variable].elements(range(entry, entry + 1)).reshape(draws.chains, -1)

    ranked = sorted(
        (-np.nan_to_num(rhat), each.variable, entry, each.names[entry])
        for each in estimates
        if each.role == "parameter"
        for entry, rhat in enumerate(each.columns["rhat"])
    )[:_MOST_WATCHED]
    values = np.array([by_chain(variable, entry) for _, variable, entry, _ in ranked])
    height, spreads = by_chain("lp__").mean(axis=1), values.std(axis=2)
    # A region's probability is its density times its volume. Both must be against it, since neither is exact.
    mass = height + np.log(spreads[spreads.max(axis=1) > 0]).sum(axis=0)
    moves = (by_chain("divergent__").mean(axis=1) < 0.5) & np.isfinite(mass)
    best = int(np.argmax(np.where(moves, mass, -np.inf)))
    counts = moves & ((height > height[best] - _NEGLIGIBLE) | (mass > mass[best] - _NEGLIGIBLE))
    counts[best] = True
    medians, split = np.median(values[:, counts], axis=2), ""
    for own, middles, (*_, title) in zip(values[:, counts], medians, ranked):
        ends = own[[middles.argmin(), middles.argmax()]]
        if np.ptp(middles) > _APART * ends.std(axis=1).mean() and (diagnose(ends[:, None])[1] > LOW_ESS / 8).all():
            split = split or title
    each, room = draws.count // draws.chains, _MOST_PRINTED
    start: dict[str, Any] = {}
    for name in sorted(startable, key=lambda name: draws.fields[name].size if name in draws.fields else 0):
        if name in draws.fields and (room := room - draws.fields[name].size) >= 0:
            middle = np.median(draws.fields[name].draws(range(best * each, (best + 1) * each)), axis=0)
            start[name] = np.vectorize(lambda value: float(f"{value:.6g}"))(middle).tolist()
    watched = {(variable, entry): own for (_, variable, entry, _), own in zip(ranked, medians)}
    return Whereabouts(counts, watched, split, start, bool(np.mean(by_chain("treedepth__") >= depth) > 0.1))


def is_undecided(result: ModelResult, alpha: float) -> bool:
    """Whether two Monte Carlo errors could turn the verdict. More draws do little for the checks of residuals."""
    lowest, highest = [], []
    for columns in (each.columns for each in result.checks if each.gate):
        is_calibrated = "mcse_calibrated" in columns
        p_value, mcse = (
            columns[each] for each in (("p_calibrated", "mcse_calibrated") if is_calibrated else ("p_value", "mcse"))
        )
        error = np.where(
            np.isnan(columns["ess"]),
            0,
            mcse / np.maximum(np.minimum(p_value, 1 - p_value), 1 / columns["draws"].clip(1)),
        )
        lowest.append(np.fmin.reduce(columns["p_adjusted"] * np.exp(-2 * error.clip(max=0.5))))
        highest.append(np.fmin.reduce(columns["p_adjusted"] * np.exp(2 * error.clip(max=0.5))))
    return bool(np.fmin.reduce([1, *lowest]) <= alpha < np.fmin.reduce([1, *highest]))
