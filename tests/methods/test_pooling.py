import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from milrun import NNPU, FitContext, MaxPool, MeanPool, SoftmaxPool, Tuned, estimate_prior
from milrun.core import budget
from milrun.core.inputs import Labels
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.survival import Survival, survival_labels
from milrun.numerics.folds import tuning_folds
from tests.synthetic import witness_bags

BAGS, Y = witness_bags(20, 30, shift=2)


def test_mean_pool_is_logistic_regression_on_the_standardised_mean():
    means = scale([bag.mean(axis=0) for bag in BAGS])
    expected = LogisticRegression(C=1 / (0.05 * 50), class_weight="balanced", tol=1e-8).fit(means, Y)
    found = MeanPool(lam=0.05).fit(BAGS, Y).decision_function(BAGS)
    np.testing.assert_allclose(found, expected.decision_function(means), atol=2e-3)


@pytest.mark.parametrize("method", [MaxPool, SoftmaxPool, NNPU])
def test_bags_of_one_instance_give_logistic_regression(method):
    points = scale([bag[0] for bag in BAGS])
    expected = LogisticRegression(C=1 / (0.05 * 50), class_weight="balanced", tol=1e-8).fit(points, Y)
    bags = list(7 + 100 * points[:, None])
    found = method(n_landmarks=0, lam=0.05).fit(bags, Y).decision_function(bags)
    np.testing.assert_allclose(found, expected.decision_function(points), atol=0.02)


@pytest.mark.parametrize("method", [MeanPool, MaxPool, SoftmaxPool])
def test_landmarks_find_a_witness_that_no_plane_cuts_off(method):
    def ring(seed):
        angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, (40, 8))
        bags = np.stack([np.cos(angles), np.sin(angles)], axis=2)
        bags[::2, 0] = 0
        return list(bags), 1 - np.arange(40) % 2

    linear, mapped = (method(n_landmarks=count).fit(*ring(0)).score(*ring(1)) for count in (0, 50))
    assert linear < 0.75 < 0.9 < mapped


@pytest.mark.parametrize("label", [0, 1])
def test_nnpu_finds_the_labelled_class_in_the_mixture(label):
    counts = (140, 60) if label else (60, 140)
    mixture, truth = witness_bags(*counts, seed=1)
    known = witness_bags(30 * label, 30 * (1 - label))[0]
    model = NNPU(prior=0.7, n_landmarks=50).fit(known, [label] * 30, mixture)
    naive = SoftmaxPool(n_landmarks=50).fit(known, [label] * 30, mixture)
    assert model.score(mixture, truth) > max(0.85, naive.score(mixture, truth))
    estimated = NNPU(n_landmarks=0).fit(known, [label] * 30, mixture)
    assert estimated.prior_ == pytest.approx(estimate_prior(known, mixture).value, abs=0.1)


@pytest.mark.parametrize("n_landmarks", [0, 10])
def test_mean_pool_never_holds_all_the_instances(n_landmarks, monkeypatch):
    monkeypatch.setattr(budget, "BLOCK_BYTES", 200_000)
    values = np.random.default_rng(0).normal(size=(200, 500, 20))
    model = Tuned(MeanPool(n_landmarks=n_landmarks), {"lam": [1.0, 0.1]}, folds=2)
    model.fit(BAGS, Y)  # compiled code is loaded before memory is counted
    tracemalloc.start()
    model.fit(list(values), np.arange(200) % 2).predict(list(values))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.3 * values.nbytes


def test_mean_pool_of_a_number_is_ridge_regression():
    means = scale([bag.mean(axis=0) for bag in BAGS])
    values = means @ [1, -2, 0] + Y
    found = MeanPool(lam=0.05).fit(BAGS, Labels(Number(), values)).decision_function(BAGS)
    np.testing.assert_allclose(found, Ridge(0.05 * 50).fit(means, scale(values)).predict(means), atol=1e-3)


@pytest.mark.parametrize("method", [MeanPool, SoftmaxPool, MaxPool])
def test_a_tuned_model_of_survival_finds_who_is_at_risk(method):
    labels = Labels(Survival(), survival_labels(np.arange(50) % 5 > 0, 2 - Y + np.arange(50) % 7 / 10))
    risks = Tuned(method(n_landmarks=20), {"lam": [1.0, 0.01]}).fit(BAGS, labels).decision_function(BAGS)
    assert np.corrcoef(risks, Y)[0, 1] > 0.6


def test_each_class_has_its_column_of_weights():
    kinds = np.where(Y == 1, 2, np.arange(50) % 2)
    np.testing.assert_allclose(MeanPool().fit(BAGS, kinds).coef_[:, 2], MeanPool().fit(BAGS, Y).coef_, atol=1e-6)


@pytest.mark.parametrize("method", [SoftmaxPool, MaxPool])
def test_folds_that_are_fitted_together_see_no_label_that_they_leave_out(method):
    tuned, bags = Tuned(method(n_landmarks=0), {"lam": [0.01]}, always_hold_out=True), BAGS
    [fold, *_] = tuning_folds(Y, None, 5, np.random.default_rng(0))
    weights = np.where(np.isin(np.arange(50), fold) & (np.arange(50) % 2 == 0), 50.0, 1.0)
    plain, reweighted = (tuned.fit(bags, Y, sample_weight=each).cv_scores_ for each in (None, weights))
    np.testing.assert_allclose(plain[fold], reweighted[fold], atol=1e-3)
    assert np.abs(plain - reweighted).max() > 0.1


@pytest.mark.parametrize("method", [MeanPool, SoftmaxPool, MaxPool])
def test_neither_rounding_nor_the_order_of_the_grid_changes_the_choice(method):
    rng, lams = np.random.default_rng(0), [1e-3, 0.01, 0.1, 1e-4]
    jittered = [bag * (1 + 1e-6 * rng.normal(size=bag.shape)) for bag in BAGS]
    first, second = (
        Tuned(method(n_landmarks=30), {"lam": order}).fit(bags, Y)
        for bags, order in ((BAGS, lams), (jittered, lams[::-1]))
    )
    assert first.best_params_ == second.best_params_
    np.testing.assert_allclose(
        first.cv_results_["mean_test_score"], second.cv_results_["mean_test_score"][::-1], atol=2e-3
    )


@pytest.mark.parametrize("n_landmarks", [0, 100])
def test_past_its_budget_softmax_pool_keeps_the_rare_witnesses_in_its_sample(n_landmarks):
    (bags, y), (new, _) = (witness_bags(30, 30, seed, 4, features=8, sizes=(600, 900)) for seed in (0, 1))
    rows = sum(map(len, bags)) // 5
    whole, sampled = (
        SoftmaxPool(n_landmarks=n_landmarks).fit(bags, y, context=FitContext(memory))
        for memory in (10**9, 16 * (n_landmarks or 8) * rows)
    )
    assert sampled.approximated_ and not hasattr(whole, "approximated_")
    assert roc_auc_score(y, sampled.decision_function(new)) >= roc_auc_score(y, whole.decision_function(new)) - 0.03
