from dataclasses import replace

import numpy as np
import pytest

from milrun import Bags, Dataset, InputError, Tuned, load_dataset, make_method
from milrun.core.dataset import TEST, TRAIN, UNUSED, VALIDATION
from milrun.evaluation.protocols.registry import PROTOCOLS
from tests.conftest import CORE_METHODS
from tests.synthetic import witness_bags


def tagged(labels, **more):
    """Bags that can be traced: the only feature of bag i is 100 · i."""
    bags = Bags.from_list(100.0 * np.arange(len(labels)).reshape(-1, 1, 1))
    return Dataset(bags, np.asarray(labels), [], **{"standardize": False, **more})


def sources(bags):
    return np.round(bags.instances[:, 0] / 100).astype(int)


def draw(kind, dataset, seed=0, part=0, **options):
    return PROTOCOLS[kind](**options).draw(dataset, np.random.default_rng(seed), part)


@pytest.mark.parametrize("split", ["paper", "disjoint"])
@pytest.mark.parametrize(("side", "label"), [("negative", 0), ("positive", 1)])
def test_one_class_protocol(split, side, label):
    dataset = tagged([0, 1] * 60)
    drawn = draw(f"{side}-unlabeled", dataset, split=split, **{f"{side}_prior": 0.3})
    assert drawn.training.y.tolist() == dataset.labels[sources(drawn.training.bags)].tolist() == [label] * 20
    hidden = dataset.labels[sources(drawn.training.unlabeled)] == label
    assert (len(hidden), hidden.sum(), drawn.training.prior) == (180, 54, 0.3)
    assert 0 < hidden[:54].sum() < 54
    assert drawn.test_y.tolist() == dataset.labels[sources(drawn.test)].tolist()
    assert np.bincount(drawn.test_y).tolist() == [100, 100]
    training = drawn.training.bags.join(drawn.training.unlabeled)
    assert bool(set(sources(training)) & set(sources(drawn.test))) == (split == "paper")
    everything = training.join(drawn.test)
    noise = everything.instances[:, 0] - 100 * sources(everything)
    assert (noise == 0).sum() == (120 if split == "paper" else 0)
    assert noise[noise != 0].std() == pytest.approx(0.1, abs=0.015)


def test_biased_sampling_favours_large_sums():
    dataset = tagged([0, 1] * 50)
    draws = [draw("biased-sampling", dataset, seed, threshold=4950) for seed in range(20)]
    assert sorted([*sources(draws[0].training.bags), *sources(draws[0].test)]) == list(range(100))
    assert 0.68 < np.mean([sources(split.training.bags) >= 50 for split in draws]) < 0.78
    with pytest.raises(InputError, match="median"):
        PROTOCOLS["biased-sampling"](threshold=-1).check(dataset)


@pytest.mark.parametrize(("stratified", "shares"), [(True, (0.5, 0.5)), (False, (0.58, 0.68))])
def test_biased_sampling_shifts_the_classes_only_if_asked_to(stratified, shares):
    dataset = tagged([0] * 40 + [1] * 10 + [0] * 10 + [1] * 40)  # the heavy half is mostly positive
    draws = [draw("biased-sampling", dataset, seed, threshold=4950, stratified=stratified) for seed in range(20)]
    assert shares[0] <= np.mean([split.training.y for split in draws]) <= shares[1]


def test_the_true_weights_are_the_odds_of_being_tested():
    dataset, trained = tagged([0] * 35 + [1] * 15 + [0] * 15 + [1] * 35), np.zeros(100)
    for seed in range(400):
        split = draw("biased-sampling", dataset, seed, threshold=4950)
        trained[sources(split.training.bags)] += 1 / 400
    chances = np.concatenate([np.full(len(kind), kind.mean()) for kind in np.split(trained, [35, 50, 65])])
    odds = (1 / chances - 1)[sources(split.training.bags)]
    assert split.true_weights == pytest.approx(odds / odds.mean(), rel=0.08)


