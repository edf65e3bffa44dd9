"""Which bags belong together? Those of a patient always do, and those of a site if it is related to a target."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.dataset import Grouping
from milrun.core.findings import Finding
from milrun.core.groups import as_codes, merged
from milrun.core.table import BagTable
from milrun.data.formats.table import counted, listed
from milrun.data.inference import names
from milrun.data.inference.columns import PerBag, Rows
from milrun.data.inference.roles import Search
from milrun.data.inference.screening import names_individuals
from milrun.data.options import is_off, option
from milrun.numerics.association import differ_by_site

_FROM_IDS = "set of ids"
_RELATED = 0.01  # the p-value below which sites are held out
_BARCODE = r"TCGA-\w\w-\w{4}"
_NAMED = rf"(?i)(?<![a-z])(?:(?:{'|'.join(names.INDIVIDUAL_WORDS)})[-_ ]?\d+|(?:p|pt|pat|sub)[-_ ]?\d\d+)"
_BETWEEN_SEPARATORS, _RUN = r"[-_. /]*+[^-_. /]++", r"[\W_]*+(?:\d++|[^\W\d_]++)"  # two kinds of piece of an id
_MOST_PIECES = 10
# So many sets are taken for patients, if they are this small or are related to a target. Fewer count as sites do.
_FEWEST_PATIENTS, _MOST_BAGS, _FEWEST_SITES = 8, 10, 3
_ENDING = r"(?<=[-_. /])[^-_. /]+$"


class Groups:
    """The chosen bags' `patients` and `groups`, as text. Either may be None.

    A patient's bags count as one observation. A group's are held out together, and it may be a whole hospital.
    `pattern` finds the patient in an id, if the ids gave the patients.
    """

    def __init__(self, search: Search, rows: Rows, parts: Rows, table: BagTable) -> None:
        self.search, self.rows, self.remarks, self.table = search, rows, search.remarks, table
        self.grouping = Grouping.FOUND if search.options.group_column is None else Grouping.CHOSEN
        self.groups: Array | None = None
        self.patients: Array | None = None
        self.pattern: str | None = None
        self.patient_column: PerBag | None = None
        column = self._group_column(parts)
        self.groups = None if column is None else self._named(column)
        self._find_patients(column)  # even with no groups, so that a model knows its training patients
        if is_off(search.options.group_column):
            return
        if self.pattern is not None and not (column and self.grouping is Grouping.CHOSEN):
            self._group_by_ids()
        if search.like is None:
            self._hold_out_sites(column, parts)
        elif "group_column" not in search.request.own and column is not None:
            self._measure_by_patient(column)

    @cached_property
    def _id_beginnings(self) -> list[tuple[str, Array]]:
        return _beginnings(self.rows.ids)

    def _named(self, column: PerBag) -> Array:
        return self._or_own(
            column.agreed(f"a bag belongs to one group, so correct it or change {option('group_column')}")
        )

    def _or_own(self, texts: list[str]) -> Array:
        """A bag with no value is a group of its own."""
        return np.array([text or f"(bag {bag})" for text, bag in zip(texts, self.rows.ids, strict=True)])

    def _group_column(self, parts: Rows) -> PerBag | None:
        search, roles = self.search, self.search.roles
        if roles.group is None:
            return None
        column = self.rows.column(roles.group)
        if len(column.strays) and self.grouping is Grouping.FOUND and not len(parts.column(column.number).strays):
            roles.group = None  # it is finer than the merged bags
            return None
        if len(column.strays) and not search.labeled:  # predictions do not need the groups
            self.remarks.notices.append(f"The new bags' groups are not used: {column.conflict(column.strays)}.")
            return None
        self.remarks.reading["group column"] = column.table.name(column.number)
        if not (search.like and search.like.group_name) and [column.number] != search.named["merge_by"]:
            blank = int((column.codes < 0).sum())
            alone = f" It is blank for {counted(blank, 'bag')}, each taken as a group of its own." if blank else ""
            self.remarks.notices.append(
                f"Column {column} puts the {counted(len(self.rows.ids), 'bag')} into "
                f"{counted(len(column.values) + blank, 'group')}, and is not a feature.{alone} "
                f"To keep other bags together, give {option('group_column')} another column, or none."
            )
        return column

    def _find_patients(self, group: PerBag | None) -> None:
        """From a column that is named for them, or else the ids, or else the group column."""
        roles, like = self.search.roles, self.search.like
        numbers = dict.fromkeys([roles.group, *roles.other_ids, *self.search.named["merge_by"], roles.bag])
        columns = [self.rows.column(number) for number in numbers if number is not None]
        self.patient_column = next((c for c in columns if names_individuals(c) and not len(c.strays)), None)
        is_patients = group is not None and not group.is_site
        if self.patient_column is None and not (is_patients and self.grouping is Grouping.CHOSEN):
            self.pattern = like.patient_pattern if like and like.patient_pattern else self._patient_pattern()
        if self.pattern is not None:
            self.patients = _joined(_parts(self.rows.ids, self.pattern), self.groups if is_patients else None)
        elif column := self.patient_column or (group if is_patients else None):
            self.patient_column, self.patients = column, self._named(column)

    def _group_by_ids(self) -> None:
        assert self.patients is not None
        if len(set(self.patients)) < len(set(self.rows.ids if self.groups is None else self.groups)):
            self.groups, self.remarks.reading["group column"] = self.patients, _FROM_IDS
            self.remarks.notices.append(Finding.RELATED_IDS.act(self._alike(self.patients)))

    def _patient_pattern(self) -> str | None:
        ids = self.rows.ids
        if _fits(ids, _BARCODE):
            return _BARCODE
        if self.search.named["merge_by"]:
            return None
        # An id that is no more than P01 may only count the bags of its own file.
        if _fits(ids, _NAMED) and len(set(_parts(ids, _NAMED))) > 1 and not re.fullmatch(_NAMED, ids[0]):
            return _NAMED
        found, finest = None, 0
        for pattern, sets in self._id_beginnings:
            # The finest sets may be a patient's samples, so a shorter beginning is preferred if it merges only a few.
            count = len(set(sets))
            if count < max(_FEWEST_PATIENTS, 0.7 * finest):
                continue
            if (count >= len(ids) / _MOST_BAGS or self._is_related(sets)) and self._can_hold_out(sets):
                found, finest = pattern, count
        return found

    def _alike(self, sets: Array) -> str:
        first, second = np.flatnonzero(sets == pd.Series(sets).mode()[0])[:2]
        pair = " and ".join(listed([self.rows.ids[bag]]) for bag in (first, second))
        return f"the {len(sets):,} bags' ids put them into {len(set(sets)):,} sets, such as that of {pair}"

    def _measure_by_patient(self, group: PerBag) -> None:
        """A model that was trained with hospitals held out is still measured on patients."""
        if self.patient_column is None:
            self.groups, self.remarks.reading["group column"] = self.patients, _FROM_IDS
            if self.patients is None:
                del self.remarks.reading["group column"]
        elif self.patient_column.number != group.number:
            self.groups = self.patients
            self.remarks.reading["group column"] = group.table.name(self.patient_column.number)

    def _hold_out_sites(self, group: PerBag | None, parts: Rows) -> None:
        """Join the groups to each site column, and each beginning or ending of the ids, that is related to a target."""
        if group is not None and group.is_site and self.patients is not None:  # a patient may be at two sites
            self.groups = _joined(self._named(group), self.patients)
        search = self.search
        kept = [number for number in sorted(search.kept) if search.columns[number].is_site]
        for column in map(self.rows.column, [*search.roles.other_ids, *kept]):
            if not column.is_site or not column.is_id_like or column.mostly_varies:
                continue
            sites = self._or_own([column.values[code] if code >= 0 else "" for code in column.codes])
            if not self._is_related(sites):
                continue
            if self.grouping is not Grouping.CHOSEN:  # a merged bag may span sites, but one wrong cell is a slip
                parts.column(column.number).agreed("a bag is from one site, so correct it")
            found = f"column {column} is related to the target, so a model can learn its {len(column.values)} values"
            can_hold_out = self._can_hold_out(sites)
            if not can_hold_out and column.plain in names.MAYBE_CLASSES:
                continue
            if self.grouping is Grouping.CHOSEN:
                self.remarks.warnings.append(
                    f"The {found} in place of the target, and score too high for new ones. To hold them out, give it "
                    f"as {option('group_column')}."
                )
            elif can_hold_out:
                self._hold_out(sites, column.table.name(column.number), found)
            else:
                Finding.CONFOUNDED_SITES.act(f"{found} in place of the target, and they are too few to hold out")
        if self.grouping is Grouping.CHOSEN:
            return
        for sets in [*(sets for _, sets in self._id_beginnings), _parts(self.rows.ids, _ENDING)]:
            if _may_be_sites(sets) and self._is_related(sets) and self._can_hold_out(sets):
                found = f"{self._alike(sets)}. These are related to the target, so a model can learn them"
                self._hold_out(sets, _FROM_IDS, found)

    def _hold_out(self, sites: Array, name: str, found: str) -> None:
        self.groups, self.grouping = _joined(sites, self.groups), Grouping.SITES
        self.remarks.reading["group column"] = name
        unless = "" if self.search.options.splits is None else ", unless the splits are the given ones"
        told = f"{found} in place of the target. Each is held out whole{unless}, and the scores may be lower for that"
        self.remarks.notices.append(Finding.RELATED_SITES.act(told))

    @cached_property
    def _responses(self) -> Array | None:
        """What a model is fitted to, with NaN where that is unknown; None if nothing can be learnt."""
        table = self.table
        if table.one_class:
            return table.targets()
        if table.outcome.setting(table.labels) is None:
            return None
        objective = table.outcome.objective(table.labels, balance=False)
        return np.where(objective.weights > 0, objective.response, np.nan)

    def _is_related(self, sites: Array) -> bool:
        """Whether a target differs between the sites, counting each of the present groups once at each site."""
        if self._responses is None:
            return False
        units = np.arange(len(sites)) if self.groups is None else self.groups
        means = pd.DataFrame(self._responses).groupby([sites, units]).mean().round(9)
        return differ_by_site(means.index.get_level_values(0).to_numpy(), means.to_numpy()) < _RELATED

    def _can_hold_out(self, sites: Array) -> bool:
        """Whether each kind of bag would lie in two groups at least."""
        groups = as_codes(_joined(sites, self.groups))
        strata = replace(self.table, groups=groups).strata() if self.table.known.any() else [np.arange(len(groups))]
        return all(len(set(groups[stratum])) >= min(2, len(stratum)) for stratum in strata)


def _joined(sites: Array, groups: Array | None) -> Array:
    """The sites, where those that share a group go by the name of the first."""
    codes = merged(sites, groups)
    return sites if codes is None else np.asarray(sites[np.unique(codes, return_index=True)[1]][codes])


def _fits(ids: list[str], pattern: str) -> bool:
    return bool(np.mean([re.search(pattern, text) is not None for text in ids]) >= 0.9)


def _parts(ids: list[str], pattern: str) -> Array:
    """What the pattern finds in each id, or else the whole id."""
    return np.array([found[0].upper() if (found := re.search(pattern, text)) else text for text in ids])


def _beginnings(ids: list[str]) -> list[tuple[str, Array]]:
    """The ways in which the ids begin alike, from the finest on: a pattern, and what it finds in each id."""
    # Random letters and digits would begin alike by chance, so only ids of one shape are cut where digits start or end.
    shapes = Counter(re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", text)) for text in ids)
    piece, found = _RUN if max(shapes.values()) >= 0.9 * len(ids) else _BETWEEN_SEPARATORS, []
    finer = len(ids)
    for length in range(min(_MOST_PIECES, max(len(re.findall(piece, text)) for text in ids) - 1), 0, -1):
        sets = _parts(ids, pattern := f"^(?:{piece}){{{length}}}")
        if _may_be_sites(sets) and len(set(sets)) < finer:
            found.append((pattern, sets))
            finer = len(set(sets))
    return found


def _may_be_sites(sets: Array) -> bool:
    """Whether these parts of the ids are shared, are not too few, and do not just name the parts of a split."""
    distinct = set(sets.tolist())
    if not _FEWEST_SITES <= len(distinct) <= 0.95 * len(sets):
        return False
    return not any(names.PARTS.keys() & set(names.words(text)) and not re.search(r"\d", text) for text in distinct)
