"""Weka's relational ARFF: one bag a line, as `id,"instance\\ninstance…",class`, or with several labels at its end.

SciPy's ARFF reader refuses string ids and non-ASCII text, and does not say on which line a fault is.
"""

import re

import numpy as np
import pandas as pd

from milrun.core.errors import InputError
from milrun.data.formats.arff import Rows, declarations, weight_warnings
from milrun.data.formats.delimited import split_rows
from milrun.data.formats.source import Source, check_shape
from milrun.data.formats.table import Declared, Form, Table, listed

_END = re.compile(r"(?im)^[ \t]*@end\b")


def recognises(source: Source) -> bool:
    """Whether an attribute is declared as relational."""
    return re.search(rb"(?im)^[ \t]*@attribute[ \t].*[ \t]relational[ \t]*(%.*)?$", source.start) is not None


def read(source: Source) -> Table:
    """A row for each instance: its bag's id, its values, and its bag's class or other attributes."""
    header, attributes, offset = declarations(source)
    last = max(1, len(re.findall(r"(?im)^[ \t]*@attribute\s", "".join(_END.split(header)[1:]))))  # those after the bag
    if [position for position, attribute in enumerate(attributes) if attribute.kind == "relational"] != [1]:
        raise InputError("the attributes must be a bag id, one relational attribute and the labels, in that order")
    names = [attribute.name for attribute in attributes if attribute.kind != "relational"]
    outer, inner = Rows([*attributes[:2], *attributes[-last:]]), Rows(attributes[2:-last])
    rows: dict[str, int] = {}
    instances, labels, count = [], [], 0
    for number, line in enumerate(source.utf8[offset:].decode().split("\n"), start=header.count("\n") + 1):
        if (parts := outer.values(line)) == []:
            continue
        if parts is None or len(parts) != 2 + last:
            ending = ",class" if last == 1 else f" and then {last} values"
            raise InputError(f'row {number} is not of the form id,"instance\\ninstance…"{ending}')
        bag, values = parts[0], parts[1].strip()
        if values in ("", "?"):
            raise InputError(f"row {number}: bag {listed([bag])} is empty; a bag needs at least one instance")
        if rows.setdefault(bag, number) != number:
            raise InputError(f"rows {rows[bag]} and {number} have the same bag id, {listed([bag])}")
        count += values.count("\n") + 1
        check_shape(count, len(names))
        instances.append(inner.as_csv(values, number, one_row=True))
        labels.append(parts[2:])
    if not rows:
        raise InputError("there are no rows of data")
    numbers = np.repeat(list(rows.values()), [text.count("\n") + 1 for text in instances])
    features = split_rows("\n".join(instances).encode(), len(inner.omitted), rows=numbers)
    owner = np.searchsorted(list(rows.values()), features.index)
    ids, ends = (pd.DataFrame(np.array(part, dtype=object)[owner], features.index) for part in (list(rows), labels))
    declared = _declared(len(inner.omitted), labels)
    cells = pd.concat([ids, features, ends], axis=1)
    return Table(cells, names, declared, warnings=weight_warnings(outer.weighted + inner.weighted))


def _declared(width: int, ends: list[list[str]]) -> Declared:
    """Several attributes after the bag are its labels if all are 0 or 1. Otherwise the last is, by Weka's custom."""
    features, after = tuple(range(1, width + 1)), tuple(range(width + 1, width + 1 + len(ends[0])))
    if len(after) == 1:
        return Declared(Form.ATTRIBUTES, bag=0, label=after[0])
    if {value for values in ends for value in values} <= {"0", "1", "?"}:
        return Declared(Form.ATTRIBUTES, bag=0, features=features, labels=after)
    return Declared(Form.ATTRIBUTES, bag=0, label=after[-1], features=features)
