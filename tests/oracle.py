"""The method, row by row and without NumPy. It shares no code with the product."""

import math
from statistics import NormalDist

from scipy.special import betainc


def wilson(tp, fired, confidence=0.95, side=-1):
    if not fired:
        return 0.0
    z, p = round(NormalDist().inv_cdf(confidence), 3), tp / fired
    spread = z * math.sqrt(p * (1 - p) / fired + z * z / (4 * fired * fired))
    return (p + z * z / (2 * fired) + side * spread) / (1 + z * z / fired)


def evidence(tp, fp, t):
    bets = zip((0.1, 0.4, 0.7, 0.9), (0.4, 0.3, 0.2, 0.1), strict=True)
    logs = [math.log(w) + tp * math.log((1 - rho * (1 - t)) / t) + fp * math.log(rho) for rho, w in bets]
    return sum(math.exp(min(term, 500)) for term in logs)


def p_value(right, rows, t):
    return betainc(right, rows - right + 1, t) if right > t * rows else 1.0


def is_anchor(right, rows, positives, t, confidence):
    alpha = 1 - confidence
    runs = max(1, positives * math.log(t) / math.log(alpha))
    return p_value(right, rows, t) * (1 - 0.4 * math.log(alpha) * math.log(runs) ** 1.5) <= alpha


def anchored(ascending, anchors, qualifies):
    """The lowest anchor, and from there each lower score that qualifies, until one does not."""
    found = next((score for score in ascending if anchors(score)), None)
    while found is not None and (place := ascending.index(found)) and qualifies(ascending[place - 1]):
        found = ascending[place - 1]
    return found


def operating_point(rows, precision, support, floor=-math.inf, strict=False, confidence=0.95, trim=False, ships=False):
    """`rows` are (score, truth, fold). The threshold that `ships` is anchored."""

    def fired(threshold):
        return [row for row in rows if row[0] >= threshold]

    def qualifies(threshold):
        n, tp = len(fired(threshold)), sum(row[1] for row in fired(threshold))
        if strict:
            return n >= support and evidence(tp, n - tp, precision) >= 1 / (1 - confidence)
        return n >= support and wilson(tp, n, confidence) >= precision

    def anchors(threshold):
        n, tp = len(fired(threshold)), sum(row[1] for row in fired(threshold))
        return n >= support and is_anchor(tp, n, sum(row[1] for row in rows), precision, confidence)

    scores = sorted({row[0] for row in rows if row[0] > floor})
    if ships and not strict:
        chosen = anchored(scores, anchors, qualifies)
    else:
        chosen = next((score for score in scores if qualifies(score)), None)
    if chosen is None or not trim:
        return chosen
    lowest_positive = min(row[0] for row in fired(chosen) if row[1])
    return max(score for score in scores if score <= lowest_positive and len(fired(score)) >= support)


def calibrate(rows, precision, min_support, folds=None, **options):
    folds = folds or sorted({row[2] for row in rows})
    support = max(1, math.ceil(min_support * (len(folds) - 1) / len(folds)))
    thresholds = [
        operating_point([row for row in rows if row[2] != fold], precision, support, **options) for fold in folds
    ]
    by_fold = dict(zip(folds, thresholds, strict=True))
    fired = [row for row in rows if by_fold[row[2]] is not None and row[0] >= by_fold[row[2]]]
    found = [threshold for threshold in thresholds if threshold is not None]
    return {
        "threshold": operating_point(rows, precision, min_support, ships=True, **options),
        "fold_thresholds": thresholds,
        "held_out_tp": sum(row[1] for row in fired),
        "held_out_fp": sum(not row[1] for row in fired),
        "swing_positives": sum(row[1] and min(found) <= row[0] < max(found) for row in rows) if found else 0,
    }


MASK = (1 << 64) - 1


def fnv1a(text):
    state = 0xCBF29CE484222325
    for byte in text.encode():
        state = ((state ^ byte) * 0x100000001B3) & MASK
    return state


def splitmix64(state):
    state = (state + 0x9E3779B97F4A7C15) & MASK
    state = ((state ^ (state >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    state = ((state ^ (state >> 27)) * 0x94D049BB133111EB) & MASK
    return state ^ (state >> 31)


def fold_of(key, folds):
    return splitmix64(fnv1a(key) ^ 0x73672D666F6C6473) % folds


def replicate_bits(key):
    return splitmix64(fnv1a(key) ^ 0x73672D68616C6673)
