"""The vocabulary of labels and the rules on them: which one is positive, and whether several are really classes.

A file's labels (`data/inference/labels.py`) and the `y` of `fit` (`core/inputs.py`) both follow these.
"""

import re
from collections import Counter
from collections.abc import Collection
from difflib import SequenceMatcher
from itertools import permutations
from typing import Any

from milrun.core.cells import Label
from milrun.core.errors import MULTI_LABEL, REGRESSION

NEGATIVE, POSITIVE, UNLABELED = 0, 1, -1  # the codes of two classes, and of no label
MAX_CLASSES = 100

# (negative, positive); the first pair that holds a lone label also names its missing opposite.
_USUAL_PAIRS: list[tuple[Label, Label]] = [
    (0, 1),
    (-1, 1),
    ("negative", "positive"),
    ("neg", "pos"),
    ("no", "yes"),
    ("false", "true"),
    ("n", "y"),
    ("f", "t"),
    ("-", "+"),
    ("0", "1"),
    ("-1", "1"),
    ("-1", "+1"),
    ("inactive", "active"),
    ("absent", "present"),
    ("alive", "dead"),
    ("living", "deceased"),
    ("0:living", "1:deceased"),
]
# What tells stages and grades apart, as in "T1a", "Stage IIB", "StageIV" and "Luminal A".
_GRADE = re.compile(r"(?i:\d[a-d]?|(?<=[\W_])(?:[ivx]+[a-d]?|[a-z])\b)|(?<=[a-z])[IVX]+[A-D]?\b")


def usual_pair(label: Any) -> tuple[Any, Any] | None:
    """The (negative, positive) pair that `label` belongs to, with `label` as it was spelled; None if it has none."""
    if isinstance(label, bool):
        return False, True
    spelled = label.strip().lower() if isinstance(label, str) else label
    for negative, positive in _USUAL_PAIRS:
        if spelled in (negative, positive):
            return (label, positive) if spelled == negative else (negative, label)
    return None


def is_positive(label: Any) -> bool | None:
    """Whether `label` is a usual name for the positive class; None if it is usual for neither class."""
    pair = usual_pair(label)
    return None if pair is None else bool(pair[1] == label)


def usual_positive(labels: Collection[Label]) -> Label | None:
    """The positive one of a usual pair that holds these one or two labels; None if no pair does.

    >>> usual_positive(["yes", "no"]), usual_positive([0.0]), usual_positive(["normal", "cancer"])
    ('yes', 1, None)
    """
    return next((pair[1] for pair in _USUAL_PAIRS if set(labels) <= set(pair)), None)


def why_no_positive(labels: Collection[Label], option: str, for_unlabelled: str) -> str:
    """The end of the refusal of labels that have no `usual_positive`. The arguments name the user's ways out."""
    if set(labels) == {-1, 0}:
        return f"-1 or 0 may mean unlabelled bags, so {for_unlabelled}, or name the positive label with {option}"
    return f"name the positive one with {option}" + (", even if no bag has it" if len(labels) == 1 else "")


def may_be_positive(named: Any, labels: Collection[Any]) -> bool:
    """Whether a user may name this positive label. One that no bag has is right if only negatives are labelled.

    >>> may_be_positive("sick", ["healthy"]), may_be_positive("ys", ["yes"]), may_be_positive("fox", ["cat", "dog"])
    (True, False, False)
    """
    if named in labels:
        return True
    return len(labels) == 1 and (not is_positive(next(iter(labels))) or is_positive(named) is False)


def doubt_about_classes(labels: list[Any], counts: list[int]) -> str | None:
    """Why more than two labels, with `counts` bags each, should not be taken as so many classes; None if they can.

    >>> doubt_about_classes(["normal", "tumor", "tumour"], [20, 18, 1])
    "'tumour' may be a misspelling of 'tumor'"
    """
    numbers = [label for label in labels if isinstance(label, int | float)]
    words = {label: count for label, count in zip(labels, counts, strict=True) if isinstance(label, str)}
    if set(labels) == {-1, 0, 1}:
        return "they are -1, 0 and 1, so -1 or 0 may mean unlabelled"
    if 2 * len(numbers) > len(labels):
        fractions = not all(float(number).is_integer() for number in numbers)
        if len(numbers) > max(10, sum(counts) / 3) or (fractions and (len(numbers) > 5 or max(counts) == 1)):
            return f"they look like measurements, {REGRESSION}"
    if compound := list(compound_labels(list(words))):
        return f"{compound[0][:40]!r} lists several labels, {MULTI_LABEL}"
    if len(words) == 1 and len(numbers) > 1 and sum(words.values()) <= 0.2 * max(counts):
        return f"{next(iter(words))[:40]!r} is the only word among numbers, and may be a slip"
    if len(labels) > MAX_CLASSES:
        return f"that is past the limit of {MAX_CLASSES} classes"
    for (rare, few), (usual, many) in permutations(words.items(), 2):
        if few <= many and _is_misspelling(rare, usual, few / many):
            return f"{rare!r} may be a misspelling of {usual!r}"
    return None


def compound_labels(labels: list[str]) -> dict[str, list[str]]:
    """The labels that are lists of others, with their parts. A comma may also belong to one class's name.

    >>> compound_labels(["cat", "cat;dog", "carcinoma, NOS", "sarcoma, NOS"])
    {'cat;dog': ['cat', 'dog']}
    """
    parts = {label: [part.strip(" '\"[]{}()") for part in re.split(r"[;|,]", label)] for label in labels}
    uses = Counter(part for pieces in parts.values() for part in set(map(str.casefold, pieces)) if part)
    compound = {}
    for label, pieces in parts.items():
        recurs = [uses[part.casefold()] > 1 for part in pieces]
        is_plainly_a_list = re.search(r"[;|\[{]", label) is not None
        if len(pieces) > 1 and (all(recurs) or (is_plainly_a_list and any(recurs))):
            compound[label] = pieces
    return compound


def _is_misspelling(word: str, other: str, relative_frequency: float) -> bool:
    """Real classes have alike names too (grade1, grade2; CCRCC, CHRCC), so a merely alike word must also be rare."""
    letters = ["".join(filter(str.isalnum, text.casefold())) for text in (word, other)]
    signs = [re.findall("[+<>]", text) for text in (word, other)]
    marks = [[mark.casefold() for mark in _GRADE.findall(text)] for text in (word, other)]
    if (marks[0] != marks[1] and letters[0] != letters[1]) or signs[0] != signs[1] or not all(letters):
        return False
    same_side = is_positive(word) is not None and is_positive(word) == is_positive(other)
    alike = SequenceMatcher(a=letters[0], b=letters[1]).ratio() >= 0.75 or sorted(letters[0]) == sorted(letters[1])
    return letters[0] == letters[1] or same_side or (alike and relative_frequency <= 0.2 and len(letters[1]) > 2)
