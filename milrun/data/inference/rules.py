"""Gives each column of a table its role: from the options, the layout, its position, its name, and then its values.

`find_roles` lists the rules in order. Those that match a file of new bags to the training file are in `matching`.
"""

import re
from itertools import chain, product

from milrun.core.cells import as_number
from milrun.core.errors import InputError, quoted
from milrun.core.labels import is_positive
from milrun.data.formats.table import Form, RawTable
from milrun.data.inference import ids, matching, names, screening
from milrun.data.inference.columns import (
    BagColumn,
    Column,
    check_names,
    column_given,
    columns_given,
    columns_matching,
    columns_meant,
    sole_candidate,
)
from milrun.data.inference.roles import ParsedTable
from milrun.data.options import NEVER_GUESSED, SURVIVAL, names_in, option

_PLACE = r"(?:tile|patch|spot|cell|pixel|px|coords?|coordinates?|pos|position|loc|location|center|centre|centroid)*"
_AXIS = re.compile(rf"(?P<prefix>{_PLACE})(?P<axis>[xyz])(?P<suffix>{_PLACE}(?:um)?)")
_ONE_OF_SEVERAL = re.compile(r"(label|target|class) \w.*|\w.* (label|target)|(label|target|class|y)\d+")
_CODE = re.compile(r"[^\W\d]+[ .-]?\d+|(?=.*\d)(?=.*[^\W\d_])[\w-]{8,}")  # P017, or a barcode
_OTHER_LABELS = names.BAG_LABELS | names.LABELS | names.INSTANCE_LABELS
# Without a usual name, many small groups are taken for individuals, and a few large ones for categories.
_FEWEST_GROUPS, _MOST_BAGS_IN_A_GROUP = 8, 10


def find_roles(parsed: ParsedTable) -> ParsedTable:
    """Give each of the table's columns its role.

    In a training table of instances, the features are whichever columns are left. A file of new bags has the training
    features, but may have its own names for other columns.
    """
    template, roles = parsed.template, parsed.roles
    if template:
        matching.adapt_options(parsed, template)
    _by_options(parsed)
    _targets_by_options(parsed)
    if template:
        matching.by_training_names(parsed, template)
        matching.by_training_order(parsed, template)
    _by_layout(parsed)
    _by_position(parsed)
    _bag_by_name(parsed)
    _blank_out_missing(parsed)
    _label_by_name(parsed)
    _check_one_role_each(parsed)
    _leave_out_by_name(parsed)
    if template:
        matching.features_by_position(parsed, template)
    unscreened = parsed.free()
    if not roles.coordinates and not parsed.is_label_table:
        roles.coordinates = named_coordinates(unscreened)
    _by_values(parsed)
    if parsed.is_label_table:
        _only_possible_label(parsed)
    elif not template:
        _the_rest_are_features(parsed, unscreened)
    if template:
        matching.finish(parsed, template)
    else:
        _explain(parsed)
    return parsed


def _by_options(parsed: ParsedTable) -> None:
    """The columns that the options name, but for the labels."""
    table, options, roles = parsed.table, parsed.options, parsed.roles
    parsed.ignored = {column for name in options.ignore for column in columns_given(table, name, "ignore")}
    kept = [name for name in options.keep if name != options.array]
    parsed.kept = {column for name in kept for column in columns_given(table, name, "keep")}
    extended = parsed.extended

    def named(field: str, within: RawTable) -> list[int]:
        return list(dict.fromkeys(column_given(within, name, field) for name in names_in(options, field)))

    roles.bag = next(iter(named("bag_column", table)), -1)
    roles.group = next(iter(named("group_column", extended)), None)
    if options.splits is not None and columns_meant(extended, options.splits):  # or else it is a path
        roles.split = column_given(extended, options.splits, "splits")
    parsed.named["where"] = [column_given(extended, name, "where") for name in names_in(options, "where")]
    times = [[text] if columns_meant(extended, text) else text.split(",") for text in names_in(options, "time_column")]
    parsed.named["time_column"] = [column_given(extended, name.strip(), "time_column") for name in chain(*times)]
    parsed.named |= {field: named(field, extended) for field in NEVER_GUESSED if field not in parsed.named}
    parsed.named["explain_by"] = named("explain_by", table)
    roles.coordinates = named("coordinates", table)
    roles.instance_label = next(iter(named("instance_label_column", table)), None)


