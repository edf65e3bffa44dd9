"""A report as a list of sections. Its text is unescaped: each format escapes it in its own way."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

from milrun.report.document.text import listed


@dataclass(frozen=True)
class Entry:
    """One figure or phrase, with any published figure that goes beside it."""

    text: str
    bold: bool = False
    published: str = ""
    tied: bool = False  # with the best, which is bold


@dataclass(frozen=True)
class Row:
    """The labels on the left, and an entry for each column."""

    labels: list[str]  # a summary row has one, which spans the label columns
    entries: list[Entry]

    @staticmethod
    def of(labels: list[str], texts: list[str]) -> "Row":
        """A row of plain entries."""
        return Row(labels, [Entry(text) for text in texts])

    @property
    def published(self) -> list[str]:
        """The published figures, or nothing if the row has none."""
        figures = [entry.published for entry in self.entries]
        return figures if any(figures) else []


@dataclass(frozen=True)
class Table:
    """`labels` and `columns` are the headings. The `summary` rows follow the others, below a rule."""

    title: str
    labels: list[str]
    columns: list[str]
    rows: list[Row]
    summary: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    test: str = ""  # the one that decides ties, if bold marks the best
    anchors: list[str] = field(default_factory=list)  # for LaTeX's cross-references
    words: bool = False  # the entries are phrases, which are aligned left and may wrap
    subtitle: str = ""  # a sentence that LaTeX has in the caption, and the other formats before the notes

    def transposed(self) -> "Table":
        """With a column for each row."""
        rows = self.rows + self.summary
        turned = [Row([name], [row.entries[number] for row in rows]) for number, name in enumerate(self.columns)]
        return replace(self, labels=[""], columns=[", ".join(row.labels) for row in rows], rows=turned, summary=[])

    def all_notes(self, bold: str, tied: str) -> list[str]:
        """The subtitle, what the marks mean, and the notes."""
        return [*filter(None, [self.subtitle]), *self.key(bold, tied), *self.notes]

    def key(self, bold: str, tied: str) -> list[str]:
        """What the marks mean, given how a format names them."""
        entries = [entry for row in self.rows + self.summary for entry in row.entries]
        meanings = []
        if self.test and any(entry.bold for entry in entries):
            meanings.append(f"{bold} the best mean.")
        if any(entry.tied for entry in entries):
            meanings.append(f"{tied} not significantly worse than the best ({self.test}, 95%).")
        return meanings


@dataclass(frozen=True)
class Picture:
    """A finished figure. `name` is its files' name without the extension. The caption is not drawn into them."""

    name: str
    caption: str
    png: bytes
    pdf: bytes
    notes: list[str]  # the rest of the caption


class Reach(IntEnum):
    """Where a section is shown. Each includes those before it."""

    PAGE = 0
    FILES = 1  # table.md and table.tex
    TERMINAL = 2


@dataclass(frozen=True)
class Section:
    """Tables, then figures, then `listings`: preformatted texts by their headings. An empty section is not shown."""

    title: str
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    listings: list[tuple[str, list[str]]] = field(default_factory=list)
    reach: Reach = Reach.PAGE
    cautioned: bool = False  # in a file its tables each have the report's cautions, as one may be copied out alone


class Caution(NamedTuple):
    """A caution in full, starting with a word that names its kind; and in brief, with {} for its `subject`."""

    text: str
    gist: str = "the checks of the data gave a warning"
    subject: str = ""


@dataclass(frozen=True)
class Report:
    """What a run or an evaluation found."""

    title: str
    opening: list[str]  # paragraphs
    sections: list[Section]
    cautions: list[Caution] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # of less weight, so only the page has them
    latex_names: dict[str, str] = field(default_factory=dict)  # the raw LaTeX that stands for some headings and labels
    actions: list[str] = field(default_factory=list)  # what was done about leaks; the terminal had it before the run

    def reaching(self, reach: Reach) -> list[Section]:
        """The sections that are shown there."""
        return [section for section in self.sections if section.reach >= reach]

    def opening_with_cautions(self) -> list[str]:
        """The opening, and a sentence that names each kind of caution, for formats that give them further down."""
        if not self.cautions:
            return self.opening
        subjects: dict[str, list[str]] = {}
        for item in self.cautions:
            subjects.setdefault(item.gist, []).append(item.subject)
        gists = [gist.format(listed(list(dict.fromkeys(names)), most=4)) for gist, names in subjects.items()]
        return [*self.opening, f"Before you quote a figure, read the cautions below: {'; '.join(gists)}."]
