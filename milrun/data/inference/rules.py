"""Which column is what? One ordered list of rules decides, for tables of instances, label tables and new files."""

import re
from collections.abc import Callable
from enum import Flag, auto
from itertools import product

from milrun.core.cells import as_number
from milrun.core.errors import InputError
from milrun.core.labels import is_positive
from milrun.data.formats.table import Form, Table, listed
from milrun.data.inference import ids, matching, names, screening
from milrun.data.inference.columns import (
    Column,
    PerBag,
    check_names,
    columns_matching,
    columns_meant,
    given,
    one_given,
    only,
)
from milrun.data.inference.roles import Search
from milrun.data.options import NEVER_GUESSED, SURVIVAL, names_in, option

_PLACE = r"(?:tile|patch|spot|cell|pixel|px|coords?|coordinates?|pos|position|loc|location|center|centre|centroid)*"
_AXIS = re.compile(rf"({_PLACE})([xyz])({_PLACE}(?:um)?)")
_ONE_OF_SEVERAL = re.compile(r"(label|target|class) \w.*|\w.* (label|target)|(label|target|class|y)\d+")
_CODE = re.compile(r"[^\W\d]+[ .-]?\d+|(?=.*\d)(?=.*[^\W\d_])[\w-]{8,}")  # P017, or a barcode
_OTHER_LABELS = names.BAG_LABELS | names.LABELS | names.INSTANCE_LABELS
# Without a usual name, many small groups are taken for individuals, and a few large ones for categories.
_FEWEST_GROUPS, _MOST_BAGS_IN_A_GROUP = 8, 10


def _by_options(search: Search) -> None:
    table, options, roles = search.table, search.options, search.roles
    search.ignored = {column for name in options.ignore for column in given(table, name, "ignore")}
    search.kept = {column for name in options.keep if name != options.array for column in given(table, name, "keep")}
    extended = search.extended

    def named(field: str, among: Table) -> list[int]:
        return list(dict.fromkeys(one_given(among, name, field) for name in names_in(options, field)))

    roles.bag = next(iter(named("bag_column", table)), -1)
    roles.group = next(iter(named("group_column", extended)), None)
    if options.splits is not None and columns_meant(extended, options.splits):  # or else it is a path
        roles.split = one_given(extended, options.splits, "splits")
    search.named = {field: named(field, extended) for field in NEVER_GUESSED}
    roles.coordinates = named("coordinates", table)
    roles.instance_label = next(iter(named("instance_label_column", table)), None)


def _targets_by_options(search: Search) -> None:
    """The targets that the options name, or else those that the file declares. The first is the `label`."""
    table, options, roles, named = search.extended, search.options, search.roles, search.named
    times, flags = named["time_column"], named["event_column"] + named["censored_column"]
    if times or flags:
        if len(times) != 1 or len(flags) != 1:
            raise InputError(
                f"survival needs {option('time_column')}, and either {option('event_column')} or "
                f"{option('censored_column')}"
            )
        if options.label_column is not None or options.task is not None:
            raise InputError(f"{option('time_column')} sets the target; leave out --label-column and --task")
    if named["covariates"] and not table.names:
        raise InputError(f"{option('covariates')} needs a table with column names")
    declared = search.table.declared
    others = {roles.bag, roles.group, roles.split, declared.bag, *(declared.features or ()), *search.ignored}
    others.update(*named.values())
    targets: list[int] = []
    for text in names_in(options, "label_column"):
        if columns_meant(table, text):
            targets.append(one_given(table, text, "label_column"))
        else:  # a pattern passes over the columns that have another role
            matches = [column for column in columns_matching(table, text) if column not in others]
            targets += matches or given(table, text, "label_column")
    if not targets and not times and search.like is None:
        targets = [column for column in declared.labels if column not in others]
    named["label_column"] = list(dict.fromkeys(targets))
    roles.label = next(iter(targets + times), None)
    outcomes = [*named["label_column"], *times, *flags]
    for column in outcomes:
        if column in named["covariates"] or outcomes.count(column) > 1:
            raise InputError(f"{table.name(column)!r} is a target, so it cannot also have another role")
    search.left_out |= dict.fromkeys([*outcomes, *declared.labels, *named["covariates"]], "")


