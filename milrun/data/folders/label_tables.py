"""A folder's label tables, matched to its files by their ids or by a part of them."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.cells import as_number
from milrun.core.errors import InputError
from milrun.data.folders import joins
from milrun.data.formats.registry import naming, read_table
from milrun.data.formats.table import Declared, Table, counted, listed
from milrun.data.inference import names
from milrun.data.inference.columns import Column, columns_matching, columns_meant, given, is_match
from milrun.data.inference.ids import IdLookup, by_matching, id_parts
from milrun.data.inference.roles import Request
from milrun.data.options import NEVER_GUESSED, SURVIVAL, ReadOptions, names_in, option

_LOOKED_AT = 50  # a later column counts only if it has a usual name, or an option names it


def label_table(paths: list[Path], root: Path, files: dict[str, str], request: Request) -> tuple[Table, list[str]]:
    """One table with a row or more for each file, and the files that the tables at `paths` do not list.

    Its rows are in the files' order, its bag column has their own ids, and it has the columns of `id_pattern`.
    """
    options, remarks, ids = request.options, request.remarks, list(files)
    parts = {}
    if options.id_pattern is not None:
        with naming(request.source):
            parts = id_parts(ids, options.id_pattern, request.insists_on("id_pattern"), remarks)
    cells = pd.DataFrame(dict(enumerate([ids, *parts.values()])), index=["none"] * len(ids))
    cohort = Table(cells, ["file name", *parts], Declared(bag=0))
    if not paths:
        return cohort, []

    start = root.as_posix()
    lookup = IdLookup([f"{start}/{bag}.{file.rpartition('.')[2]}" for bag, file in files.items()])
    tables = {str(path): _read(path, request, lookup, list(parts), len(paths) > 1) for path in paths}
    remarks.flow["Rows in the label tables"] = sum(len(table.cells) for table in tables.values())
    is_listed = pd.Series(False, index=ids)
    for name, table in joins.joined(tables, lookup, bool(parts), remarks).items():
        with naming(name):
            cohort, has_row = _attached(table, cohort, ids, lookup, list(parts), request)
        is_listed[cohort.cells[cohort.declared.bag][has_row]] = True
    remarks.reading["matched files"] = f"{is_listed.sum():,} of {len(ids):,}"
    return cohort, list(is_listed.index[~is_listed])


def _read(path: Path, request: Request, lookup: IdLookup, parts: list[str], is_one_of_several: bool) -> Table:
    """The table as text. Of a wide one, only the columns that can have a role."""
    options, like = request.options, request.like
    fields = ("bag_column", "label_column", "group_column", "splits", *NEVER_GUESSED)
    wanted = [*(name for field in fields for name in names_in(options, field)), *parts]
    if like:
        wanted += filter(None, [like.label_name, like.group_name, *chain(*like.study.columns.values())])
    patterns = [part.strip() for text in names_in(options, "label_column") for part in text.split(",")]
    expected = names.label_table(wanted)
    with naming(path):
        saved_as = ReadOptions(encoding=options.encoding, sheet=options.sheet, header=options.header)
        _, table = read_table(path, saved_as, expected)
        header, start = table.names, 0
        if not header and len(table.cells) > 1 and options.header is not False:
            # With no usual name to go by, a header is a first row that names no file and whose words never come again.
            columns = [Column(table, number).texts() for number in range(table.width)]
            if options.header or not any(lookup.knows(first) or first in rest for first, *rest in columns):
                header, start = [cells[0] for cells in columns], 1
        if is_one_of_several and not header:
            raise InputError("the table has no column names, by which to join it to the others")
    used = list(range(table.width))
    if header and not any(name.isdecimal() for name in wanted):
        named = [expected.is_name(name) or any(is_match(name, text) for text in patterns) for name in header]
        first_row = list(map(str, table.cells.iloc[start].tolist()))
        used = [at for at in used if at < _LOOKED_AT or named[at] or _may_have_role(header[at], first_row[at], lookup)]
    cells = {at: pd.arrays.ArrowExtensionArray(table.text(at)) for at in used}
    places = [f"{row} of {path.name}" for row in table.cells.index] if is_one_of_several else table.cells.index
    header = [header[at] for at in used] if header else None
    return Table(pd.DataFrame(cells, index=places).iloc[start:], header, usual_decimal=table.usual_decimal)


def _may_have_role(name: str, first_cell: str, lookup: IdLookup) -> bool:
    plain = names.plain(name)
    if plain in names.ANY_ID or plain in names.ANY_LABEL or names.is_site_name(name) or names.is_split_name(name):
        return True
    return not names.ID_WORDS.isdisjoint(names.words(name)) or (
        as_number(first_cell) is None and lookup.knows(first_cell)
    )


def _attached(
    table: Table, cohort: Table, ids: list[str], lookup: IdLookup, parts: list[str], request: Request
) -> tuple[Table, Array]:
    """The table's columns beside the cohort's rows, and which of those rows it has a row for."""
    remarks, own_ids = request.remarks, cohort.declared.bag or 0
    shared = joins.shared_columns(table, cohort)
    same = {ours: theirs for ours, theirs in shared.items() if cohort.name(ours) in parts}
    candidates = _id_candidates(table, request, set(same.values()))
    if bag := by_matching(candidates, lookup, f"choose with {option('bag_column')}"):
        texts = bag.texts()
        theirs, ours = lookup.find(texts), pd.Index(ids).get_indexer(cohort.cells[own_ids])
        same[own_ids] = bag.number
    else:
        # A column that has nothing in common with the part of the ids of its name means something else.
        on = {a: b for a, b in same.items() if np.isin(*joins.row_keys(table, cohort, {a: b}, lookup)).any()}
        if not on or (request.options.bag_column and candidates and request.insists_on("bag_column")):
            raise InputError(_why_no_file(table, candidates, lookup, cohort, same))
        theirs, ours = joins.row_keys(table, cohort, on, lookup)
        texts = Column(table, next(iter(on.values()))).texts()
        joins.tell_of_join(list(map(cohort.name, on)), remarks)
    if not (has_file := np.isin(theirs, ours)).all():
        strangers = [texts[row] or f"row {table.cells.index[row]}" for row in np.flatnonzero(~has_file)]
        remarks.flow["Rows without a file"] = remarks.flow.get("Rows without a file", 0) + len(strangers)
        remarks.warnings.append(
            f"Left out, with no file: {counted(len(strangers), 'row')} of labels, "
            f"{listed(list(dict.fromkeys(strangers)), 5)}."
        )
    table_rows, cohort_rows = joins.paired_rows(theirs, ours, "right")
    # Two tables may have a column in common. Where they disagree it stands twice, and cannot be used.
    others = {ours: theirs for ours, theirs in shared.items() if ours != own_ids}
    same |= joins.agreeing(table, table_rows, cohort, cohort_rows, others, lookup)
    found = joins.beside(table, table_rows, cohort, cohort_rows, same)
    position = same.get(own_ids, table.width + sum(number not in same for number in range(own_ids)))
    return replace(found, declared=Declared(bag=position)), table_rows >= 0


def _id_candidates(table: Table, request: Request, of_pattern: set[int]) -> list[Column]:
    """The columns that may name the files. One that holds a part of the ids, or the labels, does not."""
    options = request.options
    if options.bag_column is not None:
        # With a pattern, the option may be meant for another of the tables.
        if columns_meant(table, options.bag_column) or (request.insists_on("bag_column") and not of_pattern):
            return [Column(table, number) for number in given(table, options.bag_column, "bag_column")]
        if of_pattern:
            return []
    wanted = [name for field in ("label_column", *SURVIVAL, "covariates") for name in names_in(options, field)]
    if request.like:
        wanted += filter(None, [request.like.label_name])
    labels = [column for name in wanted for column in columns_matching(table, name)]
    columns = [Column(table, number) for number in sorted(set(range(table.width)) - {*labels, *of_pattern})]
    if of_pattern:  # numbers would match numbered files by accident, where the table is meant to join on the pattern
        columns = [c for c in columns if c.plain in names.FILES or not any(map(as_number, c.sample))]
    return [column for column in columns if labels or column.plain not in names.ANY_LABEL]


def _why_no_file(table: Table, candidates: list[Column], lookup: IdLookup, cohort: Table, same: dict[int, int]) -> str:
    if same:
        ours, theirs = next(iter(same.items()))
        return (
            f"column {Column(table, theirs)} has {listed(Column(table, theirs).sample, 2)}, but "
            f"{option('id_pattern')} finds {listed(Column(cohort, ours).sample, 2)} in the files' names"
        )
    files = ["/".join(Path(key).parts[-3:]) for key in lookup.keys[:2]]
    if not any("/" in column.sample[0].replace("\\", "/") for column in candidates):
        files = [Path(key).name for key in lookup.keys[:2]]
    return (
        f"nothing in it names a file of the folder: its first row has {listed([c.sample[0] for c in candidates], 4)}, "
        f"and the files are such as {listed(files)}. If a column is a part of the files' names, such as the patient, "
        f"give that part the column's name with {option('id_pattern')}"
    )
