"""A program whose likelihood can leave observations out, and which reports its log prior and log likelihood.

The model block gets a second branch. A plain fit runs the user's own.
"""

from collections.abc import Sequence
from dataclasses import replace

from ppc_cli.model.description import LOG_PRIOR, MASK, TOTAL_LOG_LIK, Masking
from ppc_cli.model.reading import priors
from ppc_cli.model.reading.facts import unreadable
from ppc_cli.model.reading.layout import Store
from ppc_cli.model.reading.likelihood import Likelihood
from ppc_cli.model.reading.normalise import Boundary
from ppc_cli.model.reading.observations import Observed
from ppc_cli.model.reading.regions import Region
from ppc_cli.model.reading.terms import ONE, Score, Site, product, terms_of, total
from ppc_cli.model.stan.flow import sliced
from ppc_cli.model.stan.parser import TRUNCATED
from ppc_cli.model.stan.printer import Verbatim, braced, lines_of, show
from ppc_cli.model.stan.syntax import (
    Add,
    Assign,
    Body,
    Braces,
    Command,
    Declare,
    Expr,
    If,
    Statement,
    call,
    index,
    literal,
    name,
    op,
    parts,
    rewritten,
    split_suffix,
    statements,
)
from ppc_cli.model.writing.quantities import AddedLines, Additions, Mode, Writer, needs_of