@pytest.mark.parametrize("bag_shift", [True, False])
@pytest.mark.parametrize("instance_shift", [True, False])
def test_category_shift_switches(bag_shift, instance_shift):
    dataset = tagged([1] * 100 + [0] * 200, groups=np.repeat(["fox", "beach", "dog"], 100), test_groups=("dog",))
    draws = [draw("category-shift", dataset, s, bag_shift=bag_shift, instance_shift=instance_shift) for s in range(10)]
    train = np.concatenate([sources(split.training.bags) for split in draws])
    test = np.concatenate([sources(split.test) for split in draws])
    assert (train.max() < 200 <= test[test >= 100].min()) == bag_shift
    assert (np.mean(train[train < 100] >= 50) > 0.62) == instance_shift
    assert not set(sources(draws[0].training.bags)) & set(sources(draws[0].test))


@pytest.mark.parametrize("shift", [True, False])
def test_group_shift_keeps_scenes_apart(shift):
    dataset = tagged([1] * 40 + [0] * 200, groups=np.arange(240) % 10)
    drawn = draw("group-shift", dataset, shift=shift)
    assert (not set(sources(drawn.training.bags) % 10) & set(sources(drawn.test) % 10)) == shift
    assert drawn.training.y.mean() == drawn.test_y.mean() == 0.5


def test_folds_partition_the_bags_and_are_stratified():
    folds = [draw("cross-validation", tagged([0] * 20 + [1] * 10), part=part, folds=5) for part in range(5)]
    assert sorted(np.concatenate([sources(fold.test) for fold in folds])) == list(range(30))
    assert all(
        fold.test_y.sum() == 2 and not set(sources(fold.training.bags)) & set(sources(fold.test)) for fold in folds
    )


def test_scaling_is_fitted_on_the_training_bags():
    drawn = draw("holdout", tagged([0, 1] * 10, standardize=True), test_share=0.2)
    assert (
        len(drawn.test),
        drawn.training.bags.instances.mean(),
        drawn.training.bags.instances.std(),
    ) == pytest.approx((4, 0, 1))


def test_by_default_scaling_is_left_to_the_model():
    drawn = draw("holdout", tagged([0, 1] * 10, standardize=None))
    assert (drawn.training.scale, drawn.training.bags.instances.max() > 100) == (True, True)


def test_one_labelled_class_holds_out_unlabelled_bags_too():
    drawn = draw("holdout", tagged([0] * 10 + [-1] * 20), prior=0.2)
    assert (len(drawn.training.bags), len(drawn.training.unlabeled), drawn.training.prior) == (7, 14, 0.2)
    assert sorted(drawn.test_y) == [-1] * 6 + [0] * 3
    assert not set(sources(drawn.training.unlabeled)) & set(sources(drawn.test))


@pytest.mark.parametrize("name", CORE_METHODS)
def test_permuted_labels_score_at_chance(name):
    # Disjoint, because under `paper` a test bag's copies in training do reveal even a permuted label.
    dataset, accuracies = replace(load_dataset("corel_hd"), standardize=False), []
    for seed in range(4):
        permuted = replace(dataset, labels=np.random.default_rng(seed).permutation(dataset.labels))
        drawn = draw("negative-unlabeled", permuted, seed, split="disjoint", unlabeled=60, negative_prior=0.3)
        model = Tuned(make_method(name, prior=0.3), folds=2).fit(
            drawn.training.bags, drawn.training.y, drawn.training.unlabeled
        )
        accuracies.append(model.score(drawn.test, drawn.test_y))
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.08)


def test_too_few_bags_are_refused():
    bags, y = witness_bags(3, 9)
    with pytest.raises(InputError, match="at least 10 bags"):
        PROTOCOLS["cross-validation"]().check(Dataset(Bags.from_list(bags), y, []))


GROUPED = {
    "cross-validation": {"folds": 4},
    "holdout": {},
    "biased-sampling": {"threshold": "median"},
    "negative-unlabeled": {},
    "positive-unlabeled": {"split": "disjoint"},
}


