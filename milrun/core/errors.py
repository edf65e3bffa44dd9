"""Errors whose message is meant for the user and is shown without a traceback, and the wording that messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

MULTI_LABEL = "a multi-label target, which needs a column of 0 and 1 for each label"
REGRESSION = "a regression target, which needs --task regression (task in a config; AutoRegressor in Python)"


class InputError(ValueError):
    """A file, config, argument or set of bags that cannot be used as given.

    Examples
    --------
    >>> import milrun
    >>> milrun.Bags.from_list([])
    Traceback (most recent call last):
    milrun.core.errors.InputError: there are no bags
    """


class UnavailableError(InputError):
    """A catalogued dataset whose files cannot be had."""


class MemoryBudgetError(InputError):
    """Work that would not fit in the memory budget."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """A message for a name that is not among `known`, with the nearest one that is."""
    choices = list(known)
    if name in ("MI-SVM", "MI_SVM", "MISVM"):  # in lower case it would be taken for mi-SVM, another algorithm
        nearest = [choice for choice in choices if choice == "bag-svm"]
    else:
        nearest = get_close_matches(str(name).lower(), choices, n=1, cutoff=0.5)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {kind} {name!r}; {hint}"


def refuse_unknown(kind: str, names: Iterable[Any], known: Iterable[Any]) -> None:
    """Raise an `InputError` for the first name that is not known, with the nearest that is."""
    known = list(known)
    for name in names:
        if name not in known:
            raise InputError(unknown(kind, name, map(str, known)))


def explain(error: ValidationError) -> str:
    """Pydantic's first error, as `key: reason`."""
    first = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    reason = first["msg"].removeprefix("Value error, ").replace("Field required", "this key is required")
    if first["type"] not in ("value_error", "missing"):
        reason += f", not {first['input']!r:.60}"
    return f"{place}: {reason}" if place else reason


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of the message of any error about input that this block raises."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}") from None
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def lacking_extra(what: str, libraries: str, extra: str) -> InputError:
    """The error for work that needs libraries which only an extra installs."""
    return InputError(f"{what} needs {libraries}; in milrun's folder, run: pip install '.[{extra}]'")


@contextmanager
def needs_extra(what: str, extra: str) -> Iterator[None]:
    """Say how to install the extra, if an import in this block fails."""
    try:
        yield
    except ImportError as error:
        raise lacking_extra(what, f"the extra `{extra}` ({error})", extra) from error


def quoted(values: list[str], most: int = 8) -> str:
    """Users' text for a message, quoted and cut short.

    >>> quoted(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    shown = ", ".join(repr(value if len(value) <= 40 else value[:40] + "…") for value in values[:most])
    return shown + (f" and {len(values) - most} more" if len(values) > most else "")


def counted(count: int, thing: str) -> str:
    """A number of things, for a message.

    >>> counted(1, "bag"), counted(1200, "id")
    ('1 bag', '1,200 ids')
    """
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def tallied(names: list[str], thing: str, most: int = 5) -> str:
    """How many things there are, and the names of the first few, for a message.

    >>> tallied(["a", "b", "c"], "bag", most=2)
    "3 bags, 'a', 'b' and 1 more"
    """
    return f"{counted(len(names), thing)}, {quoted(names, most)}"
