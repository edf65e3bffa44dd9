"""`auto`, the method to run when in doubt: it chooses its parts by the size of the data, and blends their views."""

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.device import CPU, on_device
from milrun.core.errors import InputError
from milrun.core.problem import Problem
from milrun.methods.auto.blend import Blend, blend_training_data
from milrun.methods.auto.descriptors import N_LANDMARKS, DescriptorPart, TrainingDescriptors, one_pass_scorer
from milrun.methods.auto.forests import InstanceForest, SummaryForest
from milrun.methods.auto.novelty import negatives_are_new, with_negatives
from milrun.methods.auto.rarity import Rarity
from milrun.methods.auto.ridges import ExtremesRidge, LandmarkRidge, MeanRidge, NarrowKernel
from milrun.methods.auto.softmax_pooling import SoftmaxPooling, absence_is_a_shortcut
from milrun.scorers.base import Scorer, Stacked

PARTS: dict[str, type[Blend]] = {
    "summary_forest": SummaryForest,
    "instance_forest": InstanceForest,
    "landmark_ridge": LandmarkRidge,
    "rarity": Rarity,
    "softmax_pooling": SoftmaxPooling,
    "mean_pooling": MeanRidge,
    "set_kernel": NarrowKernel,
}
_ALL_PARTS = PARTS | {"extremes": ExtremesRidge}  # which stands in where the summary forest would take too long
# On more instances, or as many values in wider ones, the forests take most of the time and add little.
_SMALL_INSTANCES, _USUAL_WIDTH = 10_000, 250
# Rarity's z-score counts extra: it fits no labels, so unlike the other parts it cannot learn the sample's biases.
_RARITY_FACTOR = 1.5
_LOGIT_PER_Z = 0.75  # what one unit of z-score adds to the logit of a view's share
_NARROW_FEATURES = 64  # on so few, the summary forest is fast enough on any number of instances
_MODERATE_INSTANCES = 50_000  # and the instance forest on this many
_SPARSE = 0.1  # the share of values that are not 0
_MAX_FORESTS = 30  # more columns than this would leave too few trees for each


