"""Small classes wait for each other, so that they can be searched together."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pytest_shipgate.stats.kernel.crowd import Ladder, descend_together

T = TypeVar("T")
_SIZE = 256  # classes


def in_crowds(classes: Iterable[tuple[T, Ladder | None]]) -> Iterator[T]:
    """The same classes in another order. The small ones come when their ladders have been tried."""
    waiting: deque[T] = deque()
    ladders: list[tuple[Ladder, int]] = []

    def searched() -> Iterator[T]:
        descend_together(ladders)
        ladders.clear()
        while waiting:  # so that each lets go of its rows as soon as it is done
            yield waiting.popleft()

    for one, ladder in classes:
        if ladder is None or (depth := ladder.depth()) is None:
            yield one
            continue
        waiting.append(one)
        ladders.append((ladder, depth))
        if len(waiting) == _SIZE:
            yield from searched()
    yield from searched()
