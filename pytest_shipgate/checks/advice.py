"""Sentences that several checks share."""

from __future__ import annotations

from pytest_shipgate.facts import FalsePositives
from pytest_shipgate.results import ClassResult
from pytest_shipgate.text import counted, figure, percent, quoted


def suggestion_line(result: ClassResult) -> str:
    if (found := result.suggestion) is None:
        return "No lower target passes today."
    return f"The highest target that passes today is {found.precision:g}, with {percent(found.recall)} recall."


def lower_target(result: ClassResult) -> str:
    return f", lower `precision` to {result.suggestion.precision:g}" if result.suggestion else ""


def false_positive_lines(found: FalsePositives | None) -> list[str]:
    if found is None:
        return []
    line = f"At score >= {figure(found.threshold)} it has {counted(found.total, 'false positive')}"
    if classes := [f"{quoted(name)} ({count:,})" for name, count in found.by_class[:5] if name != "negative"]:
        line += f", by true class: {', '.join(classes)}{' and others' if len(found.by_class) > 5 else ''}"
    rows = [
        f"  {name} (score {figure(score)}{f', labelled {quoted(true)}' if true else ''})"
        for name, score, true in found.top
    ]
    return [f"{line}.", "The highest, which are often label errors:", *rows]
