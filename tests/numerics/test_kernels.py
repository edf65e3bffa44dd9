import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist, squareform

from benchmarks import plain
from milrun import Bags, FitContext
from milrun.numerics import distances, kernels
from milrun.numerics.axes import Axes
from milrun.numerics.sharing import Centres
from milrun.scorers.kernels import weight_function


def random_bags(seed, count, largest, features=4, density=1.0, offset=0.0):
    rng = np.random.default_rng(seed)
    shapes = [(rng.integers(1, largest + 1), features) for _ in range(count)]
    return Bags.from_list([offset + rng.normal(size=shape) * (rng.random(shape) < density) for shape in shapes])


@given(st.integers(0, 99), st.sampled_from([1, 5, 400]), st.sampled_from([1.0, 0.02]), st.sampled_from([0.0, 1e6]))
def test_set_kernel_matches_a_double_loop_on_every_path(seed, largest, density, offset):
    bags = random_bags(seed, 6, largest, 80, density, offset)
    expected = plain.set_kernel(bags, bags, 0.01)
    context = FitContext()
    shared, _ = context.share(bags)
    np.testing.assert_allclose(kernels.set_kernel(bags, bags, 0.01), expected, atol=1e-9)
    np.testing.assert_allclose(kernels.set_kernel(bags[:2], bags[1:], 0.01), expected[:2, 1:], atol=1e-9)
    np.testing.assert_allclose(kernels.set_kernel(shared[[3, 0]], shared[1:], 0.01), expected[[3, 0], 1:], atol=1e-6)
    for some in (bags, shared):
        np.testing.assert_allclose(kernels.set_norms(some, 0.01) ** 2, expected.diagonal(), atol=1e-6)


@pytest.mark.parametrize("size", [10**6, 10**9])
@pytest.mark.parametrize("reuse", [True, False])
def test_nearest_hausdorff_and_expansion_match_brute_force(size, reuse):
    context = FitContext(size, keep_tables=reuse)
    shared, _ = context.share(random_bags(0, 12, 120))
    first, second = shared[[5, 1, 7]], shared[4:]
    centres, coefficients = Centres(second, np.array([9, 2, 30])), np.array([1.0, -2.0, 0.5])
    squared = [cdist(bag, second.instances[centres.rows], "sqeuclidean") for bag in first]
    np.testing.assert_allclose(distances.nearest(first, centres), [d.min(axis=0) for d in squared], atol=1e-5)
    expected = [[cdist(a, b, "sqeuclidean").min() for b in second] for a in first]
    np.testing.assert_allclose(distances.minimal_hausdorff(first, second), expected, atol=1e-5)
    outputs = np.exp(-0.3 * np.concatenate(squared)) @ coefficients
    np.testing.assert_allclose(kernels.expansion(first, centres, coefficients, 0.3), outputs, atol=1e-6)


def test_migraph_kernel_matches_its_definition():
    def weigh(bag):
        if len(bag) == 1:
            return np.ones(1)
        weights = 1 / (squareform(pdist(bag)) < pdist(bag).mean()).sum(axis=1)
        return weights / weights.sum()

    bags = random_bags(1, 8, 9)
    expected = plain.set_kernel(bags, bags, 0.2, weigh)
    np.testing.assert_allclose(kernels.set_kernel(bags, bags, 0.2, weight_function("cliques")), expected, atol=1e-10)


def test_epsilon_graph_by_hand():
    bags = Bags.from_list([[[0], [1], [2], [9]], [[0]]])
    assert distances.neighbour_counts(bags, 1.5).tolist() == [2, 3, 2, 1, 1]
    assert distances.neighbour_counts(bags, 0.0).tolist() == [1] * 5


def test_nystroem_is_exact_with_every_instance_as_a_landmark():
    bags = random_bags(2, 6, 5)
    landmarks = distances.all_instances(bags)
    features = kernels.weighted_similarity(bags, landmarks, 0.3) @ kernels.nystroem_whitening(landmarks, 0.3)
    np.testing.assert_allclose(features @ features.T, plain.set_kernel(bags, bags, 0.3), atol=1e-4)


def test_widths_survive_coinciding_points():
    points = np.r_[np.zeros((9, 2)), np.ones((1, 2))]
    assert distances.mean_squared_distance(points) == pytest.approx(cdist(points, points, "sqeuclidean").mean())
    assert distances.median_squared_distance(points) == distances.mean_squared_distance(points)
    assert distances.median_squared_distance(np.full((4, 2), 0.1)) == 1


def test_wide_sparse_points_take_a_path_with_the_same_results(monkeypatch):
    rng = np.random.default_rng(0)
    points = rng.poisson(0.01, (40, 1200)) * rng.uniform(1, 9, 1200)
    points[:, 0] = 0.1
    assert distances.is_sparse(points)
    np.testing.assert_allclose(
        distances.squared_distances(points[:7], points), cdist(points[:7], points) ** 2, atol=1e-9
    )
    axes = Axes.of(points, rng)
    np.testing.assert_allclose(axes.extended(points)[:, 1200:], axes.scaled(points) @ axes.axes, atol=1e-4)
    monkeypatch.setattr(distances, "_WIDE", 10**6)
    np.testing.assert_allclose(axes.factors, Axes.of(points, rng).factors)


def test_the_single_precision_gaussian_is_exact_to_rounding():
    distances = np.linspace(0, 30, 3000, dtype=np.float32).reshape(3, -1)
    np.testing.assert_allclose(kernels.gaussian(distances, 0.7), np.exp(-0.7 * distances.astype(float)), rtol=3e-6)
    assert kernels.gaussian(np.float32([[0, -1e-7, 3e38]]), 5.0, overwrite=True).tolist() == [[1, 1, 2.0**-58]]


@pytest.mark.parametrize("keep_tables", [True, False])
def test_duplicate_instances_share_a_row_of_the_gram_matrix(keep_tables):
    context = FitContext(keep_tables=keep_tables)
    bags, _ = context.share(Bags.from_list([[[0.0], [1.0], [1.0]], [[2.0], [0.0]]]))
    expected = np.exp(-((bags.instances - bags.instances.T) ** 2))
    gram, rows = kernels.distinct_gram(bags, 1.0)
    assert len(set(rows)) == len(gram) == 3
    np.testing.assert_allclose(gram[np.ix_(rows, rows)], expected, rtol=1e-6)
