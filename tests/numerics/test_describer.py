import numpy as np
import pytest
from scipy.spatial.distance import cdist

from milrun import Bags
from milrun.core.bags import singletons
from milrun.numerics.describer import Describer

RNG = np.random.default_rng(0)
BAGS = Bags.from_list([1e9 + RNG.normal(size=(size, 5)) for size in (1, 700, 30, 600)])  # across tiles
LANDMARKS = RNG.normal(size=(9, 5)).astype(np.float32) / 3
DESCRIBER = Describer(np.full(5, 1e9), np.full(5, 1 / 3), 0.8, singletons(LANDMARKS), np.full(9, 0.25, np.float32))


def test_the_tables_are_those_of_a_loop_in_double_precision():
    tables, rows = DESCRIBER(BAGS, lambda tile: {"gaussian": tile.gaussian.copy()})
    for number, (bag, gaussian) in enumerate(zip(BAGS, BAGS.split(rows["gaussian"]), strict=True)):
        scaled = np.clip((bag - 1e9) / 3, -0.8, 0.8)
        squares = cdist(scaled, LANDMARKS, "sqeuclidean")
        distances, mean = np.sqrt(squares + 0.02**2), scaled.mean(axis=0)
        extremes = np.r_[scaled.min(axis=0), mean, scaled.max(axis=0)]
        expected = mean, extremes, np.exp(-2 * distances).mean(axis=0), distances.min(axis=0)
        for table, row in zip(tables, expected, strict=True):
            np.testing.assert_allclose(table[number], row, atol=1e-5)
        np.testing.assert_allclose(gaussian, np.exp(-squares) - 0.25, atol=1e-5)


def test_shapes_that_would_send_the_compiled_code_astray_are_refused():
    with pytest.raises(ValueError, match="no distance"):
        DESCRIBER(Bags.from_list([np.ones((2, 4))]), lambda tile: {})
    with pytest.raises(ValueError, match="landmarks"):
        Describer(np.zeros(4), np.ones(4), 1.0, singletons(LANDMARKS), np.zeros(9, np.float32))
