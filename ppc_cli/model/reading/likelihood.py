"""A program → its likelihood. Every term of the density is accounted for, or the program is refused."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache

from ppc_cli.model.reading import vetting
from ppc_cli.model.reading.facts import Facts, unreadable
from ppc_cli.model.reading.normalise import normalised
from ppc_cli.model.reading.sites import SiteReader, tests_around
from ppc_cli.model.reading.sources import find_sources
from ppc_cli.model.reading.terms import Score, Side, Site, Term, narrowing, probability, terms_of
from ppc_cli.model.stan.flow import in_context
from ppc_cli.model.stan.syntax import ABSENT, Add, Body, Expr, Statement, Tree, name, rewritten, statements


@dataclass(frozen=True, eq=False)
class Likelihood:
    facts: Facts
    body: Body  # the transformed parameters and the model, with a site for each term that scores data
    sites: tuple[Site, ...]
    sources: frozenset[str]  # the variables that hold the outcomes
    priors: tuple[Term, ...]  # every other term that has a parameter in it
    notes: tuple[str, ...]


def given(site: Site) -> list[Expr]:
    """All that the site's distribution depends on."""
    return site.given


@lru_cache
def read_likelihood(tree: Tree, named: Collection[str] = ()) -> Likelihood:
    """`named` are variables that the user says are outcomes."""
    facts, body = normalised(tree)
    sources, known = find_sources(facts, body, named)
    body = SiteReader(facts, sources, known).read(body)
    body = rewritten(body, lambda each: [_imputed(facts, each, known) or each])
    sites = tuple(each for each in statements(body) if isinstance(each, Site))
    sources |= {source for site in sites if not is_limit(site) for source in facts.origins(site.path)}
    others = [
        (term, around)
        for each, around in in_context(body)
        if isinstance(each, Add)
        for term in terms_of(facts, each)
        if facts.parameters_in(term.value, *tests_around(around))
    ]
    priors = tuple(term for term, _ in others)
    for term, around in others:
        vetting.refuse_outcome_in(facts, term, tests_around(around), sources)
    if not sites:
        raise vetting.nothing_scored(facts, priors)
    notes = [note for term, around in others for note in vetting.vet_unread(facts, term, around, priors, sites)]
    vetting.refuse_hidden_terms(facts, body, sources)
    vetting.refuse_random_data(facts, sites)
    for site in sites:
        vetting.vet_site(facts, body, site)
    return Likelihood(facts, body, sites, frozenset(sources), priors, tuple(dict.fromkeys(notes)))


def is_limit(site: Site) -> bool:
    """Whether the censored values have no variable, only a limit."""
    return isinstance(site, Score) and site.limit == site.path


def _imputed(facts: Facts, statement: Statement, known: list[Score]) -> Score | None:
    """Censored values as parameters: `vector<lower=U>[M] y_cens`, with the outcome's own distribution."""
    law = probability(facts, statement.value) if isinstance(statement, Add) else None
    declared = facts.parameters.get(law.variate.root or "") if law else None
    if not (law and declared and law.side == "exact") or not (own := facts.parameters_in(*law.args)):
        return None
    lower, upper = narrowing(law, declared.lower, declared.upper)
    kin = [each for each in known if each.distribution is law.distribution and facts.parameters_in(*each.args) == own]
    if not (kin and (lower or upper)):
        return None
    if facts.parameters_in(lower, upper):
        raise unreadable(
            statement.place, f"`{declared.name}` stands for censored values, whose limit is itself estimated."
        )
    lower, upper = (
        law.variate.swap({name(declared.name): each}) if each and facts.types.of(each).rank else each
        for each in (lower, upper)
    )
    side: Side = "between" if lower and upper else "above" if lower else "below"
    return replace(
        law, path=law.variate, side=side, limit=lower or upper, end=upper if lower else ABSENT, place=statement.place
    )
