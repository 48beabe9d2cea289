"""The one place where errors and signals become exit statuses."""

import os
import signal
import sys
from collections.abc import Callable
from typing import Any

import click

# What must be stopped, in order, when a signal arrives.
on_interrupt: list[Callable[[], Any]] = []


def show(text: str) -> None:
    """Write results. If the reader has gone, as `head` does, the run still finishes with its own status."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(message: str) -> None:
    from ppc_cli import progress

    progress.say(f"Error: {message}", progress.QUIET)


class _Interrupted(BaseException):
    pass


def _interrupt(number: int, _: Any) -> None:
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.SIG_IGN)
    raise _Interrupted(number)


def _stop(number: int) -> None:
    """Threads may be waiting on another process's lock, so clean up here and do not wait for them."""
    from ppc_cli import cache, progress, workers

    progress.close()
    progress.say("Interrupted.")
    progress.level = progress.QUIET - 1
    for step in (*on_interrupt, workers.kill_children, cache.abandon_scratch):
        step()
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


class Guarded(click.Group):
    def invoke(self, context: click.Context) -> Any:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, _interrupt)
        for stream in (sys.stdout, sys.stderr):
            # What goes to a pipe or a file must keep every label, whatever the locale.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")  # type: ignore[union-attr]
        try:
            return super().invoke(context)
        except _Interrupted as interrupt:
            _stop(interrupt.args[0])
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            import traceback

            from ppc_cli import progress
            from ppc_cli.errors import explain

            failure = explain(error)
            if failure is not error:
                progress.say(traceback.format_exc(), progress.VERBOSE)
            complain(str(failure))
            context.exit(failure.status)
