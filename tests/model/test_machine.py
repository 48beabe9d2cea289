"""What ppc works out itself, against what Stan does: values, shapes and types, on seeded data."""

import json
import re
import subprocess

import numpy as np
import pytest

from ppc_cli.engine.build import Build
from ppc_cli.model.program import read_program
from ppc_cli.model.stan.elements import declare_like
from ppc_cli.model.stan.functions import FUNCTIONS, OPERATORS, TYPED
from ppc_cli.model.stan.machine import Machine
from ppc_cli.model.stan.parser import parse, parse_expression
from ppc_cli.model.stan.syntax import Type
from ppc_cli.model.stan.types import Types
from ppc_cli.workers import Workers

OPENING = """
functions {
  real half(real z) { return z / 2; }
  real whole(int k) { return k; }
  int factorial(int k) { if (k < 2) return 1; return k * factorial(k - 1); }
  int first_above(vector z, real limit) { for (n in 1:rows(z)) if (z[n] > limit) return n; return 0; }
  int odd_sum(int top) {
    int k = 0; int sum_so_far = 0;
    while (1) { k += 1; if (k > top) break; if (k % 2 == 0) continue; sum_so_far += k; }
    return sum_so_far;
  }
  real total_of(matrix z) { real so_far = 0; for (entry in z) so_far = so_far / 2 + entry; return so_far; }
  matrix edited(matrix z, array[] int rows_to_set) {
    matrix[rows(z), cols(z)] copy = z;
    copy[rows_to_set, {3, 1}] = [[1, 2], [3, 4]];
    copy[1][2] /= 4;
    copy[:, 2] += z[:, 1];
    return copy - z;
  }
  vector rotated(vector z) { vector[rows(z)] copy = z; copy[2:] = copy[:rows(z) - 1]; return copy; }
}
data {
  int i; int j; int n; real a; real b; real u; array[2] int at; array[4] int ks; array[2, 3] int K;
  vector[3] v; row_vector[3] r; matrix[2, 3] M; array[2] vector[3] V;
}
"""
OF_A_SHARE = "log log2 log10 log1p log1m exp expm1 sqrt cbrt sin cos tan tanh asin atanh asinh logit inv_Phi lgamma"
OF_ANY_NUMBER = "abs floor ceil trunc round square inv inv_logit Phi step int_step is_nan is_inf to_int"
OF_TWO = "+ - * / ./ .* == != < <= > >="
TEXTS = [
    *(f"{function}(u)" for function in OF_A_SHARE.split()),
    *(f"{function}({arg})" for function in OF_ANY_NUMBER.split() for arg in ("a", "j")),
    *(f"{left} {symbol} j" for symbol in OF_TWO.split() for left in "ia"),
    *(f"{left} {symbol} j" for symbol in ("&&", "||") for left in "in"),
    *(f"{function}({arg})" for function in ("sum", "prod", "min", "max", "cumulative_sum") for arg in ("ks", "v")),
    *(f"{function}({arg})" for function in ("size", "num_elements", "dims") for arg in ("v", "r", "M", "V", "K")),
    *(f"{function}({arg})" for function in ("rows", "cols", "transpose", "to_matrix") for arg in "vrM"),
    *(f"{function}({arg})" for function in ("to_vector", "to_row_vector", "to_array_1d") for arg in ("r", "M", "ks")),
    *(f"{function}({arg}, n)" for function in ("head", "tail") for arg in ("v", "ks")),
    *(f"append_row({pair})" for pair in ("v, v", "a, v", "v, i", "r, r", "M, r")),
    *(f"append_col({pair})" for pair in ("v, v", "a, r", "r, r", "M', v")),
    *"""
    i % j; i %/% j; -i / j; +a; !i; u ^ a; j ^ 2 / 3; -j ^ 2; v .^ 2; pow(u, i); fmod(a, b); fmod(i, j)
    fmin(i, j) / 2; fmax(a, b); min(i, j) / 2; max(i, j); (i > 0 ? i : a) / 2; abs(i) / 2; sum(ks) / 3; floor(i) / 2
    pi(); positive_infinity(); negative_infinity(); not_a_number(); round(i + 0.5); step(0); int_step(0); 1_000 / 7
    mean(v); mean(M); sd(v); variance(M); dot_product(v, r); sum(ks[3:2]); size(a); log(v); abs(ks); square(v)
    r * v; v * r; M * v; r * M'; M * M'; a * M; v / j; a ./ v; v .* v; M ./ M; v - i; -M; v'
    rep_array(i, 2); rep_array(v, 2); rep_array(a, 2, n); rep_vector(i, n); rep_row_vector(a, 2)
    rep_matrix(i, 2, 3); rep_matrix(v, 2); rep_matrix(r, 2)
    zeros_vector(n); zeros_int_array(2); ones_vector(2); ones_int_array(n)
    linspaced_int_array(4, 1, 4); linspaced_int_array(3, i, i + 7); linspaced_int_array(7, i, i + n)
    linspaced_int_array(1, 2, 5); linspaced_int_array(n, 1, 9)
    col(M, 2); row(M, 2); segment(v, 2, 2); segment(ks, 2, n); append_array(ks, at); append_array(V, V)
    to_array_1d(K); to_array_1d(V[:, 1]); to_array_2d(M); to_matrix(K); reverse(ks); reverse(V)
    v[at]; v[2:]; v[:n]; v[3:2]; M[2]; M[:, 3]; M[at]; M[at, at]; M[1, at]; M[at, 2:3]; V[at, 2]; V[2][at]
    K[at, at]; K[at][1]; ks[at[at]]; [i, j]; [r, r]; {i, j}; {i, a}; {v, v}; [i, j][1] / 2
    half(i); whole(i) / 2; factorial(n + 2); first_above(v, a); odd_sum(i); total_of(M); edited(M, at); rotated(v)
    """.strip()
    .replace("\n", ";")
    .split(";"),
]
EXPRESSIONS = [text.strip() for text in TEXTS]


