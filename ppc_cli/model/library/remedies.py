"""For a fault of a library model, the lines of a config that would mend it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

import yaml

from ppc_cli.errors import InputError
from ppc_cli.expr import Call, Name, Node, parse, quote_name
from ppc_cli.expr.syntax import walk
from ppc_cli.model.library.families import FAMILIES
from ppc_cli.model.library.formula import Formula, Terms, call, calls, operands, respelled
from ppc_cli.result import Topic

_WIDER = {
    "poisson": "negative_binomial",
    "zero_inflated_poisson": "zero_inflated_negative_binomial",
    "hurdle_poisson": "hurdle_negative_binomial",
    "binomial": "beta_binomial",
}
# A longer right tail, and a shorter one.
_SKEWED = {
    "lognormal": ("", "gamma"),
    "gamma": ("lognormal", "weibull"),
    "weibull": ("lognormal", ""),
    "hurdle_lognormal": ("", "hurdle_gamma"),
    "hurdle_gamma": ("hurdle_lognormal", ""),
}


@dataclass(frozen=True)
class Remedies:
    family: str
    formulas: tuple[Formula, ...]
    is_positive: bool  # the outcome, and well away from its mean

    def mend(self, topic: Topic) -> str | None:
        """YAML for the keys that change, or None if no model of the library would help."""
        try:
            mended = _MENDERS.get(topic.cause, lambda *_: None)(self, topic)
        except InputError:
            return None
        if mended is None:
            return None
        texts, before = ([each.text for each in own.formulas] for own in (mended, self))
        lines = [f"model: {mended.family}"] if mended.family != self.family else []
        if texts != before:
            is_plain = len(texts) == 1 and yaml.safe_dump(texts, allow_unicode=True, width=10**6) == f"- {texts[0]}\n"
            lines.append(
                f"formula: {texts[0] if is_plain else json.dumps(texts if texts[1:] else texts[0], ensure_ascii=False)}"
            )
        return "\n".join(lines) or None

    def to(self, family: str | None) -> "Remedies | None":
        """Another family, if it takes what the formulas say."""
        new = FAMILIES.get(family or "")
        if new is None or (
            not new.has_errors and (self.has("ar") or any("se" in each.response() for each in self.formulas[:1]))
        ):
            return None
        # The same name can stand for a spread on another scale, but the terms that it follows are the same.
        spread = self.spread_key(new.name)
        others = [
            each if new.extra(each.parameter or "") else replace(each, left=Name(spread or ""))
            for each in self.formulas[1:]
        ]
        return replace(
            self, family=new.name, formulas=(*self.formulas[:1], *(each for each in others if each.parameter))
        )

    def has(self, function: str) -> bool:
        return any(each.terms.special(function) for each in self.formulas)

    @staticmethod
    def spread_key(family: str) -> str | None:
        return next((each.name for each in FAMILIES[family].extras if each.name in ("sigma", "phi", "shape")), None)

    def edited(
        self, *added: str, without: Callable[[Node], bool] = lambda _: False, key: str | None = None
    ) -> "Remedies | None":
        """With terms added to the outcome's formula, or to that of the parameter `key`."""
        if not self.formulas or self.family == "fixed_effects":
            return None
        family, formulas = FAMILIES[self.family], list(self.formulas)
        own = (
            i for i, each in enumerate(formulas) if i and family.extra(each.parameter or "") == family.extra(key or "")
        )
        position = next(own, len(formulas)) if key else 0
        formulas += [Formula(Name(key), parse("1"))] if key and position == len(formulas) else []
        kept = [each for each in operands(formulas[position].right, "+") if not without(each) and each.text != "1"]
        right, *more = dict.fromkeys([*kept, *(respelled(parse(each)) for each in added)])
        for each in more:
            right = call("+", right, each)
        formulas[position] = replace(formulas[position], right=right)
        return replace(self, formulas=tuple(formulas))

    def variable(self, column: str) -> str:
        """How the outcome's formula writes a column, such as factor(period)."""
        found = (each for formula in self.formulas[:1] for product in formula.terms.products for each in product)
        return next(
            (each.text for each in found if column == each.text or _columns(each) == {column}), quote_name(column)
        )


def _columns(node: Node) -> set[str]:
    return {each.name for each in walk(node) if isinstance(each, Name)}


def _term(topic: Topic) -> str:
    """For the first column of a finding, in the form that its pattern asks for."""
    forms = {"groups": "(1 | {})", "levels": "factor({})", "bend": "s({})"}
    return forms.get(topic.form, "{}").format(quote_name(topic.columns[0]))


def _curve(model: Remedies, topic: Topic) -> Remedies | None:
    if not topic.columns:
        return model.to("lognormal") if model.is_positive and FAMILIES[model.family].link == "identity" else None
    column = topic.columns[0]
    splines = [
        each for formula in model.formulas[:1] for each in formula.terms.special("s") if _columns(each) == {column}
    ]

    def is_replaced(node: Node) -> bool:
        return _columns(node) == {column} and not calls(node, "ar", "offset", "|", "||", "-")

    if splines:
        k = splines[0].args[1].text if splines[0].args[1:] else "10"
        return (
            model.edited(f"s({splines[0].args[0].text}, {2 * int(k)})", without=is_replaced) if k.isdecimal() else None
        )
    return model.edited(_term(topic), without=is_replaced)


