"""The sentences that say how a report's figures came about: the data, the splits, the tests and the marks."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from milrun.core.errors import counted
from milrun.core.outcomes.metrics import metric_info
from milrun.evaluation.intervals import BIASED
from milrun.experiment.store.records import EXTERNAL_TEST, OK, Run
from milrun.methods.registry import METHOD_INFO, SHIFT
from milrun.report.analysis.predictions import why_not_resampled
from milrun.report.analysis.scores import Scores, protocol_defaults
from milrun.report.analysis.statistics import BIASED_IN_FOLDS, Cell, Ranking
from milrun.report.document.text import FEWER, ORACLE, STAND_IN, distinct, grouped, listed
from milrun.report.wording.names import cells_by_protocol, count_name, dataset_name, method_names, metric_name

_MOST_NAMES = 5
_SIZES = ("bags", "instances", "features")
_ONE_CLASS = "training on {labeled} %s and {unlabeled} unlabelled bags, and testing on {test_per_class} of each class"
# The names in braces are the protocol's options.
_PROTOCOLS = {
    "cross-validation": "stratified {folds}-fold cross-validation",
    "holdout": "holding out a random {test_share} of the bags for testing",
    "given-splits": "the splits that came with the data",
    "negative-unlabeled": _ONE_CLASS % "negative",
    "positive-unlabeled": _ONE_CLASS % "positive",
    "biased-sampling": "training on half of {stratified}, where a large feature sum has weight {bias}",
    "category-shift": "testing on negatives of {bag_shift}",
    "group-shift": "{shift}",
    "planted-witness": "building {training_bags} training and {test_bags} test bags, with witnesses planted in half",
}
_FLAGS = {  # the words for those options that are true or false
    "bag_shift": {"true": "new categories", "false": "the training categories"},
    "stratified": {"true": "each class", "false": "all the bags"},
    "shift": {"true": "holding out half of the groups", "false": "holding out bags at random"},
}
_KEEPING_GROUPS = set(_PROTOCOLS) - {"given-splits", "category-shift", "group-shift"}
# With both classes labelled, these hand the test bags to a method as its target sample, unless told not to.
_SHOWING_TEST_BAGS = set(_PROTOCOLS) - {"negative-unlabeled", "positive-unlabeled"}
_SELECTIONS = {
    "cv": "cross-validation on the training bags",
    "iwcv": "importance-weighted cross-validation",
    "oracle": "chosen on the test labels",
    "none": "no grid search",
}


def is_external_test(run: Run) -> bool:
    """Whether the run's one trial is that of fitted models on a test set."""
    return bool(run.info["config"]["protocol"][0]["kind"] == EXTERNAL_TEST)


def _span(numbers: Iterable[float], form: str = ",") -> str:
    """As in "10 to 160", or "10" if they are all the same."""
    values = list(numbers)
    return " to ".join(distinct(format(end, form) for end in (min(values), max(values))))


# The data


def _one_dataset(run: Run, name: str) -> str:
    facts, shown = run.info["datasets"][name], dataset_name(run, name)
    if not (counts := facts.get("counts")):
        return f'The dataset is "{shown}".'
    kinds = [f"{count:,} {count_name(kind)}" for kind, count in counts.items() if count and kind not in _SIZES]
    bags = counted(counts["bags"], "bag") + (f" ({', '.join(kinds)})" if kinds else "")
    groups = facts["groups"]["count"] if facts.get("groups") else 0
    if facts.get("patients", 0) > (groups or counts["bags"]):  # as when hospitals are the groups
        bags += f" of {counted(facts['patients'], 'patient')}"
    if is_external_test(run) and groups:
        bags += f" in {counted(groups, 'group')}"
    sizes = f"{counted(counts['instances'], 'instance')} of {counted(counts['features'], 'feature')}"
    return f'The {"test set" if is_external_test(run) else "dataset"} "{shown}" has {bags}, with {sizes}.'


