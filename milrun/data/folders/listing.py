"""List a folder: which of its files are bags, what their ids are, and which files hold their coordinates."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, takewhile
from pathlib import Path, PureWindowsPath
from posixpath import join, split

from milrun.core.cells import natural
from milrun.core.errors import InputError, counted, quoted
from milrun.data.formats.arrays import ARRAY_ENDINGS, read_plain_pickle
from milrun.data.formats.source import on_failure

MAX_FILES = 200_000
TEXT_ENDINGS = (".csv", ".tsv")
TABLE_ENDINGS = (*TEXT_ENDINGS, ".fcs", ".h5ad")

_KINDS_OF_FILE = (ARRAY_ENDINGS, (".fcs",), (".h5ad",), TEXT_ENDINGS)  # a folder's bags are all of one kind
_GENERIC_FOLDERS = ("features", "feats", "embeddings", "bags", "h5_files", "pt_files")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
# What follows a bag's id in the name of its file of coordinates: slideflow's two, and TIAToolbox's.
_COORDINATES_ENDINGS = (".index.npz", ".index.npy", ".position.npy")
_OUTPUT_NUMBER = re.compile(r"\.features\.\d+$")  # TIAToolbox names a bag's file ID.features.0.npy


def list_bags(folder: Path, tables: Collection[Path], notices: list[str]) -> dict[str, str]:
    """Each bag's path within the folder, by its id and in natural order. An id is that path without the ending.

    Subfolders are read only if the folder has no bag file of its own. `tables` are not bags.
    """
    for recursive in (False, True):
        items = list(islice(_walk(folder, tables, recursive), MAX_FILES + 1))
        if len(items) > MAX_FILES:
            raise InputError(f"the folder is past the limit of {MAX_FILES:,} files")
        # DSMIL keeps lists of the bags beside the folders of its classes, and names them after those.
        if not recursive:
            has_lists = not {f"{item[:-1]}.csv" for item in items if item.endswith("/")}.isdisjoint(items)
        if has_lists:
            items = [item for item in items if "/" in item or not item.endswith(".csv")]
        # Tables often lie beside the bags, so the bags are the most numerous kind.
        if files := max(([item for item in items if item.lower().endswith(kind)] for kind in _KINDS_OF_FILE), key=len):
            break
    else:
        held = f"; it holds {quoted(sorted(items, key=natural), 3)}" if items else ""
        raise InputError(f"the folder has no file of a bag ({', '.join([*ARRAY_ENDINGS, *TABLE_ENDINGS])}){held}")
    ids = {file: _bag_id(file) for file in files}
    coordinates_files = {bag + ending for bag in ids.values() for ending in _COORDINATES_ENDINGS}
    ids = {file: bag for file, bag in ids.items() if file not in coordinates_files}
    ids |= _slides_of_numbered_files(folder, ids)
    by_id: dict[str, str] = {}
    for file in sorted(ids, key=lambda file: (natural(ids[file]), file)):
        if (other := by_id.setdefault(ids[file], file)) != file:
            raise InputError(f"{other!r} and {file!r} are two files for one bag; keep one in the folder")
    _refuse_parallel_folders([bag for bag in by_id if "/" in bag])
    if others := sorted((item.rstrip("/") for item in set(items) - set(files)), key=natural):
        notices.append(f"Not read as bags: {counted(len(others), 'other item')} in the folder, {quoted(others, 5)}.")
    return by_id


def _slides_of_numbered_files(folder: Path, ids: dict[str, str]) -> dict[str, str]:
    """The slides' ids by file, where TIAToolbox 1 has named the files by their place in its run, from 0."""
    numbered: dict[str, dict[str, str]] = defaultdict(dict)
    for file, (subfolder, name) in zip(ids, map(split, ids.values()), strict=True):
        if name.isdecimal() and _OUTPUT_NUMBER.search(file.rpartition(".")[0]):
            numbered[subfolder][file] = name
    slides: dict[str, str] = {}
    for subfolder, numbers in numbered.items():
        if not (listing := folder / subfolder / "file_map.dat").exists() and "0" not in numbers.values():
            continue
        with on_failure(
            "TIAToolbox has numbered these files in the order of its run, and file_map.dat, which names their slides, "
            "is missing or damaged; put it back, or rename each file of features as SLIDE.npy"
        ):
            pairs = read_plain_pickle(listing)
            by_number = {PureWindowsPath(saved).name: PureWindowsPath(slide).stem for slide, saved in pairs}
        if by_number.keys() >= set(numbers.values()):
            slides |= {file: join(subfolder, by_number[number]) for file, number in numbers.items()}
        elif not set(numbers.values()) <= set(by_number.values()):  # or else they were renamed after numbered slides
            raise InputError(f"file_map.dat does not name a slide for each numbered file, such as {max(numbers)!r}")
    return slides


def coordinates_file(path: Path) -> Path | None:
    """The file that has the coordinates of an array file's bag: beside it, or where its tool keeps them."""
    candidates = [path.with_name(_bag_id(path.name) + ending) for ending in _COORDINATES_ENDINGS]
    for folder in takewhile(lambda folder: _is_generic(folder.name), path.parents[:2]):
        candidates.append(folder.with_name("coords") / path.name)  # torchmil's
        if path.suffix == ".pt":
            candidates.append(folder.with_name("patches") / f"{path.stem}_patches.h5")  # Trident's
            candidates.append(folder.with_name("h5_files") / f"{path.stem}.h5")  # CLAM's
    return next(filter(Path.is_file, candidates), None)


def data_name(path: Path) -> str:
    """What to call a file or folder of bags. A folder such as `cohort/features` goes by the folder above it."""
    if not path.is_dir():
        return path.stem
    names = reversed(path.resolve().parts[1:])
    return next((name for name in names if name.casefold() not in _GENERIC_FOLDERS), "bags")


def _is_generic(folder: str) -> bool:
    return folder in _GENERIC_FOLDERS or folder.startswith("features_")  # as torchmil and Trident name an encoder's


def _bag_id(file: str) -> str:
    return _OUTPUT_NUMBER.sub("", file.rpartition(".")[0])


def _walk(folder: Path, tables: Collection[Path], recursive: bool, prefix: str = "") -> Iterator[str]:
    """Paths within the folder. A subfolder is entered if `recursive` is set, and is otherwise listed with a slash."""
    table_names = {table.name for table in tables}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name.casefold() in _SYSTEM_FILES:
                continue
            if entry.name in table_names and Path(entry).resolve() in map(Path.resolve, tables):
                continue
            if not entry.is_dir() or entry.name.endswith(".zarr"):
                yield prefix + entry.name
            elif recursive and not entry.is_symlink():
                yield from _walk(Path(entry), tables, recursive, f"{prefix}{entry.name}/")
            else:
                yield f"{prefix}{entry.name}/"


def _refuse_parallel_folders(ids: Collection[str]) -> None:
    """Refuse a folder such as CLAM's, whose `h5_files` and `pt_files` hold the same bags twice."""
    folders_of_bag: dict[tuple[str, str], list[str]] = defaultdict(list)
    for subfolder, name in map(split, ids):
        folders_of_bag[split(subfolder)[0], name].append(subfolder)
    for subfolders in folders_of_bag.values():
        if len(subfolders) > 1 and any(_is_generic(split(subfolder)[1]) for subfolder in subfolders):
            raise InputError(f"the subfolders {quoted(subfolders)} have files for the same bags; name one of these")
