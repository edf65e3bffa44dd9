"""A run's data and splits, in words."""

from collections.abc import Iterable
from contextlib import suppress

from milrun.core.outcomes.several import Several
from milrun.experiment.store.records import EXTERNAL_TEST, Run
from milrun.report.analysis.cells import Cell
from milrun.report.analysis.scores import Scores, defaults_of
from milrun.report.document.text import STAND_IN, counted, listed
from milrun.report.wording.names import count_name, dataset_name
from milrun.report.wording.rows import cells_by_kind

_MOST_NAMES = 5
_SIZES = ("bags", "instances", "features")
_ONE_CLASS = "training on {labeled} %s and {unlabeled} unlabelled bags, and testing on {test_per_class} of each class"
# The names in braces are the protocol's options.
_SPLITS = {
    "cross-validation": "stratified {folds}-fold cross-validation",
    "holdout": "holding out a random {test_share} of the bags for testing",
    "given-splits": "the splits that came with the data",
    "negative-unlabeled": _ONE_CLASS % "negative",
    "positive-unlabeled": _ONE_CLASS % "positive",
    "biased-sampling": "training on half of the bags, drawn with bias {bias} towards large feature sums",
    "category-shift": "testing on negatives of {category_shift}",
    "group-shift": "{group_shift}",
    "planted-witness": "building {training_bags} training and {test_bags} test bags, with witnesses planted in half",
}
_KEEP_GROUPS = set(_SPLITS) - {"given-splits", "category-shift", "group-shift"}


def _span(numbers: Iterable[float], form: str = ",") -> str:
    values = list(numbers)
    return " to ".join(dict.fromkeys(format(end, form) for end in (min(values), max(values))))


def _one_dataset(run: Run, name: str) -> str:
    facts, shown = run.info["datasets"][name], dataset_name(run, name)
    if not (counts := facts.get("counts")):
        return f'The dataset is "{shown}".'
    kinds = [f"{count:,} {count_name(kind)}" for kind, count in counts.items() if count and kind not in _SIZES]
    labels = f" ({', '.join(kinds)})" if kinds else ""
    sizes = f"{counted(counts['instances'], 'instance')} of {counted(counts['features'], 'feature')}"
    if run.info["config"]["protocol"][0]["kind"] == EXTERNAL_TEST:
        groups = f" in {counted(facts['groups']['count'], 'group')}" if facts.get("groups") else ""
        return f'The test set "{shown}" has {counted(counts["bags"], "bag")}{labels}{groups}, with {sizes}.'
    return f'The dataset "{shown}" has {counted(counts["bags"], "bag")}{labels}, with {sizes}.'


def target_in_words(run: Run, dataset: str) -> str:
    """A dataset's target, by its name and its kind; empty if it has no name."""
    outcome = run.outcome(dataset)
    if isinstance(outcome, Several):
        return f"each of {listed([part.name for part in outcome.parts], most=4)}"
    if not outcome.name:
        return ""
    if outcome.positive_class is None:
        return f"{outcome.name} ({outcome.description})"
    return f"{outcome.name} ({outcome.positive_class} against {outcome.class_names[0]})"


def target_notes(run: Run) -> list[str]:
    """Sentences that name the targets and the covariates, as far as they have names."""
    datasets, notes = run.info["datasets"], []
    targets = [text for name in datasets if (text := target_in_words(run, name))]
    covariates = [name for facts in datasets.values() for name in facts.get("covariates", [])]
    for role, repeated in (("target", targets), ("covariate", covariates)):
        if names := list(dict.fromkeys(repeated)):
            notes.append(f"The {role}{' is' if len(names) == 1 else 's are'} {listed(names, most=_MOST_NAMES)}.")
    return notes


def data_in_words(run: Run) -> list[str]:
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


def _way(kind: str, cells: list[Cell]) -> str:
    """One kind of protocol, with the range of values that its options take."""
    if kind not in _SPLITS:
        return f"the protocol {kind}"
    values = {key: {cell.protocol[key] for cell in cells} for key in defaults_of(kind)}

    def either(key: str, shifted: str, control: str) -> str:
        return " or ".join(text for flag, text in (("true", shifted), ("false", control)) if flag in values[key])

    words = {}
    for key, own in values.items():
        with suppress(ValueError):  # only the numbers are quoted
            words[key] = _span(map(float, own), ".0%" if key == "test_share" else ",.10g")
    if kind == "category-shift":
        words["category_shift"] = either("bag_shift", "new categories", "the training categories")
    if kind == "group-shift":
        words["group_shift"] = either("shift", "holding out half of the groups", "holding out bags at random")
    return _SPLITS[kind].format(**words)


def protocol_notes(scores: Scores) -> list[str]:
    """What each kind of protocol does, for a table that has several."""
    kinds = cells_by_kind(scores)
    ways = [f"{kind}: {_way(kind, cells)}." for kind, cells in kinds.items() if kind in _SPLITS]
    return ways if len(kinds) > 1 else []


def splits_in_words(scores: Scores) -> list[str]:
    """How the bags were split, how often, and which groups were kept whole."""
    kinds, counts = cells_by_kind(scores), [cell.trials for cell in scores.cells]
    if EXTERNAL_TEST in kinds:
        return []
    unit = "split"
    if all(cell.folds > 1 for cell in scores.cells):
        unit, counts = "repeat", [cell.trials // cell.folds for cell in scores.cells]
    splits = f"1 {unit}" if max(counts) == 1 else f"{_span(counts)} {unit}s"
    if len(counts) > 1:
        splits += " a row"
    if len(kinds) > 1:
        sentences = [f"The bags are split by {len(kinds)} protocols: {listed(list(kinds))} ({splits})."]
    else:
        way = _way(next(iter(kinds)), scores.cells)
        sentences = [f"{'Every' if len(scores.methods) > 1 else 'The'} method is measured by {way} ({splits})."]
    datasets = scores.run.info["datasets"]
    grouped = {name: facts["groups"] for name, facts in datasets.items() if facts.get("groups")}
    if grouped and set(kinds) <= _KEEP_GROUPS:
        columns = listed(list(dict.fromkeys(groups["column"] for groups in grouped.values())))
        where = f" in {listed(list(grouped), most=_MOST_NAMES)}" if len(grouped) < len(datasets) else ""
        count = _span(groups["count"] for groups in grouped.values())
        sentences.append(f"Each of the {count} groups ({columns}){where} stays on one side of a split.")
    return sentences
