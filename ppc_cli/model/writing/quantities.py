"""A program, with generated quantities that draw from its likelihood. No other block changes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ppc_cli.model.description import Masking
from ppc_cli.model.reading.facts import unreadable
from ppc_cli.model.reading.layout import Store, unit_rank
from ppc_cli.model.reading.likelihood import Likelihood
from ppc_cli.model.reading.normalise import Boundary
from ppc_cli.model.reading.observations import Observed
from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.terms import ONE, Score, Site, product, total
from ppc_cli.model.stan.flow import sliced, subscripts
from ppc_cli.model.stan.printer import Verbatim, braced, indented, lines_of, show
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Assign,
    Body,
    Braces,
    Declare,
    Expr,
    For,
    Namer,
    Statement,
    Tree,
    assigned,
    call,
    index,
    literal,
    name,
    op,
    rewritten,
    shifted,
    statements,
)
from ppc_cli.model.writing.by_hand import HandDrawer
from ppc_cli.model.writing.draws import Drawer
from ppc_cli.model.writing.residuals import Placer

_START, _END = "// From here, added by ppc.", "// To here, added by ppc."


@dataclass(frozen=True)
class Additions:
    source: str  # of the whole program
    replicates: tuple[str, ...]  # the variable of each store
    log_lik: str | None
    switch: str | None  # an input that must be 1 for the variables below to be filled
    pits: tuple[str, ...]  # for each store, each value's place in its distribution; "" where there is none
    zero_chances: tuple[str, ...]  # likewise
    masking: Masking | None = None


# "plain" adds the replicates and `log_lik`, and "detailed" residuals behind a switch too. With "twins", the program has
# replicates of its own, so everything is behind the switch.
Mode = Literal["plain", "detailed", "twins"]
AddedLines = dict[str, list[str]]  # what is added at the start of each block


def without_additions(source: str) -> str:
    return re.sub(rf"\n *{re.escape(_START)}\n.*?{re.escape(_END)}\n", "", source, flags=re.DOTALL)


class Writer:
    def __init__(self, likelihood: Likelihood, stores: Sequence[Store], observed: Observed, mode: Mode) -> None:
        is_switched = self.is_switched = mode == "twins"
        self.likelihood, self.facts, self.stores, self.observed = likelihood, likelihood.facts, stores, observed
        tree = self.tree = self.facts.tree
        generated = {getattr(each, "name", "") for each in statements(tree.block("generated quantities"))}
        in_scope = {getattr(each, "name", "") for each in statements(likelihood.body)} | generated
        in_scope |= {*tree.declared(*tree.blocks.keys() - {"model"}), *(each.name for each in tree.functions)}
        exported = Namer(in_scope)
        suffix = "twin" if is_switched else "rep"
        self.replicates = {store: exported(f"{store.stem}_{suffix}") for store in stores}
        self.log_lik = exported("log_lik")
        self.switch = exported("with_details") if mode != "plain" else None
        scalar = [
            each for each in stores if self.switch and not any(unit_rank(self.facts, site) for site in each.sites)
        ]
        self.pits = {store: exported(f"{store.stem}_pit") for store in scalar}
        self.zero_chances = {store: exported(f"{store.stem}_zero_chance") for store in scalar if _may_have_zeros(store)}
        self.is_log_lik_kept = not is_switched and "log_lik" not in tree.declared(
            "transformed parameters", "generated quantities"
        )
        self.namer = Namer({*self.facts.namer.taken, *exported.taken})
        self.drawer = Drawer(
            self.facts, self.namer, [each.name for each in observed.outcomes if each.values.max() > np.pi]
        )
        self.hand = HandDrawer(self.drawer)
        self.placer = Placer(self.hand, self._draw)
        self.extents = dict(zip(stores, observed.extents))
        self.counters = {
            (store, kind): self.namer(f"{store.stem}_{kind}")
            for store in stores
            for kind, is_listed in (("drawn", not store.like), ("scored", not store.is_pointwise))
            if is_listed
        }
        self.locals: list[Statement] = [Declare(each, "int", value=literal(0)) for each in self.counters.values()]

    def lines(self) -> AddedLines:
        exported = [self._declaration(store) for store in self.stores]
        self.facts.types.add(exported)
        exported += self._details()
        size = total([self._units(store) for store in self.stores])
        log_lik = Declare(self.log_lik, "vector", sizes=(size,), value=call("rep_vector", literal(0), size))
        body = self._body()
        (exported if self.is_log_lik_kept else self.locals).append(log_lik)
        inside = braced(f"if ({self.switch})" if self.is_switched else "", lines_of([*self.locals, *body]))
        return {
            "functions": "\n".join(self.drawer.helpers.values()).strip().splitlines(),
            "data": [f"int<lower=0, upper=1> {self.switch};"] if self.switch else [],
            "model": [],
            "generated quantities": [*lines_of(exported), *inside],
        }

    def additions(self) -> Additions:
        log_lik_name = self.log_lik if self.is_log_lik_kept else None
        return Additions(
            source=_spliced(self.tree, self.lines()),
            replicates=tuple(self.replicates.values()),
            log_lik=log_lik_name,
            switch=self.switch,
            pits=tuple(self.pits.get(store, "") for store in self.stores),
            zero_chances=tuple(self.zero_chances.get(store, "") for store in self.stores),
        )

    def _details(self) -> Iterator[Declare]:
        for store, title in (*self.pits.items(), *self.zero_chances.items()):
            size = (
                self._units(store)
                if store.like
                else self._size(store, self.extents[store].replicates, is_weighted=True)
            )
            yield Declare(title, "vector", sizes=(product(name(self.switch or ""), size),))

    def _placing(self, site: Site, store: Store, position: Expr) -> Body:
        if store not in self.pits:
            return ()
        pit, zero = (
            show(index(name(each[store]), position)) if store in each else None
            for each in (self.pits, self.zero_chances)
        )
        lines = self.placer.lines(site, pit or "", zero)
        return (Verbatim(tuple(lines if self.is_switched else braced(f"if ({self.switch})", lines[1:-1]))),)

    def _declaration(self, store: Store) -> Declare:
        title, kind = self.replicates[store], "int" if store.is_discrete else "real"
        if store.like is None:
            declared = Declare(title, kind, (self._size(store, self.extents[store].replicates, is_weighted=True),))
        else:
            base = kind if store.like.base in ("int", "real") else store.like.plain_base
            declared = replace(store.like.as_local(), name=title, base=base, value=ABSENT)
        if not (self.switch and self.is_switched and declared.shape):
            return declared
        first, *rest = declared.shape
        shape = (product(name(self.switch), first), *rest)
        return replace(declared, dims=shape[: len(declared.dims)], sizes=shape[len(declared.dims) :])

    def _units(self, store: Store) -> Expr:
        if store.like and store.is_pointwise:
            return product(*store.like.shape)
        return self._size(store, self.extents[store].units, is_weighted=False)

    def _size(self, store: Store, size: int, *, is_weighted: bool) -> Expr:
        """In terms of the data where that is plain, so that other data need no new build."""
        values, fixed = self.observed.values, self.facts.fixed
        for site in store.sites:
            for variable in (site.weight.root, site.path.root):
                if variable in fixed and variable in values:
                    held, whole = np.asarray(values[variable]), name(variable)
                    is_int = fixed[variable].base == "int"
                    if held.ndim == 1 and variable == site.weight.root and is_weighted and held.sum() == size:
                        return call("sum", whole) if is_int else call("to_int", call("sum", whole))
                    if not held.ndim and is_int and is_weighted and held == size:
                        return whole
                    if held.ndim and len(held) == size:
                        return fixed[variable].shape[0]
        return literal(size)

    def _body(self) -> Body:
        body = self.likelihood.body
        boundary = next((i for i, each in enumerate(body) if isinstance(each, Boundary)), 0)
        reruns = not boundary and not isinstance(body[0], Boundary)
        reruns = reruns or any(isinstance(each, Site) for each in statements(body[:boundary]))
        kept = sliced(body if reruns else body[boundary:], needs_of)
        written = self.with_sites(kept)
        return self.apart_from_derived(written, kept) if reruns else written

    def with_sites(self, body: Body) -> Body:
        stores = {site: store for store in self.stores for site in store.sites}
        return rewritten(body, lambda each: self._site(each, stores[each]) if isinstance(each, Site) else [each])

    def apart_from_derived(self, written: Body, kept: Body) -> Body:
        """The transformed parameters are worked out again, under other names."""
        text = "\n".join(lines_of(written))
        for variable in sorted(assigned(kept) & self.tree.declared("transformed parameters").keys()):
            text = re.sub(rf"\b{variable}\b(?!\()", self.namer(variable), text)
        return (Verbatim(tuple(text.splitlines())),)

    def _site(self, site: Site, store: Store) -> Body:
        if isinstance(site, Region):
            return self.unit(site, store)
        assert isinstance(site, Score)
        before, loop, unit = self.drawer.units(site, site.distribution.rank)
        inner = self.unit(unit, store)
        written = (*before, replace(loop, body=inner)) if loop else inner
        return (Braces(written),) if any(isinstance(each, Declare) for each in written) else written

    def unit(self, site: Site, store: Store) -> Body:
        """For one observation: its draws, and then its log likelihood."""
        slot, counting = self.slot(site, store)
        if isinstance(site, Score):
            scoring: Body = (Assign(slot, site.log_probability),)
        else:
            assert isinstance(site, Region)
            scoring = self.hand.adding(site.steps, show(slot))
        if site.weight != ONE:
            weighted = op("?", op("==", site.weight, literal(0)), literal(0), op("*", site.weight, slot))
            scoring = (*scoring, Assign(slot, weighted))
        return (*self._draws(site, store), *counting, *scoring)

    def _draws(self, site: Site, store: Store) -> Body:
        replicate = name(self.replicates[store])
        if store.like:
            drawing = self._draw(site, self._within(site.path, store))
            return (*drawing, *self._placing(site, store, _flat_position(site, store.like)))
        rank, counter = unit_rank(self.facts, site), name(self.counters[store, "drawn"])
        if rank > 1:
            raise unreadable(
                site.place, "a matrix can be replicated only where it is a variable of the data, with no weight."
            )
        count, slot = Assign(counter, ONE, "+="), index(replicate, counter)
        if rank:
            held, position = self.drawer.local("draw", site.path, as_real=not store.is_discrete), self.namer("k")
            copying = For(
                position,
                ONE,
                call("size", name(held.name)),
                (count, Assign(slot, index(name(held.name), name(position)))),
            )
            once: Body = (held, *self._draw(site, name(held.name)), copying)
        else:
            once = (count, *self._draw(site, slot), *self._placing(site, store, counter))
        if site.weight == ONE:
            return once
        times = site.weight if self.facts.types.of(site.weight).base == "int" else call("to_int", site.weight)
        return (For(self.namer("copy"), ONE, times, once),)

    def _within(self, path: Expr, store: Store) -> Expr:
        """The same entries of the replicate, whose subscripts may still use the data."""
        if path == name(store.stem):
            return name(self.replicates[store])
        return path._replace(args=(self._within(path.args[0], store), *path.args[1:]))

    def _draw(self, site: Site, into: Expr) -> Body:
        if isinstance(site, Score):
            return self.drawer.draw(site, into)
        assert isinstance(site, Region)
        largest = ""
        if site.is_discrete and not site.last and not self.facts.types.of(site.path).rank:
            source = min(self.facts.origins(site.path))
            every = (
                call("max", call("to_array_1d", name(source))) if self.facts.declared[source].shape else name(source)
            )
            largest = self.namer("largest")
            capped = call("min", every, literal(10**6))
            self.locals.append(Declare(largest, "int", value=shifted(op("*", literal(100), capped), 1000)))
        return (Verbatim(tuple(self.hand.draw(site, into, largest))),)

    def slot(self, site: Site, store: Store) -> tuple[Expr, Body]:
        """The observation's entry of `log_lik`, and what must run before that is used."""
        before = [self._units(each) for each in self.stores[: self.stores.index(store)]]
        if not (store.like and store.is_pointwise):
            counter = name(self.counters[store, "scored"])
            return index(name(self.log_lik), total([*before, counter])), (Assign(counter, ONE, "+="),)
        return index(name(self.log_lik), total([*before, _flat_position(site, store.like)])), ()