def _unequal_variance(model: Remedies, topic: Topic) -> Remedies | None:
    if model.family in _WIDER:
        return model.to(_WIDER[model.family])
    key = model.spread_key(model.family)
    if not (key and model.formulas) or "se" in model.formulas[0].response():
        return None
    if topic.columns:
        return model.edited(model.variable(topic.columns[0]) if not topic.form else _term(topic), key=key)
    if model.is_positive and FAMILIES[model.family].link == "identity" and (logged := model.to("lognormal")):
        return logged
    plain = [product[0].text for product in model.formulas[0].terms.products if len(product) == 1]
    return model.edited(*plain, key=key) if plain else None


def _skew(model: Remedies, topic: Topic) -> Remedies | None:
    if model.family in _SKEWED:
        return model.to(_SKEWED[model.family][not topic.is_high])
    if model.family in ("linear", "student_t"):
        return model.to("lognormal" if model.is_positive and topic.is_high else "skew_normal")
    return None


def _tails(model: Remedies, topic: Topic) -> Remedies | None:
    heavier = {"linear": "student_t", "skew_normal": "student_t", "gamma": "lognormal", "weibull": "lognormal"}
    is_general = model.family != "varying_slopes" or model.formulas
    return (
        model.to(heavier.get(model.family.replace("varying_slopes", "linear")))
        if topic.is_high and is_general
        else None
    )


def _overdispersion(model: Remedies, _: Topic) -> Remedies | None:
    is_known = any("se" in each.response() for each in model.formulas[:1])
    return model.edited("(1 | index(1:nrow()))") if is_known else model.to(_WIDER.get(model.family))


def _zeros(model: Remedies, topic: Topic) -> Remedies | None:
    if not FAMILIES[model.family].zeros:
        return model.to(f"{'zero_inflated' if topic.is_high else 'hurdle'}_{model.family}") or model.to(
            _WIDER.get(model.family)
        )
    plain = [product[0].text for each in model.formulas[:1] for product in each.terms.products if len(product) == 1]
    return model.edited(*plain, key="zi") if plain else None


def _offset(model: Remedies, _: Topic) -> Remedies | None:
    offsets = [each for formula in model.formulas[:1] for each in formula.terms.special("offset")]
    free = (
        own.text if isinstance(own, Name) or (own.text[0].isalpha() and calls(own, "log")) else f"I({own.text})"
        for each in offsets
        for own in each.args
    )
    return model.edited(*free, without=lambda node: node in offsets) if offsets else None


def _varying_slopes(model: Remedies, topic: Topic) -> Remedies | None:
    column, group = model.variable(topic.columns[0]), topic.columns[1]
    bars = (each for formula in model.formulas[:1] for each in formula.terms.special("|", "||"))
    bar = next(
        (each for each in bars if _columns(each.args[1]) == {group} and Terms.of(each.args[0]).has_intercept), None
    )
    if not isinstance(bar, Call):
        return model.edited(f"(0 + {column} | {quote_name(group)})")
    return model.edited(
        f"({bar.args[0].text} + {column} {bar.function} {bar.args[1].text})", without=lambda node: node == bar
    )


def _odd_group(model: Remedies, topic: Topic) -> Remedies | None:
    level = topic.form if topic.form.isdecimal() and topic.form == str(int(topic.form)) else f'"{topic.form}"'
    return model.edited(f"I({quote_name(topic.columns[0])} == {level})")


def _autocorrelation(model: Remedies, topic: Topic) -> Remedies | None:
    columns = list(map(quote_name, topic.columns))
    if topic.form == "space":
        return model.edited(*(f"s({each})" for each in columns))
    is_plain = not model.has("ar") and not any(each.response().keys() & {"cens", "se"} for each in model.formulas[:1])
    if FAMILIES[model.family].has_errors and is_plain:
        return model.edited(f"ar({', '.join(columns)})")
    return None if columns[1:] else _curve(model, replace(topic, form="bend"))


_MENDERS: dict[str, Callable[[Remedies, Topic], Remedies | None]] = {
    "curve": _curve,
    "interaction": lambda model, topic: model.edited(":".join(map(model.variable, topic.columns))),
    "unequal_variance": _unequal_variance,
    "skew": _skew,
    "tails": _tails,
    "overdispersion": _overdispersion,
    "zeros": _zeros,
    "offset": _offset,
    "varying_slopes": _varying_slopes,
    "odd_group": _odd_group,
    "group_confounding": lambda model, topic: model.edited(
        f"ave({_as_number(model, topic)}, {quote_name(topic.columns[1])})"
    ),
    "autocorrelation": _autocorrelation,
    "omitted_column": lambda model, topic: model.edited(_term(topic)),
}


def _as_number(model: Remedies, topic: Topic) -> str:
    variable = model.variable(topic.columns[0])
    return f"index({quote_name(topic.columns[0])})" if topic.form == "levels" else variable
