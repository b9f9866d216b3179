"""A gated session, from judging the layers to the verdict.

The layers that read files are judged before any test runs, and the gate's tests only report those results. At the
end, a class counts only if its test ran, so that deselecting or skipping one cannot turn the gate green.
"""

from __future__ import annotations

import base64
import json
import pickle
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pytest

from pytest_shipgate.errors import OUT_OF_MEMORY, ShipgateError
from pytest_shipgate.reports.sentences import verdict_counts
from pytest_shipgate.reports.terminal import wrapped
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.runner.inputs import input_stamps
from pytest_shipgate.runner.isolation import GateProcess, KilledError
from pytest_shipgate.runner.junit import layer_properties, properties_go_on_suite
from pytest_shipgate.runner.nodes import WHOLE_LAYER, WHOLE_LAYER_NODE, Case, Collection, GateItem, gate_cases
from pytest_shipgate.runner.options import OPTIONS, Options
from pytest_shipgate.runner.outputs import OutputError, Outputs
from pytest_shipgate.runner.state import RUN_STATE, is_gate_only, only_lists
from pytest_shipgate.runner.summary import ShortFailures, write_tables, write_verdict
from pytest_shipgate.text import counted, listed, printable

FED = pytest.StashKey[list[LayerResult]]()  # on a test, until its report carries the layers that it fed
FED_TWICE = "It was fed more than once. Call `shipgate.check` once for each layer."
_REWRITTEN = (
    "Its files changed during the run, after they were judged. Write them before pytest starts, "
    "or feed the layer from a test with `scores: fixture`."
)
_STOPPED = "The run stopped before every class was judged."
_SKIPPED = (
    "This run fails, since a class that is not judged has not passed. Look for -k, -m, --lf, --deselect "
    "or a skip, also in `addopts`. To run part of the gate on purpose, add --shipgate-partial."
)
_UNFED = (
    "This run fails, since no test fed {layers}. Naming only the config leaves your own tests out, so run them too. "
    "To run part of the gate on purpose, add --shipgate-partial."
)
_FAILED_LATE = "pytest's run failed for another reason"
_POLICY_FAILS = "The run is not green as a whole, so the policy's verdict is `fail`, and `load_policy` will refuse it."


def register(config: pytest.Config, process: GateProcess | None) -> None:
    """Register the gate's plugins. An xdist worker only runs the tests that the controller has decided."""
    options = config.stash[OPTIONS] = Options(config, config.option)
    collection = Collection(config, options)
    config.pluginmanager.register(collection, "shipgate-collection")
    config.pluginmanager.register(ReportFields(), "shipgate-report-fields")
    if hasattr(config, "workerinput"):
        collection.cases = [Case(*fields) for fields in json.loads(config.workerinput["shipgate"])]
    else:
        config.pluginmanager.register(Controller(config, collection, process), "shipgate-controller")
        config.pluginmanager.register(ShortFailures(config, collection), "shipgate-short-failures")


