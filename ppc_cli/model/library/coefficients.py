"""One predictor's coefficients, as `theta`: those of a design whose columns are uncorrelated and equally long."""

from dataclasses import dataclass

import numpy as np

from ppc_cli.expr import Array
from ppc_cli.model.library.priors import PRIOR_SD
from ppc_cli.model.library.regression import Predictor, Prior, Regression


@dataclass(frozen=True)
class Affine:
    """shift + rows @ theta."""

    rows: Array
    shift: Array

    def __getitem__(self, chosen: Array | list[int]) -> "Affine":
        return Affine(self.rows[chosen], self.shift[chosen])

    def __call__(self, theta: Array) -> Array:
        return self.shift + theta @ self.rows.T


@dataclass(frozen=True)
class Coefficients:
    predictor: Affine  # of each row, without its effects
    of_user: Affine  # any intercept, and then beta
    normal: Affine  # what the priors make standard normal
    rough: Affine  # likewise, with a normal stand-in for every other prior
    others: dict[int, Prior]  # the entries of `of_user` with another prior

    @classmethod
    def of(cls, regression: Regression, predictor: Predictor) -> "Coefficients":
        X, unit, first = regression.inputs[predictor.X], predictor.unit, int(predictor.has_intercept)
        means = X.mean(axis=0) * first
        basis, triangle = np.linalg.qr(X - means)
        basis, triangle = basis * np.sqrt(len(X)), triangle / np.sqrt(len(X))
        to_beta = np.hstack([np.zeros((len(means), first)), np.linalg.inv(triangle) * unit])
        to_intercept = (unit * np.eye(1, to_beta.shape[1]) - means @ to_beta)[:first]
        of_user = Affine(np.vstack([to_intercept, to_beta]), np.r_[[predictor.centre][:first], np.zeros(len(means))])
        offset = regression.inputs[predictor.offset] if predictor.offset else np.zeros(len(X))
        design = Affine(unit * np.hstack([np.ones((len(X), first)), basis]), offset + first * predictor.centre)
        priors = [*regression.priors.get(predictor.intercept, ()), *regression.priors[predictor.beta]]

        def standardised(joint: list[int], own: list[int]) -> Affine:
            """The joint default for some entries, and its own location and scale for others."""
            slopes = [each for each in joint if each >= first]
            columns = triangle[:, [each - first for each in slopes]] / (PRIOR_SD * unit)
            middle = np.zeros(len(slopes)) if first else usual_beta(X[:, slopes], predictor.centre)
            parts = [(columns @ of_user.rows[slopes], -columns @ middle)]
            if first and 0 in joint:
                parts.append((np.eye(1, len(priors)) / PRIOR_SD, np.zeros(1)))
            for each in own:
                location, scale = priors[each].args[-2:]  # type: ignore[union-attr]
                parts.append((of_user.rows[[each]] / scale, (of_user.shift[[each]] - location) / scale))
            return Affine(*map(np.concatenate, zip(*parts)))

        def having(*names: str | None) -> list[int]:
            return [position for position, prior in enumerate(priors) if (prior and prior.name) in names]

        heavy = having("student_t", "cauchy", "double_exponential")
        joint = having(None)[int(regression.is_ordinal) :]
        if not all(each.is_pooled for each in predictor.effects):
            # Unpooled intercepts make up for this one exactly, so any prior serves.
            joint = [0, *joint]
        rough = standardised(having(None, "flat"), having("normal") + heavy)
        others = {position: prior for position, prior in enumerate(priors) if prior and position in heavy}
        return cls(design, of_user, standardised(joint, having("normal")), rough, others)


def usual_beta(X: Array, centre: float) -> Array:
    """With no intercept, the coefficients that come nearest to giving every row the outcome's overall level."""
    return np.linalg.lstsq(X, np.full(len(X), centre))[0]
