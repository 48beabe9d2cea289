"""A CSV file of draws that another program wrote: its header, its warm-up, its rows and its chains."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from ppc_cli.engine.stan_csv import UNASSIGNED_INT, CsvStream
from ppc_cli.engine.store import Field, layout
from ppc_cli.errors import InputError, located
from ppc_cli.expr.value import Array

# In lower case. The first of each that a file has is the one that counts.
_CHAIN_COLUMNS = (".chain", "chain__", "chain_id", "chain")
_ITERATION_COLUMNS = (".iteration", "iter__", "iteration", "iter", "draw")
_ROW_LABELS = re.compile(r"|unnamed: \d+|\.\.\.\d+|\.draw|\.?iteration|draw")
_METHODS = ("sample", "sampling", "generate_quantities", "laplace", "pathfinder")
_ROUNDED_UNASSIGNED = [float(f"{UNASSIGNED_INT:.{digits}g}") for digits in range(4, 11)]


def is_bookkeeping(name: str) -> bool:
    return name.lower() in _CHAIN_COLUMNS or bool(_ROW_LABELS.fullmatch(name.lower()))


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield file  # type: ignore[misc]
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error, csv.Error) as error:
        raise InputError(
            f"cannot read the draws: {str(error).split(';')[0].strip():.200}. The file must be whole, with a header "
            "and comma-separated numbers."
        ) from None


def _names(line: str) -> list[str]:
    """Not by pandas, which renames a repeated column, and splits an `M[1,2]` that the writer did not quote."""
    names: list[str] = []
    for piece in next(csv.reader([line], skipinitialspace=True), []):
        if names and names[-1].count("[") > names[-1].count("]"):
            names[-1] += f",{piece}"
        else:
            names.append(piece)
    return [name.strip() for name in names]


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


@dataclass(frozen=True)
class Head:
    """All that comes before the first draw."""

    names: tuple[str, ...]
    settings: Mapping[str, str]  # from Stan's comments
    size: int  # in bytes

    @classmethod
    def read(cls, path: Path) -> "Head":
        comments, line, start, end = [], "", 0, 0
        with _opened(path) as file:
            for raw in file:
                start, end, line = end, end + len(raw), raw.decode("utf-8-sig", "replace").strip()
                if line.startswith("#"):
                    comments.append(line[1:].strip())
                elif line:
                    break
            if "\0" in line or not line or ("," not in line and re.search(r"[;\t]|\d \S", line)):
                raise InputError(
                    "this is no comma-separated file of draws. Give CmdStan's output, a plain CSV, or a .nc file."
                )
            if line.startswith("#"):
                raise InputError("it has no draws.")
            names = _names(line)
            if all(map(_is_number, names)):
                # NumPy's savetxt() writes the header as a comment.
                if not comments or len(_names(comments[-1])) != len(names):
                    raise InputError("it has no header. Name each column in the first line, as in `mu,y_rep[1]`.")
                names, end = _names(comments.pop()), start
        settings = (re.fullmatch(r"(\w+) ?= ?(.*?)(?: \(Default\))?", comment) for comment in reversed(comments))
        return cls(tuple(names), {found[1]: found[2] for found in settings if found}, end)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return layout(self.names)[0]

    def count(self, *keys: str) -> int | None:
        """The first of these settings that is given as a whole number."""
        return next((int(self.settings[key]) for key in keys if self.settings.get(key, "").isdecimal()), None)


@dataclass(frozen=True)
class Rows:
    """What a file's header promises."""

    warmup: int  # saved warm-up iterations, which are no posterior draws
    draws: int | None
    source: str = ""  # for generate_quantities, the fit that it was run on


