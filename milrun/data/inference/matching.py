"""The rules that apply a `Template` to a file of new bags: which of its columns stand for the training data's."""

from contextlib import suppress
from itertools import chain

from milrun.core.errors import InputError, quoted
from milrun.data.formats.table import Form, RawTable
from milrun.data.inference import ids, names
from milrun.data.inference.columns import columns_meant, columns_named, is_match, sole_candidate
from milrun.data.inference.roles import ParsedTable, Template, TrainedTable
from milrun.data.options import SURVIVAL, Condition, id_fields, is_off, names_in, one_or_more, option


def adapt_options(parsed: ParsedTable, template: Template) -> None:
    """Make the options, which are mostly the training file's, fit this one."""
    parsed.options = options = parsed.options.model_copy(update=_study_options(parsed, template.study))
    changes, binding = _inapplicable_options(parsed, template), parsed.request.explicit - {"keep", "ignore"}
    parsed.options = options.model_copy(update={field: changes[field] for field in changes.keys() - binding})
    if passed_over := [text for text in options.where if text not in parsed.options.where]:
        parsed.remarks.notices.append(f"The new bags lack the column of {quoted(passed_over)}, so all of them pass.")


def _study_options(parsed: ParsedTable, trained: dict[str, list[str]]) -> dict[str, object]:
    """The options that name the `trained` targets, covariates and subgroups. A test file may have its own names."""
    table, options, explicit = parsed.table, parsed.options, parsed.request.explicit
    present = {name.casefold() for name in [*(table.names or map(str, range(1, table.width + 1))), *id_fields(options)]}
    covariates = trained.get("covariates", [])
    if "covariates" in explicit and set(map(str.casefold, options.covariates)) != set(map(str.casefold, covariates)):
        raise InputError(f"{option('covariates')} is for fitting, and this model's are {quoted(covariates) or 'none'}")
    if missing := [name for name in covariates if name.casefold() not in present]:
        remedy = f"; name a table that has them with {option('labels')}" if parsed.is_label_table else ""
        raise InputError(f"the model uses covariates that the new bags lack: {quoted(missing)}{remedy}")
    parsed.request.refuse_idle("the model is fitted", "task", *(() if "time_column" in trained else SURVIVAL))
    if not parsed.labeled:
        parsed.request.refuse_idle("the new bags' labels are not read", "subgroups", *SURVIVAL)

    changes: dict[str, object] = {"covariates": covariates, "subgroups": [], "task": None, **dict.fromkeys(SURVIVAL)}
    if trained.keys() & {"label_column", "time_column"} and not (parsed.labeled and "label_column" in explicit):
        changes["label_column"] = None
    if parsed.labeled:
        subgroups = options.subgroups or trained.get("subgroups", [])
        changes["subgroups"] = [name for name in subgroups if name.casefold() in present or "subgroups" in explicit]
        for fields in (["time_column"], ["event_column", "censored_column"]):
            given = {field: getattr(options, field) for field in fields if field in explicit}
            changes |= given or {field: one_or_more(trained[field]) for field in fields if field in trained}
        if "label_column" in trained and "label_column" not in explicit:
            changes["label_column"] = [name for name in trained["label_column"] if name.casefold() in present] or None
    return changes


def _inapplicable_options(parsed: ParsedTable, template: Template) -> dict[str, object]:
    """New values for the options that only describe the training file, whose columns may be elsewhere or absent."""
    table, options, trained = parsed.table, parsed.options, template.trained_table
    named_as_ids = [at for at, name in enumerate(table.names or []) if names.plain(name) in names.ANY_ID]
    has_own_order = not table.names or trained.names or (named_as_ids and trained.bag not in named_as_ids)

    def applies(name: str | None, *training_columns: int | None) -> bool:
        """Whether this file has the column, and it is not a number that only counts the training file's."""
        if name is None or not (columns_meant(table, name) or name in id_fields(options)):
            return False
        is_training_number = template.table is not None and name.isdecimal() and int(name) - 1 in training_columns
        return not (is_training_number and has_own_order)

    changes: dict[str, object] = {"keep": [], "splits": None}
    for role in ("bag", "group", "instance_label"):
        name = getattr(options, f"{role}_column")
        if not applies(name, getattr(trained, role)) and not is_off(name):
            changes[f"{role}_column"] = None
    if not all(applies(name, *trained.coordinates) for name in options.coordinates):
        changes["coordinates"] = []
    if all(columns_named(table, name) for name in id_fields(options)):
        changes["id_pattern"] = None
    changes["ignore"] = [name for name in options.ignore if applies(name, *range(trained.width))]
    changes["where"] = where = [text for text in options.where if applies(Condition.parse(text).column)]
    if lacking := [text for text in template.instance_conditions if text in options.where and text not in where]:
        raise InputError(f"the model is of the instances with {quoted(lacking)}, and the new bags lack that column")
    label = None if "label_column" in template.study else options.label_column
    if isinstance(label, list):
        raise InputError(f"{option('label_column')} names several columns, but the training bags have one target")
    if label is not None and not applies(label, trained.label):
        is_old_number = trained.label is not None and label == str(trained.label + 1)
        old_name = template.label_column or ""
        is_old_name = label.casefold() == old_name.casefold() or is_match(old_name, label)
        if is_old_number or is_old_name or not parsed.labeled:  # any other is this file's own, and must be there
            changes["label_column"] = None
    if names_in(options, "merge_by") and not applies(options.merge_by):
        raise InputError(
            f"there is to be one bag for each {options.merge_by!r}, but the new bags have no such column; add it, take "
            f"it from {option('labels')} or {option('id_pattern')}, or set {option('merge_by')} to none"
        )
    return changes


