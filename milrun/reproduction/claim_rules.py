"""The papers' claims, each with the rule that judges it. Stand-in data is left out before any rule sees a cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import comb

import numpy as np
from scipy import stats

from milrun.evaluation.intervals import ALPHA
from milrun.experiment.store.records import Run
from milrun.report.analysis.cells import Cell, shared_means
from milrun.report.analysis.scores import Scores, is_oracle
from milrun.report.analysis.statistics import MARGIN, mean_interval, settled
from milrun.report.document.text import counted
from milrun.report.wording.names import proper_name

HOLDS, NOT_SHOWN, REFUTED = "holds", "not shown", "refuted"
VACUOUS = "vacuous"  # it holds, but says nothing
Finding = tuple[str, str]  # the verdict, and the evidence

_RISK_OF_NO_MODEL = 0.5  # the double-hinge risk of scoring every bag 0
_NU_BASELINES = ("pu-skc", "citation-knn", "amilgdm", "ki-svm")
_STANDARD_BASELINES = ("mi-svm", "miles", "mi-kernel", "migraph", "misssvm")
_SHIFT_BASELINES = (*_STANDARD_BASELINES, "mi-svm+", "miles+")


class TooThinError(Exception):
    """The run cannot decide the claim; the message says why."""


def _cells(run: Run, methods: Sequence[str], metric: str = "accuracy") -> list[Cell]:
    """The cells of the papers' own data in which `methods` share at least two trials."""
    scores = Scores(run, metric)
    if missing := [name for name in methods if name not in scores.scored]:
        raise TooThinError(f"no {metric} for {', '.join(map(proper_name, missing))}")
    if oracles := [name for name in methods if is_oracle(run, name)]:
        raise TooThinError(f"{', '.join(map(proper_name, oracles))} saw the test labels")
    if not (real := [cell for cell in scores.cells if not cell.stand_in]):
        raise TooThinError("only stand-in data was run")
    if not (cells := [cell for cell in real if len(cell.shared(methods)) > 1]):
        raise TooThinError("no cell has two finished trials")
    return cells


def _gain(cells: list[Cell], method: str, other: str, alpha: float = ALPHA) -> tuple[float, float]:
    """The mean lead of `method` and its interval's half-width, allowing for the data that a cell's trials share."""
    differences = [cell.differences(method, other) for cell in cells]
    return mean_interval(differences, alpha, [cell.test_ratio for cell in cells])


def above(gain: tuple[float, float], bar: float = 0.0) -> str:
    """The verdict on the claim that a gain, given with the half-width of its interval, is above `bar`."""
    mean, half = gain
    if mean - half > bar:
        return HOLDS
    return REFUTED if mean + half < bar else NOT_SHOWN


def _small(gain: tuple[float, float]) -> str:
    """The verdict on the claim that a gain is at most `MARGIN`."""
    if settled(np.array(gain[0])) <= MARGIN:
        return HOLDS
    return REFUTED if above(gain, MARGIN) == HOLDS else NOT_SHOWN


def matters(gain: tuple[float, float]) -> str:
    """The verdict on the claim that a gain is real, and is over `MARGIN`."""
    if gain[0] > MARGIN and above(gain) == HOLDS:
        return HOLDS
    return REFUTED if above(gain, MARGIN) == REFUTED else NOT_SHOWN


def _all_of(verdicts: Sequence[str]) -> str:
    if REFUTED in verdicts:
        return REFUTED
    return NOT_SHOWN if NOT_SHOWN in verdicts else HOLDS


def _most_of(verdicts: Sequence[str]) -> str:
    if verdicts.count(HOLDS) > len(verdicts) / 2:
        return HOLDS
    return REFUTED if verdicts.count(REFUTED) >= len(verdicts) / 2 else NOT_SHOWN


def _shown(gain: tuple[float, float]) -> str:
    return f"{gain[0]:+.3f} ± {gain[1]:.3f}"


def _along(cells: list[Cell], method: str, setting: str) -> list[Cell]:
    """The cells regrouped so that the values of `setting` take the place of methods. Each has all the values."""
    values = list(dict.fromkeys(cell.settings.get(setting, "") for cell in cells))
    groups: dict[tuple[str, ...], dict[str, Cell]] = {}
    for cell in cells:
        rest = cell.dataset, *(value for name, value in cell.settings.items() if name != setting)
        groups.setdefault(rest, {})[cell.settings.get(setting, "")] = cell
    joined = []
    for rest, group in groups.items():
        if len(group) == len(values) > 1:
            ratio = float(np.nanmean([cell.test_ratio for cell in group.values()]))
            joined.append(Cell(rest[0], {key: group[key].values[method] for key in values}, ratio))
    if not (usable := [cell for cell in joined if len(cell.shared(values)) > 1]):
        raise TooThinError(f"no cell has two finished trials at several values of {setting}")
    return usable


