"""Importing a module registers its functions; this order is the order of the reference."""

from ppc_cli.expr.functions import operators, subscripts  # noqa: I001
from ppc_cli.expr.functions import elementwise, summaries, sequences, checks, residuals, inputs, terms, random
from ppc_cli.expr.registry import FUNCTIONS

__all__ = [
    "FUNCTIONS",
    "checks",
    "elementwise",
    "inputs",
    "operators",
    "random",
    "residuals",
    "sequences",
    "subscripts",
    "summaries",
    "terms",
]
