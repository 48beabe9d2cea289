"""Formulas and the types of their columns → inputs, each an expression of the language, and the predictors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ppc_cli.data.binding import column_names
from ppc_cli.data.names import DataNames
from ppc_cli.errors import InputError, listing
from ppc_cli.expr import Call, Node, Value, describe_shape
from ppc_cli.expr.functions.levels import Levels
from ppc_cli.expr.syntax import Literal
from ppc_cli.model.library.families import Extra
from ppc_cli.model.library.formula import Formula, Product, Terms, call
from ppc_cli.model.library.regression import INTERCEPT, Effects, Predictor
from ppc_cli.model.library.request import ROWS, TRIALS, Request, outcome_line
from ppc_cli.model.stan.syntax import Namer

_USUAL_K = 10


@dataclass(frozen=True)
class Slot:
    """One input."""

    line: str  # its declaration in Stan
    node: Node | None = None  # None for a size


class Design:
    def __init__(self, request: Request, names: DataNames) -> None:
        self.family, self.names = request.family, names
        self.slots = {"N": Slot(ROWS)}
        self.products: dict[str, list[Product]] = {}  # of each matrix of predictors
        self._namer = Namer(())
        first, *others = request.formulas
        self._response(first)
        self.predictors = [self._predictor(first.terms, None)]
        self.predictors += [self._predictor(each.terms, self.family.extra(each.parameter or "")) for each in others]

    def _value(self, node: Node) -> Value:
        value = self.names.compile(node).constant
        if value.shape[:1] != (len(self.names.table),):
            raise InputError(f"`{node.text}` has {describe_shape(value.shape)}, and not one for each row.")
        return value

    def _is_factor(self, node: Node) -> bool:
        value = self._value(node)
        return value.is_text or value.logical or bool(value.levels) or self.names.compile(node).bare.calls("cut")

    def _response(self, formula: Formula) -> None:
        said, family = formula.response(), self.family
        if ("trials" in said) != (family.support == "successes"):
            raise InputError(
                f"only `binomial` and `beta_binomial` have trials, and `model` is `{family.name}`."
                if "trials" in said
                else f"`{family.name}` needs the number of trials: write {said['y'].text} | trials(COLUMN) ~ ..."
            )
        if "trials" in said:
            self.slots["trials"] = Slot(TRIALS, said["trials"])
        self.slots["y"] = Slot(outcome_line(family), self._outcome(said["y"]))
        if "cens" in said:
            if family.has_categories or family.support == "binary":
                raise InputError(f"a category cannot be censored, so `{family.name}` takes no cens().")
            self._value(said["cens"])
            self.slots["censored"] = Slot(
                "array[N] int<lower=0, upper=1> censored;  // 1 where y is a lower bound", said["cens"]
            )
        if "se" in said:
            if not family.has_errors:
                raise InputError(f"se() is for `linear` and `student_t`, and `model` is `{family.name}`.")
            self.slots["se"] = Slot("vector<lower=0>[N] se;  // each row's known sd", said["se"])
        elif family.name == "linear_known_sigma":
            raise InputError(f"`{family.name}` needs the sd: write {said['y'].text} | se(NUMBER) ~ ...")

    def _outcome(self, node: Node) -> Node:
        """Labels become Stan's numbers."""
        value, support = self._value(node), self.family.support
        if support == "binary" and self._is_factor(node) and not value.logical:
            levels = list((self.names.compile(call("index", node)).constant.labels or {}).values())
            if len(levels) != 2:
                raise InputError(
                    f'`{node.text}` has the levels {listing(levels)}. Pick one, as in {node.text} == "{levels[0]}".'
                )
            self.names.table.notes.append(
                f"`{node.text}` counts as 1 where it is {levels[1]}, and as 0 where it is {levels[0]}."
            )
            return call("-", call("index", node), Literal(1, "1"))
        if not self.family.has_categories or value.levels:
            return node
        if support == "ordered" and value.is_text and not value.level_order:
            listed = ", ".join(f'"{each}"' for each in np.unique(value.data)[:8])
            raise InputError(
                f"`{node.text}` is text, so its order is not known. "
                f"List it in order, as in factor({node.text}, c({listed}))."
            )
        distinct = np.unique(value.data)
        is_numbered = not self._is_factor(node) and np.array_equal(distinct, np.arange(1, len(distinct) + 1))
        return node if is_numbered else call("index", node)

    def _predictor(self, terms: Terms, extra: Extra | None) -> Predictor:
        suffix, offset = f"_{extra.key}" if extra else "", None
        if extra and extra.name == "sigma" and "se" in self.slots:
            raise InputError("se() fixes `sigma`, so it cannot have a formula. Remove one of the two.")
        if self.family.support == "ordered" and not terms.has_intercept:
            raise InputError("the cutpoints take the place of the intercept, so it cannot be removed.")
        # A spline's straight line is a coefficient like any other.
        lines = [(each.args[0],) for each in terms.special("s")]
        terms = replace(terms, products=sorted(dict.fromkeys([*terms.products, *lines]), key=len))
        matrix = call("cbind", *self._columns(terms))
        self.products[f"X{suffix}"] = terms.products
        self.slots[f"K{suffix}"] = Slot(f"int<lower=0> K{suffix};")
        self.slots[f"X{suffix}"] = Slot(f"matrix[N, K{suffix}] X{suffix};", matrix)
        for each in terms.special("offset"):
            earlier, offset = self.slots[offset].node if offset else None, f"offsets{suffix}"
            self._value(each.args[0])
            self.slots[offset] = Slot(
                f"vector[N] {offset};", call("+", earlier, each.args[0]) if earlier else each.args[0]
            )
        for each in terms.special("ar"):
            self._errors_in_time(each, extra)
        effects = [own for each in terms.special("|", "||") for own in self._groups(each, suffix)]
        effects += [self._spline(each, suffix) for each in terms.special("s")]
        labels = tuple(column_names(self.names.compile(matrix)))
        return Predictor(extra, suffix, f"X{suffix}", labels, terms.has_intercept, offset, tuple(effects))

    def _columns(self, terms: Terms) -> Iterator[Node]:
        """A factor has contrasts if the rest of its term is in an earlier one, and else a column for each level."""
        needs_constant = not terms.has_intercept
        for position, variables in enumerate(terms.products):
            parts = []
            for each in variables:
                if not self._is_factor(each):
                    parts.append(each)
                    continue
                if len(np.unique((value := self._value(each)).data)) < 2:
                    raise InputError(
                        f"`{each.text}` is {value.spell(value.data.flat[0])} in every row, so it has no effect."
                    )
                rest = set(variables) - {each}
                has_margin = not rest or any(rest <= set(earlier) for earlier in terms.products[:position])
                parts.append(call("dummies" if has_margin and not needs_constant else "indicators", each))
                needs_constant = False
            yield call("interact", *parts) if len(parts) > 1 else parts[0]

    def _name(self, wish: str, suffix: str) -> str:
        """Stan's names are ASCII."""
        return self._namer(("_".join(re.findall("[A-Za-z0-9]+", wish)) or "g") + suffix)

    def _groups(self, bar: Call, suffix: str) -> Iterator[Effects]:
        terms, groupings = map(Terms.of, bar.args)
        if terms.specials or groupings.specials or not (groupings.products and (terms.products or terms.has_intercept)):
            raise InputError(f"`({bar.text})` is not understood. Write it as (1 | g), (1 + x | g) or (x || g).")
        slopes = call("cbind", *self._columns(terms))
        labels = [*([INTERCEPT] if terms.has_intercept else []), *column_names(self.names.compile(slopes))]
        for variables in groupings.products:
            text = ":".join(each.text for each in variables)
            node = call("cross" if len(variables) > 1 else "index", *variables)
            levels = tuple((self._value(node).labels or {}).values())
            if len(levels) < 2:
                raise InputError(f"`{text}` has one level, so no effect can vary by it.")
            name = self._name(text, suffix)
            self.slots[f"J_{name}"] = Slot(f"int<lower=1> J_{name};")
            self.slots[f"group_{name}"] = Slot(f"array[N] int<lower=1, upper=J_{name}> group_{name};", node)
            if terms.products:
                self.slots[f"Z_{name}"] = Slot(f"matrix[N, {len(labels) - terms.has_intercept}] Z_{name};", slopes)
            values = f"Z_{name}" if terms.products else None
            yield Effects(name, f"group_{name}", values, tuple(labels), levels, is_correlated=bar.function == "|")

    def _spline(self, term: Call, suffix: str) -> Effects:
        x, *given = term.args
        if self._is_factor(x):
            raise InputError(f"`{term.text}` needs numbers, and `{x.text}` has labels. Use it without s().")
        k = max(3, min(_USUAL_K, len(np.unique(self._value(x).data))))
        node = call("spline", x, *(given or [Literal(k, str(k))]))
        count, name = self._value(node).shape[1], self._name(f"s_{x.text}", suffix)
        self.slots[f"J_{name}"] = Slot(f"int<lower=1> J_{name};")
        self.slots[f"Z_{name}"] = Slot(f"matrix[N, J_{name}] Z_{name};", node)
        return Effects(name, None, f"Z_{name}", (f"s({x.text})",), tuple(map(str, range(1, count + 1))))

    def _errors_in_time(self, term: Call, extra: Extra | None) -> None:
        if extra or not self.family.has_errors:
            raise InputError(
                "ar() is for the outcome's formula in `linear` and `student_t`. "
                f"Use s({term.args[0].text}) for a drift."
            )
        if self.slots.keys() & {"previous", "censored", "se"}:
            raise InputError("ar() needs each row's own error, so it goes with no other ar(), cens() or se().")
        self._value(term.args[0])
        self.slots["previous"] = Slot("array[N] int<lower=1, upper=N> previous;", call("previous", *term.args))
        self.slots["steps"] = Slot("array[N] int<lower=0> steps;", call("steps", *term.args))

    def empty_cell(self, matrix: str) -> str | None:
        """A combination of the levels of an interaction that no row has."""
        for variables in self.products[matrix]:
            factors = {each.text: self._value(call("index", each)) for each in variables if self._is_factor(each)}
            if len(factors) > 1 and (cell := _first_absent(list(factors.values()))):
                return " and ".join(f"`{text}` = {level}" for text, level in zip(factors, cell))
        return None


def _first_absent(factors: Sequence[Value]) -> list[str] | None:
    present = set(map(tuple, Levels.of(np.column_stack([each.data[0] for each in factors])).values.tolist()))
    absent = (cell for cell in product(*(each.labels or {} for each in factors)) if cell not in present)
    return next(([each.spell(code) for each, code in zip(factors, cell)] for cell in absent), None)
