"""What a report says first: a few paragraphs on what was done and found, and the reasons to doubt its figures."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from milrun.core.errors import counted, quoted
from milrun.core.findings import tells_of_an_action
from milrun.core.outcomes.metrics import METRIC_INFO, metric_info
from milrun.evaluation.intervals import ALPHA
from milrun.experiment.store.records import OK, Run
from milrun.learning.predictions import INSTANCES
from milrun.methods.registry import METHOD_INFO
from milrun.report.analysis.drivers import Explanation
from milrun.report.analysis.predictions import Effects, Subgroups, TargetScreen
from milrun.report.analysis.scores import FEW_CELLS, Scores, number_format
from milrun.report.analysis.statistics import overall_means, rounded
from milrun.report.analysis.whole import Analysis
from milrun.report.document.model import Caution
from milrun.report.document.text import grouped, listed
from milrun.report.wording.names import cell_name, effect_format, method_name, metric_name, stand_in_mark
from milrun.report.wording.notes import data_notes, is_external_test, name_of_test, split_notes, target_notes

_INSTANCES_ADD = {  # by the verdict against the covariates alone
    1: "The instances add to the covariates",
    0: "It is not shown that the instances add to the covariates",
    -1: "The instances make the covariates' predictions worse",
    None: "There are too few splits to test whether the instances add to the covariates",
}
_FEWEST_BAGS_TO_QUOTE = 20  # the extremes of smaller subgroups are mostly noise
_CHANCE = {name: info.chance for name, info in METRIC_INFO.items() if info.chance is not None} | {"proxy_auc": 0.5}
_FEW_GROUPS = 20
_COLLAPSED_SHARE = 0.1  # of a method's trials on one dataset
_EDGE_SHARE = 0.5  # of all a method's trials
_EDGE_ALPHA = 0.01
_COPYING_PROTOCOLS = ("negative-unlabeled", "positive-unlabeled")
_NEWSGROUP = re.compile(r"(alt|comp|misc|rec|sci|soc|talk)\.[a-z.-]+(_leaky)?")  # not `_control` or `_blind`


def opening(analysis: Analysis) -> list[str]:
    """A paragraph on what was done, one on any screen of targets, and one on what was found by the first metric."""
    run, scores = analysis.run, analysis.first
    design = [*data_notes(run), *target_notes(run), *split_notes(scores), *run.info.get("left_out", [])]
    discoveries = [text for screen in analysis.screens if screen.ranking for text in _discoveries(scores, screen)]
    results = ["This is only a quick run."] if run.quick else []
    results += [*_beyond_covariates(scores, analysis.effects), *_best_method(scores)]
    if len(scores.cells) == 1:
        if (baseline := scores.mean_baseline) and baseline.scored:
            mean = baseline.cells[0].estimate(baseline.scored[0]).mean
            results.append(f"Predicting the mean gives {scores.format.in_words(mean)}.")
        results += [text for column in analysis.subgroups for text in _subgroup_range(scores, column)]
    results += [text for own in analysis.explanations[:1] if own.beats_chance for text in _leading_drivers(own)]
    verdicts = Counter(comparison.verdict for comparison in scores.against_published)
    same, higher, lower = verdicts["matches"], verdicts["higher"], verdicts["lower"]
    if same or higher or lower:
        results.append(f"Against the published figures: {same} matching, {higher} higher and {lower} lower.")
    if scores.published_for_another_protocol:
        results.append("The published figures are for another protocol, so they are not shown.")
    if lacking := int((run.trials["status"] != OK).sum()):
        trials = counted(len(run.trials), "trial")
        results.append(f"The run is incomplete: there is no result for {lacking:,} of {trials}.")
    return [" ".join(sentences) for sentences in (design, discoveries, results) if sentences]


def _named(run: Run, methods: Iterable[str], last: str = "and") -> str:
    """The methods in a sentence. A name from a config is quoted, since it can be any words."""
    names = [method_name(run, key) if key in METHOD_INFO else f'"{method_name(run, key)}"' for key in methods]
    return listed(names, last)


def _discoveries(scores: Scores, screen: TargetScreen) -> Iterator[str]:
    """How many of several targets the featured method predicts better than chance, and the first of them."""
    run, ranking, where = scores.run, screen.ranking, cell_name(scores, screen.cell, " of ")
    if all(np.isnan(test.adjusted) for test in ranking.values()):
        yield f"There are too few splits to test the {len(ranking)} targets{where} against chance."
        return
    discovered = [part for part, test in ranking.items() if test.significant]
    yield (
        f"Of the {counted(len(ranking), 'target')}{where}, {_named(run, [scores.featured])} predicts "
        f"{len(discovered) or 'none'} better than chance, at a false discovery rate of {ALPHA:.0%}."
    )
    clearest = []
    for part in discovered[:3]:
        value = number_format(run, part.ranking_metric).in_words(ranking[part].interval.value)
        clearest.append(f"{part.name} ({metric_name(part.ranking_metric)} {value})")
    if clearest:
        yield f"The clearest {'are' if len(clearest) > 1 else 'is'} {listed(clearest)}."
    if skipped := run.info["datasets"][screen.cell.dataset].get("skipped_targets"):
        yield f"Skipped, with too few labels to learn from: {listed(skipped, most=5)}."


def _beyond_covariates(scores: Scores, effects: Sequence[Effects]) -> Iterator[str]:
    """Whether the instances add to the covariates: by their adjusted effect, and by the change in the metric."""
    alone, combined = scores.by_covariates(scores.rivals)
    for cell in scores.cells if len(scores.cells) <= FEW_CELLS else []:
        evidence: list[str] = []
        verdicts: list[int | None] = []
        terms = next((found.terms for found in effects if found.cell is cell), [])
        if len(own := [term for term in terms if term.term == INSTANCES]) == 1 and not np.isnan(own[0].p):
            figure = effect_format(own[0]).in_words(*own[0].interval)
            evidence.append(f"their adjusted {own[0].kind} is {figure} for each standard deviation")
            verdicts.append(int(own[0].interval.low > own[0].neutral))
        if alone and combined and (difference := scores.against(cell, alone[0]).get(combined[0])):
            change = scores.format.in_words(*difference.interval, signed=True)
            evidence.append(f"they change the covariates' {metric_name(scores.metric)} by {change}")
            verdicts.append(scores.verdict(cell, combined[0], alone[0]))
            if verdicts[-1] == 0 and difference.p < ALPHA:
                evidence[-1] += ", which is not significant once Holm's correction allows for the other methods"
        if evidence:
            verdict = next(verdict for verdict in (-1, 1, 0, None) if verdict in verdicts)
            yield f"{_INSTANCES_ADD[verdict]}{cell_name(scores, cell, ' in ')}: {', and '.join(evidence)}."


def _leading_drivers(explanation: Explanation) -> Iterator[str]:
    """Of each kind, the first few that come near the very first."""
    clauses = []
    for kind, drivers in explanation.drivers.groupby("kind"):
        if names := list(drivers["name"][drivers["importance"] > max(0.01, drivers["importance"].max() / 3)]):
            clauses.append(f"on the {kind}{'s' * bool(names[1:])} {quoted(names, 3)}")
    if clauses:
        yield f"The score for {explanation.target} rests most {', and '.join(clauses)}."


def _subgroup_range(scores: Scores, subgroups: Subgroups) -> Iterator[str]:
    """The featured method's lowest and highest mean among the larger subgroups of one column."""
    large = [part for part in subgroups.parts if scores.scored and part.counts["bags"] >= _FEWEST_BAGS_TO_QUOTE]
    intervals = {part.name: cell.interval(scores.featured) for part in large if (cell := part.cells.get(scores.metric))}
    ranked = sorted((interval, name) for name, interval in intervals.items() if not np.isnan(interval.low))
    if len(ranked) > 1:
        low, high = (f"{scores.format.in_words(*interval)} in {name}" for interval, name in (ranked[0], ranked[-1]))
        whose = f"{metric_name(scores.metric)} of {_named(scores.run, [scores.featured])}"
        small = [part.name for part in subgroups.parts if part.name not in {name for _, name in ranked}]
        rest = f", leaving out {listed(small, most=3)} as too small" if small else ""
        yield f"By {subgroups.column}, the {whose} runs from {low} to {high}{rest}."


