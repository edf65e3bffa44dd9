"""The intervals hold the truth about as often as they say. docs/output.md has the figures from more studies."""

import numpy as np
import pytest
from scipy import stats

from milrun.core.outcomes.classes import TwoClasses
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.survival import Survival
from milrun.evaluation.intervals import Measurement
from milrun.report.analysis.cells import Cell
from tests.report import coverage


@pytest.mark.parametrize(
    ("outcome", "signal"),
    [(TwoClasses(), 1.5), (Number(), 0), (Survival(), 0), (coverage.THREE_CLASSES, 0), (coverage.THREE_TARGETS, 0)],
)
def test_in_cross_validation(outcome, signal):
    shares = coverage.in_cross_validation(outcome, signal, studies=40)
    assert min(shares.values()) >= 0.87, shares


def test_on_a_test_set_of_groups():
    shares = coverage.on_a_test_set(TwoClasses(), 1.5, studies=50, resamples=30)
    assert min(shares.values()) >= 0.86 and 0.93 <= np.mean(list(shares.values())) <= 0.985, shares


def test_the_balanced_accuracy_of_many_classes_on_a_test_set():
    assert coverage.on_a_test_set(coverage.THREE_CLASSES, 5, studies=40, resamples=30)["balanced_accuracy"] >= 0.9


def test_a_share_gets_wilsons_95_percent_interval():
    value, size = 0.9, 50
    found = Measurement("accuracy", value, (value * (1 - value) / size) ** 0.5, 1e9, size)
    expected = stats.binomtest(45, size).proportion_ci(0.95, "wilson")
    assert found.interval()[1:] == pytest.approx(tuple(expected))
    assert found.p_above(expected.low) == pytest.approx(0.05)
    perfect = stats.binomtest(size, size).proportion_ci(0.95, "wilson")
    assert Measurement("accuracy", 1, 0, 1e9, size).interval()[1:] == pytest.approx(tuple(perfect))


def test_a_difference_gets_the_95_percent_t_interval_of_its_test():
    first, second = np.random.default_rng(0).random((2, 12))
    found, expected = Cell("d", {"a": first, "b": second}).against("b", "ab")["a"], stats.ttest_rel(first, second)
    assert (*found.interval[1:], found.p) == pytest.approx((*expected.confidence_interval(0.95), expected.pvalue))


def test_an_error_stays_above_zero_and_the_calibration_error_has_no_interval():
    assert (
        0 < Measurement("rmse", 1, 2, 10, 50).interval().low < 1 > Measurement("r2", 0.9, 0.2, 10, 50).interval().high
    )
    assert np.isnan(Measurement("calibration_error", 0.1, 0.01, 10, 50).interval().low)


def test_a_mean_allows_for_both_roles_of_a_bag():
    cell = Cell("d", {"a": np.array([1.0, 2, 3])}, test_ratio=1 / 3, metric="risk_gap")
    assert cell.measurement("a").error == pytest.approx(1)


def test_a_screen_of_noise_finds_nothing_in_nine_runs_of_ten():
    assert coverage.screens_that_find_nothing(studies=20, count=20) >= 0.9


def test_one_cross_validation_is_enough_to_find_a_clear_signal():
    found, covered = coverage.screens_of_a_signal(studies=8, repeats=1)
    assert found >= 0.8 and covered >= 0.9


def test_the_corrected_log_rank_test_keeps_its_level():
    plain, corrected = coverage.log_rank_false_alarms(studies=60)
    assert corrected <= 0.07 < plain
