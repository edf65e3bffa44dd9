"""A set of bags with whatever is known about them."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from milrun.bags import Array, Bags

NEGATIVE, POSITIVE, UNLABELED = 0, 1, -1
_SETTINGS = {
    frozenset({NEGATIVE, UNLABELED}): "negative-unlabeled",
    frozenset({POSITIVE, UNLABELED}): "positive-unlabeled",
    frozenset({NEGATIVE, POSITIVE}): "supervised",
    frozenset({NEGATIVE, POSITIVE, UNLABELED}): "supervised, with an unlabelled target sample",
}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Bags, with one entry of `labels` (POSITIVE, NEGATIVE or UNLABELED) and of `ids` for each."""

    bags: Bags
    labels: Array
    ids: list[str]
    feature_names: list[str] | None = None  # None where the source names no columns
    groups: Array | None = None  # each bag's category or scene, for the shift protocols
    test_groups: tuple[str, ...] = ()  # the categories whose negatives `category-shift` tests on
    standardize: bool = True
    reading: dict[str, str] = field(default_factory=dict)  # how the file was understood, for `milrun inspect`

    @property
    def labeled(self) -> Bags:
        return self.bags[np.flatnonzero(self.labels != UNLABELED)]

    @property
    def y(self) -> Array:
        """The labels of `labeled`, as 0 and 1."""
        return np.asarray(self.labels[self.labels != UNLABELED])

    @property
    def unlabeled(self) -> Bags | None:
        return self.bags[self.labels == UNLABELED] if (self.labels == UNLABELED).any() else None

    @property
    def one_class(self) -> bool:
        return len(set(self.y)) == 1

    @property
    def setting(self) -> str | None:
        """The kind of learning that the labels allow; None if they allow none."""
        return _SETTINGS.get(frozenset(self.labels.tolist()))

    def counts(self) -> dict[str, int]:
        return {
            "bags": len(self.bags),
            "positive": int((self.labels == POSITIVE).sum()),
            "negative": int((self.labels == NEGATIVE).sum()),
            "unlabeled": int((self.labels == UNLABELED).sum()),
            "features": self.bags.n_features,
            "instances": self.bags.n_instances,
        }

    def digest(self) -> str:
        """SHA-256 of everything that can change a trial."""
        groups = None if self.groups is None else self.groups.tolist()
        digest = hashlib.sha256(repr((self.counts(), groups, self.test_groups, self.standardize)).encode())
        for array in (self.bags.instances, self.bags.offsets, self.labels.astype(np.int64)):
            digest.update(array.data)
        return digest.hexdigest()
