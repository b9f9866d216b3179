"""Updating a baseline that has a merge conflict, so that neither side's marks are lost and no drop is hidden."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_shipgate.baseline.git import Repository
from pytest_shipgate.baseline.store import Baseline, baseline_of, is_adopted, parse_baseline
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import real
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.snapshots import FORMAT, Snapshot
from pytest_shipgate.stats.counts import Counts

MERGE_REMEDY = (
    "Take neither side. Resolve the other files, score the merged model, and run `pytest --shipgate-update`, "
    "which reads both sides."
)
_LOST_SIDE = (
    "Bring the conflict back with `git checkout --merge` on the file, or restore it from git, and run this again."
)
_MARKER = re.compile(rb"^(?:<{7}|>{7}|={7})[^\n]*", re.MULTILINE)
_CONFLICT = re.compile(
    rb"^<{7}[^\n]*\n(?P<ours>.*?)(?:^\|{7}.*?)?^={7}\r?\n(?P<theirs>.*?)^>{7}[^\n]*\n?", re.MULTILINE | re.DOTALL
)


def has_conflict(data: bytes) -> bool:
    """Whether a file has git's conflict markers."""
    return _MARKER.search(data) is not None


def read_sides(data: bytes, path: Path, name: str) -> tuple[Baseline, Baseline]:
    """Read the two sides of a conflicted baseline, each with the other's marks.

    Git's index has them exactly. Once the conflict is added or committed, they are put together from its markers.
    """
    base = ours = theirs = None
    with suppress(ConfigError):  # not in a repository
        base, ours, theirs = Repository(real(path).parent).unmerged(real(path))
    if ours is None or theirs is None:
        base, ours, theirs = None, _side(data, rb"\g<ours>"), _side(data, rb"\g<theirs>")
    ancestor: Baseline = {}
    with suppress(ConfigError):  # both sides may have added the file
        ancestor = parse_baseline(base or b"", name)
    first, second = (parse_baseline(side, f"one side of {name}", _LOST_SIDE) for side in (ours, theirs))
    return _merged(first, second, ancestor), _merged(second, first, ancestor)


def _side(data: bytes, group: bytes) -> bytes:
    """Put one side in place of each conflict, and drop any marker that an edit by hand has left."""
    return _MARKER.sub(b"", _CONFLICT.sub(group, data))


def _merged(own: Baseline, other: Baseline, ancestor: Baseline) -> Baseline:
    """Bring into one side what the other has changed. Where both changed a class, it keeps its own figures."""
    adopted = is_adopted(own) or is_adopted(other)
    merged = {layer: dict(classes) for layer, classes in own.items()}
    for layer, classes in other.items():
        if layer not in own:
            merged[layer] = dict(classes)
            continue
        version = next(iter(own[layer].values())).format
        for name, theirs in classes.items():
            base = ancestor.get(layer, {}).get(name)
            if not _is_unchanged(theirs, base):
                merged[layer][name] = _merged_entry(own[layer].get(name), theirs, base, version)
    return {
        layer: {name: entry._replace(adopted=adopted) for name, entry in classes.items()}
        for layer, classes in merged.items()
    }


def _merged_entry(ours: Snapshot | None, theirs: Snapshot, base: Snapshot | None, version: int) -> Snapshot:
    """Merge a class that the other side has changed. A layer has one format, so another's gives only its marks."""
    if ours and not _is_unchanged(ours, base):
        return ours._replace(
            behind=ours.behind or theirs.behind,
            shipped=theirs.shipped or ours.shipped,
            review_behind=ours.review_behind or theirs.review_behind,
            review_shipped=ours.review_shipped or theirs.review_shipped,
        )
    if theirs.format == version:
        return theirs
    return theirs._replace(held_out=Counts(0, 0, 0, 0), format=version)  # without positives, it is not compared


def _is_unchanged(entry: Snapshot, base: Snapshot | None) -> bool:
    """Whether a side has left a class's own entry as it was."""
    return base is not None and entry._replace(adopted=base.adopted, origin=base.origin) == base


def without_accepted_drops(layer: LayerResult) -> LayerResult:
    """Take back an update's acceptance of drops. Resolving a conflict is no decision to accept one."""
    classes = []
    for result in layer.classes:
        if result.change and result.dropped:
            result = result._replace(change=result.change._replace(accepted=False))
        classes.append(result)
    whole = layer.change and layer.change._replace(accepted=layer.change.lone)
    return replace(layer, classes=classes, change=whole)


def has_regressed(layer: LayerResult) -> bool:
    """Whether a layer, or a class of it, fails `regression` without a waiver."""
    findings = (finding for result in layer.classes for finding in result.findings)
    dropped = any(finding.check == "regression" and not finding.excused for finding in findings)
    return dropped or (layer.fails_as_a_whole and any(finding.check == "regression" for finding in layer.findings))


def resolved_baseline(result: GateResult) -> Baseline | None:
    """Make the baseline that ends a conflict. A layer that regressed keeps the entries that it was compared with.

    It is None where those are of an older format, which cannot be written.
    """
    baseline = baseline_of(result)
    for layer in filter(has_regressed, result.layers):
        for one in layer.classes:
            if one.change and one.change.before:
                if one.change.before.format != FORMAT:
                    return None
                baseline[layer.name][one.name] = one.change.before
    return baseline
