"""What studies need to know of a program's priors: which are top-level, which are lacking, and which use the data."""

from collections.abc import Iterator

from ppc_cli.model.reading.likelihood import Likelihood
from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.structure import is_scaled
from ppc_cli.model.reading.terms import Term, is_prior, probability, terms_of
from ppc_cli.model.stan.flow import CONTENT, Use
from ppc_cli.model.stan.syntax import Add, name, statements

_STANDARD = (("std_normal",), ("normal", 0, 1))
# These have a finite volume, so no prior is a uniform one.
_COMPACT = ("simplex", "unit_vector", "corr_matrix", "cholesky_factor_corr", "stochastic_matrix")


def is_top_level(likelihood: Likelihood, term: Term) -> bool:
    """Whether it is a prior with no parameter among its arguments, and no standardised distribution of effects."""
    facts = likelihood.facts
    law = probability(facts, term.expr) if is_prior(facts, term) else None
    own = facts.parameters_in(law.variate if law else term.value)
    if own != facts.parameters_in(term.value) or (not law and len(own) > 1):
        return False
    is_standard = not law or (law.distribution.name, *(arg.number for arg in law.args)) in _STANDARD
    if not (is_standard and len(own) == 1 and facts.parameters[min(own)].shape):
        return True
    used = facts.flow.parts([expr for site in likelihood.sites for expr in site.given])
    return not any(is_scaled(facts, each, min(own)) for each in used)


def improper(likelihood: Likelihood) -> Iterator[str]:
    """The unbounded parameters that no term is a prior of."""
    facts, covered = likelihood.facts, {site.path.root for site in likelihood.sites}
    within = (each for site in likelihood.sites if isinstance(site, Region) for each in statements(site.priors))
    for term in (
        *likelihood.priors,
        *(own for each in within if isinstance(each, Add) for own in terms_of(facts, each)),
    ):
        law = probability(facts, term.expr) if is_prior(facts, term) else None
        covered |= facts.parameters_in(law.variate if law else term.value)
    for each in facts.parameters.values():
        if not (each.name in covered or (each.lower and each.upper) or each.base.endswith(_COMPACT)):
            yield each.name


def leak(likelihood: Likelihood) -> str:
    """An expression of the density that summarises an outcome, such as `1 / sd(y)`, or else nothing."""
    facts = likelihood.facts
    outcomes = {each for each in facts.inputs_in(*(site.path for site in likelihood.sites)) if facts.inputs[each].shape}
    everything = list(statements((*facts.setup, *facts.tree.block("parameters"), *likelihood.body)))
    terms = [expr for each in statements((*facts.tree.block("parameters"), *likelihood.body)) for expr in each.exprs]
    terms += [expr for site in likelihood.sites for expr in site.given]
    reached = facts.flow.reach(terms, CONTENT)
    for each in everything:
        if each in statements(facts.setup) and not reached.intersection(each.assigns):
            continue
        for expr in each.given if isinstance(each, Region) else each.exprs:
            for variable, use in facts.flow.uses(expr):
                if use == Use.SUMMARY and facts.flow.reach([name(variable)], Use.VALUE) & outcomes:
                    return f"{each.place} summarises `{variable}`"
    return ""
