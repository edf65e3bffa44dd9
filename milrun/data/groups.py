"""Finds the bags that a split must keep together: a patient's always, and a site's if it is related to a target."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from milrun.core.bags import Array
from milrun.core.dataset import Grouping
from milrun.core.errors import counted, quoted
from milrun.core.findings import Finding
from milrun.core.groups import as_codes, merged
from milrun.core.table import BagTable
from milrun.data.inference import names
from milrun.data.inference.columns import BagColumn, BagRows
from milrun.data.inference.roles import ParsedTable
from milrun.data.inference.screening import names_individuals
from milrun.data.options import is_off, option
from milrun.numerics.association import differ_by_site

_FROM_IDS = "set of ids"  # what messages call groups that come from no column
_RELATED_BELOW = 0.01  # the p-value below which sites are held out
_TCGA_PATIENT = r"TCGA-\w\w-\w{4}"
_NAMED_PATIENT = rf"(?i)(?<![a-z])(?:(?:{'|'.join(names.INDIVIDUAL_WORDS)})[-_ ]?\d+|(?:p|pt|pat|sub)[-_ ]?\d\d+)"
# An id is cut into pieces at its separators, or else into runs of digits and runs of letters.
_BETWEEN_SEPARATORS, _RUN = r"[-_. /]*+[^-_. /]++", r"[\W_]*+(?:\d++|[^\W\d_]++)"
_MOST_PIECES = 10
# So many sets are taken for patients, if they are this small or are related to a target. Fewer count as sites do.
_FEWEST_PATIENTS, _MOST_BAGS, _FEWEST_SITES = 8, 10, 3
_SUFFIX = r"(?<=[-_. /])[^-_. /]+$"


class Groups:
    """The chosen bags' `patients` and `groups`, as text. Either may be None.

    A patient's bags count as one observation. A group's are held out together, and it may be a whole hospital.
    `name` is what messages call the groups. `pattern` finds the patient in an id, if the ids gave the patients.
    """

    def __init__(self, parsed: ParsedTable, rows: BagRows, unmerged_rows: BagRows, table: BagTable) -> None:
        self.parsed, self.remarks, self.table = parsed, parsed.remarks, table
        self.rows, self.unmerged_rows = rows, unmerged_rows
        self.grouping = Grouping.FOUND if parsed.options.group_column is None else Grouping.CHOSEN
        self.column = self._group_column()
        self.groups = None if self.column is None else self._values(self.column)
        self.name = None if self.column is None else rows.table.name(self.column.number)
        self.patients: Array | None = None
        self.patient_column: BagColumn | None = None
        self.pattern: str | None = None
        template = parsed.template
        if not (template and template.group_column):
            self._announce_column()
        # Even with no groups, so that a model knows its training patients.
        self._find_patients(template.patient_pattern if template else None)
        if not is_off(parsed.options.group_column):
            self._group_by_ids()
            if not template:
                self._hold_out_site_columns()
                if self.grouping is not Grouping.CHOSEN:
                    self._hold_out_sites_in_ids()
        # A model that was trained with hospitals held out is still measured on patients.
        if template and self.column and not parsed.request.insists_on("group_column"):
            name = rows.table.name(self.patient_column.number) if self.patient_column else _FROM_IDS
            self.groups, self.name = self.patients, None if self.patients is None else name

    def _values(self, column: BagColumn) -> Array:
        remedy = f"a bag belongs to one group, so correct it or change {option('group_column')}"
        return self._blanks_filled(column.bag_values(remedy))

    def _blanks_filled(self, texts: list[str]) -> Array:
        """A bag with no value is a group of its own."""
        return np.array([text or f"(bag {bag})" for text, bag in zip(texts, self.rows.ids, strict=True)])

    def _group_column(self) -> BagColumn | None:
        """The column that has the role, unless some bag has two values there and the groups can be done without."""
        roles = self.parsed.roles
        column = None if roles.group is None else self.rows.column(roles.group)
        if column is None or not len(column.conflicts):
            return column
        if self.grouping is Grouping.FOUND and not len(self.unmerged_rows.column(column.number).conflicts):
            roles.group = None  # it is finer than the merged bags
            return None
        if not self.parsed.labeled:  # predictions do not need the groups
            conflict = column.describe_conflicts(column.conflicts)
            self.remarks.notices.append(f"The new bags' groups are not used: {conflict}.")
            return None
        return column

    def _announce_column(self) -> None:
        if self.column is None or self.column.number in self.parsed.named["merge_by"]:
            return
        blank = int((self.column.codes < 0).sum())
        alone = f" It is blank for {counted(blank, 'bag')}, each taken as a group of its own." if blank else ""
        self.remarks.notices.append(
            f"Column {self.column} puts the {counted(len(self.rows.ids), 'bag')} into "
            f"{counted(len(self.column.values) + blank, 'group')}, and is not a feature.{alone} "
            f"To keep other bags together, give {option('group_column')} another column, or none."
        )

    def _find_patients(self, known_pattern: str | None) -> None:
        """From a column that is named for them, or else the ids, or else the group column."""
        roles = self.parsed.roles
        numbers = dict.fromkeys([roles.group, *roles.other_ids, *self.parsed.named["merge_by"], roles.bag])
        columns = [self.rows.column(number) for number in numbers if number is not None]
        self.patient_column = next((c for c in columns if names_individuals(c) and not len(c.conflicts)), None)
        group = self.column if self.column and not self.column.is_site else None
        if self.patient_column is None and not (group and self.grouping is Grouping.CHOSEN):
            self.pattern = known_pattern or self._patient_pattern()
        if self.pattern is not None:
            self.patients = _joined(_extracted(self.rows.ids, self.pattern), self.groups if group else None)
        elif column := self.patient_column or group:
            self.patient_column, self.patients = column, self._values(column)

    def _group_by_ids(self) -> None:
        """The patients that the ids gave become the groups if they are coarser, unless the user chose a column."""
        if self.pattern is None or self.patients is None or (self.column and self.grouping is Grouping.CHOSEN):
            return
        if len(set(self.patients)) < len(set(self.rows.ids if self.groups is None else self.groups)):
            self.groups, self.name = self.patients, _FROM_IDS
            self.remarks.notices.append(Finding.RELATED_IDS.act(self._describe_sets(self.patients)))

    @cached_property
    def _id_prefixes(self) -> list[tuple[str, Array]]:
        return _shared_prefixes(self.rows.ids)

    def _patient_pattern(self) -> str | None:
        """A regular expression that finds the patient in a bag's id, if the ids seem to name patients."""
        ids = self.rows.ids
        if _most_match(ids, _TCGA_PATIENT):
            return _TCGA_PATIENT
        if self.parsed.named["merge_by"]:
            return None
        # An id that is no more than P01 may only count the bags of its own file.
        has_names = _most_match(ids, _NAMED_PATIENT) and not re.fullmatch(_NAMED_PATIENT, ids[0])
        if has_names and len(set(_extracted(ids, _NAMED_PATIENT))) > 1:
            return _NAMED_PATIENT
        best, best_count = None, 0
        for pattern, sets in self._id_prefixes:
            # The finest sets may be a patient's samples, so a shorter prefix is preferred if it merges only a few.
            count = len(set(sets))
            if count < max(_FEWEST_PATIENTS, 0.7 * best_count):
                continue
            if (count >= len(ids) / _MOST_BAGS or self._is_related(sets)) and self._can_hold_out(sets):
                best, best_count = pattern, count
        return best

    def _describe_sets(self, sets: Array) -> str:
        first, second = np.flatnonzero(sets == pd.Series(sets).mode()[0])[:2]
        pair = " and ".join(quoted([self.rows.ids[bag]]) for bag in (first, second))
        return f"the {len(sets):,} bags' ids put them into {len(set(sets)):,} sets, such as that of {pair}"

    def _hold_out_site_columns(self) -> None:
        """Join the groups to each site column that is related to a target. Chosen groups only get a warning."""
        if self.column and self.column.is_site and self.patients is not None:  # a patient may be at two sites
            self.groups = _joined(self._values(self.column), self.patients)
        kept = [number for number in sorted(self.parsed.kept) if self.parsed.columns[number].is_site]
        for column in map(self.rows.column, [*self.parsed.roles.other_ids, *kept]):
            if not column.is_site or not column.is_id_like or column.mostly_varies:
                continue
            sites = self._blanks_filled([column.values[code] if code >= 0 else "" for code in column.codes])
            if not self._is_related(sites):
                continue
            if self.grouping is not Grouping.CHOSEN:  # a merged bag may span sites, but one wrong cell is a slip
                self.unmerged_rows.column(column.number).bag_values("a bag is from one site, so correct it")
            risk = f"column {column} is related to the target, so a model can learn its {len(column.values)} values"
            can_hold_out = self._can_hold_out(sites)
            if not can_hold_out and column.plain in names.MAYBE_CLASSES:
                continue
            if self.grouping is Grouping.CHOSEN:
                self.remarks.warnings.append(
                    f"The {risk} in place of the target, and score too high for new ones. To hold them out, give it "
                    f"as {option('group_column')}."
                )
            elif can_hold_out:
                self._hold_out(sites, column.table.name(column.number), risk)
            else:
                Finding.CONFOUNDED_SITES.act(f"{risk} in place of the target, and they are too few to hold out")

    def _hold_out_sites_in_ids(self) -> None:
        """Join the groups to each prefix or suffix of the ids that is related to a target."""
        for sets in [*(sets for _, sets in self._id_prefixes), _extracted(self.rows.ids, _SUFFIX)]:
            if _may_be_sites(sets) and self._is_related(sets) and self._can_hold_out(sets):
                risk = f"{self._describe_sets(sets)}. These are related to the target, so a model can learn them"
                self._hold_out(sets, _FROM_IDS, risk)

    def _hold_out(self, sites: Array, name: str, risk: str) -> None:
        self.groups, self.name, self.grouping = _joined(sites, self.groups), name, Grouping.SITES
        unless = "" if self.parsed.options.splits is None else ", unless the splits are the given ones"
        text = f"{risk} in place of the target. Each is held out whole{unless}, and the scores may be lower for that"
        self.remarks.notices.append(Finding.RELATED_SITES.act(text))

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
        return differ_by_site(means.index.get_level_values(0).to_numpy(), means.to_numpy()) < _RELATED_BELOW

    def _can_hold_out(self, sites: Array) -> bool:
        """Whether each kind of bag would lie in two groups at least."""
        groups = as_codes(_joined(sites, self.groups))
        strata = replace(self.table, groups=groups).strata() if self.table.known.any() else [np.arange(len(groups))]
        return all(len(set(groups[stratum])) >= min(2, len(stratum)) for stratum in strata)


