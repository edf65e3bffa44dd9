"""Read a folder's label tables, and match their rows to its files: by the files' ids, or by a part of them."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.cells import as_label, as_number, natural
from milrun.core.errors import InputError, counted, located, quoted
from milrun.data.folders import joins
from milrun.data.formats.arrays import ARRAY_ENDINGS, open_arrays
from milrun.data.formats.registry import read_table
from milrun.data.formats.source import Expected, check_shape
from milrun.data.formats.table import Declared, RawTable, numbered_from_1
from milrun.data.inference import names
from milrun.data.inference.columns import Column, columns_given, columns_matching, columns_meant, columns_of, is_match
from milrun.data.inference.ids import IdLookup, by_matching, id_parts, loosely
from milrun.data.inference.roles import Request
from milrun.data.options import NEVER_GUESSED, SURVIVAL, ReadOptions, id_fields, option

_COLUMNS_ALWAYS_READ = 50  # a later column is read only if it has a usual name, or an option names it


def label_table(
    sources: dict[str, Any], root: Path, files: dict[str, str], request: Request
) -> tuple[RawTable, list[str]]:
    """One table with a row or more for each file, and the ids of the files that the label tables `sources` do not list.

    `files` has each bag's path within `root`, by its id. The table's rows are in that order, its bag column has those
    ids, and it has a column for each group of `id_pattern`.
    """
    options, remarks, ids = request.options, request.remarks, list(files)
    with located(request.name):
        id_groups = id_parts(ids, options.id_pattern or "", request.insists_on("id_pattern"), remarks)
    cells = pd.DataFrame(dict(enumerate([ids, *id_groups.values()])), index=[joins.NO_ROW] * len(ids))
    file_table = RawTable(cells, ["file name", *id_groups], Declared(bag=0))
    if not sources:
        return file_table, []

    lookup = IdLookup([f"{root.as_posix()}/{bag}.{file.rpartition('.')[2]}" for bag, file in files.items()])
    tables = {name: _read_as_text(name, sources, request, lookup) for name in sources}
    remarks.flow["Rows in the label tables"] = sum(len(table.cells) for table in tables.values())
    is_listed, unmatched = pd.Series(False, index=ids), []
    for name, table in joins.join_tables(tables, lookup, bool(id_groups), remarks).items():
        with located(name):
            table = _with_a_row_for_each_file(table, lookup)
            file_table, has_row, without_file = _join_to_files(table, file_table, ids, lookup, request)
        unmatched += without_file
        is_listed[file_table.cells[file_table.declared.bag][has_row]] = True
    remarks.reading["matched files"] = f"{is_listed.sum():,} of {len(ids):,}"
    if unmatched:
        remarks.flow["Rows without a file"] = len(unmatched)
        # A table may cover more than the cohort. Ids may be misspelt if about as many files lack a row.
        (remarks.warnings if len(set(unmatched)) <= 3 * (~is_listed).sum() else remarks.notices).append(
            f"Left out, with no file: {counted(len(unmatched), 'row')} of labels, "
            f"{quoted(list(dict.fromkeys(unmatched)), 5)}."
        )
    return replace(file_table, has_labels_only=True), list(is_listed.index[~is_listed])


# Reading one table


def _read_as_text(name: str, sources: dict[str, Any], request: Request, lookup: IdLookup) -> RawTable:
    """One of the label tables as text. Of a wide one, only the columns that can have a role."""
    options, template, is_joined = request.options, request.template, len(sources) > 1
    wanted = request.column_names("bag_column", "label_column", "group_column", "splits", *NEVER_GUESSED)
    wanted += id_fields(options)
    if template:
        wanted += filter(None, [template.group_column, *chain(*template.study.values())])
    expected = names.expected_of_label_table(wanted)
    with located(name):
        table = read_label_table(sources[name], options, expected)
        if not table.names and len(table.cells) > 1 and options.header is not False:
            # With no usual name to go by, a header is a first row that names no file and whose words never come again.
            columns = [column.texts() for column in columns_of(table)]
            if options.header or not any(lookup.knows(first) or first in rest for first, *rest in columns):
                table = replace(table, cells=table.cells.iloc[1:], names=[texts[0] for texts in columns])
        if is_joined and not table.names:
            raise InputError("the table has no column names, by which to join it to the others")

    used, header = list(range(table.width)), table.names
    if header and not any(name.isdecimal() for name in wanted):  # leaving columns out would change their numbers
        patterns = request.column_names("label_column")
        is_wanted = [expected.is_name(name) or any(is_match(name, pattern) for pattern in patterns) for name in header]
        first_row = list(map(str, table.cells.iloc[0].tolist()))
        later = used[_COLUMNS_ALWAYS_READ:]
        later = [at for at in later if is_wanted[at] or _may_have_role(header[at], first_row[at], lookup)]
        used = used[:_COLUMNS_ALWAYS_READ] + later
        header = [header[column] for column in used]
    cells = {column: pd.arrays.ArrowExtensionArray(table.text(column)) for column in used}
    row_names = [f"{row} of {Path(name).name}" for row in table.cells.index] if is_joined else table.cells.index
    return RawTable(pd.DataFrame(cells, index=row_names), header, usual_decimal=table.usual_decimal)


def read_label_table(source: Any, options: ReadOptions, expected: Expected) -> RawTable:
    """The cells of a file, a folder of label files, or a DataFrame, whose index may have the bags' ids."""
    if isinstance(source, Path) and source.is_dir():
        return _read_label_files(source)
    if isinstance(source, pd.DataFrame) and source.index.names == [None] and source.index.dtype.kind == "O":
        source = source.rename_axis(options.bag_column or "bag")
    saved_as = ReadOptions(encoding=options.encoding, sheet=options.sheet, header=options.header)
    return read_table(source, saved_as, expected)[1]