def _targets_by_options(parsed: ParsedTable) -> None:
    """The targets that the options name, or else those that a training file declares. The first is the `label`."""
    table, options, roles, named = parsed.extended, parsed.options, parsed.roles, parsed.named
    times, flags = named["time_column"], named["event_column"] + named["censored_column"]
    if times or flags:
        if options.label_column is not None or options.task is not None:
            raise InputError(f"{option('time_column')} sets the target; leave out --label-column and --task")
        if not times or len(flags) != 1:
            raise InputError(f"survival needs {option('time_column')}, and one of --event-column and --censored-column")
    if not named["event_column"]:
        parsed.request.refuse_idle(f"it needs {option('event_column')}", "event_value")
    if named["covariates"] and not table.names:
        raise InputError(f"{option('covariates')} needs a table with column names")
    declared = parsed.table.declared
    others = {roles.bag, roles.group, roles.split, declared.bag, *(declared.features or ()), *parsed.ignored}
    others.update(*named.values())
    targets: list[int] = []
    for text in names_in(options, "label_column"):
        if columns_meant(table, text):
            targets.append(column_given(table, text, "label_column"))
        else:  # a pattern passes over the columns that have another role
            matches = [column for column in columns_matching(table, text) if column not in others]
            targets += matches or columns_given(table, text, "label_column")
    if not targets and not times and not parsed.template:
        targets = [column for column in declared.labels if column not in others]
    named["label_column"] = list(dict.fromkeys(targets))
    roles.label = next(iter(targets + times), None)
    outcomes = [*named["label_column"], *times, *flags]
    for column in outcomes:
        if column in named["covariates"] or outcomes.count(column) > 1:
            raise InputError(f"{table.name(column)!r} is a target, so it cannot also have another role")
    parsed.left_out |= dict.fromkeys([*outcomes, *declared.labels, *named["covariates"]], "")


def _by_layout(parsed: ParsedTable) -> None:
    """What the file declares. Attributes run `bag id, features…, class` unless it says otherwise."""
    table, roles, declared = parsed.table, parsed.roles, parsed.table.declared
    bag, label = declared.bag, declared.label
    if declared.features is not None:
        parsed.left_out |= dict.fromkeys(set(declared.features) - parsed.kept, "")
    if declared.form is Form.ATTRIBUTES and bag is None:
        label = table.width - 1 if label is None else label
        bag = 1 if label == 0 else 0
    parsed.left_out |= {column: "" for column in (bag, label) if column is not None}
    if roles.bag < 0 and bag is not None:
        roles.bag = bag
    if roles.label is None and parsed.wants_label and label not in parsed.ignored:
        roles.label = label
    if declared.form is Form.BAG_MATRICES and label is not None and roles.instance_label is None:
        last = table.width - 3  # the bag ids and the labels follow each bag's matrix
        is_spare = last not in parsed.kept and last >= (parsed.template.width if parsed.template else 0)
        if is_spare and parsed.columns[last].as_labels <= {-1, 0, 1, *parsed.columns[label].as_labels}:
            roles.instance_label = last


def _by_position(parsed: ParsedTable) -> None:
    """In a table without names, the bag and label columns come first or last, beside any row numbers."""
    table, roles = parsed.table, parsed.roles
    if table.names or table.declared.form is not Form.FREE or roles.features or parsed.is_label_table:
        return
    # A kept column still counts for the positions, unless it is the row numbers in front of them.
    numbers = {column.number for column in parsed.free()}.union(parsed.kept - {0}) - {*table.declared.row_names}
    free = [parsed.columns[number] for number in sorted(numbers)]
    while free and free[-1].is_empty:
        parsed.left_out[free.pop().number] = ""
    while len(free) > 1 and free[0].is_empty and (roles.label is not None or free[1].is_label_like):
        parsed.left_out[free.pop(0).number] = ""
    if free and free[0].number == 0 and roles.bag <= 2 and free[0].numbers_rows:
        parsed.left_out[free.pop(0).number] = screening.ROW_NUMBERS
    known_bag = parsed.columns[roles.bag] if roles.bag >= 0 else None
    bag, label = ids.by_position(free, known_bag, None if roles.label is None else parsed.columns[roles.label])
    roles.bag, roles.label = bag.number, None if label is None else label.number


