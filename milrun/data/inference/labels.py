"""Turns a column of labels into each bag's class, by a `Coding` that is inferred from it or comes from training."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.cells import Label, as_label, natural
from milrun.core.errors import MULTI_LABEL, InputError, quoted
from milrun.core.findings import Finding
from milrun.core.labels import (
    MAX_CLASSES,
    NEGATIVE,
    POSITIVE,
    UNLABELED,
    compound_labels,
    doubt_about_classes,
    is_positive,
    may_be_positive,
    usual_pair,
    usual_positive,
    why_no_positive,
)
from milrun.core.outcomes.classes import classes_outcome
from milrun.core.outcomes.outcome import Outcome
from milrun.data.inference.columns import BagColumn, BagRows, Remarks
from milrun.data.inference.ids import MOST_NUMBERED_CLASSES
from milrun.data.inference.names import BAG_LABELS
from milrun.data.options import ReadOptions, option

Spelling = dict[Label, str]  # a column's labels in their normal form, each with its text as it is first written
Others = Literal["refused", "negative", "left out"]


@dataclass(frozen=True)
class Coding:
    """The classes' names, the class of each known label, and what becomes of any other label."""

    classes: tuple[str, ...]
    known: dict[str, int]
    others: Others = "refused"

    @property
    def by_label(self) -> dict[Label, int]:
        """`known`, with each label in its normal form."""
        return {label: code for text, code in self.known.items() if (label := as_label(text)) is not None}

    def codes(self, spelling: Spelling, column: str, is_alone: bool = True) -> dict[Label, int]:
        """The class of each of a file's labels."""
        known = self.by_label
        codes = {label: known[label] for label in spelling if label in known}
        new = [label for label in spelling if label not in known]
        if self.others == "negative":
            return codes | dict.fromkeys(new, NEGATIVE)
        # A class that no training bag had has no spelling yet, so a usual one will do.
        for code in {NEGATIVE, POSITIVE} - set(known.values()):
            if len(usual := [label for label in new if is_positive(label) is bool(code)]) == 1:
                codes[usual[0]] = code
        if unseen := [spelling[label] for label in new if label not in codes]:
            remedy = f"name the positive one with {option('positive_label')}, " if len(self.classes) == 2 else ""
            choice = option("classes" if is_alone else "where")
            raise InputError(
                f"{column!r} has {quoted(unseen)}, but the training classes are {quoted(list(self.classes))}; "
                f"correct the labels, {remedy}or choose the bags with {choice}"
            )
        return codes


NO_CODING = Coding(("negative", "positive"), {})


@dataclass(frozen=True)
class Targets:
    """The bags' labels, and what is needed to read their instances' labels, or a new file's, in the same way."""

    outcome: Outcome
    labels: Array
    coding: Coding | None = None  # if there is one target, of classes
    codings: list[Coding | None] = field(default_factory=list)  # as `Template.targets`
    by_label: dict[Label, int] = field(default_factory=dict)  # the class of each label in the file
    from_instances: bool = False  # whether the rows of some bags differ, and so hold the instances' own labels


