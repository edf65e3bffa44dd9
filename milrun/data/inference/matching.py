"""Which columns of a file of new bags stand for those of the training data? These are the rules for new files."""

import re
from contextlib import suppress

from milrun.core.errors import InputError
from milrun.data.formats.table import Form, Table, listed
from milrun.data.inference import ids, names
from milrun.data.inference.columns import check_names, columns_meant, columns_named, is_match, only
from milrun.data.inference.roles import Columns, Roles, Search, Template
from milrun.data.options import SURVIVAL, Condition, is_off, option


def _trained(search: Search) -> tuple[Template, Columns]:
    """The training data. Bags that came from no table are taken to have had the columns `bag id, features…`."""
    like = search.like
    assert like is not None
    if like.columns:
        return like, like.columns
    return like, Columns(Roles(0, None, list(range(1, like.width + 1))), like.width + 1, None, False, False)


def study_as_in_training(search: Search) -> None:
    """Name the training data's targets, covariates and subgroups. A test file may have its own names for some."""
    like, _ = _trained(search)
    table, options, trained, own = search.table, search.options, like.study.columns, search.request.own
    parts = re.compile(options.id_pattern or "").groupindex
    present = {name.casefold() for name in [*(table.names or map(str, range(1, table.width + 1))), *parts]}
    covariates = trained.get("covariates", [])
    if "covariates" in own and {name.casefold() for name in options.covariates} != {*map(str.casefold, covariates)}:
        raise InputError(f"{option('covariates')} is for fitting, and this model's are {listed(covariates) or 'none'}")
    if missing := [name for name in covariates if name.casefold() not in present]:
        remedy = f"; name a table that has them with {option('labels')}" if search.is_label_table else ""
        raise InputError(f"the model uses covariates that the new bags lack: {listed(missing)}{remedy}")
    idle = ["task"] if search.labeled else ["task", "subgroups", *SURVIVAL]
    for field in idle if "time_column" in trained else [*idle, *SURVIVAL]:
        if field in own:
            raise InputError(f"{option(field)} has no effect here, as the model is fitted; leave it out")

    changes: dict[str, object] = {"covariates": covariates, "subgroups": [], "task": None, **dict.fromkeys(SURVIVAL)}
    if like.study.columns.keys() & {"label_column", "time_column"} and not (search.labeled and "label_column" in own):
        changes["label_column"] = None
    if search.labeled:
        subgroups = options.subgroups or trained.get("subgroups", [])
        changes["subgroups"] = [name for name in subgroups if name.casefold() in present or "subgroups" in own]
        for fields in (SURVIVAL[:1], SURVIVAL[1:]):
            given = {field: getattr(options, field) for field in fields if field in own}
            changes |= given or {field: trained[field][0] for field in fields if field in trained}
        if "label_column" in trained and "label_column" not in own:
            changes["label_column"] = [name for name in trained["label_column"] if name.casefold() in present] or None
    search.options = options.model_copy(update=changes)


