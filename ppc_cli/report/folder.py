"""Putting files into an output folder: all at once, and without touching a file that `ppc` did not write."""

import fcntl
import json
import shutil
import tempfile
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ppc_cli.cache import holding
from ppc_cli.errors import InputError

MANIFEST = ".ppc-files.json"
STALE = "STALE.txt"
_STAGING, _LOCK = ".ppc-staging", ".ppc-lock"
CONFIG_FILES = ("pvalues.csv", "parameters.csv", "pointwise.csv", "statistics.csv", "report.html", "result.json")
BATCH_FILES = ("summary.csv", "summary.md", "junit.xml", "index.html")
STUDY_FILES = ("holdout.csv", "prior.csv", "sensitivity.csv")
RESERVED = {
    name.casefold() for name in ("figures", MANIFEST, STALE, _STAGING, _LOCK, *CONFIG_FILES, *STUDY_FILES, *BATCH_FILES)
}

# Held while files move, so that an interrupted run can wait for that moment to pass.
PUBLISHING = threading.RLock()


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def _own(self) -> set[str]:
        try:
            names = json.loads((self.path / MANIFEST).read_bytes())
            return {name for name in names if not name.startswith("/") and ".." not in PurePosixPath(name).parts}
        except (OSError, ValueError, TypeError, AttributeError):
            return set()

    def _record(self, names: Iterable[str]) -> None:
        (self.path / _STAGING).mkdir(exist_ok=True)
        (self.path / _STAGING / MANIFEST).write_text(json.dumps(sorted(names)))
        (self.path / _STAGING / MANIFEST).replace(self.path / MANIFEST)

    def refuse_unwritable(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}. Choose another folder with -o.") from None

    def refuse_foreign(self, names: Iterable[str] = CONFIG_FILES) -> None:
        own = {name.casefold() for name in self._own()}
        for name in names:
            if name.casefold() not in own and (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} was not written by ppc, and would be replaced. Move it, or choose another -o."
                )

    def mark_stale(self, reason: str) -> None:
        """Earlier results stay as they are, beside a note that they are earlier."""
        if self._own():
            with suppress(OSError):
                (self.path / STALE).write_text(
                    f"These results are from an earlier run.\n{reason}\n", encoding="utf-8", errors="replace"
                )

    def withdraw(self) -> None:
        if self._own():
            self.publish({})

    def publish(self, files: Mapping[str, bytes]) -> None:
        """The last file given arrives last, so its presence shows that the rest are there."""
        self.path.mkdir(parents=True, exist_ok=True)
        staging = self.path / _STAGING
        with PUBLISHING, holding(self.path, fcntl.LOCK_EX, _LOCK):
            self.refuse_foreign(files)
            try:
                staging.mkdir(exist_ok=True)
                for number, content in enumerate(files.values()):
                    (staging / str(number)).write_bytes(content)
                earlier = self._own()
                self._record(earlier | set(files))
                self.mark_stale("A later run was killed while it replaced them, so they may be incomplete.")
                for name in sorted(earlier, key=lambda name: name != "result.json"):
                    (self.path / name).unlink(missing_ok=True)
                for number, name in enumerate(files):
                    (self.path / name).parent.mkdir(exist_ok=True)
                    (staging / str(number)).replace(self.path / name)
                self._record(files)
                (self.path / STALE).unlink(missing_ok=True)
                with suppress(OSError):
                    if any(name.startswith("figures/") for name in earlier):
                        (self.path / "figures").rmdir()
            finally:
                shutil.rmtree(staging, ignore_errors=True)