class LabelColumn:
    """A column of labels, with its distinct ones in `spelling`. `row_codes` has each row's position there, or -1."""

    def __init__(self, rows: BagRows, number: int, options: ReadOptions, remarks: Remarks | None) -> None:
        self.is_alone = remarks is not None  # one of several targets gets none, and `classes` is no remedy for it
        self.column, self.name = rows.column(number, as_label), rows.table.name(number)
        self.options, self.remarks = options, remarks or Remarks()
        self.row_codes, self.texts = self.column.factorize()
        self.spelling = _spelling(self.texts)

    def is_of_other_class(self, trained: Coding) -> Array:
        """Which rows have a label that the option `classes`, or else the training data's, does not list."""
        chosen: Collection[Label] = self.spelling
        if self.options.classes:
            may_lack = trained.by_label.keys() - self.spelling.keys()  # a test file need not have every class
            chosen = self._chosen([name for name in self.options.classes if as_label(name) not in may_lack])
        elif trained.others == "left out" and self.options.positive_label is None:
            chosen = trained.by_label
        return np.asarray(np.array([*(label not in chosen for label in self.spelling), False])[self.row_codes])

    def _inferred_coding(self) -> Coding:
        spelling = self._chosen(self.options.classes) if self.options.classes else self.spelling
        if len(spelling) > 2 and self.options.positive_label is None:
            return self._many_classes(spelling)
        coding = _two_classes(spelling, self.options, self.name, self.is_alone)
        if self.options.classes and self.options.positive_label is None:
            self.remarks.notices.append(f"The positive class is {quoted([coding.classes[POSITIVE]])}.")
        return coding

    def _own_coding(self, trained: Coding) -> Coding:
        """How new bags spell the `trained` classes. A positive label that differs from training's says so."""
        known, named = trained.by_label, self.options.positive_label
        if (positive := as_label(named or "")) is not None:
            if len(trained.classes) > 2 or known.get(positive) == NEGATIVE:
                classes = quoted(list(trained.classes)) + (", the second positive" if len(trained.classes) == 2 else "")
                raise InputError(f"{option('positive_label')} is {named!r}, but the classes are {classes}")
            if positive not in known and (positive in self.spelling or not known):
                return _two_classes(self.spelling, ReadOptions(positive_label=named), self.name)
        return trained

    def _chosen(self, classes: list[str]) -> Spelling:
        """The labels that the option `classes` lists, in its order."""
        chosen = {}
        for name in classes:
            label = label_named(name, self.spelling)
            if label is None or label not in self.spelling:
                why = "which means unlabelled, and such bags always stay" if label is None else "but no bag has"
                raise InputError(f"{option('classes')} has {name!r}, {why}; {_describe(self.spelling, self.name)}")
            chosen[label] = self.spelling[label]
        return chosen

    def _many_classes(self, spelling: Spelling) -> Coding:
        """A class for each label, unless the labels look like something else and no option vouches for them."""
        numbers, options = [label for label in spelling if isinstance(label, float)], self.options
        is_numeric = len(numbers) == len(spelling)
        are_vouched_for = options.classes or (is_numeric and options.task and set(spelling) != {-1, 0, 1})
        if len(spelling) > MAX_CLASSES or not are_vouched_for:
            self._refuse_doubtful(spelling)
        if len(numbers) > MOST_NUMBERED_CLASSES and not options.task and not options.classes:
            Finding.NUMBERED_CLASSES.act(f"column {self.column} has {len(spelling)} whole numbers: amounts, or classes")
        names = [spelling[label] for label in sorted(numbers)] if is_numeric else sorted(spelling.values(), key=natural)
        known = {name: code for code, name in enumerate(names)}
        return Coding(tuple(names), known, "left out" if options.classes else "refused")

    def _refuse_doubtful(self, spelling: Spelling) -> None:
        by_code = pd.Series(self.column.rows.owner).groupby(self.row_codes).nunique().drop(-1, errors="ignore")
        bag_counts = dict(zip(self.spelling, by_code.tolist(), strict=True))
        labels = [text if isinstance(label, str) else label for label, text in spelling.items()]
        if doubt := doubt_about_classes(labels, [bag_counts[label] for label in spelling]):
            mend = "Leave the labels of unlabelled bags blank" if set(spelling) == {-1, 0, 1} else "Correct them"
            listing = f"; or list those that are classes with {option('classes')}" * self.is_alone
            raise InputError(
                f"{_describe(spelling, self.name)}, more than two: {doubt}. {mend}{listing}"
                f"; or set one against the rest with {option('positive_label')}"
            )

    def targets(self, trained: Coding | None, instances: BagRows | None) -> Targets:
        """Each bag's class, from those of its rows. If these are instances, `instances` has their unmerged bags."""
        own = self._own_coding(trained) if trained else self._inferred_coding()
        coding, by_label = trained or own, own.codes(self.spelling, self.name, self.is_alone)
        negatives = {label: text for label, text in self.spelling.items() if by_label[label] == NEGATIVE}
        announced = trained.by_label if trained else {}
        rest = [text for label, text in negatives.items() if label not in announced]
        if rest and coding.others == "negative":
            self.remarks.notices.append(
                f"{quoted([coding.classes[POSITIVE]])} is set against the rest, so {quoted(rest)} counts as negative."
            )
        by_row = np.array([*map(by_label.__getitem__, self.spelling), UNLABELED])[self.row_codes]
        facts, mixed = self.remarks.reading, 0
        if len(coding.classes) > 2:
            facts["classes"] = ", ".join(coding.classes)
        else:
            positives = [text for label, text in self.spelling.items() if label not in negatives]
            facts["positive label"] = ", ".join(positives[:20]) or "none in the file"
            facts["negative label"] = ", ".join(list(negatives.values())[:20]) or "none in the file"
            if instances and self.column.plain not in BAG_LABELS:
                by_row, mixed = _any_positive(instances.column(self.column.number), by_row)
        if mixed:
            facts["instance labels"] = f"{mixed} bags with both labels are positive"
        codes, conflicts = self.column.rows.first_codes(by_row)
        self.column.refuse_conflicts(conflicts, "a bag has one label, so correct them, or leave some out")
        return Targets(classes_outcome(coding.classes), codes, coding, by_label=by_label, from_instances=mixed > 0)


def _spelling(texts: list[str]) -> Spelling:
    return {label: text.strip("'\"") for text in texts if (label := as_label(text)) is not None}


def _describe(spelling: Spelling, column: str) -> str:
    return f"the labels in {column!r} are {quoted(list(spelling.values()))}"


