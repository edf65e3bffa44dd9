"""A user's file, unpacked if it is compressed, and the limits on its size."""

import bz2
import gzip
import lzma
import re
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

_SAVE = "save its data as CSV, Parquet or .xlsx"
_ONE_BAG = "if it holds one bag, name its folder"
_JSON = re.compile(rb"""\s*(\{\s*["}]|\[\s*[\[{"\]])""")
_PICKLE_SIGNATURES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_PACKED_SIGNATURES = (b"\x1f\x8b", b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd")
_REFUSED = {
    _PICKLE_SIGNATURES: f"is a pickle, which could run code and is never opened; {_SAVE}",
    (b"\x93NUMPY",): f"is a NumPy array; {_ONE_BAG}",
    (b"\x89HDF",): f"is an HDF5 file, without the ending .h5ad; {_ONE_BAG}",
    (b"FCS2.", b"FCS3."): f"is a cytometer's; {_ONE_BAG}",
    (b"<?xml", b"<!DOCTYPE html", b"<!doctype html", b"<html"): f"is XML or a web page; {_SAVE}",
    (b"\xd0\xcf\x11\xe0",): f"is an old (.xls) or password-protected workbook; {_SAVE}",
    _PACKED_SIGNATURES: "is compressed, but not once and with the ending .gz, .bz2 or .xz",
}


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
def unreadable(message: str) -> Iterator[None]:
    """Give this message for whatever a library raises, as each fails on wrong bytes in many ways."""
    try:
        yield
    except (InputError, PermissionError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise InputError(message) from error


@contextmanager
def needing_cells(ending: str) -> Iterator[None]:
    """Say how to install the extra `cells`, if an import fails."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{ending} files need the extra `cells` ({error}); in milrun's folder, run: pip install '.[cells]'"
        ) from error


def _only_member(path: Path) -> IO[bytes]:
    with ZipFile(path) as archive:
        # macOS adds hidden files to an archive.
        files = [file for file in archive.infolist() if not file.is_dir() and Path(file.filename).name[:1] != "."]
        if len(files) != 1:
            raise InputError(f"the archive holds {len(files):,} files; it must hold one table, or else be unpacked")
        return archive.open(files[0])


OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _only_member}


def unpack(path: Path) -> bytes:
    """The content of a file whose ending is one of `OPENERS`."""
    damaged = f"this is not a {path.suffix} file, or it is damaged, cut short or has a password"
    with unreadable(damaged), OPENERS[path.suffix.lower()](path) as file:
        content: bytes = file.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(f"unpacked, the file is past the limit of {MAX_UNPACKED_BYTES / 1e6:,.0f} MB")
    return content


@dataclass(frozen=True)
class Expected:
    """What the caller expects of a table, which helps to find its delimiter and its header."""

    is_name: Callable[[str], bool] = lambda cell: False  # whether a cell is one of the likely column names
    mostly_numbers: bool = True  # False for a table of ids and words


class Source:
    """A file that exists, with the options and expectations that it is read with."""

    def __init__(self, path: Path, options: ReadOptions, expected: Expected | None = None) -> None:
        self.path, self.options, self.expected = path, options, expected or Expected()
        if not path.is_file():
            raise InputError("this is not a regular file" if path.exists() else "there is no such file")
        self._unpacked = unpack(path) if path.suffix.lower() in OPENERS else None
        self.ending = (path if self._unpacked is None else Path(path.stem)).suffix.lower()
        self.size = path.stat().st_size if self._unpacked is None else len(self._unpacked)
        with self.open() as file:
            self.magic = file.read(128)

    def open(self) -> BinaryIO:
        """The file's bytes, unpacked if it is compressed."""
        return self.path.open("rb") if self._unpacked is None else BytesIO(self._unpacked)

    @cached_property
    def utf8(self) -> bytes:
        """The file's text as Arrow takes it: in UTF-8, with every line ending a line feed."""
        for signatures, fault in _REFUSED.items():
            if self.magic.startswith(signatures):
                raise InputError(f"the file {fault}")
        check_bytes(self.size, MAX_BYTES, "the file")
        encoding = self.options.encoding
        remedy = f"if it is text, name its encoding with {option('encoding')}, such as cp1252 or utf-16"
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
            raise InputError("the file is empty")
        if _JSON.match(text):
            raise InputError(f"the file is JSON, which is not read; {_SAVE}")
        return text

    @property
    def start(self) -> bytes:
        """Enough text to recognise a layout by."""
        return self.utf8[:1_000_000]
