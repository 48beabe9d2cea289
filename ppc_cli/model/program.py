"""A Stan program: its text, its syntax tree and its declarations."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ppc_cli.data.declaration import Declaration
from ppc_cli.engine.stanc import accept, canonical
from ppc_cli.files import decode, read_bytes
from ppc_cli.model.stan.parser import parse
from ppc_cli.model.stan.printer import show
from ppc_cli.model.stan.syntax import Declare, Tree
from ppc_cli.model.stan.types import type_of_declared

OUTPUT_BLOCKS = ("parameters", "transformed parameters", "generated quantities")
DEFAULT, EXPRESSION = "ppc default:", "ppc input:"


@dataclass(frozen=True)
class Program:
    name: str
    text: str  # without comments or includes, so equal programs have equal texts
    tree: Tree
    converted: bool = False

    def declared(self, *blocks: str) -> dict[str, Declaration]:
        return {name: _declaration(each, block) for block in blocks for name, each in self.tree.declared(block).items()}

    @property
    def parameters(self) -> list[str]:
        return list(self.tree.declared("parameters"))

    def rewritten(self, source: str) -> "Program":
        return Program(self.name, canonical(source, self.name), parse(source, self.name), self.converted)


def read_program(path: Path) -> Program:
    accepted = accept(path)
    return Program(path.name, accepted.text, read_tree(accepted.source, path), accepted.converted)


@lru_cache
def read_tree(source: str, path: Path) -> Tree:
    def include(name: str) -> str:
        return decode(read_bytes(path.parent / name))[0]

    return parse(source, path.name, include)


def documentation(declared: Declare) -> tuple[str, str | None]:
    """The comment beside an input, and its default."""
    description, _, default = declared.comment.partition(DEFAULT)
    return description.strip(" ;"), default.strip() or None


def _declaration(declared: Declare, block: str) -> Declaration:
    base = type_of_declared(declared).base
    return Declaration(
        name=declared.name,
        block=block,
        type="complex" if base.startswith("complex") else base if base in ("int", "tuple") else "real",
        sizes=tuple(map(show, declared.shape)),
        lower=show(declared.lower) or None,
        upper=show(declared.upper) or None,
        text=declared.place.text,
        default=documentation(declared)[1],
        expression=declared.comment.partition(EXPRESSION)[2].strip() or None,
    )
