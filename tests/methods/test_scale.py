import tracemalloc

import numpy as np
import pytest

from milrun import (
    ApproximationWarning,
    Bags,
    FitContext,
    InputError,
    MemoryBudgetError,
    Search,
    TrainingSet,
    fit_model,
    make_method,
    memory_budget,
)
from milrun.core import budget, storage
from milrun.core.storage import BagList
from tests.synthetic import witness_bags

BAGS, Y = witness_bags(150, 150, shift=3)
NEW, NEW_Y = witness_bags(100, 100, seed=1, shift=3)
SCALABLE = ["milud", "pu-skc", "mics", "mi-kernel", "migraph"]


@pytest.mark.parametrize("name", SCALABLE)
def test_blocks_give_the_same_answer(name, monkeypatch):
    expected = make_method(name).fit(BAGS, Y, NEW).decision_function(NEW)
    monkeypatch.setattr(budget, "BLOCK_BYTES", 10_000)
    with memory_budget("4MB"):
        model = make_method(name).fit(BAGS, Y, NEW)
        assert not model.approximated_
        np.testing.assert_allclose(model.decision_function(NEW), expected, atol=1e-4)


@pytest.mark.parametrize("name", SCALABLE)
def test_past_the_budget_a_method_approximates_and_says_so(name):
    exact = make_method(name).fit(BAGS, Y, NEW).score(NEW, NEW_Y)
    with memory_budget("2MB"):
        with pytest.warns(ApproximationWarning, match="60 sampled centres"):
            model = make_method(name, n_centres=60).fit(BAGS, Y, NEW)
        with pytest.raises(MemoryBudgetError):
            make_method(name, approximate=False).fit(BAGS, Y)
    assert model.approximated_
    assert model.score(NEW, NEW_Y) >= exact - 0.04


@pytest.mark.parametrize("name", ["mi-svm", "misssvm", "ki-svm", "miles", "citation-knn", "amilgdm"])
def test_a_method_that_cannot_fit_refuses_before_it_allocates(name):
    bags, y = witness_bags(2000, 2000)
    tracemalloc.start()
    with memory_budget("50MB"), pytest.raises(MemoryBudgetError, match="or use auto, which"):
        make_method(name).fit(bags, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("size", ["lots", "4", -1])
def test_a_bad_budget_is_refused(size):
    with pytest.raises(InputError, match="memory budget"), memory_budget(size):
        pass


class Counted:
    """Stands for a file that holds one bag."""

    def __init__(self, seed, positive):
        self.seed, self.positive, self.reads = seed, positive, 0

    def __array__(self, dtype=None, copy=None):
        self.reads += 1
        values = np.random.default_rng(self.seed).normal(size=(1500, 30))
        values[:30] += 2 * self.positive
        return values.astype(np.float32)


def on_disk(first_seed):
    bags = BagList([Counted(first_seed + n, n % 2) for n in range(60)], [1500] * 60, 30, np.dtype(np.float32))
    bags.on_disk, bags.may_have_missing = True, False
    return bags


def test_auto_never_holds_data_that_is_on_disk(monkeypatch):
    monkeypatch.setattr(storage, "SAMPLE_BYTES", 300_000)
    monkeypatch.setattr(budget, "BLOCK_BYTES", 100_000)
    for lazy in (storage.LazyBags, storage.Mapped):
        monkeypatch.setattr(lazy, "instances", property(lambda bags: pytest.fail("all the instances were loaded")))
    y, new = np.arange(60) % 2, on_disk(100)
    model = fit_model(make_method("auto"), TrainingSet(on_disk(0), y, new), context=FitContext(10**6))
    found = model.predictions(new[:10], instances=True)
    assert (found.labels == y[:10]).all()
    assert [len(scores) for scores in found.instance_scores] == [1500] * 10


@pytest.mark.parametrize("name", ["mi-kernel", "milud", "mi-svm"])
def test_another_method_refuses_data_on_disk_before_it_reads_any(name):
    bags = on_disk(0)
    with pytest.raises(MemoryBudgetError, match="holding all 90,000 instances"):
        fit_model(make_method(name), TrainingSet(bags, np.arange(60) % 2), Search(), FitContext(10**7))
    assert not any(part.reads for part in bags.parts)


def test_a_sample_takes_as_many_instances_of_each_large_bag(monkeypatch):
    monkeypatch.setattr(storage, "SAMPLE_BYTES", 8 * 11)
    sample = storage.thinned(Bags.from_list([np.arange(size)[:, None] for size in (2, 8, 40)]))
    assert [bag.ravel().tolist() for bag in sample] == [[0, 1], [1, 3, 5, 7], [5, 15, 25, 35]]
