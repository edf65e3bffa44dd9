"""Whatever a fit holds out must be whole groups."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

from milrun import Auto, BagClassifier, Bags, InputError, MIKernel, Search, TrainingSet, Tuned, fit_model, make_method
from milrun.core.groups import merged
from milrun.methods.external import External
from tests.synthetic import patient_bags, witness_bags

BAGS, Y, GROUPS = patient_bags()


def test_groupings_merge_through_shared_bags():
    assert merged(["a", "a", "b", "c", None, None], [1, 2, 2, 3, 4, 5]).tolist() == [0, 0, 0, 1, 2, 3]
    assert merged(["a", "b"], None) is None


@pytest.mark.parametrize("name", ["auto", "summary-forest", "instance-forest", "landmark-ridge"])
def test_held_out_scores_of_noise_are_at_chance_only_with_groups(name):
    leaky, honest = (make_method(name).fit(BAGS, Y, groups=groups).held_out_scores_ for groups in (None, GROUPS))
    assert roc_auc_score(Y, honest) < 0.65 < 0.8 < roc_auc_score(Y, leaky)


def test_groups_cost_little_where_there_is_a_signal():
    bags, y = witness_bags(30, 30, shift=3)
    model = Auto().fit(bags, y, groups=np.arange(60) // 3)
    assert min(roc_auc_score(y, model.held_out_scores_), model.score(*witness_bags(30, 30, 1, 3))) > 0.9


@dataclass(kw_only=True, eq=False, repr=False)
class Strict(BagClassifier):
    """Takes the first feature as the group, and fails if it must score a group that it has seen."""

    unused: int = 0

    def _fit(self, task):
        self.seen_ = set(task.supervised.bags.instances[:, 0])

    def _score(self, bags):
        assert self.seen_.isdisjoint(bags.instances[:, 0]), "a group is on both sides"
        return np.ones(len(bags))


@pytest.mark.parametrize("one_class", [False, True])
def test_tuning_folds_hold_out_whole_groups(one_class):
    names = np.arange(60) % 12
    bags, y = Bags.from_list(names.reshape(-1, 1, 1)), np.arange(60) // 20 % 2
    arguments = (bags[:20], y[:20], bags[20:]) if one_class else (bags, y)
    assert len(Tuned(Strict(), {"unused": [0, 1]}).fit(*arguments, groups=names.astype(str)).cv_errors_) == 2
    with pytest.raises(AssertionError, match="both sides"):
        Tuned(Strict(), {"unused": [0, 1]}).fit(*arguments)


def test_one_group_for_a_class_is_said():
    for model, message in ((Tuned(MIKernel()), "only one group, so nothing was tuned"), (Auto(), "cannot hold out")):
        with pytest.warns(UserWarning, match=message):
            model.fit(BAGS, Y, groups=Y)


def test_groups_must_match_the_bags():
    with pytest.raises(InputError, match="each of the 120 bags"):
        MIKernel().fit(BAGS, Y, groups=GROUPS[1:])


def test_a_plug_in_gets_the_groups_and_an_estimated_prior_if_it_takes_them():
    class Own(BaseEstimator):
        def __init__(self, prior=None):
            self.prior = prior

        def fit(self, bags, y, groups=None):
            self.groups_ = groups

    model = fit_model(External(estimator=Own()), TrainingSet(BAGS[:30], [0] * 30, BAGS[30:], groups=GROUPS))
    assert model.estimator.fitted_.groups_.tolist() == GROUPS.tolist()
    assert model.estimator.fitted_.prior == model.prior.value


def test_the_estimated_prior_is_the_same_for_every_method():
    known, mixture = ([bag * [1e3, 1, 1] for bag in witness_bags(p, 20, p, 2)[0]] for p in (0, 20))
    priors = {
        fit_model(make_method(name, random_state=seed), TrainingSet(known, [0] * 20, mixture)).estimator.prior_
        for seed, name in enumerate(["auto", "milud", "pu-skc"])
    }
    assert len(priors) == 1


def test_validation_bags_choose_the_parameters_and_are_not_fitted_on():
    (bags, y), (others, other_y) = witness_bags(10, 10), witness_bags(10, 10, seed=1)
    search = Search({"gamma": [1e4, 0.1]})
    for labels, chosen in ((other_y, 0.1), (1 - other_y, 1e4)):
        model = fit_model(MIKernel(), TrainingSet(bags, y, validation=(Bags.from_list(others), labels)), search)
        plain = fit_model(MIKernel(gamma=chosen), TrainingSet(bags, y))
        assert model.chosen == {"gamma": chosen}
        np.testing.assert_allclose(model.decision_function(others), plain.decision_function(others))
