import re

import numpy as np
import pandas as pd
import pytest

from milrun import Bags, Dataset, load_dataset
from milrun.report.analysis.statistics import mean_interval
from milrun.study.reproduction.claims import judge_claims, write_claims
from milrun.study.reproduction.published import published
from milrun.study.reproduction.rules import HOLDS, NOT_JUDGED, NOT_SHOWN, REFUTED, VACUOUS
from scripts.text_vocabulary import words_by_class
from tests.data.test_catalogue import load_or_skip
from tests.report.runs import around, make_run

NU = ["milud", "pu-skc", "citation-knn", "amilgdm", "ki-svm"]
SHIFT = ["mics", "mi-svm", "miles", "mi-kernel", "migraph", "misssvm", "mi-svm+", "miles+"]


def judged(words, experiment, run):
    return next(item for item in judge_claims({experiment: run}) if words in item.claim)


def level(methods, **leads):
    return {
        name: around(0.7 + leads.get(name.replace("+", "_plus").replace("-", "_"), 0), n)
        for n, name in enumerate(methods)
    }


def along(method, settings, means, turn=1):
    cells = {("d", *values): {method: around(mean, n * turn)} for n, (values, mean) in enumerate(means.items())}
    return make_run(cells, settings)


def sizes(more_labeled, more_unlabeled):
    means = {(20, 10): 0.6, (20, 160): 0.6 + more_unlabeled, (160, 10): 0.6 + more_labeled}
    return along("milud", ["labeled", "unlabeled"], means)


def bounded(violations, loose=0):
    trials = [{"risk_gap": 0.03 + 9 * (n < violations), "risk_bound": 0.6 if n < loose else 0.3} for n in range(20)]
    return make_run({"d": {"milud": trials}})


# Each builds a run from the size of the claimed effect: 0.1 is clear, 0 is on the line, and -0.1 is the opposite.
CASES = [
    ("wins most", "milud-table2", lambda x: make_run({"d": level(NU, milud=0.1), "e": level(NU, milud=x)})),
    (
        "composite",
        "milud-fig2",
        lambda x: make_run({"d": level(["composite", "statistic", "pool"], pool=-x, statistic=-0.1)}),
    ),
    ("with N", "milud-fig3", lambda x: sizes(x, -x)),
    ("without copies", "milud-growth", lambda x: sizes(x, 0.1)),
    ("with U", "milud-fig3", lambda x: sizes(-x, x)),
    ("from copies", "milud-copies", lambda x: along("milud", ["split"], {("paper",): 0.721 - x, ("disjoint",): 0.7})),
    ("on text", "mics-table1", lambda x: make_run({"d": level(SHIFT, mics=0.1, migraph=0.1 - x)})),
    ("on images", "mics-table2", lambda x: make_run({"d": level(SHIFT, mics=0.1, miles_plus=0.1 - x)})),
    (
        "under shift, by the paper's tests",
        "mics-table1",
        lambda x: make_run({f"d{n}": level(SHIFT, mics=0.1, miles=0.1 - x - x * n) for n in range(200)}),
    ),
    ("weighting", "mics-table1", lambda x: make_run({"d": level(SHIFT, miles_plus=0.021 - x, mi_svm_plus=-0.1)})),
    ("level", "mics-table3", lambda x: make_run({"d": level(SHIFT[:6], mics=x - 0.021)})),
    (
        "ε",
        "mics-fig2",
        lambda x: along("mics", ["epsilon"], {(0.0,): 0.7, (1.0,): 0.7 + max(0, 0.015 + x)}, turn=x >= 0),
    ),
]


@pytest.mark.parametrize(("words", "experiment", "build"), CASES, ids=[case[0] for case in CASES])
def test_each_claim_can_hold_be_not_shown_or_be_refuted_and_ignores_stand_ins(words, experiment, build):
    assert [judged(words, experiment, build(x)).verdict for x in (0.1, 0, -0.1)] == [HOLDS, NOT_SHOWN, REFUTED]
    run = build(0.1)
    for facts in run.info["datasets"].values():
        facts["stand_in"] = "other"
    assert judged(words, experiment, run).verdict == NOT_JUDGED


