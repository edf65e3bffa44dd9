"""What is particular to `auto`. test_contract.py covers what it shares with every method."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from milrun import AutoRegressor, AutoSurvival, TrainingSet, fit_model
from milrun.core.bags import Bags
from milrun.core.errors import InputError
from milrun.core.inputs import Labels
from milrun.core.outcomes.number import Number
from milrun.core.outcomes.survival import survival_labels
from milrun.data.catalogue.assumption_tests import draw_bag
from milrun.methods.auto import descriptors, softmax_pooling
from milrun.methods.auto.auto import PARTS, Auto
from milrun.methods.auto.rarity import Rarity
from milrun.numerics.describer import Describer
from tests.synthetic import patient_bags, witness_bags

BAGS, Y = witness_bags(25, 25)
NEW, NEW_Y = witness_bags(40, 40, seed=1)


def clusters(seed, *groups):
    """For each (centre, count), that many bags around that centre."""
    rng = np.random.default_rng(seed)
    return [rng.normal(centre, 0.5, size=(3, 2)) for centre, count in groups for _ in range(count)]


def documents(count, seed):
    """Bags of word counts. Every other bag has one post with three of 600 rare words."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    bags = np.concatenate([rng.poisson(0.3, (count, 8, 20)), np.zeros((count, 8, 600))], axis=2)
    for bag in np.flatnonzero(y):
        bags[bag, 0, 20 + rng.choice(600, 3, replace=False)] = 1
    return list(bags), y


@pytest.mark.parametrize("labeled", [slice(None), slice(25), slice(25, None)], ids=["both", "positive", "negative"])
def test_the_witness_ranks_first(labeled):
    model = Auto().fit(BAGS[labeled], Y[labeled], witness_bags(50, 50, seed=2)[0])
    assert model.score(NEW, NEW_Y) >= 0.9
    assert np.mean([scores.argmax() == 0 for scores in model.instance_scores(NEW[:40])]) >= 0.9


def test_features_may_have_wildly_different_units():
    def with_noise(bags, seed):
        rng = np.random.default_rng(seed)
        return [np.column_stack([bag * 1e-6, rng.normal(1e9, 1e6, len(bag)), np.full(len(bag), 0.1)]) for bag in bags]

    assert Auto().fit(with_noise(BAGS, 0), Y).score(with_noise(NEW, 1), NEW_Y) >= 0.95


def test_unlike_units_give_what_standardised_features_give():
    (bags, y), (new, truth) = (witness_bags(40, 40, seed, shift=1.0, features=12) for seed in (0, 1))
    units = 10.0 ** np.linspace(-3, 3, 12)
    alike, unlike = (
        roc_auc_score(truth, Auto().fit([bag * unit for bag in bags], y).decision_function([bag * unit for bag in new]))
        for unit in (1, units)
    )
    assert unlike >= alike - 0.015 > 0.7


def marked(count, seed, witness, marker_in):
    """Alternating labels. A positive bag may hold a witness, and the bags of one class hold another kind."""
    bags, y = np.random.default_rng(seed).normal(size=(count, 8, 6)), np.arange(count) % 2
    bags[y == 1, 0, :3] += 3 * witness
    bags[y == marker_in, 1, 3:] -= 8
    return bags, y


def test_what_positive_bags_lack_is_no_shortcut():
    model, (new, truth) = Auto().fit(*marked(120, 0, True, 0)), marked(100, 1, True, 1)
    assert model.presence_only_
    assert roc_auc_score(truth, model.decision_function(new)) > 0.9


@pytest.mark.parametrize("seed", [15, 19, 22])
def test_poison_is_no_shortcut_where_soft_max_pooling_alone_explains_little(seed):
    rng, y = np.random.RandomState(seed), np.arange(200) % 2
    bags, new = ([draw_bag("two-concepts", bool(label), training, rng) for label in y] for training in (True, False))
    assert roc_auc_score(y, Auto(random_state=seed).fit(bags, y).decision_function(new)) > 0.7


def test_the_instance_forest_is_used_on_wide_data_only_if_that_is_sparse():
    bags, y = np.random.default_rng(0).normal(size=(20, 4, 100)), np.arange(20) % 2
    assert "instance_forest" not in Auto().fit(bags, y).parts_
    assert "instance_forest" in Auto().fit(bags * (bags > 2), y).parts_


def test_absence_is_learnt_where_nothing_else_explains_the_labels():
    model = Auto().fit(*marked(120, 0, False, 0))
    assert not model.presence_only_
    assert model.score(*marked(100, 1, False, 0)) > 0.95