def _may_have_role(name: str, first_cell: str, lookup: IdLookup) -> bool:
    plain = names.plain(name)
    if plain in names.ANY_ID or plain in names.ANY_LABEL or names.is_site_name(name) or names.is_split_name(name):
        return True
    names_a_file = as_number(first_cell) is None and lookup.knows(first_cell)
    return names_a_file or not names.ID_WORDS.isdisjoint(names.words(name))


def _read_label_files(folder: Path) -> RawTable:
    """A folder with a small array of labels for each bag, as torchmil keeps them, as a table with a row for each."""
    paths = [path for path in folder.glob("[!.]*") if path.suffix.lower() in ARRAY_ENDINGS]
    if not paths:
        raise InputError(f"this folder has no array files of labels ({', '.join(ARRAY_ENDINGS)}); name a table instead")
    rows: list[list[object]] = []
    for path in sorted(paths, key=lambda path: natural(path.name)):
        with located(path.name):
            labels = _read_label_file(path)
        if rows and len(labels) != len(rows[0]) - 1:
            raise InputError(
                f"{path.name} holds {counted(len(labels), 'value')}, but the files before it {len(rows[0]) - 1}; "
                "each must hold its bag's label, and not its instances' labels or features"
            )
        rows.append([path.stem, *labels])
    label_names = ["label"] if len(labels) == 1 else [f"label_{number + 1}" for number in range(len(labels))]
    return RawTable(numbered_from_1(rows), ["bag", *label_names])


def _read_label_file(path: Path) -> list[object]:
    with open_arrays(path) as arrays:
        keys = [key for key in arrays if key in ("labels", "label")] or list(arrays)
        if len(keys) != 1:
            raise InputError(f"the file holds {quoted(keys) or 'nothing'}, where one array of labels was expected")
        array = arrays[keys[0]]
        if array.dtype.kind not in "biufU" or not array.size or array.size != max(array.shape, default=1):
            raise InputError(f"the array has shape {array.shape} and type {array.dtype}, and so is not a label")
        check_shape(1, array.size)
        return list(array.read().ravel().tolist())


# Matching its rows to the files


def _with_a_row_for_each_file(table: RawTable, lookup: IdLookup) -> RawTable:
    """Where a cell lists several files, as "a.svs;b.svs" or "['a', 'b']", its row is repeated for each."""

    def listed(text: str) -> list[str]:
        parts = [] if lookup.knows(text) else re.split(r"[;,|\n]", text.removeprefix("c(").strip("[](){}"))
        parts = [part.strip(" '\"") for part in parts]
        is_decimal = len(parts) == 2 and as_number(text) is not None
        return parts if not is_decimal and any(map(lookup.knows, filter(None, parts))) else [text]

    columns = columns_of(table)
    for column in columns:
        is_of_files = column.plain in names.ANY_ID or not all(re.fullmatch(r"[\d\W]*", t) for t in column.sample)
        if is_of_files and any(listed(text) != [text] for text in column.sample if re.search(r"[;,|\n\[]", text)):
            cells, header = table.cells.astype(object), table.names
            cells[column.number] = list(map(listed, column.texts()))
            if header and not any(other.plain in names.INDIVIDUALS for other in columns):
                # The files of one row belong together.
                cells[table.width], header = [f"row {row}" for row in cells.index], [*header, "patient"]
            return replace(table, cells=cells.explode(column.number), names=header)
    return table


