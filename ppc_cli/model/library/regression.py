"""A library model with its data: all that its programs, its fit and its replicates are made from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from ppc_cli import cache
from ppc_cli.expr import Array
from ppc_cli.model.description import Axes
from ppc_cli.model.library.families import Extra, Family

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class Prior:
    name: str
    args: tuple[float, ...] = ()
    is_default: bool = False

    @property
    def text(self) -> str:
        return f"{self.name}({', '.join(f'{each:.6g}' for each in self.args)})" if self.args else self.name


@dataclass(frozen=True)
class Effects:
    """The effects of one `(terms | group)`, or the coefficients of one spline. Texts name inputs and variables."""

    name: str
    index: str | None  # each row's level; a spline has none
    values: str | None  # a column for each slope, or a spline's basis
    terms: tuple[str, ...]
    levels: tuple[str, ...]
    is_correlated: bool = False
    is_pooled: bool = True
    is_of_matrix_form: bool = False  # then the variables have shorter names

    @property
    def has_intercept(self) -> bool:
        return self.terms[0] == INTERCEPT

    @property
    def tau(self) -> str:
        return "tau" if self.is_of_matrix_form and len(self.terms) == 1 else f"tau_{self.name}"

    @property
    def effect(self) -> str:
        return "group_effect" if self.is_of_matrix_form and len(self.terms) == 1 else f"effect_{self.name}"

    @property
    def cor(self) -> str:
        return f"cor_{self.name}"

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Each correlation's earlier and later term."""
        found = combinations(range(len(self.terms)), 2) if self.is_correlated else ()
        return sorted(found, key=lambda pair: pair[::-1])

    def variables(self) -> Iterator[tuple[str, Axes]]:
        terms = (self.terms,) if len(self.terms) > 1 else ()
        if self.is_pooled:
            yield self.tau, (self.terms,) if self.is_of_matrix_form else terms
        if names := tuple(f"{self.terms[first]}, {self.terms[second]}" for first, second in self.pairs):
            yield self.cor, (names,) if len(names) > 1 else ()
        yield self.effect, (self.levels, *terms)


@dataclass(frozen=True)
class Predictor:
    """One linear predictor."""

    extra: Extra | None  # the parameter that it predicts, if not the mean
    suffix: str  # of its variables
    X: str
    labels: tuple[str, ...]
    has_intercept: bool
    offset: str | None
    effects: tuple[Effects, ...]
    centre: float = 0  # where the default prior puts it, at the means of X
    unit: float = 1  # the scale of its default priors

    @property
    def intercept(self) -> str:
        return f"intercept{self.suffix}"

    @property
    def beta(self) -> str:
        return f"beta{self.suffix}"


@dataclass(frozen=True)
class Regression:
    family: Family
    predictors: tuple[Predictor, ...]  # those of the mean come first
    scalars: tuple[Extra, ...]  # the parameters that no formula predicts
    inputs: Mapping[str, Array]
    categories: tuple[str, ...] = ()
    # For each entry of a variable. None stands for the joint default of the coefficients.
    priors: Mapping[str, tuple[Prior | None, ...]] = field(default_factory=dict)
    # For each grouping, the values of its slopes' variables at which its priors hold.
    centres: Mapping[str, Array] = field(default_factory=dict)

    @property
    def y(self) -> Array:
        return self.inputs["y"]

    @property
    def is_ordinal(self) -> bool:
        return self.family.support == "ordered"

    @property
    def is_lagged(self) -> bool:
        return "previous" in self.inputs

    @property
    def known_sigma(self) -> str | None:
        """The input that takes the place of `sigma`."""
        return next((each for each in ("se", "sigma") if each in self.inputs), None)

    @property
    def means(self) -> list[Predictor]:
        return [each for each in self.predictors if each.extra is None]

    @property
    def effects(self) -> list[Effects]:
        return [each for predictor in self.predictors for each in predictor.effects]

    def slopes(self, effects: Effects, *, centred: bool = False) -> Array:
        """Rows × terms: what each effect of a row's group is multiplied by."""
        given = self.inputs[effects.values].reshape(len(self.y), -1) if effects.values else np.empty((len(self.y), 0))
        whole = np.column_stack([np.ones(len(self.y)), given]) if effects.has_intercept else given
        return whole - self.centres[effects.name] if centred else whole

    @cached_property
    def variables(self) -> dict[str, Axes]:
        """The coefficients first, and the long ones last."""
        found: dict[str, Axes] = {}
        for each in self.predictors:
            if each.has_intercept and not self.is_ordinal:
                found[each.intercept] = ()
            found[each.beta] = (each.labels,)
        if self.is_ordinal:
            found["cutpoints"] = (tuple(map("|".join, zip(self.categories, self.categories[1:]))),)
        found |= {each.name: () for each in self.scalars}
        of_effects = [pair for each in self.effects for pair in each.variables()]
        long = {each.effect for each in self.effects}
        return found | dict(sorted(of_effects, key=lambda pair: pair[0] in long))

    @cached_property
    def key(self) -> str:
        """Of all that a fit depends on, which labels are not."""
        arrays = (part for name, each in self.inputs.items() for part in (name, each.shape, each.tobytes()))
        shapes = [
            (each.extra, each.suffix, each.has_intercept, each.centre, each.unit, [*map(_shape_of, each.effects)])
            for each in self.predictors
        ]
        centres = [each.tolist() for each in self.centres.values()]
        return cache.digest(
            self.family.name, shapes, list(self.variables), len(self.categories), dict(self.priors), centres, *arrays
        )


def _shape_of(effects: Effects) -> tuple[object, ...]:
    return effects.name, effects.has_intercept, len(effects.levels), effects.pairs, effects.is_pooled


# What `varying_slopes` calls parts of its variables → the whole, the position there, and whether it is a vector.
SLOPE_NAMES = {
    "tau": ("tau_group", 0, True),
    "tau_slope": ("tau_group", 1, False),
    "rho": ("cor_group", 0, False),
    "group_effect": ("effect_group", 0, True),
    "slope_effect": ("effect_group", 1, True),
}
