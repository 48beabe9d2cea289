"""What a likelihood says beyond its distributions: predictors, groups, effects and priors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ppc_cli.errors import listing
from ppc_cli.model.reading.facts import Facts, moved_from
from ppc_cli.model.reading.likelihood import Likelihood, given
from ppc_cli.model.reading.mixtures import components
from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.terms import ONE, Score, Site, is_prior, probability
from ppc_cli.model.stan.flow import Use
from ppc_cli.model.stan.printer import show
from ppc_cli.model.stan.syntax import Expr, name


@dataclass(frozen=True)
class Prior:
    parameters: tuple[str, ...]
    text: str
    distribution: str | None  # if it is a built-in one
    depends_on: tuple[str, ...]  # other parameters


@dataclass(frozen=True)
class Effect:
    """A variable with an entry for each group."""

    variable: str
    group: str | None  # the input that gives each row's entry; None if each row has its own
    parameter: str | None  # that it is made from, if only one
    population: str | None  # the distribution of that parameter's entries, if their spread is estimated
    is_centred: bool
    is_alike: bool  # whether the entries have one mean and one spread
    column: int = 0  # of a matrix with one for each term
    term: str = ""  # its name, if that is known


def priors(likelihood: Likelihood) -> Iterator[Prior]:
    facts = likelihood.facts
    for term in likelihood.priors:
        law = probability(facts, term.expr) if is_prior(facts, term) else None
        own = facts.parameters_in(law.variate if law else term.value)
        others = facts.parameters_in(term.value) - own
        yield Prior(tuple(sorted(own)), show(term.value), law.distribution.name if law else None, tuple(sorted(others)))


def predictors(likelihood: Likelihood, sites: Sequence[Site]) -> list[str]:
    """The vectors and matrices of data whose values go into the sites' distributions, but for their own past."""
    facts, used = likelihood.facts, set()
    for site in sites:
        exprs = given(site)[1:]
        if isinstance(site, Score):
            exprs = [arg for key, arg in zip(site.distribution.parameters, site.args) if key != "N"]
        used |= facts.flow.reach(exprs, Use.VALUE, site.assigns) - facts.origins(site.path)
    return [each for each, declared in facts.inputs.items() if each in used and declared.shape]


def offsets(likelihood: Likelihood, sites: Sequence[Site]) -> Iterator[tuple[str, bool]]:
    """The data that a count's mean is in proportion to, and whether each is given as its logarithm."""
    facts = likelihood.facts
    scores = [
        each
        for site in sites
        for each in (components(site.mixture) if isinstance(site, Region) and site.mixture else [site])
    ]
    means = [
        each.args[0]
        for each in scores
        if isinstance(each, Score) and each.distribution.name.startswith(("poisson", "neg_binomial_2"))
    ]
    parts = list(facts.flow.parts(means))
    sums = [each.args for each in parts if each.text == "+" and facts.parameters_in(each)]
    # Such as `mu += offset`.
    sums += [
        tuple(facts.flow.values[each]) for each in facts.flow.reach(means, Use.VALUE) if facts.parameters_in(name(each))
    ]
    products = [each.args for each in parts if each.text in ("*", ".*") and any(arg.text == "exp" for arg in each.args)]
    for operands, is_added in [*((each, True) for each in sums), *((each, False) for each in products)]:
        for operand in operands:
            data = [each for each in facts.inputs_in(operand) if facts.inputs[each].shape]
            if len(data) == 1 and not facts.parameters_in(operand):
                yield data[0], is_added and not any(each.text == "log" for each in facts.flow.parts([operand]))


