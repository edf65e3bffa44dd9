"""Turn a folder's files into `Bags`. Each is read once for the checks, and stays in memory if the whole is small."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from milrun.core.bags import LARGEST_VALUE, Array, Bags
from milrun.core.budget import budget
from milrun.core.cells import as_number
from milrun.core.errors import InputError, counted, located, quoted, tallied
from milrun.core.findings import Finding, is_kept
from milrun.core.storage import STATISTICS, BagList
from milrun.data.bag_columns import Summary, left_out
from milrun.data.cohort import Cohort
from milrun.data.folders.bag_file import BagContent, BagFile, file_stamp, read_bag, read_bag_table
from milrun.data.folders.listing import TEXT_ENDINGS, coordinates_file
from milrun.data.formats.table import RawTable
from milrun.data.inference import names
from milrun.data.inference.columns import Remarks
from milrun.data.inference.features import VALUE_LIMIT, numbers
from milrun.data.inference.roles import ReadInstances, Template
from milrun.data.options import ReadOptions, option

_LOADED_SHARE = 1 / 8  # of the memory budget; a fit makes copies in double precision
_SAMPLED_FILES = 6
_FEWEST_STEPS = 10  # fewer numbers than these can count up by chance


def open_bags(
    files: dict[str, Path], options: ReadOptions, cohort: Cohort, screen_columns: bool = True
) -> ReadInstances:
    """Check the files, and load them or refer to them. Named columns are put in the training bags' order, if any.

    With `screen_columns`, named columns that describe the bag or give its target away are left out.
    """
    from milrun.numerics.statistics import statistics_of  # numba is slow to import

    template, remarks, rng = cohort.parsed.template, cohort.remarks, np.random.default_rng(0)
    bag_files: dict[str, BagFile] = {}
    loaded: list[Array] = []
    tables: list[dict[str, Array]] = []
    contents: dict[str, BagContent] = {}  # without their instances
    feature_names, size = None, 0
    axes = template.axes if template else None
    for bag, path in files.items():
        with located(path):
            stamp = file_stamp(path)
            content = read_bag(path, options, template.names if template else None, coordinates_file(path))
            if not len(content.instances):
                continue
            axes = axes or content.axes
            if content.axes not in (None, axes) and not is_kept(array := options.array or "", cohort.parsed.accepted):
                Finding.OTHER_AXES.act(f"{array!r} is an embedding, whose axes may differ from file to file", array)
            feature_names = feature_names or content.feature_names
            content = _in_column_order(content, feature_names)
            values = content.instances
            tables.append(statistics_of(values) | {"samples": values[rng.integers([len(values)])]})
            _check_values(values, tables[-1])
        bag_files[bag] = BagFile(path, stamp, values.shape, values.dtype, options, content.feature_names)
        contents[bag] = replace(content, instances=np.empty(0), feature_names=None)
        size += values.nbytes
        loaded.append(values)
        if size > _LOADED_SHARE * budget():
            loaded.clear()
    if not bag_files:
        under = f", or has no instance with {quoted(options.where)}" * bool(options.where)
        raise InputError(f"{next(iter(files.values())).parent}: every file is an empty bag{under}")
    unused_columns = {name for content in contents.values() for name in content.unused_columns}
    absent = [name for name in options.ignore if not (name.isdecimal() or is_kept(name.strip(), unused_columns))]
    if absent and not template:
        raise InputError(f"{option('ignore')} is {absent[0]!r}, but the columns are {quoted(feature_names or [], 12)}")

    bags = _as_bags(list(bag_files.values()), loaded, template)
    joined = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    summary = Summary(bags.sizes, *(joined[name] for name in Summary._fields[1:]))
    bags.checked, bags.may_have_missing = True, bool(summary.blanks.any())
    # A user may change the values of bags in memory, which must not leave them with the old means.
    bags.known = {name: joined[name] for name in ("digests", "blanks", *STATISTICS[: 2 if loaded else None])}
    present = np.flatnonzero([bag in bag_files for bag in files])
    # A file without a header is a bare matrix, whose columns are all features as an array's are.
    if screen_columns and feature_names and not template:
        kept = np.array([is_kept(name, options.keep) for name in feature_names])
        if (is_left_out := left_out(summary, cohort, present, feature_names, kept)).any():
            return open_bags(files, _ignoring(options, compress(feature_names, is_left_out)), cohort, False)

    if not loaded:
        remarks.notices.append(f"The bags ({size / 1e6:,.0f} MB) stay on disk, and are read when they are needed.")
    if incomplete := list(compress(bag_files, summary.blanks.sum(axis=1))):
        blanks = counted(int(summary.blanks.sum()), "missing value")
        remarks.notices.append(f"{blanks} (NaN) will be imputed, in {tallied(incomplete, 'bag')}.")
    if empty := [bag for bag in files if bag not in bag_files]:
        remarks.warnings.append(f"Left out, with no instances: {tallied(empty, 'bag')}.")
    inferred = Template(bags.n_features, feature_names, unused_columns=sorted(unused_columns), axes=axes)
    labels = _join_instance_labels([content.instance_labels for content in contents.values()], bags.sizes)
    coordinates = _join_coordinates({bag: content.coordinates for bag, content in contents.items()}, remarks)
    tiles, kinds = {bag: own.tile for bag, own in contents.items()}, [own.annotation for own in contents.values()]
    annotations = pd.concat(kinds, ignore_index=True).to_frame(options.explain_by) if options.explain_by else None
    return ReadInstances(bags, present, inferred, coordinates, labels, None, annotations, tiles)


def _in_column_order(content: BagContent, feature_names: list[str] | None) -> BagContent:
    if not content.feature_names or not feature_names or content.feature_names == feature_names:
        return content
    columns = {name: column for column, name in enumerate(content.feature_names)}
    if unshared := sorted(columns.keys() ^ set(feature_names)):
        raise InputError(
            f"this file and those before it differ in having the columns {quoted(unshared, 50)}; to use the shared "
            f"ones, leave those out with {option('ignore')}"
        )
    order = [columns[name] for name in feature_names]
    return replace(content, instances=content.instances[:, order], feature_names=feature_names)


def _check_values(values: Array, statistics: dict[str, Array]) -> None:
    """Refuse an infinite or huge value, and a bag with no value at all."""
    if statistics["blanks"].sum() == values.size:
        raise InputError("every value is missing (NaN); write the file again, or move it out of the folder")
    if (statistics["lows"] < -LARGEST_VALUE).any() or (statistics["highs"] > LARGEST_VALUE).any():
        row, column = np.argwhere(np.abs(values, dtype=np.float64) > LARGEST_VALUE)[0]
        raise InputError(f"row {row + 1}, column {column + 1} is {values[row, column]:g}; {VALUE_LIMIT}")


def _as_bags(files: list[BagFile], loaded: list[Array], template: Template | None) -> Bags:
    """The `loaded` bags or, if there are none, bags that stay on disk. Refuses files of an unusual width."""
    width = template.width if template else mode(file.shape[1] for file in files)
    if odd := [file for file in files if file.shape[1] != width]:
        others = "the training bags have" if template else "most files have"
        raise InputError(
            f"{odd[0].path}: the file has {counted(odd[0].shape[1], 'feature')}, but {others} {width:,}. All must "
            f"have the same, and these differ: {quoted([file.path.name for file in odd], 5)}"
        )
    sizes, dtype = [file.shape[0] for file in files], np.result_type(*{file.dtype for file in files})
    if loaded:
        return Bags.from_sizes(np.concatenate(loaded, dtype=dtype), sizes)
    bags = BagList([replace(file, dtype=dtype) for file in files], sizes, width, dtype)
    bags.on_disk = True
    return bags


def _join_instance_labels(by_bag: list[pd.Series | None], sizes: Array) -> tuple[Array, list[str]] | None:
    """Each instance's position among the distinct labels, and those labels. A file without any has blanks."""
    if all(labels is None for labels in by_bag):
        return None
    parts = [pd.Series([""] * size) if labels is None else labels for labels, size in zip(by_bag, sizes, strict=True)]
    positions, texts = pd.concat(parts).factorize()
    return positions, list(texts)


