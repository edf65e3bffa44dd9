"""The descriptors of the training bags, which several parts of `auto` share, and the base of those parts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from milrun.core.bags import Array, Bags
from milrun.core.problem import Problem
from milrun.core.storage import evenly_sampled
from milrun.methods.auto.blend import Blend
from milrun.numerics.axes import feature_units
from milrun.numerics.describer import Describer, Descriptors, short_runs
from milrun.numerics.distances import median_squared_distance
from milrun.numerics.landmarks import SAMPLE, centres_of, sample_instances
from milrun.scorers.base import Scorer
from milrun.scorers.one_pass import OnePass

N_LANDMARKS = 500
_SCALE_SAMPLE, _SAMPLE_VALUES = 10_000, 6_000_000  # the most instances, and values, that the scale is taken from
# On slides, the product with the landmarks takes most of the time. Fewer do as well if they are clusters' centres.
_MANY_VALUES, _WIDE, _N_CENTRES, _AXES_OF_CENTRES = 50_000_000, 256, 176, 128
_CLIP = 30.0  # in `feature_units`: at least ten standard deviations


class TrainingDescriptors:
    """The landmarks of some bags, and their `Descriptors`. It uses no label, so it serves every column of scores."""

    def __init__(self, bags: Bags, n_landmarks: int, rng: np.random.Generator) -> None:
        is_vast = bags.n_instances * bags.n_features > _MANY_VALUES and bags.n_features >= _WIDE
        n_landmarks = min(n_landmarks, _N_CENTRES) if is_vast else n_landmarks
        self.most_axes = _AXES_OF_CENTRES if is_vast else n_landmarks
        count = max(n_landmarks, min(_SCALE_SAMPLE, _SAMPLE_VALUES // bags.n_features))
        sample, owners = sample_instances(bags, count, rng)
        origin, (units, varies) = sample.mean(axis=0), feature_units(sample)
        # A feature that is constant in a sample may be one that only rare witnesses have.
        factors = (varies | (len(sample) < bags.n_instances)) / units
        scaled = np.clip((sample[: None if is_vast else max(n_landmarks, 300)] - origin) * factors, -_CLIP, _CLIP)
        unit, sample = np.sqrt(median_squared_distance(scaled)), sample[: max(SAMPLE, n_landmarks)]
        points, chosen = (scaled / unit).astype(np.float32), np.arange(min(n_landmarks, len(scaled)))
        landmarks, chosen = centres_of(points, n_landmarks, rng) if is_vast else (points[chosen], chosen)
        zeros = np.zeros(len(landmarks), np.float32)
        uncentred = Describer(origin, factors / unit, _CLIP / unit, _one_bag(landmarks), zeros)
        gaussians = uncentred(_one_bag(sample), lambda tile: {"gaussian": tile.gaussian.copy()})[1]["gaussian"]
        usual = gaussians.mean(axis=0, dtype=np.float64)
        self.bags, self.owners = bags, owners[chosen]
        self.describer = replace(uncentred, usual_gaussian=usual.astype(np.float32))
        self.gaussians = gaussians - usual  # `Tile.gaussian` for the sample

    def _describe(self, bags: Bags, weights: Array) -> tuple[Descriptors, Array]:
        """The tables of a few bags, and `Tile.gaussian` @ `weights` for each of their instances."""
        weights = weights.astype(np.float32)
        tables, rows = self.describer(bags, lambda tile: {"product": tile.gaussian @ weights})
        return tables, rows["product"]

    def scan(self, weights: Array) -> Iterator[Bags]:
        """The pass over all the bags, a few at a time, with each instance replaced by `Tile.gaussian` @ `weights`."""
        tables = []
        for run in short_runs(self.bags):
            of_run, rows = self._describe(run, weights)
            tables.append(of_run)
            yield run.with_instances(rows)
        self.tables = Descriptors(*map(np.concatenate, zip(*tables, strict=True)))

    def features(self, weights: Array, max_instances: int) -> Bags:
        """What `scan` gives, as one matrix. Past `max_instances`, only an even sample is described."""
        if self.bags.n_instances > max_instances:
            return evenly_sampled(
                self.bags, max_instances, lambda rows: self._describe(_one_bag(rows), weights)[1], staggered=True
            )
        features, start = np.empty((self.bags.n_instances, weights.shape[1]), np.float32), 0
        for run in self.scan(weights):
            features[start : start + run.n_instances] = run.instances
            start += run.n_instances
        return self.bags.with_instances(features)

    @cached_property
    def tables(self) -> Descriptors:
        """The bags' descriptors. A `scan` leaves them here, so a pass is made for them only if there has been none."""
        self.features(np.empty((len(self.owners), 0)), self.bags.n_instances)
        return self.tables


def _one_bag(rows: Array) -> Bags:
    return Bags.from_sizes(rows, [len(rows)])


class View(NamedTuple):
    """One of the views of a `OnePass`, with the training bags' held-out scores: (bags, columns)."""

    table: str
    head: Scorer
    held_out: Array


class DescriptorPart(Blend):
    """A part of `auto` whose views come from the `TrainingDescriptors`."""

    def _views_from(self, descriptors: TrainingDescriptors, problem: Problem, rng: np.random.Generator) -> list[View]:
        raise NotImplementedError

    def _fit_views(self, problem: Problem, rng: np.random.Generator) -> tuple[Scorer, Array]:
        descriptors = TrainingDescriptors(problem.bags, getattr(self, "n_landmarks", N_LANDMARKS), rng)
        return one_pass_scorer(descriptors, self._views_from(descriptors, problem, rng))


def one_pass_scorer(descriptors: TrainingDescriptors, views: Sequence[View]) -> tuple[Scorer, Array]:
    """The scorer of these views, and their held-out scores: (views, bags, columns)."""
    held_out = np.stack([view.held_out for view in views])
    return OnePass(descriptors.describer, tuple(view[:2] for view in views), held_out.shape[2]), held_out
