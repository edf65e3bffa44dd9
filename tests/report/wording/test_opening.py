import html
import json

import pytest
from markdown_it import MarkdownIt

from milrun.evaluation.protocols.registry import PROTOCOLS
from milrun.experiment.store.records import read_records, write_records
from milrun.report.analysis.scores import reported
from milrun.report.analysis.whole import Analysis
from milrun.report.document.text import latex, markdown, printable
from milrun.report.output import write_report
from milrun.report.wording.opening import find_cautions, opening
from milrun.study.reproduction.published import published_for
from tests.report.runs import ODD_NAMES, TEN_FOLDS, around, make_run, on_terminal

CLEAR = {"pu-skc": around(0.6), "milud": around(0.8, 1)}
CLOSE = {"pu-skc": around(0.798), "milud": around(0.8, 1)}


def paragraphs(run):
    return opening(Analysis(run, published_for(run)))


def test_every_output_opens_with_the_data_the_splits_the_best_and_the_warnings(tmp_path):
    run = make_run({"my_bags": CLOSE | {"ki-svm": around(0.5, 2)}}, protocol={"kind": "cross-validation", "folds": 3})
    counts = {"bags": 80, "positive": 30, "negative": 50, "unlabeled": 0, "features": 5, "instances": 1200}
    run.info["datasets"]["my_bags"].update(counts=counts, groups={"count": 9, "column": "site"}, warnings=["A leak."])
    assert paragraphs(run) == [
        'The dataset "my_bags" has 80 bags (30 positive, 50 negative), with 1,200 instances of 5 features. Every '
        "method is measured by stratified 3-fold cross-validation (2 repeats). Each of the 9 groups (site) stays on "
        "one side of a split.",
        "The best mean accuracy is 0.800 (95% interval 0.664 to 0.890), by MILUD; next is PU-SKC with 0.798. The "
        "lead of MILUD is significant over KI-SVM, but not over PU-SKC (paired t-test with "
        "Holm's correction, 95%).",
    ]
    write_report(run, tmp_path)
    md, tex, page = ((tmp_path / name).read_text(encoding="utf-8") for name in ("table.md", "table.tex", "report.html"))
    expected = [
        *paragraphs(run),
        "Before you quote a figure, read the cautions below: the checks of the data gave a warning.",
    ]
    assert md.startswith("\n\n".join(map(markdown, expected)))
    assert tex.splitlines()[1:4] == [f"% {latex(text)}" for text in [*expected[:2], "Warning: my_bags: A leak."]]
    shown = " ".join(on_terminal(run).split())
    assert shown.startswith(expected[0]) and shown.endswith(" ".join(expected[1:]).replace("below", "in the report"))
    assert all(text in html.unescape(page.partition("<nav>")[0]) for text in [*expected[:2], "A leak."])
    assert not any("pu-skc" in text for text in (md, tex, on_terminal(run)))
    assert ",pu-skc," in (tmp_path / "summary.csv").read_text()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([CLEAR], "The lead of MILUD is significant (paired"),
        ([CLOSE], "The lead of MILUD is not significant (paired"),
        ([{"pu-skc": [0.1], "milud": [0.9]}], "too few splits to test"),
        ([{"pu-skc": around(0.7), "milud": around(0.7, 1)}], "), by PU-SKC and MILUD."),
        ([CLEAR, CLOSE], "significant in 1 of the 2 rows (paired"),
        ([CLEAR, {"pu-skc": around(0.7), "milud": around(0.6, 1)}], "and it is significantly behind in 1"),
        ([CLOSE] * 6, "The lead of MILUD is significant (Wilcoxon's test over the 6 datasets"),
        # The best mean, from one row, does not beat a method that is ahead in all the others.
        ([CLEAR] * 5, "significant in 5 of the 5 rows (paired t-test, 95%); 5 datasets are too few for a test"),
        ([CLEAR] + [{"pu-skc": [0.701], "milud": [0.7]}] * 11, "The lead of MILUD is not significant (Wil"),
        ([{"milud": [0.5, "failed: x"]}], "0.500 for MILUD. The run is incomplete: there is no result for 1 of 2"),
        ([{"a": [0.5, "pending"], "b": ["pending", 0.5]}], "no finished trial in common"),
        ([{"a": ["failed: x"]}], "no result for 1 of 1 trial."),
        ([{"no trees": [0.9], "auto": [0.5]}], 'by "no trees"; next is auto'),
    ],
)
def test_what_is_said_of_the_best(rows, expected):
    assert expected in paragraphs(make_run({f"d{n}": row for n, row in enumerate(rows)}))[1]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("brier", "The best (lowest) mean Brier score is 0.600 ("),
        ("positive_rate", "for MILUD; it does not rank them."),
        ("proxy_auc", "is not the true figure"),
    ],
)
def test_the_metric_decides_what_best_means(metric, expected):
    methods = {name: [{metric: value} for value in values] for name, values in CLEAR.items()}
    assert expected in paragraphs(make_run({"d": methods}, metrics=metric))[1]