def _best_method(scores: Scores) -> Iterator[str]:
    """Which method has the best mean, and whether its lead is significant."""
    run, cells = scores.run, scores.complete_cells
    if not cells:
        if scores.scored:
            yield "The methods have no finished trial in common, so none can be called best."
        return
    metric = ("" if is_external_test(run) else "mean ") + metric_name(scores.metric)
    if len(scores.cells) > 1:
        metric += f" over {counted(len(cells), 'row')}{stand_in_mark(cells)}"
        means = overall_means(cells, scores.scored)
        shown = {name: scores.format.in_words(mean) for name, mean in means.items()}
    else:
        means = scores.comparable_means(cells[0])
        shown = {name: scores.format.in_words(*cells[0].interval(name)) for name in scores.scored}
    if best := scores.best(means):
        leader, *others = scores.ranked(means)
        second = f"; next is {_named(run, others[:1])} with {scores.format.in_words(means[others[0]])}"
        lowest = " (lowest)" if scores.sign < 0 else ""
        yield f"The best{lowest} {metric} is {shown[leader]}, by {_named(run, best)}{second if len(best) == 1 else ''}."
        yield _significance(scores, leader, others)
    else:
        figures = listed([f"{text} for {_named(run, [name])}" for name, text in shown.items()])
        unranked = "; it does not rank them" if metric_info(scores.metric).descriptive and len(shown) > 1 else ""
        yield f"The {metric} is {figures}{unranked}."
    if scores.metric.startswith("proxy_"):
        yield "Only one class is labelled, so this scores labelled against unlabelled bags, and is not the true figure."
    if scores.rivals and (oracles := [name for name in scores.scored if name not in scores.rivals]):
        yield f"This leaves out {_named(run, oracles)}, which had an oracle's help."


