import gc
import importlib
import json
import os
import pkgutil
import subprocess
import textwrap
from pathlib import Path

# Loaded here because pytester unloads what a run imported, and these cannot be loaded twice.
import fastexcel  # noqa: F401
import numpy as np
import polars as pl
import pytest
import yaml  # noqa: F401
from hypothesis import HealthCheck, settings

from pytest_shipgate import calibrate, runner  # noqa: F401
from pytest_shipgate.measure import one_class

# The plugin loads these only once the gate is on, so every run would load them anew.
for module in pkgutil.iter_modules(runner.__path__, f"{runner.__name__}."):
    importlib.import_module(module.name)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
CONFIG = "layers:\n  drums:\n    scores: drums.csv\n    precision: 0.9\n"
# Starting pytest is most of a short run's time. These plugins have no part in a gate, and the docs' runs keep them.
IDLE_PLUGINS = ("hypothesispytest", "doctest", "pastebin", "unittest", "legacypath", "faulthandler", "subtests")


def pytest_collection_finish():
    gc.freeze()  # the libraries' objects live to the end, so no collection need look at them


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "CI"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def without_fragility(monkeypatch):
    """Skip the slow search for fragile passes and safer targets, as a layer of many classes does."""
    monkeypatch.setattr(one_class, "_MOST_ADVISED", 0)


@pytest.fixture(scope="session")
def corpus():
    if not (folder := os.environ.get("SHIPGATE_CORPUS")):
        pytest.skip("set SHIPGATE_CORPUS to the folder of public score files")
    return Path(folder)


def drums(separation=(5, 5, 5), size=900, seed=0, names=("kick", "snare", "hat")):
    """A wide table with ids and folds. A class whose separation is 5 passes at 0.9, and one at 1 does not."""
    rng = np.random.default_rng(seed)
    label = np.arange(size) % len(names)
    logits = rng.normal(size=(size, len(names))) + (label[:, None] == np.arange(len(names))) * np.array(separation)
    scores = (1 / (1 + np.exp(2 - logits))).round(6)
    columns = {"id": [f"clip{row}" for row in range(size)], "label": np.array(names)[label].tolist()}
    columns["fold"] = np.arange(size) // len(names) % 5
    return pl.DataFrame(columns | {f"p_{name}": scores[:, index] for index, name in enumerate(names)})


class Project:
    """A user's folder, gated by real pytest runs."""

    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        self.write("shipgate.yaml", CONFIG)
        self.scores()

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def configure(self, layer_keys="", top=""):
        self.write("shipgate.yaml", top + CONFIG + textwrap.indent(textwrap.dedent(layer_keys), "    "))

    def scores(self, *args, **kwargs):
        drums(*args, **kwargs).write_csv(self.path / "drums.csv")

    def run(self, *args):
        """The result also has `text`, all output with runs of spaces as one, and `report`, the JSON report."""
        report = self.path / "out" / "report.json"
        quick = ["--no-header", "--assert=plain", *(f"-pno:{name}" for name in IDLE_PLUGINS)]
        with pytest.MonkeyPatch.context() as patch:
            if not any(str(word).startswith(("-n", "-p", "--reruns")) for word in args):  # these need other plugins
                patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
                quick.append("-ppytest_shipgate.plugin")
            result = self.pytester.runpytest_inprocess(f"--shipgate-report=json:{report}", *quick, *args)
        result.text = " ".join(" ".join([*result.outlines, *result.errlines]).split())
        result.report = json.loads(report.read_text()) if report.exists() else None
        layers = result.report["layers"] if result.report else []
        result.classes = {entry["name"]: entry for layer in layers for entry in layer["classes"]}
        return result

    def git(self, *args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        return subprocess.run(
            ["git", *identity, *args], cwd=self.path, check=True, capture_output=True, text=True
        ).stdout

    def commit(self, message="Change"):
        if not (self.path / ".git").exists():
            self.git("init", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message)


@pytest.fixture
def project(pytester):
    return Project(pytester)
