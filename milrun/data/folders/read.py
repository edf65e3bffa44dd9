"""Read a folder of bags in two steps: first its list of files and its label tables, and then the files themselves."""

import os
from dataclasses import replace
from pathlib import Path

from milrun.core.errors import InputError, located, quoted
from milrun.data.cohort import Cohort
from milrun.data.folders.instances import open_bags, options_from_first_files
from milrun.data.folders.label_tables import label_table
from milrun.data.folders.listing import TABLE_ENDINGS, list_bags
from milrun.data.formats.table import RawTable
from milrun.data.inference.columns import columns_meant, columns_named
from milrun.data.inference.roles import ParsedTable, ReadInstances, Request
from milrun.data.inference.rules import find_roles
from milrun.data.options import NEVER_GUESSED, OF_INSTANCES, Condition, ReadOptions, option

# The options that name columns of the bags' files and not of the label table, with their defaults.
_BAG_FILE_OPTIONS = {name: ReadOptions.model_fields[name].default for name in OF_INSTANCES}


def is_folder(source: object) -> bool:
    """Whether `source` is the path of a folder."""
    return isinstance(source, str | os.PathLike) and source != "" and Path(source).expanduser().is_dir()


class Folder:
    """A folder of bags. `parsed` has the roles of its label table's columns."""

    def __init__(self, request: Request) -> None:
        self.request, options, remarks = request, request.options, request.remarks
        tables = request.label_tables()
        paths = [table for table in tables.values() if isinstance(table, Path)]
        splits = [request.base / Path(options.splits).expanduser()] if options.splits else []
        with located(request.name):
            self.root = Path(str(request.source)).expanduser().resolve()
            self.files = list_bags(self.root, [*paths, *splits], remarks.notices)
            if request.template and request.labeled and not tables and options.id_pattern is None:
                raise InputError(f"a folder's labels are in a table; name it with {option('labels')}")
            if request.template and request.template.categories:
                raise InputError("the training bags have text columns, which only one table of all bags can have")
        endings = sorted({"." + file.rpartition(".")[2].lower() for file in self.files.values()})
        remarks.reading["layout"] = f"folder of {' and '.join(endings)} files"
        remarks.flow["Files in the folder"] = len(self.files)
        self.files_are_tables, self.files_are_h5ad = endings[0] in TABLE_ENDINGS, endings == [".h5ad"]
        self._refuse_idle_options(paths)

        not_for_labels = _BAG_FILE_OPTIONS | ({"header": None} if self.files_are_tables else {})
        request = replace(request, options=options.model_copy(update=not_for_labels))
        try:
            table, unlisted = label_table(tables, self.root, self.files, request)
        except InputError:
            needs_covariates = request.template and "covariates" in request.template.study
            if request.labeled or request.insists_on("labels") or needs_covariates:
                raise
            tables = {}  # they are the training bags', and need not list these
            table, unlisted = label_table(tables, self.root, self.files, request)
        table_name = " and ".join(tables) or request.name
        with located(table_name):
            # The bag column is now that of the files' own ids, which the table declares.
            self.instance_conditions = [text for text in options.where if self._is_of_instances(text, table)]
            where = [text for text in options.where if text not in self.instance_conditions]
            request = replace(request, options=request.options.model_copy(update={"bag_column": None, "where": where}))
            self.parsed = find_roles(ParsedTable(table, table_name, request, unlisted))
            self.parsed.accepted = options.keep
        remarks.reading["label tables"] = table_name if tables else "none"
        if not tables and request.template is None and self.parsed.roles.label is None:
            remarks.notices.append(f"No bag has a label, as no table was given with {option('labels')}.")

    def _is_of_instances(self, condition: str, labels: RawTable) -> bool:
        """Whether a condition is for the files' own columns. Of new bags, only if the model or the user says so."""
        template, column = self.request.template, Condition.parse(condition).column
        is_meant = not template or self.request.insists_on("where") or condition in template.instance_conditions
        return self.files_are_tables and is_meant and not columns_meant(labels, column)

    def _refuse_idle_options(self, tables: list[Path]) -> None:
        """Refuse each option that was given but can have no effect on this folder, and say why."""
        options, refuse = self.request.options, self.request.refuse_idle
        refuse("a folder's files are read by their endings", "layout")
        if not any(table.suffix.lower() in (".xlsx", ".xlsm") for table in [*tables, Path(options.splits or "")]):
            refuse("no label table is a workbook", "sheet")
        if self.files_are_tables and not self.files_are_h5ad:
            refuse("the files are tables, and hold no arrays", "array")
        if not self.files_are_tables:
            refuse("every column of an array is a feature", "ignore", "coordinates", "instance_label_column")
        if options.labels:
            return
        need_table = ["bag_column", "unlisted"]
        if options.id_pattern is None:
            need_table += ["label_column", "task", "group_column", *(set(NEVER_GUESSED) - {"where"})]
            need_table += [] if self.files_are_tables else ["where"]
            need_table += [] if self.request.template else ["positive_label", "classes"]  # which describe a model too
        if not self.files_are_tables:
            need_table += ["header", "decimal"] if options.splits else ["header", "decimal", "encoding"]
        refuse(f"there is no label table; name it with {option('labels')}", *need_table)

    def instances(self, cohort: Cohort) -> ReadInstances:
        """Open the files of the cohort's bags."""
        template, remarks, options = self.request.template, self.request.remarks, self.request.options
        files = {bag: self.root / self.files[bag] for bag in cohort.unmerged_rows.ids}
        keep = [name for name in options.keep if name != options.array and not columns_named(self.parsed.table, name)]
        if keep and not self.files_are_tables and not all(map(str.isdecimal, keep)):
            self.request.refuse_idle("it names no column of a label table, and an array's go by their numbers", "keep")
        cohort.instance_conditions = self.instance_conditions
        options = options.model_copy(update={"keep": keep, "where": self.instance_conditions})
        options = options_from_first_files(files.values(), options, cohort)
        remarks.notices += [f"The condition {text!r} chooses among each file's instances." for text in options.where]
        instances = open_bags(files, options, cohort)
        remarks.reading["precision"] = instances.bags.dtype.name
        if unused := instances.template.unused_columns:
            remarks.reading["ignored columns"] = ", ".join(unused)
            remarks.notices.append(f"The files' columns {quoted(unused)} are not features.")
        extra = [name for name in unused if template and name not in template.unused_columns]
        if extra and not self.files_are_h5ad:
            remarks.reading["extra columns"] = ", ".join(extra)
        return instances
