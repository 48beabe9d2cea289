"""What ppc knows of a model. With draws alone, or a likelihood that cannot be read, it is partly empty."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ppc_cli.data.declaration import Declaration
from ppc_cli.expr import Array
from ppc_cli.model.program import Program
from ppc_cli.model.reading.observations import Observations
from ppc_cli.model.reading.structure import Effect, Prior

# "derived" follows from the parameters, and "generated" may be random. "unknown" has no program behind it.
Role = Literal["parameter", "derived", "generated", "replicate", "log_lik", "unknown"]
LOG_LIK, LOG_PRIOR, TOTAL_LOG_LIK, MASK = "log_lik", "lprior", "total_log_lik", "is_fitted"
Axes = tuple[tuple[str, ...], ...]  # the labels along each axis of a variable
_SUFFIX = "_rep"


@dataclass(frozen=True)
class Law:
    """One outcome's distribution, given the parameters."""

    words: str
    predictors: tuple[str, ...] = ()  # inputs
    other_predictors: tuple[str, ...] = ()  # that are known to leave the mean alone
    effects: tuple[Effect, ...] = ()
    is_ordinal: bool = False
    is_lagged: bool = False
    scale: str = ""  # the function of the outcome that `log_lik` is a density of, if it is not the outcome itself
    observations: Observations | None = None  # None where they are simply the input of the outcome's name
    variables: tuple[str, ...] = ()  # that hold the replicates, one for each store
    twins: tuple[str, ...] = ()  # likewise, draws to hold the program's own replicates against
    pits: tuple[str, ...] = ()  # likewise, each value's place in its distribution, given the draw
    zero_chances: tuple[str, ...] = ()
    formula: str | None = None  # a draw from it in ppc's own language, where Stan does not give those
    offsets: Mapping[str, bool] = field(
        default_factory=dict
    )  # an input with no coefficient → whether it is a logarithm
    made_from: tuple[str, ...] = ()  # the inputs behind an outcome of `transformed data`
    undo: str | None = None  # that input, as an expression of `y`, the outcome
    undone_function: str = ""  # that `undo` undoes
    is_row_by_row: bool = False  # whether row i comes from row i of those inputs

    @property
    def has_variables(self) -> bool:
        return self.observations is not None and all(self.variables[each] for each in set(self.observations.store))


@dataclass(frozen=True)
class Masking:
    """The inputs that leave observations out of a fit, and the variables that part its prior from its likelihood."""

    mask: str
    size: int  # of the mask, which has an entry for each of `log_lik`
    size_input: str | None
    log_lik: str  # of each entry, in a fit that has a mask
    log_prior: str  # of the top-level priors
    total_log_lik: str
    improper: tuple[str, ...] = ()  # parameters
    leak: str = ""  # where the density summarises an outcome

    def inputs(self, is_fitted: Array) -> dict[str, str]:
        flags = {self.mask: json.dumps(is_fitted.astype(int).tolist())}
        return flags | ({self.size_input: str(self.size)} if self.size_input else {})


@dataclass(frozen=True)
class Description:
    program: Program | None  # as it is run; None for draws alone, and for the library's regressions
    roles: Mapping[str, Role]
    laws: Mapping[str, Law] = field(default_factory=dict)
    priors: tuple[Prior, ...] = ()
    coordinates: frozenset[str] = frozenset()  # variables that only the sampler cares about
    has_added_log_lik: bool = False  # if so, `Observations.unit` gives each one's entry
    switch: str | None = None  # the input that turns twins and residuals on
    source: str | None = None  # the program for a person to read, which has neither
    by_hand: Mapping[str, str] = field(default_factory=dict)  # a variable → the line that must sum to 1
    refusal: str = ""  # why the likelihood was not read
    notes: tuple[str, ...] = ()
    library_name: str = ""
    masking: Masking | None = None
    masking_refusal: str = ""  # why there is none, although the likelihood was read
    stated_priors: tuple[str, ...] = ()
    # Without a program: the inputs, and the variables with their labels.
    data: Mapping[str, Declaration] = field(default_factory=dict)
    axes: Mapping[str, Axes] = field(default_factory=dict)
    labels: Mapping[str, list[str]] = field(default_factory=dict)  # of single numbers

    @property
    def switches(self) -> dict[str, object]:
        """The inputs that ppc added, as a plain fit has them."""
        found: dict[str, object] = {self.switch: 0} if self.switch else {}
        if self.masking and self.masking.size_input:
            found |= {self.masking.size_input: 0, self.masking.mask: []}
        return found

    @property
    def declarations(self) -> Mapping[str, Declaration]:
        return self.program.declared("data") if self.program else self.data

    def replicate_of(self, name: str) -> str | None:
        """The variable that is named after these data."""
        return replicate_name(name) if self.roles.get(replicate_name(name)) == "replicate" else None


def replicate_name(data: str) -> str:
    return data + _SUFFIX


def replicated(variables: Iterable[str]) -> list[str]:
    """The data that these variables are named after."""
    return [name.removesuffix(_SUFFIX) for name in variables if name.endswith(_SUFFIX)]


def find_roles(program: Program | None, drawn: Iterable[str] = ()) -> dict[str, Role]:
    """`drawn` are the variables of an existing fit."""
    roles: dict[str, Role] = {name: "unknown" for name in drawn if not name.endswith("__")}
    if program:
        roles |= dict.fromkeys(program.tree.declared("parameters"), "parameter")
        roles |= dict.fromkeys(program.tree.declared("transformed parameters"), "derived")
        roles |= dict.fromkeys(program.tree.declared("generated quantities"), "generated")
    for name, role in roles.items():
        if name == LOG_LIK and role != "parameter":
            roles[name] = "log_lik"
        elif name.endswith(_SUFFIX) and role in ("generated", "unknown"):
            roles[name] = "replicate"
    return roles
