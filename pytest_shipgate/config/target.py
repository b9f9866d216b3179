"""The keys that say what a class must show. They may stand in `defaults`, a layer or a class."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from pytest_shipgate.config import values
from pytest_shipgate.config.keys import key, never, scalar, when, when_higher, when_lower, when_replaced
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.goals import PRECISION, Goal

_LIMIT = scalar(values.optional(values.share))
_METHOD = scalar(values.choice("wilson", "strict"))
_when_less_strict = when(lambda old, _: old == "strict")


@dataclass(frozen=True)
class Target:
    precision: float = key(0.0, scalar(values.precision), when_lower, in_baseline=True, in_policy=True)
    min_support: int = key(20, scalar(values.support), when_lower, in_baseline=True, in_policy=True)
    min_recall: float | None = key(None, _LIMIT, when_lower)
    max_swing: float | None = key(None, scalar(values.optional(values.distance)), when_higher)
    max_recall_swing: float | None = key(0.25, _LIMIT, when_higher)
    shipped_threshold: float | None = key(None, scalar(values.optional(values.number)), when_replaced)
    method: Literal["wilson", "strict"] = key("wilson", _METHOD, _when_less_strict, in_baseline=True, in_policy=True)
    confidence: float = key(0.95, scalar(values.confidence), when_lower, in_baseline=True, in_policy=True)
    trim: bool = key(False, scalar(values.flag), never, in_baseline=True)
    regression_margin: float = key(0.01, scalar(values.optional(values.share, off=0.0)), when_higher)
    max_recall_drop: float | None = key(None, _LIMIT, when_higher)

    @cached_property
    def goal(self) -> Goal:
        """Its level is 0 until some part of the config sets it."""
        return Goal(PRECISION, self.precision)

    @cached_property
    def rule(self) -> Rule:
        return Rule(self.goal, self.min_support, self.method, self.confidence, self.trim)

    def at(self, level: float) -> Target:
        """The same target, with its goal at another level."""
        return replace(self, precision=level)
