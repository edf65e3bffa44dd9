import numpy as np
import pytest
from scipy import stats

from milrun.evaluation.intervals import Measurement


def test_a_share_gets_wilsons_95_percent_interval():
    value, size = 0.9, 50
    found = Measurement("accuracy", value, (value * (1 - value) / size) ** 0.5, 1e9, size)
    expected = stats.binomtest(45, size).proportion_ci(0.95, "wilson")
    assert found.interval()[1:] == pytest.approx(tuple(expected))
    perfect = stats.binomtest(size, size).proportion_ci(0.95, "wilson")
    assert Measurement("accuracy", 1, 0, 1e9, size).interval()[1:] == pytest.approx(tuple(perfect))


def test_an_error_stays_above_zero_and_the_calibration_error_has_no_interval():
    assert (
        0 < Measurement("rmse", 1, 2, 10, 50).interval().low < 1 > Measurement("r2", 0.9, 0.2, 10, 50).interval().high
    )
    assert np.isnan(Measurement("calibration_error", 0.1, 0.01, 10, 50).interval().low)
