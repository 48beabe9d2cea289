"""Errors meant for the user. Each class carries its exit status and pickles as plain text."""

import difflib
import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class PpcError(Exception):
    """The machine, or `ppc` itself, could not do the job."""

    status = 3


class InputError(PpcError):
    """A config, a data file or a Stan program is wrong."""

    status = 2


class FitError(PpcError):
    """A fit failed, or its replicates cannot be used."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of any error raised inside."""
    try:
        yield
    except PpcError as error:
        raise type(error)(f"{place}: {error}" if place else str(error)) from None


def suggestion(name: str, known: Iterable[str], noun: str = "names") -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = list(dict.fromkeys(known))
    folded = {candidate.casefold(): candidate for candidate in names}
    if nearest := difflib.get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean `{folded[nearest[0]]}`?"
    return f"Known {noun}: {listing(names, 25)}." if names else f"There are no {noun} here."


def listing(items: Iterable[object], most: int = 6) -> str:
    shown = [str(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def explain(error: Exception) -> PpcError:
    """Any failure, as a message for the user."""
    if isinstance(error, PpcError):
        return error
    if isinstance(error, MemoryError):
        return PpcError("ran out of memory. Lower --jobs, or look for an expression that makes a huge array.")
    if isinstance(error, OSError):
        remedy = "Free some space; `ppc cache --clear` may help." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
        return PpcError(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}. {remedy}".strip())
    return PpcError(f"ppc itself broke: {type(error).__name__}: {error}. Run with --verbose, and report the output.")
