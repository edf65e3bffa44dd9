import numpy as np
import pytest

from milrun.report.analysis.scores import reported
from milrun.report.document.markup import markdown_report, to_markdown
from milrun.report.output import Results
from milrun.report.tables.means import score_table
from tests.report.runs import around, make_run, on_terminal, table_of, texts


def bold(run):
    return [entry.bold for entry in table_of(run).rows[0].entries]


def marks(run):
    return "".join("*" if entry.bold else "~" if entry.tied else "." for entry in table_of(run).rows[0].entries)


def test_only_the_best_is_bold_and_ties_depend_on_the_test():
    cells = {"d": {"a": around(0.8), "b": around(0.799, 1), "c": around(0.78, 2), "d": around(0.5, 3)}}
    assert marks(make_run(cells)) == "*~.."
    assert marks(make_run(cells, test="corrected")) == "*~~."
    assert texts(make_run(cells, reference="c"))["win/tie/loss of c"] == ["0/0/1", "0/0/1", "–", "1/0/0"]
    assert texts(make_run(cells, reference="absent"))["win/tie/loss of a"] == ["–", "0/1/0", "1/0/0", "1/0/0"]


@pytest.mark.parametrize(("metric", "expected"), [("prior_error", [False, True]), ("p_value", [False, False])])
def test_bold_follows_the_metrics_direction(metric, expected):
    methods = {name: [{metric: value} for value in around(mean)] for name, mean in (("a", 0.3), ("b", 0.1))}
    assert bold(make_run({"d": methods}, metrics=metric)) == expected


@pytest.mark.parametrize(
    ("methods", "expected"),
    [
        ({"a": around(0.8)}, "."),
        ({"a": [0.9], "b": [0.89]}, "*."),  # no test, so no tie
        ({"a": around(0.8), "b": around(0.8002, 1)}, "**"),  # they are printed alike
        ({"a": around(0.8), "b": around(0.5, 1), "c": [0.9, *["failed: x"] * 5]}, "*.."),
    ],
)
def test_marks_in_thin_or_level_rows(methods, expected):
    assert marks(make_run({"d": methods})) == expected


def test_a_pair_has_one_verdict_whichever_method_it_is_seen_from():
    # Among the differences from b its p would be doubled; among the reference's it is tripled.
    lead = np.array([0.012, 0.014, 0.01, 0.03, 0.001, 0.009])
    noisy = np.array([0.1, -0.1, 0.1, -0.1, 0.1, -0.1])
    base = np.full(6, 0.7)
    for far, verdict in ((base + noisy, 0), (base - 0.3 + noisy / 9, -1)):
        methods = {"a": list(base), "b": list(base + lead), "c": list(far), "e": list(far - 0.001)}
        scores = reported(make_run({"d": methods}))[0]
        [cell] = scores.cells
        assert scores.verdict(cell, "a", "b") == -scores.verdict(cell, "b", "a") == verdict
        assert ("a" in scores.best_and_tied(cell)[1]) == (verdict == 0)


def test_an_oracle_is_marked_and_competes_only_with_oracles():
    cells = {name: {"peek": around(0.9), "a": around(0.7, 1), "b": around(0.6, 2)} for name in "de"}
    run = make_run(cells, selections={"peek": "oracle"}, reference="peek")
    assert bold(run) == [False, True, False]
    assert texts(run)["mean rank"] == ["–", "1.00", "2.00"]
    for shown in (to_markdown(table_of(run)), on_terminal(run)):
        assert "peek‡" in shown and "‡ Oracle" in shown
    assert bold(make_run(cells, selections=dict.fromkeys(["peek", "a", "b"], "oracle"))) == [True, False, False]


def test_holes_are_named_and_favour_no_method():
    run = make_run(
        {
            "easy": {"a": [0.9, 0.9], "b": ["failed: x", "pending"], "c": ["failed: x"] * 2},
            "hard": {"a": [0.5, 0.7], "b": [0.4, "failed: x"], "c": ["failed: x"] * 2},
            "gone": dict.fromkeys("abc", ("unavailable: x",) * 2),
        }
    )
    shown = texts(run)
    assert shown["easy"] == ["0.900 ± 0.000", "failed, pending", "failed"]
    assert shown["hard"][1] == "0.400 (1 of 2; failed)"
    assert shown["gone"] == ["unavailable"] * 3
    assert shown["mean (1 of 3 rows)"] == ["0.500", "0.400", "–"]