class Controller:
    """The plugin that judges the layers, follows the tests and gives the verdict."""

    def __init__(self, config: pytest.Config, collection: Collection, process: GateProcess | None) -> None:
        self._config = config
        self._options = config.stash[OPTIONS]
        self._process = process  # which reads the scores in place of this one
        self._collection = collection
        self._state = config.stash[RUN_STATE]
        self._outputs = Outputs(self._options)
        self._log = RunLog()
        self._stamps: dict[str, object] = {}  # of each layer's files, when they were judged
        self._judged = GateResult([])  # before any test ran
        self._result: GateResult | None = None  # after the last test
        self._messages: list[str] = []  # printed after the tables
        self._error = ""  # printed in place of the verdict
        self._interrupted = False
        self._session: pytest.Session | None = None  # once it has finished

    # Usage errors are raised from these two hooks, since from `pytest_configure` they would break --help.
    @pytest.hookimpl(specname="pytest_sessionstart", tryfirst=True)
    def pytest_prepare_outputs(self) -> None:
        if not only_lists(self._config.option):
            with self._errors_as_messages():
                self._outputs.remove_old()
                self._state.old_reports_removed = True
                self._options.check()
                self._outputs.check()

    @pytest.hookimpl(trylast=True)  # after a conftest that writes the scores, and still before xdist starts workers
    def pytest_sessionstart(self) -> None:
        with self._errors_as_messages():
            self._stamps = self._stamp_inputs()
            self._judged = self._judge(self._process)
            self._collection.cases = gate_cases(self._judged, with_properties=not properties_go_on_suite(self._config))

    @contextmanager
    def _errors_as_messages(self) -> Iterator[None]:
        """End the run with a message in place of a traceback."""
        try:
            yield
        except ShipgateError as error:
            self._state.failure_reason = printable(str(error))
            raise pytest.UsageError(self._state.failure_reason) from None
        except (MemoryError, KilledError) as error:
            self._state.failure_reason = str(error) if isinstance(error, KilledError) else OUT_OF_MEMORY
            pytest.exit(self._state.failure_reason, pytest.ExitCode.TESTS_FAILED)

    def _judge(self, process: GateProcess | None) -> GateResult:
        """Judge the layers that read files, in that process or else in this one."""
        arguments = self._options.gate, self._options.reference, self._options.needs, only_lists(self._config.option)
        if process is not None:
            return process.run_gate(*arguments)
        from pytest_shipgate.gate import run_gate  # it loads Polars

        return run_gate(*arguments)

    def _stamp_inputs(self) -> dict[str, object]:
        return {name: input_stamps(layer) for name, layer in self._options.gate.layers.items()}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Send the decided tests to an xdist worker."""
        node.workerinput["shipgate"] = json.dumps(self._collection.cases)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._log.record(report)

    def pytest_keyboard_interrupt(self) -> None:
        """Note an early end, also one by `pytest.exit`, which may ask for status 0."""
        self._interrupted = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if only_lists(self._config.option):
            return
        self._session = session
        try:
            self._finish(session)
        except OutputError as error:
            self._fail(str(error))
        except OSError as error:
            self._fail(f"cannot read {error.filename or 'an input'} ({error.strerror}), so the run fails.")
        except MemoryError:
            self._fail(OUT_OF_MEMORY)

    def _finish(self, session: pytest.Session) -> None:
        """Reach the verdict and write the outputs."""
        result = self._final_result()
        self._result = self._with_run_failure(result, session.exitstatus)
        if self._result.verdict == "pass":
            self._state.fail_reports = lambda: self._outputs.write_again(replace(result, run_failure=_FAILED_LATE))
        excused = result.verdict == "incomplete" and bool(result.tally) and self._is_partial_on_purpose()
        if properties_go_on_suite(self._config):
            for layer in result.layers:
                self._state.suite_properties += layer_properties(layer)
        for line in self._outputs.write(self._result):
            self._messages.append(printable(line))
        if not self._interrupted:
            self._state.passing_policies = self._outputs.passing_policies

        reasons = [f"The gate's verdict is {result.verdict} ({verdict_counts(result)})."]
        reasons += [f"{layer.name}: {layer.error}" for layer in result.layers if layer.broken]
        stopped = session.shouldfail or session.shouldstop or session.exitstatus == pytest.ExitCode.INTERRUPTED
        if result.verdict == "incomplete" and (stopped or not excused):
            advice = _STOPPED if stopped else _SKIPPED
            if not stopped and is_gate_only(self._config) and self._unfed_layers(result):
                advice = _UNFED.format(layers=listed(self._unfed_layers(result)))
            self._messages += wrapped(advice)
            reasons.append(advice)
        self._state.failure_reason = " ".join(reasons)
        self._state.may_pass = result.verdict == "pass" or excused

    def _with_run_failure(self, result: GateResult, status: int) -> GateResult:
        """Fail a gate that passes in a run that does not, so that no report of that run looks green."""
        if result.verdict != "pass" or (status == pytest.ExitCode.OK and not self._interrupted):
            return result
        if self._log.failed:
            return replace(result, run_failure=f"{counted(len(self._log.failed), 'other test')} failed")
        return replace(result, run_failure="the run was interrupted" if self._interrupted else _FAILED_LATE)

    def _unfed_layers(self, result: GateResult) -> list[str]:
        return [layer.name for layer in result.layers if layer.unreached and self._options.gate.layers[layer.name].fed]

    def _final_result(self) -> GateResult:
        """Combine the results from the start of the run with what the tests did."""
        rewritten = self._rewritten_layers()
        layers = []
        for layer in self._judged.layers:
            if layer.name in rewritten:
                layers.append(LayerResult(layer.name, layer.file, layer.line, _REWRITTEN))
            else:
                layers.append(self._log.as_tested(layer))
        return replace(self._judged, layers=layers)

    def _rewritten_layers(self) -> list[str]:
        """Name the layers whose files a test changed after they were judged, so that their results no longer hold."""
        changed = {name for name, stamps in self._stamp_inputs().items() if stamps != self._stamps[name]}
        if not changed:
            return []
        from pytest_shipgate.gate import judge_files, judging_order, routes_of  # it loads Polars

        gate, reference = self._options.gate, self._options.reference
        rewritten, doubtful = [], []
        for name in gate.layers:
            chain = judging_order(gate, reference, [name])
            if gate.layers[name].fed or changed.isdisjoint(layer.name for layer in chain):
                continue
            if any(layer.source.calls_a_function for layer in chain):  # it is called once, so it cannot be checked
                rewritten.append(name)
            else:
                doubtful.append(name)
        before = {layer.name: _without_plot_data(layer) for layer in self._judged.layers}
        order = judging_order(gate, reference, doubtful)
        now = judge_files(order, reference, self._options.needs, routes_of(gate, reference))
        return rewritten + [name for name in doubtful if _without_plot_data(now[name]) != before[name]]

    def _is_partial_on_purpose(self) -> bool:
        """Whether the user asked for a part of the gate, by --shipgate-partial or by node ids whose tests all ran."""
        if self._options.partial:
            return True
        selectors = self._collection.typed_selectors()
        if [] in selectors:  # the bare config asks for the whole gate
            return False
        named = [case for case in self._collection.cases if any(case.matches(selector) for selector in selectors)]
        return bool(named) and all(self._log.has_run(case.layer, case.name) for case in named)

    def _fail(self, reason: str) -> None:
        self._state.failure_reason = self._error = reason

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._result is None and not self._error:
            return
        terminalreporter.section("shipgate")
        if self._result is not None:
            if self._session is not None:  # another plugin may have set its status since
                self._result = self._with_run_failure(self._result, self._session.exitstatus)
            if self._result.run_failure and any(kind == "policy" for kind, _ in self._options.reports):
                self._messages += wrapped(_POLICY_FAILS)
            write_tables(terminalreporter, self._result, self._messages, self._options.path, self._state.may_pass)
        if self._error:
            terminalreporter.line(printable(f"shipgate: ERROR: {self._error}"), bold=True, red=True)
        elif self._result is not None:
            write_verdict(terminalreporter, self._result)


def layer_fails(layer: LayerResult) -> bool:
    """Whether this result alone would fail the gate."""
    return GateResult([layer]).verdict == "fail"


def _without_plot_data(layer: LayerResult) -> LayerResult:
    """Drop the plots' arrays, which decide nothing and cannot be compared with `==`."""
    return replace(layer, classes=[result.with_measured(picture=None) for result in layer.classes])


