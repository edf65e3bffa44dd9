"""The docstrings are the reference, so they must be complete."""

import ast
import inspect
import re

import pytest

import milrun
from milrun.core.docstrings import entries, sections
from milrun.methods.registry import METHOD_INFO
from tests.conftest import ROOT


def undocumented(thing):
    """The parameters that are neither listed nor, as suits a small method, named in a sentence."""
    try:
        names = {name for name in inspect.signature(thing).parameters if name != "self" and name[0] != "_"}
    except ValueError:  # an exception class has no signature
        return set()
    if inspect.isfunction(thing) and "." in thing.__qualname__:
        names -= set(re.findall(r"`(\w+)`", sections(thing.__doc__)[""]))
    listed = entries(sections(thing.__doc__).get("Parameters", "")).values()
    return names - {name.strip(" *") for entry in listed for name in entry.splitlines()[0].split(":")[0].split(",")}


@pytest.mark.parametrize("name", milrun.__all__)
def test_a_public_name_explains_every_parameter_and_has_an_example(name):
    thing = getattr(milrun, name)
    is_exception = inspect.isclass(thing) and issubclass(thing, Exception)
    assert is_exception or ">>>" in sections(thing.__doc__).get("Examples", "")
    own = [
        method
        for key, method in (inspect.getmembers(thing, inspect.isfunction) if inspect.isclass(thing) else [])
        if not key.startswith("_") and method.__module__.startswith("milrun.")
    ]
    assert {item.__qualname__: missing for item in (thing, *own) if (missing := undocumented(item))} == {}


@pytest.mark.parametrize("name", METHOD_INFO)
def test_a_method_has_its_attributes_and_citation(name):
    info = METHOD_INFO[name]
    found = sections(info.load().__doc__)
    assert "classes_" in entries(found["Attributes"])
    assert info.citation[-4:] in found.get("References", "")


def test_every_public_class_and_function_has_a_docstring():
    bare = [
        f"{path.relative_to(ROOT)}: {node.name}"
        for path in (ROOT / "milrun").rglob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name[0] != "_" and not ast.get_docstring(node)
    ]
    assert bare == []
