"""What reports find in simulated studies where there is nothing to find, and what a screen finds where there is.

A row has 400 studies, unless it says otherwise or `python -m benchmarks.false_findings STUDIES` sets another number.
"""

import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import milrun
from benchmarks.studies import FEATURES, OUTCOMES, Sample, auto, folds_of, hospitals_of, labels_of, ridge, sample
from milrun.core.outcomes.classes import TwoClasses
from milrun.core.outcomes.several import Several
from milrun.evaluation.effects import adjusted_effects
from milrun.evaluation.intervals import ALPHA
from milrun.evaluation.resampling import FEW_RESAMPLES, resample
from milrun.evaluation.screens import PERMUTED, p_values, stacked, with_permuted_targets
from milrun.report.analysis.predictions import cell_of
from milrun.report.analysis.risk_groups import risk_groups
from milrun.report.analysis.statistics import Cell
from scripts.headline import markdown

TARGETS, WITH_EFFECT = 100, 10
MODERATE = 0.7  # the weight of one feature beside noise of 1. That feature alone then has an AUC of about 0.77.


def cross_validated(study, learner, splits):
    return [learner(study.at(train))(study.at(test)) for train, test in splits]


def _study(outcome, rng, signal, in_hospitals):
    bags = 200 if in_hospitals else 100
    return sample(outcome, rng, bags, signal, hospitals_of(rng, bags) if in_hospitals else None)


def false_additions(outcome, in_hospitals, studies):
    """The share of studies that say that the instances add, by either test, where they only mirror a covariate."""
    rng, said, outcome = np.random.default_rng(1), [], OUTCOMES[outcome]
    for _ in range(studies):
        features, table = _study(outcome, rng, 0, in_hospitals)
        covariate = rng.normal(size=len(table))
        drive = 1.5 * covariate + (0.7 * rng.normal(size=len(table))[table.groups] if in_hospitals else 0)
        table = replace(table, labels=labels_of(outcome, drive, rng), covariates=pd.DataFrame({"age": covariate}))
        features[:, 1] = covariate + 0.5 * features[:, 1]
        study, splits = Sample(np.c_[features, covariate], table), list(folds_of(table, rng))
        columns = {"alone": slice(FEATURES), "covariates": [FEATURES], "both": slice(None)}
        trials = {
            key: cross_validated(study, lambda train, own=own: ridge(train, own), splits)
            for key, own in columns.items()
        }
        effect = adjusted_effects(trials.pop("alone"), 0, FEW_RESAMPLES)[0]
        resampled = resample({key: dict(enumerate(own)) for key, own in trials.items()}, 0, FEW_RESAMPLES)[None]
        cell = cell_of(resampled, outcome.ranking_metric, Cell("", dict.fromkeys(trials, np.zeros(len(splits)))), True)
        said.append(
            effect.interval.low > effect.neutral or cell.against("covariates", ["both"])["both"].interval.low > 0
        )
    return np.mean(said)


def false_risk_groups(in_hospitals, studies):
    """The share of studies of noise whose held-out risk groups differ significantly."""
    rng, p = np.random.default_rng(2), []
    for _ in range(studies):
        study = _study(OUTCOMES["survival"], rng, 0, in_hospitals)
        _, effect = risk_groups(cross_validated(study, ridge, folds_of(study.table, rng)), 0)
        p.append(effect.p)
    return np.mean(np.array(p) < ALPHA)


