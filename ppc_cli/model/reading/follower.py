"""Runs a program on its data just far enough to follow something along with the entries of some variables."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ppc_cli.model.reading.facts import unreadable
from ppc_cli.model.reading.likelihood import Likelihood
from ppc_cli.model.reading.terms import Site
from ppc_cli.model.stan.flow import CONTENT, CUTS, exits, sliced
from ppc_cli.model.stan.machine import CannotRun, Machine
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Assign,
    Body,
    Declare,
    Expr,
    If,
    Statement,
    name,
    rewritten,
    statements,
)


class Follower(Machine):
    """Subclasses keep a shadow of each variable in `followed`, and visit the sites."""

    def __init__(self, likelihood: Likelihood, data: Mapping[str, Any], followed: Collection[str]) -> None:
        self.facts = likelihood.facts
        super().__init__(self.facts.types, data)
        self.likelihood, self.followed = likelihood, set(followed)
        self.shadows: dict[str, Any] = {}
        self._computed: set[str] = set()
        self._uncertain: set[Statement] = set()

    def reads(self, site: Site) -> tuple[list[Expr], list[Expr]]:
        """The expressions whose shadows a visit needs, and those whose values it needs."""
        raise NotImplementedError

    def visit(self, site: Site) -> None:
        raise NotImplementedError

    def shadow(self, expr: Expr) -> Any:
        raise NotImplementedError

    def blank(self, variable: str) -> Any:
        raise NotImplementedError

    def either(self, branches: If) -> None:
        """For a condition that depends on the parameters."""
        raise NotImplementedError

    def follow(self, wanted: Collection[str] = ()) -> None:
        """Also works out the values of the `wanted` variables."""
        body = self._needed(wanted)
        self._uncertain = {each for each in statements(body) if each.bodies and self.facts.parameters_in(*each.exprs)}
        for variable in self.followed & self.facts.inputs.keys():
            self.shadows[variable] = self.blank(variable)
        with np.errstate(all="ignore"):
            self.run(body)

    def _needed(self, wanted: Collection[str]) -> Body:
        facts = self.facts
        whole = (*facts.setup, *facts.tree.block("parameters"), *self.likelihood.body)

        def lean(each: Statement) -> list[Statement]:
            if isinstance(each, Declare | Assign) and not (self.followed | self._computed).intersection(each.assigns):
                return [replace(each, value=ABSENT)] if isinstance(each, Declare) else []
            return [each]

        def needs(each: Statement) -> list[Expr] | None:
            return [expr for exprs in self.reads(each) for expr in exprs] if isinstance(each, Site) else None

        while True:
            body = sliced(rewritten(whole, lean), needs, wanted)
            used = facts.flow.reach([*map(name, wanted), *self._evaluated(body)], CONTENT)
            new = {each for each in used if not facts.parameters_in(name(each))} - self._computed
            if not new:
                return body
            self._computed |= new

    def _evaluated(self, body: Body) -> Iterator[Expr]:
        for each in statements(body):
            shadowed, evaluated = self.reads(each) if isinstance(each, Site) else (each.exprs, [])
            yield from evaluated
            if isinstance(each, Declare):
                yield from each.shape
            elif each.bodies:
                yield from each.exprs
            for part in (part for expr in shadowed for part in expr.walk()):
                yield from part.args[1:] if part.kind == "index" or part.text in CUTS else ()

    def step(self, statement: Statement) -> None:
        try:
            if isinstance(statement, Site):
                self.visit(statement)
            elif isinstance(statement, Declare | Assign):
                self._assign(statement)
            elif statement not in self._uncertain:
                super().step(statement)
            elif not isinstance(statement, If) or any(exits((statement,))):
                raise CannotRun("how often this loop runs depends on the parameters")
            else:
                self.either(statement)
        except CannotRun as reason:
            raise unreadable(statement.place, f"{reason}, which it needs to follow the data.") from None
        except (IndexError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
            raise unreadable(statement.place, "with these data, an index or a size does not fit.") from None

    def _assign(self, statement: Declare | Assign) -> None:
        variable = statement.assigns[0]
        if variable in self._computed:
            super().step(statement)
        elif isinstance(statement, Declare):
            self.values[variable] = np.broadcast_to(np.nan, self.shape(statement))
        if variable in self.followed:
            if isinstance(statement, Declare):
                self.shadows[variable] = self.blank(variable)
            if statement.value:
                self.assign_shadow(statement)

    def assign_shadow(self, statement: Declare | Assign) -> None:
        self.store(self.shadows, statement.target, self.shadow(statement.value))
