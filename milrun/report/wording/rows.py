"""What a table's rows are called: a column for each setting or, where protocols are mixed, one short name."""

from milrun.report.analysis.cells import Cell
from milrun.report.analysis.scores import Scores, defaults_of
from milrun.report.document.text import setting_label
from milrun.report.wording.names import dataset_name

PROTOCOL = "protocol"
_SHORTER = {"negative_prior": "prior", "positive_prior": "prior"}  # the kind says of which class


def cells_by_kind(scores: Scores) -> dict[str, list[Cell]]:
    """The cells of each kind of protocol."""
    kinds: dict[str, list[Cell]] = {}
    for cell in scores.cells:
        kinds.setdefault(cell.protocol["kind"], []).append(cell)
    return kinds


def _phrase(key: str, value: str) -> str:
    words = _SHORTER.get(key, key).replace("_", " ")
    return {"true": words, "false": f"no {words}"}.get(value, f"{words} {value}")


def _protocol_names(scores: Scores, options: list[str]) -> dict[Cell, str]:
    """Each cell's kind if kinds vary, and the options that set it apart from the others of its kind."""
    kinds, names = cells_by_kind(scores), {}
    for kind, cells in kinds.items():
        entries = [entry for entry in scores.run.info["config"]["protocol"] if entry["kind"] == kind]
        varying = [key for key in options if len({cell.settings[key] for cell in cells}) > 1]
        unsaid = {
            key: "none" if value is None else setting_label(value)
            for key, value in defaults_of(kind).items()
            if not all(key in entry for entry in entries)
        }
        for cell in cells:
            parts = [_phrase(key, cell.settings[key]) for key in varying if cell.settings[key] != unsaid.get(key)]
            names[cell] = ", ".join([kind, *parts] if len(kinds) > 1 or not parts else parts)
    return names


class RowNames:
    """The headings of the columns that name a row, and what each cell has in them."""

    def __init__(self, scores: Scores) -> None:
        self._run = run = scores.run
        swept = [name for name in run.settings if name in run.info["config"].get("sweep", {})]
        options = [name for name in run.settings if name not in swept]
        shapes = {(entry["kind"], frozenset(entry) - {"datasets"}) for entry in run.info["config"]["protocol"]}
        # With unlike protocols, a column for each option would be mostly "none" and defaults.
        self.mixed = len(shapes) > 1 and bool(options)
        self.values = {cell: cell.settings for cell in scores.cells}
        if self.mixed:
            names = _protocol_names(scores, options)
            self.values = {
                cell: {PROTOCOL: names[cell]} | {key: cell.settings[key] for key in swept} for cell in scores.cells
            }
        self.settings = [PROTOCOL, *swept] if self.mixed else run.settings
        self.headings = ["dataset", *self.settings]

    def labels(self, cell: Cell) -> list[str]:
        """The start of a cell's row."""
        return [dataset_name(self._run, cell.dataset), *self.values[cell].values()]

    def said(self, setting: str, value: str) -> str:
        """One value of one of `settings`, so that it can be read without its heading."""
        return value if self.mixed and setting == PROTOCOL else f"{setting}={value}"

    def title(self, cell: Cell) -> str:
        """The row's name on one line."""
        settings = [self.said(key, value) for key, value in self.values[cell].items() if value != "none"]
        return ", ".join([dataset_name(self._run, cell.dataset), *settings])


def in_cell(scores: Scores, cell: Cell) -> str:
    """The end of a title, which names the cell if the run has several."""
    return f": {RowNames(scores).title(cell)}" if len(scores.cells) > 1 else ""
