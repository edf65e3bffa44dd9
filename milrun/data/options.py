"""The options for reading a file. `milrun --help` imports this, so it must not import numpy or pandas."""

import os
import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

SURVIVAL = ("time_column", "event_column", "censored_column")
NEVER_GUESSED = ("where", "merge_by", *SURVIVAL, "covariates", "subgroups")  # the roles that only an option gives
OF_INSTANCES = ("ignore", "keep", "coordinates", "instance_label_column", "explain_by")  # these name no label's column


def _flag(metavar: str | None, description: str, default: Any = None) -> Any:
    """A field, with what `--help` shows for it."""
    return Field(default=default, description=description, json_schema_extra={"metavar": metavar})


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | os.PathLike) else value


def _as_texts(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(map(_as_text, value if isinstance(value, list | tuple) else [value]))


class Condition(NamedTuple):
    """One value of the option `where`."""

    column: str
    operator: str  # = or !=
    values: str

    @staticmethod
    def parse(text: str) -> "Condition":
        """The parts of `COLUMN=a,b` or `COLUMN!=a,b`."""
        match = re.fullmatch(r"\s*([^=]*[^=!<>\s])\s*(!?=)=?\s*(.*)", text, re.DOTALL)
        if match is None:
            raise ValueError(f"write {text!r} as COLUMN=a,b or as COLUMN!=a,b")
        return Condition(*match.groups())


def one_or_more(value: Any) -> Any:
    """Columns as an option holds them: a list only if there are several."""
    names = _as_texts(value)
    return names if len(names) > 1 else next(iter(names), None)


def _as_one_text(value: Any) -> Any:
    listed = [f"{name}={label}" for name, label in value.items()] if isinstance(value, dict) else value
    return ",".join(map(str, listed)) if isinstance(listed, list | tuple) else _as_text(value)


def _as_tables(value: Any) -> list[Any]:
    tables = _as_texts(value)
    if not all(isinstance(table, str) or hasattr(table, "columns") for table in tables):
        raise ValueError("a label table is a path or a DataFrame")
    return tables


def _checked_conditions(texts: list[str]) -> list[str]:
    for text in texts:
        Condition.parse(text)
    return texts


def _checked_pattern(pattern: str | None) -> str | None:
    try:
        if pattern is not None and not re.compile(pattern).groupindex:
            raise ValueError("it has no named group; write a part of the id as in (?P<patient>P[0-9]+)")
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"it is not a regular expression ({error})") from error
    return pattern


_Text = Annotated[str | None, BeforeValidator(_as_text)]
_Texts = Annotated[list[str], BeforeValidator(_as_texts)]
_OneOrMore = Annotated[str | list[str] | None, BeforeValidator(one_or_more)]
_Listed = Annotated[str | None, BeforeValidator(_as_one_text)]
_Tables = Annotated[list[Any], BeforeValidator(_as_tables)]  # paths or, from Python, DataFrames
_Conditions = Annotated[_Texts, AfterValidator(_checked_conditions)]
_Pattern = Annotated[str | None, AfterValidator(_checked_pattern)]


class ReadOptions(BaseModel):
    """How to read a file of bags; whatever is left out is worked out from the file.

    Each option is an argument of `read_bags`, a key of a dataset in a config, and a flag. A column is given by its
    name, or by its number from 1. docs/cohorts.md explains them.

    Examples
    --------
    >>> ReadOptions(bag_column=2, ignore="note").model_dump(exclude_defaults=True)
    {'bag_column': '2', 'ignore': ['note']}
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    labels: _Tables = _flag("TABLE", "A table of the bags' labels. Repeat to join several.", default=[])
    bag_column: _Text = _flag("COLUMN", "The column of bag ids: a name, or a number from 1.")
    label_column: _OneOrMore = _flag("COLUMN", "The labels. Repeat it, or give '*_mut', for several.")
    task: Literal["classification", "regression"] | None = _flag("NAME", "classification or regression.")
    time_column: _OneOrMore = _flag("a,b", "For survival: the time, from the first that is not blank.")
    event_column: _Text = _flag("COLUMN", "For survival: 1, or a word such as Dead, if the event happened.")
    event_value: _Text = _flag("VALUE", "The value of that column which means the event; no other does.")
    censored_column: _Text = _flag("COLUMN", "For survival: 1 if the event did not happen.")
    covariates: _Texts = _flag("a,b", "Columns of one value for each bag, to use beside the instances.", default=[])
    subgroups: _Texts = _flag("a,b", "Columns by which to break the results down; never fitted on.", default=[])
    positive_label: _Listed = _flag("LABEL", "The positive label. For several targets: a,b or COLUMN=a,COLUMN=b.")
    classes: _Texts = _flag("a,b", "Use only the bags with these labels; of two, the last is positive.", default=[])
    group_column: _Text = _flag("COLUMN", "Bags that share its value stay on one side of every split; or `none`.")
    splits: _Text = _flag("COLUMN|PATH", "Given splits: folds or train/val/test, in a column, file or folder.")
    where: _Conditions = _flag("COLUMN=a,b", "Use only the bags, or cells, that pass; also !=. Repeatable.", default=[])
    unlisted: Literal["unlabeled", "skip"] | None = _flag("unlabeled|skip", "For files that no label table lists.")
    id_pattern: _Pattern = _flag("REGEX", "Its groups, such as (?P<patient>P\\d+), make columns of the bags' ids.")
    merge_by: _Text = _flag("COLUMN", "Make one bag for each of its values, such as each patient.")
    coordinates: _Texts = _flag("x,y", "Columns that say where each instance lies; never features.", default=[])
    instance_label_column: _Text = _flag("COLUMN", "The column of instances' own labels; never fitted on.")
    explain_by: _Text = _flag("COLUMN", "An annotation of the instances, such as their cell type; never fitted on.")
    ignore: _Texts = _flag("a,b", "Columns that are not features.", default=[])
    keep: _Texts = _flag("a,b", "Columns to use whatever their values look like.", default=[])
    missing: _Texts = _flag("a,b", "Further codes for a blank, such as -999.", default=[])
    header: bool | None = _flag(None, "Whether the table has a row of names.")
    decimal: Literal[".", ","] | None = _flag("MARK", "The decimal mark: . or ,")
    sheet: _Text = _flag("NAME", "The sheet of a workbook.")
    array: str | None = _flag("NAME", "The features: raw, a layer or obsm of an .h5ad; a key of .h5, .npz or .pt.")
    encoding: str | None = _flag("NAME", "The text encoding. [default: utf-8]")
    layout: str | None = _flag("NAME", "The file layout, where its name does not tell.")


def is_off(value: str | None) -> bool:
    """Whether an option that names a column is "none"."""
    return (value or "").strip().casefold() == "none"


def names_in(options: ReadOptions, field: str) -> list[str]:
    """What the option `field` calls its columns."""
    value = getattr(options, field)
    if field == "where":
        return [Condition.parse(text).column for text in value]
    if value is None or (field in ("group_column", "merge_by") and is_off(value)):
        return []
    return [value] if isinstance(value, str) else list(value)


def id_fields(options: ReadOptions) -> list[str]:
    """The names of the columns that `id_pattern` makes of the bags' ids."""
    return list(re.compile(options.id_pattern or "").groupindex)


def option(name: str) -> str:
    """An option as a message names it.

    >>> option("bag_column")
    '--bag-column (bag_column in a config)'
    """
    return f"--{name.replace('_', '-')} ({name} in a config)"
