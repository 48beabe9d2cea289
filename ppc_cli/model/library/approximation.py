"""A normal approximation to a regression's posterior, by Newton's method on one predictor after another.

It only chooses the sampler's coordinates: a poor one costs time, and leaves the posterior as it is. The derivatives are
differences, so a family needs no code here.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse, special

from ppc_cli.expr import Array
from ppc_cli.model.library.coefficients import Affine, Coefficients
from ppc_cli.model.library.families import Extra
from ppc_cli.model.library.notation import parsed, value_of
from ppc_cli.model.library.regression import Predictor, Regression
from ppc_cli.model.library.row_law import RowLaw, of_means, row_data

GAP = Extra("gap", "exp(x)", "x", (0, None), "flat")  # between two cutpoints
_MOST_ROUNDS = 40
_SCALAR_SD = 1.5


@dataclass(eq=False)
class Part:
    """A linear predictor, or a single parameter on its unbounded scale."""

    extra: Extra | None
    fixed: Affine
    prior: Affine
    unit: float = 1
    Z: Any = None  # rows × effects, if it has any
    spread: Array = field(default_factory=lambda: np.zeros(0, int))  # for each effect, the number of its sd
    scales: Array = field(default_factory=lambda: np.zeros(0))  # of the sds' priors

    def __post_init__(self) -> None:
        count = self.fixed.rows.shape[1]
        self.theta, self.effects, self.tau = np.zeros(count), np.zeros(len(self.spread)), self.scales.copy()
        self.eta, self.step = self.fixed.shift.copy(), 0.1 * self.unit
        self.information = np.zeros(len(self.spread))
        self.response = np.zeros((len(self.spread), count))  # how far the effects fall as theta rises
        self.precision = self.prior.rows.T @ self.prior.rows  # of theta, with the effects integrated out

    @property
    def variance(self) -> Array:
        return 1 / (self.information + self.tau[self.spread] ** -2)

    def by_spread(self, values: Array) -> Array:
        return np.bincount(self.spread, values, len(self.tau))

    def _log_prior(self, theta: Array, effects: Array) -> float:
        return -(np.square(self.prior(theta)).sum() + np.square(effects / self.tau[self.spread]).sum()) / 2

    def improve(self, log_likelihood: Callable[[Array], Array]) -> float:
        """One step. Returns its squared length, in posterior standard deviations."""
        below, middle, above = log_likelihood(self.eta + self.step * np.array([[-1], [0], [1]]))
        score = np.nan_to_num((above - below) / (2 * self.step), posinf=0, neginf=0)
        weight = np.nan_to_num((2 * middle - above - below) / self.step**2, posinf=0).clip(0)
        self.step = 0.1 / np.sqrt(weight.mean() + self.unit**-2)
        d_theta, d_effects = self._newton(score, weight)
        d_eta = self.fixed.rows @ d_theta + (0 if self.Z is None else self.Z @ d_effects)
        # Newton's method overshoots on log and logit scales.
        share = min(1, 2 * self.unit / (np.abs(d_eta).max() or 1))
        before = middle.sum() + self._log_prior(self.theta, self.effects)
        for _ in range(8):
            theta, effects, eta = (
                old + share * new for old, new in zip((self.theta, self.effects, self.eta), (d_theta, d_effects, d_eta))
            )
            if log_likelihood(eta[None]).sum() + self._log_prior(theta, effects) > before - 0.01:
                self.theta, self.effects, self.eta = theta, effects, eta
                return float(weight @ np.square(share * d_eta)) + self._update_tau()
            share /= 3
        return 0

    def _newton(self, score: Array, weight: Array) -> tuple[Array, Array]:
        design, shrinking, own_step = self.fixed.rows, self.tau[self.spread] ** -2, self.effects
        if self.Z is not None:
            weighted = self.Z.T.multiply(weight).tocsr()
            squares = weighted @ self.Z
            self.information = squares.diagonal()
            sides = np.column_stack([weighted @ design, self.Z.T @ score - shrinking * self.effects])
            solved = _conjugate_gradients(lambda x: squares @ x + shrinking[:, None] * x, self.variance, sides)
            self.response, own_step = solved[:, :-1], solved[:, -1]
            design = design - self.Z @ self.response
        roots = np.vstack(
            [np.sqrt(weight)[:, None] * design, np.sqrt(shrinking)[:, None] * self.response, self.prior.rows]
        )
        self.precision = roots.T @ roots
        gradient = (
            design.T @ score + self.response.T @ (shrinking * self.effects) - self.prior.rows.T @ self.prior(self.theta)
        )
        d_theta = np.linalg.lstsq(self.precision, gradient)[0]
        return d_theta, own_step - self.response @ d_theta

    @property
    def learnt(self) -> Array:
        """For each effect, the share of its precision that comes from the data."""
        return self.information * self.variance

    def _update_tau(self) -> float:
        # About the smallest variance that the data can tell from 0.
        floor = 1 / (self.by_spread(self.information) / np.sqrt(np.bincount(self.spread)) + self.scales**-2)
        tau = np.sqrt(np.maximum(self.by_spread(np.square(self.effects)) / (self.by_spread(self.learnt) + 1e-6), floor))
        moved, self.tau = np.log(tau / self.tau) / self.log_tau_sd, tau
        return float(moved @ moved)

    @property
    def log_tau_sd(self) -> Array:
        return (1 + 2 * self.by_spread(np.square(self.learnt))) ** -0.5


def _conjugate_gradients(times: Callable[[Array], Array], inverse_diagonal: Array, sides: Array) -> Array:
    """For every column at once, which SciPy's does not do. A factorisation of crossed groups would be dense."""
    found, left = np.zeros(sides.shape), sides
    direction = inverse_diagonal[:, None] * left
    size = first = (left * direction).sum(axis=0)
    for _ in range(200):
        if (size <= 1e-10 * first).all():
            break
        moved = times(direction)
        length = np.nan_to_num(size / (direction * moved).sum(axis=0))
        found, left = found + length * direction, left - length * moved
        size, last = (inverse_diagonal[:, None] * np.square(left)).sum(axis=0), size
        direction = inverse_diagonal[:, None] * left + np.nan_to_num(size / last) * direction
    return found


