"""Which class does each label stand for, and which is each bag's?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from milrun.core.bags import Array
from milrun.core.cells import Label, meaning, natural
from milrun.core.dataset import NEGATIVE, POSITIVE, UNLABELED
from milrun.core.errors import MULTI_LABEL, InputError
from milrun.core.findings import Finding
from milrun.core.labels import (
    MAX_CLASSES,
    compound_labels,
    doubt_about_classes,
    is_positive,
    usual_pair,
    usual_positive,
)
from milrun.data.formats.table import listed
from milrun.data.inference.columns import PerBag, Remarks
from milrun.data.inference.ids import MOST_NUMBERED_CLASSES
from milrun.data.inference.names import BAG_LABELS
from milrun.data.options import ReadOptions, option

Spelling = dict[Label, str]  # a column's labels, each as it is first written


@dataclass(frozen=True)
class Coding:
    """The classes' names, the class of each known label, and what becomes of any other label."""

    classes: tuple[str, ...]
    known: dict[str, int]
    others: Literal["refused", "negative", "left out"] = "refused"

    def codes(self, spelling: Spelling, column: str) -> dict[Label, int]:
        """The class of each of a file's labels."""
        known = {meaning(text): code for text, code in self.known.items()}
        found = {label: known[label] for label in spelling if label in known}
        new = [label for label in spelling if label not in known]
        if self.others == "negative":
            return found | dict.fromkeys(new, NEGATIVE)
        # A class that no training bag had has no spelling yet, so a usual one will do.
        unspelled = set(range(len(self.classes))) - set(self.known.values())
        for code in unspelled & {NEGATIVE, POSITIVE}:
            if len(usual := [label for label in new if is_positive(label) is bool(code)]) == 1:
                found[usual[0]] = code
        if unseen := [spelling[label] for label in new if label not in found]:
            remedy = f"name the positive one with {option('positive_label')}, " if len(self.classes) == 2 else ""
            raise InputError(
                f"{column!r} has {listed(unseen)}, but the training classes are {listed(list(self.classes))}; "
                f"correct the labels, {remedy}or choose the bags with {option('classes')}"
            )
        return found


NO_CODING = Coding(("negative", "positive"), {})


@dataclass(frozen=True)
class BagLabels:
    """Each bag's class or `UNLABELED`, and the class of each label in the file."""

    codes: Array
    coding: Coding
    by_label: dict[Label, int]


def _spelling(texts: list[str]) -> Spelling:
    return {label: text.strip("'\"") for text in texts if (label := meaning(text)) is not None}


def of_other_classes(column: PerBag, options: ReadOptions, trained: Coding | None) -> Array:
    """Which rows have a label that the option `classes`, or the training data's, does not list."""
    codes, texts = column.coded()
    spelling = _spelling(texts)
    known = {meaning(text) for text in trained.known} if trained else set()
    if options.classes:
        # A test file need not have every training class.
        present = [name for name in options.classes if meaning(name) in spelling or meaning(name) not in known]
        known = set(_chosen(spelling, present, column.table.name(column.number)))
    elif not trained or trained.others != "left out" or options.positive_label is not None:
        known = set(spelling)
    return np.asarray(np.array([*(label not in known for label in spelling), False])[codes])


def _chosen(spelling: Spelling, classes: list[str], column: str) -> Spelling:
    """The labels that the option `classes` lists, in its order."""
    chosen = {}
    for name in classes:
        label = _named(name, spelling)
        if label is None or label not in spelling:
            why = "which means unlabelled, and such bags always stay" if label is None else "but no bag has"
            raise InputError(f"{option('classes')} has {name!r}, {why}; {_found(spelling, column)}")
        chosen[label] = spelling[label]
    return chosen


