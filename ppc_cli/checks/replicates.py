"""Getting each outcome's replicates, and refusing failed ones."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ppc_cli.checks.censoring import complete
from ppc_cli.checks.evidence import Evidence
from ppc_cli.engine.store import Draws, Field, blocks
from ppc_cli.errors import FitError, InputError, located
from ppc_cli.expr import Array, Block, Term, evaluate_draws
from ppc_cli.model.writing.by_hand import unnormalised
from ppc_cli.plan.assemble import refuse_other_shape
from ppc_cli.plan.replicates import WAY_OUT
from ppc_cli.plan.suite import Outcome, Suite
from ppc_cli.result import Pointwise
from ppc_cli.workers import Workers

_SMALLEST_SENTINEL = -999
_LARGEST_RATE = 2**30  # of Stan's generators of counts


def with_empty_fields(suite: Suite, draws: Draws) -> Draws:
    """A variable of size zero has no columns in Stan's output."""
    empty = {
        name: Field((), 0, 0, tuple(size or 0 for size in each.shape) if 0 in each.shape else (0,))
        for name, each in suite.variables.items()
    }
    return replace(draws, fields=empty | dict(draws.fields))


def open_evidence(suite: Suite, draws: Draws, workers: Workers, folder: Path) -> Evidence:
    draws = with_empty_fields(suite, draws)
    observed = {name: each.observed or draws.fields[name] for name, each in suite.outcomes.items()}
    evidence = Evidence(draws, observed, seed=suite.seed)
    for name, outcome in suite.outcomes.items():
        with located(outcome.place):
            first = evaluate_draws(outcome.replicate, _block(evidence, [suite.seed, 0], range(1)))[0]
            refuse_other_shape(name, observed[name].shape, outcome.replicate.text, first.shape)
    terms = {name: each.replicate for name, each in suite.outcomes.items()}
    replicates = draw_replicates(terms, evidence, [suite.seed, 0], workers, folder)
    completed = {
        name: complete(outcome, replicates[name], [suite.seed, 4, position], workers, folder / f"completed-{position}")
        for position, (name, outcome) in enumerate(suite.outcomes.items())
        if outcome.censoring
    }
    return replace(evidence, replicates=replicates, observed={**observed, **completed})


def draw_replicates(
    terms: Mapping[str, Term], evidence: Evidence, seed: list[int], workers: Workers, folder: Path
) -> dict[str, Field]:
    replicates, computed = {}, {}
    for position, (name, term) in enumerate(terms.items()):
        shape, source = evidence.observed[name].shape, term.bare.source
        if source and source.kind == "stan":
            replicates[name] = replace(evidence.draws.fields[source.name], shape=shape)
        else:
            replicates[name] = Field.create(folder / f"replicate-{position}", evidence.draws.count, shape)
            computed[name] = (term, replicates[name])
    if computed:
        sources = [source for term, _ in computed.values() for source in term.sources()]
        task = partial(_write_replicates, evidence, seed, computed)
        workers.map(task, blocks(evidence.draws.count, evidence.width(sources)), "Drawing replicates", small=True)
    return replicates


def stored(term: Term, evidence: Evidence, workers: Workers, path: Path) -> Field:
    """The draws of an expression of the fit's variables."""
    if term.source:
        return evidence.draws.fields[term.source.name]
    field = Field.create(path, evidence.draws.count, evidence.evaluate(term, 0).shape)
    task = partial(_write_replicates, evidence, [], {term.text: (term, field)})
    workers.map(task, blocks(field.count, evidence.width(term.sources())), small=True)
    return field


def _block(evidence: Evidence, seed: list[int], draws: range) -> Block:
    return evidence.block(draws, replicated=False, rng=np.random.default_rng([*seed, draws.start]))


def _write_replicates(
    evidence: Evidence, seed: list[int], terms: Mapping[str, tuple[Term, Field]], draws: range
) -> None:
    block = _block(evidence, seed, draws)
    for name, (term, field) in terms.items():
        values = evaluate_draws(term, block)
        if values[0].size != field.size:
            raise InputError(f"the replicate of `{name}` changes its size between draws.")
        field.write_draws(draws.start, values)


def failed_draws(replicates: Array, outcome: Outcome, is_int: bool) -> Array:
    """For elements × draws: the draws with NaN, or with a negative integer that stands for an overflow."""
    lowest = replicates.min(axis=0)
    failed = np.isnan(lowest)
    if outcome.lower is not None and outcome.lower.min() >= 0 and (lowest < 0).any():
        marked = (replicates < 0) & (replicates == np.floor(replicates))
        if not is_int:
            # A continuous replicate can round to a whole number by chance, but not to a small one twice.
            marked &= replicates >= _SMALLEST_SENTINEL
            if marked.sum() < 2 and (replicates != np.floor(replicates)).any():
                return failed
        failed |= marked.any(axis=0)
    return failed


def refuse_failed(suite: Suite, outcome: Outcome, failed: Array, evidence: Evidence) -> None:
    if not failed.any():
        return
    for variable, total in filter(None, map(unnormalised, evidence.draws.messages)):
        raise InputError(
            f"{suite.by_hand[variable]}: the probabilities that this gives `{variable}` sum to {total}, not to 1, so "
            f"they are no distribution to draw from. Write every constant in, and declare the bounds of `{variable}`. "
            f"{WAY_OUT}"
        )
    values = evidence.replicates[outcome.name].draw(int(np.argmax(failed)))
    symptom = "NaN or unassigned" if np.isnan(values).any() else f"negative ({values.min():g}), which marks an overflow"
    reason = "".join(f"\n    {message}" for message in evidence.draws.messages)
    raise FitError(
        f"in {int(failed.sum()):,} of {len(failed):,} draws, the replicate `{outcome.replicate.text}` failed: it is "
        f"{symptom}. These are often the most extreme draws, so no p-values were computed. "
        f"{_remedy(suite, outcome)}{' Stan says:' if reason else ''}{reason}"
    )


def _remedy(suite: Suite, outcome: Outcome) -> str:
    is_count = outcome.observed is not None and outcome.kind() == "count" and outcome.values.min() >= 0
    if is_count and (largest := outcome.values.max()) > _LARGEST_RATE / 100:
        return (
            f"Stan cannot draw a count whose mean is above {_LARGEST_RATE:,}, and the data reach {largest:,.0f}. "
            "Counts this large are as good as continuous: model their logarithm, as with the `linear` model."
        )
    if suite.library_name:
        return (
            "The data leave some rows' means almost unbounded. Look for an extreme value of a predictor or an "
            "offset, and for levels with very few rows; or use fewer predictors."
        )
    if outcome.refeed:
        return "Tighten the priors that let a parameter run away."
    return "Assign every element, and tighten the priors that let a parameter run away."


def refuse_copies(suite: Suite, pointwise: Mapping[str, Pointwise]) -> None:
    for name, each in pointwise.items():
        if each.columns["is_copy"].all():
            raise InputError(
                f"{suite.outcomes[name].place}: every replicate of `{name}` equals the data, so no check of it could "
                "fail. Either the inputs leave it no other value, as zero trials do, or "
                f"`{suite.outcomes[name].replicate.text}` is a copy where it should be a random draw."
            )
