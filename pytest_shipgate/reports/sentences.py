"""The sentences about a layer or a run that the terminal, Markdown and HTML reports share, as plain text."""

from __future__ import annotations

from pytest_shipgate.checks.waivers import BEHIND
from pytest_shipgate.reports.warnings import layer_warnings
from pytest_shipgate.results import ClassResult, GateResult, LayerResult, Status
from pytest_shipgate.stats.goals import RECALL
from pytest_shipgate.text import counted, listed, percent, points, quoted

_PAST: dict[Status, str] = {"fail": "failed", "pass": "passed", "waived": "waived"}
_LARGE_DROP = 0.05
_FEW = 6  # names in a note


def layer_summary(layer: LayerResult) -> str:
    searched = not all(result.locked for result in layer.classes)
    floor = "no floor" if layer.floor is None else f"floor {layer.floor:g}"
    parts = [counted(layer.rows, "row"), *([f"{len(layer.fold_names)} folds", floor] if searched else [])]
    parts += ["lower is better"] * layer.lower_is_better + ["only the top class fires"] * bool(layer.decide)
    return f"{', '.join(parts)}; {layer.reading}"


def serving_note(layer: LayerResult) -> str:
    """Where its rows come from, and how many get no answer or several."""
    sentences = []
    if layer.after and layer.routed is not None:
        sentences.append(f"{layer.routed:,} of its rows are passed on by {layer.after}; its figures are end to end.")
    if layer.coverage and len(layer.classes) > 1:
        none, several = map(percent, layer.coverage)
        sentences.append(f"No class fires on {none} of the rows, and several do on {several}.")
        if left_out := sum(result.threshold is not None and not result.ships for result in layer.classes):
            sentences.append(f"That includes {counted(left_out, 'class')} that the policy leaves out.")
    return " ".join(sentences)


def whole_layer_note(layer: LayerResult) -> str:
    change = layer.change
    if change is None or change.state == "same" or change.lone:
        return ""
    waiver = f" Waived: {layer.waiver.reason}" if layer.waiver else ""
    return f"As a whole it has {change.state}: {points(-change.size)} points on average.{waiver}"


def _unproven_note(layer: LayerResult) -> str:
    """A threshold that is chosen anew can cost much recall while the ranking stays as it was."""
    drops = {
        result.name: change.drop or 0
        for result in layer.classes
        if (change := result.change) and change.state == "same" and change.ranking_drop is not None
        if change.figure == RECALL
    }
    names = sorted((name for name in drops if drops[name] > _LARGE_DROP), key=lambda name: -drops[name])
    if not names:
        return ""
    return (
        f"Recall fell by over {_LARGE_DROP * 100:g} points for {listed(names, _FEW)}, while the ranking score stayed "
        "within noise. To fail such a drop anyway, set `max_recall_drop`."
    )


def _silenced_note(layer: LayerResult) -> str:
    names = [
        result.name
        for result in layer.classes
        if (change := result.change) and change.state == "same" and change.before and change.before.found_any
        if result.diagnosis and result.diagnosis.cause == "no_scores"
    ]
    if not names:
        return ""
    return (
        f"No row has a score for {listed(names, _FEW)} any more. With so few positives that may be chance, so it is "
        "not counted as a drop. Check that the model still predicts each of them."
    )


def fragile_note(layer: LayerResult) -> str:
    def named(result: ClassResult) -> str:
        return quoted(result.name) + ("" if result.headroom is None else f" ({result.headroom:g})")

    if not (fragile := [result for result in layer.classes if result.fragile and not result.behind]):
        return ""
    names = ", ".join(map(named, fragile[:_FEW])) + f" and {len(fragile) - _FEW} more" * (len(fragile) > _FEW)
    advised = " (with a target that has headroom)" * any(result.headroom for result in fragile[:_FEW])
    return f"Fragile passes, which a retrain may lose{advised}: {names}."


