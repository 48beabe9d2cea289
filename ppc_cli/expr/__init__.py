"""The expression language. Arrays in, arrays out."""

from ppc_cli.expr.evaluate import Block, Grouping, evaluate_draws
from ppc_cli.expr.functions import FUNCTIONS
from ppc_cli.expr.syntax import Call, Name, Node, parse, quote_name
from ppc_cli.expr.term import Compiler, Source, Term
from ppc_cli.expr.value import Array, Value, describe_shape

__all__ = [
    "FUNCTIONS",
    "Array",
    "Block",
    "Call",
    "Compiler",
    "Grouping",
    "Name",
    "Node",
    "Source",
    "Term",
    "Value",
    "describe_shape",
    "evaluate_draws",
    "parse",
    "quote_name",
]
