"""What programs that were written for version 0.2.0 do with its classes."""

from dataclasses import replace

import numpy as np

import milrun
from milrun.core.examples import witness_bags
from milrun.evaluation.protocols.split import split_at

BAGS, Y = witness_bags(seed=0)


def test_replaced_fields_of_predictions_hold_everywhere():
    said = milrun.fit_model(milrun.CitationKNN(), milrun.TrainingSet(BAGS, Y), milrun.Search({})).predictions(BAGS[:2])
    changed = replace(said, ids=["u", "v"], classes=("a", "b"), probabilities=np.eye(2)).at(np.array([1]))
    assert (changed.ids, changed.classes, changed.to_frame()["probability"].tolist()) == (["v"], ("a", "b"), [1])


def test_a_protocol_may_replace_the_test_bags_of_a_split():
    data = milrun.Dataset(BAGS, Y, [f"b{number}" for number in range(40)], groups=np.arange(40) // 2)
    split = split_at(data, np.arange(30), np.arange(30, 40))
    table = replace(split, test=BAGS[:4], test_y=Y[:4], test_ids=None).test_table
    assert (table.ids, table.groups) == (["1", "2", "3", "4"], None)


def test_a_subclass_may_have_its_own_fit():
    class Own(milrun.BagClassifier):
        def fit(self, bags, y, unlabeled=None):
            self.classes_, self.positive_class_ = np.unique(y), 1
            self.n_features_in_, self.feature_names_ = 3, None
            return self

        def _score(self, bags):
            return bags.means().mean(axis=1) - 1.5

    assert Own().fit(BAGS, Y).score(BAGS, Y) == 1
