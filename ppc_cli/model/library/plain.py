"""A regression as a Stan program that a person can take over: the same posterior, in the user's own variables."""

from collections.abc import Iterator, Mapping, Sequence

from ppc_cli.model.library.coefficients import usual_beta
from ppc_cli.model.library.priors import PRIOR_SD
from ppc_cli.model.library.programs import Notation
from ppc_cli.model.library.regression import SLOPE_NAMES, Effects, Predictor, Prior, Regression
from ppc_cli.model.stan.printer import braced, indented


def plain_program(regression: Regression, data: Sequence[str], heading: Sequence[str]) -> str:
    writer = _Writer(regression, has_new_groups=any(" new_groups;" in line for line in data))
    blocks = {
        "data": data,
        "transformed data": list(writer.transformed_data()),
        "parameters": list(writer.parameters()),
        "transformed parameters": list(writer.transformed_parameters()),
        "model": [*writer.priors(), *writer.likelihood()],
        "generated quantities": [*writer.reported(), *writer.replicates()],
    }
    comments = [f"// {' '.join(line.splitlines())}" for line in heading]
    return indented([*comments, *(line for name, lines in blocks.items() if lines for line in braced(name, lines))], 0)


def _number(value: float) -> str:
    return f"{value:.12g}"


def _law(prior: Prior) -> str:
    return f"{prior.name}({', '.join(map(_number, prior.args))})"


def _part(variable: str, entries: Sequence[int], count: int) -> str:
    if len(entries) == count:
        return variable
    listed = ", ".join(str(each + 1) for each in entries)
    return f"{variable}[{listed}]" if len(entries) == 1 else f"{variable}[{{{listed}}}]"


def _size(effects: Effects) -> str:
    return (
        "J"
        if effects.index == "group"
        else f"J{(effects.index or effects.values or '').removeprefix('group').removeprefix('Z')}"
    )


def _linear_name(predictor: Predictor) -> str:
    return predictor.extra.name if predictor.extra else f"eta{predictor.suffix}"


