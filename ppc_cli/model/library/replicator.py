"""A regression's replicates, log likelihoods and residuals. NumPy draws them, as CmdStan would print each as text."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache as once
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from ppc_cli import __version__, cache
from ppc_cli.engine.store import PIECE_VALUES, Draws, Field, blocks
from ppc_cli.expr import Array
from ppc_cli.model.description import LOG_LIK, MASK, TOTAL_LOG_LIK
from ppc_cli.model.library.notation import parsed, value_of
from ppc_cli.model.library.regression import Effects, Predictor, Regression
from ppc_cli.model.library.row_law import RowLaw, of_means, row_data
from ppc_cli.workers import Workers

REPLICATE, PIT, ZERO_CHANCE, SWITCH = "y_rep", "y_pit", "y_zero_chance", "with_details"
WITH_TOTAL = "with_total_log_lik"


def with_outcome(regression: Regression, data: Mapping[str, str]) -> Regression:
    """A refit gives other values of the outcome, and keeps the priors."""
    if "y" not in data:
        return regression
    return replace(regression, inputs={**regression.inputs, "y": np.array(json.loads(data["y"]), regression.y.dtype)})


@dataclass(frozen=True)
class Replicator:
    """It stands in for the generated quantities of a program."""

    regression: Regression
    data: Mapping[str, str]  # settings, as JSON
    seed: int

    def with_inputs(self, inputs: Mapping[str, str], reseeding: int) -> Self:
        """Nothing that runs it again needs `log_lik`."""
        return replace(
            self, data={**self.data, **inputs, "with_log_lik": "0", WITH_TOTAL: "0"}, seed=self.seed + reseeding
        )

    def _is_on(self, setting: str) -> bool:
        return self.data.get(setting) == "1"

    @property
    def _variables(self) -> list[str]:
        details = [PIT, *([ZERO_CHANCE] if self.regression.family.support in ("count", "successes") else [])]
        return [
            REPLICATE,
            *([LOG_LIK] if self._is_on("with_log_lik") or "1" in self.data.get(MASK, "") else []),
            *([TOTAL_LOG_LIK] if self._is_on(WITH_TOTAL) else []),
            *(details if self._is_on(SWITCH) else []),
        ]

    @contextmanager
    def draws(
        self, source: Draws, key: str, runs: Sequence[range], workers: Workers, *, again: bool = False, title: str = ""
    ) -> Iterator[Draws]:
        rows = len(self.regression.y)
        sizes = {name: 1 if name == TOTAL_LOG_LIK else rows for name in self._variables}

        def make(folder: Path) -> None:
            fields = {name: Field.create(folder / f"{name}.f64", source.count, (size,)) for name, size in sizes.items()}
            task = partial(replace(self, regression=with_outcome(self.regression, self.data))._write, source, fields)
            workers.map(task, blocks(source.count, rows, PIECE_VALUES), title and f"Replicating {title}", small=True)

        own_key = cache.digest(
            __version__, self.regression.key, sorted(self.data.items()), self.seed, key, source.count
        )
        with cache.entry("fits", own_key, make, again=again) as folder:
            fields = {
                name: Field((folder / f"{name}.f64",), source.count, size, (size,)) for name, size in sizes.items()
            }
            yield Draws(fields, source.chains, source.count)

    @np.errstate(all="ignore")
    def _write(self, source: Draws, fields: Mapping[str, Field], draws: range) -> None:
        regression, rng = self.regression, np.random.default_rng([self.seed, 9, draws.start])
        named = {name: source.fields[name].draws(draws) for name, axes in regression.variables.items() if all(axes)}
        size = (len(draws), len(regression.y))
        law = replicated = _law(regression, named)
        if self._is_on("new_groups"):
            replicated = _law(
                regression, named | {each.effect: _fresh(each, named, rng) for each in regression.effects if each.index}
            )
        log_lik = once(lambda: np.broadcast_to(law.log_likelihood(), size))
        made: dict[str, Callable[[], Array]] = {
            REPLICATE: lambda: replicated.draw(rng, size),
            LOG_LIK: log_lik,
            TOTAL_LOG_LIK: lambda: log_lik().sum(axis=1, keepdims=True),
            PIT: lambda: law.pit(rng),
            ZERO_CHANCE: lambda: law.up_to(np.zeros(1)),
        }
        for name, field in fields.items():
            field.write_draws(draws.start, np.broadcast_to(made[name](), (len(draws), field.size)))


def _law(regression: Regression, named: Mapping[str, Array]) -> RowLaw:
    values = row_data(regression.inputs) | {each.name: named[each.name].reshape(-1, 1) for each in regression.scalars}
    values["eta"] = of_means(regression.family, [_linear(regression, each, named) for each in regression.means])
    for each in regression.predictors:
        if each.extra:
            values[each.extra.name] = value_of(parsed(each.extra.link), {"x": _linear(regression, each, named)})
    if regression.is_ordinal:
        values["cutpoints"] = named["cutpoints"].reshape(len(values["eta"]), 1, -1)
    if regression.is_lagged:
        steps, rho = regression.inputs["steps"], values["rho"]
        distinct, position = np.unique(steps, return_inverse=True)
        carry = (rho**distinct * (distinct > 0))[:, position]
        values["eta"] = values["eta"] + carry * (values["y"] - values["eta"])[:, regression.inputs["previous"] - 1]
        values["sigma"] = values["sigma"] * np.sqrt((1 - np.square(carry)) / (1 - np.square(rho)))
    return RowLaw(regression.family, values)


def _linear(regression: Regression, predictor: Predictor, named: Mapping[str, Array]) -> Array:
    inputs, count = regression.inputs, len(next(iter(named.values())))
    eta = named.get(predictor.beta, np.empty((count, 0))).reshape(count, -1) @ inputs[predictor.X].T
    if predictor.intercept in named:
        eta += named[predictor.intercept].reshape(-1, 1)
    if predictor.offset:
        eta += inputs[predictor.offset]
    for each in predictor.effects:
        effects = named[each.effect].reshape(count, len(each.levels), -1)
        if each.index is None:
            eta += effects[:, :, 0] @ inputs[each.values or ""].T
            continue
        for term, slopes in enumerate(regression.slopes(each).T):
            eta += np.take(effects[:, :, term], inputs[each.index] - 1, axis=1) * slopes
    return eta


def _fresh(effects: Effects, named: Mapping[str, Array], rng: np.random.Generator) -> Array:
    """Draws × levels × terms, from the groups' population."""
    tau = named[effects.tau].reshape(-1, 1, len(effects.terms))
    correlations = np.tile(np.eye(len(effects.terms)), (len(tau), 1, 1))
    for position, (earlier, later) in enumerate(effects.pairs):
        correlations[:, later, earlier] = named[effects.cor].reshape(len(tau), -1)[:, position]
    sizes, axes = np.linalg.eigh(correlations)
    noise = rng.standard_normal((len(tau), len(effects.levels), len(effects.terms)))
    return tau * ((noise * np.sqrt(sizes.clip(0))[:, None]) @ axes.transpose(0, 2, 1))
