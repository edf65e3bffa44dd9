"""A hash of the code that a trial runs, so that a stored trial is reused only while that code is the same."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "osqp", "cvxpy")
_PACKAGE = Path(__file__).parents[2]
_EVERY_TRIAL = ("milrun.experiment.run.trial", "milrun.evaluation.protocols.registry")
# These list the methods, or describe files. Following them would tie a trial to code that it does not run.
_UNFOLLOWED = (
    "milrun",
    "milrun.methods.registry",
    *(f"milrun.experiment.{name}" for name in ("probes", "store.records", "store.database", "config.schema")),
)
_ONLY_SHOW_RESULTS = ("cli", "study", "reproduction", "report")
_distributions = cache(packages_distributions)


@cache
def fingerprint(source: Any) -> str:
    """A hash of the modules and library versions that decide the results of a method's class, or of a probe.

    Comments, docstrings and layout do not count. For one of milrun's own, it covers the modules that it and the
    runner import, the numerical libraries, and the `optional_libraries` that its class names.

    A plug-in can reach milrun in ways that no import statement shows, so its hash covers all of milrun that computes.
    It also covers the modules of its classes, what they import from the user's own code, and the version of each
    installed library that any of those import.
    """
    libraries = {*NUMERICAL_LIBRARIES, *getattr(source, "optional_libraries", ())}
    if _top(source.__module__) == "milrun":
        code = _follow([source.__module__, *_EVERY_TRIAL], lambda name: _built_in_file(name, source.__module__))
    else:
        code, imported = _plug_in_code(source)
        libraries |= imported
    versions = [(name, _version(name)) for name in sorted(libraries)]
    return hashlib.sha256(repr((sorted(code.items()), versions)).encode()).hexdigest()[:16]


def _version(library: str) -> str | None:
    with suppress(PackageNotFoundError):  # a config may name a method that this run leaves out
        return version(library)
    return None


def _built_in_file(name: str, own: str) -> Path | None:
    wanted = _top(name) == "milrun" and (name == own or name not in _UNFOLLOWED)
    return _file(name, [_PACKAGE.parent]) if wanted else None


def _plug_in_code(source: type) -> tuple[dict[str, str], set[str]]:
    """The code that a plug-in can run, by module, and the distributions that its own modules import."""
    libraries: set[str] = set()

    def users_file(name: str) -> Path | None:
        top = _top(name)
        folders = _folders_holding(top)
        installed = any(folder.name in ("site-packages", "dist-packages") for folder in folders)
        if installed and top in _distributions():
            libraries.update(_distributions()[top])
            if top != _top(source.__module__):
                return None
        return _file(name, folders)

    code = _follow([base.__module__ for base in source.__mro__], users_file)
    for path in _PACKAGE.rglob("*.py"):
        parts = path.relative_to(_PACKAGE.parent).with_suffix("").parts
        if parts[1] not in _ONLY_SHOW_RESULTS:
            name = ".".join(parts).removesuffix(".__init__")
            code[name] = _read(path, name)[0]
    return code, libraries


def _top(name: str) -> str:
    return name.partition(".")[0]


def _folders_holding(top: str) -> list[Path]:
    """Where Python finds a top-level module or package that is neither its own nor milrun, without importing it."""
    with suppress(ValueError):  # a module that was made in memory
        if top != "milrun" and top not in sys.stdlib_module_names and (spec := find_spec(top)):
            return [Path(place).parent for place in spec.submodule_search_locations or filter(None, [spec.origin])]
    return []


def _file(name: str, folders: list[Path]) -> Path | None:
    stems = [folder.joinpath(*name.split("."), *ending) for folder in folders for ending in (["__init__"], [])]
    paths = (stem.with_name(stem.name + suffix) for stem in stems for suffix in all_suffixes())
    return next(filter(Path.is_file, paths), None)


def _follow(names: Iterable[str], file_of: Callable[[str], Path | None]) -> dict[str, str]:
    """The code of these modules, their packages, and all that they import, as far as `file_of` finds a file."""
    code, seen, waiting = {}, set(), set(names)
    while waiting:
        name = waiting.pop()
        seen.add(name)
        if path := file_of(name):
            code[name], imported = _read(path, name)
            waiting |= imported - seen
        if "." in name and _top(name) != "milrun":  # milrun's own __init__.py files compute nothing
            waiting |= {name.rpartition(".")[0]} - seen
    return code


@cache
def _read(path: Path, name: str) -> tuple[str, set[str]]:
    """A module's syntax tree without docstrings, and every name that it may import a module by."""
    content, imported = path.read_bytes(), set()
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # compiled, or broken and imported only on demand
        return hashlib.sha256(content).hexdigest(), set()
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
        elif isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # more dots than there are packages, so it imports nothing
                base = resolve_name("." * node.level + (node.module or ""), package)
                imported |= {base, *(f"{base}.{alias.name}" for alias in node.names)}
    return ast.dump(tree), imported