def test_on_vast_data_a_rare_kind_gets_a_landmark_of_its_own(monkeypatch):
    for name, value in (("_MANY_VALUES", 0), ("_WIDE", 0), ("_N_CENTRES", 20)):
        monkeypatch.setattr(descriptors, name, value)
    (bags, y), (new, truth) = (witness_bags(30, 30, seed, 3, features=8, sizes=(100, 200)) for seed in (0, 1))
    assert Auto(summary_forest=False, instance_forest=False).fit(bags, y).score(new, truth) > 0.9


def test_each_bag_is_scored_alone_whatever_its_order():
    unlabeled = witness_bags(30, 30, seed=2)[0]
    model, asked = Auto(prior=0.5).fit(BAGS[25:], Y[25:], unlabeled), NEW[38:42] + unlabeled[28:32]
    alone = [model.decision_function([bag[::-1]])[0] for bag in asked]
    assert model.decision_function(asked) == pytest.approx(alone, abs=1e-4)


def test_the_unlabelled_bags_are_not_just_called_positive():
    unlabeled, hidden = witness_bags(50, 50, seed=2, shift=2)
    model = Auto().fit(BAGS[25:], Y[25:], unlabeled)
    assert (model.predict(unlabeled)[hidden == 0] == 0).mean() >= 0.75
    assert model.prior_ == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("one_class", [False, True])
def test_scores_of_the_unlabelled_bags_do_not_hang_on_their_last_digits(sparse, one_class):
    (bags, y), (seen, _) = (documents(40, seed) if sparse else witness_bags(20, 20, seed, 2) for seed in (0, 1))
    known = y == 0 if one_class else np.ones(40, dtype=bool)
    model, rng = Auto(rarity=True).fit(Bags.from_list(bags)[known], y[known], seen), np.random.default_rng(0)
    expected = model.decision_function(seen)
    for change in (lambda b: b + 1e-9 * rng.normal(size=b.shape), lambda b: b.round(5), lambda b: b.astype(np.float32)):
        np.testing.assert_allclose(model.decision_function([change(bag) for bag in seen]), expected, atol=0.02)
    assert expected.tolist() == model.unlabeled_scores_.tolist() if one_class else model.unlabeled_scores_ is None


def test_a_bag_that_only_resembles_an_unlabelled_one_is_scored_afresh():
    unlabeled = witness_bags(20, 20, seed=2)[0]
    model = Auto(prior=0.5).fit(BAGS[25:], Y[25:], unlabeled)
    with_witness = [np.r_[bag[:1] + 5, bag[1:]] for bag in unlabeled[20:]]
    assert model.predict(unlabeled[20:]).mean() < 0.2
    assert model.predict(with_witness).mean() > 0.8


def test_held_out_scores_do_not_know_their_label():
    bags, y = witness_bags(40, 40, shift=0)
    model = Auto(landmark_ridge=False, softmax_pooling=False, mean_pooling=False).fit(bags, y)
    assert ((model.held_out_scores_ > 0) == y).mean() < 0.7 < 0.9 < model.score(bags, y)


def test_the_prior_moves_the_threshold():
    unlabeled = witness_bags(50, 50, seed=2, shift=2)[0]
    low, high = (Auto(prior=prior).fit(BAGS[25:], Y[25:], unlabeled).decision_function(NEW) for prior in (0.2, 0.8))
    assert (low > high).all()


def test_without_class_weights_the_threshold_favours_the_larger_class():
    bags, y = witness_bags(10, 80, shift=1.5)
    assert (
        Auto(class_weight=None).fit(bags, y).decision_function(NEW) < Auto().fit(bags, y).decision_function(NEW)
    ).all()


def test_sample_weights_decide_between_conflicting_labels():
    flipped, _ = witness_bags(25, 25, seed=3)
    for weights, expected in (([1, 1e-3], NEW_Y), ([1e-3, 1], 1 - NEW_Y)):
        model = Auto().fit(BAGS + flipped, np.r_[Y, 1 - Y], sample_weight=np.repeat(weights, 50))
        assert model.score(NEW, expected) >= 0.9


@pytest.mark.parametrize("positives", [4, 20, 28, 40])
def test_a_changed_class_balance_does_no_harm(positives):
    target = witness_bags(positives, 40 - positives, seed=2)[0]
    model = Auto().fit(BAGS, Y, target)
    assert model.score(target, np.arange(40) < positives) >= 0.95
    assert model.score(NEW, NEW_Y) >= 0.95


@pytest.mark.parametrize("positives", [30, 40, 60])
def test_new_negatives_are_learnt_from_the_target(positives):
    bags, y = clusters(0, ((0, 0), 30), ((-5, 0), 30)), np.repeat([1, 0], 30)
    target, truth = clusters(1, ((0, 0), positives), ((3, 0), 80 - positives)), np.arange(80) < positives
    model = Auto().fit(bags, y, target)
    assert model.new_negatives_
    assert model.score(target, truth) >= 0.9
    assert Auto(new_negatives=False).fit(bags, y, target).predict(target).mean() > 0.9


