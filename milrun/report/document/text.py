"""Helpers for a report's text: escaping for each format, the labels of settings, and counting, listing and grouping."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from math import isnan
from typing import Any, TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key")
BLANK = "–"
STAND_IN, ORACLE, FEWER = "†", "‡", "§"  # the marks of stand-in data, an oracle, and a method with fewer trials

_GREEK = {char: unicodedata.name(char).split()[-1].lower() for char in "αβγδζηθικμνξπρστυφχψω"}
_GREEK |= {char: unicodedata.name(char).split()[-1].title() for char in "ΓΔΘΞΠΣΦΨΩ"}
_GREEK |= {"ε": "varepsilon", "λ": "lambda", "Λ": "Lambda"}
_SYMBOLS = {"≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "×": "times", "÷": "div", "·": "cdot", "µ": "mu"}
_SYMBOLS |= {"±": "pm", "∞": "infty", "→": "rightarrow", "←": "leftarrow", "↑": "uparrow", "↓": "downarrow"}
_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a line break these would be its options
    **{char: f"${char}$" for char in "<>|"},
    **{char: f"$\\{name}$" for char, name in (_GREEK | _SYMBOLS).items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    **{char: f"$^{{{power}}}$" for char, power in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻°", [*"0123456789+-", r"\circ"], strict=True)},
    **{char: f"$_{digit}$" for digit, char in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    "−": "$-$",
    STAND_IN: r"\dag{}",
    ORACLE: r"\ddag{}",
    FEWER: r"\S{}",
    "½": "1/2",
    "–": "--",
}


def printable(text: object) -> str:
    """`text` on one line, with control characters spelled out."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in whole)


def markdown(text: str) -> str:
    """`text` with Markdown's markup escaped."""
    # An underscore between letters or digits is no markup, and is common in names.
    return re.sub(r"[\\`*\[\]<>|$~&#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _latex_character(char: str) -> str:
    accented = ord(char) < 0x180 and unicodedata.normalize("NFD", char)[0].isascii()
    return _LATEX.get(char, char if accented or char in "ßæÆøØœŒłŁðÐþÞđĐı‘’“”«»—…€£" else f"(U+{ord(char):04X})")


def latex(text: str) -> str:
    """Text for pdfLaTeX. A character that it has no glyph for is written as its code point, in parentheses."""
    pieces = re.split(r"(?<=[-,'])(?=[-,'])", unicodedata.normalize("NFC", printable(text)))  # no ligatures
    return "{}".join("".join(map(_latex_character, piece)) for piece in pieces)


def setting_value(value: Any) -> Any:
    """A setting's value, the same whether it comes from the store or was read back from trials.csv."""
    return _parsed("" if value != value else str(value))  # an empty text is read back as NaN


@lru_cache(maxsize=4096)  # every trial repeats one of a few values
def _parsed(text: str) -> Any:
    text = text.lstrip("'")
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"[-+]?[0-9]+", text):
        return int(text)
    if re.fullmatch(r"[-+.0-9eE]+", text):
        with suppress(ValueError):
            return float(f"{float(text):.15g}")
    return text


def setting_label(value: Any) -> str:
    """A setting's value as tables show it."""
    value = setting_value(value)
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def p_value(value: float) -> str:
    """A p-value to three places."""
    if isnan(value):
        return BLANK
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def listed(names: Sequence[str], last: str = "and", most: int | None = None) -> str:
    """As in "a, b and c" or, with more than `most`, "a, b and 7 more"."""
    if most and len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def distinct(items: Iterable[Item]) -> list[Item]:
    """Each item once, in the order in which they come."""
    return list(dict.fromkeys(items))


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items by their keys, both in the order in which they come.

    >>> grouped(["a", "bc", "d"], len)
    {1: ['a', 'd'], 2: ['bc']}
    """
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
