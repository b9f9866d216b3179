"""What changes no verdict, but must not be overlooked. Every report shows these first."""

from __future__ import annotations

from pytest_shipgate.facts import Counts
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.stats.bounds import EXACT
from pytest_shipgate.text import listed, quoted


def layer_warnings(layer: LayerResult) -> list[str]:
    warnings = list(layer.doubts)
    if names := [result.name for result in layer.classes if result.fires_on_every_row and result.negatives]:
        warnings.append(
            f"The threshold of {listed(names)} fires on every row, so it tests nothing: a model without any skill "
            "would meet this goal too. Raise the goal, or add a limit that such a model fails."
        )
    if names := [c.name for c in layer.classes if _breaks_a_limit(c, c.all_rows)]:
        warnings.append(
            f"On all rows, the threshold to ship for {listed(names)} clearly breaks a limit that the held-out figures "
            "keep. Lock a `threshold` that keeps it, or raise the goal."
        )
    if names := [c.name for c in layer.classes if c.shipped and _breaks_a_limit(c, c.shipped.counts)]:
        warnings.append(f"Production's threshold for {listed(names)} clearly breaks a limit on today's rows.")
    dropped = [result.name for result in layer.classes if result.shipped and not result.ships]
    if names := [*dropped, *layer.shipped_not_gated]:
        warnings.append(
            f"Production fires on {listed(names)}, which a policy from this run leaves out. "
            "Deploying that policy turns them off."
        )
    if layer.classes and not layer.not_judged and all(c.status == "waived" and not c.ships for c in layer.classes):
        warnings.append(
            "Every class is waived, so a policy from this run has none of them, and the layer would never fire."
        )
    if layer.after and layer.unknown_upstream:
        warnings.append(
            f"{quoted(layer.after.layer)} lacks {layer.unknown_upstream:,} of this layer's rows. They count as not "
            "passed on, which may hide false positives. Score the same rows in both layers."
        )
    if layer.unscored_labels:
        warnings.append(
            f"The rows of {listed(layer.unscored_labels)} belong to {layer.after}, but this layer has no score for "
            "that label, so it is not gated. Name it under `classes` to gate it, or under `ignore`."
        )
    if layer.cut_off:
        warnings.append(
            f"A policy from this run leaves out {layer.after} or a class before it, so no row would reach this layer."
        )
    return warnings


def _breaks_a_limit(result: ClassResult, counts: Counts | None) -> bool:
    """With coarse scores, all the rows can show a whole level more than any fold does."""
    target = result.target
    if counts is None or not result.meets_target:
        return False
    return any(counts.tally.refutes(limit, target.confidence, EXACT) for limit in target.limits)
