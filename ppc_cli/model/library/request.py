"""What a config asks of the library, as far as that can be read without the data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ppc_cli.config import Model
from ppc_cli.data.declaration import Declaration
from ppc_cli.errors import InputError, listing, suggestion
from ppc_cli.expr import Node
from ppc_cli.files import shipped
from ppc_cli.model.library.families import FAMILIES, Family
from ppc_cli.model.library.formula import Formula
from ppc_cli.model.program import Program
from ppc_cli.model.stan.parser import parse

_OUTCOMES = {
    "real": "vector[N] y;  // the outcome",
    "positive": "vector<lower=0>[N] y;  // the outcome",
    "share": "vector<lower=0, upper=1>[N] y;  // the outcome",
    "binary": "array[N] int<lower=0, upper=1> y;  // the outcome, 0 or 1",
    "successes": "array[N] int<lower=0, upper=trials> y;  // the number of successes",
    "count": "array[N] int<lower=0> y;  // the counts",
    "ordered": "array[N] int<lower=1> y;  // the categories, numbered in order from 1",
    "unordered": "array[N] int<lower=1> y;  // the categories, as index(column)",
}
ROWS = "int<lower=1> N;  // the number of rows; inferred"
TRIALS = "array[N] int<lower=0> trials;  // the number of trials"
NEW_GROUPS = "int<lower=0, upper=1> new_groups;  // 1 replicates with fresh group effects; ppc default: 0"
WITH_LOG_LIK = "int<lower=0, upper=1> with_log_lik;  // 1 gives each row's log likelihood; ppc default: nrow() <= 5000"


def written_out() -> dict[str, Path]:
    """The library's models that are no regression of one outcome."""
    return {path.stem: path for path in sorted(shipped("stan").glob("*.stan"))}


def library() -> list[str]:
    return [*FAMILIES, *written_out()]


def find_model(name: str, folder: Path) -> Path | Family:
    if name.endswith(".stan"):
        return folder / name
    if name in library():
        return FAMILIES.get(name) or written_out()[name]
    known = {
        "gaussian": "linear",
        "normal": "linear",
        "student": "student_t",
        "bernoulli": "logistic",
        "cumulative": "ordinal",
    }
    hint = suggestion(known.get(name, name), library(), "models")
    raise InputError(f"the library has no model `{name}`. {hint} The name of a file must end in .stan.")


def outcome_line(family: Family) -> str:
    return _OUTCOMES[family.support]


def matrix_form(family: Family) -> list[str]:
    """The data block, for `inputs` in place of a formula."""
    lines = [
        ROWS,
        "int<lower=0> K;  // the number of predictors; inferred",
        "matrix[N, K] X;  // the predictors, without an intercept column; ppc default: cbind()",
        *([TRIALS] if family.support == "successes" else []),
        outcome_line(family),
    ]
    if family.support == "count":
        lines.append("vector[N] log_exposure;  // the offset; ppc default: 0")
    if family.name == "linear_known_sigma":
        return [*lines, "real<lower=0> sigma;  // the sd of the errors", WITH_LOG_LIK]
    group = "array[N] int<lower=1, upper=J> group;  // each row's group, as index(column)"
    if family.name == "varying_slopes":
        lines.append("vector[N] slope_on;  // the variable whose slope varies by group; give it as a column of X too")
    else:
        group += "; one group means none; ppc default: index(1)"
    lines += ["int<lower=1> J;  // the number of groups; inferred", group]
    return [*lines, *([] if family.name == "fixed_effects" else [NEW_GROUPS]), WITH_LOG_LIK]


@cache
def data_block(*lines: str) -> Program:
    text = "\n".join(["data {", *lines, "}"])
    return Program("", text, parse(text))


@dataclass(frozen=True)
class Request:
    family: Family
    formulas: tuple[Formula, ...]  # the outcome's first; none for the matrix form

    @classmethod
    def read(cls, family: Family, model: Model) -> "Request":
        formulas: list[Formula] = []
        for position, text in enumerate(model.formula):
            with model.places.at("formula", *([position] if len(model.formula) > 1 else [])):
                formulas.append(formula := Formula.parse(text))
                if not (formula.terms and position):
                    formula.response()
                elif (extra := family.extra(formula.parameter or "")) is None:
                    keys = listing(f"`{each.key}`" for each in family.extras)
                    others = f"The others may be for {keys}" if keys else f"`{family.name}` has no other parameter"
                    raise InputError(
                        f"`{formula.left.text}` is no parameter. The first formula is the outcome's. {others}."
                    )
                elif extra in (family.extra(each.parameter or "") for each in formulas[1:-1]):
                    raise InputError(f"`{formula.left.text}` has two formulas. Join their terms with +.")
        return cls(family, tuple(formulas))

    @property
    def lines(self) -> list[str]:
        """The inputs that the config may give."""
        return [NEW_GROUPS, WITH_LOG_LIK] if self.formulas else matrix_form(self.family)

    @property
    def declarations(self) -> dict[str, Declaration]:
        return data_block(*self.lines).declared("data")

    def variables(self) -> Iterator[Node]:
        """Every expression of the data in the formulas."""
        yield from (node for each in self.formulas[:1] for node in each.response().values())
        yield from (node for each in self.formulas for node in each.terms.variables())
