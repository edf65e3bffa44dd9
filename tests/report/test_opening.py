import html

import pytest

from milrun.evaluation.protocols.registry import PROTOCOLS
from milrun.report.analysis.scores import reported
from milrun.report.document.text import latex, markdown
from milrun.report.opening import opening
from milrun.report.output import write_report
from milrun.reproduction.published import published_for
from tests.report.runs import around, make_run, on_terminal

CLEAR = {"pu-skc": around(0.6), "milud": around(0.8, 1)}
CLOSE = {"pu-skc": around(0.798), "milud": around(0.8, 1)}


def paragraphs(run):
    return opening(reported(run, published_for(run))[0])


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
    said = [
        *paragraphs(run),
        "Before you quote a figure, read the cautions below: the checks of the data gave a warning.",
    ]
    assert md.startswith("\n\n".join(map(markdown, said)))
    assert tex.splitlines()[1:4] == [f"% {latex(text)}" for text in said]
    assert " ".join(on_terminal(run).split()).startswith(" ".join(said))
    assert all(text in html.unescape(page.partition("<nav>")[0]) for text in [*said[:2], "A leak."])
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
    assert "by MILUD;" in found and found.endswith("This leaves out MICS‡, tuned on the test labels.")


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
    run = make_run({"musk1": {"mi-svm": around(0.874), "miles": around(0.6, 1)}}, published="mics-table3")
    assert paragraphs(run)[1].endswith("Against the published figures: 1 matching, 0 higher and 1 lower.")


@pytest.mark.parametrize(
    ("both", "expected"),
    [(0.8, "The instances add to"), (0.701, "It is not shown that the instances add"), (0.6, "The instances make")],
)
def test_with_covariates_it_says_first_whether_the_instances_add_anything(both, expected):
    run = make_run({"d": {"covariates": around(0.7), "alone": around(0.9, 1), "both": around(both, 2)}})
    run.info["methods"]["alone"]["covariates"] = False
    found = paragraphs(run)[1]
    assert found.startswith(expected) and f'"both" changes the accuracy by {both - 0.7:+.3f} (95% interval' in found


def test_the_covariates_are_named_and_the_subject_is_the_first_method_that_has_both():
    methods = {name: around(0.7, turn) for turn, name in enumerate(["covariates", "alone", "both", "other"])}
    run = make_run({"d": methods})
    run.info["methods"]["alone"]["covariates"], run.info["datasets"]["d"]["covariates"] = False, ["age", "stage"]
    assert reported(run)[0].subject == "both" and "The covariates are age and stage." in paragraphs(run)[0]
