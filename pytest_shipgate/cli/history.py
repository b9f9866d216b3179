"""`pytest-shipgate history`: each class's figures at every commit of the baseline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pytest_shipgate.baseline.history import History
from pytest_shipgate.baseline.tracked import Statistic, tested_statistics
from pytest_shipgate.checks.advice import format_rate
from pytest_shipgate.reports.json import dump
from pytest_shipgate.reports.tables import Table
from pytest_shipgate.reports.terminal import table_lines, wrapped
from pytest_shipgate.snapshots import FORMAT, Snapshot
from pytest_shipgate.text import counted, percent
from pytest_shipgate.threshold import safe

_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_COMMITS = 16
_LEAST_SPAN = 0.02  # of a sparkline of recall or precision
_HELD_OUT = ("recall", "precision")


def history_lines(history: History) -> Iterator[str]:
    """Yield a table of sparklines for each layer. For a single class, add its figures at each commit."""
    recent = history.commits[-_SPARKLINE_COMMITS:]
    legend: dict[str, Statistic] = {}
    for layer, classes in history.layers.items():
        tested = {key: own for snapshots in classes.values() for key, own in _statistics(snapshots.values()).items()}
        keys = [*tested, *_HELD_OUT, "threshold"]
        legend |= tested
        yield from wrapped(f"{layer}: the last {counted(len(recent), 'commit')} of the baseline, oldest on the left")
        series = {name: [snapshots.get(commit) for commit in recent] for name, snapshots in classes.items()}
        yield from table_lines(Table("", ("class", *keys), _sparkline_rows(series, keys)))
        yield ""
        if len(classes) == 1:
            (snapshots,) = classes.values()
            rows = [
                (commit.id[:8], commit.date, commit.subject, *(_text(snapshots.get(commit), key) for key in keys))
                for commit in history.commits
            ]
            yield from table_lines(Table("", ("commit", "date", "subject", *keys), rows, 3))
            yield ""
    for key, statistic in legend.items():
        yield from wrapped(f"`{key}` is the {statistic.words}, which the gate tests. Older formats do not have it.")
    if any(len(classes) > 1 for classes in history.layers.values()):
        yield "For the figures at each commit: pytest-shipgate history LAYER CLASS"
    for note in history.notes:
        yield from wrapped(note)


def _statistics(snapshots: Iterable[Snapshot]) -> dict[str, Statistic]:
    """Collect the statistics that some snapshots are tested in, beside the held-out rates."""
    tested = (
        one for snapshot in snapshots if snapshot.format == FORMAT for one in tested_statistics(snapshot.settings)
    )
    return {statistic.key: statistic for statistic in tested if statistic.key not in _HELD_OUT}


def _sparkline_rows(series: dict[str, list[Snapshot | None]], keys: list[str]) -> list[tuple[str, ...]]:
    """Make a row for each class, in which every figure has a sparkline and its latest value."""
    widths = {key: max(6, *(len(_text(snapshots[-1], key)) for snapshots in series.values())) for key in keys}
    rows = []
    for name, snapshots in series.items():
        cells = [name]
        for key in keys:
            values = [_figures(snapshot).get(key) for snapshot in snapshots]
            line = sparkline(values, 0.0 if key == "threshold" else _LEAST_SPAN)
            cells.append(f"{line} {_text(snapshots[-1], key).rjust(widths[key])}")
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
    """Give a snapshot's held-out rates, its threshold, and the figures that it is tested in."""
    if snapshot is None:
        return {}
    counts = snapshot.held_out
    figures = {"recall": counts.recall, "precision": counts.precision, "threshold": snapshot.threshold}
    return figures | {key: snapshot.tracked[key].value for key in _statistics([snapshot])}


def _text(snapshot: Snapshot | None, key: str) -> str:
    value = _figures(snapshot).get(key)
    if snapshot and (statistic := _statistics([snapshot]).get(key)):
        return format_rate(statistic.rate, value)
    return safe(value) if key == "threshold" else percent(value)
