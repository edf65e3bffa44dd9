"""The splits that came with the data."""

import numpy as np

from milrun.core.bags import Array
from milrun.core.dataset import TEST, TRAIN, VALIDATION, Dataset, Grouping
from milrun.core.errors import InputError
from milrun.core.findings import Finding
from milrun.evaluation.protocols.split import Partition, Split, kept_apart, split_at


class GivenSplits(Partition):
    """Each of the dataset's own `splits`, once. Validation bags serve for tuning only."""

    allow_overlap: bool = False  # whether to train on a test patient's other bags, as some published splits do

    def trial_count(self, dataset: Dataset | None, repeats: int) -> int:
        # A repeat would test on the same bags again, and make the result look surer than it is.
        return 1 if dataset is None or dataset.splits is None else len(dataset.splits)

    def check(self, dataset: Dataset) -> None:
        if dataset.splits is None or not len(dataset.splits):
            raise InputError("it has no splits; name a column, a file or a folder of them with `splits`")
        dataset.outcome.check_learnable(dataset.labels)
        by_patient = dataset.without_found_sites()
        for number, (given, validation, test) in enumerate(_sides(dataset), start=1):
            train = given if self.allow_overlap else kept_apart(by_patient, given, validation, test)[0]
            try:
                dataset.outcome.check_learnable(dataset.labels[train])
            except InputError as error:
                if len(train) == len(given):
                    raise InputError(f"in the training bags of split {number}: {error}") from None
                cause = Finding.SPLIT_THROUGH_GROUPS.act(f"{len(given) - len(train):,} bags belong with a test bag")
                raise InputError(f"split {number} has too few training bags left ({error}). {cause}") from None
            if not len(test):
                raise InputError(f"split {number} has no labelled test bag; validation bags serve for tuning only")

    def notices(self, dataset: Dataset) -> list[str]:
        if self.allow_overlap or not (overlap := _overlap(dataset)):
            return []
        return [Finding.SPLIT_THROUGH_GROUPS.act(f"{overlap}, so they are not used in that split")]

    def cautions(self, dataset: Dataset) -> list[str]:
        sides, cautions = _sides(dataset), []
        if self.allow_overlap and (overlap := _overlap(dataset)):
            cautions.append(f"With allow_overlap, {overlap}, so the scores may be too high.")
        sites = dataset.groups if dataset.grouping is Grouping.SITES else None
        if sites is not None and any(np.isin(sites[test], sites[train]).any() for train, _, test in sides):
            cautions.append(
                f"The given splits test on values of {dataset.group_column} that they train on. Those "
                "are related to the target, so the scores may be too high for new ones."
            )
        if one_kind := sum(dataset.outcome.setting(dataset.labels[test]) is None for _, _, test in sides):
            cautions.append(
                f"{one_kind} of the {len(sides)} given splits test on one class only, so AUC and other metrics that "
                "need both cannot be measured there."
            )
        return cautions

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        train, validation, test = _sides(dataset)[part]
        options = self.prior, validation, self.test_as_target, self.allow_overlap
        return split_at(dataset.without_found_sites(), train, test, *options)


def _overlap(dataset: Dataset) -> str | None:
    """How many of the splits cut through groups, and how far; None if none does."""
    by_patient = dataset.without_found_sites()
    counts = [sum(map(len, sides[:2])) - sum(map(len, kept_apart(by_patient, *sides))) for sides in _sides(dataset)]
    if not any(counts):
        return None
    return (
        f"{np.count_nonzero(counts)} of the {len(counts)} given splits cut through groups: up to {max(counts):,} "
        "training or validation bags belong with a bag of a later part, or are copies of one"
    )


def _sides(dataset: Dataset) -> list[list[Array]]:
    """Each split's training, validation and test bags."""
    assert dataset.splits is not None
    usable = np.sort(np.concatenate(dataset.table.strata()))
    return [[usable[roles[usable] == role] for role in (TRAIN, VALIDATION, TEST)] for roles in dataset.splits]