def layer_notes(layer: LayerResult) -> list[str]:
    writers = whole_layer_note, serving_note, _unproven_note, _silenced_note, fragile_note
    notes = [*filter(None, (write(layer) for write in writers)), *layer.notes]
    if layer.left_out:
        notes.append(f"Left out: {'; '.join(f'{reason} ({count:,})' for reason, count in layer.left_out.items())}.")
    for label, names in (
        ("Numeric columns not used", layer.unused_columns),
        ("Ignored", layer.ignored),
        ("Not shipped", layer.not_shipped),
        ("New since the baseline", [c.name for c in layer.classes if c.change and c.change.state == "new"]),
        ("Not judged in this run", layer.not_judged),
    ):
        notes += [f"{label}: {listed(names)}."] if names else []
    return [*notes, *_waiver_notes(layer), *(f"{c.name}: {note}" for c in layer.classes for note in c.notes)]


def _waiver_notes(layer: LayerResult) -> list[str]:
    notes = []
    for waiver in dict.fromkeys(result.waiver for result in layer.classes):
        if waiver and waiver != BEHIND:
            results = [result for result in layer.classes if result.waiver == waiver]
            who = (
                f"{listed(result.name for result in results)} fail" if len(results) > 1 else f"{results[0].name} fails"
            )
            checks = ", ".join(dict.fromkeys(check for result in results for check in result.failed))
            notes.append(f"{who} {checks}, waived{f' until {waiver.until}' if waiver.until else ''}: {waiver.reason}")
    return notes


def why_unjudged(layer: LayerResult, error_label: str = "Error") -> str:
    if layer.broken:
        return f"{error_label}: {layer.error}"
    if layer.error:
        return "Not judged in this run."
    return "Not judged: no test fed it. Run the test that calls `shipgate.check` for this layer."


def review_items(result: GateResult) -> list[str]:
    return [*result.review, *(item for layer in result.layers for item in layer.review)]


def what_dropped(result: GateResult) -> str:
    classes = [layer.title(c) for layer, c in result.classes() if c.dropped]
    layers = [
        layer.name
        for layer in result.layers
        if layer.change and layer.change.state == "dropped" and not layer.change.lone
    ]
    parts = [listed(classes, _FEW)] * bool(classes) + [f"as a whole, {listed(layers, _FEW)}"] * bool(layers)
    return f"Dropped since {result.against or 'the baseline'}: {'; '.join(parts)}." if parts else ""


def run_notes(result: GateResult) -> list[str]:
    notes = [f"Warning, {layer.name}: {text}" for layer in result.layers for text in layer_warnings(layer)]
    notes += result.notes
    improved = [layer.title(c) for layer, c in result.classes() if c.change and c.change.state == "improved"]
    if improved and not result.updating:
        notes.append(f"Clearly improved: {listed(improved)}. Lock it in: pytest --shipgate-update")
    return [*notes, *filter(None, [_behind_note(result), _adoption_hint(result)])]


def _behind_note(result: GateResult) -> str:
    if not (behind := [c for _, c in result.classes() if c.behind]):
        return ""
    failing = sum(not c.ships for c in behind)
    left_out = f" The policy leaves out the {failing:,} failing." if failing else ""
    return f"{counted(len(behind), 'class is', 'classes are')} behind, and may not get worse.{left_out}"


def _adoption_hint(result: GateResult) -> str:
    """Only for a class that has never passed: one that has, should be mended."""
    first_run = (c for _, c in result.classes() if c.change is None or c.change.state == "new" or result.updating)
    if not any(c.status == "fail" and not (c.meets_target or c.vanished or c.behind or c.mixed_up) for c in first_run):
        return ""
    key = "" if result.tracked else " It needs a `baseline` key, and turns on the one that `init` wrote."
    return f"To start from today's results, and fail only what gets worse, run `pytest --shipgate-adopt`.{key}"


def verdict_counts(result: GateResult) -> str:
    tally = result.tally
    parts = [f"{tally[status]:,} {word}" for status, word in _PAST.items() if tally[status]]
    if dropped := sum(layer.fails_as_a_whole for layer in result.layers):
        parts.append(f"{counted(dropped, 'layer')} dropped")
    if broken := sum(layer.broken for layer in result.layers):
        parts.append(f"{counted(broken, 'layer')} in error")
    if classes := sum(len(layer.not_judged) for layer in result.layers):
        parts.append(f"{counted(classes, 'class')} not judged")
    if layers := sum(layer.unreached for layer in result.layers):
        parts.append(f"{counted(layers, 'layer')} not judged")
    return ", ".join(parts)
