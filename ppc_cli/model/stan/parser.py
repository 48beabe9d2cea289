"""Stan's grammar, by recursive descent: Lark takes longer to build its tables than a small job takes to run.

stanc has accepted the program by now, so this checks nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from ppc_cli.errors import InputError
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Add,
    Assign,
    Body,
    Braces,
    Command,
    Declare,
    Expr,
    For,
    Function,
    If,
    Place,
    Span,
    Statement,
    Tree,
    Type,
    While,
    call,
    index,
    name,
    op,
)
from ppc_cli.model.stan.tokens import Token, Tokens

T = TypeVar("T")
_LEVELS = ("?", "||", "&&", "== !=", "< <= > >=", "+ -", "* / % .* ./", "\\ %/%", "unary", "^ .^", "postfix")
PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
TRUNCATED = "T"  # `y ~ d(...) T[low, high]` is read as the operator T on the density and its two bounds
_TYPES = {
    *("int", "real", "complex", "array", "tuple", "vector", "row_vector", "matrix"),
    *("complex_vector", "complex_row_vector", "complex_matrix", "simplex", "unit_vector", "ordered"),
    *("positive_ordered", "cholesky_factor_corr", "cholesky_factor_cov", "corr_matrix", "cov_matrix"),
    *("sum_to_zero_vector", "sum_to_zero_matrix", "row_stochastic_matrix", "column_stochastic_matrix"),
}
_LONGEST_QUOTE = 110


def parse(source: str, file: str = "", include: Callable[[str], str] = str) -> Tree:
    """`include` gives the text of an included file."""
    tokens = Tokens()
    tokens.add(source, file, include)
    return _Parser(tokens).program()


def parse_expression(text: str) -> Expr:
    tokens = Tokens()
    tokens.add(text, "", str)
    return _Parser(tokens).expression()


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self.source, self.comments = tokens.source, tokens.comments
        self.tokens = [*tokens.tokens, Token("end", "", len(tokens.source), "", 0)]
        self.at = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    def take(self, expected: str | None = None) -> Token:
        token = self.next
        if token.kind == "end" or expected not in (None, token.text):
            raise InputError(f"{token.file}, line {token.line}: ppc cannot read the syntax at `{token.text}`.")
        self.at += 1
        return token

    def skip(self, *texts: str) -> bool:
        found = self.next.text in texts
        self.at += found
        return found

    def listed(self, item: Callable[[], T], closer: str) -> tuple[T, ...]:
        items = []
        while not self.skip(closer):
            items.append(item())
            self.skip(",", "|")
        return tuple(items)

    def written(self, first: int) -> str:
        """The tokens from `first` to here, on one line."""
        tokens = self.tokens[first : self.at]
        return "".join(
            f" {token.text}" if before.start + len(before.text) < token.start else token.text
            for before, token in zip([tokens[0], *tokens], tokens)
        )

    def place(self, first: int) -> Place:
        text = self.written(first).removesuffix(";")
        shown = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
        return Place(self.tokens[first].file, self.tokens[first].line, shown)

    def program(self) -> Tree:
        functions: tuple[Function, ...] = ()
        blocks, spans = {}, {}
        while self.next.kind != "end":
            start, words = self.next.start, []
            while self.next.text != "{":
                words.append(self.take().text)
            inside, title = self.take("{").start + 1, " ".join(words)
            if title == "functions":
                functions = tuple(each for each in self.listed(self.function, "}") if each)
            else:
                blocks[title] = self.statements()
            spans[title] = Span(start, inside, self.tokens[self.at - 1].start)
        return Tree(self.source, functions, blocks, spans, frozenset(t.text for t in self.tokens if t.kind == "word"))

    def function(self) -> Function | None:
        returns, title = self.unsized(), self.take().text
        self.take("(")
        parameters = self.listed(lambda: (self.unsized(), self.take().text), ")")
        if self.skip(";"):
            return None
        return Function(title, returns, {each: kind for kind, each in parameters}, self.body())

    def unsized(self) -> Type:
        self.skip("data")
        depth = 0
        while self.next.text in ("array", "[", ",", "]"):
            depth += self.take().text in "[,"
        base = self.take().text
        return Type(base, depth, self.listed(self.unsized, ")") if self.skip("(") else ())

    def statements(self) -> Body:
        found: list[Statement] = []
        while not self.skip("}"):
            found += self.statement()
        return tuple(found)

    def body(self) -> Body:
        return self.statements() if self.skip("{") else tuple(self.statement())

    def statement(self) -> Iterator[Statement]:
        first, word = self.at, self.next.text
        if self.skip(";"):
            return
        if word in _TYPES and self.tokens[first + 1].text not in ("=", "~"):
            yield from self.declarations()
        elif word == "{":
            yield Braces(self.body())
        elif self.skip("profile"):
            self.expression()
            yield Braces(self.body())
        elif self.skip("if", "while"):
            condition, place = self.parenthesised(), self.place(first)
            body = self.body()
            if word == "while":
                yield While(condition, body, place=place)
            else:
                yield If(condition, body, self.body() if self.skip("else") else (), place=place)
        elif self.skip("for"):
            self.take("(")
            variable, _, low = self.take().text, self.take("in"), self.expression()
            high = self.expression() if self.skip(":") else ABSENT
            self.take(")")
            place = self.place(first)
            yield For(variable, low, high, self.body(), place=place)
        else:
            simple = self.simple_statement()
            self.take(";")
            yield replace(simple, place=self.place(first))

    def parenthesised(self) -> Expr:
        self.take("(")
        inside = self.expression()
        self.take(")")
        return inside

    def simple_statement(self) -> Statement:
        if self.next.text in ("return", "break", "continue"):
            return Command(self.take().text, ABSENT if self.next.text == ";" else self.expression())
        left = self.expression()
        if self.next.text == ";":
            return Command("call", left)
        operator = self.take().text
        if operator != "~":
            is_density = operator == "+=" and left in (name("target"), name("jacobian"))
            return Add(self.expression()) if is_density else Assign(left, self.expression(), operator)
        family, _ = self.take().text, self.take("(")
        # Whether it is a pdf or a pmf is settled once the functions are known.
        density = call(f"{family}_lupdf", left, *self.listed(self.expression, ")"))
        if not self.skip("T"):
            return Add(density)
        self.take("[")
        low, _, high = self.optional(), self.take(","), self.optional()
        self.take("]")
        return Add(op(TRUNCATED, density, low, high))

    def declarations(self) -> Iterator[Declare]:
        first = self.at
        kind, kind_text = self.sized(), self.written(first)
        variables = self.listed(lambda: (self.take().text, self.expression() if self.skip("=") else ABSENT), ";")
        for variable, value in variables:
            place = self.place(first) if value else self.place(first)._replace(text=f"{kind_text} {variable}")
            yield replace(kind, name=variable, value=value, comment=self.comments.get(self.at - 1, ""), place=place)

    def sized(self) -> Declare:
        dims = self.listed(self.expression, "]") if self.skip("array") and self.take("[") else ()
        base = self.take().text
        if self.skip("("):
            return Declare("", base, dims, members=self.listed(self.sized, ")"))
        limits = dict(self.listed(self.limit, ">")) if self.skip("<") else {}
        sizes = self.listed(self.expression, "]") if self.skip("[") else ()
        return Declare("", base, dims, sizes, lower=limits.get("lower", ABSENT), upper=limits.get("upper", ABSENT))

    def limit(self) -> tuple[str, Expr]:
        key, _ = self.take().text, self.take("=")
        return key, self.expression(PRECEDENCE["+"])

    def optional(self) -> Expr:
        return ABSENT if self.next.text in (":", ",", "]") else self.expression()

    def subscript(self) -> Expr:
        low = self.optional()
        if self.skip(":"):
            return Expr("slice", "", (low, self.optional()))
        return low or Expr("slice", "", (ABSENT, ABSENT))

    def expression(self, lowest: int = 0) -> Expr:
        if self.next.text in ("-", "+", "!"):
            left = op(self.take().text, self.expression(PRECEDENCE["unary"]))
        else:
            left = self.postfixed(self.primary())
        while self.next.kind == "symbol" and (level := PRECEDENCE.get(self.next.text, -1)) >= lowest:
            symbol = self.take().text
            if symbol == "?":
                then, _ = self.expression(), self.take(":")
                left = op("?", left, then, self.expression())
            else:
                left = op(symbol, left, self.expression(level if symbol in ("^", ".^") else level + 1))
        return left

    def postfixed(self, base: Expr) -> Expr:
        while True:
            if self.skip("'"):
                base = op("'", base)
            elif self.skip("["):
                subscripts = [self.subscript()]
                while self.skip(","):
                    subscripts.append(self.subscript())
                self.take("]")
                base = index(base, *subscripts)
            elif self.next.kind == "literal" and self.next.text.startswith("."):
                base = Expr("member", self.take().text, (base,))
            else:
                return base

    def primary(self) -> Expr:
        token = self.take()
        if token.kind == "literal":
            return Expr("literal", token.text)
        if token.kind == "word":
            return call(token.text, *self.listed(self.expression, ")")) if self.skip("(") else name(token.text)
        items = self.listed(self.expression, {"(": ")", "[": "]", "{": "}"}.get(token.text, ""))
        return items[0] if token.text == "(" and len(items) == 1 else Expr("list", token.text, items)
