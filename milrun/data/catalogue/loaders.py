"""The functions that datasets/catalogue.yaml names as loaders. Each gets a dataset's files and options.

The files are verified by their hashes, so each layout is known exactly.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy

from milrun.core.bags import Array, Bags, singletons
from milrun.core.dataset import TEST, TRAIN, Dataset
from milrun.core.outcomes.classes import TwoClasses
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.several import Several
from milrun.data.catalogue.assumption_tests import assumption_test as assumption_test
from milrun.data.formats.registry import read_table
from milrun.data.formats.source import Expected
from milrun.data.options import SURVIVAL, ReadOptions
from milrun.data.read import read_bags
from milrun.files import SHIPPED

_BUNDLED = SHIPPED / "datasets" / "bundled"
_TARGET_OPTIONS = ("label_column", "positive_label", "task", "event_value", *SURVIVAL)
_FASHION_CLASSES = ("tshirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot")
_COREL_CATEGORIES = (
    *("Dogs", "African", "Beach", "Historical", "Buses", "Dinosaurs", "Elephants", "Flowers", "Horses", "Mountains"),
    *("Food", "Lizards", "Fashion", "Sunset", "Cars", "Waterfalls", "Antique", "Battleships", "Skiing", "Deserts"),
)


def _with_numbered_ids(bags: Bags, labels: Array) -> Dataset:
    return Dataset(bags, labels.astype(np.int64), [str(number + 1) for number in range(len(bags))])


def _from_rows(instances: Array, bag_ids: Array, labels: Array) -> Dataset:
    codes, _ = pd.factorize(bag_ids)
    return _with_numbered_ids(Bags.from_codes(instances, codes), np.bincount(codes, labels > 0) > 0)


def bundled(files: list[Path], name: str) -> Dataset:
    """One of the sets that ship with milrun."""
    with np.load(_BUNDLED / f"{name}.npz") as stored:
        return _with_numbered_ids(Bags.from_sizes(stored["instances"], stored["sizes"]), stored["positive"])


def corel(files: list[Path], positive: str, negatives: Sequence[str], test_negatives: Sequence[str] = ()) -> Dataset:
    """One category of COREL-2000, whose bags come 100 to a category, against some others."""
    categories = np.repeat(_COREL_CATEGORIES, 100)
    chosen = np.isin(categories, [positive, *negatives, *test_negatives])
    dataset = _with_numbered_ids(bundled(files, "corel").bags[chosen], categories[chosen] == positive)
    return replace(dataset, groups=categories[chosen], test_groups=tuple(test_negatives), split_by_group=False)


def fashion(files: list[Path], positive: str | None = None) -> Dataset:
    """Each image of Fashion-MNIST as a bag of one instance: in its ten classes, or with one class against the rest."""
    with np.load(_BUNDLED / "fashion.npz") as stored:
        bags = singletons(stored["instances"].astype(np.float16))  # half precision holds the grey levels exactly
        labels = stored["labels"]
    if positive is None:
        return replace(_with_numbered_ids(bags, labels), classes=_FASHION_CLASSES)
    names = np.array(_FASHION_CLASSES)[labels]
    return replace(_with_numbered_ids(bags, names == positive), groups=names, split_by_group=False)


def fashion_share(files: list[Path], witness: str) -> Dataset:
    """300 bags of 40 to 60 images, none used twice. A bag's number is its share of one class, from 0 to about 0.2."""
    pool, rng = fashion(files, witness), np.random.RandomState(0)  # whose stream is the same in every version of NumPy
    sizes = rng.randint(40, 61, 300)
    counts = (rng.uniform(0, 0.2, len(sizes)) * sizes).round()
    is_witness = np.concatenate([rng.permutation(size) < count for size, count in zip(sizes, counts, strict=True)])
    images = np.empty(len(is_witness), dtype=np.int64)
    for label, slots in enumerate([~is_witness, is_witness]):
        images[slots] = rng.choice(np.flatnonzero(pool.labels == label), slots.sum(), replace=False)
    bags, outcome = Bags.from_sizes(pool.bags.instances[images], sizes), Number(name=f"{witness} share")
    return Dataset(bags, counts / sizes, pool.ids[: len(sizes)], instance_labels=pool.labels[images], outcome=outcome)


