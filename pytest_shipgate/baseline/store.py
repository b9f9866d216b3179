"""Reading and writing the baseline file. Every later release must read formats 1, 2 and 3."""

from __future__ import annotations

import hashlib
import json
import re
import sys
from typing import Any

from pytest_shipgate.baseline.tracked import tested_statistics, with_witnesses
from pytest_shipgate.errors import ConfigError, ShipgateError
from pytest_shipgate.files import without_repeats
from pytest_shipgate.results import GateResult
from pytest_shipgate.snapshots import FORMAT, Mark, Origin, Snapshot
from pytest_shipgate.stats.counts import OUTCOMES, Counts
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.stats.paired import DEGREES
from pytest_shipgate.stats.ranking import NO_WINDOW, Replicated, Window
from pytest_shipgate.text import natural_key, quoted
from pytest_shipgate.threshold import Threshold, is_rounding_of, shortened

REWRITE = "Restore it from git, or write it again with `pytest --shipgate-update`."
_REVIEW_MARKS = ("review_behind", "review_shipped")
_NOT_FIGURES = ("behind", "shipped", *_REVIEW_MARKS, "settings", "checksum")  # an edit to any but the last takes effect

Baseline = dict[str, dict[str, Snapshot]]  # by layer, then by class


class NewerFormatError(ShipgateError):
    """A file from a later release, which must be neither read nor overwritten."""


class _EditedError(Exception):
    """A class's figures are each valid, and do not belong together."""


def baseline_of(result: GateResult) -> Baseline:
    """Collect the snapshot of every class of a run."""
    return {
        layer.name: {c.name: c.measured.snapshot for c in layer.classes if c.measured.snapshot}
        for layer in result.layers
    }


def is_adopted(baseline: Baseline) -> bool:
    """Whether a baseline is that of an adopted gate. In formats 1 and 2, only a mark as behind shows that."""
    return any(snapshot.adopted or snapshot.behind for classes in baseline.values() for snapshot in classes.values())


def dump_baseline(baseline: Baseline) -> str:
    """Write a baseline as JSON. It is sorted and has one figure a line, so that a diff shows what moved."""
    layers, models = {}, {}
    for layer in sorted(baseline, key=natural_key):
        classes = baseline[layer]
        layers[layer] = {name: _dump_class(classes[name]) for name in sorted(classes, key=natural_key)}
        if origin := next(iter(classes.values())).origin:
            models[layer] = {"model": origin.model, "scores": origin.scores, "values": origin.values}
    document: dict[str, Any] = {"format": FORMAT}
    if is_adopted(baseline):
        document["adopted"] = True
    if models:
        document["models"] = models
    document["layers"] = layers
    return _to_json(document, 0) + "\n"


def _dump_class(snapshot: Snapshot) -> dict[str, Any]:
    """Make the JSON entry of one class."""
    entry: dict[str, Any] = {"behind": True} if snapshot.behind else {}
    if snapshot.shipped is not None:
        entry["shipped"] = snapshot.shipped
    entry |= {name: True for name in _REVIEW_MARKS if getattr(snapshot, name)}
    entry |= _dump_figures(snapshot.as_mark())
    entry["settings"] = snapshot.settings
    if snapshot.window != NO_WINDOW:
        entry["window"] = snapshot.window._asdict()
    if snapshot.review_window != NO_WINDOW:
        entry["review_window"] = snapshot.review_window._asdict()
    if snapshot.degrees != DEGREES:
        entry["degrees"] = snapshot.degrees
    entry["replicates"] = _dump_replicates(snapshot.as_mark())
    if snapshot.mark:
        entry["mark"] = _dump_figures(snapshot.mark)
        entry["mark_replicates"] = _dump_replicates(snapshot.mark)
    return entry | {"checksum": _checksum(entry)}


def _checksum(entry: dict[str, Any]) -> str:
    """Hash a class's figures, however a formatter has laid them out. They were measured together, and hold only so."""
    figures = json.loads(json.dumps({key: entry[key] for key in entry if key not in _NOT_FIGURES}), parse_int=float)
    return hashlib.sha256(json.dumps(figures, sort_keys=True).encode()).hexdigest()[:8]


def _dump_figures(figures: Mark) -> dict[str, Any]:
    """Make the readable fields that a class and its mark both have."""
    counts, threshold = figures.held_out, figures.threshold
    entry: dict[str, Any] = {"recall": _round_rate(counts.recall), "precision": _round_rate(counts.precision)}
    entry |= {"threshold": threshold, "shown_as": threshold and shortened(threshold)}
    entry["held_out"] = {name: getattr(counts, name) for name in OUTCOMES}
    if weights := counts.weights:
        entry["weights"] = {name: weights[name] for name in OUTCOMES}
    return entry | {"tracked": {key: found.value for key, found in figures.tracked.items()}, "rows": figures.rows}


