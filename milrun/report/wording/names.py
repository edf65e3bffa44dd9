"""What people read in place of the keys of methods, metrics and datasets. The CSV files keep the keys."""

from collections.abc import Iterable

from milrun.core.outcomes.kinds import METRIC_INFO
from milrun.experiment.store.records import Run
from milrun.methods.registry import METHOD_INFO
from milrun.report.analysis.scores import is_oracle
from milrun.report.document.text import ORACLE, STAND_IN

_METRICS = {
    "auc": "AUC",
    "f1": "F1",
    "brier": "Brier score",
    "proxy_auc": "proxy AUC",
    "instance_auc": "instance AUC",
    "p_value": "p-value",
    "shift_detected": "rate of shifts detected",
    "prior_covered": "coverage of the prior",
    "labeled_recall": "labelled recall",
    "unlabeled_positive_rate": "unlabelled positive rate",
    "detected_5": "detection rate at 5%",
    **{f"false_alarms_{rate}": f"false-alarm rate at {rate}%" for rate in (1, 5, 10)},
}
_SETTINGS = {"labeled": "labelled bags", "unlabeled": "unlabelled bags"}


def setting_name(setting: str) -> str:
    """A swept setting as a figure's axis names it."""
    return _SETTINGS.get(setting, setting.replace("_", " "))


def count_name(kind: str) -> str:
    """One of a dataset's counts, such as `unlabeled`, as a table names it."""
    return kind.replace("unlabeled", "unlabelled").replace("_", " ")


def metric_name(metric: str) -> str:
    """The metric as it is written inside a sentence."""
    return METRIC_INFO[metric].title if metric in METRIC_INFO else _METRICS.get(metric, metric.replace("_", " "))


def metric_heading(metric: str) -> str:
    """The metric as it is written at the head of a table."""
    name = metric_name(metric)
    return name[:1].upper() + name[1:]


def proper_name(method: str) -> str:
    """A registered method's name as its authors write it. Any other name is returned as it is."""
    return METHOD_INFO[method].title if method in METHOD_INFO else method


def method_title(run: Run, entry: str) -> str:
    """An entry's name, with its method's key spelled properly: "milud (B)" becomes "MILUD (B)" in a report."""
    entries = run.info["methods"]
    first, space, rest = entry.partition(" ")
    title = proper_name(first) + space + rest if first == entries.get(entry, {}).get("method") else entry
    return entry if title in entries else title  # two columns must not share a heading


def method_name(run: Run, method: str) -> str:
    """The name as it is shown: marked if the method is an oracle."""
    return method_title(run, method) + (ORACLE if is_oracle(run, method) else "")


def method_names(run: Run, methods: Iterable[str]) -> list[str]:
    """Each method's name as it is shown."""
    return [method_name(run, method) for method in methods]


def dataset_name(run: Run, dataset: str) -> str:
    """The name as it is shown: marked if the data is a stand-in."""
    return dataset + (STAND_IN if run.info["datasets"][dataset].get("stand_in") else "")
