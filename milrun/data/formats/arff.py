"""Read ARFF: KEEL's flat form with one instance a row, and Weka's relational form with one bag a row.

Rows may have quotes, comments, weights or sparse values. SciPy's reader refuses string ids and non-ASCII text, and does
not say on which line a fault is.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from milrun.core.cells import Label, as_label, as_number
from milrun.core.errors import InputError, counted, quoted
from milrun.core.labels import usual_positive
from milrun.data.formats.delimited import split_rows
from milrun.data.formats.source import NoRowsError, Source, check_shape
from milrun.data.formats.table import Declared, Form, RawTable

_QUOTED = r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\""""
_VALUE = rf"""{_QUOTED}|(?!['"])[^,%{{}}]*+"""
_DENSE_CELL = re.compile(rf"\s*+({_VALUE})\s*+(,?)")  # value, comma
_SPARSE_CELL = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_VALUE})\s*+(,?)")  # index, value, comma
_ROW_END = re.compile(r"[\s,]*+(?:\{([^{}]*+)\}\s*+)?(?:%.*)?")  # perhaps {weight}, and perhaps a comment
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)[ \t]*(\w*)(?:\{{\s*({_VALUE}))?")
_NOT_PLAIN_CSV = re.compile(r"""['"%{]""")
_NUMERIC = ("numeric", "real", "integer")
_ESCAPES = {"n": "\n", "r": "", "t": "\t"}


class _Header:
    """The `text` above a file's data, and the attributes that it declares. The data starts at the byte `end`."""

    def __init__(self, content: bytes) -> None:
        data_line = re.search(rb"(?im)^[ \t]*@data[ \t]*(%.*)?$", content)
        if not data_line:
            raise InputError("there is no @data line")
        self.text, self.end = content[: data_line.start()].decode(), data_line.end()
        if len(attributes := _ATTRIBUTE.findall(self.text)) < 3:
            raise InputError("@attribute lines must declare a bag id, the features and a class")
        self.names = [_unquoted(name) for name, _, _ in attributes]
        self.relational = [at for at, (_, kind, _) in enumerate(attributes) if kind.lower() == "relational"]
        # What a sparse row means by leaving one out: 0, or the first of its list of values.
        self.defaults = ["0" if kind.lower() in _NUMERIC else _unquoted(first) for _, kind, first in attributes]


def read_keel(source: Source) -> RawTable:
    """A column for each attribute."""
    header = _Header(source.utf8)
    parser = _RowParser(header.defaults)
    text = parser.to_csv(source.utf8[header.end :].decode(), header.text.count("\n") + 1)
    text = text.replace("<null>", "?")  # KEEL's spelling of a missing value
    cells = split_rows(source.utf8[: header.end] + text.encode(), len(header.names), header.end)
    return RawTable(cells, header.names, _keel_declared(header), warnings=_weight_warnings(parser.weighted_rows))


def _keel_declared(header: _Header) -> Declared:
    """An `@outputs` line declares the label, or several."""
    names, line = header.names, re.search(r"(?im)^[ \t]*@outputs?[ \t]+(.*\S)", header.text)
    if line and line[1] in names:
        return Declared(Form.ATTRIBUTES, label=names.index(line[1]))
    outputs = [name.strip() for name in line[1].split(",")] if line else []
    labels = tuple(column for column, name in enumerate(names) if name in outputs)
    others = [column for column in range(len(names)) if column not in labels]
    if len(labels) < 2 or not others:
        return Declared(Form.ATTRIBUTES)
    return Declared(Form.ATTRIBUTES, bag=others[0], features=tuple(others[1:]), labels=labels)


def read_weka(source: Source) -> RawTable:
    """A row for each instance, from lines of the form `id,"instance\\ninstance…",class`.

    It has the bag's id, the instance's values, and the bag's class or other attributes.
    """
    header = _Header(source.utf8)
    if header.relational != [1]:
        raise InputError("the attributes must be a bag id, one relational attribute and the labels, in that order")
    names = header.names[:1] + header.names[2:]
    after_the_bag = "".join(re.split(r"(?im)^[ \t]*@end\b", header.text)[1:])
    n_labels = max(1, len(re.findall(r"(?im)^[ \t]*@attribute\s", after_the_bag)))
    bag_parser = _RowParser(header.defaults[:2] + header.defaults[-n_labels:])
    instance_parser = _RowParser(header.defaults[2:-n_labels])
    row_of_bag: dict[str, int] = {}
    bag_texts, labels, n_instances = [], [], 0
    for number, line in enumerate(source.utf8[header.end :].decode().split("\n"), header.text.count("\n") + 1):
        if (values := bag_parser.parse(line)) == []:
            continue
        if values is None or len(values) != 2 + n_labels:
            ending = ",class" if n_labels == 1 else f" and then {n_labels} values"
            raise InputError(f'row {number} is not of the form id,"instance\\ninstance…"{ending}')
        bag, instances = values[0], values[1].strip()
        if instances in ("", "?"):
            raise InputError(f"row {number}: bag {quoted([bag])} is empty; a bag needs at least one instance")
        if row_of_bag.setdefault(bag, number) != number:
            raise InputError(f"rows {row_of_bag[bag]} and {number} have the same bag id, {quoted([bag])}")
        n_instances += instances.count("\n") + 1
        check_shape(n_instances, len(names))
        bag_texts.append(instance_parser.to_csv(instances, number, in_one_row=True))
        labels.append(values[2:])
    if not row_of_bag:
        raise NoRowsError("there are no rows of data")

    bag_rows, n_features = list(row_of_bag.values()), len(instance_parser.defaults)
    instance_rows = np.repeat(bag_rows, [text.count("\n") + 1 for text in bag_texts])
    features = split_rows("\n".join(bag_texts).encode(), n_features, row_numbers=instance_rows)
    id_cells = pd.DataFrame(list(row_of_bag), bag_rows, dtype=object).loc[features.index]
    label_cells = pd.DataFrame(labels, bag_rows, dtype=object).loc[features.index]
    warnings = _weight_warnings(bag_parser.weighted_rows + instance_parser.weighted_rows)
    cells = pd.concat([id_cells, features, label_cells], axis=1)
    return RawTable(cells, names, _weka_declared(n_features, labels), warnings=warnings)


def _weka_declared(n_features: int, labels: list[list[str]]) -> Declared:
    """Several attributes after the bag are its labels if all say yes or no. Otherwise the last is, as in Weka."""
    columns = tuple(range(1, 1 + n_features + len(labels[0])))
    features, after_the_bag = columns[:n_features], columns[n_features:]
    if len(after_the_bag) == 1:
        return Declared(Form.ATTRIBUTES, bag=0, label=columns[-1])
    if all(usual_positive(_labels(values)) is not None for values in zip(*labels, strict=True)):
        return Declared(Form.ATTRIBUTES, bag=0, features=features, labels=after_the_bag)
    return Declared(Form.ATTRIBUTES, bag=0, label=columns[-1], features=features)


def _labels(texts: Iterable[str]) -> set[Label]:
    return {label for label in map(as_label, set(texts)) if label is not None}


class _RowParser:
    """Parses the rows whose attributes have these defaults, and counts those with a weight other than 1."""

    def __init__(self, defaults: list[str]) -> None:
        self.defaults, self.weighted_rows = defaults, 0

    def parse(self, line: str) -> list[str] | None:
        """A row's values without their quotes: an empty list for a blank row or a comment, and None if malformed."""
        line = line.strip()
        if not line or line.startswith("%"):
            return []
        values, end = _sparse_values(line, self.defaults) if line.startswith("{") else _dense_values(line)
        if values is None or not (rest := _ROW_END.fullmatch(line, end)):
            return None
        weight = 1 if rest[1] is None else as_number(rest[1])
        if weight is None:
            return None
        self.weighted_rows += weight != 1
        return values

    def to_csv(self, text: str, first_row: int, in_one_row: bool = False) -> str:
        """The lines as plain CSV. They start at `first_row` of the file, or all lie in that one row."""
        if not _NOT_PLAIN_CSV.search(text):
            return text
        lines = text.split("\n")
        check_shape(len(lines), len(self.defaults))
        for position, line in enumerate(lines):
            if not _NOT_PLAIN_CSV.search(line):
                continue
            if (values := self.parse(line)) is None:
                raise InputError(
                    f"row {first_row if in_one_row else first_row + position} has an unclosed quote or brace, a weight "
                    f"that is no number, or a sparse index that is repeated or not from 0 to {len(self.defaults) - 1}"
                )
            lines[position] = ",".join('"' + value.replace('"', '""').replace("\n", " ") + '"' for value in values)
        return "\n".join(lines)


def _dense_values(line: str) -> tuple[list[str] | None, int]:
    """The values of `value, value, …`, or None if it is malformed; and the position at which they end."""
    values, end = [], 0
    while cell := _DENSE_CELL.match(line, end):
        end = cell.end()
        if cell[1] or not line.startswith("{", end):  # the comma before a weight ends no value
            values.append(_unquoted(cell[1]))
        if not cell[2]:
            return values, end
    return None, end


def _sparse_values(line: str, defaults: list[str]) -> tuple[list[str] | None, int]:
    """The values of `{index value, index value, …}`, or None if it is malformed; and the position at which they end."""
    values, end, seen = list(defaults), 1, set()
    while cell := _SPARSE_CELL.match(line, end):
        if (index := int(cell[1])) >= len(values) or index in seen:
            return None, end
        values[index], end = _unquoted(cell[2]), cell.end()
        seen.add(index)
    if not line[end:].lstrip().startswith("}"):
        return None, end
    return values, line.index("}", end) + 1


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _weight_warnings(count: int) -> list[str]:
    return [f"The file gives weights to {counted(count, 'row')}. They are not used: all count alike."] if count else []
