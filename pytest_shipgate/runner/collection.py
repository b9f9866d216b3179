"""Gets the gate's tests into the session, and their outcomes onto reports. It runs wherever tests do."""

from __future__ import annotations

import base64
import pickle
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_shipgate.files import real
from pytest_shipgate.runner.cases import Case, node_name
from pytest_shipgate.runner.ledger import FED
from pytest_shipgate.runner.nodes import GateFile, GateItem
from pytest_shipgate.runner.options import Options


class Collection:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.cases: list[Case] = []
        self._claimed = False

    def selector(self, argument: str) -> list[str] | None:
        """The layer and class that a command-line argument names in the gate; None if it names something else."""
        path, *names = argument.split("::")
        return names if self._is_config(self.options.typed_path(path)) else None

    def typed_selectors(self) -> list[list[str]]:
        """Only those typed for this run count: a node id left in `addopts` would narrow the gate unseen."""
        return [names for argument in self.options.typed_arguments() if (names := self.selector(argument)) is not None]

    def _is_config(self, path: Path) -> bool:
        return real(path) == real(self.options.path)

    def _file(self, parent: pytest.Collector, path: Path) -> GateFile:
        return GateFile.from_parent(parent, path=path, nodeid=self.options.file, cases=self.cases)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        """Asking for a class of an unreadable layer should show why it is unreadable, not "not found"."""
        broken = {node_name(case.layer) for case in self.cases if case.name is None}
        arguments = session.config.args
        for index, argument in enumerate(arguments):
            if len(names := self.selector(argument) or []) == 2 and names[0] in broken:
                arguments[index] = argument.rpartition("::")[0]

    # pytest never visits the config once `testpaths` is set. So it is claimed where the command line names it,
    # and otherwise added to what the session collected.
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> GateFile | None:
        if parent.session.isinitpath(file_path) and self._is_config(file_path):
            self._claimed = True
            return self._file(parent, file_path)
        return None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and not self._claimed:
            report.result.append(self._file(collector, self.options.path))
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Reports are all that reaches the xdist controller, and they may carry only plain values."""
        report = yield
        if isinstance(item, GateItem) and item.judged:
            vars(report)["shipgate_judged"] = [item.case.layer, item.case.name]
        if call.excinfo and (brief := getattr(call.excinfo.value, "shipgate_brief", None)):
            vars(report)["shipgate_brief"] = brief
        if fed := item.stash.get(FED, []):
            vars(report)["shipgate_fed"] = base64.b64encode(pickle.dumps(fed)).decode()
            item.stash[FED] = []
        return report
