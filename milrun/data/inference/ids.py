"""Bag ids: which column holds them, which bag each row is in, and which bag another table's id stands for."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from milrun.core.bags import Array
from milrun.core.cells import tidy
from milrun.core.errors import InputError, counted, quoted, tallied
from milrun.data.formats.table import RawTable
from milrun.data.inference import names
from milrun.data.inference.columns import BagRows, Column, Remarks, look_alikes, plain_id, sole_candidate
from milrun.data.options import option

BOTH_OPTIONS = f"{option('bag_column')} and {option('label_column')}"
MOST_NUMBERED_CLASSES = 10  # more whole numbers than these may well be a measurement

_SECONDS_FOR_AN_ID = 1
_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")
_RIVAL_SHARE = 0.8  # a column that names nearly as many bags as the best could be the right one
# Only known endings, since ids such as TCGA's have a full stop of their own.
_ENDING = re.compile(
    r"(?<=.)(?:\.(?:svs|ome|tiff?|ndpi|mrxs|scn|vms|vsi|bif|czi|isyntax|dcm|nii|gz|png|jpe?g|wav|fcs"
    r"|h5|hdf5|h5ad|zarr|pt|pth|npy|npz|mat|csv|tsv|txt|parquet)){1,3}$",
    re.I,
)


def by_name(table: RawTable, free: list[Column], group: int | None) -> tuple[int, list[Column]]:
    """The column that is named as bag ids, and the coarser ones that it is preferred to, such as a slide's patient."""
    named = [column for column in free if column.plain in names.BAGS] or _named_as_things(table, free)
    # Patients and the like may hold several bags, and then give way to a finer column.
    holders = [column for column in free if column.plain in names.HOLDERS or column.number == group]
    candidates = list(named)
    if all(column in holders and column.plain not in names.BAGS for column in named):
        finer_names = names.SAMPLES
        if all(column.plain in names.GROUP or column.number == group for column in named):
            finer_names = finer_names | names.INDIVIDUALS | {"id"}
        finer = [column for column in free if column.plain in finer_names and column not in named]
        candidates += [column for column in finer if all(_divides(column, other) for other in named)]

    def is_finest(column: Column) -> bool:
        return all(other in holders and other.is_constant_within(column) for other in candidates if other is not column)

    finest = list(filter(is_finest, candidates))
    bag = sole_candidate(table, [column.number for column in finest or named], "bag_column")
    return bag, [column for column in named if column.number != bag]


def _named_as_things(table: RawTable, free: list[Column]) -> list[Column]:
    """The columns that are named for what a bag may be, such as a slide or a molecule."""
    # An id that never repeats is more likely the instance's.
    for usual in (names.BAG_THINGS, {"id"}):
        if named := [column for column in free if column.plain in usual and column.repeats]:
            return named
    # `case` may also be a class, and `sample` a count within a bag, so these need three ids in a run of rows each.
    usual = names.SAMPLES | names.INDIVIDUALS
    named = [column for column in free if column.plain in usual and column.repeats]
    if not any(column.count > 2 and column.is_sorted and column.is_id_like for column in named):
        raise InputError(
            f"none of the columns ({quoted(table.names or [], 12)}) is plainly the bag id; "
            f"name it with {option('bag_column')}"
        )
    return named


def _divides(column: Column, coarse: Column) -> bool:
    """Whether the column cuts the values of `coarse` into more pieces, which are mostly of several rows."""
    codes, values = column.table.distinct(column.number)
    if "" in values or column.count <= coarse.count or np.median(np.bincount(codes)) < 2:
        return False
    return column.is_id_like and coarse.is_constant_within(column)


def by_position(free: list[Column], bag: Column | None, label: Column | None) -> tuple[Column, Column | None]:
    """The bag and label columns of a table without names. The field's convention is `label, bag, features…`."""
    if len(free) < (2 if bag is None else 1):
        raise InputError("there are no feature columns")
    first, last = free[0], free[-1]
    if bag is not None:
        if label is None and len(free) > 1:
            if first.number < bag.number and len(first.as_labels) <= 2:
                label = first
            elif first.number > bag.number and _label_is_last(bag, first, last):
                label = last
        return bag, label
    if label is not None:
        if first.is_id_like and (first.repeats or label.number < first.number):
            return first, label
    elif len(free) > 2:
        second, has_two_labels = free[1], len(first.as_labels) <= 2
        is_constant = second.is_id_like and first.is_constant_within(second)
        if has_two_labels and is_constant:
            return second, first
        if first.is_id_like and first.repeats and _label_is_last(first, second, last):
            return first, last
        is_in_runs = second.is_id_like and second.is_sorted and 2 * second.count <= len(second.table.cells)
        if is_in_runs and (has_two_labels or is_constant):  # instance labels, or more than two classes
            return second, first
    raise InputError(
        "there are no column names, and the columns are not plainly `label, bag id, features…` or "
        f"`bag id, features…, label`; give their numbers with {BOTH_OPTIONS}"
    )


def _label_is_last(bag: Column, first: Column, last: Column) -> bool:
    """Whether the last column could be a bag label, and is a likelier one than the first after the bag ids."""
    if not _could_be_label(last, bag):
        return False
    return not _could_be_label(first, bag) or (last.is_label_like and not first.is_label_like)