def _joined(sites: Array, groups: Array | None) -> Array:
    """The sites, where those that share a group go by the name of the first."""
    codes = merged(sites, groups)
    return sites if codes is None else np.asarray(sites[np.unique(codes, return_index=True)[1]][codes])


def _most_match(ids: list[str], pattern: str) -> bool:
    return bool(np.mean([re.search(pattern, text) is not None for text in ids]) >= 0.9)


def _extracted(ids: list[str], pattern: str) -> Array:
    """What the pattern finds in each id, or else the whole id."""
    return np.array([match[0].upper() if (match := re.search(pattern, text)) else text for text in ids])


def _shared_prefixes(ids: list[str]) -> list[tuple[str, Array]]:
    """The ways in which the ids begin alike, from the finest on: a pattern, and what it finds in each id."""
    # Random letters and digits would begin alike by chance, so only ids of one shape are cut where digits start or end.
    shapes = Counter(re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", text)) for text in ids)
    piece = _RUN if max(shapes.values()) >= 0.9 * len(ids) else _BETWEEN_SEPARATORS
    prefixes, finer_count = [], len(ids)
    for length in range(min(_MOST_PIECES, max(len(re.findall(piece, text)) for text in ids) - 1), 0, -1):
        sets = _extracted(ids, pattern := f"^(?:{piece}){{{length}}}")
        if _may_be_sites(sets) and len(set(sets)) < finer_count:
            prefixes.append((pattern, sets))
            finer_count = len(set(sets))
    return prefixes


def _may_be_sites(sets: Array) -> bool:
    """Whether these parts of the ids are shared, are not too few, and do not just name the parts of a split."""
    distinct = set(sets.tolist())
    if not _FEWEST_SITES <= len(distinct) <= 0.95 * len(sets):
        return False
    return not any(names.PARTS.keys() & set(names.words(text)) and not re.search(r"\d", text) for text in distinct)
