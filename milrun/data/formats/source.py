"""Open a user's file: unpack it if it is compressed, decode it if it is text, and refuse it if it is too large."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import IO, Any, BinaryIO
from zipfile import ZipFile

import webencodings

from milrun.core.errors import InputError
from milrun.data.options import ReadOptions, option

MAX_BYTES = 2_000_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 250_000_000  # 2 GB as a dense matrix
MAX_COLUMNS = 100_000


class NoRowsError(InputError):
    """A file that has no rows of data. In a folder of bags it is an empty bag, and no fault."""


def check_bytes(size: int, limit: int, what: str) -> None:
    """Refuse `what` if its size is past the limit."""
    if size > limit:
        raise InputError(f"{what} is {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB")


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that is past the limits."""
    if columns > MAX_COLUMNS:
        raise InputError(f"there are {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(f"there are {rows:,} rows of {columns:,} columns; the limit is {MAX_CELLS:,} cells")


@contextmanager
def on_failure(message: str) -> Iterator[None]:
    """Give this message for whatever a library raises, as each fails on wrong bytes in many ways."""
    try:
        yield
    except (InputError, PermissionError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise InputError(message) from error


@dataclass(frozen=True)
class Expected:
    """What the caller expects of a table, which helps to find its delimiter and its header."""

    is_name: Callable[[str], bool] = lambda cell: False  # whether a cell is one of the likely column names
    mostly_numbers: bool = True  # False for a table of ids and words


class Source:
    """A file that exists, with the options and expectations that it is read with."""

    def __init__(self, path: Path, options: ReadOptions, expected: Expected) -> None:
        self.path, self.options, self.expected = path, options, expected
        if not path.is_file():
            raise InputError("this is not a regular file" if path.exists() else "there is no such file")
        self._unpacked = _unpack(path) if path.suffix.lower() in _UNPACKERS else None
        self.ending = (path if self._unpacked is None else Path(path.stem)).suffix.lower()
        self.size = path.stat().st_size if self._unpacked is None else len(self._unpacked)

    def open(self) -> BinaryIO:
        """The file's bytes, unpacked if it is compressed."""
        return self.path.open("rb") if self._unpacked is None else BytesIO(self._unpacked)

    @contextmanager
    def open_for_library(self, failure: str) -> Iterator[BinaryIO]:
        """`open`, for a library whose errors get the message `failure`.

        Its warnings are hidden. They tell of styles, old encodings and the like, which do not change the values.
        """
        with self.open() as file, on_failure(failure), warnings.catch_warnings(action="ignore"):
            yield file

    @cached_property
    def utf8(self) -> bytes:
        """The file's text as Arrow takes it: in UTF-8, with every line ending a line feed."""
        check_bytes(self.size, MAX_BYTES, "the file")
        encoding = self.options.encoding
        remedy = (
            f"if it is text, name its encoding with {option('encoding')}, such as cp1252 or utf-16. If it holds one "
            "bag, name its folder. If it is a pickle, .xls or the like, save its data as CSV, Parquet or .xlsx"
        )
        try:
            with self.open() as file:
                content = file.read()
            decoded = content.decode(encoding) if encoding else webencodings.decode(content, "utf-8", "strict")[0]
            text: bytes = decoded.removeprefix("\ufeff").encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        except LookupError as error:
            raise InputError(f"{option('encoding')} is {encoding!r}, which is not a text encoding") from error
        except UnicodeError as error:
            raise InputError(f"the file is binary, or is not {encoding or 'utf-8'} text; {remedy}") from error
        if b"\0" in text:
            raise InputError(f"the file is binary: it holds zero bytes; {remedy}")
        if not text or text.isspace():
            raise NoRowsError("the file is empty")
        return text


def _open_only_member(path: Path) -> IO[bytes]:
    with ZipFile(path) as archive:
        # macOS adds hidden files to an archive.
        files = [file for file in archive.infolist() if not file.is_dir() and Path(file.filename).name[:1] != "."]
        if len(files) != 1:
            raise InputError(f"the archive holds {len(files):,} files; it must hold one table, or else be unpacked")
        return archive.open(files[0])


_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_only_member}


def _unpack(path: Path) -> bytes:
    damaged = f"this is not a {path.suffix} file, or it is damaged, cut short or has a password"
    with on_failure(damaged), _UNPACKERS[path.suffix.lower()](path) as file:
        content: bytes = file.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(f"unpacked, the file is past the limit of {MAX_UNPACKED_BYTES / 1e6:,.0f} MB")
    return content
