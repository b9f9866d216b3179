"""The goals in force, in words."""

from __future__ import annotations

from collections import Counter

from pytest_shipgate.config.target import Target
from pytest_shipgate.phrases import asked
from pytest_shipgate.results import LayerResult
from pytest_shipgate.text import counted, goal

_MOST_GOALS = 3


def goal_in_force(target: Target) -> str:
    """Such as "90% recall at a locked threshold, with 95% confidence, and a false-positive rate of 30% at most"."""
    text = " and ".join(map(asked, target.goals))
    text += " at a locked threshold" * (target.threshold is not None)
    text += f" at a prevalence of {goal(target.prevalence)}" if target.prevalence is not None else ""
    text += f", with {goal(target.confidence)} confidence" + " by the strict method" * (target.method == "strict")
    limits = (f", and {asked(limit)} at {'most' if limit.rate.lower_is_better else 'least'}" for limit in target.limits)
    return text + "".join(limits)


def goal_note(layer: LayerResult) -> str:
    goals: Counter[str] = Counter()
    for target, classes in Counter(result.target for result in layer.classes if not result.vanished).items():
        goals[goal_in_force(target)] += classes
    if len(goals) < 2:
        return "".join(f"Goal: {text}." for text in goals)
    parts = [f"{text} ({counted(classes, 'class')})" for text, classes in goals.most_common(_MOST_GOALS)]
    if len(goals) > _MOST_GOALS:
        parts.append(f"and {len(goals) - _MOST_GOALS:,} more")
    return f"Goals: {'; '.join(parts)}."
