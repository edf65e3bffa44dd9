"""The chosen bags' targets, covariates and subgroups, from the columns that the options name."""

import re
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from milrun.core.bags import LARGEST_VALUE, Array
from milrun.core.cells import Label, as_number, as_value, meaning
from milrun.core.dataset import NEGATIVE, POSITIVE
from milrun.core.errors import InputError
from milrun.core.findings import Finding, is_kept
from milrun.core.outcomes.classes import classes_outcome
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.outcome import Outcome
from milrun.core.outcomes.several import Several
from milrun.core.outcomes.survival import Survival, refuse_untimed, survival_labels
from milrun.data.formats.table import counted, listed
from milrun.data.inference.columns import PerBag, Remarks, Rows
from milrun.data.inference.features import decimal_mark
from milrun.data.inference.ids import MOST_NUMBERED_CLASSES
from milrun.data.inference.labels import NO_CODING, BagLabels, Coding, bag_labels
from milrun.data.inference.roles import Search, Study
from milrun.data.options import SURVIVAL, option

_FLAGS: dict[Label | None, float] = {0.0: 0, 1.0: 1, "false": 0, "true": 1, "no": 0, "yes": 1}
# By its name, whether a column's 1 is an event.
_FLAG_NAMES = {
    True: re.compile(r"(?<!no)event(?!free)|dead|death|died|deceased|uncensor|notcensor"),
    False: re.compile(r"(?<!un)(?<!not)censor|^cens$|cnsr|^(is|still)?(alive|living|survived)"),
}
_PADDED = re.compile(r"0[0-9]+")


@dataclass(frozen=True)
class Targets:
    """The bags' labels, and what is needed to read a new file's in the same way."""

    outcome: Outcome
    labels: Array
    codings: list[Coding | None]  # as in `Study`
    classes: BagLabels | None = None  # if there is one target, of classes
    marks: BagLabels | None = None  # by which instances' own labels are coded, if they can be tested on


def has_one_class_label(search: Search) -> bool:
    """Whether the outcome is one class for each bag, and not a number, a survival time or several targets."""
    if _has_several(search) or _is_survival(search):
        return False
    if search.like:
        return not search.like.study.codings
    return search.roles.label is None or not _is_a_number(search, search.roles.label)


def _has_several(search: Search) -> bool:
    return "label_column" in search.like.study.columns if search.like else len(search.named["label_column"]) > 1


def _is_survival(search: Search) -> bool:
    return "time_column" in search.like.study.columns if search.like else bool(search.named["time_column"])


def _is_a_number(search: Search, column: int) -> bool:
    """Fractions mean regression, unless an option says that they are classes."""
    options = search.options
    if options.task or options.classes or options.positive_label is not None:
        return options.task == "regression"
    labels = [label for label in map(meaning, search.columns[column].sample) if label is not None]
    numbers = [label for label in labels if isinstance(label, float)]
    return 2 * len(numbers) > len(labels) and not all(number.is_integer() for number in numbers)


def read_targets(search: Search, rows: Rows, parts: Rows) -> Targets:
    """The labels of the bags in `rows`, which are merged from `parts`."""
    like, label, refuse = search.like, search.roles.label, search.request.refuse_idle
    name = "" if label is None else search.columns[label].name
    if like:
        name = like.label_name or name
    if has_one_class_label(search):
        found = _classes(search, label, rows, parts, like.coding if like else None, search.remarks)
        return Targets(classes_outcome(found.coding.classes, name), found.codes, [], found, found)
    why = "it applies only to a single target of classes"
    refuse("classes", why)
    if _has_several(search):
        refuse("instance_label_column", f"{why} or to a number")
        return _several(search, rows, parts)
    refuse("positive_label", why)
    if _is_survival(search):
        refuse("instance_label_column", f"{why} or to a number")
        return Targets(Survival(name=name), _survival(search, rows), [])
    values = _numbers(search, rows, label)
    return Targets(Number(name=name), values, [None], marks=BagLabels(values, NO_CODING, {0: NEGATIVE, 1: POSITIVE}))


