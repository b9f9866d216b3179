"""The checks against the baseline: `regression` for a class or a whole layer that got worse, and `stale`."""

from __future__ import annotations

from pytest_shipgate.baseline import older_formats
from pytest_shipgate.checks.advice import changed_rows_line, describe_rate, false_positive_lines, format_rate
from pytest_shipgate.results import ClassResult, Explanation, Finding, LayerResult
from pytest_shipgate.snapshots import Change, LayerChange, Snapshot
from pytest_shipgate.stats.goals import RECALL
from pytest_shipgate.text import percent, quoted
from pytest_shipgate.threshold import safe

_UPDATE = "pytest --shipgate-update"
_ADDED_UP = "The loss added up over several updates of the baseline, and no one step was beyond noise."
_REORDERED = (
    "Its rows have the same counts in another order, and no ids to pair them by, so any loss over the margin fails. "
    "Name their ids with `columns.id`, or keep the rows in a stable order."
)


def check_regression(result: ClassResult, layer: LayerResult) -> Explanation | None:
    """Fail a class that has dropped, has vanished or has other settings, unless that is accepted."""
    change = result.change
    if change is None or change.accepted:
        return None
    if not result.vanished and change.state not in ("dropped", "settings"):
        return None
    assert change.before is not None
    if change.now is None:
        return _explain_vanished(result, change.before, layer)
    if change.state == "settings":
        detail = f"Since the baseline, {change.now.settings_changed_since(change.before)}."
        remedy = f"Run `{_UPDATE}` and commit the baseline"
        return Explanation("cannot be compared with its baseline", (detail,), remedy, waivable=False)
    if change.lost_column:
        lacks = "No row has a score for it" if layer.sparse else "The file has no scores for it"
        detail = f"{lacks} any more. Check the model's classes, and the step that writes the scores."
        return _explain_drop("has lost its scores since", [detail], layer, "class")
    details = _drop_lines(change, change.before, change.now, layer)
    if layer.rerouting == "restored" or (
        result.measured.snapshot and result.measured.snapshot.settings_changed_since(change.now)
    ):
        details.append("Both figures are under the baseline's settings.")
    if change.reordered:
        details.append(_REORDERED)
    elif change.rows_changed:
        details.append("The evaluation rows or labels changed too.")
    return _explain_drop(_what_was_lost(change), details, layer, "class")


def _what_was_lost(change: Change) -> str:
    """Start the headline of a drop, with the rate that the class pays in."""
    if change.capped:
        return "lost recall since"
    if change.cost and change.cost.rate is None and not (change.tested and change.size > 0):
        return "ranks its rows worse than in"
    if change.cost and change.cost.rate and change.cost.size > 0:
        return f"lost {change.cost.rate.words} since"
    return f"lost {change.figure.words} since"


def _explain_vanished(result: ClassResult, before: Snapshot, layer: LayerResult) -> Explanation:
    """Explain a class that only the baseline has."""
    headline = (
        "is in the baseline, and is now ignored" if result.name in layer.ignored else "has vanished from the data"
    )
    details = [f"In the baseline its recall is {percent(before.held_out.recall)}."]
    remedy = f"Restore it, or record its removal with `{_UPDATE}`"
    if result.change and (lookalike := result.change.same_rows_as):
        details.append(f"The new class {quoted(lookalike)} has the same rows.")
        remedy = (
            f"Under `classes`, give {quoted(lookalike)} the key `renamed_from: {result.name}`, which keeps its history"
        )
    return Explanation(headline, tuple(details), remedy, waivable=False)


def _drop_lines(change: Change, before: Snapshot, now: Snapshot, layer: LayerResult) -> list[str]:
    """Give the size of a drop, its noise, and the limit that it breaks."""
    assert change.limits is not None
    limit = f"`regression_margin` allows {change.limits.regression_margin * 100:.1f}"
    if change.capped:
        recalls = f"from {percent(before.held_out.recall)} to {percent(now.held_out.recall)}"
        cap = (change.limits.max_recall_drop or 0) * 100
        lines = [f"Held-out recall went {recalls}, and `max_recall_drop` allows {cap:.1f} points."]
    elif change.tested:
        lines = _tested_lines(change, limit)
    else:
        lines = older_formats.describe_drop(change, limit)
    if change.cost and change.cost.out_of < 1 and change.cost.size > 0 and not change.capped:
        lost = percent(change.cost.size)
        lines.append(f"The figure is small, so the margin is a share of it. It lost {lost} of itself.")
    if change.since_mark:
        lines.append(_ADDED_UP)
        before = before.at_mark()
    same_units = not (layer.hard_labels or before.hard_labels) and before.lower_is_better == now.lower_is_better
    if same_units and before.threshold != now.threshold:
        then, today = ("none" if found.threshold is None else safe(found.threshold) for found in (before, now))
        lines.append(f"The threshold moved from {then} to {today}.")
    return lines