def _dump_replicates(figures: Mark) -> tuple[tuple[float, ...], ...]:
    """List each tracked figure's values on the half samples."""
    return tuple(found.replicates for found in figures.tracked.values())


def _round_rate(rate: float | None) -> float | None:
    """Round a rate as the file shows it."""
    return rate and round(rate, 5)


def _to_json(value: Any, depth: int) -> str:
    """Write JSON that is indented down to a class's fields, with each field on one line."""
    if not isinstance(value, dict) or depth > 3 or not value:
        separators = (",", ":") if isinstance(value, tuple) else None
        return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=separators)
    pad = "  " * depth
    lines = (f"{pad}  {_to_json(key, 0)}: {_to_json(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{pad}}}"


def parse_baseline(data: bytes, name: str, remedy: str = REWRITE) -> Baseline:
    """Parse a baseline of any known format. An error starts with `name` and ends with `remedy`.

    >>> parse_baseline(b"<<<<<<< HEAD", "base.json", "Restore it.")
    Traceback (most recent call last):
    pytest_shipgate.errors.ConfigError: base.json:1: it has an unresolved merge conflict. Restore it.
    """
    document = _parse_document(data, name, remedy)
    baseline: Baseline = {}
    for layer, classes in document["layers"].items():
        if not isinstance(classes, dict) or not classes:
            raise ConfigError(f"{name}: it is corrupt (layer {quoted(layer)} has no classes). {remedy}")
        for class_name, entry in classes.items():
            try:
                snapshot = _parse_class(entry, document["format"], _parse_origin(document.get("models", {}).get(layer)))
            except _EditedError:
                raise ConfigError(
                    f"{name}: it is corrupt at {quoted(layer)} / {quoted(class_name)}, whose figures do not belong "
                    f"together, as after an edit by hand. {remedy}"
                ) from None
            except (AttributeError, KeyError, TypeError, ValueError):
                raise ConfigError(
                    f"{name}: it is corrupt at {quoted(layer)} / {quoted(class_name)}. {remedy}"
                ) from None
            baseline.setdefault(layer, {})[class_name] = snapshot._replace(adopted=document.get("adopted", False))
    if not baseline:
        raise ConfigError(f"{name}: it is corrupt (it has no layers). {remedy}")
    return baseline


def _parse_document(data: bytes, name: str, remedy: str) -> dict[str, Any]:
    """Parse the JSON, and check that it has `layers` and a `format` that this release knows."""
    if conflict := re.search(rb"^(<{7}|>{7}|={7})", data, re.MULTILINE):
        line = data.count(b"\n", 0, conflict.start()) + 1
        raise ConfigError(f"{name}:{line}: it has an unresolved merge conflict. {remedy}")
    try:
        document = json.loads(data, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as problem:
        raise ConfigError(f"{name}:{problem.lineno}: it is corrupt ({problem.msg}). {remedy}") from None
    except (ValueError, RecursionError) as problem:
        raise ConfigError(f"{name}: it is corrupt ({problem}). {remedy}") from None
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise NewerFormatError(
            f"{name}: it has format {version}, which is newer than this release reads ({FORMAT}). "
            "Upgrade pytest-shipgate."
        )
    if type(version) is not int or version < 1 or not isinstance(document.get("layers"), dict):
        raise ConfigError(f"{name}: it is corrupt or another kind of file (it lacks `format` or `layers`). {remedy}")
    if not isinstance(document.get("adopted", False), bool):
        raise ConfigError(f"{name}: it is corrupt (`adopted` is neither true nor false). {remedy}")
    return dict(document)


def _parse_origin(entry: Any) -> Origin | None:
    """Parse a layer's entry under `models`."""
    return None if entry is None else Origin(entry["model"], entry["scores"], entry.get("values"))


def _parse_class(entry: Any, version: int, origin: Origin | None) -> Snapshot:
    """Parse one class's entry. A damaged one raises whichever built-in error it leads to."""
    allowed = _tracked_keys(entry["settings"], version)
    figures = _parse_figures(entry, entry["replicates"], version, allowed)
    mark = _parse_figures(entry["mark"], entry["mark_replicates"], version, allowed) if "mark" in entry else None
    window, review_window = _parse_window(entry.get("window")), _parse_window(entry.get("review_window"))
    review_marks = {name: entry.get(name, False) for name in _REVIEW_MARKS}
    settings, behind, degrees = entry["settings"], entry.get("behind", False), entry.get("degrees", DEGREES)
    valid = (
        any(_is_number(settings.get(name)) for name in RATES)
        and isinstance(behind, bool)
        and isinstance(entry.get("shipped", False), bool)
        and type(degrees) is int
        and 1 <= degrees <= DEGREES
        and (mark is None or (list(mark.tracked) == list(figures.tracked) and mark.held_out.tp + mark.held_out.fn))
        and (window != NO_WINDOW) == ("near" in figures.tracked)
        and (review_window != NO_WINDOW) == ("review" in settings)
        and ("review" not in settings or _is_goal(settings["review"]))
        and all(isinstance(mark, bool) for mark in review_marks.values())
    )
    if not valid:
        raise ValueError
    intact = entry["checksum"] == _checksum(entry) if version > 2 else _figures_agree(entry, figures)
    if not intact:
        raise _EditedError
    return Snapshot(
        **figures._asdict(),
        settings=settings,
        format=version,
        behind=behind,
        origin=origin,
        shipped=entry.get("shipped"),
        window=window,
        degrees=degrees,
        mark=mark,
        review_window=review_window,
        **review_marks,
    )


def _parse_window(entry: Any) -> Window:
    """Parse the window of one tier, which may have none."""
    if entry is None:
        return NO_WINDOW
    window = Window(**entry)
    if not (0 <= window.rate <= 1 and 0 < window.error < 2):
        raise ValueError
    return window


def _is_goal(entry: Any) -> bool:
    """Whether a JSON value is one goal, as in `{"recall": 0.95}`."""
    ((key, level),) = entry.items()
    return key in RATES and _is_number(level) and 0 < level < 1


def _figures_agree(entry: Any, figures: Mark) -> bool:
    """Whether the figures of a format without checksums could have been measured together."""
    counts, threshold = figures.held_out, entry["threshold"]
    rates = {"recall": counts.recall, "precision": counts.precision}
    if any(entry[key] != _round_rate(rate) for key, rate in rates.items()):
        return False
    if threshold is not None and not is_rounding_of(entry.get("shown_as", threshold), threshold):
        return False
    for key, (value, replicates) in figures.tracked.items():
        if key in rates:
            if abs(value - (rates[key] or 0.0)) > 1e-4:
                return False
        else:  # a figure on all rows lies among those on its half samples, but for their bias
            bias = (max(replicates) - min(replicates)) / 2 + 0.01
            if not min(replicates) - bias <= value <= max(replicates) + bias:
                return False
    return True


def _tracked_keys(settings: dict[str, Any], version: int) -> list[list[str]]:
    """List the sets of figures that a class may have in a format."""
    if version == FORMAT:
        return [[statistic.key for statistic in with_witnesses(tested_statistics(settings))]]
    return [["recall"]] if version == 1 else [["ranking"], ["recall", "precision"]]


def _parse_figures(entry: Any, replicates: Any, version: int, allowed: list[list[str]]) -> Mark:
    """Parse the fields that a class and its mark both have."""
    rows = entry["held_out"] if version > 1 else entry["held_out"] | {"tn": 0}
    weights = {name: entry["weights"][name] for name in OUTCOMES} if "weights" in entry else None
    tp, fp, fn, tn = (rows[name] for name in OUTCOMES)
    counts = Counts(tp, fp, fn, tn, weights=weights)
    tracked = {"recall": Replicated(counts.recall or 0.0, tuple(replicates))}
    if version > 1:
        # The order is that of the replicates, also where a formatter has sorted the keys.
        (keys,) = [keys for keys in allowed if set(keys) == entry["tracked"].keys()]
        pairs = zip(keys, replicates, strict=True)
        tracked = {key: Replicated(entry["tracked"][key], tuple(halves)) for key, halves in pairs}
    threshold, shown_as = entry["threshold"], entry.get("shown_as", entry["threshold"])
    valid = (
        all(type(count) is int and 0 <= count < 1 << 63 for count in (tp, fp, fn, tn))
        and all(_is_number(weight) and weight >= 0 for weight in (weights or {}).values())
        and (threshold is None or (_is_number(threshold) and _is_number(shown_as)))
        and re.fullmatch("[0-9a-f]{16}", entry["rows"])
        and all(_is_valid_figure(found) for found in tracked.values())
    )
    if not valid:
        raise ValueError
    return Mark(counts, None if threshold is None else Threshold(threshold, shortest=shown_as), entry["rows"], tracked)


def _is_valid_figure(tracked: Replicated) -> bool:
    """Whether a tracked figure is a share, on all rows and on each of the 64 half samples."""
    shares = (tracked.value, *tracked.replicates)
    return len(shares) == 65 and set(map(type, shares)) <= {int, float} and all(0 <= share <= 1 for share in shares)


def _is_number(value: object) -> bool:
    """Whether a JSON value is a finite number."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max