def expected_rows(path: Path) -> Rows:
    """Read from the header alone. cmdstanpy reads every row to tell, and takes no .gz file."""
    head = Head.read(path)
    settings = head.settings
    if (method := settings.get("method", "sample")) not in _METHODS:
        raise InputError(f"it comes from Stan's `{method}` method. Give the output of sampling.")
    if method == "generate_quantities":
        return _rows_of_source(path, settings.get("fitted_params", ""))
    thin, draws = head.count("thin") or 1, head.count("num_samples")
    is_saved = settings.get("save_warmup", "").lower() in ("1", "true") and settings.get("algorithm") != "fixed_param"
    warmup = (head.count("num_warmup", "warmup") or 0) if is_saved else 0
    return Rows(-(-warmup // thin), None if draws is None else -(-draws // thin))


def _rows_of_source(path: Path, written: str) -> Rows:
    """generate_quantities writes a row for each saved warm-up iteration too, and only its source says so."""
    name = Path(written.replace("\\", "/")).name
    for source in (path.parent / written, path.parent / name, path.parent / f"{name}.gz"):
        if source.is_file() and Head.read(source).settings.get("method") != "generate_quantities":
            with located(str(source)):
                rows = expected_rows(source)
            return Rows(rows.warmup, rows.draws, str(source))
    raise InputError(
        f"generate_quantities made it from `{written}`, and only that file tells which rows are warm-up. Put it in "
        "the same folder. If that fit saved no warm-up, you may instead delete this file's lines that start with #."
    )


class _ForeignStream(CsvStream):
    batch_bytes = 1 << 23  # pandas pays for each column of each batch

    def __init__(self, target: IO[bytes], names: Sequence[str]) -> None:
        super().__init__(target)
        self.start(names)
        self._labels = [column for column, name in enumerate(names) if is_bookkeeping(name)]

    def _numbers(self, rows: list[bytes]) -> Array:
        try:
            # On rows of plain numbers this is 2 (500 columns) to 13 (18,000) times as fast as pandas.
            values = super()._numbers([row.replace(b"NA", b"nan").replace(b'"', b"") for row in rows])
        except ValueError:
            values = self._cells(rows)
        if (is_huge := values < UNASSIGNED_INT * 0.99).any():
            values[is_huge & np.isin(values, _ROUNDED_UNASSIGNED)] = np.nan
        return values

    def _cells(self, rows: list[bytes]) -> Array:
        """Rows with empty cells, TRUE and FALSE, or names for chains and rows."""
        import pandas as pd

        # pandas would fill a short row with NaN.
        if (fewest := min(row.count(b",") + 1 for row in rows)) < self.width:
            raise ValueError(f"a row has {fewest} values, but the header has {self.width}")
        table = pd.read_csv(
            io.BytesIO(b"\n".join(rows)),
            header=None,
            converters=dict.fromkeys(self._labels, _label_number),
            skipinitialspace=True,
            low_memory=False,
        )
        return np.array(table.to_numpy(dtype=float), order="C")


def _label_number(label: str) -> float:
    with suppress(ValueError):
        return float(label)
    return np.nan if label.strip() in ("", "NA") else float(zlib.crc32(label.encode()))


@dataclass(frozen=True)
class CsvDraws:
    shapes: Mapping[str, tuple[int, ...]]
    whole: Field  # every row and column
    chains: Sequence[Array]  # the rows of each


def read_csv(path: Path, expected: Rows, target: Path) -> CsvDraws:
    head = Head.read(path)
    with _opened(path) as file, target.open("wb") as output:
        file.seek(head.size)
        stream = _ForeignStream(output, head.names)
        while chunk := file.read(1 << 20):
            stream.feed(chunk)
        stream.finish()
    rows = np.arange(expected.warmup, stream.rows)
    if expected.source and expected.draws not in (None, len(rows)):
        raise InputError(
            f"it has {stream.rows:,} rows, which is not one for each row of {expected.source}. Run "
            "generate_quantities on that file again."
        )
    if expected.draws is not None and len(rows) < expected.draws:
        raise InputError(f"it has {len(rows):,} of its {expected.draws:,} draws. The chain did not finish.")
    if not len(rows):
        raise InputError("it has no draws.")
    whole = Field((target,), stream.rows, stream.width, (stream.width,))
    return CsvDraws(stream.shapes, whole, _chains(stream.shapes, whole, rows))


def _chains(shapes: Mapping[str, tuple[int, ...]], whole: Field, rows: Array) -> list[Array]:
    starts = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes.values())]).tolist()
    scalars = {name.lower(): start for (name, shape), start in zip(shapes.items(), starts) if not shape}

    def columns(names: Sequence[str]) -> Iterator[tuple[str, Array]]:
        for name in filter(scalars.__contains__, names):
            values = whole.elements(range(scalars[name], scalars[name] + 1))[0][rows]
            if not np.isnan(values).all():
                yield name, values

    for name, chain in columns(_CHAIN_COLUMNS):
        if (is_missing := np.isnan(chain)).any():
            raise InputError(f"draw {np.argmax(is_missing) + 1:,} has no `{name}`. Fill it in, or remove the column.")
        return [rows[chain == each] for each in np.unique(chain)]
    for _, iteration in columns(_ITERATION_COLUMNS):
        # Chains that follow one another count through the same iterations.
        starts_again = np.flatnonzero(np.diff(iteration) < 0) + 1
        first, *others = np.split(iteration, starts_again)
        if all(np.array_equal(first, each) for each in others):
            return np.split(rows, starts_again)
    return [rows]
