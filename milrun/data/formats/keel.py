"""KEEL, and flat ARFF: `@attribute` lines, then one instance a row."""

import re

from milrun.data.formats.arff import Rows, declarations, weight_warnings
from milrun.data.formats.delimited import split_rows
from milrun.data.formats.source import Source
from milrun.data.formats.table import Declared, Form, Table

_OUTPUT = re.compile(r"^[ \t]*@outputs?[ \t]+(.*\S)", re.I | re.M)


def recognises(source: Source) -> bool:
    """Whether a line starts with `@relation` or `@attribute`."""
    return re.search(rb"(?im)^[ \t]*@(relation|attribute)\s", source.start) is not None


def read(source: Source) -> Table:
    """A column for each attribute. An `@outputs` line declares the label, or several."""
    header, attributes, offset = declarations(source)
    names, rows = [attribute.name for attribute in attributes], Rows(attributes)
    text = rows.as_csv(source.utf8[offset:].decode(), header.count("\n") + 1).replace("<null>", "?")  # KEEL's spelling
    cells = split_rows(source.utf8[:offset] + text.encode(), len(names), offset)
    return Table(cells, names, _declared(header, names), warnings=weight_warnings(rows.weighted))


def _declared(header: str, names: list[str]) -> Declared:
    line = _OUTPUT.search(header)
    if line is None:
        return Declared(Form.ATTRIBUTES)
    if line[1] in names:
        return Declared(Form.ATTRIBUTES, label=names.index(line[1]))
    outputs = [name.strip() for name in line[1].split(",")]
    labels = tuple(column for column, name in enumerate(names) if name in outputs)
    others = [column for column in range(len(names)) if column not in labels]
    if len(labels) < 2 or not others:
        return Declared(Form.ATTRIBUTES)
    return Declared(Form.ATTRIBUTES, bag=others[0], features=tuple(others[1:]), labels=labels)
