"""KI-SVM: an SVM on one key instance of each positive bag, with the keys chosen by multiple kernel learning."""

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeInt

from milrun.core.bags import Array, Bags
from milrun.core.problem import Problem
from milrun.methods.base import Grid, Positive
from milrun.methods.instance_svms import GAMMA_SCALES, InstanceSVM, best_threshold
from milrun.numerics import smo
from milrun.numerics.compiling import compiled
from milrun.numerics.kernels import add_rows, distinct_gram, mean_rows, uniform
from milrun.numerics.sharing import gather
from milrun.numerics.svm import at_last_occurrence

_TOLERANCE = 0.01  # both loops stop when the objective moves by less than this share
_MAX_MKL_STEPS = 20


def _minimise_on_simplex(kernel: Array, ridge: Array, alpha: Array) -> float:
    """Improve α in place towards min ½αᵀ(kernel + diag(ridge))α, and return that value."""
    diagonal = kernel.diagonal().copy()
    np.fill_diagonal(kernel, diagonal + ridge)
    gradient = np.zeros(len(alpha))
    add_rows(gradient, kernel, np.arange(len(alpha)), alpha)
    tolerance = np.inf
    # The optimum's gradient is about twice the objective, which may lie far below the starting one.
    while tolerance > 2 * _TOLERANCE * (alpha @ gradient):
        tolerance = _TOLERANCE * float(alpha @ gradient)
        smo.solve(kernel, gradient, alpha, np.zeros(len(alpha)), np.ones(len(alpha)), tolerance)
    np.fill_diagonal(kernel, diagonal)
    return float(alpha @ gradient / 2)


def _solve_from_uniform(kernel: Array, ridge: Array) -> tuple[Array, float]:
    alpha = np.full(len(ridge), 1 / len(ridge))
    return alpha, _minimise_on_simplex(kernel, ridge, alpha)


def learn_kernel_weights(key_rows: Array, kernel: Array, mu: Array, ridge: Array, alpha: Array) -> tuple[Array, float]:
    """Multiple kernel learning: max over μ of min over α, by μ_t ← μ_t·√(αᵀK_tα). Improves α in place.

    The K_t differ only in the keys' rows, `key_rows[t]`, and columns. `kernel` has the rest, and becomes Σ μ_t K_t.
    """
    keys = key_rows.shape[1]

    def minimise() -> float:
        kernel[:keys] = (mu.astype(np.float32) @ key_rows.reshape(len(mu), -1)).reshape(keys, -1)
        kernel[keys:, :keys] = kernel[:keys, keys:].T
        return _minimise_on_simplex(kernel, ridge, alpha)

    objective = minimise()
    for _ in range(_MAX_MKL_STEPS if len(mu) > 1 else 0):  # one kernel has no weights to learn
        head, tail = alpha[:keys].astype(np.float32), alpha[keys:].astype(np.float32)
        quadratic_forms = key_rows @ np.concatenate([head, 2 * tail]) @ head + tail @ kernel[keys:, keys:] @ tail
        mu = mu * np.sqrt(np.maximum(quadratic_forms, 1e-30))
        mu /= mu.sum()
        previous, objective = objective, minimise()
        if abs(objective - previous) <= _TOLERANCE * previous:
            break
    return mu, objective


@compiled(fastmath=True)
def improve_keys(gram: Array, rows: Array, offsets: Array, keys: Array, alpha: Array, scores: Array) -> None:
    """Label generation: change one bag's key at a time while that raises ‖Σ α y φ‖², whose expansion is `scores`.

    The instances of positive bag b are `rows[offsets[b]:offsets[b + 1]]` of the kernel matrix.
    """
    for _ in range(10):
        changed = False
        for bag in range(len(keys)):
            old, weight = gram[keys[bag]], alpha[bag]
            best, gain = keys[bag], scores[keys[bag]] - weight + 1e-9
            for row in rows[offsets[bag] : offsets[bag + 1]]:
                if scores[row] - weight * old[row] > gain:
                    best, gain = row, scores[row] - weight * old[row]
            if best != keys[bag]:
                keys[bag], changed, new = best, True, gram[best]
                if weight > 0:
                    for column in range(len(scores)):
                        scores[column] += weight * (new[column] - old[column])
        if not changed:
            break


def _mean_kernel(means: Array, gram: Array, candidates: Array, positive_bags: Bags, negatives: Array) -> Array:
    """The kernel times yyᵀ, when each positive bag is its mean in feature space, whose row of `gram` is in `means`."""
    keys = len(positive_bags)
    kernel = np.empty((keys + len(negatives),) * 2, np.float32)
    kernel[:keys, :keys] = np.add.reduceat(means[:, candidates], positive_bags.offsets[:-1], 1) / positive_bags.sizes
    kernel[:keys, keys:] = -means[:, negatives]
    kernel[keys:, :keys] = kernel[:keys, keys:].T
    kernel[keys:, keys:] = gather(gram, negatives, negatives)
    return kernel


