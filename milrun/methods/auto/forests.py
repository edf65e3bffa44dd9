"""What the two forests of `auto` share: a forest for each column of scores."""

import numpy as np

from milrun.core.problem import Problem
from milrun.numerics.bag_forests import Lesson
from milrun.numerics.forest import Forest
from milrun.scorers.base import Instances, Scorer
from milrun.scorers.forests import Trees
from milrun.scorers.one_pass import SideBySide

_FULL_FORESTS, _FEWEST_TREES = 5, 20


def lessons(problem: Problem) -> list[Lesson]:
    """Each column's response, rescaled to run from 0 to 1."""
    objective = problem.objective(balance=False)
    low, reach = objective.response.min(axis=0), np.ptp(objective.response, axis=0)
    values = (objective.response - low) / np.where(reach > 0, reach, 1)
    return [
        Lesson(column, weights, problem.groups) for column, weights in zip(values.T, objective.weights.T, strict=True)
    ]


def trees_for_each(n_trees: int, problem: Problem) -> int:
    """Many columns share out the trees of a few, so that their time does not grow."""
    return min(n_trees, max(_FEWEST_TREES, _FULL_FORESTS * n_trees // problem.outcome.width))


def side_by_side(rows: Scorer, forests: list[Forest]) -> Scorer:
    """A column from each forest, on the rows that the scorer gives."""
    return SideBySide(rows, tuple(Trees(Instances(), *forest[:4]) for forest in forests))
