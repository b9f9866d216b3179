"""What a change to the classes or their rows lets through, for a reviewer to see."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from pytest_shipgate.baseline import drops
from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.snapshots import Change, Snapshot
from pytest_shipgate.text import counted, listed, percent, quoted

_UPDATE = "Run `pytest --shipgate-update`"


def class_items(facts: LayerResult, classes: list[ClassResult], reference: Reference) -> list[str]:
    if reference.ref is None:
        return []
    items = [f"{facts.title(result)}: {item}" for result in classes for item in _items(result, reference.ref)]
    items += [f"{facts.title(result)}: {item}" for result in classes for item in _lowered(facts, result, reference)]
    items += [f"{facts.name}: {note}" for note in untracked_note(facts, classes, reference)]
    items += [f"{facts.name}: {item}" for item in _rerouted(facts, classes, reference.ref)]
    gone = {c.name: c.change.before for c in classes if c.vanished and c.change and c.change.before}
    new = [result for result in classes if result.change and result.change.state == "new"]
    if gone and new:  # a rename whose rows changed too is not recognised
        had = ", ".join(f"{name} ({percent(before.held_out.recall)})" for name, before in list(gone.items())[:5])
        items += [
            f"{facts.title(result)}: new, with a recall of {percent(result.held_out.recall)}, and not compared. "
            f"If it was {had}, add `renamed_from`"
            for result in new
        ]
    return items


def _items(result: ClassResult, ref: str) -> Iterator[str]:
    change, today = result.change, result.snapshot
    assert change is not None
    before = change.before
    if change.state == "removed" and change.accepted:
        yield "class removed"
    if result.behind and not (before and before.behind):
        yield "newly behind, so it need not meet its target"
    if before is None or today is None:
        return
    if (settings := today.settings_changed_since(before)) and change.p_value is not None:
        exact = change.now is not None and not change.now.settings_changed_since(before)
        under = "the" if exact else "what could be restored of the"
        yield f"tested under {under} settings of {ref}, since {settings}{_cost(change.now or today, today)}"
    elif settings and (change.accepted or change.noise is not None):
        recalls = f"recall {percent(before.held_out.recall)} -> {percent(today.held_out.recall)}"
        tested = "not tested" if change.noise is None else "tested only roughly"
        yield f"{tested} against {ref} ({recalls}), since {settings}"
    if change.rows_changed and change.state != "removed":
        yield f"its evaluation rows or labels changed, from {_sizes(before)} to {_sizes(today)}"
    elif not settings and before.held_out.estimated and not np.allclose(_weights(before), _weights(today), 1e-5, 0):
        then, now = ("{:,.6g} and {:,.6g}".format(*_weights(snapshot)) for snapshot in (before, today))
        yield f"the weights of its positives and negatives changed, from {then} to {now}"


def _cost(restored: Snapshot, today: Snapshot) -> str:
    then, now = restored.held_out.recall or 0.0, today.held_out.recall or 0.0
    return f". That lowers recall from {percent(then)} to {percent(now)}" if then - now >= 0.01 else ""


def _rerouted(facts: LayerResult, classes: list[ClassResult], ref: str) -> Iterator[str]:
    """What an edit upstream costs this layer is no drop, so it shows only here."""
    recalls = {
        result.name: (change.before.held_out.recall or 0.0, result.held_out.recall or 0.0)
        for result in (classes if facts.rerouting else ())
        if (change := result.change) and change.p_value is not None and change.before
        if change.before.after
    }
    if not recalls:
        return
    if facts.rerouting == "unknown":
        yield f"it cannot be tested on the rows that the settings of {ref} would pass on. A drop here may be hidden"
        return
    name, (then, now) = max(recalls.items(), key=lambda item: item[1][0] - item[1][1])
    cost = f". Under today's, recall falls most for {quoted(name)}, from {percent(then)} to {percent(now)}"
    yield f"tested on the rows that {facts.after} passes on under the settings of {ref}{cost * (now < then)}"


def _lowered(facts: LayerResult, result: ClassResult, reference: Reference) -> Iterator[str]:
    """The next change is compared with the committed figures, whatever model they came from."""
    recorded, today = reference.recorded(facts.name, result.name), result.snapshot
    if recorded is None or today is None or (result.change and recorded == result.change.before):
        return
    if (
        recorded.tracked.keys() != today.tracked.keys()
        or today.settings_changed_since(recorded)
        or recorded.format == 1
    ):
        return
    level = drops.levels(reference.working or {}, result.target.confidence).of_class
    if recorded.positives and drops.class_change(Pair(result.target, today, recorded), level).state == "dropped":
        theirs, ours = (percent(snapshot.held_out.rate(today.figure)) for snapshot in (recorded, today))
        yield (
            f"the baseline now records worse scores than today's ({today.figure.words} {theirs}, against {ours}), "
            f"so a later drop would pass. {_UPDATE}"
        )


def untracked_note(facts: LayerResult, classes: list[ClassResult], reference: Reference) -> list[str]:
    kept = reference.working if reference.ref else reference.stored
    if reference.updating or kept is None:
        return []
    new = (result.name for result in classes if result.change and result.change.state == "new")
    if not (names := [name for name in new if name not in kept.get(facts.name, {})]):
        return []
    return [f"The baseline lacks {listed(names)}, so no drop there can be caught. {_UPDATE}"]


def _weights(snapshot: Snapshot) -> tuple[float, float]:
    outcomes = snapshot.held_out.tally.outcomes
    return outcomes.tp + outcomes.fn, outcomes.fp + outcomes.tn


def _sizes(snapshot: Snapshot) -> str:
    """Format 1 did not count the negatives."""
    negatives = f" and {counted(snapshot.held_out.fp + snapshot.held_out.tn, 'negative')}"
    return counted(snapshot.positives, "positive") + negatives * (snapshot.format > 1)


def rows_note(facts: LayerResult, changes: Mapping[str, Change]) -> list[str]:
    if not (changed := sum(change.rows_changed for change in changes.values())):
        return []
    effect = "so a change may come from them, and small drops are harder to detect"
    if facts.only_detections:
        effect = "so recall is among other detections. It can rise although the model finds fewer objects"
    return [
        f"The evaluation rows or labels changed since the baseline ({changed} of {len(changes)} classes), {effect}."
    ]