class Auto(Blend):
    """A blend of unlike parts, each trusted as far as its held-out scores earn.

    It needs no tuning or scaling, and takes its setting from the labels. A matrix of labels gives one model of
    all its columns. docs/auto.md explains it.

    Parameters
    ----------
    summary_forest : bool or None
        Whether to use `SummaryForest`. None does so on small data or up to 64 features, and for up to 30 scores.
        Elsewhere, with no unlabelled mixture, it uses "extremes", a kernel on each feature's range, in its place.
    instance_forest : bool or None
        Whether to use `InstanceForest`. None does so for up to 30 scores on small data, which is up to 10,000
        instances and 2.5 million values; but of two labelled classes, only on sparse data or up to 64 features. With
        several scores it also does so up to 50,000 instances of up to 64 features.
    landmark_ridge : bool
        Whether to use `LandmarkRidge`.
    rarity : bool
        Whether to use `Rarity`.
    new_negatives : bool
        Whether to look for a target sample whose negatives are of a new kind, and learn against it.
    softmax_pooling : bool
        Whether to use soft-max pooling on landmarks, which finds rare witnesses.
    mean_pooling : bool or None
        Whether to use a linear model of the bag's mean. None does so unless only one class is labelled.
    set_kernel : bool or None
        Whether to use a narrow set kernel. None does not.
    device : str
        Where torch multiplies the instances by the landmarks, such as "cuda". On "cpu" no torch is needed.

    Attributes
    ----------
    parts_ : dict
        The parts that were used, by name.
    view_parts_ : list of str
        The part that gave each view.
    new_negatives_ : bool
        Whether the target sample was found to have new negatives.
    presence_only_ : bool
        Whether it uses soft-max pooling alone, since the other parts would learn what positive bags lack.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = Auto().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    >>> model.held_out_scores_.shape
    (40,)
    """

    summary_forest: bool | None = None
    instance_forest: bool | None = None
    landmark_ridge: bool = True
    rarity: bool = False
    new_negatives: bool = True
    softmax_pooling: bool = True
    mean_pooling: bool | None = None
    set_kernel: bool | None = None
    device: str = CPU

    def _solve(self, problem: Problem) -> None:
        data, rng = blend_training_data(problem), np.random.default_rng(self.random_state)
        small = data.bags.n_instances * max(data.bags.n_features, _USUAL_WIDTH) <= _SMALL_INSTANCES * _USUAL_WIDTH
        target = data.unlabeled if self.new_negatives and problem.is_task else None
        self.new_negatives_ = negatives_are_new(data, target, rng, screen=not small) if target else False
        if target and self.new_negatives_:
            # Label the whole target sample negative. The parts tolerate the wrong labels on its positives.
            data = with_negatives(data, target, data.weights[data.y == 0].mean())
        # The instance forest copes best with made-up labels, and with words and other features that are mostly 0.
        self._suits_forest = self.new_negatives_ or (small and np.mean(data.bags.instances != 0) < _SPARSE)
        self.parts_ = {name: _ALL_PARTS[name]() for name in self._chosen_parts(problem, small)}
        with on_device(self.device):
            self._fit_blend(problem, data)

    def _scores(self, bags: Bags, of_instances: bool = False) -> Array:
        with on_device(self.device):
            return super()._scores(bags, of_instances)

    def _chosen_parts(self, problem: Problem, small: bool) -> list[str]:
        few_columns, narrow = problem.outcome.width <= _MAX_FORESTS, problem.bags.n_features <= _NARROW_FEATURES
        is_two_classes = problem.is_task and not (problem.one_class or self._suits_forest)
        is_moderate = narrow and problem.bags.n_instances <= _MODERATE_INSTANCES and problem.outcome.width > 1
        by_default = {
            "summary_forest": few_columns and (small or narrow),
            "instance_forest": few_columns and ((small and (narrow or not is_two_classes)) or is_moderate),
            # With one labelled class there are too few labels to tell the good views from many.
            "mean_pooling": not problem.one_class,
            "set_kernel": False,
        }
        chosen = [name for name in PARTS if (by_default[name] if getattr(self, name) is None else getattr(self, name))]
        if self.summary_forest is None and "summary_forest" not in chosen and not problem.one_class:
            chosen.append("extremes")
        if not chosen:
            raise InputError(f"auto needs at least one of its parts: {', '.join(PARTS)}")
        return chosen

    def _fit_views(self, problem: Problem, rng: np.random.Generator) -> tuple[Scorer, Array]:
        # A stream for each part, so that switching one off leaves the others as they were.
        streams = dict(zip(_ALL_PARTS, rng.spawn(len(_ALL_PARTS)), strict=True))
        sharing = {name: part for name, part in self.parts_.items() if isinstance(part, DescriptorPart)}
        others = {name: part for name, part in self.parts_.items() if name not in sharing}
        fits = {name: part._fit_views(problem, streams[name]) for name, part in others.items()}
        self.view_parts_, self.presence_only_ = [name for name, (_, views) in fits.items() for _ in views], False
        if sharing:
            descriptors, views = TrainingDescriptors(problem.bags, N_LANDMARKS, rng), []
            # Soft-max pooling goes first: its pass over the instances leaves the tables that the others need.
            for name in sorted(sharing, key=lambda name: name != "softmax_pooling"):
                part_views = sharing[name]._views_from(descriptors, problem, streams[name])
                views += part_views
                self.view_parts_ += [name] * len(part_views)
            if "softmax_pooling" in sharing and problem.is_task:
                self.presence_only_ = absence_is_a_shortcut(descriptors, problem, views[0].held_out[:, 0])
            fits["one pass"] = one_pass_scorer(descriptors, views)
        scorers, held_out = zip(*fits.values(), strict=True)
        return Stacked(scorers), np.concatenate(held_out)

    def _blend_logits(self, z_scores: Array, one_class: bool) -> Array:
        """Add each view's prior bonus to its z-score.

        The parts that score instances are the likeliest to be best, which few labels cannot show.
        """
        if self.presence_only_:
            bonuses = dict.fromkeys(self.parts_.keys() - {"softmax_pooling"}, -np.inf)
        elif "instance_forest" not in self.parts_:
            bonuses = {"softmax_pooling": 3.0 if one_class else 1.5}
        elif one_class:
            bonuses = {"instance_forest": 1.5, "summary_forest": 1.0}
        elif self._suits_forest:
            bonuses = {"instance_forest": 1.5, "softmax_pooling": 1.0}
        else:
            bonuses = {"instance_forest": 0.5, "softmax_pooling": 1.5}
        factors = [[_RARITY_FACTOR if name == "rarity" else 1.0] for name in self.view_parts_]
        bonus = [[bonuses.get(name, 0.0)] for name in self.view_parts_]
        return np.asarray(_LOGIT_PER_Z * z_scores * factors + bonus)