@pytest.mark.parametrize("kind", GROUPED)
@pytest.mark.parametrize("pure", [True, False])
@pytest.mark.parametrize("field", ["groups", "copies"])
def test_no_group_is_on_both_sides(kind, pure, field):
    rng = np.random.default_rng(0)
    groups = rng.integers(16, size=90)
    dataset = tagged(groups % 2 if pure else rng.integers(2, size=90), **{field: groups})
    draws = [draw(kind, dataset, seed, **GROUPED[kind]) for seed in range(6)]
    for drawn in draws:
        training = sources(
            drawn.training.bags.join(drawn.training.unlabeled) if drawn.training.one_class else drawn.training.bags
        )
        assert not set(groups[training]) & set(groups[sources(drawn.test)])
        assert (
            np.equal.outer(drawn.training.fitted_groups, drawn.training.fitted_groups)
            == np.equal.outer(groups[training], groups[training])
        ).all()
        assert len(set(drawn.test_y)) == 2
    assert len({frozenset(sources(drawn.test)) for drawn in draws}) > 3


def test_unlabelled_bags_beside_groups_are_kept_from_a_supervised_method():
    drawn = draw("holdout", tagged([0, 0, 1, 1] * 6 + [-1] * 4, groups=np.arange(28) // 2))
    assert (len(drawn.training.unlabeled), drawn.supervised.unlabeled) == (4, None)
    patients = sources(drawn.supervised.bags) // 2
    assert (np.equal.outer(*[drawn.supervised.groups] * 2) == np.equal.outer(patients, patients)).all()


def test_grouped_folds_partition_the_bags():
    dataset = tagged(np.arange(60) // 3 % 2, groups=np.arange(60) // 3)
    folds = [draw("cross-validation", dataset, part=part, folds=5) for part in range(5)]
    assert sorted(np.concatenate([sources(fold.test) for fold in folds])) == list(range(60))
    assert [fold.test_y.sum() for fold in folds] == [6] * 5


def test_too_few_groups_or_distinct_bags_are_refused():
    protocol, few = PROTOCOLS["cross-validation"](folds=5), np.arange(40) % 6
    with pytest.raises(InputError, match=r"at least 5 groups .* one kind is in 3; use fewer folds"):
        protocol.check(tagged(few % 2, groups=few))
    with pytest.raises(InputError, match="5 bags of each kind that are not copies of each other, and one kind has 3"):
        protocol.check(tagged(few % 2, copies=few))


def test_copies_on_both_sides_are_counted():
    paper, disjoint = (draw("negative-unlabeled", tagged([0, 1] * 60), split=split) for split in ("paper", "disjoint"))
    assert (
        paper.copied_share
        == np.isin(sources(paper.test), sources(paper.training.bags.join(paper.training.unlabeled))).mean()
        > 0.5
    )
    assert disjoint.copied_share == 0


def test_given_splits_are_used_as_given_and_once():
    splits = np.array([[TRAIN] * 4 + [VALIDATION] * 2 + [TEST] * 2 + [UNUSED], [TEST] * 2 + [TRAIN] * 7])
    dataset, protocol = tagged(np.arange(9) % 2, splits=splits), PROTOCOLS["given-splits"]()
    first, second = (draw("given-splits", dataset, part=part) for part in (0, 1))
    assert [sources(bags).tolist() for bags in (first.training.bags, first.training.validation[0], first.test)] == [
        [0, 1, 2, 3],
        [4, 5],
        [6, 7],
    ]
    assert (second.training.validation, sources(second.test).tolist()) == (None, [0, 1])
    assert (protocol.trial_count(dataset, 10), protocol.cautions(dataset)) == (2, [])
    cut = replace(dataset, groups=np.array([*"abcdefghi"]), copies=np.array([0, 1, 2, 3, 4, 5, 6, 2, 7]))
    assert "1 of the 2 given splits cut" in protocol.notices(cut)[0]
    assert sources(draw("given-splits", cut).training.bags).tolist() == [0, 1, 3]
    assert sources(draw("given-splits", cut, allow_overlap=True).training.bags).tolist() == [0, 1, 2, 3]
    assert "scores may be too high" in PROTOCOLS["given-splits"](allow_overlap=True).cautions(cut)[0]
    for changed, message in ((None, "no splits"), (splits.clip(max=VALIDATION), "no labelled test bag")):
        with pytest.raises(InputError, match=message):
            protocol.check(replace(dataset, splits=changed))
