"""EM-DD: the point of greatest diverse density, found by expectation-maximisation."""

from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from milrun.core.bags import Array
from milrun.core.problem import Labeled, Problem
from milrun.methods.base import Count, Grid, Method, Positive
from milrun.methods.instance_svms import best_threshold
from milrun.numerics.distances import nearest
from milrun.numerics.sharing import Centres
from milrun.numerics.units import origin_and_unit
from milrun.scorers.base import Instances, Pooled
from milrun.scorers.heads import Linear, Rescaled, SquaredDistances

_CANDIDATES = 500  # instances of positive bags, among which the starts are chosen
_FLOOR = 1e-7  # added to a distance, so that a negative instance on the concept has a finite loss


def negative_log_density(distances: Array, positive: Array, weights: Array) -> Array:
    """-log of the diverse density, if a bag at a scaled squared distance d is positive with probability exp(-d).

    The bags are along the last axis.
    """
    return np.asarray(np.where(positive, distances, -np.log(-np.expm1(-distances - _FLOOR))) @ weights)


def concept_loss(concept: Array, points: Array, positive: Array, weights: Array) -> tuple[float, Array]:
    """The same for one instance of each bag, and its gradient. A concept is a point, followed by feature scales."""
    point, scales = concept.reshape(2, -1)
    offsets = points - point
    squares = offsets**2
    distances = squares @ scales**2
    slopes = weights * np.where(positive, 1, np.exp(-distances - _FLOOR) / np.expm1(-distances - _FLOOR))
    gradient = np.concatenate([-2 * scales**2 * (slopes @ offsets), 2 * scales * (slopes @ squares)])
    return float(negative_log_density(distances, positive, weights)), gradient


class EMDD(Method):
    """Finds a point and feature scales under which each positive bag has an instance near it, and no negative one has.

    In turns it takes each bag's nearest instance, and refits the point and the scales to those. The paper starts from
    every instance of a few random bags; here the starts are the sampled instances of the greatest diverse density.
    Each refit is cut short, which keeps the scales from overfitting, and the threshold is set on the training bags.

    Parameters
    ----------
    n_starts : int
        How many starts to try. The one that ends with the greatest diverse density is kept.
    n_steps : int
        The most steps of L-BFGS in a refit.
    max_iter : int
        The most refits from one start. They end sooner if the loss falls by less than 1%.
    gamma_scale : float
        The scaled mean squared distance between training instances, at the start.

    Attributes
    ----------
    point_, scales_ : arrays of shape (features,)
        An instance x is positive with probability exp(-‖(x - `point_`) · `scales_`‖²).

    References
    ----------
    Zhang & Goldman, "EM-DD: an improved multiple-instance learning technique", 2002.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> EMDD().fit(bags, y).score(new, truth) > 0.9
    True
    """

    n_starts: Count = 5
    n_steps: Count = 15
    max_iter: Count = 10
    gamma_scale: Positive = 2.0

    default_grid: ClassVar[Grid] = {"gamma_scale": [2.0, 8.0]}

    def _starts(self, training: Labeled, gamma: float) -> Array:
        """The rows of the instances to start from, each of another bag."""
        bags, positive, weights = training
        rows = np.random.default_rng(self.random_state).permutation(np.flatnonzero(positive[bags.owner]))[:_CANDIDATES]
        distances = gamma * nearest(bags, Centres(bags, rows)).T.astype(np.float64)
        ranked = rows[np.argsort(negative_log_density(distances, positive, weights), kind="stable")]
        _, first_of_each_bag = np.unique(bags.owner[ranked], return_index=True)
        return np.asarray(ranked[np.sort(first_of_each_bag)[: self.n_starts]])

    def _run_em(self, concept: Array, training: Labeled, squares: Array) -> tuple[float, Array, Array]:
        """The least loss that is reached from one start, with its concept and each bag's distance to that."""
        bags, positive, weights = training

        def loss_and_distances(concept: Array) -> tuple[float, Array]:
            point, factors = concept[: bags.n_features], concept[bags.n_features :] ** 2
            distances = np.maximum(squares @ factors - bags.instances @ (2 * factors * point) + factors @ point**2, 0)
            return float(negative_log_density(bags.min(distances), positive, weights)), distances

        loss, distances = loss_and_distances(concept)
        for _ in range(self.max_iter):
            chosen = bags.instances[bags.argmax(-distances)], positive, weights
            options = {"maxiter": self.n_steps}
            refitted = minimize(concept_loss, concept, chosen, jac=True, method="L-BFGS-B", options=options).x
            new_loss, new_distances = loss_and_distances(refitted)
            if not new_loss < 0.99 * loss:
                break
            loss, concept, distances = new_loss, refitted, new_distances
        return loss, concept, bags.min(distances)

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = training = self._training(task)
        gamma = self.gamma_scale / task.spread
        # In these units a step of L-BFGS does not depend on the data's scale.
        origin, unit = task.root.remember("units", lambda: origin_and_unit(task.root.supervised.bags))
        points = (bags.instances - origin) / unit
        scaled, squares = Labeled(bags.with_instances(points), positive, weights / weights.sum()), points**2
        scales = np.full(bags.n_features, unit * np.sqrt(gamma))
        results = [self._run_em(np.r_[points[row], scales], scaled, squares) for row in self._starts(training, gamma)]
        _, concept, distances = min(results, key=lambda result: result[0])
        point, scales = concept.reshape(2, -1)
        self.point_, self.scales_ = origin + unit * point, np.abs(scales) / unit
        distance = SquaredDistances(Rescaled(Instances(), self.point_, self.scales_), np.zeros((1, bags.n_features)))
        self.scorer_ = Pooled(Linear(distance, np.array([-1.0]), -best_threshold(-distances, training)), ("max",))
