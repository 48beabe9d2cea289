"""Where an outcome's residuals and its second replicate come from."""

from contextlib import suppress

from ppc_cli.errors import InputError
from ppc_cli.expr import Source, Term, parse
from ppc_cli.expr.syntax import Name, walk
from ppc_cli.plan.derived import gathered
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.suite import Outcome, ResidualSource


def residual_source(outcome: Outcome, names: FitNames) -> ResidualSource | None:
    law = outcome.law
    if outcome.observed is None:
        return None
    if law and law.pits and law.observations is None:
        if not outcome.input:
            return None
        pit, *zeros = (Term(each, source=Source("stan", each)) for each in (*law.pits, *law.zero_chances))
        return ResidualSource(pit=pit, zero_chance=next(iter(zeros), None))
    if law and law.pits and (seen := law.observations):
        # A replicate of the user's own has every row of its input, scored or not.
        if not (outcome.refeed or seen.is_whole):
            return None
        zero_chance = gathered(law.zero_chances, seen) if law.zero_chances else None
        return ResidualSource(pit=gathered(law.pits, seen), zero_chance=zero_chance)
    drawn = _formula(law.formula, outcome, names) if law and law.formula else outcome.replicate.bare
    if not (drawn and drawn.function and drawn.function.random) or any(arg.is_random for arg in drawn.args):
        return None
    if not (law and law.formula) and not _is_given_parameters(drawn, names):
        return None
    return ResidualSource(distribution=drawn.function.name.removesuffix("_rng"), args=drawn.args)


def second_replicate(outcome: Outcome, names: FitNames) -> Term | None:
    return outcome.replicate if outcome.replicate.is_random and _is_given_parameters(outcome.replicate, names) else None


def _is_given_parameters(term: Term, names: FitNames) -> bool:
    """A generated quantity may be random itself."""
    return all(
        names.variables[source.name].role in ("parameter", "derived", "unknown") for source in term.sources("stan")
    )


def _formula(text: str, outcome: Outcome, names: FitNames) -> Term | None:
    """None if an existing fit lacks one of its variables."""
    node = parse(text)
    with suppress(InputError):
        compiler = names.with_names({each.name: names.stan(each.name) for each in walk(node) if isinstance(each, Name)})
        compiler.spread = outcome.values.shape
        return compiler.compile(node)
    return None