def _classes(
    search: Search, number: int | None, rows: Rows, parts: Rows, trained: Coding | None, remarks: Remarks
) -> BagLabels:
    if number is None:
        return BagLabels(np.full(len(rows.ids), -1), trained or NO_CODING, {})
    by_part = None if search.is_label_table else parts.column(number, meaning)
    return bag_labels(rows.column(number, meaning), by_part, search.options, trained, remarks)


def _survival(search: Search, rows: Rows) -> Array:
    if not search.named["time_column"]:
        return Survival().unknown(len(rows.ids))
    times = _numbers(search, rows, search.roles.label)
    if (times < 0).any():
        time = rows.column(search.named["time_column"][0])
        text = next(text for text in time.coded()[1] if (as_number(text) or 0) < 0)
        raise InputError(f"{time.place_of(text)} is {listed([text])}, but a time cannot be negative")
    flag = rows.column([*search.named["event_column"], *search.named["censored_column"]][0], meaning)
    is_event = bool(search.named["event_column"])
    says = [kind for kind, name in _FLAG_NAMES.items() if name.search(flag.plain)]
    if (
        says == [not is_event]
        and search.request.insists_on("event_column" if is_event else "censored_column")
        and not is_kept(flag.name, search.accepted)
    ):
        meant = "had its event" if is_event else "is censored"
        Finding.REVERSED_FLAG.act(
            f"a 1 in column {flag} would mean that a bag {meant}, but its name says otherwise", flag.name
        )
    for text in flag.coded()[1]:
        if meaning(text) not in _FLAGS:
            raise InputError(f"{flag.place_of(text)} is {listed([text])}, but the flag must be 0 or 1")
    flags = np.array([_FLAGS.get(meaning(text), np.nan) for text in flag.agreed("a bag has one event")])
    events = flags if is_event else 1 - flags
    if untimed := refuse_untimed(events, times, search.extended.name(search.named["time_column"][0])):
        search.remarks.notices.append(f"Not used, with a flag but no time: {counted(untimed, 'bag')}.")
    return survival_labels(events, times)


def _several(search: Search, rows: Rows, parts: Rows) -> Targets:
    if like := search.like:
        names, codings = like.study.columns["label_column"], list(like.study.codings)
        columns = _as_trained(search, names)
    else:
        named = search.named["label_column"]
        names, columns = list(map(search.extended.name, named)), list(named)
        codings = [None if _is_a_number(search, column) else NO_CODING for column in named]
    outcomes: list[Outcome] = []
    labels = np.empty((len(rows.ids), len(columns)))
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        if codings[at] is None:
            outcomes.append(Number(name=name))
            labels[:, at] = _numbers(search, rows, column)
        else:
            remarks = Remarks(warnings=search.remarks.warnings)  # the other facts would be told of each target
            found = _classes(search, column, rows, parts, codings[at] if like else None, remarks)
            outcomes.append(classes_outcome(found.coding.classes, name))
            labels[:, at], codings[at] = np.where(found.codes < 0, np.nan, found.codes), found.coding
    if like:
        return Targets(Several(tuple(outcomes)), labels, codings)
    outcome, labels, skipped = Several(tuple(outcomes)).without_rare(labels)
    if skipped:
        search.remarks.skipped_targets = tuple(skipped)
        search.remarks.warnings.append(
            f"Skipped, with too few bags of some label: {counted(len(skipped), 'target')}, {listed(skipped, 50)}."
        )
    return Targets(outcome, labels, list(compress(codings, [name not in skipped for name in names])))


def _as_trained(search: Search, names: list[str]) -> list[int | None]:
    """The column of each of the model's targets. A test file may lack some."""
    columns = {search.extended.name(column).casefold(): column for column in search.named["label_column"]}
    if strangers := sorted(columns.keys() - {name.casefold() for name in names}):
        raise InputError(f"{option('label_column')} names {listed(strangers)}, but the targets are {listed(names)}")
    absent = [name for name in names if name.casefold() not in columns]
    if absent and search.labeled:
        search.remarks.warnings.append(
            f"Not tested, with no column: {counted(len(absent), 'target')}, {listed(absent)}."
        )
    return [columns.get(name.casefold()) for name in names]


