"""Parquet, with one instance a row."""

import pyarrow as pa
import pyarrow.parquet

from milrun.core.errors import InputError
from milrun.data.formats import frame
from milrun.data.formats.source import MAX_BYTES, Source, check_bytes, check_shape, unreadable
from milrun.data.formats.table import Table


def recognises(source: Source) -> bool:
    """Whether the file has Parquet's signature or its ending."""
    return source.magic.startswith(b"PAR1\x15") or source.ending == ".parquet"


def read(source: Source) -> Table:
    """The columns, with their stored types."""
    damaged = "this is not a Parquet file, or it is damaged"
    with source.open() as content, unreadable(damaged), pyarrow.parquet.ParquetFile(content) as file:
        sizes = file.metadata
        check_shape(sizes.num_rows, sizes.num_columns)
        unpacked = sum(sizes.row_group(group).total_byte_size for group in range(sizes.num_row_groups))
        check_bytes(unpacked, MAX_BYTES, "the unpacked data")
        for column in file.schema_arrow:
            if pa.types.is_nested(column.type) and column.name not in source.options.ignore:
                raise InputError(f"column {column.name!r} holds lists or records; give each feature a column")
        return frame.read(file.read().to_pandas())
