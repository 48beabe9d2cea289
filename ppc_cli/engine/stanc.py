"""A Stan file → one self-contained text. This takes stanc, but no C++ build."""

import json
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ppc_cli import cache
from ppc_cli.engine.toolchain import converter, toolchain
from ppc_cli.errors import InputError, located
from ppc_cli.files import decode, read_bytes, shipped

_OLD_SYNTAX = re.compile(r"removed in (?:Stan )?2\.33|array keyword|no longer supported|<-|increment_log_prob")
_FORMAT = ("--auto-format", "--max-line-length=100000")


@dataclass(frozen=True)
class Accepted:
    """A program that stanc accepts."""

    source: str  # as the user wrote it, unless it was converted
    text: str  # without comments or includes, so equal programs have equal texts
    included: tuple[str, ...]  # the contents of the files that it includes
    info: Mapping[str, Any]
    converted: bool = False


def accept(path: Path) -> Accepted:
    raw = read_bytes(path)
    with located(str(path)):
        source, _ = decode(raw)
    try:
        return _read(source, path)
    except InputError as error:
        if not _OLD_SYNTAX.search(str(error)):
            raise
        converted = _stanc(converter(), source, path, "--print-canonical")
    return _read(converted, path, converted=True)


# The configs of a batch often share a program, and stanc takes as long as a short chain.
@lru_cache
def _read(source: str, path: Path, converted: bool = False) -> Accepted:
    stanc = toolchain().stanc
    info = json.loads(_stanc(stanc, source, path, "--info"))
    text = _stanc(stanc, source, path, *_FORMAT, "--canonicalize=includes,strip-comments")
    included = [(path.parent / name).read_text(errors="replace") for name in info["included_files"]]
    return Accepted(source, text, tuple(included), info, converted)


def _stanc(stanc: Path, source: str, path: Path, *options: str) -> str:
    with cache.scratch() as folder:
        copy = folder / "model.stan"
        copy.write_text(source, encoding="utf-8")
        # A relative include path, since stanc splits the list at commas.
        includes = f"--include-paths=.,{cache.plain_path(shipped('stan'))}"
        done = subprocess.run(
            [stanc, *options, includes, copy],
            cwd=path.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        raise InputError(f"Stan cannot read {path}:\n{done.stderr.replace(str(copy), path.name).strip()}")
    return done.stdout
