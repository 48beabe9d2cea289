"""A config file, its command-line overrides and its rival models, merged and validated."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ppc_cli.config.schema import ConfigFile, ModelEntry, OutcomeEntry, Sampler, UnknownKey
from ppc_cli.config.yaml_tree import Key, YamlTree
from ppc_cli.errors import InputError, located, suggestion
from ppc_cli.files import decode

_WANTED = {
    "string_type": "one value",
    "tuple_type": "a list, with a dash before each entry",
    "dict_type": "a mapping of `key: value` lines",
    "model_type": "a mapping of `key: value` lines",
}


@dataclass(frozen=True)
class Places:
    """Where each key was written."""

    lines: Mapping[Key, str]
    override: Key = ()  # where a rival model's own keys are

    def of(self, *key: str | int) -> str:
        if self.override and (*self.override, *key) in self.lines:
            key = (*self.override, *key)
        line = next(self.lines[key[:size]] for size in range(len(key), -1, -1) if key[:size] in self.lines)
        path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key)
        return f"{line} ({path[1:]})" if key else line

    def at(self, *key: str | int) -> AbstractContextManager[None]:
        return located(self.of(*key))


@dataclass(frozen=True)
class Model:
    """One model, with the config's keys under its own."""

    name: str
    model: str | None
    formula: tuple[str, ...]
    priors: Mapping[str, str]
    define: Mapping[str, str]
    inputs: Mapping[str, Any]
    inputs_file: str | None
    outcomes: Mapping[str, OutcomeEntry]
    quantities: Mapping[str, str]
    sampler: Sampler
    fit: tuple[str, ...]
    gate: bool
    places: Places


@dataclass(frozen=True)
class Config:
    file: ConfigFile
    models: tuple[Model, ...]
    folder: Path  # paths are relative to it
    places: Places
    content: Mapping[str, Any]  # as written, with the overrides


def load_config(
    raw: bytes, source: str, folder: Path, *, data: str | None = None, settings: Sequence[str] = ()
) -> Config:
    with located(source):
        text, _ = decode(raw)
    tree = YamlTree(text, source)
    if not isinstance(tree.content, dict):
        raise InputError(f"{source}: a config is a mapping with keys such as `data` and `model`. Try `ppc init`.")
    # Keys that start with x- only hold anchors.
    content = {key: value for key, value in tree.content.items() if not key.startswith("x-")}
    lines = {**tree.places, (): source}
    for setting in settings:
        key, value = _parse_setting(setting)
        lines[_assign(content, key, value)] = f"--set {setting}"
    if data is not None:
        lines[_assign(content, ["data", "path"], data if data == "-" else str(Path(data).absolute()))] = "--data"
    places = Places(lines)
    try:
        file = ConfigFile.model_validate(content)
    except ValidationError as error:
        raise InputError("\n".join(_explain(problem, places) for problem in error.errors()[:5])) from None
    return Config(file, _models(file, places), folder, places, content)


def _parse_setting(setting: str) -> tuple[list[str], Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not (key and equals):
        raise InputError(f"--set {setting}: write KEY=VALUE, as in --set sampler.seed=7.")
    # An expression is taken as it is, so that it needs no YAML quoting inside the shell's.
    is_yaml = text[:1] in "[{" or text == "null"
    return key.split("."), YamlTree(text, f"--set {key}").content if is_yaml else text


def _assign(content: dict[str, Any], dotted: list[str], value: Any) -> Key:
    """Set a dotted key, writing out the short forms on its way."""
    short_forms = {"data": "path", "models": "model", "discrepancies": "stat", "plots": "kind"}
    parent: Any = content
    key: list[str | int] = []
    for part in dotted:
        if isinstance(parent, list):
            if not (part.isdecimal() and 1 <= int(part) <= len(parent)):
                raise InputError(f"--set {'.'.join(dotted)}: `{part}` must be a position from 1 to {len(parent)}.")
            key.append(int(part) - 1)
            child = parent[int(part) - 1]
        else:
            key.append(part)
            child = parent.get(part)
        if len(key) == len(dotted):
            child = value
        elif not isinstance(child, dict | list):
            child = {short_forms[dotted[0]]: child} if child is not None and dotted[0] in short_forms else {}
        parent[key[-1]] = child
        parent = child
    return tuple(key)


def _explain(problem: Any, places: Places) -> str:
    key, given, kind = problem["loc"], problem["input"], problem["type"]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKey):
        return f"{places.of(*key, cause.key)}: {cause}"
    if cause is not None:
        message = str(cause)
    elif kind == "missing":
        message = "this key is required."
    elif kind in _WANTED:
        found = {dict: "a mapping", list: "a list", type(None): "nothing"}.get(type(given), f"`{given}`")
        hint = " If this is an expression, put it in quotes." if kind == "string_type" else ""
        message = f"expected {_WANTED[kind]}, but found {found}.{hint}"
    elif kind == "literal_error":
        choices = problem["ctx"]["expected"].split("'")[1::2]
        message = f"`{given}` is not allowed. {suggestion(str(given), choices, 'choices')}"
    else:
        message = f"`{given}` is not allowed: {problem['msg'].replace('Input', 'it', 1).split(', unable')[0]}."
    return f"{places.of(*key)}: {message}"


def _models(file: ConfigFile, places: Places) -> tuple[Model, ...]:
    entries = file.models or {Path(file.model or "fit").name.removesuffix(".stan"): ModelEntry()}
    return tuple(
        _merge(name, file, entry, Places(places.lines, ("models", name) if file.models else ()))
        for name, entry in entries.items()
    )


def _merge(name: str, file: ConfigFile, entry: ModelEntry, places: Places) -> Model:
    def mapping(key: str) -> dict[str, Any]:
        # A rival removes an inherited entry by leaving it empty.
        own = getattr(entry, key)
        merged = getattr(file, key) | own
        for blank in (name for name, value in merged.items() if value is None and name not in own):
            raise InputError(f"{places.of(key, blank)}: this is empty. Give it an expression, or remove it.")
        return {name: value for name, value in merged.items() if value is not None}

    model = Model(
        name=name,
        model=entry.model or file.model,
        formula=entry.formula if "formula" in entry.model_fields_set else file.formula,
        priors=mapping("priors"),
        define=mapping("define"),
        inputs=mapping("inputs"),
        inputs_file=entry.inputs_file or file.inputs_file,
        outcomes=mapping("outcomes"),
        quantities=mapping("quantities"),
        sampler=file.sampler.model_copy(update=entry.sampler.model_dump(exclude_unset=True)),
        fit=entry.fit if "fit" in entry.model_fields_set else file.fit,
        gate=entry.gate,
        places=places,
    )
    if not (model.model or model.fit):
        raise InputError(
            f"{places.of(*places.override)}: there is no `model`. Name a .stan file or one of `ppc models`, "
            "or give existing draws as `fit`."
        )
    return model
