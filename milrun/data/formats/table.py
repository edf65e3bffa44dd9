"""`RawTable`, which every reader returns: a file's cells, before any column is given a role."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from milrun.core.bags import Array
from milrun.core.cells import as_number, as_value
from milrun.data.formats.source import NoRowsError, check_shape


class Form(Enum):
    """How a layout stores its columns."""

    FREE = auto()  # whatever columns the user chose, in any order
    ATTRIBUTES = auto()  # columns that the layout prescribes, or that the file declares one by one
    MATRIX = auto()  # one matrix, with the bag ids and labels stored apart from it
    BAG_MATRICES = auto()  # a matrix for each bag, with the labels stored apart


@dataclass(frozen=True)
class Declared:
    """What the file or its layout states about the columns, which are numbered from 0. Nothing here is a guess."""

    form: Form = Form.FREE
    bag: int | None = None
    label: int | None = None
    row_names: tuple[int, ...] = ()  # a DataFrame's index, or the names of the instances
    features: tuple[int, ...] | None = None  # if given, no other column is a feature, and these have no other role
    labels: tuple[int, ...] = ()  # the targets, where there are several; `label` is then None


@dataclass
class RawTable:
    """A file's cells, as text or as the numbers that it stores."""

    cells: pd.DataFrame  # indexed by row number as the user sees it; its columns are numbered from 0
    names: list[str] | None = None
    declared: Declared = Declared()
    sparse: bool = False  # whether trailing columns that are all zero may have been left out
    usual_decimal: str = "."  # the decimal mark to assume for a number such as 1,234
    notes: dict[str, str] = field(default_factory=dict)  # how the bytes were understood, for `milrun inspect`
    warnings: list[str] = field(default_factory=list)  # what the file holds that is not used
    has_labels_only: bool = False  # whether it is a folder's label table
    axes: str | None = None  # if the features are an embedding of this file's own, a digest that tells it from others

    def __post_init__(self) -> None:
        if self.cells.empty:
            raise NoRowsError("there are no rows of data")
        check_shape(*self.cells.shape)
        self.cells = self.cells.set_axis(range(self.width), axis=1)

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.cells.shape[1])

    def name(self, column: int) -> str:
        """A column's name, or its number from 1 where it has none."""
        return self.names[column] if self.names and self.names[column] else f"column {column + 1}"

    def place(self, row: int, column: int) -> str:
        """Where the cell at these positions is, for a message."""
        named = f" ({self.names[column]!r})" if self.names and self.names[column] else ""
        return f"row {self.cells.index[row]}, column {column + 1}{named}"

    def text(self, column: int) -> pa.ChunkedArray:
        """A column as trimmed text, in which a missing value is empty."""
        cells = self.cells[column]
        if cells.dtype.kind not in "iuf" and not isinstance(cells.dtype, pd.ArrowDtype):
            cells = cells.astype("string")
        text = pc.cast(pa.array(cells, from_pandas=True), pa.large_string())
        return pc.utf8_trim_whitespace(text.fill_null(""))

    def distinct(self, column: int) -> tuple[Array, list[str]]:
        """Each row's position among the column's distinct texts, and those texts in order of first appearance."""
        text = self.text(column)
        values = pc.unique(text)
        return pc.index_in(text, values).to_numpy(), values.to_pylist()

    def blank_out(self, codes: list[str], spared: Collection[int | None] = ()) -> None:
        """Blank every cell that is one of the user's `codes` for a missing value, except in the `spared` columns."""
        code_values = set(map(as_value, codes))
        for column in set(range(self.width)).difference(spared):
            cells = self.cells[column]
            if cells.dtype.kind in "iuf":
                is_missing = is_missing_code(cells.to_numpy(), codes)
            else:
                positions, texts = self.distinct(column)
                is_missing = np.array([as_value(text) in code_values for text in texts])[positions]
            if is_missing.any():
                self.cells[column] = cells.mask(is_missing)


def is_missing_code(values: Array, codes: list[str]) -> Array:
    """Which numbers equal one of the `codes`, in their own precision."""
    numbers = np.array([number for number in map(as_number, codes) if number is not None])
    with np.errstate(over="ignore"):
        return np.isin(values, numbers.astype(values.dtype) if values.dtype.kind == "f" else numbers)


def numbered_from_1(rows: object) -> pd.DataFrame:
    """A matrix, a list of rows or a DataFrame as a table's cells, with its rows numbered from 1."""
    cells = pd.DataFrame(rows, copy=False)
    cells.index = range(1, len(cells) + 1)
    return cells
