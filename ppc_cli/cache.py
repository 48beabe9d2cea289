"""The cache: folders named by a hash of what they were made from.

An entry is made in a scratch folder and renamed into place, so it is whole or absent. Whoever uses a
folder holds a shared lock on its manifest, and only a folder that nobody holds is ever removed. The kernel
drops the locks of a killed process, so nothing needs repair afterwards.
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from ppc_cli.errors import InputError, PpcError

VERSION = 1
DEFAULT_LIMIT_GB = 20.0
MANIFEST = "manifest.json"
_TIDY_SECONDS = 20
_next_tidy = 0.0
_own_scratch: set[Path] = set()


def digest(*parts: object) -> str:
    state = hashlib.sha256()
    for part in parts:
        state.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return state.hexdigest()[:32]


def root() -> Path:
    return Path(os.environ.get("PPC_CACHE_DIR") or platformdirs.user_cache_dir("ppc")).expanduser().absolute()


def area(name: str) -> Path:
    """A folder of the cache, by a path that `make` and CmdStan can read."""
    try:
        (root() / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PpcError(
            f"cannot create the cache in {root()}: {error.strerror}. Set PPC_CACHE_DIR to a writable folder."
        ) from None
    return plain_path(root()) / name


def plain_path(folder: Path) -> Path:
    """`folder`, through a symlink if its path has a space or another character that breaks `make`."""
    if re.fullmatch(r"[\w./-]+", str(folder), re.ASCII):
        return folder
    # Executables hold this path, so it must not follow TMPDIR from run to run.
    links = Path(f"/tmp/ppc-{os.getuid()}")
    links.mkdir(mode=0o700, exist_ok=True)
    if links.lstat().st_uid != os.getuid():
        raise PpcError(f"{links} belongs to another user. Set PPC_CACHE_DIR to a path without spaces.")
    link = links / digest(str(folder))[:12]
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def lock(name: str) -> FileLock:
    return FileLock(area("locks") / f"{name}.lock")


@contextmanager
def holding(folder: Path, mode: int = fcntl.LOCK_SH, file: str = MANIFEST) -> Iterator[None]:
    with ExitStack() as stack:
        # NFS shows other machines only the lock on a file. Version 0.1.0 sees only the one on the folder.
        for path, flags in ((folder, os.O_RDONLY), (folder / file, os.O_RDWR | os.O_CREAT)):
            descriptor = os.open(path, flags, 0o666)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, mode)
        yield


def _moving(mode: int = fcntl.LOCK_SH) -> AbstractContextManager[None]:
    """Keeps removals out of the moment between finding a folder and holding it."""
    return holding(area("locks"), mode, "moving.lock")


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder on the cache's disk."""
    with ExitStack() as stack:
        with _moving():
            folder = Path(tempfile.mkdtemp(dir=area("scratch")))
            _own_scratch.add(folder)
            stack.callback(_own_scratch.discard, folder)
            # The lock goes before the folder, since NFS cannot remove one that holds an open file.
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            stack.enter_context(holding(folder))
        yield folder


def abandon_scratch() -> None:
    """Remove this process's temporary folders, when it has to stop without unwinding its threads."""
    for folder in list(_own_scratch):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def entry(kind: str, key: str, make: Callable[[Path], None], *, again: bool = False) -> Iterator[Path]:
    """Hold the entry for `key`. If there is none, `make` fills a folder, in one process at a time."""
    folder = area(kind) / key
    with ExitStack() as stack:
        with lock(key):
            with _moving():
                found = not again and _is_whole(folder)
                if found:
                    stack.enter_context(holding(folder))
                    os.utime(folder)
            if not found:
                made = stack.enter_context(scratch())
                make(made)
                sizes = _sizes(made)
                (made / MANIFEST).write_text(json.dumps({"version": VERSION, "sizes": sizes}))
                if kind == "fits" and _ledger().exists():
                    with _ledger().open("a") as ledger:
                        ledger.write(f"{sum(sizes.values())}\n")
                # While another run reads the old entry, ours stays in scratch.
                folder = made.rename(folder) if remove(folder) else made
        yield folder


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.iterdir() if path.name != MANIFEST}


def _is_whole(folder: Path) -> bool:
    try:
        return json.loads((folder / MANIFEST).read_bytes()) == {"version": VERSION, "sizes": _sizes(folder)}
    except (OSError, ValueError):
        return False


def remove(folder: Path) -> bool:
    """Remove a folder unless it is in use. True if it is gone."""
    try:
        with _moving(fcntl.LOCK_EX):
            # Held only to see that it is free: nobody can take it now, and NFS cannot remove an open file.
            with holding(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                pass
            shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except BlockingIOError:
        return False
    return True


def _folders(kind: str) -> list[Path]:
    return [path for path in area(kind).iterdir() if path.is_dir()]


def entries(kind: str) -> list[tuple[Path, int]]:
    """Each entry with its size in bytes, the least recently used first."""
    found = []
    for folder in _folders(kind):
        with suppress(FileNotFoundError):
            found.append((folder.stat().st_mtime, folder, sum(_sizes(folder).values())))
    return [(folder, size) for _, folder, size in sorted(found)]


def limit() -> float:
    """The most bytes of fits to keep."""
    text = os.environ.get("PPC_CACHE_GB") or str(DEFAULT_LIMIT_GB)
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        raise InputError(f"PPC_CACHE_GB is `{text}`. Give a number of gigabytes, such as 20.")
    return float(text) * 1e9


def _ledger() -> Path:
    """The fits' bytes when they were last measured, and those of each one since. Measuring thousands takes a second."""
    return area("fits").with_name("fits.size")


def prune(most_bytes: float) -> None:
    """Drop what killed runs left behind, then the least recently used fits."""
    for folder in _folders("scratch"):
        remove(folder)
    with suppress(OSError, ValueError):
        if 0 < sum(map(int, _ledger().read_text().split())) <= most_bytes:
            return
    fits = entries("fits")
    total = sum(size for _, size in fits)
    for folder, size in fits:
        if total > most_bytes and remove(folder):
            total -= size
    _ledger().write_text(f"{total}\n")


def tidy(*, now: bool = False) -> None:
    """Prune to the limit. A large cache takes a moment to measure, so unless `now`, not too often."""
    global _next_tidy
    if now or time.monotonic() > _next_tidy:
        _next_tidy = time.monotonic() + _TIDY_SECONDS
        with suppress(OSError):
            prune(limit())
