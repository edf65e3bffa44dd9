"""Signs that a score on this data would flatter. Each check is linear in the data."""

import re
from collections import Counter
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from scipy import stats

from milrun.core.bags import Array, Bags
from milrun.core.budget import blocks
from milrun.core.dataset import UNLABELED, Dataset
from milrun.core.groups import as_codes, merged
from milrun.core.table import BagTable
from milrun.numerics.distances import squared_distances

_DECISIVE = 0.95  # the AUC, or the balanced accuracy, at which a column nearly decides the label
_BLANKS_DECIDE = 0.9  # the same for its blanks, whose AUC is their balanced accuracy
_CHANCE = 1e-3  # how often a check may fire on clean data
_MOST_NAMED = 5
_FAR, _FAR_FOR_A_CODE = 1000, 5  # how many times the usual range a value must lie outside it, to be named
_CODES = [999, 9999, 99999, 999999, 9999999, 99999999]  # which often stand for a missing value
_SEPARATOR = re.compile(r"[-_. /]")
_ASKED, _WIDTH = 500, 1024  # the search for twins asks about this many bags, in this many dimensions
_RINGS = (5, 10, 20, 40)  # guesses at the size of the unknown groups: a bag's neighbours past this rank are outside


class _Profile(NamedTuple):
    means: Array  # (bags, features)
    lows: Array  # (bags, features)
    highs: Array
    blanks: Array  # (bags, features): whether a value is missing
    constant: Array  # (features,): whether it hardly varies within a bag, as a time stamp does not
    copies: Array  # (bags,): equal for bags with the same instances, in any order


def check_leaks(dataset: Dataset) -> Dataset:
    """The dataset with its `copies` marked, and a sentence in `warnings` for each sign of a leak.

    Parameters
    ----------
    dataset : Dataset
        `read_bags` has checked its own already.

    Examples
    --------
    >>> data = Dataset(Bags.from_list([[[1], [2]], [[2], [1]], [[3]]]), np.array([1, 1, 0]), ["a", "b", "c"])
    >>> check_leaks(data).warnings[0][:45]
    "2 bags have an exact copy, such as 'a' in 'b'"
    """
    profile = _profile(dataset.bags)
    dataset = replace(dataset, copies=merged(profile.copies))
    known, kinds = dataset.table.known, np.full(len(dataset.bags), UNLABELED)
    if known.any():
        kinds[known] = dataset.outcome.strata(dataset.labels[known])
    found = _copies(dataset, kinds) + _far_values(dataset, profile)
    # With one class labelled, what a model learns is to tell the labelled bags from the others.
    used = np.flatnonzero(known | dataset.one_class)
    if len(np.unique(labels := kinds[used])) > 1:
        groups = np.arange(len(used)) if dataset.together is None else dataset.together[used]
        # One bag for each group and label, since a group's bags are no independent evidence.
        rows = np.unique(np.c_[groups, labels], axis=0, return_index=True)[1]
        warnings, decisive = _giveaways(dataset, profile, used[rows], as_codes(labels[rows]))
        found += warnings + _telling_covariates(dataset, used[rows], as_codes(labels[rows]))
        if len(decisive) < dataset.bags.n_features:
            found += _near_twins(dataset, used, np.delete(profile.means[used], decisive, axis=1), labels, groups)
        if dataset.classes:
            found += _one_class_groups(dataset, used)
    return replace(dataset, warnings=[*dataset.warnings, *found])


