"""Reading the user's files, and finding those that ship with `ppc`."""

import gzip
import zlib
from pathlib import Path

from ppc_cli.errors import InputError, suggestion

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def shipped(name: str) -> Path:
    """`stan` or `configs`: inside the package when installed, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def format_of(path: str | Path) -> str:
    """The suffix that names a file's format, in lower case."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        siblings = [sibling.name for sibling in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggestion(path.name, sorted(siblings), "files")
        hint = hint if hint.startswith("Did") else "Paths in a config are relative to its folder."
        raise InputError(f"{path} does not exist. {hint}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def decode(raw: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text of a file, gzipped or not, and its encoding."""
    import chardet

    try:
        raw = gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged ({error}). Copy or compress it again.") from None
    encoding = encoding or chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) or 1)["encoding"]
    if encoding is None:
        raise InputError("this is not a text file. Save it as CSV or plain text, in UTF-8.")
    try:
        return raw.decode(encoding).removeprefix("\ufeff"), encoding
    except (LookupError, ValueError) as error:
        raise InputError(f"cannot read it as {encoding}: {error}. Save it as UTF-8, or set `encoding`.") from None
