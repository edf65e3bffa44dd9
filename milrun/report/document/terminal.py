"""A report on the terminal. Nothing is cut short: columns that do not fit go into a further table."""

import re
from dataclasses import dataclass
from math import ceil

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table as RichTable
from rich.text import Text

from milrun.report.document.model import Entry, Reach, Report, Row, Table
from milrun.report.document.text import plain

_LABEL_WIDTHS = 14, 40  # the least and the most
_WIDEST_COLUMN = 24


def for_terminal(report: Report) -> RenderableType:
    """The opening, the main tables and then any cautions, for rich to print."""
    opening = Text("\n".join(map(plain, report.opening_with_cautions())) + "\n")
    cautions = [Text(plain(item.text) + "\n", style="yellow") for item in report.cautions]
    tables = [TerminalTable(table) for section in report.reaching(Reach.TERMINAL) for table in section.tables]
    return Group(opening, *tables, *cautions)


def _tight(text: str) -> str:
    """Without the spaces at which a figure's spread or interval could be broken."""
    return re.sub(r"(?<=\d), (?=[-+\d])", ",", plain(text).replace(" ± ", "±"))


def _entry(entry: Entry) -> Text:
    number, *remarks = re.split(r" (?=[(\[])", _tight(entry.text))
    # Bold is lost when the output goes to a file, so the marks are characters.
    text = Text(number + "*", "bold") if entry.bold else Text(f"{number}~" if entry.tied else number)
    return Text("\n").join([text, *map(Text, remarks)])


def _labels(table: Table) -> tuple[list[str], int]:
    """Each row's labels as one text, and the width they need: aligned if they are short, else as name=value."""
    labels = [[plain(label) for label in row.labels] for row in table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*labels, strict=True)]
    if len(widths) < 3 or sum(widths) + len(widths) <= _LABEL_WIDTHS[1]:
        texts = [" ".join(map(set_cell_size, row, widths)).rstrip() for row in labels]
    else:
        texts = [
            " ".join([row[0], *(f"{k}={v}" for k, v in zip(table.labels[1:], row[1:], strict=True) if v != "none")])
            for row in labels
        ]
    words = [word for text in [*table.labels, *(row.labels[0] for row in table.summary)] for word in text.split()]
    return texts, max(_LABEL_WIDTHS[0], *map(cell_len, texts), *map(cell_len, map(plain, words)))


@dataclass(frozen=True)
class TerminalTable:
    """A table that rich can print at any width."""

    table: Table

    def _width(self, column: int) -> int:
        entries = [row.entries[column] for row in self.table.rows + self.table.summary]
        lines = [line for item in entries for line in [*_entry(item).plain.splitlines(), _tight(item.published)]]
        whole = max(map(cell_len, [plain(self.table.columns[column]), *lines]))
        return max(min(whole, _WIDEST_COLUMN), *(cell_len(word) for line in lines for word in line.split(" ")))

    def _part(self, labels: list[str], label_width: int, widths: dict[int, int]) -> RichTable:
        part = RichTable(box=box.HORIZONTALS, show_edge=False, padding=0)
        part.add_column(Text(", ".join(map(plain, self.table.labels))), width=label_width, overflow="fold")
        for column, width in widths.items():
            part.add_column(Text(plain(self.table.columns[column])), width=width, overflow="fold")

        def add(label: str, row: Row) -> None:
            part.add_row(Text(label), *(_entry(row.entries[column]) for column in widths))
            if any(figures := [_tight(row.entries[column].published) for column in widths]):
                part.add_row(Text("  published"), *map(Text, figures), style="dim")

        for label, row in zip(labels, self.table.rows, strict=True):
            add(label, row)
        if self.table.summary:
            part.add_section()
        for row in self.table.summary:
            add(plain(row.labels[0]), row)
        return part

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        labels, needed = _labels(self.table)
        label_width = min(needed, max(_LABEL_WIDTHS[0], options.max_width // 2))
        widths = [self._width(column) for column in range(len(self.table.columns))]
        fitting = max(1, (options.max_width - label_width) // (max(widths) + 1))
        each = ceil(len(widths) / ceil(len(widths) / fitting))
        yield Text(plain(self.table.title), style="bold")
        for start in range(0, len(widths), each):
            chosen = dict(list(enumerate(widths))[start : start + each])
            # Spare room keeps the summary's labels on one line, and then the columns apart.
            spare = max(0, options.max_width - label_width - sum(chosen.values()) - len(chosen))
            longest = max((cell_len(plain(row.labels[0])) for row in self.table.summary), default=0)
            extra = min(spare, max(0, longest - label_width) + 1)
            gap = int(spare - extra >= len(chosen))
            yield Text()
            yield self._part(labels, label_width + extra, {column: width + gap for column, width in chosen.items()})
        yield Text()
        for note in self.table.all_notes("*", "~"):
            yield Text(plain(note))
        yield Text()
