"""The ways in which a program's density may be more than its sites, each of which is refused."""

from collections.abc import Collection, Iterator, Sequence

from ppc_cli.errors import listing
from ppc_cli.model.reading.facts import Facts, Unreadable, moved_from, unreadable
from ppc_cli.model.reading.sites import tests_around
from ppc_cli.model.reading.sources import counted_by_hand, densities
from ppc_cli.model.reading.terms import (
    ONE,
    Score,
    Site,
    Term,
    is_prior,
    is_same_law,
    narrowing,
    path_in,
    probability,
)
from ppc_cli.model.stan.flow import ANY, CONTENT, ELEMENTS, Use, in_context, loops_in, subscripts, uses
from ppc_cli.model.stan.printer import show
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Assign,
    Body,
    Command,
    Expr,
    For,
    Statement,
    name,
    parts,
    split_suffix,
    statements,
)

# What the probability of a range of values is made of.
_RANGE_FUNCTIONS = (
    *("Phi", "Phi_approx", "erf", "erfc", "gamma_p", "gamma_q", "inc_beta"),
    *("log1m_exp", "log_diff_exp", "expm1"),
)


def refuse_outcome_in(facts: Facts, term: Term, tests: list[Expr], sources: set[str]) -> None:
    """For a term that is no site."""
    law = probability(facts, term.expr)
    # A prior may be scaled by the data, as with sd(y). But `mean(y) ~ normal(mu, 1)` is no prior.
    may_summarise = bool(facts.parameters_in(law.variate)) or law.side != "exact" if law else is_prior(facts, term)
    if used := facts.flow.reach([term.value], ELEMENTS if may_summarise else CONTENT) & sources:
        is_summed = any(each.text in ("log_sum_exp", "log_mix", "hmm_marginal") for each in term.value.walk())
        if is_summed and any(densities(facts, facts.flow.parts([term.value]))):
            raise unreadable(
                term.place,
                "it sums over states that several observations share, as a hidden Markov model does, so no "
                f"observation of `{min(used)}` has a distribution of its own.",
            )
        raise unreadable(
            term.place, f"it depends on `{min(used)}`, but is no distribution of it that can be drawn from."
        )
    if used := facts.flow.reach(tests) & sources:
        raise unreadable(
            term.place,
            f"whether it is added depends on several values of `{min(used)}` at once, so it is part of their "
            "distribution, which cannot be drawn from one value at a time.",
        )


def _containers_in(facts: Facts, expr: Expr) -> list[str]:
    """The vectors, arrays and matrices of data whose values go into the expression."""
    return sorted(each for each in facts.inputs_in(expr) if facts.inputs[each].shape)


def _quoted(variables: Collection[str]) -> str:
    return listing(f"`{each}`" for each in sorted(variables))


def _variate(facts: Facts, term: Term) -> Expr:
    """What the term is a density of, if it is a prior or a built-in density of a variable."""
    law = probability(facts, term.expr)
    if law and law.side == "exact" and law.variate.names:
        return law.variate
    return term.expr.args[0] if is_prior(facts, term) else ABSENT


def nothing_scored(facts: Facts, terms: Sequence[Term]) -> Unreadable:
    computed = [term for term in terms if facts.inputs_in(_variate(facts, term))]
    by_hand = [term for term in terms if not _variate(facts, term) and facts.inputs_in(term.value, how=CONTENT)]
    with_containers = [term for term in by_hand if _containers_in(facts, term.value)]
    if computed and not with_containers:
        term = computed[0]
        data = _quoted(facts.inputs_in(_variate(facts, term)))
        return unreadable(term.place, f"it gives a distribution to what is computed from {data}, and not to the data.")
    if not by_hand:
        return Unreadable("the program gives no data a distribution.")
    term = (with_containers or by_hand)[0]
    data = _quoted(_containers_in(facts, term.value) or facts.inputs_in(term.value, how=CONTENT))
    return unreadable(
        term.place,
        f"it is a density of {data} that is written by hand. Such a density is read only for one whole number at a "
        "time, in a loop. If it is that, name the outcome under `outcomes`, as in `y: {}`.",
    )


