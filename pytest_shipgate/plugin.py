"""The pytest entry point. It loads with every pytest run, so it imports the rest only when asked to gate."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from pytest_shipgate.runner.state import OUTCOME, WAIVED, Outcome, only_lists, requested

if TYPE_CHECKING:
    from pytest_shipgate.runner.fixture import Shipgate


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
    if requested(early_config.known_args_namespace):
        _start_red(early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "shipgate: a test of the classifier release gate.")
    if requested(config.option):
        from pytest_shipgate.runner.session import register

        _start_red(config)
        register(config)


def _start_red(config: pytest.Config) -> None:
    """pytest runs a cleanup even after a usage error or a broken conftest.py, when it calls no other hook."""

    def end() -> None:
        from pytest_shipgate.runner.ending import end_run

        end_run(config)

    if OUTCOME not in config.stash:
        config.stash[OUTCOME] = Outcome()
        config.add_cleanup(end)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    """The last word on the exit status: it is 0 only if the gate said so, however the session ended."""
    status = yield
    green = status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    cleared = config.stash.get(OUTCOME, Outcome()).cleared
    if green and requested(config.option) and not only_lists(config.option) and not cleared:
        return pytest.ExitCode.TESTS_FAILED
    return status


def pytest_itemcollected(item: pytest.Item) -> None:
    if "shipgate" in getattr(item, "fixturenames", ()):
        item.add_marker("shipgate")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A waiver becomes an xfail only once the test has ended well, so that it hides none of the test's own failures."""
    yield
    if reasons := item.stash.get(WAIVED, None):
        pytest.xfail(" | ".join(reasons))


@pytest.fixture
def shipgate(request: pytest.FixtureRequest) -> Shipgate:
    """Feeds a layer of shipgate.yaml that has `scores: fixture`: `shipgate.check(layer, y_true, y_scores)`."""
    from pytest_shipgate.runner.fixture import Shipgate

    return Shipgate(request)