def _wins_most(run: Run) -> Finding:
    methods = ["milud", *_NU_BASELINES]
    cells = _cells(run, methods)
    means = settled(shared_means(cells, methods))
    highest, overall = means[:, 0] > means[:, 1:].max(axis=1), means.mean(axis=0)
    rival, verdicts = 1 + int(overall[1:].argmax()), []
    for cell, won in zip(cells, highest, strict=True):
        tests = replace(cell, corrected=True).against("milud", methods).values()
        beaten = any(found.significant and found.interval.value > 0 for found in tests)
        lost = REFUTED if beaten else NOT_SHOWN
        verdicts.append(HOLDS if won else lost)
    return _most_of(verdicts), (
        f"Highest in {highest.sum()} of {counted(len(cells), 'cell')}, "
        f"and behind in {verdicts.count(REFUTED)} by the corrected test. "
        f"Mean {overall[0]:.3f}, against {overall[rival]:.3f} for {proper_name(methods[rival])}, the best baseline."
    )


def _beats_each(run: Run, method: str, others: Sequence[str]) -> Finding:
    cells = _cells(run, [method, *others])
    gains = {other: _gain(cells, method, other) for other in others}
    verdicts = list(map(above, gains.values()))
    listed = "; ".join(f"{proper_name(other)} {_shown(gain)}" for other, gain in gains.items())
    evidence = f"Beats {verdicts.count(HOLDS)} of {len(others)} over {counted(len(cells), 'cell')}. Gains: {listed}."
    return _all_of(verdicts), evidence


def _grows(run: Run, setting: str, held: str) -> Finding:
    cells = _cells(run, ["milud"])
    least = min((cell.settings[held] for cell in cells), key=float)
    cells = _along([cell for cell in cells if cell.settings[held] == least], "milud", setting)
    sizes = sorted(cells[0].values, key=float)
    gain, means = _gain(cells, sizes[-1], sizes[0]), shared_means(cells, sizes).mean(axis=0)
    steps = ", ".join(f"{mean:.3f} at {size}" for size, mean in zip(sizes, means, strict=True))
    return above(gain), f"Gain {_shown(gain)} over {counted(len(cells), 'curve')}: {steps}."


def _bound_holds(run: Run) -> Finding:
    gaps, bounds = (
        np.concatenate([cell.shared(["milud"])[:, 0] for cell in _cells(run, ["milud"], metric)])
        for metric in ("risk_gap", "risk_bound")
    )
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
    if within < 0.95 * len(gaps):
        ruled_out = stats.binomtest(within, len(gaps)).proportion_ci(1 - ALPHA).high < 0.95
        return REFUTED if ruled_out else NOT_SHOWN, evidence
    return VACUOUS if empty > len(gaps) / 2 else HOLDS, evidence


def _copies_add_little(run: Run) -> Finding:
    cells = _along(_cells(run, ["milud"]), "milud", "split")
    gain, means = _gain(cells, "paper", "disjoint"), shared_means(cells, ["paper", "disjoint"]).mean(axis=0)
    return _small(gain), (
        f"Copies add {_shown(gain)} over {counted(len(cells), 'cell')}: "
        f"{means[0]:.3f} with them, {means[1]:.3f} without."
    )


def _weighting_alone_fails(run: Run) -> Finding:
    cells, verdicts, parts = _cells(run, ["mi-svm", "mi-svm+", "miles", "miles+"]), [], []
    for name in ("mi-svm", "miles"):
        each = [_small(_gain([cell], f"{name}+", name)) for cell in cells]
        helped = len(cells) - each.count(HOLDS)
        verdicts.append(HOLDS if helped <= len(cells) / 2 else _most_of(each))
        overall = _shown(_gain(cells, f"{name}+", name))
        parts.append(f"{proper_name(name)} on {helped} of {counted(len(cells), 'dataset')} (mean gain {overall})")
    return _all_of(verdicts), f"Weighting helps {' and '.join(parts)}."


