"""Running one chain, with its output parsed from a pipe while it runs.

cmdstanpy's sample() holds every draw in memory, and leaves chains running after a signal.
"""

import fcntl
import os
import re
import selectors
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppc_cli import progress
from ppc_cli.engine.stan_csv import CsvStream
from ppc_cli.engine.store import chain_file, require_space
from ppc_cli.errors import FitError
from ppc_cli.workers import child_process

_PIPE_BYTES = 1 << 20
_LOG_BYTES = 20_000
_PAUSE = 0.003  # seconds; the pipe holds several times what CmdStan writes in one
_WIDE = 300


class EarlyFailureError(FitError):
    """Stan stopped before it wrote a header: in the data, or in transformed data."""


class _Log:
    """What CmdStan prints: its progress, and its complaints."""

    def __init__(self, has_warmup: bool) -> None:
        self._tail = b""
        self._is_sampling = not has_warmup
        self._is_proposal = False
        self._partial = b""
        self.exceptions: dict[str, None] = {}

    def feed(self, chunk: bytes) -> None:
        self._tail = (self._tail + chunk)[-_LOG_BYTES:]
        *lines, self._partial = (self._partial + chunk).split(b"\n")
        share = None
        for line in lines:
            if step := re.match(rb"Iteration: *(\d+) / (\d+)", line):
                share, self._is_sampling = int(step[1]) / int(step[2]), b"Sampling" in line
            elif line.startswith(b"Exception") and self._is_sampling and not self._is_proposal:
                if len(self.exceptions) < 3:
                    self.exceptions[line.decode(errors="replace").replace("Exception: ", "")] = None
            elif line:
                self._is_proposal = line.startswith(b"Informational Message")
        if share is not None:
            progress.tick(share)

    @property
    def reason(self) -> str:
        """The last distinct lines, without the echo of the arguments."""
        text = self._tail.decode(errors="replace").replace("Exception: ", "")
        noise = re.compile(r"\s*(\w+( = \S*.*)?|Iteration:.*|.*transitions using.*|Adjust your.*|Gradient eval.*)?")
        lines = [line.strip() for line in reversed(text.splitlines()) if not noise.fullmatch(line)]
        # The same complaint recurs with other numbers in it.
        distinct = {re.sub(r"-?\d[\d.e+-]*", "", line): line for line in reversed(lines[:40])}
        return "\n".join(f"    {line[:500]}" for line in list(distinct.values())[-6:])


@dataclass(frozen=True)
class Chains:
    command: list[str]
    digits: int
    count: int
    kept: int  # draws in each
    timeout: float | None
    work: Path
    folder: Path  # receives the draws
    has_warmup: bool = True

    def run(self, chain: int) -> dict[str, Any]:
        log = _Log(self.has_warmup)
        with ExitStack() as stack:
            stream = CsvStream(stack.enter_context(chain_file(self.folder, chain).open("wb")))
            source, sink = os.pipe()
            stack.callback(os.close, source)
            try:
                # CmdStan insists on a name that ends in .csv.
                output = f"output-{chain}.csv"
                (self.work / output).symlink_to(f"/dev/fd/{sink}")
                own = [f"id={chain + 1}", "output", f"file={output}", f"sig_figs={self.digits}", "refresh=50"]
                options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "pass_fds": [sink]}
                process = stack.enter_context(child_process([*self.command, *own], cwd=self.work, **options))
            finally:
                os.close(sink)
            assert process.stdout
            self._pump(chain, source, stream, process.stdout.fileno(), log)
            if (status := process.wait()) < 0:
                cause = signal.strsignal(-status)
                raise FitError(f"chain {chain + 1} was stopped by a signal ({cause}).\n{log.reason}".strip())
            if status == 0:
                stream.finish()
        if status or stream.rows != self.kept:
            kind = FitError if stream.width else EarlyFailureError
            raise kind(f"chain {chain + 1} failed. Stan says:\n{log.reason}")
        return {"shapes": stream.shapes, "tuning": stream.tuning, "messages": list(log.exceptions)}

    def _pump(self, chain: int, output: int, stream: CsvStream, console: int, log: _Log) -> None:
        deadline = time.monotonic() + (self.timeout or float("inf"))
        has_room = is_roomy = False
        with suppress(AttributeError, OSError):
            is_roomy = bool(fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES))
        with selectors.DefaultSelector() as selector:
            selector.register(output, selectors.EVENT_READ, stream.feed)
            selector.register(console, selectors.EVENT_READ, log.feed)
            while selector.get_map():
                if (left := deadline - time.monotonic()) < 0:
                    raise FitError(f"chain {chain + 1} took over {self.timeout:g} s. Raise `sampler.timeout`.")
                for key, _ in selector.select(min(left, 60)):
                    if chunk := os.read(key.fd, _PIPE_BYTES):
                        key.data(chunk)
                    else:
                        selector.unregister(key.fd)
                # The header comes before warm-up, so a fit that cannot be stored stops at once.
                if stream.width and not has_room:
                    require_space(self.folder, (self.count if chain == 0 else 1) * self.kept * stream.width)
                    has_room = True
                # Waking for each of CmdStan's small writes would cost more than parsing them.
                if is_roomy:
                    time.sleep(_PAUSE if stream.width > _WIDE else _PAUSE / 4)
