"""How a number, and a missing value, are written in a cell."""

import re
from typing import Any

_CLINICAL_CODES = ["'--", "[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[discrepancy]"]
MISSING = frozenset(["", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", *_CLINICAL_CODES])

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


def natural(text: str) -> list[Any]:
    """A key that sorts the numbers within a text by their value.

    >>> sorted(["splits_10", "splits_2"], key=natural)
    ['splits_2', 'splits_10']
    """
    pieces: list[Any] = _DIGITS.split(text.casefold())
    pieces[1::2] = map(int, pieces[1::2])
    return pieces
