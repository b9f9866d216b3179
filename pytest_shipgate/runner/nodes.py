"""The config as a file of tests: a collector per layer and an item per class."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from pytest_shipgate.runner.cases import WHOLE_NODE, Case, node_name
from pytest_shipgate.text import printable


class GateFile(pytest.File):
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
    def __init__(self, *, cases: list[Case], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cases = cases

    def collect(self) -> Iterator[pytest.Item]:
        return (GateItem.from_parent(self, name=node_name(case.name or ""), case=case) for case in self.cases)


class GateItem(pytest.Item):
    fixturenames: tuple[str, ...] = ()  # other plugins expect it

    def __init__(self, *, case: Case, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.case, self.judged = case, False
        self.user_properties += case.figures.items()
        if case.waived:
            self.add_marker(pytest.mark.xfail(reason=case.waived, raises=pytest.fail.Exception, strict=False))

    def runtest(self) -> None:
        self.judged = True
        if self.case.failure:
            pytest.fail(self.case.failure, pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        """The message is all that there is to show, and pytest would first walk the whole traceback."""
        if self.case.failure and getattr(excinfo.value, "msg", None) == self.case.failure:
            return self.case.failure
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        names = [self.case.layer] if self.case.name is None else [self.case.layer, self.case.name or WHOLE_NODE]
        return self.path, self.case.line - 1, printable(" / ".join(names))