def bag_labels(
    column: PerBag, parts: PerBag | None, options: ReadOptions, trained: Coding | None, remarks: Remarks
) -> BagLabels:
    """The bags' labels. If the rows are instances, `parts` is the same column by the table's own bags."""
    codes, texts = column.coded()
    spelling, name, rows = _spelling(texts), column.table.name(column.number), column.rows
    if not spelling:
        return BagLabels(np.full(len(rows.ids), UNLABELED), trained or NO_CODING, {})
    pairs = np.unique(codes[codes >= 0] * len(rows.ids) + rows.owner[codes >= 0])
    counts = dict(zip(spelling, np.bincount(pairs // len(rows.ids)).tolist(), strict=True))
    coding = trained or _find_coding(spelling, counts, options, name)
    classes = _as_trained(spelling, options, name, trained) if trained else coding.codes(spelling, name)
    if coding.others == "negative":
        told = set(map(meaning, trained.known)) if trained else set()
        if rest := [text for label, text in spelling.items() if label not in told and classes[label] == NEGATIVE]:
            remarks.notices.append(
                f"{listed([coding.classes[POSITIVE]])} is set against the rest, so {listed(rest)} counts as negative."
            )
    by_row = np.array([*(classes[label] for label in spelling), UNLABELED])[codes]
    if len(coding.classes) > 2:
        remarks.reading["classes"] = ", ".join(coding.classes)
        is_chosen = trained or options.task or options.classes
        if not is_chosen and sum(isinstance(label, float) for label in spelling) > MOST_NUMBERED_CLASSES:
            Finding.NUMBERED_CLASSES.act(f"column {column} has {len(spelling)} whole numbers: amounts, or classes")
    else:
        for side, code in (("positive", POSITIVE), ("negative", NEGATIVE)):
            spelled = [text for label, text in spelling.items() if classes[label] == code]
            remarks.reading[f"{side} label"] = ", ".join(spelled[:20]) or "none in the file"
        if options.classes and options.positive_label is None and not trained:
            remarks.notices.append(f"The positive class is {listed([coding.classes[POSITIVE]])}.")
        if parts and column.plain not in BAG_LABELS:
            by_row = _any_positive(parts, by_row, remarks)
    labels, strays = rows.reduce(by_row)
    if len(strays):
        raise InputError(f"{column.conflict(strays)}; a bag has one label, so correct them, or leave some out")
    return BagLabels(labels, coding, classes)


def _any_positive(column: PerBag, by_row: Array, remarks: Remarks) -> Array:
    """The rows' classes without the negative instances of positive bags, since one instance makes a bag positive."""
    rows = column.rows
    positives, negatives, blanks = (rows.count(by_row == kind) > 0 for kind in (POSITIVE, NEGATIVE, UNLABELED))
    if (positives & negatives).any():
        remarks.reading["instance labels"] = f"{(positives & negatives).sum()} bags with both labels are positive"
    # One label on each bag's first row is a bag label, as merged cells leave it.
    written_once = np.isin(np.flatnonzero(by_row >= 0), rows.first(rows.owner >= 0)).all()
    unsure = ~positives & negatives & blanks
    if unsure.any() and not written_once:
        row = rows.first(by_row == UNLABELED)[unsure].min()
        raise InputError(
            f"{column.table.place(row, column.number)} is blank, but bag {listed([rows.ids[rows.owner[row]]])} has "
            "negative labels in other rows, so it may be negative or unlabelled; label all of its rows or none"
        )
    return np.where(positives[rows.owner] & (by_row == NEGATIVE), UNLABELED, by_row)


def _as_trained(spelling: Spelling, options: ReadOptions, column: str, trained: Coding) -> dict[Label, int]:
    """The class of each label. A positive label that differs from training's says how this file spells its labels."""
    known = {meaning(text): code for text, code in trained.known.items()}
    positive = None if options.positive_label is None else meaning(options.positive_label)
    if positive is not None and (len(trained.classes) > 2 or known.get(positive) == NEGATIVE):
        classes = listed(list(trained.classes)) + (", the second positive" if len(trained.classes) == 2 else "")
        raise InputError(f"{option('positive_label')} is {options.positive_label!r}, but the classes are {classes}")
    if positive is not None and positive not in known and (positive in spelling or not known):
        trained = _find_coding(spelling, {}, ReadOptions(positive_label=options.positive_label), column)
    return trained.codes(spelling, column)


def _find_coding(spelling: Spelling, counts: dict[Label, int], options: ReadOptions, column: str) -> Coding:
    """The classes that a training file's labels make. `counts` has the number of bags with each label."""
    if options.classes:
        spelling = _chosen(spelling, options.classes, column)
    if len(spelling) > 2 and options.positive_label is None:
        numeric = all(isinstance(label, float) for label in spelling)
        are_listed = options.classes or (numeric and options.task and set(spelling) != {-1, 0, 1})
        if len(spelling) > MAX_CLASSES or not are_listed:
            _refuse_doubtful(spelling, counts, column)
        names = [spelling[label] for label in sorted(spelling, key=None if numeric else lambda x: natural(spelling[x]))]
        known = {name: code for code, name in enumerate(names)}
        return Coding(tuple(names), known, "left out" if options.classes else "refused")

    positive = _positive(spelling, options, column)
    name = spelling.get(positive) or options.positive_label or _spelled(positive)
    negatives = [text for label, text in spelling.items() if label != positive]
    pair = usual_pair(positive)
    opposite = _spelled(pair[0]) if pair and is_positive(positive) and not negatives else None
    negative = negatives[0] if len(negatives) == 1 else opposite or ("others" if positive == "rest" else "rest")
    known = dict.fromkeys(negatives, NEGATIVE) | {name: POSITIVE}
    if options.classes:
        return Coding((negative, name), known, "left out")
    if len(negatives) != 1 and not opposite:
        return Coding((negative, name), known, "negative")
    if positive not in spelling and options.positive_label is None:
        del known[name]
    return Coding((negative, name), known)


def _spelled(label: Label) -> str:
    return label if isinstance(label, str) else f"{label:g}"


def _found(spelling: Spelling, column: str) -> str:
    return f"the labels in {column!r} are {listed(list(spelling.values()))}"


def _refuse_doubtful(spelling: Spelling, counts: dict[Label, int], column: str) -> None:
    labels = [text if isinstance(label, str) else label for label, text in spelling.items()]
    if doubt := doubt_about_classes(labels, [counts[label] for label in spelling]):
        mend = "Leave the labels of unlabelled bags blank" if set(spelling) == {-1, 0, 1} else "Correct them"
        raise InputError(
            f"{_found(spelling, column)}, more than two: {doubt}. {mend}; or list those that are classes with "
            f"{option('classes')}; or set one against the rest with {option('positive_label')}"
        )


def _named(name: str, spelling: Spelling) -> Label | None:
    """YAML reads an unquoted yes or no as a boolean, so those stand for any usual label of their class."""
    named = meaning(name)
    alike = [label for label in spelling if is_positive(label) is (named == "true")]
    return alike[0] if named in ("true", "false") and named not in spelling and len(alike) == 1 else named


def _positive(spelling: Spelling, options: ReadOptions, column: str) -> Label:
    found = f"{option('classes')} has {listed(options.classes)}" if options.classes else _found(spelling, column)
    if options.positive_label is not None:
        given = f"{option('positive_label')} is {options.positive_label!r}"
        named = _named(options.positive_label, spelling)
        if named is None:
            raise InputError(f"{given}, which means unlabelled; {found}")
        for text, parts in compound_labels(list(spelling.values())).items():
            if named in map(meaning, parts) and not options.classes:
                raise InputError(f"{given}, but {listed([text])} in {column!r} lists it with others: {MULTI_LABEL}")
        if named in spelling:
            return named
        if len(spelling) == 1 and (not is_positive(next(iter(spelling))) or is_positive(named) is False):
            return named  # only negatives are labelled
        raise InputError(f"{given}, but {found}")
    if (usual := usual_positive(spelling)) is not None:
        return usual
    if options.classes and len(spelling) == 2:
        plainly = [label for label in spelling if isinstance(label, str) and len(label) > 1 and is_positive(label)]
        return plainly[0] if len(plainly) == 1 else list(spelling)[-1]
    remedy = f"name the positive one with {option('positive_label')}"
    if set(spelling) == {-1, 0}:
        raise InputError(
            f"{found}, so -1 or 0 may mean unlabelled; leave the labels of unlabelled bags blank, or {remedy} "
            "to make the others negative"
        )
    if len(spelling) == 1:
        raise InputError(f"{found} alone; {remedy}, whether it is this label or one that is not in the file")
    raise InputError(f"{found}; {remedy}")


def instance_labels(codes: Array, texts: list[str], labels: BagLabels, asked: bool, remarks: Remarks) -> Array | None:
    """The class of each instance, whose label is `texts[code]`. Labels that do not fit are refused if `asked` for."""
    found = set(_spelling(texts))
    if not found or not labels.by_label:
        return None
    if classes := _instance_classes(found, labels):
        coded = [UNLABELED if label is None else classes.get(label, UNLABELED) for label in map(meaning, texts)]
        return np.asarray(np.array(coded)[codes])
    why = f"they are {listed(texts, 5)}, and the classes are {listed(list(labels.coding.classes), 5)}"
    if asked:
        raise InputError(f"the labels in {option('instance_label_column')} do not fit the bags': {why}")
    remarks.warnings.append(f"The instance labels are not used, as {why}.")
    return None


def _instance_classes(found: set[Label], labels: BagLabels) -> dict[Label, int] | None:
    known = {meaning(text) or 0.0: code for text, code in labels.coding.known.items()} | labels.by_label
    if len(labels.coding.classes) > 2:  # 0 and 1 alone more likely mark witnesses than two of the classes
        return known if found & known.keys() and not found <= {0, 1} else None
    if found <= known.keys():
        return known
    if found == {-1, 0, 1}:
        return {0.0: NEGATIVE, 1.0: POSITIVE}
    if None not in map(is_positive, found):
        return {label: POSITIVE if is_positive(label) else NEGATIVE for label in found}
    has_positives = any(known.get(label) == POSITIVE for label in found)
    return {label: known.get(label, NEGATIVE) for label in found} if has_positives else None
