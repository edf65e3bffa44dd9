"""The papers' claims, and the rule that judges each on a run.

Stand-in data is left out before any rule sees a cell.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import stats

from milrun.core.bags import Array
from milrun.core.errors import counted
from milrun.evaluation.intervals import ALPHA
from milrun.experiment.store.records import Run
from milrun.report.analysis.scores import Scores, is_oracle
from milrun.report.analysis.statistics import (
    MARGIN,
    Cell,
    Gain,
    Ranking,
    cell_means,
    mean_interval,
    overall_means,
    rounded,
)
from milrun.report.document.text import distinct, grouped, p_value
from milrun.report.wording.names import method_title, proper_name

HOLDS, NOT_SHOWN, REFUTED, NOT_JUDGED = "holds", "not shown", "refuted", "not judged"
VACUOUS = "vacuous"  # it holds, but says nothing
Judgement = tuple[str, str]  # the verdict, and the evidence

_FEWEST_TARGETS = 3
_RISK_OF_NO_MODEL = 0.5  # the double-hinge risk of scoring every bag 0
_NU_BASELINES = ("pu-skc", "citation-knn", "amilgdm", "ki-svm")
_STANDARD_BASELINES = ("mi-svm", "miles", "mi-kernel", "migraph", "misssvm")
_SHIFT_BASELINES = (*_STANDARD_BASELINES, "mi-svm+", "miles+")


class UndecidableError(Exception):
    """The run has too little to decide the claim; the message says why."""


def _cells(run: Run, methods: Sequence[str], metric: str = "accuracy") -> list[Cell]:
    """The cells of the papers' own data in which `methods` share at least two trials."""
    scores = Scores(run, metric)
    if missing := [name for name in methods if name not in scores.scored]:
        raise UndecidableError(f"no {metric} for {', '.join(map(proper_name, missing))}")
    if oracles := [name for name in methods if is_oracle(run, name)]:
        raise UndecidableError(f"{', '.join(map(proper_name, oracles))} saw the test labels")
    if not (real := [cell for cell in scores.cells if not cell.stand_in]):
        raise UndecidableError("only stand-in data was run")
    if not (cells := [cell for cell in real if len(cell.paired(methods)) > 1]):
        raise UndecidableError("no cell has two finished trials")
    return [replace(cell, corrected=True) for cell in cells]


def _by_setting(cells: list[Cell], method: str, setting: str) -> list[Cell]:
    """One method's cells regrouped so that the values of `setting` take the place of methods. Each has all values."""

    def others(cell: Cell) -> tuple[str, ...]:
        return cell.dataset, *(value for name, value in cell.settings.items() if name != setting)

    values, regrouped = distinct(cell.settings.get(setting, "") for cell in cells), []
    for alike in grouped(cells, others).values():
        if len(alike) == len(values) > 1:
            scores = {cell.settings[setting]: cell.values[method] for cell in alike}
            ratio = float(np.nanmean([cell.test_ratio for cell in alike]))
            regrouped.append(Cell(alike[0].dataset, {value: scores[value] for value in values}, ratio))
    if not (usable := [cell for cell in regrouped if len(cell.paired(values)) > 1]):
        raise UndecidableError(f"no cell has two finished trials at several values of {setting}")
    return usable


def _gain(cells: list[Cell], method: str, other: str, alpha: float = ALPHA) -> Gain:
    """The mean lead of `method`, with an interval that allows for the data that a cell's trials share."""
    differences = [cell.differences(method, other) for cell in cells]
    return mean_interval(differences, alpha, [cell.test_ratio for cell in cells])


# Verdicts on a gain, and on several verdicts


def _verdict(holds: bool, ruled_out: bool) -> str:
    """A claim that does not hold is refuted only if the evidence rules it out."""
    return HOLDS if holds else REFUTED if ruled_out else NOT_SHOWN


def _is_above(gain: Gain) -> str:
    return _verdict(gain.mean - gain.half_width > 0, gain.mean + gain.half_width < 0)


def _is_small(gain: Gain) -> str:
    """The verdict on the claim that a gain is at most `MARGIN`."""
    return _verdict(gain.mean <= MARGIN, gain.mean - gain.half_width > MARGIN)


def _matters(gain: Gain) -> str:
    """The verdict on the claim that a gain is real, and is over `MARGIN`."""
    return _verdict(gain.mean > MARGIN and _is_above(gain) == HOLDS, gain.mean + gain.half_width < MARGIN)


def _all_of(verdicts: Sequence[str]) -> str:
    return _verdict(set(verdicts) <= {HOLDS}, REFUTED in verdicts)


