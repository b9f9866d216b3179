"""How many labels a goal needs."""

from __future__ import annotations

import math
from bisect import bisect_left
from functools import lru_cache

import numpy as np

from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.bounds import (
    EXACT,
    STRICT,
    Bound,
    Rule,
    log_evidence,
    log_factors,
    wilson_of_counts,
    z_score,
)

_Z_POWER = 0.842  # an 80% chance


@lru_cache(maxsize=256)
def error_free_rows(bound: Bound, t: float, confidence: float) -> int:
    """The fewest independent rows that show `t` when all are right."""
    return 1 + bisect_left(range(1, 1 << 40), True, key=lambda n: bool(bound.shows(n, n, t, confidence)))


def error_free_run(rule: Rule) -> int:
    """The same for a rule, whatever `min_support` asks: predictions, or for recall positives, or for fpr negatives."""
    return error_free_rows(rule.bound, rule.goal.t, rule.confidence)


def out_of_fold(rows: int, folds: int) -> int:
    """The rows that it takes to have so many with any one fold left out, when they are spread evenly."""
    return -(-rows * folds // (folds - 1))


def error_free_positives(rule: Rule, folds: int) -> int:
    """The positives that a perfect model needs to pass out of fold, when they are spread evenly."""
    run = error_free_run(rule) if rule.goal.rate.right == "tp" else 0
    return max(rule.min_support, out_of_fold(run, folds))


def rows_needed(p: Floats, bound: Bound, t: float, confidence: float) -> Floats:
    """Independent rows at a true share `p`, over `t`, that show `t` four times in five."""
    noise = _Z_POWER * np.sqrt(p * (1 - p))
    if bound != STRICT:
        rows = ((z_score(confidence) * math.sqrt(t * (1 - t)) + noise) / (p - t)) ** 2
        if bound == EXACT:
            rows = np.maximum(rows + 1 / (p - t), error_free_rows(bound, t, confidence))
        return np.asarray(rows)
    # The first single bet to win: n * drift - sqrt(n) * spread >= bar is a quadratic in sqrt(n).
    root = np.full(len(p), np.inf)
    for stake, hit, error in log_factors(t):
        drift = np.maximum(p * hit + (1 - p) * error, 1e-30)
        spread, bar = noise * (hit - error), -math.log(1 - confidence) - stake
        root = np.minimum(root, (spread + np.sqrt(spread**2 + 4 * drift * bar)) / (2 * drift))
    return np.asarray(root**2)


def support_needed(min_support: int, folds: int) -> float:
    """With room for uneven folds."""
    return min_support + 2 * math.sqrt(min_support / (folds - 1))


def best_evidence(tp: Ints, fired: Ints, rule: Rule) -> tuple[int, float]:
    """Which of these counts clears the highest target, and that target (under `strict`, to 0.001)."""
    if rule.bound != STRICT:
        bounds = wilson_of_counts(tp, fired, z_score(rule.confidence))
        best = int(bounds.argmax())
        return best, float(bounds[best])

    def fails(thousandths: int) -> bool:
        return not rule.at(thousandths / 1000).clears(tp, fired).any()

    target = bisect_left(range(1, 1000), True, key=fails) / 1000
    return int(log_evidence(tp, fired - tp, max(target, 0.001)).argmax()), target
