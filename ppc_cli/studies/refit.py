"""One short chain that borrows the real fit's tuning, or adapts its own where that does not suit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ppc_cli.engine.sample import Fit
from ppc_cli.engine.store import Draws
from ppc_cli.workers import Workers

MOST_DIVERGENT = 0.05
_LEAST_ACCEPTED = 0.3


def divergent_share(draws: Draws) -> float:
    return _mean(draws, "divergent__") if "divergent__" in draws.fields else 0


def _mean(draws: Draws, column: str) -> float:
    return float(draws.fields[column].draws(range(draws.count)).mean())


@contextmanager
def refit(fit: Fit, full_warmup: int, again: bool) -> Iterator[Draws]:
    with fit.draws(Workers(), again=again) as draws:
        is_stuck = bool(fit.settings.tuning) and (
            divergent_share(draws) > MOST_DIVERGENT or _mean(draws, "accept_stat__") < _LEAST_ACCEPTED
        )
        if not is_stuck:
            yield draws
            return
    adapting = replace(fit, settings=replace(fit.settings, tuning=None, warmup=full_warmup))
    with adapting.draws(Workers(), again=again) as draws:
        yield draws
