"""The fixed hashes behind folds and half samples.

A key's UTF-8 text is hashed by 64-bit FNV-1a, XORed with a salt, and put through one step of SplitMix64. Its fold is
that number modulo the count of folds. With another salt, its 64 bits say which half samples hold it.

Stored baselines depend on every constant and step here. None of them may ever change.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pytest_shipgate.stats.arrays import Hashes, Ints
from pytest_shipgate.stats.curve import Rows

_FNV_OFFSET = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_FOLD_SALT = np.uint64(int.from_bytes(b"sg-folds", "big"))
_REPLICATE_SALT = np.uint64(int.from_bytes(b"sg-halfs", "big"))
_BLOCK = 1 << 14  # keys hashed together, so that they stay in the cache


def hash_texts(data: NDArray[np.uint8], lengths: Ints) -> Hashes:
    """Hash byte strings that are laid end to end, by 64-bit FNV-1a."""
    hashes = np.full(len(lengths), _FNV_OFFSET)
    starts = lengths.cumsum(dtype=np.int64) - lengths
    for length in np.flatnonzero(np.bincount(lengths)[1:]) + 1:
        windows = sliding_window_view(data, int(length))
        keys = np.flatnonzero(lengths == length)
        for start in range(0, len(keys), _BLOCK):
            block = keys[start : start + _BLOCK]
            state = hashes[block]
            for byte in windows[starts[block]].T:
                state ^= byte
                state *= _FNV_PRIME
            hashes[block] = state
    return hashes


def hash_positions(size: int) -> Hashes:
    """Hash "0", "1", "2" and so on as `hash_texts` does. The text of n is that of n // 10 and one more digit."""
    digits = np.arange(ord("0"), ord("9") + 1, dtype=np.uint64)
    hashes = (_FNV_OFFSET ^ digits) * _FNV_PRIME
    while len(hashes) < size:
        longer = (hashes[len(hashes) // 10 : size // 10 + 1, None] ^ digits) * _FNV_PRIME
        hashes = np.concatenate([hashes, longer.ravel()])
    return hashes[:size]


def splitmix64(state: Hashes) -> Hashes:
    """Mix each number by one step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    mixed = state + np.uint64(0x9E3779B97F4A7C15)
    for start in range(0, len(mixed), _BLOCK):
        block = mixed[start : start + _BLOCK]
        block ^= block >> np.uint64(30)
        block *= np.uint64(0xBF58476D1CE4E5B9)
        block ^= block >> np.uint64(27)
        block *= np.uint64(0x94D049BB133111EB)
        block ^= block >> np.uint64(31)
    return mixed


def fold_of(keys: Hashes, folds: int) -> Ints:
    """Return the fold of each key.

    >>> fold_of(hash_positions(6), 5).tolist()
    [1, 4, 0, 1, 1, 4]
    """
    return (splitmix64(keys ^ _FOLD_SALT) % np.uint64(folds)).astype(np.int64)


def replicate_bits(keys: Hashes) -> Hashes:
    """Return 64 bits for each key. Bit b, from the least significant, says whether it is in half sample b."""
    return splitmix64(keys ^ _REPLICATE_SALT)


def identities(rows: Rows, group: Ints) -> Hashes:
    """Return a hash that is equal for rows with the same group, score and label."""
    score_hash = splitmix64((rows.score + 0.0).view(np.uint64))
    return splitmix64(score_hash ^ (2 * group.astype(np.int64) + rows.truth).astype(np.uint64))
