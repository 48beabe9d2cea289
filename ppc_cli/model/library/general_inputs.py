"""The data of the general program: the sampler's coordinates, the priors, and the rows in cells."""

from typing import Any

import numpy as np
from scipy import sparse

from ppc_cli.expr import Array
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.model.library.approximation import Approximation, Part, cutpoint_weights
from ppc_cli.model.library.coefficients import Affine, Coefficients
from ppc_cli.model.library.normal_inputs import kernel_inputs, pair_inputs, prior_inputs
from ppc_cli.model.library.priors import FLAT, PRIOR_SD
from ppc_cli.model.library.programs import has_sums
from ppc_cli.model.library.regression import Prior, Regression
from ppc_cli.model.library.row_law import row_data


def general_inputs(regression: Regression, coefficients: list[Coefficients], rows: Array) -> dict[str, Any]:
    weights = cutpoint_weights(regression, rows) if regression.is_ordinal else np.zeros(0)
    rough = Approximation(regression, coefficients, rows, weights)
    cells = _cells(regression, rows)
    return {
        **_coordinates(rough),
        **pair_inputs(regression),
        **_priors(regression, coefficients),
        **_predictors(regression, rough.predictors, cells.order[cells.starts]),
        **_outcome(regression, cells, rows),
        "cutpoint_weight": weights,
    }


def _diagonal(matrices: list[Array]) -> Array:
    found = np.zeros(np.sum([each.shape for each in matrices], axis=0))
    row = column = 0
    for each in matrices:
        found[row : (row := row + each.shape[0]), column : (column := column + each.shape[1])] = each
    return found


def _coordinates(rough: Approximation) -> dict[str, Any]:
    """One unit of each coordinate is about one posterior sd, whatever the sds of the groups are."""
    parts = rough.predictors
    bases, leverages, betweens, withins = zip(*map(_directions, parts))
    return {
        "K": sum(len(each.theta) for each in parts),
        "Q": sum(len(each.spread) for each in parts),
        "E": len(rough.scalars),
        "theta_mode": np.concatenate([each.theta for each in parts]),
        "basis": _diagonal(list(bases)),
        "leverage": -_diagonal(list(leverages)),
        "between": _diagonal(list(betweens)).T,
        "within": np.concatenate(withins),
        "information": np.concatenate([each.information for each in parts]),
        "pull": np.concatenate([each.effects / each.variance for each in parts]),
        "tau_mode": np.concatenate([each.tau for each in parts]),
        "log_tau_sd": np.concatenate([each.log_tau_sd for each in parts]),
        "scalar_mode": [each.eta.item() for each in rough.scalars],
        "scalar_sd": [each.precision.item() ** -0.5 for each in rough.scalars],
    }


def _directions(part: Part) -> tuple[Array, Array, Array, Array]:
    """A basis for theta, how each direction moves the effects' pull, and the parts of its precision."""
    sizes, axes = np.linalg.eigh(part.precision)
    basis = axes / np.sqrt(sizes.clip(1e-14 * sizes.max(initial=0)))
    tau, learnt = part.tau[part.spread], part.learnt.clip(1e-12)
    # Contrasts between groups, whose precision depends on tau, get directions of their own.
    scaled = part.response / (tau * np.sqrt(learnt))[:, None]
    basis = basis @ np.linalg.eigh((scaled @ basis).T @ (scaled @ basis))[1]
    shares, of_prior = np.square(scaled @ basis), np.square(part.prior.rows @ basis).sum(axis=0).clip(1e-12, 1)
    shares *= np.minimum(1, (1 - of_prior) / shares.sum(axis=0).clip(1e-12))
    between = shares * (np.square(tau) / part.variance)[:, None]
    return basis, part.response @ basis / part.variance[:, None], between, np.maximum(1 - shares.sum(axis=0), of_prior)


