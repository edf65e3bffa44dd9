"""The checks that every set of training bags passes. Each is linear in the data, and `Finding` says what it does."""

from dataclasses import replace
from hashlib import blake2b
from itertools import compress, product

import numpy as np
import pandas as pd
import scipy

from milrun.core.bags import Array, Bags
from milrun.core.budget import blocks
from milrun.core.dataset import Dataset
from milrun.core.findings import Finding, is_kept
from milrun.core.groups import as_codes, merged
from milrun.core.labels import UNLABELED
from milrun.core.limits import Limits
from milrun.learning.checks import BLANKS_DECIDE, check_features, check_table, values_decide
from milrun.numerics.association import decides

_RANGES, _MOST_AMOUNTS = 3, 10  # twins share a number or a time if it is in the same third, for some of the first few
_CHANCE = 1e-3  # how often the check may fire on clean data
_ASKED, _WIDTH = 500, 1024  # the search asks about this many bags, in this many dimensions
_RINGS = (5, 10, 20, 40)  # guesses at the size of the unknown groups: a bag's neighbours past this rank are outside


def check_leaks(dataset: Dataset) -> Dataset:
    """The dataset with its `copies` marked, so that every split keeps them together, and `notices` of what was found.

    Parameters
    ----------
    dataset : Dataset
        `read_bags` has checked its own already.

    Raises
    ------
    InputError
        At a wild value or a column that gives the target away, unless the dataset's `kept` names the column; and at
        near twins, unless it has been given `groups`.

    Examples
    --------
    >>> data = Dataset(Bags.from_list([[[1], [2]], [[2], [1]], [[3]]]), np.array([1, 1, 0]), ["a", "b", "c"])
    >>> check_leaks(data).together.tolist()
    [0, 0, 1]
    """
    measured = replace(dataset, bags=dataset.bags._with_extremes())
    notices = check_features(measured, Limits.of(measured.bags))
    means, digests = _means_and_digests(measured.bags)
    dataset = _with_copies(replace(dataset, notices=[*dataset.notices, *notices]), digests)
    check_table(dataset.table, dataset.kept)
    _refuse_telling_features(measured)
    return replace(dataset, warnings=[*dataset.warnings, *_check_twins(dataset, means)])


def mark_copies(dataset: Dataset) -> Dataset:
    """The one check that a benchmark needs, whose values and columns are as its authors meant them."""
    return _with_copies(dataset, _means_and_digests(dataset.bags)[1])