def _most_of(verdicts: Sequence[str]) -> str:
    return _verdict(verdicts.count(HOLDS) > len(verdicts) / 2, verdicts.count(REFUTED) >= len(verdicts) / 2)


# The rules, which `RULES` gives in words


def _wins_most(run: Run) -> Judgement:
    methods = ["milud", *_NU_BASELINES]
    cells = _cells(run, methods)
    means = rounded(cell_means(cells, methods))
    highest, overall = means[:, 0] > means[:, 1:].max(axis=1), means.mean(axis=0)
    rival, verdicts = 1 + int(overall[1:].argmax()), []
    for cell, won in zip(cells, highest, strict=True):
        beaten = any(lead.significant and lead.interval.value > 0 for lead in cell.against("milud", methods).values())
        verdicts.append(_verdict(won, beaten))
    return _most_of(verdicts), (
        f"Highest in {highest.sum()} of {counted(len(cells), 'cell')}, "
        f"and behind in {verdicts.count(REFUTED)} by the corrected test. "
        f"Mean {overall[0]:.3f}, against {overall[rival]:.3f} for {proper_name(methods[rival])}, the best baseline."
    )


def _beats_each(run: Run, method: str, others: Sequence[str]) -> Judgement:
    cells = _cells(run, [method, *others])
    gains = {other: _gain(cells, method, other) for other in others}
    verdicts = list(map(_is_above, gains.values()))
    leads = "; ".join(f"{proper_name(other)} {gain}" for other, gain in gains.items())
    evidence = f"Beats {verdicts.count(HOLDS)} of {len(others)} over {counted(len(cells), 'cell')}. Gains: {leads}."
    return _all_of(verdicts), evidence


def _by_papers_tests(run: Run, others: Sequence[str], expects_leads: bool) -> Judgement:
    """MICS against the `others` across the datasets, by the sign test and by Friedman's with Bonferroni and Dunn's."""
    methods = ["mics", *others]
    cells = _cells(run, methods)
    ranking = Ranking(cell_means(cells, methods), methods)
    friedman, critical, ranks = ranking.friedman_test(), ranking.critical_difference(), ranking.mean_ranks
    outcomes, records = [], []  # for each baseline and test: 1 if MICS is significantly better, -1 if worse, or 0
    for other in others:
        leads, p, gap = ranking.leads("mics", other), ranking.sign_test("mics", other), ranks[other] - ranks["mics"]
        wins, losses = int((leads > 0).sum()), int((leads < 0).sum())
        outcomes += [np.sign(wins - losses) * (p < ALPHA), np.sign(gap) * (friedman < ALPHA and abs(gap) > critical)]
        records.append(f"{proper_name(other)} {wins}–{losses} (p {p_value(p)}), rank {ranks[other]:.2f}")
    evidence = (
        f"Over {counted(len(cells), 'dataset')} it beats {outcomes[::2].count(1)} of {len(others)} by the sign test, "
        f"and {outcomes[1::2].count(1)} by rank. Friedman's p is {p_value(friedman)}, MICS's mean rank is "
        f"{ranks['mics']:.2f}, and the critical difference is {critical:.2f}. Wins–losses: {'; '.join(records)}."
    )
    expected = 1 if expects_leads else 0
    return _all_of([_verdict(outcome == expected, outcome != 0) for outcome in outcomes]), evidence


def _grows(run: Run, setting: str, held: str) -> Judgement:
    """Whether MILUD gains from more of `setting`, where the setting `held` is at its least."""
    cells = _cells(run, ["milud"])
    least = min((cell.settings[held] for cell in cells), key=float)
    cells = _by_setting([cell for cell in cells if cell.settings[held] == least], "milud", setting)
    sizes = sorted(cells[0].values, key=float)
    gain = _gain(cells, sizes[-1], sizes[0])
    steps = ", ".join(f"{mean:.3f} at {size}" for size, mean in overall_means(cells, sizes).items())
    return _is_above(gain), f"Gain {gain} over {counted(len(cells), 'curve')}: {steps}."


