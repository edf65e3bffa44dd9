"""A folder's files as `Bags`. Each is read once, for the checks, and kept only while the whole is small."""

from collections import Counter
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from milrun.core.bags import LARGEST_VALUE, Array, Bags, all_finite
from milrun.core.budget import budget
from milrun.core.errors import InputError
from milrun.core.storage import BagList
from milrun.data.folders.bag_file import BagFile, read_bag, stamp
from milrun.data.folders.listing import places_file
from milrun.data.formats.arrays.stored import Contents
from milrun.data.formats.registry import naming
from milrun.data.formats.table import counted, listed
from milrun.data.inference.columns import Remarks
from milrun.data.inference.features import bag_level
from milrun.data.inference.roles import Instances, Search, Template
from milrun.data.options import ReadOptions
from milrun.data.targets import leaves_out

_LOADED_SHARE = 1 / 8  # of the memory budget; a fit makes copies in double precision


def open_bags(files: dict[str, Path], options: ReadOptions, search: Search) -> Instances:
    """Check the files, and load them or refer to them. Named columns are put in the training bags' order, if any."""
    parts: dict[str, BagFile] = {}
    loaded: list[Array] = []
    places: dict[str, Array | None] = {}
    own_labels: dict[str, pa.Array] = {}
    left_out: set[str] = set()
    missing: Counter[str] = Counter()
    names, size, extremes, like, remarks = None, 0, [], search.like, search.remarks
    for bag, path in files.items():
        with naming(path):
            before = stamp(path)
            found = read_bag(path, options, like.names if like else None, places_file(path))
            if not len(found.instances):
                continue
            missing[bag] = _count_missing(found)
            if names and found.names and found.names != names:
                found = _reordered(found, names)
        names, values, places[bag] = names or found.names, found.instances, found.coordinates
        parts[bag] = BagFile(path, before, values.shape, values.dtype, options, found.names)
        if found.names and not like:
            extremes.append((np.fmin.reduce(values), np.fmax.reduce(values)))
        if found.instance_labels:
            own_labels[bag] = pa.array(found.instance_labels)
        left_out.update(found.left_out)
        size += values.nbytes
        if size <= _LOADED_SHARE * budget():
            loaded.append(values)
        else:
            loaded.clear()
    _check_widths(list(parts.values()), next(iter(files.values())))
    bags = _as_bags(list(parts.values()), loaded)
    bags.checked, bags.may_have_missing = True, missing.total() > 0
    if names and len(extremes) == len(parts):
        lows, highs = np.stack(extremes, axis=1)
        kept = {name.casefold() for name in options.keep}
        constant = bag_level(lows, highs, bags.sizes) & [name.casefold() not in kept for name in names]
        if leaves_out(search, names, constant):
            ignored = [*options.ignore, *compress(names, constant)]
            return open_bags(files, options.model_copy(update={"ignore": ignored}), search)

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
    present = np.flatnonzero([bag in parts for bag in files])
    template = Template(bags.n_features, names, unused=sorted(left_out))
    return Instances(bags, present, template, _coordinates(places, remarks), labels)


def _reordered(found: Contents, names: list[str]) -> Contents:
    columns = {name: column for column, name in enumerate(found.names or [])}
    if odd := sorted(columns.keys() ^ set(names)):
        raise InputError(f"this file and those before it differ in having the columns {listed(odd)}")
    return replace(found, instances=found.instances[:, [columns[name] for name in names]], names=names)


def _count_missing(found: Contents) -> int:
    """The number of NaNs. Refuses an infinite or huge value, and a bag with no value at all."""
    values = found.instances
    if values.dtype == np.float16:  # NumPy compares these slowly, and every finite one is within the limit
        is_plain = all_finite(values)
    else:
        is_plain = -LARGEST_VALUE <= float(values.min()) <= float(values.max()) <= LARGEST_VALUE
    if is_plain:
        return 0
    if (unusable := np.abs(values) > min(LARGEST_VALUE, float(np.finfo(values.dtype).max))).any():
        row, column = divmod(int(unusable.argmax()), values.shape[1])
        raise InputError(
            f"row {row + 1} of the instances, column {repr(found.names[column]) if found.names else column + 1} is "
            f"{values[row, column]:g}; values must be finite and within ±{LARGEST_VALUE:g}"
        )
    count = int(np.isnan(values).sum())
    if count == values.size:
        raise InputError("every value is missing (NaN); write the file again, or move it out of the folder")
    return count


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