def test_a_shift_of_both_classes_is_not_taken_for_new_negatives():
    bags, y = clusters(0, ((0, 0), 30), ((-5, 0), 30)), np.repeat([1, 0], 30)
    target = clusters(1, ((0, 2), 30), ((-5, 2), 30))
    model = Auto().fit(bags, y, target)
    assert not model.new_negatives_
    assert model.score(target, y) >= 0.95


def test_rare_words_are_found_though_no_training_bag_has_them():
    (bags, y), (new, new_y) = documents(30, 0), documents(30, 1)
    model = Auto(rarity=True).fit(bags, y)
    assert model.view_parts_[model.shares_.argmax()] == "rarity"
    assert model.score(new, new_y) >= 0.95
    assert all(scores.argmax() == 0 for scores in model.instance_scores(new[1::2]))


def test_rarity_by_hand():
    # Feature 0 is in one training instance, feature 1 in two. A new bag adds its own instances to the counts.
    bags = [np.array([[1, 1], [0, 0], [0, 0]]), np.array([[0, 7], [0, 0], [0, 0]])]
    seen, new = Rarity().fit(bags, [1, 0]).views_.of.parts[0]._rareness(Bags.from_list([bags[0], [[2, 2]]]))[[0, 3]]
    assert (seen, new) == pytest.approx((1 + 1 / 2, 1 / 2 + 1 / 3))


def test_rarity_alone_refuses_dense_features():
    with pytest.raises(InputError, match="sparse features"):
        Rarity().fit(BAGS, Y)


@pytest.mark.parametrize("part", PARTS)
def test_a_part_can_be_switched_off(part):
    model = Auto(**{part: False}).fit(BAGS, Y)
    assert set(model.view_parts_) == PARTS.keys() - {part, "rarity", "set_kernel"}
    assert model.score(NEW, NEW_Y) >= 0.9


def test_all_parts_off_is_refused():
    with pytest.raises(InputError, match="at least one"):
        Auto(**dict.fromkeys(PARTS, False)).fit(BAGS, Y)


@pytest.mark.parametrize("seed", range(6))
def test_a_large_target_of_positives_is_not_taken_for_new_negatives(seed):
    target, _ = witness_bags(300, 0, seed=100 + seed, shift=4)
    assert Auto().fit(*witness_bags(25, 25, seed=seed, shift=4), target).predict(target).mean() > 0.9


def test_rare_witnesses_in_large_bags_are_found_by_soft_max_pooling():
    def planted(seed):
        bags, y = np.random.default_rng(seed).normal(size=(60, 200, 12)), np.arange(60) % 2
        bags[y == 1, :4] = 1.1 + 0.2 * bags[y == 1, :4]  # inside every feature's range
        return bags, y

    (bags, y), (new, truth) = planted(0), planted(1)
    model = Auto(instance_forest=False).fit(bags, y)
    assert model.view_parts_[model.shares_.argmax()] == "softmax_pooling"
    assert model.score(new, truth) > 0.9
    assert np.mean([scores.argmax() < 4 for scores in model.instance_scores(new[1::2])]) > 0.8


@pytest.mark.parametrize("part", ["softmax_pooling", "mean_pooling", "set_kernel"])
def test_a_part_learns_a_signal_and_holds_out_whole_groups_of_noise(part):
    alone = Auto(**{name: name == part for name in PARTS})
    assert alone.fit(*witness_bags(25, 25, drift=1)).score(*witness_bags(25, 25, 1, drift=1)) >= 0.9
    bags, y, groups = patient_bags(features=60)
    leaky, honest = (roc_auc_score(y, alone.fit(bags, y, groups=given).held_out_scores_) for given in (None, groups))
    assert honest < 0.7 < 0.85 < leaky


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((20, 4, 10), {"summary_forest", "instance_forest"}),
        ((20, 4, 100), {"summary_forest"}),
        ((20, 3000, 10), {"summary_forest"}),
        ((20, 600, 100), {"extremes"}),
    ],
)
def test_the_forests_are_grown_on_small_or_narrow_data(shape, expected, monkeypatch):
    monkeypatch.setattr(Auto, "_fit_blend", lambda *given: None)
    model = Auto().fit(np.random.default_rng(0).normal(size=shape), np.arange(20) % 2)
    assert model.parts_.keys() == expected | {"landmark_ridge", "softmax_pooling", "mean_pooling"}


