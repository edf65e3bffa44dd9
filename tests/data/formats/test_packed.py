"""Compressed tables."""

import bz2
import gzip
import io
import lzma
from zipfile import ZipFile

import pytest

from milrun import InputError
from milrun.data.formats import source
from tests.data.samples import CLEAN, FRAME, assert_clean


def zipped(content, names=("in/bags.csv", "__MACOSX/in/._bags.csv")):
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("ending", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("ZIP", zipped)]
)
def test_each_kind(read, monkeypatch, ending, pack):
    name, content = f"bags.csv.{ending}", pack(CLEAN.encode())
    assert_clean(read(content, name))
    assert_clean(read(pack(FRAME.to_parquet()), f"bags.parquet.{ending}"))
    for damaged in (content[:-20], CLEAN):
        with pytest.raises(InputError, match=f"{name}: .*damaged"):
            read(damaged, name)
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 20)
    with pytest.raises(InputError, match="past the limit"):
        read(content, name)


def test_an_archive_of_two_tables(read):
    with pytest.raises(InputError, match="holds 2 files"):
        read(zipped(CLEAN, ["a.csv", "b.csv"]), "both.zip")
