"""Where an outcome's distribution depends on other observed values: the proof that those all come earlier.

Only then is the density a product of one distribution for each value, from which a replicate can be drawn.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial, reduce
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from ppc_cli.expr import Array
from ppc_cli.model.reading.facts import Unreadable, moved, unreadable
from ppc_cli.model.reading.follower import Follower
from ppc_cli.model.reading.layout import unit_rank
from ppc_cli.model.reading.likelihood import Likelihood
from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.sites import Mask, tests_around
from ppc_cli.model.reading.terms import INVERSES, ONE, Score, Site
from ppc_cli.model.reading.trace import Trace
from ppc_cli.model.stan.flow import ELEMENTS, controls, in_context, subscripts
from ppc_cli.model.stan.machine import pick
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Assign,
    Declare,
    Expr,
    If,
    Statement,
    assigned,
    introduced,
    name,
    statements,
)
from ppc_cli.model.stan.types import Types

_ELEMENTWISE = {*INVERSES, "exp", "expm1", "log1m", "inv_logit", "Phi", "square", "abs", "inv", "tanh", "pow", "fma"}
_NEVER = -1.0


def conditions_of(likelihood: Likelihood) -> dict[Site, list[Expr]]:
    """All that each site's distribution depends on, the tests that lead to it included."""
    return {
        site: [_but_for_total(likelihood, site, each) for each in site.given] + tests_around(around)
        for site, around in in_context(likelihood.body)
        if isinstance(site, Site)
    }


def _but_for_total(likelihood: Likelihood, site: Site, expr: Expr) -> Expr:
    """Trials may be given as successes + failures. The replicates keep that total."""
    if not isinstance(site, Score) or expr != dict(zip(site.distribution.parameters, site.args)).get("N"):
        return expr
    if expr.root and subscripts(expr) == subscripts(site.path) and _is_row_by_row(likelihood, expr.root):
        return ABSENT
    return expr.swap({site.path: ONE})


def _is_row_by_row(likelihood: Likelihood, variable: str) -> bool:
    """Whether it is computed, each entry from the same entries of other variables."""
    everything = statements(likelihood.facts.setup + likelihood.body)
    changes = [each for each in everything if isinstance(each, Declare | Assign) and variable in each.assigns]
    return bool(changes) and all(
        subscripts(part) == subscripts(each.target)
        for each in changes
        for part in each.value.walk()
        if part.kind == "index"
    )


def outcomes_behind(likelihood: Likelihood, site: Site, exprs: list[Expr]) -> set[str]:
    flow, inner = likelihood.facts.flow, site.assigns
    reached = flow.reach(exprs, stop={*inner, *likelihood.sources})
    return reached & likelihood.sources


def prove_order(likelihood: Likelihood, data: Mapping[str, Any], traced: Trace) -> dict[str, Array]:
    """Returns the sources that depend on their own past, each with the moment at which its entries come."""
    facts, depends = likelihood.facts, conditions_of(likelihood)
    graph: dict[str, set[str]] = {}
    for site, exprs in depends.items():
        for source in facts.origins(site.path) & likelihood.sources:
            graph.setdefault(source, set()).update(outcomes_behind(likelihood, site, exprs))
            _refuse_raw(likelihood, site, source, exprs)
    if _sorted(graph) is not None:
        return {}
    # A series that depends only on its own past can come whole before the outcomes that depend on it.
    turns = _sorted({source: behind - {source} for source, behind in graph.items()}) or []
    refusals = []
    for times in _orders(traced, turns):
        try:
            _Clock(likelihood, data, depends, times).follow()
            return {source: times[source] for source, behind in graph.items() if behind}
        except Unreadable as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _sorted(graph: Mapping[str, set[str]]) -> list[str] | None:
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError:
        return None


def _refuse_raw(likelihood: Likelihood, site: Site, source: str, exprs: list[Expr]) -> None:
    """A change may be modelled given its start, but not given both its start and its end."""
    facts = likelihood.facts
    made_from = {each for each in facts.inputs_in(name(source)) - {source} if facts.inputs[each].shape}
    if made_from and made_from <= facts.flow.reach(exprs, stop={source, *site.assigns}):
        raise unreadable(
            site.place,
            f"the distribution of `{source}` depends on `{min(made_from)}`, which `{source}` is made from. "
            f"Write its past values in terms of `{source}`.",
        )


