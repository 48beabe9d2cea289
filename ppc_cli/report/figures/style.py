"""The style of every figure. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

import logging

import matplotlib

from ppc_cli.chart import Role

DPI = 180
INK, MUTED = "#1a1a1a", "#5f5f5f"
_ROLES = {"observed": INK, "replicated": "#3d94c9", "reference": "#8c8c8c", "flagged": "#D55E00"}
_RIVALS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#999933", "#882255", "#777777")
_DASHES = ("-", "--", "-.", ":")


def colour(role: Role) -> str:
    return _RIVALS[role % len(_RIVALS)] if isinstance(role, int) else _ROLES[role]


def dashes(role: Role) -> str:
    """Rivals stay distinct in greyscale too."""
    return _DASHES[role % len(_DASHES)] if isinstance(role, int) else "-"


logging.getLogger("matplotlib").setLevel(logging.ERROR)
matplotlib.rcdefaults()
matplotlib.rcParams.update(
    {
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
        "axes.formatter.limits": (-5, 7),
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "xtick.labelcolor": INK,
        "ytick.labelcolor": INK,
        "legend.frameon": False,
    }
)