def effects_matrix(regression: Regression, predictor: Predictor) -> Any:
    """Rows × effects. A grouping's effects run through its levels, one term after another."""
    count, parts = len(regression.y), []
    for each in predictor.effects:
        if each.index is None:
            parts.append(sparse.csr_array(regression.inputs[each.values or ""]))
            continue
        positions, shape = (regression.inputs[each.index] - 1, np.arange(count + 1)), (count, len(each.levels))
        parts += [
            sparse.csr_array((slopes.copy(), *positions), shape) for slopes in regression.slopes(each, centred=True).T
        ]
    return sparse.hstack(parts, "csr") if parts else None


def cutpoint_weights(regression: Regression, rows: Array) -> Array:
    """Cutpoints are centred on those that the data fix best, which parts their gaps from the intercept."""
    shares = np.bincount(regression.y[rows], minlength=len(regression.categories) + 1)[1:] + 0.5
    return (shares[1:] + shares[:-1]) / (shares[1:] + shares[:-1]).sum()


def cutpoints(gaps: Array, weights: Array) -> Array:
    spaced = np.cumsum(np.concatenate([np.zeros((*gaps.shape[:-1], 1)), gaps], axis=-1), axis=-1)
    return spaced - (spaced @ weights)[..., None]


class Approximation:
    def __init__(self, regression: Regression, coefficients: list[Coefficients], rows: Array, weights: Array) -> None:
        """`rows` are those that are fitted, and `weights` those of the cutpoints."""
        self._regression, self._data, self._weights = regression, row_data(regression.inputs, rows), weights
        self.predictors = [
            self._of_predictor(each, own, rows) for each, own in zip(regression.predictors, coefficients)
        ]
        starts = [
            (each, np.log(regression.predictors[0].unit) if each.name == "sigma" else each.typical)
            for each in regression.scalars
        ]
        if regression.is_ordinal:
            counts = np.bincount(self._data["y"], minlength=len(regression.categories) + 1)[1:] + 0.5
            starts += [(GAP, each) for each in np.log(np.diff(special.logit(counts.cumsum()[:-1] / counts.sum())))]
        weak = Affine(np.array([[1 / _SCALAR_SD]]), np.zeros(1))
        self.scalars = [Part(extra, Affine(np.ones((1, 1)), np.array([start])), weak) for extra, start in starts]
        with np.errstate(all="ignore"):
            self._solve(rows)

    def _of_predictor(self, predictor: Predictor, coefficients: Coefficients, rows: Array) -> Part:
        regression, Z = self._regression, effects_matrix(self._regression, predictor)
        sizes = [len(each.levels) for each in predictor.effects for _ in each.terms]
        spread = np.repeat(np.arange(len(sizes)), sizes)
        part = Part(predictor.extra, coefficients.predictor[rows], coefficients.rough, predictor.unit)
        if Z is None:
            return part
        scales = predictor.unit / np.sqrt(np.bincount(spread, Z.power(2).sum(axis=0)) / len(regression.y))
        return Part(part.extra, part.fixed, part.prior, part.unit, Z[rows], spread, scales)

    def _solve(self, rows: Array) -> None:
        parts = [each for each in (*self.predictors, *self.scalars) if not each.extra or each.extra.name != "rho"]
        for _ in range(_MOST_ROUNDS if len(rows) else 0):
            moves = [each.improve(self._log_likelihood(each)) for each in parts]
            if max(moves) < 0.02:
                break
        if self._regression.is_lagged and len(rows):
            # The errors were taken to be independent, so sigma is their whole spread.
            errors = self._data["y"] - self.predictors[0].eta
            before = errors[np.searchsorted(rows, self._regression.inputs["previous"][rows] - 1)]
            is_next = self._regression.inputs["steps"][rows] == 1
            rho = np.clip(
                errors[is_next] @ before[is_next] / (np.mean(np.square(errors)) * (is_next.sum() + 1)), -0.99, 0.99
            )
            self.predictors[0].precision *= min(1, (1 - rho) / (1 + rho)) ** 0.5
            for each in (own for own in self.scalars if own.extra):
                if each.extra.name == "rho":  # type: ignore[union-attr]
                    each.eta[:], each.precision[:] = np.arctanh(rho), 1 + is_next.sum() * (1 - rho**2)
                elif each.extra.name == "sigma":  # type: ignore[union-attr]
                    each.eta += np.log1p(-(rho**2)) / 2

    def _log_likelihood(self, changed: Part) -> Callable[[Array], Array]:
        """As a function of some values of one part."""
        mean, family = self.predictors[0], self._regression.family
        # Effects at their mode fit too closely, which would shrink a spread. So they are blurred by their own.
        blurs = [0.0]
        if changed.extra and mean.Z is not None:
            blurs = [(blur := np.sqrt(mean.Z.power(2) @ mean.variance)), -blur]

        def of(eta: Array) -> Array:
            values, means, gaps = dict(self._data), [], []
            for each in (*self.predictors, *self.scalars):
                own = eta if each is changed else each.eta[None]
                if each.extra is None:
                    means.append(own)
                elif each.extra is GAP:
                    gaps.append(np.broadcast_to(np.exp(own), (len(eta), 1)))
                else:
                    values[each.extra.name] = value_of(parsed(each.extra.link), {"x": own})
            if self._regression.is_ordinal:
                values["cutpoints"] = cutpoints(np.hstack([np.empty((len(eta), 0)), *gaps]), self._weights)[:, None]
            laws = (
                RowLaw(family, values | {"eta": of_means(family, [each + blur for each in means])}) for blur in blurs
            )
            found = sum(law.log_likelihood() for law in laws) / len(blurs)
            return np.sum(found, axis=1, keepdims=True) if changed in self.scalars else np.asarray(found)

        return of
