"""report.html in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from milrun.report.document.text import printable
from milrun.report.output import write_report
from milrun.study.reproduction.published import published_for
from tests.report.runs import ODD_NAMES, TEN_FOLDS, around, make_run, odd_run

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# A headless window cannot be as narrow as a phone, but a frame can.
MEASURE = """<script>
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: all("img").map(image => image.src.startsWith("data:") && image.naturalWidth > 0),
    foreign: all("#injected, script, link").length,
    deadLinks: all("a").filter(link => !page.querySelector(link.getAttribute("href"))).length,
    columns: all("#results .column").map(cell => cell.textContent),
    verdicts: all("#against-the-paper .block:nth-of-type(2) td:last-child").map(cell => cell.textContent.trim()),
  };
}));
</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")
def test_report_in_chromium_narrow_and_wide(tmp_path):
    methods = {"mi-svm": around(0.874), "miles": around(0.6, 1), "mics": around(0.98, 2)}
    frames = ""
    for run in (odd_run(), make_run({"musk1": methods}, protocol=TEN_FOLDS, published="mics-table3")):
        write_report(run, tmp_path, published_for(run))
        page = html.escape((tmp_path / "report.html").read_text(encoding="utf-8"))
        frames += "".join(f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (400, 1280))
    (tmp_path / "frames.html").write_text(f'<meta charset="utf-8">{MEASURE}{frames}', encoding="utf-8")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    profile, address = f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "frames.html").as_uri()
    command = [CHROMIUM, *FLAGS.split(), *as_root, profile, address]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    pages = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert [(page["overflow"], page["foreign"], page["deadLinks"]) for page in pages] == [(0, 0, 0)] * 4
    assert [page["images"] for page in pages] == [[True]] * 4
    assert pages[0]["columns"] == [printable(name) for name in ODD_NAMES]
    assert pages[2]["verdicts"] == ["matches", "lower", "higher"]
