"""Small classes wait for each other, so that they can be searched together."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

from pytest_shipgate.stats.kernel.crowd import Ladder, descend_together

_SIZE = 256  # classes


class Searching(Protocol):
    """A class that is about to be searched."""

    def ladder(self) -> Ladder | None: ...


T = TypeVar("T", bound=Searching)


def in_crowds(classes: Iterable[T]) -> Iterator[T]:
    """The same classes in another order. The small ones come when their ladders have been tried.

    It keeps no class that it has handed on, so that each lets go of its rows as soon as it is done.
    """
    waiting: deque[T] = deque()
    ladders: list[tuple[Ladder, int]] = []

    def admit(one: T) -> list[T]:
        if (ladder := one.ladder()) is None or (depth := ladder.depth()) is None:
            return [one]
        waiting.append(one)
        ladders.append((ladder, depth))
        return []

    def searched() -> Iterator[T]:
        descend_together(ladders)
        ladders.clear()
        while waiting:
            yield waiting.popleft()

    for alone in map(admit, classes):
        if alone:
            yield alone.pop()
        elif len(waiting) == _SIZE:
            yield from searched()
    yield from searched()
