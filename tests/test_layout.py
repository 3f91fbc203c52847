"""The package's structure: no circles between files, private modules private, and a documented surface."""

import ast
import graphlib
import inspect
import re
import sys
import tomllib
from importlib import import_module
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from numpydoc.validate import validate

import fewer

SOURCE = Path(fewer.__file__).parent
PUBLIC_MODULES = [
    "fewer",
    "fewer.cli",
    "fewer.datasets",
    "fewer.papers",
    "fewer.report",
    "fewer.report.plots",
    "fewer.report.resemblance",
    "fewer.search",
]
# Optional sections (extended summary, see also, examples), and where the summary starts.
WAIVED_CHECKS = {"ES01", "SA01", "EX01", "GL01"}


def module_name(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}


def imported_by(tree):
    """Every module that a file imports, also inside functions and for type checking."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in MODULES else node.module


def test_no_file_imports_itself_through_others():
    graph = {name: set(imported_by(tree)) & MODULES.keys() for name, tree in MODULES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_only_the_documented_modules_are_public():
    assert sorted(name for name in MODULES if "._" not in name) == PUBLIC_MODULES


def test_every_imported_library_is_declared():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = [needs for extra, needs in project["optional-dependencies"].items() if extra != "dev"]
    requirements = " ".join(need for needs in (project["dependencies"], *extras) for need in needs)
    declared = set(re.findall(r"[a-z][\w-]*", requirements))
    imported = {name.partition(".")[0] for tree in MODULES.values() for name in imported_by(tree)}
    providers = packages_distributions()
    undeclared = [
        name
        for name in imported - sys.stdlib_module_names - {"fewer"}
        if not declared & {provider.lower().replace("_", "-") for provider in providers[name]}
    ]
    assert not undeclared


def public_callables():
    """The dotted path of each public function and class, and of each method that the package defines."""
    for module in PUBLIC_MODULES:
        for name in getattr(import_module(module), "__all__", ()):
            thing = getattr(import_module(module), name)
            if inspect.isfunction(thing) or inspect.isclass(thing):
                yield f"{module}.{name}"
            if inspect.isclass(thing):
                for member in dir(thing):
                    method = getattr(thing, member)
                    ours = inspect.isroutine(method) and str(getattr(method, "__module__", "")).startswith(
                        "fewer."
                    )
                    if ours and not member.startswith("_"):
                        yield f"{module}.{name}.{member}"


@pytest.mark.parametrize("path", list(public_callables()))
def test_the_public_surface_has_full_numpydoc(path):
    assert [error for error in validate(path)["errors"] if error[0] not in WAIVED_CHECKS] == []
