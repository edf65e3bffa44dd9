"""The few sentences that a report opens with: the data, the splits, the best method, and what to beware of."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from milrun.evaluation.intervals import ALPHA
from milrun.experiment.store.records import EXTERNAL_TEST, OK, Run
from milrun.methods.registry import METHOD_INFO
from milrun.report.analysis.cells import shared_means
from milrun.report.analysis.predictions import Part, Screened
from milrun.report.analysis.scores import DESCRIPTIVE, FEW_CELLS, Scores, number_format, stand_in_mark
from milrun.report.document.text import counted, listed
from milrun.report.tables.cohort import by_cell, by_column
from milrun.report.tables.published import comparisons
from milrun.report.wording.design import data_in_words, splits_in_words, target_notes
from milrun.report.wording.names import method_name, metric_name
from milrun.report.wording.notes import name_of_test
from milrun.report.wording.rows import RowNames, in_cell

_ADDING = {
    1: "The instances add to the covariates",
    0: "It is not shown that the instances add to the covariates",
    -1: "The instances make the covariates' predictions worse",
    None: "There are too few splits to test whether the instances add to the covariates",
}
_FEWEST_BAGS_TO_QUOTE = 20  # the extremes of smaller subgroups are mostly noise
_PROXY = "Only one class is labelled, so this scores labelled against unlabelled bags, and is not the true figure."


def opening(scores: Scores, subgroups: Sequence[Part] = (), screened: Sequence[Screened] = ()) -> list[str]:
    """A few paragraphs: what was done, and what was found by the first metric."""
    run = scores.run
    done = [*data_in_words(run), *target_notes(run), *splits_in_words(scores), *run.info.get("left_out", [])]
    found = [*_beyond_covariates(scores), *result_in_words(scores), *_of_the_mean(scores)]
    found += [*_subgroup_range(scores, list(subgroups)), *_against_paper(scores), *_holes(run)]
    return [" ".join(sentences) for sentences in (done, _discoveries(scores, list(screened)), found) if sentences]


def _discoveries(scores: Scores, screened: list[Screened]) -> list[str]:
    """How many of several targets the subject predicts better than chance, and the first of them."""
    if not screened:
        return []
    said, method = [], _named(scores.run, [scores.subject])
    for ranking in by_cell(screened, scores.subject):
        where = in_cell(scores, ranking[0].part.whole).replace(":", " of", 1)
        if all(np.isnan(row.q) for row in ranking):
            said.append(f"There are too few splits to test the {len(ranking)} targets{where} against chance.")
            continue
        found = [row for row in ranking if row.q < ALPHA]
        said.append(
            f"Of the {counted(len(ranking), 'target')}{where}, {method} predicts {len(found) or 'none'} better than "
            f"chance, at a false discovery rate of {ALPHA:.0%}."
        )
        clearest = []
        for row in found[:3]:
            value = number_format(scores.run, row.metric).in_words(row.interval.value)
            clearest.append(f"{row.part.names[0]} ({metric_name(row.metric)} {value})")
        if clearest:
            said.append(f"The clearest {'are' if len(clearest) > 1 else 'is'} {listed(clearest)}.")
        if skipped := scores.run.info["datasets"][ranking[0].part.whole.dataset].get("skipped_targets"):
            said.append(f"Skipped, with too few labels to learn from: {listed(skipped, most=5)}.")
    return said


def _beyond_covariates(scores: Scores) -> list[str]:
    """Whether the instances add anything, where the covariates were run both alone and with them."""
    run, said = scores.run, []
    alone = [name for name in scores.rivals if run.info["methods"][name].get("method") == "covariates"]
    both = [name for name in scores.rivals if name not in alone and run.info["methods"][name].get("covariates", True)]
    if not alone or not both or len(scores.cells) > FEW_CELLS:
        return []
    for cell in scores.cells:
        if (found := scores.against(cell, alone[0]).get(both[0])) is None:
            continue
        verdict = scores.verdict(cell, both[0], alone[0])
        where = f" in {RowNames(scores).title(cell)}" if len(scores.cells) > 1 else ""
        change = scores.show.in_words(*found.interval, signed=True)
        if verdict == 0 and found.p < ALPHA:
            change += ", which is not significant once Holm's correction allows for the other methods"
        said.append(
            f"{_ADDING[verdict]}{where}: against the covariates alone, {_named(run, both[:1])} changes the "
            f"{metric_name(scores.metric)} by {change}."
        )
    return said


def _of_the_mean(scores: Scores) -> list[str]:
    if not (baseline := scores.of_the_mean) or len(scores.cells) > 1 or not baseline.scored:
        return []
    return [f"Predicting the mean gives {scores.show.in_words(baseline.cells[0].estimate(baseline.scored[0]).mean)}."]


def _subgroup_range(scores: Scores, parts: list[Part]) -> list[str]:
    """For one cell, the subject's lowest and highest mean in each column, among the larger subgroups."""
    if len(scores.cells) > 1 or not scores.scored:
        return []
    said, method = [], scores.subject
    for own in by_column(parts):
        large = [part for part in own if part.counts["bags"] >= _FEWEST_BAGS_TO_QUOTE]
        cells = {part.names[1]: part.cells[scores.metric] for part in large if scores.metric in part.cells}
        found = [(cell.measurement(method).interval(), value) for value, cell in cells.items()]
        found = [(interval, value) for interval, value in found if not np.isnan(interval.low)]
        if len(found) > 1:
            ends = [f"{scores.show.in_words(*interval)} in {value}" for interval, value in (min(found), max(found))]
            whose = f"{metric_name(scores.metric)} of {_named(scores.run, [method])}"
            small = [part.names[1] for part in own if part.names[1] not in {value for _, value in found}]
            rest = f", leaving out {listed(small, most=3)} as too small" if small else ""
            said.append(f"By {own[0].names[0]}, the {whose} runs from {ends[0]} to {ends[1]}{rest}.")
    return said