def _describe_move(change: Change | LayerChange) -> str:
    """Say how the tested figure moved, with its noise."""
    assert change.values is not None
    before, now = change.values
    went = f"went from {format_rate(change.figure, before)} to {format_rate(change.figure, now)}"
    moved = f"{'up' if now > before else 'down'} {_points(abs(now - before))} points"
    return f"{change.tested} {went}: {moved}, where the noise is {_points(change.noise or 0)}"


def _points(share: float) -> str:
    """Write a share in points. A small one, as of a false-positive rate, keeps two digits."""
    if 0 < share < 0.001:
        return f"{float(f'{share * 100:.2g}'):.12f}".rstrip("0").rstrip(".")
    return f"{share * 100:.1f}"


def _tested_lines(change: Change, limit: str) -> list[str]:
    """Give a drop in the tested figure, and what it costs in another. The limit stands beside the size that counts."""
    assert change.limits is not None
    cost, move = change.cost, f"Its {_describe_move(change)}"
    over_margin = change.size > change.limits.regression_margin
    if cost is None or cost.size <= 0 or (cost.rate is None and over_margin):
        return [f"{move} and {limit}."]
    went = f"went from {percent(cost.before)} to {percent(cost.now)}"
    return [f"{move}.", f"Its {cost.words} {went}: down {_points(cost.before - cost.now)} points, and {limit}."]


def _explain_drop(opening: str, details: list[str], layer: LayerResult, whose: str) -> Explanation:
    """Finish the explanation of a drop with how to accept it. `whose` is "class" or "layer"."""
    headline = f"{opening} {layer.against or 'the baseline'}"
    if not layer.against:
        return Explanation(headline, tuple(details), f"Fix the model, accept the drop with `{_UPDATE}`")
    accept = f"To accept it, give the {whose} `waive: {{reason: ..., checks: [regression]}}` and run `{_UPDATE}`."
    return Explanation(headline, (*details, accept), "Fix the model")


def explain_leaving(layer: LayerResult, before: Snapshot | None) -> Explanation:
    """Explain a class that the baseline shipped, and that today's policy lacks."""
    details = ["It was in the policy then. With a policy from this run, it would never fire again."]
    if before and before.shipped is None:
        details.append("That baseline does not record what shipped, so this is judged by its stored figures.")
    return _explain_drop("has left the policy since", details, layer, "class")


def explain_lost_review(layer: LayerResult) -> Explanation:
    """Explain a review tier that the baseline shipped, and that today's policy lacks."""
    details = ["It was in the policy then. With a policy from this run, no row of the class would go to review."]
    return _explain_drop("has lost its review tier since", details, layer, "class")._replace(
        remedy="Restore the tier" if layer.against else f"Restore the tier, accept its loss with `{_UPDATE}`"
    )


def after_drop(finding: Finding, result: ClassResult) -> Finding:
    """Reword a missed target of a class that dropped. A lower target or more labels would only hide the drop."""
    diagnosis = result.advice.diagnosis
    if result.mixed_up or (diagnosis and (diagnosis.cause == "no_scores" or diagnosis.no_negatives)):
        return finding  # it already names a fault of the file
    headline, details = finding.headline, []
    if finding.check in ("reach", "folds"):
        headline = headline.partition(": ")[0]  # without the cause, which is the drop
    if result.has_rates:
        rates = (describe_rate(rate, result.held_out) for rate in dict.fromkeys([*result.target.rates, RECALL]))
        details.append(f"It now has {' and '.join(rates)}.")
    if finding.check == "reach" and not result.locked:
        details += false_positive_lines(result.measured.false_positives)
    return Finding(finding.check, headline, tuple(details), "Deal with the drop first", finding.waivable)


def check_layer_regression(layer: LayerResult) -> Explanation | None:
    """Fail a layer that has dropped as a whole, unless that is accepted."""
    change = layer.change
    if change is None or change.state != "dropped" or change.accepted:
        return None
    most = ", ".join(f"{quoted(name)} ({_points(size)})" for name, size in change.lost_most)
    details = [
        f"Its classes lost {change.size * 100:.1f} points on average, which is beyond noise.",
        f"These lost most: {most}.",
    ]
    if change.tested:
        details[0] = f"On average, its classes' {_describe_move(change)}."
    if change.since_mark:
        details.append(_ADDED_UP)
    if layer.lists_rows:
        details.append(changed_rows_line(layer))
    return _explain_drop("has dropped as a whole since", details, layer, "layer")


def check_stale(result: ClassResult, layer: LayerResult) -> Explanation | None:
    """Fail a class whose model has changed while its scores have not."""
    if not result.stale:
        return None
    details = (
        f"The `model` has changed since {layer.against or 'the baseline'}, and the scores have not.",
        "If the new model really gives the same scores, waive `stale` on the layer and run `pytest --shipgate-update`.",
    )
    return Explanation("has stale scores", details, "Score the rows again with the new model")
