"""Reads the chosen bags' targets, covariates and subgroups from their columns.

A training file shows what kind each is. New bags take that from the `Template`, in the functions named `…_as_trained`.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from milrun.core.bags import LARGEST_VALUE, Array
from milrun.core.cells import Label, as_label, as_number, as_value
from milrun.core.errors import InputError, counted, quoted, tallied
from milrun.core.findings import Finding, is_kept
from milrun.core.labels import NEGATIVE, POSITIVE, UNLABELED, may_be_positive
from milrun.core.outcomes.classes import classes_outcome
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.several import Several
from milrun.core.outcomes.survival import Survival, refuse_untimed, survival_labels
from milrun.data.inference.columns import BagColumn, BagRows, Column
from milrun.data.inference.features import decimal_mark
from milrun.data.inference.ids import MOST_NUMBERED_CLASSES
from milrun.data.inference.labels import NO_CODING, Coding, LabelColumn, Targets, label_named
from milrun.data.inference.roles import ParsedTable, Template
from milrun.data.options import ReadOptions, option

_FLAGS: dict[Label | None, float] = {0.0: 0, 1.0: 1, "false": 0, "true": 1, "no": 0, "yes": 1}
# Words say what happened, whichever option names their column. So do cBioPortal's codes, such as "1:DECEASED".
_EVENT_WORDS = (
    re.compile(r"0:.*|alive|living|censored|no event|(event|disease|progression|recurrence|relapse|tumou?r)[ _-]?free"),
    re.compile(r"1:.*|event|dead|death|died|deceased|relapsed?|recurrence|progress(ion|ed)|recurred(/progressed)?"),
)
# The names that suit the column of each option.
_FLAG_NAMES = {
    "event_column": re.compile(r"(?<!no)event(?!free)|dead|death|died|deceased|uncensor|notcensor"),
    "censored_column": re.compile(r"(?<!un)(?<!not)censor|^cens$|cnsr|^(is|still)?(alive|living|survived)"),
}
_CORRECT_IT = f"correct it or, if it stands for a blank, declare it with {option('missing')}"
_PADDED = re.compile(r"0[0-9]+")
_LONGEST_CODE = 5  # longer digits with a zero in front are a date
_AMOUNT = re.compile(r"(?i)([^\w\s]{0,2}|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w*\W*)\s*\d")  # or a date


def has_one_class_label(parsed: ParsedTable) -> bool:
    """Whether the outcome is one class for each bag, and not a number, a survival time or several targets."""
    if parsed.template:
        return not parsed.template.targets and "time_column" not in parsed.template.study
    if len(parsed.named["label_column"]) > 1 or parsed.named["time_column"]:
        return False
    return parsed.roles.label is None or not _is_a_number(parsed.columns[parsed.roles.label], parsed.options)


def _is_a_number(column: Column, options: ReadOptions) -> bool:
    """Fractions mean regression, unless an option says that they are classes."""
    if options.task or options.classes or options.positive_label is not None:
        return options.task == "regression"
    labels = [label for label in map(as_label, column.sample) if label is not None]
    numbers = [label for label in labels if isinstance(label, float)]
    return 2 * len(numbers) > len(labels) and not all(number.is_integer() for number in numbers)


class TargetReader:
    """Reads the targets of the bags in `rows`. `unmerged_rows` has the same rows by the table's own bags."""

    def __init__(self, parsed: ParsedTable, rows: BagRows, unmerged_rows: BagRows) -> None:
        self.parsed, self.rows, self.request, self.remarks = parsed, rows, parsed.request, parsed.remarks
        self.instances = None if parsed.is_label_table else unmerged_rows

    def read(self) -> Targets:
        """The targets that the options and the columns show or, for new bags, those of training."""
        parsed, template, label = self.parsed, self.parsed.template, self.parsed.roles.label
        name = (template and template.label_column) or ("" if label is None else parsed.columns[label].name)
        if "label_column" in template.study if template else len(parsed.named["label_column"]) > 1:
            self.request.refuse_idle("there are several targets", "classes", "instance_label_column")
            return self._several_as_trained(template) if template else self._infer_several()
        if has_one_class_label(parsed):
            return self._classes(label, name, template.coding if template else None, own=None)
        if parsed.named["time_column"] or (template and "time_column" in template.study):
            return self._survival(name)
        self.request.refuse_idle("the target is a number", "classes", "positive_label")
        return self._number(label, name)

    def _classes(self, column: int | None, name: str, trained: Coding | None, own: ReadOptions | None) -> Targets:
        """One of several targets has its `own` options. It makes no remarks, or they would be told for each."""
        options, remarks = (own, None) if own else (self.parsed.options, self.remarks)
        cells = None if column is None else LabelColumn(self.rows, column, options, remarks)
        if not cells or not cells.spelling:
            coding = trained or NO_CODING
            return Targets(classes_outcome(coding.classes, name), np.full(len(self.rows.ids), UNLABELED), coding)
        targets = cells.targets(trained, self.instances)
        return replace(targets, outcome=replace(targets.outcome, name=name))

    def _number(self, column: int | None, name: str) -> Targets:
        """Beside a number, instance labels of 0 and 1 mark the witnesses."""
        values = _numbers(self.parsed, self.rows, column)
        return Targets(Number(name=name), values, codings=[None], by_label={0: NEGATIVE, 1: POSITIVE})

    def _survival(self, name: str) -> Targets:
        self.request.refuse_idle("the target is a survival time", "classes", "positive_label", "instance_label_column")
        outcome = Survival(name=name)
        if not self.parsed.named["time_column"]:
            return Targets(outcome, outcome.unknown(len(self.rows.ids)))
        times = np.full(len(self.rows.ids), np.nan)
        for time in map(self.rows.column, self.parsed.named["time_column"]):
            times = np.where(np.isnan(times), _numbers(self.parsed, self.rows, time.number), times)
            if (times < 0).any():
                least = np.nanmin(times)
                text = next(text for text in time.factorize()[1] if as_number(text) == least)
                raise InputError(f"{time.describe_cell(text)}, but a time cannot be negative; {_CORRECT_IT}")
        events, column = self._events(), self.rows.table.name(self.parsed.named["time_column"][0])
        if untimed := refuse_untimed(events, times, column, is_kept(column, self.parsed.accepted)):
            self.remarks.notices.append(f"Not used, with a flag but no time: {counted(untimed, 'bag')}.")
        return Targets(outcome, survival_labels(events, times))

    def _events(self) -> Array:
        """1 for each bag that had its event, 0 if it is censored, and NaN if that is not known."""
        field = "event_column" if self.parsed.named["event_column"] else "censored_column"
        flag, named = self.rows.column(self.parsed.named[field][0], as_label), self.parsed.options.event_value
        texts = {as_label(text): text for text in flag.factorize()[1]}
        if named is None or field != "event_column":
            events = {label: self._event(flag, text, field) for label, text in texts.items()}
        elif as_label(named) in texts:
            events = {label: float(label == as_label(named)) for label in texts}
        else:
            raise InputError(f"{option('event_value')} is {named!r}, but column {flag} has {quoted([*texts.values()])}")
        meant = [text for label, text in texts.items() if events[label]]
        self.remarks.reading["label column"] += f" (time) and {flag.name or flag} ({', '.join(meant) or 'no'}: event)"
        return np.array([events.get(as_label(text), np.nan) for text in flag.bag_values("a bag has one event")])

    def _event(self, flag: BagColumn, text: str, field: str) -> float:
        """What one of the column's values means, where no option says so."""
        for event, words in enumerate(_EVENT_WORDS):
            if words.fullmatch(str(label := as_label(text))):
                return event
        if label not in _FLAGS:
            raise InputError(
                f"{flag.describe_cell(text)}, but the flag must be 0 or 1, or a word such as Dead; "
                f"give the column as --event-column, and the value that means the event as {option('event_value')}"
            )
        by_name = {other for other, pattern in _FLAG_NAMES.items() if pattern.search(flag.plain)}
        is_reversed = by_name and field not in by_name
        if is_reversed and self.request.insists_on(field) and not is_kept(flag.name, self.parsed.accepted):
            meant = "had its event" if field == "event_column" else "is censored"
            doubt = f"a 1 in column {flag} would mean that a bag {meant}, but its name says otherwise"
            Finding.REVERSED_FLAG.act(doubt, flag.name)
        return _FLAGS[label] if field == "event_column" else 1 - _FLAGS[label]

    def _options_by_target(self, columns: list[int]) -> dict[int, ReadOptions]:
        """The options with each target's own positive label: as in `COLUMN=a`, or the one of `a,b` that it has."""
        options, by_target = self.parsed.options, {}
        unused = set(listed := [part.strip() for part in (options.positive_label or "").split(",") if part.strip()])
        for column in map(self.rows.column, columns):
            has, prefix = column.as_labels, f"{column.name.casefold()}="
            own = [part for part in listed if part.casefold().startswith(prefix)]
            own = own or [part for part in listed if label_named(part, has) in has]
            if len(own) > 1 and len(set(map(as_label, own))) > 1:
                raise InputError(
                    f"{option('positive_label')} has {quoted(own)}, which are all in column {column}; write each "
                    f"target's as in {column.name}={own[0]}"
                )
            unused -= set(own)
            if len(has) == 1 and not own:  # a target with no positive bag, which is skipped later
                own = [part for part in listed if may_be_positive(as_label(part), has)]
            positive = own[0][len(prefix) * own[0].casefold().startswith(prefix) :] if own else None
            by_target[column.number] = options.model_copy(update={"positive_label": positive})
        if unused and self.parsed.template is None:
            raise InputError(f"{option('positive_label')} has {quoted(sorted(unused))}, which no target has")
        return by_target

    def _infer_several(self) -> Targets:
        targets = []
        for column, options in self._options_by_target(self.parsed.named["label_column"]).items():
            name = self.rows.table.name(column)
            is_number = _is_a_number(self.parsed.columns[column], options)
            targets.append(self._number(column, name) if is_number else self._classes(column, name, None, options))
        several, labels = _side_by_side(targets)
        outcome, labels, skipped = several.without_rare(labels)
        if skipped:
            self.remarks.skipped_targets = tuple(skipped)
            self.remarks.warnings.append(f"Skipped, with too few bags of some label: {tallied(skipped, 'target', 50)}.")
        return Targets(outcome, labels, codings=[one.coding for one in targets if one.outcome.name not in skipped])

    def _several_as_trained(self, template: Template) -> Targets:
        """A test file may lack some of the model's targets."""
        names = template.study["label_column"]
        columns = {self.rows.table.name(column).casefold(): column for column in self.parsed.named["label_column"]}
        if unknown := sorted(columns.keys() - {name.casefold() for name in names}):
            raise InputError(f"{option('label_column')} names {quoted(unknown)}, but the targets are {quoted(names)}")
        if self.parsed.labeled and (absent := [name for name in names if name.casefold() not in columns]):
            self.remarks.warnings.append(f"Not tested, with no column: {tallied(absent, 'target', 8)}.")
        targets, by_target = [], self._options_by_target(list(columns.values()))
        for name, coding in zip(names, template.targets, strict=True):
            column = columns.get(name.casefold())
            own = None if column is None else by_target[column]
            targets.append(self._classes(column, name, coding, own) if coding else self._number(column, name))
        return Targets(*_side_by_side(targets))


