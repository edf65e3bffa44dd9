import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from benchmarks import plain
from milrun.numerics import nu, smo, ulsif
from milrun.numerics.sparse_svm import OneNormSVM
from milrun.numerics.svm import WarmSVM, linear_svm


def nu_problem(lam, prior, duplicates=False, seed=0, count=60):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(10 + count, 3))
    points[10 + int(prior * count) :] += 1.5
    if duplicates:
        points[-20:], points[10:15] = points[-40:-20], points[:5]
    features = rbf_kernel(points, gamma=0.2)
    return nu.NUProblem(features[:10].mean(axis=0), features[10:], np.full(count, 1 / count), prior, lam)


@pytest.mark.parametrize("lam", [1, 1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize(("prior", "duplicates"), [(0.3, False), (0.5, True), (0.01, False), (0.99, True)])
def test_the_three_nu_solvers_agree(lam, prior, duplicates):
    problem = nu_problem(lam, prior, duplicates)
    expected = nu.by_cvxpy(problem)
    for solver in (nu.by_smo, nu.by_osqp):
        found = solver(problem)
        assert plain.nu_objective(problem, *found) == pytest.approx(
            plain.nu_objective(problem, *expected), rel=1e-5, abs=1e-5
        )
        assert np.linalg.norm(found[0] - expected[0]) <= 0.02 * np.linalg.norm(expected[0]) + 1e-3


@given(st.integers(0, 999), st.floats(0.02, 0.98), st.integers(-5, 1), st.integers(1, 25))
def test_smo_is_never_worse_than_cvxpy_with_uneven_weights(seed, prior, exponent, count):
    base = nu_problem(10.0**exponent, prior, seed=seed, count=count)
    shares = np.random.default_rng(seed).dirichlet(np.ones(count))
    problem = nu.NUProblem(base.negative_mean, base.unlabeled, shares, prior, base.lam)
    expected = plain.nu_objective(problem, *nu.by_cvxpy(problem))
    assert plain.nu_objective(problem, *nu.by_smo(problem)) <= expected + 1e-5 * max(1, abs(expected))


@pytest.mark.parametrize("lam", [1, 1e-3])
def test_linear_time_nu_solver_is_close(lam):
    problem = nu_problem(lam, 0.3)
    assert plain.nu_objective(problem, *nu.by_lbfgs(problem)) == pytest.approx(
        plain.nu_objective(problem, *nu.by_smo(problem)), abs=0.01
    )


def test_double_hinge_by_hand():
    assert nu.double_hinge(np.array([-3, -1, 0, 1, 3])).tolist() == [3, 1, 0.5, 0, 0]


@pytest.mark.parametrize("cost", [0.01, 1, 1000])
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_svm_matches_libsvm_cold_and_warm(cost, precision):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(150, 3))
    points[100:] = points[:50]
    kernel, rows = rbf_kernel(points, gamma=0.5), rng.permutation(150)[:120]
    svm = WarmSVM(kernel.astype(precision), rows)
    for _ in range(3):
        labels, weights = points[rows, 0] + rng.normal(size=120) > 0, rng.uniform(0.2, 2, 120)
        part = kernel[np.ix_(rows, rows)]
        expected = SVC(C=cost, kernel="precomputed", tol=1e-6).fit(part, labels, weights).decision_function(part)
        np.testing.assert_allclose(svm.fit(labels, cost * weights), expected, atol=0.02)


def test_linear_svm_is_close_to_libsvm():
    rng = np.random.default_rng(0)
    points = 3 + rng.normal(size=(300, 5))
    labels = points[:, 0] + rng.normal(size=300) > 3
    weights, bias = linear_svm(points, labels, np.ones(300))
    expected = SVC(kernel="linear").fit(points, labels).decision_function(points)
    np.testing.assert_allclose(points @ weights + bias, expected, atol=0.1)


def test_solver_stops_and_warns_at_its_step_limit(monkeypatch):
    monkeypatch.setattr(smo, "_MAX_STEPS", 2)
    with pytest.warns(ConvergenceWarning):
        nu.by_smo(nu_problem(1e-3, 0.3))


@pytest.mark.parametrize("earlier", [[], [0.1], [1000, 3]], ids=str)
@pytest.mark.parametrize("cost", [0.01, 1, 100])
def test_column_generation_matches_the_full_lp_from_any_start(cost, earlier):
    rng = np.random.default_rng(0)
    features, labels, costs = np.tile(rng.random((40, 150)), 2), np.arange(40) < 15, cost * rng.uniform(0.5, 2, 40)
    program = OneNormSVM(labels)
    for other in earlier:
        program.fit(features, np.full(40, other))
    weights, bias = program.fit(features, costs)
    hinge = np.maximum(0, 1 - np.where(labels, 1, -1) * (features @ weights + bias))
    assert np.abs(weights).sum() + costs @ hinge == pytest.approx(plain.one_norm_svm(features, labels, costs)[2], 1e-5)


def test_ulsif_leave_one_out_matches_brute_force():
    rng = np.random.default_rng(0)
    train, test, lambdas = rng.random((14, 5)) ** 3, rng.random((9, 5)) ** 3, (1e-3, 0.1, 10.0)

    def refit(i, lam):
        rest = np.delete(train, i, 0)
        alpha = np.linalg.solve(rest.T @ rest / len(rest) + lam * np.eye(5), np.delete(test, i, 0).mean(axis=0)).clip(0)
        return (train[i] @ alpha) ** 2 / 2 - test[i] @ alpha

    expected = [np.mean([refit(i, lam) for i in range(9)]) for lam in lambdas]
    np.testing.assert_allclose(ulsif.leave_one_out(train, test, lambdas), expected)


def test_ulsif_recovers_a_known_density_ratio():
    from scipy.stats import norm

    from milrun import Bags

    rng = np.random.default_rng(0)
    train, target = Bags.from_list(rng.normal(0, 1, (200, 5, 1))), Bags.from_list(rng.normal(0.5, 0.6, (200, 5, 1)))
    truth = norm.pdf(train.instances[:, 0], 0.5, 0.6) / norm.pdf(train.instances[:, 0])
    estimate = ulsif.InstanceRatio.fit(train, target, rng)(train)
    assert np.abs(estimate - truth).mean() < 0.3 * np.abs(1 - truth).mean()


@pytest.mark.parametrize("gamma", [0.002, 0.1, 30])
@pytest.mark.parametrize("seed", range(4))
def test_the_simplex_copes_with_copies_zero_costs_and_nearly_equal_columns(gamma, seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 3, (60, 4)).astype(float)  # so many bags are equal, with either label
    features = rbf_kernel(points, np.r_[points, rng.random((200, 4))], gamma=gamma).astype(np.float32)
    labels, weights = points[:, 0] + rng.normal(size=60) > 1, rng.integers(0, 3, 60).astype(float)
    program = OneNormSVM(labels)
    for cost in (1, 100, 1e4, 0.1):
        coefficients, bias = program.fit(features, cost * weights)
        hinge = np.maximum(0, 1 - np.where(labels, 1, -1) * (features @ coefficients + bias))
        best = plain.one_norm_svm(features.astype(float), labels, cost * weights)[2]
        assert np.abs(coefficients).sum() + cost * weights @ hinge == pytest.approx(best, 1e-3)


def test_the_simplex_warns_at_its_step_limit(monkeypatch):
    monkeypatch.setattr("milrun.numerics.sparse_svm._MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning):
        OneNormSVM(np.arange(40) < 15).fit(np.random.default_rng(0).random((40, 500)), np.full(40, 100.0))


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_repeated_rows_with_either_label_match_libsvm_along_c(precision):
    rng = np.random.default_rng(0)
    points, rows, solved = rng.normal(size=(80, 3)), rng.integers(0, 70, 200), {}
    kernel, weights = rbf_kernel(points, gamma=0.5), rng.uniform(0.2, 2, 200)
    labels, part = points[rows, 0] + rng.normal(size=200) > 0, kernel[np.ix_(rows, rows)]
    for cost in (1, 10, 1000, 0.1):
        expected = SVC(C=cost, kernel="precomputed", tol=1e-6).fit(part, labels, weights).decision_function(part)
        svm = WarmSVM(kernel.astype(precision), rows, solved)
        np.testing.assert_allclose(svm.fit(labels, cost * weights), expected, atol=0.02)
        np.testing.assert_allclose(part @ svm.coefficients + svm.bias, expected, atol=0.02)
    assert len(solved) == 1
