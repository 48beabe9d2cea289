"""The one way to refit: a cached fit that tries cheap settings first, and holds contents only, so it runs anywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ppc_cli.checks.estimates import assess, estimate
from ppc_cli.engine.sample import Fit
from ppc_cli.engine.store import Draws
from ppc_cli.plan.suite import Suite
from ppc_cli.result import Health
from ppc_cli.studies.mending import Mender
from ppc_cli.workers import Workers

MOST_DIVERGENT = 0.05
_LEAST_ACCEPTED = 0.3


def divergent_share(draws: Draws) -> float:
    return _mean(draws, "divergent__") if "divergent__" in draws.fields else 0


def _mean(draws: Draws, column: str) -> float:
    return float(draws.fields[column].draws(range(draws.count)).mean())


@contextmanager
def refit(
    fit: Fit,
    full_warmup: int,
    again: bool,
    *,
    judged_by: tuple[Suite, Mender] | None = None,
    workers: Workers | None = None,
    title: str = "",
) -> Iterator[tuple[Draws, Health | None]]:
    """Where borrowed tuning or a short warm-up does not suit, the refit adapts in full.

    With `judged_by`, it must be sound on its own, and is mended like a first fit.
    """
    workers = workers or Workers()
    while True:
        with fit.draws(workers, again=again, title=title) as draws:
            health, better = None, None
            is_poor = bool(fit.settings.tuning) and (
                divergent_share(draws) > MOST_DIVERGENT or _mean(draws, "accept_stat__") < _LEAST_ACCEPTED
            )
            if judged_by:
                suite, mender = judged_by
                sampled = {name: each for name, each in draws.fields.items() if suite.roles.get(name) != "derived"}
                estimates = estimate(suite, replace(draws, fields=sampled), (), workers)
                health, _ = assess(suite, draws, estimates)
                is_poor = bool(health.problems) and fit.settings.warmup < full_warmup
                better = None if is_poor else mender.next_fit(fit, draws, health, estimates)
                health = replace(health, problems=(*health.problems, *mender.problems))
            if is_poor:
                better = replace(fit, settings=replace(fit.settings, tuning=None, warmup=full_warmup))
            if better is None:
                yield draws, health
                return
        fit = better
