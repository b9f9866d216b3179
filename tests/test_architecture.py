"""Imports flow one way, and each library is known only to the parts that need it. Lazy imports count too."""

import ast
import graphlib
import sys
from importlib.util import resolve_name

import pytest

from tests.conftest import ROOT

PACKAGE = "pytest_shipgate"
# Each part may import those before it.
PARTS = [
    *("policy", "errors", "text", "threshold", "files", "functions", "progress", "stats", "config", "dataset", "read"),
    *("snapshots", "measurements", "results"),
    *(
        "baseline",
        "checks",
        "measure",
        "gate",
        "reports",
        "evaluation",
        "api",
        "runner",
        "cli",
        "plugin",
        "__init__",
        "__main__",
    ),
]
OWNERS = {"pytest": {"plugin", "runner"}, "polars": {"read", "evaluation"}, "subprocess": {"baseline", "runner"}}
NEVER = {"_pytest", "socket", "http", "requests", "scipy", "sklearn", "pandas"}


def imports_in(root):
    """Each module's dotted name, with the modules that it imports anywhere in its text."""
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (root / PACKAGE).rglob("*.py")
    }
    imports = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imports[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name(
                    "." * node.level + (node.module or ""), ".".join(path.relative_to(root).parts[:-1])
                )
                names = [f"{origin}.{alias.name}" for alias in node.names]
                imports[module] |= {name if name in paths else origin for name in names}
    return imports


def circle_in(imports):
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def part(module):
    return [*module.split("."), "__init__"][1]


def library(module):
    return module.split(".")[0]


IMPORTS = imports_in(ROOT)
EDGES = sorted((module, imported) for module in IMPORTS for imported in IMPORTS[module])
INNER = [(module, imported) for module, imported in EDGES if library(imported) == PACKAGE]


def test_no_modules_import_each_other_in_a_circle():
    assert circle_in(IMPORTS) == []


@pytest.mark.parametrize(
    "closing",
    [
        "import pytest_shipgate.stats.first",
        "def later():\n    from pytest_shipgate.stats.first import name",
        "if TYPE_CHECKING:\n    from pytest_shipgate.stats import first",
        "from . import first",
        "from ..stats.first import name",
    ],
)
def test_a_planted_circle_is_found(tmp_path, closing):
    (folder := tmp_path / PACKAGE / "stats").mkdir(parents=True)
    (folder / "first.py").write_text("from pytest_shipgate.stats.second import name")
    (folder / "second.py").write_text(closing)
    assert set(circle_in(imports_in(tmp_path))) == {f"{PACKAGE}.stats.first", f"{PACKAGE}.stats.second"}


def test_every_part_has_its_place_in_the_order():
    assert {part(module) for module in IMPORTS} == set(PARTS)


def test_a_part_imports_only_those_before_it():
    assert [edge for edge in INNER if PARTS.index(part(edge[1])) > PARTS.index(part(edge[0]))] == []


@pytest.mark.parametrize(("name", "owners"), OWNERS.items(), ids=OWNERS)
def test_a_library_is_known_only_to_its_owners(name, owners):
    assert {part(module) for module, imported in EDGES if library(imported) == name} == owners


def test_nothing_imports_the_network_private_pytest_or_a_library_that_users_may_lack():
    assert [edge for edge in EDGES if library(edge[1]) in NEVER] == []


def test_the_policy_reader_needs_only_the_standard_library():
    assert {library(name) for name in IMPORTS[f"{PACKAGE}.policy"]} - sys.stdlib_module_names == set()


def test_checks_need_no_rows():
    with_rows = {"measure", "dataset", "read"}
    assert [edge for edge in INNER if part(edge[0]) == "checks" and part(edge[1]) in with_rows] == []
