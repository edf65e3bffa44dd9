"""The splits that came with the data."""

import numpy as np

from milrun.core.bags import Array
from milrun.core.dataset import TEST, TRAIN, VALIDATION, Dataset
from milrun.core.errors import InputError
from milrun.evaluation.protocols.grouped import cut_groups
from milrun.evaluation.protocols.split import Partition, Split, split_at, strata_of


class GivenSplits(Partition):
    """Each of the dataset's own `splits`, once. Validation bags serve for tuning only."""

    def parts(self, dataset: Dataset) -> int:
        return 0 if dataset.splits is None else len(dataset.splits)

    def trial_count(self, dataset: Dataset | None, repeats: int) -> int:
        # A repeat would test on the same bags again, and make the result look surer than it is.
        return self.parts(dataset) if dataset else 1

    def check(self, dataset: Dataset) -> None:
        if not self.parts(dataset):
            raise InputError("it has no splits; name a column, a file or a folder of them with `splits`")
        dataset.outcome.check_learnable(dataset.labels)
        for number, (train, _, test) in enumerate(_sides(dataset), start=1):
            try:
                dataset.outcome.check_learnable(dataset.labels[train])
            except InputError as error:
                raise InputError(f"in the training bags of split {number}: {error}") from None
            if not len(test):
                raise InputError(f"split {number} has no labelled test bag; validation bags serve for tuning only")

    def cautions(self, dataset: Dataset) -> list[str]:
        sides, groups = _sides(dataset), dataset.together
        cuts = [cut_groups(groups, np.r_[train, tuning], test) for train, tuning, test in sides]
        tuning_cuts = [cut_groups(groups, train, tuning) for train, tuning, _ in sides]
        one_kind = sum(dataset.outcome.setting(dataset.labels[test]) is None for _, _, test in sides)
        some, cautions = f"of the {len(sides)} given splits", []
        if any(cuts):
            cautions.append(
                f"{np.count_nonzero(cuts)} {some} cut through groups or copies of bags: up to {max(cuts)} are on both "
                "sides, so the scores may be too high."
            )
        if any(tuning_cuts):
            cautions.append(
                f"{np.count_nonzero(tuning_cuts)} {some} put up to {max(tuning_cuts)} groups or copies of bags in both "
                "training and validation, so tuning may favour a model that overfits, and its probabilities may be "
                "too sure."
            )
        if one_kind:
            cautions.append(
                f"{one_kind} {some} test on one class only, so AUC and other metrics that need both cannot be "
                "measured there."
            )
        return cautions

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        train, validation, test = _sides(dataset)[part]
        return split_at(dataset, train, test, self.prior, validation, self.test_as_target)


def _sides(dataset: Dataset) -> list[list[Array]]:
    """Each split's training, validation and test bags."""
    assert dataset.splits is not None
    usable = np.sort(np.concatenate(strata_of(dataset)))
    return [[usable[roles[usable] == role] for role in (TRAIN, VALIDATION, TEST)] for roles in dataset.splits]
