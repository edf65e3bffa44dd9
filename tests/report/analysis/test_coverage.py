"""A short, seeded form of `benchmarks.coverage` and `benchmarks.false_findings`, with room for its few studies."""

import pytest

from benchmarks import false_findings
from benchmarks.coverage import simulate


@pytest.mark.parametrize(
    ("outcome", "design", "signal", "in_hospitals"),
    [
        ("two classes", "5 folds", "none", False),
        ("two classes", "5 fits, one test set", "strong", True),
        ("three classes", "external test", "strong", False),
        ("a number", "5 holdouts", "none", True),
        ("survival", "5 folds", "none", True),
        ("three targets", "external test", "none", True),
    ],
)
def test_intervals_cover_and_are_not_much_too_wide(outcome, design, signal, in_hospitals):
    found = simulate(outcome, design, signal, in_hospitals, studies=50)
    coverage = found["coverage"]
    assert coverage.min() >= 0.86 and round(coverage.mean(), 9) >= 0.92 and found["width"].median() < 1.5, found


def test_instances_that_mirror_a_covariate_are_not_said_to_add():
    assert false_findings.false_additions("survival", in_hospitals=True, studies=40) <= 0.07


def test_risk_groups_of_noise_seldom_differ_with_a_hospital_effect():
    assert false_findings.false_risk_groups(in_hospitals=True, studies=60) <= 0.07


def test_a_screen_finds_moderate_effects_and_little_else():
    found, false = false_findings.screen(false_findings.MODERATE, in_hospitals=False, studies=8)
    assert found >= 0.55 and false <= 0.1


def test_a_screen_does_not_take_hospitals_for_effects():
    assert false_findings.screen(0, in_hospitals=True, studies=8)[1] <= 1 / 8


@pytest.mark.parametrize("outcome", ["two classes", "a number"])
def test_few_groups_give_no_probabilities_or_prediction_intervals(outcome):
    assert false_findings.with_few_groups(outcome, 5, by_patient=True, studies=2)[0] == 0
    assert false_findings.with_few_groups(outcome, 12, by_patient=True, studies=2)[0] == 1
