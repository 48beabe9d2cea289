"""A program lists its replicates in the order of its inputs, which need not be the order of the file."""

from collections.abc import Iterator, Mapping

import numpy as np

from ppc_cli.data.binding import Input
from ppc_cli.errors import InputError, listing
from ppc_cli.expr import Term
from ppc_cli.plan.suite import Outcome, Variable


def refuse_other_order(
    outcome: Outcome, replicate: Term, inputs: Mapping[str, Input], variables: Mapping[str, Variable]
) -> None:
    """For an outcome that is no input itself, and that the program gets only in parts or reordered."""
    if outcome.input or outcome.observed is None or (rows := outcome.observed.rows) is None:
        return
    columns = outcome.aliases | outcome.raw_columns
    carriers = [
        each.term
        for each in inputs.values()
        if each.term and each.term.constant.shape and columns.intersection(each.term.value_columns())
    ]
    if not carriers or any(np.array_equal(term.constant.rows, rows) for term in carriers):  # type: ignore[arg-type]
        return
    for name in _taken_in_order(replicate):
        if variables[name].shape[:1] in ((len(rows),), (None,)):
            texts = [term.bare.text for term in carriers]
            stacked = f"c({', '.join(texts)})" if len(texts) > 1 else texts[0]
            raise InputError(
                f"the program gets `{outcome.name}` only as {listing(f'`{text}`' for text in texts)}, so `{name}` "
                f"need not be in the order of `{outcome.name}`. Under `define`, put the outcome in the program's "
                f"order, such as {stacked}, and check that. If the program restores the order, write {name}[:]."
            )


def _taken_in_order(term: Term) -> Iterator[str]:
    """The variables of the fit whose entry i goes into entry i of the term."""
    seen, pending = set(), [term]
    while pending:
        if (each := pending.pop()) in seen or each.calls("["):
            continue
        seen.add(each)
        pending += each.args[:1] if each.calls("dot") else each.args
        if each.source and each.source.kind == "stan":
            yield each.source.name
