"""Keeps pytest's FAILURES and short summary brief. The gate's own section lists every class that fails.

Only what pytest prints is folded. Its counts, JUnit and other plugins still get every report whole.
"""

from __future__ import annotations

import copy
from collections.abc import Generator
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import pytest

from pytest_shipgate.reports.terminal import ALL_SHOWN
from pytest_shipgate.runner.collection import Collection

_ROOM = 26  # lines for the first of more failures than are all shown


def how_many_whole(messages: list[str]) -> int:
    """Of failures in order of urgency, how many the terminal shows."""
    if len(messages) <= ALL_SHOWN:
        return len(messages)
    ends = accumulate(message.count("\n") + 2 for message in messages[: ALL_SHOWN - 1])
    return max(1, sum(end <= _ROOM for end in ends))


class Folding:
    def __init__(self, config: pytest.Config, collection: Collection) -> None:
        self._config, self._collection = config, collection
        self._whole: dict[str, list[Any]] = {}
        self._shown: list[Any] = []

    # pytest prints FAILURES, then lets the plugins speak, then prints its short summary. These two wrappers lie
    # outside and inside its own, so each list of reports is in place for only its part.
    @pytest.hookimpl(specname="pytest_terminal_summary", wrapper=True, tryfirst=True)
    def pytest_fold_failures(self, terminalreporter: Any) -> Generator[None, None, None]:
        stats = terminalreporter.stats
        self._whole = {key: stats[key] for key in ("failed", "") if key in stats}
        if "failed" in stats:
            self._shown = self._choose(stats["failed"])
            stats["failed"] = [self._instead(report, getattr(report, "shipgate_brief", "")) for report in self._shown]
            # For each failure, pytest searches all setups and teardowns for captured output.
            stats[""] = [report for report in stats.get("", []) if report.sections]
        try:
            return (yield)
        finally:
            stats.update(self._whole)

    @pytest.hookimpl(specname="pytest_terminal_summary", wrapper=True, trylast=True)
    def pytest_fold_short_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        stats = terminalreporter.stats
        stats.update(self._whole)
        if (hidden := len(stats.get("failed", [])) - len(self._shown)) and self._prints_failures():
            terminalreporter.line(
                f"The {hidden:,} other failures of the gate are below. -v or a node id shows them whole."
            )
        yield
        if "failed" in stats:
            stats["failed"] = [self._instead(report, _headline(report)) for report in self._shown]

    def _prints_failures(self) -> bool:
        return self._config.getoption("tbstyle", "no") != "no" and not self._config.getoption("no_summary", False)

    def _choose(self, failed: list[Any]) -> list[Any]:
        """The user's own failures, those that they asked for by node id, and the gate's most urgent few."""
        if self._config.getoption("verbose") > 0:
            return failed
        selectors = [names for names in self._collection.typed_selectors() if names]
        cases = {(case.layer, case.name): case for case in self._collection.cases}
        ours = [
            (report, cases[tuple(report.shipgate_judged)]) for report in failed if hasattr(report, "shipgate_judged")
        ]
        foldable = [(report, case) for report, case in ours if not any(map(case.is_under, selectors))]
        foldable.sort(key=lambda pair: -pair[1].urgency)
        shown = how_many_whole([case.failure for _, case in foldable])
        hidden = {id(report) for report, _ in foldable[shown:]}
        return [report for report in failed if id(report) not in hidden]

    def _instead(self, report: Any, longrepr: object) -> Any:
        if not longrepr or self._config.getoption("verbose") > 0:
            return report
        brief = copy.copy(report)
        brief.longrepr = longrepr
        return brief


def _headline(report: Any) -> object:
    """In CI, pytest's short summary would repeat the whole message."""
    whole = report.longreprtext if hasattr(report, "shipgate_judged") else getattr(report, "shipgate_brief", "")
    return whole and SimpleNamespace(reprcrash=SimpleNamespace(message=whole.partition("\n")[0]))
