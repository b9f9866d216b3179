"""The `regression` check: a class is no worse than its baseline."""

from __future__ import annotations

from pytest_shipgate.checks.check import Check
from pytest_shipgate.results import ClassResult, Explanation, LayerResult
from pytest_shipgate.text import figure, percent

_UPDATE = "pytest --shipgate-update"


def _fails(result: ClassResult) -> bool:
    change = result.change
    return change is not None and change.state in ("dropped", "settings", "removed") and not change.accepted


def _explain(result: ClassResult, layer: LayerResult) -> Explanation:
    change, now = result.change, result.snapshot
    assert change is not None
    assert change.before is not None
    before = change.before
    if now is None:
        headline = (
            "is in the baseline, and is now ignored" if result.name in layer.ignored else "has vanished from the data"
        )
        detail = f"In the baseline its recall is {percent(before.held_out.recall)}."
        return Explanation(headline, (detail,), f"Restore it, or record its removal with `{_UPDATE}`", waivable=False)
    if change.state == "settings":
        detail, remedy = (
            f"Since the baseline, {now.settings_changed_since(before)}.",
            f"Run `{_UPDATE}` and commit the baseline",
        )
        return Explanation("cannot be compared with its baseline", (detail,), remedy, waivable=False)
    limits = change.limits or result.target
    limit = f"`regression_margin` allows {limits.regression_margin * 100:.1f}"
    if change.capped:
        limit = f"`max_recall_drop` allows {(limits.max_recall_drop or 0) * 100:.1f}"
    details = [
        f"Held-out recall went from {percent(before.held_out.recall)} to {percent(now.held_out.recall)}: down "
        f"{(change.drop or 0) * 100:.1f} points, where the noise is {(change.noise or 0) * 100:.1f} and {limit}.",
        f"The threshold moved from {figure(before.threshold)} to {figure(now.threshold)}.",
    ]
    if change.rows_changed:
        details.append("The evaluation rows or labels changed too.")
    remedy = f"Fix the model, accept the drop with `{_UPDATE}`"
    if layer.against:
        details.append(f"To accept it, add `waive: {{reason: ..., checks: [regression]}}` and run `{_UPDATE}`.")
        remedy = "Fix the model"
    return Explanation(f"lost recall since {layer.against or 'the baseline'}", tuple(details), remedy)


CHECK = Check("regression", _fails, _explain)
