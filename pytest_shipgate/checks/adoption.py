"""Which classes are in the policy from one run to the next.

To enter the policy, a class must show its goal. One that leaves it again fails `regression`. So that chance does not
decide this, an adopted gate keeps a class that shipped for as long as its goal is likely. A class that misses its
goal, and is not in the policy, is behind. All this holds for a review tier too, which may be off while its class
ships.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.checks.calibration import misses_limit, passes
from pytest_shipgate.checks.regression import explain_leaving, explain_lost_review
from pytest_shipgate.config.settings import Layer, Target
from pytest_shipgate.results import ClassResult, Explanation, Finding, LayerResult
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.stats.bounds import EXACT
from pytest_shipgate.stats.goals import RATES, Goal


class Adoption(NamedTuple):
    """What the baseline says of a layer's classes, before they are measured."""

    behind: frozenset[str] = frozenset()
    keepable: frozenset[str] = frozenset()  # they shipped, in an adopted gate, under goals at least as hard
    keepable_before: frozenset[str] = frozenset()  # the same under the settings that they are compared under
    keepable_reviews: frozenset[str] = frozenset()  # as `keepable`, for their review tiers


def adoption_of(layer: Layer, reference: Reference) -> Adoption:
    """Read a layer's marks. Against a ref the working baseline decides, so that a pull request can adopt."""
    entries = _entries(layer, reference)
    behind = frozenset(name for name, entry in entries.items() if entry.behind)
    if not reference.adopted:
        return Adoption(behind)
    keepable = set()
    for name, entry in entries.items():
        target = layer.settings(name).target
        if _shipped(entry, target) and _asks_no_more(target, entry):
            keepable.add(name)
    stored = reference.stored.get(layer.name, {})
    before = (name for name, entry in stored.items() if _shipped(entry, _former_target(name, layer, reference)))
    reviews = (name for name, entry in entries.items() if _may_keep_review(layer.settings(name).target, entry))
    return Adoption(behind, frozenset(keepable), frozenset(before), frozenset(reviews))


def _may_keep_review(target: Target, entry: Snapshot) -> bool:
    """Whether a stored class shipped a review tier under today's goal or a harder one."""
    then, now = entry.review_goal, target.review
    no_harder = bool(then and now and now.rate == then.rate and now.t <= then.t)
    return entry.review_shipped and no_harder and _asks_no_more_evidence(target, entry)


def _entries(layer: Layer, reference: Reference) -> dict[str, Snapshot]:
    """Return the entries that hold a layer's marks. The ref's stand in for a renamed class that is not yet recorded."""
    return reference.stored.get(layer.name, {}) | (reference.working or {}).get(layer.name, {})


def _former_target(name: str, layer: Layer, reference: Reference) -> Target:
    """Return a class's target at the ref, or else today's."""
    return (reference.layer_at_ref(layer.name) or layer).settings(name).target


def _stored_goals(entry: Snapshot) -> list[Goal]:
    return [Goal(rate, entry.settings[key]) for key, rate in RATES.items() if entry.settings.get(key) is not None]


def _asks_no_more(target: Target, entry: Snapshot) -> bool:
    """Whether the stored class was held to today's goals or to harder ones. A new goal must be shown first."""
    stored = {goal.rate: goal.t for goal in _stored_goals(entry)}
    if target.threshold != entry.settings.get("threshold") or not _asks_no_more_evidence(target, entry):
        return False
    if target.method == "strict" and entry.settings.get("method") != "strict":
        return False
    return all(goal.t <= stored.get(goal.rate, -1) for goal in target.goals)


def _asks_no_more_evidence(target: Target, entry: Snapshot) -> bool:
    """Whether a stored class's goals were shown with today's confidence or more, and for today's prevalence."""
    as_sure = target.confidence <= entry.settings.get("confidence", target.confidence)
    return as_sure and target.prevalence == entry.settings.get("prevalence")


def _shipped(entry: Snapshot, target: Target) -> bool:
    """Whether a stored class was in the policy.

    Formats 1 and 2 do not say, and mark a fragile pass as behind too. There it is judged by its stored figures.
    """
    if entry.shipped is not None:
        return entry.shipped
    counts, confidence = entry.held_out, entry.settings.get("confidence", target.confidence)
    limits = [limit for limit in target.limits if entry.format > 1 or limit.rate.counts_hits]  # format 1 has no `tn`
    if entry.threshold is None or not counts.tp or any(misses_limit(counts, limit) for limit in limits):
        return False
    if not (entry.hard_labels or "threshold" in entry.settings):
        return not any(counts.refutes(goal, confidence) for goal in _stored_goals(entry))
    for goal in _stored_goals(entry):
        right, wrong = counts.rows(goal.rate)
        if misses_limit(counts, goal) or not (
            counts.estimated or EXACT.shows(right, right + wrong, goal.t, confidence)
        ):
            return False
    return counts.fired >= int(entry.settings.get("min_support", 0))


