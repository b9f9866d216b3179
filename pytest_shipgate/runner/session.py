"""A gated session, from judging the layers to the verdict. Under xdist only the controller does this."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from pytest_shipgate.errors import OUT_OF_MEMORY, ShipgateError
from pytest_shipgate.reports.sentences import verdict_counts
from pytest_shipgate.reports.terminal import wrapped
from pytest_shipgate.results import GateResult
from pytest_shipgate.runner.cases import Case, cases_of, named_figures
from pytest_shipgate.runner.collection import Collection
from pytest_shipgate.runner.folding import Folding
from pytest_shipgate.runner.isolation import KilledError
from pytest_shipgate.runner.judging import Judging
from pytest_shipgate.runner.junit import figures_go_on_suite
from pytest_shipgate.runner.ledger import Ledger
from pytest_shipgate.runner.options import GATED, Options
from pytest_shipgate.runner.outputs import Outputs
from pytest_shipgate.runner.section import write_section
from pytest_shipgate.runner.state import OUTCOME, only_lists
from pytest_shipgate.text import printable

_STOPPED = "The run stopped before every class was judged."
_SKIPPED = (
    "This run fails, since a class that is not judged has not passed. Look for -k, -m, --lf, --deselect "
    "or a skip, also in `addopts`. To run part of the gate on purpose, add --shipgate-partial."
)


def register(config: pytest.Config) -> None:
    collection = Collection(Options(config, config.option))
    config.stash[GATED] = collection.options
    config.pluginmanager.register(collection, "shipgate-collection")
    if hasattr(config, "workerinput"):
        collection.cases = [Case(*fields) for fields in json.loads(config.workerinput["shipgate"])]
    else:
        config.pluginmanager.register(Controller(config, collection), "shipgate-controller")
        config.pluginmanager.register(Folding(config, collection), "shipgate-folding")


class Controller:
    def __init__(self, config: pytest.Config, collection: Collection) -> None:
        self.config, self.collection, self.options = config, collection, collection.options
        self.outcome = config.stash[OUTCOME]
        self.judging, self.outputs = Judging(self.options), Outputs(self.options)
        self.ledger = Ledger(GateResult([]))
        self.result: GateResult | None = None
        self.said: list[str] = []  # after the tables
        self.excused = False

    # Usage errors are raised from these two, since from `pytest_configure` they would break --help.
    @pytest.hookimpl(specname="pytest_sessionstart", tryfirst=True)
    def pytest_prepare_outputs(self) -> None:
        if not only_lists(self.config.option):
            with self._ending_with_a_message():
                self.outputs.remove_old()
                self.outcome.prepared = True
                self.options.check()
                self.outputs.check()

    @pytest.hookimpl(trylast=True)  # after a conftest that writes the scores, and still before xdist starts workers
    def pytest_sessionstart(self) -> None:
        with self._ending_with_a_message():
            promised = self.judging.start(isolate=not self._gate_only)
            self.ledger = Ledger(promised)
            self.collection.cases = cases_of(promised, with_figures=not figures_go_on_suite(self.config))

    @property
    def _gate_only(self) -> bool:
        return all(self.collection.selector(argument) is not None for argument in self.config.args)

    @contextmanager
    def _ending_with_a_message(self) -> Iterator[None]:
        try:
            yield
        except ShipgateError as error:
            self.outcome.why_red = printable(str(error))
            raise pytest.UsageError(self.outcome.why_red) from None
        except (MemoryError, KilledError) as error:
            self.outcome.why_red = str(error) if isinstance(error, KilledError) else OUT_OF_MEMORY
            pytest.exit(self.outcome.why_red, pytest.ExitCode.TESTS_FAILED)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["shipgate"] = json.dumps(self.collection.cases)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.ledger.record(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if only_lists(self.config.option):
            return
        try:
            self._finish(session)
        except OSError as error:
            self._fail(f"cannot write {error.filename or 'an output'} ({error.strerror}), so the run fails.")
        except MemoryError:
            self._fail(OUT_OF_MEMORY)

    def _finish(self, session: pytest.Session) -> None:
        self.result = result = self.ledger.settle(self.judging.outdated())
        selectors = self.collection.typed_selectors()
        named = [case for case in self.collection.cases if any(map(case.is_under, selectors))]
        # The bare config beside the user's own tests asks for the whole gate, with the layers that those feed.
        narrowed = bool(named) and (all(selectors) or self._gate_only)
        meant = self.options.partial or (narrowed and self.ledger.has_judged(named))
        self.excused = result.verdict == "incomplete" and meant and bool(result.tally)
        if figures_go_on_suite(self.config):
            self.outcome.properties = [pair for layer in result.layers for pair in named_figures(layer)]
        for line in self.outputs.write(result):
            self.said.append(printable(line))
        advice = []
        if result.verdict == "incomplete" and _stopped(session):
            advice = [_STOPPED]
        elif result.verdict == "incomplete" and not self.excused:
            advice = [_SKIPPED]
        self.said += [line for text in advice for line in wrapped(text)]
        errors = [f"{layer.name}: {layer.error}" for layer in result.layers if layer.broken]
        verdict = f"The gate's verdict is {result.verdict} ({verdict_counts(result)})."
        self.outcome.why_red = " ".join([verdict, *errors, *advice])
        self.outcome.cleared = result.verdict == "pass" or self.excused

    def _fail(self, reason: str) -> None:
        self.outcome.why_red = reason
        self.said.append(printable(f"ERROR: {reason}"))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.result is not None or self.said:
            write_section(terminalreporter, self.result, self.said, self.options.path, self.excused)

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        """pytest and Python now search everything for cycles, several times. The results need not be among it."""
        self.judging, self.ledger, self.result = Judging(self.options), Ledger(GateResult([])), None


def _stopped(session: pytest.Session) -> bool:
    return bool(session.shouldfail or session.shouldstop) or session.exitstatus == pytest.ExitCode.INTERRUPTED