def _numbers(search: Search, rows: Rows, number: int | None) -> Array:
    """Each bag's number in a column, or NaN. Refuses any other text, and a bag with two numbers."""
    if number is None:
        return np.full(len(rows.ids), np.nan)
    column = rows.column(number, meaning)
    decimal = search.options.decimal or decimal_mark(column.table, [column.number])
    for text in column.coded()[1]:
        value = as_number(text)
        if value is None or abs(value) > LARGEST_VALUE or {".": ",", ",": "."}[decimal] in text:
            raise InputError(
                f"{column.place_of(text)} is {listed([text])}, which is not a plain number; correct it, or leave it "
                "blank if it is unknown"
            )
    return np.array([as_number(text) for text in column.agreed("it needs one number for each bag")], dtype=np.float64)


def read_covariates(search: Search, rows: Rows) -> pd.DataFrame | None:
    """A column of numbers or of categories for each covariate. New bags have the names and kinds of training."""
    found, kinds, like = {}, [], search.like
    for at, number in enumerate(search.named["covariates"]):
        column = rows.column(number, as_value)
        name = like.study.columns["covariates"][at] if like else column.table.name(number)
        texts = column.agreed("a covariate has one value for each bag")
        has_categories = name in like.study.categories if like else _has_categories(column)
        if has_categories:
            spelled = {as_value(text): text for text in like.study.categories[name]} if like else {}
            found[name] = pd.Series([spelled.get(as_value(text), text or None) for text in texts], dtype=object)
            kinds.append(f"{name} ({len(column.values)} categories)")
        else:
            found[name] = pd.Series(_numbers(search, rows, number))
            kinds.append(f"{name} (a number)")
            if not like and column.is_id_like and 2 < len(column.values) <= MOST_NUMBERED_CLASSES:
                search.remarks.notices.append(
                    f"The covariate {column} is used as a number. If its values are categories, write them as words."
                )
        blank = int(found[name].isna().sum())
        if blank == len(texts) and not like:
            raise InputError(f"{option('covariates')} names column {column}, which is blank for every bag")
        if blank:
            search.remarks.notices.append(f"The covariate {column} is blank for {counted(blank, 'bag')}.")
    if not found:
        return None
    search.remarks.reading["covariates"] = ", ".join(kinds)
    return pd.DataFrame(found)


def _has_categories(column: PerBag) -> bool:
    """A few words among many numbers are slips. But 1, 2 and 3a are categories, as are codes such as 05."""
    values = [text for text in column.values if meaning(text) is not None]
    numbers = sum(as_number(text) is not None for text in values)
    is_declared = column.table.cells[column.number].dtype == "category" and len(values) <= MOST_NUMBERED_CLASSES
    if is_declared or any(map(_PADDED.fullmatch, values)):
        return True
    return numbers < len(values) and numbers <= max(10, 0.8 * len(values))


def read_subgroups(search: Search, rows: Rows) -> pd.DataFrame | None:
    """A column of text for each of the subgroups' columns."""
    found = {}
    for number in search.named["subgroups"]:
        texts = rows.column(number).agreed("a bag is in one subgroup")
        found[rows.table.name(number)] = [text or None for text in texts]
    return pd.DataFrame(found, dtype=object) if found else None


def study_of(search: Search, targets: Targets, covariates: pd.DataFrame | None) -> Study:
    """What a model keeps of these columns."""
    table = search.extended
    columns = {
        field: [search.columns[column].name or str(column + 1) for column in search.named[field]]
        for field in (*SURVIVAL, "covariates", "subgroups")
        if search.named[field]
    }
    if len(search.named["label_column"]) > 1:
        skipped = search.remarks.skipped_targets
        columns["label_column"] = [
            name for name in map(table.name, search.named["label_column"]) if name not in skipped
        ]
    words = {} if covariates is None else covariates.select_dtypes(object)
    return Study(columns, targets.codings, {name: sorted(words[name].dropna().unique()) for name in words})
