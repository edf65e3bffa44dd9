"""The table with a row for each bag, from a table of instances or a label table whose columns have their roles."""

from pathlib import Path

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.cells import as_value, meaning, natural, tidy
from milrun.core.dataset import TEST, TRAIN, Dataset
from milrun.core.errors import InputError
from milrun.core.table import BagTable
from milrun.data import splits, targets
from milrun.data.formats.registry import naming
from milrun.data.formats.table import Form, counted, listed
from milrun.data.groups import Groups
from milrun.data.inference.columns import PerBag, Rows
from milrun.data.inference.labels import of_other_classes
from milrun.data.inference.roles import Search
from milrun.data.options import Condition, option


class Cohort:
    """The chosen bags and their `table`. Messages call the source `name`.

    `parts` has the source's own bags, such as slides, and `rows` those of the table, which differ under `merge_by`.
    `whole` is the position of each part's bag.
    """

    def __init__(self, search: Search, name: object) -> None:
        self.search, self.roles, self.rows = search, search.roles, search.rows
        self.options, self.remarks = search.options, search.remarks
        self.trained = search.like.coding if search.like else None
        self._describe()
        with naming(name):
            self._skip_unlisted()
            for text, column in zip(self.options.where, search.named["where"], strict=True):
                self._choose(Condition.parse(text), self.rows.column(column, as_value))
            if targets.has_one_class_label(search):
                self._choose_classes()
            self.parts, self.whole = self.rows, np.arange(len(self.rows.ids))
            if search.named["merge_by"]:
                self._merge(self.rows.column(search.named["merge_by"][0]))
            self.targets = targets.read_targets(search, self.rows, self.parts)
            labelled = BagTable(self.rows.ids, self.targets.outcome, self.targets.labels)
            self.groups = groups = Groups(search, self.rows, self.parts, labelled)
            covariates = targets.read_covariates(search, self.rows)
            subgroups = targets.read_subgroups(search, self.rows)
        given = None if self.options.splits is None else self._splits(name)
        columns = groups.groups, None, given, covariates, subgroups, groups.patients
        self.table = BagTable(self.rows.ids, self.targets.outcome, self.targets.labels, *columns)
        self._tell_of_unlabelled()

    def name_of(self, column: int | None) -> str | None:
        """A column's name, if there is such a column and it has one."""
        return None if column is None else self.search.columns[column].name or None

    def _describe(self) -> None:
        table, roles, facts = self.search.extended, self.roles, self.remarks.reading
        form = self.search.table.declared.form
        facts["bag column"] = self.search.table.name(roles.bag)
        facts["label column"] = "none" if roles.label is None else table.name(roles.label)
        if form in (Form.MATRIX, Form.BAG_MATRICES):
            facts["bag column"] = facts["label column"] = "set by the layout"
        named = {field: list(map(table.name, columns)) for field, columns in self.search.named.items()}
        if len(several := named["label_column"]) > 1:
            facts["label column"] = ", ".join(several[:4]) + (f" and {len(several) - 4:,} more" if several[4:] else "")
        for field, meant in (("event_column", "event"), ("censored_column", "censored")):
            if named[field]:
                facts["label column"] += f" (time) and {named[field][0]} (1: {meant})"
        if named["subgroups"]:
            facts["subgroups"] = ", ".join(named["subgroups"])
        if not self.search.labeled:
            facts["label column"] = "not used"
        if form is Form.BAG_MATRICES:
            is_feature = roles.instance_label is None
            facts["last column"] = "a feature: its values are not labels" if is_feature else "instance labels"
        elif roles.instance_label is not None:
            facts["instance label column"] = table.name(roles.instance_label)
        if roles.coordinates:
            facts["coordinates"] = ", ".join(map(table.name, roles.coordinates))

    def _leave_out(self, rows: Array, why: str) -> list[str]:
        """Leave out some rows. Returns the ids of the bags that then have none."""
        before, self.rows = self.rows.ids, self.rows.only(~rows)
        self.remarks.flow[f"Left out: {why}"] = len(before) - len(self.rows.ids)
        remaining = set(self.rows.ids)
        return [bag for bag in before if bag not in remaining]

    def _is_unlisted(self) -> Array:
        return np.asarray(pd.Index(self.search.rows.ids).isin(self.search.unlisted)[self.search.rows.owner])

    def _skip_unlisted(self) -> None:
        needs_labels = self.search.labeled and not targets.has_one_class_label(self.search)
        by_default = "skip" if self.options.where or self.search.named["merge_by"] or needs_labels else "unlabeled"
        if self.search.unlisted and (self.options.unlisted or by_default) == "skip":
            gone = self._leave_out(self._is_unlisted(), "files that no table lists")
            self.remarks.notices.append(
                f"Left out, as no label table lists them: {counted(len(gone), 'file')}, {listed(gone, 3)}."
            )

    def _choose(self, condition: Condition, column: PerBag) -> None:
        """Leave out the bags that fail a condition. A label table may also have rows that fail for a bag that stays."""
        codes, texts = column.coded()
        if not self.search.is_label_table:
            column.agreed(f"{option('where')} chooses whole bags")
        codes = np.where(codes >= 0, codes, self.rows.reduce(codes)[0][self.rows.owner])
        values = [*map(as_value, texts), None]
        is_one_value = tidy(condition.values).casefold() in [tidy(text).casefold() for text in texts]
        wanted = [condition.values] if is_one_value else condition.values.split(",")
        listed_values = set(map(as_value, wanted))
        passes = np.array([value in listed_values for value in values])[codes] == (condition.operator == "=")
        passes |= (codes < 0) & self._is_unlisted()  # these are still here only because they were asked for
        written = "".join(condition)
        found = f"column {column} has {listed(sorted(texts, key=natural)) or 'only blanks'}"
        if not (passes & (self.rows.owner >= 0) & ~self._is_unlisted()).any():
            raise InputError(f"{option('where')} {written!r} leaves no bag: {found}")
        if absent := [text.strip() for text in wanted if as_value(text) not in values]:
            self.remarks.warnings.append(f"No bag has {listed(absent)}, which {written!r} lists: {found}.")
        count = len(self.rows.ids)
        self._leave_out(~passes, f"by the condition {written}")
        self.remarks.notices.append(f"The condition {written!r} keeps {len(self.rows.ids):,} of {count:,} bags.")

    def _merge(self, column: PerBag) -> None:
        """Make one bag of those that share a value. The parts are put in the order of their bags."""
        values = column.agreed(f"{option('merge_by')} needs one value for each")
        if not any(values):
            raise InputError(f"{option('merge_by')} names column {column}, which is blank for every bag")
        if alone := [part for part, value in zip(self.parts.ids, values, strict=True) if not value]:
            self.remarks.warnings.append(
                f"Column {column} is blank for {counted(len(alone), 'bag')}, left unmerged: {listed(alone, 5)}."
            )
        taken = set(values)
        own = [f"(bag {part})" if part in taken else part for part in self.parts.ids]
        whole, ids = pd.factorize(np.where(np.array(values) != "", values, own).astype(object))
        order, table, owner = np.argsort(whole, kind="stable"), self.parts.table, self.parts.owner
        self.rows = Rows(table, np.append(whole, -1)[owner], list(ids))
        self.parts = Rows(table, np.append(np.argsort(order), -1)[owner], [self.parts.ids[part] for part in order])
        self.whole = whole[order]
        self.remarks.reading["merged by"] = table.name(column.number)
        self.remarks.flow[f"Bags before merging by {table.name(column.number)}"] = len(whole)
        self.remarks.notices.append(f"Column {column} merges the {counted(len(whole), 'bag')} into {len(ids):,}.")

    def _choose_classes(self) -> None:
        """Leave out the bags of other classes than the chosen ones."""
        column = None if self.roles.label is None else self.rows.column(self.roles.label, meaning)
        if column is None or not column.meanings:
            if self.options.classes and not self.trained:
                raise InputError(f"{option('classes')} is given, but no bag has a label")
            return
        others = of_other_classes(column, self.options, self.trained)
        if not others.any():
            return
        codes, texts = column.coded()
        _, strays = self.rows.reduce(np.where(codes >= 0, others, -1))
        if len(strays) and self.search.is_label_table:
            raise InputError(f"{column.conflict(strays)}; a bag has one label, so correct or delete one")
        left_out = self.rows.count(others) > 0
        if left_out.all():
            chosen = self.options.classes or (self.trained.classes if self.trained else ())
            raise InputError(f"no bag is of the classes {listed(list(chosen))} alone, by column {column}")
        self._leave_out(left_out[self.rows.owner], "other classes")
        self.remarks.notices.append(
            f"Left out, as not of the chosen classes: {counted(left_out.sum(), 'bag')} of "
            f"{listed([texts[code] for code in np.unique(codes[others])])}."
        )

    def _tell_of_unlabelled(self) -> None:
        unlabelled = [self.rows.ids[bag] for bag in np.flatnonzero(~self.table.known)]
        is_usual = self.targets.classes is not None and not self.search.is_label_table
        if unlabelled and self.roles.label is not None and not is_usual:
            is_file = self.search.is_label_table and not self.search.named["merge_by"]
            count = counted(len(unlabelled), "file" if is_file else "bag")
            self.remarks.notices.append(f"Unlabelled, with no label in the table: {count}, {listed(unlabelled, 5)}.")

    def _splits(self, table_name: object) -> Array:
        """The given splits, from a column, a file or a folder. New bags need only their test part."""
        table, given = self.search.extended, self.options.splits or ""
        needed = [TRAIN, TEST] if self.search.like is None else [TEST]
        if self.roles.split is not None:
            column, name = self.rows.column(self.roles.split), table.name(self.roles.split)
            self.remarks.reading["splits column"] = name
            with naming(table_name):
                parts = column.agreed("a bag cannot be in two parts of one split")
                found = splits.from_values(parts, column.sample, name, self.remarks)
                return splits.checked(found, self.rows.ids, f"column {column}", needed, self.remarks)
        path = self.search.request.base / Path(given).expanduser()
        if not given or not path.exists():
            columns = f"one of the columns ({listed(table.names, 12)})" if table.names else "a column's number"
            raise InputError(f"{option('splits')} is {given!r}, which is not {columns}, and {path} does not exist")
        self.remarks.reading["splits path"] = str(path.resolve())
        found = splits.SplitFiles(self.search, self.rows).read(path)
        # This is stored with a run, so it must not vary by machine as the whole path does.
        origin = f"the {'folder' if path.is_dir() else 'file'} {path.resolve().name!r}"
        return splits.checked(found, self.rows.ids, origin, needed, self.remarks)


def what_was_read(dataset: Dataset) -> str | None:
    """A sentence on which columns gave the ids, the target and the groups. None if the dataset came from no file."""
    facts = dataset.reading
    if "bag column" not in facts:
        return None
    said = [f"ids from {facts['bag column']}"]
    if "merged by" in facts:
        said[0] += f", merged by {facts['merged by']}"
    if dataset.table.known.any():
        said.append(f"target from {facts['label column']}")
    said.append(f"groups from {facts['group column']}" if "group column" in facts else "no groups")
    if "covariates" in facts:
        said.append(f"covariates from {facts['covariates']}")
    if "joined on" in facts:
        said.append(f"tables joined on {facts['joined on']}")
    if "matched files" in facts:
        said.append(f"{facts['matched files']} files matched")
    return f"Read: {'; '.join(said)}.".replace("from set by the layout", "as the layout sets")
