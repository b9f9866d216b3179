"""The baseline file. Every later release must read formats 1 and 2."""

from __future__ import annotations

import json
import re
from typing import Any, get_args

from pytest_shipgate.baseline.document import is_number, parse_versioned
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.facts import Counts
from pytest_shipgate.results import GateResult
from pytest_shipgate.snapshots import Measure, Origin, Snapshot
from pytest_shipgate.stats.frozen.ranking import Replicated
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.stats.tally import Outcomes, Tally
from pytest_shipgate.text import natural_key, quoted
from pytest_shipgate.threshold import Threshold, shortened

FORMAT = 2
REWRITE = "Restore it from git, taking either side of a merge, or write it again with `pytest --shipgate-update`."
_OUTCOMES = ("tp", "fp", "fn", "tn")

Baseline = dict[str, dict[str, Snapshot]]


def baseline_of(result: GateResult) -> Baseline:
    return {layer.name: {c.name: c.snapshot for c in layer.classes if c.snapshot} for layer in result.layers}


def dump_baseline(baseline: Baseline) -> str:
    """Sorted, and a line per figure, so that a diff shows what moved."""
    names = sorted(baseline, key=natural_key)
    layers = {
        layer: {name: _entry(baseline[layer][name]) for name in sorted(baseline[layer], key=natural_key)}
        for layer in names
    }
    origins = {layer: next(iter(baseline[layer].values())).origin for layer in names}
    models = {layer: {"model": origin.model, "scores": origin.scores} for layer, origin in origins.items() if origin}
    return _indented({"format": FORMAT, **({"models": models} if models else {}), "layers": layers}, 0) + "\n"


def _entry(snapshot: Snapshot) -> dict[str, Any]:
    counts = snapshot.held_out
    entry: dict[str, Any] = {"behind": True} if snapshot.behind else {}
    entry |= {"recall": _rounded(counts.recall), "precision": _rounded(counts.precision)}
    entry |= {"threshold": snapshot.threshold, "shown_as": snapshot.threshold and shortened(snapshot.threshold)}
    entry["held_out"] = {name: getattr(counts, name) for name in _OUTCOMES}
    if weights := counts.tally.weights:
        entry["weights"] = {name: getattr(weights, name) for name in _OUTCOMES}
    return entry | {
        "tracked": {name: tracked.value for name, tracked in snapshot.tracked.items()},
        "settings": snapshot.settings,
        "rows": snapshot.rows,
        "replicates": tuple(tracked.replicates for tracked in snapshot.tracked.values()),
    }


def _rounded(rate: float | None) -> float | None:
    return rate and round(rate, 5)


def _indented(value: Any, depth: int) -> str:
    if not isinstance(value, dict) or depth > 3 or not value:
        separators = (",", ":") if isinstance(value, tuple) else None
        return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=separators)
    pad = "  " * depth
    lines = (f"{pad}  {_indented(key, 0)}: {_indented(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{pad}}}"


def parse_baseline(data: bytes, name: str, remedy: str = REWRITE) -> Baseline:
    document = parse_versioned(data, name, FORMAT, remedy)
    baseline: Baseline = {}
    for layer, classes in document["layers"].items():
        if not isinstance(classes, dict) or not classes:
            raise ConfigError(f"{name}: it is corrupt (layer {quoted(layer)} has no classes). {remedy}")
        for class_name, entry in classes.items():
            try:
                snapshot = _snapshot(entry, document["format"], _origin(document.get("models", {}).get(layer)))
            except (AttributeError, KeyError, TypeError, ValueError):
                raise ConfigError(
                    f"{name}: it is corrupt at {quoted(layer)} / {quoted(class_name)}. {remedy}"
                ) from None
            baseline.setdefault(layer, {})[class_name] = snapshot
    if not baseline:
        raise ConfigError(f"{name}: it is corrupt (it has no layers). {remedy}")
    return baseline


def _origin(entry: Any) -> Origin | None:
    return None if entry is None else Origin(entry["model"], entry["scores"])


def _snapshot(entry: Any, version: int, origin: Origin | None) -> Snapshot:
    """Raises whatever a damaged entry leads to."""
    rows = entry["held_out"] if version > 1 else entry["held_out"] | {"tn": 0}
    weights = Outcomes(*(entry["weights"][name] for name in _OUTCOMES)) if "weights" in entry else None
    tp, fp, fn, tn = (rows[name] for name in _OUTCOMES)
    counts = Counts.of(Tally(tp, fp, fn, tn, tp + fp, weights))
    tracked: dict[Measure, Replicated] = {"recall": Replicated(counts.recall or 0.0, tuple(entry["replicates"]))}
    if version > 1:
        pairs = zip(entry["tracked"].items(), entry["replicates"], strict=True)
        tracked = {name: Replicated(value, tuple(replicates)) for (name, value), replicates in pairs}
    threshold, shown_as = entry["threshold"], entry.get("shown_as", entry["threshold"])
    settings, behind = entry["settings"], entry.get("behind", False)
    sound = (
        all(type(count) is int and 0 <= count < 1 << 63 for count in (tp, fp, fn, tn))
        and all(is_number(weight) and weight >= 0 for weight in weights or ())
        and (threshold is None or (is_number(threshold) and is_number(shown_as)))
        and any(is_number(settings.get(name)) for name in RATES)
        and re.fullmatch("[0-9a-f]{16}", entry["rows"])
        and isinstance(behind, bool)
        and tracked
        and all(name in get_args(Measure) and _is_sound(found) for name, found in tracked.items())
        and entry["recall"] == _rounded(counts.recall)  # what a reviewer reads is what is compared
    )
    if not sound:
        raise ValueError
    threshold = None if threshold is None else Threshold(threshold, shortest=shown_as)
    return Snapshot(counts, threshold, settings, entry["rows"], tracked, version, behind, origin)


def _is_sound(tracked: Replicated) -> bool:
    shares = (tracked.value, *tracked.replicates)
    return len(shares) == 65 and set(map(type, shares)) <= {int, float} and all(0 <= share <= 1 for share in shares)
