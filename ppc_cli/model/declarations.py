"""The variables of a Stan program, with the sizes and bounds that `stanc --info` leaves out."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ppc_cli.data.declaration import Declaration

_BLOCKS = {
    "data": "inputs",
    "parameters": "parameters",
    "transformed parameters": "transformed parameters",
    "generated quantities": "generated quantities",
}


def documented_inputs(source: str) -> dict[str, tuple[str, str | None]]:
    """Each name that is declared with a trailing comment → the comment, and its `ppc default`."""
    found = {}
    for name, comment in re.findall(r"^[^/\n=]*(?:<.*>)?[^/\n=]*?\b(\w+);[ \t]*//(.*)$", source, re.MULTILINE):
        description, _, default = comment.partition("ppc default:")
        found[name] = (description.strip(" ;"), default.strip() or None)
    return found


def read_declarations(canonical: str, info: Mapping[str, Any], source: str) -> tuple[Declaration, ...]:
    """`canonical` is stanc's formatting of `source`: it indents a block's own statements by two spaces."""
    plain = re.sub(r'"[^"]*"', '""', canonical)
    defaults = {name: default for name, (_, default) in documented_inputs(source).items()}
    declarations = []
    for block, section in _BLOCKS.items():
        body = re.search(rf"^{block} {{\n(.*?)^}}", plain, re.MULTILINE | re.DOTALL)
        written = dict(_statements(body[1] if body else ""))
        for name, facts in info[section].items():
            text, sizes, bounds = written.get(name, ("", [], {}))
            rank = facts["dimensions"]
            # A square type, such as cov_matrix[K], gives its size once.
            sizes = (sizes + (sizes[-1:] or ["?"]) * rank)[:rank]
            kind = facts["type"] if isinstance(facts["type"], str) else "tuple"
            lower, upper = bounds.get("lower"), bounds.get("upper")
            declarations.append(
                Declaration(name, block, kind, tuple(sizes), lower, upper, f"{text} {name}", defaults.get(name))
            )
    return tuple(declarations)


def _statements(body: str) -> Iterator[tuple[str, tuple[str, list[str], dict[str, str]]]]:
    for match in re.finditer(r"^  (?=([a-z][^;]*);)", body, re.MULTILINE):
        statement = rest = " ".join(match[1].split())
        sizes: list[str] = []
        bounds: list[str] = []
        if rest.startswith("array["):
            sizes, rest = _split(rest[len("array[") :], "]")
        if not (base := re.match(r" ?(int|real|complex|tuple|\w*(vector|matrix|simplex|ordered|_corr|_cov))\b", rest)):
            continue
        rest = rest[base.end() :]
        if rest.startswith("("):
            _, rest = _split(rest[1:], ")")
        if rest.startswith("<"):
            bounds, rest = _split(rest[1:], ">")
        if rest.startswith("["):
            inner, rest = _split(rest[1:], "]")
            sizes += inner
        limits = {key: value for key, _, value in (bound.partition("=") for bound in bounds)}
        for variable in _split(rest, ";")[0]:
            if name := re.match(r"\w+", variable):
                yield name[0], (statement.removesuffix(rest), sizes, limits)


def _split(text: str, closer: str) -> tuple[list[str], str]:
    """The comma-separated items up to `closer`, outside any brackets, and the text after it."""
    items, depth, start = [], 0, 0
    for position, character in enumerate(text + closer):
        if depth == 0 and character in ("," + closer):
            items.append(text[start:position].strip())
            start = position + 1
            if character == closer:
                break
        else:
            depth += (character in "([{") - (character in ")]}")
    return items, text[start:]