def _means_and_digests(bags: Bags) -> tuple[Array, list[str]]:
    """Each bag's mean, and a digest that is equal for bags with the same instances in any order."""
    if {"means", "digests"} <= bags.known.keys():
        return bags.means(), list(map(str, bags.known["digests"]))
    means = np.empty((len(bags), bags.n_features), np.float32 if bags.dtype.itemsize < 8 else np.float64)
    mixers = np.random.default_rng(0).integers(2**63, size=bags.n_features, dtype=np.uint64) * 2 + 1
    digests, step = [], 1 + 30_000 // bags.n_features  # rows that stay in the processor's cache
    for run, block in zip(bags.runs(), bags.blocks(), strict=True):
        values = block.instances
        means[run] = block.mean(values)
        rows = np.empty(len(values), np.uint64)
        for start in range(0, len(values), step):
            bits = (values[start : start + step] + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
            rows[start : start + step] = (bits ^ (bits >> 29)) @ mixers
        digests += [blake2b(np.sort(part).tobytes(), digest_size=16).hexdigest() for part in block.split(rows)]
    if (blanks := np.isnan(means)).any():
        means[blanks] = np.mean(bags.extremes(), axis=0)[blanks]
    return means, digests


def _with_copies(dataset: Dataset, digests: list[str]) -> Dataset:
    # Ids that differ only in their case are likely two parts of one bag.
    marked = replace(dataset, copies=merged(np.array(digests), np.char.lower(dataset.table.ids)))
    codes, known, labels = as_codes(digests), dataset.table.known, dataset.labels
    sizes = np.bincount(codes)
    if sizes.max() == 1:
        return marked
    first, second = (dataset.table.ids[bag] for bag in np.flatnonzero(codes == (sizes > 1).argmax())[:2])
    message = f"{sizes[sizes > 1].sum()} bags have an exact copy, such as {first!r} in {second!r}, so there are "
    message += f"only {len(sizes)} distinct bags among the {len(codes)}"
    labelled = {(code, label.tobytes()) for code, label in zip(codes[known], labels[known], strict=True)}
    if conflicts := (np.bincount([code for code, _ in labelled], minlength=1) > 1).sum():
        message += f". In {conflicts} of the sets of copies the labels disagree"
    return replace(marked, notices=[*dataset.notices, Finding.COPIES.act(message)])


def _refuse_telling_features(dataset: Dataset) -> None:
    """Stop at a feature that is a fact about the bag and gives the target away. Only declared ones get this far."""
    (lows, highs), several = dataset.bags.extremes(), dataset.bags.sizes > 1
    rows, targets = dataset.table.independent_targets()
    constant = ((lows < highs)[several].sum(axis=0) <= 0.05 * several.sum()) & (several.mean() > 0.5)
    tells = np.zeros(len(constant), dtype=bool)
    if constant.sum() <= len(constant) / 2:  # or else that is the nature of the data
        tells[constant] = [values_decide(lows[rows, feature], targets) for feature in np.flatnonzero(constant)]
    if (holed := np.isnan(lows).any(axis=0)).any():
        tells[holed] |= decides(np.isnan(lows[rows][:, holed]) * 1.0, targets, BLANKS_DECIDE)
    for name in compress(dataset.feature_columns(), tells):
        if not is_kept(name, dataset.kept):
            Finding.TELLING_FEATURE.act(f"column {name!r} describes whole bags, and nearly decides the target", name)


def _check_twins(dataset: Dataset, means: Array) -> list[str]:
    """Stop at near twins. If the user has chosen the groups, returns a warning of them instead."""
    known, kinds = dataset.table.known, np.full(len(dataset.bags), UNLABELED)
    if known.any():
        kinds[known] = dataset.outcome.strata(dataset.labels[known])
    # With one class labelled, what a model learns is to tell the labelled bags from the others.
    used = np.flatnonzero(known | dataset.one_class)
    groups = np.arange(len(used)) if dataset.together is None else dataset.together[used]
    amounts = dataset.outcome.amounts(dataset.labels[used]).values()
    ranges = [np.ceil(pd.Series(values).rank(pct=True).fillna(0) * _RANGES) for values in amounts]
    labelings = [codes for codes in map(as_codes, [kinds[used], *ranges[:_MOST_AMOUNTS]]) if codes.any()]
    if not labelings or not (twins := near_twins(means[used], labelings, groups)):
        return []
    share, *pair = twins
    one, other = (dataset.table.ids[bag] for bag in used[pair])
    message = (
        f"{share:.0%} of the bags have a near twin, nearly always with the same label, such as {one!r} and "
        f"{other!r}. If twins come from one patient or the like, splitting them makes the scores too high"
    )
    return [f"{message}." if dataset.groups_are_chosen else Finding.NEAR_TWINS.act(message)]


def _neighbours(points: Array, groups: Array, asked: Array, count: int) -> tuple[Array, Array]:
    """The `count` nearest points outside each asked one's group, nearest first, and their distances."""
    nearest, distances = np.empty((len(asked), count), dtype=np.int64), np.empty((len(asked), count))
    norms = np.einsum("ij,ij->i", points, points)  # not `squared_distances`, which would make reading wait for numba
    for part in blocks(len(asked), 8 * len(points)):
        table = np.maximum(norms[asked[part], None] + norms - 2 * points[asked[part]] @ points.T, 0)
        table[groups[asked[part], None] == groups] = np.inf
        some = np.argpartition(table, count - 1)[:, :count]
        nearest[part] = np.take_along_axis(some, np.take_along_axis(table, some, 1).argsort(), 1)
        distances[part] = np.sqrt(np.take_along_axis(table, nearest[part], 1))
    return nearest, distances


def near_twins(means: Array, labelings: list[Array], groups: Array) -> tuple[float, int, int] | None:
    """Bags that share their label with a very near bag of another group, far more often than with those beyond it.

    Each of the `labelings` puts the bags into classes, numbered from 0. Returns the share of the bags that have such a
    near twin, and the positions of one pair.
    """
    rng = np.random.default_rng(0)
    reach = min(2 * _RINGS[-1], len(means) - np.bincount(groups).max(), max(2 * _RINGS[0], len(means) // 3))
    if reach < 2 * _RINGS[0]:
        return None
    points = np.nan_to_num(means.astype(np.float64))
    points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-30 + 1e-6 * np.abs(points).max(axis=0))
    if points.shape[1] > _WIDTH:
        points = points @ rng.normal(size=(points.shape[1], _WIDTH))
    asked = rng.permutation(len(means))[:_ASKED]
    nearest, distances = _neighbours(points, groups, asked, reach)
    theirs = _neighbours(points, groups, nearest[:, 0], reach)[1]
    guesses = zip((1, *_RINGS), (ring for ring in _RINGS if 2 * ring <= reach), strict=False)
    for (twins, ring), labels in product(guesses, labelings):
        # Guess that a bag's nearest `twins` neighbours are of its own group, and that those ranked from `ring` to
        # 2 * `ring` are not. `inner` is the distance at which those outsiders start, and `width` is their spread.
        # `inner` is also measured from the nearest neighbour, or one central bag would be everyone's twin.
        inner, width = np.minimum(distances, theirs)[:, ring], distances[:, 2 * ring - 1] - distances[:, ring]
        # Twins are 30% nearer than that or, since in many dimensions all distances are alike, 3 widths nearer.
        twinned = distances[:, twins - 1] < inner - np.minimum(0.3 * inner, 3 * width)
        # A class that is too small to fill the ring has only the other classes there, however sound it is.
        twinned &= np.bincount(labels)[labels[asked]] > 2 * ring
        if twinned.mean() < 0.2:
            continue
        # How often a bag's label is that of its twins, and that of the outsiders.
        agrees = labels[nearest] == labels[asked, None]
        near, beyond = agrees[twinned, :twins].mean(axis=1), agrees[twinned, ring : 2 * ring].mean()
        # Twins come in pairs, so there is half as much evidence as there are bags.
        surprise = scipy.special.bdtrc(int(near.sum()) // 2 - 1, twinned.sum() // 2, beyond)
        # Twins may disagree this often for each time that outsiders do. Clean data has a few twins too, so where
        # they are few the bar is stricter.
        slips = 0.35 if twinned.mean() >= 0.6 else 0.1
        if 1 - near.mean() <= slips * (1 - beyond) and near.mean() - beyond >= 0.2 and surprise < _CHANCE:
            bag = np.flatnonzero(twinned & agrees[:, 0])[0]
            return float(twinned.mean()), asked[bag], nearest[bag, 0]
    return None