def data_notes(run: Run) -> list[str]:
    """Which datasets there are, how large, and how many are stand-ins."""
    datasets = {name: run.info["datasets"][name] for name in run.trials["dataset"].unique()}
    stand_ins = sum(bool(facts.get("stand_in")) for facts in datasets.values())
    if len(datasets) == 1:
        sentence, which = _one_dataset(run, *datasets), "It stands"
    else:
        bags = [facts["counts"]["bags"] for facts in datasets.values() if "counts" in facts]
        size = f" of {_span(bags)} bags" if bags else ""
        names = listed([dataset_name(run, name) for name in datasets], most=_MOST_NAMES)
        sentence = f"There are {len(datasets)} datasets{size}: {names}."
        which = "Of these, 1 stands" if stand_ins == 1 else f"Of these, {stand_ins} stand"
    return [sentence, f"{which} in for a paper's own data ({STAND_IN})."] if stand_ins else [sentence]


def target_in_words(run: Run, dataset: str) -> str:
    """A dataset's target, by its name and its kind; empty if it has no name."""
    outcome = run.outcome(dataset)
    if outcome.target_names:
        return f"each of {listed(outcome.target_names, most=4)}"
    positive = outcome.positive_class
    kind = outcome.description if positive is None else f"{positive} against {outcome.class_names[0]}"
    return f"{outcome.name} ({kind})" if outcome.name else ""


def target_notes(run: Run) -> Iterator[str]:
    """Sentences that name the targets and the covariates, as far as they have names."""
    targets = distinct(text for name in run.info["datasets"] if (text := target_in_words(run, name)))
    covariates = distinct(name for facts in run.info["datasets"].values() for name in facts.get("covariates", []))
    for role, names in (("target", targets), ("covariate", covariates)):
        if names:
            yield f"The {role}{' is' if len(names) == 1 else 's are'} {listed(names, most=_MOST_NAMES)}."


def outcome_notes(metrics: list[Scores]) -> Iterator[str]:
    """What the metrics mean with several targets or many classes, if that needs saying."""
    outcomes = [metrics[0].run.outcome(name) for name in metrics[0].run.info["datasets"]]
    if any(outcome.target_names for outcome in outcomes):
        yield (
            "With several targets, a metric is the mean over them. The Hamming loss is over all their labels, and cuts "
            "probabilities at ½, while the other metrics cut scores at 0."
        )
    elif any(len(outcome.class_names) > 2 for outcome in outcomes):
        infos = [info for scores in metrics if (info := metric_info(scores.metric)).with_many_classes]
        for meaning, alike in grouped(infos, lambda info: info.with_many_classes).items():
            yield f"With more than two classes, {listed([info.title for info in alike], 'or')} is {meaning}."


# The splits


def _protocol_in_words(kind: str, cells: list[Cell]) -> str:
    """One kind of protocol, with the range of values that its options take."""
    if kind not in _PROTOCOLS:
        return f"the protocol {kind}"
    words = {}
    for option in protocol_defaults(kind):
        values = {cell.protocol[option] for cell in cells}
        if option in _FLAGS:
            words[option] = " or ".join(text for flag, text in _FLAGS[option].items() if flag in values)
        with suppress(ValueError):  # of the others, only the numbers are quoted
            words[option] = _span(map(float, values), ".0%" if option == "test_share" else ",.10g")
    return _PROTOCOLS[kind].format(**words)


def protocol_notes(scores: Scores) -> list[str]:
    """What each kind of protocol does, for a table that has several."""
    kinds = cells_by_protocol(scores)
    notes = [f"{kind}: {_protocol_in_words(kind, cells)}." for kind, cells in kinds.items() if kind in _PROTOCOLS]
    return notes if len(kinds) > 1 else []


