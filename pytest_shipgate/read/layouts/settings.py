"""The keys of a layer that say which cells hold which class's scores, and how to take them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple


class LayoutSettings(NamedTuple):
    class_names: Sequence[str] | None
    expected: Collection[str]  # the classes that the config names
    positive: str | None
    score_is_named: bool
    label_separator: str | None
    blanks_allowed: bool
    lower_is_better: bool
    spare: Sequence[str] = ()  # the columns of numbers in a frame of scores that `classes` does not name
