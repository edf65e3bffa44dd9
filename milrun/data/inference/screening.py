"""Finds the columns that would pass for features, but hold ids, row numbers, folds or a copy of the label.

Only the few columns that a sample of rows makes suspect are read in full.
"""

from itertools import compress

import numpy as np
import pandas as pd
import scipy

from milrun.core.bags import Array
from milrun.core.cells import as_label
from milrun.core.dataset import TRAIN
from milrun.core.labels import usual_pair
from milrun.data.inference import names
from milrun.data.inference.columns import BagColumn, BagRows, Column
from milrun.data.inference.features import numbers

ROW_NUMBERS = "it numbers the rows"
SAVED_INDEX = "it is a saved index"
IDS = "it holds ids"
LABELS = "it is named as a label"
SPLITS = "it holds folds or the parts of a split"
LABEL_COPY = "it is a copy of the label"

_SAMPLED_BAGS = 24
_MOST_CLASSES = 62  # a bag's labels are the bits of one integer
_MOST_ROW_FOLDS = 20
_ODDS = 50  # against any column of a file matching its labels by chance
_FEWEST_IN_ORDER, _FEWEST_SHUFFLED = 10, 30  # fewer numbers than these can count up by chance


class Screen:
    """Judges some `columns` of a table, given each row's bag and the label column.

    `suspects` are those that their names, or their values in a sample of rows, make worth a `verdict`.
    """

    def __init__(self, rows: BagRows, columns: list[Column], label: int | None) -> None:
        self.rows, self.columns, self.owner = rows, columns, rows.owner
        self.first_rows = rows.first_rows(rows.owner >= 0)
        self.labelings = [] if label is None else self._labelings(label)
        by_names = [column.has_id_name or column.is_site or names.is_split_name(column.name) for column in columns]
        is_suspect = np.logical_or(by_names, self._suspect_by_values())
        self.suspects = [rows.column(column.number) for column in compress(columns, is_suspect)]

    def _labelings(self, label: int) -> list[tuple[Array, Array]]:
        """The class of each row (-1 for none), and the rows that are independent: by bag, and by instance."""
        classes, _ = self.rows.column(label, as_label).factorize()
        if classes.max() >= _MOST_CLASSES:
            return []
        class_bits = np.zeros(len(self.first_rows), dtype=np.int64)
        np.bitwise_or.at(class_bits, self.owner[classes >= 0], 1 << classes[classes >= 0])
        # Where one class is labelled, learning sets it against the unlabelled bags.
        by_bag = np.where((class_bits > 0) | (classes.max() == 0), pd.factorize(class_bits)[0], -1)[self.owner]
        labelings = [(by_bag, self.first_rows)]
        if (class_bits & (class_bits - 1)).any():  # some bag has rows of two classes
            labelings.append((classes, np.arange(len(classes))))
        return labelings

    def _suspect_by_values(self) -> Array:
        """Which columns, in the first and last rows of a few bags, follow the bags or the labels, or count rows."""
        last_rows = np.zeros_like(self.first_rows)
        np.maximum.at(last_rows, self.owner, np.arange(len(self.owner)))
        bags = np.linspace(0, len(last_rows) - 1, _SAMPLED_BAGS).astype(np.int64)
        of_each_class = [_first_of_each(classes)[:_MOST_CLASSES] for classes, _ in self.labelings]
        rows = np.unique(np.concatenate([self.first_rows[bags], last_rows[bags], *of_each_class]))
        cells = self.rows.table.cells.iloc[rows].to_numpy(dtype=object)[:, [column.number for column in self.columns]]
        spellings, texts = pd.factorize(np.array([str(cell) for cell in cells.ravel()], dtype=object))
        values = [as_label(text) for text in texts]
        sample = pd.factorize(np.array(values, dtype=object))[0][spellings].reshape(cells.shape)
        as_floats = np.array([value if isinstance(value, float) else 0.0 for value in values])
        amounts = np.nan_to_num(as_floats)[spellings].reshape(cells.shape)
        is_id_like = (amounts % 1 == 0).all(axis=0)
        large_bags = bags[last_rows[bags] > self.first_rows[bags]]
        first = amounts[np.searchsorted(rows, self.first_rows[large_bags])]
        last = amounts[np.searchsorted(rows, last_rows[large_bags])]
        runs_one_way = (first < last).all(axis=0) | (first > last).all(axis=0)
        distinct = 1 + (np.diff(np.sort(sample, axis=0), axis=0) != 0).sum(axis=0)
        suspect = is_id_like & (_is_determined_by(sample, self.owner[rows]) | runs_one_way | (distinct == len(rows)))
        for classes, _ in self.labelings:
            suspect |= _is_determined_by(sample, classes[rows])
        return np.asarray(suspect & (distinct > 1))

    def verdict(self, column: BagColumn) -> str | None:
        """Why the column is not a feature; None if it is one."""
        if holds_splits(column):
            return SPLITS
        if self._copies_label(column):
            return LABEL_COPY
        if not column.is_id_like:
            return None
        is_a_flag = column.plain in names.INDIVIDUALS and not names_individuals(column)
        if column.has_id_name and not column.mostly_varies and not is_a_flag:
            return IDS
        if column.words & names.ID_WORDS and not column.repeats:
            return IDS
        values = numbers(column.table, column.number, column.table.usual_decimal)
        if not (np.abs(values) < 2**53).all() or (values % 1).any():
            return None
        if column.words & names.MEASURE_WORDS and values.min() > 1:  # a scale, which does not start as a count would
            return None
        if self._counts_across_bags(values) or _is_a_count(values):
            return ROW_NUMBERS
        by_bag = values[self.first_rows]
        return IDS if (values == by_bag[self.owner]).all() and _is_a_count(by_bag) else None

    def _copies_label(self, column: BagColumn) -> bool:
        """Whether each class has one value, under any coding, in more bags than chance explains."""
        for classes, independent in self.labelings:
            texts = column.table.distinct(column.number)[0]
            if len(np.unique(texts[classes >= 0])) > 4 * (classes.max() + 1):
                continue
            labelled = BagRows(column.table, np.where(classes >= 0, self.owner, -1), self.rows.ids)
            codes, _ = labelled.column(column.number, as_label).factorize()
            counts = np.bincount(codes[independent[classes[independent] >= 0]] + 1)
            counts = counts[counts > 0]
            if len(counts) > 1 and _is_determined_by(codes[:, None], classes)[0]:
                log_arrangements = scipy.special.gammaln(counts.sum() + 1) - scipy.special.gammaln(counts + 1).sum()
                log_copies = len(_first_of_each(classes)) * np.log(len(counts))
                is_beyond_chance = log_arrangements - log_copies >= np.log(_ODDS * len(self.columns))
                if is_beyond_chance or column.plain in names.MAYBE_LABELS:
                    return True
        return False

    def _counts_across_bags(self, values: Array) -> bool:
        """Whether the values rise within each bag and on from bag to bag, with any gaps.

        They may start again a few times, as in joined files, or the bags may have been shuffled.
        """
        bags = len(self.first_rows)
        if len(values) < max(_FEWEST_IN_ORDER, 1.5 * bags) or bags < 3:
            return False
        by_bag = np.argsort(self.owner, kind="stable")
        values, new_bag = values[by_bag], np.diff(self.owner[by_bag]) != 0
        rising = values * np.sign(np.diff(values)[~new_bag][0])
        steps = np.diff(rising)
        if not (steps[~new_bag] > 0).all():
            return False
        starts, ends = np.sort(rising[np.r_[True, new_bag]]), np.sort(rising[np.r_[new_bag, True]])
        return bool((steps[new_bag] > 0).mean() >= 0.8 or (starts[1:] > ends[:-1]).all())