def test_an_oracle_is_not_called_best():
    found = paragraphs(make_run({"d": CLEAR | {"mics": around(0.9)}}, selections={"mics": "oracle"}))[1]
    assert "by MILUD;" in found and found.endswith("This leaves out MICS‡, which had an oracle's help.")


def test_a_sweep_gives_its_range_its_stand_ins_and_the_limit_of_its_test():
    cells = {(name, size): CLEAR for name in "de" for size in (10, 40, 160)}
    protocol = {"kind": "negative-unlabeled", "unlabeled": [10, 40, 160]}
    done, found = paragraphs(make_run(cells, ["unlabeled"], {"e": "x"}, protocol=protocol))
    assert "d and e†. Of these, 1 stands in" in done and "20 negative and 10 to 160 unlabelled bags" in done
    assert "over 6 rows†" in found and "2 datasets are too few" in found  # although six wins would be significant


@pytest.mark.parametrize("kind", [*PROTOCOLS, "mine:Protocol"])
def test_every_protocol_is_described_and_claims_groups_only_if_it_keeps_them(kind):
    run = make_run({"d": CLEAR}, protocol={"kind": kind})
    run.info["datasets"]["d"]["groups"] = {"count": 9, "column": "site"}
    done = paragraphs(run)[0]
    assert ("the protocol" in done) == (kind not in PROTOCOLS)
    assert ("one side" in done) == (kind not in ("given-splits", "category-shift", "group-shift", "mine:Protocol"))


def test_agreement_with_a_paper_is_counted():
    cells = {"musk1": {"mi-svm": around(0.874), "miles": around(0.6, 1)}}
    run = make_run(cells, protocol=TEN_FOLDS, published="mics-table3")
    assert paragraphs(run)[1].endswith("Against the published figures: 1 matching, 0 higher and 1 lower.")
    run.info["quick"] = True
    assert paragraphs(run)[1].startswith("This is only a quick run.") and "published" not in paragraphs(run)[1]
    other = make_run(cells, protocol=TEN_FOLDS | {"folds": 5}, published="mics-table3")
    assert paragraphs(other)[1].endswith("The published figures are for another protocol, so they are not shown.")


def test_a_method_below_chance_gets_a_caution():
    def aucs(mean):
        return [{"accuracy": 0.6, "auc": value} for value in around(mean)]

    run = make_run({"d": {"ki-svm": aucs(0.47), "milud": aucs(0.5)}, "e": {"ki-svm": aucs(0.9), "milud": aucs(0.7)}})
    assert cautions(run) == ["Below chance: KI-SVM has a mean AUC of 0.470 on d, where guessing has 0.5."]


def test_a_lead_by_the_papers_test_is_also_given_by_the_corrected_one():
    run = make_run({name: {"a": around(0.72), "b": around(0.7, 1)} for name in "de"})
    assert "significant in 2 of the 2 rows (paired t-test" in paragraphs(run)[1]
    assert paragraphs(run)[1].endswith("the bags that splits share, the lead is significant in none.")


@pytest.mark.parametrize(
    ("both", "expected"),
    [(0.8, "The instances add to"), (0.701, "It is not shown that the instances add"), (0.6, "The instances make")],
)
def test_with_covariates_it_says_first_whether_the_instances_add_anything(both, expected):
    run = make_run({"d": {"covariates": around(0.7), "alone": around(0.9, 1), "both": around(both, 2)}})
    run.info["methods"]["alone"]["covariates"] = False
    found = paragraphs(run)[1]
    assert found.startswith(expected) and f"change the covariates' accuracy by {both - 0.7:+.3f} (95% " in found


def test_the_covariates_are_named_and_the_subject_is_the_first_method_that_has_both():
    methods = {name: around(0.7, turn) for turn, name in enumerate(["covariates", "alone", "both", "other"])}
    run = make_run({"d": methods})
    run.info["methods"]["alone"]["covariates"], run.info["datasets"]["d"]["covariates"] = False, ["age", "stage"]
    assert reported(run)[0].featured == "both" and "The covariates are age and stage." in paragraphs(run)[0]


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
        assert inlines.count([("text", printable(text))]) == 2 and tex.count(f"% {latex(text)}") == 1
        assert printable(text) in html.unescape(top)
    assert "gave a warning; test bags have copies in training." in " ".join(shown.split())
    assert "d, e: Left out &lt;i&gt;row" in top and "<b id=injected" not in page and "\x1b" not in shown


def test_a_collapse_among_many_classes():
    trial = {"accuracy": 0.4, "balanced_accuracy": 1 / 3}
    methods = {name: [trial | {"commonest_label_rate": rate}] * 2 for name, rate in (("a", 1), ("b", 0.9))}
    assert cautions(make_run({"d": methods})) == ["Collapse: a gave every test bag the same label in 2 of 2 trials."]


def test_the_text_sets_whose_vocabulary_leaks_are_named():
    names = ["alt.atheism", "sci.med_leaky", "sci.med_blind", "sci.med_control", "musk1"]
    [found] = cautions(make_run({name: {"a": [FINE]} for name in names}))
    assert found.startswith("Warning: the vocabulary of alt.atheism and sci.med_leaky leaks")
