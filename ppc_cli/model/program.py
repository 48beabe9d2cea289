"""A Stan program, with its declarations."""

from dataclasses import dataclass
from pathlib import Path

from ppc_cli.data.declaration import Declaration
from ppc_cli.engine.stanc import accept
from ppc_cli.model.declarations import read_declarations


@dataclass(frozen=True)
class Program:
    name: str
    text: str  # without comments or includes, so equal programs have equal texts
    declarations: tuple[Declaration, ...]
    converted: bool = False

    def declared(self, *blocks: str) -> dict[str, Declaration]:
        return {each.name: each for each in self.declarations if each.block in blocks}

    @property
    def has_parameters(self) -> bool:
        return bool(self.declared("parameters"))


def read_program(path: Path) -> Program:
    accepted = accept(path)
    declarations = read_declarations(accepted.text, accepted.info, "\n".join([accepted.source, *accepted.included]))
    return Program(path.name, accepted.text, declarations, accepted.converted)