def _had_shipped(entry: Snapshot | None, result: ClassResult, target: Target) -> bool:
    """Whether a stored class was in the policy, given what today's run found.

    Where an older entry has today's very figures, a check on held-out rows that fails today failed then.
    """
    if entry is None or not _shipped(entry, target):
        return False
    now, then = result.measured.snapshot, entry.held_out
    if entry.shipped or now is None or now.rows != entry.rows or now.settings_changed_since(entry):
        return True
    if (now.held_out.tp, now.held_out.fp) != (then.tp, then.fp):
        return True
    calibration = replace(result.calibration, all_rows=None, reached=result.calibration.reached or not result.locked)
    return passes(target, calibration) and "slices" not in result.failed


def mark_kept_and_behind(facts: LayerResult, layer: Layer, reference: Reference) -> LayerResult:
    """Mark each class that misses its goal as kept or as behind, where the baseline or this update allows it."""
    entries, classes = _entries(layer, reference), []
    for result in facts.classes:
        entry = entries.get(result.name)
        marked, shipped = bool(entry and entry.behind), _had_shipped(entry, result, result.target)
        if result.measured.meets_target:
            if marked and not shipped and not reference.updating:
                note = "It is no longer behind. Run `pytest --shipgate-update`, so that it stays in the policy."
                result = result._replace(notes=[*result.notes, note])
        elif shipped and result.measured.keepable:
            result = result._replace(kept=True)
        else:
            # An update accepts that a class has left the policy. Only adoption excuses one that was never in it.
            accepted = reference.adopting or (reference.updating and reference.adopted and shipped)
            result = result._replace(behind=marked or (accepted and not result.mixed_up))
        classes.append(_mark_review(result, entry, reference) if result.target.review else result)
    return replace(facts, classes=classes, adopted=reference.adopted)


def _mark_review(result: ClassResult, entry: Snapshot | None, reference: Reference) -> ClassResult:
    """Mark a review tier that misses its target as kept or as behind, by the rules for a class."""
    review = result.measured.review
    marked, shipped = bool(entry and entry.review_behind), bool(entry and entry.review_shipped)
    if review and review.measured.meets_target:
        if marked and not reference.updating:
            note = (
                "Its review tier is no longer behind. Run `pytest --shipgate-update`, so that it stays in the policy."
            )
            return result._replace(notes=[*result.notes, note])
        return result
    if review and review.measured.keepable:
        return result._replace(review_kept=True)
    accepted = reference.adopting or (reference.updating and reference.adopted and shipped)
    return result._replace(review_behind=marked or accepted)


def check_policy(facts: LayerResult, layer: Layer, reference: Reference) -> LayerResult:
    """Record in each checked class's snapshot whether it is in the policy, and fail a class that has left it."""
    stored, classes = reference.stored.get(layer.name, {}), []
    for result in facts.classes:
        shipped = result.holds_goals
        if result.kept and not shipped:  # a slice fails
            result = result._replace(kept=False, behind=reference.updating)
        if snapshot := result.measured.snapshot:
            snapshot = snapshot._replace(behind=result.behind, shipped=shipped, adopted=facts.adopted)
            snapshot = snapshot._replace(review_behind=result.review_behind, review_shipped=result.holds_review)
            result = result.with_measured(snapshot=snapshot)
        entry = stored.get(result.name)
        if not shipped and _has_left(entry, result, layer, reference):
            result = result._replace(left_policy=True)
            if not reference.accepts_drops:
                result = _with_loss(result, facts, explain_leaving(facts, entry), "It has also left the policy.")
        elif shipped and _has_lost_review(entry, result) and not reference.accepts_drops:
            result = _with_loss(result, facts, explain_lost_review(facts), "It has also lost its review tier.")
        classes.append(result)
    return replace(facts, classes=classes)


def _has_left(entry: Snapshot | None, result: ClassResult, layer: Layer, reference: Reference) -> bool:
    """Whether a class that does not ship today did so in the baseline. One without positives fails for that."""
    if entry is None or not result.positives:
        return False
    may_be_excused = result.behind or layer.waiver or layer.settings(result.name).waiver
    if entry.shipped is None and not may_be_excused:  # it fails anyway, so nothing need be inferred
        return False
    return _had_shipped(entry, result, _former_target(result.name, layer, reference))


def _has_lost_review(entry: Snapshot | None, result: ClassResult) -> bool:
    """Whether the baseline shipped a review tier that fails today, or whose key is gone."""
    return entry is not None and entry.review_shipped and not (result.holds_review or result.vanished)


def _with_loss(result: ClassResult, facts: LayerResult, loss: Explanation, in_short: str) -> ClassResult:
    """Add to a class's findings that it, or its review tier, has left the policy. It fails `regression` only once."""
    findings = list(result.findings)
    for index, finding in enumerate(findings):
        if finding.check == "regression":
            findings[index] = finding._replace(details=(*finding.details, in_short))
            return result._replace(findings=findings)
    leaving = Finding("regression", *loss)
    # Without adoption, the missed goal is the failure, and leaving only follows from it.
    return result._replace(findings=[leaving, *findings] if facts.adopted else [*findings, leaving])
