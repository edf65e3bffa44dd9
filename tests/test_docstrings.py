"""The docstrings are the reference, so they must be complete."""

import ast
import inspect
import pkgutil
import re

import milrun
from milrun.methods.registry import METHOD_INFO
from scripts.api_pages import public_names
from scripts.docstrings import entries, sections, with_inherited
from tests.conftest import ROOT

PUBLIC = {name: members for names in public_names().values() for name, members in names.items()}


def undocumented(thing):
    """The parameters that are neither listed nor, as suits a small method, named in a sentence."""
    try:
        names = {name for name in inspect.signature(thing).parameters if name != "self" and name[0] != "_"}
    except ValueError:  # an exception class has no signature
        return set()
    if inspect.isfunction(thing):
        names -= set(re.findall(r"`(\w+)`", sections(thing.__doc__)[""]))
    listed = entries(sections(with_inherited(thing)).get("Parameters", "")).values()
    return names - {name.strip(" *") for entry in listed for name in entry.splitlines()[0].split(":")[0].split(",")}


def test_the_list_has_what_milrun_exports_and_what_the_manual_imports():
    assert {name for name in PUBLIC if name.count(".") == 1} == {f"milrun.{name}" for name in milrun.__all__}
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    imports = re.findall(r"^(?:>>> )?from (milrun\S*) import (.*)", manual, re.MULTILINE)
    assert {f"{module}.{name}" for module, names in imports for name in names.split(", ")} - set(PUBLIC) == set()


def test_every_public_name_and_member_exists_and_has_a_docstring():
    paths = [path for name, members in PUBLIC.items() for path in [name, *(f"{name}.{member}" for member in members)]]
    assert [path for path in paths if not pkgutil.resolve_name(path).__doc__] == []


def test_each_exported_name_explains_every_parameter_and_has_an_example():
    faults = {}
    for name in milrun.__all__:
        thing = getattr(milrun, name)
        is_exception = inspect.isclass(thing) and issubclass(thing, Exception)
        if not is_exception and ">>>" not in sections(thing.__doc__).get("Examples", ""):
            faults[name] = "no example"
        methods = filter(inspect.isfunction, (getattr(thing, member) for member in PUBLIC[f"milrun.{name}"]))
        faults |= {item.__qualname__: missing for item in (thing, *methods) if (missing := undocumented(item))}
    assert faults == {}


def test_each_method_has_its_attributes_and_citation():
    for name, info in METHOD_INFO.items():
        docstring = sections(with_inherited(info.load()))
        assert "classes_" in entries(docstring["Attributes"]), name
        assert info.citation[-4:] in docstring.get("References", ""), name


def test_every_public_class_and_function_has_a_docstring():
    bare = [
        f"{path.relative_to(ROOT)}: {node.name}"
        for path in (ROOT / "milrun").rglob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name[0] != "_" and not ast.get_docstring(node)
    ]
    assert bare == []