def _side_by_side(targets: list[Targets]) -> tuple[Several, Array]:
    """The outcome of several targets, and their labels as a matrix in which NaN is unknown."""
    columns = [np.where(target.outcome.known(target.labels), target.labels, np.nan) for target in targets]
    return Several(tuple(target.outcome for target in targets)), np.column_stack(columns)


def _numbers(parsed: ParsedTable, rows: BagRows, number: int | None) -> Array:
    """Each bag's number in a column, or NaN. Refuses any other text, and a bag with two numbers."""
    if number is None:
        return np.full(len(rows.ids), np.nan)
    column = rows.column(number, as_label)
    decimal = parsed.options.decimal or decimal_mark(column.table, [column.number])
    for text in column.factorize()[1]:
        value = as_number(text)
        if value is None or abs(value) > LARGEST_VALUE or {".": ",", ",": "."}[decimal] in text:
            raise InputError(f"{column.describe_cell(text)}, which is not a plain number; {_CORRECT_IT}")
    return np.array(list(map(as_number, column.bag_values("it needs one number for each bag"))), dtype=np.float64)


def infer_covariates(parsed: ParsedTable, rows: BagRows) -> pd.DataFrame | None:
    """A column of numbers or of categories for each covariate of a training file."""
    covariates = {}
    for number in parsed.named["covariates"]:
        column, name = rows.column(number, as_value), rows.table.name(number)
        has_categories = _has_categories(column, parsed.accepted)
        if not has_categories and column.is_id_like and 2 < len(column.values) <= MOST_NUMBERED_CLASSES:
            parsed.remarks.notices.append(
                f"The covariate {column} is used as a number. If its values are categories, write them as words."
            )
        covariates[name] = _covariate(parsed, column, name, [] if has_categories else None)
        if covariates[name].isna().all():
            raise InputError(f"{option('covariates')} names column {column}, which is blank for every bag")
    return pd.DataFrame(covariates) if covariates else None