def _holes(run: Run) -> list[str]:
    lacking = int((run.trials["status"] != OK).sum())
    text = f"The run is incomplete: there is no result for {lacking:,} of {counted(len(run.trials), 'trial')}."
    return [text] if lacking else []


def _against_paper(scores: Scores) -> list[str]:
    counts = Counter(item.verdict for item in comparisons(scores))
    same, higher, lower = (counts[verdict] for verdict in ("matches", "higher", "lower"))
    text = f"Against the published figures: {same} matching, {higher} higher and {lower} lower."
    return [text] if same + higher + lower else []


def _named(run: Run, methods: Iterable[str], last: str = "and") -> str:
    """The methods in a sentence. A name from a config is quoted, since it can be any words."""
    names = [(method_name(run, key), key in METHOD_INFO) for key in methods]
    return listed([name if known else f'"{name}"' for name, known in names], last)


def result_in_words(scores: Scores) -> list[str]:
    """Which method has the best mean, and whether that is significant."""
    run, cells = scores.run, scores.common
    if not scores.scored:
        return []
    if not cells:
        return ["The methods have no finished trial in common, so none can be called best."]
    metric = metric_name(scores.metric)
    if cells[0].protocol["kind"] != EXTERNAL_TEST:
        metric = f"mean {metric}"
    if len(scores.cells) > 1:
        metric += f" over {counted(len(cells), 'row')}{stand_in_mark(cells)}"
        means = dict(zip(scores.scored, shared_means(cells, scores.scored).mean(axis=0), strict=True))
        shown = {name: scores.show.in_words(mean) for name, mean in means.items()}
    else:
        means = scores.contenders(cells[0])
        shown = {name: scores.show.in_words(*cells[0].measurement(name).interval()) for name in scores.scored}
    if best := scores.leaders(means):
        leader, *others = scores.ranked(means)
        second = f"; next is {_named(run, others[:1])} with {scores.show.in_words(means[others[0]])}"
        lowest = " (lowest)" if scores.sign < 0 else ""
        said = [
            f"The best{lowest} {metric} is {shown[leader]}, by {_named(run, best)}{second if len(best) == 1 else ''}."
        ]
        said.append(_significance(scores, leader, others))
    else:
        figures = listed([f"{text} for {_named(run, [name])}" for name, text in shown.items()])
        unranked = "; it does not rank them" if scores.metric in DESCRIPTIVE and len(shown) > 1 else ""
        said = [f"The {metric} is {figures}{unranked}."]
    if scores.metric.startswith("proxy_"):
        said.append(_PROXY)
    if scores.rivals and (oracles := [name for name in scores.scored if name not in scores.rivals]):
        said.append(f"This leaves out {_named(run, oracles)}, tuned on the test labels.")
    return said


def _significance(scores: Scores, leader: str, others: list[str]) -> str:
    """The verdicts of the tables: across the datasets if they are enough, and else within each row."""
    run, cells, name, test = scores.run, scores.common, _named(scores.run, [leader]), f"{name_of_test(scores)}, 95%"
    if scores.ranking and scores.ranking.can_decide:
        beaten = [other for other in others if scores.ranking.verdict(leader, other) == 1]
        test = f"Wilcoxon's test over the {scores.ranking.datasets} datasets with Holm's correction, 95%"
    elif None in (verdicts := [scores.verdict(cell, others[0], leader) for cell in cells]):
        return "There are too few splits to test whether the lead is significant."
    elif len(cells) > 1:
        behind = f", and it is significantly behind in {verdicts.count(1)}" if 1 in verdicts else ""
        untested = f"; {scores.ranking.datasets} datasets are too few for a test across them" if scores.ranking else ""
        return (
            f"The lead of {name} over {_named(run, others[:1])} is significant in {verdicts.count(-1) or 'none'} of "
            f"the {len(cells)} rows{behind} ({test}){untested}."
        )
    else:
        beaten = [other for other in others if scores.verdict(cells[0], other, leader) == -1]
    won, rest = _named(run, beaten), _named(run, (other for other in others if other not in beaten), "or")
    if won and rest:
        verdict = f"significant over {won}, but not over {rest}"
    elif len(others) > 1:
        verdict = "significant over every other method" if won else "not significant over any other method"
    else:
        verdict = "significant" if won else "not significant"
    return f"The lead of {name} is {verdict} ({test})."
