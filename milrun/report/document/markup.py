"""Tables and reports as Markdown and as LaTeX."""

import re
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from milrun.report.document.model import Entry, Reach, Report, Row, Table
from milrun.report.document.text import latex, markdown

LATEX_HEADER = "% Needs \\usepackage[T1]{fontenc} and \\usepackage{booktabs,graphicx}.\n"
_LINES_A_PAGE = 36


def markdown_report(report: Report) -> str:
    """The content of table.md."""
    parts = [f"{markdown(text)}\n" for text in [*report.opening_with_cautions(), *report.actions]]
    for section in report.reaching(Reach.FILES):
        for table in section.tables:
            parts.append(to_markdown(table))
            if section.cautioned and report.cautions:
                parts.append("".join(f"- {markdown(item.text)}\n" for item in report.cautions))
        for picture in section.pictures:
            caption = markdown(" ".join([f"{picture.caption}.", *picture.notes]))
            parts.append(f"![{markdown(picture.caption)}]({picture.name}.png)\n\n{caption}\n")
    return "\n".join(parts)


def latex_report(report: Report) -> str:
    """The content of table.tex. It is for `\\input`, so it has no figures, and the opening is in comments."""
    parts = [LATEX_HEADER, *(f"% {latex(text)}\n" for text in [*report.opening_with_cautions(), *report.actions])]
    for section in report.reaching(Reach.FILES):
        cautions = [item.text for item in report.cautions] if section.cautioned else []
        parts += [
            to_latex(replace(table, notes=table.notes + cautions), report.latex_names) for table in section.tables
        ]
    return "".join(parts)


def _markdown_entry(entry: Entry) -> str:
    text = markdown(entry.text)
    if entry.bold:
        text = f"**{text}**"
    elif entry.tied:
        text = f"*{text}*"
    return f"{text} ({entry.published})" if entry.published else text


def to_markdown(table: Table) -> str:
    """The table with its title and notes."""
    width, align = len(table.labels), ":--" if table.words else "--:"
    lines = [[*map(markdown, table.labels + table.columns)], [":--"] * width + [align] * len(table.columns)]
    for row in table.rows + table.summary:
        padding = [""] * (width - len(row.labels))
        lines.append([*map(markdown, row.labels), *padding, *map(_markdown_entry, row.entries)])
    notes = table.all_notes("Bold:", "Italic:")
    if any(row.published for row in table.rows):
        notes.append("Published figures are in parentheses.")
    title = f"## {markdown(table.title)}" if table.title else ""
    parts = [title, "\n".join(f"| {' | '.join(line)} |" for line in lines), "\n".join(map(markdown, notes))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _latex_entry(entry: Entry) -> str:
    text = re.sub(r"(?<!\w)(?<!\{\})-(?=\d)", "$-$", latex(entry.text))
    if entry.bold:
        return rf"\textbf{{{text}}}"
    return rf"\underline{{{text}}}" if entry.tied else text


def _latex_label(name: str) -> str:
    """Only characters that are safe in a label, with the others as their code points so that names stay apart."""
    safe = re.sub(r"[^A-Za-z0-9.:-]", lambda char: f"U{ord(char[0]):X}", re.sub(r"[\s_]+", "-", name))
    return rf"\label{{tab:{safe}}}"


def _latex_row(row: Row, width: int, names: Mapping[str, str]) -> str:
    """The row, with any intervals and any published figures on further lines."""

    def spanning(text: str) -> str:
        return rf"\multicolumn{{{width}}}{{l}}{{{text}}}"

    labels = [names.get(label, latex(label)) for label in row.labels]
    figures, intervals = [], []
    for entry in row.entries:
        figure, bracket, rest = entry.text.partition(" [") if entry.text[:1] in "+-0123456789" else (entry.text, "", "")
        figures.append(names.get(figure, _latex_entry(replace(entry, text=figure))))
        intervals.append(_latex_entry(Entry(bracket.strip() + rest)))
    lines = [[*(labels if len(labels) == width else map(spanning, labels)), *figures]]
    if any(intervals):
        lines.append([spanning(""), *(rf"{{\footnotesize {text}}}" for text in intervals)])
    if row.published:
        lines.append([spanning(r"\quad\textit{published}"), *(rf"\textit{{{latex(text)}}}" for text in row.published)])
    return "\n".join(" & ".join(line) + r" \\" for line in lines)


def to_latex(table: Table, names: Mapping[str, str] = MappingProxyType({})) -> str:
    """One float, or several if the table is taller than a page. A wide one is scaled down to the line.

    `names` has raw LaTeX for headings and labels that are not to be escaped.
    """
    width = len(table.labels)
    pages: list[list[str]] = [[]]
    for number, row in enumerate(table.rows + table.summary):
        if len(pages[-1]) >= _LINES_A_PAGE:
            pages.append([])
        elif number == len(table.rows) and pages[-1]:
            pages[-1].append(r"\midrule")
        pages[-1] += _latex_row(row, width, names).splitlines()
    lines, notes = [], table.key("Bold:", "Underlined:") + table.notes
    heading = f"{table.title}. {table.subtitle}" if table.subtitle else table.title
    caption = rf"\caption{{{latex(heading)}}}" + "".join(map(_latex_label, table.anchors))
    for page in pages:
        lines += [
            r"\begin{table}[htbp]\centering\small",
            caption + r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * width}{'c' * len(table.columns)}}}\toprule",
            _latex_row(Row.of(table.labels, table.columns), width, names) + r" \midrule",
            *page,
            r"\bottomrule\end{tabular}}",
            rf"\par\smallskip{{\footnotesize\raggedright {' '.join(map(latex, notes))}\par}}",
            r"\end{table}",
        ]
        caption = rf"\addtocounter{{table}}{{-1}}\caption{{{latex(table.title)}, continued}}"
    return "\n".join(lines) + "\n"
