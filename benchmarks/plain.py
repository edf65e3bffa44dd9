"""The methods written the plain way. The benchmarks time these, and the tests compare answers with them."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC


def _stack(bags):
    return np.concatenate(bags), np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])


def _best_of_each(values, owner, chosen):
    return [np.flatnonzero(owner == bag)[values[owner == bag].argmax()] for bag in np.flatnonzero(chosen)]


def _bag_scores(machine, bags):
    points, owner = _stack(bags)
    scores = machine.decision_function(points)
    return np.array([scores[owner == bag].max() for bag in range(len(bags))])


def nu_objective(problem, weights, bias):
    """MILUD's Eq. 15."""
    return problem.risk(weights, bias) + problem.lam / 2 * float(weights @ weights)


def mi_svm(bags, y, test, C, gamma, max_iter=20):
    points, owner = _stack(bags)
    labels = y[owner] == 1
    for _ in range(max_iter):
        machine = SVC(C=C, gamma=gamma).fit(points, labels)
        scores, previous = machine.decision_function(points), labels
        labels = (y[owner] == 1) & (scores > 0)
        labels[_best_of_each(scores, owner, y == 1)] = True
        if (labels == previous).all():
            break
    return _bag_scores(machine, test)


def miss_svm(bags, y, unlabeled, test, C, gamma, unlabeled_weight=0.1, max_iter=20):
    points, owner = _stack([*bags, *unlabeled])
    negative = np.r_[y == 0, np.zeros(len(unlabeled), bool)][owner]
    witnesses = _best_of_each(euclidean_distances(points, points[negative]).min(axis=1), owner, y == 1)
    labels = np.isin(np.arange(len(points)), witnesses)
    for step in range(max_iter):
        share = unlabeled_weight * (y == 1).sum() / (~negative).sum() if step else 0
        weights = np.where(negative, 1 / np.bincount(owner)[owner], share)
        weights[witnesses] += 1
        used = weights > 0
        machine = SVC(C=C, gamma=gamma).fit(points[used], labels[used], sample_weight=weights[used])
        scores, previous = machine.decision_function(points), (labels.tolist(), witnesses)
        labels, witnesses = ~negative & (scores > 0), _best_of_each(scores, owner, y == 1)
        labels[witnesses] = True
        if step and (labels.tolist(), witnesses) == previous:
            break
    own = scores[_best_of_each(scores, owner, np.ones(len(bags)))]
    cuts = np.convolve(np.unique(own), [0.5, 0.5], "valid")
    errors = np.array([((own > cut) != y).sum() for cut in cuts])
    best = cuts[errors == errors.min()]
    return _bag_scores(machine, test) - best[len(best) // 2]


def one_norm_svm(features, y, costs):
    """The whole LP, over (w⁺, w⁻, ξ, b). Returns w, b and the objective."""
    (count, width), signs = features.shape, np.where(y, 1.0, -1.0)[:, None]
    rows = sparse.hstack([sparse.csr_matrix(signs * np.c_[features, -features]), sparse.identity(count), signs])
    bounds = [(0, None)] * (2 * width + count) + [(None, None)]
    result = linprog(np.r_[np.ones(2 * width), costs, 0], A_ub=-rows, b_ub=-np.ones(count), bounds=bounds)
    return result.x[:width] - result.x[width : 2 * width], result.x[-1], result.fun


def miles(bags, y, test, C, gamma):
    points = np.concatenate(bags)

    def embed(some):
        return np.exp(-gamma * np.array([euclidean_distances(bag, points, squared=True).min(axis=0) for bag in some]))

    weights, bias, _ = one_norm_svm(embed(bags), y, np.full(len(bags), C))
    return embed(test) @ weights + bias


def set_kernel(first, second, gamma, weigh=lambda bag: np.full(len(bag), 1 / len(bag))):
    return np.array(
        [[weigh(a) @ np.exp(-gamma * cdist(a, b, "sqeuclidean")) @ weigh(b) for b in second] for a in first]
    )