def _by_layout(search: Search) -> None:
    """What the file declares. Attributes run `bag id, features…, class` unless it says otherwise."""
    table, roles, declared = search.table, search.roles, search.table.declared
    bag, label = declared.bag, declared.label
    if declared.features is not None:
        search.left_out |= dict.fromkeys(set(declared.features) - search.kept, "")
    if declared.form is Form.ATTRIBUTES and bag is None:
        label = table.width - 1 if label is None else label
        bag = 1 if label == 0 else 0
    search.left_out |= {column: "" for column in (bag, label) if column is not None}
    if roles.bag < 0 and bag is not None:
        roles.bag = bag
    if roles.label is None and search.wants_label and label not in search.ignored:
        roles.label = label
    if declared.form is Form.BAG_MATRICES and label is not None and roles.instance_label is None:
        last = table.width - 3  # the bag ids and the labels follow each bag's matrix
        is_spare = last not in search.kept and (search.like is None or last >= search.like.width)
        if is_spare and search.columns[last].meanings <= {-1, 0, 1, *search.columns[label].meanings}:
            roles.instance_label = last


def _by_position(search: Search) -> None:
    """In a table without names, the bag and label columns come first or last, beside any row numbers."""
    table, roles = search.table, search.roles
    if table.names or table.declared.form is not Form.FREE or roles.features:
        return
    # A kept column still counts for the positions, unless it is the row numbers in front of them.
    numbers = {column.number for column in search.free()}.union(search.kept - {0}) - {*table.declared.row_names}
    free = [search.columns[number] for number in sorted(numbers)]
    while free and free[-1].is_empty:
        search.left_out[free.pop().number] = ""
    while len(free) > 1 and free[0].is_empty and (roles.label is not None or free[1].is_label_like):
        search.left_out[free.pop(0).number] = ""
    if free and free[0].number == 0 and roles.bag <= 2 and free[0].numbers_rows:
        search.left_out[free.pop(0).number] = screening.ROW_NUMBERS
    known_bag = search.columns[roles.bag] if roles.bag >= 0 else None
    bag, label = ids.by_position(free, known_bag, None if roles.label is None else search.columns[roles.label])
    roles.bag, roles.label = bag.number, None if label is None else label.number


def _bag_by_name(search: Search) -> None:
    roles = search.roles
    if roles.bag >= 0:
        return
    candidates = search.free()
    if roles.group is not None and roles.group < search.table.width:
        candidates.append(search.columns[roles.group])
    try:
        bag, coarser = ids.by_name(search.table, candidates, roles.group)
    except InputError as error:
        known = search.like.columns if search.like else None
        if known and known.names:
            raise InputError(f"{error}, or name it {known.names[known.roles.bag]!r}, as in training") from error
        raise
    roles.bag = bag.number
    if coarser:
        search.remarks.notices.append(
            f"Column {bag} gives the bags, as it is finer than {coarser[0]}; {option('bag_column')} chooses another."
        )


def _missing_codes(search: Search) -> None:
    """The option `missing` makes blanks in every column but those of ids, where 999 may well be one."""
    if codes := search.options.missing:
        ids = {search.roles.bag, search.roles.group, *search.named["merge_by"]}
        ids.update(column.number for column in search.columns if column.has_id_name and not column.is_site)
        search.table.blank_out(codes, ids)
        del search.columns, search.extended  # which have kept the former cells


def _label_by_name(search: Search) -> None:
    roles, free = search.roles, search.free()
    if roles.label is not None or not search.wants_label or search.table.declared.form is not Form.FREE:
        return
    kept = [search.columns[column] for column in sorted(search.kept - search.left_out.keys())]  # for its wild values
    usual_names = (names.BAG_LABELS, names.LABELS, names.MAYBE_LABELS, names.INSTANCE_LABELS)
    for among, usual in [*product([free], usual_names), *product([kept], usual_names[:2])]:
        found = [column for column in among if column.plain in usual]
        if usual is names.MAYBE_LABELS and not search.is_label_table:
            found = [column for column in found if _holds_labels(search, column, free)]
        if found:
            roles.label = only(search.table, [column.number for column in found], "label_column")
            return
    roles.label = roles.instance_label  # they give the bags' labels too