def _bound_holds(run: Run) -> Judgement:
    gaps = np.concatenate([cell.finished("milud") for cell in _cells(run, ["milud"], "risk_gap")])
    bounds = np.concatenate([cell.finished("milud") for cell in _cells(run, ["milud"], "risk_bound")])
    within, gap, bound = int((gaps <= bounds).sum()), np.median(gaps), np.median(bounds)
    slack = f", {bound / gap:.0f} times as much" if 0 < 2 * gap < bound else ""
    # The theorem promises a risk of at most the empirical risk plus the bound. The empirical risk is the test risk,
    # which is never negative, minus the gap. So the promised risk is at least the bound minus the gap.
    empty = int((bounds - gaps >= _RISK_OF_NO_MODEL).sum())
    evidence = (
        f"Within the bound in {within} of {len(gaps)} trials. The median gap is {gap:.3f} and the median bound "
        f"{bound:.3f}{slack}; the closest gap is {(gaps / np.maximum(bounds, 1e-10)).max():.0%} of its bound. "
        f"In {counted(empty, 'trial')} it promises no lower risk than scoring every bag 0 has ({_RISK_OF_NO_MODEL})."
    )
    holds, highest_share = within >= 0.95 * len(gaps), stats.binomtest(within, len(gaps)).proportion_ci(1 - ALPHA).high
    return VACUOUS if holds and empty > len(gaps) / 2 else _verdict(holds, highest_share < 0.95), evidence


def _copies_add_little(run: Run) -> Judgement:
    cells = _by_setting(_cells(run, ["milud"]), "milud", "split")
    gain, means = _gain(cells, "paper", "disjoint"), overall_means(cells, ["paper", "disjoint"])
    both = f"{means['paper']:.3f} with them, {means['disjoint']:.3f} without"
    return _is_small(gain), f"Copies add {gain} over {counted(len(cells), 'cell')}: {both}."


def _weighting_alone_fails(run: Run) -> Judgement:
    cells, verdicts, parts = _cells(run, ["mi-svm", "mi-svm+", "miles", "miles+"]), [], []
    for name in ("mi-svm", "miles"):
        by_cell = [_is_small(_gain([cell], f"{name}+", name)) for cell in cells]
        helped, overall = len(cells) - by_cell.count(HOLDS), _gain(cells, f"{name}+", name)
        verdicts.append(HOLDS if helped <= len(cells) / 2 else _most_of(by_cell))
        parts.append(f"{proper_name(name)} on {helped} of {counted(len(cells), 'dataset')} (mean gain {overall})")
    return _all_of(verdicts), f"Weighting helps {' and '.join(parts)}."


def _level_without_shift(run: Run) -> Judgement:
    cells = _cells(run, ["mics", *_STANDARD_BASELINES])
    means = overall_means(cells, ["mics", *_STANDARD_BASELINES])
    ours, rival = means.pop("mics"), max(means, key=lambda name: means[name])
    gain = _gain(cells, rival, "mics")
    return _is_small(gain), (
        f"Mean {ours:.3f} over {counted(len(cells), 'dataset')}; the others range from {min(means.values()):.3f} "
        f"to {means[rival]:.3f} ({proper_name(rival)}, whose gain is {gain})."
    )


def _epsilon_matters(run: Run) -> Judgement:
    cells, verdicts, ranges = _by_setting(_cells(run, ["mics"]), "mics", "epsilon"), [], []
    for cell in cells:
        radii = list(cell.values)
        means = cell.paired(radii).mean(axis=0)
        best, worst = radii[means.argmax()], radii[means.argmin()]
        # The pair is picked after the fact, so the interval allows for every pair.
        verdicts.append(_matters(_gain([cell], best, worst, ALPHA / comb(len(radii), 2))))
        ranges.append(f"{cell.dataset} from {means.min():.3f} (ε = {worst}) to {means.max():.3f} (ε = {best})")
        ranges[-1] += "".join(f", {means[i]:.3f} with no graph" for i, radius in enumerate(radii) if not float(radius))
    evidence = f"It matters on {verdicts.count(HOLDS)} of {counted(len(cells), 'dataset')}: {'; '.join(ranges)}."
    return _most_of(verdicts), evidence


def target_means(run: Run, features: Sequence[str]) -> tuple[list[str], Array]:
    """The methods, and their mean accuracy as (features, targets, methods).

    A dataset is named TARGET_FEATURES. Only the targets that have results for all of `features` are used.
    """
    scores = Scores(run, "accuracy")
    methods = [name for name in scores.scored if not is_oracle(run, name)]
    cells = {cell.dataset: cell for cell in scores.complete_cells if methods and not cell.stand_in}
    targets = distinct(name.rpartition("_")[0] for name in cells)
    complete = [target for target in targets if all(f"{target}_{kind}" in cells for kind in features)]
    by_features = [[cells[f"{target}_{kind}"] for target in complete] for kind in features]
    return methods, np.array([cell_means(kind, methods) for kind in by_features])