def _join_to_files(
    table: RawTable, file_table: RawTable, ids: list[str], lookup: IdLookup, request: Request
) -> tuple[RawTable, Array, list[str]]:
    """`file_table` after the label table's columns, which of its rows that table has, and the ids with no file."""
    remarks, id_column = request.remarks, file_table.declared.bag or 0
    shared = joins.shared_columns(table, file_table)
    merged = {column: shared[column] for column in shared if file_table.name(column) in id_fields(request.options)}
    candidates = _id_candidates(table, request, set(merged.values()))
    if bag_column := by_matching(candidates, lookup, f"choose with {option('bag_column')}"):
        key_texts = bag_column.texts()
        table_keys, file_keys = lookup.find(key_texts), pd.Index(ids).get_indexer(file_table.cells[id_column])
        merged[id_column] = bag_column.number
    else:
        # A column that has no value in common with the group of its name means something else.
        on = {
            in_files: in_table
            for in_files, in_table in merged.items()
            if np.isin(*joins.row_keys(table, file_table, {in_files: in_table}, lookup)).any()
        }
        if not on or (request.options.bag_column and candidates and request.insists_on("bag_column")):
            tried = [*(Column(table, number) for number in merged.values()), *candidates]
            first_row = [column.sample[0] for column in tried]
            raise InputError(
                f"nothing in it names a file of the folder: its first row has {quoted(first_row)}, and the first file, "
                f"{lookup.keys[0]}, goes by {quoted([str(cell) for cell in file_table.cells.iloc[0, id_column:]])}. "
                f"If a column has a part of the files' names, give that part its name with {option('id_pattern')}"
                f"{_example_pattern(table, ids)}"
            )
        key_texts = Column(table, next(iter(on.values()))).texts()
        table_keys, file_keys = joins.row_keys(table, file_table, on, lookup)
        remarks.add_to("joined on", *map(file_table.name, on))
    unmatched = np.flatnonzero(~np.isin(table_keys, file_keys))
    without_file = [key_texts[row] or f"row {table.cells.index[row]}" for row in unmatched]
    rows = joins.pair_rows(table_keys, file_keys, "right")
    # Two label tables may have a column in common. Where they disagree it stands twice, and cannot be used.
    shared.pop(id_column, None)
    merged |= joins.agreeing_columns(table, file_table, rows, shared, lookup)
    new_id_column = merged.get(id_column, table.width + sum(column not in merged for column in range(id_column)))
    joined = joins.side_by_side(table, file_table, rows, merged)
    return replace(joined, declared=Declared(bag=new_id_column)), rows.left >= 0, without_file


def _example_pattern(table: RawTable, ids: list[str]) -> str:
    """A pattern that joins the table to the files, if their names start with the values of one of its columns."""
    for column in columns_of(table):
        values = [text for text in column.sample if as_label(text) is not None]
        name = "_".join(names.words(column.name))
        if len(lengths := set(map(len, values))) == 1 and name.isidentifier() and (length := min(lengths)) > 1:
            starts = {loosely(bag[:length]) for bag in ids}
            if len(starts.intersection(map(loosely, values))) > 1:
                return f", as in '^(?P<{name}>.{{{length}}})'"
    return ", as (?P<case_id>P[0-9]+) does for a column case_id or case.id"


def _id_candidates(table: RawTable, request: Request, group_columns: set[int]) -> list[Column]:
    """The columns that may name the files. The labels may not, nor `group_columns`, which hold parts of the ids."""
    options = request.options
    if options.bag_column is not None:
        # With `id_pattern`, the option may be meant for another of the tables.
        meant = set(columns_meant(table, options.bag_column)) - group_columns
        if meant or (request.insists_on("bag_column") and not group_columns):
            return [Column(table, number) for number in columns_given(table, options.bag_column, "bag_column")]
        if group_columns:
            return []
    wanted = request.column_names("label_column", *SURVIVAL, "covariates")
    labels = [column for name in wanted for column in columns_matching(table, name)]
    columns = [Column(table, number) for number in sorted(set(range(table.width)) - {*labels, *group_columns})]
    if group_columns:  # the table is meant to join on these, and numbers would match numbered files by accident
        columns = [c for c in columns if c.plain in names.FILES or not any(map(as_number, c.sample))]
    return [column for column in columns if labels or column.plain not in names.ANY_LABEL]