def effects(likelihood: Likelihood, sites: Sequence[Site]) -> list[Effect]:
    facts = likelihood.facts
    exprs = [expr for site in sites for expr in given(site)]
    found: dict[tuple[str, str | None], None] = {}
    for part in facts.flow.parts(exprs):
        if part.kind == "index" and part.root and facts.parameters_in(part.args[0]):
            pickers = (each for subscript in part.args[1:] for each in moved_from(subscript) or ())
            groups = [each for each in pickers if each in facts.inputs and len(facts.inputs[each].shape) == 1]
            found.update(dict.fromkeys((part.root, group) for group in groups if group not in likelihood.sources))
    lengths = {facts.declared[site.path.root].shape for site in sites if site.path.root}
    picked = facts.parameters_in(*(name(variable) for variable, _ in found))
    for parameter in sorted(facts.parameters_in(*exprs) - picked):
        if facts.parameters[parameter].shape in lengths - {()}:
            found[parameter, None] = None
    return [_effect(likelihood, variable, group) for variable, group in found]


def _effect(likelihood: Likelihood, variable: str, group: str | None) -> Effect:
    facts = likelihood.facts
    size = facts.declared[variable].shape[:1]
    roots = facts.parameters_in(name(variable))
    own = [each for each in sorted(roots) if size and size[0] in facts.parameters[each].shape]
    laws = [
        law
        for term in likelihood.priors
        if is_prior(facts, term) and (law := probability(facts, term.expr))
        if facts.parameters_in(law.variate) & set(own)
    ]
    if len(own) != 1 or len(laws) != 1:
        return Effect(variable, group, None, None, is_centred=False, is_alike=False)
    (law,), (parameter,) = laws, own
    is_centred = bool(facts.parameters_in(*law.args[-1:]))
    # A non-centred effect gets its spread from the parameter that it is multiplied by.
    scaled = [
        each for site in likelihood.sites for each in facts.flow.parts(given(site)) if is_scaled(facts, each, parameter)
    ]
    ranks = law.distribution.parameters.values()
    is_alike = all(facts.types.of(arg).rank == rank and not _varies(facts, arg) for arg, rank in zip(law.args, ranks))
    population = law.distribution.name if is_centred or scaled else None
    return Effect(variable, group, parameter, population, is_centred, is_alike and not facts.inputs_in(law.variate))


def is_scaled(facts: Facts, expr: Expr, parameter: str) -> bool:
    is_product = expr.text in ("*", ".*") or (expr.kind == "call" and facts.types.is_own(expr))
    sides = [facts.parameters_in(arg) for arg in expr.args] if is_product else []
    return {parameter} in sides and any(side and parameter not in side for side in sides)


def _varies(facts: Facts, arg: Expr) -> bool:
    """Whether it changes from one turn of a loop to the next."""
    used = facts.flow.reach([arg], Use.VALUE | Use.PICK)
    return bool(arg.names - facts.declared.keys()) or any(
        facts.inputs[each].shape for each in used & facts.inputs.keys()
    )


def in_words(sites: Sequence[Site]) -> str:
    """The distribution, as `validate` and `init` show it."""
    exact = [site for site in sites if not isinstance(site, Score) or site.side == "exact"] or sites
    traits = ["censored"] if len(exact) < len(sites) or getattr(sites[0], "side", "") == "between" else []
    traits += dict.fromkeys(f"weighted by {show(site.weight)}" for site in exact if site.weight != ONE)
    laws = " or ".join(dict.fromkeys(map(_law, exact)))
    lines = sorted({site.place.line for site in sites})
    return f"{', '.join([laws, *traits])} (line{'s' if len(lines) > 1 else ''} {listing(lines)})"


def _law(site: Site) -> str:
    if isinstance(site, Score):
        call = f"{site.distribution.name}({', '.join(map(show, site.args))})"
        law = f"{call}, truncated" if site.low or site.high else call
        return law if site.variate == site.path else f"{law}, as {show(site.variate)}"
    assert isinstance(site, Region)
    if site.mixture is None:
        return "probabilities written by hand"
    kinds = " and ".join(dict.fromkeys(each.distribution.name for each in components(site.mixture)))
    atoms = " and ".join(map(show, site.atoms))
    return f"{kinds}, with a probability of its own for {atoms}" if atoms else f"a mixture of {kinds}"
