"""What the gate adds to pytest's JUnit file: each class's figures, and a failure whenever the gate is red."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

from pytest_shipgate.files import write_atomically
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.runner.state import RunState, typed_path
from pytest_shipgate.text import printable


def junit_path(config: pytest.Config, flags: Namespace) -> Path | None:
    """Return the file that --junitxml names, if any."""
    typed = getattr(flags, "xmlpath", None)
    return typed_path(config, os.path.expandvars(typed)) if typed else None


def properties_go_on_suite(config: pytest.Config) -> bool:
    """Whether the figures must be properties of the suite, rather than of each test.

    The xunit2 schema allows none on a test, though most readers take them there. It is pytest's default, so the
    figures move only for a user who asks for that schema by name.
    """
    if not config.getoption("xmlpath", None) or config.getini("junit_family") != "xunit2":
        return False
    settings = list(config.option.override_ini or [])
    if config.inipath:
        settings += config.inipath.read_text(encoding="utf-8").splitlines()
    return any(line.lstrip().startswith("junit_family") for line in settings)


def class_properties(result: ClassResult) -> dict[str, Any]:
    """Return a class's figures as JUnit properties. An undefined figure is empty."""
    counts, goal = result.held_out, result.target.goal
    properties: dict[str, Any] = {
        "status": result.status,
        "goal": goal.rate.key,
        "target": goal.level,
        "positives": result.positives,
        "threshold": result.threshold,
        "precision": counts.precision,
        "recall": counts.recall,
        "fpr": counts.fpr,
        "tp": counts.tp,
        "fp": counts.fp,
        "fn": counts.fn,
        "tn": counts.tn,
        "swing": result.calibration.swing,
        "recall_swing": result.calibration.recall_swing,
    }
    for key, value in properties.items():
        if value is None:
            properties[key] = ""
        elif isinstance(value, float):
            properties[key] = float(value)  # xdist cannot send a subclass of float
    return properties


def layer_properties(layer: LayerResult) -> list[tuple[str, object]]:
    """Return the figures of all the layer's classes, each named after its class."""
    properties: list[tuple[str, object]] = []
    for result in layer.classes:
        title = layer.title(result)
        properties += [(f"{title}: {key}", value) for key, value in class_properties(result).items()]
    return properties


def amend_junit(path: Path, state: RunState) -> None:
    """Add the suite's properties, and a failure if the gate is red and no test is. Create the file if pytest didn't."""
    if state.may_pass and not state.suite_properties:
        return
    try:
        root = ElementTree.parse(path).getroot()
    except (FileNotFoundError, ElementTree.ParseError):
        root = ElementTree.Element("testsuites")
    suite = root.find("testsuite")
    if suite is None:
        suite = ElementTree.SubElement(root, "testsuite", name="pytest", errors="0", failures="0", tests="0")
    if state.suite_properties:
        _add_properties(suite, state.suite_properties)
    if not state.may_pass and suite.find("testcase/failure") is None:
        _add_failure(suite, state.failure_reason)
    write_atomically(path, '<?xml version="1.0" encoding="utf-8"?>' + ElementTree.tostring(root, encoding="unicode"))


def _add_properties(suite: ElementTree.Element, properties: list[tuple[str, object]]) -> None:
    parent = suite.find("properties")
    if parent is None:
        parent = ElementTree.Element("properties")
        suite.insert(0, parent)
    for name, value in properties:
        ElementTree.SubElement(parent, "property", name=_xml_text(name), value=str(value))


def _add_failure(suite: ElementTree.Element, reason: str) -> None:
    case = ElementTree.SubElement(suite, "testcase", classname="shipgate", name="verdict", time="0.000")
    ElementTree.SubElement(case, "failure", message=_xml_text(reason)).text = _xml_text(reason)
    for count in ("tests", "failures"):
        suite.set(count, str(int(suite.get(count, "0")) + 1))


def _xml_text(text: str) -> str:
    """Replace what XML cannot hold: control characters, U+FFFE and U+FFFF."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
