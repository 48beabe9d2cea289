"""The program that runs. Its text depends only on the family and the kinds of term, so most edits need no build."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from ppc_cli.files import shipped
from ppc_cli.model.library import notation
from ppc_cli.model.library.families import FAMILIES, Extra
from ppc_cli.model.library.regression import Regression
from ppc_cli.model.stan.printer import indented, show
from ppc_cli.model.stan.syntax import name

# Beyond this many numbers, the sums of squares cost more than the rows.
_MOST_SQUARES = 2_000_000


@dataclass(frozen=True)
class Generated:
    name: str
    text: str
    parameters = ("raw_coefficient", "raw_spread", "raw_pair", "raw_effect", "raw_scalar")


def is_marginal(regression: Regression) -> bool:
    """Whether the coefficients and the effects can be integrated out."""
    mean, inputs = regression.predictors[0], regression.inputs
    if regression.family.law != FAMILIES["linear"].law or regression.predictors[1:] or mean.effects[1:]:
        return False
    priors = [*regression.priors.get(mean.intercept, ()), *regression.priors[mean.beta]]
    if inputs.keys() & {"censored", "previous"} or ("se" in inputs and np.ptp(inputs["se"])) or not priors:
        return False
    for each in (own for own in mean.effects if own.is_pooled):
        kinds = len(each.levels) if each.values else min(len(each.levels), np.sqrt(2 * len(regression.y)))
        if not each.has_intercept or len(each.terms) > 2 or len(priors) ** 2 * max(kinds, len(priors)) > _MOST_SQUARES:
            return False
    return all(prior is None or prior.name in ("normal", "flat") for prior in priors)


def has_sums(regression: Regression) -> bool:
    predicted = {each.extra.name for each in regression.predictors if each.extra}
    return bool(regression.family.sums) and "censored" not in regression.inputs and predicted <= {"zero_prob"}


@cache
def _template(file: str) -> Any:
    import jinja2

    # Stan's braces and comments must stay as they are.
    marks = {"line_statement_prefix": "%", "variable_start_string": "<<", "variable_end_string": ">>"}
    loader = jinja2.FileSystemLoader(shipped("stan") / "templates")
    return jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, **marks).get_template(file)  # type: ignore[arg-type]


def _rendered(file: str, **context: Any) -> str:
    lines = (line.strip() for line in _template(file).render(**context).splitlines())
    return indented(filter(None, lines), 0)


@dataclass(frozen=True)
class Notation:
    """All that the general program's text depends on."""

    family: str
    predicted: tuple[str, ...]
    scalars: tuple[Extra, ...]
    traits: frozenset[str]  # `censored`, `previous` and `se`, where the model has them
    has_sums: bool

    @classmethod
    def of(cls, regression: Regression) -> "Notation":
        family, extras = regression.family, [each.extra for each in regression.predictors]
        traits = {*(regression.inputs.keys() & {"censored", "previous"}), *(["se"] if regression.known_sigma else [])}
        return cls(
            family=next(key for key, each in FAMILIES.items() if (each.law, each.zeros) == (family.law, family.zeros)),
            predicted=tuple(each.name for each in family.extras if each in extras),
            scalars=regression.scalars,
            traits=frozenset(traits),
            has_sums=has_sums(regression),
        )

    @property
    def where(self) -> dict[str, str]:
        family = FAMILIES[self.family]
        return {**family.where, **(family.sums.where if family.sums and (self.has_sums or family.zeros) else {})}

    @property
    def vectors(self) -> set[str]:
        """The names that have an entry for each row."""
        found = {"eta", "trials", *self.predicted, *(["sigma"] if self.traits & {"se", "previous"} else [])}
        for key, text in self.where.items():
            found |= {key} if notation.parsed(text).names & found else set()
        return found

    @staticmethod
    def written(vectors: Collection[str], text: str, rows: str = "", **names: str) -> str:
        """An expression of the table, for whole vectors, for some of their rows, or with "n" for one."""
        expr = notation.parsed(text).swap({name(old): notation.parsed(new) for old, new in names.items()})
        return show(notation.at(expr if rows == "n" else notation.for_vectors(expr, vectors), vectors, rows))


def fast_program(regression: Regression) -> Generated:
    return _fast_program(None if is_marginal(regression) else Notation.of(regression))


@cache
def _fast_program(own: Notation | None) -> Generated:
    if own is None:
        return Generated("the program for normal models", _rendered("normal.stan.j2"))
    family = FAMILIES[own.family]
    text = _rendered(
        "general.stan.j2",
        family=family,
        predicted=[family.extra(each) for each in own.predicted],
        written=partial(own.written, own.vectors),
        **{key: getattr(own, key) for key in ("scalars", "traits", "has_sums", "vectors", "where")},
    )
    return Generated(f"the program for {own.family}", text)
