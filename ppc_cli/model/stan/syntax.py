"""Stan's syntax tree, and the ways to walk and rewrite it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple

DENSITY_SUFFIXES = ("lpdf", "lpmf", "lupdf", "lupmf")


class Expr(NamedTuple):
    """`text` is the literal, name, function or operator. For a list, it is the opening bracket.

    An index has its base first. A slice has two ends, either of which may be absent.
    """

    kind: Literal["literal", "name", "call", "op", "index", "slice", "list", "member", "absent"]
    text: str = ""
    args: tuple["Expr", ...] = ()

    def __bool__(self) -> bool:
        return self.kind != "absent"

    def walk(self) -> Iterator["Expr"]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    @property
    def names(self) -> set[str]:
        return {part.text for part in self.walk() if part.kind == "name"}

    @property
    def root(self) -> str | None:
        """The variable that this is, or is a part of."""
        if self.kind in ("index", "member"):
            return self.args[0].root
        return self.text if self.kind == "name" else None

    @property
    def number(self) -> float | None:
        if self.kind == "op" and self.text == "-" and len(self.args) == 1:
            return None if (size := self.args[0].number) is None else -size
        is_real = self.kind == "literal" and self.text[-1] not in 'i"'
        return float(self.text) if is_real else None

    def swap(self, new: Mapping["Expr", "Expr"]) -> "Expr":
        """With each part that is a key of `new` replaced."""
        return new[self] if self in new else self._replace(args=tuple(arg.swap(new) for arg in self.args))

    def rewrite(self, change: Callable[["Expr"], "Expr"]) -> "Expr":
        """With `change` applied to every part, from the leaves up."""
        return change(self._replace(args=tuple(arg.rewrite(change) for arg in self.args)))


ABSENT = Expr("absent")


def name(text: str) -> Expr:
    return Expr("name", text)


def literal(number: float) -> Expr:
    text = str(int(abs(number))) if number == int(number) else repr(abs(number))
    return op("-", Expr("literal", text)) if number < 0 else Expr("literal", text)


def call(function: str, *args: Expr) -> Expr:
    return Expr("call", function, args)


def op(symbol: str, *args: Expr) -> Expr:
    return Expr("op", symbol, args)


def index(base: Expr, *indexes: Expr) -> Expr:
    return Expr("index", "", (base, *indexes)) if indexes else base


def shifted(number: Expr, by: float) -> Expr:
    """`number + by`, worked out as far as literals allow."""
    if number.number is not None:
        return literal(number.number + by)
    if number.kind == "op" and number.text in "+-" and len(number.args) == 2 and number.args[1].number is not None:
        return shifted(number.args[0], by + number.args[1].number * (1 if number.text == "+" else -1))
    return op("+" if by > 0 else "-", number, literal(abs(by))) if by else number


class Place(NamedTuple):
    file: str = ""
    line: int = 0
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}, line {self.line} (`{self.text}`)"


Body = tuple["Statement", ...]


@dataclass(frozen=True, eq=False)
class Statement:
    place: Place = field(default=Place(), kw_only=True)
    EXPRS: ClassVar[tuple[str, ...]] = ()  # the fields that hold an expression, or several
    BODIES: ClassVar[tuple[str, ...]] = ()

    @property
    def exprs(self) -> list[Expr]:
        """Its own, without those of the statements in it."""
        held = (getattr(self, each) for each in self.EXPRS)
        return [expr for each in held for expr in ([each] if isinstance(each, Expr) else each)]

    @property
    def bodies(self) -> list[Body]:
        return [getattr(self, each) for each in self.BODIES]

    @property
    def assigns(self) -> list[str]:
        return []

    def with_bodies(self, change: Callable[[Body], Iterable["Statement"]]) -> Any:
        changed: dict[str, Any] = {each: tuple(change(getattr(self, each))) for each in self.BODIES}
        return replace(self, **changed) if changed else self

    def with_exprs(self, change: Callable[[Expr], Expr]) -> Any:
        """With every expression changed, at any depth."""
        held = {each: getattr(self, each) for each in self.EXPRS}
        changed: dict[str, Any] = {
            key: change(each) if isinstance(each, Expr) else tuple(map(change, each)) for key, each in held.items()
        }
        return replace(self, **changed).with_bodies(lambda body: (each.with_exprs(change) for each in body))


@dataclass(frozen=True, eq=False)
class Declare(Statement):
    name: str
    base: str  # such as `real`, `simplex` or `tuple`
    dims: tuple[Expr, ...] = ()  # of the array
    sizes: tuple[Expr, ...] = ()  # of the vector or matrix
    value: Expr = ABSENT
    lower: Expr = ABSENT
    upper: Expr = ABSENT
    comment: str = ""
    members: tuple["Declare", ...] = ()  # of a tuple
    operator: ClassVar[str] = "="
    EXPRS = ("dims", "sizes", "value", "lower", "upper")

    @property
    def target(self) -> Expr:
        return name(self.name)

    @property
    def exprs(self) -> list[Expr]:
        return [*super().exprs, *(expr for member in self.members for expr in member.exprs)]

    def with_exprs(self, change: Callable[[Expr], Expr]) -> "Declare":
        return replace(super().with_exprs(change), members=tuple(each.with_exprs(change) for each in self.members))

    @property
    def assigns(self) -> list[str]:
        return [self.name]

    @property
    def plain_base(self) -> str:
        """The type without its constraint."""
        if self.base in ("simplex", "ordered", "positive_ordered", "unit_vector", "sum_to_zero_vector"):
            return "vector"
        is_matrix = self.base.startswith(("cholesky_", "corr_", "cov_", "row_stoch", "column_stoch", "sum_to_zero"))
        return "matrix" if is_matrix else self.base

    @property
    def shape(self) -> tuple[Expr, ...]:
        # A square type, such as cov_matrix[K], gives its size once.
        is_square = self.plain_base == "matrix" and len(self.sizes) == 1
        return self.dims + (self.sizes * 2 if is_square else self.sizes)

    def as_local(self) -> "Declare":
        sizes = self.shape[len(self.dims) :]
        members = tuple(each.as_local() for each in self.members)
        return replace(self, base=self.plain_base, sizes=sizes, lower=ABSENT, upper=ABSENT, members=members)


@dataclass(frozen=True, eq=False)
class Assign(Statement):
    target: Expr
    value: Expr
    operator: str = "="
    EXPRS = ("target", "value")

    @property
    def assigns(self) -> list[str]:
        targets = [self.target] if self.target.root else self.target.walk()
        return [each.root for each in targets if each.root]


@dataclass(frozen=True, eq=False)
class Add(Statement):
    """`target +=`, `jacobian +=`, or a `~` statement as the density that it adds."""

    value: Expr
    EXPRS = ("value",)


@dataclass(frozen=True, eq=False)
class Command(Statement):
    """`return`, `break`, `continue`, or with the keyword "call", a call such as `reject(...)`."""

    keyword: str
    value: Expr = ABSENT
    EXPRS = ("value",)


@dataclass(frozen=True, eq=False)
class If(Statement):
    condition: Expr
    then: Body
    otherwise: Body = ()
    EXPRS = ("condition",)
    BODIES = ("then", "otherwise")


@dataclass(frozen=True, eq=False)
class For(Statement):
    name: str
    low: Expr  # with no `high`, the container whose elements it visits
    high: Expr
    body: Body
    EXPRS = ("low", "high")
    BODIES = ("body",)


@dataclass(frozen=True, eq=False)
class While(Statement):
    condition: Expr
    body: Body
    EXPRS = ("condition",)
    BODIES = ("body",)


@dataclass(frozen=True, eq=False)
class Braces(Statement):
    body: Body
    BODIES = ("body",)


class Type(NamedTuple):
    base: str
    depth: int = 0  # of the array
    members: tuple["Type", ...] = ()  # of a tuple

    @property
    def rank(self) -> int:
        return self.depth + (2 if self.base.endswith("matrix") else 1 if self.base.endswith("vector") else 0)


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    returns: Type
    parameters: Mapping[str, Type]
    body: Body


class Span(NamedTuple):
    """Offsets in the source."""

    start: int  # of the block's name
    inside: int  # just after its opening brace
    end: int  # of its closing brace


@dataclass(frozen=True, eq=False)
class Tree:
    source: str  # with its includes written out
    functions: tuple[Function, ...]
    blocks: Mapping[str, Body]
    spans: Mapping[str, Span]
    words: frozenset[str]  # every name in it

    def block(self, name: str) -> Body:
        return self.blocks.get(name, ())

    def declared(self, *blocks: str) -> dict[str, Declare]:
        return {each.name: each for block in blocks for each in self.block(block) if isinstance(each, Declare)}


def statements(body: Iterable[Statement]) -> Iterator[Statement]:
    """Each statement, and those in it, in order."""
    for each in body:
        yield each
        for inner in each.bodies:
            yield from statements(inner)


def parts(body: Iterable[Statement]) -> Iterator[Expr]:
    return (part for each in statements(body) for expr in each.exprs for part in expr.walk())


def assigned(body: Iterable[Statement]) -> set[str]:
    return {variable for each in statements(body) for variable in each.assigns}


def introduced(body: Iterable[Statement]) -> set[str]:
    """The variables and loop counters that it declares, at any depth."""
    return {each.name for each in statements(body) if isinstance(each, Declare | For)}


def swapped(body: Iterable[Statement], new: Mapping[Expr, Expr]) -> Body:
    return tuple(each.with_exprs(lambda expr: expr.swap(new)) for each in body)


def rewritten(body: Iterable[Statement], change: Callable[[Statement], Iterable[Statement]]) -> Body:
    """With each statement replaced by what `change` gives for it, the innermost first."""
    return tuple(new for each in body for new in change(each.with_bodies(lambda inner: rewritten(inner, change))))


def renamed(body: Iterable[Statement], new: Mapping[str, str]) -> Body:
    def declare(each: Statement) -> list[Statement]:
        if isinstance(each, Declare | For) and each.name in new:
            return [replace(each, name=new[each.name])]
        return [each]

    return rewritten(swapped(body, {name(old): name(own) for old, own in new.items()}), declare)


def split_suffix(function: str) -> tuple[str, str]:
    """`normal_lupdf` → ("normal", "lupdf"). A function that is no probability function has no suffix."""
    stem, _, suffix = function.rpartition("_")
    return (stem, suffix) if stem and suffix in (*DENSITY_SUFFIXES, "lcdf", "lccdf", "cdf") else (function, "")


class Namer:
    """Gives out names that the program does not use."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)

    def __call__(self, wish: str) -> str:
        found, count = wish, 1
        while found in self.taken:
            count += 1
            found = f"{wish}_{count}"
        self.taken.add(found)
        return found
