"""Reading YAML as raw text with line numbers, so that `no` and `010` stay names and a repeated key is seen."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

import yaml

from pytest_shipgate.errors import ConfigError
from pytest_shipgate.text import composed, did_you_mean, printable, quoted

MAX_BYTES = 1 << 20
MAX_VALUES = 200_000
MAX_DEPTH = 20

T = TypeVar("T")
_SYNTAX_REMEDY = (
    "Indent with plain spaces, close each bracket, write paths with forward slashes, "
    "and put quotes around values that hold * { [ : or #."
)
_STANDARD_TAGS = {
    f"tag:yaml.org,2002:{name}"
    for name in ("str", "int", "float", "bool", "null", "timestamp", "map", "seq", "merge", "value")
}


class Node(NamedTuple):
    """A YAML value, with its key and the file and line where it stands."""

    value: str | list[Node] | dict[str, Node]
    key: str
    file: str
    line: int
    null: bool = False  # YAML's null: nothing, `~` or `null` without quotes. `value` still has the text

    def error(self, message: str) -> ConfigError:
        """Make an error that starts with this value's file and line."""
        return ConfigError(f"{self.file}:{self.line}: {message}")

    def name(self) -> str:
        """Return the text in composed Unicode, so that names which look equal are equal."""
        return composed(self.text())

    def text(self) -> str:
        """Return the value as text. Refuse a list, a mapping or an empty value."""
        if not isinstance(self.value, str):
            quotes = ' Put a pattern in quotes: "{class}".' if "class" in self.value else ""
            raise self.error(f"`{printable(self.key)}` takes one value, not a list or mapping.{quotes}")
        if not self.value:
            raise self.error(f"`{printable(self.key)}` has no value. Give it one, or remove the key.")
        return self.value

    def parsed(self, parse: Callable[[str], T]) -> T:
        """Parse the text. `parse` raises a ValueError whose message finishes the sentence "`key` ..."."""
        text = self.text()
        try:
            return parse(text)
        except ValueError as error:
            raise self.error(f"`{self.key}` {error}") from None

    def items(self) -> list[Node]:
        """Return the items of a list. A single value stands for a list of one."""
        return self.value if isinstance(self.value, list) else [self]

    def mapping(self, allowed: Collection[str] | None = None) -> dict[str, Node]:
        """Return the pairs of a mapping, and refuse any key that is not in `allowed`."""
        if self.value == "":
            return {}
        if not isinstance(self.value, dict):
            raise self.error(
                f"`{printable(self.key)}` takes `name: value` pairs. "
                "Indent them under it, with a space after each colon and no leading dash."
            )
        for key, node in self.value.items():
            if allowed is not None and key not in allowed:
                hint = did_you_mean(key, allowed) or f" Check its indentation. The keys here are: {', '.join(allowed)}."
                if ":" in key:
                    hint = " Put a space after the colon."
                raise node.error(f"unknown key {quoted(key)} in `{printable(self.key)}`.{hint}")
        return self.value


def read_document(data: bytes, file: str) -> Node:
    """Parse YAML into nodes. `file` is the name to use in errors.

    >>> node = read_document(b"ignore: [no, 010]", "shipgate.yaml").mapping()["ignore"]
    >>> node.line, [item.text() for item in node.items()]
    (1, ['no', '010'])
    """
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{file}:1: the config is over the limit of 1 MiB. Put shared targets in `defaults`.")
    try:
        root = _compose(data)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, file) from None
    except yaml.reader.ReaderError as error:
        line = data[: error.position].count(b"\n") + 1
        raise ConfigError(f"{file}:{line}: this is not plain UTF-8 text. Save the config as UTF-8.") from None
    except RecursionError:
        raise ConfigError(f"{file}:1: values are nested over {MAX_DEPTH} deep. Remove the extra brackets.") from None
    if root is None:
        return Node("", file, file, 1)
    return _Converter(file).convert(root, file, root.start_mark.line + 1, 0)


def _compose(data: bytes) -> yaml.Node | None:
    """Parse YAML into PyYAML's node tree, without converting any value."""
    loader = yaml.SafeLoader(data)
    try:
        return loader.get_single_node()
    except (ValueError, OverflowError) as error:  # PyYAML lets these out for an escape such as \U99999999
        raise yaml.MarkedYAMLError(problem=str(error), problem_mark=loader.get_mark()) from None


def _scalar_text(raw: yaml.Node, node: Node) -> str:
    """Return a scalar's text. JSON writes some characters as two escapes, which must be joined."""
    try:
        return str(raw.value).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise node.error(
            f"{quoted(raw.value)} has an escape that is no character. Type the character itself."
        ) from None


def _syntax_error(error: yaml.MarkedYAMLError, file: str) -> ConfigError:
    """Turn PyYAML's error into one with the file, the line and a remedy."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    context = error.context
    if context and error.context_mark and error.context_mark.line + 1 != line:
        context += f" on line {error.context_mark.line + 1}"
    problem = ", ".join(part for part in (context, error.problem) if part)
    return ConfigError(f"{file}:{line}: not valid YAML ({printable(problem)}). {_SYNTAX_REMEDY}")


class _Converter:
    """Converts PyYAML's tree to nodes, and expands aliases and `<<` up to a limit."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.values = 0

    def convert(self, raw: yaml.Node, key: str, line: int, depth: int) -> Node:
        """Convert a value and everything under it."""
        node = Node("", key, self.file, line)
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise node.error(
                f"with its aliases expanded, the config is over the limit of {MAX_VALUES:,} values "
                f"or {MAX_DEPTH} levels. Use fewer nested aliases."
            )
        if raw.tag not in _STANDARD_TAGS:
            raise node.error(f"the YAML tag {quoted(raw.tag)} is not supported. Put the value in quotes.")
        if isinstance(raw, yaml.ScalarNode):
            return node._replace(value=_scalar_text(raw, node), null=raw.tag.endswith(":null"))
        if isinstance(raw, yaml.SequenceNode):
            items = [self.convert(item, key, item.start_mark.line + 1, depth + 1) for item in raw.value]
            return node._replace(value=items)
        return node._replace(value=self._pairs(raw, node, depth))

    def _pairs(self, raw: yaml.Node, parent: Node, depth: int) -> dict[str, Node]:
        """Convert a mapping. Its own keys override those that `<<` merges in."""
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in raw.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise parent._replace(line=line).error("a key must be plain text. Put it in quotes.")
            child = self.convert(value, composed(_scalar_text(key, parent._replace(line=line))), line, depth + 1)
            if key.tag.endswith(":merge"):
                for source in child.items():
                    merged = source.mapping() | merged
            elif child.key in own:
                raise child.error(f"{quoted(child.key)} is already set on line {own[child.key].line}. Keep one.")
            else:
                own[child.key] = child
        return merged | own
