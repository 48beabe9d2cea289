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

# Each outcome's distribution, as a draw in ppc's language. ETA stands for the linear predictor.
_LIKELIHOODS = {
    "linear": "normal_rng(ETA, sigma)",
    "linear_known_sigma": "normal_rng(ETA, sigma)",
    "fixed_effects": "normal_rng(ETA, sigma)",
    "varying_slopes": "normal_rng(ETA + slope_effect[group] * slope_on, sigma)",
    "student_t": "student_t_rng(nu, ETA, sigma)",
    "logistic": "bernoulli_rng(inv_logit(ETA))",
    "binomial": "binomial_rng(trials, inv_logit(ETA))",
    "poisson": "poisson_rng(exp(log_exposure + ETA))",
    "negative_binomial": "neg_binomial_2_rng(exp(log_exposure + ETA), phi)",
    "zero_inflated_poisson": "poisson_rng(exp(log_exposure + ETA))",
    "zero_inflated_negative_binomial": "neg_binomial_2_rng(exp(log_exposure + ETA), phi)",
    # On its own. The two outcomes' errors are correlated.
    "bivariate_probit": "bernoulli_rng(Phi(ETA))",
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
    title = program.name.removesuffix(".stan")
    laws = {}
    for suffix in ("1", "2") if "y1" in data else ("",):
        terms = [
            f"intercept{suffix}",
            *([f"dot(X, beta{suffix})"] if data["K"] else []),
            *(["group_effect[group]"] if has_groups else []),
        ]
        formula = _LIKELIHOODS[title].replace("ETA", " + ".join(terms))
        extra_zeros = "zero_prob" if "zero_prob" in roles else None
        laws[f"y{suffix}"] = Law(
            words=formula.replace("_rng", "") + (", or 0 with the chance zero_prob" if extra_zeros else ""),
            predictors=predictors,
            effects=effects,
            formula=formula,
            extra_zeros=extra_zeros,
            offsets={"log_exposure": True} if "log_exposure" in data else {},
            is_joint=bool(suffix or data.get("new_groups")),
        )
    coordinates = frozenset(each for each in roles if each.endswith("_raw"))
    priors = tuple(_priors(program))
    return Description(program, roles, laws, priors, coordinates, source=program.tree.source, library_name=title)


def _priors(program: Program) -> Iterator[Prior]:
    variables = program.tree.declared("parameters", "transformed parameters")
    for each in statements(program.tree.block("model")):
        if isinstance(each, Add) and each.value.text.endswith("_lupdf") and each.value.args[0].root in variables:
            variate, *args = each.value.args
            others = sorted({used for arg in args for used in arg.names} & variables.keys())
            yield Prior((variate.root or "",), each.place.text, split_suffix(each.value.text)[0], tuple(others))
