"""A syntax tree with its names resolved, and everything that does not depend on a draw worked out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ppc_cli.errors import InputError, located, suggestion
from ppc_cli.expr.functions import FUNCTIONS
from ppc_cli.expr.registry import Function
from ppc_cli.expr.syntax import MAX_DEPTH, Call, Literal, Name, Node
from ppc_cli.expr.value import Value

# Calls that choose what a name means. They are no functions of values, so the compiler handles them.
FORMS = {
    "observed": "Evaluates its argument on the real data, whichever data are under test.",
    "column": "The column of this name, where the name could mean something else too.",
    "stan": "The Stan variable of this name, where the name could mean something else too.",
}


class Source(NamedTuple):
    """A value that comes with each block of draws."""

    kind: str
    name: str


@dataclass(frozen=True, eq=False)
class Term:
    """A call if it has a function, a wrapper such as a definition if it has only args, and otherwise a leaf."""

    text: str
    function: Function | None = None
    args: tuple["Term", ...] = ()
    value: Value | None = None  # set if no draw changes it
    source: Source | None = None
    column: str | None = None
    definition: str | None = None
    spread: tuple[int, ...] = ()  # the shape that a random function fills

    @property
    def constant(self) -> Value:
        assert self.value is not None
        return self.value

    @property
    def bare(self) -> "Term":
        """The term behind any definitions."""
        return self.args[0].bare if self.definition else self

    def calls(self, *names: str) -> bool:
        return self.function is not None and self.function.name in names

    def walk(self) -> Iterator["Term"]:
        """Each distinct term once."""
        seen, pending = set(), [self]
        while pending:
            if (term := pending.pop()) not in seen:
                seen.add(term)
                pending.extend(reversed(term.args))
                yield term

    def value_columns(self) -> Iterator[str]:
        """The columns whose values flow into the term, leaving out those that only pick or group its rows."""
        seen, pending = set(), [self]
        while pending:
            if (each := pending.pop()) not in seen:
                seen.add(each)
                only_first = each.calls("[", "group_mean", "group_sum", "group_first")
                pending += each.args[:1] if only_first else each.args
                if each.column:
                    yield each.column

    def sources(self, *kinds: str) -> list[Source]:
        found = dict.fromkeys(term.source for term in self.walk() if term.source)
        return [source for source in found if not kinds or source.kind in kinds]

    @property
    def is_random(self) -> bool:
        return any(term.function and term.function.random for term in self.walk())


class Compiler:
    """Subclasses say what names mean."""

    spread: tuple[int, ...] | None = None  # the outcome's shape, where random functions are allowed
    _depth = 0

    def name(self, name: str) -> Term:
        raise NotImplementedError

    def row_count(self) -> int:
        raise NotImplementedError

    def form(self, form: str, argument: Node) -> Term:
        raise InputError(f"{form}() cannot be used here.")

    def view(self, kind: str, outcome: Term, caller: str) -> Term:
        raise InputError(f"{caller}() needs a fit, so it can be used in a `stat` only.")

    def compile(self, node: Node) -> Term:
        self._depth += 1
        try:
            if self._depth > MAX_DEPTH:
                raise InputError(f"with its definitions, the expression is nested more than {MAX_DEPTH} deep.")
            if isinstance(node, Literal):
                return Term(node.text, value=Value.of(node.value))
            return self.name(node.name) if isinstance(node, Name) else self._call(node)
        except MemoryError:
            raise InputError("the expression makes arrays that are too large for this machine's memory.") from None
        finally:
            self._depth -= 1

    def _call(self, node: Call) -> Term:
        if node.function in FORMS:
            if len(node.args) != 1 or (node.function != "observed" and not isinstance(node.args[0], Name)):
                raise InputError(f"`{node.text}` is wrong: write {node.function}(x).")
            return self.form(node.function, node.args[0])
        function = FUNCTIONS.get(node.function)
        if function is None:
            known = [*(name for name in FUNCTIONS if name.isidentifier()), *FORMS]
            raise InputError(
                f"there is no function `{node.function}`. {suggestion(node.function, known, 'functions')} "
                "`ppc functions` lists them all."
            )
        if not function.takes(len(node.args)):
            raise InputError(f"`{node.text}` has the wrong number of arguments: write {function.signature}.")
        if function.name == "nrow":
            return Term(node.text, value=Value.of(self.row_count()))
        if function.random and self.spread is None:
            raise InputError(f"{function.name}() draws replicates, so it can be used in `outcomes` only.")
        args = [self.compile(arg) for arg in node.args]
        if function.reads:
            args[:1] = [self.view(kind, args[0], function.name) for kind in function.reads]
        if function.random or any(arg.value is None for arg in args):
            return Term(node.text, function, tuple(args), spread=self.spread or ())
        with located(f"in `{node.text}`"):
            return Term(node.text, function, tuple(args), function([arg.constant for arg in args]))
