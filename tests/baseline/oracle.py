"""The regression check as the manual states it, row by row. A figure is a list: all rows, then the 64 half samples."""

import math
from itertools import pairwise

import numpy as np
from scipy import stats

FIGURES = ("near", "below", "ranking")


def roc_corners(rows, floor):
    """The curve's false-positive rates and recalls, from firing nothing to firing every row over the floor."""
    totals = [sum(row.weight for row in rows if row.truth == truth) or 1 for truth in (False, True)]
    corners = [(0.0, 0.0)]
    for score in sorted({row.score for row in rows if row.score > floor}, reverse=True):
        fired = [row for row in rows if row.score >= score]
        corners.append(tuple(sum(row.weight for row in fired if row.truth == t) / totals[t] for t in (False, True)))
    return corners


def mean_recall(rows, low, high, floor=-math.inf):
    corners = roc_corners(rows, floor)
    corners.append((max(high, 1) + 1, corners[-1][1]))
    area = 0.0
    for (x0, y0), (x1, y1) in pairwise(corners):
        left, right = max(x0, low), min(x1, high)
        if left < right:
            area += (right - left) * np.interp([left, right], [x0, x1], [y0, y1]).mean()
    return area / (high - low)


def spans(rate, error):
    return {"near": (max(0, rate - 2 * error), rate + 3 * error), "below": (rate, 8 * (rate + 3 * error))}


def figures(entry, mark=False):
    """The figures of a class in a baseline file, or those of its mark."""
    fields, halves = entry, entry["replicates"]
    if mark and "mark" in entry:
        fields, halves = entry["mark"], entry["mark_replicates"]
    return {key: np.array([value, *own]) for (key, value), own in zip(fields["tracked"].items(), halves, strict=True)}


def drop_and_noise(before, now):
    drop, *halves = before - now
    return drop, math.sqrt(np.mean((np.array(halves) - drop) ** 2))


def p_value(before, now, degrees=63):
    drop, noise = drop_and_noise(before, now)
    return stats.t.sf(drop / noise, degrees) if noise > 1e-12 else float(drop <= 1e-12)


def dropped(before, now, level, margin=0.01):
    loss, p = before["near"][0] - now["near"][0], {key: p_value(before[key], now[key]) for key in FIGURES}
    return min(p.values()) < level and (p["near"] < 0.05 or loss > 0.05) and loss > margin + 1e-12


def mean(classes):
    """The figures of a layer whose classes are equally large."""
    return {key: np.mean([own[key] for own in classes.values()], axis=0) for key in FIGURES}


def verdicts(last, marks, today):
    """The classes that dropped, and whether the layer did, in a gate of one layer at the default confidence."""
    classes, layer = set(), False
    for before, share in ((last, 1), (marks, 0.1)):
        classes |= {name for name in today if dropped(before[name], today[name], share * 0.01 / len(today))}
        layer = layer or dropped(mean(before), mean(today), share * 0.0025)
    return classes, layer