def seeded_data(seed):
    rng = np.random.default_rng(seed)
    whole = {"i": int(rng.integers(-9, 10)), "j": int(rng.choice([-4, -1, 2, 3])), "n": seed % 4}
    arrays = {"at": rng.permutation(2) + 1, "ks": rng.integers(-5, 9, 4), "K": rng.integers(-5, 9, (2, 3))}
    shapes = {"a": (), "b": (), "v": 3, "r": 3, "M": (2, 3), "V": (2, 3)}
    return whole | arrays | {name: 3 * rng.normal(size=shape) for name, shape in shapes.items()} | {"u": rng.random()}


def types():
    tree = parse(OPENING)
    known = Types(tree.functions)
    known.add(tree.block("data"))
    return known


def signature(kind: Type):
    return f"array[{',' * (kind.depth - 1)}] {kind.base}" if kind.depth else kind.base


@pytest.fixture(scope="module")
def by_stan(tmp_path_factory):
    """For each seed, what Stan prints for each expression, after the type that it takes it for."""
    folder, known = tmp_path_factory.mktemp("machine"), types()
    kinds = {signature(known.of(parse_expression(text))) for text in EXPRESSIONS}
    shows = "".join(f'void show({kind} z) {{ print("= {kind} = ", z); }}\n' for kind in sorted(kinds))
    opening = OPENING.replace("functions {", "functions {\n" + shows)
    path = folder / "machine.stan"
    path.write_text(f"{opening} transformed data {{\n{''.join(f'show({text}); ' for text in EXPRESSIONS)}\n}}")
    printed = []
    with Build(read_program(path)).executable(Workers()) as executable:
        for seed in range(20):
            data = {name: np.asarray(value).tolist() for name, value in seeded_data(seed).items()}
            (folder / "data.json").write_text(json.dumps(data))
            command = [executable, "sample", "algorithm=fixed_param", "num_samples=1", "data", "file=data.json"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            printed.append(re.findall(r"^= (.*) = (.*)$", done.stdout, re.MULTILINE))
    return printed


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_an_expression_has_the_type_and_the_value_that_stan_gives_it(text, by_stan):
    expr, known = parse_expression(text), types()
    for seed, printed in enumerate(by_stan):
        kind, shown = printed[EXPRESSIONS.index(text)]
        expected = np.array(json.loads(re.sub("-?nan", "NaN", shown).replace("inf", "Infinity")))
        with np.errstate(all="ignore"):
            found = Machine(known, seeded_data(seed)).value(expr)
        assert signature(known.of(expr)) == kind
        assert np.shape(found) == expected.shape
        assert np.asarray(found).dtype.kind == "i" or not kind.endswith("int")
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-12)


def test_every_function_and_operator_is_compared():
    used = {part.text for text in EXPRESSIONS for part in parse_expression(text).walk()}
    assert {*FUNCTIONS, *TYPED, *(symbol for symbol, _ in OPERATORS)} - used == set()


@pytest.mark.parametrize("text", ["v", "r", "M", "K", "V", "{r, r}", "{M, M, M}"])
def test_a_variable_is_declared_with_the_shape_of_its_value(text):
    expr, known = parse_expression(text), types()
    machine = Machine(known, seeded_data(0))
    assert tuple(machine.shape(declare_like(known, "copy", expr))) == machine.value(expr).shape
