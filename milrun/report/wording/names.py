"""What people read in place of the keys of methods, metrics, datasets and rows. The CSV files keep the keys."""

from collections.abc import Iterable, Sequence
from math import floor, inf, log10

from milrun.core.outcomes.metrics import metric_info
from milrun.evaluation.effects import Effect
from milrun.experiment.store.records import Run
from milrun.methods.registry import METHOD_INFO
from milrun.report.analysis.scores import Scores, is_oracle, protocol_defaults
from milrun.report.analysis.statistics import Cell
from milrun.report.document.model import NumberFormat
from milrun.report.document.text import ORACLE, STAND_IN, grouped, setting_label

_SETTINGS = {"labeled": "labelled bags", "unlabeled": "unlabelled bags"}
_SHORTER_OPTIONS = {"negative_prior": "prior", "positive_prior": "prior"}  # the protocol's kind says of which class


def run_title(run: Run) -> str:
    """The config's title or, without one, its name."""
    return str(run.info["config"].get("title") or run.info["config"]["name"])


def setting_name(setting: str) -> str:
    """A swept setting as a figure's axis names it."""
    return _SETTINGS.get(setting, setting.replace("_", " "))


def count_name(kind: str) -> str:
    """One of a dataset's counts, such as `unlabeled`, as a table names it."""
    return kind.replace("unlabeled", "unlabelled").replace("_", " ")


def metric_name(metric: str) -> str:
    """The metric as it is written inside a sentence."""
    return metric_info(metric).title


def metric_heading(metric: str) -> str:
    """The metric as it is written at the head of a table."""
    name = metric_name(metric)
    return name[:1].upper() + name[1:]


def effect_format(effect: Effect) -> NumberFormat:
    """Enough places to show how far the estimate is from no effect, as that of a year of age is not far."""
    reach = max(abs(end - effect.neutral) for end in effect.interval)
    return NumberFormat(min(9, max(2, 1 - floor(log10(reach)))) if 0 < reach < inf else 2)


def proper_name(method: str) -> str:
    """A registered method's name as its authors write it. Any other name is returned as it is."""
    return METHOD_INFO[method].title if method in METHOD_INFO else method


def method_title(run: Run, method: str) -> str:
    """A method's name in the config, with its key spelled properly: "milud (B)" becomes "MILUD (B)"."""
    methods = run.info["methods"]
    first, space, rest = method.partition(" ")
    title = proper_name(first) + space + rest if first == methods.get(method, {}).get("method") else method
    return method if title in methods else title  # two columns must not share a heading


def method_name(run: Run, method: str) -> str:
    """The name as it is shown: marked if the method is an oracle."""
    return method_title(run, method) + (ORACLE if is_oracle(run, method) else "")


def method_names(run: Run, methods: Iterable[str]) -> list[str]:
    """Each method's name as it is shown."""
    return [method_name(run, method) for method in methods]


def dataset_name(run: Run, dataset: str) -> str:
    """The name as it is shown: marked if the data is a stand-in."""
    return dataset + (STAND_IN if run.info["datasets"][dataset].get("stand_in") else "")


def stand_in_mark(cells: Sequence[Cell]) -> str:
    """The mark for a figure taken over these cells, if any of them is a stand-in."""
    return STAND_IN if any(cell.stand_in for cell in cells) else ""


def cells_by_protocol(scores: Scores) -> dict[str, list[Cell]]:
    """The cells of each kind of protocol."""
    return grouped(scores.cells, lambda cell: cell.protocol["kind"])


def _option_phrase(key: str, value: str) -> str:
    words = _SHORTER_OPTIONS.get(key, key).replace("_", " ")
    return {"true": words, "false": f"no {words}"}.get(value, f"{words} {value}")


def _protocol_names(scores: Scores, options: list[str]) -> dict[Cell, str]:
    """Each cell's kind of protocol if kinds vary, and the options that set it apart from the others of its kind."""
    kinds, names = cells_by_protocol(scores), {}
    for kind, cells in kinds.items():
        protocols = [given for given in scores.run.info["config"]["protocol"] if given["kind"] == kind]
        varying = [key for key in options if len({cell.settings[key] for cell in cells}) > 1]
        defaults = {key: "none" if value is None else value for key, value in protocol_defaults(kind).items()}
        implied = {key: setting_label(defaults[key]) for key in defaults if any(key not in own for own in protocols)}
        for cell in cells:
            named = [key for key in varying if cell.settings[key] != implied.get(key)]
            phrases = [_option_phrase(key, cell.settings[key]) for key in named]
            names[cell] = ", ".join([kind, *phrases] if len(kinds) > 1 or not phrases else phrases)
    return names


class RowNames:
    """The columns that name a table's rows: the dataset, and then each setting.

    Where protocols with unlike options are `mixed`, a column for each option would be mostly "none" and defaults. One
    column, "protocol", then has a short name in their place.
    """

    def __init__(self, scores: Scores) -> None:
        self._run = run = scores.run
        swept = [name for name in run.settings if name in run.info["config"].get("sweep", {})]
        options = [name for name in run.settings if name not in swept]
        shapes = {(given["kind"], frozenset(given) - {"datasets"}) for given in run.info["config"]["protocol"]}
        self.mixed = len(shapes) > 1 and bool(options)
        self.values = {cell: cell.settings for cell in scores.cells}
        if self.mixed:
            for cell, name in _protocol_names(scores, options).items():
                self.values[cell] = {"protocol": name} | {key: cell.settings[key] for key in swept}
        self.settings = ["protocol", *swept] if self.mixed else run.settings
        self.headings = ["dataset", *self.settings]

    def labels(self, cell: Cell) -> list[str]:
        """The start of a cell's row."""
        return [dataset_name(self._run, cell.dataset), *self.values[cell].values()]

    def cells_by(self, setting: str) -> dict[str, list[Cell]]:
        """The cells that have each value of one of `settings`."""
        return grouped(self.values, lambda cell: self.values[cell][setting])

    def phrase(self, setting: str, value: str) -> str:
        """One value of one of `settings`, so that it can be read without its heading."""
        return value if self.mixed and setting == "protocol" else f"{setting}={value}"


def cell_name(scores: Scores, cell: Cell, before: str = "") -> str:
    """A cell's name on one line, after the text `before`. The only cell of a run needs none, and gets no text."""
    if len(scores.cells) == 1:
        return ""
    names = RowNames(scores)
    settings = [names.phrase(key, value) for key, value in names.values[cell].items() if value != "none"]
    return before + ", ".join([dataset_name(scores.run, cell.dataset), *settings])