def options_that_apply(search: Search) -> None:
    """Pass over the options that only describe the training file, since its columns may be elsewhere here or absent."""
    like, known = _trained(search)
    table, options, old = search.table, search.options, known.roles
    parts = list(re.compile(options.id_pattern or "").groupindex)
    named_as_ids = [at for at, name in enumerate(table.names or []) if names.plain(name) in names.ANY_ID]
    has_own_order = not table.names or known.names or (named_as_ids and old.bag not in named_as_ids)

    def applies(name: str | None, *old_columns: int | None) -> bool:
        if name is None or not (columns_meant(table, name) or name in parts):
            return False
        is_old_number = like.columns is not None and name.isdecimal() and int(name) - 1 in old_columns
        return not (is_old_number and has_own_order)

    changes: dict[str, object] = {"keep": [], "splits": None}
    singles = {"bag_column": old.bag, "group_column": old.group, "instance_label_column": old.instance_label}
    for field, column in singles.items():
        if not applies(getattr(options, field), column) and not is_off(getattr(options, field)):
            changes[field] = None
    if not all(applies(name, *old.coordinates) for name in options.coordinates):
        changes["coordinates"] = []
    if all(columns_named(table, name) for name in parts):
        changes["id_pattern"] = None
    changes["ignore"] = [name for name in options.ignore if applies(name, *range(known.width))]
    changes["where"] = [text for text in options.where if applies(Condition.parse(text).column)]
    # A label column that training did not have is this file's own, and must be there.
    label = options.label_column
    if isinstance(label, str) and "label_column" not in like.study.columns:
        as_before = ((like.label_name or "").casefold(), "" if old.label is None else str(old.label + 1))
        is_pattern = is_match(like.label_name or "", label)
        is_own = search.labeled and label.casefold() not in as_before and not is_pattern
        if not is_own and not applies(label, old.label):
            changes["label_column"] = None
    elif label and "label_column" not in like.study.columns:
        raise InputError(f"{option('label_column')} names several columns, but the training bags have one target")
    own = search.request.own - {"keep", "ignore"}
    search.options = options.model_copy(update={field: value for field, value in changes.items() if field not in own})

    if passed_over := [text for text in options.where if text not in search.options.where]:
        search.remarks.notices.append(f"The new bags lack the column of {listed(passed_over)}, so all of them pass.")
    if options.merge_by is not None and not is_off(options.merge_by) and not applies(options.merge_by):
        raise InputError(
            f"there is to be one bag for each {options.merge_by!r}, but the new bags have no such column; add it, take "
            f"it from {option('labels')} or {option('id_pattern')}, or set {option('merge_by')} to none"
        )


def by_training_names(search: Search) -> None:
    """A column has the role that the column of its name had in training."""
    like, known = _trained(search)
    table, roles = search.table, search.roles
    if like.names and table.names and not search.is_label_table:
        roles.features = named_features(table, like.names)
    # Another name than a plain one such as `label` could be another target.
    is_plain = like.label_name is None or names.plain(like.label_name) in names.BAG_LABELS | names.LABELS
    if roles.features or search.is_label_table:
        search.wants_label = search.labeled and is_plain

    def named(name: str | None, field: str) -> int | None:
        found = [c for c in columns_named(search.extended, name) if c not in roles.features] if name else []
        return only(table, found, field) if found else None

    def as_before(column: int | None, field: str) -> int | None:
        return named(known.names[column], field) if known.names and column is not None else None

    if roles.bag < 0 and not search.is_label_table and (bag := as_before(known.roles.bag, "bag_column")) is not None:
        roles.bag = bag
    if roles.label is None:
        roles.label = named(like.label_name, "label_column")
    of_study = {name.casefold() for names_there in like.study.columns.values() for name in names_there}
    search.left_out |= {column.number: "" for column in search.free() if column.name.casefold() in of_study}
    if roles.group is None and not is_off(search.options.group_column):
        roles.group = named(like.group_name, "group_column")
    if roles.instance_label is None and not search.is_label_table:
        roles.instance_label = as_before(known.roles.instance_label, "instance_label_column")
    axes = [as_before(column, "coordinates") for column in known.roles.coordinates]
    if not roles.coordinates and None not in axes and not search.is_label_table:
        roles.coordinates = [axis for axis in axes if axis is not None]


def named_features(table: Table, wanted: list[str]) -> list[int]:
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
        raise InputError(f"the training bags have feature columns that this file lacks: {listed(missing)}")
    features = [column for columns in matches for column in columns]
    if len(features) > len(wanted):
        check_names(table, features)
        raise InputError("two columns have a training feature's name in different cases; rename one")
    return features


