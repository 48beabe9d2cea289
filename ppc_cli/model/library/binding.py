"""A request and its data → a regression, unless the data cannot estimate it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ppc_cli.config import Model
from ppc_cli.data.binding import Binder, Choice, Input, column_names
from ppc_cli.data.names import DataNames
from ppc_cli.errors import InputError
from ppc_cli.expr import Array, Node
from ppc_cli.model.library.design import Design
from ppc_cli.model.library.estimable import refuse_inestimable, refuse_outside_support
from ppc_cli.model.library.families import RHO, Family
from ppc_cli.model.library.priors import with_priors
from ppc_cli.model.library.regression import INTERCEPT, Effects, Predictor, Regression
from ppc_cli.model.library.request import Request, data_block
from ppc_cli.model.library.scaling import with_scales
from ppc_cli.model.program import EXPRESSION
from ppc_cli.model.stan.syntax import Namer

SETTINGS = ("new_groups", "with_log_lik")  # these change the replicates, and not the fit
_MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Bound:
    regression: Regression
    inputs: dict[str, Input]
    lines: list[str]  # of the data block


def bind_regression(request: Request, model: Model, choices: Mapping[str, Choice], names: DataNames) -> Bound:
    family, design = request.family, None
    place = model.places.of("formula" if request.formulas else "inputs")
    if request.formulas:
        with model.places.at("formula"):
            design = Design(request, names)
        nodes = {name: each.node for name, each in design.slots.items() if each.node}
        choices = {**{name: Choice(f"formula: {each.text}", each, place) for name, each in nodes.items()}, **choices}
    lines = [*(each.line for each in (design.slots.values() if design else ())), *request.lines]
    inputs = Binder(data_block(*lines).declared("data"), names).bind(choices)
    if design:
        lines = [_with_expression(each.line, each.node) for each in design.slots.values()] + request.lines
    arrays = {name: each.raw for name, each in inputs.items() if name not in SETTINGS}
    with model.places.at("formula" if design else "inputs"):
        refuse_outside_support(family, inputs, names.table)
        predictors = design.predictors if design else [_of_matrix_form(family, inputs)]
        categories = _categories(inputs["y"]) if family.has_categories else ()
        if family.name == "fixed_effects":
            predictors = [_unpooled(predictors, arrays)]
        if family.support == "unordered":
            predictors = _for_each_category(predictors[0], categories)
        predicted = {each.extra.name for each in predictors if each.extra}
        predicted |= {"sigma"} if arrays.keys() & {"se", "sigma"} else set()
        scalars = (
            *(each for each in family.extras if each.name not in predicted),
            *([RHO] if "previous" in arrays else []),
        )
        regression = with_scales(Regression(family, tuple(predictors), scalars, arrays, categories))
        refuse_inestimable(regression, design, bool(inputs.get("new_groups") and inputs["new_groups"].raw))
    return Bound(with_priors(regression, model), inputs, lines)


def _with_expression(line: str, node: Node | None) -> str:
    if node is None:
        return line
    return f"{line}{';' if '//' in line else '  //'} {EXPRESSION} {' '.join(node.text.splitlines())}"


def _of_matrix_form(family: Family, inputs: Mapping[str, Input]) -> Predictor:
    X, count = inputs["X"], int(inputs["J"].raw) if "J" in inputs else 1
    labels = column_names(X.term) if X.term and X.raw.size else [f"X[{j + 1}]" for j in range(X.raw.shape[1])]
    effects = []
    if count > 1 and (group := inputs["group"].value):
        slope = inputs.get("slope_on")
        effects.append(
            Effects(
                name="group",
                index="group",
                values="slope_on" if slope else None,
                terms=(INTERCEPT, slope.term.text if slope.term else "slope_on") if slope else (INTERCEPT,),
                levels=tuple(group.spell(code) for code in range(1, count + 1)),
                is_correlated=True,
                is_of_matrix_form=family.support != "unordered",
            )
        )
    elif "slope_on" in inputs:
        raise InputError("varying slopes need at least two groups. Give `group` as index(column).")
    return Predictor(
        None, "", "X", tuple(labels), True, "log_exposure" if "log_exposure" in inputs else None, tuple(effects)
    )


def _categories(y: Input) -> tuple[str, ...]:
    assert y.value
    count = y.value.levels or int(y.raw.max())
    if not 2 <= count <= _MOST_CATEGORIES:
        raise InputError(f"the outcome must have from 2 to {_MOST_CATEGORIES} categories, and has {count:,}.")
    return tuple(y.value.spell(code) for code in range(1, count + 1))


def _unpooled(predictors: list[Predictor], inputs: Mapping[str, Array]) -> Predictor:
    mean = predictors[0]
    is_plain = len(predictors) == 1 and mean.has_intercept and not inputs.keys() & {"se", "censored", "previous"}
    if not is_plain or [each.terms for each in mean.effects] not in ([], [(INTERCEPT,)]):
        raise InputError("`fixed_effects` takes plain terms and one (1 | g). For more, use `linear` with factor(g).")
    return replace(mean, effects=tuple(replace(each, is_pooled=False) for each in mean.effects))


def _for_each_category(mean: Predictor, categories: tuple[str, ...]) -> list[Predictor]:
    namer, found = Namer(()), []
    for number, label in enumerate(categories[1:], 2):
        suffix = namer("_" + ("_".join(re.findall("[A-Za-z0-9]+", label)) or str(number)))
        effects = tuple(replace(each, name=each.name + suffix) for each in mean.effects)
        found.append(replace(mean, suffix=suffix, effects=effects))
    return found
