"""The keys that say what a class must show. They may stand in `defaults`, a layer or a class."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from pytest_shipgate.config import values
from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import (
    key,
    keys_of,
    never,
    read_keys,
    scalar,
    when,
    when_changed,
    when_higher,
    when_lower,
    when_replaced,
)
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.goals import FPR, PRECISION, RATES, RECALL, Goal, Rate

# The key that limits each rate on held-out rows.
LIMIT_KEYS = {PRECISION: "min_precision", RECALL: "min_recall", FPR: "max_fpr"}

_LIMIT = scalar(values.optional(values.share))
_SCORE = scalar(values.optional(values.number))
_METHOD = scalar(values.choice("wilson", "strict"))
_PREVALENCE = scalar(values.optional(values.prevalence))
_when_less_strict = when(lambda old, _: old == "strict")


@dataclass(frozen=True)
class Target:
    precision: float | None = key(None, scalar(values.level), when_lower, in_baseline=True, in_policy=True)
    min_support: int = key(20, scalar(values.support), when_lower, in_baseline=True, in_policy=True)
    min_recall: float | None = key(None, _LIMIT, when_lower)
    max_swing: float | None = key(None, scalar(values.optional(values.distance)), when_higher)
    max_recall_swing: float | None = key(0.25, _LIMIT, when_higher)
    shipped_threshold: float | None = key(None, _SCORE, when_replaced)
    method: Literal["wilson", "strict"] = key("wilson", _METHOD, _when_less_strict, in_baseline=True, in_policy=True)
    confidence: float = key(0.95, scalar(values.confidence), when_lower, in_baseline=True, in_policy=True)
    trim: bool = key(False, scalar(values.flag), never, in_baseline=True)
    regression_margin: float = key(0.01, scalar(values.optional(values.share, off=0.0)), when_higher)
    max_recall_drop: float | None = key(None, _LIMIT, when_higher)
    recall: float | None = key(None, scalar(values.level), when_lower, in_baseline=True, in_policy=True)
    fpr: float | None = key(None, scalar(values.error_level), when_higher, in_baseline=True, in_policy=True)
    threshold: float | None = key(None, _SCORE, when_changed, in_baseline=True, in_policy=True)
    min_precision: float | None = key(None, _LIMIT, when_lower)
    max_fpr: float | None = key(None, _LIMIT, when_higher)
    prevalence: float | None = key(None, _PREVALENCE, when_changed, in_baseline=True, in_policy=True)

    @cached_property
    def goals(self) -> tuple[Goal, ...]:
        """There are several only where nothing is searched, and none until the config names one."""
        return tuple(Goal(rate, level) for name, rate in RATES.items() if (level := getattr(self, name)) is not None)

    @property
    def goal(self) -> Goal:
        return self.goals[0]

    @cached_property
    def limits(self) -> tuple[Goal, ...]:
        return limits_of(vars(self))

    @cached_property
    def rates(self) -> tuple[Rate, ...]:
        """Those that reports show: what is asked for, and what each goal is paid for with."""
        paid_with = {PRECISION: RECALL, RECALL: FPR, FPR: RECALL}
        asked = {goal.rate for goal in (*self.goals, *self.limits)}
        if len(asked) == 1:
            asked.add(paid_with[self.goal.rate])
        return tuple(rate for rate in RATES.values() if rate in asked)

    @cached_property
    def rule(self) -> Rule:
        return Rule(self.goal, self.min_support, self.method, self.confidence, self.trim)

    def at(self, level: float) -> Target:
        """The same target, with its goal at another level."""
        changed: dict[str, Any] = {self.goal.key: level}
        return replace(self, **changed)


def limits_of(settings: Mapping[str, Any]) -> tuple[Goal, ...]:
    return tuple(Goal(rate, settings[name]) for rate, name in LIMIT_KEYS.items() if settings.get(name) is not None)


def read_target(nodes: Mapping[str, Node], inherited: Target, hard_labels: bool = False) -> Target:
    """The nearest level that names a goal supplies it."""
    own = read_keys(Target, nodes)
    if own.keys() & RATES.keys():
        own |= {name: None for name in RATES if name not in own}
    target = replace(inherited, **own)
    if hard_labels and target.threshold is not None and "threshold" in own:
        raise nodes["threshold"].error("hard labels have no scores, so `threshold` has no meaning. Remove it.")
    for name, reason in _idle_keys(target, hard_labels).items():
        if own.get(name) not in (None, keys_of(Target)[name].default):
            raise nodes[name].error(f"`{name}` has no meaning {reason}. Remove it.")
    return target


def in_force(target: Target, hard_labels: bool) -> Target:
    """Without the inherited keys that its goal has no use for. A class under it may still inherit them."""
    return replace(target, **{name: keys_of(Target)[name].default for name in _idle_keys(target, hard_labels)})


def _idle_keys(target: Target, hard_labels: bool) -> dict[str, str]:
    searching = ("trim", "method", "max_swing", "max_recall_swing")
    if hard_labels:
        return dict.fromkeys((*searching, "threshold", "shipped_threshold"), "for hard labels, which have no scores")
    if target.threshold is not None:
        return dict.fromkeys(searching, "beside a locked `threshold`, since nothing is searched")
    if not target.goals or target.precision is not None:
        return {}
    idle = {"method": f"for the goal `{target.goal.key}`, which always uses the exact test"}
    if target.goal.rate.highest_wins:
        idle["trim"] = f"for the goal `{target.goal.key}`, whose threshold is a positive's score already"
    return idle


def goal_problem(target: Target, hard_labels: bool) -> str | None:
    """What keeps a class from being judged by this target, as the end of a sentence about it."""
    if not target.goals:
        return "has no target. Add `precision: 0.95`, or a `recall` or `fpr` goal"
    if len(target.goals) > 1 and target.threshold is None and not hard_labels:
        first, second = target.goals[:2]
        return (
            f"has two goals, `{first.key}` and `{second.key}`, and a threshold can be chosen for only one. "
            f"Write the other as a limit, such as `{LIMIT_KEYS[second.rate]}`, or lock the `threshold`"
        )
    return None