def _join_coordinates(by_bag: dict[str, Array | None], remarks: Remarks) -> Array | None:
    """All the instances' coordinates, if every bag has them."""
    parts = [points for points in by_bag.values() if points is not None]
    if not parts:
        return None
    if lacking := [bag for bag, points in by_bag.items() if points is None or points.shape[1] != parts[0].shape[1]]:
        bags = tallied(lacking, "bag")
        remarks.warnings.append(f"Coordinates are not used, as they are missing from, or do not fit, {bags}.")
        return None
    remarks.reading["coordinates"] = f"{parts[0].shape[1]} for each instance"
    return np.concatenate(parts)


# What only several CSV files, seen together, can show


def options_from_first_files(paths: Iterable[Path], options: ReadOptions, cohort: Cohort) -> ReadOptions:
    """The options with which to read every file: perhaps with a header of numbers, and without columns that count."""
    sample = [path for path in islice(paths, _SAMPLED_FILES) if path.suffix.lower() in TEXT_ENDINGS]
    trained_names = cohort.parsed.template.names if cohort.parsed.template else None
    if options.header is None:
        headless = _readable_tables(sample, options.model_copy(update={"header": False}))
        if headless and (header := _shared_numeric_header(headless, trained_names)):
            options = options.model_copy(update={"header": True})
            cohort.remarks.notices.append(
                f"The files begin with the same row, {quoted(header, 4)}, so it is taken for the columns' names; "
                "--no-header (header in a config) makes it an instance."
            )
    if trained_names is None and (tables := _readable_tables(sample, options)):
        return _ignoring(options, _counter_columns(tables, options))
    return options


