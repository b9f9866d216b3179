"""The sentences of the reports, as plain text: about a run, a layer and a class."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from pytest_shipgate.checks.advice import (
    EQUALLY_COMMON,
    cascade_miss_lines,
    describe_goal,
    format_rate,
    independent_rows,
    miss_lines,
)
from pytest_shipgate.checks.waivers import BEHIND, KEPT
from pytest_shipgate.config.parse import LAYER_KEYS
from pytest_shipgate.config.settings import CHECK_NAMES, Target, Waiver
from pytest_shipgate.results import ClassResult, GateResult, LayerResult, Status
from pytest_shipgate.stats.goals import FPR, RECALL, Goal
from pytest_shipgate.text import counted, goal, listed, percent, points, printable, quoted

_STATUS_WORDS: dict[Status, str] = {"fail": "failed", "pass": "passed", "waived": "waived"}
_CHANGE_WORDS = {
    "dropped": "Dropped",
    "improved": "Improved",
    "removed": "Removed",
    "settings": "Under other settings",
    "new": "New",
}
_OUR_WORDS = (*LAYER_KEYS, *CHECK_NAMES, "baseline", "init", "detects", "noise", "ranking", "load_policy", "partial")
_OUR_CODE = re.compile(rf"`((?:{'|'.join(_OUR_WORDS)})(?:[.:=][\w .,:=\"{{}}\[\]/-]*)?|pytest --[\w-]+)`")
_LARGE_DROP = 0.05
_MOST_NAMES = 6  # in a note
_MOST_CHANGES = 5  # of one kind
_MOST_GOALS = 3


class Note(NamedTuple):
    """A remark of a sentence or two. A prominent one is news, and stays in view in a quiet report."""

    text: str
    prominent: bool = False


def as_typed(text: str) -> str:
    """Return text for a reader that is not a terminal, with only its control characters spelled out.

    Messages also escape what a CI host would obey in a log. A page has no need of that, so it is undone.

    >>> print(printable("::a\\tb"), as_typed(printable("::a\\tb")))
    \\x3a:a\\tb ::a\\tb
    """
    if not text.isprintable():
        text = printable(text)
    return text.replace(r"\x3a:", "::").replace(r"##\x5b", "##[")


def split_code(text: str) -> list[str]:
    """Split a sentence so that every second part is a key or a command of ours. Other backticks may be in a name.

    >>> split_code("Waive `regression` for `<b>`.")
    ['Waive ', 'regression', ' for `<b>`.']
    """
    return _OUR_CODE.split(text)


def is_precision_goal(wanted: Goal) -> bool:
    """Whether a goal is of the usual kind, which tables show without its name and plots draw against recall."""
    return not wanted.rate.monotone


# The run


def verdict_counts(gate: GateResult) -> str:
    """Count the classes by verdict, and whatever else keeps the run from passing.

    >>> verdict_counts(GateResult([LayerResult("drums", "shipgate.yaml", 2, not_judged=["kick", "hat"])]))
    '2 classes not judged'
    """
    tally = gate.tally
    parts = [f"{tally[status]:,} {word}" for status, word in _STATUS_WORDS.items() if tally[status]]
    if dropped := sum(layer.fails_as_a_whole for layer in gate.layers):
        parts.append(f"{counted(dropped, 'layer')} dropped")
    if broken := sum(layer.broken for layer in gate.layers):
        parts.append(f"{counted(broken, 'layer')} in error")
    if classes := sum(len(layer.not_judged) for layer in gate.layers):
        parts.append(f"{counted(classes, 'class')} not judged")
    if layers := sum(layer.unreached for layer in gate.layers):
        parts.append(f"{counted(layers, 'layer')} not judged")
    if gate.run_failure:
        parts.append(f"but {gate.run_failure}")
    return ", ".join(parts)


def reference_name(gate: GateResult) -> str:
    """Name what the run was compared with."""
    return gate.against or "the baseline"


def review_items(gate: GateResult) -> list[str]:
    """List what was loosened, removed or accepted since the ref."""
    items = list(gate.review)
    for layer in gate.layers:
        items += layer.review
    return items


def what_dropped(gate: GateResult) -> str:
    """Name the classes and layers that dropped, with a sentence for each kind of drop."""
    parts, since = [], f"since {reference_name(gate)}"
    if classes := [layer.title(result) for layer, result in gate.classes() if result.dropped]:
        parts.append(f"Dropped {since}: {listed(classes, _MOST_NAMES)}.")
    changed = [(layer.name, layer.change) for layer in gate.layers if layer.change and not layer.change.lone]
    if layers := [name for name, change in changed if change.state == "dropped"]:
        parts.append(f"Dropped as a whole {since}: {listed(layers, _MOST_NAMES)}.")
    if left := [layer.title(result) for layer, result in gate.classes() if result.left_policy]:
        parts.append(f"Left the policy {since}: {listed(left, _MOST_NAMES)}.")
    return " ".join(parts)


def what_changed(gate: GateResult) -> list[str]:
    """Give a sentence for each kind of change. There are none if nothing was compared."""
    classes = [(layer.title(result), result.change) for layer, result in gate.classes() if result.change]
    layers = [(layer.name, layer.change) for layer in gate.layers if layer.change and not layer.change.lone]
    dropped = what_dropped(gate)  # a layer can drop in a run that selects none of its classes
    if not dropped and all(change.state == "new" for _, change in classes):
        return []
    lines = [] if dropped else ["Nothing has dropped."]
    if left := [layer.title(result) for layer, result in gate.classes() if result.left_policy]:
        lines.append(f"Left the policy: {listed(left, _MOST_NAMES)}.")
    for state, words in _CHANGE_WORDS.items():
        if drops := {name: change.size for name, change in classes if change.state == state}:
            lines.append(f"{words}: {_largest_first(drops)}.")
        if drops := {name: change.size for name, change in layers if change.state == state}:
            lines.append(f"{words} as a whole: {_largest_first(drops)}.")
    return lines


def _largest_first(drops: dict[str, float]) -> str:
    """List the names that moved most, each with its change in points."""
    names = sorted(drops, key=lambda name: -abs(drops[name]))
    shown = []
    for name in names[:_MOST_CHANGES]:
        shown.append(f"{quoted(name)} ({points(-drops[name])} points)" if drops[name] else quoted(name))
    return _and_more(shown, len(names))


def _and_more(shown: list[str], total: int) -> str:
    """Join the first items of a list, and count the others."""
    text = ", ".join(shown)
    return f"{text} and {total - len(shown):,} more" if total > len(shown) else text


def run_notes(gate: GateResult) -> list[str]:
    """List the remarks on the whole run, with every layer's warnings first."""
    notes = [f"Warning, {layer.name}: {text}" for layer in gate.layers for text in layer_warnings(layer)]
    notes += [*gate.notes, _improvement_note(gate), _behind_note(gate), _kept_note(gate), _adoption_hint(gate)]
    return [note for note in notes if note]


