"""A variable as a Stan program declares it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Declaration:
    name: str
    block: str
    type: str  # int, real, complex or tuple
    sizes: tuple[str, ...]  # as written
    lower: str | None = None
    upper: str | None = None
    text: str = ""
    default: str | None = None
    expression: str | None = None  # like a default, but no column of the same name replaces it
