"""The plug-in that mics_protocol.yaml runs, to show how much of the text benchmark one number explains."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier


def largest_norms(bags):
    return np.array([[np.linalg.norm(bag, axis=1).max()] for bag in bags])


class LargestNorm(ClassifierMixin, BaseEstimator):
    """One threshold on the length of a bag's longest instance, with the classes weighted equally."""

    def fit(self, bags, y):
        self.stump_ = DecisionTreeClassifier(max_depth=1, class_weight="balanced").fit(largest_norms(bags), y)
        self.classes_ = self.stump_.classes_
        return self

    def decision_function(self, bags):
        return largest_norms(bags)[:, 0] - self.stump_.tree_.threshold[0]

    def predict(self, bags):
        return self.classes_[(self.decision_function(bags) > 0).astype(int)]
