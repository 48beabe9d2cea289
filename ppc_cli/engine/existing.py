"""Draws that another program made: CmdStan's files, a plain CSV, or ArviZ's NetCDF."""

import glob
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ppc_cli import cache
from ppc_cli.engine import netcdf
from ppc_cli.engine.draws_csv import CsvDraws, Head, Rows, expected_rows, is_bookkeeping, read_csv
from ppc_cli.engine.store import Draws, blocks, chain_file
from ppc_cli.errors import InputError, listing, located
from ppc_cli.workers import Workers

_READER_VERSION = 2  # raise it when a file would be read differently


@dataclass(frozen=True)
class ExistingFit:
    """Unlike a new fit, it names files, so it is checked on the machine that has them."""

    paths: tuple[Path, ...]
    hashes: tuple[str, ...]
    shapes: Mapping[str, tuple[int, ...]]
    data: Mapping[str, Any]  # the observed data, if the file has them
    rows: tuple[Rows, ...] = ()  # of each CSV file

    @classmethod
    def find(cls, patterns: Sequence[str], folder: Path) -> "ExistingFit":
        paths: list[Path] = []
        for pattern in patterns:
            matches = (
                [pattern]
                if (folder / pattern).is_file()
                else sorted(glob.glob(pattern, root_dir=folder, recursive=True))
            )
            if not (files := [folder / match for match in matches if (folder / match).is_file()]):
                raise InputError(f"no file matches `{pattern}` in {folder.absolute()}.")
            paths += [path for path in files if path not in paths]
        hashes = []
        for path in paths:
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        if len(set(hashes)) < len(hashes):
            raise InputError("two of these files are the same, which would count their draws twice. Leave one out.")
        with located(str(paths[0])):
            if _is_netcdf(paths):
                return cls(tuple(paths), tuple(hashes), *netcdf.describe(paths[0]))
            shapes = {name: shape for name, shape in Head.read(paths[0]).shapes.items() if not is_bookkeeping(name)}
        rows = []
        for path in paths:
            with located(str(path)):
                rows.append(expected_rows(path))
        return cls(tuple(paths), tuple(hashes), shapes, {}, tuple(rows))

    @property
    def key(self) -> str:
        return cache.digest(
            "existing", _READER_VERSION, *self.hashes, *((each.warmup, each.draws) for each in self.rows)
        )

    @contextmanager
    def draws(self, workers: Workers, *, again: bool = False, title: str = "") -> Iterator[Draws]:
        def make(folder: Path) -> None:
            if _is_netcdf(self.paths):
                facts = workers.call(partial(netcdf.read, self.paths[0]), folder, f"Reading {title}")
            else:
                numbered = list(enumerate(zip(self.paths, self.rows)))
                facts = _join(self.paths, workers.map(partial(_read_csv, folder), numbered, f"Reading {title}"), folder)
            (folder / "fit.json").write_text(json.dumps(facts))

        with cache.entry("fits", self.key, make, again=again) as folder:
            yield Draws.open(folder, **json.loads((folder / "fit.json").read_bytes()))


def _is_netcdf(paths: Sequence[Path]) -> bool:
    if len(paths) > 1 and any(path.suffix == ".nc" for path in paths):
        raise InputError("a NetCDF file holds a whole fit. Name it alone.")
    return paths[0].suffix == ".nc"


def _read_csv(folder: Path, numbered: tuple[int, tuple[Path, Rows]]) -> CsvDraws:
    number, (path, expected) = numbered
    with located(str(path)):
        return read_csv(path, expected, folder / f"file-{number}")


def _join(paths: Sequence[Path], files: Sequence[CsvDraws], folder: Path) -> dict[str, Any]:
    shapes = files[0].shapes
    for path, file in zip(paths, files):
        if list(file.shapes.items()) != list(shapes.items()):
            raise InputError(f"{path} and {paths[0]} have different columns. Name the chains of one fit.")
    chains = [(file.whole, rows) for file in files for rows in file.chains]
    if len(lengths := {len(rows) for _, rows in chains}) > 1:
        raise InputError(f"the chains differ in length: {listing(sorted(lengths))} draws. Name the chains of one fit.")
    for number, (whole, rows) in enumerate(chains):
        if len(rows) == whole.count:
            whole.files[0].rename(chain_file(folder, number))
            continue
        with chain_file(folder, number).open("wb") as output:
            for block in blocks(whole.count, whole.width):
                if (wanted := rows[(rows >= block.start) & (rows < block.stop)]).size:
                    output.write(whole.draws(block)[wanted - block.start].tobytes())
    for file in files:
        file.whole.files[0].unlink(missing_ok=True)
    return {"shapes": shapes, "chains": len(chains), "each": lengths.pop()}
