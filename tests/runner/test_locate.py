"""Commands find the config that a pytest run would use."""

import pytest

from pytest_shipgate.runner.asking import find_config
from tests.conftest import CONFIG


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pytest.ini", "[pytest]\nshipgate_config = ml/gate.yaml\n"),
        ("pyproject.toml", '[tool.pytest.ini_options]\nshipgate_config = "ml/gate.yaml"\n'),
        ("setup.cfg", "[tool:pytest]\naddopts = --shipgate-config=ml/gate.yaml --shipgate-report=md:gate.md\n"),
    ],
)
def test_pytests_settings_name_the_config(project, file, text):
    project.write(file, text)
    project.write("ml/gate.yaml", CONFIG.replace("drums:", "kit:"))
    project.write("gate.md", "kept")
    project.write("conftest.py", "import no_such_module")
    assert list(find_config(None).layers) == ["kit"]
    assert list(find_config(project.path / "shipgate.yaml").layers) == ["drums"]
    assert project.read("gate.md") == "kept"


def test_without_a_setting_it_is_the_nearest_one(project, monkeypatch):
    project.write("deep/down/notes.txt", "")
    monkeypatch.chdir("deep/down")
    assert find_config(None).path == project.path / "shipgate.yaml"
