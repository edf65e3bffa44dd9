"""The share of the labelled class among the unlabelled bags."""

from typing import NamedTuple

import numpy as np

from milrun.bags import Bags, BagsLike
from milrun.numerics.forest import balanced_draws, grow_forest
from milrun.numerics.mixture import share_quantiles


class PriorEstimate(NamedTuple):
    """An estimate, and a 90% interval."""

    value: float
    low: float
    high: float


def estimate_prior(labeled: BagsLike, unlabeled: BagsLike, random_state: int | None = 0) -> PriorEstimate:
    """Estimate the share of the labelled class among `unlabeled`, from out-of-bag ranks."""
    known = Bags.from_list(labeled)
    bags, rng = known.join(Bags.from_list(unlabeled)), np.random.default_rng(random_state)
    other = np.arange(len(bags)) >= len(known)
    x = bags.instances
    summary = Bags(np.hstack([bags.min(x), bags.max(x), bags.mean(x)]), np.arange(len(bags) + 1))
    scores = np.zeros(len(bags))
    for rows, trees in ((summary, 400), (bags, 100)):
        draws = balanced_draws(other, np.ones(len(bags)), trees, rng)
        tries = int(np.sqrt(rows.n_features))
        forest = grow_forest(rows, other[rows.owner], 1 / rows.sizes[rows.owner], draws, tries, 2, rng)
        part = rows.mean(forest.out_of_bag(rows))
        scores += part / (part.std() or 1.0)
    return PriorEstimate(*share_quantiles(scores[~other], scores[other], [0.5, 0.05, 0.95]).tolist())
