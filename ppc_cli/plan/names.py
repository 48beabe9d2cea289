"""What names mean once there is a fit, and the guards against a p-value that is silently wrong."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from ppc_cli.data.binding import Input, undeclared_field
from ppc_cli.data.gaps import find_gaps, refuse_gaps
from ppc_cli.data.names import DataNames
from ppc_cli.errors import InputError, suggestion
from ppc_cli.expr import FUNCTIONS, Call, Compiler, Name, Node, Source, Term, quote_name, syntax
from ppc_cli.plan.cut import Cut, Shape
from ppc_cli.plan.outcomes import aliases_of
from ppc_cli.plan.suite import Outcome, Variable

# An outcome is the data under test; the real data of this fit or refit; or the real data as a constant.
Mode = Literal["tested", "observed", "constant"]


class FitNames(DataNames):
    lags_see_dropped_rows = False  # they have no replicates

    def __init__(
        self,
        data: DataNames,
        inputs: Mapping[str, Input],
        variables: Mapping[str, Variable],
        outcomes: Mapping[str, Outcome],
        mode: Mode,
        cut: Cut | None = None,
    ) -> None:
        super().__init__(data.table, data.definitions, data.places)
        self.data, self.inputs, self.variables, self.outcomes, self.mode = (data, inputs, variables, outcomes, mode)
        self.cut = cut
        self._by_alias = {alias: each for each in outcomes.values() for alias in each.aliases}
        self._by_input = {each.input: each for each in outcomes.values() if each.input}
        self._raw = {column: each for each in outcomes.values() for column in each.raw_columns}
        self._feeding = {
            term.definition: name
            for name, each in inputs.items()
            if each.term and name not in self._by_input
            for term in each.term.walk()
            if term.definition
        }

    def in_mode(self, mode: Mode) -> "FitNames":
        return FitNames(self.data, self.inputs, self.variables, self.outcomes, mode, self.cut)

    def compile(self, node: Node) -> Term:
        if self.cut and isinstance(node, Call) and node.function == "index":
            # Groups are numbered as they were for the fit, even if one has no observation.
            whole = FitNames(self.data, self.inputs, self.variables, self.outcomes, self.mode).compile(node)
            if whole.value is not None:
                return self.along_outcome(whole)
        return super().compile(self._by_labels(node) if isinstance(node, Call) and node.function == "[" else node)

    def _by_labels(self, node: Call) -> Node:
        """`beta["Days"]` as `beta[1]`."""
        base, *subscripts = node.args
        variable = self.variables.get(base.name) if isinstance(base, Name) else None
        for axis, each in enumerate(subscripts):
            if variable and isinstance(each, syntax.Literal) and isinstance(each.value, str):
                labels = variable.axes[axis] if axis < len(variable.axes) else ()
                if each.value not in labels:
                    raise InputError(
                        f"`{base.text}` has no entry {each.text}. {suggestion(each.value, labels, 'labels')}"
                    )
                subscripts[axis] = syntax.Literal(labels.index(each.value) + 1.0, each.text)
        return replace(node, args=(base, *subscripts))

    @property
    def shapes(self) -> dict[str, Shape]:
        """Of Stan's inputs and variables."""
        given = {name: each.value.shape for name, each in self.inputs.items() if each.value is not None}
        return {**given, **{name: each.shape for name, each in self.variables.items()}}

    def row_count(self) -> int:
        return self.cut.count if self.cut else super().row_count()

    def along_outcome(self, term: Term, variable: str | None = None) -> Term:
        """With an entry for each observation, if it had one for each row."""
        return self.cut.apply(term, self.table, variable) if self.cut else term

    def undeclared_field(self, name: str) -> Term:
        """One that is as long as an outcome's input has the same rows."""
        term = undeclared_field(name, self.data)
        alike = (each for each in self._by_input if self.inputs[each].raw.shape[:1] == term.constant.shape[:1])
        return self.along_outcome(term, next(alike, None))

    @cached_property
    def _observed(self) -> "FitNames":
        return self.in_mode("observed") if self.mode == "tested" else self

    def known_names(self) -> Iterable[str]:
        return [*self.outcomes, *super().known_names(), *self.inputs, *self.variables, *self.data.undeclared]

    def meanings(self, name: str) -> list[str]:
        meanings = super().meanings(name)
        if name in self.inputs:
            is_hidden = self.inputs[name].is_named_by_ppc and name not in self._by_input
            if not (meanings and (is_hidden or self._is_bound_to_namesake(name))):
                meanings.append("Stan input")
            elif name in self._by_input and len(meanings) == 1:
                meanings = ["Stan input"]
        return [*meanings, "Stan variable"] if name in self.variables else meanings

    def _is_bound_to_namesake(self, name: str) -> bool:
        given = self.inputs[name]
        if given.term and any(name in (term.column, term.definition) for term in given.term.walk()):
            return True
        is_comparable = given.value is not None and name in self.table.names
        return is_comparable and np.array_equal(self.table.column(name).data, given.value.data)  # type: ignore[union-attr]

    def resolve(self, name: str, meaning: str) -> Term:
        return self.stan(name) if meaning.startswith("Stan") else super().resolve(name, meaning)

    def fall_back(self, name: str) -> Term:
        if name in self.outcomes:
            return self.outcome(self.outcomes[name])
        if name == "y" and len(self.outcomes) == 1:
            return self.outcome(next(iter(self.outcomes.values())))
        if name in self.data.undeclared:
            return self.undeclared_field(name)
        if parts := [each for each in self.variables if each.startswith((f"{name}[", f"{name}."))]:
            raise InputError(
                f"the fit has only part of `{name}`, or has it under labels. Export the whole array, or name one "
                f"column with its backticks, as in `{parts[0]}`."
            )
        return super().fall_back(name)

    def form(self, form: str, argument: Node) -> Term:
        if form == "observed":
            return self._observed.compile(argument)
        return (
            self.stan(argument.name) if form == "stan" and isinstance(argument, Name) else super().form(form, argument)
        )

    def outcome(self, outcome: Outcome) -> Term:
        text = quote_name(outcome.name)
        if self.mode == "constant" and outcome.observed is not None:
            return Term(text, value=outcome.observed)
        return Term(text, source=Source("outcome" if self.mode == "tested" else "observed", outcome.name))

    def stan(self, name: str) -> Term:
        if name in self._by_input:
            return self.outcome(self._by_input[name])
        if name in self.inputs and self.inputs[name].value is not None:
            return self.along_outcome(Term(name, value=self.inputs[name].value), name)
        if name not in self.variables:
            known = [*self.inputs, *self.variables]
            raise InputError(f"Stan has no numeric variable `{name}`. {suggestion(name, known)}")
        if name in self.outcomes and self.outcomes[name].observed is None:
            return self.outcome(self.outcomes[name])
        for outcome in self.outcomes.values() if self.mode == "tested" else ():
            is_part = self.variables[name].role == "replicate" and Source("stan", name) in outcome.replicate.sources()
            if is_part or name == outcome.replicate_variable:
                raise InputError(
                    f"`{name}` is a replicate. Write the statistic in terms of `{outcome.name}`: it is worked "
                    "out on the data, and then on each replicate."
                )
        return self.along_outcome(Term(name, source=Source("stan", name)), name)

    def column(self, name: str) -> Term:
        term = super().column(name)
        if term.column in self._by_alias:
            return self.outcome(self._by_alias[term.column])
        self._refuse_raw(term)
        return self.along_outcome(term)

    def definition(self, name: str) -> Term:
        if name in self._by_alias:
            return self.outcome(self._by_alias[name])
        if name not in self._feeding:
            return super().definition(name)
        term = self.data.definition(name)
        for part in term.walk() if self.mode == "tested" else ():
            if aliases_of(part) & self._by_alias.keys():
                raise InputError(
                    f"`{name}` depends on an outcome and also feeds the input `{self._feeding[name]}`. The "
                    f"replicates were drawn given its observed value, so write observed({term.text})."
                )
        for part in term.walk():
            self._refuse_raw(part)
        return self.along_outcome(term)

    def _refuse_raw(self, term: Term) -> None:
        if self.mode == "tested" and term.column in self._raw:
            outcome = self._raw[term.column].name
            real = f"column({term.text})" if term.column == outcome else term.text
            raise InputError(
                f"the column `{term.column}` holds raw data of the outcome `{outcome}`, and would not change with "
                f"the replicates. Write this in terms of `{outcome}`, or write observed({real}) for the real data."
            )

    def view(self, kind: str, outcome: Term, caller: str) -> Term:
        source = outcome.bare.source
        if not (source and source.kind == "outcome" and self.outcomes[source.name].observed is not None):
            raise InputError(
                f"{caller}() belongs in a `stat`, with an outcome itself as its first argument, not `{outcome.text}`. "
                "For part of the rows, use `by`."
            )
        return Term(outcome.text, source=Source(kind, source.name))

    def label_of(self, text: str, statistic: object) -> str:
        """`max(y)`, or a bare `max`, as `max(Reaction)`."""
        used = statistic.sources("outcome", "residuals", "pearson", "misses") if isinstance(statistic, Term) else []
        if len({source.name for source in used}) != 1:
            return text
        outcome = self.outcomes[used[0].name]
        if text in FUNCTIONS and text not in self.definitions:
            return f"{text}({outcome.label})"
        is_other = bool(self.data.meanings("y")) and "y" not in outcome.aliases
        return text if is_other else re.sub(r"(?<![\w.`'\"])y(?![\w.`'\"])", lambda _: outcome.label, text)

    def refuse_gaps(self, term: Term) -> None:
        """Dropping rows for a check's sake would change the fit, so a missing value is an error."""
        remedy = "Fill it in, filter the row out with `where`, or test it here with is_na()."
        refuse_gaps(find_gaps([term]), self.table, remedy)

    def refuse_misaligned(self, term: Term, outcomes: Iterable[str], grouped: bool = False) -> None:
        """Entry i of a subset or reordered outcome is no longer row i of the table."""
        observed = {name: value for name in outcomes if (value := self.outcomes[name].observed)}
        moved = [name for name, value in observed.items() if value.shape and not self._is_aligned(value.rows)]
        seen, pending = set(), [term] if moved else []
        while pending:
            if (part := pending.pop()) in seen:
                continue
            seen.add(part)
            if part.value is not None and self._is_aligned(part.value.rows):
                raise InputError(
                    f"`{part.text}` follows the rows of the file, but the outcome `{moved[0]}` was subset or "
                    "reordered. Under `define`, subset it in the same way, or choose the rows with `where`."
                )
            if part.value is None or (grouped and part.function and not part.value.shape):
                pending += part.args

    def _is_aligned(self, rows: object) -> bool:
        return rows is not None and np.array_equal(rows, self.table.rows)  # type: ignore[arg-type]

    def with_names(self, terms: Mapping[str, Term]) -> Compiler:
        """For expressions that `ppc` itself writes, which no name of the user's may capture."""
        return GivenNames(terms, self)


class GivenNames(Compiler):
    def __init__(self, terms: Mapping[str, Term], names: FitNames | None = None) -> None:
        self._names, self._terms = names, terms

    def name(self, name: str) -> Term:
        return self._terms[name]

    def view(self, kind: str, outcome: Term, caller: str) -> Term:
        assert self._names
        return self._names.view(kind, outcome, caller)