def _holds_labels(search: Search, column: Column, free: list[Column]) -> bool:
    """Whether a column such as `diagnosis` has two values, or a few that are each shared by whole bags."""
    values, bag = column.meanings, search.columns[search.roles.bag]
    if search.options.task == "regression":
        return column.is_constant_within(bag)
    if column.is_label_like:
        is_usual_pair = None not in map(is_positive, values)
        return is_usual_pair or column.number not in named_coordinates(free) or column.is_constant_within(bag)
    most = len(values) if all(isinstance(value, str) for value in values) else ids.MOST_NUMBERED_CLASSES
    return 2 < len(values) <= min(most, bag.count / 2) and column.is_id_like and column.is_constant_within(bag)


def _one_label_of_several(search: Search) -> None:
    """Yes-or-no columns such as `label_cat` and `label_dog` are never features of one another."""
    label, flags = search.roles.label, []
    for column in search.columns if label is not None else search.free():
        is_named = _ONE_OF_SEVERAL.fullmatch(" ".join(names.words(column.name)))
        if is_named and column.plain not in names.INSTANCE_LABELS:
            is_yes_or_no = set(map(is_positive, column.meanings)) == {False, True}
            if is_yes_or_no and search.rows.column(column.number).is_constant:
                flags.append(column.number)
    if label in flags:
        search.left_out |= {column.number: screening.LABELS for column in search.free() if column.number in flags}
    elif label is None and len(flags) > 1 and search.like is None:
        raise InputError(
            f"columns {listed(list(map(search.table.name, flags)))} each hold a label; name one or several with "
            f"{option('label_column')} or, if each bag is of one class, put its name in one column"
        )


def _instance_labels_by_name(search: Search) -> None:
    if search.roles.instance_label is None:
        search.roles.instance_label = named_instance_label(search.free())


def named_instance_label(columns: list[Column]) -> int | None:
    """The first of the columns that is named as instance labels, and holds words or whole numbers."""
    return next((c.number for c in columns if c.plain in names.INSTANCE_LABELS and c.is_id_like), None)


def _named_as_no_feature(search: Search) -> None:
    with_a_role = [column for columns in search.named.values() for column in columns]
    search.left_out = dict.fromkeys([*search.table.declared.row_names, *with_a_role], "") | search.left_out
    if not search.table.names or search.table.declared.form is not Form.FREE:
        return
    for column in search.free():
        if not column.name and column.is_empty:
            search.left_out[column.number] = ""
        elif column.is_saved_index:
            search.left_out[column.number] = screening.SAVED_INDEX
        elif column.plain in _OTHER_LABELS and column.is_id_like:
            search.left_out[column.number] = screening.LABELS
        elif column.plain in names.IDENTIFIERS and column.is_id_like:
            search.left_out[column.number] = screening.IDS
        elif column.number == 0 and column.plain in names.ROW_NUMBERS and column.numbers_rows:
            search.left_out[column.number] = screening.ROW_NUMBERS


def _coordinates_by_name(search: Search) -> None:
    roles, free = search.roles, search.free()
    roles.screened_out = tuple(column.number for column in free)
    if not roles.coordinates:
        roles.coordinates = named_coordinates(free)


def named_coordinates(columns: list[Column]) -> list[int]:
    """The columns of numbers that are named as x, y and perhaps z. `tile_x` and the like come before a bare `x`."""
    sets: dict[tuple[str, str], dict[str, int]] = {}
    for column in columns:
        name = _AXIS.fullmatch(column.plain)
        if name and 2 * sum(isinstance(value, float) for value in column.meanings) > len(column.meanings):
            sets.setdefault((name[1], name[3]), {})[name[2]] = column.number
    found = [sets[key] for key in sorted(sets, key=lambda key: not any(key)) if {"x", "y"} <= sets[key].keys()]
    return [found[0][axis] for axis in sorted(found[0])] if found else []


