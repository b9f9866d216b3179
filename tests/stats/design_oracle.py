"""The bound for every goal, with groups and weights, recounted from the rows. It shares no code with the product."""

import math
from collections import Counter, namedtuple
from statistics import NormalDist

from scipy.special import betainc
from scipy.stats import chi2_contingency

from tests.oracle import anchored, evidence, is_anchor

Row = namedtuple("Row", "score truth fold group weight")
CELLS = {"tp": (True, True), "fp": (False, True), "fn": (True, False), "tn": (False, False)}
SIDES = {"precision": ("tp", "fp"), "recall": ("tp", "fn"), "fpr": ("tn", "fp")}


def with_prevalence(rows, prevalence):
    totals = [sum(row.weight for row in rows if row.truth == truth) for truth in (False, True)]
    if prevalence is None or not all(totals):
        return rows
    factor = [share * sum(totals) / total for share, total in zip((1 - prevalence, prevalence), totals, strict=True)]
    return [row._replace(weight=row.weight * factor[row.truth]) for row in rows]


def weights_in(rows, outcome, fires):
    weights = Counter()
    for row in rows:
        if (row.truth, fires(row)) == CELLS[outcome]:
            weights[row.group] += row.weight
    return weights


def sides(rows, rate, fires):
    return [weights_in(rows, outcome, fires) for outcome in SIDES[rate]]


def counts(rows, fires):
    return {outcome: sum((row.truth, fires(row)) == cell for row in rows) for outcome, cell in CELLS.items()}


def rates(rows, fires):
    tp, fp, fn, tn = (weights_in(rows, outcome, fires).total() for outcome in CELLS)
    shares = {"precision": (tp, fp), "recall": (tp, fn), "fpr": (fp, tn)}
    return {rate: part / (part + rest) if part + rest else None for rate, (part, rest) in shares.items()}


def at(threshold):
    return lambda row: row.score >= threshold


def held_out(thresholds):
    return lambda row: thresholds[row.fold] is not None and row.score >= thresholds[row.fold]


def typical(weights):
    return sum(weight**2 for weight in weights.values()) / (sum(weights.values()) or 1)


def beats_chance(rows, fires, confidence):
    """The G-test with Yates's correction, in which each label is worth Kish's number of rows."""
    table = []
    for truth, outcome in ((True, "tp"), (False, "fp")):
        by_group = weights_in(rows, outcome, lambda _: True)
        worth = by_group.total() / typical(by_group)
        share = weights_in(rows, outcome, fires).total() / by_group.total()
        fired = share * worth + (-0.5 if truth else 0.5)
        table.append([fired, worth - fired])
    if table[0][0] / sum(table[0]) <= table[1][0] / sum(table[1]):
        return False
    statistic = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    return statistic >= round(NormalDist().inv_cdf(1 - (1 - confidence) / 10), 3) ** 2


def effective_rows(right, wrong, heaviest, t):
    margins = [(1 - t) * right[group] - t * wrong[group] for group in right | wrong]
    if (margin := sum(margins)) <= 1e-12 * right.total():
        return 0
    lacking = margin * (t * heaviest - (1 - t) * min(heaviest, typical(right)))
    variance = max(sum(each**2 for each in margins) + lacking, margin * t * heaviest)
    return (right.total() + wrong.total()) ** 2 * t * (1 - t) / variance


def shows(right, wrong, heaviest, t, test, confidence):
    if not (rows := effective_rows(right, wrong, heaviest, t)):
        return False
    hits = rows * right.total() / (right.total() + wrong.total())
    if test == "wilson":
        return hits - t * rows >= round(NormalDist().inv_cdf(confidence), 3) * math.sqrt(rows * t * (1 - t))
    if test == "strict":
        return evidence(hits, rows - hits, t) >= 1 / (1 - confidence)
    return betainc(hits, rows - hits + 1, t) <= 1 - confidence


def refutes(right, wrong, t, test, confidence):
    return shows(wrong, right, max(right.values(), default=typical(wrong)), 1 - t, test, confidence)