@pytest.mark.parametrize(
    ("words", "table"),
    [
        ("wins most", "milud-table2"),
        ("on text", "mics-table1"),
        ("under shift, by the paper's tests", "mics-table1"),
        ("weighting", "mics-table1"),
        ("level", "mics-table3"),
    ],
)
def test_the_papers_own_figures_pass_the_rules(words, table):
    settings, cells = ["negative_prior"] * table.startswith("milud"), {}
    for n, row in enumerate(published(table).to_dict("records")):
        place = (row["dataset"], *(row[name] for name in settings))
        cells.setdefault(place, {})[row["method"]] = around(row["mean"], n)
    claim = judged(words, table, make_run(cells, settings, trials=30))
    assert (claim.verdict, claim.partial) == (HOLDS, False)


def test_the_papers_tests_find_a_difference_without_shift_only_if_the_ranks_differ():
    def verdict(step):
        ranked = {
            f"d{n}": {m: around(0.9 - 0.01 * ((k + step * n) % 6)) for k, m in enumerate(SHIFT[:6])} for n in range(6)
        }
        return judged("without shift, by the paper's tests", "mics-table3", make_run(ranked)).verdict

    assert (verdict(1), verdict(0)) == (HOLDS, REFUTED)


def test_a_bound_that_promises_nothing_is_vacuous():
    verdicts = [
        judged("Theorem", "milud-table2", bounded(*case)).verdict for case in ((0, 10), (0, 11), (2, 20), (5, 20))
    ]
    assert verdicts == [HOLDS, VACUOUS, NOT_SHOWN, REFUTED]


@pytest.mark.parametrize(("words", "experiment", "build"), [CASES[1], CASES[2]], ids=["methods", "settings"])
def test_an_interval_widens_with_the_data_that_trials_share(words, experiment, build):
    run, halves = build(0.1), []
    for ratio in (0.0, 4.0):
        run.trials["test_ratio"] = ratio
        halves.append(float(re.search(r"± ([\d.]+\d)", judged(words, experiment, run).evidence)[1]))
    assert halves[1] / halves[0] == pytest.approx((1 + 6 * 4) ** 0.5, rel=0.05)  # six trials


def test_thin_runs_are_not_judged():
    assert {claim.verdict for claim in judge_claims({})} == {NOT_JUDGED}
    for run, reason in [
        (make_run({"d": {name: [0.7] for name in NU}}), "two finished trials"),
        (make_run({"d": level(NU[:-1])}), "no accuracy for KI-SVM"),
        (make_run({"d": level(NU)}, selections={"milud": "oracle"}), "saw the test labels"),
    ]:
        claim = judged("wins most", "milud-table2", run)
        assert claim.verdict == NOT_JUDGED and reason in claim.evidence


def test_files_and_terminal_give_evidence_and_say_when_the_run_is_partial(tmp_path):
    claims = judge_claims({"milud-table2": bounded(0)})
    write_claims(claims, tmp_path)
    row = pd.read_csv(tmp_path / "claims.csv").set_index("claim").loc["Theorem 1's bound holds"]
    assert row["partial"] and "10 times" in row["evidence"] and "20 of 30 trials" in row["evidence"]
    assert "| holds (partial run) |" in (tmp_path / "claims.md").read_text(encoding="utf-8")


def vocabulary_claim(gains, blind=0.5, **options):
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
    assert vocabulary_claim(gains).verdict == verdict


def test_stand_ins_and_oracles_decide_nothing():
    gains = [0.1, 0.11, 0.09]
    assert vocabulary_claim(gains, stand_ins={"t0_leaky": "t0"}).verdict == NOT_JUDGED
    assert (
        "MICS" in vocabulary_claim(gains).evidence
        and "MICS" not in vocabulary_claim(gains, selections={"mics": "oracle"}).evidence
    )


def test_the_interval_is_students():
    assert str(mean_interval([np.array([0.1, 0.2, 0.3])])) == f"+0.200 ± {4.3027 * 0.1 / 3**0.5:.3f}"


def test_words_by_class():
    bags = Bags.from_list([[[1, 0, 0, 1, 0], [0, 2, 0, 0, 0]], [[0, 0, 3, 1, 0]]])
    found = words_by_class(Dataset(bags, np.array([1, 0]), ["a", "b"]))
    assert found == {"positive_only": 2, "negative_only": 1, "both": 1, "neither": 1}


@pytest.mark.parametrize("name", ["sci.med", "sci.med_leaky"])
def test_a_leaky_vocabulary_has_no_word_of_the_negative_bags_alone(name):
    found = words_by_class(load_or_skip(name))
    assert found["positive_only"] > 60 and found["negative_only"] == found["neither"] == 0
    assert words_by_class(load_dataset("sci.med_control"))["negative_only"] > 0
