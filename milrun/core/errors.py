"""Errors whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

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
