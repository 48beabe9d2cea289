"""A regression's fit: CmdStan samples in coordinates of ppc's choosing, which then become the user's variables."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ppc_cli import __version__, cache
from ppc_cli.engine.sample import Fit, stan_json
from ppc_cli.engine.store import Draws, Field, blocks
from ppc_cli.expr import Array
from ppc_cli.expr.value import flatten
from ppc_cli.model.description import LOG_PRIOR, MASK
from ppc_cli.model.library.coefficients import Affine, Coefficients
from ppc_cli.model.library.normal_inputs import normal_inputs
from ppc_cli.model.library.programs import is_marginal
from ppc_cli.model.library.regression import SLOPE_NAMES, Effects, Regression
from ppc_cli.model.library.replicator import Replicator, with_outcome
from ppc_cli.model.library.scaling import scaled_by
from ppc_cli.workers import Workers

_NAMED = "named.f64"


@dataclass(frozen=True)
class LibraryFit(Fit):
    """`data` holds the settings of the replicates and, in a refit, another outcome or a mask of the rows."""

    regression: Regression = field(kw_only=True)

    @property
    def key(self) -> str:
        changed = [self.data.get(name) for name in ("y", MASK)]
        return cache.digest(
            __version__, self.build.key, self.regression.key, changed, replace(self.settings, timeout=None)
        )

    @contextmanager
    def draws(self, workers: Workers, *, again: bool = False, title: str = "") -> Iterator[Draws]:
        replicator = Replicator(self.regression, self.data, self.settings.seed)
        with (
            super().draws(workers, again=again, title=title) as named,
            replicator.draws(named, self.key, (), workers, again=again, title=title) as made,
        ):
            yield replace(named, fields={**named.fields, **made.fields})

    def sample(self, folder: Path, workers: Workers, title: str) -> None:
        data, of_user = workers.call(_prepared, self)
        inner = Fit(self.build, data, self.digits, self.settings, is_exact=True)
        inner.sample(folder, workers, title)
        raw, shapes = inner.open(folder), self._shapes
        whole = Field.create(folder / _NAMED, raw.count, (sum(map(math.prod, shapes.values())),))
        for draws in blocks(raw.count, whole.size):
            sampled = {
                name: each.draws(draws) for name, each in raw.fields.items() if "raw_" not in name and each.shape
            }
            named = dict(_named(self.regression, of_user, sampled, len(draws)))
            whole.write_draws(draws.start, np.hstack([flatten(named[name]) for name in shapes]))

    @property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(map(len, axes)) for name, axes in self.regression.variables.items() if all(axes)}

    def open(self, folder: Path) -> Draws:
        raw, sizes = super().open(folder), [math.prod(each) for each in self._shapes.values()]
        fields = {name: each for name, each in raw.fields.items() if name.endswith("__")}
        for (name, shape), start in zip(self._shapes.items(), np.cumsum([0, *sizes]).tolist()):
            fields[name] = Field((folder / _NAMED,), raw.count, sum(sizes), shape, start)
        if any(each.is_of_matrix_form and each.pairs for each in self.regression.effects):
            for name, (whole, position, is_vector) in SLOPE_NAMES.items():
                size = fields[whole].shape[0] if len(fields[whole].shape) == 2 else 1
                fields[name] = replace(
                    fields[whole], shape=(size,) if is_vector else (), start=fields[whole].start + position * size
                )
        kept = {name: each for name, each in raw.fields.items() if name.startswith("raw_") or name == LOG_PRIOR}
        return replace(raw, fields=fields | kept)


def _prepared(fit: LibraryFit) -> tuple[dict[str, str], list[Affine]]:
    """The program's data, and how to get each predictor's coefficients from its draws."""
    regression = with_outcome(fit.regression, fit.data)
    rows = np.flatnonzero(json.loads(fit.data[MASK])) if MASK in fit.data else np.arange(len(regression.y))
    if 0 < len(rows) < len(regression.y):
        regression = scaled_by(regression, rows)
    coefficients = [Coefficients.of(regression, each) for each in regression.predictors]
    if is_marginal(regression):
        inputs = normal_inputs(regression, coefficients[0], rows)
    else:
        # Only this program needs SciPy's sparse matrices, which are slow to import.
        from ppc_cli.model.library.general_inputs import general_inputs

        inputs = general_inputs(regression, coefficients, rows)
    return {name: stan_json(each) for name, each in inputs.items()}, [each.of_user for each in coefficients]


def _named(
    regression: Regression, of_user: list[Affine], sampled: Mapping[str, Array], count: int
) -> Iterator[tuple[str, Array]]:
    left = dict(sampled)

    def take(name: str, size: int) -> Array:
        whole = left.get(name, np.empty((count, 0)))
        left[name] = whole[:, size:]
        return whole[:, :size]

    yield from ((each.name, take("scalar", 1)) for each in regression.scalars)
    for predictor, change in zip(regression.predictors, of_user):
        coefficients = change(take("theta", len(change.shift)))
        intercept, beta = np.hsplit(coefficients, [int(predictor.has_intercept)])
        for each in predictor.effects:
            effects = take("effect", len(each.levels) * len(each.terms)).reshape(count, len(each.terms), -1)
            if each.is_pooled:
                spreads = take("own_sd", len(each.terms)), take("lean", len(each.pairs))
                yield from _at_zero(each, regression.centres[each.name], effects, *spreads)
            else:
                intercept = intercept + effects.mean(axis=2)
                yield each.effect, effects[:, 0] - effects.mean(axis=2)
        yield from ((predictor.intercept, intercept), (predictor.beta, beta))
        if regression.is_ordinal:
            yield "cutpoints", sampled["cutpoints"] - intercept


def _at_zero(effects: Effects, centres: Array, drawn: Array, own_sd: Array, lean: Array) -> Iterator[tuple[str, Array]]:
    """The effects, their sds and their correlations, where the slopes' variables are 0."""
    change = np.eye(len(centres))
    change[0] -= centres
    root = own_sd[:, :, None] * np.eye(len(centres))
    for position, (earlier, later) in enumerate(effects.pairs):
        root[:, later, earlier] = lean[:, position]
    root = change @ root
    tau = np.linalg.norm(root, axis=2)
    yield effects.effect, (change @ drawn).transpose(0, 2, 1)
    yield effects.tau, tau
    if effects.pairs:
        unit = root / tau[:, :, None]
        yield (
            effects.cor,
            np.column_stack([(unit[:, first] * unit[:, second]).sum(axis=1) for first, second in effects.pairs]),
        )