def _profile(bags: Bags) -> _Profile:
    each = np.empty((3, len(bags), bags.n_features), np.float32 if bags.dtype.itemsize < 8 else np.float64)
    mixers = np.random.default_rng(0).integers(2**63, size=bags.n_features, dtype=np.uint64) * 2 + 1
    digests, step = [], 1 + 30_000 // bags.n_features  # rows that stay in the processor's cache
    for run, block in zip(bags.runs(), bags.blocks(), strict=True):
        values = block.instances
        each[:, run] = block.mean(values), block._reduce(np.fmin, values), block._reduce(np.fmax, values)
        rows = np.empty(len(values), np.uint64)
        for start in range(0, len(values), step):
            bits = (values[start : start + step] + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
            rows[start : start + step] = (bits ^ (bits >> 29)) @ mixers
        digests += [blake2b(np.sort(part).tobytes(), digest_size=16).hexdigest() for part in block.split(rows)]
    means, lows, highs = each
    blanks = np.isnan(means)
    means[blanks] = (lows[blanks] + highs[blanks]) / 2  # a bag's value may be written on its first row only
    within = np.nansum(highs - lows, axis=0) / len(bags)
    constant = within <= 0.05 * (np.fmax.reduce(means) - np.fmin.reduce(means))
    return _Profile(means, lows, highs, blanks, constant, as_codes(digests))


def _copies(dataset: Dataset, kinds: Array) -> list[str]:
    if (codes := dataset.copies) is None:
        return []
    sizes, known = np.bincount(codes), kinds != UNLABELED
    first, second = np.flatnonzero(codes == codes[(sizes[codes] > 1).argmax()])[:2]
    count, conflicts = sizes[sizes > 1].sum(), (_classes_in(codes[known], kinds[known]) > 1).sum()
    disagreement = f"In {conflicts} of the sets of copies the labels disagree. " if conflicts else ""
    return [
        f"{count} bags have an exact copy, such as {dataset.ids[first]!r} in {dataset.ids[second]!r}, so there are "
        f"only {len(sizes)} distinct bags among the {len(codes)}. {disagreement}"
        "Copies are kept on one side of every split."
    ]


def _far_values(dataset: Dataset, profile: _Profile) -> list[str]:
    """Values far outside the range of nearly all bags. One such value can swamp a feature when it is standardised."""
    count = len(dataset.bags)
    if count < 10:
        return []
    spared = max(1, count // 20)
    low = np.partition(profile.lows, spared, axis=0)[spared]
    high = -np.partition(-profile.highs, spared, axis=0)[spared]
    # A feature that is nearly always 0 has hardly any range, and its few other values are no slips.
    usual_range = np.fmax(high - low, np.nan_to_num(high - low).mean())

    def is_far(values: Array) -> Array:
        reach = np.where(np.isin(np.abs(values), _CODES), _FAR_FOR_A_CODE * (high - low), _FAR * usual_range)
        return np.asarray((high > low) & ((values < low - reach) | (values > high + reach)))

    bags = np.flatnonzero((is_far(profile.lows) | is_far(profile.highs)).any(axis=1))
    if not len(bags):
        return []
    values = dataset.bags[int(bags[0])]
    instance, feature = np.argwhere(is_far(values))[0]
    place = f"Instance {instance + 1}"
    if dataset.rows is not None:
        place = f"Row {dataset.rows[dataset.bags.offsets[bags[0]] + instance]}"
    more = f" {len(bags) - 1} more of the bags have such values." if len(bags) > 1 else ""
    return [
        f"{place}, in bag {dataset.ids[bags[0]]!r}, has {values[instance, feature]:g} for {_name(dataset, feature)}, "
        f"where nearly all bags lie between {low[feature]:.3g} and {high[feature]:.3g}.{more} If that is a code for "
        "a missing value, leave it blank instead."
    ]


def _name(dataset: Dataset, feature: int) -> str:
    """The column that a feature comes from."""
    if not dataset.feature_names:
        return f"feature {feature + 1}"
    name = dataset.feature_names[feature]
    return repr(name.partition("=")[0] if feature in dataset.indicators else name)


def _classes_in(groups: Array, labels: Array) -> Array:
    """How many classes each group holds."""
    return np.bincount(np.unique(np.c_[groups, labels], axis=0)[:, 0])


def _giveaways(dataset: Dataset, profile: _Profile, used: Array, classes: Array) -> tuple[list[str], list[int]]:
    """Warnings of columns whose values, categories or blanks nearly tell the label; and the features that do."""
    means, blanks = profile.means[used], profile.blanks[used]
    columns: dict[str, list[int]] = {}
    for feature in np.flatnonzero(profile.constant | blanks.any(axis=0)).tolist():
        columns.setdefault(_name(dataset, feature), []).append(feature)
    # In bags of one instance every feature is constant, and an honest one may well be strong.
    bar, level = _DECISIVE if dataset.bags.sizes.max() > 1 else 0.995, _CHANCE * 10 / max(1, len(columns))
    by_values, by_blanks, decisive = [], [], []
    for name, features in columns.items():
        values = means[:, features[0]]
        if len(features) > 1:  # a text column's categories
            values = np.where(np.isnan(values), -1.0, np.nan_to_num(means[:, features]).argmax(axis=1))
        if _decides(blanks[:, features[0]] * 1.0, classes, _BLANKS_DECIDE, level):
            by_blanks.append(name)
            decisive += features
        elif profile.constant[features].all() and _decides(values, classes, bar, level):
            by_values.append(name)
            decisive += features
    remedy = "If the label was made from it, or it would be unknown for a new bag, leave it out with --ignore "
    remedy += "(ignore in a config)."
    warnings = []
    if by_values:
        how = "is constant within a bag, or nearly so, and nearly decides the label alone"
        warnings.append(f"{_subject(by_values)} {how}. {remedy}")
    if by_blanks:
        warnings.append(f"{_subject(by_blanks)} has blanks that nearly decide the label alone. {remedy}")
    return warnings, decisive


def _telling_covariates(dataset: Dataset, used: Array, classes: Array) -> list[str]:
    """A warning of covariates, such as the day of death, whose values or blanks nearly tell the label."""
    found = []
    for name, column in ({} if dataset.covariates is None else dataset.covariates.iloc[used]).items():
        ranks = column.rank(method="dense").to_numpy()
        blanks_decide = _decides(np.isnan(ranks) * 1.0, classes, _BLANKS_DECIDE, _CHANCE)
        if blanks_decide or _decides(ranks, classes, _DECISIVE, _CHANCE):
            found.append(repr(name))
    if not found:
        return []
    return [
        f"{_subject(found)} nearly decides the label alone, by its values or its blanks. If the label was made from "
        "it, or it would be unknown for a new bag, leave it out of --covariates (covariates in a config)."
    ]


def _subject(names: list[str]) -> str:
    if len(names) == 1:
        return f"Column {names[0]}"
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return f"Each of the columns {', '.join(names[:_MOST_NAMED])}{more}"


def _decides(values: Array, classes: Array, bar: float, level: float) -> bool:
    """Whether a threshold on the values, or else a table of their ranges, gives the classes as well as `bar`."""
    values, classes = values[~np.isnan(values)], classes[~np.isnan(values)]
    sizes, (distinct, bins) = np.bincount(classes), np.unique(values, return_inverse=True)
    if len(distinct) < 2 or sizes.min() == 0 or len(sizes) < 2:
        return False
    ranks, others = stats.rankdata(values), len(values) - sizes
    leads = np.abs((np.bincount(classes, ranks) - sizes * (sizes + 1) / 2) / (sizes * others) - 0.5)
    noise = np.sqrt(stats.tiecorrect(ranks) * (len(values) + 1) / (12 * sizes * others))
    if ((leads >= bar - 0.5) & (2 * stats.norm.sf(leads / noise) < level)).any():
        return True
    if len(distinct) > len(values) / 4:
        bins = (ranks * min(40, len(values) // 6) / (len(values) + 1)).astype(int)
    counts = np.zeros((bins.max() + 1, len(sizes)))
    np.add.at(counts, (bins, classes), 1)
    votes = (counts[bins] - np.eye(len(sizes))[classes]) / sizes  # each bag is judged by the others in its range
    right = (votes.argmax(axis=1) == classes) & votes.any(axis=1)
    recall = (np.bincount(classes, right) / sizes).mean()
    return bool(recall >= 2 * bar - 1 and len(sizes) ** -float(sizes.min()) < level)


def _neighbours(points: Array, groups: Array, asked: Array, count: int) -> tuple[Array, Array]:
    """The `count` nearest points outside each asked one's group, nearest first, and their distances."""
    nearest, distances = np.empty((len(asked), count), dtype=np.int64), np.empty((len(asked), count))
    for part in blocks(len(asked), 8 * len(points)):
        table = np.where(groups[asked[part], None] == groups, np.inf, squared_distances(points[asked[part]], points))
        some = np.argpartition(table, count - 1)[:, :count]
        nearest[part] = np.take_along_axis(some, np.take_along_axis(table, some, 1).argsort(), 1)
        distances[part] = np.sqrt(np.take_along_axis(table, nearest[part], 1))
    return nearest, distances


def _near_twins(dataset: Dataset, used: Array, means: Array, labels: Array, groups: Array) -> list[str]:
    """Bags that share their label with a very near bag, far more often than with the bags just beyond it."""
    rng = np.random.default_rng(0)
    reach = min(2 * _RINGS[-1], len(used) - np.bincount(groups).max(), max(2 * _RINGS[0], len(used) // 3))
    if reach < 2 * _RINGS[0]:
        return []
    points = np.nan_to_num(means.astype(np.float64))
    points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-30 + 1e-6 * np.abs(points).max(axis=0))
    if points.shape[1] > _WIDTH:
        points = points @ rng.normal(size=(points.shape[1], _WIDTH))
    asked = rng.permutation(len(used))[:_ASKED]
    nearest, distances = _neighbours(points, groups, asked, reach)
    theirs, agrees = _neighbours(points, groups, nearest[:, 0], reach)[1], labels[nearest] == labels[asked, None]
    for twins, ring in zip((1, *_RINGS), (ring for ring in _RINGS if 2 * ring <= reach), strict=False):
        # Guess that a bag's nearest `twins` neighbours are of its own group, and that those ranked from `ring` to
        # 2 * `ring` are not. `inner` is the distance at which those outsiders start, and `width` is their spread.
        # `inner` is also measured from the nearest neighbour, or one central bag would be everyone's twin.
        inner, width = np.minimum(distances, theirs)[:, ring], distances[:, 2 * ring - 1] - distances[:, ring]
        # Twins are 30% nearer than that or, since in many dimensions all distances are alike, 3 widths nearer.
        twinned = distances[:, twins - 1] < inner - np.minimum(0.3 * inner, 3 * width)
        if twinned.mean() < 0.2:
            continue
        # How often a bag's label is that of its twins, and that of the outsiders.
        near, beyond = agrees[twinned, :twins].mean(axis=1), agrees[twinned, ring : 2 * ring].mean()
        # Twins come in pairs, so there is half as much evidence as there are bags.
        surprise = stats.binom.sf(near.sum() // 2 - 1, twinned.sum() // 2, beyond)
        # Twins may disagree this often for each time that outsiders do. Clean data has a few twins too, so where
        # they are few the bar is stricter.
        slips = 0.35 if twinned.mean() >= 0.6 else 0.1
        if 1 - near.mean() <= slips * (1 - beyond) and near.mean() - beyond >= 0.2 and surprise < _CHANCE:
            bag = np.flatnonzero(twinned & agrees[:, 0])[0]
            one, other = (dataset.ids[used[position]] for position in (asked[bag], nearest[bag, 0]))
            return [
                f"About {twinned.mean():.0%} of the bags have a near twin, nearly always with the same label, such as "
                f"{one!r} and {other!r}. If twins come from one patient, subject or the like, the scores will be too "
                "high until that column is named with --group-column (group_column in a config), or is taken from the "
                "ids with --id-pattern."
            ]
    return []


def _one_class_groups(dataset: Dataset, used: Array) -> list[str]:
    if dataset.declared_groups is None:
        return []
    groups, labels = as_codes(dataset.declared_groups[used]), dataset.labels[used]
    sizes, kinds = np.bincount(groups), _classes_in(groups, labels)
    if (kinds > 1).sum() > 0.05 * (sizes > 1).sum() or (sizes - 1).sum() < 0.2 * len(used):
        return []
    return [
        f"{(kinds == 1).sum()} of the {len(sizes)} groups ({dataset.reading.get('group column', 'groups')}) each hold "
        "one class only, so a model can learn the group in place of the class. Trust only scores that hold out whole "
        f"groups, and count the evidence as {len(sizes)} groups, not {len(used)} bags."
    ]


def one_class_sites(name: str, sites: Array, table: BagTable) -> list[str]:
    """A warning if nearly every site has one class. `sites` has a number for each bag's, or -1."""
    used = table.known & (sites >= 0)
    if not table.outcome.class_names or len(np.unique(table.labels[used])) < 2:
        return []
    codes = as_codes(sites[used])
    sizes, kinds = np.bincount(codes), _classes_in(codes, table.labels[used])
    if (sizes - 1).sum() < max(10, 0.5 * len(codes)) or sizes[kinds > 1].sum() > 0.05 * len(codes):
        return []
    return [
        f"{(kinds == 1).sum()} of the {len(sizes)} values of column {name} each hold one class only, so a model can "
        "learn the site in place of the class. To hold out whole sites, give it as --group-column; to see the scores "
        "for each, give it as --subgroups."
    ]


def shared_beginnings(ids: list[str]) -> list[str]:
    """A warning if the ids fall into many small sets that begin alike, as the slides of one patient do."""
    pieces = [_SEPARATOR.split(text) for text in ids]
    best: tuple[int, int] | None = None  # how many pieces make a beginning, and how many beginnings there are
    for length in range(min(max(map(len, pieces)) - 1, 10), 0, -1):
        sizes = Counter(tuple(own[:length]) for own in pieces)
        # The finest sets may be a patient's samples, so a shorter beginning is preferred if it merges only a few.
        if best and len(sizes) < 0.7 * best[1]:
            break
        if len(sizes) <= 0.95 * len(ids):
            best = length, len(sizes)
    if best is None:
        return []
    length, count = best
    (commonest, most), *rest = Counter(tuple(own[:length]) for own in pieces).most_common(3)
    if count < max(8, len(ids) / 10) or most > max(10, len(ids) / 10) or rest[-1][1] < 2:
        return []  # these are a few kinds of bag, and not many patients
    one, other, *_ = (text for text, own in zip(ids, pieces, strict=True) if tuple(own[:length]) == commonest)
    *inner, last = [*_SEPARATOR.findall(max(one, other, key=len)), "_"][:length]
    pattern = "".join(f"[^{mark}]+{mark}" for mark in inner).replace("+.", "+[.]") + f"[^{last}]+"
    return [
        f"The {len(ids):,} ids have only {count:,} different beginnings, as {one!r} and {other!r} share theirs. If "
        "those name patients or the like, the scores will be too high until each is kept on one side of every split: "
        f"give --id-pattern '^(?P<patient>{pattern})' (id_pattern in a config)."
    ]
