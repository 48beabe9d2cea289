"""A program → its likelihood. Every term of the density is accounted for, or the program is refused."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from ppc_cli.errors import listing
from ppc_cli.model.reading.facts import Facts, Unreadable, moved_from, unreadable
from ppc_cli.model.reading.normalise import normalised
from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.sites import Mask, SiteReader
from ppc_cli.model.reading.sources import densities, find_sources
from ppc_cli.model.reading.terms import ONE, Score, Side, Site, Term, is_prior, is_same_law, probability, terms_of
from ppc_cli.model.stan.flow import CONTENT, ELEMENTS, Use, conditions, in_context
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Add,
    Body,
    Command,
    Expr,
    Statement,
    Tree,
    name,
    parts,
    rewritten,
    split_suffix,
    statements,
)

# What the probability of a range of values is made of.
_RANGE_FUNCTIONS = ("Phi", "Phi_approx", "erf", "erfc", "gamma_p", "gamma_q", "inc_beta", "log1m_exp", "log_diff_exp")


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
    assert isinstance(site, Score | Region)
    return site.given


def tests_around(around: Body) -> list[Expr]:
    return conditions(tuple(each for each in around if not isinstance(each, Mask)))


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
        (term, tests_around(around))
        for each, around in in_context(body)
        if isinstance(each, Add)
        for term in terms_of(facts, each)
    ]
    others = [(term, tests) for term, tests in others if facts.parameters_in(term.value, *tests)]
    priors = tuple(term for term, _ in others)
    for term, tests in others:
        _refuse_outcome_in(facts, term, tests, sources)
    if not sites:
        raise _nothing_scored(facts, priors)
    notes = [note for term in priors for note in _vet_unread(facts, term, priors, sites)]
    _refuse_hidden_terms(facts, body, sources)
    for site in sites:
        _vet_site(facts, site)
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
    lower, upper = _narrowing(law, declared.lower, declared.upper)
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


def _narrowing(law: Score, lower: Expr, upper: Expr) -> tuple[Expr, Expr]:
    """The bounds, but for those that only repeat the support."""
    ends = (law.distribution.low, law.distribution.high)
    low, high = (
        ABSENT if f"{each.number or 0:g}" == end and each.number is not None else each
        for each, end in zip((lower, upper), ends)
    )
    return low, high


def _refuse_outcome_in(facts: Facts, term: Term, tests: list[Expr], sources: set[str]) -> None:
    # A prior may be scaled by the data, as with sd(y).
    how = ELEMENTS if is_prior(facts, term) or probability(facts, term.expr) else CONTENT
    if used := facts.flow.reach([term.value], how) & sources:
        is_summed = any(densities(facts, facts.flow.parts([term.value])))
        reason = (
            "it sums over states that several observations share, as a hidden Markov model does, so no observation "
            f"of `{min(used)}` has a distribution of its own."
            if is_summed and any(each.text in ("log_sum_exp", "log_mix", "hmm_marginal") for each in term.value.walk())
            else f"it depends on `{min(used)}`, but is no distribution of it that can be drawn from."
        )
        raise unreadable(term.place, reason)
    if used := facts.flow.reach(tests) & sources:
        raise unreadable(
            term.place,
            f"whether it is added depends on several values of `{min(used)}` at once, so it is part of their "
            "distribution, which cannot be drawn from one value at a time.",
        )


def _data_in(facts: Facts, term: Term) -> list[str]:
    """The vectors, arrays and matrices of data whose values go into the term."""
    return sorted(each for each in facts.inputs_in(term.value) if facts.inputs[each].shape)


def _nothing_scored(facts: Facts, terms: tuple[Term, ...]) -> Unreadable:
    mixed = [term for term in terms if _data_in(facts, term) and not is_prior(facts, term)]
    mixed += [term for term in terms if is_prior(facts, term) and facts.inputs_in(term.expr.args[0])]
    mixed += [term for term in terms if facts.inputs_in(term.value, how=CONTENT) and not is_prior(facts, term)]
    if not mixed:
        return Unreadable("the program gives no data a distribution.")
    term = mixed[0]
    if is_prior(facts, term):
        data = listing(f"`{each}`" for each in sorted(facts.inputs_in(term.expr.args[0])))
        return unreadable(term.place, f"it gives a distribution to what is computed from {data}, and not to the data.")
    data = listing(f"`{each}`" for each in _data_in(facts, term) or sorted(facts.inputs_in(term.value, how=CONTENT)))
    return unreadable(
        term.place,
        f"it is a density of {data} that is written by hand. Such a density is read only for one whole number at a "
        "time, in a loop. If it is that, name the outcome under `outcomes`, as in `y: {}`.",
    )


def _vet_unread(facts: Facts, term: Term, terms: tuple[Term, ...], sites: tuple[Site, ...]) -> Iterator[str]:
    """A term with no outcome in it may still belong to the likelihood, as that of truncation does."""
    law = probability(facts, term.expr)
    priors = (probability(facts, each.expr) for each in terms if is_prior(facts, each))
    if law and law.side != "exact" and any(each and is_same_law(each, law) for each in priors):
        return
    own, data = facts.parameters_in(term.value), facts.inputs_in(term.value)
    if is_prior(facts, term):
        variate = term.expr.args[0]
        is_residual = variate.kind == "name" and variate.text not in facts.parameters
        data = {each for each in facts.inputs_in(variate) if is_residual and facts.inputs[each].shape}
        if data and not any(variate.text in facts.flow.reach(given(site)) for site in sites):
            yield f"{term.place} is read as a prior, so {listing(f'`{each}`' for each in sorted(data))} is not checked."
        return
    for site in sites:
        theirs = facts.parameters_in(*given(site))
        if own & theirs and (_is_probability(facts, term.value) or (data and own >= theirs)):
            raise unreadable(
                term.place,
                f"it may truncate or censor the distribution of `{site.path.root}` on line {site.place.line}, but does "
                "not match it. Write truncation as `T[low, high]`, and censoring with its own `_lccdf`.",
            )
    if unchecked := _data_in(facts, term):
        yield f"{term.place} is read as a prior, so {listing(f'`{each}`' for each in unchecked)} is not checked."


def _is_probability(facts: Facts, expr: Expr) -> bool:
    seen = list(facts.flow.parts([expr]))
    called = {each.text for each in seen}
    seen += [part for function in facts.tree.functions if function.name in called for part in parts(function.body)]
    for each in seen:
        is_complement = each.text == "log1m" or (each.text == "-" and each.args[:1] == (ONE,))
        is_decay = is_complement and any(part.text in ("exp", "pow", "^") for part in each.walk())
        is_tail = each.kind == "call" and (split_suffix(each.text)[1] in ("lcdf", "lccdf", "cdf", "lpmf"))
        if is_tail or is_decay or (each.kind == "call" and each.text in (*_RANGE_FUNCTIONS, "expm1")):
            return True
    return False


def _refuse_hidden_terms(facts: Facts, body: Body, sources: set[str]) -> None:
    """Ways for an outcome to change the density other than by a term."""
    for declared in facts.parameters.values():
        if used := facts.flow.reach([declared.lower, declared.upper]) & sources:
            raise unreadable(declared.place, f"its bounds depend on `{min(used)}`, and so does the density.")
    for each, around in in_context(body):
        tests = tests_around(around)
        is_refusal = isinstance(each, Command) and each.value.text in ("reject", "fatal_error")
        if is_refusal and facts.parameters_in(*tests) and (used := facts.flow.reach(tests) & sources):
            raise unreadable(each.place, f"it cuts the density off by `{min(used)}` and the parameters together.")
        for part in (part for expr in each.exprs for part in expr.walk() if part.kind == "call"):
            if part.text.endswith(("_lp", "_jacobian")) and facts.flow.reach(part.args) & sources:
                raise unreadable(
                    each.place, f"`{part.text}` adds to the target out of sight. Call it as a statement of its own."
                )


def _vet_site(facts: Facts, site: Site) -> None:
    root = site.path.root or site.path.text
    for source in facts.origins(site.path) - facts.inputs.keys():
        if chosen := facts.inputs_in(name(source)) & facts.flow.pickers(source):
            raise unreadable(
                site.place,
                f"`{source}` holds values of `{min(chosen)}` that were chosen by their size, which their distribution "
                "does not allow for.",
            )
    for variable in moved_from(site.path) or ():
        if facts.is_copy(variable) and (chosen := facts.origins(name(variable)) & facts.flow.pickers(variable)):
            raise unreadable(
                site.place,
                f"`{variable}` holds values of `{min(chosen)}` that were chosen by their size, which their "
                "distribution does not allow for.",
            )
    if not isinstance(site, Score):
        summarised = facts.flow.reach(given(site), CONTENT, site.assigns) - facts.flow.reach(
            given(site), stop=site.assigns
        )
        if own := summarised & facts.origins(site.path):
            raise unreadable(
                site.place, f"its probabilities depend on a summary of `{min(own)}`, such as its largest value."
            )
        return
    if site.distribution.draw is None:
        raise unreadable(site.place, f"`{site.distribution.name}` is not a distribution that can be drawn from.")
    spare = facts.types.of(site.variate).rank - site.distribution.rank
    ranks = site.distribution.parameters.values()
    if not spare and any(facts.types.of(arg).rank > rank for arg, rank in zip(site.args, ranks)):
        raise unreadable(site.place, f"it scores one value of `{root}` under several distributions at once.")
    holes = facts.flow.reach([site.path], Use.VALUE) & facts.parameters.keys() if site.side == "exact" else ()
    for declared in (facts.parameters[each] for each in sorted(holes)):
        if any(_narrowing(site, declared.lower, declared.upper)):
            raise unreadable(
                site.place,
                f"`{root}` mixes data with `{declared.name}`, whose bounds make it censored. Give `{declared.name}` a "
                "statement of its own.",
            )
