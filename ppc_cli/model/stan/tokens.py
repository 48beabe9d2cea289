"""A Stan file → its tokens, with its includes written out."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)
      |(?P<include>\#include\s+(?:"[^"]*"|<[^>]*>|'[^']*'|\S+))
      |(?P<literal>"[^"]*"|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?i?)
      |(?P<word>[A-Za-z]\w*)
      |(?P<symbol>%/%|\.[*/]=?|\.\^|[-+*/<>=!]=|&&|\|\||\S)""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int  # in the source with its includes written out
    file: str
    line: int


@dataclass
class Tokens:
    source: str = ""
    tokens: list[Token] = field(default_factory=list)
    comments: dict[int, str] = field(default_factory=dict)  # a token's position → the comment that ends its line

    def add(self, text: str, file: str, include: Callable[[str], str]) -> None:
        done, line = 0, 1
        for found in _TOKEN.finditer(text):
            gap, kind, word = text[done : found.start()], found.lastgroup or "", found[0]
            done, line = found.end(), line + gap.count("\n")
            self.source += gap
            if kind == "include":
                included = word.removeprefix("#include").strip().strip("\"'<>")
                indent = gap[len(gap.rstrip(" \t")) :]
                self.add(include(included).strip("\n").replace("\n", f"\n{indent}"), included, include)
                # An include may end in a comment, which must not swallow the rest of this line.
                self.source += "" if text[done:].lstrip(" \t\r").startswith("\n") else "\n"
                continue
            if kind != "comment":
                self.tokens.append(Token(kind, word, len(self.source), file, line))
            elif word.startswith("//") and "\n" not in gap:
                self.comments[len(self.tokens) - 1] = word[2:].strip()
            self.source += word
            line += word.count("\n")
        self.source += text[done:]
