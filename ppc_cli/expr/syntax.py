"""Text → a tree. Operators become calls of functions named by their symbols."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from ppc_cli.errors import InputError

MAX_DEPTH = 100
_NAME = r"[^\W\d][\w.]*"
_GRAMMAR = rf"""
?start: either
?either: both | either ("|" | "or") both -> either | either "||" both -> either_doubled
?both: negation | both ("&" | "&&" | "and") negation -> both
?negation: comparison | ("!" | "not") negation -> negate
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum (PLUS | MINUS) product -> binary
?product: special | product TIMES special -> binary
?special: range | special SPECIAL range -> binary
?range: signed | range COLON signed -> binary
?signed: power | MINUS signed -> minus | PLUS signed -> plus
?power: indexed | indexed CARET signed -> binary
?indexed: atom | indexed "[" subscript ("," subscript)* "]" -> index
?subscript: either | COLON? -> everything
?atom: NUMBER -> number
     | TEXT -> text
     | NAME -> name
     | QUOTED_NAME -> name
     | NAME "(" (either ("," either)*)? ")" -> call
     | "(" either ")"
COMPARE.2: "==" | "!=" | "<=" | ">=" | "<" | ">"
TIMES: "*" | "/"
SPECIAL: "%%" | "%in%"
PLUS: "+"
MINUS: "-"
COLON: ":"
CARET: "^"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
TEXT: /"[^"]*"|'[^']*'/
NAME: /{_NAME}/
QUOTED_NAME: /`[^`]+`/
%ignore /\s+/
"""
_OPERATOR_HINTS = {
    r"\*\*": "A power is written with ^.",
    r"(?<![=!<>])=(?!=)": "Compare with ==. Functions take their arguments by position, without names.",
    r"%\*%|@": "A matrix product is dot(X, beta).",
    r"\$": "Name the column alone.",
    r"[<>]=?[^&|,]*[<>]": "Join two comparisons with &, as in 1 < x & x < 5.",
    r"[“”‘’]": "Use plain quotes.",
}


@dataclass(frozen=True)
class Literal:
    value: float | str
    text: str
    depth = 1


@dataclass(frozen=True)
class Name:
    name: str
    depth = 1

    @property
    def text(self) -> str:
        return quote_name(self.name)


@dataclass(frozen=True)
class Call:
    function: str
    args: tuple["Node", ...]
    text: str
    depth: int


Node = Literal | Name | Call


def quote_name(name: str) -> str:
    """`name` as an expression spells it."""
    return name if re.fullmatch(_NAME, name) and name not in ("and", "or", "not") else f"`{name}`"


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for arg in node.args:
            yield from walk(arg)


def _call(function: str, args: tuple[Node, ...], text: str) -> Call:
    depth = 1 + max((arg.depth for arg in args), default=0)
    if depth > MAX_DEPTH:
        raise InputError(f"the expression is nested more than {MAX_DEPTH} deep. Simplify it.")
    return Call(function, args, text, depth)


def _operand(node: Node) -> str:
    is_operator = isinstance(node, Call) and node.function != "[" and not node.function[0].isalpha()
    return f"({node.text})" if is_operator else node.text


@v_args(inline=True)
class _Builder(Transformer[Token, Node]):
    def number(self, token: Token) -> Node:
        return Literal(float(token), str(token))

    def text(self, token: Token) -> Node:
        return Literal(token[1:-1], str(token))

    def name(self, token: Token) -> Node:
        return Name(token.strip("`"))

    def call(self, name: Token, *args: Node) -> Node:
        return _call(str(name), args, f"{name}({', '.join(arg.text for arg in args)})")

    def binary(self, left: Node, symbol: str, right: Node) -> Node:
        spaced = symbol if symbol in (":", "^") else f" {symbol} "
        return _call(str(symbol), (left, right), f"{_operand(left)}{spaced}{_operand(right)}")

    def either(self, left: Node, right: Node) -> Node:
        return self.binary(left, "|", right)

    def either_doubled(self, left: Node, right: Node) -> Node:
        """The same as `|`, but in a formula."""
        return self.binary(left, "||", right)

    def both(self, left: Node, right: Node) -> Node:
        return self.binary(left, "&", right)

    def negate(self, operand: Node) -> Node:
        return _call("!", (operand,), f"!{_operand(operand)}")

    def minus(self, _: Token, operand: Node) -> Node:
        return _call("-x", (operand,), f"-{_operand(operand)}")

    def plus(self, _: Token, operand: Node) -> Node:
        return operand

    def everything(self, *_: Any) -> Node:
        return _call("[:]", (), ":")

    def index(self, base: Node, *subscripts: Node) -> Node:
        return _call("[", (base, *subscripts), f"{_operand(base)}[{', '.join(s.text for s in subscripts)}]")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Builder())


def parse(text: str) -> Node:
    text = unicodedata.normalize("NFC", text)  # as the data are
    try:
        return _parser().parse(text)  # type: ignore[return-value]
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        position = len(text) if ended else error.pos_in_stream or 0
        problem = "it ends too soon" if ended else f"`{text[position]}` is unexpected here"
        start = max(0, position - 60)
        shown = re.sub(r"\s", " ", text[start : position + 60])
        pointer = " " * (position - start) + "^"
        raise InputError(f"cannot read the expression: {problem}.\n    {shown}\n    {pointer}\n{_hint(text)}") from None


def _hint(text: str) -> str:
    if text.count("(") != text.count(")") or text.count("[") != text.count("]"):
        return (
            "The brackets are unbalanced. Inside a YAML [list] or {mapping}, quote an expression that has "
            'a comma: [max, "quantile(y, 0.9)"].'
        )
    hints = (hint for pattern, hint in _OPERATOR_HINTS.items() if re.search(pattern, text[:500]))
    return next(hints, "Put a name with spaces or symbols in backticks, and text in quotes.")
