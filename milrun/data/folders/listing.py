"""Which of a folder's files are bags, and which hold their coordinates."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from posixpath import split

from milrun.core.cells import natural
from milrun.core.errors import InputError
from milrun.data.formats.arrays.registry import READERS
from milrun.data.formats.table import counted, listed

MAX_FILES = 200_000
TEXT_ENDINGS = (".csv", ".tsv")
TABLE_ENDINGS = (*TEXT_ENDINGS, ".fcs")

_KINDS = (tuple(READERS), (".fcs",), TEXT_ENDINGS)  # a folder's bags are all of one
_PLAIN_FOLDERS = ("features", "feats", "embeddings", "bags", "h5_files", "pt_files")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
# What follows a bag's id in the name of its file of coordinates: slideflow's two, and TIAToolbox's.
_PLACES_ENDINGS = (".index.npz", ".index.npy", ".position.npy")
_OUTPUT_NUMBER = re.compile(r"\.features\.\d+$")  # TIAToolbox names a bag's file ID.features.0.npy


def list_bags(folder: Path, tables: Collection[Path], notices: list[str]) -> dict[str, str]:
    """The folder's own bag files or, if it has none, those in its subfolders. `tables` are not bags.

    They are paths within the folder, in the natural order of their ids, which are those paths without the ending.
    """
    items = _limited(_items(folder, tables, deep=False))
    files = _bag_files(items)
    if not files:
        items = _limited(_items(folder, tables, deep=True))
        files = _bag_files(items)
    if not files:
        found = f"; it holds {listed(sorted(items, key=natural), 3)}" if items else ""
        raise InputError(f"the folder has no file of a bag ({', '.join([*READERS, *TABLE_ENDINGS])}){found}")
    ids = {file: _id(file) for file in files}
    places = {bag + ending for bag in ids.values() for ending in _PLACES_ENDINGS}
    by_id: dict[str, str] = {}
    for file in sorted(ids.keys() - places, key=lambda file: (natural(ids[file]), file)):
        if (other := by_id.setdefault(ids[file], file)) != file:
            raise InputError(f"{other!r} and {file!r} are two files for one bag; keep one in the folder")
    _refuse_parallel_folders([bag for bag in by_id if "/" in bag])
    if others := sorted((item.rstrip("/") for item in set(items) - set(files)), key=natural):
        notices.append(f"Not read as bags: {counted(len(others), 'other item')} in the folder, {listed(others, 5)}.")
    return by_id


def places_file(path: Path) -> Path | None:
    """The file that has the coordinates of an array file's bag: beside it, or in torchmil's folder `coords`."""
    candidates = [path.with_name(_id(path.name) + ending) for ending in _PLACES_ENDINGS]
    if path.parent.name in _PLAIN_FOLDERS:
        candidates.append(path.parent.with_name("coords") / path.name)
    return next(filter(Path.is_file, candidates), None)


def data_name(path: Path) -> str:
    """What to call a file or folder of bags. A folder such as `cohort/features` goes by the folder above it."""
    if not path.is_dir():
        return path.stem
    names = reversed(path.resolve().parts[1:])
    return next((name for name in names if name.casefold() not in _PLAIN_FOLDERS), "bags")


def _id(file: str) -> str:
    return _OUTPUT_NUMBER.sub("", file.rpartition(".")[0])


def _bag_files(items: list[str]) -> list[str]:
    """The files of the most numerous kind, since tables often lie beside the bags."""
    return max(([item for item in items if item.lower().endswith(kind)] for kind in _KINDS), key=len)


def _items(folder: Path, tables: Collection[Path], deep: bool, prefix: str = "") -> Iterator[str]:
    """Paths within the folder. A subfolder is entered if `deep` is set, and is otherwise listed with a slash."""
    names = {table.name for table in tables}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name.casefold() in _SYSTEM_FILES:
                continue
            if entry.name in names and Path(entry).resolve() in map(Path.resolve, tables):
                continue
            if not entry.is_dir():
                yield prefix + entry.name
            elif deep and not entry.is_symlink():
                yield from _items(Path(entry), tables, deep, f"{prefix}{entry.name}/")
            else:
                yield f"{prefix}{entry.name}/"


def _limited(items: Iterator[str]) -> list[str]:
    found = list(islice(items, MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise InputError(f"the folder is past the limit of {MAX_FILES:,} files")
    return found


def _refuse_parallel_folders(ids: Collection[str]) -> None:
    """Refuse a folder such as CLAM's, whose `h5_files` and `pt_files` hold the same bags twice."""
    holders: dict[tuple[str, str], list[str]] = defaultdict(list)
    for subfolder, name in map(split, ids):
        holders[split(subfolder)[0], name].append(subfolder)
    for subfolders in holders.values():
        if len(subfolders) > 1 and any(split(subfolder)[1] in _PLAIN_FOLDERS for subfolder in subfolders):
            raise InputError(f"the subfolders {listed(subfolders)} have files for the same bags; name one of these")
