"""The share of the labelled class among the unlabelled bags."""

from typing import Any

import numpy as np

from milrun.core.bags import BagsLike
from milrun.core.errors import InputError
from milrun.core.inputs import unlabeled_bags
from milrun.core.storage import as_bags
from milrun.learning.training import TrainingSet
from milrun.numerics.mixture import PriorEstimate


def estimate_prior(
    labeled: BagsLike, unlabeled: BagsLike, random_state: int | None = 0, groups: Any = None
) -> PriorEstimate:
    """Estimate the share of the labelled class, positive or negative, among `unlabeled`.

    Two forests learn to tell the samples apart. The estimate follows from where the labelled bags' out-of-bag scores
    rank among the others'. It assumes that the labelled bags are a random sample of their class.

    Parameters
    ----------
    labeled : Bags or list of arrays
        Bags of one class.
    unlabeled : Bags or list of arrays
        A mixture of both classes.
    random_state : int or None
        The forests' seed.
    groups : array, optional
        As for `fit`.

    Returns
    -------
    PriorEstimate
        `value`, and the `low` and `high` ends of a 90% interval.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> (bags, y), (mixture, _) = witness_bags(seed=0), witness_bags(seed=1)
    >>> estimate = estimate_prior(bags[y == 0], mixture)
    >>> estimate.low < 0.5 < estimate.high
    True
    """
    known = as_bags(labeled)
    training = TrainingSet(known, np.zeros(len(known), dtype=int), unlabeled_bags(unlabeled, known), groups=groups)
    if training.unlabeled is None:
        raise InputError("there are no unlabelled bags, so there is no prior to estimate")
    return training.estimate_prior(random_state)
