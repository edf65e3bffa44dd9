"""Reads one cell's text as a number, a label or a missing value, whichever way it is spelled."""

import re
import unicodedata
from typing import Any

_NOT = "available applicable evaluated reported provided specified recorded assessed performed tested done known"
_NOT_KNOWN = {"unknown", "not allowed to collect", *(f"not {word}" for word in _NOT.split())}
_CLINICAL_CODES = ["'--", "--", *(f"[{words}]" for words in (*_NOT_KNOWN, "discrepancy", "pending", "completed"))]
MISSING = frozenset(["", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", *_CLINICAL_CODES])
_NO_LABEL = MISSING | _NOT_KNOWN | {".", "n.a.", "no data", "missing", "unlabeled", "unlabelled"}

Label = float | str

NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_EITHER_MARK = re.compile(NUMBER.replace(r"\.", "[.,]"))
_DIGITS = re.compile(r"([0-9]{1,100})")  # `int` refuses thousands of digits


def as_number(text: str) -> float | None:
    """One cell's value with either decimal mark; None if it has none.

    >>> as_number("1,5"), as_number("+1."), as_number("nan")
    (1.5, 1.0, None)
    """
    text = text.strip().replace("−", "-")
    return float(text.replace(",", ".")) if _EITHER_MARK.fullmatch(text) else None


def as_label(text: str) -> Label | None:
    """A label in a normal form that all its spellings share; None for no label.

    >>> as_label("+1.0"), as_label("Yes"), as_label("NA")
    (1.0, 'yes', None)
    """
    value = as_value(text)
    if isinstance(value, str):
        value = as_value(value.strip("'\""))
    return None if value in _NO_LABEL else value


def as_value(text: str) -> Label | None:
    """A value in a normal form that all its spellings share; None for a blank. Here "unknown" is a value."""
    text = tidy(text).casefold()
    if text in MISSING:
        return None
    number = as_number(text)
    return text if number is None else number


def tidy(text: str) -> str:
    """Text with single spaces, and with its accents stored in one way."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def natural(text: str) -> list[Any]:
    """The key for a natural sort, which orders the numbers within a text by their value.

    >>> sorted(["splits_10", "splits_2"], key=natural)
    ['splits_2', 'splits_10']
    """
    pieces: list[Any] = _DIGITS.split(text.casefold())
    pieces[1::2] = map(int, pieces[1::2])
    return pieces
