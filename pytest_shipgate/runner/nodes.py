"""The config as a file of tests: a collector per layer and an item per class."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pytest

from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.text import CONTROL, printable


class Case(NamedTuple):
    """One test, already decided. It holds only what JSON can carry to an xdist worker."""

    layer: str
    name: str | None  # None for a layer that cannot be read
    line: int
    failure: str
    waived: str
    figures: dict[str, Any]
    urgency: int  # of many failures, the highest are shown whole


def cases_of(result: GateResult, with_figures: bool) -> list[Case]:
    cases = [
        Case(layer.name, None, layer.line, layer_failure(layer), "", {}, 2) for layer in result.layers if layer.error
    ]
    for layer, one in result.classes():
        failure = layer.message(one) if one.findings else ""
        figures = figures_of(one) if with_figures else {}
        cases.append(Case(layer.name, one.name, one.line, failure, waived_reason(layer, one), figures, urgency_of(one)))
    return cases


def urgency_of(result: ClassResult) -> int:
    """What changed comes before what was always so."""
    return int("regression" in result.failed or (result.change is not None and result.change.state == "dropped"))


def layer_failure(layer: LayerResult) -> str:
    return printable(f"{layer.name} cannot be judged: {layer.error} ({layer.file}:{layer.line})")


def waived_reason(layer: LayerResult, result: ClassResult) -> str:
    if result.waiver is None:
        return ""
    return printable(f"waived: {result.waiver.reason}; {layer.title(result)} {result.findings[0].headline}")


def figures_of(result: ClassResult) -> dict[str, Any]:
    counts = result.held_out
    return {
        "status": result.status,
        "target": result.target.goal.level,
        "positives": result.positives,
        "threshold": result.threshold,
        "precision": counts.precision,
        "recall": counts.recall,
        "tp": counts.tp,
        "fp": counts.fp,
        "fn": counts.fn,
        "swing": result.swing,
        "recall_swing": result.recall_swing,
    }


def named_figures(layer: LayerResult) -> list[tuple[str, object]]:
    """For a place that several classes share."""
    pairs: list[tuple[str, object]] = []
    for result in layer.classes:
        title = layer.title(result)
        pairs += [(f"{title}: {key}", "" if value is None else value) for key, value in figures_of(result).items()]
    return pairs


def node_name(name: str) -> str:
    """pytest cannot select a name that holds `::` or `[`, nor run one that an environment variable cannot hold."""
    foreign = "" if sys.getfilesystemencoding() == "utf-8" else r"\x80-\U0010ffff"
    return re.sub(rf"[%:\[\]{CONTROL}{foreign}]", lambda match: quote(match[0], errors="surrogatepass"), name)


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
        self.user_properties += [(key, "" if value is None else value) for key, value in case.figures.items()]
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
        names = [self.case.layer] if self.case.name is None else [self.case.layer, self.case.name]
        return self.path, self.case.line - 1, printable(" / ".join(names))
