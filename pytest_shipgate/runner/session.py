"""A gated session, from judging the layers to the verdict. Under xdist only the controller does this."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from pytest_shipgate.config.model import Config
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.gate import run_gate
from pytest_shipgate.reports.tables import verdict_counts
from pytest_shipgate.reports.terminal import gate_lines, wrapped
from pytest_shipgate.results import GateResult
from pytest_shipgate.runner import outputs
from pytest_shipgate.runner.collection import Collection
from pytest_shipgate.runner.fixture import GATED
from pytest_shipgate.runner.inputs import stamps
from pytest_shipgate.runner.ledger import Ledger
from pytest_shipgate.runner.nodes import Case, cases_of
from pytest_shipgate.runner.options import Options, relative_name
from pytest_shipgate.runner.state import CLEARED, only_lists
from pytest_shipgate.text import printable

_COLOURS = {"pass": "green", "fail": "red", "incomplete": "yellow"}


@contextmanager
def _as_usage_errors() -> Iterator[None]:
    try:
        yield
    except ShipgateError as error:
        raise pytest.UsageError(printable(str(error))) from None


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
        self.stamps: dict[str, object] = {}
        self.excused = self.stopped = False

    # Usage errors are raised from these two, since from `pytest_configure` they would break --help.
    @pytest.hookimpl(specname="pytest_sessionstart", tryfirst=True)
    def pytest_prepare_outputs(self) -> None:
        if not only_lists(self.config):
            with _as_usage_errors():
                outputs.prepare(self.options)

    @pytest.hookimpl(trylast=True)  # after a conftest that writes the scores, and still before xdist starts workers
    def pytest_sessionstart(self) -> None:
        with _as_usage_errors():
            self.stamps = self._stamps()
            promised = self._judge(self.options.gate)
        self.ledger, self.collection.cases = Ledger(promised), cases_of(promised)

    def _judge(self, gate: Config) -> GateResult:
        return run_gate(gate, self.options.reference, self.options.needs)

    def _stamps(self) -> dict[str, object]:
        return {name: stamps(layer) for name, layer in self.options.gate.layers.items() if not layer.fed}

    def _outdated(self) -> list[str]:
        """Layers whose files a test rewrote after they were judged, so that their verdict no longer holds."""
        gate = self.options.gate
        touched = {name: gate.layers[name] for name, now in self._stamps().items() if now != self.stamps[name]}
        again = self._judge(gate._replace(layers=touched)).layers if touched else []
        return [layer.name for layer in again if layer.name in touched and layer not in self.ledger.promised.layers]

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["shipgate"] = json.dumps(self.collection.cases)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.ledger.record(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if only_lists(self.config):
            return
        self.result = result = self.ledger.settle(self._outdated())
        self.stopped = (
            bool(session.shouldfail or session.shouldstop) or session.exitstatus == pytest.ExitCode.INTERRUPTED
        )
        # Only node ids typed for this run count: one left in `addopts` would narrow the gate unseen.
        typed = set(map(str, self.config.invocation_params.args)) & set(self.config.args)
        selectors = [names for argument in typed if (names := self.collection.selector(argument)) is not None]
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
        if result.verdict == "incomplete" and self.stopped:
            lines.append("The run stopped before every class was judged.")
        elif result.verdict == "incomplete" and not self.excused:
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
