"""One budget of cores. Every heavy step is a task, and a pool of processes runs `jobs` of them at a time."""

import ctypes
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from ppc_cli import progress
from ppc_cli.errors import PpcError

T = TypeVar("T")
R = TypeVar("R")
_MOST_FORKED = 16
_WATCH_SECONDS = 0.2
_children: set[Callable[[], None]] = set()


class Workers:
    """Runs tasks one by one, in this process."""

    def map(self, task: Callable[[T], R], items: Sequence[T], title: str = "", *, small: bool = False) -> list[R]:
        """The task's result for each item, in order. `small` items travel several at a time."""
        return [task(item) for item in items]

    def call(self, task: Callable[[T], R], item: T, title: str = "") -> R:
        return self.map(task, [item], title)[0]


@contextmanager
def child_process(command: Sequence[Any], *, tree: bool = False, **options: Any) -> Iterator[subprocess.Popen]:
    """A process that ends with this block, or with this worker. With `tree`, so do its descendants."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=tree, **options)

    def kill() -> None:
        with suppress(ProcessLookupError):
            if process.returncode is None:
                (os.killpg if tree else os.kill)(process.pid, signal.SIGKILL)

    _children.add(kill)
    with process:
        try:
            yield process
        finally:
            kill()
            _children.discard(kill)


def kill_children() -> None:
    for kill in list(_children):
        kill()


def _keep_freed_memory() -> None:
    """By default glibc hands each block's arrays back to the kernel, and faulting them in again takes a quarter
    of a check's time."""
    trim_threshold, mmap_threshold = -1, -3
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(trim_threshold, 64 << 20)
        mallopt(mmap_threshold, 32 << 20)


def _serve(connection: Connection, driver: int, warm_up: Callable[[], None] | None) -> None:
    def stop(*_: Any) -> None:
        kill_children()
        os._exit(1)

    def watch_driver() -> None:
        while os.getppid() == driver:
            time.sleep(_WATCH_SECONDS)
        stop()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGHUP, stop)
    signal.signal(signal.SIGUSR1, lambda *_: kill_children())
    threading.Thread(target=watch_driver, daemon=True).start()
    # Standard output carries results alone, whatever a user's function prints.
    os.dup2(2, 1)
    _keep_freed_memory()
    if warm_up:
        warm_up()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(_perform(connection, connection.recv_bytes(), connection.recv()))
    stop()


def _perform(connection: Connection, pickled_task: bytes, items: Sequence[Any]) -> tuple[str, Any]:
    results: list[Any] = []
    next_report = 0.0

    def report(share: float) -> None:
        nonlocal next_report
        # Each message wakes the driver, and no eye follows more than ten a second.
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + 0.1
            connection.send(("progress", (len(results) + share) / len(items)))

    progress.listener = report
    try:
        progress.tick(0)
        task = pickle.loads(pickled_task)
        for item in items:
            results.append(task(item))
            progress.tick(0)
    except (PpcError, OSError, MemoryError) as error:
        return "error", MemoryError() if isinstance(error, MemoryError) else error
    except Exception as error:
        failure = RuntimeError(f"{type(error).__name__}: {error}")
        failure.add_note(traceback.format_exc())
        return "error", failure
    finally:
        sys.stdout.flush()
    return "done", results


class _Worker:
    def __init__(self, method: str, warm_up: Callable[[], None] | None = None) -> None:
        context: Any = multiprocessing.get_context(method)
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, os.getpid(), warm_up), daemon=True)
        self.process.start()
        far_end.close()

    def run(
        self, pickled_task: bytes, items: Sequence[Any], report: Callable[[float], None], errors: list[BaseException]
    ) -> list[Any]:
        try:
            self.connection.send_bytes(pickled_task)
            self.connection.send(items)
            # A task's first message also says that the worker handles signals.
            while (message := self.connection.recv())[0] == "progress":
                report(message[1])
                self._await_message(errors)
        except (EOFError, OSError):
            self.process.join()
            raise PpcError(
                f"a worker process died (status {self.process.exitcode}). If memory ran out, lower --jobs."
            ) from None
        if message[0] == "error":
            raise message[1]
        return message[1]

    def _await_message(self, errors: list[BaseException]) -> None:
        """Other threads add to `errors`. The other chains of a failed fit are of no use, and could run for hours.
        One may start after a signal, so signals go on until the task ends."""
        while True:
            if errors:
                os.kill(self.process.pid, signal.SIGUSR1)
            if self.connection.poll(_WATCH_SECONDS):
                return


class Pool(Workers):
    """Create it before any thread or lock: its first processes are forked, which saves their imports."""

    def __init__(self, jobs: int, warm_up: Callable[[], None] | None = None) -> None:
        self.jobs = jobs
        method = "fork" if sys.platform == "linux" else "spawn"
        self._all = [_Worker(method, warm_up) for _ in range(min(jobs, _MOST_FORKED))]
        self._idle = list(self._all)
        self._slots = ThreadPoolExecutor(jobs)
        self._closed = False

    def map(self, task: Callable[[T], R], items: Sequence[T], title: str = "", *, small: bool = False) -> list[R]:
        size = max(1, -(-len(items) // (4 * self.jobs))) if small else 1
        chunks = [items[start : start + size] for start in range(0, len(items), size)]
        pickled_task = pickle.dumps(task, pickle.HIGHEST_PROTOCOL)
        shares = [0.0] * len(chunks)
        errors: list[BaseException] = []

        with progress.bar(title) as show:

            def run(position: int) -> list[R]:
                def report(share: float) -> None:
                    shares[position] = share
                    show(sum(shares) / len(shares))

                try:
                    with self._worker() as worker:
                        done = [] if errors else worker.run(pickled_task, chunks[position], report, errors)
                    report(1)
                    return done
                except BaseException as error:
                    errors.append(error)
                    return []

            results = list(self._slots.map(run, range(len(chunks))))
        if errors:
            raise errors[0]
        return [result for chunk in results for result in chunk]

    @contextmanager
    def _worker(self) -> Iterator[_Worker]:
        if self._closed:
            raise PpcError("stopped.")
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = _Worker("spawn")
            self._all.append(worker)
        try:
            yield worker
        finally:
            if worker.process.is_alive():
                self._idle.append(worker)

    def close(self) -> None:
        """Stop every worker, and whatever it has started."""
        self._closed = True
        for worker in self._all:
            worker.process.terminate()
        for worker in self._all:
            worker.process.join(2)
            worker.process.kill()
        self._slots.shutdown(wait=False)