def _significance(scores: Scores, leader: str, others: list[str]) -> str:
    """The verdicts of the tables: across the datasets if they are enough, and else within each row."""
    run, cells, ranking = scores.run, scores.complete_cells, scores.ranking
    name, test = _named(run, [leader]), f"{name_of_test(scores)}, 95%"
    if ranking and ranking.can_decide:
        beaten = [other for other in others if ranking.verdict(leader, other) == 1]
        test = f"Wilcoxon's test over the {ranking.datasets} datasets with Holm's correction, 95%"
    elif None in (verdicts := [scores.verdict(cell, others[0], leader) for cell in cells]):
        return "There are too few splits to test whether the lead is significant."
    elif len(cells) > 1:
        behind = f", and it is significantly behind in {verdicts.count(1)}" if 1 in verdicts else ""
        untested = f"; {ranking.datasets} datasets are too few for a test across them" if ranking else ""
        sentence = (
            f"The lead of {name} over {_named(run, others[:1])} is significant in {verdicts.count(-1) or 'none'} of "
            f"the {len(cells)} rows{behind} ({test}){untested}."
        )
        if scores.spec.test == "paired" and -1 in verdicts:
            leads = (replace(cell, corrected=True).against(leader, scores.rivals)[others[0]] for cell in cells)
            count = sum(lead.significant and scores.sign * lead.interval.value < 0 for lead in leads)
            sentence += f" Allowing for the bags that splits share, the lead is significant in {count or 'none'}."
        return sentence
    else:
        beaten = [other for other in others if scores.verdict(cells[0], other, leader) == -1]
    unbeaten = [other for other in others if other not in beaten]
    if beaten and unbeaten:
        verdict = f"significant over {_named(run, beaten)}, but not over {_named(run, unbeaten, 'or')}"
    elif len(others) > 1:
        verdict = "significant over every other method" if beaten else "not significant over any other method"
    else:
        verdict = "significant" if beaten else "not significant"
    return f"The lead of {name} is {verdict} ({test})."


