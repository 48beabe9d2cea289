"""Running tasks on Dask distributed. Each worker has its own toolchain and cache, and no files are shared."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ppc_cli import __version__, cache, progress
from ppc_cli.errors import InputError, PpcError
from ppc_cli.workers import Workers

T = TypeVar("T")
R = TypeVar("R")
_ITEMS_A_TASK = 10
_CONNECT_SECONDS = 10


def _perform(version: str, pickled_task: bytes, items: Sequence[Any]) -> list[Any] | PpcError:
    """The user's errors come back as results, so that Dask neither retries them nor logs them as its own."""
    if version != __version__:
        return PpcError(f"a worker has ppc {__version__}, and this machine {version}. Install the same on both.")
    task = pickle.loads(pickled_task)
    try:
        return [task(item) for item in items]
    except PpcError as error:
        return error
    finally:
        cache.tidy()


class Cluster(Workers):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs an extra. In ppc's folder, run `pip install '.[dask]'`.") from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PpcError(f"cannot reach a Dask scheduler at {address}: {error}. Check that it is running.") from None
        if not self._client.nthreads():
            progress.say(f"The scheduler at {address} has no workers yet; waiting for them.")

    def map(self, task: Callable[[T], R], items: Sequence[T], title: str = "", *, small: bool = False) -> list[R]:
        from distributed import as_completed

        size, pickled_task = _ITEMS_A_TASK if small else 1, pickle.dumps(task)
        futures: list[Any] = [
            self._client.submit(
                _perform, __version__, pickled_task, tuple(items[start : start + size]), pure=False, retries=1
            )
            for start in range(0, len(items), size)
        ]
        try:
            with progress.bar(title) as show:
                for done, future in enumerate(as_completed(futures, loop=self._client.loop), 1):
                    show(done / len(futures))
                    if isinstance(error := future.result(), PpcError):
                        raise error
            return [result for future in futures for result in future.result()]
        except PpcError:
            raise
        except Exception as error:  # whatever a lost worker or scheduler raises
            raise PpcError(f"the cluster could not finish a task: {type(error).__name__}: {error}") from None
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        self._client.close()
