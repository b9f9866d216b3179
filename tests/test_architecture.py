import ast

import pytest

from tests.conftest import ROOT

PACKAGE = ROOT / "pytest_shipgate"
# Each may import those before it.
ORDER = "errors text files progress stats config scores results baseline checks gate reports evaluation api starter cli"
ORDER = [*ORDER.split(), "plugin", "runner", "__init__", "__main__"]
OWNERS = {"pytest": {"plugin", "runner"}, "polars": {"scores"}, "subprocess": {"baseline"}}
NEVER = {"_pytest", "socket", "http", "requests", "scipy", "sklearn", "pandas"}


@pytest.mark.parametrize("part", ORDER)
def test_imports_flow_one_way(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    assert paths
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names):
                library, inner, *_ = [*name.split("."), ""]
                assert library not in NEVER
                assert part in OWNERS.get(library, {part})
                if library == "pytest_shipgate" and (part, inner) != ("plugin", "runner"):
                    assert ORDER.index(inner) <= ORDER.index(part), f"{part} imports {name}"


def test_every_part_has_its_place_in_the_order():
    parts = {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}
    assert parts == set(ORDER)