def vet_unread(facts: Facts, term: Term, around: Body, terms: Sequence[Term], sites: Sequence[Site]) -> Iterator[str]:
    """A term with no outcome in it may still belong to the likelihood, as that of truncation does. Yields notes."""
    law = probability(facts, term.expr)
    priors = (probability(facts, each.expr) for each in terms if is_prior(facts, each))
    if law and law.side != "exact" and any(each and is_same_law(each, law) for each in priors):
        return
    if is_prior(facts, term):
        variate = term.expr.args[0]
        is_residual = variate.kind == "name" and variate.text not in facts.parameters
        is_unused = is_residual and not any(variate.text in facts.flow.reach(site.given) for site in sites)
        unchecked = _containers_in(facts, variate) if is_unused else []
    else:
        counts = counted_by_hand(facts, term.value, around) if loops_in(around) else set()
        unchecked = sorted({*_containers_in(facts, term.value), *counts})
        for site in sites:
            if _may_belong_to(facts, site, term, around):
                raise unreadable(
                    term.place,
                    f"it may truncate or censor the distribution of `{site.path.root}` on line {site.place.line}, but "
                    "does not match it. Write truncation as `T[low, high]`, and censoring with its own `_lccdf`.",
                )
    if unchecked:
        yield f"{term.place} is read as a prior, so {_quoted(unchecked)} is not checked."


def _may_belong_to(facts: Facts, site: Site, term: Term, around: Body) -> bool:
    own, theirs = facts.parameters_in(term.value), facts.parameters_in(*site.given)
    if not own & theirs:
        return False
    if _is_probability(facts, term.value) or (own >= theirs and facts.inputs_in(term.value)):
        return True
    # A term that comes once for each row is no prior of a single number.
    is_in_its_loop = any(site in statements(loop.bodies[0]) for loop in loops_in(around))
    is_by_row = is_in_its_loop or bool(_containers_in(facts, term.value))
    return is_by_row and not any(facts.parameters[each].shape for each in own)


def _is_probability(facts: Facts, expr: Expr) -> bool:
    for each in _with_callees(facts, list(facts.flow.parts([expr]))):
        is_complement = each.text == "log1m" or (each.text == "-" and each.args[:1] == (ONE,))
        is_decay = is_complement and any(part.text in ("exp", "pow", "^") for part in each.walk())
        is_tail = each.kind == "call" and (split_suffix(each.text)[1] in ("lcdf", "lccdf", "cdf", "lpmf"))
        if is_tail or is_decay or (each.kind == "call" and each.text in _RANGE_FUNCTIONS):
            return True
    return False


def _with_callees(facts: Facts, seen: list[Expr]) -> list[Expr]:
    """These parts, and those of every function of the program's that they reach."""
    unseen = list(facts.tree.functions)
    while called := [function for function in unseen if any(each.text == function.name for each in seen)]:
        seen = seen + [part for function in called for part in parts(function.body)]
        unseen = [function for function in unseen if function not in called]
    return seen


def refuse_hidden_terms(facts: Facts, body: Body, sources: set[str]) -> None:
    """Ways to change the likelihood other than by a term."""
    for declared in facts.parameters.values():
        if used := facts.flow.reach([declared.lower, declared.upper]) & sources:
            raise unreadable(declared.place, f"its bounds depend on `{min(used)}`, and so does the density.")
    for declared in facts.tree.declared("transformed parameters").values():
        for value in facts.flow.values[declared.name] if declared.lower or declared.upper else ():
            path = path_in(facts, value, False)
            if path and path != value and facts.parameters_in(value) and (used := facts.origins(path) & sources):
                raise unreadable(declared.place, f"its bounds cut the distribution of `{min(used)}` off.")
    for each, around in in_context(body):
        tests = tests_around(around)
        is_refusal = isinstance(each, Command) and each.value.text in ("reject", "fatal_error")
        if is_refusal and facts.parameters_in(*tests) and (used := facts.flow.reach(tests) & sources):
            raise unreadable(each.place, f"it cuts the density off by `{min(used)}` and the parameters together.")
        for part in (part for expr in each.exprs for part in expr.walk() if part.kind == "call"):
            if part.text == "target" and not isinstance(each, Command):
                raise unreadable(each.place, "with `target()`, it depends on every term that comes before it.")
            adds = part.text.endswith(("_lp", "_jacobian"))
            if adds and (facts.flow.reach(part.args) & sources or _may_normalise(facts, part)):
                raise unreadable(
                    each.place, f"`{part.text}` adds to the target out of sight. Call it as a statement of its own."
                )


def _may_normalise(facts: Facts, called: Expr) -> bool:
    return called.text.endswith("_lp") and _is_probability(facts, called._replace(args=()))


