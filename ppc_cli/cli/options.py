"""Options that several commands share."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from ppc_cli.cli import guard

if TYPE_CHECKING:
    from ppc_cli.workers import Pool


def _set_level(_: click.Context, parameter: click.Parameter, is_given: bool) -> None:
    if is_given:
        from ppc_cli import progress

        progress.level = progress.QUIET if parameter.name == "quiet" else progress.VERBOSE


def config_options(command: Callable[..., Any]) -> Callable[..., Any]:
    level = {"is_flag": True, "expose_value": False, "callback": _set_level}
    for option in (
        click.option("-v", "--verbose", help="Say more on standard error.", **level),  # type: ignore[arg-type]
        click.option("-q", "--quiet", help="Print only results and errors.", **level),  # type: ignore[arg-type]
        click.option(
            "--set", "settings", metavar="KEY=VALUE", multiple=True, help="Override a key: --set sampler.seed=7."
        ),
        click.option(
            "--data", type=click.Path(allow_dash=True, readable=False), help="Use this data file; - is standard input."
        ),
    ):
        command = option(command)
    return command


configs_argument = click.argument("configs", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False))
jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1, 4096), help="Cores to use. By default, all that are allowed."
)


@contextmanager
def open_pool(jobs: int | None, warm_up: Callable[[], None] | None = None) -> Iterator["Pool"]:
    from ppc_cli import cache
    from ppc_cli.cores import available_cores
    from ppc_cli.workers import Pool

    cache.limit()
    # What is loaded by now stays, so collections may skip it, and forked workers keep sharing its pages.
    gc.freeze()
    pool = Pool(jobs or available_cores(), warm_up)
    guard.on_interrupt.append(pool.close)
    try:
        yield pool
    finally:
        pool.close()
        cache.tidy(now=True)