def _bag_by_name(parsed: ParsedTable) -> None:
    """The column that is named as bag ids."""
    roles = parsed.roles
    if roles.bag >= 0:
        return
    candidates = parsed.free()
    if roles.group is not None and roles.group < parsed.table.width:
        candidates.append(parsed.columns[roles.group])
    try:
        roles.bag, coarser = ids.by_name(parsed.table, candidates, roles.group)
    except InputError as error:
        # For new bags an option may not help, as it can apply to both files.
        if (trained := parsed.template and parsed.template.table) and trained.names:
            raise InputError(f"{error}, or name it {trained.names[trained.bag]!r}, as in training") from error
        raise
    if coarser:
        parsed.remarks.notices.append(
            f"Column {parsed.columns[roles.bag]} gives the bags, as it is finer than {coarser[0]}; "
            f"{option('bag_column')} chooses another."
        )


def _blank_out_missing(parsed: ParsedTable) -> None:
    """The option `missing` makes blanks in every column but those of ids, where 999 may well be one."""
    if codes := parsed.options.missing:
        spared = {parsed.roles.bag, parsed.roles.group, *parsed.named["merge_by"]}
        spared.update(column.number for column in parsed.columns if column.has_id_name and not column.is_site)
        parsed.table.blank_out(codes, spared)
        del parsed.columns, parsed.extended  # which have cached the former cells


def _label_by_name(parsed: ParsedTable) -> None:
    """The column with the plainest name for a label."""
    roles, free = parsed.roles, parsed.free()
    if roles.label is not None or not parsed.wants_label or parsed.table.declared.form is not Form.FREE:
        return
    # A label may be named in `keep` for the sake of its wild values.
    kept = [parsed.columns[column] for column in sorted(parsed.kept - parsed.left_out.keys())]
    usual_names = (names.BAG_LABELS, names.LABELS, names.MAYBE_LABELS, names.INSTANCE_LABELS)
    for candidates, usual in [*product([free], usual_names), *product([kept], usual_names[:2])]:
        named = [column for column in candidates if column.plain in usual]
        if usual is names.MAYBE_LABELS and not parsed.is_label_table:
            named = [column for column in named if _holds_labels(parsed, column, free)]
        if named:
            roles.label = sole_candidate(parsed.table, [column.number for column in named], "label_column")
            return
    roles.label = roles.instance_label  # they give the bags' labels too


def _holds_labels(parsed: ParsedTable, column: Column, free: list[Column]) -> bool:
    """Whether a column such as `diagnosis` has two values, or a few that are each shared by whole bags."""
    values, bag = column.as_labels, parsed.columns[parsed.roles.bag]
    if parsed.options.task == "regression":
        return column.is_constant_within(bag)
    if column.is_label_like:
        is_usual_pair = None not in map(is_positive, values)
        return is_usual_pair or column.number not in named_coordinates(free) or column.is_constant_within(bag)
    most = len(values) if all(isinstance(value, str) for value in values) else ids.MOST_NUMBERED_CLASSES
    return 2 < len(values) <= min(most, bag.count / 2) and column.is_id_like and column.is_constant_within(bag)


def _label_flags(parsed: ParsedTable, columns: list[Column]) -> list[int]:
    """Those of the columns that say yes or no of each bag, under names such as `label_cat` and `label_dog`."""
    flags = []
    for column in columns:
        if _ONE_OF_SEVERAL.fullmatch(" ".join(names.words(column.name))) and column.plain not in names.INSTANCE_LABELS:
            is_yes_or_no = set(map(is_positive, column.as_labels)) == {False, True}
            if is_yes_or_no and parsed.rows.column(column.number).is_constant:
                flags.append(column.number)
    return flags


def named_instance_label(columns: list[Column]) -> int | None:
    """The first of the columns that is named as instance labels, and holds words or whole numbers."""
    return next((c.number for c in columns if c.plain in names.INSTANCE_LABELS and c.is_id_like), None)


