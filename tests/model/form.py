"""A way to write a likelihood. Many are packed into one program, since a build takes most of a minute."""

import re
from dataclasses import dataclass, field

import numpy as np

from ppc_cli.model.stan.parser import parse

N = 4
X = np.array([-1.0, 0.0, 0.5, 1.2])
MU, SIGMA, P = 0.4, 1.3, 0.35
ETA, RATE = MU + X, np.exp(MU + X)
SHARED = {"int N": N, "vector[N] x": X}

REAL = np.array([0.3, -0.8, 1.4, 2.1])
POSITIVE = np.array([0.7, 1.9, 1.1, 2.6])
COUNT = np.array([0, 3, 1, 2])
REALS = {"vector[N] y": REAL}
POSITIVES = {"vector<lower=0>[N] y": POSITIVE}
SHARES = {"vector[N] y": np.array([0.2, 0.7, 0.45, 0.9])}
COUNTS = {"array[N] int<lower=0> y": COUNT}
BINARY = {"array[N] int<lower=0, upper=1> y": np.array([0, 1, 1, 0])}
CATEGORIES = {"array[N] int<lower=1, upper=3> y": np.array([1, 3, 2, 3])}


def last_word(declaration):
    return declaration.split()[-1]


def by_name(declared):
    return {last_word(key): value for key, value in declared.items()}


def program(data, parameters, model, functions="", setup="", derived="", generated=""):
    blocks = {
        "functions": functions,
        "data": " ".join(f"{each};" for each in data),
        "transformed data": setup,
        "parameters": " ".join(f"{each};" for each in parameters),
        "transformed parameters": derived,
        "model": model,
        "generated quantities": generated,
    }
    return "".join(f"{title} {{\n{text}\n}}\n" for title, text in blocks.items() if text.strip())


@dataclass(frozen=True)
class Form:
    """Its Stan may use `N`, `x`, and the parameters `mu`, `sigma` and `p`."""

    name: str
    model: str
    law: object
    data: dict = field(default_factory=lambda: REALS)  # declaration → value
    observed: object = None  # if it is not the whole of `y`
    outcome: str = "y"
    censored: dict = field(default_factory=dict)  # observation → the ends of its interval
    parameters: dict = field(default_factory=dict)
    functions: str = ""
    setup: str = ""
    derived: str = ""
    unscored: object = None  # the parameters, by name → the terms of the density that belong to no observation

    @property
    def values(self):
        return np.ravel(by_name(self.data)["y"] if self.observed is None else self.observed, order="F")

    @property
    def own_parameters(self):
        words = set(re.findall(r"\w+", self.model + self.derived))
        usual = {"real mu": MU, "real<lower=0> sigma": SIGMA, "real<lower=0, upper=1> p": P}
        return {key: value for key, value in usual.items() if last_word(key) in words} | self.parameters

    def own(self, text):
        """With this form's variables under names that no other form has."""
        tree = parse(program(self.data, self.own_parameters, self.model, "", self.setup, self.derived))
        return re.sub(rf"\b({'|'.join(tree.declared(*tree.blocks))})\b", rf"{self.name}_\1", text)


def packed(forms):
    """The program, its data and its parameters."""
    data = SHARED | {form.own(key): value for form in forms for key, value in form.data.items()}
    parameters = {form.own(key): value for form in forms for key, value in form.own_parameters.items()}
    source = program(
        data,
        parameters,
        model="\n".join(form.own(form.model) for form in forms),
        functions="\n".join(form.functions for form in forms if form.functions),
        setup="\n".join(form.own(form.setup) for form in forms if form.setup),
        derived="\n".join(form.own(form.derived) for form in forms if form.derived),
    )
    return source, by_name(data), by_name(parameters)
