"""`--set KEY=VALUE`: changing a config's content before it is checked."""

from collections.abc import Sequence
from typing import Any

from milrun.core.errors import InputError, located
from milrun.data.yaml_file import parse_yaml

_LISTS = {"datasets": "name", "methods": "method", "protocol": "kind"}  # with the key that a bare word stands for


def bears_on_figures(change: str) -> bool:
    """Whether a change alters the experiment, and not only how it is shown."""
    return change.partition("=")[0].strip().partition(".")[0] not in ("name", "title", "report")


def with_changes(content: dict[str, Any], changes: Sequence[str]) -> dict[str, Any]:
    """A config's content after each change in turn.

    >>> with_changes({"methods": ["mics", "miles"]}, ["methods.mics.params.C=10", "seed=1"])
    {'methods': [{'method': 'mics', 'params': {'C': 10}}, 'miles'], 'seed': 1}
    """
    for change in changes:
        key, equals, text = change.partition("=")
        with located(f"--set {change}"):
            if not equals or not all(key.strip().split(".")):
                raise InputError("it should be a key, = and a value, as in protocol.bias=0.2")
            first, _, rest = key.strip().partition(".")
            value, old = parse_yaml(text.encode(), "the value"), content.get(first)
            if rest and first in _LISTS:
                entries = old if isinstance(old, list) else [old]
                content = content | {first: _entries_with(entries, _LISTS[first], rest, value)}
            else:
                content = _with(content, key.strip(), value)
    return content


def _entries_with(entries: list[Any], word_key: str, key: str, value: Any) -> list[Any]:
    """The entries, with a change to those whose name the key starts with, or else to all of them."""
    mappings = [entry if isinstance(entry, dict) else {word_key: entry} for entry in entries]
    starts = [f"{entry.get('name', entry.get(word_key))}." for entry in mappings]
    start = max(filter(key.startswith, starts), key=len, default="")  # a name may have dots of its own
    return [
        _with(mapping, key.removeprefix(start), value) if start in ("", its_start) else entry
        for entry, mapping, its_start in zip(entries, mappings, starts, strict=True)
    ]


def _with(mapping: Any, key: str, value: Any) -> dict[str, Any]:
    """A copy, since YAML's aliases let two places share one mapping."""
    first, _, rest = key.partition(".")
    if not isinstance(mapping, dict | None):
        raise InputError(f"what stands before {first} is not a mapping; set it whole")
    return (mapping or {}) | {first: _with((mapping or {}).get(first), rest, value) if rest else value}
