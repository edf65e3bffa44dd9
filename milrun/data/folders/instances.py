"""A folder's files as `Bags`. Each is read once, for the checks, and kept only while the whole is small."""

from collections import Counter
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from milrun.core.bags import LARGEST_VALUE, Array, Bags
from milrun.core.budget import budget
from milrun.core.errors import InputError
from milrun.core.findings import is_kept
from milrun.core.storage import BagList
from milrun.data.bag_columns import Summary, left_out
from milrun.data.cohort import Cohort
from milrun.data.folders.bag_file import BagFile, read_bag, stamp
from milrun.data.folders.listing import TABLE_ENDINGS, places_file
from milrun.data.formats.arrays.stored import Contents
from milrun.data.formats.registry import naming
from milrun.data.formats.table import counted, listed
from milrun.data.inference.columns import Remarks
from milrun.data.inference.roles import Instances, Template
from milrun.data.options import ReadOptions

_LOADED_SHARE = 1 / 8  # of the memory budget; a fit makes copies in double precision


def open_bags(files: dict[str, Path], options: ReadOptions, cohort: Cohort, screen: bool = True) -> Instances:
    """Check the files, and load them or refer to them. Named columns are put in the training bags' order, if any."""
    parts: dict[str, BagFile] = {}
    loaded: list[Array] = []
    places: dict[str, Array | None] = {}
    own_labels: dict[str, pa.Array] = {}
    unused: set[str] = set()
    missing: Counter[str] = Counter()
    summaries: list[Summary] = []
    names, size, like, remarks, rng = None, 0, cohort.search.like, cohort.remarks, np.random.default_rng(0)
    for bag, path in files.items():
        with naming(path):
            before = stamp(path)
            found = read_bag(path, options, like.names if like else None, places_file(path))
            if not len(found.instances):
                continue
            if names and found.names and found.names != names:
                found = _reordered(found, names)
            summaries.append(Summary.of(Bags.from_sizes(found.instances, [len(found.instances)]), rng))
            _check_values(found, summaries[-1])
            missing[bag] = int(summaries[-1].blanks.sum())
        names, values, places[bag] = names or found.names, found.instances, found.coordinates
        parts[bag] = BagFile(path, before, values.shape, values.dtype, options, found.names)
        if found.instance_labels:
            own_labels[bag] = pa.array(found.instance_labels)
        unused.update(found.left_out)
        size += values.nbytes
        if size <= _LOADED_SHARE * budget():
            loaded.append(values)
        else:
            loaded.clear()
    _check_widths(list(parts.values()), next(iter(files.values())))
    bags = _as_bags(list(parts.values()), loaded)
    bags.checked, bags.may_have_missing = True, missing.total() > 0
    summary = Summary(*map(np.concatenate, zip(*summaries, strict=True)))
    bags.known_extremes, present = (summary.lows, summary.highs), np.flatnonzero([bag in parts for bag in files])
    # A file without a header is a bare matrix, whose columns are all features as an array's are.
    if screen and names and not like and next(iter(files.values())).suffix.lower() in TABLE_ENDINGS:
        kept = np.array([is_kept(name, options.keep) for name in names])
        if (gone := left_out(summary, cohort, present, names, kept)).any():
            ignored = [*options.ignore, *compress(names, gone)]
            return open_bags(files, options.model_copy(update={"ignore": ignored}), cohort, screen=False)

    if not loaded:
        remarks.notices.append(f"The bags ({size / 1e6:,.0f} MB) stay on disk, and are read when they are needed.")
    if holed := [bag for bag, count in missing.items() if count]:
        remarks.notices.append(
            f"{counted(missing.total(), 'missing value')} (NaN) will be imputed, in {counted(len(holed), 'bag')}: "
            f"{listed(holed, 5)}."
        )
    if empty := [bag for bag in files if bag not in parts]:
        remarks.warnings.append(f"Left out, with no instances: {counted(len(empty), 'bag')}, {listed(empty, 5)}.")
    labels = None
    if own_labels:
        each = [own_labels[bag] if bag in own_labels else pa.repeat("", part.shape[0]) for bag, part in parts.items()]
        codes, texts = pa.chunked_array(each).to_pandas().factorize()
        labels = codes, list(texts)
    template = Template(bags.n_features, names, unused=sorted(unused))
    return Instances(bags, present, template, _coordinates(places, remarks), labels)


def _reordered(found: Contents, names: list[str]) -> Contents:
    columns = {name: column for column, name in enumerate(found.names or [])}
    if odd := sorted(columns.keys() ^ set(names)):
        raise InputError(f"this file and those before it differ in having the columns {listed(odd)}")
    return replace(found, instances=found.instances[:, [columns[name] for name in names]], names=names)


def _check_values(found: Contents, summary: Summary) -> None:
    """Refuse an infinite or huge value, and a bag with no value at all."""
    values = found.instances
    if summary.blanks.sum() == values.size:
        raise InputError("every value is missing (NaN); write the file again, or move it out of the folder")
    if (summary.lows < -LARGEST_VALUE).any() or (summary.highs > LARGEST_VALUE).any():
        unusable = np.abs(values, dtype=np.float64) > LARGEST_VALUE
        row, column = divmod(int(unusable.argmax()), values.shape[1])
        raise InputError(
            f"row {row + 1} of the instances, column {repr(found.names[column]) if found.names else column + 1} is "
            f"{values[row, column]:g}; values must be finite and within ±{LARGEST_VALUE:g}"
        )


def _check_widths(parts: list[BagFile], any_file: Path) -> None:
    """Name the files whose width is not the usual one, even if they come first."""
    if not parts:
        raise InputError(f"{any_file.parent}: every file is an empty bag")
    [(width, count)] = Counter(part.shape[1] for part in parts).most_common(1)
    if odd := [part for part in parts if part.shape[1] != width]:
        more = f" Others that differ: {listed([part.path.name for part in odd[1:]], 5)}." if odd[1:] else ""
        raise InputError(
            f"{odd[0].path}: the file has {counted(odd[0].shape[1], 'feature')}, where {count:,} of the "
            f"{len(parts):,} files have {width:,}; all must have the same.{more}"
        )


def _as_bags(parts: list[BagFile], loaded: list[Array]) -> Bags:
    sizes, dtype = [part.shape[0] for part in parts], np.result_type(*{part.dtype for part in parts})
    if loaded:
        return Bags.from_sizes(np.concatenate(loaded, dtype=dtype), sizes)
    bags = BagList([replace(part, dtype=dtype) for part in parts], sizes, parts[0].shape[1], dtype)
    bags.on_disk = True
    return bags


def _coordinates(places: dict[str, Array | None], remarks: Remarks) -> Array | None:
    found = [place for place in places.values() if place is not None]
    if not found:
        return None
    if lacking := [bag for bag, place in places.items() if place is None or place.shape[1] != found[0].shape[1]]:
        remarks.warnings.append(
            f"Coordinates are not used, as they are missing from, or do not fit, {counted(len(lacking), 'bag')}: "
            f"{listed(lacking, 5)}."
        )
        return None
    remarks.reading["coordinates"] = f"{found[0].shape[1]} for each instance"
    return np.concatenate(found)
