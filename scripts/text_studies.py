"""Two measurements on MICS's text protocol: how much of the shift uLSIF sees, and why MILES fails.

python -m scripts.text_studies      writes results/reference/text-studies, in about two minutes
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import rbf_kernel

from milrun import MICS, MILES, Bags, Tuned
from milrun.core.bags import Array
from milrun.core.problem import Problem
from milrun.evaluation.protocols.shift import BiasedSampling
from milrun.evaluation.protocols.split import Split
from milrun.experiment.config.loading import Overrides, load_experiment
from milrun.experiment.run.plan import make_plan
from milrun.experiment.run.trial import draw_split
from milrun.numerics.sparse_svm import OneNormSVM
from milrun.study.reproduction.experiments import shipped_experiments
from scripts.headline import REFERENCE, markdown

TRIALS, SEED = 2, 1  # for each dataset
_WIDE_GRID = {"gamma_scale": [1e-3, 0.01, 0.1, 1.0, 10.0], "C": [1.0, 10.0, 100.0, 1e3, 1e4]}


def splits() -> Iterator[Split]:
    """Splits of each of Table 1's datasets."""
    plan = make_plan(
        load_experiment(shipped_experiments()["mics-table1"]).narrowed(Overrides(trials=TRIALS, seed=SEED))
    )
    if plan.stand_in_warning:
        raise SystemExit("these studies need the published text sets, not their stand-ins; see `milrun fetch`")
    for cause in plan.unavailable.values():
        raise SystemExit(cause)
    for job in plan.jobs:
        yield draw_split(job, plan.datasets[job.dataset])


def weight_figures(split: Split) -> dict[str, float]:
    """The true and the estimated weights of one split's training bags."""
    training, truth = split.training, np.asarray(split.true_weights)
    heavy = training.bags.sum(training.bags.instances.sum(axis=1)) > BiasedSampling().threshold
    tuned = Tuned(MICS(random_state=SEED), random_state=SEED).fit(training.bags, training.y, training.unlabeled)
    estimate = tuned.best_estimator_.bag_weights_
    return {
        "True weight of a light bag over a heavy one": truth[~heavy].mean() / truth[heavy].mean(),
        "The same, as tuned MICS estimates it": estimate[~heavy].mean() / estimate[heavy].mean(),
        "Correlation of its weights with the true ones": np.corrcoef(estimate, truth)[0, 1],
    }


@dataclass(kw_only=True, eq=False, repr=False)
class FarthestMILES(MILES):
    """MILES, but a bag's similarity to a training instance is that of its farthest instance, not of its nearest."""

    def _embed(self, bags: Bags, concepts: Array) -> Array:
        return np.array([part.min(axis=0) for part in bags.split(rbf_kernel(bags.instances, concepts, self.gamma_))])

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = self._training(task)
        self.gamma_ = self._gamma(task)
        embedded, program = task.remember(
            self.gamma_, lambda: (self._embed(bags, bags.instances), OneNormSVM(positive))
        )
        coefficients, self.intercept_ = program.fit(embedded, self.C * weights)
        used = np.union1d(0, np.flatnonzero(coefficients))  # never empty
        self.points_, self.coef_ = bags.instances[used], coefficients[used]

    def _score(self, bags: Bags) -> Array:
        return self._embed(bags, self.points_) @ self.coef_ + self.intercept_


def miles_errors(split: Split) -> dict[str, Array]:
    """The cross-validated balanced error at each point of a wide grid, for each embedding."""
    models = {"Nearest instance (MILES)": MILES(), "Farthest instance": FarthestMILES()}
    return {
        name: Tuned(model, _WIDE_GRID, random_state=SEED).fit(split.training.bags, split.training.y).cv_errors_
        for name, model in models.items()
    }


if __name__ == "__main__":
    drawn, folder = list(splits()), REFERENCE / "text-studies"
    folder.mkdir(exist_ok=True)
    figures = pd.DataFrame([weight_figures(split) for split in drawn])
    rows = [[name, f"{values.mean():.2f}", f"{values.median():.2f}"] for name, values in figures.items()]
    (folder / "weights.md").write_text(markdown([f"Over {len(drawn)} splits", "Mean", "Median"], rows) + "\n")
    errors = pd.DataFrame([miles_errors(split) for split in drawn[::TRIALS]])
    rows = [[name, f"{np.mean(list(values), axis=0).min():.2f}"] for name, values in errors.items()]
    heading = f"Balanced error at the best grid point, over {len(errors)} splits"
    (folder / "miles.md").write_text(markdown(["A bag is embedded by its", heading], rows) + "\n")
