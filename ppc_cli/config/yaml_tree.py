"""YAML as plain dicts, lists and text, with the line of everything in it."""

import io
from typing import Any

import yaml

from ppc_cli.errors import InputError

MAX_CHARACTERS = 2_000_000
MAX_NODES = 200_000
MAX_DEPTH = 30
_NULLS = ("", "~", "null")
_QUOTE_HINT = "If this is an expression, put it in quotes."

Key = tuple[str | int, ...]


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text. A tag is refused, since YAML would drop the ! of `! (age > 3)` unseen."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if getattr(event, "tag", None) is not None:
            raise yaml.MarkedYAMLError(problem="YAML reads a leading ! as a tag", problem_mark=event.start_mark)
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem="this is nested too deep", problem_mark=event.start_mark)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


class YamlTree:
    def __init__(self, text: str, source: str) -> None:
        self.source, self._text = source, text
        self.places: dict[Key, str] = {}
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{source}: a config may have {MAX_CHARACTERS:,} characters. Use `inputs_file`.")
        try:
            node = yaml.compose(io.StringIO(text), _Loader)
        except yaml.MarkedYAMLError as error:
            raise self._unreadable(error, text) from None
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            raise InputError(f"{source}: this is not YAML text: {str(error).splitlines()[0]}.") from None
        self._nodes = 0
        self.content = None if node is None else self._convert(node, ())

    def _unreadable(self, error: yaml.MarkedYAMLError, text: str) -> InputError:
        mark = error.problem_mark or error.context_mark
        number = mark.line if mark else 0
        line = "".join(text.splitlines()[number : number + 1])
        hint = "Indent with spaces, not tabs." if "\t" in line else f"Check the indentation. {_QUOTE_HINT}"
        if "tag" in str(error.problem):
            hint = "Put the expression in quotes."
        problem = ", ".join(filter(None, [error.context, error.problem]))
        return InputError(f"{self.source}:{number + 1}: {problem}.\n    {line.strip()[:200]}\n{hint}")

    def _place(self, node: yaml.Node) -> str:
        return f"{self.source}:{node.start_mark.line + 1}"

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            raise InputError(
                f"{self._place(node)}: with its aliases written out, the config has over {MAX_NODES:,} values "
                f"or {MAX_DEPTH} levels. Use fewer aliases, or `inputs_file` for data."
            )

    def _convert(self, node: yaml.Node, key: Key) -> Any:
        self._count(node, len(key))
        self.places.setdefault(key, self._place(node))
        if isinstance(node, yaml.ScalarNode):
            if node.style is None and any(isinstance(part, int) for part in key):
                self._refuse_swallowed_entry(node)
            return None if node.style is None and node.value in _NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(entry, (*key, i)) for i, entry in enumerate(node.value)]
        result = {}
        for name, (key_node, value_node) in self._pairs(node, 0).items():
            self.places[(*key, name)] = self._place(key_node)
            result[name] = self._convert(value_node, (*key, name))
        return result

    def _refuse_swallowed_entry(self, node: yaml.Node) -> None:
        """YAML joins an entry that is indented too far to the one above, and its dash then reads as a minus."""
        lines = self._text[node.start_mark.index : node.end_mark.index].splitlines()
        for number, line in enumerate(lines[1:], node.start_mark.line + 2):
            if line.lstrip().startswith("-"):
                raise InputError(
                    f"{self.source}:{number}: `{line.strip()[:200]}` is indented too far to be an entry of the list. "
                    "Line its dash up with the others; to subtract, put the minus at the end of the line above."
                )

    def _pairs(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's entries, after those of its merge key."""
        self._count(node, depth)
        if not isinstance(node, yaml.MappingNode):
            raise InputError(f"{self._place(node)}: only a mapping can be merged with <<.")
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{self._place(key)}: a key must be plain text. {_QUOTE_HINT}")
            if key.value == "<<" and key.style is None:
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._pairs(source, depth + 1) | merged
            elif key.value in own:
                raise InputError(
                    f"{self._place(key)}: the key `{key.value}` is repeated; it is also on line "
                    f"{own[key.value][0].start_mark.line + 1}. Remove or rename one."
                )
            else:
                own[key.value] = (key, value)
        return merged | own
