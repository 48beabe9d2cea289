"""A regression's priors: weak ones that scale with the data, and the config's own in their place."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ppc_cli.config import Model
from ppc_cli.errors import InputError, listing, suggestion
from ppc_cli.expr import Array, Call, Name, parse
from ppc_cli.expr.syntax import Literal
from ppc_cli.model.library.notation import parsed, value_of
from ppc_cli.model.library.regression import SLOPE_NAMES, Effects, Predictor, Prior, Regression

PRIOR_SD = 2.5  # in a predictor's units
FLAT = Prior("flat")
Bounds = tuple[float | None, float | None]
# Each distribution's arguments, those of them that must be positive, and the range that a parameter must keep to.
_FORMS: dict[str, tuple[str, slice, Bounds]] = {
    "normal": ("mean, sd", slice(1, 2), (None, None)),
    "student_t": ("nu, location, scale", slice(0, 3, 2), (None, None)),
    "cauchy": ("location, scale", slice(1, 2), (None, None)),
    "double_exponential": ("location, scale", slice(1, 2), (None, None)),
    "exponential": ("rate", slice(1), (0, None)),
    "gamma": ("shape, rate", slice(2), (0, None)),
    "inv_gamma": ("shape, scale", slice(2), (0, None)),
    "frechet": ("shape, scale", slice(2), (0, None)),
    "lognormal": ("mean, sd", slice(1, 2), (0, None)),
    "beta": ("a, b", slice(2), (0, 1)),
    "uniform": ("low, high", slice(0), (None, None)),
    "lkj": ("eta", slice(1), (None, None)),
}


def kernel(prior: Prior) -> tuple[int, float, float, float]:
    """The kind and the arguments that the templates' `prior_lpdf` takes."""
    a, b, c = (*prior.args, 0, 0, 0)[:3]
    if prior.name in ("exponential", "gamma", "inv_gamma", "frechet"):
        powers = {"exponential": (0, a, 1), "gamma": (a - 1, b, 1), "inv_gamma": (-a - 1, b, -1)}
        log_power, rate, power = powers.get(prior.name) or (-a - 1, b**a, -a)
        return 3, log_power, rate, power
    if prior.name == "cauchy":
        return 2, 1, a, b
    return {"normal": 1, "student_t": 2, "lognormal": 4, "beta": 5, "double_exponential": 6}.get(prior.name, 0), a, b, c


def with_priors(regression: Regression, model: Model) -> Regression:
    given: dict[str, dict[int, Prior]] = {}
    # One for a single entry comes after one for its whole variable.
    for key in sorted(model.priors, key=lambda key: "[" in key):
        with model.places.at("priors", key):
            for variable, entries in _targets(regression, key):
                prior = _read(model.priors[key], variable, regression)
                given.setdefault(variable, {}).update(dict.fromkeys(entries, prior))
    return _with_defaults(regression, given)


def with_new_defaults(regression: Regression) -> Regression:
    """For a regression whose scales have changed."""
    own = {
        variable: {entry: each for entry, each in enumerate(entries) if each and not each.is_default}
        for variable, entries in regression.priors.items()
    }
    return _with_defaults(regression, {variable: entries for variable, entries in own.items() if entries})


def improper(regression: Regression) -> Iterator[str]:
    bounded = {each.name for each in regression.scalars if None not in each.bounds}
    for variable, entries in regression.priors.items():
        if variable not in bounded and any(each and each.name == FLAT.name for each in entries):
            yield variable
    yield from (each.effect for each in regression.effects if not each.is_pooled)


def _with_defaults(regression: Regression, given: Mapping[str, Mapping[int, Prior]]) -> Regression:
    defaults: dict[str, list[Prior | None]] = {}
    centres = {}
    mean = regression.predictors[0]
    is_flat = regression.family.name in ("fixed_effects", "linear_known_sigma")
    for predictor in regression.predictors:
        usual = replace(FLAT, is_default=True) if is_flat else None
        if predictor.has_intercept:
            defaults[predictor.intercept] = [usual]
        defaults[predictor.beta] = [usual] * len(predictor.labels)
        for each in predictor.effects:
            is_at_zero = each.cor in given or 0 in given.get(each.tau, {})
            centres[each.name], sds = _spreads(regression, predictor, each, is_at_zero)
            if each.is_pooled:
                defaults[each.tau] = [
                    _default("exponential(1 / unit)" if each.index else "student_t(3, 0, 2.5 * unit)", sd) for sd in sds
                ]
            if each.pairs:
                defaults[each.cor] = [_default("lkj(2)" if regression.family.name == "varying_slopes" else "lkj(1)", 1)]
    if regression.is_ordinal:
        defaults["cutpoints"] = [None] * (len(regression.categories) - 1)
    defaults |= {each.name: [_default(each.prior, mean.unit)] for each in regression.scalars}
    priors = {
        variable: tuple(given.get(variable, {}).get(entry, usual) for entry, usual in enumerate(entries))
        for variable, entries in defaults.items()
    }
    return replace(regression, priors=priors, centres=centres)


def _default(text: str, unit: float) -> Prior:
    law = parsed(text)
    return Prior(law.text, tuple(float(f"{value_of(arg, {'unit': unit}):.6g}") for arg in law.args), is_default=True)


