import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from milrun import Bags, InputError
from milrun.core import budget
from milrun.core.storage import Joined, Mapped, Selection, as_bags
from tests.synthetic import witness_bags

PARTS = witness_bags(5, 5)[0]


@given(st.lists(st.integers(0, 19), min_size=1, max_size=12), st.sampled_from([1, 200, 10**6]))
def test_lazy_bags_read_as_a_list_would(positions, block_bytes):
    expected = [[*PARTS, *(2 * part for part in PARTS)][position] for position in positions]
    lazy = Selection(
        Joined(as_bags(PARTS), Mapped(Bags.from_list(PARTS), lambda values: 2 * values)), np.array(positions)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(budget, "BLOCK_BYTES", block_bytes)
        for found in (list(lazy), [bag for block in lazy.blocks() for bag in block], lazy.split(lazy.instances)):
            assert [bag.tolist() for bag in found] == [bag.tolist() for bag in expected]
        np.testing.assert_allclose(lazy.moments(), [lazy.instances.mean(axis=0), lazy.instances.std(axis=0)])


@pytest.mark.parametrize(("given", "kept"), [("f2", "f2"), ("f4", "f4"), ("f8", "f8"), ("i4", "f8"), ("?", "f8")])
def test_bags_keep_their_precision(given, kept):
    bags = Bags.from_list([np.ones((3, 2), given)] * 2)
    assert {bags.dtype, bags[[1]].dtype, bags.join(bags).dtype, as_bags(list(bags))[:1].instances.dtype} == {
        np.dtype(kept)
    }


def test_a_mean_in_half_precision_does_not_overflow():
    assert Bags.from_list([np.full((100, 1), 1000, np.float16)]).means().tolist() == [[1000]]


@pytest.mark.parametrize("check", [as_bags, Bags.from_list])
def test_a_bad_value_is_placed_in_any_block(check, monkeypatch):
    monkeypatch.setattr(budget, "BLOCK_BYTES", 64)
    with pytest.raises(InputError, match="bag 6, instance 1, feature 0 is inf"):
        check([np.ones((2, 2), np.float16)] * 6 + [np.array([[1, 1], [np.inf, 1]], np.float16)])
