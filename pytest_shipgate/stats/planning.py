"""How many labels a target needs."""

from __future__ import annotations

import math
from bisect import bisect_left
from functools import lru_cache

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.bounds import STRICT, Rule, log_evidence, log_factors, wilson_lower, z_score

_Z_POWER = 0.842  # an 80% chance


@lru_cache(maxsize=256)
def error_free_run(rule: Rule) -> int:
    """The fewest predictions that clear the target when all are right, whatever `min_support` asks."""
    return 1 + bisect_left(range(1, 1 << 50), True, key=lambda n: bool(rule.clears(n, n)))


def error_free_positives(rule: Rule, folds: int) -> int:
    """The positives that a perfect model needs to pass out of fold, when they are spread evenly."""
    return max(rule.min_support, -(-error_free_run(rule) * folds // (folds - 1)))


def predictions_needed(p: Floats, rule: Rule, folds: int) -> Floats:
    """Predictions at true precision `p`, over the target, that clear it out of fold four times in five."""
    t, noise = rule.goal.t, _Z_POWER * np.sqrt(p * (1 - p))
    if rule.bound != STRICT:
        root = (z_score(rule.confidence) * math.sqrt(t * (1 - t)) + noise) / (p - t)
    else:
        # The first single bet to win: n * drift - sqrt(n) * spread >= bar is a quadratic in sqrt(n).
        root = np.full(len(p), np.inf)
        for stake, hit, error in log_factors(t):
            drift = np.maximum(p * hit + (1 - p) * error, 1e-30)
            spread, bar = noise * (hit - error), -math.log(1 - rule.confidence) - stake
            root = np.minimum(root, (spread + np.sqrt(spread**2 + 4 * drift * bar)) / (2 * drift))
    support = rule.min_support + 2 * math.sqrt(rule.min_support / (folds - 1))  # with room for uneven folds
    needed: Floats = np.maximum(support, folds / (folds - 1) * root**2)
    return needed


def best_evidence(tp: Ints, fired: Ints, rule: Rule) -> tuple[int, float]:
    """Which of these counts clears the highest target, and that target (under `strict`, to 0.001)."""
    if rule.bound != STRICT:
        bounds = wilson_lower(tp, fired, z_score(rule.confidence))
        return int(bounds.argmax()), float(bounds.max())

    def fails(thousandths: int) -> bool:
        return not rule.at(thousandths / 1000).clears(tp, fired).any()

    target = bisect_left(range(1, 1000), True, key=fails) / 1000
    return int(log_evidence(tp, fired - tp, max(target, 0.001)).argmax()), target