def by_training_names(parsed: ParsedTable, template: Template) -> None:
    """A column has the role that the column of its name had in training."""
    table, roles, trained = parsed.table, parsed.roles, template.trained_table
    if template.names and table.names and not parsed.is_label_table:
        roles.features = named_features(table, template.names)
    # Another name than a plain one such as `label` could be another target.
    is_plain = template.label_column is None or names.plain(template.label_column) in names.BAG_LABELS | names.LABELS
    if roles.features or parsed.is_label_table:
        parsed.wants_label = parsed.labeled and is_plain

    def named(name: str | None, field: str) -> int | None:
        columns = [c for c in columns_named(parsed.extended, name) if c not in roles.features] if name else []
        return sole_candidate(table, columns, field) if columns else None

    def named_as(column: int | None, field: str) -> int | None:
        if not trained.names or column is None or parsed.is_label_table:
            return None
        return named(trained.names[column], field)

    if roles.bag < 0 and (bag := named_as(trained.bag, "bag_column")) is not None:
        roles.bag = bag
    if roles.label is None:
        roles.label = named(template.label_column, "label_column")
    of_study = set(map(str.casefold, chain(*template.study.values())))
    parsed.left_out |= {column.number: "" for column in parsed.free() if column.name.casefold() in of_study}
    if roles.group is None and not is_off(parsed.options.group_column):
        roles.group = named(template.group_column, "group_column")
    if roles.instance_label is None:
        roles.instance_label = named_as(trained.instance_label, "instance_label_column")
    axes = [named_as(column, "coordinates") for column in trained.coordinates]
    if not roles.coordinates and None not in axes:
        roles.coordinates = [axis for axis in axes if axis is not None]


def named_features(table: RawTable, wanted: list[str]) -> list[int]:
    """The columns with the training features' names, in their order. A name may be in another case."""
    exact: dict[str, list[int]] = {}
    for number, name in enumerate(table.names or []):
        exact.setdefault(name, []).append(number)
    for number in table.declared.features or ():  # these come before other columns of their names
        exact[table.name(number)] = [number]
    taken = set(wanted)
    matches = [
        exact.get(name) or [c for c in columns_named(table, name) if table.name(c) not in taken] for name in wanted
    ]
    if missing := [name for name, columns in zip(wanted, matches, strict=True) if not columns]:
        raise InputError(f"the training bags have feature columns that this file lacks: {quoted(missing)}")
    if repeated := [name for name, columns in zip(wanted, matches, strict=True) if len(columns) > 1]:
        raise InputError(f"two columns are named {quoted(repeated, 1)}, in any case, as a feature is; rename one")
    return [columns[0] for columns in matches]