def _flat_position(site: Site, variable: Declare) -> Expr:
    """The first index runs fastest, as it does in Stan's output."""
    steps = [
        product(shifted(each, -1), *variable.shape[:axis]) if axis else each
        for axis, each in enumerate(subscripts(site.path))
    ]
    return total(steps or [ONE])


def _may_have_zeros(store: Store) -> bool:
    """Whether it holds counts, and not categories or 0 and 1."""
    laws = [each.distribution for each in store.sites if isinstance(each, Score)]
    return store.is_discrete and not any(each.low == "1" or each.high == "1" for each in laws)


def needs_of(statement: Statement) -> list[Expr] | None:
    if isinstance(statement, Region):
        return [*statement.exprs, *(expr for each in statements(statement.steps) for expr in each.exprs)]
    return statement.exprs if isinstance(statement, Site) else None


def _spliced(tree: Tree, added: Mapping[str, list[str]]) -> str:
    source = tree.source.rstrip() + "\n"
    order = ["functions", "data", "transformed data", "parameters", "transformed parameters", "model"]
    for block, lines in reversed(list(added.items())):
        if not lines:
            continue
        if block in tree.spans:
            at, text = tree.spans[block].inside, indented([_START, *lines, _END], 1)
            if block == "model":
                # Its lines open a branch, in which the user's own stand.
                source = f"{source[: tree.spans[block].end]}\n}}{source[tree.spans[block].end :]}"
        else:
            later = (
                [tree.spans[each].start for each in order[order.index(block) :] if each in tree.spans]
                if block in order
                else []
            )
            at, text = min(later, default=len(source)), indented([_START, *braced(block, lines), _END], 0)
        source = f"{source[:at]}\n{text}{source[at:]}"
    return source
