"""Array types, and the few array operations that NumPy lacks."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

T = TypeVar("T")
U = TypeVar("U")
Amount = TypeVar("Amount", float, Floats)

# Past a few threads the work is bound by memory, and each thread holds a class's rows.
THREADS = min(4, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def in_threads(work: Callable[[T], U], items: Sequence[T], worthwhile: bool = True) -> list[U]:
    """Apply `work` to each item, in order. NumPy releases the GIL, so threads pay when the arrays are large."""
    if not worthwhile or THREADS == 1 or len(items) < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(THREADS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def stable_order(codes: Ints, size: int) -> Ints:
    """Return the positions that sort codes under `size`, with equal codes in their first order.

    >>> stable_order(np.array([1, 0, 1, 0]), 2).tolist()
    [1, 3, 0, 2]
    """
    if size <= 1 << 16:  # NumPy sorts such small integers in linear time
        return codes.astype(np.min_scalar_type(size - 1), copy=False).argsort(kind="stable")
    # Sorting numbers is several times faster than `argsort`.
    order: Ints = np.sort(codes.astype(np.int64) * len(codes) + np.arange(len(codes))) % max(len(codes), 1)
    return order


def grouped(codes: Ints, size: int) -> tuple[Ints, Ints]:
    """Return the positions in order of their code, and the `size + 1` edges between the codes' runs."""
    return stable_order(codes, size), np.append(0, np.bincount(codes, minlength=size).cumsum())


def split(values: NDArray[Any], edges: Ints) -> list[NDArray[Any]]:
    """Cut an array at the edges."""
    return [values[start:stop] for start, stop in pairwise(edges.tolist())]


def sum_by(codes: Ints, size: int, counts: Ints | None = None) -> Ints:
    """Count the rows of each code. With `counts`, each row stands for so many."""
    return np.bincount(codes, counts, size).astype(np.int64, copy=False)


def remainder(whole: Amount, taken: Amount) -> Amount:
    """Subtract, and take what only rounding leaves behind for nothing."""
    rest = whole - taken
    rest *= rest > 1e-13 * whole
    return rest


def leave_each_out(by_fold: NDArray[Any], axis: int = -1) -> NDArray[Any]:
    """Total over the folds with each one left out, and then with none. The axis grows by one.

    >>> leave_each_out(np.array([1, 2, 4])).tolist()
    [6, 5, 3, 7]
    """
    total = by_fold.sum(axis=axis, keepdims=True)
    return np.concatenate([total - by_fold, total], axis=axis)
