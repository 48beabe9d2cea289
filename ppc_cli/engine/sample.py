"""A fit: made once for each distinct program, data and settings."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ppc_cli import cache, progress
from ppc_cli.engine.build import Build
from ppc_cli.engine.chain import Chains, EarlyFailureError
from ppc_cli.engine.store import Draws
from ppc_cli.errors import FitError
from ppc_cli.workers import Workers

_ALL_DIGITS = 17
# Stan refuses a value of these types that rounding has moved off its constraint. They are reserved words.
_JOINTLY_CONSTRAINED = re.compile(
    r"\b(simplex|unit_vector|sum_to_zero_(vector|matrix)|(positive_)?ordered|(row|column)_stochastic_matrix"
    r"|cholesky_factor_corr|corr_matrix|cov_matrix)\b"
)


class NoStartError(FitError):
    """Stan found no initial values at which the density is finite."""


class RejectedDataError(FitError):
    """The program's own `reject` refused the data, before any sampling. The text is the program's."""


@dataclass(frozen=True)
class Settings:
    chains: int
    warmup: int
    draws: int
    seed: int
    thin: int
    adapt_delta: float
    max_treedepth: int
    inits: float | str | None = None  # a radius, or Stan JSON
    tuning: Mapping[str, Any] | None = None  # a step size and metric, used in place of adaptation
    timeout: float | None = None

    @property
    def kept(self) -> int:
        return -(-self.draws // self.thin)


def stan_json(values: Any) -> str:
    """cmdstanpy writes JSON only to a file, and a job holds contents."""
    return json.dumps(values, default=lambda array: array.tolist())


@np.errstate(all="ignore")
def digits_for(inputs: Mapping[str, Any]) -> int:
    """Ten digits hold any integer. Data far from zero need more, or their replicates round into ties."""
    extra = 0.0
    for value in inputs.values():
        if isinstance(value, np.ndarray) and value.size > 1 and (finite := value[np.isfinite(value)]).size:
            for column in value.T if value.ndim == 2 and value.shape[1] <= 100 else [finite]:
                low, middle, high = np.quantile(column, [0.1, 0.5, 0.9], method="nearest").tolist()
                spread = (high - low) or float(column.max()) - float(column.min()) or 1
                extra = max(extra, np.nan_to_num(np.log10(max(abs(middle) / spread, 1))))
    return min(10 + int(extra), _ALL_DIGITS)


@dataclass(frozen=True)
class Fit:
    build: Build
    data: Mapping[str, str]  # each input as JSON
    digits: int
    settings: Settings
    is_exact: bool = False  # draws will start other chains, so rounding must not put one on a bound

    @property
    def written_digits(self) -> int:
        """All of them cost a quarter more time, so they are kept only where a draw needs them to go back to Stan."""
        return _ALL_DIGITS if self.is_exact or _JOINTLY_CONSTRAINED.search(self.build.program.text) else self.digits

    @property
    def data_file(self) -> str:
        return data_file(self.data)

    @property
    def key(self) -> str:
        settings = replace(self.settings, timeout=None)
        return cache.digest(self.build.key, self.data_file.encode(), self.written_digits, settings)

    @contextmanager
    def draws(self, workers: Workers, *, again: bool = False, title: str = "") -> Iterator[Draws]:
        with cache.entry("fits", self.key, partial(self.sample, workers=workers, title=title), again=again) as folder:
            yield self.open(folder)

    def sample(self, folder: Path, workers: Workers, title: str) -> None:
        with self.build.executable(workers) as executable, cache.scratch() as work:
            settings, chains = self.settings, self.settings.chains
            if title:
                progress.say(f"Sampling {title}: {chains} × {settings.kept:,} draws")
            command = self._command(executable, work)
            task = Chains(command, self.written_digits, chains, settings.kept, settings.timeout, work, folder).run
            try:
                reports = workers.map(task, range(chains), title and f"Sampling {title}")
            except FitError as error:
                raise self._explained(error) from None
        messages = dict.fromkeys(message for report in reports for message in report["messages"])
        (folder / "fit.json").write_text(json.dumps(reports[0] | {"messages": list(messages)[:3]}))

    def open(self, folder: Path) -> Draws:
        facts = json.loads((folder / "fit.json").read_bytes())
        messages = tuple(with_statements(self.build.program.text, each) for each in facts["messages"])
        chains, kept = self.settings.chains, self.settings.kept
        return Draws.open(folder, facts["shapes"], chains, kept, messages=messages, tuning=facts["tuning"])

    def _command(self, executable: Path, work: Path) -> list[str]:
        """All but the chain's own arguments. Files are named relative to `work`."""
        settings = self.settings
        (work / "data.json").write_text(self.data_file)
        command = [str(executable), "random", f"seed={settings.seed}", "data", "file=data.json"]
        if isinstance(settings.inits, str):
            (work / "inits.json").write_text(settings.inits)
        if settings.inits is not None:
            command.append(f"init={'inits.json' if isinstance(settings.inits, str) else settings.inits}")
        command += ["sample", f"num_samples={settings.draws}", f"thin={settings.thin}"]
        if not self.build.program.parameters:
            return [*command, "num_warmup=0", "adapt", "engaged=0", "algorithm=fixed_param"]
        adapts = settings.warmup > 0 and not settings.tuning
        command += [f"num_warmup={settings.warmup}", "adapt", f"engaged={adapts:d}", f"delta={settings.adapt_delta}"]
        command += ["algorithm=hmc", "engine=nuts", f"max_depth={settings.max_treedepth}"]
        if settings.tuning:
            (work / "metric.json").write_text(stan_json({"inv_metric": settings.tuning["metric"]}))
            command += ["metric_file=metric.json", f"stepsize={settings.tuning['step_size']}"]
        return command

    def _explained(self, error: FitError) -> FitError:
        message = with_statements(self.build.program.text, str(error))
        if isinstance(error, EarlyFailureError) and (found := re.search(r"(\S.*) \(at `reject\(", message)):
            return RejectedDataError(f"{self.build.program.name} refuses these data: {found[1]}")
        return (NoStartError if "Initialization" in message else FitError)(message)


def data_file(data: Mapping[str, str]) -> str:
    return "{" + ", ".join(f'"{name}": {text}' for name, text in data.items()) + "}"


def with_statements(program: str, message: str) -> str:
    """Stan's line numbers count lines of our reformatted copy, so show the lines themselves."""
    lines = program.splitlines()

    def statement(place: re.Match[str]) -> str:
        return f"(at `{''.join(lines[int(place[1]) - 1 : int(place[1])]).strip()}`)"

    return re.sub(r"\(in '[^']*', line (\d+)[^)]*\)", statement, message)
