"""A user's folder that keeps everything its runs put out."""

import contextlib
import io
import json
import os
import re
import subprocess
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_shipgate.cli import main

REPORTS = {"json": "out/report.json", "md": "out/report.md", "policy": "out/policy.json"}
WHEN = "2024-01-01T12:00:00+00:00"


class Outcomes:
    def __init__(self):
        self.by_node = {}

    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            self.by_node[report.nodeid] = "xfailed" if hasattr(report, "wasxfail") else report.outcome


class Folder:
    """It works in the current directory. `outputs` has an entry for each named step."""

    def __init__(self):
        self.outputs = {}
        self.write("pytest.ini", "[pytest]\n")
        self.write(".gitignore", "out\n__pycache__\n")

    def write(self, name, text, encoding="utf-8"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(textwrap.dedent(text).lstrip("\n").encode(encoding))

    def run(self, step, *arguments):
        for old in Path("out").glob("*"):
            old.unlink()
        flags = [f"--shipgate-report={kind}:{path}" for kind, path in REPORTS.items()]
        flags += ["--junitxml=out/junit.xml", "--import-mode=importlib", "--capture=sys", "--no-header"]
        flags += ["-pno:cacheprovider", "-pno:faulthandler", "-pno:hypothesispytest", "--assert=plain"]
        outcomes = Outcomes()
        self._keep(step, lambda: pytest.main([*flags, *arguments], plugins=[outcomes]))
        self.outputs[step] |= {kind: _text(path) for kind, path in REPORTS.items()}
        self.outputs[step] |= {"nodes": outcomes.by_node, "junit": _properties(), "baseline": _text("baseline.json")}

    def command(self, step, *arguments):
        self._keep(step, lambda: main(arguments))

    def git(self, *arguments):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        environment = os.environ | {"GIT_AUTHOR_DATE": WHEN, "GIT_COMMITTER_DATE": WHEN}
        subprocess.run(["git", *settings, *arguments], env=environment, check=True, capture_output=True)

    def commit(self, message):
        self.git("add", "-A")
        self.git("commit", "-m", message)

    def keep_values(self, step, values):
        self.outputs[step] = {"values": json.loads(json.dumps(values))}

    def _keep(self, step, call):
        assert step not in self.outputs
        with contextlib.redirect_stdout(io.StringIO()) as shown, contextlib.redirect_stderr(shown):
            status = int(call())
        text = shown.getvalue().replace(os.getcwd(), "FOLDER")
        text = re.sub(r"^[-=]* ?(.* in )[\d.]+s.*|^-* (generated xml).*", r"\1\2", text, flags=re.MULTILINE)
        self.outputs[step] = {"exit": status, "terminal": text}


def _text(path):
    return Path(path).read_text(encoding="utf-8").replace(os.getcwd(), "FOLDER") if Path(path).exists() else None


def _properties():
    if not Path("out/junit.xml").exists():
        return None
    return {
        f"{case.get('classname')}.{case.get('name')}": {p.get("name"): p.get("value") for p in case.iter("property")}
        for case in ElementTree.parse("out/junit.xml").iter("testcase")
    }
