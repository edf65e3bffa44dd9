"""What flat and relational ARFF share: the declarations, and rows with quotes, comments, weights or sparse values."""

import re
from dataclasses import dataclass

from milrun.core.cells import as_number
from milrun.core.errors import InputError
from milrun.data.formats.source import Source, check_shape
from milrun.data.formats.table import counted

_QUOTED = r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\""""
_VALUE = rf"""{_QUOTED}|(?!['"])[^,%{{}}]*+"""
_DENSE_CELL = re.compile(rf"\s*+({_VALUE})\s*+(,?)")
_SPARSE_CELL = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_VALUE})\s*+(,?)")
_END = re.compile(r"[\s,]*+(?:\{([^{}]*+)\}\s*+)?(?:%.*)?")
_ATTRIBUTE = re.compile(
    rf"""^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)[ \t]*(\w*)(?:\{{\s*({_VALUE}))?""", re.IGNORECASE | re.MULTILINE
)
_NOT_PLAIN = re.compile(r"""['"%{]""")
_ESCAPES = {"n": "\n", "r": "", "t": "\t"}


@dataclass(frozen=True)
class Attribute:
    """One declared column."""

    name: str
    kind: str  # empty for a list of values
    omitted: str  # what a sparse row means by leaving it out: 0, or the first of its list of values


def declarations(source: Source) -> tuple[str, list[Attribute], int]:
    """The header's text, its attributes, and the offset of the data."""
    data = re.search(rb"(?im)^[ \t]*@data[ \t]*(%.*)?$", source.utf8)
    if not data:
        raise InputError("there is no @data line")
    header = source.utf8[: data.start()].decode()
    attributes = []
    for name, kind, first_value in _ATTRIBUTE.findall(header):
        omitted = "0" if kind.lower() in ("numeric", "real", "integer") else _unquoted(first_value)
        attributes.append(Attribute(_unquoted(name), kind.lower(), omitted))
    if len(attributes) < 3:
        raise InputError("@attribute lines must declare a bag id, the features and a class")
    return header, attributes, data.end()


class Rows:
    """Reads the rows that have these attributes, and counts those with a weight other than 1."""

    def __init__(self, attributes: list[Attribute]) -> None:
        self.omitted, self.weighted = [attribute.omitted for attribute in attributes], 0

    def values(self, line: str) -> list[str] | None:
        """A row's values without their quotes: none for a blank row or a comment, and None for a malformed row."""
        line = line.strip()
        if not line or line.startswith("%"):
            return []
        values, at = self._sparse(line) if line.startswith("{") else _dense(line)
        if values is None or not (end := _END.fullmatch(line, at)):
            return None
        if end[1] is not None:
            if (weight := as_number(end[1])) is None:
                return None
            if weight != 1:
                self.weighted += 1
        return values

    def _sparse(self, line: str) -> tuple[list[str] | None, int]:
        values, at, seen = list(self.omitted), 1, set()
        while cell := _SPARSE_CELL.match(line, at):
            if (index := int(cell[1])) >= len(values) or index in seen:
                return None, at
            values[index], at = _unquoted(cell[2]), cell.end()
            seen.add(index)
        if not line[at:].lstrip().startswith("}"):
            return None, at
        return values, line.index("}", at) + 1

    def as_csv(self, text: str, number: int, one_row: bool = False) -> str:
        """The lines as plain CSV. They start at row `number` of the file, or all lie in it if `one_row` is set."""
        if not _NOT_PLAIN.search(text):
            return text
        lines = text.split("\n")
        check_shape(len(lines), len(self.omitted))
        for at, line in enumerate(lines):
            if not _NOT_PLAIN.search(line):
                continue
            if (values := self.values(line)) is None:
                raise InputError(
                    f"row {number if one_row else number + at} has an unclosed quote or brace, a weight that is no "
                    f"number, or a sparse index that is repeated or not from 0 to {len(self.omitted) - 1}"
                )
            lines[at] = ",".join('"' + value.replace('"', '""').replace("\n", " ") + '"' for value in values)
        return "\n".join(lines)


def weight_warnings(count: int) -> list[str]:
    """A warning, if any rows have weights."""
    return [f"The file gives weights to {counted(count, 'row')}. They are not used: all count alike."] if count else []


def _dense(line: str) -> tuple[list[str] | None, int]:
    values: list[str] = []
    at = 0
    while cell := _DENSE_CELL.match(line, at):
        at = cell.end()
        if cell[1] or not line.startswith("{", at):  # the comma before a weight ends no value
            values.append(_unquoted(cell[1]))
        if not cell[2]:
            return values, at
    return None, at


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
