"""PyYAML, which speaks YAML 1.1, taught the YAML 1.2 that configs are written in.

In 1.2, `1e-3` is a number, `no` is text and `010` is ten. A file that starts with `%YAML 1.1` gets the old meanings.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from yaml.constructor import ConstructorError

_TAG = "tag:yaml.org,2002:"
_SPACES = "\0 \t\r\n\x85\u2028\u2029"  # PyYAML ends its input with \0
_BOOLEAN = re.compile(r"true|True|TRUE|false|False|FALSE")
_INTEGER = re.compile(r"(?!_)[-+]?(0b[01_]+|0o[0-7_]+|0x[0-9a-fA-F_]+|[0-9_]+)")
_FLOAT = re.compile(
    r"[-+]?([0-9][0-9_]*(\.[0-9_]*|(\.[0-9_]*)?[eE][-+]?[0-9]+)|\.[0-9_]+([eE][-+][0-9]+)?|\.(inf|Inf|INF))"
    r"|\.(nan|NaN|NAN)"
)
_TYPES = {f"{_TAG}bool": _BOOLEAN, f"{_TAG}int": _INTEGER, f"{_TAG}float": _FLOAT}


def _tag_in_1_2(text: str, tag_in_1_1: str) -> str:
    """The type of an unquoted scalar. The versions agree on nulls, dates and merge keys."""
    otherwise = f"{_TAG}str" if tag_in_1_1 in _TYPES else tag_in_1_1
    return next((tag for tag, pattern in _TYPES.items() if pattern.fullmatch(text)), otherwise)


class Loader(yaml.SafeLoader):  # type: ignore[misc]
    """Builds plain data only, and refuses a key that is given twice."""

    bool_values = yaml.SafeLoader.bool_values | {"y": True, "n": False}

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._brackets: list[str] = []  # those that are open

    # What scalars mean

    @property
    def _old(self) -> bool:
        return bool(self.yaml_version == (1, 1))

    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        """The type of a node that has no tag."""
        tag: str = super().resolve(kind, value, implicit)
        if kind is not yaml.ScalarNode or not implicit[0]:
            return tag
        if not self._old:
            return _tag_in_1_2(value, tag)
        if value in ("y", "Y", "n", "N"):  # PyYAML alone leaves these, and 1e-3, as text
            return f"{_TAG}bool"
        return f"{_TAG}float" if _FLOAT.fullmatch(value) and not value.startswith(("+.", "-.")) else tag

    def _integer(self, node: Any) -> int:
        if self._old:
            return int(self.construct_yaml_int(node))
        digits = self.construct_scalar(node).replace("_", "")
        return int(digits, 0 if digits.lstrip("+-").startswith(("0b", "0o", "0x")) else 10)

    # Keys and anchors

    def compose_node(self, parent: Any, index: Any) -> Any:
        """A node. An anchor's name may be used again, and then means the later node."""
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)
        return super().compose_node(parent, index)

    def compose_mapping_node(self, anchor: str | None) -> Any:
        """A mapping, checked before `<<` merges in others, whose keys it may repeat."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                meaning = key.tag if key.tag in (f"{_TAG}merge", f"{_TAG}value") else self.construct_object(key)
                if meaning in seen:
                    raise ConstructorError(None, None, f'found duplicate key "{key.value}"', key.start_mark)
                seen.add(meaning)
        return node

    # What may be written. PyYAML's scanner decides by `peek`, but copies text from the file itself, so showing it
    # another character changes where a token ends and leaves the token's text as it was.

    @contextmanager
    def _showing(self, other: str, wherever: Callable[[str, int], bool]) -> Iterator[None]:
        real: Callable[[int], str] = super().peek
        self.peek: Callable[..., str] = lambda ahead=0: other if wherever(real(ahead), ahead) else real(ahead)
        try:
            yield
        finally:
            del self.peek

    def _space_at(self, ahead: int) -> bool:
        return super().peek(ahead) in _SPACES

    def scan_to_next_token(self) -> None:
        """Skip spaces and comments, and tabs between brackets."""
        with self._showing(" ", lambda char, _: char == "\t" and self.flow_level > 0):
            super().scan_to_next_token()

    def scan_anchor(self, kind: type) -> Any:
        """An anchor or alias, whose name may have any character but spaces, commas and brackets."""
        with self._showing("x", lambda char, ahead: char not in _SPACES + ",[]{}" and (ahead > 0 or char not in "&*")):
            return super().scan_anchor(kind)

    def scan_plain(self) -> Any:
        """Unquoted text, which may have a question mark, or a colon with no space after it, even between brackets."""
        with self._showing("x", lambda char, ahead: char == "?" or (char == ":" and not self._space_at(ahead + 1))):
            return super().scan_plain()

    def fetch_flow_collection_start(self, kind: type) -> None:
        """Open a bracket."""
        self._brackets = [*self._brackets[: self.flow_level], self.peek()]
        super().fetch_flow_collection_start(kind)

    def check_value(self) -> bool:
        """Whether the colon here follows a key. With no space after it, it may instead begin text, as in `[::1]`."""
        if self.flow_level > 0 and not self._old and not self._space_at(1):
            after_colon = self.tokens and isinstance(self.tokens[-1], yaml.ValueToken)
            return self._brackets[self.flow_level - 1] == "{" and not after_colon
        return bool(super().check_value())

    def check_plain(self) -> bool:
        """Whether unquoted text begins here."""
        return bool(super().check_plain() or (self.peek() == ":" and self.flow_level > 0))


Loader.add_constructor(f"{_TAG}int", Loader._integer)


class Dumper(yaml.SafeDumper):  # type: ignore[misc]
    """Quotes any text that either version of YAML would read as something else."""

    def _text(self, text: str) -> Any:
        # Only double quotes keep these line breaks as they are.
        style = '"' if re.search("[\x85\u2028\u2029]", text) else None
        if any(pattern.fullmatch(text) for pattern in _TYPES.values()):
            style = "'"
        return self.represent_scalar(f"{_TAG}str", text, style)


Dumper.add_representer(str, Dumper._text)
