"""Draws on disk, in binary, read back a block at a time."""

import math
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ppc_cli.errors import InputError, PpcError
from ppc_cli.expr.value import Array, flatten

SLAB_VALUES, BLOCK_VALUES, PIECE_VALUES = 1 << 21, 1 << 19, 1 << 18
_BYTES = 8
# Up to this many unwanted columns, reading whole rows beats a system call for each row.
_CHEAP_COLUMNS = 512


def blocks(count: int, width: int, values: int = BLOCK_VALUES) -> list[range]:
    """Runs of 0..count, each of which holds about `values` numbers at `width` numbers an entry."""
    size = max(1, values // max(width, 1))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def require_space(folder: Path, values: int) -> None:
    needed, free = values * _BYTES, shutil.disk_usage(folder).free
    if needed > free:
        raise PpcError(
            f"the draws need {needed / 1e9:,.2f} GB, but the cache's disk has {free / 1e9:,.2f} GB free. "
            "Take fewer draws, run `ppc cache --clear`, or set PPC_CACHE_DIR to a larger disk."
        )


@contextmanager
def _opened(path: Path, mode: int) -> Iterator[int]:
    descriptor = os.open(path, mode)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class Field:
    """One variable's draws: some columns of float64 rows, in a file for each chain.

    Its elements are in Stan's order, with the first index running fastest.
    """

    files: tuple[Path, ...]
    rows_each: int
    width: int
    shape: tuple[int, ...]
    start: int = 0

    @classmethod
    def create(cls, path: Path, count: int, shape: tuple[int, ...]) -> "Field":
        require_space(path.parent, count * math.prod(shape))
        path.touch()
        return cls((path,), count, math.prod(shape), shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def count(self) -> int:
        return len(self.files) * self.rows_each

    def draws(self, draws: range) -> Array:
        """Draws × shape."""
        return self._read(draws, range(self.size)).reshape((len(draws), *self.shape), order="F")

    def elements(self, elements: range) -> Array:
        """Elements × all draws."""
        return np.ascontiguousarray(self._read(range(self.count), elements).T)

    def slabs(self) -> list[range]:
        """Runs of elements that are worth reading at once: each costs a system call for every draw."""
        return blocks(self.size, self.count, SLAB_VALUES if self.size * self.count > 4 * SLAB_VALUES else BLOCK_VALUES)

    def pieces(self, slab: range) -> Iterator[tuple[slice, Array]]:
        """A slab's elements × all draws, in pieces that are small enough to work on."""
        whole = self._read(range(self.count), slab)
        for piece in blocks(len(slab), self.count, PIECE_VALUES):
            values = np.ascontiguousarray(whole[:, piece.start : piece.stop].T)
            yield slice(slab.start + piece.start, slab.start + piece.stop), values

    def spaced(self, most: int) -> list[int]:
        """Up to `most` draws, evenly spaced."""
        count = min(most, self.count)
        return [int((i + 0.5) * self.count / count) for i in range(count)]

    def thinned(self, stride: int) -> "Field":
        """Every n-th draw of each file: a longer row, of which only the start is read."""
        return replace(self, rows_each=self.rows_each // stride, width=self.width * stride)

    def draw(self, draw: int) -> Array:
        return self.draws(range(draw, draw + 1))[0]

    def _read(self, draws: range, elements: range) -> Array:
        result = np.empty((len(draws), len(elements)))
        first = self.start + elements.start
        for chain, path in enumerate(self.files if result.size else ()):
            base = chain * self.rows_each
            rows = range(max(draws.start, base) - base, min(draws.stop, base + self.rows_each) - base)
            if not rows:
                continue
            target = result[base + rows.start - draws.start : base + rows.stop - draws.start]
            with _opened(path, os.O_RDONLY) as file:
                if self.width - len(elements) <= _CHEAP_COLUMNS:
                    whole = target if self.width == len(elements) else np.empty((len(rows), self.width))
                    read = os.preadv(file, [whole.data], rows.start * self.width * _BYTES)
                    read -= whole.nbytes - target.nbytes
                    target[:] = whole[:, first : first + len(elements)]
                else:
                    offsets = self._offsets(rows, first)
                    read = sum(os.preadv(file, [row], offset) for row, offset in zip(target, offsets))
            if read != target.nbytes:
                raise PpcError(f"{path} is shorter than it was. Run again to rebuild it.")
        return result

    def _offsets(self, rows: range, column: int) -> range:
        step = self.width * _BYTES
        return range(rows.start * step + column * _BYTES, rows.stop * step + column * _BYTES, step)

    def write_draws(self, first: int, values: Array) -> None:
        with self.files[0].open("r+b") as file:
            file.seek(first * self.width * _BYTES)
            file.write(np.ascontiguousarray(flatten(values), dtype=float).data)

    def write_rows(self, chosen: Array, values: Array) -> None:
        """`values` is all draws × the chosen entries of the first axis × any other axes."""
        for draws in blocks(self.count, self.size):
            has_block = self.files[0].stat().st_size >= draws.stop * self.width * _BYTES
            whole = self.draws(draws) if has_block else np.zeros((len(draws), *self.shape))
            whole[:, chosen] = values[draws.start : draws.stop]
            self.write_draws(draws.start, whole)

    def write_columns(self, first: int, rows: Array) -> None:
        """`rows` is all draws × some elements."""
        with _opened(self.files[0], os.O_WRONLY) as file:
            offsets = self._offsets(range(self.count), first)
            if sum(os.pwrite(file, row, offset) for row, offset in zip(rows, offsets)) != rows.nbytes:
                raise PpcError("the cache's disk is full. Free some space, or set PPC_CACHE_DIR.")


@dataclass(frozen=True)
class Draws:
    fields: Mapping[str, Field]
    chains: int
    count: int
    messages: tuple[str, ...] = ()  # what Stan complained of after warm-up
    tuning: Mapping[str, Any] = field(default_factory=dict)  # the first chain's step size and metric

    def thinned(self, stride: int) -> "Draws":
        fields = {name: each.thinned(stride) for name, each in self.fields.items()}
        return replace(self, fields=fields, count=self.count // stride)

    @classmethod
    def open(cls, folder: Path, shapes: Mapping[str, Sequence[int]], chains: int, each: int, **more: Any) -> "Draws":
        files = tuple(chain_file(folder, chain) for chain in range(chains))
        sizes = [math.prod(shape) for shape in shapes.values()]
        starts = np.cumsum([0, *sizes]).tolist()
        fields = {
            name: Field(files, each, starts[-1], tuple(shape), start)
            for (name, shape), start in zip(shapes.items(), starts)
        }
        return cls(fields, chains, chains * each, **more)


def chain_file(folder: Path, chain: int) -> Path:
    return folder / f"chain-{chain + 1}.f64"


def layout(names: Sequence[str]) -> tuple[dict[str, tuple[int, ...]], Array]:
    """From columns such as `M.2.1` or `M[2,1]`: each variable's shape, and the columns in the store's order.

    A column that is no entry of a whole array, such as `z.1.real` or a lone `beta[2]`, keeps its own name.
    """
    columns: dict[str, list[int]] = {}
    subscripts: dict[str, list[tuple[int, ...]]] = {}
    pattern = re.compile(r"([^.\[]+)(?:\.([\d.]+)|\[([\d, ]+)\])")
    for column, text in enumerate(names):
        name, written = (found[1], found[2] or found[3]) if (found := pattern.fullmatch(text)) else (text, "")
        columns.setdefault(name, []).append(column)
        subscripts.setdefault(name, []).append(tuple(map(int, re.findall(r"\d+", written))))
    # Files from Python count from 0. The replicates tell, or else the longest variable.
    telling = max(subscripts, key=lambda name: (name.endswith("_rep"), len(subscripts[name])))
    base = 0 if any(0 in index for index in subscripts[telling]) else 1
    shapes: dict[str, tuple[int, ...]] = {}
    order: list[int] = []
    for name, indices in subscripts.items():
        shape = _whole_shape(indices, base)
        if len(set(indices)) < len(indices) or (shape is None and (name.endswith("_rep") or name == "log_lik")):
            raise InputError(f"some columns of `{name}` are repeated or absent. Export all of them, once.")
        if shape is None:
            shapes |= {names[column]: () for column in columns[name]}
            order += columns[name]
        else:
            shapes[name] = shape
            order += [column for _, column in sorted(zip((index[::-1] for index in indices), columns[name]))]
    return shapes, np.array(order)


def _whole_shape(indices: Sequence[tuple[int, ...]], base: int) -> tuple[int, ...] | None:
    """The shape of the array that distinct indices fill, if they fill one."""
    if len(set(map(len, indices))) > 1 or any(min(axis) != base for axis in zip(*indices)):
        return None
    shape = tuple(max(axis) - base + 1 for axis in zip(*indices))
    return shape if math.prod(shape) == len(indices) else None


def element_names(name: str, shape: tuple[int, ...]) -> list[str]:
    """In the store's order."""
    if not shape:
        return [name]
    return [f"{name}[{','.join(str(i + 1) for i in reversed(index))}]" for index in np.ndindex(shape[::-1])]