def split_notes(scores: Scores) -> Iterator[str]:
    """How the bags were split, how often, and which groups were kept whole."""
    if is_external_test(scores.run):
        return
    kinds, unit, counts = cells_by_protocol(scores), "split", [cell.trials for cell in scores.cells]
    if all(cell.folds > 1 for cell in scores.cells):
        unit, counts = "repeat", [cell.trials // cell.folds for cell in scores.cells]
    splits = (f"1 {unit}" if max(counts) == 1 else f"{_span(counts)} {unit}s") + (" a row" if len(counts) > 1 else "")
    if len(kinds) > 1:
        yield f"The bags are split by {len(kinds)} protocols: {listed(list(kinds))} ({splits})."
    else:
        protocol = _protocol_in_words(next(iter(kinds)), scores.cells)
        yield f"{'Every' if len(scores.methods) > 1 else 'The'} method is measured by {protocol} ({splits})."
    datasets = scores.run.info["datasets"]
    with_groups = {name: facts["groups"] for name, facts in datasets.items() if facts.get("groups")}
    if with_groups and set(kinds) <= _KEEPING_GROUPS:
        columns = listed(distinct(groups["column"] for groups in with_groups.values()))
        where = f" in {listed(list(with_groups), most=_MOST_NAMES)}" if len(with_groups) < len(datasets) else ""
        count = _span(groups["count"] for groups in with_groups.values())
        yield f"Each of the {count} groups ({columns}){where} stays on one side of a split."


def _trials_in_words(cell: Cell, count: int) -> str:
    if cell.folds > 1:
        return f"{counted(count // cell.folds, 'repeat')} of {cell.folds}-fold cross-validation"
    return counted(count, "given split" if cell.protocol["kind"] == "given-splits" else "trial")


def _spread_over(cell: Cell) -> str:
    if cell.trials == cell.folds > 1:
        return f"the {cell.folds} folds of one cross-validation"
    return _trials_in_words(cell, cell.trials)


def spread_note(scores: Scores) -> str:
    """What the means and standard deviations are taken over."""
    if all(cell.trials == 1 for cell in scores.cells):
        return "" if is_external_test(scores.run) else "One test set, so there is no standard deviation."
    return f"Mean ± standard deviation over {listed(distinct(map(_spread_over, scores.cells)), 'or', most=4)}."


def fewer_trials(scores: Scores) -> dict[str, str]:
    """The methods that were given fewer trials than the others, with how many in words."""
    short = [(name, cell) for cell in scores.cells for name in scores.methods if 0 < cell.planned(name) < cell.trials]
    return {name: _trials_in_words(cell, cell.planned(name)) for name, cell in short}


def pairing_notes(scores: Scores) -> Iterator[str]:
    """How methods are compared when they lack some trials."""
    if fewer := fewer_trials(scores):
        by_count = grouped(fewer, fewer.get).items()
        counts = "; ".join(f"{count} for {listed(method_names(scores.run, names))}" for count, names in by_count)
        yield f"{FEWER} Fewer trials: {counts}. A test pairs two methods on the splits that both have."
    planned = (cell.values[name][: cell.planned(name)] for cell in scores.cells for name in scores.scored)
    if len(scores.cells) > 1 and any(np.isnan(values).any() for values in planned):
        yield "Mean rows and ranks leave out the trials in which any method has no result."


# The intervals and tests


def _resampled_units(scores: Scores) -> str:
    """What was resampled, if the intervals come from resamples."""
    if not (cells := [cell for cell in scores.cells if cell.resampled]):
        return ""
    return "groups" if any("groups" in cell.counts for cell in cells) else "bags"


def name_of_test(scores: Scores) -> str:
    """The test between two methods within a cell."""
    name = "corrected t-test" if scores.spec.test == "corrected" else "paired t-test"
    name = f"paired bootstrap of {units}" if (units := _resampled_units(scores)) else name
    return f"{name} with Holm's correction" if len(scores.rivals) > 2 else name


def has_intervals(scores: Scores) -> bool:
    """Whether any cell has several splits, or else the predictions to resample."""
    return any(cell.trials > 1 or cell.resampled for cell in scores.cells)


def interval_note(scores: Scores) -> str:
    """Where the intervals come from, and what they cover."""
    if units := _resampled_units(scores):
        return f"In brackets, 95% intervals for the models that were fitted, from resampling the test {units}."
    if not has_intervals(scores):
        return "A single split without its predictions has no interval."
    if scores.spec.test == "paired":
        return (
            "In brackets, 95% intervals, which take the splits as independent, and so cover the choice of splits only."
        )
    cause = why_not_resampled(scores) or "the first metric is not resampled"
    return f"In brackets, 95% intervals by the corrected t-test on the trials, and not by resampling, since {cause}."


def no_interval_notes(metrics: list[Scores]) -> list[str]:
    """Which metrics have no interval, and why."""
    biased = BIASED + BIASED_IN_FOLDS * any(cell.trials > 1 for cell in metrics[0].cells)
    causes = {}
    for scores in metrics:
        resampled = [cell.resampled for cell in scores.cells if cell.resampled]
        if scores.metric in biased:
            causes[metric_name(scores.metric)] = "bias makes one miss too often"
        elif scores.scored and any(scores.metric not in found.values for found in resampled):
            causes[metric_name(scores.metric)] = "the bags' stored predictions cannot give one"
    by_cause = grouped(causes, causes.get).items()
    return [f"There is no interval for the {listed(names, 'or')}: {cause}." for cause, names in by_cause]


def ranking_notes(scores: Scores, ranking: Ranking) -> Iterator[str]:
    """What the test across datasets is, and what it cannot do."""
    count = ranking.datasets
    yield f"Wilcoxon's signed-rank test over {count} datasets, with Holm's correction for all pairs of methods."
    if count < len(scores.complete_cells):
        yield "A dataset counts once, by the mean of its rows."
    if not ranking.can_decide:
        yield "With so few datasets no difference can be significant: see the tests within each row."


# The methods


def _selection_note(scores: Scores) -> str:
    """How each method's parameters were chosen."""
    run, meanings = scores.run, dict(_SELECTIONS)
    if "validation_bags" in run.trials:
        validated = run.trials["validation_bags"][run.trials["status"] == OK] > 0
        if validated.any():
            otherwise = "" if validated.all() else f" where it has them, or else {meanings['cv']}"
            meanings["cv"] = f"on each given split's validation bags{otherwise}"
    rules, phrases = grouped(scores.methods, lambda name: run.info["methods"][name]["selection"]), []
    for rule, names in rules.items():
        whose = f" for {', '.join(method_names(run, names))}" if len(rules) > 1 else ""
        phrases.append(f"{rule} ({meanings[rule]}){whose}")
    return f"Selection: {'; '.join(phrases)}."


def _shows_test_bags(cell: Cell) -> bool:
    options = cell.protocol
    if options["kind"] not in _SHOWING_TEST_BAGS or options.get("test_as_target") == "false":
        return False
    return not cell.counts.get("unlabeled") and options.get("labeled_negatives", "none").lower() == "none"


def _uses_target_sample(run: Run, method: str) -> bool:
    """A plug-in does, if its `fit` takes unlabelled bags."""
    facts = run.info["methods"][method]
    key = facts.get("method", "")
    takes_them = SHIFT in METHOD_INFO[key].settings if key in METHOD_INFO else facts.get("unlabeled", ":" in key)
    return bool(takes_them or facts["selection"] == "iwcv")


def standing_notes(scores: Scores) -> list[str]:
    """What any table of these scores must say: the target, what the methods saw, and what the marks mean."""
    run, facts, notes = scores.run, scores.run.info["methods"], list(target_notes(scores.run))
    if is_external_test(run):
        return [*notes, "Choosing a model by these figures makes its own too high."] if len(facts) > 1 else notes
    notes.append(_selection_note(scores))
    adapted = [name for name in scores.methods if _uses_target_sample(run, name)]
    if adapted and any(map(_shows_test_bags, scores.cells)):
        names = listed(method_names(run, adapted))
        notes.append(f"The test bags' features, without their labels, were shown to {names}.")
    if stored := [name for name in scores.methods if facts[name].get("stored")]:
        fresh = listed(method_names(run, [name for name in scores.methods if name not in stored])) or "none"
        notes.append(f"From the trials that ship with milrun: {listed(method_names(run, stored))}. Run: {fresh}.")
    return [*notes, *mark_notes(scores)]


def mark_notes(scores: Scores) -> Iterator[str]:
    """What the marks on methods and datasets mean, if there are any."""
    facts = [scores.run.info["methods"][name] for name in scores.methods]
    if any(method["selection"] == "oracle" for method in facts):
        yield f"{ORACLE} Oracle: its parameters were chosen on the test labels, so its scores are optimistic."
    if any(method.get("true_weights") for method in facts):
        yield f"{ORACLE} Oracle: it was given the sampler's true importance weights, which no user has."
    if any(cell.stand_in for cell in scores.cells):
        yield f"{STAND_IN} Stand-in data, not the paper's own: not comparable with a published figure."
