"""Chooses and merges the bags of a table whose columns have their roles, and makes their `BagTable`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.cells import as_value, natural
from milrun.core.dataset import TEST, TRAIN, Dataset
from milrun.core.errors import InputError, counted, located, quoted, tallied
from milrun.core.table import BagTable
from milrun.data import splits
from milrun.data.formats.table import Form
from milrun.data.groups import Groups
from milrun.data.inference.columns import BagColumn, BagRows, passing
from milrun.data.inference.labels import NO_CODING, LabelColumn
from milrun.data.inference.roles import ParsedTable, Template
from milrun.data.options import SURVIVAL, Condition, option
from milrun.data.targets import (
    TargetReader,
    covariates_as_trained,
    has_one_class_label,
    infer_covariates,
    read_subgroups,
)

_BY_LAYOUT = "set by the layout"
_CLAUSES = {"covariates": "covariates from {}", "joined on": "tables joined on {}", "matched files": "{} files matched"}


class Cohort:
    """The chosen bags and their `table`.

    `rows` has the table's rows by these bags. Under `merge_by`, `unmerged_rows` has them by the source's own bags,
    such as slides, and `merged_bag_of` has the position in `table` of each of those.
    """

    def __init__(self, parsed: ParsedTable) -> None:
        self.parsed = parsed
        self.roles, self.rows, self.options, self.remarks = parsed.roles, parsed.rows, parsed.options, parsed.remarks
        self.has_one_class_label = has_one_class_label(parsed)
        self.splits_path: str | None = None
        self.instance_conditions: list[str] = []
        # Which rows stand for a file that no label table lists.
        self._is_unlisted = pd.Index(self.rows.ids).isin(parsed.unlisted)[self.rows.owner]
        self._describe_columns()
        with located(parsed.name):
            self._skip_unlisted()
            for text, column in zip(self.options.where, parsed.named["where"], strict=True):
                self._choose(Condition.parse(text), self.rows.column(column, as_value))
            if self.has_one_class_label:
                self._choose_classes()
            self.unmerged_rows, self.merged_bag_of = self.rows, np.arange(len(self.rows.ids))
            if parsed.named["merge_by"]:
                self._merge(self.rows.column(parsed.named["merge_by"][0]))
            self.table = self._bag_table()
        if self.options.splits is not None:
            self.table = replace(self.table, splits=self._splits(self.options.splits))
        self._report_unlabelled()

    def _bag_table(self) -> BagTable:
        """The bags' targets, groups, covariates and subgroups: inferred, or read as in training."""
        parsed, rows, template = self.parsed, self.rows, self.parsed.template
        self.targets = TargetReader(parsed, rows, self.unmerged_rows).read()
        table = BagTable(rows.ids, self.targets.outcome, self.targets.labels)
        self.groups = groups = Groups(parsed, rows, self.unmerged_rows, table)
        if groups.name:
            self.remarks.reading["group column"] = groups.name
        covariates = covariates_as_trained(parsed, rows, template) if template else infer_covariates(parsed, rows)
        table = replace(table, groups=groups.groups, patients=groups.patients)
        return replace(table, covariates=covariates, subgroups=read_subgroups(parsed, rows))

    def completed(self, template: Template) -> Template:
        """The `template` of the training bags' features, with what their table showed."""
        columns, label, group = self.parsed.columns, self.roles.label, self.roles.group
        named = {field: self.parsed.named[field] for field in (*SURVIVAL, "covariates", "subgroups")}
        study = {field: [columns[at].name or str(at + 1) for at in named[field]] for field in named if named[field]}
        if len(self.parsed.named["label_column"]) > 1:
            study["label_column"] = [target.name for target, _, _ in self.table.outcome.targets(self.table.labels)]
        texts = {} if self.table.covariates is None else self.table.covariates.select_dtypes(object)
        return replace(
            template,
            coding=self.targets.coding or NO_CODING,
            label_column=None if label is None else columns[label].name or None,
            group_column=None if group is None else columns[group].name or None,
            study=study,
            targets=self.targets.codings,
            covariate_categories={name: sorted(texts[name].dropna().unique()) for name in texts},
            instance_conditions=self.instance_conditions,
            patient_pattern=self.groups.pattern,
        )

    def _describe_columns(self) -> None:
        """Note which column has which role, for `milrun inspect`."""
        table, roles, facts = self.parsed.extended, self.roles, self.remarks.reading
        form = self.parsed.table.declared.form
        facts["bag column"] = self.parsed.table.name(roles.bag)
        facts["label column"] = "none" if roles.label is None else table.name(roles.label)
        if form in (Form.MATRIX, Form.BAG_MATRICES):
            facts["bag column"] = facts["label column"] = _BY_LAYOUT
        named = {field: list(map(table.name, columns)) for field, columns in self.parsed.named.items()}
        if len(several := named["label_column"]) > 1:
            facts["label column"] = ", ".join(several[:4]) + (f" and {len(several) - 4:,} more" if several[4:] else "")
        if named["time_column"]:
            facts["label column"] = " or ".join(named["time_column"])  # `TargetReader` adds what marks an event
        if named["subgroups"]:
            facts["subgroups"] = ", ".join(named["subgroups"])
        if not self.parsed.labeled:
            facts["label column"] = "not used"
        if form is Form.BAG_MATRICES:
            is_feature = roles.instance_label is None
            facts["last column"] = "a feature: its values are not labels" if is_feature else "instance labels"
        elif roles.instance_label is not None:
            facts["instance label column"] = table.name(roles.instance_label)
        if roles.coordinates:
            facts["coordinates"] = ", ".join(map(table.name, roles.coordinates))

    def _leave_out(self, rows: Array, why: str) -> None:
        """Leave out some rows, and the bags that then have none."""
        before, self.rows = self.rows.ids, self.rows.subset(~rows)
        self.remarks.flow[f"Left out: {why}"] = len(before) - len(self.rows.ids)

    def _skip_unlisted(self) -> None:
        """Leave out the files that no label table lists, unless they can serve as unlabelled bags."""
        needs_labels = self.parsed.labeled and not self.has_one_class_label
        by_default = "skip" if self.options.where or self.parsed.named["merge_by"] or needs_labels else "unlabeled"
        if (unlisted := self.parsed.unlisted) and (self.options.unlisted or by_default) == "skip":
            self._leave_out(self._is_unlisted, "files that no table lists")
            self.remarks.notices.append(f"Left out, as no label table lists them: {tallied(unlisted, 'file', 3)}.")

    def _choose(self, condition: Condition, column: BagColumn) -> None:
        """Leave out the bags that fail a condition, or the instances if they differ in it. Rows of labels may too."""
        codes, texts = column.factorize()
        written, is_of_cells = "".join(condition), self.parsed.table.declared.features is not None
        varies = not column.is_constant if is_of_cells else column.mostly_varies
        if is_of_instances := varies and not self.parsed.is_label_table:
            self.instance_conditions.append(written)
        else:
            if not self.parsed.is_label_table:
                column.bag_values(f"{option('where')} chooses whole bags by such a column")
            codes = np.where(codes >= 0, codes, self.rows.first_codes(codes)[0][self.rows.owner])
        passes, absent = passing(condition, texts)
        passes = passes[codes]
        passes |= (codes < 0) & self._is_unlisted  # these are still here only because they were asked for
        contents = f"column {column} has {quoted(sorted(texts, key=natural)) or 'only blanks'}"
        if not (passes & (self.rows.owner >= 0) & ~self._is_unlisted).any():
            raise InputError(f"{option('where')} {written!r} leaves no bag: {contents}")
        if absent:
            self.remarks.warnings.append(f"No bag has {quoted(absent)}, which {written!r} lists: {contents}.")
        count = len(self.rows.ids)
        self._leave_out(~passes, f"by the condition {written}")
        share = f"{(self.rows.owner >= 0).sum():,} of {len(passes):,} instances, in " * is_of_instances
        self.remarks.notices.append(f"The condition {written!r} keeps {share}{len(self.rows.ids):,} of {count:,} bags.")

    def _merge(self, column: BagColumn) -> None:
        """Make one bag of those that share a value. The parts are put in the order of their bags."""
        parts, values = self.rows, column.bag_values(f"{option('merge_by')} needs one value for each")
        if not any(values):
            raise InputError(f"{option('merge_by')} names column {column}, which is blank for every bag")
        if alone := [part for part, value in zip(parts.ids, values, strict=True) if not value]:
            self.remarks.warnings.append(f"Left unmerged, as column {column} is blank for {tallied(alone, 'bag')}.")
        taken = set(values)
        unmerged_ids = [f"(bag {part})" if part in taken else part for part in parts.ids]
        merged_bag_of, ids = pd.factorize(np.where(np.array(values) != "", values, unmerged_ids).astype(object))
        order, table, owner = np.argsort(merged_bag_of, kind="stable"), parts.table, parts.owner
        # The -1 that is appended is what a row that was left out, with the owner -1, looks up.
        self.rows = BagRows(table, np.append(merged_bag_of, -1)[owner], list(ids))
        self.unmerged_rows = BagRows(table, np.append(np.argsort(order), -1)[owner], [parts.ids[at] for at in order])
        self.merged_bag_of = merged_bag_of[order]
        self.remarks.reading["merged by"] = table.name(column.number)
        self.remarks.flow[f"Bags before merging by {table.name(column.number)}"] = len(order)
        self.remarks.notices.append(f"Column {column} merges the {counted(len(order), 'bag')} into {len(ids):,}.")

    def _choose_classes(self) -> None:
        """Leave out the bags of other classes than those that the options, or else the training data, chose."""
        label, template = self.roles.label, self.parsed.template
        if label is None or not self.rows.column(label).as_labels:
            if self.options.classes and not template:
                raise InputError(f"{option('classes')} is given, but no bag has a label")
            return
        labels = LabelColumn(self.rows, label, self.options, self.remarks)
        trained = template.coding if template else NO_CODING
        others = labels.is_of_other_class(trained)
        if not others.any():
            return
        if self.parsed.is_label_table:
            _, conflicts = self.rows.first_codes(np.where(labels.row_codes >= 0, others, -1))
            labels.column.refuse_conflicts(conflicts, "a bag has one label, so correct or delete one")
        left_out = self.rows.count(others) > 0
        if left_out.all():
            chosen = self.options.classes or list(trained.classes)
            raise InputError(f"no bag is of the classes {quoted(chosen)} alone, by column {labels.column}")
        self._leave_out(left_out[self.rows.owner], "other classes")
        self.remarks.notices.append(
            f"Left out, as not of the chosen classes: {counted(left_out.sum(), 'bag')} of "
            f"{quoted([labels.texts[code] for code in np.unique(labels.row_codes[others])])}."
        )

    def _report_unlabelled(self) -> None:
        unlabelled = [self.rows.ids[bag] for bag in np.flatnonzero(~self.table.known)]
        is_usual = self.has_one_class_label and not self.parsed.is_label_table
        if unlabelled and self.roles.label is not None and not is_usual:
            thing = "file" if self.parsed.is_label_table and not self.parsed.named["merge_by"] else "bag"
            self.remarks.notices.append(f"Unlabelled, with no label in the table: {tallied(unlabelled, thing)}.")

    def _splits(self, given: str) -> Array:
        """The splits in the `given` column, file or folder. New bags need only their test part."""
        table, needed = self.parsed.extended, [TEST] if self.parsed.template else [TRAIN, TEST]
        if self.roles.split is not None:
            column, name = self.rows.column(self.roles.split), table.name(self.roles.split)
            self.remarks.reading["splits column"] = name
            with located(self.parsed.name):
                values = column.bag_values("a bag cannot be in two parts of one split")
                parts = splits.from_values(values, column.sample, name, self.remarks)
                return splits.checked(parts, self.rows.ids, f"column {column}", needed, self.remarks)
        path = self.parsed.request.base / Path(given).expanduser()
        if not given or not path.exists():
            columns = f"one of the columns ({quoted(table.names, 12)})" if table.names else "a column's number"
            raise InputError(f"{option('splits')} is {given!r}, which is not {columns}, and {path} does not exist")
        self.splits_path = self.remarks.reading["splits path"] = str(path.resolve())
        parts = splits.SplitFiles(self.parsed, self.rows).read(path)
        # This is stored with a run, so it must not vary by machine as the whole path does.
        origin = f"the {'folder' if path.is_dir() else 'file'} {path.resolve().name!r}"
        return splits.checked(parts, self.rows.ids, origin, needed, self.remarks)


def what_was_read(dataset: Dataset) -> str | None:
    """A sentence on which columns gave the ids, the target and the groups. None if the dataset came from no file."""
    if dataset.origin is None:
        return None
    facts = dataset.reading
    clauses = [f"ids from {facts['bag column']}"]
    if "merged by" in facts:
        clauses[0] += f", merged by {facts['merged by']}"
    if dataset.table.known.any():
        clauses.append(f"target from {facts['label column']}")
    clauses.append(f"groups from {dataset.origin.group_column}" if dataset.origin.group_column else "no groups")
    clauses += [clause.format(facts[fact]) for fact, clause in _CLAUSES.items() if fact in facts]
    return f"Read: {'; '.join(clauses)}.".replace(f"from {_BY_LAYOUT}", "as the layout sets")
