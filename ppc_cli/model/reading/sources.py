"""Which data the program gives a distribution."""

from collections.abc import Collection, Iterable, Iterator

from ppc_cli.model.reading.facts import Facts
from ppc_cli.model.reading.terms import ONE, Score, Term, is_prior, path_in, scored, terms_of
from ppc_cli.model.stan.flow import Use, in_context, uses
from ppc_cli.model.stan.syntax import (
    DENSITY_SUFFIXES,
    Add,
    Body,
    Expr,
    For,
    If,
    Place,
    Statement,
    assigned,
    split_suffix,
    statements,
)
from ppc_cli.model.stan.types import INT


def densities(facts: Facts, exprs: Iterable[Expr]) -> Iterator[tuple[Expr, Score | None]]:
    """The data in each density among these expressions, with its score unless the density is the program's own."""
    for expr in exprs:
        is_density = expr.kind == "call" and split_suffix(expr.text)[1] in DENSITY_SUFFIXES
        if is_density and (score := scored(facts, Term(expr, False, ONE, Place()))):
            yield score.path, score
        elif is_density and (path := path_in(facts, expr.args[0], False)):
            yield path, None


def find_sources(facts: Facts, body: Body, named: Collection[str]) -> tuple[set[str], list[Score]]:
    """The variables that hold the outcomes, and each built-in density of them. `named` are the user's."""
    adds = [each for each in statements(body) if isinstance(each, Add)]
    found = list(densities(facts, facts.flow.parts(add.value for add in adds)))
    scores = [score for _, score in found if score]
    for term in (term for add in adds for term in terms_of(facts, add)):
        interval = scored(facts, term)
        # Where every row is known only to lie between two others, there is no density to go by.
        if interval and interval.side == "between" and interval.path == interval.variate and not scores:
            found.append((interval.path, interval))
    paths = [path for path, _ in found] + [path_in(facts, each, False) for each in facts.own_variates]
    sources = {source for path in paths if path for source in facts.origins(path)}
    sources |= {each for each in named if each in facts.fixed and not facts.is_copy(each)}
    if not sources:
        terms = [(each.exprs[0], around) for each, around in in_context(body) if _is_more_than_priors(facts, each)]
        sources = {source for value, around in terms for source in counted_by_hand(facts, value, around)}
    return sources, scores


def _is_more_than_priors(facts: Facts, statement: Statement) -> bool:
    return isinstance(statement, Add) and not all(is_prior(facts, term) for term in terms_of(facts, statement))


def counted_by_hand(facts: Facts, value: Expr, around: Body) -> set[str]:
    """The whole number, if any, whose probability this term writes out. That is proved when it sums to 1."""
    if not facts.parameters_in(value):
        return set()
    loops = [each for each in around if isinstance(each, For)]
    outside = facts.declared.keys() - assigned(loops[-1].body if loops else ())
    seen = list(facts.flow.parts([value], stop=outside))
    inner = around[around.index(loops[-1]) :] if loops else ()
    tested = [each.condition for each in inner if isinstance(each, If)]
    carried = facts.flow.reach([value], Use.VALUE, stop=outside)
    carried |= {variable for each in tested for variable, how in uses(each) if how == Use.VALUE}
    sizes = {variable for each in facts.declared.values() for size in each.shape for variable in size.names}

    entries = [each for expr in seen + tested for each in expr.walk() if each.kind == "index" and each.root in carried]
    categories = [each.args[0].args[-1] for each in seen if _is_log_of_entry(each)]
    scalars = [each for each in seen if each.kind == "name" and each.text in carried - sizes and not loops]
    for candidates in (entries, categories, scalars):
        whole = {source for each in candidates if facts.types.of(each) == INT for source in facts.origins(each)}
        if whole:
            return whole if len(whole) == 1 else set()
    return set()


def _is_log_of_entry(expr: Expr) -> bool:
    return (expr.kind, expr.text) == ("call", "log") and expr.args[0].kind == "index"
