"""The site's API reference: a page for each heading of docs/public.yaml, which mkdocstrings fills."""

import inspect
import json
import pkgutil
import re
import typing
from pathlib import Path
from typing import Any

import griffe
import yaml

import milrun
from milrun.methods.registry import METHOD_INFO
from scripts.docstrings import entries, sections, with_inherited

_LIST = Path(__file__).parent.parent / "docs/public.yaml"
_OPENING = """# API reference

These are the public names. [Python](../docs/python.md) shows how they fit together. Every method also has the
parameters, attributes and methods of [`BagClassifier`][milrun.BagClassifier].

| Kind | Names |
|---|---|
"""


def public_names() -> dict[str, dict[str, list[str]]]:
    """For each heading of the reference, its dotted names with their public members."""
    groups = yaml.safe_load(_LIST.read_bytes())
    registered = {f"milrun.{info.path.split(':')[1]}": [] for info in METHOD_INFO.values()}
    groups["Methods"] = dict(sorted((registered | groups["Methods"]).items()))
    return {title: {name: members or [] for name, members in names.items()} for title, names in groups.items()}


def _block(name: str, members: list[str]) -> str:
    return f"::: {name}\n    options: {json.dumps({'members': members or False, 'inherited_members': members})}"


def pages() -> dict[str, str]:
    """The Markdown of each page by its path in the site, the index first."""
    index, texts = _OPENING, {}
    for title, names in public_names().items():
        file = f"{title.lower().replace(' ', '-')}.md"
        links = ", ".join(f"[{name.rpartition('.')[2]}][{name}]" for name in names)
        index += f"| [{title}]({file}) | {links} |\n"
        texts[f"api/{file}"] = "\n\n".join([f"# {title}", *(_block(*entry) for entry in names.items())])
    return {"api/index.md": index} | texts


def _short(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _docstring(thing: Any) -> str:
    """A docstring with what its class inherits and its grid, less what every method has from `BagClassifier`."""
    if typing.get_origin(thing):  # an annotation has no docstring of its own
        return "It annotates a method's parameter, whose value `fit` then checks."
    parts = sections(with_inherited(thing))
    if inspect.isclass(thing) and milrun.BagClassifier in thing.__mro__[1:]:
        for heading in ("Parameters", "Attributes"):
            common = entries(sections(milrun.BagClassifier.__doc__)[heading]).values()
            parts[heading] = "\n".join(entry for entry in entries(parts[heading]).values() if entry not in common)
        grid = "; ".join(f"`{key}` {', '.join(map(_short, values))}" for key, values in thing.default_grid.items())
        parts[""] += f"\n\nDefault grid: {grid}." * bool(grid)
    elif inspect.isfunction(thing) and inspect.getfullargspec(thing).varkw:  # its keys would be shown as required
        listed, named = entries(parts.get("Parameters", "")), inspect.signature(thing).parameters
        keys = [listed.pop(name) for name in list(listed) if name.strip("*,") not in named]
        parts = {"": parts[""], "Parameters": "", "Other Parameters": "\n".join(keys)} | parts
        parts["Parameters"] = "\n".join(listed.values())
    text = "\n\n".join(f"{name}\n{'-' * len(name)}\n{part}".lstrip() for name, part in parts.items() if part)
    return re.sub(r"(?m)^(\w+ : \S+), (?=\S+ or )", r"\1 or ", text)  # `a, b or c` would be read as a tuple


def _parameters(thing: Any) -> griffe.Parameters:
    """The public parameters, with the values of their defaults where the source has a constant's name or a factory."""
    found = [item for name, item in inspect.signature(thing).parameters.items() if name[0] != "_"]
    return griffe.Parameters(
        *(
            griffe.Parameter(
                item.name,
                annotation="Any",  # the docstrings give the types
                kind=griffe.ParameterKind(item.kind.description),
                default=None if item.default is item.empty else re.sub(r"<.*>", "...", repr(item.default)),
            )
            for item in found
        )
    )


class PublicNames(griffe.Extension):
    """Tells mkdocstrings, which only reads the source, what milrun exports lazily and what its classes inherit."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        for name in milrun.__all__:
            pkg.set_member(name, griffe.Alias(name, f"{getattr(milrun, name).__module__}.{name}"))
        for name in (name for names in public_names().values() for name in names):
            thing, shown = pkgutil.resolve_name(name), pkg.modules_collection[name]
            shown = shown.final_target if shown.is_alias else shown
            shown.docstring = griffe.Docstring(_docstring(thing), parent=shown, parser="numpy")
            if inspect.isclass(thing) and not issubclass(thing, Exception):
                shown.set_member("__init__", griffe.Function("__init__", parameters=_parameters(thing)))
