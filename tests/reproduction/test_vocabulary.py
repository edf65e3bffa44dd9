import numpy as np
import pytest

from milrun import Bags, Dataset, load_dataset
from milrun.reproduction.claim_rules import HOLDS, NOT_SHOWN, REFUTED
from milrun.reproduction.claims import NOT_JUDGED
from milrun.reproduction.vocabulary import shown_gain
from scripts.text_vocabulary import words_by_class
from tests.data.test_catalogue import load_or_skip
from tests.report.runs import make_run
from tests.reproduction.test_claims import judged


def claim(gains, blind=0.5, **options):
    means = {}
    for target, gain in enumerate(gains):
        means |= {f"t{target}_leaky": 0.6 + gain, f"t{target}_control": 0.6, f"t{target}_blind": blind}
    cells = {name: {"auto": [mean] * 3, "mics": [mean - 0.1] * 3} for name, mean in means.items()}
    return judged("vocabulary", "text-vocabulary", make_run(cells, **options))


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([0.03, 0.031, 0.029], HOLDS),
        ([0.02, 0.021, 0.019], NOT_SHOWN),  # certain, but too small to matter
        ([0.3, -0.1, 0.1], NOT_SHOWN),  # large, but the targets disagree
        ([0.0, 0.001, -0.001], REFUTED),  # the blind features are far worse, but differ in more than the vocabulary
        ([-0.1, -0.11, -0.09], REFUTED),
        ([0.1, 0.11], NOT_JUDGED),
    ],
)
def test_the_claim_can_come_out_either_way(gains, verdict):
    assert claim(gains).verdict == verdict


def test_stand_ins_and_oracles_decide_nothing():
    gains = [0.1, 0.11, 0.09]
    assert claim(gains, stand_ins={"t0_leaky": "t0"}).verdict == NOT_JUDGED
    assert "MICS" in claim(gains).evidence and "MICS" not in claim(gains, selections={"mics": "oracle"}).evidence


def test_the_interval_is_students():
    assert shown_gain(np.array([0.1, 0.2, 0.3])) == f"+0.200 ± {4.3027 * 0.1 / 3**0.5:.3f}"


def test_words_by_class():
    bags = Bags.from_list([[[1, 0, 0, 1, 0], [0, 2, 0, 0, 0]], [[0, 0, 3, 1, 0]]])
    found = words_by_class(Dataset(bags, np.array([1, 0]), ["a", "b"]))
    assert found == {"positive_only": 2, "negative_only": 1, "both": 1, "neither": 1}


@pytest.mark.parametrize("name", ["sci.med", "sci.med_leaky"])
def test_a_leaky_vocabulary_has_no_word_of_the_negative_bags_alone(name):
    found = words_by_class(load_or_skip(name))
    assert found["positive_only"] > 60 and found["negative_only"] == found["neither"] == 0
    assert words_by_class(load_dataset("sci.med_control"))["negative_only"] > 0
