"""Messages and progress bars, on standard error. Bars appear only on a terminal."""

import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

QUIET, NORMAL, VERBOSE = range(3)
level = NORMAL
# In a worker process: where to send the finished share of its task.
listener: Callable[[float], None] | None = None

_lock = threading.RLock()
_display: Any = None


def printable(text: str) -> str:
    """Users' text without the control characters that would command a terminal or break XML."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def say(text: str, at: int = NORMAL) -> None:
    if level >= at:
        with _lock, suppress(BrokenPipeError):
            print(printable(text), file=sys.stderr, flush=True)


def tick(share: float) -> None:
    if listener:
        listener(share)


@contextmanager
def bar(title: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the finished share."""
    global _display
    if not (title and level > QUIET and sys.stderr.isatty()):
        yield lambda share: None
        return
    with _lock:
        display = _display = _display or _start_display()
        task = display.add_task(printable(title), total=None)
    try:
        yield lambda share: display.update(task, completed=share, total=1)
    finally:
        with _lock:
            display.remove_task(task)
            if not display.tasks:
                close()


@contextmanager
def paused() -> Iterator[None]:
    """Take the bars off the screen while results are written to it."""
    with _lock:
        if display := _display:
            display.stop()
        yield
        if display:
            display.start()


def close() -> None:
    global _display
    if _display:
        _display.stop()
        _display = None


def _start_display() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    display.start()
    return display