def by_training_order(parsed: ParsedTable, template: Template) -> None:
    """A table without names has the training file's columns in their order, less some that it does not need."""
    table, roles, trained = parsed.table, parsed.roles, template.trained_table
    if table.names or table.declared.form is not Form.FREE or roles.bag >= 0 or parsed.is_label_table:
        return
    if roles.label is not None and roles.label != trained.label and roles.label < table.width:
        return  # an option puts the labels elsewhere than training had them
    present = [column for column in parsed.columns[: table.width] if column.number not in table.declared.row_names]
    while len(present) > max(trained.width, template.width + 2) and present[-1].is_empty:
        present.pop()
    # Each mapping is from the training file's columns to this file's.
    mappings = [dict(zip(order, present, strict=True)) for order in _orders(trained) if len(order) == len(present)]
    if not mappings:
        return
    inferred_bag = None  # equal widths alone do not show that the order is the same
    with suppress(InputError):
        inferred_bag, _ = ids.by_position(present, None, None)
    if inferred_bag and inferred_bag.count > 2 and inferred_bag.repeats and len(present) <= template.width + 2:
        mappings = [mapping for mapping in mappings if mapping[trained.bag] is inferred_bag]
        if not mappings:
            raise InputError(
                f"the bag ids seem to be in column {inferred_bag}, but the training file has them in column "
                f"{trained.bag + 1}; put the columns in the same order, or give both files a header"
            )
    if any(mapping[column] is not mappings[0][column] for mapping in mappings for column in trained.features):
        raise InputError(
            "the file has no header and fewer columns than the training file, so it may lack the label or a column "
            "that is not a feature; give both files a header, or give this one the same columns"
        )
    new = {before: column.number for before, column in mappings[0].items()}
    roles.bag, roles.features = new[trained.bag], [new[column] for column in trained.features]
    roles.coordinates = roles.coordinates or [new[column] for column in trained.coordinates if column in new]
    for role in ("label", "instance_label", "group"):
        if getattr(roles, role) is None and not is_off(parsed.options.group_column if role == "group" else None):
            setattr(roles, role, new.get(getattr(trained, role)))
    parsed.ignored = set(range(table.width)) - roles.used()


def _orders(trained: TrainedTable) -> list[list[int]]:
    """The sets of the training file's columns that a new file may have: all or the needed ones, with labels or not."""
    every = range(trained.width)
    if trained.fixed:
        return [[trained.bag, *trained.features]]
    subsets = [{trained.bag, trained.label, *columns} for columns in (every, trained.unscreened, trained.features)]
    return [[at for at in every if at in order] for subset in subsets for order in (subset, subset - {trained.label})]


def features_by_position(parsed: ParsedTable, template: Template) -> None:
    """Where either side has no names, the other columns are the training file's, with or without its unused ones."""
    if parsed.roles.features or parsed.is_label_table:
        return
    table, trained = parsed.table, template.trained_table
    declared = table.declared.features
    free = [column.number for column in parsed.free()] if declared is None else sorted(set(declared) - parsed.ignored)
    everything = [column for column in range(trained.width) if column not in (trained.bag, trained.label)]
    fitting = [columns for columns in (trained.unscreened, trained.features, everything) if len(columns) == len(free)]
    is_short = not fitting and len(free) < len(trained.unscreened)
    if table.sparse and not parsed.ignored and (trained.sparse or is_short):  # sparse rows end at their last value
        fitting = [everything if trained.sparse else trained.unscreened]
    if not fitting:
        raise InputError(
            f"there are {len(free)} features, but the training bags have {template.width}; "
            "without column names in both files, features are matched by position"
        )
    new = dict(zip(fitting[0], free, strict=False))
    parsed.roles.features = [new[column] for column in trained.features if column in new]
    if trained.group in new and parsed.roles.group is None and not is_off(parsed.options.group_column):
        parsed.roles.group = new[trained.group]
    parsed.ignored |= set(new.values()) - parsed.roles.used()


def finish(parsed: ParsedTable, template: Template) -> None:
    """Refuse a test file without labels, list the columns that training did not have, and drop unwanted labels."""
    table, roles, trained = parsed.table, parsed.roles, template.trained_table
    if parsed.labeled and roles.label is None:
        named = f" {template.label_column!r}" if template.label_column else " of labels"
        raise InputError(f"there is no column{named}; name the labels' column with {option('label_column')}")
    if parsed.labeled and {roles.label, *parsed.named["label_column"]}.intersection(roles.features):
        raise InputError(f"{option('label_column')} names a feature, which cannot also hold the labels")
    if not parsed.is_label_table:
        expected = {name.casefold() for name in trained.names or []}
        extra = [table.name(column.number) for column in parsed.free() if column.name.casefold() not in expected]
        if extra and table.declared.features is None:
            parsed.remarks.reading["extra columns"] = ", ".join(extra)
        is_guessed = parsed.options.bag_column is None
        if trained.names and is_guessed and roles.group == roles.bag and trained.group != trained.bag:
            raise InputError(
                f"there is no column {trained.names[trained.bag]!r}, and in training each {table.name(roles.bag)!r} "
                f"was a group of bags; add that column or, to score each as one bag, give it as {option('bag_column')}"
            )
    if not parsed.labeled:
        roles.label = roles.instance_label = None
        parsed.named["label_column"] = []