def screen(effect, in_hospitals, studies, learner=ridge, permuted=True):
    """The share of the targets with an effect that are found, and the false discovery rate.

    In hospitals, the prevalence of every other target depends on the hospital.
    """
    rng, rows = np.random.default_rng(3), []
    outcome = Several(tuple(TwoClasses(name=f"gene{number}") for number in range(TARGETS)))
    has_effect = (np.arange(TARGETS) < WITH_EFFECT) & (effect > 0)
    for _ in range(studies):
        features, table = _study(OUTCOMES["two classes"], rng, 0, in_hospitals)
        drive = effect * features[:, np.arange(TARGETS) % FEATURES] * has_effect + rng.uniform(-0.9, 0.3, TARGETS)
        if in_hospitals:
            drive += rng.normal(size=drive.shape)[table.groups] * (np.arange(TARGETS) % 2)
        labels = (drive + rng.normal(size=drive.shape) > 0).astype(float)
        study = Sample(features, replace(table, outcome=outcome, labels=labels))
        trials = cross_validated(study, learner, folds_of(study.table, rng, repeats=3))
        if permuted:
            dataset = milrun.Dataset(milrun.Bags.from_list(features[:, None]), labels, []).with_table(study.table)
            copies = Sample(features, with_permuted_targets(dataset, rng).table)
            for trial, null in zip(
                trials, cross_validated(copies, learner, folds_of(copies.table, rng, 3)), strict=True
            ):
                trial.companions[PERMUTED] = stacked(null, outcome)
        found = stats.false_discovery_control(np.nan_to_num(p_values(trials), nan=1)) < ALPHA
        rows.append([found[:WITH_EFFECT].mean(), (found & ~has_effect).sum() / max(1, found.sum())])
    return np.mean(rows, axis=0)


def with_few_groups(outcome, groups, by_patient, studies):
    """Of `auto`'s fits to noise: the share that say how sure they are; and on new groups, the share of their
    probabilities that lie outside 0.1 to 0.9, or the coverage of their 90% intervals. A patient's bags have one label.
    """
    rng, given, figures, outcome = np.random.default_rng(4), [], [], OUTCOMES[outcome]

    def draw(count):
        features, table = sample(outcome, rng, 20 * count, 0, np.arange(20 * count) % count)
        return Sample(features, replace(table, labels=table.labels[table.groups]) if by_patient else table)

    while len(given) < studies:
        train, new = draw(groups), draw(20)
        if outcome.class_names and np.bincount(train.table.labels[:groups], minlength=2).min() < 2:
            continue
        with warnings.catch_warnings(action="ignore"):
            said = auto(train)(new)
        given.append(said.calibrated is not None and not np.isnan(said.calibrated).any())
        if given[-1]:
            chances = said.probabilities
            figures.append(
                said.metrics()["interval_coverage"] if chances is None else np.mean(chances.max(axis=1) > 0.9)
            )
    return np.mean(given), np.mean(figures) if figures else np.nan


def _tasks(count):
    """What is measured, how its figures are written, and the function with its arguments."""
    for in_hospitals, where in ((False, "100 patients"), (True, "24 hospitals")):
        for outcome in ("two classes", "a number", "survival"):
            what = f'"The instances add", where they mirror a covariate: {outcome}, {where}'
            yield what, "{:.1%}", false_additions, outcome, in_hospitals, count
        yield f"Risk groups of noise differ: {where}", "{:.1%}", false_risk_groups, in_hospitals, count
        yield f"A screen of noise finds anything: {where}", "{1:.1%}", screen, 0, in_hospitals, count
    found = "finds {:.0%}, with {:.1%} false"
    yield "A screen of 10 moderate effects among 100 targets: 100 patients", found, screen, MODERATE, False, count
    yield "The same, with no permuted copies", found, screen, MODERATE, False, count, ridge, False
    yield f"The same, by `auto`, in {count // 40} studies", found, screen, MODERATE, False, count // 40, auto
    for groups, by_patient in ((5, True), (5, False), (12, True)):
        where = f"{groups} {'patients' if by_patient else 'hospitals'} of 20 bags, in {count // 8} studies"
        for outcome, what in (("two classes", "lie outside 0.1 to 0.9"), ("a number", "cover")):
            name = "Probabilities on noise" if outcome == "two classes" else "90% prediction intervals"
            yield (
                f"{name}: {where}",
                f"given in {{:.0%}}; {{:.0%}} {what}",
                with_few_groups,
                outcome,
                groups,
                by_patient,
                count // 8,
            )


def _row(what, form, function, *arguments):
    return [what, form.format(*np.atleast_1d(function(*arguments))).partition("; nan")[0]]


if __name__ == "__main__":
    tasks = _tasks(int(sys.argv[1]) if sys.argv[1:] else 400)
    print(markdown(["Study", "Result"], Parallel(-1)(delayed(_row)(*task) for task in tasks)))