def _spreads(regression: Regression, predictor: Predictor, effects: Effects, is_at_zero: bool) -> tuple[Array, Array]:
    """Where a grouping's priors hold, and the scale of each sd. Correlated slopes may be centred with no loss."""
    centres = np.zeros(len(effects.terms))
    if effects.index is None or len(effects.terms) == effects.has_intercept:
        return centres, np.array([predictor.unit])
    slopes = regression.slopes(effects)
    if not (effects.has_intercept and effects.is_correlated):
        return centres, predictor.unit / np.sqrt(np.square(slopes).mean(axis=0))
    means, sds = slopes[:, 1:].mean(axis=0), slopes[:, 1:].std(axis=0, ddof=1)
    if not is_at_zero:
        centres[1:] = [round(mean, 6 - int(np.log10(sd))) for mean, sd in zip(means, sds)]
    return centres, predictor.unit * np.r_[np.sqrt(1 + np.square((means - centres[1:]) / sds).sum()), 1 / sds]


def _targets(regression: Regression, key: str) -> Iterator[tuple[str, range]]:
    """The variables that a key of `priors` names, each with its entries."""
    node = parse(key)
    base, *subscripts = node.args if isinstance(node, Call) and node.function == "[" else (node,)
    name = base.name if isinstance(base, Name) else key
    long = {each.effect for each in regression.effects}
    known = {each: axes for each, axes in regression.variables.items() if each not in long and all(axes)}
    if any(each.is_of_matrix_form and each.pairs for each in regression.effects) and name in (
        "tau",
        "tau_slope",
        "rho",
    ):
        yield SLOPE_NAMES[name][0], range(SLOPE_NAMES[name][1], SLOPE_NAMES[name][1] + 1)
        return
    name = next((each.name for each in regression.scalars if name in each.keys), name)
    # Each category has variables of its own, and the plain name stands for all of them.
    found = (
        [name] if name in known else [name + each.suffix for each in regression.means if name + each.suffix in known]
    )
    if not found:
        raise InputError(f"the model has no parameter `{name}`. {suggestion(name, known, 'parameters')}")
    for variable in found:
        labels = known[variable][0] if known[variable] else ("",)
        if any(variable == each.cor for each in regression.effects) or not subscripts:
            yield variable, range(len(labels))
            continue
        wanted = subscripts[0].value if isinstance(subscripts[0], Literal) and len(subscripts) == 1 else key
        position = labels.index(wanted) if wanted in labels else int(wanted) - 1 if isinstance(wanted, float) else -1
        if not 0 <= position < len(labels):
            raise InputError(
                f"`{variable}` has no such entry. {suggestion(str(wanted), filter(None, labels), 'entries')}"
            )
        yield variable, range(position, position + 1)


def _read(text: str, variable: str, regression: Regression) -> Prior:
    node, is_cor = parse(text), any(variable == each.cor for each in regression.effects)
    name = node.function if isinstance(node, Call) else node.text
    name = "lkj" if name in ("lkj_corr", "lkj_corr_cholesky") else name
    if (name == "lkj") != is_cor:
        raise InputError("correlations take lkj(eta), and nothing else does.")
    if regression.family.name == "fixed_effects" and variable != "sigma" and (variable, name) != ("beta", "normal"):
        raise InputError(
            "`fixed_effects` takes a prior on `sigma`, and a normal one on `beta`. Use `linear` with factor(g)."
        )
    if name == "flat":
        return FLAT
    if name not in _FORMS or not isinstance(node, Call):
        raise InputError(f"`{text}` is no prior that the library has. {suggestion(name, [*_FORMS, 'flat'], 'priors')}")
    signature, positive, (low, high) = _FORMS[name]
    try:
        args = tuple(float(value_of(parsed(arg.text), {})) for arg in node.args)
    except (KeyError, ValueError, InputError):
        args = ()
    if len(args) != len(signature.split(", ")) or not np.isfinite(args).all() or min(args[positive], default=1) <= 0:
        raise InputError(f"`{text}` is wrong: write {name}({signature}) with numbers, and any scale or shape above 0.")
    own: Bounds = (0, None) if any(variable == each.tau for each in regression.effects) else (None, None)
    own = next((each.bounds for each in regression.scalars if each.name == variable), own)
    fits = (low is None or (own[0] is not None and own[0] >= low)) and high in (None, own[1])
    if not fits or (name == "uniform" and args != own):
        raise InputError(
            f"`{text}` rules out values that `{variable}` can take. Use one without those bounds, such as normal."
        )
    return Prior(name, args)


def stated(regression: Regression) -> Iterator[str]:
    """Each prior in words, on the user's scale."""
    notes: Mapping[str, str] = {
        name: f", where {listing(f'{term} = {centre:.6g}' for term, centre in zip(each.terms[1:], centres[1:]))}"
        for each in regression.effects
        if (centres := regression.centres[each.name]).any()
        for name in (each.tau, each.cor)
    }
    owners = {name: each for each in regression.predictors for name in (each.intercept, each.beta)}
    for variable, axes in regression.variables.items():
        entries = regression.priors.get(variable, ())
        for prior in dict.fromkeys(entries):
            labels = [label for label, each in zip(axes[0] if axes else (), entries) if each == prior]
            name = variable if len(set(entries)) == 1 else f"{variable}[{listing(labels)}]"
            owner = owners.get(variable, regression.predictors[0])
            sd = PRIOR_SD * owner.unit
            if prior:
                yield f"{name} ~ {prior.text}{notes.get(variable, '')}"
            elif variable == owner.beta:
                yield f"{name} ~ normal(0, {sd:.6g}), for the predictors standardised and decorrelated"
            else:
                where = ", at the means of the predictors" if owner.labels else ""
                yield f"{name} ~ normal({owner.centre:.10g}, {sd:.6g}){where}"
    yield from (f"{each.effect} ~ flat" for each in regression.effects if not each.is_pooled)