def covariates_as_trained(parsed: ParsedTable, rows: BagRows, template: Template) -> pd.DataFrame | None:
    """The covariates of new bags, with the names, kinds and spellings of training."""
    covariates, categories = {}, template.covariate_categories
    for name, number in zip(template.study.get("covariates", []), parsed.named["covariates"], strict=False):
        covariates[name] = _covariate(parsed, rows.column(number, as_value), name, categories.get(name))
    return pd.DataFrame(covariates) if covariates else None


def _covariate(parsed: ParsedTable, column: BagColumn, name: str, categories: list[str] | None) -> pd.Series:
    """Each bag's number if `categories` is None. Otherwise its text, spelled as it is there if it is among them."""
    texts = column.bag_values("a covariate has one value for each bag")
    if categories is None:
        values, kind = pd.Series(_numbers(parsed, column.rows, column.number)), "a number"
    else:
        spelled = {as_value(text): text for text in categories}
        values = pd.Series([spelled.get(as_value(text), text or None) for text in texts], dtype=object)
        kind = f"{len(column.values)} categories"
    if blank := int(values.isna().sum()):
        parsed.remarks.notices.append(f"The covariate {column} is blank for {counted(blank, 'bag')}.")
    parsed.remarks.add_to("covariates", f"{name} ({kind})")
    return values


