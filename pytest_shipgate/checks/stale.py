"""The `stale` check: the scores come from the model that will ship."""

from __future__ import annotations

from pytest_shipgate.checks.check import Check
from pytest_shipgate.results import ClassResult, Explanation, LayerResult


def _explain(_: ClassResult, layer: LayerResult) -> Explanation:
    details = (
        f"The `model` has changed since {layer.against or 'the baseline'}, and the score files have not.",
        "If the new model really gives the same scores, waive `stale` on the layer and run `pytest --shipgate-update`.",
    )
    return Explanation("has stale scores", details, "Score the rows again with the new model")


CHECK = Check("stale", lambda result: result.stale, _explain)