def _improvement_note(gate: GateResult) -> str:
    """Suggest updating the baseline for the classes that improved."""
    improved = [
        layer.title(result) for layer, result in gate.classes() if result.change and result.change.state == "improved"
    ]
    if not improved or gate.updating:
        return ""
    return f"Clearly improved: {listed(improved)}. Lock it in: pytest --shipgate-update"


def _behind_note(gate: GateResult) -> str:
    """Count the classes that are behind."""
    if not (behind := sum(result.behind for _, result in gate.classes())):
        return ""
    them = "it" if behind == 1 else "them"
    return f"{counted(behind, 'class is', 'classes are')} behind, and must not get worse. The policy leaves {them} out."


def _kept_note(gate: GateResult) -> str:
    """Name every class that is in the policy without showing its goal today."""
    if not (kept := [layer.title(result) for layer, result in gate.classes() if result.kept]):
        return ""
    return f"Kept in the policy, since the goal is still likely, though not shown today: {listed(kept, len(kept))}."


def _adoption_hint(gate: GateResult) -> str:
    """Suggest adopting today's results, if that would excuse a failing class."""
    if not any(_can_be_adopted(result, gate) for _, result in gate.classes()):
        return ""
    hint = "To start from today's results, and fail only what gets worse, run `pytest --shipgate-adopt`."
    if not gate.tracked:
        hint += " Unless `init` wrote the config, first add the line `baseline: shipgate.baseline.json`."
    return hint


def _can_be_adopted(result: ClassResult, gate: GateResult) -> bool:
    """Whether a class misses its goal on its first run. One that has passed before should be mended instead."""
    first_run = result.change is None or result.change.state == "new" or gate.updating
    if "review" in result.failed and not (result.review_behind or result.review_kept):
        return first_run and result.status == "fail"
    other_fault = result.measured.meets_target or result.vanished or result.behind or result.kept or result.mixed_up
    return first_run and result.status == "fail" and not other_fault


# A layer


