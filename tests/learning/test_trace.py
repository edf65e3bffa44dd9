import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from milrun import Auto, Bags, CitationKNN, MIKernel, Search, TrainingSet, fit_model, make_method
from milrun.core.outcomes.number import Number
from tests.synthetic import patient_bags, witness_bags


def trace_of(*arguments, **more):
    return fit_model(CitationKNN(), TrainingSet(*arguments, **more)).trace


@pytest.mark.parametrize("one_class", [False, True])
@pytest.mark.parametrize(("positive", "negative"), [(20, 20), (60, 0), (0, 60), (0, 1)])
def test_no_drift_is_found_at_any_balance_of_the_classes(one_class, positive, negative):
    found = []
    for seed in range(0, 40, 2):
        bags, y = witness_bags(25, 25, seed)
        trace = trace_of(bags[35:], y[35:], bags[:35], prior=2 / 7) if one_class else trace_of(bags, y)
        found.append(trace.drift(Bags.from_list(witness_bags(positive, negative, seed + 1)[0]))[0])
    assert sum(found) <= 1


@pytest.mark.parametrize("features", [3, 100])
@pytest.mark.parametrize("change", [lambda bag: bag + 0.8, lambda bag: 2 * bag, lambda bag: 1000 * bag])
def test_an_offset_or_other_units_are_a_drift(features, change):
    trace = trace_of(*witness_bags(25, 25, shift=1, features=features))
    assert trace.drift(Bags.from_list([change(bag) for bag in witness_bags(15, 15, 1, 1, features)[0]]))[0]


def test_new_patients_are_no_drift():
    cohorts = [patient_bags(12, 10, seed=seed) for seed in range(11)]
    trace = trace_of(*cohorts[0][:2], groups=cohorts[0][2])
    assert sum(trace.drift(Bags.from_list(bags), groups)[0] for bags, _, groups in cohorts[1:]) <= 1


@pytest.mark.parametrize("name", ["auto", "milud"])
def test_the_false_alarm_rate_holds_in_the_pile_and_on_new_bags(name):
    known, (pile, hidden) = witness_bags(0, 60, 0)[0], witness_bags(40, 100, 1, shift=3)
    training = TrainingSet(known, [0] * 60, pile)
    model = fit_model(make_method(name, prior=0.7), training, Search({})).at_false_alarm_rate(0.1)
    assert model.predict(known).sum() == 5  # the threshold is the 55th of 60
    assert max(model.predict(pile)[hidden == 0].mean(), model.predict(witness_bags(0, 200, 2)[0]).mean()) < 0.2
    assert model.predict(pile)[hidden == 1].mean() > 0.7


@pytest.mark.parametrize("labels", [("no", "yes"), ("inactive", "active")])
def test_autos_probabilities_follow_its_classes(labels):
    (bags, y), (new, truth) = witness_bags(30, 90, shift=1.5), witness_bags(100, 300, 1, shift=1.5)
    model = Auto().fit(bags, np.array(labels)[y])
    found = model.predict_proba(new)[:, model.classes_.tolist().index(labels[1])]
    assert found.mean() == pytest.approx(0.25, abs=0.06)
    assert np.mean((found - truth) ** 2) < 0.9 * 0.25 * 0.75


def test_autos_probabilities_of_three_classes():
    kinds = np.arange(45) % 3
    bags = 3 * np.eye(3)[kinds, None] + np.random.default_rng(0).normal(size=(45, 3, 3))
    found = Auto().fit(bags, kinds).predict_proba(bags)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert found[np.arange(45), kinds].mean() > 0.75


def counts(seed, means):
    rng = np.random.default_rng(seed)
    return [rng.poisson(mean, size=(rng.integers(1, 4), 2)) for mean in means]


def test_bags_of_counts_that_are_equal_by_chance_are_not_called_training_bags():
    for seed in range(0, 40, 2):
        training = counts(seed, [0.7, 1.7] * 100)
        trace = trace_of(training, np.arange(200) % 2)
        new = Bags.from_list(counts(seed + 1, [0.7] * 200))
        assert (trace.twins.find(new) >= 0).mean() > 0.4
        assert not trace.seen(new).any()
        assert trace.seen(Bags.from_list(training)).all()


def test_one_leaked_bag_is_seen_though_training_has_duplicates():
    bags, y = witness_bags(25, 25, features=12)
    trace = trace_of([*bags, *bags[:5]], [*y, *y[:5]])
    assert np.flatnonzero(trace.seen(Bags.from_list([bags[9], *witness_bags(50, 50, 1, features=12)[0]]))).tolist() == [
        0
    ]


def test_an_outlier_in_training_spoils_neither_the_scores_nor_the_drift_test():
    (known, _), (pile, _), (new, truth) = (
        witness_bags(n, 40, seed, sizes=(5, 6)) for seed, n in enumerate((0, 40, 40))
    )
    pile[3][1] = 99999
    model = fit_model(Auto(prior=0.5), TrainingSet(known, [0] * 40, pile)).at_false_alarm_rate(0.1)
    assert roc_auc_score(truth, model.decision_function(new)) > 0.95
    assert not model.trace.seen(Bags.from_list(new)).any()
    assert not model.trace.drift(Bags.from_list(new))[0]
    assert model.trace.drift(Bags.from_list([bag + 2 for bag in new]))[0]


def test_covariates_count_for_a_training_bag_at_a_false_alarm_rate():
    bags, y = witness_bags(30, 30, shift=0)
    age = 50 + 10 * y + np.random.default_rng(0).normal(size=60)
    model = fit_model(MIKernel(), TrainingSet(bags, y, covariates={"age": age}, kept=["age"])).at_false_alarm_rate(0.1)
    assert model.predict([bags[0], bags[0]], covariates={"age": [45, 65]}).tolist() == [0, 1]


def test_higher_values_of_a_number_are_no_drift_but_another_change_is():
    rng = np.random.default_rng(0)
    values, new = rng.normal(size=(2, 200))

    def draw(values, offset=0.0):
        return Bags.from_list(rng.normal(size=(200, 4, 3)) + np.c_[values, np.full((200, 2), offset)][:, None])

    training = TrainingSet(draw(values), values, outcome=Number(), covariates={"same": values}, kept=["same"])
    trace = fit_model(make_method("covariates"), training).trace
    assert [trace.drift(bags)[0] for bags in (draw(new), draw(np.abs(new)), draw(new, 0.6))] == [False, False, True]
