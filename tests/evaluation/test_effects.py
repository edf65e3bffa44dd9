from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks.studies import OUTCOMES, sample
from milrun.evaluation.effects import adjusted_effects
from milrun.learning.predictions import Predictions


def cohort(outcome, **more):
    rng = np.random.default_rng(0)
    features, table = sample(OUTCOMES[outcome], rng, 400, 1)
    age, stage = 60 + 10 * (features[:, 0] + rng.normal(size=400)), rng.choice(["I", "II", "II", "III"], 400)
    scores = np.repeat(7 * (features[:, :1] + features[:, 1:2]), table.outcome.width, axis=1)
    table = replace(table, covariates=pd.DataFrame({"age": age, "stage": stage, **more}))
    design = pd.DataFrame({"s": scores[:, 0] / scores.std(), "age": age, "I": stage == "I", "III": stage == "III"})
    return Predictions(table, table.outcome.shaped(scores)), design.astype(float)


def test_hazard_ratios_and_their_intervals_are_those_of_lifelines():
    found, design = cohort("survival")
    effects = adjusted_effects([found], 0, 500)
    expected = CoxPHFitter().fit(design.join(pd.DataFrame(found.truth)), "time", "event", robust=True).summary
    assert [effect.term for effect in effects] == ["instances", "age", "stage=I vs II", "stage=III vs II"]
    values, lows, highs = np.log([effect.interval for effect in effects]).T
    np.testing.assert_allclose(values, expected["coef"], atol=1e-4)
    np.testing.assert_allclose(highs - lows, 2 * 1.96 * expected["se(coef)"], rtol=0.1)
    assert [effect.p < 0.05 for effect in effects] == list((lows > 0) | (highs < 0))


def test_odds_ratios_and_slopes_are_those_of_scikit_learn():
    found, design = cohort("two classes")
    expected = np.exp(LogisticRegression(C=1e9, solver="newton-cholesky", tol=1e-9).fit(design, found.truth).coef_[0])
    np.testing.assert_allclose([effect.interval.value for effect in adjusted_effects([found], 0, 20)], expected, 1e-4)
    found, design = cohort("a number")
    expected = LinearRegression().fit(design, found.truth).coef_
    np.testing.assert_allclose([effect.interval.value for effect in adjusted_effects([found], 0, 20)], expected, 1e-6)


def test_held_out_scores_get_a_wider_interval_and_their_folds_scales_do_not_matter():
    found, _ = cohort("survival")
    folds = [found.at(rows) for rows in np.split(np.arange(400), 4)]
    folds = [replace(fold, scores=fold.scores * 10**number + number) for number, fold in enumerate(folds)]
    fixed, held_out = (np.log(adjusted_effects(trials, 0, 200)[0].interval) for trials in ([found], folds))
    assert held_out[0] == pytest.approx(fixed[0], abs=0.03) and np.ptp(held_out) / np.ptp(fixed) == pytest.approx(
        1.4, abs=0.1
    )


def test_a_term_that_the_data_cannot_fix_has_no_estimate_and_spoils_no_other():
    found, _ = cohort("two classes")
    rare = (found.truth == 1) & (np.arange(400) < 20)
    found, _ = cohort("two classes", rare=rare, constant=1.0, blank=np.nan)
    estimates = {effect.term: effect.interval.value for effect in adjusted_effects([found], 0, 20)}
    assert [term for term, value in estimates.items() if np.isnan(value)] == ["rare", "constant", "blank"]


@pytest.mark.parametrize("outcome", ["three classes", "three targets"])
def test_each_class_or_target_has_its_own_regression(outcome):
    effects = [effect for effect in adjusted_effects([cohort(outcome)[0]], 0, 50) if effect.term == "instances"]
    assert len({effect.target for effect in effects}) == 3 and effects[0].interval.value > 1 > effects[2].interval.value