def _any_positive(column: BagColumn, by_row: Array) -> tuple[Array, int]:
    """One positive instance makes a bag positive: the rows' classes less the negatives of such bags, and how many."""
    rows = column.rows
    positives, negatives, blanks = (rows.count(by_row == kind) > 0 for kind in (POSITIVE, NEGATIVE, UNLABELED))
    # One label on each bag's first row is a bag label, as merged cells leave it.
    written_once = np.isin(np.flatnonzero(by_row >= 0), rows.first_rows(rows.owner >= 0)).all()
    unsure = ~positives & negatives & blanks
    if unsure.any() and not written_once:
        row = rows.first_rows(by_row == UNLABELED)[unsure].min()
        raise InputError(
            f"{column.table.place(row, column.number)} is blank, but bag {quoted([rows.ids[rows.owner[row]]])} has "
            "negative labels in other rows, so it may be negative or unlabelled; label all of its rows or none"
        )
    by_row = np.where(positives[rows.owner] & (by_row == NEGATIVE), UNLABELED, by_row)
    return by_row, int((positives & negatives).sum())


def _two_classes(spelling: Spelling, options: ReadOptions, column: str, is_alone: bool = True) -> Coding:
    """One label is positive, and any others are negative."""
    positive = _positive(spelling, options, column, is_alone)
    name = spelling.get(positive) or options.positive_label or _as_text(positive)
    negatives = [text for label, text in spelling.items() if label != positive]
    known = dict.fromkeys(negatives, NEGATIVE)
    if positive in spelling or options.positive_label is not None or options.classes:
        known[name] = POSITIVE
    others: Others = "refused"
    if len(negatives) == 1:
        negative = negatives[0]
    elif not negatives and is_positive(positive) and (pair := usual_pair(positive)):
        negative = _as_text(pair[0])
    else:
        negative, others = "others" if positive == "rest" else "rest", "negative"
    return Coding((negative, name), known, "left out" if options.classes else others)


def _as_text(label: Label) -> str:
    return label if isinstance(label, str) else f"{label:g}"


def label_named(name: str, spelling: Collection[Label]) -> Label | None:
    """The label that an option means. True and False stand for any usual label, such as yes and no."""
    named = as_label(name)
    alike = [label for label in spelling if is_positive(label) is (named == "true")]
    return alike[0] if named in ("true", "false") and named not in spelling and len(alike) == 1 else named


def _positive(spelling: Spelling, options: ReadOptions, column: str, is_alone: bool) -> Label:
    """The positive label: as the option names it, or of a usual pair, or the last of two chosen `classes`."""
    labels = f"{option('classes')} has {quoted(options.classes)}" if options.classes else _describe(spelling, column)
    if options.positive_label is not None:
        given = f"{option('positive_label')} is {options.positive_label!r}"
        named = label_named(options.positive_label, spelling)
        if named is None:
            raise InputError(f"{given}, which means unlabelled; {labels}")
        for text, parts in compound_labels(list(spelling.values())).items():
            if named in map(as_label, parts) and not options.classes:
                raise InputError(f"{given}, but {quoted([text])} in {column!r} lists it with others: {MULTI_LABEL}")
        if not may_be_positive(named, spelling):
            raise InputError(f"{given}, but {labels}")
        return named
    if (usual := usual_positive(spelling)) is not None:
        return usual
    if options.classes and len(spelling) == 2:
        words = [label for label in spelling if isinstance(label, str) and len(label) > 1 and is_positive(label)]
        return words[0] if len(words) == 1 else list(spelling)[-1]
    remedy = why_no_positive(spelling, option("positive_label"), "leave their labels blank")
    raise InputError(f"{labels}; {remedy}" + ("" if is_alone else ", which takes one for each target, as in a,b"))


def instance_labels(codes: Array, texts: list[str], targets: Targets, asked: bool, remarks: Remarks) -> Array | None:
    """The class of each instance, whose label is `texts[code]`. Labels that do not fit are refused if `asked` for."""
    present, coding = set(_spelling(texts)), targets.coding or NO_CODING
    if not present or not targets.by_label:
        return None
    if classes := _instance_classes(present, coding.by_label | targets.by_label, len(coding.classes)):
        by_text = [UNLABELED if label is None else classes.get(label, UNLABELED) for label in map(as_label, texts)]
        return np.asarray(np.array(by_text)[codes])
    why = f"they are {quoted(texts, 5)}, and the classes are {quoted(list(coding.classes), 5)}"
    if asked:
        raise InputError(f"the labels in {option('instance_label_column')} do not fit the bags': {why}")
    remarks.warnings.append(f"The instance labels are not used, as {why}.")
    return None


def _instance_classes(present: set[Label], known: dict[Label, int], n_classes: int) -> dict[Label, int] | None:
    """The class of each of the instances' labels, which may be spelled unlike the bags'. None if they do not fit."""
    if n_classes > 2:  # 0 and 1 alone more likely mark witnesses than two of the classes
        return known if present & known.keys() and not present <= {0, 1} else None
    if present <= known.keys():
        return known
    if present == {-1, 0, 1}:
        return {0.0: NEGATIVE, 1.0: POSITIVE}
    if None not in map(is_positive, present):
        return {label: POSITIVE if is_positive(label) else NEGATIVE for label in present}
    has_positives = any(known.get(label) == POSITIVE for label in present)
    return {label: known.get(label, NEGATIVE) for label in present} if has_positives else None
