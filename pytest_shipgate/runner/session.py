"""A gated session, from judging the layers to the verdict. Under xdist only the controller does this."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import pytest

from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.gate import run_gate
from pytest_shipgate.plugin import CLEARED, only_lists
from pytest_shipgate.reports.tables import verdict_counts
from pytest_shipgate.reports.terminal import gate_lines, wrapped
from pytest_shipgate.results import GateResult
from pytest_shipgate.runner import outputs
from pytest_shipgate.runner.collection import Collection
from pytest_shipgate.runner.fixture import GATED
from pytest_shipgate.runner.ledger import Ledger
from pytest_shipgate.runner.nodes import Case, cases_of
from pytest_shipgate.runner.options import Options, relative_name
from pytest_shipgate.text import printable

_COLOURS = {"pass": "green", "fail": "red", "incomplete": "yellow"}


def register(config: pytest.Config) -> None:
    collection = Collection(Options(config))
    config.stash[GATED] = collection.options
    config.pluginmanager.register(collection, "shipgate-collection")
    if hasattr(config, "workerinput"):
        collection.cases = [Case(*fields) for fields in json.loads(config.workerinput["shipgate"])]
    else:
        config.pluginmanager.register(Controller(config, collection), "shipgate-controller")


class Controller:
    def __init__(self, config: pytest.Config, collection: Collection) -> None:
        self.config, self.collection, self.options = config, collection, collection.options
        self.ledger = Ledger(GateResult([]))
        self.result: GateResult | None = None
        self.written: list[str] = []
        self.excused = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """Usage errors are raised here, since from `pytest_configure` they would break --help."""
        try:
            if not only_lists(self.config):
                outputs.prepare(self.options)
            promised = run_gate(self.options.gate, self.options.reference, self.options.extras)
        except ShipgateError as error:
            raise pytest.UsageError(printable(str(error))) from None
        self.ledger, self.collection.cases = Ledger(promised), cases_of(promised)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["shipgate"] = json.dumps(self.collection.cases)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.ledger.record(report)

    def pytest_sessionfinish(self) -> None:
        if only_lists(self.config):
            return
        self.result = result = self.ledger.settle()
        # Only node ids typed for this run count: one left in `addopts` would narrow the gate unseen.
        typed = set(map(str, self.config.invocation_params.args)) & set(self.config.args)
        selectors = [names for argument in typed if (names := self.collection.selector(argument))]
        meant = self.options.partial or (bool(selectors) and self.ledger.covers(selectors))
        self.excused = result.verdict == "incomplete" and meant and bool(result.tally)
        try:
            self.written += outputs.write_outputs(result, self.options)
        except OSError as error:
            self.written.append(
                f"ERROR: cannot write {error.filename or 'an output'} ({error.strerror}), so the run fails."
            )
        else:
            self.config.stash[CLEARED] = result.verdict == "pass" or self.excused

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if (result := self.result) is None:
            return
        terminalreporter.section("shipgate")
        lines = [*gate_lines(result, verbose=self.config.getoption("verbose") > 0), *map(printable, self.written)]
        if result.verdict == "incomplete" and not self.excused:
            lines += wrapped(
                "This run fails, since a class that is not judged has not passed. Look for -k, -m, --lf, --deselect "
                "or a skip, also in `addopts`. To run part of the gate on purpose, add --shipgate-partial."
            )
        for line in [*lines, *self._annotations(result)]:
            terminalreporter.line(line)
        verdict = f"shipgate: {result.verdict.upper()} ({verdict_counts(result)})"
        terminalreporter.line(verdict, bold=True, **{_COLOURS[result.verdict]: True})

    def _annotations(self, result: GateResult) -> list[str]:
        if os.environ.get("GITHUB_ACTIONS") != "true":
            return []
        from pytest_shipgate.reports import github

        file = relative_name(self.options.path, Path(os.environ.get("GITHUB_WORKSPACE") or self.config.rootpath))
        if result.verdict == "incomplete" and not self.excused:
            return [github.incomplete_annotation(result, file)]
        return github.failure_annotations(result, file)