def _level_without_shift(run: Run) -> Finding:
    methods = ["mics", *_STANDARD_BASELINES]
    cells = _cells(run, methods)
    means = shared_means(cells, methods).mean(axis=0)
    rival = 1 + int(means[1:].argmax())
    gain = _gain(cells, methods[rival], "mics")
    return _small(gain), (
        f"Mean {means[0]:.3f} over {counted(len(cells), 'dataset')}; the others range from {means[1:].min():.3f} "
        f"to {means[rival]:.3f} ({proper_name(methods[rival])}, whose gain is {_shown(gain)})."
    )


def _epsilon_matters(run: Run) -> Finding:
    cells, verdicts, ranges = _along(_cells(run, ["mics"]), "mics", "epsilon"), [], []
    for cell in cells:
        radii = list(cell.values)
        means = cell.shared(radii).mean(axis=0)
        best, worst = radii[means.argmax()], radii[means.argmin()]
        # The pair is picked after the fact, so the interval allows for every pair.
        verdicts.append(matters(_gain([cell], best, worst, ALPHA / comb(len(radii), 2))))
        ranges.append(f"{cell.dataset} from {means.min():.3f} (ε = {worst}) to {means.max():.3f} (ε = {best})")
        ranges[-1] += "".join(f", {means[i]:.3f} with no graph" for i, radius in enumerate(radii) if not float(radius))
    evidence = f"It matters on {verdicts.count(HOLDS)} of {counted(len(cells), 'dataset')}: {'; '.join(ranges)}."
    return _most_of(verdicts), evidence


@dataclass(frozen=True)
class Rule:
    """A claim, the experiment that bears on it, and its test both in words (`text`) and in code (`judge`)."""

    statement: str
    experiment: str
    text: str
    judge: Callable[[Run], Finding]


_ABOVE_ZERO = "has a 95% interval above zero"
RULES = (
    Rule(
        "MILUD wins most cells",
        "milud-table2",
        "Its mean accuracy is above every baseline's in more than half of the cells. It is refuted if a baseline is "
        "significantly better in at least half.",
        _wins_most,
    ),
    Rule(
        "The composite mapping beats each mapping alone",
        "milud-fig2",
        f"Its mean gain over each {_ABOVE_ZERO}.",
        partial(_beats_each, method="composite", others=("statistic", "pool")),
    ),
    *(
        Rule(
            statement,
            experiment,
            f"The mean gain from the fewest negative bags to the most {_ABOVE_ZERO}.",
            partial(_grows, setting="labeled", held="unlabeled"),
        )
        for statement, experiment in (
            ("MILUD's accuracy grows with N", "milud-fig3"),
            ("Our check: it still does without copies", "milud-growth"),
        )
    ),
    Rule(
        "MILUD's accuracy grows with U",
        "milud-fig3",
        f"The mean gain from the fewest unlabelled bags to the most {_ABOVE_ZERO}.",
        partial(_grows, setting="unlabeled", held="labeled"),
    ),
    Rule(
        "Theorem 1's bound holds",
        "milud-table2",
        "risk_gap is at most risk_bound (δ = 0.05) in at least 95% of MILUD's trials. It is vacuous if, in more than "
        f"half of them, the bound exceeds the gap by {_RISK_OF_NO_MODEL} or more: the risk of scoring every bag 0.",
        _bound_holds,
    ),
    Rule(
        "Our check: little of MILUD's accuracy comes from copies shared by training and test",
        "milud-copies",
        f"Its mean accuracy on the paper's split is at most {MARGIN} above that on the disjoint split.",
        _copies_add_little,
    ),
    *(
        Rule(
            f"MICS beats each baseline under shift, on {data}",
            experiment,
            f"Its mean gain over each of the seven {_ABOVE_ZERO}.",
            partial(_beats_each, method="mics", others=_SHIFT_BASELINES),
        )
        for data, experiment in (("text", "mics-table1"), ("images", "mics-table2"))
    ),
    Rule(
        "Single-instance weighting alone does not help",
        "mics-table1",
        f"Neither mi-SVM+ nor MILES+ leads its unweighted form by over {MARGIN} on more than half of the datasets.",
        _weighting_alone_fails,
    ),
    Rule(
        "MICS is level with the others without shift",
        "mics-table3",
        f"Its mean accuracy is at most {MARGIN} below the best other method's.",
        _level_without_shift,
    ),
    Rule(
        "ε matters to MICS",
        "mics-fig2",
        f"On more than half of the datasets the best ε gains over {MARGIN} on the worst, and the gain {_ABOVE_ZERO} "
        "after Bonferroni's correction.",
        _epsilon_matters,
    ),
)