# Cautions


def find_cautions(run: Run) -> list[Caution]:
    """What a reader of the tables must be told, gravest first: leaks, failures to learn, and narrow grids."""
    finished = run.trials[run.trials["status"] == OK]
    leaks = [Caution(f"Warning: {text}") for text in _by_dataset(run, "warnings").values()]
    leaks += [*_copies(run, finished), *_leaky_vocabulary(run), *_few_groups(run)]
    failures, collapses, edges = [], [], []
    for method, trials in finished.groupby("method", sort=False):
        name = method_name(run, method)
        if below := _below_chance(trials):
            failures.append(Caution(f"Below chance: {name} has {below}.", "{} scored below chance", name))
        if collapse := _collapse(trials):
            collapses.append(Caution(f"Collapse: {name} {collapse}.", "{} often gave every test bag one label", name))
        if ends := ", and ".join(_grid_edges(trials, run.info["methods"][method].get("grid", {}))):
            edges.append(Caution(f"Grid edge: {name} chose {ends}.", "{} may do better with a wider grid", name))
    return leaks + failures + collapses + edges


def dataset_notices(run: Run) -> tuple[list[str], list[str]]:
    """The notices of reading the datasets: those that tell of something done about a leak, and the others."""
    notices = _by_dataset(run, "notices")
    actions = [notices[text] for text in notices if tells_of_an_action(text)]
    return actions, [text for text in notices.values() if text not in actions]


def _by_dataset(run: Run, kind: str) -> dict[str, str]:
    """For each distinct one of the "warnings" or "notices", its text after the datasets that it is about."""
    pairs = [(name, text) for name, facts in run.info["datasets"].items() for text in facts.get(kind, [])]
    by_text = grouped(pairs, lambda pair: pair[1])
    return {text: f"{', '.join(name for name, _ in by_text[text])}: {text}" for text in by_text}


def _leaky_vocabulary(run: Run) -> Iterator[Caution]:
    """The text sets whose words were chosen with the labels. They are known by name, so that old runs say so too."""
    shipped = [spec for spec in run.info["config"]["datasets"] if not spec.get("path")]
    if leaky := [spec["name"] for spec in shipped if _NEWSGROUP.fullmatch(spec.get("source") or spec["name"])]:
        text = (
            f"Warning: the vocabulary of {listed(leaky, most=3)} leaks: its words favour the positive bags, test bags "
            "included, which flatters the scores. The experiment text-vocabulary measures by how much."
        )
        yield Caution(text, "the vocabulary of the text sets leaks")


def _few_groups(run: Run) -> Iterator[Caution]:
    counts = {key[0]: own.counts.get("groups", own.counts["bags"]) for key, own in run.resamples.items()}
    if few := [f"{count} in {name}" for name, count in counts.items() if count < _FEW_GROUPS]:
        text = f"Few groups: with under {_FEW_GROUPS} groups or bags ({listed(few, most=4)}), intervals are rough."
        yield Caution(text, "the intervals rest on few groups")


def _highest(trials: pd.DataFrame, *metrics: str) -> pd.Series:
    """The highest of these metrics in each trial; NaN where the run recorded none of them."""
    return trials.reindex(columns=list(metrics)).astype(float).max(axis=1)


