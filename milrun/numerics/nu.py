"""The double-hinge risk of negative-unlabelled learning (MILUD, Eqs. 15 and 16), and its solvers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.numerics import smo
from milrun.numerics.svm import solve_primal

_OSQP_SETTINGS = {"eps_abs": 1e-8, "eps_rel": 1e-8, "eps_dual_inf": 1e-14, "max_iter": 200_000, "verbose": False}


def double_hinge(margins: Array) -> Array:
    """The loss: max(-z, 0, (1 - z) / 2)."""
    return np.asarray(np.maximum(-margins, np.maximum(0, (1 - margins) / 2)))


@dataclass(frozen=True)
class NUProblem:
    """Minimise θ · g(negative_mean) + Σ_j shares_j · l(g(unlabeled_j)) + λ/2 · ‖w‖², where g(φ) = wᵀφ + b."""

    negative_mean: Array  # the loss on labelled negatives is linear, so their mean is all that counts
    unlabeled: Array
    shares: Array  # sum to 1
    prior: float
    lam: float

    def risk(self, weights: Array, bias: float) -> float:
        """The empirical risk of Eq. 17."""
        losses = double_hinge(self.unlabeled @ weights + bias)
        return float(self.prior * (self.negative_mean @ weights + bias) + self.shares @ losses)


def by_smo(problem: NUProblem) -> tuple[Array, float]:
    """Solve the dual. The double hinge is the largest of -a·z + min(a, 1 - a) over a in [0, 1].

    With centred features Φ and β_j = share_j · (a_j - ½), that gives λw = Φᵀβ - θ · negative_mean, where β minimises
    λ/2 · ‖w‖² + ‖β‖₁ subject to |β_j| ≤ share_j / 2 and Σβ = θ - ½.
    """
    shares, lam = problem.shares, problem.lam
    mean = shares @ problem.unlabeled
    features, negative_term = problem.unlabeled - mean, problem.prior * (problem.negative_mean - mean)
    kernel, linear = features @ features.T, -(features @ negative_term)
    # Start at the corner that calls the bags most like the labelled ones negative.
    order = linear.argsort()
    beta = -shares / 2
    beta[order] += np.clip(problem.prior - (shares[order].cumsum() - shares[order]), 0, shares[order])
    # Everything is scaled by λ. The second term of the tolerance is the rounding error of the gradient.
    tolerance = 1e-5 * lam + 1e-14 * kernel.diagonal().max()
    bias = smo.solve(kernel, kernel @ beta + linear, beta, -shares / 2, shares / 2, tolerance, kink=lam) / lam
    weights = (beta @ features - negative_term) / lam
    return weights, bias - float(mean @ weights)


def by_lbfgs(problem: NUProblem) -> tuple[Array, float]:
    """Solve a slightly rounded problem at a cost linear in the bags."""
    mean, root = problem.shares @ problem.unlabeled, np.sqrt(problem.lam)
    features, negative_term = problem.unlabeled - mean, problem.prior * (problem.negative_mean - mean) / root
    features /= root
    linear, half = -(features @ negative_term), problem.shares / 2
    unlabeled_term, bias = solve_primal(features, linear, -half, half, problem.prior - 0.5, kink=1.0)
    weights = (unlabeled_term - negative_term) / root
    return weights, bias - float(mean @ weights)


def by_osqp(problem: NUProblem) -> tuple[Array, float]:
    """Solve Eq. 16 with OSQP, over the variables (w, b, ξ)."""
    import osqp

    count, width = problem.unlabeled.shape
    mean = problem.shares @ problem.unlabeled
    # In the features' singular basis, and scaled by its values, ADMM converges at small λ too.
    left, values, right = np.linalg.svd(problem.unlabeled - mean, full_matrices=False)
    scale = 1 / np.sqrt(problem.lam + values**2 / count)
    negative_term = problem.prior * (problem.negative_mean - mean)
    scores, slack = sparse.csc_matrix(np.c_[left * (values * scale), np.ones(count)]), sparse.identity(count)
    solver = osqp.OSQP()
    solver.setup(
        P=sparse.diags(np.r_[problem.lam * scale**2, np.zeros(1 + count)], format="csc"),
        q=np.r_[scale * (right @ negative_term), problem.prior, problem.shares],
        A=sparse.bmat([[None, slack], [scores, slack], [scores / 2, slack]], format="csc"),
        l=np.repeat([0, 0, 0.5], count),
        u=np.full(3 * count, np.inf),
        **_OSQP_SETTINGS,
    )
    result = solver.solve(raise_error=False)
    if not result.info.status.startswith("solved"):
        raise InputError(f"OSQP failed ({result.info.status}) on {count} bags of {width} features; use solver='smo'")
    # Outside the span of the unlabelled bags, only the pull of the labelled ones and the penalty act on w.
    weights = (scale * result.x[: len(scale)]) @ right - (negative_term - (right @ negative_term) @ right) / problem.lam
    return weights, float(result.x[len(scale)] - mean @ weights)


def by_cvxpy(problem: NUProblem, backend: str = "CLARABEL") -> tuple[Array, float]:
    """Solve Eq. 16 as it is printed."""
    import cvxpy as cp
    from cvxpy.atoms.sum_squares import sum_squares

    count, width = problem.unlabeled.shape
    weights, bias, slack = cp.Variable(width), cp.Variable(), cp.Variable(count)
    scores = problem.unlabeled @ weights + bias
    risk = problem.prior * (problem.negative_mean @ weights + bias) + problem.shares @ slack
    constraints = [slack >= 0, slack >= -scores, slack >= 0.5 - 0.5 * scores]
    program = cp.Problem(cp.Minimize(risk + problem.lam / 2 * sum_squares(weights)), constraints)
    try:
        program.solve(solver=backend)
    except cp.SolverError as error:
        raise InputError(f"cvxpy failed ({error}); use solver='smo'") from error
    if weights.value is None or bias.value is None:
        raise InputError(f"cvxpy failed ({program.status}); use solver='smo'")
    return np.asarray(weights.value), float(bias.value)


SOLVERS: dict[str, Callable[[NUProblem], tuple[Array, float]]] = {"smo": by_smo, "osqp": by_osqp, "cvxpy": by_cvxpy}
