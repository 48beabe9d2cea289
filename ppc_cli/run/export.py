"""A fit, with its data and replicates, in the groups that ArviZ expects."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from ppc_cli import cache
from ppc_cli.checks.replicates import open_evidence, stored
from ppc_cli.engine import netcdf
from ppc_cli.engine.sample import Fit
from ppc_cli.engine.store import Draws, Field, blocks
from ppc_cli.errors import InputError
from ppc_cli.run.job import Job, ModelJob
from ppc_cli.studies.refit import refit
from ppc_cli.workers import Workers


def export(job: Job, name: str | None, target: Path, workers: Workers) -> None:
    netcdf.require_library()
    chosen = job.only_model(name)
    if target.exists() or not target.parent.is_dir():
        raise InputError(f"{target} exists, or its folder does not. Name a new file.")
    suite = chosen.suite
    with _sound_draws(chosen, job.name, workers) as draws, cache.scratch() as folder:
        evidence = open_evidence(suite, draws, workers, folder)
        outcomes = {name: each for name, each in suite.outcomes.items() if each.observed}
        # ArviZ tells discrete outcomes by their type. Failed replicates are NaN, which only a float holds.
        types = {
            name: int if _is_whole(each.values) and _is_whole_field(evidence.replicates[name]) else float
            for name, each in outcomes.items()
        }
        log_lik = stored(suite.log_lik, evidence, workers, folder / "log-lik") if suite.log_lik else None
        elsewhere = {each.replicate_variable for each in outcomes.values()}
        elsewhere |= {source.name for each in outcomes.values() if each.refeed for source in each.replicate.sources()}
        elsewhere |= {name for name, role in suite.roles.items() if role == "log_lik"}
        fields = {name: field for name, field in draws.fields.items() if field.size}
        groups: dict[str, dict[str, Any]] = {
            "posterior": {
                name: (fields[name], float) for name in suite.variables if name in fields and name not in elsewhere
            },
            "posterior_predictive": {name: (evidence.replicates[name], types[name]) for name in outcomes},
            "observed_data": {name: (each.values, types[name]) for name, each in outcomes.items()},
            "log_likelihood": {next(iter(outcomes)) if len(outcomes) == 1 else "log_lik": (log_lik, float)}
            if log_lik and log_lik.size
            else {},
            "sample_stats": {
                new: (fields[old], bool if new == "diverging" else float)
                for old, new in netcdf.SAMPLE_STATS.items()
                if old in fields
            },
        }
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".ppc-") as staging:
            netcdf.write(Path(staging, "fit.nc"), draws.chains, groups)
            Path(staging, "fit.nc").rename(target)


@contextmanager
def _sound_draws(model: ModelJob, title: str, workers: Workers) -> Iterator[Draws]:
    """Mended as `ppc run` would mend them."""
    if not isinstance(model.fit, Fit):
        with model.fit.draws(workers, title=title) as draws:
            yield draws
        return
    judged_by = (model.suite, deepcopy(model.mender))
    with refit(model.fit, 0, again=False, judged_by=judged_by, workers=workers, title=title) as (draws, _):
        yield draws


def _is_whole(values: Any) -> bool:
    return bool((values == values.round()).all() and abs(values).max() < 2**53)


def _is_whole_field(field: Field) -> bool:
    return all(_is_whole(field.draws(block)) for block in blocks(field.count, field.size))
