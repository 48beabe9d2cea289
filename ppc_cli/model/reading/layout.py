"""Where the replicates and log likelihoods of each site go."""

from dataclasses import dataclass

from ppc_cli.model.reading.facts import Facts
from ppc_cli.model.reading.likelihood import Likelihood, is_limit
from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.terms import ONE, Score, Site
from ppc_cli.model.reading.vetting import is_reassigned
from ppc_cli.model.stan.elements import element, is_place
from ppc_cli.model.stan.syntax import Declare


@dataclass(frozen=True, eq=False)
class Store:
    """One variable of replicates."""

    stem: str
    sites: tuple[Site, ...]
    like: Declare | None  # the variable whose shape it has. With none, draws are listed as they are made.
    is_pointwise: bool  # whether `log_lik` has that shape too
    is_discrete: bool


def unit_rank(facts: Facts, site: Site) -> int:
    """The rank of what has a log likelihood of its own."""
    return site.distribution.rank if isinstance(site, Score) else facts.types.of(site.path).rank


def _place(facts: Facts, site: Site) -> str | None:
    """The variable whose entries the site's are, if a draw can be assigned to the same ones."""
    path = site.path
    for _ in range(facts.types.of(path).rank - (2 if unit_rank(facts, site) == 2 else 0)):
        path = element(facts.types, path, ONE)
    return path.root if is_place(path) and not is_limit(site) else None


def lay_out(likelihood: Likelihood) -> list[Store]:
    facts = likelihood.facts
    places = {site: _place(facts, site) for site in likelihood.sites}
    grouped: dict[str, list[Site]] = {}
    for site, place in places.items():
        grouped.setdefault(place or min(facts.origins(site.path), default="censored"), []).append(site)
    stores = []
    for stem, sites in grouped.items():
        is_whole = all(places[site] and site.weight == ONE for site in sites) and _is_lasting(likelihood, stem)
        is_discrete = all(map(_is_discrete, sites))
        is_pointwise = is_whole and not any(unit_rank(facts, site) for site in sites)
        stores.append(Store(stem, tuple(sites), facts.declared[stem] if is_whole else None, is_pointwise, is_discrete))
    return stores


def _is_discrete(site: Site) -> bool:
    if isinstance(site, Score):
        return site.distribution.is_discrete
    return isinstance(site, Region) and site.is_discrete


def _is_lasting(likelihood: Likelihood, variable: str) -> bool:
    """Whether its size is known in advance, and each entry keeps its meaning from one site to the next."""
    facts = likelihood.facts
    if any(size.names - facts.fixed.keys() for size in facts.declared[variable].shape):
        return False
    scoring = [site for site in likelihood.sites if variable in site.path.names]
    return not any(is_reassigned(likelihood.body, site, variable) for site in scoring)
