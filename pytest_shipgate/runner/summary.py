"""The gate's part in pytest's terminal summary: a section of its own, and a shorter list of failures."""

from __future__ import annotations

import copy
import os
from collections.abc import Generator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from pytest_shipgate.files import relative_name
from pytest_shipgate.reports.blocks import MOST_UNGROUPED
from pytest_shipgate.reports.sentences import verdict_counts
from pytest_shipgate.reports.terminal import gate_lines
from pytest_shipgate.results import GateResult
from pytest_shipgate.runner.nodes import Collection
from pytest_shipgate.text import escape_unprintable_output

_COLOURS = {"pass": "green", "fail": "red", "incomplete": "yellow"}
_MAX_FAILURE_LINES = 26  # when there are too many failures to show them all


def write_tables(reporter: Any, result: GateResult, messages: list[str], config_path: Path, may_pass: bool) -> None:
    """Print the gate's tables, and then `messages`."""
    lines = [*gate_lines(result, verbose=reporter.config.getoption("verbose") > 0), *messages]
    if os.environ.get("GITHUB_ACTIONS") == "true":
        workspace = Path(os.environ.get("GITHUB_WORKSPACE") or reporter.config.rootpath)
        lines += _github_annotations(result, relative_name(config_path, workspace), may_pass)
    reporter.line("\n".join(lines))


def write_verdict(reporter: Any, result: GateResult) -> None:
    """Print the section's last line."""
    verdict = f"shipgate: {result.verdict.upper()} ({verdict_counts(result)})"
    reporter.line(verdict, bold=True, **{_COLOURS[result.verdict]: True})


def _github_annotations(result: GateResult, file: str, may_pass: bool) -> list[str]:
    from pytest_shipgate.reports.github import failure_annotations, incomplete_annotation

    if result.verdict == "incomplete" and not may_pass:
        return [incomplete_annotation(result, file)]
    return failure_annotations(result, file)


def count_shown_in_full(messages: list[str]) -> int:
    """Count how many of these failures, from the first on, the terminal shows in full."""
    if len(messages) <= MOST_UNGROUPED:
        return len(messages)
    count = lines = 0
    for message in messages[: MOST_UNGROUPED - 1]:
        lines += message.count("\n") + 2
        if lines <= _MAX_FAILURE_LINES:
            count += 1
    return max(1, count)


class ShortFailures:
    """The plugin that shortens pytest's FAILURES and short summary, since the gate's section lists every failure.

    Only what pytest prints is shortened. Its counts, JUnit and other plugins still get every report in full.
    """

    def __init__(self, config: pytest.Config, collection: Collection) -> None:
        self._config = config
        self._collection = collection
        self._all_reports: dict[str, list[Any]] = {}
        self._shown: list[Any] = []

    # pytest prints FAILURES, then calls the plugins, then prints its short summary. These two wrappers lie outside
    # and inside its own, so each list of reports is in place only for its part.
    @pytest.hookimpl(specname="pytest_terminal_summary", wrapper=True, tryfirst=True)
    def pytest_shorten_failures(self, terminalreporter: Any) -> Generator[None, None, None]:
        escape_unprintable_output()  # pytest's own fallback would escape a message's line breaks too
        stats = terminalreporter.stats
        self._all_reports = {key: stats[key] for key in ("failed", "") if key in stats}
        if "failed" in stats:
            self._shown = self._reports_to_show(stats["failed"])
            stats["failed"] = [self._with_text(report, getattr(report, "shipgate_brief", "")) for report in self._shown]
            # For each failure, pytest searches all setups and teardowns for captured output.
            stats[""] = [report for report in stats.get("", []) if report.sections]
        try:
            return (yield)
        finally:
            stats.update(self._all_reports)

    @pytest.hookimpl(specname="pytest_terminal_summary", wrapper=True, trylast=True)
    def pytest_shorten_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        stats = terminalreporter.stats
        stats.update(self._all_reports)
        hidden = len(stats.get("failed", [])) - len(self._shown)
        if hidden and self._prints_failures():
            terminalreporter.line(
                f"The {hidden:,} other failures of the gate are below. -v or a node id shows them whole."
            )
        yield
        if "failed" in stats:
            stats["failed"] = [self._with_text(report, _first_line(report)) for report in self._shown]

    def _prints_failures(self) -> bool:
        return self._config.getoption("tbstyle", "no") != "no" and not self._config.getoption("no_summary", False)

    def _reports_to_show(self, failed: list[Any]) -> list[Any]:
        """Keep the user's own failures, those asked for by node id, and the gate's few with the highest priority."""
        if self._config.getoption("verbose") > 0:
            return failed
        selectors = [selector for selector in self._collection.typed_selectors() if selector]
        cases = {(case.layer, case.name): case for case in self._collection.cases}
        optional = []
        for report in failed:
            if hasattr(report, "shipgate_case"):
                case = cases[tuple(report.shipgate_case)]
                if not any(case.matches(selector) for selector in selectors):
                    optional.append((report, case))
        optional.sort(key=lambda pair: -pair[1].priority)
        shown = count_shown_in_full([case.failure for _, case in optional])
        hidden = {id(report) for report, _ in optional[shown:]}
        return [report for report in failed if id(report) not in hidden]

    def _with_text(self, report: Any, longrepr: object) -> Any:
        """Copy a report with a shorter failure text, if there is one and the run is not verbose."""
        if not longrepr or self._config.getoption("verbose") > 0:
            return report
        short = copy.copy(report)
        short.longrepr = longrepr
        return short


def _first_line(report: Any) -> object:
    """Cut a failure of the gate to its first line. In CI, pytest's short summary would repeat the whole message."""
    text = report.longreprtext if hasattr(report, "shipgate_case") else getattr(report, "shipgate_brief", "")
    if not text:
        return None
    return SimpleNamespace(reprcrash=SimpleNamespace(message=text.partition("\n")[0]))
