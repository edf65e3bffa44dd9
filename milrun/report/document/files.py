"""Writing a report's files. report.html is one page that needs no other file, no script and no network."""

import base64
import io
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from PIL import Image

from milrun.files import remove_stale, write_atomically
from milrun.report.document.markup import latex_files, markdown_report
from milrun.report.document.model import Picture, Report
from milrun.report.document.text import printable

MAKER = "milrun report"  # in the metadata of each figure's files
_CURVES = ("roc", "precision-recall", "calibration", "predicted", "kaplan-meier")
_PICTURES = ["figure-*", "critical-difference", "published", "drivers-*", *_CURVES]
_PICTURES += [f"forest-{name}" for name in ("subgroups", "targets", "effects")]
_PICTURES += [f"curve-{name}" for name in _CURVES]
REPORT_FILES = ("table.md", "table.tex", "report.html")


def _embedded(picture: Picture) -> dict[str, object]:
    """The picture with a palette, which makes it about a third of the size."""
    image, content = Image.open(io.BytesIO(picture.png)), io.BytesIO()
    image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(content, "png")
    return {"data": base64.b64encode(content.getvalue()).decode(), "width": image.width * 11 // 20}


def to_html(report: Report) -> str:
    """The content of report.html, with all its text escaped."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"printable": printable, "embedded": _embedded}
    template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    sections = [part for part in (*report.sections, *report.appendix) if part.tables or part.pictures or part.listings]
    return template.render(report=report, sections=sections)


def write_files(report: Report, folder: Path) -> None:
    """Write the report in every format, and remove the figures and tables of an earlier one."""
    files: dict[str, str | bytes] = {"table.md": markdown_report(report), **latex_files(report)}
    for picture in (picture for section in (*report.sections, *report.appendix) for picture in section.pictures):
        files |= {f"{picture.name}.png": picture.png, f"{picture.name}.pdf": picture.pdf}
    for name, content in (files | {"report.html": to_html(report)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)
    remove_stale({*pictures_in(folder), *folder.glob("tables/*.tex")} - {folder / name for name in files})


def pictures_in(folder: Path) -> list[Path]:
    """The files there that are named as a report's figures are."""
    patterns = [f"{name}.{kind}" for name in _PICTURES for kind in ("png", "pdf")]
    return [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
