import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize, rosen, rosen_der
from scipy.spatial.distance import cdist, pdist
from scipy.special import logsumexp
from sklearn.decomposition import PCA

from milrun import Bags, FitContext
from milrun.core import budget
from milrun.core.outcomes.classes import ManyClasses, TwoClasses
from milrun.numerics import landmarks, pooling
from milrun.numerics.descent import minimise_rows
from milrun.numerics.landmarks import Landmarks, sample_instances
from milrun.numerics.pooling import fit_pooled, non_negative_risk
from milrun.numerics.sharing import per_instance
from milrun.scorers.base import Pooled
from milrun.scorers.kernels import on_landmarks
from tests.synthetic import witness_bags

LISTED, Y = witness_bags(15, 15, shift=2)
BAGS, POSITIVE = Bags.from_list(LISTED), Y == 1
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 30)


def soft_max(scores):
    return logsumexp(scores) - np.log(len(scores))


def test_log_mean_exp_does_not_overflow():
    scores = 1000 * BAGS.instances[:, 0]
    np.testing.assert_allclose(
        Pooled(None, ("log-mean-exp",)).pool(BAGS, scores), [soft_max(part) for part in BAGS.split(scores)]
    )


def test_each_row_finds_the_minimum_of_its_own_valley():
    minima = np.array([[1.0], [-2.0], [0.5]])

    def evaluate(points, rows):
        shifted = points - minima[rows] + 1
        return np.array([rosen(row) for row in shifted]), np.array([rosen_der(row) for row in shifted])

    np.testing.assert_allclose(minimise_rows(evaluate, np.zeros((3, 2)), 500, 1e-14), minima * [1, 1], atol=1e-4)


@pytest.mark.parametrize("pool", [soft_max, np.max])
def test_the_fit_is_the_minimum_of_the_loss_written_as_a_loop(pool):
    def loss(point):
        logits = np.array([pool(bag @ point[:-1]) + point[-1] for bag in LISTED])
        return np.average(np.log1p(np.exp((1 - 2 * Y) * logits)), weights=WEIGHTS) + 0.05 * point[:-1] @ point[:-1]

    problem = BAGS, [TwoClasses().objective(Y, WEIGHTS, balance=False)], np.array([0.1])
    [[found]] = fit_pooled(*problem, hard=pool is np.max, start=fit_pooled(*problem))
    assert loss(found) == pytest.approx(minimize(loss, np.ones(4), method="Nelder-Mead").fun, abs=1e-3)


@pytest.mark.parametrize("together", [1, 32])
def test_folds_and_columns_are_fitted_together_as_each_would_be_alone(together, monkeypatch):
    monkeypatch.setattr(pooling, "_BATCH_COLUMNS", together)
    outcome, y, penalties = ManyClasses(("a", "b", "c")), np.arange(30) // 10, np.array([0.1, 0.3, 0.05])
    masks = [np.arange(30) % 2 == fold for fold in (0, 1)]
    fits = fit_pooled(BAGS, [outcome.objective(y, WEIGHTS * kept) for kept in masks], penalties, tolerance=1e-12)
    for kept, by_class in zip(masks, fits, strict=True):
        for code, fit in enumerate(by_class):
            risk = TwoClasses().objective((y[kept] == code).astype(int), WEIGHTS[kept])
            np.testing.assert_allclose(
                fit, fit_pooled(BAGS[kept], [risk], penalties[[code]], tolerance=1e-12)[0, 0], atol=1e-4
            )


@pytest.mark.parametrize(("apart", "clipped"), [(0, False), (6, True)])
def test_the_non_negative_risk_is_kiryos(apart, clipped):
    logits = np.random.default_rng(0).normal(size=30) + apart * (Y - 0.5)
    as_positive, as_negative = np.logaddexp(0, -logits), np.logaddexp(0, logits)
    negative_risk = as_negative[~POSITIVE].mean() - 0.4 * as_negative[POSITIVE].mean()
    risk = non_negative_risk(POSITIVE, np.ones(30), POSITIVE, 0.4, 0.4)
    [loss], slopes = risk(logits[:, None])
    assert (negative_risk < 0) == clipped
    assert loss == pytest.approx(0.4 * as_positive[POSITIVE].mean() + max(0, negative_risk))
    np.testing.assert_allclose(slopes[:, 0], approx_fprime(logits, lambda at: risk(at[:, None])[0][0]), atol=1e-6)


def test_landmark_features_are_half_whitened_principal_components():
    points = BAGS.instances
    similar = np.exp(-cdist(points, points[:10], "sqeuclidean") / np.median(pdist(points, "sqeuclidean")))
    components = PCA().fit_transform(similar)
    marks = Landmarks(points, 10)
    features = marks.features(points)
    np.testing.assert_allclose(np.abs(features), np.abs(components) / components.var(axis=0) ** 0.25, atol=1e-4)
    scorer = on_landmarks(marks.points, marks.gamma, marks.mean, marks.axes @ np.arange(10), 0)
    np.testing.assert_allclose(scorer.instances(BAGS), features @ np.arange(10), atol=1e-4)
    np.testing.assert_allclose(marks.bag_means(BAGS), BAGS.mean(features), atol=1e-4)


def test_folds_share_their_features_and_other_landmarks_do_not(monkeypatch):
    context, calls, compute = FitContext(), [], Landmarks.features
    shared, _ = context.share(BAGS)
    monkeypatch.setattr(Landmarks, "features", lambda *given: calls.append(1) or compute(*given))
    for marks in (Landmarks(BAGS.instances, 10), Landmarks(BAGS.instances, 10, 2.0)):
        for fold in (shared[::2], shared[5:]):
            rows = per_instance(marks.key("rows"), lambda some: marks.features(some.instances), fold, 40)  # noqa: B023
            np.testing.assert_allclose(rows, compute(marks, fold.instances), atol=1e-5)
    assert len(calls) == 2


@pytest.mark.parametrize("most_read", [1000, 20])
def test_a_sample_has_no_instance_twice_and_knows_their_bags(most_read, monkeypatch):
    monkeypatch.setattr(budget, "BLOCK_BYTES", 500)
    monkeypatch.setattr(landmarks, "_MIN_BAGS", 10)
    monkeypatch.setattr(landmarks, "_MAX_READ", most_read)
    sample, owners = sample_instances(BAGS, 1000, np.random.default_rng(0))
    assert len(set(owners)) == (30 if most_read == 1000 else 10)
    for owner in set(owners):
        assert sorted(sample[owners == owner].tolist()) == sorted(BAGS[int(owner)].tolist())


def test_a_fit_in_blocks_is_the_fit_in_one_piece(monkeypatch):
    risks = [TwoClasses().objective(Y, WEIGHTS * kept, False) for kept in (1, np.arange(30) % 3 > 0)]
    fits = []
    for size in (14, 10**6):  # 7 rows leave a short last block, and cut through bags
        monkeypatch.setattr(pooling, "_BLOCK", size)
        fits.append(fit_pooled(BAGS, risks, np.array([0.1]), tolerance=1e-12))
    np.testing.assert_allclose(*fits, atol=1e-5)
