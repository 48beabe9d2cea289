"""The table of functions. A parameter's annotation says in what form the function wants it."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeVar, get_args

import numpy as np

from ppc_cli.errors import InputError
from ppc_cli.expr.value import Array, Value, describe_shape, flatten

Tail = Literal["both", "upper", "lower"]
F = TypeVar("F", bound=Callable[..., Any])


def as_vector(value: Value) -> Value:
    if sum(size != 1 for size in value.shape) > 1:
        raise InputError(
            f"it needs a vector, but is given {describe_shape(value.shape)}. Pick a column, as in y[:, 1]."
        )
    return value if len(value.shape) == 1 else value.with_data(flatten(value.data), value.rows)


def _whole_number(value: Value) -> int:
    number = value.shared().flat[0]
    if len(number) != 1 or not abs(number[0]) < 2**31 or number[0] % 1:
        shown = f"{number[0]:g}" if len(number) == 1 else describe_shape(value.shape)
        raise InputError(f"it needs one whole number, but is given {shown}.")
    return int(number[0])


Raw = Annotated[Value, lambda value: value]
Numbers = Annotated[Array, lambda value: value.numbers]
Flat = Annotated[Array, lambda value: value.flat]
Sorted = Annotated[Array, lambda value: value.sorted]
Vector = Annotated[Array, lambda value: as_vector(value).numbers]
Series = Annotated[Value, as_vector]
Shared = Annotated[Value, lambda value: as_vector(value).shared()]
Whole = Annotated[int, _whole_number]


@dataclass(frozen=True)
class Function:
    name: str
    kind: str
    code: Callable[..., Any]
    parameters: tuple[inspect.Parameter, ...]
    paired: bool = False  # the arguments have one shape, and scalars recycle
    keeps_rows: bool = False  # entry i of the result belongs to entry i of the arguments
    on_all_rows: bool = False  # under `by`, evaluated before the rows are cut
    random: bool = False
    reads: tuple[str, ...] = ()  # the first argument is an outcome, which stands for these views of it
    tail: Tail = "both"  # the side on which the statistic shows a misfit

    def __reduce__(self) -> tuple[Any, ...]:
        return _look_up, (self.name,)

    @property
    def doc(self) -> str:
        return " ".join((self.code.__doc__ or "").split())

    @property
    def written_parameters(self) -> tuple[inspect.Parameter, ...]:
        """The parameters as the user sees them."""
        if self.reads:
            return (self.parameters[0].replace(name="y"), *self.parameters[len(self.reads) :])
        return self.parameters

    @property
    def signature(self) -> str:
        def show(parameter: inspect.Parameter) -> str:
            if parameter.kind is parameter.VAR_POSITIONAL:
                return "..."
            return parameter.name if parameter.default is parameter.empty else f"[{parameter.name}]"

        return f"{self.name}({', '.join(map(show, self.written_parameters))})"

    def takes(self, count: int) -> bool:
        named = [p for p in self.written_parameters if p.kind is not p.VAR_POSITIONAL]
        required = sum(parameter.default is parameter.empty for parameter in named)
        return required <= count and (count <= len(named) or len(named) < len(self.written_parameters))

    def __call__(self, values: Sequence[Value], **context: Any) -> Value:
        given = recycle(values) if self.paired else values
        forms = (self.parameters[min(i, len(self.parameters) - 1)].annotation for i in range(len(given)))
        with np.errstate(all="ignore"):
            result = self.code(*(get_args(form)[1](value) for form, value in zip(forms, given)), **context)
        if not isinstance(result, Value):
            result = Value(np.asarray(result, dtype=float))
        if self.keeps_rows and result.shape:
            sources = values if self.paired else values[:1]
            rows = shared_rows([value for value in sources if value.shape[:1] == result.shape[:1]])
            return result if rows is result.rows else replace(result, rows=rows)
        return result


FUNCTIONS: dict[str, Function] = {}


def _look_up(name: str) -> Function:
    return FUNCTIONS[name]


def function(kind: str, name: str | None = None, **traits: Any) -> Callable[[F], F]:
    """Add a function to the language. Its docstring is what users read."""

    def register(code: F) -> F:
        public = name or code.__name__.rstrip("_")
        parameters = [p for p in inspect.signature(code).parameters.values() if p.kind is not p.KEYWORD_ONLY]
        FUNCTIONS[public] = Function(public, kind, code, tuple(parameters), **traits)
        return code

    return register


def recycle(values: Sequence[Value]) -> list[Value]:
    """Bring values to one shape. Only single values spread."""
    shapes = {value.shape for value in values if value.size != 1}
    if len(shapes) > 1:
        sizes = " and ".join(describe_shape(value.shape) for value in values if value.size != 1)
        raise InputError(f"the sizes differ: {sizes}. Only single values recycle.")
    shape = shapes.pop() if shapes else max((value.shape for value in values), key=len)
    return [
        value if value.shape == shape else value.with_data(value.data.reshape(-1, *(1,) * len(shape)))
        for value in values
    ]


def shared_rows(values: Sequence[Value]) -> Array | None:
    rows = [value.rows for value in values]
    if not rows or any(each is None for each in rows):
        return None
    return rows[0] if all(each is rows[0] or np.array_equal(each, rows[0]) for each in rows) else None  # type: ignore[arg-type]


def same_length(*vectors: Array | Value) -> None:
    lengths = [(vector.data if isinstance(vector, Value) else vector).shape[1] for vector in vectors]
    if len(set(lengths)) > 1:
        raise InputError(f"the vectors must be equally long, but have {', '.join(map(str, lengths))} values.")