def _copies(run: Run, trials: pd.DataFrame) -> Iterator[Caution]:
    """Whether test bags had copies in training: as measured or, where that was not recorded, by the protocol."""
    trials = trials[_highest(trials, "accuracy", "proxy_accuracy").notna()]
    # An option that varies is a column. One that does not is the same in every protocol of the config.
    fixed = {"split": "paper"} | run.info["config"]["protocol"][0]
    options = trials.assign(**{name: fixed[name] for name in ("kind", "split") if name not in run.settings})
    copying = options["kind"].isin(_COPYING_PROTOCOLS) & (options["split"] == "paper")
    share = _highest(trials, "copied_share")
    if not (affected := (share > 0) | (share.isna() & copying)).any():
        return
    datasets = trials["dataset"][affected].unique()
    where = f" on {', '.join(datasets)}" if len(datasets) < trials["dataset"].nunique() else ""
    if (measured := share[affected].dropna()).empty:
        text = f"copies of a bag can be in both training and test{where}"
    else:
        amount = f"{measured.mean():.0%}" if measured.mean() >= 0.01 else "under 1%"
        text = f"copies of a bag are in both training and test{where} ({amount} of the test bags, where any are)"
    advice = ' The cause is "split: paper"; "split: disjoint" keeps them apart.' if copying[affected].any() else ""
    yield Caution(f"Warning: {text}, which flatters the scores.{advice}", "test bags have copies in training")


def _below_chance(trials: pd.DataFrame) -> str:
    """A phrase, if a method's mean on any dataset is worse than that of scores that know nothing."""
    for metric in trials.columns.intersection(list(_CHANCE)):
        means = trials[metric].astype(float).groupby(trials["dataset"], sort=False).mean()
        if len(below := means[rounded(means) < _CHANCE[metric]]):
            figures = listed([f"{mean:.3f} on {dataset}" for dataset, mean in below.items()], most=4)
            return f"a mean {metric_name(metric)} of {figures}, where guessing has {_CHANCE[metric]:g}"
    return ""


def _collapse(trials: pd.DataFrame) -> str:
    """A phrase, if a method often gave one label to test bags of two or more kinds."""
    rate = _highest(trials, "positive_rate", "unlabeled_positive_rate", "commonest_label_rate")
    collapsed = rate.isin([0, 1]) & (_highest(trials, "balanced_accuracy", "proxy_accuracy") <= 0.5)
    by_dataset = collapsed.groupby(trials["dataset"], sort=False).agg(["sum", "size", "mean"])
    often = by_dataset[(by_dataset["sum"] > 1) & (by_dataset["mean"] >= _COLLAPSED_SHARE)]
    if often.empty:
        return ""
    worst = often["mean"].idxmax()
    detail = f" ({often['sum'][worst]} of {often['size'][worst]} on {worst})" if len(by_dataset) > 1 else ""
    return f"gave every test bag the same label in {collapsed.sum()} of {len(collapsed)} trials{detail}"


def _grid_edges(trials: pd.DataFrame, grid: dict[str, list[Any]]) -> Iterator[str]:
    """Each end of a numeric grid that was chosen in half of the trials, and more often than chance explains."""
    chosen = [json.loads(text or "{}") for text in trials["params"].tolist()]
    for name, options in grid.items():
        values = sorted({value for value in options if type(value) in (int, float)})
        if len(values) < 3:  # every choice is then an edge
            continue
        ends = {"largest": values[-1]} if _nothing_below(values) else {"smallest": values[0], "largest": values[-1]}
        for end, value in ends.items():
            count = sum(params.get(name) == value for params in chosen)
            often = count >= _EDGE_SHARE * len(chosen)
            if often and stats.binom.sf(count - 1, len(chosen), 1 / len(values)) < _EDGE_ALPHA:
                yield f"its {end} {name} ({value:g}) in {count / len(chosen):.0%} of trials"


def _nothing_below(values: list[float]) -> bool:
    """Whether the grid starts at 0, or counts up from 1 as a degree or a number of neighbours does."""
    return values[0] == 0 or (values[:2] in ([1, 2], [1, 3]) and all(type(value) is int for value in values))