def _could_be_label(column: Column, bag: Column) -> bool:
    has_few_classes = 2 < column.count <= min(MOST_NUMBERED_CLASSES, bag.count / 5) and column.is_id_like
    return (column.is_label_like or has_few_classes) and column.is_constant_within(bag)


def bag_rows(table: RawTable, column: int, remarks: Remarks) -> BagRows:
    """The bags of a table of instances. Refuses blank ids, look-alike ids and a last row of totals."""
    owner, ids = table.distinct(column)
    if "" in ids:
        place = table.place(int((owner == ids.index("")).argmax()), column)
        raise InputError(f"{place} has no bag id; fill it in, or delete the row if it holds units or a note")
    if ids[-1].casefold().rstrip(":") in _SUMMARY_ROWS and (owner == len(ids) - 1).argmax() == len(owner) - 1:
        raise InputError(
            f"{table.place(-1, column)} is {ids[-1]!r}; delete the row if it is a summary, or rename the bag"
        )
    pairs = look_alikes(ids, lambda text: plain_id(text).casefold())
    for other, text in pairs:
        if tidy(other) == tidy(text):
            raise InputError(
                f"{table.place(int((owner == ids.index(text)).argmax()), column)} is {text[:40]!a}, which looks like "
                f"bag {other[:40]!a} but differs in its spaces or accents; spell each id in one way"
            )
    if pairs:
        shown = "; ".join(f"{quoted([other])} and {quoted([text])}" for other, text in pairs[:3])
        remarks.warnings.append(
            f"The ids {shown} are read as two bags, but are probably one ({counted(len(pairs), 'such pair')}). If so, "
            "spell each id in one way."
        )
    return BagRows(table, owner, ids)


def id_parts(ids: list[str], pattern: str, must_match: bool, remarks: Remarks) -> dict[str, list[str]]:
    """The text of each of the pattern's named groups in each id. It is blank where the id does not match."""
    compiled = regex.compile(pattern)  # which, unlike `re`, can give up
    try:
        matches = [compiled.search(text, timeout=_SECONDS_FOR_AN_ID) for text in ids]
    except TimeoutError:
        raise InputError(
            f"{option('id_pattern')} takes too long on ids such as {quoted(ids, 1)}; write it without a repeat inside "
            "a repeat"
        ) from None
    unmatched = [text for text, match in zip(ids, matches, strict=True) if match is None]
    if must_match and len(unmatched) == len(ids):
        raise InputError(f"{option('id_pattern')} matches none of the bags' ids, such as {quoted(ids, 2)}")
    if unmatched:
        remarks.warnings.append(
            f"The id pattern does not match {tallied(unmatched, 'id')}, so "
            f"{quoted(list(compiled.groupindex))} is blank there."
        )
    return {name: [(match[name] or "") if match else "" for match in matches] for name in compiled.groupindex}


def stem(text: str) -> str:
    """An id without a file's ending.

    >>> stem("slide.1.SVS"), stem("slide.1"), stem("12.0")
    ('slide.1', 'slide.1', '12')
    """
    return plain_id(_ENDING.sub("", text))


def loosely(text: str) -> str:
    """An id as it is after R has made a name of it, and without the zeros in front that a spreadsheet drops.

    >>> loosely("TCGA-05-4244"), loosely("X12.3"), loosely("12-3"), loosely("007")
    ('TCGA.05.4244', '12.3', '12.3', '7')
    """
    return (text.lstrip("0") or "0") if text.isdecimal() else re.sub(r"^X(?=\d.*\D)", "", text).replace("-", ".")


def _path_parts(text: str) -> list[str]:
    return [part for part in text.replace("\\", "/").split("/") if part not in ("", ".", "..")] or [""]


class _Match(NamedTuple):
    """How well an id fits the keys that have its stem."""

    keys: list[int]  # those that fit an id best
    path: list[str]  # the id's parts
    stem: str
    unnamed_folders: int  # how many of the first key's folders the id does not name


