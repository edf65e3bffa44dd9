"""The tables that a clinical paper has: who the patients are, and what the instances add to what is known of them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from milrun.core.table import BagTable
from milrun.evaluation.resampling import each_bag_once
from milrun.learning.covariates import as_categories
from milrun.learning.predictions import INSTANCES
from milrun.report.analysis.predictions import Effects, predictions_in
from milrun.report.analysis.scores import FEW_CELLS, Scores
from milrun.report.document.model import Row, Table
from milrun.report.document.text import BLANK, distinct, listed, p_value
from milrun.report.wording.names import cell_name, effect_format, method_name

MOST_TERMS = 40  # effects.csv has them all
_MOST_CLASSES, _MOST_CATEGORIES = 4, 12


def effect_table(scores: Scores, effects: Effects) -> Table:
    """Each term's adjusted effect."""
    terms, rows = effects.terms[:MOST_TERMS], []
    labels = ["target", "term"] if len({term.target for term in effects.terms}) > 1 else ["term"]
    for term in terms:
        names = [term.target, f"{INSTANCES}, per SD" if term.term == INSTANCES else term.term]
        rows.append(Row(names[-len(labels) :], [effect_format(term).entry(*term.interval), p_value(term.p)]))
    kinds = listed(distinct(term.kind for term in terms), "or")
    notes = [
        "One regression on the held-out score of the instances and on all the covariates. A number's effect is for "
        "one of its units, and a missing value counts as average. In brackets, 95% intervals by resampling."
    ]
    if any(np.isnan(term.interval.value) for term in terms):
        notes.append("n/a: the term is constant, repeats other terms, or separates the labels.")
    if len(effects.terms) > len(terms):
        notes.append(f"The first {len(terms)} of {len(effects.terms)}; effects.csv has them all.")
    title = f"Adjusted {kinds}, with {method_name(scores.run, effects.method)}{cell_name(scores, effects.cell, ': ')}"
    return Table(title, labels, [kinds, "p"], rows, notes=notes)


def characteristics(scores: Scores) -> Iterator[Table]:
    """For each dataset with covariates or subgroups, their distribution among the tested patients."""
    for cell in {cell.dataset: cell for cell in scores.cells}.values() if len(scores.cells) <= FEW_CELLS else []:
        for trials in list(predictions_in(scores.run, cell).values())[:1]:
            table = each_bag_once(trials.values()).table
            if table.covariates is not None or table.subgroups is not None:
                yield _characteristics(table, cell_name(scores, cell, ": "))


def _characteristics(table: BagTable, where: str) -> Table:
    unit, table = "bags" if table.patients is None else "patients", table.at(table.independent_targets()[0])
    outcome, everyone = table.outcome, np.ones(len(table), bool)
    sets = {"all": everyone}
    if len(outcome.class_names) <= _MOST_CLASSES:
        target = outcome.name or "class"
        sets |= {f"{target} {name}": table.labels == code for code, name in enumerate(outcome.class_names)}
    columns = pd.DataFrame(table.subgroups).astype(object).to_dict("series")
    columns |= pd.DataFrame(table.covariates).infer_objects().to_dict("series")
    if not outcome.target_names:
        columns |= {name: pd.Series(values) for name, values in outcome.amounts(table.labels).items()}
    rows = [Row([unit], [f"{members.sum():,}" for members in sets.values()])]
    for name, column in columns.items():
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > 2:
            rows.append(Row([str(name)], [_quartiles(column[members]) for members in sets.values()]))
            marks = {}
        else:
            names = as_categories(column)
            marks = {level: names == level for level in sorted(names.value_counts().index[:_MOST_CATEGORIES])}
            marks["(others)"] = names.notna() & ~names.isin(list(marks))
        for level, has in [*marks.items(), ("(missing)", column.isna())]:
            if has.any():
                rows.append(Row([f"{name}: {level}"], [_share(has[members]) for members in sets.values()]))
    notes = ["A number has its median (quartiles), and a category its count (share)."]
    return Table(f"Characteristics of the tested {unit}{where}", ["characteristic"], list(sets), rows, notes=notes)


def _quartiles(values: pd.Series) -> str:
    quartiles = values.quantile([0.25, 0.5, 0.75])
    low, median, high = (np.format_float_positional(value, 4, fractional=False, trim="-") for value in quartiles)
    return f"{median} ({low} to {high})" if values.notna().any() else BLANK


def _share(has: pd.Series) -> str:
    return f"{has.sum():,} ({has.mean():.0%})" if len(has) else BLANK
