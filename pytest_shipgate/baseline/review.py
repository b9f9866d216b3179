"""Listing what a change to the classes, their rows or the config lets through, for a reviewer to see."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from pytest_shipgate.baseline import drops, older_formats
from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.baseline.renames import rename_config
from pytest_shipgate.baseline.store import is_adopted
from pytest_shipgate.baseline.tracked import tested_statistics
from pytest_shipgate.config.changes import list_loosened, list_lost_in_move
from pytest_shipgate.config.settings import Config, Layer
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import relative_name
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.snapshots import FORMAT, Snapshot
from pytest_shipgate.text import counted, listed, percent, quoted

_UPDATE = "Run `pytest --shipgate-update`"


def review_config(layers: list[LayerResult], config: Config, reference: Reference) -> Iterator[str]:
    """List what the config has loosened since the ref, and the code behind its rows that has changed."""
    yield from _changed_code(layers, config, reference)
    if reference.ref and reference.stored and reference.adopted and not is_adopted(reference.stored):
        yield "the gate is newly adopted, so a class that ships is kept while its goal is likely"
    if reference.config is None:
        return
    present: dict[str, Collection[str]] = dict(reference.working or {})
    for layer in layers:
        if layer.classes:
            present[layer.name] = {result.name for result in layer.classes if not result.vanished}
    yield from list_loosened(rename_config(reference.config, reference.pasts, present), config)
    for name, past in reference.pasts.items():
        former_layers = {former.name: former for former in past.former_layers(reference.config).values()}
        for former in former_layers.values():
            for change in [*list_lost_in_move(former, config.layers[name]), *_new_waiver(former, config.layers[name])]:
                yield f"{name}, for the classes that came from {former.name}: {change}"


def _changed_code(layers: list[LayerResult], config: Config, reference: Reference) -> Iterator[str]:
    """List the changed files of each layer's functions. An edit there can drop rows or mend labels, unseen."""
    if reference.commit is None:
        return
    repository, commit = reference.commit
    for layer in layers:
        for path in dict.fromkeys(path for path in layer.inputs if path.suffix == ".py"):
            name = relative_name(path, config.path.parent)
            try:
                before = repository.read(commit, path)
            except ConfigError:
                yield f"{layer.name}: its rows come from code in {name}, which cannot be read at {reference.ref}"
                continue
            # A new file shows as a change to `scores` or `truth`, or to the file that imports it.
            if before is not None and before.splitlines() != path.read_bytes().splitlines():
                yield f"{layer.name}: its rows come from code in {name}, which changed since {reference.ref}"


def _new_waiver(old: Layer, new: Layer) -> list[str]:
    """List the waiver that a class comes under when it moves between these layers."""
    if new.waiver is None or (old.waiver and old.waiver.reason == new.waiver.reason):
        return []
    return [f"the layer's waiver now covers them ({new.waiver.reason})"]


def review_layer(facts: LayerResult, classes: list[ClassResult], reference: Reference) -> list[str]:
    """List what has changed in a layer's classes since the ref, and is not a failure."""
    if reference.ref is None:
        return []
    items = []
    for result in classes:
        items += [f"{facts.title(result)}: {item}" for item in _review_class(result, reference.ref)]
    for result in classes:
        items += [f"{facts.title(result)}: {item}" for item in _review_recorded(facts, result, reference)]
    for item in [*_untracked(facts, classes, reference), *_review_rerouting(facts, classes, reference.ref)]:
        items.append(f"{facts.name}: {item}")
    return [*items, *_possible_renames(facts, classes)]


def layer_notes(facts: LayerResult, classes: list[ClassResult], reference: Reference) -> list[str]:
    """Note rows that have changed and, where no reviewer's list says so, classes that the baseline lacks."""
    notes = []
    changes = [result.change for result in classes if result.change and not result.vanished]
    if changed := sum(change.rows_changed for change in changes):
        effect = "so a change may come from them, and small drops are harder to detect"
        if facts.only_detections:
            effect = "so recall is among other detections. It can rise although the model finds fewer objects"
        notes.append(
            f"The evaluation rows or labels changed since the baseline ({changed} of {len(changes)} classes), {effect}."
        )
    if reference.ref is None:
        notes += [f"{note}." for note in _untracked(facts, classes, reference)]
    return notes


def _possible_renames(facts: LayerResult, classes: list[ClassResult]) -> Iterator[str]:
    """List new classes beside the vanished ones, since a rename cannot be seen where the rows changed too."""
    vanished = [
        f"{result.name} ({percent(result.change.before.held_out.recall)})"
        for result in classes
        if result.vanished and result.change and result.change.before
    ]
    if not vanished:
        return
    for result in classes:
        if result.change and result.change.state == "new" and not result.findings:
            yield (
                f"{facts.title(result)}: new, with a recall of {percent(result.held_out.recall)}, and not compared. "
                f"If it was {', '.join(vanished[:5])}, add `renamed_from`"
            )


