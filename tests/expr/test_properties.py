"""The vectorised evaluator against plain NumPy, one draw and one group at a time."""

import warnings
from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ppc_cli.errors import InputError
from ppc_cli.expr import FUNCTIONS

ROWS, DRAWS = 12, 7
ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply}
COMPARISONS = {"<": np.less, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal}
ELEMENTWISE = {"abs": np.abs, "floor": np.floor, "cumsum": np.cumsum, "sort": np.sort}
SUMMARIES = {
    "mean({})": np.mean,
    "sum({})": np.sum,
    "max({})": np.max,
    "min({})": np.min,
    "median({})": np.median,
    "var({})": lambda v: np.var(v, ddof=1),
    "quantile({}, 0.3)": lambda v: np.quantile(v, 0.3),
    "length(unique({}))": lambda v: len(set(v)),
    "switches({})": lambda v: np.sum(np.diff(v) != 0),
    "zeros({})": lambda v: np.mean(v == 0),
}


# An expression is its text, and a function of one draw's values.
def named(name):
    return name, lambda values: values[name]


def joined(left, symbol, right):
    apply = (ARITHMETIC | COMPARISONS)[symbol]
    return f"({left[0]} {symbol} {right[0]})", lambda values: apply(left[1](values), right[1](values))


def mapped(name, vector):
    return f"{name}({vector[0]})", lambda values: ELEMENTWISE[name](vector[1](values))


def chosen(condition, yes, no):
    text = f"ifelse({condition[0]}, {yes[0]}, {no[0]})"
    return text, lambda values: np.where(condition[1](values), yes[1](values), no[1](values))


def masked(vector, condition):
    return f"{vector[0]}[{condition[0]}]", lambda values: vector[1](values)[condition[1](values)]


def summarised(form, vector):
    def compute(values):
        entries = vector[1](values)
        is_undefined = not len(entries) and not form.startswith(("sum", "length", "switches"))
        return np.nan if is_undefined else SUMMARIES[form](entries)

    return form.format(vector[0]), compute


scalars = st.just(named("theta")) | st.integers(0, 3).map(lambda number: (str(number), lambda _: number))


def conditions(vectors):
    return st.builds(joined, vectors, st.sampled_from(list(COMPARISONS)), vectors | scalars)


vectors = st.recursive(
    st.sampled_from([named("y"), named("x")]),
    lambda inner: (
        st.builds(joined, inner, st.sampled_from(list(ARITHMETIC)), inner | scalars)
        | st.builds(mapped, st.sampled_from(list(ELEMENTWISE)), inner)
        | st.builds(chosen, conditions(inner), inner, scalars)
        | st.builds(joined, inner, st.just("-"), st.builds(summarised, st.sampled_from(["max({})", "sum({})"]), inner))
    ),
    max_leaves=5,
)
summaries = st.builds(
    summarised, st.sampled_from(list(SUMMARIES)), vectors | st.builds(masked, vectors, conditions(vectors))
)
statistics = summaries | st.builds(joined, summaries, st.sampled_from(list(ARITHMETIC)), summaries)


@settings(max_examples=400)
@given(statistics, st.integers(0, 10**6), st.booleans())
def test_agrees_with_a_loop_over_draws_and_groups(evaluate, statistic, seed, grouped):
    rng = np.random.default_rng(seed)
    y, x, theta = (rng.integers(-2, 5, shape) * 1.0 for shape in ((DRAWS, ROWS), ROWS, DRAWS))
    by = rng.integers(0, 4, ROWS) if grouped else np.zeros(ROWS)
    text, compute = statistic
    with warnings.catch_warnings(action="ignore"):
        expected = [
            [compute({"y": y[s, by == g], "x": x[by == g], "theta": theta[s]}) for g in np.unique(by)]
            for s in range(DRAWS)
        ]
    found = evaluate(text, {"y": y, "theta": theta}, by=by if grouped else None, x=x)
    np.testing.assert_allclose(found.reshape(DRAWS, -1), expected, rtol=1e-9, atol=1e-9, err_msg=text)


ATOMS = [
    "y",
    "x",
    "g",
    "M",
    "theta",
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "1e308",
    "(0/0)",
    "(1/0)",
    "'a'",
    "x[x > 9]",
    "(y > 1)",
]
CALLS = [name for name in FUNCTIONS if name.isidentifier()]
calls = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds(lambda name, args: f"{name}({', '.join(args)})", st.sampled_from(CALLS), st.lists(inner, max_size=3))
        | st.builds("({} {} {})".format, inner, st.sampled_from([*"+^:&<", "==", "%in%", "%%"]), inner)
        | st.builds("{}[{}]".format, inner, inner | st.just(":") | st.builds("{}, {}".format, inner, inner))
    ),
    max_leaves=6,
)
soup = st.lists(st.sampled_from([*ATOMS, *CALLS[:9], *"()[],:+-*/^!&|<>='\"` "])).map("".join)


@settings(max_examples=3000)
@given(calls | soup | st.text(), st.booleans())
def test_any_text_gives_numbers_or_a_message(evaluate, text, grouped):
    drawn = {"y": [[1, 2, 2, 0], [3, 3, 3, 3], [0, np.inf, 1, 5]], "theta": [1, 2, 0.5]}
    constants = {"x": [1, 5, 2, 2], "g": ["a", "b", "a", ""], "M": np.arange(8).reshape(4, 2)}
    options = {"by": [1, 2, 1, 1]} if grouped else {"shape": (4,)}
    with suppress(InputError):
        assert len(evaluate(text, drawn, **constants, **options)) == 3
