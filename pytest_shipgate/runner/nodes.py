"""The gate as pytest nodes: the config is a file, each layer a collector, and each class a test.

A layer also has a test of its own when it cannot be read, or fails as a whole.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Generator, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pytest

from pytest_shipgate.files import real
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.runner.junit import class_properties
from pytest_shipgate.runner.options import Options
from pytest_shipgate.runner.state import gate_selector
from pytest_shipgate.text import CONTROL, printable

WHOLE_LAYER = ""  # stands for the layer as a whole in place of a class's name, which is never empty
WHOLE_LAYER_NODE = "(layer)"

Selector = list[str]  # the parts of a node id after the config: none, a layer, or a layer and a class


class Case(NamedTuple):
    """One test, whose outcome is already decided. It holds only what JSON can carry to an xdist worker."""

    layer: str
    name: str | None  # None for a layer that cannot be read
    line: int
    failure: str  # empty if it passes
    waived: str  # the reason to show for an xfail
    properties: dict[str, Any]  # for JUnit
    priority: int  # when many fail, the highest are shown in full: errors, then whole layers, then regressions

    def matches(self, selector: Selector) -> bool:
        """Whether a node id selects this test. Any class of an unreadable layer selects that layer's one test."""
        parts = [node_name(name) for name in (self.layer, self.name) if name is not None]
        return all(part == wanted for part, wanted in zip(parts, selector, strict=False))


def gate_cases(result: GateResult, with_properties: bool) -> list[Case]:
    """List the tests of every layer, with the unreadable layers first."""
    cases = []
    for layer in sorted(result.layers, key=lambda layer: not layer.error):
        cases += layer_cases(layer, with_properties)
    return cases


def layer_cases(layer: LayerResult, with_properties: bool) -> list[Case]:
    """List the tests of one layer."""
    if layer.error:
        failure = printable(f"{layer.name} cannot be judged: {layer.error} ({layer.file}:{layer.line})")
        return [Case(layer.name, None, layer.line, failure, "", {}, priority=3)]
    cases = []
    if layer.findings:
        waived = _xfail_reason(layer, layer.name)
        cases.append(Case(layer.name, WHOLE_LAYER, layer.line, layer.message(), waived, {}, priority=2))
    for result in layer.classes:
        failure = layer.message(result) if result.findings else ""
        waived = _xfail_reason(result, layer.title(result))
        properties = class_properties(result) if with_properties else {}
        regressed = result.dropped or "regression" in result.failed
        cases.append(Case(layer.name, result.name, result.line, failure, waived, properties, priority=int(regressed)))
    return cases


def _xfail_reason(subject: LayerResult | ClassResult, title: str) -> str:
    if subject.waiver is None:
        return ""
    return printable(f"waived: {subject.waiver.reason}; {title} {subject.findings[0].headline}")


def node_name(name: str) -> str:
    """Escape a layer's or class's name for a node id.

    pytest cannot select a name that holds `::` or `[`, nor run one that an environment variable cannot hold.

    >>> node_name("c[1]")
    'c%5B1%5D'
    """
    if name == WHOLE_LAYER:
        return WHOLE_LAYER_NODE
    if name == WHOLE_LAYER_NODE:
        return quote(name)
    unsafe = rf"%:\[\]{CONTROL}"
    if sys.getfilesystemencoding() != "utf-8":
        unsafe += r"\x80-\U0010ffff"
    return re.sub(f"[{unsafe}]", lambda match: quote(match[0], errors="surrogatepass"), name)


class GateFile(pytest.File):
    """The config, as a file of tests."""

    def __init__(self, *, cases: list[Case], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cases = cases
        self.add_marker("shipgate")

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        for layer, group in groupby(self.cases, lambda case: case.layer):
            cases = list(group)
            if cases[0].name is None:
                yield GateItem.from_parent(self, name=node_name(layer), case=cases[0])
            else:
                yield GateLayer.from_parent(self, name=node_name(layer), cases=cases)


class GateLayer(pytest.Collector):
    """A layer, as a group of tests."""

    def __init__(self, *, cases: list[Case], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cases = cases

    def collect(self) -> Iterator[pytest.Item]:
        for case in self.cases:
            yield GateItem.from_parent(self, name=node_name(case.name or WHOLE_LAYER), case=case)


class GateItem(pytest.Item):
    """The test that reports one case."""

    fixturenames: tuple[str, ...] = ()  # other plugins expect it

    def __init__(self, *, case: Case, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.case = case
        self.has_run = False
        self.user_properties += case.properties.items()
        if case.waived:
            self.add_marker(pytest.mark.xfail(reason=case.waived, raises=pytest.fail.Exception, strict=False))

    def runtest(self) -> None:
        self.has_run = True
        if self.case.failure:
            pytest.fail(self.case.failure, pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        """Show only the message. pytest would first walk the whole traceback, which is slow for many classes."""
        if self.case.failure and getattr(excinfo.value, "msg", None) == self.case.failure:
            return self.case.failure
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        title = self.case.layer
        if self.case.name is not None:
            title += f" / {self.case.name or WHOLE_LAYER_NODE}"
        return self.path, self.case.line - 1, printable(title)


class Collection:
    """The plugin that adds the gate's tests to the session. It runs in every process that runs tests."""

    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config = config
        self._options = options
        self._config_collected = False
        self.cases: list[Case] = []

    def typed_selectors(self) -> list[Selector]:
        """List the gate's node ids that were typed for this run. One left in `addopts` would narrow the gate unseen."""
        typed = {str(argument) for argument in self._config.invocation_params.args}
        selectors = [gate_selector(self._config, argument) for argument in self._config.args if argument in typed]
        return [selector for selector in selectors if selector is not None]

    def _gate_file(self, parent: pytest.Collector, path: Path) -> GateFile:
        return GateFile.from_parent(parent, path=path, nodeid=self._options.file, cases=self.cases)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        """Redirect the node id of a class in an unreadable layer to that layer, whose test says what is wrong."""
        unreadable = {node_name(case.layer) for case in self.cases if case.name is None}
        for index, argument in enumerate(self._config.args):
            selector = gate_selector(self._config, argument) or []
            if len(selector) == 2 and selector[0] in unreadable:
                self._config.args[index] = argument.rpartition("::")[0]

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> GateFile | None:
        """Collect the config where the command line names it."""
        if parent.session.isinitpath(file_path) and real(file_path) == real(self._options.path):
            self._config_collected = True
            return self._gate_file(parent, file_path)
        return None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Add the config to the session where nothing names it. With `testpaths` set, pytest would never visit it."""
        report = yield
        if isinstance(collector, pytest.Session) and not self._config_collected:
            report.result.append(self._gate_file(collector, self._options.path))
        return report