def _groups_and_giveaways(search: Search) -> None:
    """The groups, and the columns whose values show them to be no features. An ignored column may hold the groups."""
    roles, declared = search.roles, search.table.declared
    taken = roles.used().union(search.kept, declared.features or (), [declared.bag, declared.label], declared.labels)
    taken.update(*(search.named[field] for field in ("label_column", *SURVIVAL)))
    screen = screening.Screen(search.rows, [c for c in search.columns if c.number not in taken], roles.label)
    suspects = screen.suspects()
    if roles.group is None and search.options.group_column is None and not (search.like and search.like.group_name):
        roles.group = _find_group(search, suspects)
    if search.like is None:
        free = {column.number for column in search.free()}
        verdicts = {column.number: screen.verdict(column) for column in suspects if column.number in free}
        search.left_out |= {column: why for column, why in verdicts.items() if why}
    hold_ids = [c for c in suspects if c.has_id_name or c.is_site or search.left_out.get(c.number) == screening.IDS]
    roles.other_ids = tuple(column.number for column in hold_ids if column.is_id_like and not column.mostly_varies)


def _find_group(search: Search, columns: list[PerBag]) -> int | None:
    """The column that plainly holds groups: by its name, or failing that as an id. Of several, the coarsest."""
    named = [column for column in columns if screening.names_individuals(column) and not column.mostly_varies]
    # A slip in a few cells does not unmake the column. It is refused, if it is among the chosen bags.
    found = [column for column in named if column.is_shared or len(column.strays)]
    found = found or list(filter(_is_an_id_of_groups, columns))
    return min(found, key=lambda column: len(column.values)).number if found else None


def _is_an_id_of_groups(column: PerBag) -> bool:
    if column.is_site or column.words & names.CATEGORY_WORDS or names.is_split_name(column.name):
        return False
    has_slips = column.has_id_name and not column.mostly_varies and 0 < len(column.strays) <= len(column.codes) / 20
    if not column.is_id_like or not (column.is_shared or (has_slips and len(column.values) < len(column.codes))):
        return False
    if len(column.values) < max(_FEWEST_GROUPS, len(column.codes) / _MOST_BAGS_IN_A_GROUP):
        return False
    return column.has_id_name or all(_CODE.fullmatch(value) and as_number(value) is None for value in column.values)


def _only_possible_label(search: Search) -> None:
    if search.roles.label is not None or not search.wants_label:
        return
    left = [column for column in search.free() if not column.is_empty and not column.has_id_name]
    left = [column for column in left if not screening.holds_splits(search.rows.column(column.number))]
    if len(left) == 1 and (left[0].is_id_like or search.options.task == "regression"):
        search.roles.label = left[0].number
        search.remarks.notices.append(f"Column {left[0]} is taken for the label, as no other could be.")
    elif left:
        choices = listed([search.table.name(column.number) for column in left])
        search.remarks.warnings.append(
            f"No column is plainly the label. Name one of {choices} with {option('label_column')}."
        )


def _the_rest_are_features(search: Search) -> None:
    """If none is left, columns that were taken for coordinates are features after all."""
    roles, unscreened = search.roles, search.roles.screened_out
    features = search.kept.union(column.number for column in search.free())
    if search.table.declared.features is not None:  # the layout's other columns describe the instances
        features = search.kept.union(search.table.declared.features) - search.ignored - roles.used()
        search.left_out = {}
    if not features and not search.options.coordinates:
        features, roles.coordinates = set(roles.coordinates), []
    if not features:
        why = [
            f"column {search.columns[c]} is left out, as {search.left_out[c]}"
            for c in unscreened
            if search.left_out.get(c)
        ]
        raise InputError("there are no feature columns" + (f": {why[0]}; {option('keep')} puts it back" if why else ""))
    roles.features, roles.screened_out = sorted(features), tuple(c for c in unscreened if c not in features)
    if search.table.names:
        check_names(search.table, roles.features, search.kept)


