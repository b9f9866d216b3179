"""The baseline file. Every later release must read format 1."""

from __future__ import annotations

import json
import re
from typing import Any

from pytest_shipgate.errors import ConfigError
from pytest_shipgate.facts import Counts, Snapshot
from pytest_shipgate.files import is_number, parse_versioned
from pytest_shipgate.results import GateResult
from pytest_shipgate.text import natural_key, quoted

FORMAT = 1
REWRITE = "Restore it from git, or write it again with `pytest --shipgate-update`."

Baseline = dict[str, dict[str, Snapshot]]


def baseline_of(result: GateResult) -> Baseline:
    return {layer.name: {c.name: c.snapshot for c in layer.classes if c.snapshot} for layer in result.layers}


def dump_baseline(baseline: Baseline) -> str:
    """Sorted, and a line per figure, so that a diff shows what moved."""
    layers = {
        layer: {name: _entry(baseline[layer][name]) for name in sorted(baseline[layer], key=natural_key)}
        for layer in sorted(baseline, key=natural_key)
    }
    return _indented({"format": FORMAT, "layers": layers}, 0) + "\n"


def _entry(snapshot: Snapshot) -> dict[str, Any]:
    counts = snapshot.held_out
    return {
        "recall": counts.recall and round(counts.recall, 5),
        "precision": counts.precision and round(counts.precision, 5),
        "threshold": snapshot.threshold,
        "held_out": counts._asdict(),
        "settings": snapshot.settings,
        "rows": snapshot.rows,
        "replicates": snapshot.replicates,
    }


def _indented(value: Any, depth: int) -> str:
    if not isinstance(value, dict) or depth > 3 or not value:
        separators = (",", ":") if isinstance(value, tuple) else None
        return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=separators)
    pad = "  " * depth
    lines = (f"{pad}  {_indented(key, 0)}: {_indented(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{pad}}}"


def parse_baseline(data: bytes, name: str, remedy: str = REWRITE) -> Baseline:
    baseline: Baseline = {}
    for layer, classes in parse_versioned(data, name, FORMAT, ConfigError, remedy)["layers"].items():
        if not isinstance(classes, dict) or not classes:
            raise ConfigError(f"{name}: it is corrupt (layer {quoted(layer)} has no classes). {remedy}")
        for class_name, entry in classes.items():
            if (snapshot := _snapshot(entry)) is None:
                raise ConfigError(f"{name}: it is corrupt at {quoted(layer)} / {quoted(class_name)}. {remedy}")
            baseline.setdefault(layer, {})[class_name] = snapshot
    if not baseline:
        raise ConfigError(f"{name}: it is corrupt (it has no layers). {remedy}")
    return baseline


def _snapshot(entry: Any) -> Snapshot | None:
    try:
        counts = Counts(**entry["held_out"])
        snapshot = Snapshot(counts, entry["threshold"], entry["settings"], entry["rows"], tuple(entry["replicates"]))
        sound = (
            all(type(count) is int and 0 <= count < 1 << 63 for count in counts)
            and (snapshot.threshold is None or is_number(snapshot.threshold))
            and is_number(snapshot.settings["precision"])
            and re.fullmatch("[0-9a-f]{16}", snapshot.rows)
            and len(snapshot.replicates) == 64
            and all(is_number(recall) and 0 <= recall <= 1 for recall in snapshot.replicates)
            and entry["recall"] == _entry(snapshot)["recall"]  # what a reviewer reads is what is compared
        )
    except (KeyError, TypeError):
        return None
    return snapshot if sound else None
