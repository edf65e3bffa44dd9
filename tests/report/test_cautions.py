import html
import json

import pytest
from markdown_it import MarkdownIt

from milrun.experiment.store.records import read_records, write_records
from milrun.report.document.text import latex, plain
from milrun.report.output import write_report
from milrun.report.wording.cautions import find_cautions
from tests.report.runs import ODD_NAMES, make_run, on_terminal

FINE = {"accuracy": 0.7, "balanced_accuracy": 0.7, "positive_rate": 0.4}
COLLAPSED = {"accuracy": 0.6, "balanced_accuracy": 0.5, "positive_rate": 0.0}
NU = {"kind": "negative-unlabeled"}


def cautions(run):
    return [item.text for item in find_cautions(run)]


def test_a_collapse_is_named_with_its_worst_dataset():
    run = make_run({"d": {"a": [FINE] * 20, "b": [FINE] * 20}, "e": {"a": [COLLAPSED] * 2 + [FINE] * 18}})
    assert cautions(run) == ["Collapse: a gave every test bag the same label in 2 of 40 trials (2 of 20 on e)."]


@pytest.mark.parametrize(
    ("trials", "flagged"),
    [
        ([COLLAPSED], False),
        ([COLLAPSED] * 2 + [FINE] * 19, False),
        ([COLLAPSED | {"positive_rate": 1.0}] * 2, True),
        ([{"accuracy": 1.0, "positive_rate": 1.0}] * 9, False),  # its test bags are all positive
        ([{"proxy_accuracy": 0.5, "unlabeled_positive_rate": 1.0}] * 2, True),
        ([{"proxy_accuracy": 0.9, "unlabeled_positive_rate": 1.0}] * 2, False),
        (["failed: x"] * 2, False),
    ],
)
def test_what_counts_as_a_collapse(trials, flagged):
    assert bool(cautions(make_run({"d": {"a": trials}}))) == flagged


@pytest.mark.parametrize(
    ("grid", "chosen", "expected"),
    [
        ([10, 100, 1], [100] * 8 + [10] * 2, "its largest C (100) in 80%"),
        ([10, 100, 1], [1] * 5, "its smallest C (1) in 100%"),
        ([None, 0.5, 0.1, 1.0], [0.1] * 9, "its smallest C (0.1) in 100%"),
        ([10, 100, 1], [10] * 9, None),
        ([10, 100, 1], [100], None),
        ([10, 100, 1], [100, 100, 1, 1], None),
        ([10, 100, 1], [100] * 490 + [10] * 510, None),
        ([1, 10], [10] * 50, None),
        (["a", "b", "c"], ["c"] * 50, None),
        ([0.0, 1.0, 2.0], [0.0] * 50, None),
        ([1, 2, 3], [1] * 50, None),
    ],
)
def test_grid_edges(grid, chosen, expected):
    run = make_run({"d": {"a": [FINE | {"params": json.dumps({"C": value})} for value in chosen]}})
    run.info["methods"]["a"]["grid"] = {"C": grid}
    assert cautions(run) == [f"Grid edge: a chose {expected} of trials."] * bool(expected)


@pytest.mark.parametrize(
    ("protocol", "trial", "expected"),
    [
        (NU, FINE, "can be in both"),
        ({"kind": "positive-unlabeled", "split": "paper"}, FINE, "can be in both"),
        (NU, FINE | {"copied_share": 0.25}, "25% of the test bags"),
        ({"kind": "holdout"}, FINE | {"copied_share": 0.001}, "under 1% of the test bags"),
        (NU, FINE | {"copied_share": 0}, None),
        (NU | {"split": "disjoint"}, FINE, None),
        (NU, {"prior_estimate": 0.5}, None),
    ],
)
def test_copies_are_measured_or_known_from_the_protocol(protocol, trial, expected):
    found = cautions(make_run({"d": {"a": [trial]}}, protocol=protocol))
    assert [expected in text for text in found] == [True] * bool(expected)
    assert all(("split: disjoint" in text) == (protocol["kind"] != "holdout") for text in found)


def test_copies_under_a_swept_split_name_their_datasets():
    cells = {("d", "paper"): {"a": [FINE]}, ("e", "disjoint"): {"a": [FINE]}}
    (found,) = cautions(make_run(cells, ["split"], protocol=NU | {"split": ["disjoint", "paper"]}))
    assert "training and test on d, which" in found


def test_leak_findings_reach_every_output_as_text(tmp_path):
    run = make_run({name: {"a": [FINE | {"copied_share": 0.5}]} for name in "de"}, metrics=["accuracy", "auc"])
    for facts in run.info["datasets"].values():
        facts.update(warnings=[" ".join(ODD_NAMES)], notices=["Left out <i>row</i>."])
    write_records(run, tmp_path)
    write_report(read_records(tmp_path), tmp_path)
    warning, copies = cautions(run)
    assert warning == f"Warning: d, e: {' '.join(ODD_NAMES)}"
    md, tex, page = ((tmp_path / name).read_text(encoding="utf-8") for name in ("table.md", "table.tex", "report.html"))
    inlines = [[(part.type, part.content) for part in token.children or []] for token in MarkdownIt().parse(md)]
    top, shown = page.partition("<nav>")[0], on_terminal(run)
    for text in (warning, copies):
        assert inlines.count([("text", plain(text))]) == tex.count(latex(text)) == 2
        assert plain(text) in html.unescape(top)
        assert " ".join(shown.split()).count(plain(text)) == 1
    assert "d, e: Left out &lt;i&gt;row" in top and "<b id=injected" not in page and "\x1b" not in shown


def test_a_collapse_among_many_classes():
    trial = {"accuracy": 0.4, "balanced_accuracy": 1 / 3}
    methods = {name: [trial | {"commonest_label_rate": rate}] * 2 for name, rate in (("a", 1), ("b", 0.9))}
    assert cautions(make_run({"d": methods})) == ["Collapse: a gave every test bag the same label in 2 of 2 trials."]


def test_the_text_sets_whose_vocabulary_leaks_are_named():
    names = ["alt.atheism", "sci.med_leaky", "sci.med_blind", "sci.med_control", "musk1"]
    [found] = cautions(make_run({name: {"a": [FINE]} for name in names}))
    assert found.startswith("Warning: the vocabulary of alt.atheism and sci.med_leaky leaks")
