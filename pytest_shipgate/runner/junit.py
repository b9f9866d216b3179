"""What the gate adds to pytest's JUnit file, once pytest has written it or has failed to."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_shipgate.files import write_atomically
from pytest_shipgate.runner.state import Outcome
from pytest_shipgate.text import printable


def junit_path(config: pytest.Config, flags: Namespace) -> Path | None:
    typed = getattr(flags, "xmlpath", None)
    return config.invocation_params.dir / os.path.expanduser(os.path.expandvars(typed)) if typed else None


def figures_go_on_suite(config: pytest.Config) -> bool:
    """The xunit2 schema allows properties on a suite and not on a test, though most readers take them there.

    It is pytest's default, so the figures leave their tests only for a user who asks for that schema by name.
    """
    if not config.getoption("xmlpath", None) or config.getini("junit_family") != "xunit2":
        return False
    settings = config.inipath.read_text(encoding="utf-8").splitlines() if config.inipath else []
    return any(line.lstrip().startswith("junit_family") for line in [*settings, *(config.option.override_ini or [])])


def amend(path: Path, outcome: Outcome) -> None:
    if outcome.cleared and not outcome.properties:
        return
    try:
        root = ElementTree.parse(path).getroot()
    except (FileNotFoundError, ElementTree.ParseError):
        root = ElementTree.Element("testsuites")
    if (suite := root.find("testsuite")) is None:
        suite = ElementTree.SubElement(root, "testsuite", name="pytest", errors="0", failures="0", tests="0")
    if outcome.properties:
        _add_properties(suite, outcome.properties)
    if not outcome.cleared and suite.find("testcase/failure") is None:
        _add_failure(suite, outcome.why_red)
    write_atomically(path, '<?xml version="1.0" encoding="utf-8"?>' + ElementTree.tostring(root, encoding="unicode"))


def _add_properties(suite: ElementTree.Element, properties: list[tuple[str, object]]) -> None:
    if (parent := suite.find("properties")) is None:
        suite.insert(0, parent := ElementTree.Element("properties"))
    for name, value in properties:
        ElementTree.SubElement(parent, "property", name=_legal(name), value=str(value))


def _add_failure(suite: ElementTree.Element, reason: str) -> None:
    case = ElementTree.SubElement(suite, "testcase", classname="shipgate", name="verdict", time="0.000")
    ElementTree.SubElement(case, "failure", message=_legal(reason)).text = _legal(reason)
    for count in ("tests", "failures"):
        suite.set(count, str(int(suite.get(count, "0")) + 1))


def _legal(text: str) -> str:
    """XML cannot hold control characters, nor these two."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
