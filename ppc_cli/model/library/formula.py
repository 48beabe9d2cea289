"""A formula's text → its terms, by R's rules. It is parsed by the language's grammar, and nothing in it is run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ppc_cli.errors import InputError
from ppc_cli.expr import Call, Name, Node, parse
from ppc_cli.expr.syntax import Literal

Product = tuple[Node, ...]  # the variables of one term
_LEVELS = [
    ("|", "||"),
    ("&",),
    ("!",),
    ("==", "!=", "<", "<=", ">", ">="),
    ("+", "-"),
    ("*", "/"),
    ("%%", "%in%"),
    (":",),
    ("-x",),
    ("^",),
]
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}
_ARGUMENTS = {"s": "s(x) or s(x, k)", "ar": "ar(time) or ar(time, series)", "offset": "offset(x)"}
_ADDITIONS = ("trials", "cens", "se")
_MOST_TERMS = 5000


def call(function: str, *args: Node) -> Call:
    """With the text that R would give it, which labels are made from."""
    level = _PRECEDENCE.get(function)
    if function == "[:]":
        text = ":"
    elif function == "[":
        text = f"{_operand(args[0], len(_LEVELS))}[{', '.join(arg.text for arg in args[1:])}]"
    elif level is None:
        text = f"{function}({', '.join(arg.text for arg in args)})"
    elif len(args) == 1:
        text = function[0] + _operand(args[0], level)
    else:
        left, right = (level + 1, level - 1) if function == "^" else (level, level + 1)
        symbol = function if function in ("/", "^", ":", "%%") else f" {function} "
        text = _operand(args[0], left) + symbol + _operand(args[1], right)
    return Call(function, args, text, 1 + max((arg.depth for arg in args), default=0))


def _operand(node: Node, lowest: int) -> str:
    is_loose = isinstance(node, Call) and _PRECEDENCE.get(node.function, len(_LEVELS)) < lowest
    return f"({node.text})" if is_loose else node.text


def respelled(node: Node) -> Node:
    if isinstance(node, Literal) and isinstance(node.value, str) and '"' not in node.value:
        return Literal(node.value, f'"{node.value}"')
    return call(node.function, *map(respelled, node.args)) if isinstance(node, Call) else node


def calls(node: Node, *functions: str) -> bool:
    return isinstance(node, Call) and node.function in functions


def operands(node: Node, symbol: str) -> list[Node]:
    if isinstance(node, Call) and node.function == symbol:
        return [each for arg in node.args for each in operands(arg, symbol)]
    return [node]


@dataclass
class Terms:
    """One side of a formula, multiplied out."""

    products: list[Product] = field(default_factory=list)  # lower orders first
    specials: list[Call] = field(default_factory=list)  # groups, splines, offsets and ar()
    has_intercept: bool = True
    _order: list[Node] = field(default_factory=list)

    @classmethod
    def of(cls, node: Node) -> "Terms":
        terms = cls()
        found = terms._expand(node, sign=1)
        for each in sorted(found, key=len):
            product = tuple(sorted(each, key=terms._order.index))
            special = next((part for part in product if calls(part, "|", "||", *_ARGUMENTS)), None)
            if not isinstance(special, Call):
                terms.products.append(product)
            elif len(product) > 1:
                raise InputError(f"`{special.text}` cannot be part of an interaction. Add it on its own, with +.")
            elif (
                special.function in _ARGUMENTS
                and not 1 <= len(special.args) <= _ARGUMENTS[special.function].count(",") + 1
            ):
                raise InputError(
                    f"`{special.text}` has the wrong number of arguments: write {_ARGUMENTS[special.function]}."
                )
            else:
                terms.specials.append(special)
        return terms

    def _expand(self, node: Node, sign: int) -> list[frozenset[Node]]:
        """`sign` says what a 1 would do to the intercept. It is 0 inside a product."""
        if isinstance(node, Literal):
            if node.value not in (0, 1) or not sign:
                raise InputError(f"`{node.text}` is no term. For arithmetic, write I(...), as in I(x / 10).")
            self.has_intercept = (node.value == 1) == (sign == 1)
            return []
        if not isinstance(node, Call) or node.function not in ("+", "-", "-x", "*", ":", "/", "^", "%in%"):
            self._order += [] if node in self._order else [node]
            return [frozenset([node])]
        if node.function == "-x":
            self._expand(node.args[0], -sign)
            return []
        if node.function == "^":
            return self._power(node)
        signs = {"+": (sign, sign), "-": (sign, -sign)}.get(node.function, (0, 0))
        left, right = (self._expand(arg, each) for arg, each in zip(node.args, signs))
        if len(left) * len(right) > _MOST_TERMS:
            raise InputError(f"it has over {_MOST_TERMS:,} terms. Leave out the highest interactions.")
        crossed = [first | second for first in left for second in right]
        found = {
            "+": left + right,
            "-": [each for each in left if each not in right],
            "*": left + right + crossed,
            ":": crossed,
            "/": left + [each.union(*left) for each in right],
            "%in%": [each.union(*right) for each in left],
        }[node.function]
        return list(dict.fromkeys(found))

    def _power(self, node: Call) -> list[frozenset[Node]]:
        base, power = self._expand(node.args[0], 0), node.args[1]
        if len(base) == 1 or not (isinstance(power, Literal) and power.value in range(1, 10)):
            raise InputError(f"in a formula, ^ crosses terms, as in (a + b + c)^2. For a power, write I({node.text}).")
        found = base
        for _ in range(int(power.value) - 1):
            found = list(dict.fromkeys(first | second for first in base for second in found))
            if len(found) > _MOST_TERMS:
                raise InputError(f"it has over {_MOST_TERMS:,} terms. Leave out the highest interactions.")
        return found

    def special(self, *functions: str) -> list[Call]:
        return [each for each in self.specials if each.function in functions]

    def variables(self) -> Iterator[Node]:
        """Every expression of the data in it."""
        yield from (each for product in self.products for each in product)
        yield from (arg for each in self.special(*_ARGUMENTS) for arg in each.args)
        for side in (arg for each in self.special("|", "||") for arg in each.args):
            yield from Terms.of(side).variables()


@dataclass(frozen=True)
class Formula:
    left: Node
    right: Node

    @classmethod
    def parse(cls, text: str) -> "Formula":
        bare = re.sub(r"""`[^`]*`|"[^"]*"|'[^']*'""", lambda quoted: "x" * len(quoted[0]), text)
        at = bare.find("~")
        if bare.count("~") != 1 or not (text[:at].strip() and text[at + 1 :].strip()):
            raise InputError(f"`{text}` is no formula. Write one as outcome ~ terms, such as y ~ x + (1 | group).")
        if re.search(r"(?<![\w.])\.(?![\w.])", bare):
            raise InputError("`.` does not stand for the other columns here. List them.")
        return cls(*(respelled(parse(side)) for side in (text[:at], text[at + 1 :])))

    @property
    def text(self) -> str:
        return f"{self.left.text} ~ {_operand(self.right, 1)}"

    @property
    def terms(self) -> Terms:
        return Terms.of(self.right)

    def response(self) -> dict[str, Node]:
        """The outcome, under "y", and what is said of it after a `|`."""
        outcome, said = (
            self.left.args if isinstance(self.left, Call) and self.left.function == "|" else (self.left, None)
        )
        found: dict[str, Node] = {"y": outcome}
        if isinstance(outcome, Call) and outcome.function == "cbind" and len(outcome.args) == 2:
            found = {"y": outcome.args[0], "trials": call("+", *outcome.args)}
        for each in operands(said, "+") if said else ():
            if (
                not (isinstance(each, Call) and each.function in _ADDITIONS and len(each.args) == 1)
                or each.function in found
            ):
                raise InputError(
                    f"`{each.text}` cannot follow the outcome. Write trials(n), cens(condition) or se(s), each once."
                )
            found[each.function] = each.args[0]
        return found

    @property
    def parameter(self) -> str | None:
        return self.left.name if isinstance(self.left, Name) else None
