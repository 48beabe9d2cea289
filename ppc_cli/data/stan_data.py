"""Reading a file of Stan's own data: JSON, or an R dump."""

import json
from pathlib import Path
from typing import Any

from ppc_cli.data.r_dump import read_dump
from ppc_cli.errors import InputError, located
from ppc_cli.files import decode, format_of, read_bytes

_DUMPS = (".r", ".rdump", ".dump")


def is_stan_data(path: Path) -> bool:
    return format_of(path) in (".json", *_DUMPS)


def read_stan_data(path: Path) -> dict[str, Any]:
    raw = read_bytes(path)
    with located(str(path)):
        text, _ = decode(raw)
        return read_dump(text) if format_of(path) in _DUMPS else _read_json(text)


def _read_json(text: str) -> dict[str, Any]:
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not JSON: {error}. Write it with write_stan_json().") from None
    if not isinstance(content, dict):
        raise InputError('it must be a JSON object, such as {"N": 2, "y": [1, 0]}.')
    return content


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for name, value in pairs:
        if name in content:
            raise InputError(f"`{name}` is given twice. Remove one.")
        content[name] = value
    return content
