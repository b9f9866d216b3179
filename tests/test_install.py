"""The package as users get it, outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.conftest import ROOT


def run(*command, **options):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="uses the POSIX layout of a virtual environment")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_gates_a_file(project, tmp_path, source):
    checkout = project.path / "checkout"
    shutil.copytree(
        ROOT / "pytest_shipgate", checkout / "pytest_shipgate", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout)
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    # The dependencies are borrowed from this environment, so that the test needs no network.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parent.parent))
    offline = ("--no-deps", "--no-index", "--no-build-isolation")
    if source == "wheel":
        run(python, "-m", "pip", "wheel", *offline, "--wheel-dir", tmp_path, checkout)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        for command in (("init",), ("add", "."), ("commit", "-m", "Release")):
            project.git("-C", "checkout", *command)
        requirement = f"git+{checkout.as_uri()}"
    run(python, "-m", "pip", "install", *offline, "--ignore-installed", requirement)
    shutil.rmtree(checkout)
    (project.path / "shipgate.yaml").unlink()
    assert str(packages) in run(python, "-c", "import pytest_shipgate; print(pytest_shipgate.__file__)")
    assert (packages / "pytest_shipgate/py.typed").exists()
    run(tmp_path / "env/bin/pytest-shipgate", "init", "drums.csv")
    assert "shipgate: PASS (3 passed)" in run(python, "-m", "pytest", "--shipgate-report=html:gate.html")
    assert "snare" in project.read("gate.html")
