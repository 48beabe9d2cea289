"""Discrepancies written in Python: function(y, data, params), called once per draw."""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ppc_cli.cache import digest
from ppc_cli.errors import InputError
from ppc_cli.expr import Array, Block, Grouping, Source, Value


class _NeedsFit(BaseException):
    """Passes through the user's function, whatever that catches."""


@cache
def _module(source: bytes, path: str) -> ModuleType:
    module = ModuleType(f"ppc_user_{digest(source, path)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    # As for a script, modules beside the file can be imported. They are forgotten afterwards, since another
    # config may have others of the same names.
    folder, before = Path(path).parent, set(sys.modules)
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    finally:
        sys.path.remove(str(folder))
        for name in set(sys.modules) - before:
            if (folder / f"{name}.py").exists():
                del sys.modules[name]
    return module


def _handed_over(array: Array, members: Array | None, count: int) -> Any:
    """Cut to the group if it has an entry per observation. It is shared, so it cannot be written to."""
    if not array.ndim:
        return array.item()
    view = array[members] if members is not None and len(array) == count else array.view()
    view.flags.writeable = False
    return view


class _Lazy(Mapping[str, Any]):
    def __init__(self, names: Any, get: Callable[[str], Any]) -> None:
        self._names, self._get = names, get
        self.was_read = False

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        self.was_read = True
        return self._get(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class PythonFunction:
    source: bytes
    path: str
    name: str
    data: Mapping[str, Array]
    outcomes: tuple[str, ...]
    aliases: Mapping[str, str]  # an entry of `data` → the outcome that it is
    parameters: tuple[str, ...]

    def evaluate(self, block: Block, by: Grouping | None) -> Array:
        """Draws × groups × elements, or a single draw if nothing that the function read differs between them."""
        groups: list[Any] = by.members() if by else [None]
        count = len(by.codes) if by else 0
        data = dict(self.data) | {
            alias: block.read(Source("observed", outcome)).data[0] for alias, outcome in self.aliases.items()
        }
        tested = {name: block.read(Source("outcome", name)).data for name in self.outcomes}
        varies = any(len(draws) > 1 for draws in tested.values())

        def call(draw: int, members: Array | None) -> Array:
            nonlocal varies
            y = {name: np.array(_handed_over(each[draw % len(each)], members, count)) for name, each in tested.items()}
            params = _Lazy(
                self.parameters, lambda name: _handed_over(block.read(Source("stan", name)).data[draw], members, count)
            )
            columns = _Lazy(data, lambda name: _handed_over(data[name], members, count))
            result = self._call(y[self.outcomes[0]] if len(y) == 1 else y, columns, params)
            varies = varies or params.was_read
            return result

        results = [[call(0, members) for members in groups]]
        results += [[call(draw, members) for members in groups] for draw in range(1, block.size if varies else 1)]
        if len({result.shape for draw in results for result in draw}) > 1:
            raise InputError(f"{self.name}() must return the same number of values each time.")
        return np.array(results) if by else np.array(results)[:, 0]

    def rehearse(self, observed: Mapping[str, Value], by: Grouping | None) -> bool:
        """Try the function on the data, as far as it gets without parameters. Returns whether it needs those."""

        def read(_: Block, source: Source) -> Value:
            if source.name not in observed or source.kind == "stan":
                raise _NeedsFit
            return observed[source.name]

        self._load()
        with suppress(_NeedsFit):
            self.evaluate(Block(1, read), by)
            return False
        return True

    def _load(self) -> Callable[..., Any]:
        module = self._guarded(_module, self.source, self.path)
        if not callable(function := getattr(module, self.name, None)):
            raise InputError(f"{Path(self.path).name} has no function `{self.name}`.")
        return function

    def _call(self, *args: Any) -> Array:
        returned = self._guarded(self._load(), *args)
        result = np.asarray(returned, dtype=None if not isinstance(returned, list | tuple) else object)
        try:
            if returned is None or result.dtype.kind not in "biufO":
                raise TypeError
            return result.astype(float)
        except (TypeError, ValueError):
            raise InputError(f"{self.name}() returned {returned!r:.80}. Return a number or a vector.") from None

    def _guarded(self, function: Callable[..., Any], *args: Any) -> Any:
        try:
            with np.errstate(all="ignore"):
                return function(*args)
        except (Exception, SystemExit) as error:
            own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
            where = f", line {own[-1].lineno}" if own else ""
            hint = "" if own else f" It is called as {self.name}(y, data, params)."
            raise InputError(f"{Path(self.path).name}{where}: {type(error).__name__}: {error}.{hint}") from None