def _leave_out_by_name(parsed: ParsedTable) -> None:
    """The columns that are named as other labels, instance labels, ids or an index. Refuses unchosen labels."""
    roles = parsed.roles
    if roles.label is None and not parsed.template and len(flags := _label_flags(parsed, parsed.free())) > 1:
        raise InputError(
            f"columns {quoted(list(map(parsed.table.name, flags)))} each hold a label; name one or several with "
            f"{option('label_column')} or, if each bag is of one class, put its name in one column"
        )
    if roles.label is not None and roles.label in (flags := _label_flags(parsed, parsed.columns)):
        parsed.left_out |= {column.number: screening.LABELS for column in parsed.free() if column.number in flags}
    if roles.instance_label is None and not parsed.is_label_table:
        roles.instance_label = named_instance_label(parsed.free())
    with_a_role = [column for columns in parsed.named.values() for column in columns]
    parsed.left_out = dict.fromkeys([*parsed.table.declared.row_names, *with_a_role], "") | parsed.left_out
    if not parsed.table.names or parsed.table.declared.form is not Form.FREE:
        return
    for column in parsed.free():
        if not column.name and column.is_empty:
            parsed.left_out[column.number] = ""
        elif column.is_saved_index:
            parsed.left_out[column.number] = screening.SAVED_INDEX
        elif column.plain in _OTHER_LABELS and column.is_id_like:
            parsed.left_out[column.number] = screening.LABELS
        elif column.plain in names.IDENTIFIERS and column.is_id_like:
            parsed.left_out[column.number] = screening.IDS
        elif column.number == 0 and column.plain in names.ROW_NUMBERS and column.numbers_rows:
            parsed.left_out[column.number] = screening.ROW_NUMBERS


def named_coordinates(columns: list[Column]) -> list[int]:
    """The columns of numbers that are named as x, y and perhaps z. `tile_x` and the like come before a bare `x`."""
    by_affixes: dict[tuple[str, str], dict[str, int]] = {}
    for column in columns:
        name = _AXIS.fullmatch(column.plain)
        if name and 2 * sum(isinstance(value, float) for value in column.as_labels) > len(column.as_labels):
            by_affixes.setdefault((name["prefix"], name["suffix"]), {})[name["axis"]] = column.number
    for _, axes in sorted(by_affixes.items(), key=lambda item: item[0] == ("", "")):
        if {"x", "y"} <= axes.keys():
            return [axes[axis] for axis in sorted(axes)]
    return []


def _by_values(parsed: ParsedTable) -> None:
    """The groups, the other ids and, in a training file, the columns whose values show that they are no features."""
    roles, declared, template = parsed.roles, parsed.table.declared, parsed.template
    # The ignored columns are screened too, as they may hold the groups.
    taken = roles.used().union(parsed.kept, declared.features or (), [declared.bag, declared.label], declared.labels)
    taken.update(*(parsed.named[field] for field in ("label_column", *SURVIVAL)))
    screen = screening.Screen(parsed.rows, [c for c in parsed.columns if c.number not in taken], roles.label)
    if roles.group is None and parsed.options.group_column is None and not (template and template.group_column):
        roles.group = _plain_groups(screen.suspects)
    if not template:
        free = {column.number for column in parsed.free()}
        parsed.left_out |= {c.number: why for c in screen.suspects if c.number in free and (why := screen.verdict(c))}
    named = [c for c in screen.suspects if c.has_id_name or c.is_site or parsed.left_out.get(c.number) == screening.IDS]
    roles.other_ids = tuple(column.number for column in named if column.is_id_like and not column.mostly_varies)


def _plain_groups(suspects: list[BagColumn]) -> int | None:
    """The column that plainly holds groups: one of individuals, or else another id. Of several, the coarsest."""
    named = [column for column in suspects if screening.names_individuals(column) and not column.mostly_varies]
    # A slip in a few cells does not unmake the column. It is refused, if it is among the chosen bags.
    of_individuals = [column for column in named if column.forms_groups or len(column.conflicts)]
    candidates = of_individuals or list(filter(_is_an_id_of_groups, suspects))
    return min(candidates, key=lambda column: len(column.values)).number if candidates else None


def _is_an_id_of_groups(column: BagColumn) -> bool:
    if column.is_site or column.words & names.CATEGORY_WORDS or names.is_split_name(column.name):
        return False
    has_slips = column.has_id_name and not column.mostly_varies and 0 < len(column.conflicts) <= len(column.codes) / 20
    if not column.is_id_like or not (column.forms_groups or (has_slips and len(column.values) < len(column.codes))):
        return False
    if len(column.values) < max(_FEWEST_GROUPS, len(column.codes) / _MOST_BAGS_IN_A_GROUP):
        return False
    return column.has_id_name or all(_CODE.fullmatch(value) and as_number(value) is None for value in column.values)