def test_mean_rows():
    cells = {
        (name, split, prior): {"a": [base + step + prior]}
        for name, base in (("d", 0.1), ("e", 0.3))
        for split, step in (("paper", 0.2), ("disjoint", 0))
        for prior in (0.1, 0.3)
    }
    run = make_run(cells, ["split", "prior"], {"e": "x"}, groups={"last": ["e", "absent"], "empty": ["absent"]})
    assert {label: row for label, row in texts(run).items() if label.startswith("mean")} == {
        "mean†": ["0.500"],
        "mean, no stand-ins": ["0.400"],
        "mean, last†": ["0.600"],
        "mean, split=paper†": ["0.600"],
        "mean, split=disjoint†": ["0.400"],
    }
    cells = {(name, shift): {"a": [0.2]} for name in "de" for shift in (True, False)} | {("f", "none"): {"a": [0.9]}}
    assert list(texts(make_run(cells, ["shift"])))[5:] == ["mean", "mean, shift=true", "mean, shift=false"]


def test_a_run_without_the_configs_metric_shows_what_it_has():
    assert texts(make_run({"d": {"a": [{"proxy_accuracy": 0.6}]}}))["d"] == ["0.600"]


def test_notes_on_given_splits():
    def table(count):
        trials = [{"accuracy": 0.7, "validation_bags": 9}] * count
        return table_of(make_run({"d": {"a": trials}}, protocol={"kind": "given-splits"}))

    assert table(1).subtitle == "One test set, so there is no standard deviation."
    assert table(3).subtitle == "Mean ± standard deviation over 3 given splits."
    assert table(3).notes == ["Selection: cv (on each given split's validation bags)."]


def test_the_spread_is_over_repeats_and_a_method_with_fewer_is_marked_and_paired_on_its_own():
    folds = {"kind": "cross-validation", "folds": 2}
    methods = {"a": [0.5, 0.7, 0.8, 0.8], "slow": [0.4, 0.5]}
    run = make_run({"d": methods, "e": methods}, protocol=folds)
    table, [scores] = table_of(run), reported(run)
    assert table.columns == ["a", "slow§"]
    assert texts(run)["d"] == ["0.700 ± 0.141", "0.450"] and texts(run)["mean"] == ["0.700", "0.450"]
    assert scores.against(scores.cells[0], "a")["slow"].interval.value == pytest.approx(-0.15)
    assert "over 2 repeats of 2-fold" in table.subtitle and "1 repeat of 2-fold" in " ".join(table.notes)
    once = make_run({"d": {"a": [0.5, 0.7]}}, protocol=folds)
    assert texts(once)["d"] == ["0.600 ± 0.141"] and "the 2 folds of one" in table_of(once).subtitle


@pytest.mark.parametrize(
    ("protocol", "shown"),
    [
        ({"kind": "holdout"}, True),
        ({"kind": "holdout", "test_as_target": False}, False),
        ({"kind": "negative-unlabeled"}, False),
    ],
)
def test_a_table_says_who_saw_the_test_bags_features(protocol, shown):
    notes = table_of(make_run({"d": {"mics": [0.5], "miles": [0.5]}}, protocol=protocol)).notes
    assert ("The test bags' features, without their labels, were shown to MICS." in notes) == shown


def test_single_splits_without_predictions_promise_no_intervals():
    report = Results(make_run({name: {"a": [0.5], "b": [0.6]} for name in "de"})).report()
    assert "In brackets" not in markdown_report(report) and "has no interval" in markdown_report(report)


def test_only_shares_become_percentages_and_a_number_keeps_its_figures():
    trials = {"d": {"a": [{"accuracy": 0.81234, "rmse": 0.000012345, "rmse_of_mean": 0.00002}]}}
    accuracy, rmse = map(score_table, reported(make_run(trials, metrics=["accuracy", "rmse"], percent=True)))
    assert (accuracy.title, accuracy.rows[0].entries[0].text) == ("study: Accuracy (%)", "81.2")
    assert dict(zip(rmse.columns, rmse.rows[0].entries, strict=True))["predicting the mean"].text == "0.00002000"
    assert texts(make_run(trials, digits=2))["d"] == ["0.81"]
