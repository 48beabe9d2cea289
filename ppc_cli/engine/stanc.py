"""A Stan file → one self-contained text. This takes stanc, but no C++ build."""

import re
import subprocess
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ppc_cli import cache
from ppc_cli.engine.old_syntax import looks_old
from ppc_cli.engine.toolchain import CONVERTER, converter, has_converter, toolchain
from ppc_cli.errors import InputError, PpcError, located
from ppc_cli.files import decode, read_bytes

# The old stanc is pinned, so its wording is too.
_INTEGER_DIVISION = re.compile(r"Found\s+int\s+division")
_FORMAT = ("--auto-format", "--max-line-length=100000")


@dataclass(frozen=True)
class Accepted:
    """A program that stanc accepts."""

    source: str  # as the user wrote it, unless it was converted
    text: str  # without comments or includes, so equal programs have equal texts
    converted: bool = False


def accept(path: Path) -> Accepted:
    raw = read_bytes(path)
    with located(str(path)):
        source, _ = decode(raw)
    try:
        return _read(source, path)
    except InputError as error:
        converted = _convert(source, path, error)
    with located(f"in a converted copy of {path.name}, whose lines differ from the original's"):
        return _read(converted, path, converted=True)


def _convert(source: str, path: Path, refusal: InputError) -> str:
    """Today's spelling of a program that only the old stanc accepts. Any other program keeps its `refusal`."""
    is_suspect = looks_old(source, path.parent)
    if not (is_suspect or has_converter()):
        raise refusal
    try:
        first = _stanc(converter(), source, path, "--print-canonical")
    except PpcError as error:
        if not is_suspect:
            raise refusal from None
        raise type(error)(
            f"{refusal}\n\nThis looks like syntax from before Stan 2.33, which stanc {CONVERTER} converts. But: {error}"
        ) from None
    # It rewrites fabs(n) / 2 as abs(n) / 2, which rounds down.
    second = _stanc(converter(), first.stdout, path, "--print-canonical")
    if len(_INTEGER_DIVISION.findall(second.stderr)) > len(_INTEGER_DIVISION.findall(first.stderr)):
        raise InputError(
            f"{path} has syntax from before Stan 2.33, and converting it would turn a division of reals into one of "
            "integers. Where `fabs` is given an integer, write `1.0 * abs(...)`."
        )
    return first.stdout


# The configs of a batch often share a program, and stanc takes as long as a short chain.
@lru_cache
def _read(source: str, path: Path, converted: bool = False) -> Accepted:
    options = (*_FORMAT, "--canonicalize=includes,strip-comments")
    return Accepted(source, _stanc(toolchain().stanc, source, path, *options).stdout, converted)


def canonical(source: str, name: str) -> str:
    """For a program that includes nothing."""
    return _read(source, Path(name)).text


@lru_cache
def signatures() -> str:
    """Every built-in function's argument and return types, one overload a line."""

    def make(folder: Path) -> None:
        with (folder / "signatures.txt").open("wb") as file:
            subprocess.run([toolchain().stanc, "--dump-stan-math-signatures"], stdout=file, check=True)

    with cache.entry("signatures", cache.digest("signatures", toolchain().version), make) as folder:
        return "\n" + (folder / "signatures.txt").read_text()


def _stanc(stanc: Path, source: str, path: Path, *options: str) -> subprocess.CompletedProcess[str]:
    with cache.scratch() as folder:
        copy = folder / "model.stan"
        copy.write_text(source, encoding="utf-8")
        done = subprocess.run(
            # A relative include path, since stanc splits the list at commas.
            [stanc, *options, "--include-paths=.", copy],
            cwd=path.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        raise InputError(f"Stan cannot read {path}:\n{done.stderr.replace(str(copy), path.name).strip()}")
    return done
