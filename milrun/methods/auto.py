"""The method to run when in doubt: four unlike parts, each trusted as far as its held-out scores earn."""

from dataclasses import dataclass

import numpy as np

from milrun.bags import Array, Bags
from milrun.errors import InputError
from milrun.methods.blend import Blend
from milrun.methods.instance_forest import InstanceForest
from milrun.methods.landmark_ridge import LandmarkRidge
from milrun.methods.rarity import Rarity
from milrun.methods.summary_forest import SummaryForest
from milrun.methods.task import Labeled

PARTS: dict[str, type[Blend]] = {
    "summary_forest": SummaryForest,
    "instance_forest": InstanceForest,
    "landmark_ridge": LandmarkRidge,
    "rarity": Rarity,
}


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(Blend):
    """Needs no tuning or scaling, and takes its setting from the labels. docs/auto.md explains it.

    Parameters
    ----------
    summary_forest, instance_forest, landmark_ridge, rarity : whether to use that part.
    """

    summary_forest: bool = True
    instance_forest: bool = True
    landmark_ridge: bool = True
    rarity: bool = True

    def _learn(self, data: Labeled, target: Bags | None, rng: np.random.Generator) -> Array:
        # A stream for each part, so that switching one off leaves the others as they were.
        streams = dict(zip(PARTS, rng.spawn(len(PARTS)), strict=True))
        self.parts_ = {name: part() for name, part in PARTS.items() if getattr(self, name)}
        if not self.parts_:
            raise InputError(f"auto needs at least one of its parts: {', '.join(PARTS)}")
        return np.hstack([part._learn(data, target, streams[name]) for name, part in self.parts_.items()])

    def _views(self, bags: Bags) -> Array:
        return np.hstack([part._views(bags) for part in self.parts_.values()])

    def _instance_views(self, bags: Bags) -> Array:
        return np.hstack([part._instance_views(bags) for part in self.parts_.values()])