class Sample:
    """Some rows, under one goal."""

    def __init__(self, rows, rate, t, sampled_by=None):
        self.rows, self.rate, self.t, self.sampled_by = rows, rate, t, sampled_by
        scores = sorted({row.score for row in rows})
        thresholds = [*scores[1:], math.inf] if rate == "recall" else scores[::-1]
        self.levels, before = [], Counter()  # in the order that adds errors: the groups that err, and the harm
        for right, wrong in (sides(rows, rate, at(threshold)) for threshold in thresholds):
            harms = (max(b - right[group] * (1 - t) / t, b - before[group]) for group, b in wrong.items())
            self.levels.append((len(wrong), max(harms, default=0)))
            before = wrong

    def heaviest(self, threshold):
        right, wrong = sides(self.rows, self.rate, at(threshold))
        near = sum(groups <= len(wrong) + 5 for groups, _ in self.levels)
        fifth = sum(groups < 5 for groups, _ in self.levels) + 1
        found = [harm for _, harm in self.levels[: max(near, fifth)]]
        if fifth > len(self.levels):
            found.append(typical(right))
        return max([*found, *(row.weight for row in self.could_err(threshold))])

    def could_err(self, threshold):
        recall = self.rate == "recall"
        if self.sampled_by == "score":
            return [row for row in self.rows if row.score == threshold or (row.score < threshold) == recall]
        kinds = {(row.truth, row.weight) for row in self.rows}
        if self.sampled_by == "label" or len(kinds) == len({truth for truth, _ in kinds}):
            return [row for row in self.rows if row.truth == recall]
        return self.rows

    def shows(self, threshold, test, confidence):
        right, wrong = sides(self.rows, self.rate, at(threshold))
        hopeful = (1 - self.t) * right.total() > self.t * wrong.total()
        return hopeful and shows(right, wrong, self.heaviest(threshold), self.t, test, confidence)

    def anchors(self, threshold, confidence):
        right, wrong = sides(self.rows, self.rate, at(threshold))
        if not (rows := effective_rows(right, wrong, self.heaviest(threshold), self.t)):
            return False
        hits = rows * right.total() / (right.total() + wrong.total())
        recall = right.total() / sum(row.weight for row in self.rows if row.truth)
        return is_anchor(hits, rows, hits / recall, self.t, confidence)

    def operating_point(self, min_support, floor, test, confidence, trim, ships=False):
        recall = self.rate == "recall"
        scores = sorted({row.score for row in self.rows if row.score > floor and (row.truth or not recall)})
        scores = [score for score in scores if support(self.rows, at(score)) >= min_support]
        found = next((s for s in (scores[::-1] if recall else scores) if self.shows(s, test, confidence)), None)
        if ships and test == "wilson":
            found = anchored(scores, lambda s: self.anchors(s, confidence), lambda s: self.shows(s, test, confidence))
        if found is None or not trim:
            return found
        return min([scores[-1], *(row.score for row in self.rows if row.truth and row.score >= found)])


def support(rows, fires):
    return len({(row.group, row.score, row.truth) for row in rows if fires(row)})


def calibrate(rows, folds, rate, t, min_support, floor, test, confidence, trim=False, sampled_by=None):
    def point(some, support):
        return Sample(some, rate, t, sampled_by).operating_point(support, floor, test, confidence, trim, some is rows)

    scaled = max(1, math.ceil(min_support * (folds - 1) / folds))
    thresholds = [point([row for row in rows if row.fold != fold], scaled) for fold in range(folds)]
    found, positives = [each for each in thresholds if each is not None], [row for row in rows if row.truth]
    swing = sum(row.weight for row in positives if found and min(found) <= row.score < max(found))
    refuting = "wilson" if rate == "precision" else "exact"
    return {
        "threshold": point(rows, min_support),
        "fold_thresholds": thresholds,
        "recall_swing": swing / (sum(row.weight for row in positives) or 1) if found else None,
        "refuted": refutes(*sides(rows, rate, held_out(thresholds)), t, refuting, confidence),
    }


def ranking_score(rows, rate, level, floor, typical_negative):
    positives, negatives = ([row for row in rows if row.truth == truth] for truth in (True, False))
    all_positive, all_negative = (sum(row.weight for row in some) for some in (positives, negatives))

    def fired(some, threshold):
        return sum(row.weight for row in some if row.score >= threshold)

    if not positives:
        return 0
    if rate == "recall":
        low, high, area, reached = max(level - 0.2, 0), min(level + 0.1, 1), 0, 0
        for score in sorted({row.score for row in positives if row.score > floor}, reverse=True):
            recall = fired(positives, score) / all_positive
            area += max(min(recall, high) - max(reached, low), 0) * fired(positives, score) / fired(rows, score)
            reached = recall
        return area / (high - low)
    allowed = all_positive * (1 - level) / level if rate == "precision" else level * all_negative
    c = min(all_negative, max(4 * allowed, 20 * typical_negative)) / 2 or 1
    errors = [(row.weight, fired(negatives, row.score)) for row in positives if row.score > floor]
    return sum(weight * max(0, 1 - f / (10 * c)) / (1 + f / c) for weight, f in errors) / all_positive