def by_training_order(search: Search) -> None:
    """A table without names has the training file's columns in their order, less some that it does not need."""
    like, known = _trained(search)
    table, old = search.table, known.roles
    if table.names or table.declared.form is not Form.FREE or search.roles.bag >= 0:
        return
    is_moved = search.roles.label not in (None, old.label) and (search.roles.label or 0) < table.width
    if is_moved:  # the labels are not where training had them
        return
    present = [column for column in search.columns[: table.width] if column.number not in table.declared.row_names]
    while len(present) > max(known.width, like.width + 2) and present[-1].is_empty:
        present.pop()
    forms = [range(known.width), [old.bag, old.label, *known.unscreened], [old.bag, old.label, *old.features]]
    orders = [sorted({*range(known.width)} & {*form} - {absent}) for form in forms for absent in (None, old.label)]
    if known.fixed:
        orders = [[old.bag, *old.features]]
    places = [dict(zip(order, present, strict=True)) for order in orders if len(order) == len(present)]
    if not places:
        return
    own_bag = None  # equal widths alone do not show that the order is the same
    with suppress(InputError):
        own_bag, _ = ids.by_position(present, None, None)
    if own_bag and own_bag.count > 2 and own_bag.repeats and len(present) <= like.width + 2:
        places = [place for place in places if place[old.bag] is own_bag]
        if not places:
            raise InputError(
                f"the bag ids seem to be in column {own_bag}, but the training file has them in column "
                f"{old.bag + 1}; put the columns in the same order, or give both files a header"
            )
    if any(place[column] is not places[0][column] for place in places for column in old.features):
        raise InputError(
            "the file has no header and fewer columns than the training file, so it may lack the label or a column "
            "that is not a feature; give both files a header, or give this one the same columns"
        )
    new = {before: column.number for before, column in places[0].items()}
    roles = search.roles
    roles.bag, roles.features = new[old.bag], [new[column] for column in old.features]
    roles.coordinates = roles.coordinates or [new[column] for column in old.coordinates if column in new]
    for role in ("label", "instance_label", "group"):
        if getattr(roles, role) is None:
            setattr(roles, role, new.get(getattr(old, role)))
    search.ignored = set(range(table.width)) - roles.used()


def features_by_position(search: Search) -> None:
    """Where either side has no names, the other columns are the training file's, with or without its unused ones."""
    like, known = _trained(search)
    table, old = search.table, known.roles
    if search.roles.features:
        return
    declared = table.declared.features
    free = [column.number for column in search.free()] if declared is None else sorted(set(declared) - search.ignored)
    everything = [column for column in range(known.width) if column not in (old.bag, old.label)]
    forms = [form for form in (known.unscreened, old.features, everything) if len(form) == len(free)]
    if table.sparse and not search.ignored and (known.sparse or (not forms and len(free) < len(known.unscreened))):
        forms = [everything if known.sparse else known.unscreened]  # sparse rows end at their last value
    if not forms:
        raise InputError(
            f"there are {len(free)} features, but the training bags have {like.width}; "
            "without column names in both files, features are matched by position"
        )
    new = dict(zip(forms[0], free, strict=False))
    search.roles.features = [new[column] for column in old.features if column in new]
    if old.group in new and search.roles.group is None:
        search.roles.group = new[old.group]
    search.ignored |= set(new.values()) - search.roles.used()


def check_new(search: Search) -> None:
    """Refuse a test file without labels, and say which columns the training file did not have."""
    like, known = _trained(search)
    table, roles = search.table, search.roles
    if search.labeled and roles.label is None:
        named = f" {like.label_name!r}" if like.label_name else " of labels"
        raise InputError(f"there is no column{named}; name the labels' column with {option('label_column')}")
    if search.labeled and {roles.label, *search.named["label_column"]}.intersection(roles.features):
        raise InputError(f"{option('label_column')} names a feature, which cannot also hold the labels")
    if not search.is_label_table:
        expected = {name.casefold() for name in known.names or []}
        extra = [table.name(column.number) for column in search.free() if column.name.casefold() not in expected]
        if extra and table.declared.features is None:
            search.remarks.reading["extra columns"] = ", ".join(extra)
        is_guessed = search.options.bag_column is None
        if known.names and is_guessed and roles.group == roles.bag and known.roles.group != known.roles.bag:
            raise InputError(
                f"there is no column {known.names[known.roles.bag]!r}, and in training each {table.name(roles.bag)!r} "
                f"was a group of bags; add that column or, to score each as one bag, give it as {option('bag_column')}"
            )
    if not search.labeled:
        roles.label = roles.instance_label = None
        search.named["label_column"] = []
