"""A regression → the description."""

from collections.abc import Iterator

from ppc_cli.data.binding import Input
from ppc_cli.model.description import LOG_LIK, LOG_PRIOR, MASK, TOTAL_LOG_LIK, Axes, Description, Law, Masking, Role
from ppc_cli.model.library.binding import Bound
from ppc_cli.model.library.families import Family
from ppc_cli.model.library.priors import improper, stated
from ppc_cli.model.library.regression import INTERCEPT, SLOPE_NAMES, Effects, Predictor, Regression
from ppc_cli.model.library.replicator import PIT, REPLICATE, SWITCH, ZERO_CHANCE
from ppc_cli.model.library.request import data_block
from ppc_cli.model.reading.structure import Effect


def describe_regression(bound: Bound) -> Description:
    regression, mean = bound.regression, bound.regression.predictors[0]
    axes = dict(_variables(regression, bound.inputs))
    roles: dict[str, Role] = dict.fromkeys(axes, "parameter")
    roles |= {REPLICATE: "replicate", LOG_LIK: "log_lik"}
    is_count = regression.family.support in ("count", "successes")
    law = Law(
        words=_in_words(regression),
        predictors=tuple(_inputs_of(mean)),
        other_predictors=tuple(name for each in regression.predictors if each.extra for name in _inputs_of(each)),
        effects=tuple(effect for each in regression.effects if each.index for effect in _effects(each)),
        is_ordinal=regression.is_ordinal,
        is_lagged=regression.is_lagged,
        pits=(PIT,),
        zero_chances=(ZERO_CHANCE,) if is_count and "censored" not in regression.inputs else (),
        offsets={mean.offset: True} if mean.offset and regression.family.link in ("log", "lognormal") else {},
    )
    labels = {each.intercept: [INTERCEPT] for each in regression.predictors}
    labels |= {each.tau: list(each.terms) for each in regression.effects}
    labels |= {each.cor: [", ".join(each.terms)] for each in regression.effects}
    return Description(
        program=None,
        roles=roles,
        laws={"y": law},
        switch=SWITCH,
        masking=Masking(MASK, len(regression.y), None, LOG_LIK, LOG_PRIOR, TOTAL_LOG_LIK, tuple(improper(regression))),
        library_name=regression.family.name,
        data=data_block(*bound.lines).declared("data"),
        axes=axes,
        labels={name: each for name, each in labels.items() if axes.get(name) == ()},
        stated_priors=tuple(stated(regression)),
    )


def _variables(regression: Regression, inputs: dict[str, Input]) -> Iterator[tuple[str, Axes]]:
    whole = regression.variables
    has_slope_names = any(each.is_of_matrix_form and each.pairs for each in regression.effects)
    yield from (
        pair
        for pair in whole.items()
        if not has_slope_names or pair[0] not in {each[0] for each in SLOPE_NAMES.values()}
    )
    if has_slope_names:
        for name, (variable, position, is_vector) in SLOPE_NAMES.items():
            axes = whole[variable]
            yield name, () if not is_vector else axes[:1] if len(axes) == 2 else (axes[0][position : position + 1],)
    elif "J" in inputs and not regression.effects:
        yield from (("tau", ((),)), ("group_effect", ((),)))


def _inputs_of(predictor: Predictor) -> Iterator[str]:
    yield from filter(None, [predictor.X, *(each.values for each in predictor.effects), predictor.offset])


def _effects(effects: Effects) -> Iterator[Effect]:
    population = "normal" if effects.is_pooled else None
    for column, term in enumerate(effects.terms):
        variable = ("group_effect", "slope_effect")[column] if effects.is_of_matrix_form else effects.effect
        yield Effect(
            variable=variable,
            group=effects.index,
            parameter=variable,
            population=population,
            is_centred=True,
            is_alike=effects.is_pooled,
            column=0 if effects.is_of_matrix_form else column,
            term=term,
        )


def _in_words(regression: Regression) -> str:
    traits = {"censored": "censored" in regression.inputs, "with first-order errors": regression.is_lagged}
    return ", ".join([_law_of(regression.family), *(words for words, holds in traits.items() if holds)])


def _law_of(family: Family) -> str:
    zeros = {
        "": "",
        "inflated": ", or 0 with the chance zero_prob",
        "hurdle": " above 0, or 0 with the chance zero_prob",
    }
    return family.law + zeros[family.zeros]


def describe_family(family: Family) -> Iterator[str]:
    yield f"{family.summary}."
    yield f"y ~ {_law_of(family)}, where eta is the linear predictor"
    yield from (f"{name} = {text}" for name, text in family.where.items())
    extras = () if family.name == "linear_known_sigma" else family.extras
    yield from (f"{each.name} ~ {each.prior} by default; or give it a formula, as in {each.key} ~ x" for each in extras)
    yield "Priors scale with the data: `ppc validate` states those of a config, and `priors` changes them."
