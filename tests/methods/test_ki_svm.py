import cvxpy as cp
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

import milrun
from milrun.evaluation.protocols.one_class import NegativeUnlabeled
from milrun.methods import ki_svm
from tests.data.test_catalogue import load_or_skip
from tests.synthetic import witness_bags


def test_ki_svm_kernel_learning_reaches_the_saddle_point(monkeypatch):
    monkeypatch.setattr(ki_svm, "_TOLERANCE", 1e-5)
    monkeypatch.setattr(ki_svm, "_MAX_MKL_STEPS", 500)
    factors = np.random.default_rng(0).normal(size=(3, 8, 5))
    factors[:, 5:] = factors[0, 5:]  # the negative instances, which every selector shares
    kernels = (factors @ factors.transpose(0, 2, 1)).astype(np.float32)
    start = np.full(3, 1 / 3), np.full(8, 0.5), np.full(8, 1 / 8)
    _, found = ki_svm.learn_kernel_weights(kernels[:, :5].copy(), kernels[0], *start)
    alpha = cp.Variable(8, nonneg=True)
    worst = cp.maximum(*(cp.sum_squares(factor.T @ alpha) for factor in factors))
    assert found == pytest.approx(
        cp.Problem(cp.Minimize(worst + cp.sum_squares(alpha) / 2), [sum(alpha) == 1]).solve() / 2, 0.01
    )


def test_ki_svm_label_generation_ends_at_a_local_maximum():
    rng = np.random.default_rng(0)
    gram, alpha = rbf_kernel(rng.normal(size=(20, 2))), rng.dirichlet(np.ones(9))
    holders, negatives = milrun.Bags.from_list(np.zeros((4, 4, 1))), np.arange(16, 20)
    keys = ki_svm._best_keys(gram, np.arange(16), holders, negatives, alpha[:8])

    def violation(chosen):
        rows, signed = np.r_[chosen, negatives], alpha[:8] * np.repeat([1, -1], 4)
        return signed @ gram[np.ix_(rows, rows)] @ signed

    neighbours = [np.where(np.arange(4) == row // 4, row, keys) for row in range(16)]
    assert violation(keys) == pytest.approx(max(map(violation, neighbours)))


def test_tuned_ki_svm_is_above_chance_on_mutagenesis():
    atoms, protocol = load_or_skip("atoms"), NegativeUnlabeled(negative_prior=0.3, split="paper")
    aucs = []
    for split in (protocol.draw(atoms, np.random.default_rng(seed)) for seed in range(4)):
        model = milrun.Tuned(milrun.KISVM(), random_state=0)
        model.fit(split.training.bags, split.training.y, split.training.unlabeled)
        aucs.append(roc_auc_score(split.test_y, model.decision_function(split.test)))
    assert np.mean(aucs) > 0.55


@pytest.mark.parametrize("max_iter", [0, 10])
def test_ki_svm_sets_its_threshold_on_the_scores_that_it_predicts(max_iter):
    bags, y = witness_bags(20, 20, shift=2)
    scores = milrun.KISVM(max_iter=max_iter).fit(bags, y).decision_function(bags)
    assert np.mean((scores > 0) == y) == max(np.mean((scores > cut) == y) for cut in scores)
