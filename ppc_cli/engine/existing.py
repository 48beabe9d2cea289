"""Draws that another program made: CmdStan's files, a plain CSV, or ArviZ's NetCDF."""

import glob
import gzip
import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ppc_cli import cache
from ppc_cli.engine import netcdf
from ppc_cli.engine.stan_csv import CsvStream, header_names
from ppc_cli.engine.store import Draws, Field, blocks, chain_file, layout
from ppc_cli.errors import InputError, listing, located
from ppc_cli.workers import Workers

_CHAIN_COLUMNS = (".chain", "chain__", "chain")
_BOOKKEEPING = {*_CHAIN_COLUMNS, ".iteration", ".draw", "draw", "iteration", ""}
_METHODS = ("sample", "sampling", "generate_quantities", "laplace", "pathfinder")


@dataclass(frozen=True)
class ExistingFit:
    """Unlike a new fit, it names files, so it is checked on the machine that has them."""

    paths: tuple[Path, ...]
    hashes: tuple[str, ...]
    shapes: Mapping[str, tuple[int, ...]]
    data: Mapping[str, Any]  # the observed data, if the file has them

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
            shapes = {name: shape for name, shape in _csv_shapes(paths[0]).items() if name not in _BOOKKEEPING}
        return cls(tuple(paths), tuple(hashes), shapes, {})

    @property
    def key(self) -> str:
        return cache.digest("existing", *self.hashes)

    @contextmanager
    def draws(self, workers: Workers, *, again: bool = False, title: str = "") -> Iterator[Draws]:
        def make(folder: Path) -> None:
            if _is_netcdf(self.paths):
                facts = workers.call(partial(netcdf.read, self.paths[0]), folder, f"Reading {title}")
            else:
                facts = _join(
                    self.paths,
                    workers.map(partial(_read_csv, folder), list(enumerate(self.paths)), f"Reading {title}"),
                    folder,
                )
            (folder / "fit.json").write_text(json.dumps(facts))

        with cache.entry("fits", self.key, make, again=again) as folder:
            yield Draws.open(folder, **json.loads((folder / "fit.json").read_bytes()))


def _is_netcdf(paths: Sequence[Path]) -> bool:
    if len(paths) > 1 and any(path.suffix == ".nc" for path in paths):
        raise InputError("a NetCDF file holds a whole fit. Name it alone.")
    return paths[0].suffix == ".nc"


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield file  # type: ignore[misc]
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise InputError(
            f"cannot read the draws: {str(error).split(';')[0]:.200}. The file must be whole, with a header and "
            "comma-separated numbers."
        ) from None


def _csv_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    with _opened(path) as file:
        header = next((line for line in file if line.strip() and not line.startswith(b"#")), b"")
    if b"\0" in header or not header or (b"," not in header and re.search(rb"[;\t]", header)):
        raise InputError("this is no comma-separated file of draws. Give CmdStan's output, a plain CSV, or a .nc file.")
    return layout(header_names(header))[0]


def _read_csv(folder: Path, numbered: tuple[int, Path]) -> tuple[dict[str, tuple[int, ...]], Field, list[np.ndarray]]:
    """The file's variables, all its rows, and the rows of each chain in it."""
    number, path = numbered
    target = folder / f"file-{number}"
    with located(str(path)):
        with _opened(path) as file, target.open("wb") as output:
            stream = CsvStream(output, from_elsewhere=True)
            while chunk := file.read(1 << 20):
                stream.feed(chunk)
            stream.finish()
        rows = np.arange(_warmup_rows(stream.comments, stream.rows), stream.rows)
        if not len(rows):
            raise InputError("it has no draws.")
    whole = Field((target,), stream.rows, stream.width, (stream.width,))
    if column := next((name for name in _CHAIN_COLUMNS if stream.shapes.get(name) == ()), None):
        start = Draws.open(folder, stream.shapes, 1, stream.rows).fields[column].start
        chain = whole.elements(range(start, start + 1))[0][rows]
        return stream.shapes, whole, [rows[chain == each] for each in np.unique(chain)]
    return stream.shapes, whole, [rows]


def _warmup_rows(comments: Sequence[str], rows: int) -> int:
    """Saved warm-up iterations are no posterior draws."""
    settings = {}
    for comment in reversed(comments):
        if found := re.match(r"(\w+) ?= ?(\w+)", comment):
            settings[found[1]] = found[2]
    if settings.get("method", "sample") not in _METHODS:
        raise InputError(f"it comes from Stan's `{settings['method']}` method. Give the output of sampling.")
    thin = int(settings.get("thin", 1))
    is_saved = settings.get("save_warmup") in ("1", "true") and settings.get("algorithm") != "fixed_param"
    warmup = -(-int(settings.get("num_warmup", settings.get("warmup", 0))) // thin) if is_saved else 0
    if "num_samples" in settings and rows - warmup < (expected := -(-int(settings["num_samples"]) // thin)):
        raise InputError(f"it has {max(rows - warmup, 0):,} of its {expected:,} draws. The chain did not finish.")
    return warmup


def _join(paths: Sequence[Path], files: Sequence[Any], folder: Path) -> dict[str, Any]:
    shapes = files[0][0]
    for path, (own, _, _) in zip(paths, files):
        if list(own.items()) != list(shapes.items()):
            raise InputError(f"{path} and {paths[0]} have different columns. Name the chains of one fit.")
    chains = [(whole, rows) for _, whole, each in files for rows in each]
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
    for _, whole, _ in files:
        whole.files[0].unlink(missing_ok=True)
    return {"shapes": shapes, "chains": len(chains), "each": lengths.pop()}
