"""The output of `pytest-shipgate history`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_shipgate.baseline.timeline import History
from pytest_shipgate.reports.json_report import dump
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.reports.terminal import grid_lines, wrapped
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import counted, percent
from pytest_shipgate.threshold import safe

_BARS = "▁▂▃▄▅▆▇█"
_SPARK_COMMITS = 16


def _figures(snapshot: Snapshot | None) -> dict[str, Any]:
    return {
        "recall": snapshot and snapshot.held_out.recall,
        "precision": snapshot and snapshot.held_out.precision,
        "threshold": snapshot and snapshot.threshold,
    }


def _shown(snapshot: Snapshot | None) -> tuple[str, str, str]:
    recall, precision, threshold = _figures(snapshot).values()
    return percent(recall), percent(precision), safe(threshold)


def sparkline(values: Sequence[float | None], least_span: float) -> str:
    """A dot stands for no value. `least_span` keeps a tiny wobble from looking like a cliff."""
    known = [value for value in values if value is not None] or [0]
    low, high = min(known), max(known)
    span = max(high - low, least_span) or 1
    return "".join(
        "·" if v is None else _BARS[min(7, max(0, int(4 + 8 * (v - (low + high) / 2) / span)))] for v in values
    )


def history_lines(history: History) -> Iterator[str]:
    recent = history.commits[-_SPARK_COMMITS:]
    for layer, classes in history.layers.items():
        rows: list[tuple[str, ...]] = []
        width = max(6, *(len(_shown(snapshots.get(recent[-1]))[2]) for snapshots in classes.values()))
        for name, snapshots in classes.items():
            series = zip(*(_figures(snapshots.get(commit)).values() for commit in recent), strict=True)
            lines = map(sparkline, series, (0.02, 0.02, 0.0))
            recall, precision, threshold = _shown(snapshots.get(recent[-1]))
            latest = (recall, precision, threshold.rjust(width))
            rows.append((name, *(f"{line} {last:>6}" for line, last in zip(lines, latest, strict=True))))
        yield from wrapped(f"{layer}: the last {counted(len(recent), 'commit')} of the baseline, oldest on the left")
        yield from (*grid_lines(Grid("", ("class", "recall", "precision", "threshold"), rows)), "")
        if len(classes) == 1:
            (snapshots,) = classes.values()
            rows = [(c.id[:8], c.date, c.subject, *_shown(snapshots.get(c))) for c in history.commits]
            yield from (
                *grid_lines(Grid("", ("commit", "date", "subject", "recall", "precision", "threshold"), rows, 3)),
                "",
            )
    if any(len(classes) > 1 for classes in history.layers.values()):
        yield "For the figures at each commit: pytest-shipgate history LAYER CLASS"
    for note in history.notes:
        yield from wrapped(note)


def history_json(history: History) -> str:
    layers = {
        layer: {
            name: [
                {"commit": c.id, "date": c.date, "subject": c.subject, **_figures(snapshot)}
                for c, snapshot in snapshots.items()
            ]
            for name, snapshots in classes.items()
        }
        for layer, classes in history.layers.items()
    }
    return dump({"format": 1, "layers": layers, "notes": history.notes}).rstrip()
