"""Outcomes whose observations come from reading the likelihood."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ppc_cli.data.binding import Input, StanScalars
from ppc_cli.data.names import DataNames
from ppc_cli.errors import InputError
from ppc_cli.expr import Array, Source, Term, Value, parse
from ppc_cli.model.description import LOG_LIK, Description, Law
from ppc_cli.model.reading.observations import Observations
from ppc_cli.plan.names import GivenNames
from ppc_cli.plan.outcomes import aliases_of, bounds_of
from ppc_cli.plan.suite import Censoring, Outcome, Refeed


def derived_outcome(law: Law, description: Description, inputs: Mapping[str, Input], names: DataNames) -> Outcome:
    seen = law.observations
    assert seen and description.program
    terms = [inputs[each].term for each in (*np.unique(seen.source), *law.made_from) if each in inputs]
    columns = {column for term in terms if term for column in term.value_columns()}
    rows = _file_rows(seen, law, inputs)
    title, given = seen.name, inputs.get(seen.name)
    aliases = aliases_of(given.term) if given else set()
    if rows is not None and len(seen.shape) == 1 and (seen.source != seen.name).any():
        # Parts of one column, such as t[died] and t[!died], are put together again.
        seen, rows = seen.taken(order := np.argsort(rows, kind="stable")), rows[order]
        positions = np.searchsorted(names.table.rows, rows)
        if len(columns) == 1 and np.array_equal(names.table.column(min(columns)).data[0][positions], seen.values):
            title, aliases = min(columns), set(columns)
    elif given and given.term is None and title in names.table.names and given.value is not None:
        aliases = {title} if np.array_equal(names.table.column(title).data, given.value.data) else aliases
    place = names.places.of("outcomes", title)
    if not (finite := np.isfinite(seen.values)).all():
        first = int(np.argmin(finite))
        where = f"entry {seen.row[first] + 1}" if rows is None else names.table.row_place(rows[first])
        raise InputError(
            f"{place}: {where}: the observed `{title}` is missing or infinite. Correct it, or leave it out."
        )

    values = seen.values.reshape(seen.shape, order="F")
    like = given.value if given and given.value is not None else Value.of(0)
    observed = Value.of(
        values, rows=None if rows is None else rows[: len(values)], labels=like.labels, levels=like.levels
    )
    lower, upper = bounds_of(description.program.declared("data").get(seen.name), StanScalars(inputs), observed.shape)
    censoring = None
    if seen.is_censored:
        censoring = Censoring(*(each.reshape(seen.shape, order="F") for each in (seen.above, seen.up_to)))
    return Outcome(
        name=title,
        place=place,
        observed=observed,
        input=seen.name if given else None,
        aliases=frozenset(aliases),
        raw_columns=frozenset(columns - aliases),
        # The values beyond a limit of censoring are no data, so no bound of the data applies to them.
        lower=None if censoring else lower,
        upper=None if censoring else upper,
        replicate=gathered(law.variables, seen),
        law=replace(law, observations=seen),
        censoring=censoring,
        refeed=_refeed(seen, law),
    )


def stated_censoring(law: Law | None, outcome: Outcome) -> Censoring | None:
    """For an input with a replicate of its own."""
    seen = law.observations if law else None
    if not (seen and seen.is_censored and (seen.source == outcome.input).all()):
        return None
    limits = np.full((2, outcome.values.size), np.nan)
    limits[:, seen.entry] = seen.above, seen.up_to
    return Censoring(*(each.reshape(outcome.values.shape, order="F") for each in limits))


def _file_rows(seen: Observations, law: Law, inputs: Mapping[str, Input]) -> Array | None:
    """Each observation's row in the data file, if all of them have one."""
    rows = np.zeros(len(seen.values), int)
    for source in np.unique(seen.source):
        behind = [source] if source in inputs else law.made_from if law.is_row_by_row else ()
        value = inputs[behind[0]].value if behind else None
        if value is None or value.rows is None:
            return None
        rows[seen.source == source] = value.rows[seen.row[seen.source == source]]
    return rows if seen.shape else None


def gathered(variables: tuple[str, ...], seen: Observations) -> Term:
    """The observations' entries of these variables, of which there is one for each store."""
    stores, codes = np.unique(seen.store, return_inverse=True)
    terms = {
        f"v{code}": Term(variables[store], source=Source("stan", variables[store])) for code, store in enumerate(stores)
    }
    sizes = np.array(seen.store_sizes)[stores]
    if len(stores) == 1 and np.array_equal(seen.position, np.arange(sizes[0])):
        return terms["v0"]
    positions = 1 + seen.position + (sizes.cumsum() - sizes)[codes]
    names = GivenNames({**terms, "at": Term("rows", value=Value.of(positions))})
    term = names.compile(parse(f"c({', '.join(terms)})[at]"))
    return replace(term, text=" and ".join(each.text for each in terms.values()))


def added_log_lik(outcomes: Mapping[str, Outcome]) -> Term:
    """One entry for each observation, or for each vector of them that is scored as one."""
    every = [each.law.observations for each in outcomes.values() if each.law and each.law.observations]
    units, weights = (np.concatenate([getattr(each, field) for each in every]) for field in ("unit", "weight"))
    distinct, first, counts = np.unique(units, return_index=True, return_counts=True)
    if (counts != weights[first]).any():
        units, weights = (np.repeat(each, weights[first].astype(int)) for each in (distinct, weights[first]))
    whole = Term(LOG_LIK, source=Source("stan", LOG_LIK))
    if np.array_equal(units, np.arange(every[0].all_units)):
        return whole
    given = {"at": Term("rows", value=Value.of(units + 1)), "weight": Term("weight", value=Value.of(weights))}
    return GivenNames({"whole": whole, **given}).compile(parse("whole[at] / weight"))


def _refeed(seen: Observations, law: Law) -> Refeed | str:
    if seen.is_censored:
        return "it is censored, and the limits of the values that were observed are not known"
    if seen.is_lagged:
        return "each value is replicated given the observed past, so its replicates are no series of their own"
    if (seen.weight > 1).any():
        return "a row stands for several observations, whose replicates differ"
    if not law.made_from:
        return Refeed(seen.name, seen.entry)
    if law.undo is None:
        return f"it is made from `{law.made_from[0]}` in a way that ppc cannot undo"
    return Refeed(law.made_from[0], seen.entry, law.undo)
