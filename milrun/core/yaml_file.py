"""Reading a YAML 1.2 file within stated limits, and writing one."""

from pathlib import Path
from typing import Any

import yaml
from yaml import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent, YAMLError

from milrun.core.errors import InputError
from milrun.core.yaml_dialect import Dumper, Loader

MAX_BYTES = 100_000
MAX_DEPTH = 20
MAX_VALUES = 50_000


def read_yaml(path: Path) -> Any:
    """The file's content as plain data. Any fault is an `InputError` that names the file and, if it can, the line."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        _check_shape(content)
        return yaml.load(content, Loader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (LookupError, AttributeError) as error:  # how PyYAML fails on `!!bool maybe` and the like
        raise InputError(f"{path}: a value is not of the type that its !!tag names") from error
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or " ".join(str(error).split())
        if mark and "\N{NO-BREAK SPACE}".encode() in content:
            problem += "; the file has no-break spaces, which YAML does not count as spaces"
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{place}: {problem}") from error


def to_yaml(content: Any) -> bytes:
    """Plain data as a YAML file that `read_yaml` reads back the same."""
    return bytes(yaml.dump(content, Dumper=Dumper, sort_keys=False, allow_unicode=True, encoding="utf-8"))


def _check_shape(content: bytes) -> None:
    """Measure the document as it would be with its aliases expanded, without expanding them."""
    anchored: dict[str, tuple[int, int]] = {}  # values, depth
    unclosed: list[tuple[str, int, int]] = []  # anchor, values so far at its start, deepest level outside it
    values = deepest = 0
    for event in yaml.parse(content, Loader):
        if isinstance(event, CollectionStartEvent):
            unclosed.append((event.anchor, values, deepest))
            values, deepest = values + 1, len(unclosed)
        elif isinstance(event, CollectionEndEvent):
            anchor, start, outside = unclosed.pop()
            anchored[anchor] = values - start, deepest - len(unclosed)
            deepest = max(deepest, outside)
        elif isinstance(event, AliasEvent):
            if any(anchor == event.anchor for anchor, _, _ in unclosed):
                raise InputError(f"the alias *{event.anchor} is nested in itself")
            size, depth = anchored.get(event.anchor, (1, 0))
            values, deepest = values + size, max(deepest, len(unclosed) + depth)
        elif isinstance(event, ScalarEvent):
            values += 1
        if deepest > MAX_DEPTH:
            raise InputError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        if values > MAX_VALUES:
            raise InputError(f"with its aliases expanded it is past the limit of {MAX_VALUES:,} values")
