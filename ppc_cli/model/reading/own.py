"""Whether a program's own replicates plainly follow its likelihood. Where that is not plain, draws are compared."""

from ppc_cli.model.reading.facts import Facts
from ppc_cli.model.reading.likelihood import Likelihood
from ppc_cli.model.reading.sites import tests_around
from ppc_cli.model.reading.terms import Score, Site
from ppc_cli.model.stan.elements import RESHAPES, element
from ppc_cli.model.stan.flow import in_context, subscripts
from ppc_cli.model.stan.parser import parse_expression
from ppc_cli.model.stan.syntax import Assign, Declare, Expr, For, call, name, op

_ROW = name("_row")  # no name in Stan starts so
# The same distribution under another link.
_LINKS = {
    "poisson_log": "poisson(exp(a))",
    "bernoulli_logit": "bernoulli(inv_logit(a))",
    "binomial_logit": "binomial(a, inv_logit(b))",
    "neg_binomial_2_log": "neg_binomial_2(exp(a), b)",
}


def plainly_follows(likelihood: Likelihood, site: Site, replicate: str) -> bool:
    facts = likelihood.facts
    generated = facts.tree.block("generated quantities")
    draws = [
        (each, around)
        for each, around in in_context(generated)
        if isinstance(each, Declare | Assign) and replicate in each.assigns and each.value
    ]
    if len(draws) != 1 or not isinstance(site, Score) or site.low or site.high or site.variate != site.path:
        return False
    ((draw, around),) = draws
    drawn = draw.value.args[0] if draw.value.text in RESHAPES else draw.value
    outer = next(around for each, around in in_context(likelihood.body) if each is site)
    tests = tests_around(tuple(each for each in (*around, *outer) if not isinstance(each, For)))
    if tests or not drawn.text.endswith("_rng") or site.distribution.rank:
        return False
    own = _law(facts, drawn.text.removesuffix("_rng"), drawn.args, subscripts(draw.target))
    theirs = _law(facts, site.distribution.name, site.args, subscripts(site.path))
    shared = facts.tree.declared("data", "transformed data", "parameters", "transformed parameters")
    return own is not None and own == theirs and own.names <= {*shared, _ROW.text}


def _law(facts: Facts, family: str, args: tuple[Expr, ...], indexes: list[Expr]) -> Expr | None:
    """The distribution of one row."""
    if len(indexes) > 1 or any(each.kind != "name" or each.text in facts.declared for each in indexes):
        return None
    facts.types.add(For(each.text, each, each, ()) for each in (*indexes, _ROW))
    entries = [_entry(facts, arg.swap(dict.fromkeys(indexes, _ROW))) for arg in args]
    if family in _LINKS:
        return parse_expression(_LINKS[family]).swap(dict(zip((name("a"), name("b")), entries)))
    return call(family, *entries)


def _entry(facts: Facts, expr: Expr) -> Expr:
    if not facts.types.of(expr).rank:
        return expr
    if expr.text == "*" and facts.types.of(expr.args[0]).rank == 2:
        return op("*", element(facts.types, expr.args[0], _ROW), expr.args[1])
    if expr.text in ("+", "-", "*", "/", ".*", "./", "exp", "log", "inv_logit", "sqrt") and expr.args:
        return expr._replace(text=expr.text.lstrip("."), args=tuple(_entry(facts, arg) for arg in expr.args))
    return element(facts.types, expr, _ROW)
