"""Stratified splits with no shift. They also take data with one labelled class and unlabelled bags."""

import numpy as np
from pydantic import Field

from milrun.core.bags import Array
from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.core.estimator import Share
from milrun.evaluation.protocols.split import Partition, Split, groups_for, hold_out, hold_out_groups, split_at
from milrun.numerics.folds import deal_folds


class _Stratified(Partition):
    def check(self, dataset: Dataset) -> None:
        dataset.outcome.check_learnable(dataset.labels)
        strata, needed = dataset.table.strata(), max(2, self.splits_per_trial)
        if (fewest := min(map(len, strata))) < needed:
            raise InputError(f"it needs at least {needed} bags of each kind, and has {fewest} of one")
        groups_for(dataset, strata, needed)

    def _split(self, dataset: Dataset, test: Array) -> Split:
        train = np.setdiff1d(np.concatenate(dataset.table.strata()), test)
        return split_at(dataset, train, test, self.prior, test_as_target=self.test_as_target)


class CrossValidation(_Stratified):
    """Repeated stratified cross-validation: `trials` repeats, with one record for each fold."""

    folds: int = Field(10, ge=2, strict=True)

    @property
    def splits_per_trial(self) -> int:
        return self.folds

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        strata = dataset.table.strata()
        return self._split(dataset, deal_folds(strata, groups_for(dataset, strata, self.folds), self.folds, rng)[part])


class Holdout(_Stratified):
    """One stratified random split for each trial."""

    test_share: Share = 0.3

    def draw(self, dataset: Dataset, rng: np.random.Generator, part: int = 0) -> Split:
        strata = dataset.table.strata()
        if (groups := groups_for(dataset, strata, 2)) is not None:
            return self._split(dataset, hold_out_groups(strata, groups, self.test_share, rng))
        return self._split(dataset, np.concatenate([hold_out(stratum, self.test_share, rng)[1] for stratum in strata]))
