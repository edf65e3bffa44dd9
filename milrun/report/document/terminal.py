"""A report for the terminal: the answer, in a line for each row of its main table. The files have the detail."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table as RichTable
from rich.text import Text

from milrun.report.document.model import Report, Row, Table, TableEntry
from milrun.report.document.text import printable

DESIGN, TABLE, VERDICT = WHOLE = "design", "table", "verdict"
_ALIGNED_LABELS, _LONGEST_WORD = 40, 24  # in characters
_FEW_COLUMNS = 3  # which leave room for published figures beside ours


def for_terminal(report: Report, parts: Collection[str] = WHOLE) -> RenderableType:
    """Those `parts` of the report, for rich to print: what was done, the main table, and what it shows."""
    design, *verdicts = (Text(printable(text)) for text in report.opening_with_cautions("in the report"))
    contents: dict[str, list[RenderableType]] = {
        DESIGN: [design],
        TABLE: [Text(), *map(TerminalTable, report.main_tables), Text()],
        VERDICT: [*verdicts],
    }
    return Group(*(item for part in parts for item in contents[part]))


class _Detail(NamedTuple):
    """How much of each figure is shown."""

    spreads: bool = True
    intervals: int | None = None  # in so many columns; None for all
    roomy: bool = True  # else the zero before a point is dropped, and labels take two lines sooner

    def figure(self, entry: TableEntry, column: int) -> str:
        text = f"{entry.value}±{entry.spread}" if entry.spread and self.spreads else entry.value
        # Bold is lost when the output goes to a file, so the marks are characters.
        text += "*" if entry.bold else "~" if entry.tied else " " * bool(entry.interval)
        if entry.interval and (self.intervals is None or column < self.intervals):
            text += f"[{','.join(entry.interval)}]"
        text = f"{text.rstrip()} ({entry.remark})" if entry.remark else text.rstrip()
        return printable(text if self.roomy else re.sub(r"\b0(?=\.\d)", "", text))


_DETAILS = _Detail(), _Detail(False), _Detail(False, 1), _Detail(False, 0), _Detail(False, 0, False)  # most to least


def _labels(table: Table) -> list[str]:
    """Each row's labels as one text: aligned if they are short, else as name=value."""
    labels = [[printable(label) for label in row.labels] for row in table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*labels, strict=True)]
    if len(widths) < 3 or sum(widths) + len(widths) <= _ALIGNED_LABELS:
        return [" ".join(map(set_cell_size, row, widths)).rstrip() for row in labels]
    return [
        " ".join([row[0], *(f"{k}={v}" for k, v in zip(table.labels[1:], row[1:], strict=True) if v != "none")])
        for row in labels
    ]


def _folded(name: str, width: int) -> str:
    """On lines of that width, broken after a space or a punctuation mark where there is one."""
    return "\n".join(map(str.rstrip, re.findall(rf".{{1,{width}}}(?:$| |(?<=[-._]))|.{{1,{width}}}", name)))


class _Layout:
    """A table's text at one level of detail, and the widths that it needs."""

    def __init__(self, table: Table, detail: _Detail) -> None:
        self.table, self.detail = table, detail
        self.body = [line for pair in zip(_labels(table), table.rows, strict=True) for line in self._lines(*pair)]
        self.summary = [line for row in table.summary for line in self._lines(printable(row.labels[0]), row)]
        columns = zip(*self.body, *self.summary, strict=True)
        self.longest_label, *figures = (max(map(cell_len, texts)) for texts in columns)
        self.label_width = min(24 if detail.roomy else 16, max(12, *(cell_len(line[0]) for line in self.body)))
        words = [max(map(cell_len, re.split(r" |(?<=[-._])", printable(name)))) for name in table.columns]
        self.widths = [max(min(word, _LONGEST_WORD), figure) for word, figure in zip(words, figures, strict=True)]

    def _lines(self, label: str, row: Row) -> list[list[str]]:
        ours = [self.detail.figure(entry, column) for column, entry in enumerate(row.entries)]
        theirs = [self.detail.figure(entry.published, 0) if entry.published else "" for entry in row.entries]
        if len(ours) <= _FEW_COLUMNS or not any(theirs):
            return [[label, *(f"{a} (published {b})" if b else a for a, b in zip(ours, theirs, strict=True))]]
        return [[label, *ours], ["  published", *theirs]]

    def spare(self, width: int, columns: range) -> int:
        """What is left of `width` by the labels and these columns."""
        return width - self.label_width - sum(self.widths[column] + 1 for column in columns)

    def part(self, width: int, columns: range) -> RichTable:
        """These columns. Spare room keeps the labels on one line, then the headings, and then the columns apart."""
        spare, widths = max(0, self.spare(width, columns)), [self.label_width, *(self.widths[n] for n in columns)]
        names = [printable(", ".join(self.table.labels)), *(printable(self.table.columns[n]) for n in columns)]
        for number, wanted in enumerate([max(self.longest_label, cell_len(names[0])), *map(cell_len, names[1:])]):
            if (extra := max(0, wanted - widths[number])) <= spare or number == 0:
                widths[number], spare = widths[number] + min(extra, spare), spare - min(extra, spare)
        part, gap = RichTable(box=box.HORIZONTALS, show_edge=False, padding=0), int(spare >= len(widths))
        for name, room in zip(names, widths, strict=True):
            part.add_column(Text(_folded(name, room)), width=room + gap, overflow="fold")
        for lines in (self.body, self.summary):
            for label, *figures in lines:
                texts = [Text(text, "bold" if "*" in text else "") for text in map(figures.__getitem__, columns)]
                part.add_row(Text(_folded(label, widths[0])), *texts, style="dim" if label == "  published" else None)
            part.add_section()
        return part


@dataclass(frozen=True)
class TerminalTable:
    """A table that rich can print at any width, with as much detail as fits, and turned if only that keeps it whole.

    One that fits in neither way has its further columns below.
    """

    table: Table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table, width = self.table, options.max_width
        layouts = (_Layout(*choice) for choice in product([table, table.transposed()], _DETAILS))
        whole = (layout for layout in layouts if layout.spare(width, range(len(layout.widths))) >= 0)
        layout, start = next(whole, None) or _Layout(table, _DETAILS[-1]), 0
        yield Text(printable(table.title), style="bold")
        while start < len(layout.widths):
            ends = range(start + 1, len(layout.widths) + 1)
            stop = max((end for end in ends if layout.spare(width, range(start, end)) >= 0), default=start + 1)
            yield layout.part(width, range(start, stop))
            start = stop
        shown = "".join(text for line in layout.body for text in line[1:])
        keys = {"*": "* best", "~": "~ not significantly worse", "±": "± standard deviation", "[": "[95% interval]"}
        key = "; ".join(meaning for mark, meaning in keys.items() if mark in shown)
        yield from (Text(printable(text), "dim") for text in filter(None, [key, *table.marks]))