def _has_categories(column: BagColumn, kept: list[str]) -> bool:
    """A few words among many numbers are slips. But 1, 2 and 3a are categories, as are codes such as 05."""
    values = [text for text in column.values if as_label(text) is not None]
    words = [text for text in values if as_number(text) is None]
    is_declared = column.table.cells[column.number].dtype == "category" and len(values) <= MOST_NUMBERED_CLASSES
    if is_declared or (any(map(_PADDED.fullmatch, values)) and max(map(len, values)) <= _LONGEST_CODE):
        return True
    if len(values) <= MOST_NUMBERED_CLASSES or 2 * sum(map(bool, map(_AMOUNT.match, values))) <= len(values):
        return bool(words)
    if 2 * len(words) <= len(values):
        return False
    if not is_kept(column.name, kept):
        word = next(text for text in column.factorize()[1] if as_number(text) is None and as_label(text))
        doubt = f"{column.describe_cell(word)}, and the covariate has {len(values)} such values"
        Finding.AMOUNTS_AS_TEXT.act(doubt, column.name)
    return True


def read_subgroups(parsed: ParsedTable, rows: BagRows) -> pd.DataFrame | None:
    """A column of text for each of the subgroups' columns."""
    columns = map(rows.column, parsed.named["subgroups"])
    texts = {rows.table.name(column.number): column.bag_values("a bag is in one subgroup") for column in columns}
    return pd.DataFrame(texts, dtype=object).replace({"": None}) if texts else None