def _priors(regression: Regression, coefficients: list[Coefficients]) -> dict[str, Any]:
    def joined(parts: list[Affine]) -> Affine:
        return Affine(_diagonal([each.rows for each in parts]), np.concatenate([each.shift for each in parts]))

    stated = joined([each.of_user[list(each.others)] for each in coefficients])
    priors = [prior for each in coefficients for prior in each.others.values()]
    if regression.is_ordinal:
        # A cutpoint is measured from the intercept: at the predictors' means by default, and otherwise at 0.
        given, at_zero = regression.priors["cutpoints"], coefficients[0].of_user.rows[0]
        levels = np.array([at_zero if each else np.eye(1, len(at_zero))[0] for each in given])
        stated = Affine(np.vstack([-levels, stated.rows]), np.r_[np.zeros(len(given)), stated.shift])
        priors = [*(each or Prior("normal", (0, PRIOR_SD)) for each in given), *priors]
    found = prior_inputs(regression, joined([each.normal for each in coefficients])) | kernel_inputs("stated", priors)
    if regression.is_ordinal:
        found |= kernel_inputs("scalar", [FLAT] * (len(regression.categories) - 2))
    return found | {"U": len(stated.shift), "stated_rows": stated.rows, "stated_shift": stated.shift}


def _cells(regression: Regression, rows: Array) -> Levels:
    """Rows that agree in all but the outcome share one term of the likelihood, where the family allows."""
    if not has_sums(regression):
        return Levels.of(np.arange(len(rows)))
    names = [name for each in regression.predictors for name in (each.X, each.offset)]
    names += [name for each in regression.effects for name in (each.index, each.values)]
    columns = np.column_stack([np.zeros(len(rows)), *(regression.inputs[name][rows] for name in names if name)])
    return Levels.of(np.ascontiguousarray(columns).view(f"V{columns.itemsize * columns.shape[1]}").ravel())


def _predictors(regression: Regression, parts: list[Part], cells: Array) -> dict[str, Any]:
    found: dict[str, Any] = {"C": len(cells), "others": len(regression.means)}
    firsts = np.cumsum([0, *(len(each.theta) for each in parts)])
    effects = np.cumsum([0, *(len(each.spread) for each in parts)])
    for extra in dict.fromkeys(each.extra for each in parts):
        own, name = [i for i, each in enumerate(parts) if each.extra == extra], extra.name if extra else "eta"
        Z = (
            sparse.csr_array((0, 0))
            if parts[own[0]].Z is None
            else sparse.block_diag([parts[i].Z[cells] for i in own], "csr")
        )
        Z.eliminate_zeros()
        found |= {
            f"K_{name}": len(parts[own[0]].theta),
            f"first_{name}": firsts[own[0]],
            f"X_{name}": parts[own[0]].fixed.rows[cells],
            f"baseline_{name}": np.concatenate([parts[i].fixed.shift[cells] for i in own]),
            f"entries_{name}": Z.nnz,
            f"value_{name}": Z.data,
            f"column_{name}": Z.indices + effects[own[0]] + 1,
            f"start_{name}": Z.indptr + 1 if Z.nnz else [],
        }
    return found


def _outcome(regression: Regression, cells: Levels, rows: Array) -> dict[str, Any]:
    family, data = regression.family, row_data(regression.inputs, rows)
    y = data["y"]
    is_zero = (y == 0) & bool(family.zeros)
    is_censored = data.get("censored", np.zeros(len(y))) == 1
    exact = np.flatnonzero(~is_zero & ~is_censored)

    def by_cell(values: Array) -> Array:
        return np.bincount(cells.codes, values, len(cells.counts))

    values, counts = np.unique(y[y > 0], return_counts=True)
    found = {
        **{"trials": data.get("trials", []), "known_sigma": data.get("sigma", [])},
        **{"N": len(exact), "exact": exact + 1, "y": y[exact]},
        **{"R": is_censored.sum(), "censored": np.flatnonzero(is_censored) + 1},
        "limit": y[is_censored] - int(family.distribution.is_discrete),
        **{"zeros": by_cell(is_zero), "positives": by_cell(~is_zero)},
        **{"W": len(with_zero := np.flatnonzero(by_cell(is_zero))), "with_zero": with_zero + 1},
    }
    if has_sums(regression):
        found |= {"total": by_cell(y), "kept": by_cell(data.get("trials", ~is_zero))}
        found |= {"V": len(values), "count_value": values, "count_rows": counts, "y": [], "exact": []}
    if family.support == "unordered":
        found["chosen"] = (y == np.arange(2, len(regression.categories) + 1)[:, None]).ravel().astype(float)
    if regression.is_lagged:
        steps, kinds = np.unique(regression.inputs["steps"][rows], return_inverse=True)
        previous = np.searchsorted(rows, regression.inputs["previous"][rows] - 1)
        found |= {"D": len(steps), "steps": steps, "step_kind": kinds + 1, "previous": previous + 1}
    return found
