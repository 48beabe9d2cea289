"""`prior_checks` → statistics of the prior's replicates, each with its plausible range."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ppc_cli.config import PriorCheck
from ppc_cli.errors import InputError, listing
from ppc_cli.expr import FUNCTIONS, Name, Term, parse
from ppc_cli.model.description import Masking
from ppc_cli.plan.discrepancies import compile_stat, tested_outcomes
from ppc_cli.plan.names import FitNames
from ppc_cli.plan.rehearsal import rehearse
from ppc_cli.plan.suite import Check

_MOST_ELEMENTS = 36


@dataclass(frozen=True)
class Plausible:
    check: Check
    within: tuple[float, float]
    share: float


def plan_prior_checks(entries: Sequence[PriorCheck], names: FitNames, masking: Masking) -> tuple[Plausible, ...]:
    if masking.improper:
        verb = "has" if len(masking.improper) == 1 else "have"
        with names.places.at("prior_checks"):
            raise InputError(
                f"{listing(f'`{each}`' for each in masking.improper)} {verb} an improper prior, which cannot be drawn "
                "from. Give every parameter a distribution, or both bounds."
            )
    found: dict[str, Plausible] = {}
    for position, entry in enumerate(entries):
        with names.places.at("prior_checks", position):
            for check in _checks(entry, names.places.of("prior_checks", position), names):
                if check.name in found:
                    raise InputError(f"`{check.name}` also names {found[check.name].check.place}. Give it a `name`.")
                found[check.name] = Plausible(check, entry.within, entry.share)
    return tuple(found.values())


def _checks(entry: PriorCheck, place: str, names: FitNames) -> Iterator[Check]:
    for outcome, term in _terms(entry.stat, names).items():
        if any(source.kind not in ("outcome", "observed", "stan") for source in term.sources()):
            raise InputError(f"`{entry.stat}` uses residuals, which need a fit. Use a summary such as max(y).")
        tried = rehearse(term, names.outcomes, names.variables)
        if tried is not None and not 0 < tried.size <= _MOST_ELEMENTS:
            raise InputError(f"`{entry.stat}` gives {tried.size:,} numbers. Summarise them, as with max() or mean().")
        name, suffix = entry.name or entry.stat, f"({outcome})" if outcome else ""
        yield Check(
            name + suffix, entry.stat + suffix, place, term, gate=entry.gate, label=names.label_of(entry.stat, term)
        )


def _terms(text: str, names: FitNames) -> dict[str, Term]:
    """Unlike a discrepancy, it may use parameters alone."""
    node = parse(text)
    if not (isinstance(node, Name) and node.name in FUNCTIONS and node.name not in names.variables):
        term = names.compile(node)
        if term.sources("stan") and not tested_outcomes(term):
            return {"": term}
    return compile_stat(text, names)