def _vocabulary_inflates(run: Run) -> Judgement:
    """A target's trials share their bags, so the target is the unit, and overlapping splits need no correction."""
    methods, (leaky, control) = target_means(run, ["leaky", "control"])
    if len(gains := leaky - control) < _FEWEST_TARGETS:
        raise UndecidableError(f"fewer than {_FEWEST_TARGETS} targets have results for leaky and control")
    overall = mean_interval([gains.mean(axis=1)])
    by_method = "; ".join(f"{method_title(run, name)} {mean_interval([gains[:, n]])}" for n, name in enumerate(methods))
    over = f"{counted(len(gains), 'target')} and {counted(len(methods), 'method')}"
    return _matters(overall), f"On rebuilt bags it adds {overall} over {over}. Gains: {by_method}."


class Rule(NamedTuple):
    """The experiment that bears on a claim, and the claim's test in code and in words."""

    experiment: str
    judge: Callable[[Run], Judgement]
    text: str


_ABOVE_ZERO = "has a 95% interval above zero"
_PAPERS_TESTS = "the sign test, and Friedman's test with Bonferroni and Dunn's comparison, at 95%"


def _growth_rule(experiment: str, setting: str, held: str, bags: str) -> Rule:
    text = f"The mean gain from the fewest {bags} bags to the most {_ABOVE_ZERO}."
    return Rule(experiment, partial(_grows, setting=setting, held=held), text)


def _beating_rule(experiment: str, method: str, others: Sequence[str], whom: str) -> Rule:
    text = f"Its mean gain over {whom} {_ABOVE_ZERO}."
    return Rule(experiment, partial(_beats_each, method=method, others=others), text)


_GROWS_WITH_N = _growth_rule("milud-fig3", "labeled", held="unlabeled", bags="negative")
_BEATS_UNDER_SHIFT = _beating_rule("mics-table1", "mics", _SHIFT_BASELINES, "each of the seven")
RULES = {  # by the claim
    "MILUD wins most cells": Rule(
        "milud-table2",
        _wins_most,
        "Its mean accuracy is above every baseline's in more than half of the cells. It is refuted if a baseline is "
        "significantly better in at least half.",
    ),
    "The composite mapping beats each mapping alone": _beating_rule(
        "milud-fig2", "composite", ("statistic", "pool"), "each"
    ),
    "MILUD's accuracy grows with N": _GROWS_WITH_N,
    "Our check: it still does without copies": _GROWS_WITH_N._replace(experiment="milud-growth"),
    "MILUD's accuracy grows with U": _growth_rule("milud-fig3", "unlabeled", held="labeled", bags="unlabelled"),
    "Theorem 1's bound holds": Rule(
        "milud-table2",
        _bound_holds,
        "risk_gap is at most risk_bound (δ = 0.05) in at least 95% of MILUD's trials. It is vacuous if, in more than "
        f"half of them, the bound exceeds the gap by {_RISK_OF_NO_MODEL} or more: the risk of scoring every bag 0.",
    ),
    "Our check: little of MILUD's accuracy comes from copies shared by training and test": Rule(
        "milud-copies",
        _copies_add_little,
        f"Its mean accuracy on the paper's split is at most {MARGIN} above that on the disjoint split.",
    ),
    "MICS beats each baseline under shift, on text": _BEATS_UNDER_SHIFT,
    "MICS beats each baseline under shift, by the paper's tests": Rule(
        "mics-table1",
        partial(_by_papers_tests, others=_SHIFT_BASELINES, expects_leads=True),
        f"It beats each of the seven by {_PAPERS_TESTS}. The paper also counts its five sets of images.",
    ),
    "MICS beats each baseline under shift, on images": _BEATS_UNDER_SHIFT._replace(experiment="mics-table2"),
    "Single-instance weighting alone does not help": Rule(
        "mics-table1",
        _weighting_alone_fails,
        f"Neither mi-SVM+ nor MILES+ leads its unweighted form by over {MARGIN} on more than half of the datasets.",
    ),
    "MICS is level with the others without shift": Rule(
        "mics-table3", _level_without_shift, f"Its mean accuracy is at most {MARGIN} below the best other method's."
    ),
    "MICS is level with the others without shift, by the paper's tests": Rule(
        "mics-table3",
        partial(_by_papers_tests, others=_STANDARD_BASELINES, expects_leads=False),
        f"No difference from it is found by {_PAPERS_TESTS}. On five datasets the sign test can find none.",
    ),
    "ε matters to MICS": Rule(
        "mics-fig2",
        _epsilon_matters,
        f"On more than half of the datasets the best ε gains over {MARGIN} on the worst, and the gain {_ABOVE_ZERO} "
        "after Bonferroni's correction.",
    ),
    "Our check: a vocabulary chosen on the bags' own witnesses inflates accuracy": Rule(
        "text-vocabulary",
        _vocabulary_inflates,
        f"The methods' mean accuracy is over {MARGIN} higher than with words chosen in the same way on other posts, "
        "and the gain has a 95% interval over targets above zero.",
    ),
}
