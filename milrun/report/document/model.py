"""The parts of a report: sections of tables and pictures. Their text is unescaped, as each format has its own rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isnan, nan
from typing import NamedTuple

from milrun.report.document.text import FEWER, ORACLE, STAND_IN, distinct, grouped, listed

RESULTS = "Results"  # the section whose tables are those of table.tex; in table.md each has the report's cautions


@dataclass(frozen=True)
class TableEntry:
    """A figure or a phrase in a table. In full it reads "value ± spread [low, high] (remark)"."""

    value: str
    spread: str = ""
    interval: tuple[str, ...] = ()  # its two ends
    remark: str = ""
    bold: bool = False
    tied: bool = False  # with the best, which is bold
    published: "TableEntry | None" = None

    @property
    def pieces(self) -> tuple[str, str, str]:
        """The text of the value, the spread and the interval, which formats set apart. A remark follows the last."""
        spread = f" ± {self.spread}" if self.spread else ""
        remark = f" ({self.remark})" if self.remark else ""
        if self.interval:
            return self.value, spread, f" [{', '.join(self.interval)}]{remark}"
        return (self.value, spread + remark, "") if spread else (self.value + remark, "", "")

    @property
    def text(self) -> str:
        """The entry on one line."""
        return "".join(self.pieces)


@dataclass(frozen=True)
class NumberFormat:
    """How the values of one metric are printed."""

    places: int = 3
    percent: bool = False

    def __call__(self, value: float, signed: bool = False) -> str:
        return format(100 * value if self.percent else value, f"{'+' if signed else ''}z.{self.places}f")

    def entry(
        self, value: float, low: float = nan, high: float = nan, *, std: float = nan, signed: bool = False
    ) -> TableEntry:
        """A value for a table, with its interval and its standard deviation unless they are NaN."""
        if isnan(value):
            return TableEntry("n/a")
        interval = () if isnan(low) else (self(low, signed), self(high, signed))
        return TableEntry(self(value, signed), "" if isnan(std) else self(std), interval)

    def in_words(self, value: float, low: float = nan, high: float = nan, signed: bool = False) -> str:
        """A value and any interval, for a sentence."""
        unit = "%" if self.percent else ""
        interval = "" if isnan(low) else f" (95% interval {self(low, signed)}{unit} to {self(high, signed)}{unit})"
        return self(value, signed) + unit + interval


RATIOS = NumberFormat(2)


class Row:
    """The labels on the left, and an entry for each column. A summary row has one label, which spans the others."""

    def __init__(self, labels: list[str], entries: Iterable[TableEntry | str]) -> None:
        self.labels = labels
        self.entries = [TableEntry(entry) if isinstance(entry, str) else entry for entry in entries]

    @property
    def published(self) -> list[str]:
        """The published figures, or nothing if the row has none."""
        figures = [entry.published.text if entry.published else "" for entry in self.entries]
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

    @property
    def marks(self) -> list[str]:
        """The notes that explain a mark on a name."""
        return [note for note in self.notes if note.startswith((STAND_IN, ORACLE, FEWER))]

    def legend(self, bold: str, tied: str) -> list[str]:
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


@dataclass(frozen=True)
class Section:
    """Tables, then figures, then `listings`: preformatted texts by their headings. An empty section is not shown."""

    title: str
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    listings: list[tuple[str, list[str]]] = field(default_factory=list)


class Caution(NamedTuple):
    """A reason to doubt a run's figures."""

    text: str  # in full, starting with a word that names its kind
    gist: str = "the checks of the data gave a warning"  # in brief, with {} for the methods that it is about
    method: str = ""


@dataclass(frozen=True)
class Report:
    """What a run or an evaluation found."""

    title: str
    opening: list[str]  # paragraphs
    cautions: list[Caution]
    notices: list[str]  # of less weight, so only the page has them
    latex_names: dict[str, str]  # the raw LaTeX that stands for some headings and labels
    actions: list[str]  # what was done about leaks; the terminal had it before the run
    main_tables: list[Table]  # for the terminal
    sections: Sequence[Section] = ()
    appendix: Sequence[Section] = ()  # only the page has these

    def opening_with_cautions(self, where: str = "below") -> list[str]:
        """The opening, and a sentence that names each kind of caution, for formats that give them elsewhere."""
        if not self.cautions:
            return self.opening
        kinds = grouped(self.cautions, lambda caution: caution.gist)
        gists = [gist.format(listed(distinct(item.method for item in kinds[gist]), most=4)) for gist in kinds]
        return [*self.opening, f"Before you quote a figure, read the cautions {where}: {'; '.join(gists)}."]
