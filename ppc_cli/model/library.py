"""The built-in models."""

from collections.abc import Collection, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from ppc_cli.errors import InputError, suggestion
from ppc_cli.files import shipped
from ppc_cli.model.description import Description, Law, find_roles
from ppc_cli.model.program import OUTPUT_BLOCKS, Program, documentation, read_tree
from ppc_cli.model.reading.structure import Effect, Prior
from ppc_cli.model.stan.syntax import Add, split_suffix, statements

_LIKELIHOODS = {
    "linear": {"y": "normal"},
    "linear_known_sigma": {"y": "normal"},
    "fixed_effects": {"y": "normal"},
    "varying_slopes": {"y": "normal"},
    "student_t": {"y": "student_t"},
    "logistic": {"y": "bernoulli"},
    "binomial": {"y": "binomial"},
    "poisson": {"y": "poisson"},
    "negative_binomial": {"y": "neg_binomial_2"},
    "zero_inflated_poisson": {"y": "poisson, with extra zeros"},
    "zero_inflated_negative_binomial": {"y": "neg_binomial_2, with extra zeros"},
    "bivariate_probit": {"y1": "bernoulli, correlated with y2", "y2": "bernoulli, correlated with y1"},
}


def library() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("stan").glob("*.stan"))}


def find_model(name: str, folder: Path) -> Path:
    if name.endswith(".stan"):
        return folder / name
    if name in library():
        return library()[name]
    hint = suggestion(name, library(), "models")
    raise InputError(f"the library has no model `{name}`. {hint} The name of a file must end in .stan.")


def describe_model(path: Path) -> tuple[list[str], dict[str, tuple[str, str | None]]]:
    """The opening comment and the inputs, read without a toolchain."""
    tree = read_tree(path.read_text(encoding="utf-8"), path)
    comment = [line[2:].strip() for line in takewhile(lambda line: line.startswith("//"), tree.source.splitlines())]
    return comment, {name: documentation(each) for name, each in tree.declared("data").items() if each.comment}


def describe_library(program: Program, data: Mapping[str, Any], drawn: Collection[str]) -> Description:
    """These programs sample in coordinates of their own, so their likelihoods are listed here and not read."""
    has_groups = data.get("J", 0) > 1
    is_pooled = "new_groups" in data
    effects = tuple(
        Effect(variable, "group", variable, "normal" if is_pooled else None, is_centred=True, is_alike=is_pooled)
        for variable in ("group_effect", "slope_effect")
        if has_groups and variable in program.tree.declared(*OUTPUT_BLOCKS)
    )
    predictors = tuple(each for each in ("X", "slope_on", "log_exposure") if each in data)
    roles = find_roles(program, drawn)
    laws = {
        outcome: Law(words, predictors, effects)
        for outcome, words in _LIKELIHOODS[program.name.removesuffix(".stan")].items()
    }
    coordinates = frozenset(each for each in roles if each.endswith("_raw"))
    priors = tuple(_priors(program))
    return Description(program, roles, laws, priors, coordinates, is_library=True)


def _priors(program: Program) -> Iterator[Prior]:
    variables = program.tree.declared("parameters", "transformed parameters")
    for each in statements(program.tree.block("model")):
        if isinstance(each, Add) and each.value.text.endswith("_lupdf") and each.value.args[0].root in variables:
            variate, *args = each.value.args
            others = sorted({used for arg in args for used in arg.names} & variables.keys())
            yield Prior((variate.root or "",), each.place.text, split_suffix(each.value.text)[0], tuple(others))
