"""Array types, and the few array operations that NumPy lacks."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
Pieces = Floats | list[Floats]  # a column whole, or in the parts that its reader made: joining them costs a copy

_BLOCK = 1 << 16  # rows that are totalled at a time, which spares copies of them all
_PACKED_FROM = 1 << 18  # codes that are grouped

T = TypeVar("T")
U = TypeVar("U")
Amount = TypeVar("Amount", float, Floats)

# Past a few threads the work is bound by memory, and each thread holds a class's rows.
THREADS = min(4, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def in_threads(work: Callable[[T], U], items: Sequence[T], worthwhile: bool = True) -> list[U]:
    """Map in order. NumPy releases the GIL, so threads pay when each call handles large arrays."""
    if not worthwhile or THREADS == 1 or len(items) < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(THREADS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def one_ahead(work: Callable[[T], U], items: Sequence[T]) -> Iterator[U]:
    """Map in order. Each result is worked out in a thread while the caller has the one before, the first at once."""

    def begun(item: T) -> Future[U]:
        pool = ThreadPoolExecutor(1)
        coming = pool.submit(work, item)
        pool.shutdown(wait=False)  # so that its thread ends by itself, even if the caller never comes back
        return coming

    def results(coming: deque[Future[U]]) -> Iterator[U]:
        for item in items[1:]:
            coming[0].result()
            coming.append(begun(item))
            yield coming.popleft().result()
        yield coming.popleft().result()

    return results(deque([begun(items[0])]))


def reuse_freed_memory() -> None:
    """Class after class needs the same few megabytes, and fresh pages cost more than the arithmetic in them.

    glibc returns freed memory at once, until it has seen a larger block freed. This one is never touched.
    """
    np.empty(1 << 23, np.uint8)


def narrow(codes: Ints, size: int) -> Ints:
    """Codes under `size` in the smallest type: NumPy sorts 8 and 16 bit integers in linear time."""
    return codes.astype(np.min_scalar_type(max(size - 1, 0)) if size <= 1 << 16 else np.int64, copy=False)


def grouped(codes: Ints, size: int) -> tuple[Ints, Ints]:
    """Positions ordered by code, and the `size + 1` edges between the codes' runs."""
    if len(codes) < _PACKED_FROM or size <= 1 << 8:  # codes of one byte are sorted in one pass
        codes = narrow(codes, size)
        order = codes.argsort(kind="stable")
        return order, np.append(codes.searchsorted(np.arange(size, dtype=codes.dtype), sorter=order), len(codes))
    # Each code and its position share a number. Sorting those stays in the cache, where `argsort` jumps about.
    bits = len(codes).bit_length()
    keys: Ints = codes.astype(np.uint32 if size << bits < 1 << 32 else np.int64)
    keys <<= bits
    keys |= np.arange(len(keys), dtype=keys.dtype)
    keys.sort()
    edges = keys.searchsorted(np.arange(size + 1, dtype=keys.dtype) << bits)
    keys &= (1 << bits) - 1
    return keys.astype(np.intp, copy=False), edges


def split(values: NDArray[Any], edges: Ints) -> list[NDArray[Any]]:
    bounds = edges.tolist()
    return [values[bounds[i] : bounds[i + 1]] for i in range(len(bounds) - 1)]


def gather(pieces: Sequence[Floats], ascending: Ints) -> Floats:
    """Some entries of a column that is in pieces."""
    if len(pieces) == 1:
        return pieces[0][ascending]
    starts = np.cumsum([0, *map(len, pieces)])
    picked = zip(pieces, split(ascending, ascending.searchsorted(starts)), starts, strict=False)
    return np.concatenate([piece[rows - start] for piece, rows, start in picked])


def remainder(whole: Amount, taken: Amount) -> Amount:
    """The difference, where what only rounding leaves behind is nothing."""
    rest = whole - taken
    rest *= rest > 1e-13 * whole
    return rest


def sum_by(cell: Ints, size: int, weight: Ints | None) -> Ints:
    """Total weight per cell, shaped (weightings, size). `weight` is (rows, weightings); None weighs each row 1."""
    if weight is None and cell.itemsize == 1 and size <= 16 and len(cell) > 10_000:  # a pass for each is faster
        others = [np.count_nonzero(cell == code) for code in range(1, size)]
        return np.array([[len(cell) - sum(others), *others]])
    step = max(_BLOCK, 16 * size)
    if weight is None:
        counts = np.bincount(cell[:step], minlength=size)
        for start in range(step, len(cell), step):
            counts += np.bincount(cell[start : start + step], minlength=size)
        return counts[None]
    totals = np.zeros((size, weight.shape[1]), np.int64)
    for start in range(0, len(cell), step):
        order, edges = grouped(cell[start : start + step], size)
        filled = np.flatnonzero(edges[1:] > edges[:-1])
        totals[filled] += _run_sums(weight[start : start + step].take(order, axis=0), edges[filled])
    return np.ascontiguousarray(totals.T)


def _run_sums(weight: Ints, starts: Ints) -> Ints:
    """The totals of the rows from each start to the next. Starts ascend strictly, from 0."""
    if weight.dtype == np.uint8 and weight.shape[1] % 8 == 0:
        # Half-sample weights are 0 or 2, so eight add up side by side in one word, for 127 rows without a carry.
        cuts = np.union1d(starts, np.arange(0, len(weight), 127))
        weight = np.add.reduceat(weight.view(np.uint64), cuts).view(np.uint8)
        if len(cuts) == len(starts):
            return weight
        starts = cuts.searchsorted(starts)
    sums: Ints = np.add.reduceat(weight, starts, dtype=np.int64)
    return sums
