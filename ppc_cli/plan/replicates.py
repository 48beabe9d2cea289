"""Where a model's replicates come from: the config, the program's own, or its likelihood."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from ppc_cli.data.binding import Input
from ppc_cli.errors import InputError, listing
from ppc_cli.expr import Name, Node
from ppc_cli.model.describe import as_printed, derive, describe_own
from ppc_cli.model.description import Description, find_roles
from ppc_cli.model.library.bivariate import describe_bivariate
from ppc_cli.model.program import Program
from ppc_cli.model.reading.facts import Unreadable
from ppc_cli.plan.outcomes import input_named

WAY_OUT = (
    "To check it all the same, draw `y_rep` for the outcome `y` in generated quantities, or give a replicate under "
    "`outcomes`, as in `y: normal_rng(mu, sigma)`."
)


@dataclass(frozen=True)
class Wish:
    """An entry of `outcomes`."""

    replicate: Node | None = None  # None for one from the likelihood
    censored: Node | None = None


def choose_replicates(
    program: Program | None,
    drawn: Collection[str],
    inputs: Mapping[str, Input],
    listed: Mapping[str, Wish],
    candidates: Iterable[str],
    *,
    is_library: bool,
    is_studied: bool = False,
) -> tuple[Description, dict[str, Wish]]:
    """`drawn` are the variables of an existing fit, and `candidates` the names that a replicate may be named after."""
    plain = Description(program, find_roles(program, drawn))
    bound = {key: input_named(key, inputs) or key for key in listed}
    wishes = with_own_replicates(
        plain, inputs, listed or {name: Wish() for name in candidates if plain.replicate_of(name)}
    )
    is_given = bool(wishes) and all(wish.replicate for wish in wishes.values())
    if program is None or is_library:
        if not is_given:
            raise _nothing_to_check(plain, wishes)
        return describe_bivariate(program, _values(inputs), drawn) if program else plain, wishes

    data, named = _values(inputs), [bound[key] for key, wish in listed.items() if wish.replicate is None]
    if not any(wish.replicate for wish in listed.values()) and (
        printed := as_printed(program, data, named, drawn, is_studied)
    ):
        return printed, dict(listed) or dict.fromkeys(printed.laws, Wish())
    if is_given:
        variables = {bound.get(key, key): getattr(wish.replicate, "name", None) for key, wish in wishes.items()}
        return describe_own(program, data, variables, drawn, is_studied), wishes
    computed = {name: own for name in program.tree.declared("transformed data") if (own := plain.replicate_of(name))}
    if computed and not wishes:
        described = describe_own(program, data, computed, drawn, is_studied)
        if found := [name for name, law in described.laws.items() if name in computed and law.has_variables]:
            return described, dict.fromkeys(found, Wish())
    try:
        described = derive(program, data, named, drawn, is_studied)
    except Unreadable as error:
        raise Unreadable(f"cannot read the likelihood of {program.name}. {error} {WAY_OUT}") from None
    return described, wishes or dict.fromkeys(described.laws, Wish())


def with_own_replicates(
    description: Description, inputs: Mapping[str, Input], wishes: Mapping[str, Wish]
) -> dict[str, Wish]:
    """An outcome with no replicate gets the variable that is named after it, or after its input."""
    found = dict(wishes)
    for key, wish in wishes.items():
        own = description.replicate_of(key) or description.replicate_of(input_named(key, inputs) or key)
        if wish.replicate is None and own:
            found[key] = Wish(Name(own), wish.censored)
    return found


def _values(inputs: Mapping[str, Input]) -> dict[str, object]:
    return {name: each.raw[()] for name, each in inputs.items() if each.value is not None}


def _nothing_to_check(description: Description, wishes: Mapping[str, Wish]) -> InputError:
    if lacking := [key for key, wish in wishes.items() if wish.replicate is None]:
        return InputError(f"`{lacking[0]}` needs a `replicate`, since the fit has none that is named after it.")
    return InputError(
        "there is nothing to check: no data have a replicate named after them, as `y_rep` is after `y`. The fit "
        f"generates {listing(description.roles, 12)}. Give the program as `model`, to have replicates drawn from its "
        "likelihood; or name the pair under `outcomes`, as in `y: y_sim` or `y: normal_rng(mu, sigma)`."
    )
