"""A waiver, and the names of the checks that it may cover."""

from __future__ import annotations

from datetime import date
from typing import Literal, NamedTuple, get_args

from pytest_shipgate.config import values
from pytest_shipgate.config.document import Node

CheckName = Literal[
    "reach", "folds", "held_out", "swing", "recall", "precision", "fpr", "shipped", "slices", "regression", "stale"
]
CHECK_NAMES: tuple[CheckName, ...] = get_args(CheckName)


class Waiver(NamedTuple):
    reason: str
    until: date | None = None
    checks: tuple[str, ...] | None = None  # None: all of them

    @property
    def expired(self) -> bool:
        return self.until is not None and self.until < date.today()

    def covers(self, check: CheckName) -> bool:
        return self.checks is None or check in self.checks

    def accepts(self, check: CheckName) -> bool:
        """Whether it excuses a failure of this check today."""
        return self.covers(check) and not self.expired


def read_waiver(node: Node) -> Waiver:
    keys = node.mapping(("reason", "until", "checks")) if isinstance(node.value, dict) else {}
    if "reason" not in keys or keys["reason"].null or not keys["reason"].text().strip():
        raise node.error("a waiver needs its reason. Write `waive: {reason: why this may fail for now}`.")
    checks = None
    if "checks" in keys:
        checks = tuple(item.parsed(values.choice(*CHECK_NAMES)) for item in keys["checks"].items())
    if checks == ():
        raise keys["checks"].error("`checks` is empty. List the checks to waive, or remove the key to waive all.")
    return Waiver(keys["reason"].text().strip(), keys["until"].parsed(values.day) if "until" in keys else None, checks)
