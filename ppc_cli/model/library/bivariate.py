"""The bivariate probit, which is no regression of one outcome and so is written out in Stan."""

from collections.abc import Collection, Mapping
from typing import Any

from ppc_cli.model.description import Description, Law, find_roles
from ppc_cli.model.program import Program


def describe_bivariate(program: Program, data: Mapping[str, Any], drawn: Collection[str]) -> Description:
    """It samples in coordinates of its own, so its likelihood is listed here and not read."""
    laws = {}
    for number in "12":
        # Each on its own. The two outcomes' errors are correlated.
        formula = f"bernoulli_rng(Phi(intercept{number}{f' + dot(X, beta{number})' if data['K'] else ''}))"
        laws[f"y{number}"] = Law(formula.replace("_rng", ""), predictors=("X",), formula=formula)
    roles = find_roles(program, drawn)
    return Description(
        program=program,
        roles=roles,
        laws=laws,
        coordinates=frozenset(each for each in roles if each.endswith("_raw")),
        source=program.tree.source,
        library_name=program.name.removesuffix(".stan"),
    )
