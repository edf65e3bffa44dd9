"""What the checks of the data can find, and what each finding does. docs/leaks.md has the same table."""

import shlex
from collections.abc import Iterable
from enum import Enum

from milrun.core.errors import InputError

LEAVE_OUT, KEEP_TOGETHER, STOP = "Not a feature", "Kept together", "Stop"

_KEEP = "give --keep {} (keep in a config or in Python)"
_GROUP = "--group-column (group_column in a config)"


class Finding(Enum):
    """Each has an action, and the user's way out of it, in which {} stands for the column."""

    CONSTANT_COLUMN = LEAVE_OUT, "To use such a column, name it in --covariates, or in --keep to make it a feature."
    CONSTANT_IN_FILES = LEAVE_OUT, "To make such a column a feature, name it in --keep."
    TELLING_COLUMN = (
        LEAVE_OUT,
        "If such a column is known for new bags, and not made from the target, name it in --keep.",
    )
    COPIES = KEEP_TOGETHER, "Only `split: paper` or `allow_overlap` in a config puts copies on both sides of a split."
    RELATED_IDS = KEEP_TOGETHER, f"If they are independent, give none as {_GROUP}."
    RELATED_SITES = KEEP_TOGETHER, f"To test within them instead, give the patients' column, or none, as {_GROUP}."
    SPLIT_THROUGH_GROUPS = KEEP_TOGETHER, f"If a group's bags are independent, give none as {_GROUP}."
    CONFOUNDED_SITES = STOP, f"To go on regardless, give the patients' column, or none, as {_GROUP}."
    NEAR_TWINS = (
        STOP,
        f"Name the column that they share with {_GROUP}, or take it from the ids with --id-pattern; if the bags are "
        "independent, give --group-column none.",
    )
    SEEN_IN_TRAINING = (
        STOP,
        "Choose other bags with --where; if they only share their names, or this is meant, give --group-column none.",
    )
    WILD_VALUE = STOP, f"Correct it; if it is a code for a blank, declare it with --missing; if it is right, {_KEEP}."
    TELLING_COVARIATE = STOP, f"Leave it out of the covariates or, if it is known for new bags, {_KEEP}."
    TELLING_FEATURE = STOP, f"Take it out of the data or, if it is known for new bags, {_KEEP}."
    AMOUNTS_AS_TEXT = STOP, f"Write them as plain numbers, with no units or ranges or, if they are categories, {_KEEP}."
    UNLIKE_COLUMN = STOP, f"Write it as in training or, if it is right, {_KEEP}."
    OTHER_AXES = STOP, f"Use X or a layer, or project the new cells as the training cells were and {_KEEP}."
    UNTIMED_BAGS = (
        STOP,
        "Give each bag the time of its event or of its last follow-up, from two columns with --time-column a,b. To "
        "leave them out regardless, give --keep {} or, in an estimator's y, drop them first.",
    )
    REVERSED_FLAG = STOP, f"Name it with the other of --event-column and --censored-column or, if it is right, {_KEEP}."
    NUMBERED_CLASSES = STOP, "Say which they are with --task regression or --task classification (task in a config)."

    def __init__(self, action: str, way_out: str) -> None:
        self.action, self.way_out = action, way_out

    def act(self, evidence: str, column: str = "") -> str:
        """A notice of the `evidence` and of the action. A finding that stops raises it as an `InputError`."""
        text = f"{evidence}. {self.way_out.format(shlex.quote(column) if '--keep' in self.way_out else column)}"
        if self.action == STOP:
            raise InputError(text)
        return f"{self.action}: {text}"


def tells_of_an_action(notice: str) -> bool:
    """Whether a notice came from `Finding.act`, and so bears on the figures."""
    return notice.startswith((f"{LEAVE_OUT}: ", f"{KEEP_TOGETHER}: "))


def as_names(keep: str | Iterable[str]) -> tuple[str, ...]:
    """The option `keep` from Python, where it may be one name."""
    return (keep,) if isinstance(keep, str) else tuple(map(str, keep))


def is_kept(column: str, kept: Iterable[str]) -> bool:
    """Whether the option `keep` names a column."""
    return column.casefold() in map(str.casefold, kept)