class KISVM(InstanceSVM):
    """Separates one key instance of each positive bag from every negative instance.

    A *selector* is one choice of keys. The choice is relaxed to a convex combination, grown a selector at a time.
    This is the paper's instance-level form.

    Each selector gets its own weight vector, and only the negative instances must satisfy their sum. Where all bags
    hold the same kinds of instance, the selectors' vectors cancel on those kinds: the relaxed margin is wide, yet the
    sum that predicts separates nothing. So the grid also tries the authors' starting point, with no selector.

    Parameters
    ----------
    max_iter : int
        The most selectors. With 0, a positive bag is represented by the mean of its instances in feature space.
    fit_threshold : bool
        Whether to set the threshold on the training bags. At the published 0, some data gets a single class.

    Attributes
    ----------
    selector_weights_ : array
        μ, each selector's share.

    References
    ----------
    Li, Kwok, Tsang & Zhou, "A convex method for locating regions of interest with multi-instance learning", 2009.

    Examples
    --------
    >>> from milrun.core.examples import witness_bags
    >>> bags, y = witness_bags(seed=0)
    >>> new, truth = witness_bags(seed=1)
    >>> model = KISVM().fit(bags, y)
    >>> model.score(new, truth) > 0.9
    True
    """

    C: Positive = 1.0
    max_iter: NonNegativeInt = 10
    fit_threshold: bool = True

    default_grid: ClassVar[Grid] = {"gamma_scale": GAMMA_SCALES, "C": [1.0, 0.1], "max_iter": [10, 0]}

    def _fit(self, task: Problem) -> None:
        bags, positive, weights = self._training(task)
        self.gamma_ = gamma = self._gamma(task)
        gram, rows = distinct_gram(bags, self.gamma_, task.context.memory)
        positive_bags, is_candidate = bags[positive], positive[bags.owner]
        candidates = rows[is_candidate]
        negatives, merged = np.unique(rows[~is_candidate], return_inverse=True)
        signs = np.repeat(np.array([1, -1], np.float32), [len(positive_bags), len(negatives)])
        # A negative bag shares its cost among its instances, so that it weighs as much as a positive one.
        negative_weights = np.bincount(merged, (weights / bags.sizes)[bags.owner[~is_candidate]])
        ridge = 1 / (self.C * np.concatenate([weights[positive], negative_weights]))

        means = task.remember(("means", gamma), lambda: mean_rows(positive_bags, gamma, gram, candidates))
        start = task.remember(("start", gamma), lambda: _mean_kernel(means, gram, candidates, positive_bags, negatives))
        solution, objective = task.remember((gamma, ridge.tobytes()), lambda: _solve_from_uniform(start, ridge))
        alpha, kernel, keys = solution.copy(), start.copy() if self.max_iter else start, len(positive_bags)
        selectors: list[Array] = []
        key_rows, mu = np.empty((self.max_iter, keys, len(signs)), np.float32), np.empty(0)
        for count in range(1, self.max_iter + 1):
            selector = np.concatenate([_best_keys(gram, candidates, positive_bags, negatives, alpha), negatives])
            if any(np.array_equal(selector, known) for known in selectors):
                break
            selectors.append(selector)
            np.multiply(gather(gram, selector[:keys], selector), signs, out=key_rows[count - 1])
            previous, mu = objective, np.append(mu * (1 - 1 / count), 1 / count)
            mu, objective = learn_kernel_weights(key_rows[:count], kernel, mu, ridge, alpha)
            if count > 1 and objective - previous <= _TOLERANCE * previous:
                break
        self.selector_weights_ = mu
        alpha /= 2 * objective  # which is the margin ρ, so the scores get the usual scale of ±1
        if selectors:
            totals = np.bincount(np.concatenate(selectors), np.outer(mu, alpha * signs).ravel(), len(gram))
            scores = np.zeros(len(gram))
            add_rows(scores, gram, np.arange(len(gram)), totals)
        else:
            shares = np.r_[alpha[positive_bags.owner] * uniform(positive_bags), -alpha[keys:]]
            totals, scores = np.bincount(np.r_[candidates, negatives], shares, len(gram)), alpha[:keys] @ means
            add_rows(scores, gram, negatives, -alpha[keys:])
        threshold = best_threshold(bags.max(scores[rows]), self._training(task)) if self.fit_threshold else 0.0
        self._set_support(bags, at_last_occurrence(totals, rows), -threshold)


def _best_keys(gram: Array, candidates: Array, positive_bags: Bags, negatives: Array, alpha: Array) -> Array:
    """The most violated selector for α, starting from each bag's instance that is least like the negatives."""
    scores = np.zeros(candidates.max() + 1)
    add_rows(scores, gram, negatives, -alpha[len(positive_bags) :])
    keys = candidates[positive_bags.argmax(scores[candidates])]
    add_rows(scores, gram, keys, alpha)
    improve_keys(gram, candidates, positive_bags.offsets, keys, alpha, scores)
    return np.asarray(keys)