class MaskingWriter(Writer):
    def __init__(self, likelihood: Likelihood, stores: Sequence[Store], observed: Observed, mode: Mode) -> None:
        super().__init__(likelihood, stores, observed, mode)
        _refuse_hidden(likelihood)
        wishes = ("mask_size", MASK, LOG_PRIOR, TOTAL_LOG_LIK, "unit_log_lik", "unit_lp")
        self._size_input, self._mask, self._log_prior, self._total, self._by_unit, self._lp = map(self.namer, wishes)
        self._block = ""  # that is being written, once the replicates are
        # The transformed parameters add these themselves.
        own = statements(self.tree.block("transformed parameters"))
        self._added = {each.place for each in own if isinstance(each, Add)}

    def additions(self) -> Additions:
        masking = Masking(
            mask=self._mask,
            size=sum(each.units for each in self.observed.extents),
            size_input=self._size_input,
            log_lik=self._by_unit,
            log_prior=self._log_prior,
            total_log_lik=self._total,
            improper=tuple(priors.improper(self.likelihood)),
            leak=priors.leak(self.likelihood),
        )
        return replace(super().additions(), masking=masking)

    def lines(self) -> AddedLines:
        lines, size = super().lines(), self._size_input
        lines["data"] += [f"int {size};", f"array[{size}] int {self._mask};"]
        lines["model"] = [f"if ({size}) {{", *self._density("model"), "} else {"]
        lines["generated quantities"] += [
            f"real {self._log_prior} = 0;",
            f"real {self._total} = 0;",
            f"vector[{size}] {self._by_unit} = rep_vector(0, {size});",
            *braced("", self._density("generated quantities")),
        ]
        return lines

    def _density(self, block: str) -> list[str]:
        self._block = block
        body = rewritten(self.likelihood.body, lambda each: [*self._priors_of(each), *self._kept(each)])
        boundary = next((i for i, each in enumerate(body) if isinstance(each, Boundary)), len(body))
        reruns = any(isinstance(each, Site | Add) for each in statements(body[:boundary]))
        kept = sliced(body if reruns else body[boundary:], self._needs)
        written = rewritten(self.with_sites(kept), lambda each: [self._written(each)])
        counters = [each for (_, kind), each in self.counters.items() if kind == "scored"]
        start = [Declare(self._lp, "real"), *(Declare(each, "int", value=literal(0)) for each in counters)]
        return list(lines_of([*start, *(self.apart_from_derived(written, kept) if reruns else written)]))

    def _priors_of(self, statement: Statement) -> Body:
        own = rewritten(statement.priors, self._kept) if isinstance(statement, Region) else ()
        return (Braces(own),) if own else ()

    def _kept(self, statement: Statement) -> list[Statement]:
        if not isinstance(statement, Add):
            return [statement]
        terms = [each for each in terms_of(self.facts, statement) if self.facts.parameters_in(each.value)]
        if self._block != "model":
            terms = [each for each in terms if priors.is_top_level(self.likelihood, each)]
            return [replace(statement, value=total([each.value for each in terms]))] if terms else []
        return [] if statement.place in self._added or statement.value.number == 0 else [statement]

    def _needs(self, statement: Statement) -> list[Expr] | None:
        if isinstance(statement, Add):
            return statement.exprs
        is_call = isinstance(statement, Command) and statement.keyword == "call" and statement.value.text != "print"
        return statement.exprs if is_call and self._block == "model" else needs_of(statement)

    def _written(self, statement: Statement) -> Statement:
        if not isinstance(statement, Add):
            return statement
        value = statement.value
        is_truncated = (value.kind, value.text) == ("op", TRUNCATED)
        if self._block != "model":
            # A top-level prior's normaliser is a constant.
            return Assign(name(self._log_prior), value.args[0] if is_truncated else value, "+=")
        if not is_truncated:
            return Assign(name("target"), value, "+=")
        density, low, high = value.args
        law = f"{split_suffix(density.text)[0]}({', '.join(map(show, density.args[1:]))})"
        return Verbatim((f"{show(density.args[0])} ~ {law} T[{show(low)}, {show(high)}];",))

    def unit(self, site: Site, store: Store) -> Body:
        if not self._block:
            return super().unit(site, store)
        slot, counting = self.slot(site, store)
        position, lp = slot.args[1], name(self._lp)
        shared: Body = ()
        if isinstance(site, Score):
            scoring: Body = (Assign(lp, product(site.weight, site.log_probability)),)
        else:
            assert isinstance(site, Region)
            shared, steps = self._apart(site)
            weighting = (Assign(lp, site.weight, "*="),) if site.weight != ONE else ()
            scoring = (Assign(lp, literal(0)), *self.hand.adding(steps, self._lp), *weighting)
        if self._block == "model":
            # A term that is left out must not even be worked out: were it infinite, the gradient would be NaN.
            adding: Body = (If(index(name(self._mask), position), (*scoring, Assign(name("target"), lp, "+="))),)
        else:
            keeping = If(name(self._size_input), (Assign(index(name(self._by_unit), position), lp),))
            adding = (*scoring, Assign(name(self._total), lp, "+="), keeping)
        if site.weight != ONE:
            adding = (If(op("!=", site.weight, literal(0)), adding),)
        if self._block == "model" and isinstance(site, Score) and site.path.root in self.facts.parameters:
            # A censored value that is a parameter has been integrated out, and needs some density to stay finite.
            adding = (*adding, Assign(name("target"), op("-", call("abs", op("-", site.path, site.limit))), "+="))
        return (*counting, *shared, *adding)

    def _apart(self, region: Region) -> tuple[Body, Body]:
        """The steps that other statements need too; and all the steps, to be run after those."""
        others = (each for each in statements(self.likelihood.body) if each is not region)
        read = {variable for each in others for expr in needs_of(each) or each.exprs for variable in expr.names}
        shared = sliced(region.steps, lambda _: None, read)
        declared = {each.name for each in shared if isinstance(each, Declare)}
        again = (
            (Assign(each.target, each.value) if each.value else None)
            if isinstance(each, Declare) and each.name in declared
            else each
            for each in region.steps
        )
        return shared, tuple(filter(None, again))


def _refuse_hidden(likelihood: Likelihood) -> None:
    for each in statements(likelihood.facts.tree.block("transformed parameters")):
        for part in parts([each]):
            if part.kind == "call" and part.text.endswith(("_lp", "_jacobian")):
                raise unreadable(each.place, f"`{part.text}` adds to the target. Call it in the model block.")