def _one_role_each(search: Search) -> None:
    table, roles = search.extended, search.roles
    targets = {roles.label, *search.named["label_column"]} - {None}
    if roles.bag in targets:
        raise InputError(f"{table.name(roles.bag)!r} cannot hold both bag ids and labels; check {ids.BOTH_OPTIONS}")
    for column in (roles.group, roles.split, *search.named["merge_by"]):
        if column is not None and column in targets:
            raise InputError(f"{table.name(column)!r} holds the labels, so it cannot also group or split the bags")
    for column in roles.coordinates:
        if column in (roles.bag, roles.label, roles.instance_label):
            raise InputError(f"{option('coordinates')} names {table.name(column)!r}, which has another role")
    # To keep a target or a covariate is only to accept its values.
    search.kept -= targets.union(*(search.named[field] for field in (*SURVIVAL, "covariates")))
    for column in search.kept:
        if column in search.ignored or column in roles.used() or column in search.left_out:
            raise InputError(f"{option('keep')} names {table.name(column)!r}, which is ignored or has another role")


def _tell(search: Search) -> None:
    """Notices of the columns that are not features, and of what else they could be."""
    roles, options, notices = search.roles, search.options, search.remarks.notices
    if roles.coordinates:
        axes = " and ".join(str(search.columns[column]) for column in roles.coordinates)
        notices.append(f"Columns {axes} are coordinates, and not features; {option('keep')} makes them features.")
    if roles.instance_label is not None and search.table.declared.form is not Form.BAG_MATRICES:
        name = search.columns[roles.instance_label]
        notices.append(f"Column {name} holds instance labels, which are carried along and never fitted on.")
    for number, why in sorted(search.left_out.items()):
        if not why or number in roles.used() or any(number in columns for columns in search.named.values()):
            continue
        column = search.rows.column(number)
        offer = ""
        if why == screening.SPLITS and options.splits is None and column.is_constant:
            offer = f" To test on those splits, give it as {option('splits')}."
        if why == screening.IDS and options.group_column is None and column.is_shared and not column.is_site:
            offer = f" To keep bags with the same value together in every split, give it as {option('group_column')}."
        if not search.is_label_table:
            notices.append(f"Column {column} is left out, as {why}; {option('keep')} puts it back.{offer}")
        elif offer and why == screening.SPLITS:
            notices.append(f"Column {column} holds splits.{offer}")


class Kind(Flag):
    """The kinds of table that a rule applies to."""

    INSTANCES = auto()
    NEW_INSTANCES = auto()
    LABELS = auto()
    NEW_LABELS = auto()


_ALL = ~Kind(0)
_NEW = Kind.NEW_INSTANCES | Kind.NEW_LABELS
_OF_INSTANCES = Kind.INSTANCES | Kind.NEW_INSTANCES

RULES: list[tuple[Callable[[Search], None], Kind]] = [
    (matching.study_as_in_training, _NEW),
    (matching.options_that_apply, _NEW),
    (_by_options, _ALL),
    (_targets_by_options, _ALL),
    (matching.by_training_names, _NEW),
    (matching.by_training_order, Kind.NEW_INSTANCES),
    (_by_layout, _ALL),
    (_by_position, _OF_INSTANCES),
    (_bag_by_name, _OF_INSTANCES),
    (_missing_codes, _ALL),
    (_label_by_name, _ALL),
    (_one_role_each, _ALL),
    (_one_label_of_several, _ALL),
    (_instance_labels_by_name, _OF_INSTANCES),
    (_named_as_no_feature, _ALL),
    (matching.features_by_position, Kind.NEW_INSTANCES),
    (_coordinates_by_name, _OF_INSTANCES),
    (_groups_and_giveaways, _ALL),
    (_only_possible_label, ~_OF_INSTANCES),
    (_the_rest_are_features, Kind.INSTANCES),
    (matching.check_new, _NEW),
    (_tell, ~_NEW),
]


def find_roles(search: Search) -> Search:
    """Give each of the table's columns its role."""
    if search.is_label_table:
        kind = Kind.LABELS if search.like is None else Kind.NEW_LABELS
    else:
        kind = Kind.INSTANCES if search.like is None else Kind.NEW_INSTANCES
    for rule, kinds in RULES:
        if kind in kinds:
            rule(search)
    return search
