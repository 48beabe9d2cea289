"""The data of the program for normal models with one grouping, which needs only sums of squares of the rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr import Array
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.model.library.coefficients import Affine, Coefficients
from ppc_cli.model.library.priors import FLAT, kernel
from ppc_cli.model.library.regression import Effects, Prior, Regression


def kernel_inputs(name: str, priors: Iterable[Prior | None]) -> dict[str, Any]:
    kernels = [kernel(each or FLAT) for each in priors]
    return {f"{name}_kind": [each[0] for each in kernels], f"{name}_args": [each[1:] for each in kernels]}


def prior_inputs(regression: Regression, normal: Affine) -> dict[str, Any]:
    """For both programs."""
    priors = regression.priors
    return {
        **{"H": len(normal.shift), "normal_rows": normal.rows, "normal_shift": normal.shift},
        **kernel_inputs("tau", (prior for each in regression.effects if each.is_pooled for prior in priors[each.tau])),
        **kernel_inputs("scalar", (priors[each.name][0] for each in regression.scalars)),
    }


def pair_inputs(regression: Regression) -> dict[str, Any]:
    """For both programs. Under LKJ, partial correlations are independent, with a power of 1 - r^2 each."""
    pairs = []
    sizes: list[int] = []
    for each in (own for own in regression.effects if own.is_pooled):
        for earlier, later in each.pairs:
            (prior,) = regression.priors[each.cor]
            assert prior
            pairs.append(
                (len(sizes) + earlier + 1, len(sizes) + later + 1, prior.args[0] - 1, (len(each.terms) - earlier) / 2)
            )
        sizes += [len(each.levels)] * len(each.terms)
    columns = zip(("earlier", "later", "lkj_power", "pair_power"), zip(*pairs) if pairs else [()] * 4)
    return {"T": len(sizes), "levels": sizes, "pairs": len(pairs), **dict(columns)}


def normal_inputs(regression: Regression, coefficients: Coefficients, rows: Array) -> dict[str, Any]:
    effects, prior = next(iter(regression.effects), None), coefficients.normal
    A = np.column_stack([coefficients.predictor.rows[rows], (regression.y - coefficients.predictor.shift)[rows]])
    groups = _Groups(regression, effects, rows) if effects else None
    is_unpooled = bool(effects and not effects.is_pooled)
    free, whole = len(rows), A
    if groups and is_unpooled:
        if not groups.rows.all():
            raise InputError("an unpooled group has no row left to fit, so it cannot be predicted. Use `linear`.")
        A, free = A - groups.means(A)[groups.codes], free - len(groups.rows)
    design, y = A[:, :-1], A[:, -1]
    scale = _rough_sigma(regression, design, y, free)
    # A basis in which the precisions of both the data and the prior are diagonal, and sum to 1.
    roots = np.vstack([design / scale, prior.rows])
    triangle = np.linalg.qr(roots, "r")
    if (
        len(triangle) < design.shape[1]
        or (np.abs(np.diag(triangle)) < 1e-9 * np.linalg.norm(roots, axis=0).clip(1e-300)).any()
    ):
        raise InputError(
            "the rows that are fitted leave a coefficient with a flat prior undetermined. Give it a prior."
        )
    basis = np.linalg.inv(triangle)
    prior_share, axes = np.linalg.eigh((prior.rows @ basis).T @ (prior.rows @ basis))
    basis = basis @ axes
    theta = basis @ ((roots @ basis).T @ np.r_[y / scale, -prior.shift])
    change = np.block([[basis, -theta[:, None]], [np.zeros((1, len(theta))), np.ones((1, 1))]])
    A, of_prior = A @ change, np.column_stack([prior.rows @ basis, -prior(theta)])
    is_known = regression.known_sigma is not None
    return {
        **{"K": len(theta), "E": int(not is_known), "free": free, "is_unpooled": int(is_unpooled)},
        **{"theta_mode": theta, "basis": basis, "sigma_mode": scale, "prior_share": prior_share.clip(0, 1)},
        **{"data_share": np.square(A[:, :-1]).sum(axis=0) / scale**2, "gradient": A[:, :-1].T @ A[:, -1] / scale**2},
        "residual_squares": A[:, -1] @ A[:, -1],
        **prior_inputs(regression, prior),
        **pair_inputs(regression),
        **(groups.inputs(whole @ change, of_prior, scale) if groups else _NO_GROUPS),
    }


def _rough_sigma(regression: Regression, design: Array, y: Array, free: int) -> float:
    if regression.known_sigma:
        return float(regression.inputs[regression.known_sigma].mean())
    unit = regression.predictors[0].unit
    if free <= design.shape[1]:
        return unit
    return max(
        float(np.linalg.norm(y - design @ np.linalg.lstsq(design, y)[0]) / np.sqrt(free - design.shape[1])),
        1e-12 * unit,
    )


_EMPTY = (
    "tau_mode log_tau_sd kind group_rows slope_mean slope_squares group_means group_trends kind_groups "
    "determinant_by_term"
)
_NO_GROUPS = {
    "J": 0,
    "S": 0,
    "entries": 0,
    **dict.fromkeys([*_EMPTY.split(), "prior_squares", "within", "between"], ()),
}


class _Groups:
    """A group's rows are rotated so that only two involve its effects: their mean, and their trend in the slope."""

    def __init__(self, regression: Regression, effects: Effects, rows: Array) -> None:
        self.codes, self._is_pooled = regression.inputs[effects.index or ""][rows] - 1, effects.is_pooled
        self.rows = np.bincount(self.codes, minlength=len(effects.levels))
        slopes = regression.slopes(effects, centred=True)
        self._scales = np.sqrt(np.square(slopes).mean(axis=0))
        self._slope = slopes[rows, 1:] if len(effects.terms) > 1 else np.zeros((len(rows), 1))

    def sums(self, columns: Array) -> Array:
        return np.column_stack([np.bincount(self.codes, each, len(self.rows)) for each in columns.T])

    def means(self, columns: Array) -> Array:
        return self.sums(columns) / np.maximum(self.rows, 1)[:, None]

    def inputs(self, A: Array, of_prior: Array, scale: float) -> dict[str, Any]:
        level, middle = self.means(A), self.means(self._slope)
        centred = self._slope - middle[self.codes]
        centred[np.abs(centred) < 1e-10 * self._scales[-1]] = 0
        n, m, q = self.rows, middle[:, 0], self.sums(np.square(centred))[:, 0]
        trends = self.sums(centred * (A - level[self.codes]))
        found = {
            "J": len(n),
            "group_rows": n,
            "slope_mean": m,
            "slope_squares": q,
            "group_means": level,
            "group_trends": trends,
        }
        if not self._is_pooled:
            return _NO_GROUPS | found | {"kind": np.ones(len(n), int)}
        slope = trends / np.where(q > 0, q, np.inf)[:, None]
        rest, at_centre = A - level[self.codes] - centred * slope[self.codes], level - middle * slope
        # Groups with the same design have the same covariance, so their squares are summed.
        kinds = Levels.of(np.column_stack([n, m / self._scales[-1], q / self._scales[-1] ** 2]).round(11))
        first, second = np.tril_indices(A.shape[1])

        def squares(weights: Array, left: Array, right: Array) -> Array:
            return np.column_stack(
                [np.bincount(kinds.codes, weights * left[:, i] * right[:, j]) for i, j in zip(first, second)]
            )

        between = [
            squares(n, level, level) + squares(q, slope, slope),
            squares(n * q, slope, slope),
            -squares(n * q, at_centre, slope) - squares(n * q, slope, at_centre),
            squares(n * q, at_centre, at_centre),
        ]
        # With no rows the residual is 0. A constant there keeps the matrix definite, and leaves the posterior alone.
        prior_squares = of_prior.T @ of_prior
        prior_squares[-1, -1] += 1
        by_term = np.column_stack([np.ones(len(n)), n, 2 * n * m, n * np.square(m) + q, n * q])
        return found | {
            **{
                "S": len(kinds.counts),
                "kind": kinds.codes + 1,
                "kind_groups": kinds.counts,
                "tau_mode": scale / self._scales,
                "log_tau_sd": np.ones(len(self._scales)),
            },
            **{
                "determinant_by_term": by_term[kinds.order[kinds.starts]],
                "entries": len(first),
            },
            **{"prior_squares": prior_squares[first, second], "within": (rest.T @ rest)[first, second]},
            "between": np.hstack(between).T,
        }
