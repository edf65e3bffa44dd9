"""What a model may learn from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.context import FitContext
from milrun.core.errors import InputError
from milrun.core.findings import as_names
from milrun.core.groups import group_codes
from milrun.core.inputs import checked_labels, unlabeled_bags
from milrun.core.labels import POSITIVE
from milrun.core.outcomes.classes import resolve_outcome
from milrun.core.outcomes.outcome import Outcome
from milrun.core.problem import Problem
from milrun.core.storage import Joined, as_bags
from milrun.learning.covariates import as_frame
from milrun.learning.preprocessing import BagImputer, BagScaler, Preprocessing
from milrun.numerics.mixture import PriorEstimate, estimate_share


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """All that a model may learn from.

    Parameters
    ----------
    bags : Bags or list of arrays
        The labelled bags. NaN is a missing value.
    y : array of shape (bags,)
        Their labels: 1 for positive and 0 for negative or, with more classes, a position in `classes`.
    unlabeled : Bags or list of arrays, optional
        With one class in `y`, a mixture of both classes; with two, a sample of the bags to predict.
    scale : bool
        Whether to standardise the features for a method that does not scale them itself.
    groups : array, optional
        A name for each labelled bag, and perhaps then for each unlabelled one. Tuning holds out whole groups.
    validation : tuple of Bags and labels, optional
        Bags to tune on in place of folds. They are never fitted on. In a mixture a label is -1.
    classes : tuple of str
        The name of each label from 0 on. It is a shorthand for `outcome`.
    indicators : tuple of int
        As for `BagImputer`.
    prior : float, optional
        The labelled class's share of a mixture, if it is known. It calibrates a method that has no prior of its own.
    seed : int
        The seed of `estimated_prior`.
    outcome : Outcome, optional
        The kind of target, which says how `y` is coded. By default, that of `classes`.
    covariates : DataFrame, dict of columns or array, optional
        A row for each labelled bag, of numbers or categories. The model joins them to the method's scores.
    kept : tuple of str
        The targets and covariates whose values are not to stop `fit_model`. A target with no name is "y".
    weights : array of shape (bags,), optional
        Each labelled bag's weight in the method's fit and in its tuning.

    Examples
    --------
    >>> import milrun
    >>> musk = milrun.load_dataset("musk1")
    >>> TrainingSet(musk.bags, musk.labels).one_class
    False
    """

    bags: Bags
    y: Array
    unlabeled: Bags | None = None
    scale: bool = True
    groups: Any = None
    validation: tuple[Bags, Array] | None = None
    classes: tuple[str, ...] = ()
    indicators: tuple[int, ...] = ()
    prior: float | None = None
    seed: int = 0
    outcome: Outcome = None  # type: ignore[assignment]
    covariates: Any = None
    kept: tuple[str, ...] = ()
    weights: Array | None = None

    def __post_init__(self) -> None:
        bags, outcome = as_bags(self.bags, allow_missing=True), resolve_outcome(self.outcome, self.classes)
        unlabeled = unlabeled_bags(self.unlabeled, bags, allow_missing=True)
        y = checked_labels(outcome, self.y, len(bags))
        if not outcome.known(y).all():
            raise InputError(f"bag {outcome.known(y).argmin()} has no label; pass such bags as `unlabeled`")
        if not outcome.one_class(y):
            outcome.check_learnable(y)
        groups = group_codes(self.groups, len(bags), len(unlabeled or []))
        vars(self).update(bags=bags, y=y, unlabeled=unlabeled, groups=groups, kept=as_names(self.kept))
        vars(self).update(outcome=outcome, classes=outcome.class_names)
        if self.validation:
            labels = checked_labels(outcome, self.validation[1], len(self.validation[0]), "validation")
            if not self.one_class and not outcome.known(labels).all():
                raise InputError(f"validation bag {outcome.known(labels).argmin()} has no label")
            vars(self).update(validation=(self.validation[0], labels))
        if self.covariates is not None:
            if self.one_class:
                raise InputError("covariates need both classes to be labelled, and here only one is")
            vars(self).update(covariates=as_frame(self.covariates, len(bags)))

    @property
    def one_class(self) -> bool:
        """Whether all the labelled bags are of one class."""
        return self.outcome.one_class(self.y)

    @property
    def fitted_on(self) -> Bags:
        """The labelled bags and a mixture, but not a target sample: what preprocessing may be fitted on."""
        return Joined(self.bags, self.unlabeled) if self.one_class and self.unlabeled else self.bags

    @property
    def labels(self) -> Array:
        """The label of each bag of `fitted_on`, which is -1 in a mixture."""
        return np.concatenate([self.y, self.outcome.unknown(len(self.fitted_on) - len(self.y))])

    @property
    def strata(self) -> Array:
        """Each bag of `fitted_on` by its kind, from 0 on. With one class, the labelled bags are 0 and the mixture 1."""
        kinds = ~self.outcome.known(self.labels) if self.one_class else self.outcome.strata(self.y)
        return np.unique(kinds, return_inverse=True)[1]

    @property
    def fitted_groups(self) -> Array | None:
        """The group of each bag of `fitted_on`, as a number."""
        return None if self.groups is None else self.groups[: len(self.fitted_on)]

    @cached_property
    def estimated_prior(self) -> PriorEstimate:
        """`estimate_prior(seed)`, computed once."""
        return self.estimate_prior(self.seed)

    @cached_property
    def imputation(self) -> Preprocessing:
        """Fills in missing values."""
        return Preprocessing(BagImputer(self.indicators).fit(self.fitted_on))

    @cached_property
    def standardisation(self) -> Preprocessing:
        """Fills in missing values, and then standardises."""
        return replace(self.imputation, scaler=BagScaler().fit(self.imputation(self.fitted_on)))

    def prepared(self, preprocessing: Preprocessing) -> tuple[Bags, Bags | None]:
        """The labelled and the unlabelled bags after `preprocessing`, which is `imputation` or `standardisation`."""
        return preprocessing(self.bags), preprocessing(self.unlabeled) if self.unlabeled else None

    def estimate_prior(self, seed: int | None = 0) -> PriorEstimate:
        """The labelled class's share of the unlabelled bags, by forests with this `seed` on the unscaled features."""
        known, mixture = FitContext(keep_tables=False).share(*self.prepared(self.imputation))
        problem = Problem(known, self.y == POSITIVE, np.ones(len(known)), mixture, groups=self.groups)
        return estimate_share(problem, seed)
