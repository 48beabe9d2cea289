"""The parser, the printer and the types, against stanc."""

import re
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppc_cli.engine.stanc import canonical
from ppc_cli.engine.toolchain import toolchain
from ppc_cli.model.stan.parser import parse, parse_expression
from ppc_cli.model.stan.printer import lines_of, show
from ppc_cli.model.stan.syntax import ABSENT, Expr, call, index, name, op

BINARY = ["||", "&&", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", ".*", "./", "\\", "%/%", "^", ".^"]
LEAVES = st.sampled_from([name("a"), name("b"), *(Expr("literal", text) for text in ("2", "0.5", "1e-3", "3i"))])


def compounds(inner):
    ends = inner | st.just(ABSENT)
    subscripts = inner | st.builds(lambda *pair: Expr("slice", "", pair), ends, ends)
    return st.one_of(
        st.builds(op, st.sampled_from(BINARY), inner, inner),
        st.builds(op, st.sampled_from("-+!'"), inner),
        st.builds(op, st.just("?"), inner, inner, inner),
        st.builds(call, st.sampled_from(["f", "f_lpdf"]), inner, inner),
        st.builds(index, inner, subscripts, subscripts),
        st.builds(lambda bracket, *items: Expr("list", bracket, items), st.sampled_from("([{"), inner, inner),
        st.builds(lambda item: Expr("member", ".1", (call("f", item),)), inner),
    )


@given(st.recursive(LEAVES, compounds))
def test_an_expression_is_parsed_back_from_its_text(expr):
    assert parse_expression(show(expr)) == expr


def unbracketed(rng, depth=2):
    """Operators in a row, so that only their precedence groups them."""

    def operand():
        is_nested = depth and rng.random() < 0.15
        core = f"({unbracketed(rng, depth - 1)})" if is_nested else rng.choice(["a", "b", "c[1]"])
        return rng.choice(["", "", "", "-", "!", "+", "- !"]) + core + rng.choice(["", "", "", "'"])

    text = operand()
    for _ in range(rng.integers(1, 4)):
        symbol = f"? {operand()} :" if rng.random() < 0.15 else rng.choice(BINARY)
        text += f" {symbol} {operand()}"
    return text


def bracketed(expr):
    """With parentheses around every operation."""
    if expr.kind != "op":
        return show(expr)
    args = [bracketed(arg) for arg in expr.args]
    if expr.text == "?":
        return f"({args[0]} ? {args[1]} : {args[2]})"
    if len(args) == 2:
        return f"({args[0]} {expr.text} {args[1]})"
    return f"({args[0]}')" if expr.text == "'" else f"({expr.text}{args[0]})"


def as_stanc_parses(texts, folder):
    """Its trees, without their parentheses. It prints them before it checks any type."""
    path = folder / "expressions.stan"
    path.write_text(f"model {{ {' '.join(f'target += {text};' for text in texts)} }}")
    printed = subprocess.run([toolchain().stanc, "--debug-ast", path], capture_output=True, text=True).stdout
    open_lists = [[]]
    for token in re.findall(r"[()]|[^\s()]+", printed):
        if token == "(":
            open_lists.append([])
        elif token == ")":
            done = open_lists.pop()
            is_parenthesised = done and done[0][:1] == ["expr"] and done[0][1][0] == "Paren"
            open_lists[-1].append(done[0][1][1] if is_parenthesised else done)
        else:
            open_lists[-1].append(token)
    (statements,) = [block[1][0][0][1] for block in open_lists[0][0] if block[0] == "modelblock"]
    assert len(statements) == len(texts)
    return statements


@pytest.mark.parametrize("write", [bracketed, show])
def test_operators_group_as_they_do_for_stanc(write, tmp_path):
    rng = np.random.default_rng(5)
    texts = [unbracketed(rng) for _ in range(600)]
    theirs = as_stanc_parses(texts, tmp_path)
    ours = as_stanc_parses([write(parse_expression(text)) for text in texts], tmp_path)
    assert [text for text, one, other in zip(texts, theirs, ours) if one != other] == []


def test_statements_are_printed_as_they_were_written():
    body = """
        array[2, 3] vector[4] a;
        tuple(matrix[2, 2], array[3] int) pair;
        int k = 1_000;
        real z;
        (z, k) = (1.5e-3, 2);
        for (i in 1:(k > 2 ? 2 : 1)) {
          a[i, :, 2:] = rep_array([1, 2, 3]', 3);
          a[i][1] .*= (a[1, 1]')[{4, 3, 2, 1}]';
          if (i == 1) { continue; } else if (!k) { break; } else { print("i is ", i); }
        }
        while (k > 0) { { k -= pair.2[1]; } }
    """
    printed = "\n".join(lines_of(parse(f"model {{{body}}}").block("model")))
    one, other = (canonical(f"model {{{text}}}", "statements.stan").split() for text in (body, printed))
    assert one == other