def layer_summary(layer: LayerResult) -> str:
    """Say what was read: the rows, the folds, and what each column was taken for."""
    parts = [counted(layer.rows, "row")]
    if not all(result.locked for result in layer.classes):
        parts.append(f"{len(layer.fold_names)} folds")
        parts.append("no floor" if layer.floor is None else f"floor {layer.floor:g}")
    if layer.lower_is_better:
        parts.append("lower is better")
    if layer.decide:
        parts.append("only the top class fires")
    return f"{', '.join(parts)}; {layer.reading}"


def layer_brief(layer: LayerResult) -> str:
    """Count a layer's classes by verdict, in one line, such as "9 passed (2 fragile), 1 waived, on 1,797 rows"."""
    counts = Counter(result.status for result in layer.classes)
    fragile = 0 if layer.adopted else sum(result.status == "pass" and bool(result.fragile) for result in layer.classes)
    parts = []
    for status, word in _STATUS_WORDS.items():
        if counts[status]:
            remark = f" ({fragile:,} fragile)" if fragile and status == "pass" else ""
            parts.append(f"{counts[status]:,} {word}{remark}")
    queue = "" if layer.review_rate is None else f"; {format_rate(FPR, layer.review_rate)} go to review"
    return ", ".join([*parts, f"on {counted(layer.rows, 'row')}"]) + queue


def why_not_judged(layer: LayerResult) -> str:
    """Say why a layer has no results."""
    if layer.broken:
        return f"Error: {layer.error}"
    if layer.error:
        return "Not judged in this run."
    return "Not judged: no test fed it. Run the test that calls `shipgate.check` for this layer."


def describe_target(target: Target) -> str:
    """Put a target's goals and limits into words.

    >>> describe_target(Target(precision=0.9, max_fpr=0.3))
    '90% precision, with 95% confidence, and a false-positive rate of 30% at most'
    """
    text = " and ".join(describe_goal(wanted) for wanted in target.goals)
    if target.threshold is not None:
        text += " at a locked threshold"
    if target.prevalence is not None:
        text += f" at a prevalence of {goal(target.prevalence)}"
    text += f", with {goal(target.confidence)} confidence"
    if target.method == "strict" and target.precision is not None and target.threshold is None:
        text += " by the strict method"
    for limit in target.limits:
        text += f", and {describe_goal(limit)} at {'most' if limit.rate.lower_is_better else 'least'}"
    if target.max_fire_rate is not None:
        text += f", firing on {goal(target.max_fire_rate)} of the rows at most"
    if target.review:
        text += f", and {describe_goal(target.review)} with review"
        if target.max_review_rate is not None:
            text += f" of {goal(target.max_review_rate)} of the rows at most"
    return text


def layer_goals(layer: LayerResult) -> str:
    """State the commonest goals of a layer's classes."""
    goals: Counter[str] = Counter()
    for target, classes in Counter(result.target for result in layer.classes if not result.vanished).items():
        goals[describe_target(target)] += classes
    if not goals:
        return ""
    if len(goals) == 1:
        return f"Goal: {next(iter(goals))}."
    parts = [f"{text} ({counted(classes, 'class')})" for text, classes in goals.most_common(_MOST_GOALS)]
    if len(goals) > _MOST_GOALS:
        parts.append(f"and {len(goals) - _MOST_GOALS:,} more")
    return f"Goals: {'; '.join(parts)}."


def layer_warnings(layer: LayerResult) -> list[str]:
    """List what changes no verdict, but must not be overlooked."""
    return [*layer.doubts, *_threshold_warnings(layer), *_policy_warnings(layer), *_cascade_warnings(layer)]


def _threshold_warnings(layer: LayerResult) -> list[str]:
    """Warn of a precision goal that is met by firing on every row. Under other goals, that fails `reach`."""
    names = [
        one.name for one in layer.classes if one.fires_on_every_row and one.negatives and one.measured.meets_target
    ]
    if not names:
        return []
    return [
        f"The threshold of {listed(names)} fires on every row, so it tests nothing: a model without any skill "
        "would meet this goal too. Raise the goal, or add a limit that such a model fails."
    ]


