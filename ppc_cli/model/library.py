"""The built-in models."""

import re
from itertools import takewhile
from pathlib import Path

from ppc_cli.errors import InputError, suggestion
from ppc_cli.files import shipped
from ppc_cli.model.declarations import documented_inputs


def library() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("stan").glob("*.stan"))}


def find_model(name: str, folder: Path) -> Path:
    if name.endswith(".stan"):
        return folder / name
    if name in library():
        return library()[name]
    hint = suggestion(name, library(), "models")
    raise InputError(f"the library has no model `{name}`. {hint} The name of a file must end in .stan.")


def describe_model(path: Path) -> tuple[list[str], dict[str, tuple[str, str | None]]]:
    """The opening comment and the inputs, read without a toolchain."""
    source = _with_includes(path)
    comment = [line[2:].strip() for line in takewhile(lambda line: line.startswith("//"), source.splitlines())]
    data_block = re.search(r"^data {(.*?)^}", source, re.MULTILINE | re.DOTALL)
    return comment, documented_inputs(data_block[1] if data_block else "")


def _with_includes(path: Path) -> str:
    source = path.read_text(encoding="utf-8")
    return re.sub(r"#include (\S+)", lambda include: _with_includes(shipped("stan") / include[1]), source)
