"""pyproject.toml and requirements.lock state the packages that the code imports, and no others."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def names(requirements):
    return {re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", line)[0]).lower() for line in requirements}


def imported():
    """The distributions that the package imports. One that is not installed goes by its module's name."""
    nodes = [node for path in (ROOT / "milrun").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    foreign = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {"milrun"}
    installed = {"openslide": ["openslide-python"]} | packages_distributions()  # whose module has another name
    return names(installed.get(name, [name])[0] for name in foreign)


def test_the_stated_packages_are_the_imported_ones():
    optional = [line for extra in EXTRAS.keys() - {"dev", "bench"} for line in EXTRAS[extra]]
    assert names(PROJECT["dependencies"] + optional) == imported() | {"openslide-bin"}  # openslide loads it


def test_every_stated_package_is_locked():
    stated = names(PROJECT["dependencies"] + [line for extra in EXTRAS.values() for line in extra])
    assert stated <= names((ROOT / "requirements.lock").read_text().splitlines())
