"""The outcome's level and spread, which the default priors scale with."""

from dataclasses import replace

import numpy as np
from scipy import special

from ppc_cli.errors import InputError
from ppc_cli.expr import Array
from ppc_cli.model.library.priors import with_new_defaults
from ppc_cli.model.library.regression import Predictor, Regression


def scaled_by(regression: Regression, rows: Array) -> Regression:
    """With default priors that owe nothing to the other rows."""
    count, inputs = len(regression.y), dict(regression.inputs)
    own = {name: each[rows] if each.shape[:1] == (count,) else each for name, each in inputs.items()}
    scaled = with_scales(replace(regression, inputs=own))
    if not all(each.unit > 0 and np.isfinite(each.centre) for each in scaled.predictors):
        raise InputError("the outcome does not vary in the rows that are left to fit. Hold out fewer rows.")
    # The coefficients' prior follows the spread of the predictors, among which may be past outcomes.
    for name in {each.X for each in regression.predictors}:
        X = own[name][np.arange(count) % len(rows)]
        X[rows] = own[name]
        is_varied = X.size and np.ptp(X, axis=0).all()
        if is_varied and np.linalg.matrix_rank((X - X.mean(axis=0)) / X.std(axis=0)) == X.shape[1]:
            inputs[name] = X
    return with_new_defaults(replace(scaled, inputs=inputs))


def with_scales(regression: Regression) -> Regression:
    """Six digits, so that the printed program can state them exactly."""
    offset = regression.predictors[0].offset
    centre, unit = _centre_and_unit(regression, regression.inputs[offset] if offset else np.zeros(len(regression.y)))
    unit = float(f"{unit:.6g}")
    centre = round(float(centre), 6 - int(np.log10(unit))) if unit else centre

    def scaled(each: Predictor) -> Predictor:
        if each.extra is None:
            return replace(each, centre=centre, unit=unit)
        return replace(
            each, centre=round(float(np.log(unit or 1)), 6) if each.extra.name == "sigma" else each.extra.typical
        )

    return replace(regression, predictors=tuple(map(scaled, regression.predictors)))


def _centre_and_unit(regression: Regression, offset: Array) -> tuple[float, float]:
    """The outcome's overall level and spread, on the scale of the linear predictor."""
    family, y, inputs = regression.family, regression.y.astype(float), regression.inputs
    if family.has_categories:
        return 0, 1
    if family.link == "logit":
        trials = inputs["trials"].sum(dtype=float) if "trials" in inputs else len(y)
        return special.logit((y.sum() + 0.5) / (trials + 1)) - offset.mean(), 1
    if family.support == "count":
        return np.log(y.sum() + 0.5) - special.logsumexp(offset), 1
    if family.support == "positive":
        y, offset = y[y > 0], offset[y > 0]
        if family.link == "log":
            return np.log(y.sum()) - special.logsumexp(offset), 1
        y = np.log(y)
    y = y - offset
    spread = np.std(y - y.mean(), ddof=1) if len(y) > 1 and np.ptp(y) else 0
    known = float(np.mean(inputs[regression.known_sigma])) if regression.known_sigma else 0
    return np.median(y) if family.name == "student_t" else y.mean(), max(spread, known)
