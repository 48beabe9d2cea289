"""A syntax tree → Stan."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ppc_cli.model.stan.parser import PRECEDENCE
from ppc_cli.model.stan.syntax import (
    Assign,
    Braces,
    Command,
    Declare,
    Expr,
    For,
    If,
    Statement,
    While,
    split_suffix,
)

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True, eq=False)
class Verbatim(Statement):
    lines: tuple[str, ...]


def show(expr: Expr, lowest: int = 0) -> str:
    """In parentheses if it binds less tightly than the level `lowest`."""
    if expr.kind == "op":
        text, level = _operation(expr)
        return f"({text})" if level < lowest else text
    if expr.kind in ("index", "member"):
        # Not even a transpose can be indexed without parentheses.
        base = show(expr.args[0], PRECEDENCE["postfix"] + 1)
        return f"{base}[{', '.join(map(show, expr.args[1:]))}]" if expr.kind == "index" else base + expr.text
    args = [show(arg, 1 if expr.kind == "slice" else 0) for arg in expr.args]
    if expr.kind == "slice":
        return ":".join(args)
    if expr.kind == "list":
        return f"{expr.text}{', '.join(args)}{_CLOSERS[expr.text]}"
    if expr.kind == "call" and split_suffix(expr.text)[1] and len(args) > 1:
        return f"{expr.text}({args[0]} | {', '.join(args[1:])})"
    return f"{expr.text}({', '.join(args)})" if expr.kind == "call" else expr.text


def tight(expr: Expr) -> str:
    """Safe as the operand of any operator."""
    return show(expr, PRECEDENCE["postfix"])


def _operation(expr: Expr) -> tuple[str, int]:
    symbol, args = expr.text, expr.args
    if symbol == "'":
        return f"{tight(args[0])}'", PRECEDENCE["postfix"]
    if len(args) == 1:
        return f"{symbol}{show(args[0], PRECEDENCE['^'])}", PRECEDENCE["unary"]
    if symbol == "?":
        return f"{show(args[0], 1)} ? {show(args[1], 1)} : {show(args[2])}", 0
    level = PRECEDENCE[symbol]
    left, right = (level + 1, level) if symbol in ("^", ".^") else (level, level + 1)
    return f"{show(args[0], left)} {symbol} {show(args[1], right)}", level


def show_type(declared: Declare) -> str:
    """Without its bounds."""
    dims, sizes = (f"[{', '.join(map(show, each))}]" if each else "" for each in (declared.dims, declared.sizes))
    array = f"array{dims} " if dims else ""
    members = f"({', '.join(map(show_type, declared.members))})" if declared.members else ""
    return f"{array}{declared.base}{members}{sizes}"


def lines_of(body: Iterable[Statement]) -> Iterator[str]:
    """Not yet indented."""
    for each in body:
        match each:
            case Verbatim():
                yield from each.lines
            case Declare():
                yield f"{show_type(each.as_local())} {each.name}{f' = {show(each.value)}' if each.value else ''};"
            case Assign():
                yield f"{show(each.target)} {each.operator} {show(each.value)};"
            case Command():
                yield f"{show(each.value)};" if each.keyword == "call" else f"{each.keyword};"
            case If():
                yield from _branches(each, "")
            case For():
                yield from braced(f"for ({each.name} in {show(each.low, 1)}:{show(each.high, 1)})", lines_of(each.body))
            case While():
                yield from braced(f"while ({show(each.condition)})", lines_of(each.body))
            case Braces():
                yield from braced("", lines_of(each.body))
            case _:
                raise AssertionError(f"{each.place} cannot stand in generated quantities")


def _branches(statement: If, opening: str) -> Iterator[str]:
    yield f"{opening}if ({show(statement.condition)}) {{"
    yield from lines_of(statement.then)
    rest = statement.otherwise
    if len(rest) == 1 and isinstance(rest[0], If):
        yield from _branches(rest[0], "} else ")
    elif rest:
        yield from braced("} else", lines_of(rest))
    else:
        yield "}"


def braced(heading: str, lines: Iterable[str]) -> list[str]:
    return [f"{heading} {{".lstrip(), *lines, "}"]


def indented(lines: Iterable[str], depth: int) -> str:
    text = ""
    for line in lines:
        depth -= line.startswith("}")
        text += f"{'  ' * depth}{line}\n"
        depth += line.endswith("{") and not line.startswith("//")
    return text
