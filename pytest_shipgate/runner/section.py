"""The gate's own section of pytest's summary."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from pytest_shipgate.files import relative_name
from pytest_shipgate.reports.sentences import verdict_counts
from pytest_shipgate.reports.terminal import gate_lines
from pytest_shipgate.results import GateResult

_COLOURS = {"pass": "green", "fail": "red", "incomplete": "yellow"}


def write_section(reporter: Any, result: GateResult | None, said: list[str], config_path: Path, excused: bool) -> None:
    """`said` follows the tables. Without a result, it is all that there is to say."""
    reporter.section("shipgate")
    if result is None:
        reporter.line("\n".join(said))
        return
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or reporter.config.rootpath)
    annotations = _annotations(result, relative_name(config_path, workspace), excused)
    lines = gate_lines(result, verbose=reporter.config.getoption("verbose") > 0)
    reporter.line("\n".join([*lines, *said, *annotations]))
    verdict = f"shipgate: {result.verdict.upper()} ({verdict_counts(result)})"
    reporter.line(verdict, bold=True, **{_COLOURS[result.verdict]: True})


def _annotations(result: GateResult, file: str, excused: bool) -> list[str]:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return []
    from pytest_shipgate.reports import github

    if result.verdict == "incomplete" and not excused:
        return [github.incomplete_annotation(result, file)]
    return github.failure_annotations(result, file)