def amounts(count, seed, features=4):
    """Bags with two hidden amounts: the share of instances that are moved along the first feature, and the second."""
    rng = np.random.default_rng(seed)
    bags, hidden = rng.normal(size=(count, 10, features)), rng.uniform(size=(count, 2))
    bags[:, :, :2] += 4 * (np.linspace(0, 1, 10)[:, None] < hidden[:, None])
    return list(bags), hidden


def test_several_targets_are_learnt_from_their_own_labels():
    (bags, hidden), (new, truth) = amounts(80, 0), amounts(80, 1)
    labels = np.c_[hidden > 0.5, np.zeros(80)]
    labels[:30, 0] = labels[30:60, 1] = labels[5:, 2] = np.nan
    with pytest.warns(UserWarning, match="lacks one of the labels"):
        model = Auto().fit(bags, labels)
    scores = model.decision_function(new)
    assert min(roc_auc_score(truth[:, n] > 0.5, scores[:, n]) for n in (0, 1)) > 0.95
    assert roc_auc_score(truth[:, 0] > 0.5, scores[:, 1]) < 0.65
    assert (model.held_out_scores_.shape, model.instance_scores(new[:1])[0].shape) == ((80, 3), (10, 3))


def test_a_number_and_a_survival_time_are_learnt():
    (bags, hidden), (new, truth) = amounts(80, 0), amounts(80, 1)
    assert np.abs(AutoRegressor().fit(bags, 50 * hidden[:, 0]).predict(new) - 50 * truth[:, 0]).mean() < 4
    risks = AutoSurvival().fit(bags, survival_labels(np.arange(80) % 4 > 0, 2 - hidden[:, 1])).predict(new)
    assert np.corrcoef(risks, truth[:, 1])[0, 1] > 0.85


def test_held_out_scores_of_many_targets_of_noise_are_near_chance():
    labels = np.random.default_rng(0).uniform(size=(100, 40)) < 0.3
    model = Auto().fit(amounts(100, 0)[0], labels.astype(float))
    assert "extremes" in model.parts_
    assert roc_auc_score(labels, model.held_out_scores_) == pytest.approx(0.52, abs=0.04)


def test_all_the_classes_share_one_pass(monkeypatch):
    (bags, hidden), seen, describe = amounts(60, 0), [], Describer.__call__
    monkeypatch.setattr(Describer, "__call__", lambda *given: seen.append(len(given[1])) or describe(*given))
    Auto().fit(bags, (hidden > 0.5) @ [1, 2])
    assert seen == [1, 60]  # the sample that the axes come from, as one bag, and then the bags


def test_held_out_scores_use_every_instance_though_the_fit_takes_a_sample(monkeypatch):
    monkeypatch.setattr(softmax_pooling, "_MAX_INSTANCES", 200)
    monkeypatch.setattr(softmax_pooling, "_training_masks", lambda problem, rng: [np.ones(len(problem.y), bool)])
    bags, hidden = amounts(40, 0)
    model = softmax_pooling.SoftmaxPooling().fit(bags, hidden[:, 0] > 0.5)
    np.testing.assert_allclose(model.held_out_scores_, model.decision_function(bags), atol=1e-3)


def test_three_positives_raise_no_more_false_alarms_than_are_asked():
    # The part at risk is the one whose axes, had they been too many, would suit the training bags alone.
    rates, y = [], (np.arange(63) < 3).astype(int)
    for seed in range(15):
        rng = np.random.default_rng(seed)
        bags, negatives = rng.normal(size=(63, 4, 10)), list(rng.normal(size=(200, 4, 10)))
        bags[:3, 0] += seed % 3
        model = fit_model(
            Auto(**{name: name == "softmax_pooling" for name in PARTS}), TrainingSet(list(bags), y), trace=False
        )
        rates.append(model.at_false_alarm_rate(0.05).predict(negatives).mean())
    assert np.mean(rates) < 0.05


def test_a_number_that_only_tells_two_groups_apart_is_not_learnt():
    values = np.arange(40) + 0.5
    for seed in range(3):
        model = Auto().fit(amounts(40, seed)[0], Labels(Number(), values), groups=values > 20)
        assert np.corrcoef(model.held_out_scores_, values)[0, 1] < 0.5


def test_a_class_with_one_group_is_still_learnt():
    kinds = np.arange(60) % 3
    bags = 4 * np.eye(3)[kinds, None] + np.random.default_rng(0).normal(size=(60, 4, 3))
    with pytest.warns(UserWarning, match="only one group"):
        model = Auto().fit(bags, kinds, groups=np.where(kinds == 2, -1, np.arange(60) // 6))
    assert (model.held_out_scores_.argmax(axis=1) == kinds).all()
