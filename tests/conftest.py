import io
import os
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from threadpoolctl import threadpool_limits

from milrun.methods.registry import METHOD_INFO, missing_libraries
from milrun.numerics.distances import compiling_notice

ROOT = Path(__file__).parent.parent
# The networks are too slow for the tests that run over every method, and have a contract of their own.
CORE_METHODS = [name for name, info in METHOD_INFO.items() if not info.extra and name != "covariates"]
needs_deep = pytest.mark.skipif(bool(missing_libraries("deep")), reason="the extra `deep` is missing: run `make deep`")

os.environ["MILRUN_OFFLINE"] = "1"
os.environ["COLUMNS"] = "2000"  # so that a message is on one line
settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.name.startswith("milrun.methods.neural."):  # the docstrings' examples
            item.add_marker(needs_deep)


@pytest.fixture(autouse=True, scope="session")
def isolated(tmp_path_factory):
    os.environ["MILRUN_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    compiling_notice()  # or whichever test came first would find it in its output
    with threadpool_limits(1):
        yield


@cache
def blank_picture(kind, metadata):
    content = io.BytesIO()
    Figure(figsize=(0.2, 0.2)).canvas.print_figure(content, format=kind, metadata=dict(metadata))
    return content.getvalue()


@pytest.fixture(autouse=True)
def blank_pictures(request, monkeypatch):
    """Figures are built but saved blank, since rendering them is most of a small run's time."""

    def save(figure, file, format, metadata=None, **options):
        file.write(blank_picture(format, tuple((metadata or {}).items())))

    if not request.path.is_relative_to(ROOT / "tests/report") and not request.node.get_closest_marker("draws"):
        monkeypatch.setattr(Figure, "savefig", save)
        monkeypatch.setattr(ConstrainedLayoutEngine, "execute", lambda engine, figure: None)


@pytest.fixture
def formats():
    """Other people's files in the field's layouts, kept in `formats` beside the folder that MILRUN_DATA names."""
    folder = Path(os.environ.get("MILRUN_DATA", "/nonexistent")).parent / "formats"
    if not (folder / "expected.yaml").is_file():
        pytest.skip("no `formats` folder of real files beside MILRUN_DATA")
    return folder


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, from a scratch folder."""
    from milrun.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["milrun", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return run
