"""The `regression` check: a class beside its baseline."""

from __future__ import annotations

from typing import NamedTuple

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.config.model import Layer, Target
from pytest_shipgate.results import Change, ClassResult, Counts, Finding, LayerResult, Snapshot
from pytest_shipgate.stats import paired
from pytest_shipgate.text import figure, percent

_UPDATE = "pytest --shipgate-update"
_RESTORE = f"Restore it, or record its removal with `{_UPDATE}`"


class _Pair(NamedTuple):
    result: ClassResult
    limits: Target
    before: Snapshot
    now: Snapshot


def judge_regression(layer: Layer, outcome: LayerResult, reference: Reference) -> None:
    stored, pairs = reference.stored.get(layer.name, {}), []
    rules = reference.layer_at_ref(layer.name) or layer
    for result in outcome.classes:
        before, now = stored.get(result.name), result.snapshot
        assert now is not None
        if before is not None and now.settings_changed_since(before):
            result.change = Change("settings", before)
            _settings_changed(result, before, now, outcome, reference)
        elif before is None or before.held_out.recall is None:
            result.change = Change("new" if before is None or now.held_out.recall is not None else "same")
        elif now.held_out.recall is None:
            result.change = Change("removed", before, rows_changed=True)
            if not _accepts_removal(outcome, result, reference):
                lost = f"It had {before.held_out.tp + before.held_out.fn:,} positives in the baseline."
                reach = result.findings[0]
                remedy = f"Restore its labels, or record the loss with `{_UPDATE}`"
                result.findings = [reach._replace(details=(*reach.details, lost), remedy=remedy, waivable=False)]
        else:
            pairs.append(_Pair(result, rules.settings(result.name).target, before, now))
    _compare(pairs, 1 - rules.target.confidence, reference)
    if changed := sum(result.change is not None and result.change.rows_changed for result in outcome.classes):
        outcome.notes.append(
            f"The evaluation rows or labels changed since the baseline ({changed} of {len(outcome.classes)} classes), "
            "so a change in recall may come from them, and small drops are harder to detect."
        )
    judged = {result.name for result in outcome.classes}
    for name, before in stored.items():
        if name not in judged:
            _vanished(name, before, layer, outcome, reference)


def _add(result: ClassResult, reference: Reference, finding: Finding) -> None:
    if not reference.updating and result.threshold is not None:  # a failure of `reach` is listed alone
        result.findings.append(finding)


def _settings_changed(
    result: ClassResult, before: Snapshot, now: Snapshot, outcome: LayerResult, reference: Reference
) -> None:
    changes, recorded = now.settings_changed_since(before), reference.recorded(outcome.name, result.name)
    if recorded is not None and not now.settings_changed_since(recorded):
        recalls = f"recall {percent(before.held_out.recall)} -> {percent(now.held_out.recall)}"
        outcome.review.append(
            f"{outcome.title(result)}: not tested against {reference.ref} ({recalls}), since {changes}"
        )
    else:
        detail, remedy = f"Since the baseline, {changes}.", f"Run `{_UPDATE}` and commit the baseline"
        headline = "cannot be compared with its baseline"
        _add(result, reference, Finding("regression", headline, (detail,), remedy, waivable=False))


def _compare(pairs: list[_Pair], alpha: float, reference: Reference) -> None:
    drops = [(pair.before.held_out.recall or 0) - (pair.now.held_out.recall or 0) for pair in pairs]
    noises = [paired.standard_error(pair.before.replicates, pair.now.replicates) for pair in pairs]
    tests = [
        (drop, pair.limits.regression_margin, noise) for pair, drop, noise in zip(pairs, drops, noises, strict=True)
    ]
    p_values = [paired.p_value(*test) for test in tests]
    dropped = paired.holm(p_values, alpha)
    improved = paired.holm([paired.p_value(-drop, margin, noise) for drop, margin, noise in tests], alpha)
    for index, (result, limits, before, now) in enumerate(pairs):
        drop, noise = drops[index], noises[index]
        capped = limits.max_recall_drop is not None and round(drop - limits.max_recall_drop, 12) > 0
        detectable = limits.regression_margin + paired.t_critical(alpha / len(pairs)) * noise
        detectable = min(detectable, 1.0 if limits.max_recall_drop is None else limits.max_recall_drop)
        state = "dropped" if dropped[index] or capped else "improved" if improved[index] else "same"
        result.change = Change(state, before, drop, noise, detectable, p_values[index], before.rows != now.rows)
        if state == "dropped":
            _add(result, reference, _drop_finding(pairs[index], drop, noise, capped, reference))


def _drop_finding(pair: _Pair, drop: float, noise: float, capped: bool, reference: Reference) -> Finding:
    _, limits, before, now = pair
    limit = f"`regression_margin` allows {limits.regression_margin * 100:.1f}"
    if capped:
        limit = f"`max_recall_drop` allows {(limits.max_recall_drop or 0) * 100:.1f}"
    details = [
        f"Held-out recall went from {percent(before.held_out.recall)} to {percent(now.held_out.recall)}: down "
        f"{drop * 100:.1f} points, where the noise is {noise * 100:.1f} and {limit}.",
        f"The threshold moved from {figure(before.threshold)} to {figure(now.threshold)}.",
    ]
    if before.rows != now.rows:
        details.append("The evaluation rows or labels changed too.")
    remedy = f"Fix the model, accept the drop with `{_UPDATE}`"
    if reference.ref:
        details.append(f"To accept it, add `waive: {{reason: ..., checks: [regression]}}` and run `{_UPDATE}`.")
        remedy = "Fix the model"
    return Finding("regression", f"lost recall since {reference.ref or 'the baseline'}", tuple(details), remedy)


def _accepts_removal(outcome: LayerResult, result: ClassResult, reference: Reference) -> bool:
    if reference.ref is None:
        return reference.updating
    recorded = reference.recorded(outcome.name, result.name)
    if reference.working is None or (recorded is not None and recorded.held_out.recall is not None):
        return False
    outcome.review.append(f"{outcome.title(result)}: class removed")
    return True


def _vanished(name: str, before: Snapshot, layer: Layer, outcome: LayerResult, reference: Reference) -> None:
    target = layer.target.at(before.settings["precision"])
    result = ClassResult(name, target, layer.line, Counts(0, 0, 0), change=Change("removed", before))
    if not _accepts_removal(outcome, result, reference):
        headline = "is in the baseline, and is now ignored" if name in outcome.ignored else "has vanished from the data"
        detail = f"In the baseline its recall is {percent(before.held_out.recall)}."
        result.findings = [Finding("regression", headline, (detail,), _RESTORE, waivable=False)]
        outcome.classes.append(result)


def vanished_layers(present: set[str], file: str, reference: Reference) -> tuple[list[LayerResult], list[str]]:
    """Failures for layers that only the baseline has, and the removals that are accepted."""
    failures, accepted = [], []
    for name in reference.stored:
        if name in present or reference.updating:
            continue
        if reference.working is not None and name not in reference.working:
            accepted.append(f"{name}: layer removed")
        else:
            error = f"This layer is in the baseline and has vanished from {file}. {_RESTORE}."
            failures.append(LayerResult(name, file, 1, error))
    return failures, accepted