class _Writer:
    def __init__(self, regression: Regression, has_new_groups: bool) -> None:
        self.model, self.family, self.notation = regression, regression.family, Notation.of(regression)
        self.new_groups = [each for each in regression.effects if has_new_groups and each.index]
        self.names = {"sigma": "se"} if "se" in regression.inputs else {}
        self.vectors = self.notation.vectors - ({"sigma"} if regression.known_sigma == "sigma" else set())
        self.vectors |= {"se", "mu", "scale", *map(_linear_name, regression.means)}
        if regression.is_lagged:
            self.names = {"eta": "mu", "sigma": "scale"}
        if self.family.support == "unordered":
            self.names = {"eta": f"[0, {', '.join(map(_linear_name, regression.means))}]'"}
            self.vectors -= {"eta"}

    def _written(self, text: str, rows: str = "") -> str:
        return Notation.written(self.vectors, text, rows, **self.names)

    def _joint(self, predictor: Predictor) -> list[int]:
        """The coefficients that keep their default prior."""
        return [position for position, prior in enumerate(self.model.priors[predictor.beta]) if prior is None]

    def _has_own_intercept(self, predictor: Predictor) -> bool:
        return predictor.has_intercept and not self.model.is_ordinal

    def transformed_data(self) -> Iterator[str]:
        for X, each in {each.X: each for each in self.model.predictors if each.labels}.items():
            width = f"K{X[1:]}"
            if each.has_intercept:
                yield f"row_vector[{width}] {X}_mean = ones_row_vector(N) * {X} / N;"
            if any(self._joint(own) for own in self.model.predictors if own.X == X):
                centred = f"{X} - rep_matrix({X}_mean, N)" if each.has_intercept else X
                yield f"matrix[{width}, {width}] {X}_moments = crossprod({centred}) / N;"

    def parameters(self) -> Iterator[str]:
        for each in self.model.predictors:
            if self._has_own_intercept(each):
                yield (
                    f"real level{each.suffix};  // at the means of the predictors"
                    if each.labels
                    else f"real {each.intercept};"
                )
            if each.labels:
                yield f"vector[K{each.X[1:]}] {each.beta};"
            for own in each.effects:
                yield from self._effect_parameters(own)
        if self.model.is_ordinal:
            name = "cutpoints_at_mean" if self.model.predictors[0].labels else "cutpoints"
            yield f"ordered[{len(self.model.categories) - 1}] {name};"
        for extra in self.model.scalars:
            bounds = ", ".join(
                f"{key}={end:g}" for key, end in zip(("lower", "upper"), extra.bounds) if end is not None
            )
            yield f"real{f'<{bounds}>' if bounds else ''} {extra.name};"

    def _sd(self, effects: Effects) -> str:
        return f"sd_{effects.name}" if self.model.centres[effects.name].any() else effects.tau

    def _effect_parameters(self, effects: Effects) -> Iterator[str]:
        count, size = len(effects.terms), _size(effects)
        if not effects.is_pooled:
            yield f"sum_to_zero_vector[{size}] {effects.effect};"
        elif count == 1:
            yield f"vector<lower=0>[1] {effects.tau};" if effects.is_of_matrix_form else f"real<lower=0> {effects.tau};"
            yield f"vector[{size}] z_{effects.name};"
        else:
            remark = "  // where each slope's variable is at its mean" if self._sd(effects) != effects.tau else ""
            yield f"vector<lower=0>[{count}] {self._sd(effects)};{remark}"
            if effects.pairs:
                yield f"cholesky_factor_corr[{count}] L_{effects.name};"
            yield f"matrix[{size}, {count}] z_{effects.name};"

    def _effects_from(self, effects: Effects, z: str) -> str:
        if len(effects.terms) == 1:
            return f"{effects.tau}{'[1]' if effects.is_of_matrix_form else ''} * {z}"
        return f"{z} * root_{effects.name}'" if effects.pairs else f"diag_post_multiply({z}, {effects.tau})"

    @staticmethod
    def _type(effects: Effects) -> str:
        return (
            f"vector[{_size(effects)}]"
            if len(effects.terms) == 1
            else f"matrix[{_size(effects)}, {len(effects.terms)}]"
        )

    def transformed_parameters(self) -> Iterator[str]:
        for each in self.model.predictors:
            if each.labels and self._has_own_intercept(each):
                yield f"real {each.intercept} = level{each.suffix} - {each.X}_mean * {each.beta};"
            elif each.labels and self.model.is_ordinal:
                yield f"vector[{len(self.model.categories) - 1}] cutpoints = cutpoints_at_mean + X_mean * beta;"
        for own in (each for each in self.model.effects if each.is_pooled):
            count, centres = len(own.terms), self.model.centres[own.name]
            if own.pairs:
                yield f"matrix[{count}, {count}] root_{own.name} = diag_pre_multiply({self._sd(own)}, L_{own.name});"
            if centres.any():
                means = ", ".join(map(_number, centres))
                yield f"root_{own.name}[1] -= [{means}] * root_{own.name};  // from the means to 0"
            yield f"{self._type(own)} {own.effect} = {self._effects_from(own, f'z_{own.name}')};"

    def _predictors(self, renamed: Mapping[str, str]) -> Iterator[str]:
        """Local variables with an entry for each row. `renamed` gives other effects."""
        for each in self.model.predictors:
            terms = [*filter(None, [each.offset]), *([f"{each.X} * {each.beta}"] if each.labels else [])]
            terms += [term for own in each.effects for term in self._terms(own, renamed.get(own.effect, own.effect))]
            if self._has_own_intercept(each):
                terms.insert(0, each.intercept if terms else f"rep_vector({each.intercept}, N)")
            linear = " + ".join(terms) or "zeros_vector(N)"
            linked = each.extra.link.replace("(x)", f"({linear})") if each.extra and each.extra.link != "x" else linear
            yield f"vector[N] {_linear_name(each)} = {linked};"
        if self.model.is_lagged:
            yield "vector[N] carry;  // the share of the previous error that remains"
            yield from braced("for (n in 1:N)", ["carry[n] = steps[n] > 0 ? pow(rho, steps[n]) : 0;"])
            yield "vector[N] mu = eta + carry .* (y[previous] - eta[previous]);"
            times = ".*" if any(each.extra and each.extra.name == "sigma" for each in self.model.predictors) else "*"
            yield f"vector[N] scale = sigma {times} sqrt((1 - square(carry)) / (1 - square(rho)));"
        for name, text in self.family.where.items():
            yield f"{'vector[N]' if name in self.vectors else 'real'} {name} = {self._written(text)};"

    @staticmethod
    def _terms(effects: Effects, variable: str) -> Iterator[str]:
        if effects.index is None:
            yield f"{effects.values} * {variable}"
            return
        for position in range(len(effects.terms)):
            own = f"{variable}[{effects.index}{f', {position + 1}' if len(effects.terms) > 1 else ''}]"
            column = position + 1 - effects.has_intercept
            slopes = effects.values if effects.values == "slope_on" else f"{effects.values}[:, {column}]"
            yield f"{own} .* {slopes}" if column else own

    def priors(self) -> Iterator[str]:
        for each in self.model.predictors:
            sd, width = _number(PRIOR_SD * each.unit), len(each.labels)
            if self._has_own_intercept(each) and self.model.priors[each.intercept] == (None,):
                yield f"{f'level{each.suffix}' if width else each.intercept} ~ normal({_number(each.centre)}, {sd});"
            if joint := self._joint(each):
                chosen = "" if len(joint) == width else f"{{{', '.join(str(position + 1) for position in joint)}}}"
                X = self.model.inputs[each.X][:, joint]
                middle = f"zeros_vector({len(joint) if chosen else f'K{each.X[1:]}'})"
                if not each.has_intercept:
                    middle = f"[{', '.join(map(_number, usual_beta(X, each.centre)))}]'"
                variate, moments = (f"{each.beta}[{chosen}]", f"[{chosen}, {chosen}]") if chosen else (each.beta, "")
                yield f"// Independent, with the sd {sd}, for the predictors standardised and decorrelated."
                yield f"{variate} ~ multi_normal_prec({middle}, {each.X}_moments{moments} / square({sd}));"
            yield from self._own_priors(each.intercept, each.intercept)
            yield from self._own_priors(each.beta, each.beta)
        if usual := [
            position for position, prior in enumerate(self.model.priors.get("cutpoints", ())) if prior is None
        ]:
            name = "cutpoints_at_mean" if self.model.predictors[0].labels else "cutpoints"
            yield f"{_part(name, usual, len(self.model.categories) - 1)} ~ normal(0, {PRIOR_SD});"
        for name in ("cutpoints", *(extra.name for extra in self.model.scalars)):
            yield from self._own_priors(name, name)
        for own in (each for each in self.model.effects if each.is_pooled):
            yield from self._own_priors(own.tau, self._sd(own))
            for prior in filter(None, self.model.priors.get(own.cor, ())):
                yield f"L_{own.name} ~ lkj_corr_cholesky({_number(prior.args[0])});"
            yield f"z_{own.name} ~ std_normal();" if len(own.terms) == 1 else f"to_vector(z_{own.name}) ~ std_normal();"

    def _own_priors(self, variable: str, written: str) -> Iterator[str]:
        priors = self.model.priors.get(variable, ())
        for prior in dict.fromkeys(each for each in priors if each and each.name != "flat"):
            entries = [position for position, each in enumerate(priors) if each == prior]
            yield f"{_part(written, entries, len(priors))} ~ {_law(prior)};"

    def _called(self, law: str, suffix: str, variate: str = "") -> str:
        return self._written(law, "n").replace("(", f"_{suffix}({f'{variate} | ' if variate else ''}", 1)

    def _log_likelihood(self, into: str) -> list[str]:
        """The statements for row n."""
        family, is_discrete = self.family, self.family.distribution.is_discrete
        law, density = family.stable_law or family.law, "lpmf" if is_discrete else "lpdf"
        exact, zero = self._called(law, density, "y[n]"), self._written("zero_prob", "n")
        around = "{}"
        if family.zeros:
            around = f"log1m({zero}) + {{}}"
        if family.zeros == "hurdle" and is_discrete:
            around += f" - log1m_exp({self._called(law, density, '0')})"
        branches = {}
        if family.zeros:
            branches["y[n] == 0"] = f"log({zero})" if family.zeros == "hurdle" else f"log_mix({zero}, 0, {exact})"
        if "censored" in self.model.inputs:
            branches["censored[n]"] = around.format(
                self._called(family.law, "lccdf", "y[n] - 1" if is_discrete else "y[n]")
            )
        lines: list[str] = []
        for condition, value in branches.items():
            lines += [f"{'} else ' if lines else ''}if ({condition}) {{", f"{into} {value};"]
        last = f"{into} {around.format(exact)};"
        return [*lines, *braced("} else", [last])] if lines else [last]

    def likelihood(self) -> Iterator[str]:
        yield from self._predictors({})
        if self.family.zeros or "censored" in self.model.inputs or self.family.support == "unordered":
            yield from braced("for (n in 1:N)", self._log_likelihood("target +="))
        else:
            yield f"y ~ {self._written(self.family.stable_law or self.family.law)};"

    def reported(self) -> Iterator[str]:
        for each in (own for own in self.model.effects if own.pairs):
            count, name = len(each.terms), each.name
            if self._sd(each) != each.tau:
                yield f"vector[{count}] {each.tau} = sqrt(rows_dot_self(root_{name}));"
            found = [
                f"root_{name}[{a + 1}] * root_{name}[{b + 1}]' / ({each.tau}[{a + 1}] * {each.tau}[{b + 1}])"
                for a, b in each.pairs
            ]
            yield (
                f"real {each.cor} = {found[0]};"
                if len(found) == 1
                else f"vector[{len(found)}] {each.cor} = [{', '.join(found)}]';"
            )
            for alias, (whole, position, is_vector) in SLOPE_NAMES.items() if each.is_of_matrix_form else ():
                if whole == each.effect:
                    yield f"vector[J] {alias} = {whole}[:, {position + 1}];"
                else:
                    part = whole if whole == each.cor else f"{whole}[{position + 1}{':1' if is_vector else ''}]"
                    yield f"{'vector[1]' if is_vector else 'real'} {alias} = {part};"

    def replicates(self) -> Iterator[str]:
        family, zero = self.family, self._written("zero_prob", "n")
        yield "array[N] int y_rep;" if family.distribution.is_discrete else "vector[N] y_rep;"
        yield "vector[N] log_lik;"
        drawn = self._called(family.law, "rng")
        drawing = [f"y_rep[n] = {f'bernoulli_rng({zero}) ? 0 : ' if family.zeros else ''}{drawn};"]
        if family.zeros == "hurdle" and family.distribution.is_discrete:
            until_positive = braced("while (y_rep[n] == 0)", [f"y_rep[n] = {drawn};"])
            drawing = ["y_rep[n] = 0;", *braced(f"if (!bernoulli_rng({zero}))", until_positive)]
        scoring = self._log_likelihood("log_lik[n] =")
        if not self.new_groups:
            yield from braced("", [*self._predictors({}), *braced("for (n in 1:N)", [*drawing, *scoring])])
            return
        yield from braced("", [*self._predictors({}), *braced("for (n in 1:N)", scoring)])
        fresh = []
        for each in self.new_groups:
            size, count = _size(each), len(each.terms)
            noise = f"normal_rng(zeros_vector({size}{f' * {count}' if count > 1 else ''}), 1)"
            z = f"to_matrix({noise}, {size}, {count})" if count > 1 else f"to_vector({noise})"
            fresh.append(
                f"{self._type(each)} new_{each.effect} = new_groups ? {self._effects_from(each, z)} : {each.effect};"
            )
        renamed = {each.effect: f"new_{each.effect}" for each in self.new_groups}
        yield from braced("", [*fresh, *self._predictors(renamed), *braced("for (n in 1:N)", drawing)])
