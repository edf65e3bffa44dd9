"""The notes under a table or a figure, which say how its figures came about."""

import numpy as np

from milrun.core.outcomes.several import Several
from milrun.evaluation.intervals import BIASED
from milrun.experiment.store.records import EXTERNAL_TEST, OK
from milrun.methods.registry import METHOD_INFO, SHIFT
from milrun.report.analysis.cells import BIASED_IN_FOLDS, Cell
from milrun.report.analysis.scores import Scores, is_oracle
from milrun.report.document.text import FEWER, ORACLE_NOTE, STAND_IN_NOTE, counted, listed
from milrun.report.wording.design import target_notes
from milrun.report.wording.names import method_names, metric_name

_SELECTIONS = {
    "cv": "cross-validation on the training bags",
    "iwcv": "importance-weighted cross-validation",
    "oracle": "chosen on the test labels",
    "none": "no grid search",
}
_WITH_MANY_CLASSES = dict.fromkeys(
    ("auc", "f1", "average_precision", "sensitivity", "specificity", "instance_auc"),
    "the mean over the classes, each against the rest",
) | {"brier": "summed over the classes, so it runs from 0 to 2", "calibration_error": "of the likeliest class"}
# With both classes labelled, these hand the test bags to a method as its target sample, unless told not to.
_SHOWING_TEST_BAGS = (
    *("cross-validation", "holdout", "given-splits"),
    *("biased-sampling", "category-shift", "group-shift", "planted-witness"),
)


def _resampled(scores: Scores) -> str:
    """What was resampled, if the intervals come from the bootstrap."""
    if not (cells := [cell for cell in scores.cells if cell.draws]):
        return ""
    return "groups" if any("groups" in cell.counts for cell in cells) else "bags"


def name_of_test(scores: Scores) -> str:
    """The test between two methods within a cell."""
    name = "corrected resampled t-test" if scores.spec.test == "corrected" else "paired t-test"
    if units := _resampled(scores):
        bootstrap = f"paired bootstrap of {units}"
        name = bootstrap if all(cell.trials == 1 for cell in scores.cells) else f"{name} or {bootstrap}"
    return f"{name} with Holm's correction" if len(scores.rivals) > 2 else name


def _trials(cell: Cell, count: int) -> str:
    if cell.folds > 1:
        return f"{counted(count // cell.folds, 'repeat')} of {cell.folds}-fold cross-validation"
    return counted(count, "given split" if cell.protocol["kind"] == "given-splits" else "trial")


def _spread_over(cell: Cell) -> str:
    return (
        f"the {cell.folds} folds of one cross-validation"
        if cell.trials == cell.folds > 1
        else _trials(cell, cell.trials)
    )


def spread_note(scores: Scores) -> str:
    """What the means and standard deviations are taken over."""
    if all(cell.trials == 1 for cell in scores.cells):
        if scores.cells[0].protocol["kind"] == EXTERNAL_TEST:
            return ""
        return "One test set, so there is no standard deviation."
    ways = list(dict.fromkeys(map(_spread_over, scores.cells)))
    return f"Mean ± standard deviation over {listed(ways, 'or', most=4)}."


def has_intervals(scores: Scores) -> bool:
    """Whether any cell has several splits, or else the predictions to resample."""
    return any(cell.trials > 1 or cell.draws for cell in scores.cells)


def interval_note(scores: Scores, of_differences: bool = False) -> str:
    """What the intervals cover."""
    if not has_intervals(scores):
        return "A single split without its predictions has no interval."
    over_splits = "which allow for the bags that the splits share"
    if of_differences and scores.spec.test == "paired":
        over_splits = "which take the splits as independent, and so cover the choice of splits only"
    if not (units := _resampled(scores)):
        return f"In brackets, 95% intervals, {over_splits}."
    resampled = f"cover the choice of test {units}, not that of the training bags"
    if all(cell.trials == 1 for cell in scores.cells):
        return f"In brackets, 95% intervals. They {resampled}."
    return f"In brackets, 95% intervals, {over_splits}. Those of a single split {resampled}."


def no_interval_notes(metrics: list[Scores]) -> list[str]:
    """Which metrics are too biased to have an interval."""
    biased = BIASED if _resampled(metrics[0]) else BIASED + BIASED_IN_FOLDS
    names = [metric_name(scores.metric) for scores in metrics if scores.metric in biased]
    return [f"There is no interval for the {listed(names, 'or')}: bias makes one miss too often."] if names else []


