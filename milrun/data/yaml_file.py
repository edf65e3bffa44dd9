"""Read and write YAML files, such as configs.

PyYAML follows YAML 1.1. Here numbers and booleans follow YAML 1.2, in which `1e-3` is a number, `no` is text and `010`
is ten.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import yaml

from milrun.core.errors import InputError

MAX_BYTES = 100_000
MAX_DEPTH = 20
MAX_VALUES = 50_000

_TAG = "tag:yaml.org,2002:"
_SCALAR_PATTERNS = {
    f"{_TAG}bool": re.compile(r"true|True|TRUE|false|False|FALSE"),
    f"{_TAG}int": re.compile(r"(?!_)[-+]?(0b[01_]+|0o[0-7_]+|0x[0-9a-fA-F_]+|[0-9_]+)"),
    f"{_TAG}float": re.compile(
        r"[-+]?([0-9][0-9_]*(\.[0-9_]*|(\.[0-9_]*)?[eE][-+]?[0-9]+)|\.[0-9_]+([eE][-+][0-9]+)?|\.(inf|Inf|INF))"
        r"|\.(nan|NaN|NAN)"
    ),
}
_TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH} levels"


def read_yaml(path: Path) -> Any:
    """The file's content as plain data. Any fault is an `InputError` that names the file and, if it can, the line."""
    try:
        with path.open("rb") as file:
            return parse_yaml(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_yaml(content: bytes, path: object) -> Any:
    """The same for a file's bytes. `path` says where they are from."""
    try:
        if len(content) > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        return yaml.load(content, _Loader)
    except RecursionError as error:
        raise InputError(f"{path}: {_TOO_DEEP}") from error
    except (LookupError, AttributeError) as error:  # how PyYAML fails on `!!bool maybe` and the like
        raise InputError(f"{path}: a value is not of the type that its !!tag names") from error
    except yaml.MarkedYAMLError as error:
        problem = error.problem
        if problem.endswith("'?'"):
            problem += "; between braces or brackets, put quotes around a value that has a question mark"
        if "\N{NO-BREAK SPACE}".encode() in content:
            problem += "; the file has no-break spaces, which YAML does not count as spaces"
        raise InputError(f"{path}, line {error.problem_mark.line + 1}: {problem}") from error
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error


def to_yaml(content: Any) -> bytes:
    """Plain data as a YAML file that `read_yaml` reads back the same."""
    return bytes(yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, encoding="utf-8"))


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    """Builds plain data. It refuses a repeated key, and a document that is past the limits."""

    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        """The type of a node that has no tag."""
        tag_in_1_1: str = super().resolve(kind, value, implicit)
        if kind is not yaml.ScalarNode or not implicit[0]:  # a collection, or quoted text
            return tag_in_1_1
        otherwise = f"{_TAG}str" if tag_in_1_1 in _SCALAR_PATTERNS else tag_in_1_1
        return next((tag for tag, pattern in _SCALAR_PATTERNS.items() if pattern.fullmatch(value)), otherwise)

    def construct_integer(self, node: Any) -> int:
        """An integer, in which a leading zero does not mean octal."""
        digits = self.construct_scalar(node).replace("_", "")
        return int(digits, 0 if digits.lstrip("+-").startswith(("0b", "0o", "0x")) else 10)

    def compose_mapping_node(self, anchor: str | None) -> Any:
        """A mapping. It is checked before `<<` merges in others, whose keys it may repeat."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f'found duplicate key "{key.value}"', key.start_mark)
                seen.add(key.value)
        return node

    def construct_document(self, node: Any) -> Any:
        """The data, unless its aliases would make it huge."""
        if any(islice(_expanded_nodes(node), MAX_VALUES, None)):
            raise InputError(f"with its aliases expanded it is past the limit of {MAX_VALUES:,} values")
        return super().construct_document(node)


def _expanded_nodes(node: Any, ancestors: tuple[Any, ...] = ()) -> Iterator[Any]:
    """The node and all those within it. One that has aliases comes once for each."""
    yield node
    if isinstance(node, yaml.CollectionNode):
        if node in ancestors:
            raise InputError(f"the anchor on line {node.start_mark.line + 1} has an alias nested in itself")
        if len(ancestors) == MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        for child in chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value:
            yield from _expanded_nodes(child, (*ancestors, node))


class _Dumper(yaml.SafeDumper):  # type: ignore[misc]
    """Quotes any text that either version of YAML would read as something else."""

    def represent_text(self, text: str) -> Any:
        """Text, with quotes if it needs them."""
        style = '"' if re.search("[\x85\u2028\u2029]", text) else None  # only double quotes keep these line breaks
        if any(pattern.fullmatch(text) for pattern in _SCALAR_PATTERNS.values()):
            style = "'"
        return self.represent_scalar(f"{_TAG}str", text, style)


_Loader.add_constructor(f"{_TAG}int", _Loader.construct_integer)
_Dumper.add_representer(str, _Dumper.represent_text)
