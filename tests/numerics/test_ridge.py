import numpy as np
import pytest
from sklearn.linear_model import Ridge as Reference

from milrun.numerics.ridge import Ridge, whitening

PENALTIES = np.array([0.3, 0.001])


@pytest.mark.parametrize("width", [3, 20])
@pytest.mark.parametrize("sizes", [[1] * 12, [1, 2, 3, 1, 3, 2], [8, 4]])
def test_one_decomposition_gives_what_every_refit_would(sizes, width):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    features, responses, weights = rng.normal(size=(12, width)), rng.normal(size=(12, 2)), rng.dirichlet(np.ones(12))
    ridge, variance = Ridge(features, weights, groups), np.cov(features.T, aweights=weights, ddof=0).trace()
    for penalty, held_out in zip(PENALTIES, ridge.held_out(responses, PENALTIES), strict=True):
        for out in (groups == group for group in range(len(sizes))):
            refit = Reference(penalty * variance).fit(features[~out], responses[~out], weights[~out])
            mean = np.average(responses[~out], axis=0, weights=weights[~out])
            np.testing.assert_allclose(held_out[out], refit.predict(features[out]) - mean, atol=1e-7)
    coef, intercept = ridge.solve(responses, PENALTIES)
    expected = Reference(PENALTIES * variance).fit(features, responses, weights).predict(features)
    np.testing.assert_allclose(features @ coef + intercept, expected - weights @ responses, atol=1e-7)


def test_constant_features_predict_nothing():
    ridge, responses = Ridge(np.full((5, 2), 0.1), np.ones(5)), np.arange(10.0).reshape(5, 2)
    assert not ridge.held_out(responses, PENALTIES).any()
    assert not ridge.solve(responses, PENALTIES)[0].any()


def test_whitened_kernel_values_have_the_kernel_as_their_products():
    points = np.array([0, 0, 1, 3.0])
    gram = np.exp(-np.abs(points - points[:, None]))
    features = gram @ whitening(gram)
    np.testing.assert_allclose(features @ features.T, gram, atol=1e-3)