def class_notes(metrics: list[Scores]) -> list[str]:
    """What the metrics mean with several targets or many classes, if that needs saying."""
    outcomes = [metrics[0].run.outcome(name) for name in metrics[0].run.info["datasets"]]
    if any(isinstance(outcome, Several) for outcome in outcomes):
        return [
            "With several targets, a metric is the mean over them. The Hamming loss is over all their labels, and cuts "
            "probabilities at ½, while the other metrics cut scores at 0."
        ]
    meanings: dict[str, list[str]] = {}
    for scores in metrics:
        if scores.metric in _WITH_MANY_CLASSES and any(len(outcome.class_names) > 2 for outcome in outcomes):
            meanings.setdefault(_WITH_MANY_CLASSES[scores.metric], []).append(metric_name(scores.metric))
    return [f"With more than two classes, {listed(names, 'or')} is {text}." for text, names in meanings.items()]


def fewer_trials(scores: Scores) -> dict[str, str]:
    """The methods that were given fewer trials than the others, with how many in words."""
    short = [(name, cell) for cell in scores.cells for name in scores.methods if 0 < cell.planned(name) < cell.trials]
    return {name: _trials(cell, cell.planned(name)) for name, cell in short}


def pairing_notes(scores: Scores) -> list[str]:
    """How methods are compared when they lack some trials."""
    notes, fewer = [], fewer_trials(scores)
    if fewer:
        ways = {way: [name for name in fewer if fewer[name] == way] for way in fewer.values()}
        said = "; ".join(f"{way} for {listed(method_names(scores.run, names))}" for way, names in ways.items())
        notes.append(f"{FEWER} Fewer trials: {said}. A test pairs two methods on the splits that both have.")
    holes = (np.isnan(cell.values[name][: cell.planned(name)]) for cell in scores.cells for name in scores.scored)
    if len(scores.cells) > 1 and any(map(np.any, holes)):
        notes.append("Mean rows and ranks leave out the trials in which any method has no result.")
    return notes


def _selection_note(scores: Scores) -> str:
    rules: dict[str, list[str]] = {}
    for name in scores.methods:
        rules.setdefault(scores.run.info["methods"][name]["selection"], []).append(name)
    meanings, trials = dict(_SELECTIONS), scores.run.trials
    if "validation_bags" in trials and (had := trials["validation_bags"][trials["status"] == OK] > 0).any():
        otherwise = "" if had.all() else f" where it has them, or else {meanings['cv']}"
        meanings["cv"] = f"on each given split's validation bags{otherwise}"
    said = []
    for rule, names in rules.items():
        whose = f" for {', '.join(method_names(scores.run, names))}" if len(rules) > 1 else ""
        said.append(f"{rule} ({meanings[rule]}){whose}")
    return f"Selection: {'; '.join(said)}."


def _shows_test_bags(cell: Cell) -> bool:
    options = cell.protocol
    if options["kind"] not in _SHOWING_TEST_BAGS or options.get("test_as_target") == "false":
        return False
    return not cell.counts.get("unlabeled") and options.get("labeled_negatives", "none").lower() == "none"


def _target_sample_notes(scores: Scores) -> list[str]:
    """Which methods were fitted with the test bags' features at hand. A plug-in was, if its `fit` takes them."""
    using = []
    for name in scores.methods:
        facts = scores.run.info["methods"][name]
        key = facts.get("method", "")
        takes_them = SHIFT in METHOD_INFO[key].settings if key in METHOD_INFO else facts.get("unlabeled", ":" in key)
        if takes_them or facts["selection"] == "iwcv":
            using.append(name)
    if not using or not any(map(_shows_test_bags, scores.cells)):
        return []
    return [f"The test bags' features, without their labels, were shown to {listed(method_names(scores.run, using))}."]


def standing_notes(scores: Scores) -> list[str]:
    """What any table of these scores must say: the target, what the methods saw, and what the marks mean."""
    facts, notes = scores.run.info["methods"], target_notes(scores.run)
    if scores.cells[0].protocol["kind"] == EXTERNAL_TEST:
        return [*notes, "Choosing a model by these figures makes its own too high."] if len(facts) > 1 else notes
    notes += [_selection_note(scores), *_target_sample_notes(scores)]
    if stored := [name for name in scores.methods if facts[name].get("stored")]:
        fresh = listed(method_names(scores.run, [name for name in scores.methods if name not in stored])) or "none"
        notes.append(
            f"From the trials that ship with milrun: {listed(method_names(scores.run, stored))}. Run: {fresh}."
        )
    return notes + mark_notes(scores)


def mark_notes(scores: Scores) -> list[str]:
    """What the marks on methods and datasets mean, if there are any."""
    notes = []
    if any(is_oracle(scores.run, name) for name in scores.methods):
        notes.append(ORACLE_NOTE)
    if any(cell.stand_in for cell in scores.cells):
        notes.append(STAND_IN_NOTE)
    return notes