def holds_splits(column: BagColumn) -> bool:
    """Whether the column is named as folds and has a few whole values or words, or has the words train and test."""
    if names.is_split_name(column.name) and column.is_id_like:
        # Folds may have been drawn for rows; but `folds` may be a count, and `fold` a ratio.
        return column.is_constant or (not column.plain.endswith("s") and column.count <= _MOST_ROW_FOLDS)
    parts = {names.PARTS.get(names.plain(str(value))) for value in column.as_labels}
    return None not in parts and TRAIN in parts and len(parts) > 1


def names_individuals(column: Column) -> bool:
    """Whether the column has a usual name for patients or the like, and values to match."""
    if column.plain not in names.INDIVIDUALS or not column.is_id_like:
        return False
    # `case` may be set against controls, and `patient` may be yes or no.
    is_a_class = len(column.as_labels) <= 3 if column.plain == "case" else all(map(usual_pair, column.as_labels))
    return bool(column.words & names.ID_WORDS) or not is_a_class


def _is_a_count(values: Array) -> bool:
    """Whether whole numbers are all different and mostly consecutive, in any order if there are enough."""
    steps, sorted_steps = np.diff(values), np.diff(np.sort(values))
    in_order = (steps > 0).all() or (steps < 0).all()
    enough = len(values) >= (_FEWEST_IN_ORDER if in_order else _FEWEST_SHUFFLED)
    return bool(enough and sorted_steps.all() and (sorted_steps == 1).mean() >= 0.5)


def _first_of_each(classes: Array) -> Array:
    return np.flatnonzero(~pd.Series(classes).duplicated().to_numpy() & (classes >= 0))


def _is_determined_by(codes: Array, keys: Array) -> Array:
    """For each column of `codes`, whether rows with the same key have the same code. A key of -1 does not count."""
    codes, keys = codes[keys >= 0], keys[keys >= 0]
    example = np.zeros(keys.max(initial=0) + 1, dtype=np.int64)
    example[keys] = np.arange(len(keys))
    return np.asarray((codes == codes[example[keys]]).all(axis=0))
