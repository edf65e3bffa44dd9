from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV

import milrun
from milrun import BagClassifier, Tuned
from milrun.core.examples import witness_bags


@dataclass(kw_only=True, eq=False, repr=False)
class Column(BagClassifier):
    """Scores a bag by one of its features."""

    column: int = 0

    def _fit(self, task):
        pass

    def _score(self, bags):
        return bags.means()[:, self.column]


Y = np.arange(20) % 2
# Columns 0 and 1 call every bag positive, and 1 ranks them rightly. Column 2 errs on two bags, and ranks those last.
BAGS = np.column_stack([2 - Y, 1 + Y, (2 * Y - 1) * np.where(np.arange(20) < 2, -9, 1), 1 + Y])[:, None, :]


def chosen(*columns):
    return Tuned(Column(), {"column": list(columns)}).fit(BAGS, Y).best_params_["column"]


def test_the_error_decides_first():
    assert chosen(1, 2) == chosen(2, 1) == 2


def test_the_auc_breaks_a_tie_in_the_error():
    assert chosen(0, 1) == chosen(1, 0) == 1


def test_the_grids_order_breaks_a_tie_in_both():
    assert (chosen(1, 3), chosen(3, 1)) == (1, 3)


def test_tuned_reports_as_a_grid_search_does_and_gives_probabilities():
    bags, y = witness_bags(seed=0)
    new, truth = witness_bags(seed=1)
    names = np.array(["inactive", "active"])  # the positive class sorts first
    tuned = milrun.Tuned(milrun.MIKernel(), {"gamma": [1e4, 0.1]}).fit(bags, names[y])
    assert tuned.cv_results_["params"] == [{"gamma": 1e4}, {"gamma": 0.1}]
    assert tuned.cv_results_["rank_test_score"].tolist() == [2, 1]
    assert tuned.best_score_ == pytest.approx(balanced_accuracy_score(y, tuned.cv_scores_ > 0))
    assert roc_auc_score(truth, tuned.predict_proba(new)[:, list(tuned.classes_).index("active")]) > 0.9
    with pytest.raises(milrun.InputError, match="always_hold_out"):
        milrun.Tuned(milrun.MIKernel(), {}).fit(bags, y).predict_proba(new)


def test_tuned_gives_probabilities_with_one_labelled_class():
    bags, y = witness_bags(seed=0)
    mixture, truth = witness_bags(seed=1)
    tuned = milrun.Tuned(milrun.PUSKC(prior=0.5), {"lam": [1.0, 1e-3]}).fit(bags[y == 0], y[y == 0], mixture)
    chances = tuned.predict_proba(mixture)[:, 1]
    assert chances.mean() == pytest.approx(0.5, abs=0.15) and roc_auc_score(truth, chances) > 0.8


def test_a_grid_search_on_one_labelled_class_is_warned_of():
    bags, y = witness_bags(seed=0)
    search = GridSearchCV(milrun.PUSKC(prior=0.5), {"lam": [1.0]}, cv=2)
    with pytest.warns(UserWarning, match="milrun.Tuned"):
        search.fit(list(bags[y == 0]), y[y == 0], unlabeled=milrun.Unlabeled(bags))


def test_a_class_of_one_bag_does_not_stop_the_others_being_tuned():
    bags, y = witness_bags(seed=0)
    tuned = milrun.Tuned(milrun.MIKernel(), {"gamma": [1e4, 0.1]}).fit(bags, np.r_[2, y[1:]])
    assert tuned.best_params_ == {"gamma": 0.1}


def test_a_models_classes_are_the_labels_that_it_predicts():
    bags, y = witness_bags(seed=0)
    two = milrun.fit_model(milrun.MIKernel(), milrun.TrainingSet(bags, y))
    three = milrun.fit_model(milrun.MIKernel(), milrun.TrainingSet(bags, np.r_[2, 2, y[2:]], classes=tuple("cab")))
    assert (two.classes_.tolist(), three.classes_.tolist()) == ([0, 1], ["c", "a", "b"])


def test_a_number_that_follows_a_few_groups_keeps_its_scale():
    rng, groups = np.random.default_rng(0), np.arange(80) // 20
    y = np.array([20.0, 45, 55, 80])[groups]
    bags = [rng.normal(value, 1, (4, 2)) for value in y]
    model = milrun.AutoRegressor("mean-pool").fit(bags, y, groups=groups)
    np.testing.assert_allclose(model.predict(bags), y, atol=2)