def _ignoring(options: ReadOptions, columns: Iterable[str]) -> ReadOptions:
    return options.model_copy(update={"ignore": [*options.ignore, *columns]})


def _readable_tables(paths: list[Path], options: ReadOptions) -> list[RawTable]:
    tables = []
    for path in paths:
        with suppress(InputError, OSError):  # the fault is reported when the file's turn comes
            tables.append(read_bag_table(path, options))
    return tables


def _shared_numeric_header(tables: list[RawTable], trained_names: list[str] | None) -> list[str] | None:
    """The first row, if it is mostly distinct numbers, such as wavelengths, and heads most of the files.

    A file with another first row is then refused for its names, so one slip does not turn every header into data.
    """
    texts = [[list(filter(None, map(str.strip, row))) for row in table.cells.iloc[:20].to_numpy()] for table in tables]
    starts = [tuple(tuple(map(as_number, row)) for row in rows) for rows in texts]  # each file's first rows
    first_rows = [start[0] for start in starts]
    [(first_row, count)] = Counter(first_rows).most_common(1)
    header = texts[first_rows.index(first_row)][0]
    values = [value for value in first_row if value is not None]
    if 2 * count <= len(tables) or 2 * len(values) <= len(first_row) or len(set(values)) < len(values):
        return None
    if trained_names and set(trained_names) <= set(header):
        return header
    files_differ = len({start for start in starts if start[0] == first_row}) > 1
    comes_again = any(first_row in start[1:] for start in starts)
    numbers_the_columns = values in ([*range(len(values))], [*range(1, len(values) + 1)])  # one file shows that alone
    return header if files_differ and not comes_again and not numbers_the_columns else None


def _counter_columns(tables: list[RawTable], options: ReadOptions) -> list[str]:
    """The names of the columns that number the instances, unless an option gives them a role."""
    header = tables[0].names or []
    tables = [table for table in tables if table.names == header]
    with_role = {name.casefold() for name in (*options.keep, *options.coordinates, options.instance_label_column or "")}
    counters = []
    for column, name in enumerate(header):
        first = as_number(tables[0].cells.iat[0, column])
        is_free = name and header.count(name) == 1 and with_role.isdisjoint([name.casefold(), str(column + 1)])
        if is_free and first is not None and first.is_integer() and _is_counter(tables, column, name):
            counters.append(name)
    return counters


def _is_counter(tables: list[RawTable], column: int, name: str) -> bool:
    """Whether the column is named as an id and no file repeats a value, or else it counts on from file to file."""
    by_file = [numbers(table, column, ".") for table in tables]
    values = np.concatenate(by_file)
    if not (values % 1 == 0).all() or any(len(np.unique(part)) < len(part) for part in by_file):
        return False
    if names.ID_WORDS.intersection(names.words(name)):
        return True
    steps = np.concatenate([np.diff(part) for part in by_file])
    all_differ = len(np.unique(values)) == len(values)
    return len(by_file) > 1 and len(steps) >= _FEWEST_STEPS and all_differ and bool((steps == 1).mean() >= 0.8)