def refuse_random_data(facts: Facts, sites: Sequence[Site]) -> None:
    """Replicates for an existing fit would be drawn with other random numbers than it was."""
    used = facts.flow.reach([expr for site in sites for expr in (site.path, *site.given)], ANY)
    for each in statements(facts.setup):
        is_random = any(
            part.kind == "call" and part.text.endswith("_rng") for expr in each.exprs for part in expr.walk()
        )
        if is_random and (drawn := used.intersection(each.assigns)):
            raise unreadable(each.place, f"`{min(drawn)}` is drawn at random in every run. Give it as data.")


def vet_site(facts: Facts, body: Body, site: Site) -> None:
    _refuse_selection(facts, site)
    for source in sorted(facts.origins(site.path) - facts.fixed.keys()):
        if is_reassigned(body, site, source):
            raise unreadable(site.place, f"`{source}` is given new values later. Compute it in `transformed data`.")
    if isinstance(site, Score):
        _vet_score(facts, site)
        return
    summarised = facts.flow.reach(site.given, CONTENT, site.assigns) - facts.flow.reach(site.given, stop=site.assigns)
    if own := summarised & facts.origins(site.path):
        raise unreadable(
            site.place, f"its probabilities depend on a summary of `{min(own)}`, such as its largest value."
        )


def is_reassigned(body: Body, site: Site, variable: str) -> bool:
    """Whether an entry of the variable may get a new value once the site has run."""
    is_after = False
    for each, around in in_context(body):
        is_after = is_after or each is site
        if variable in each.assigns and each is not site:
            shared = [loop for loop in loops_in(around) if site in statements(loop.bodies[0])]
            if not all(_has_own_entries(loop, each) for loop in shared) or (is_after and each.exprs):
                return True
    return False


def _has_own_entries(loop: Statement, assignment: Statement) -> bool:
    """Whether each turn assigns to other entries."""
    return isinstance(loop, For) and isinstance(assignment, Assign) and name(loop.name) in subscripts(assignment.target)


def _refuse_selection(facts: Facts, site: Site) -> None:
    origins = facts.origins(site.path)
    chosen = {
        source: facts.inputs_in(name(source)) & facts.flow.pickers(source) for source in origins - facts.inputs.keys()
    }
    for variable in filter(facts.is_copy, moved_from(site.path) or ()):
        chosen[variable] = facts.origins(name(variable)) & facts.flow.pickers(variable)
    for variable, sources in sorted(chosen.items()):
        if sources:
            raise unreadable(
                site.place,
                f"`{variable}` holds values of `{min(sources)}` that were chosen by their size, which their "
                "distribution does not allow for.",
            )
    pickers = facts.flow.reach(name(variable) for variable, how in uses(site.path) if how == Use.PICK)
    if sources := pickers & (origins | facts.inputs_in(*map(name, origins))):
        raise unreadable(
            site.place,
            f"it scores values of `{min(sources)}` that were chosen by their size, which their distribution does not "
            "allow for.",
        )


def _vet_score(facts: Facts, site: Score) -> None:
    root = site.path.root or site.path.text
    if site.distribution.draw is None:
        raise unreadable(site.place, f"`{site.distribution.name}` is not a distribution that can be drawn from.")
    steps = [each for each in site.variate.walk() if each.kind == "op" and site.path in each.args[0].walk()]
    factors = [each.args[1] for each in steps if each.text in ("*", "/", ".*", "./") and each.args[1].names]
    if site.side != "exact" and factors:
        raise unreadable(
            site.place,
            f"the side on which `{root}` is censored depends on the sign of `{show(factors[0])}`. Scale it in "
            "`transformed data`.",
        )
    if scales := facts.parameters_in(*factors):
        raise unreadable(
            site.place,
            f"it divides `{root}` by `{min(scales)}`, so it is no density of `{root}` without a Jacobian. Make that "
            "the scale of the distribution.",
        )
    is_single = facts.types.of(site.variate).rank == site.distribution.rank
    ranks = site.distribution.parameters.values()
    if is_single and any(facts.types.of(arg).rank > rank for arg, rank in zip(site.args, ranks)):
        raise unreadable(site.place, f"it scores one value of `{root}` under several distributions at once.")
    holes = facts.flow.reach([site.path], Use.VALUE) & facts.parameters.keys() if site.side == "exact" else ()
    for declared in (facts.parameters[each] for each in sorted(holes)):
        if any(narrowing(site, declared.lower, declared.upper)):
            raise unreadable(
                site.place,
                f"`{root}` mixes data with `{declared.name}`, whose bounds make it censored. Give `{declared.name}` a "
                "statement of its own.",
            )
