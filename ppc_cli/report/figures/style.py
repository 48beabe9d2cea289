"""The style of every figure. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager

from ppc_cli.chart import Role

INK, MUTED = "#1a1a1a", "#5f5f5f"
_ROLES = {"observed": INK, "replicated": "#3d94c9", "reference": "#8c8c8c", "flagged": "#D55E00"}
_RIVALS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#999933", "#882255", "#777777")
_DASHES = ("-", "--", "-.", ":")
_FONT = "DejaVu Sans"
_SETTINGS = {
    # Users' text is text: a $ starts no formula.
    "text.parse_math": False,
    "text.color": INK,
    # Hinting is for screens of low resolution, and takes time.
    "text.hinting": "no_hinting",
    # A fixed height spares matplotlib the search for one, which it makes even for an empty title.
    "axes.titley": 1,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.7,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    # Text stays text, and the same figure gives the same bytes.
    "svg.fonttype": "none",
    "svg.hashsalt": "ppc",
    "pdf.fonttype": 42,
}


def colour(role: Role) -> str:
    return _RIVALS[role % len(_RIVALS)] if isinstance(role, int) else _ROLES[role]


def dashes(role: Role) -> str:
    """Rivals stay distinct in greyscale too."""
    return _DASHES[role % len(_DASHES)] if isinstance(role, int) else "-"


@contextmanager
def styled(text: str) -> Iterator[None]:
    """With fonts for this text. Nothing of the user's own matplotlib settings applies, or changes."""
    settings: Any = {**matplotlib.rcParamsDefault, **_SETTINGS, "font.family": _families(text)}
    del settings["backend"]
    logger = logging.getLogger("matplotlib")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        # A glyph that no font has is drawn as a box; that needs no warning on the terminal.
        with matplotlib.rc_context(settings), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())


@cache
def _system_fonts() -> list[font_manager.FontEntry]:
    """Those without serifs first. matplotlib's own list lacks any that were installed after its first use."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {each.fname for each in manager.ttflist}:
        with suppress(OSError, RuntimeError):
            manager.addfont(path)
    usable = (each for each in manager.ttflist if each.style == "normal" and Path(each.fname).exists())
    return sorted(usable, key=lambda each: ("Sans" not in each.name and "Gothic" not in each.name, each.name))


def _families(text: str) -> list[str]:
    """Ours, and then any of the system's that has characters which it lacks."""
    lacking = {ord(each) for each in text if not each.isascii()}
    families = [_FONT]
    lacking -= _characters(font_manager.findfont(_FONT)) if lacking else set()
    for font in _system_fonts() if lacking else ():
        if lacking and "Last Resort" not in font.name and lacking & _characters(font.fname):
            families.append(font.name)
            lacking -= _characters(font.fname)
    return families