def _policy_warnings(layer: LayerResult) -> list[str]:
    """Warn of what a policy from this run would turn off."""
    warnings = []
    turned_off = [result.name for result in layer.classes if result.measured.shipped and not result.ships]
    if names := [*turned_off, *layer.shipped_not_gated]:
        warnings.append(
            f"Production fires on {listed(names)}, which a policy from this run leaves out. "
            "After you deploy that policy, it no longer will."
        )
    if names := [one.name for one in layer.classes if _ends_review_in_production(one)]:
        warnings.append(f"Production sends rows of {listed(names)} to review, and a policy from this run would not.")
    all_waived = all(result.status == "waived" and not result.ships for result in layer.classes)
    if layer.classes and not layer.not_judged and all_waived:
        warnings.append(
            "Every class is waived, so a policy from this run has none of them, and the layer would never fire."
        )
    elif names := [one.name for one in layer.classes if _is_detector_off(one)]:
        warnings.append(
            f"A policy from this run leaves out {listed(names)}, with a recall goal, so `load_policy` will refuse it "
            "without `partial=True`."
        )
    if names := [one.name for one in layer.classes if _is_review_off(one)]:
        warnings.append(
            f"A policy from this run leaves out the review tier of {listed(names)}, so those rows go to nobody. "
            "Where that tier has a recall goal, `load_policy` will refuse it without `partial=True`."
        )
    return warnings


def _ends_review_in_production(result: ClassResult) -> bool:
    """Whether a class stays in the policy, but without the review tier that production has."""
    shipped = result.measured.shipped
    return bool(shipped and shipped.review) and result.ships and not result.holds_review


def _is_review_off(result: ClassResult) -> bool:
    """Whether a class is excused, and ships in a green policy without its review tier."""
    return bool(result.review) and result.status == "waived" and result.ships and not result.holds_review


def _is_detector_off(result: ClassResult) -> bool:
    """Whether a class with a recall goal is excused, and so left out of a green policy."""
    return result.target.recall is not None and result.status == "waived" and not result.ships


def _cascade_warnings(layer: LayerResult) -> list[str]:
    """Warn of gaps between a layer and the one before it."""
    warnings = []
    if layer.cut_off:
        warnings.append(
            f"A policy from this run leaves out {layer.after} or a class before it, so no row would reach this layer."
        )
    return warnings


def notes_on_layer(layer: LayerResult) -> list[Note]:
    """List the remarks that follow a layer's tables.

    >>> notes_on_layer(LayerResult("drums", "shipgate.yaml", 2, ignored=["other"]))
    [Note(text="Ignored: 'other'.", prominent=False)]
    """
    notes = [
        Note(_layer_change_note(layer), prominent=True),
        Note(_coverage_note(layer)),
        Note(_queue_note(layer)),
        Note(_recall_loss_note(layer), prominent=True),
        Note(_fragile_note(layer)),
    ]
    notes += [Note(text, prominent=text != EQUALLY_COMMON) for text in layer.notes]
    notes += _name_lists(layer)
    notes += [Note(text, prominent=True) for text in _waiver_notes(layer)]
    notes += [Note(f"{result.name}: {text}", prominent=True) for result in layer.classes for text in result.notes]
    return [note for note in notes if note.text]


def _layer_change_note(layer: LayerResult) -> str:
    """Say how far the layer as a whole has moved from its baseline."""
    change = layer.change
    if change is None or change.state == "same" or change.lone:
        return ""
    note = f"As a whole it has {change.state}: {points(-change.size)} points on average."
    return f"{note} Waived: {layer.waiver.reason}" if layer.waiver else note


def _coverage_note(layer: LayerResult) -> str:
    """Say where a layer's rows come from, and how many get no answer or several."""
    sentences = []
    if layer.after and layer.routed is not None:
        sentences.append(f"{layer.routed:,} of its rows are passed on by {layer.after}; its figures are end to end.")
    if layer.coverage and len(layer.classes) > 1:
        none, several = percent(layer.coverage.none), percent(layer.coverage.several)
        sentences.append(f"{none} of the rows get no class, and {several} get several.")
        if left_out := sum(result.threshold is not None and not result.ships for result in layer.classes):
            sentences.append(f"That counts {counted(left_out, 'class')} with a threshold that will not ship.")
    return " ".join(sentences)


def _queue_note(layer: LayerResult) -> str:
    """Say what share of a layer's rows any class sends to review."""
    if layer.review_rate is None:
        return ""
    note = f"{format_rate(FPR, layer.review_rate)} of the rows go to review."
    if left_out := sum(bool(one.review and one.review.rate) and not one.holds_review for one in layer.classes):
        note += f" That includes {counted(left_out, 'tier')} that the policy leaves out."
    return note


