import numpy as np
import pytest
from numpy import nan

from ppc_cli.errors import InputError

NAMES = {"y": [10, 20, 30, 40], "g": ["b", "a", "b", "a"], "M": [[1, 2, 3], [4, 5, 6]], "gap": [1, nan, 3]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3", 7),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2^-1", 0.5),
        ("7 / 2", 3.5),
        ("-7 %% 3", 2),
        ("1:3 + 1", [2, 3, 4]),
        ("-1:1", [-1, 0, 1]),
        ("1e-3 + .5", 0.501),
        ("y == 20 & y > 10 | y == 40", [0, 1, 0, 1]),
        ("not y == 20 and y < 40", [1, 0, 1, 0]),
        ("!y > 10", [1, 0, 0, 0]),
        ("y[2]", 20),
        ("y[2:3]", [20, 30]),
        ("y[c(4, 1, 1)]", [40, 10, 10]),
        ("y[g == 'a']", [20, 40]),
        ('y[g %in% c("b", "z")]', [10, 30]),
        ("c(5, 7)[index(g)]", [7, 5, 7, 5]),
        ("M[:, 2]", [2, 5]),
        ("M[2, :]", [4, 5, 6]),
        ("M[2, 3]", 6),
        ("M[M > 2]", [4, 5, 3, 6]),
        ("M[c(1, 2) == 2]", [[4, 5, 6]]),
        ("sum(M)", 21),
        ("`y`[1]", 10),
        ("gap > 2", [0, nan, 1]),
        ("gap > 2 & 1 == 0", [0, 0, 0]),
        ("gap > 2 | 1 == 1", [1, 1, 1]),
        ("mean(gap > 2)", nan),
        ("mean(c(1, 2, 3)[gap > 2])", nan),
        ("mean(y[y > 99])", nan),
    ],
)
def test_reads_like_r(evaluate, text, expected):
    np.testing.assert_allclose(evaluate(text, **NAMES), expected, strict=False)
    assert np.shape(evaluate(text, **NAMES)) == np.shape(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y[0]", "out of range"),
        ("y[5]", "from 1 to 4"),
        ("y[-1]", "out of range"),
        ("y[1.5]", "out of range"),
        ("y + c(1, 2)", "Only single values recycle"),
        ("y[c(1, 2) > 1]", "picks from 4"),
        ("M[2]", "one for each dimension"),
        ("y ** 2", r"written with \^"),
        ("y = 2", "Compare with =="),
        ("1 < y < 3", "Join two comparisons"),
        ("quantile(y", "unbalanced"),
        ("quantile(y, 90)", "from 0 to 1"),
        ("quantile(y)", r"quantile\(x, p\)"),
        ("maen(y)", "Did you mean `mean`"),
        ("mean(g)", "needs numbers"),
        ("g == 1", "text with a number"),
        ("normal_rng(0, 1)", "`outcomes` only"),
        ("1:1e9", "at most"),
        ("(" * 200 + "-1" + ")" * 200 + " + 1" * 200, "nested more than"),
    ],
)
def test_refuses_with_a_remedy(evaluate, text, message):
    with pytest.raises(InputError, match=message):
        evaluate(text, **NAMES)


@pytest.mark.parametrize(
    "text",
    ["__import__('os')", "open('x')", "eval('1')", "y.__class__", "lambda: 1", "y; 1", "[y for y in y]", "$(ls)"],
)
def test_python_and_the_shell_are_out_of_reach(evaluate, text):
    with pytest.raises(InputError):
        evaluate(text, **NAMES)


def test_by_cuts_rows_but_not_parameters(evaluate):
    # There are as many parameters as rows, so only their use can tell them apart.
    drawn = {"y": [[1, 2, 3, 4]], "alpha": [[10, 20, 30, 40]]}
    found = evaluate("sum(y + alpha[unit])", drawn, by=["b", "a", "b", "a"], unit=[4, 3, 2, 1])
    assert found.tolist() == [[2 + 30 + 4 + 10, 1 + 40 + 3 + 20]]


def test_scale_sees_all_rows_under_by(evaluate):
    found = evaluate("mean(scale(y))", {"y": [[1, 2, 3]]}, by=[1, 2, 2])
    np.testing.assert_allclose(found, [[-1, 0.5]])
