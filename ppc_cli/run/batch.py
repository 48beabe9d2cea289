"""Running configs side by side. One that is broken stops no other."""

import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock

from ppc_cli import cache, progress
from ppc_cli.chart import FigureFormat
from ppc_cli.config import load_config
from ppc_cli.errors import PpcError, explain
from ppc_cli.files import read_bytes
from ppc_cli.report.folder import OutputFolder
from ppc_cli.report.render import config_files
from ppc_cli.result import Ending, ModelResult, Result
from ppc_cli.run.discovery import Entry
from ppc_cli.run.execute import execute
from ppc_cli.run.job import Job, Options
from ppc_cli.run.prepare import prepare_job
from ppc_cli.workers import Workers


@dataclass
class Planner:
    data: str | None = None
    settings: Sequence[str] = ()
    _piped: bytes | None = None
    _lock: Lock = field(default_factory=Lock)

    def job(self, entry: Entry) -> Job:
        raw = read_bytes(entry.path) if entry.path else sys.stdin.buffer.read()
        source, folder = (str(entry.path), entry.path.parent) if entry.path else ("standard input", Path())
        config = load_config(raw, source, folder, data=self.data, settings=self.settings)
        is_piped = entry.path is not None and config.file.data is not None and config.file.data.path == "-"
        return prepare_job(entry.name, config, self._standard_input() if is_piped else None)

    def _standard_input(self) -> bytes | None:
        """Read once, for all the configs that want it."""
        with self._lock:
            if self._piped is None and not sys.stdin.isatty():
                self._piped = sys.stdin.buffer.read()
            return self._piped


@dataclass(frozen=True)
class Batch:
    planner: Planner
    options: Options
    output: Path
    workers: Workers
    cluster: Workers | None
    width: int  # configs under way at once
    size: int  # configs in all shards together
    figures: FigureFormat = field(default_factory=FigureFormat)

    def run(self, entries: Sequence[Entry]) -> Iterator[Ending]:
        """In the order of the entries."""
        for entry in entries:
            OutputFolder(self.output / entry.name).mark_stale("A later run has started, and has not finished.")
        threads = ThreadPoolExecutor(self.width)
        with progress.bar(f"{len(entries):,} configs" if len(entries) > 1 else "") as show:
            for done, ending in enumerate(threads.map(self._run_one, entries), 1):
                show(done / len(entries))
                yield ending
        threads.shutdown()

    def _run_one(self, entry: Entry) -> Ending:
        started, folder = time.perf_counter(), OutputFolder(self.output / entry.name)
        try:
            job = self.planner.job(entry)
            folder.refuse_foreign()
            result = execute(job, self.options, self.workers, self.cluster)
            folder.publish(config_files(result, self.figures if self.options.plots else None, self.workers))
        except Exception as error:
            failure = explain(error)
            if not isinstance(error, PpcError):
                progress.say("".join(traceback.format_exception(error)), progress.VERBOSE)
            folder.mark_stale(f"A later run failed: {failure}")
            return Ending(entry.name, failure.status, time.perf_counter() - started, error=str(failure))
        finally:
            cache.tidy()
        seconds = time.perf_counter() - started
        progress.say(f"Finished {entry.name} in {seconds:.1f} s", progress.VERBOSE)
        return Ending(entry.name, result.status, seconds, _without_bulk(result), batch_size=self.size)


def _without_bulk(result: Result) -> Result:
    """A batch keeps every result until its summary, so drop what only the files needed."""
    return replace(result, models=tuple(map(_light, result.models)))


def _light(model: ModelResult) -> ModelResult:
    return replace(
        model,
        checks=tuple(replace(check, observed=None, replicated=None, clues=()) for check in model.checks),
        findings=tuple(replace(each, pattern=None) for each in model.findings),
        pointwise=(),
        charts=(),
        held_out=model.held_out and replace(model.held_out, result=_light(model.held_out.result)),
    )
