import numpy as np
import pytest
from scipy import stats

from milrun.report.analysis.statistics import Cell, Ranking, holm, mean_interval, wilcoxon


def difference(values, test_ratio=0.0, metric="accuracy"):
    cell = Cell("d", {"a": values, "b": 0 * values}, test_ratio, metric, counts={"bags": 100})
    return cell.against("b", "ab")["a"]


def t_test(values, test_ratio=0.0):
    return difference(values, test_ratio).p


def test_corrected_test_by_hand():
    # Mean 2 and variance 1, so t = 2 / sqrt(1/3 + 2/3) = 2; with two degrees of freedom p = 1 - t / sqrt(t² + 2).
    assert t_test(np.array([1.0, 2.0, 3.0]), test_ratio=2 / 3) == pytest.approx(1 - 2 / np.sqrt(6))


@pytest.mark.parametrize(("lead", "significant"), [(0.3 - 0.1 - 0.2, False), (0.02, False), (0.1, True), (1, True)])
def test_without_any_spread_the_test_still_agrees_with_the_interval(lead, significant):
    found = difference(np.full(15, lead))
    assert found.significant == (found.interval.low > 0) == significant


def test_there_is_no_test_without_an_interval():
    assert np.isnan(t_test(np.array([0.5])))
    assert np.isnan(difference(np.array([0.1, 0.11, 0.12]), metric="calibration_error").p)


def test_holm_by_hand():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def test_five_wins_in_five_rows_are_not_significant_but_six_are():
    five, six = (Ranking(np.c_[np.arange(1, rows + 1), np.zeros(rows)], "ab") for rows in (5, 6))
    assert five.p_values[frozenset("ab")] == [0.0625, 0.0625] and not five.can_decide and five.cliques() == [["a", "b"]]
    assert six.can_decide and (six.verdict("a", "b"), six.verdict("b", "a"), six.cliques()) == (1, -1, [])


def test_ranks_and_overlapping_cliques():
    rows = np.arange(1, 13)
    swings = np.where(rows % 2, 1, -1) * (2 + rows / 100)
    found = Ranking(np.c_[swings + 0.5, 1 + rows / 1000, np.zeros(12), -9 - rows], "bacd")
    assert found.mean_ranks == {"a": 1.5, "b": 2, "c": 2.5, "d": 4}
    assert found.cliques() == [["a", "b"], ["b", "c"]]


def test_interval_is_welchs():
    first, second = np.random.default_rng(2).normal(size=7), np.random.default_rng(3).normal(1, 3, size=12)
    mean, half = mean_interval([first, -second])
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert (2 * (mean - half), 2 * (mean + half)) == pytest.approx(tuple(expected))
    assert mean_interval([np.full(2, 0.1)]) == (0.1, np.inf)


def test_a_corrected_interval_ends_where_the_corrected_test_turns():
    differences = np.random.default_rng(4).normal(size=9)
    mean, half = mean_interval([differences], test_ratios=[0.5])
    assert t_test(differences - (mean - half), test_ratio=0.5) == pytest.approx(0.05)


def test_a_difference_gets_the_95_percent_t_interval_of_its_test():
    first, second = np.random.default_rng(0).random((2, 12))
    found, expected = Cell("d", {"a": first, "b": second}).against("b", "ab")["a"], stats.ttest_rel(first, second)
    assert (*found.interval[1:], found.p) == pytest.approx((*expected.confidence_interval(0.95), expected.pvalue))


def test_a_mean_allows_for_both_roles_of_a_bag():
    cell = Cell("d", {"a": np.array([1.0, 2, 3])}, test_ratio=1 / 3, metric="risk_gap")
    assert cell.measurement("a").error == pytest.approx(1)


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxons_test_is_exact_with_ties(seed):
    differences = np.random.default_rng(seed).choice([-2, -1, 1, 2, 3], 10)
    assert wilcoxon(np.r_[differences, 0]) == pytest.approx(
        stats.wilcoxon(differences, method=stats.PermutationMethod(n_resamples=np.inf)).pvalue
    )


def test_the_papers_tests_across_datasets():
    # Demšar (2006) has a critical difference of 1.16 for four methods on 14 datasets, and needs 12 wins of 14.
    scores = np.tile([4.0, 3, 2, 1], (14, 1))
    scores[:2, 0], scores[:3, 2] = 2.5, 3.5
    found = Ranking(scores, "abcd")
    assert found.critical_difference() == pytest.approx(1.16, abs=0.01) and found.friedman_test() < 1e-5
    assert found.sign_test("a", "b") < 0.05 < found.sign_test("b", "c")
    level = Ranking(np.ones((5, 3)), "abc")
    assert level.friedman_test() == level.sign_test("a", "b") == 1