def _only_possible_label(parsed: ParsedTable) -> None:
    """In a label table, a column that is all there is besides ids and splits."""
    if parsed.roles.label is not None or not parsed.wants_label:
        return
    left = [column for column in parsed.free() if not column.is_empty and not column.has_id_name]
    left = [column for column in left if not screening.holds_splits(parsed.rows.column(column.number))]
    if len(left) == 1 and (left[0].is_id_like or parsed.options.task == "regression"):
        parsed.roles.label = left[0].number
        parsed.remarks.notices.append(f"Column {left[0]} is taken for the label, as no other could be.")
    elif left:
        choices = quoted([parsed.table.name(column.number) for column in left])
        parsed.remarks.warnings.append(
            f"No column is plainly the label. Name one of {choices} with {option('label_column')}."
        )


def _the_rest_are_features(parsed: ParsedTable, unscreened: list[Column]) -> None:
    """If none is left, columns that were taken for coordinates are features after all."""
    roles = parsed.roles
    features = parsed.kept.union(column.number for column in parsed.free())
    if parsed.table.declared.features is not None:  # the layout's other columns describe the instances
        features = parsed.kept.union(parsed.table.declared.features) - parsed.ignored - roles.used()
        parsed.left_out = {}
    if not features and not parsed.options.coordinates:
        features, roles.coordinates = set(roles.coordinates), []
    if not features:
        causes = [f"; column {parsed.columns[at]} is left out, as {why}" for at, why in parsed.left_out.items() if why]
        raise InputError(f"there are no feature columns{''.join(causes[:3])}; {option('keep')} puts a column back")
    roles.features = sorted(features)
    roles.screened_out = tuple(column.number for column in unscreened if column.number not in features)
    if parsed.table.names:
        check_names(parsed.table, roles.features, parsed.kept)


def _check_one_role_each(parsed: ParsedTable) -> None:
    table, roles = parsed.extended, parsed.roles
    targets = {roles.label, *parsed.named["label_column"]} - {None}
    if roles.bag in targets:
        raise InputError(f"{table.name(roles.bag)!r} cannot hold both bag ids and labels; check {ids.BOTH_OPTIONS}")
    for column in (roles.group, roles.split, *parsed.named["merge_by"]):
        if column is not None and column in targets:
            raise InputError(f"{table.name(column)!r} holds the labels, so it cannot also group or split the bags")
    for column in roles.coordinates:
        if column in (roles.bag, roles.label, roles.instance_label):
            raise InputError(f"{option('coordinates')} names {table.name(column)!r}, which has another role")
    # To keep a target or a covariate is only to accept its values.
    parsed.kept -= targets.union(*(parsed.named[field] for field in (*SURVIVAL, "covariates")))
    for column in parsed.kept:
        if column in parsed.ignored or column in roles.used() or column in parsed.left_out:
            raise InputError(f"{option('keep')} names {table.name(column)!r}, which is ignored or has another role")


def _explain(parsed: ParsedTable) -> None:
    """Notices of the columns that are not features, and of what else they could be."""
    roles, options, notices = parsed.roles, parsed.options, parsed.remarks.notices
    if roles.coordinates:
        axes = " and ".join(str(parsed.columns[column]) for column in roles.coordinates)
        notices.append(f"Columns {axes} are coordinates, and not features; {option('keep')} makes them features.")
    if roles.instance_label is not None and parsed.table.declared.form is not Form.BAG_MATRICES:
        name = parsed.columns[roles.instance_label]
        notices.append(f"Column {name} holds instance labels, which are carried along and never fitted on.")
    for number, why in sorted(parsed.left_out.items()):
        if not why or number in roles.used() or any(number in columns for columns in parsed.named.values()):
            continue
        column = parsed.rows.column(number)
        offer = ""
        if why == screening.SPLITS and options.splits is None and column.is_constant:
            offer = f" To test on those splits, give it as {option('splits')}."
        if why == screening.IDS and options.group_column is None and column.forms_groups and not column.is_site:
            offer = f" To keep bags with the same value together in every split, give it as {option('group_column')}."
        if not parsed.is_label_table:
            notices.append(f"Column {column} is left out, as {why}; {option('keep')} puts it back.{offer}")
        elif offer and why == screening.SPLITS:
            notices.append(f"Column {column} holds splits.{offer}")