class ReportFields:
    """The plugin that puts on each test report what `RunLog` and `ShortFailures` need.

    Reports are all that reaches the controller from an xdist worker, and they may carry only plain values.
    """

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, GateItem) and item.has_run:
            vars(report)["shipgate_case"] = [item.case.layer, item.case.name]
        if call.excinfo and (brief := getattr(call.excinfo.value, "shipgate_brief", None)):
            vars(report)["shipgate_brief"] = brief
        if fed := item.stash.get(FED, []):
            vars(report)["shipgate_fed"] = base64.b64encode(pickle.dumps(fed)).decode()
            item.stash[FED] = []
        return report


class RunLog:
    """Which of the gate's tests ran, and which layers the user's tests fed."""

    def __init__(self) -> None:
        self.failed: set[str] = set()  # node ids
        self._ran: set[tuple[str, str | None]] = set()
        self._fed: dict[str, dict[str, LayerResult]] = {}  # by layer, and then by the test's node id

    def record(self, report: pytest.TestReport) -> None:
        """Note what a test's report says."""
        if report.failed:
            self.failed.add(report.nodeid)
        if case := getattr(report, "shipgate_case", None):
            self._ran.add((case[0], case[1]))
        if fed := getattr(report, "shipgate_fed", None):
            for layer in pickle.loads(base64.b64decode(fed)):  # from this run's own processes
                feeds = self._fed.setdefault(layer.name, {})
                # A test may run again, as under pytest-rerunfailures. Its latest feed counts, but a failure stands.
                if report.nodeid not in feeds or not layer_fails(feeds[report.nodeid]):
                    feeds[report.nodeid] = layer

    def has_run(self, layer: str, name: str | None) -> bool:
        """Whether the test of this case ran."""
        return (layer, name) in self._ran

    def as_tested(self, layer: LayerResult) -> LayerResult:
        """Return a layer's final result: the one that a test fed, or the part of `layer` whose tests ran."""
        if layer.name in self._fed:
            return self._fed_result(layer)
        if layer.error:
            return replace(layer, unreached=not self.has_run(layer.name, None))
        judged = [result for result in layer.classes if self.has_run(layer.name, result.name)]
        not_judged = [result.name for result in layer.classes if not self.has_run(layer.name, result.name)]
        if layer.findings and not self.has_run(layer.name, WHOLE_LAYER):
            layer = replace(layer, findings=[], waiver=None)
            not_judged.insert(0, WHOLE_LAYER_NODE)
        return replace(layer, classes=judged, not_judged=not_judged)

    def _fed_result(self, layer: LayerResult) -> LayerResult:
        feeds = self._fed[layer.name]
        if len(feeds) > 1:
            tests = ", ".join(sorted(feeds))
            return replace(layer, unreached=False, error=f"{FED_TWICE} Fed by {tests}.")
        return next(iter(feeds.values()))