class IdLookup:
    """Finds the `keys` that another table's ids stand for. A key is a bag's id, or its file's whole path.

    An id may add or drop a usual ending, and may name some of the folders.

    >>> IdLookup(["/data/a.1.h5", "/data/b.h5", "/data/7.h5"]).find(["b.svs", "data/a.1", "a", "007"]).tolist()
    [1, 0, -1, 2]
    """

    def __init__(self, keys: list[str], fold_case: bool = False) -> None:
        self.keys, self.fold_case = keys, fold_case
        self._paths = list(map(self._path, keys))
        self._stems = [stem(path[-1]) for path in self._paths]
        self._by_stem: dict[str, list[int]] = {}
        for position, key_stem in enumerate(self._stems):
            self._by_stem.setdefault(loosely(key_stem), []).append(position)
        self._match = cache(self._best_match)

    def knows(self, text: str) -> bool:
        """Whether some key has this name, in whatever folder."""
        return self._match(text) is not None

    def find(self, texts: list[str], strict: bool = True) -> Array:
        """The position of each text's key, or -1. If `strict`, a text that fits two keys is refused."""
        matches = {text: match for text in texts if (match := self._match(text))}
        # Where some paths lead into the keys' own folder, a path that turns off sooner is another cohort's.
        fewest = min((match.unnamed_folders for match in matches.values() if len(match.path) > 1), default=0)
        hits = {}
        for text, match in matches.items():
            if strict and len(match.keys) > 1:
                choices = ["/".join(self._paths[key][-2:]) for key in match.keys]
                raise InputError(f"the id {quoted([text])} could be any of {quoted(choices, 3)}; write it in full")
            key = match.keys[0]
            depth = len(self._paths[key]) - match.unnamed_folders  # how many of the last parts agree
            is_closest = match.unnamed_folders <= fewest
            if depth == len(match.path) or (is_closest and not self._is_namesake(key, match.path, depth)):
                hits[text] = key, match.stem
        # 007 stands for 7 only if the table does not have both.
        spellings = Counter(key for key, _ in set(hits.values()))
        sure = {text: key for text, (key, used) in hits.items() if spellings[key] == 1 or used == self._stems[key]}
        return np.array([sure.get(text, -1) for text in texts], dtype=np.int64)

    def _path(self, text: str) -> list[str]:
        return _path_parts(text.casefold() if self.fold_case else text)

    def _best_match(self, text: str) -> _Match | None:
        *folders, name = path = self._path(text)
        ranks, text_stem = {}, stem(name)
        for key in self._by_stem.get(loosely(text_stem), []):
            *key_folders, key_name = self._paths[key]
            agrees = [ours == theirs for ours, theirs in zip(key_folders[::-1], folders[::-1], strict=False)]
            depth = 1 + sum(takewhile(bool, agrees))
            # Agreeing folders count the most, then the whole name, the name less one ending, and the same padding.
            ranks[key] = depth, name == key_name, name == key_name.rpartition(".")[0], text_stem == self._stems[key]
        if not ranks:
            return None
        best = max(ranks.values())
        keys = [key for key, rank in ranks.items() if rank == best]
        return _Match(keys, path, text_stem, len(self._paths[keys[0]]) - best[0])

    def _is_namesake(self, key: int, path: list[str], depth: int) -> bool:
        """Whether a path that agrees with a key's last `depth` parts leads to another file of the same name."""
        key_path = self._paths[key]
        if len(key_path) <= depth:
            return False
        parts = {names.PARTS.get(names.plain(either[-depth - 1])) for either in (key_path, path)}
        if len(parts - {None}) == 2:  # train/feats/1.npy is not test/feats/1.npy
            return True
        file = Path(self.keys[key])
        if not file.is_absolute() or path[-1] != key_path[-1]:
            return False
        others = (folder.joinpath(*path[start:]) for folder in file.parents for start in range(len(path) - depth))
        return any(os.path.isfile(other) and other.resolve() != file.resolve() for other in others)  # noqa: PTH113


def by_matching(columns: Sequence[Column], lookup: IdLookup, remedy: str) -> Column | None:
    """The column that names the most of `lookup`'s keys; None if none names any. Refuses to guess between two."""
    hits = {column: lookup.find(column.texts(), strict=False) for column in columns}
    counts = {column: len(set(keys.tolist()) - {-1}) for column, keys in hits.items()}
    if not any(counts.values()):
        return None
    rivals = [column for column in hits if counts[column] >= _RIVAL_SHARE * max(counts.values())]
    rivals = [column for column in rivals if not column.words & names.MEASURE_WORDS] or rivals
    rivals = [column for column in rivals if not column.is_saved_index] or rivals
    rivals = [column for column in rivals if column.plain in names.FILES] or rivals
    best = max(rivals, key=counts.__getitem__)
    doubts = [column for column in rivals if _disagree(hits[column], hits[best])]
    if not doubts and all(stem(text).isdecimal() for text in best.sample if text):
        doubts = [column for column in columns if column is not best and _may_hold_real_ids(column, best, lookup)]
    if doubts:
        raise InputError(f"columns {best} and {doubts[0]} could each be the bag column; {remedy}")
    return best


def _disagree(one: Array, other: Array) -> bool:
    return bool(((one != other) & (one >= 0) & (other >= 0)).any())


def _may_hold_real_ids(column: Column, numbers: Column, lookup: IdLookup) -> bool:
    """Whether `column` may hold the real ids. Counters and patients' numbers match numbered files by accident."""
    is_named = column.plain in names.FILES
    if column.is_saved_index or column.words & names.MEASURE_WORDS or not column.is_id_like:
        return False
    if column.count < (0.5 if is_named else 0.9) * len(column.table.cells):
        return False
    if numbers.plain in names.FILES and not (is_named and numbers.numbers_rows):
        return False
    digits = lookup.find([re.sub(r"\D", "", stem(_path_parts(text)[-1])) for text in column.texts()], strict=False)
    if (digits >= 0).any():  # as S7 may be 7.npy
        return _disagree(digits, lookup.find(numbers.texts(), strict=False))
    return numbers.plain not in names.FILES and (is_named or column.plain in names.SAMPLES)