def _recall_loss_note(layer: LayerResult) -> str:
    """Name the classes whose new threshold cost much recall, although the tested figure stayed as it was."""
    drops = {}
    for result in layer.classes:
        change = result.change
        if change is None or change.state != "same" or change.ranking_drop is None:
            continue
        if change.before and change.now and change.before.figure == RECALL:
            drop = (change.before.held_out.recall or 0) - (change.now.held_out.recall or 0)
            if drop > _LARGE_DROP:
                drops[result.name] = drop
    if not drops:
        return ""
    names = listed(sorted(drops, key=lambda name: -drops[name]), _MOST_NAMES)
    return (
        f"Recall fell by over {_LARGE_DROP * 100:g} points for {names}, while the tested figure stayed "
        "within noise. To fail such a drop anyway, set `max_recall_drop`."
    )


def _fragile_note(layer: LayerResult) -> str:
    """Name the passes that a retrain may lose, each with a safer target if there is one."""
    fragile = [result for result in layer.classes if result.fragile]
    if not fragile or layer.adopted:  # an adopted gate keeps them
        return ""
    shown, advice = [], ""
    for result in fragile[:_MOST_NAMES]:
        if result.advice.headroom is None:
            shown.append(quoted(result.name))
        else:
            shown.append(f"{quoted(result.name)} ({result.advice.headroom:g})")
            advice = " (with a target that it should keep)"
    return f"Fragile passes, which a retrain may lose{advice}: {_and_more(shown, len(fragile))}."


def _name_lists(layer: LayerResult) -> list[Note]:
    """List the rows, columns and classes that were left out, and the classes that are new."""
    notes = []
    if layer.left_out:
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in layer.left_out.items())
        notes.append(Note(f"Left out: {reasons}.", prominent=True))
    new = [one.name for one in layer.classes if one.change and one.change.state == "new"]
    for label, names, prominent in (
        ("Numeric columns not used", layer.unused_columns, False),
        ("Ignored", layer.ignored, False),
        ("Not shipped", layer.not_shipped, True),
        ("New since the baseline", new, True),
        ("Not judged in this run", layer.not_judged, True),
    ):
        if names:
            notes.append(Note(f"{label}: {listed(names)}.", prominent))
    return notes


def _waiver_notes(layer: LayerResult) -> list[str]:
    """Say for each waiver in use which classes and checks it excuses, and why."""
    excused: dict[Waiver, list[ClassResult]] = {}
    for result in layer.classes:
        if result.waiver and result.waiver not in (BEHIND, KEPT):
            excused.setdefault(result.waiver, []).append(result)
    notes = []
    for waiver, results in excused.items():
        names = [result.name for result in results]
        who = f"{listed(names)} fail" if len(names) > 1 else f"{names[0]} fails"
        checks = ", ".join(dict.fromkeys(check for result in results for check in result.failed))
        until = f" until {waiver.until}" if waiver.until else ""
        notes.append(f"{who} {checks}, waived{until}: {waiver.reason}")
    return notes


# A class


def notes_on_class(result: ClassResult, layer: LayerResult) -> list[str]:
    """List the remarks under a class's plots."""
    if result.vanished:
        return []
    notes = [f"Goal: {describe_target(result.target)}."]
    if curve := _curve_note(result, layer):
        notes.append(curve)
    if result.held_out.estimated:
        notes.append("The rates and the curves are estimates for production. The counts are the sample's own rows.")
    if (rows := independent_rows(result, layer)) is not None:
        notes.append(f"The evidence is worth {counted(rows, 'independent row')}.")
    if result.fragile:
        advice = "" if result.advice.headroom is None else f" It should keep a target of {result.advice.headroom:g}."
        notes.append(f"This pass is fragile: an equally good retrain may lose it.{advice}")
    if not result.findings:  # otherwise its message has these
        notes += [*miss_lines(result), *cascade_miss_lines(result, layer)]
    if result.recall_gain is not None:
        notes.append(f"Moving from the shipped threshold to this one: {points(result.recall_gain)} points of recall.")
    return notes


def _curve_note(result: ClassResult, layer: LayerResult) -> str:
    """Say why a class has no curve, or why its curve stops short of full recall."""
    if layer.hard_labels:
        return "Hard labels have no scores, so there is no curve."
    if result.measured.picture is None:
        return "There are no scores to plot."
    if not result.measured.picture.bounds:
        return f"Without {'negatives' if result.positives else 'positives'}, there is no curve."
    unscored = result.positives - int(result.measured.picture.tp[-1])
    if not unscored:
        return ""
    causes = ["had no score for this class"]
    if layer.decide:
        causes.append("had another top class")
    if layer.after:
        causes.append("never reached this layer")
    return f"The curve ends early: {counted(unscored, 'positive')} {', or '.join(causes)}."
