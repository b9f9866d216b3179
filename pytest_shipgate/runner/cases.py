"""Results as tests: one for each class, and one for a layer that is unreadable or has dropped as a whole."""

from __future__ import annotations

import re
import sys
from typing import Any, NamedTuple
from urllib.parse import quote

from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.text import CONTROL, printable

WHOLE = ""  # in place of a class's name, which is never empty, for the layer as a whole
WHOLE_NODE = "(layer)"


class Case(NamedTuple):
    """One test, already decided. It holds only what JSON can carry to an xdist worker."""

    layer: str
    name: str | None  # None for a layer that cannot be read
    line: int
    failure: str
    waived: str
    figures: dict[str, Any]
    urgency: int  # of many failures, the highest are shown whole: what changed comes before what was always so

    @property
    def path(self) -> list[str]:
        """The parts of its node id after the file."""
        return [node_name(name) for name in (self.layer, self.name) if name is not None]

    def is_under(self, selector: list[str]) -> bool:
        """Naming a class of an unreadable layer names that layer's one test."""
        return not selector or all(ours == theirs for ours, theirs in zip(self.path, selector, strict=False))


def cases_of(result: GateResult, with_figures: bool) -> list[Case]:
    layers = sorted(result.layers, key=lambda layer: not layer.error)
    return [case for layer in layers for case in layer_cases(layer, with_figures)]


def layer_cases(layer: LayerResult, with_figures: bool) -> list[Case]:
    if layer.error:
        failure = printable(f"{layer.name} cannot be judged: {layer.error} ({layer.file}:{layer.line})")
        return [Case(layer.name, None, layer.line, failure, "", {}, urgency=3)]
    cases = []
    if layer.findings:
        cases.append(Case(layer.name, WHOLE, layer.line, layer.message(), _waived(layer, layer.name), {}, urgency=2))
    for result in layer.classes:
        failure = layer.message(result) if result.findings else ""
        waived = _waived(result, layer.title(result)) if result.waiver else ""
        figures = figures_of(result) if with_figures else {}
        urgency = int(result.dropped or any(finding.check == "regression" for finding in result.findings))
        cases.append(Case(layer.name, result.name, result.line, failure, waived, figures, urgency))
    return cases


def _waived(subject: LayerResult | ClassResult, title: str) -> str:
    if subject.waiver is None:
        return ""
    return printable(f"waived: {subject.waiver.reason}; {title} {subject.findings[0].headline}")


def figures_of(result: ClassResult) -> dict[str, Any]:
    """For JUnit. An undefined figure is empty."""
    counts, goal = result.held_out, result.target.goal
    figures = {
        "status": result.status,
        "goal": goal.rate.key,
        "target": goal.level,
        "positives": result.positives,
        "threshold": result.threshold,
        "precision": counts.precision,
        "recall": counts.recall,
        "fpr": counts.fpr,
        "tp": counts.tp,
        "fp": counts.fp,
        "fn": counts.fn,
        "tn": counts.tn,
        "swing": result.swing,
        "recall_swing": result.recall_swing,
    }
    # xdist cannot send a subclass of float.
    return {
        key: "" if value is None else float(value) if isinstance(value, float) else value
        for key, value in figures.items()
    }


def named_figures(layer: LayerResult) -> list[tuple[str, object]]:
    """For a place that several classes share."""
    pairs: list[tuple[str, object]] = []
    for result in layer.classes:
        title = layer.title(result)
        pairs += [(f"{title}: {key}", value) for key, value in figures_of(result).items()]
    return pairs


def node_name(name: str) -> str:
    """pytest cannot select a name that holds `::` or `[`, nor run one that an environment variable cannot hold."""
    if name == WHOLE:
        return WHOLE_NODE
    if name == WHOLE_NODE:
        return quote(name)
    if name.isascii() and name.isalnum():
        return name
    foreign = "" if sys.getfilesystemencoding() == "utf-8" else r"\x80-\U0010ffff"
    return re.sub(rf"[%:\[\]{CONTROL}{foreign}]", lambda match: quote(match[0], errors="surrogatepass"), name)
