"""A hash of the code that a trial runs, so that a stored trial is reused only while that code is the same."""

import ast
import hashlib
import platform
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

import joblib

from milrun import __version__

NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "osqp", "cvxpy")
_PACKAGE = Path(__file__).parents[2]
_PACKAGES_THAT_ONLY_SHOW_RESULTS = ("cli", "study", "report")
_distributions = cache(packages_distributions)


@cache
def fingerprint(source: Any) -> str:
    """A hash of all that decides the results of a method's class, a protocol's class or a probe.

    It covers all of milrun that computes, and the versions of the numerical libraries and of the `optional_libraries`
    that the class names. For a plug-in it also covers the user's modules that it imports, apart from their comments,
    docstrings and layout, and the version of each installed library that those import.
    """
    libraries = {*NUMERICAL_LIBRARIES, *getattr(source, "optional_libraries", ())}
    code = {"milrun": _hash_of_milrun()}
    if _top_level(source.__module__) != "milrun":
        modules, imported_libraries = _follow_imports(source)
        code |= modules
        libraries |= imported_libraries
    versions = [(name, _installed_version(name)) for name in sorted(libraries)]
    return hashlib.sha256(repr((sorted(code.items()), versions)).encode()).hexdigest()[:16]


@cache
def _hash_of_milrun() -> str:
    """A hash of the text of the packages that compute. It is the same whichever line endings a checkout has."""
    paths = {path.relative_to(_PACKAGE).parts: path for path in _PACKAGE.rglob("*.py")}
    computing = sorted(parts for parts in paths if parts[0] not in _PACKAGES_THAT_ONLY_SHOW_RESULTS)
    return hashlib.sha256(repr([(parts, paths[parts].read_text("utf-8")) for parts in computing]).encode()).hexdigest()


def _installed_version(library: str) -> str | None:
    with suppress(PackageNotFoundError):  # a config may name a method that this run leaves out
        return version(library)
    return None


def _follow_imports(plug_in: type) -> tuple[dict[str, str], set[str]]:
    """The code of a plug-in's classes and of all that they import, by module, and the installed libraries among those.

    An installed library is not followed further, unless the plug-in itself is part of it.
    """
    code, libraries, seen = {}, set(), set()
    waiting = {base.__module__ for base in plug_in.__mro__}
    while waiting:
        name = waiting.pop()
        seen.add(name)
        package = _top_level(name)
        folders = _folders_holding(package)
        installed = any(folder.name in ("site-packages", "dist-packages") for folder in folders)
        if installed and package in _distributions():
            libraries.update(_distributions()[package])
            if package != _top_level(plug_in.__module__):
                continue
        if path := _module_file(name, folders):
            code[name], imported = _parse(path, name)
            waiting |= imported - seen
        if "." in name:  # importing a module runs its package's __init__.py too
            waiting |= {name.rpartition(".")[0]} - seen
    return code, libraries


def _top_level(module: str) -> str:
    return module.partition(".")[0]


def _folders_holding(package: str) -> list[Path]:
    """Where Python finds a top-level module or package that is neither its own nor milrun, without importing it."""
    with suppress(ValueError):  # a module that was made in memory
        if package != "milrun" and package not in sys.stdlib_module_names and (spec := find_spec(package)):
            return [Path(place).parent for place in spec.submodule_search_locations or filter(None, [spec.origin])]
    return []


def _module_file(name: str, folders: list[Path]) -> Path | None:
    stems = [folder.joinpath(*name.split("."), *ending) for folder in folders for ending in (["__init__"], [])]
    paths = (stem.with_name(stem.name + suffix) for stem in stems for suffix in all_suffixes())
    return next(filter(Path.is_file, paths), None)


@cache
def _parse(path: Path, name: str) -> tuple[str, set[str]]:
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


def versions() -> dict[str, str]:
    """The versions of milrun, Python and the numerical libraries."""
    libraries = {name: version(name) for name in NUMERICAL_LIBRARIES}
    return {"milrun": __version__, "python": platform.python_version(), **libraries}


def hardware() -> dict[str, str | int]:
    """This machine's system, processor and usable cores."""
    # On Linux, platform.processor() gives the architecture at best.
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.is_file() else []
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")
    system = f"{platform.system()} {platform.machine()}"
    return {"system": system, "processor": model or platform.processor(), "cores": joblib.cpu_count()}
