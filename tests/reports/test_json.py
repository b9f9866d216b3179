"""The fields of the JSON report are public, so the manual names each of them."""

import re

import pytest

from pytest_shipgate.reports.json import dump
from tests.conftest import ROOT


def documented(subject):
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    table = page.split(f"| field of {subject} | meaning |")[1].split("\n\n")[0]
    first_cells = [line.split("|")[1] for line in table.strip().splitlines()]
    return set(re.findall(r"`(\w+)`", " ".join(first_cells)))


def test_the_report_has_exactly_the_documented_fields(project):
    project.configure(top="baseline: base.json\n")
    project.run("--shipgate-update")
    run = project.run()
    assert set(run.report) == documented("the run")
    assert set(run.report["layers"][0]) == documented("a layer")
    assert set(run.classes["kick"]) == documented("a class")
    assert set(run.classes["kick"]["regression"]) == documented("a class's `regression`")


@pytest.mark.parametrize("figure", [float("nan"), float("inf")])
def test_what_json_cannot_hold_is_never_written(figure):
    with pytest.raises(ValueError, match="not JSON compliant"):
        dump({"swing": figure})
