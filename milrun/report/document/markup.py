"""A report as text: Markdown and LaTeX."""

import re
from collections.abc import Mapping
from dataclasses import replace

from milrun.report.document.model import RESULTS, Report, Row, Table, TableEntry
from milrun.report.document.text import distinct, latex, markdown

_LATEX_HEADER = "% Needs \\usepackage[T1]{fontenc} and \\usepackage{booktabs,graphicx}.\n"
_LINES_A_PAGE = 36

# Markdown


def markdown_report(report: Report) -> str:
    """The content of table.md."""
    parts = [f"{markdown(text)}\n" for text in [*report.opening_with_cautions(), *report.actions]]
    for section in report.sections:
        for table in section.tables:
            parts.append(to_markdown(table))
            if section.title == RESULTS and report.cautions:
                parts.append("".join(f"- {markdown(item.text)}\n" for item in report.cautions))
        for picture in section.pictures:
            caption = markdown(" ".join([f"{picture.caption}.", *picture.notes]))
            parts.append(f"![{markdown(picture.caption)}]({picture.name}.png)\n\n{caption}\n")
    return "\n".join(parts)


def _markdown_entry(entry: TableEntry) -> str:
    mark = "**" if entry.bold else "*" if entry.tied else ""
    text = mark + markdown(entry.text) + mark
    return f"{text} ({entry.published.text})" if entry.published else text


def to_markdown(table: Table) -> str:
    """The table with its title and notes."""
    width, align = len(table.labels), ":--" if table.words else "--:"
    lines = [[*map(markdown, table.labels + table.columns)], [":--"] * width + [align] * len(table.columns)]
    for row in table.rows + table.summary:
        padding = [""] * (width - len(row.labels))
        lines.append([*map(markdown, row.labels), *padding, *map(_markdown_entry, row.entries)])
    notes = [*filter(None, [table.subtitle]), *table.legend("Bold:", "Italic:"), *table.notes]
    if any(row.published for row in table.rows):
        notes.append("Published figures are in parentheses.")
    title = f"## {markdown(table.title)}" if table.title else ""
    parts = [title, "\n".join(f"| {' | '.join(line)} |" for line in lines), "\n".join(map(markdown, notes))]
    return "\n\n".join(filter(None, parts)) + "\n"


# LaTeX


def latex_files(report: Report) -> dict[str, str]:
    """table.tex, with the tables of results as one would print them, and a file in `tables` for each other table.

    They are for `\\input`. What a paper says in its own words, such as the opening and the cautions, is in comments.
    """
    files, remarks = {}, [*report.opening, *report.actions, *(caution.text for caution in report.cautions)]
    for section in report.sections:
        if section.title == RESULTS:
            notes = [note for table in section.tables for note in table.notes if note not in table.marks]
            comments = [f"% {latex(text)}\n" for text in distinct(remarks + notes)]
            floats = [to_latex(replace(table, notes=table.marks), report.latex_names) for table in section.tables]
            files["table.tex"] = "".join([_LATEX_HEADER, *comments, *floats])
            continue
        for number, table in enumerate(section.tables, 1):
            name = section.title.lower().replace(" ", "-") + (f"-{number}" if number > 1 else "")
            files[f"tables/{name}.tex"] = _LATEX_HEADER + to_latex(table, report.latex_names)
    return files


def _latex_figure(text: str, bold: bool = False, tied: bool = False) -> str:
    text = re.sub(r"(?<!\w)(?<!\{\})-(?=\d)", "$-$", latex(text))  # a minus sign, and not a hyphen
    if bold:
        return rf"\textbf{{{text}}}"
    return rf"\underline{{{text}}}" if tied else text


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
        value, spread, interval = entry.pieces
        figures.append(names.get(value, _latex_figure(value + spread, entry.bold, entry.tied)))
        intervals.append(_latex_figure(interval.strip()))
    lines = [[*(labels if len(labels) == width else map(spanning, labels)), *figures]]
    if any(intervals):
        lines.append([spanning(""), *(rf"{{\footnotesize {text}}}" for text in intervals)])
    if row.published:
        lines.append([spanning(r"\quad\textit{published}"), *(rf"\textit{{{latex(text)}}}" for text in row.published)])
    return "\n".join(" & ".join(line) + r" \\" for line in lines)


def to_latex(table: Table, names: Mapping[str, str]) -> str:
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
    lines, notes = [], table.legend("Bold:", "Underlined:") + table.notes
    heading = f"{table.title}. {table.subtitle}" if table.subtitle else table.title
    caption = rf"\caption{{{latex(heading)}}}" + "".join(map(_latex_label, table.anchors))
    for page in pages:
        lines += [
            r"\begin{table}[htbp]\centering\small",
            caption + r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * width}{'c' * len(table.columns)}}}\toprule",
            _latex_row(Row(table.labels, table.columns), width, names) + r" \midrule",
            *page,
            r"\bottomrule\end{tabular}}",
            *([rf"\par\smallskip{{\footnotesize\raggedright {' '.join(map(latex, notes))}\par}}"] if notes else []),
            r"\end{table}",
        ]
        caption = rf"\addtocounter{{table}}{{-1}}\caption{{{latex(table.title)}, continued}}"
    return "\n".join(lines) + "\n"