def _orders(traced: Trace, turns: list[str]) -> Iterator[dict[str, Array]]:
    """Each source's entries, numbered in the order that they are scored; then along the first axis, and the last."""
    shapes = [np.shape(traced.values[source]) for source in traced.sources]
    lengths = np.array([(*shape, 1)[0] for shape in shapes] + [1])[traced.source]
    strides = np.array([np.prod(shape[:-1], dtype=int) for shape in shapes] + [1])[traced.source]
    turn = np.array([turns.index(source) if source in turns else 0 for source in traced.sources] + [0])[traced.source]
    for time in (0, traced.entry % lengths, traced.entry // strides, -traced.entry):
        moments = np.unique(time * (traced.unit.max() + 1) + traced.unit, return_inverse=True)[1]
        moments = moments + turn * len(moments)
        times = {}
        for number, (source, shape) in enumerate(zip(traced.sources, shapes)):
            flat, own = np.full(np.prod(shape, dtype=int), _NEVER), (traced.source == number) & (traced.weight > 0)
            flat[traced.entry[own]] = moments[own]
            times[source] = flat.reshape(shape, order="F")
        yield times


class _Clock(Follower):
    """An entry's shadow is the time of the latest observation that it depends on."""

    def __init__(
        self,
        likelihood: Likelihood,
        data: Mapping[str, Any],
        depends: Mapping[Site, list[Expr]],
        times: Mapping[str, Array],
    ) -> None:
        facts = likelihood.facts
        tainted = [each for each in facts.declared if facts.flow.reach([name(each)]) & likelihood.sources]
        super().__init__(likelihood, data, tainted)
        self._times = times
        self._is_tainted: dict[Expr, bool] = {}
        self._depends = {site: self._outermost(site, exprs) for site, exprs in depends.items()}
        self._tests = {each: tests_around(around) for each, around in in_context(facts.setup + likelihood.body)}
        self._masks = {each.condition for each in statements(likelihood.body) if isinstance(each, Mask)}
        self._is_either = False
        # Loops ask the same of one statement many times.
        self._picks, self._controls = cache(self._find_picks), cache(self._find_controls)
        self._scalar = cache(self._compile_scalar)

    def _outermost(self, site: Site, exprs: list[Expr]) -> list[Expr]:
        """For a region, only what it reads from outside, each as narrowly as its own variables allow."""
        if not isinstance(site, Region):
            return exprs
        inner = {*site.assigns, *introduced(site.steps)}

        def outside(expr: Expr) -> Iterator[Expr]:
            if expr.names & inner or expr.kind == "slice" or ABSENT in expr.walk():
                for arg in expr.args:
                    yield from outside(arg)
            elif self._taints(expr):
                yield expr

        return [found for expr in exprs for found in outside(expr)]

    def _taints(self, expr: Expr) -> bool:
        if expr not in self._is_tainted:
            used = self.facts.flow.uses(expr)
            self._is_tainted[expr] = any(how in ELEMENTS and each in self.followed for each, how in used)
        return self._is_tainted[expr]

    def reads(self, site: Site) -> tuple[list[Expr], list[Expr]]:
        return [site.path, *filter(self._taints, self._depends[site])], [site.weight]

    def blank(self, variable: str) -> Any:
        return self._times[variable] if variable in self._times else np.full(np.shape(self.values[variable]), _NEVER)

    def assign_shadow(self, statement: Declare | Assign) -> None:
        target = statement.target
        if target.root in self._times:
            return
        kept = [target] if isinstance(statement, Assign) and (statement.operator != "=" or self._is_either) else []
        times = [
            *map(self.shadow, [statement.value, *kept]),
            *(np.max(self.shadow(each), initial=_NEVER) for each in self._picks(statement)),
        ]
        self.store(self.shadows, target, reduce(np.maximum, times))

    def _find_picks(self, statement: Declare | Assign) -> list[Expr]:
        return list(filter(self._taints, [*subscripts(statement.target), *self._tests.get(statement, ())]))

    def _find_controls(self, statement: Statement) -> list[Expr]:
        return [each for each in controls(statement) if each in statement.exprs and each not in self._masks]

    def step(self, statement: Statement) -> None:
        tests = self._controls(statement)
        time = _latest([self.shadow(each) for each in tests]) if tests else _NEVER
        super().step(statement)
        if time != _NEVER:
            self._mark_all_targets(statement, time)

    def _mark_all_targets(self, control: Statement, time: float) -> None:
        """An entry that a test leaves as it was depends on that test too."""
        inner = introduced([control])
        changing = inner | assigned([control])
        for each in statements([control]):
            variable = each.target.root if isinstance(each, Assign) else None
            if not isinstance(each, Assign) or variable not in self.shadows or variable in {*inner, *self._times}:
                continue
            is_fixed = not any(subscript.names & changing for subscript in subscripts(each.target))
            target = each.target if is_fixed else name(variable)
            with suppress(IndexError):  # the test may be there to keep the subscripts in range
                self.store(self.shadows, target, np.maximum(self.shadow(target), time))

    def either(self, branches: If) -> None:
        outer, self._is_either = self._is_either, True
        for body in branches.bodies:
            self.run(body)
        self._is_either = outer

    def _compile_scalar(self, expr: Expr) -> Callable[[], Any] | None:
        """The shadow of a name or of arithmetic on single entries, without NumPy's overhead. None for the rest."""
        if not self._taints(expr):
            return lambda: _NEVER
        if expr.kind == "name":
            return lambda: self.shadows[expr.text]
        if self.types.of(expr).rank:
            return None
        if expr.kind == "index" and expr.args[0].kind == "name" and not any(map(self._taints, expr.args[1:])):
            variable, at = expr.args[0].text, self.subscripts(expr)
            return lambda: self.shadows[variable][tuple(at(self.values))]
        if moved(expr) is not None or any(self.types.of(arg).rank for arg in expr.args):
            return None
        parts = [self._scalar(arg) or partial(self.shadow, arg) for arg in expr.args if self._taints(arg)]
        return parts[0] if len(parts) == 1 else lambda: max([part() for part in parts], default=_NEVER)

    def shadow(self, expr: Expr) -> Any:
        """With the shape of the value, or one number for all its entries."""
        if quick := self._scalar(expr):
            return quick()
        times = [self.shadow(arg) for arg in expr.args]
        ranks = [self.types.of(arg).rank for arg in expr.args]
        carried = len(moved(expr) or ())
        if carried and all(np.ndim(time) == rank for time, rank in zip(times[:carried], ranks)):
            if expr.kind == "index":
                own = pick(times[0], self.subscripts(expr)(self.values))
            else:
                own = self.function(expr)(*times[:carried], *map(self.value, expr.args[carried:]))
            return np.maximum(own, _latest(times[carried:]))
        is_product = expr.text in ("*", "/", "\\") and all(ranks)
        is_by_entry = not is_product and expr.text != "'" if expr.kind == "op" else expr.text in _ELEMENTWISE
        if is_by_entry:
            return reduce(np.maximum, times)
        if expr.text == "*" and ranks == [2, 1] and np.ndim(times[0]):
            return np.maximum(times[0].max(axis=1, initial=_NEVER), _latest(times[1:]))
        if expr.text == "cumulative_sum" and np.ndim(times[0]):
            return np.maximum.accumulate(times[0])
        return _latest(times)

    def visit(self, site: Site) -> None:
        own = self.shadow(site.path)
        if isinstance(site, Score) and isinstance(own, float):
            times = [self.shadow(expr) for expr in self._depends[site]]
            if all(isinstance(time, float) and time < own for time in times):
                return
        own = np.asarray(own)
        units = own.shape[: own.ndim - unit_rank(self.facts, site)]
        first = np.where(own == _NEVER, np.inf, own).reshape(*units, -1 if own.size else 0).min(axis=-1, initial=np.inf)
        per_unit = _per_unit(self.types, site)
        for expr in self._depends[site] if self.value(site.weight) else ():
            time = self.shadow(expr)
            if units and expr in per_unit and np.shape(time)[:1] == units:
                time = time.reshape(*units, -1 if time.size else 0).max(axis=-1, initial=_NEVER)
            else:
                time = _latest([time])
            if (time >= first).any():
                source = min(outcomes_behind(self.likelihood, site, [expr]), default=site.path.root)
                raise unreadable(
                    site.place,
                    f"the distribution of a value depends on `{source}` itself, and not only on its earlier values, so "
                    "there is no one distribution to draw it from.",
                )
        if isinstance(site, Region):
            for variable in self.followed.intersection(site.assigns) & self.shadows.keys():
                held = self.shadows[variable]
                self.shadows[variable] = np.full(np.shape(held), _latest([own, held]))


def _per_unit(types: Types, site: Site) -> list[Expr]:
    """The arguments that have an entry for each observation."""
    if not isinstance(site, Score):
        return []
    ranks = site.distribution.parameters.values()
    shared = [arg for arg, rank in zip(site.args, ranks) if types.of(arg).rank <= rank]
    return [each for each in site.given if each not in shared]


def _latest(times: list[Any]) -> float:
    return max((np.max(time, initial=_NEVER) if np.ndim(time) else time for time in times), default=_NEVER)
