from dataclasses import replace

import numpy as np
import pytest

from benchmarks.studies import OUTCOMES, ridge, sample
from milrun.core.outcomes.metrics import as_they_are
from milrun.core.table import BagTable
from milrun.evaluation.metrics import weighted_metrics
from milrun.evaluation.resampling import Resampling, resample
from milrun.evaluation.screens import permutation


@pytest.mark.parametrize("outcome", OUTCOMES.values(), ids=list(OUTCOMES))
@pytest.mark.parametrize("bags", [4, 37])
def test_a_weight_counts_as_so_many_copies_of_a_bag(outcome, bags):
    rng = np.random.default_rng(0)
    found = ridge(sample(outcome, rng, 50, 1))(sample(outcome, rng, bags, 1))
    found = replace(found, scores=found.scores.round(1))  # with ties
    weights = rng.multinomial(bags, np.ones(bags) / bags, 20).T
    measured = weighted_metrics(found, weights.astype(float))
    for column, times in enumerate(weights.T):
        ours = as_they_are({name: values[column:] for name, values in measured.items()})
        copied = found.at(np.repeat(np.arange(bags), times)).metrics()
        slopes = [metrics.pop("calibration_slope", 0) for metrics in (ours, copied)]
        assert ours == pytest.approx(copied) and (bags < 10 or slopes[0] == pytest.approx(slopes[1], rel=0.2, abs=0.1))


def test_the_variance_is_doubled_only_as_far_as_test_bags_train_other_splits():
    resampling = Resampling(BagTable.numbered(OUTCOMES["a number"], np.zeros(10)), 0, 0)
    halves, everything = [np.arange(5), np.arange(5, 10)], np.arange(10)
    assert [resampling.overlap(splits) for splits in (halves, [everything] * 3, halves[:1])] == [2, 1, 1]
    assert resampling.overlap([np.arange(6), np.arange(3, 9)]) == 1.5


def test_a_method_with_fewer_trials_is_paired_on_those():
    rng, outcome = np.random.default_rng(0), OUTCOMES["two classes"]
    found = ridge(sample(outcome, rng, 50, 1))(sample(outcome, rng, 90, 1))
    trials = {number: found.at(rows) for number, rows in enumerate(np.split(np.arange(90), 3))}
    resampled = resample({"all": trials, "few": {0: trials[0]}}, 0, 50)[None]
    errors = [resampled.measurement("auc", 0.7, *names).error for names in (["all"], ["few"], ["few", "all"])]
    assert 0 == errors[2] < errors[0] < errors[1]


def test_a_permutation_keeps_a_groups_labels_together_and_takes_none_from_itself():
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(11), np.arange(1, 12)))
    sources = groups[permutation(groups, np.random.default_rng(0))]
    assert (sources != groups).all() and all(len(set(sources[groups == group])) == 1 for group in range(11))
    assert sorted(permutation(np.arange(50), np.random.default_rng(0))) == list(range(50))
