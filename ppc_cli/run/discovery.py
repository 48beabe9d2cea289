"""Files and folders on the command line → configs, each with an output folder of its own."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ppc_cli.cache import digest
from ppc_cli.errors import InputError
from ppc_cli.files import read_bytes
from ppc_cli.report.folder import RESERVED

SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Entry:
    name: str
    path: Path | None  # None for standard input


def discover(arguments: Sequence[str], shard: tuple[int, int] | None = None) -> list[Entry]:
    found: dict[Path | None, tuple[Path, Path | None]] = {}
    for argument in arguments:
        for below, path in _configs(argument):
            key = path.parent.resolve() / path.name if path else None
            # Whichever way a config is named twice, it gets the same name.
            found[key] = min(
                found.get(key, (below, path)), (below, path), key=lambda pair: (-len(pair[0].parts), str(pair[0]))
            )
    choices = {path: _possible_names(below, path) for below, path in found.values()}
    while clashing := [
        path
        for path, is_clash in zip(choices, _clashes([each[0] for each in choices.values()]))
        if is_clash and len(choices[path]) > 1
    ]:
        for path in clashing:
            choices[path].pop(0)
    entries = sorted((Entry(names[0], path) for path, names in choices.items()), key=lambda entry: entry.name)
    return entries[shard[0] - 1 :: shard[1]] if shard else entries


def _configs(argument: str) -> Iterator[tuple[Path, Path | None]]:
    """Each config's path below the argument, and its whole path."""
    path = Path(argument)
    if argument == "-":
        yield Path("stdin"), None
    elif not path.is_dir():
        if not path.exists():
            read_bytes(path)
        yield Path(path.name), path
    else:
        configs = []
        for folder, subfolders, files in os.walk(path):
            # Hidden folders hold other programs' YAML, such as CI workflows.
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            configs += [Path(folder, name) for name in files if name.lower().endswith(SUFFIXES) and name[0] != "."]
        if not configs:
            raise InputError(f"{path} has no .yaml or .yml file, so nothing would be checked. Check the path.")
        yield from ((config.relative_to(path), config) for config in configs)


def _possible_names(below: Path, path: Path | None) -> list[str]:
    """From the usual name to one that nothing else can have."""
    stem = below.with_suffix("").as_posix()
    stem = stem if Path(below.stem).name.strip(".") else below.as_posix()
    if path is None:
        return [stem, f"{stem}-{digest('-')[:8]}"]
    parent = path.resolve().parents[len(below.parts) - 1].name
    return [stem, f"{parent}/{stem}".lstrip("/"), below.as_posix(), f"{stem}-{digest(str(path))[:8]}"]


def _clashes(names: Sequence[str]) -> list[bool]:
    """Names that are equal on a disk that ignores case, or that name a file which `ppc` writes."""
    counts = Counter(name.casefold() for name in names)
    return [counts[name.casefold()] > 1 or Path(name).name.casefold() in RESERVED for name in names]
