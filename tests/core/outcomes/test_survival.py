import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import milrun
from milrun.core.outcomes.metrics import once
from milrun.core.outcomes.survival import Survival, concordance, survival_labels

lifelines = pytest.importorskip("lifelines")


def cohort(count=120, seed=0):
    """Whole months, so that many times are tied."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=count)
    event, censored = np.ceil(rng.exponential(6 * np.exp(-age))), np.ceil(rng.exponential(12, count))
    return pd.DataFrame({"age": age, "event": event <= censored, "time": np.minimum(event, censored)})


def labels(frame):
    return survival_labels(frame["event"], frame["time"])


def test_the_c_index_is_that_of_lifelines_with_tied_times_and_tied_risks():
    frame = cohort()
    risks = frame["age"].round().to_numpy()
    expected = lifelines.utils.concordance_index(frame["time"], -risks, frame["event"])
    assert concordance(risks, labels(frame), once(len(risks)))[0] == pytest.approx(expected, abs=1e-12)
    assert np.isnan(concordance(risks[:2], survival_labels([0, 0], [1, 2]), once(2)))


def test_the_cox_loss_is_that_of_lifelines_and_has_its_minimum_there():
    frame = cohort()
    fitted = lifelines.CoxPHFitter().fit(frame, "time", "event")
    scores = frame[["age"]].to_numpy() * fitted.params_["age"]
    loss, gradient = Survival().objective(labels(frame))(scores + 7)
    assert loss[0] * len(frame) == pytest.approx(-fitted.log_likelihood_)
    assert gradient[:, 0] @ frame["age"] == pytest.approx(0, abs=1e-4)


def test_the_cox_gradient_with_weights_and_unknown_labels():
    rng, y = np.random.default_rng(0), labels(cohort(30))
    y[:3] = Survival().unknown(3)
    objective, scores = Survival().objective(y, rng.uniform(0.5, 2, 30)), rng.normal(size=30)
    numeric = approx_fprime(scores, lambda point: objective(point[:, None])[0][0])
    np.testing.assert_allclose(objective(scores[:, None])[1][:, 0], numeric, atol=1e-6)


def test_the_working_response_is_the_martingale_residual():
    frame = cohort()
    hazard = lifelines.NelsonAalenFitter(nelson_aalen_smoothing=False).fit(frame["time"], frame["event"])
    residuals = frame["event"] - hazard.predict(frame["time"]).to_numpy()
    np.testing.assert_allclose(Survival().objective(labels(frame)).response[:, 0], residuals / residuals.std(ddof=0))


def test_a_model_of_covariates_alone_gives_the_survival_curves_of_lifelines():
    frame, bags, ages = cohort(400), [np.zeros((1, 1))] * 400, pd.DataFrame({"age": [-1.0, 1.0]})
    model = milrun.AutoSurvival("covariates").fit(bags, labels(frame), covariates=frame[["age"]])
    expected = lifelines.CoxPHFitter().fit(frame, "time", "event").predict_survival_function(ages, [0.5, 2, 6])
    expected.iloc[0] = 1  # before the first event
    np.testing.assert_allclose(model.predict_survival(bags[:2], [0.5, 2, 6], ages), expected.T, atol=0.015)
    with pytest.raises(milrun.InputError, match="past the longest follow-up"):
        model.predict_survival(bags[:2], [365], ages)


@pytest.mark.parametrize(
    ("event", "time", "message"),
    [
        ([1, 2], [3, 4], "flag is 2"),
        ([1, 0], [3, -4], "time is -4"),
        ([0, 0], [3, 4], "no bag has had its event"),
        (["dead", "alive"], [3, 4], "must be numbers"),
    ],
)
def test_wrong_labels_are_refused(event, time, message):
    with pytest.raises(milrun.InputError, match=message):
        milrun.AutoSurvival().fit([[[0.0]], [[1.0]]], list(zip(event, time, strict=True)))
