"""Data that a regression cannot be fitted to, named before any build."""

from collections.abc import Mapping

import numpy as np

from ppc_cli.data.binding import Input
from ppc_cli.data.table import Table
from ppc_cli.errors import InputError, listing
from ppc_cli.expr import Array
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.model.library.design import Design
from ppc_cli.model.library.families import Family
from ppc_cli.model.library.regression import Effects, Predictor, Regression

_LEAST_NEW = 1e-7  # of a column's spread


def refuse_outside_support(family: Family, inputs: Mapping[str, Input], table: Table) -> None:
    def refuse(name: str, wrong: Array, complaint: str) -> None:
        if np.any(wrong):
            given, first = inputs[name], tuple(np.argwhere(wrong)[0])
            rows = given.value.rows if given.value else None
            place = f"entry {first[0] + 1}: " if first else ""
            place = f"{table.row_place(rows[first[0]])}: " if rows is not None and first else place
            raise InputError(f"{place}`{given.term.text if given.term else name}` is {given.raw[first]:g}, {complaint}")

    for name, each in inputs.items():
        refuse(name, ~np.isfinite(each.raw), "but every value must be finite.")
    y = inputs["y"].raw
    if family.support == "positive" and not family.zeros:
        hurdle = "hurdle_lognormal" if family.name == "lognormal" else "hurdle_gamma"
        refuse("y", y == 0, f"but `{family.name}` needs values above 0. For data with zeros, use `{hurdle}`.")
    if family.support == "share":
        refuse(
            "y",
            (y == 0) | (y == 1),
            "but `beta` needs values strictly between 0 and 1. For counts, use `beta_binomial`.",
        )
    if "censored" in inputs and family.support != "real":
        refuse(
            "y", (y == 0) & (inputs["censored"].raw == 1), "and as a lower bound that says nothing. Leave the row out."
        )
    for name in inputs.keys() & {"se", "sigma"}:
        refuse(name, inputs[name].raw == 0, "but a known sd must be above 0.")
    if family.support == "positive" and not y.any():
        raise InputError("the outcome is 0 in every row, so its other values cannot be estimated.")


def refuse_inestimable(regression: Regression, design: Design | None, has_new_groups: bool) -> None:
    family, y, mean = regression.family, regression.y, regression.predictors[0]
    if family.support in ("real", "positive", "share") and not regression.known_sigma:
        values = y[y > 0] if family.zeros else y
        if not (np.ptp(values) and mean.unit):
            raise InputError(f"y is {values[0]:g} in every row, so its spread cannot be estimated.")
    if has_new_groups and (regression.is_lagged or not all(each.is_pooled for each in regression.effects)):
        raise InputError("`new_groups` needs pooled groups, and no ar(). Remove it.")
    if (
        not any(each.has_intercept or each.labels or each.effects for each in regression.predictors)
        and not regression.scalars
    ):
        raise InputError("the model has nothing to estimate. Give it an intercept.")
    for predictor in regression.predictors:
        _refuse_collinear(regression, predictor, design)
        for each in (own for own in predictor.effects if own.index and own.values):
            slopes = regression.slopes(each)
            if (position := _first_collinear(slopes[:, int(each.has_intercept) :], each.has_intercept)) is not None:
                label = f"`{each.terms[position + each.has_intercept]}`" if design else "slope_on"
                raise InputError(f"{label} is constant, or follows from the other terms, so its slope cannot vary.")


def _first_collinear(X: Array, has_intercept: bool) -> int | None:
    centred = X - X.mean(axis=0) if has_intercept else X
    lengths = np.linalg.norm(centred, axis=0) * (np.ptp(X, axis=0) > 0 if has_intercept else 1)
    new = np.abs(np.diag(np.linalg.qr(centred / np.where(lengths > 0, lengths, np.inf), "r")))
    return next((int(each) for each in np.flatnonzero(new < _LEAST_NEW)), None)


def _refuse_collinear(regression: Regression, predictor: Predictor, design: Design | None) -> None:
    X, y = (
        regression.inputs[predictor.X],
        regression.y - (regression.inputs[predictor.offset] if predictor.offset else 0),
    )
    unpooled = next((each for each in predictor.effects if not each.is_pooled), None)
    count = X.shape[1] + (len(unpooled.levels) + 1 if unpooled else predictor.has_intercept)

    def named(position: int) -> str:
        return (
            f"`{predictor.labels[position]}`"
            if design
            else f"column {position + 1} of X, `{predictor.labels[position]}`,"
        )

    if unpooled:
        X, y = _within(regression, unpooled, X), _within(regression, unpooled, y[:, None])[:, 0]
        if (is_flat := np.abs(X).max(axis=0) <= 1e-10 * np.ptp(regression.inputs[predictor.X], axis=0)).any():
            raise InputError(
                f"{named(int(is_flat.argmax()))} is constant within every group, so the intercepts absorb it. "
                "Remove it."
            )
    position = _first_collinear(X, predictor.has_intercept) if count <= len(y) else None
    if (count > len(y) or position is not None) and design and (cell := design.empty_cell(predictor.X)):
        raise InputError(
            f"no row has {cell}, so their interaction cannot be estimated. Merge some levels, or let the combinations "
            "vary as groups, with (1 | a:b)."
        )
    if count > len(y):
        raise InputError(
            f"{len(y):,} rows are too few for {count:,} parameters. "
            "Use fewer terms, or (1 | g) for a factor with many levels."
        )
    if position is not None:
        if not np.ptp(X[:, position]):
            raise InputError(f"{named(position)} is constant, so it has no effect to estimate. Remove it.")
        centred = X[:, : position + 1] - (X[:, : position + 1].mean(axis=0) if predictor.has_intercept else 0)
        centred = centred / np.linalg.norm(centred, axis=0)
        weights = np.linalg.lstsq(centred[:, :-1], centred[:, -1])[0]
        others = listing(f"`{predictor.labels[each]}`" for each in np.flatnonzero(np.abs(weights) > 1e-6))
        raise InputError(
            f"{named(position)} is collinear with {others}, so their effects cannot be told apart. Remove one."
        )
    if (
        regression.family.support == "real"
        and not (predictor.extra or regression.known_sigma)
        and count < len(y) + bool(unpooled)
    ):
        X, y = (each - each.mean(axis=0) if predictor.has_intercept else each for each in (X, y))
        basis = np.linalg.qr(X)[0]
        if np.linalg.norm(y - basis @ (basis.T @ y)) < 1e-12 * predictor.unit * np.sqrt(len(y)):
            raise InputError(
                f"{'the terms predict' if design else 'X predicts'} y exactly, so sigma cannot be estimated."
            )


def _within(regression: Regression, effects: Effects, columns: Array) -> Array:
    groups = Levels.of(regression.inputs[effects.index or ""])
    if absent := sorted(set(range(1, len(effects.levels) + 1)) - set(groups.values.tolist())):
        raise InputError(
            f"the group {effects.levels[absent[0] - 1]} has no rows, so its intercept cannot be estimated."
        )
    return columns - (groups.sums(columns.T) / groups.counts).T[groups.codes]
