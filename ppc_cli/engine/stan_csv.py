"""CmdStan's CSV output → the binary store, as it arrives."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any

import numpy as np
import simdjson

from ppc_cli.engine.store import layout
from ppc_cli.expr.value import Array

UNASSIGNED_INT = -(2**31)
_layout = lru_cache(1)(layout)  # every chain has the same header


class CsvStream:
    """Not by cmdstanpy, which waits for the whole file and then holds every draw in memory."""

    batch_bytes = 1 << 19

    def __init__(self, target: IO[bytes]) -> None:
        self.target = target
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.comments: list[str] = []
        self.rows = 0
        self._order: Array | None = None
        self._pending: list[bytes] = []
        self._pending_bytes = 0
        self._json: Any = simdjson.Parser()
        self.width = 0

    def start(self, names: Sequence[str]) -> None:
        self.shapes, order = _layout(tuple(names))
        self.width = len(order)
        self._order = None if (order == np.arange(self.width)).all() else order

    def feed(self, chunk: bytes) -> None:
        self._pending.append(chunk)
        self._pending_bytes += len(chunk)
        if (self._pending_bytes >= self.batch_bytes or not self.width) and b"\n" in chunk:
            *lines, rest = b"".join(self._pending).split(b"\n")
            self._pending, self._pending_bytes = [rest], len(rest)
            self._take(lines)

    def finish(self) -> None:
        self._take(b"".join(self._pending).split(b"\n"))

    def _take(self, lines: list[bytes]) -> None:
        rows = []
        for line in lines:
            if line.startswith(b"#"):
                self.comments.append(line[1:].decode(errors="replace").strip())
            elif not line or line.isspace():
                continue
            elif self.width:
                rows.append(line)
            else:
                self.start(line.decode().strip().split(","))
        if rows:
            values = self._numbers(rows)
            if values.shape[1] != self.width:
                raise ValueError(f"a row has {values.shape[1]} values, but the header has {self.width}")
            values[values == UNASSIGNED_INT] = np.nan
            self.target.write((values if self._order is None else values.take(self._order, axis=1)).data)
            self.rows += len(rows)

    def _numbers(self, rows: list[bytes]) -> Array:
        # A row of finite numbers is a JSON array, which simdjson reads three times as fast as NumPy does.
        with suppress(ValueError, TypeError):
            return np.array([np.frombuffer(self._json.parse(b"[%b]" % row).as_buffer(of_type="d")) for row in rows])
        return np.loadtxt(rows, delimiter=",", comments=None, ndmin=2)

    @property
    def tuning(self) -> dict[str, Any]:
        """The adapted step size and diagonal metric, if the comments give them."""
        found = re.search(r"Step size = (\S+)\nDiagonal elements.*\n(.+)", "\n".join(self.comments))
        return {"step_size": float(found[1]), "metric": list(map(float, found[2].split(",")))} if found else {}
