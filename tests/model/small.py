"""Small programs, read in this process. Each declares just those of the usual variables that it mentions."""

import re

import numpy as np

from ppc_cli.engine.stanc import canonical
from ppc_cli.model.reading.layout import lay_out
from ppc_cli.model.reading.likelihood import read_likelihood
from ppc_cli.model.reading.observations import observe
from ppc_cli.model.stan.parser import parse
from ppc_cli.model.writing.masking import MaskingWriter
from ppc_cli.model.writing.quantities import Writer

from .form import COUNT, POSITIVE, REAL, N, X, by_name, last_word, program

DATA = {
    "vector[N] x": X,
    "vector[N] y": REAL,
    "vector<lower=0>[N] t": POSITIVE,
    "vector[N] later": POSITIVE + 2,
    "array[N] int<lower=0> k": COUNT,
    "array[N] int<lower=0, upper=1> flag": np.array([0, 1, 0, 1]),
    "array[N] int group": np.array([1, 1, 2, 2]),
    "matrix[N, 2] Y": np.column_stack([REAL, POSITIVE]),
    "real U": np.float64(3),
    "vector[0] none": np.zeros(0),
}
PARAMETERS = ("real mu", "real<lower=0> sigma", "real<lower=0, upper=1> p")


def small(model, data=(), parameters=(), **blocks):
    """The source, and its data."""
    words = set(re.findall(r"\w+", " ".join([model, *parameters, *blocks.values()])))
    own = set(map(last_word, [*data, *parameters]))
    given = {"int N": N} | {key: value for key, value in DATA.items() if last_word(key) in words - own} | dict(data)
    usual = [each for each in PARAMETERS if last_word(each) in words - own]
    return program(given, [*usual, *parameters], model, **blocks), by_name(given)


def read(source, data):
    """Each outcome's observations, once stanc has accepted the program with its replicates."""
    likelihood = read_likelihood(parse(source, "small.stan"))
    stores = lay_out(likelihood)
    observed = observe(likelihood, stores, data)
    canonical(Writer(likelihood, stores, observed, "plain").additions().source, "written.stan")
    canonical(MaskingWriter(likelihood, stores, observed, "detailed").additions().source, "masked.stan")
    return {each.name: each for each in observed.outcomes}
