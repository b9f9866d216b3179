"""`pytest-shipgate history`: each class's figures at every commit of the baseline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_shipgate.baseline.history import History
from pytest_shipgate.reports.json import dump
from pytest_shipgate.reports.tables import Table
from pytest_shipgate.reports.terminal import table_lines, wrapped
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import counted, percent
from pytest_shipgate.threshold import safe

_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_COMMITS = 16
_FIGURES = ("recall", "precision", "threshold")
_LEAST_SPAN = {"recall": 0.02, "precision": 0.02, "threshold": 0.0}


def history_lines(history: History) -> Iterator[str]:
    """Yield a table of sparklines for each layer. For a single class, add its figures at each commit."""
    recent = history.commits[-_SPARKLINE_COMMITS:]
    for layer, classes in history.layers.items():
        yield from wrapped(f"{layer}: the last {counted(len(recent), 'commit')} of the baseline, oldest on the left")
        series = {name: [snapshots.get(commit) for commit in recent] for name, snapshots in classes.items()}
        yield from table_lines(Table("", ("class", *_FIGURES), _sparkline_rows(series)))
        yield ""
        if len(classes) == 1:
            (snapshots,) = classes.values()
            rows = [
                (commit.id[:8], commit.date, commit.subject, *_texts(snapshots.get(commit)).values())
                for commit in history.commits
            ]
            yield from table_lines(Table("", ("commit", "date", "subject", *_FIGURES), rows, 3))
            yield ""
    if any(len(classes) > 1 for classes in history.layers.values()):
        yield "For the figures at each commit: pytest-shipgate history LAYER CLASS"
    for note in history.notes:
        yield from wrapped(note)


def _sparkline_rows(series: dict[str, list[Snapshot | None]]) -> list[tuple[str, ...]]:
    """Make a row for each class, in which every figure has a sparkline and its latest value."""
    latest = {name: _texts(snapshots[-1]) for name, snapshots in series.items()}
    widths = {key: max(6, *(len(texts[key]) for texts in latest.values())) for key in _FIGURES}
    rows = []
    for name, snapshots in series.items():
        cells = [name]
        for key in _FIGURES:
            line = sparkline([_figures(snapshot)[key] for snapshot in snapshots], _LEAST_SPAN[key])
            cells.append(f"{line} {latest[name][key].rjust(widths[key])}")
        rows.append(tuple(cells))
    return rows


def sparkline(values: Sequence[float | None], least_span: float) -> str:
    """Draw a bar for each value, and a dot for None. `least_span` keeps a tiny wobble from looking like a cliff.

    >>> sparkline([0.5, None, 0.9], least_span=0.02)
    '▁·█'
    """
    known = [value for value in values if value is not None] or [0]
    middle = (min(known) + max(known)) / 2
    span = max(max(known) - min(known), least_span) or 1
    line = ""
    for value in values:
        if value is None:
            line += "·"
        else:
            height = int(4 + 8 * (value - middle) / span)
            line += _BARS[min(7, max(0, height))]
    return line


def history_json(history: History) -> str:
    """Write the history as JSON."""
    layers: dict[str, Any] = {}
    for layer, classes in history.layers.items():
        layers[layer] = {}
        for name, snapshots in classes.items():
            layers[layer][name] = [
                {"commit": commit.id, "date": commit.date, "subject": commit.subject, **_figures(snapshot)}
                for commit, snapshot in snapshots.items()
            ]
    return dump({"format": 1, "layers": layers, "notes": history.notes}).rstrip()


def _figures(snapshot: Snapshot | None) -> dict[str, float | None]:
    if snapshot is None:
        return dict.fromkeys(_FIGURES)
    counts = snapshot.held_out
    return {"recall": counts.recall, "precision": counts.precision, "threshold": snapshot.threshold}


def _texts(snapshot: Snapshot | None) -> dict[str, str]:
    figures = _figures(snapshot)
    return {
        "recall": percent(figures["recall"]),
        "precision": percent(figures["precision"]),
        "threshold": safe(figures["threshold"]),
    }
