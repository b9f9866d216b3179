"""The checks against the baseline: `regression` for a class or a whole layer that got worse, and `stale`."""

from __future__ import annotations

from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.snapshots import Change, Snapshot
from pytest_shipgate.text import percent, quoted
from pytest_shipgate.threshold import safe

_UPDATE = "pytest --shipgate-update"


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
        detail = "The file has no score column for it any more. Check the step that writes the scores."
        return _explain_drop("has lost its scores since", [detail], layer, "class")
    details = _drop_lines(change, change.before, change.now, layer)
    if layer.rerouting == "restored" or (
        result.measured.snapshot and result.measured.snapshot.settings_changed_since(change.now)
    ):
        details.append("Both figures are under the baseline's settings.")
    if change.rows_changed:
        details.append("The evaluation rows or labels changed too.")
    if change.by_ranking and not change.capped:
        return _explain_drop("ranks its rows worse than in", details, layer, "class")
    return _explain_drop(f"lost {change.figure.words} since", details, layer, "class")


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
    rate, noise = change.figure, f"the noise is {(change.noise or 0) * 100:.1f}"
    went = f"went from {percent(before.held_out.rate(rate))} to {percent(now.held_out.rate(rate))}"
    size = f"Held-out {rate.words} {went}: down {(change.drop or 0) * 100:.1f} points"
    if change.capped:
        recalls = f"from {percent(before.held_out.recall)} to {percent(now.held_out.recall)}"
        cap = (change.limits.max_recall_drop or 0) * 100
        lines = [f"Held-out recall went {recalls}, and `max_recall_drop` allows {cap:.1f} points."]
    elif change.ranking_drop is None:
        lines = [f"{size}, where {noise} and {limit}."]
    else:
        ranking = f"Its ranking score is down {change.ranking_drop * 100:.1f} points, where {noise}"
        lines = [f"{size}, and {limit}.", f"{ranking}."]
        if change.by_ranking:
            lines = [
                f"{ranking} and {limit}.",
                f"The baseline had too little {rate.words} to lose, so that is the size of the drop.",
            ]
    if change.out_of < 1:
        lines.append(f"The figure is small, so the margin is a share of it. It lost {percent(change.size)} of itself.")
    same_units = not (layer.hard_labels or before.hard_labels) and before.lower_is_better == now.lower_is_better
    if same_units and before.threshold != now.threshold:
        then, today = ("none" if found.threshold is None else safe(found.threshold) for found in (before, now))
        lines.append(f"The threshold moved from {then} to {today}.")
    return lines


def _explain_drop(opening: str, details: list[str], layer: LayerResult, whose: str) -> Explanation:
    """Finish the explanation of a drop with how to accept it. `whose` is "class" or "layer"."""
    headline = f"{opening} {layer.against or 'the baseline'}"
    if not layer.against:
        return Explanation(headline, tuple(details), f"Fix the model, accept the drop with `{_UPDATE}`")
    accept = f"To accept it, give the {whose} `waive: {{reason: ..., checks: [regression]}}` and run `{_UPDATE}`."
    return Explanation(headline, (*details, accept), "Fix the model")


def check_layer_regression(layer: LayerResult) -> Explanation | None:
    """Fail a layer that has dropped as a whole, unless that is accepted."""
    change = layer.change
    if change is None or change.state != "dropped" or change.accepted:
        return None
    most = ", ".join(f"{quoted(name)} ({size * 100:.1f})" for name, size in change.lost_most)
    details = [
        f"Its classes lost {change.size * 100:.1f} points on average, which is beyond noise.",
        f"These lost most: {most}.",
    ]
    return _explain_drop("has dropped as a whole since", details, layer, "layer")


def check_stale(result: ClassResult, layer: LayerResult) -> Explanation | None:
    """Fail a class whose model has changed while its score files have not."""
    if not result.stale:
        return None
    details = (
        f"The `model` has changed since {layer.against or 'the baseline'}, and the score files have not.",
        "If the new model really gives the same scores, waive `stale` on the layer and run `pytest --shipgate-update`.",
    )
    return Explanation("has stale scores", details, "Score the rows again with the new model")