def keel(files: list[Path]) -> Dataset:
    """A file in KEEL's layout: bag id, features, class."""
    table = pd.read_csv(files[0], header=None, comment="@", skipinitialspace=True)
    return _from_rows(table.iloc[:, 1:-1].to_numpy(), table[0].to_numpy(), table.iloc[:, -1].to_numpy())


def newsgroup(files: list[Path]) -> Dataset:
    """One of the published text sets: label, bag id, features."""
    table = np.loadtxt(files[0], delimiter=",")
    return _from_rows(table[:, 2:], table[:, 1], table[:, 0])


def rebuilt_newsgroup(files: list[Path], target: str, features: str) -> Dataset:
    """Bags built from the bundled word counts."""
    from milrun.data.catalogue.newsgroups import rebuilt_bags  # scikit-learn is slow to import

    return rebuilt_bags(target, features)


def sival(files: list[Path], positive: str, negative: str | None = None) -> Dataset:
    """One object against another, or against all the others.

    The .mat files' bag ids are wrong in several classes, so rows are cut by the instance counts in the .fold files.
    A class's rows are in sorted order of image name, and classes are numbered in sorted order of theirs.
    """
    instance_rows = pd.concat(pd.read_csv(path, header=None) for path in files if path.suffix == ".fold")
    images = instance_rows[0].value_counts().sort_index()
    images["fluor1_AjaxOrange_078"] = 4  # the first image of its class has lost 27 of its rows
    scenes, objects, _ = np.array([name.split("_") for name in images.index]).T
    rows = np.concatenate([scipy.io.loadmat(path)["data"] for path in files if path.suffix == ".mat"])
    numbers = {name: number for number, name in enumerate(sorted(set(objects)), start=1)}
    wanted = [positive, negative] if negative else list(numbers)
    order = np.concatenate([np.flatnonzero(objects == name) for name in wanted])
    instances = np.concatenate([rows[rows[:, -1] == numbers[name], 1:-1] for name in wanted])
    bags = Bags.from_sizes(instances, images.to_numpy()[order])
    labels = (objects[order] == positive).astype(np.int64)
    return Dataset(bags, labels, list(images.index[order]), groups=scenes[order], split_by_group=False)


def cohort(files: list[Path], table: str, given: dict[str, Any] | None = None, **defaults: Any) -> Dataset:
    """A folder with `features`, a label table and `splits` of slides. A second folder may have other splits.

    The options that the user has `given` replace the catalogue's `defaults`, but add to their `where`.
    """
    folder, given = files[0].resolve(), dict(given or {})
    if given.keys() & {"label_column", "time_column"}:
        defaults = {name: value for name, value in defaults.items() if name not in _TARGET_OPTIONS}
    if given.keys() & {"labels", "classes"}:  # the default positive label may not be among the new ones
        defaults.pop("positive_label", None)
    if "where" in defaults and "where" in given:
        given["where"] = [*defaults["where"], *ReadOptions(where=given["where"]).where]
    options = {"labels": folder / table, **defaults, **given}
    if len(files) > 1:
        options.setdefault("splits", files[1].resolve())
    elif not options.get("merge_by"):
        options.setdefault("splits", folder / "splits")
    return read_bags(folder / "features", **options)


def one_file(files: list[Path], given: dict[str, Any] | None = None) -> Dataset:
    """A file that `read_bags` understands by itself."""
    return read_bags(files[0], **(given or {}))


def train_and_test(files: list[Path]) -> Dataset:
    """Two multi-label ARFF files, as the two sides of one given split.

    Unlike `read_bags`, this keeps the rare targets, as the published Hamming losses are over all of them.
    """
    train, test = (read_table(path, ReadOptions(), Expected())[1] for path in files)
    cells = pd.concat([train.cells, test.cells])
    features, targets = list(train.declared.features or ()), list(train.declared.labels)
    codes, ids = pd.factorize(cells[0])
    return Dataset(
        Bags.from_codes(cells[features].to_numpy(np.float64), codes),
        cells.drop_duplicates(0)[targets].to_numpy(np.float64),
        list(ids),
        list(map(train.name, features)),
        splits=np.where(ids.isin(train.cells[0]), TRAIN, TEST)[None],
        outcome=Several(tuple(TwoClasses(name=train.name(column)) for column in targets)),
    )