def _review_class(result: ClassResult, ref: str) -> Iterator[str]:
    """List a class's removal, its new mark as behind, and changes to its settings, rows or weights."""
    change, today = result.change, result.measured.snapshot
    assert change is not None
    before = change.before
    if change.state == "removed" and change.accepted:
        yield "class removed"
    if result.behind and not (before and before.behind):
        yield "newly behind, so it need not meet its target"
    elif result.review_behind and not (before and before.review_behind):
        yield "its review tier is newly behind, so that need not meet its target"
    if before is None or today is None:
        return
    if (settings := today.settings_changed_since(before)) and change.p_value is not None:
        exact = change.now is not None and not change.now.settings_changed_since(before)
        under = "the" if exact else "what could be restored of the"
        yield f"tested under {under} settings of {ref}, since {settings}{_recall_cost(change.now or today, today)}"
    elif settings and (change.accepted or change.noise is not None):
        recalls = f"recall {percent(before.held_out.recall)} -> {percent(today.held_out.recall)}"
        tested = "not tested" if change.noise is None else "tested only roughly"
        yield f"{tested} against {ref} ({recalls}), since {settings}"
    if change.rows_changed and change.state != "removed":
        yield f"its evaluation rows or labels changed, from {_sizes(before)} to {_sizes(today)}"
    elif not settings and before.held_out.estimated and not np.allclose(_weights(before), _weights(today), 1e-5, 0):
        then, now = ("{:,.6g} and {:,.6g}".format(*_weights(snapshot)) for snapshot in (before, today))
        yield f"the weights of its positives and negatives changed, from {then} to {now}"


def _recall_cost(restored: Snapshot, today: Snapshot) -> str:
    """Say what the new settings cost in recall, if it is a point or more."""
    then, now = restored.held_out.recall or 0.0, today.held_out.recall or 0.0
    return f". That lowers recall from {percent(then)} to {percent(now)}" if then - now >= 0.01 else ""


def _review_rerouting(facts: LayerResult, classes: list[ClassResult], ref: str) -> Iterator[str]:
    """Say how an edit upstream affects this layer's test. What the edit costs is no drop, so it shows only here."""
    recalls = {}
    for result in classes:
        change = result.change
        if change and change.p_value is not None and change.before and change.before.after:
            recalls[result.name] = (change.before.held_out.recall or 0.0, result.held_out.recall or 0.0)
    if not facts.rerouting or not recalls:
        return
    if facts.rerouting == "unknown":
        yield f"it cannot be tested on the rows that the settings of {ref} would pass on. A drop here may be hidden"
        return
    item = f"tested on the rows that {facts.after} passes on under the settings of {ref}"
    worst = max(recalls, key=lambda name: recalls[name][0] - recalls[name][1])
    then, now = recalls[worst]
    if now < then:
        item += f". Under today's, recall falls most for {quoted(worst)}, from {percent(then)} to {percent(now)}"
    yield item


def _review_recorded(facts: LayerResult, result: ClassResult, reference: Reference) -> Iterator[str]:
    """List a committed baseline that is worse than today's scores, since the next change is compared with it."""
    recorded, today = reference.recorded(facts.name, result.name), result.measured.snapshot
    if recorded is None or today is None or (result.change and recorded == result.change.before):
        return
    today = today.in_window(*recorded.windows)
    if today.settings_changed_since(recorded) or not (recorded.positives and today.positives):
        return
    if recorded.format < FORMAT:
        change = older_formats.compare_as_format_2(Pair(result.target, today, recorded), reference.working or {})
    else:
        level = drops.significance_levels(reference.working or {}, result.target.confidence).of_class
        change = drops.compare_class(Pair(result.target, today, recorded), level)
        yield from _review_mark(result, recorded)
    if change and change.state == "dropped":
        values = change.values or (today.held_out.rate(change.figure), recorded.held_out.rate(change.figure))
        ours, theirs = map(percent, values)
        yield (
            f"the baseline now records worse scores than today's ({change.words} {theirs}, against {ours}), "
            f"so a later drop would pass. {_UPDATE}"
        )


def _review_mark(result: ClassResult, recorded: Snapshot) -> Iterator[str]:
    """List a mark that was given up without a drop being accepted, as when the baseline is written afresh."""
    change = result.change
    if change is None or change.state != "same" or not (change.before and change.now and change.tested):
        return
    marked = change.before.at_mark()
    if recorded.at_mark().tracked == marked.tracked:
        return
    for statistic in tested_statistics(marked.settings):
        then, now = (snapshot.tracked[statistic.key].value for snapshot in (marked, change.now))
        if drops.exceeds(statistic.rate.quoted(then) - statistic.rate.quoted(now), result.target.regression_margin):
            went = f"{statistic.words} {percent(then)} -> {percent(now)}"
            yield f"its mark was reset ({went}), so that loss no longer counts towards a later drop"


def _untracked(facts: LayerResult, classes: list[ClassResult], reference: Reference) -> list[str]:
    """List the new classes that the baseline does not record yet."""
    kept = reference.working if reference.ref else reference.stored
    if reference.updating or kept is None:
        return []
    new = (result.name for result in classes if result.change and result.change.state == "new")
    if not (names := [name for name in new if name not in kept.get(facts.name, {})]):
        return []
    return [f"The baseline lacks {listed(names)}, so no drop there can be caught. {_UPDATE}"]


def _weights(snapshot: Snapshot) -> tuple[float, float]:
    """Return the total weight of a class's positives, and of its negatives."""
    return snapshot.held_out.label_weights


def _sizes(snapshot: Snapshot) -> str:
    """Say how many positives and negatives a class has."""
    positives = counted(snapshot.positives, "positive")
    if snapshot.format == 1:  # it did not count the negatives
        return positives
    return f"{positives} and {counted(snapshot.negatives, 'negative')}"
