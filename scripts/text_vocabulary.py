"""Count where the words of the newsgroup sets occur, and make the docs' table on the text benchmark.

python -m scripts.text_vocabulary

It writes results/reference/text-words.csv, and needs the published sets.
"""

import pandas as pd
from sklearn.metrics import roc_auc_score

from milrun.core.dataset import Dataset
from milrun.core.labels import NEGATIVE, POSITIVE
from milrun.data.catalogue.entries import catalogue, load_dataset
from milrun.evaluation.protocols.shift import BiasedSampling
from milrun.report.analysis.statistics import mean_interval
from milrun.report.wording.names import method_title
from milrun.study.reproduction.rules import target_means
from scripts.headline import REFERENCE, markdown, run

WORDS = REFERENCE / "text-words.csv"
_SUFFIXES = {"published": "", "leaky": "_leaky", "control": "_control"}


def words_by_class(dataset: Dataset) -> dict[str, int]:
    """How many features are other than 0 in positive bags only, in negative bags only, in both and in neither."""
    positive, negative = (
        (dataset.bags[dataset.labels == label].instances != 0).any(axis=0) for label in (POSITIVE, NEGATIVE)
    )
    kinds = {
        "positive_only": positive & ~negative,
        "negative_only": negative & ~positive,
        "both": positive & negative,
        "neither": ~positive & ~negative,
    }
    return {kind: int(words.sum()) for kind, words in kinds.items()}


def describe(name: str) -> dict[str, float]:
    """Where a dataset's words occur, and what a bag's feature sum tells."""
    dataset = load_dataset(name)
    sums = dataset.bags.sum(dataset.bags.instances.sum(axis=1))
    above = sums > BiasedSampling().threshold
    return words_by_class(dataset) | {
        "sum_auc": roc_auc_score(dataset.labels, sums),
        "positive_above": above[dataset.labels == 1].mean(),
        "negative_above": above[dataset.labels == 0].mean(),
    }


def gains_table() -> str:
    """Each method's accuracy on the three kinds of features, and what the leak gives it."""
    methods, means = target_means(run("text-vocabulary"), ["leaky", "control", "blind"])
    rows = [
        [
            method_title(run("text-vocabulary"), name),
            *(f"{mean:.3f}" for mean in own.mean(axis=1)),
            mean_interval([own[0] - own[1]]),
        ]
        for name, own in zip(methods, means.transpose(2, 0, 1), strict=True)
    ]
    table = markdown(["Accuracy", "`_leaky`", "`_control`", "`_blind`", "The leak: `_leaky` minus `_control`"], rows)
    return (
        f"`milrun reproduce text-vocabulary` ([full table](../results/reference/text-vocabulary/table.md))\n\n{table}"
    )


if __name__ == "__main__":
    targets = [name for name, entry in catalogue().items() if entry.loader == "newsgroup"]
    rows = [
        {"sets": sets, "target": target, **describe(target + suffix)}
        for sets, suffix in _SUFFIXES.items()
        for target in targets
    ]
    pd.DataFrame(rows).round(4).to_csv(WORDS, index=False)
