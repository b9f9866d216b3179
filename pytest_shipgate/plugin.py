"""The pytest entry point. It loads with every pytest run, so it imports the rest only when asked to gate."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from pytest_shipgate.runner.state import RUN_STATE, WAIVED, RunState, gate_requested, is_gate_only, only_lists

if TYPE_CHECKING:
    from pytest_shipgate.runner.fixture import Shipgate
    from pytest_shipgate.runner.isolation import GateProcess


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("shipgate", "release gate for classifiers (any of these flags turns it on)").addoption
    add("--shipgate", action="store_true", help="Add one test per class in shipgate.yaml.")
    add("--shipgate-config", metavar="PATH", help="Use this config instead of shipgate.yaml in the rootdir.")
    add("--shipgate-report", metavar="KIND:PATH", action="append", help="Write json, md, html or policy. Repeatable.")
    add("--shipgate-update", action="store_true", help="Write the baseline, accepting today's recall.")
    add("--shipgate-adopt", action="store_true", help="Write the baseline, and record failing classes as behind.")
    add("--shipgate-against", metavar="REF", help="Compare with the baseline as committed at this git ref.")
    add("--shipgate-partial", action="store_true", help="Let a run that covers only some classes exit 0.")
    parser.addini("shipgate_config", "Path of the gate's config, relative to this file.")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    flags = early_config.known_args_namespace
    if gate_requested(flags):
        _begin_run(early_config)
        if flags.shipgate_report and not only_lists(flags):
            from pytest_shipgate.runner.policy_verdict import fail_old_policies

            fail_old_policies(early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "shipgate: a test of the classifier release gate.")
    if gate_requested(config.option):
        _begin_run(config)
        process = _start_gate_process(config)  # first, so that it loads while the next import does
        from pytest_shipgate.runner.controller import register

        register(config, process)


def _start_gate_process(config: pytest.Config) -> GateProcess | None:
    """Start a process to read the scores, if the user's own tests may follow in this one."""
    from pytest_shipgate.runner.isolation import GateProcess, isolation_helps

    if hasattr(config, "workerinput") or only_lists(config.option) or is_gate_only(config) or not isolation_helps():
        return None
    process = GateProcess()
    config.add_cleanup(process.close)
    return process


def _begin_run(config: pytest.Config) -> None:
    """Record that the run is gated and has not passed yet, and arrange to clean up after it."""

    def end_run() -> None:
        from pytest_shipgate.runner.outputs import clean_up

        clean_up(config)

    if RUN_STATE not in config.stash:
        config.stash[RUN_STATE] = RunState()
        # pytest runs a cleanup even after a usage error or a broken conftest.py, when it calls no other hook.
        config.add_cleanup(end_run)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    """Set the exit status: a gated run exits 0 only if the gate allows it, however the session ended.

    This is the last hook to return, so only here is it known whether the run is green and its policy may pass.
    """
    status = yield
    if not gate_requested(config.option) or only_lists(config.option):
        return status
    state = config.stash.get(RUN_STATE, RunState())
    if status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) and not state.may_pass:
        status = pytest.ExitCode.TESTS_FAILED
    if status == pytest.ExitCode.OK and state.passing_policies:
        from pytest_shipgate.runner.outputs import write_passing_policies

        status = write_passing_policies(config)
    if status != pytest.ExitCode.OK and state.fail_reports:
        state.fail_reports()
    return status


def pytest_itemcollected(item: pytest.Item) -> None:
    """Mark the tests that use the fixture, so that `-m shipgate` selects the whole gate."""
    if "shipgate" in getattr(item, "fixturenames", ()):
        item.add_marker("shipgate")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Turn a fed layer's waivers into an xfail once the test has ended well, so that they hide no other failure."""
    yield
    if reasons := item.stash.get(WAIVED, None):
        pytest.xfail(" | ".join(reasons))


@pytest.fixture
def shipgate(request: pytest.FixtureRequest) -> Shipgate:
    """Feed a layer of shipgate.yaml that has `scores: fixture`: `shipgate.check(layer, y_true, y_scores)`."""
    from pytest_shipgate.runner.fixture import Shipgate

    return Shipgate(request)
