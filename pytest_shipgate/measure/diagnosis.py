"""Why a class cannot show its goal, and which rows it gets wrong.

A failure of `reach` or `folds` has one cause:

    no_positives, no_scores   the class has none
    reversed                  the area under the ROC curve is below 0.4, and three standard errors below 0.5; this
                              needs a score for every positive, which `argmax`, a cascade or a top-k file seldom leaves
    swapped                   the top rows of another failing column hold at least 40% of the class's positives,
                              which is twice what its own column finds and far beyond chance
    drift                     errors grow with time, and the latest quarter has no threshold, though all rows or the
                              first quarter have one
    labels                    `stats/planning.py` finds a number of labels that would show the goal
    model                     it finds none
"""

from __future__ import annotations

import math

import numpy as np

from pytest_shipgate.checks.calibration import is_at_chance
from pytest_shipgate.config.settings import Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.measurements import Advice, Diagnosis, FalsePositives, Measurement
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.arrays import sum_by
from pytest_shipgate.stats.bounds import EXACT, STRICT
from pytest_shipgate.stats.counts import count_at
from pytest_shipgate.stats.curve import Rows
from pytest_shipgate.stats.goals import Goal
from pytest_shipgate.stats.planning import best_point, labels_to_show, more_labels
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Search
from pytest_shipgate.text import natural_key
from pytest_shipgate.threshold import Threshold, flipped

_LISTED = 5
_WEAK = ("model", "reversed")
_LEAST_FOUND = 0.4  # the share of a class's positives that another column must put on top to be taken for its own


def lacks_negatives(scores: ClassScores, target: Target, data: Dataset) -> bool:
    """Say whether a class has no negatives to be tested on.

    A class whose judged detections are all right, beside other classes, shows its precision. It shows nothing else.
    """
    only_precision = all(rate.counts_hits for rate in target.rates) and target.prevalence is None
    if "correct" in data.roles and only_precision:
        return scores.positive_count == scores.population.rows
    return not scores.negative_count


def diagnose(
    name: str, target: Target, decided: Measurement, search: Search, data: Dataset
) -> tuple[Diagnosis | None, FalsePositives | None]:
    """Find the cause, and the false positives, of a class that lacks a useful threshold, or any in a fold."""
    scores, calibration = search.scores, decided.calibration
    has_thresholds = calibration.reached and (target.rule.bound == STRICT or None not in calibration.fold_thresholds)
    at_chance = calibration.reached and is_at_chance(target, calibration.all_rows)
    if has_thresholds and not at_chance:
        return None, None
    if not scores.positive_count:
        return Diagnosis("no_positives", absent=name not in data.classes), None
    if lacks_negatives(scores, target, data):
        return Diagnosis("labels", no_negatives=True), None
    if not data.hard_labels and not len(scores.top(1)) and not len(scores.rows_over(-math.inf)):
        return Diagnosis("no_scores"), None
    diagnosis = Diagnosis("model")
    if not has_thresholds:
        diagnosis = _diagnose_locked(decided) if decided.verified else _diagnose_search(search, target)
    if not calibration.reached and scores.population.time is not None:
        diagnosis = _with_drift(diagnosis, target, decided, search, data.lower_is_better)
    diagnosis = diagnosis._replace(at_chance=at_chance)
    threshold = top_threshold(scores)
    errors = None if threshold is None else false_positives(scores, threshold, data)
    if not data.hard_labels and (backwards := _auc_if_backwards(scores, errors)) is not None:
        diagnosis = diagnosis._replace(cause="reversed", more=None, auc=backwards)
    if decided.verified and calibration.threshold is not None:
        errors = false_positives(scores, calibration.threshold, data)
    return diagnosis, errors


def _diagnose_locked(decided: Measurement) -> Diagnosis:
    """More labels help a locked threshold only if they would show every goal that it lacks."""
    needs = [found.more for found in decided.verified if not found.shown]
    if None in needs:
        return Diagnosis("model")
    return Diagnosis("labels", max(filter(None, needs), default=None))


def _diagnose_search(search: Search, target: Target) -> Diagnosis:
    best = best_point(search, target.rule)
    more = best and more_labels(search, target.rule, max(0.1, target.min_recall or 0))
    return Diagnosis("model" if more is None else "labels", more, best, tuple(search.scores.positives_by_fold.tolist()))


def _with_drift(
    diagnosis: Diagnosis, target: Target, decided: Measurement, search: Search, lower_is_better: bool
) -> Diagnosis:
    """Give the cause `drift` to a class whose earlier rows carry a threshold, and whose latest rows do not."""
    latest, threshold = search.latest, decided.calibration.threshold
    if threshold is not None:
        lost = (found.goal for found in decided.verified if _is_lost(found.goal, threshold, target.confidence, search))
        if (goal := next(lost, None)) is None:
            return diagnosis
        more = labels_to_show(latest, goal, threshold, target.confidence) if len(latest.scores.own) else None
        return diagnosis._replace(cause="drift", more=more)
    if not decided.calibration.drifting or _steady_threshold(latest, target) is not None:
        return diagnosis
    more = None
    if latest.scores.positive_count and latest.scores.negative_count:
        more = more_labels(latest, target.rule, max(0.1, target.min_recall or 0))
    threshold = _steady_threshold(search, target)
    if threshold is None and latest.scores.positive_count and more is None:  # so steep that all rows give none either
        threshold = _steady_threshold(Search(search.scores.in_quarter(0)), target)
    if threshold is None:
        return diagnosis
    score, neighbour = (flipped(each, lower_is_better) for each in (threshold, search.scores.next_below(threshold)))
    return diagnosis._replace(cause="drift", more=more, outdated_threshold=Threshold(score, neighbour, lower_is_better))


def _steady_threshold(search: Search, target: Target) -> float | None:
    """Return the threshold to ship, were nothing to change with time."""
    threshold = float(search.steady_thresholds(target.rule, [target.goal.level])[0, 0, -1])
    return None if math.isnan(threshold) else threshold


def _is_lost(goal: Goal, threshold: float, confidence: float, search: Search) -> bool:
    """Say whether a locked threshold fails a goal because of its latest rows."""
    verdict = search.verify(goal, threshold, confidence)
    if verdict.shown or verdict.drifted or not search.is_drifting(goal)[0]:
        return verdict.drifted
    earliest = Search(search.scores.in_quarter(0))
    was_shown = len(earliest.scores.own) > 0 and earliest.verify(goal, threshold, confidence).shown
    return was_shown and count_at(search.latest.scores, threshold).refutes(goal, confidence, EXACT)


def sampling_is_unknown(scores: ClassScores) -> bool:
    """Say whether rows of one label weigh unequally, for no stated reason."""
    weights = scores.population.weights
    if weights is None or scores.population.sampled_by is not None:
        return False
    negatives = np.delete(weights, np.append(scores.positives, scores.hidden))
    return any(len(some) and some.min() < some.max() for some in (weights[scores.positives], negatives))


def top_threshold(scores: ClassScores) -> float | None:
    """Return the threshold that fires on as many rows as there are positives. A perfect model has no error there."""
    curve = scores.top(max(len(scores.positives), 1))
    while curve.rows.total < scores.positive_count and not scores.exhausted:  # counted rows differ in size
        curve = scores.top(2 * len(curve.rows))
    if not len(curve):
        return None
    step = int((curve.tp + curve.fp).searchsorted(scores.positive_count))
    return float(curve.thresholds[min(step, len(curve) - 1)])


def _auc_if_backwards(scores: ClassScores, errors: FalsePositives | None) -> float | None:
    """Return the area under the ROC curve, if the scores rank backwards beyond chance."""
    positives, negatives = scores.positive_count, scores.negative_count
    # Sorting all rows is slow, so it waits until the top ones are no better than a guess.
    if errors is None or errors.hits * negatives >= errors.total * positives:
        return None
    if not np.isfinite(scores.positive_rows().score).all():  # unscored positives rank last, which is no reversal
        return None
    area, noise = scores.auc(), math.sqrt((positives + negatives + 1) / (12 * positives * negatives))
    return area if area is not None and area < min(0.4, 0.5 - 3 * noise) else None


def false_positives(scores: ClassScores, threshold: float, data: Dataset) -> FalsePositives | None:
    """Describe the negatives that fire at a threshold: their true classes, and the most confident of them."""
    fired = scores.fired(threshold)
    wrong = fired[~fired.truth]
    if not len(wrong):
        return None
    by_class = [] if data.negative_is_stand_in else _true_classes(wrong, data)
    top = _most_confident(wrong, data)
    places = list(map(data.samples.place, top.sample.tolist()))
    return FalsePositives(threshold, wrong.total, fired.total - wrong.total, by_class, _described(top, data), places)


def _true_classes(rows: Rows, data: Dataset) -> list[tuple[str, int]]:
    """Count the rows of the ten commonest true classes."""
    row, codes = data.truth.classes_of(rows.sample)
    totals = sum_by(codes, 0, None if rows.count is None else rows.count[row])
    by_class = [(data.truth.names[code], int(totals[code])) for code in np.flatnonzero(totals).tolist()]
    return sorted(by_class, key=lambda pair: (-pair[1], natural_key(pair[0])))[:10]


def _most_confident(rows: Rows, data: Dataset) -> Rows:
    """Keep the highest rows. Ties go by id, so the order of the file does not show."""
    rows = rows[rows.score >= np.sort(rows.score)[-_LISTED:][0]]
    by_name = data.samples.by_name(rows.sample)
    return rows[by_name[(-rows.score[by_name]).argsort(kind="stable")[:_LISTED]]]


def _described(rows: Rows, data: Dataset) -> list[tuple[str, float, str]]:
    """List rows by name, score and true class."""
    labels: list[list[str]] = [[] for _ in rows.sample]
    for row, code in zip(*data.truth.classes_of(rows.sample), strict=True):
        labels[row].append(data.truth.names[code])
    true = [", ".join(sorted(some)[:_LISTED]) + (" and others" if len(some) > _LISTED else "") for some in labels]
    return list(zip(data.samples.names(rows.sample), rows.score.tolist(), true, strict=True))


def mark_swapped_columns(results: list[ClassResult], rows: int) -> list[ClassResult]:
    """Give the cause `swapped` to the classes that fail because their scores stand in another class's column."""
    weak = {each.name: each for each in results if (found := each.advice.diagnosis) and found.cause in _WEAK}
    fitting: dict[str, str] = {}
    for column in weak.values():
        if (errors := column.measured.false_positives) and errors.by_class:
            name, on_top = errors.by_class[0]
            if name in weak and _fits(on_top, errors.total + errors.hits, weak[name], rows):
                fitting[name] = column.name
    marked = []
    for result in results:
        if result.name in fitting and (diagnosis := result.advice.diagnosis):
            diagnosis = diagnosis._replace(cause="swapped", fitting_column=fitting[result.name])
            advice = Advice(diagnosis, sampling_unknown=result.advice.sampling_unknown)
            result = result.with_measured(advice=advice)
        marked.append(result)
    return marked


def _fits(found: int, top_rows: int, owner: ClassResult, rows: int) -> bool:
    """Say whether `found` of a column's top rows, all the owner's, is far more than chance or its own column gives."""
    own = owner.measured.false_positives
    own_share = own.hits / (own.hits + own.total) if own else 0.0
    chance = top_rows * owner.positives / rows
    share = found / min(top_rows, owner.positives)
    return found > chance + 3 * math.sqrt(chance) and share >= max(_LEAST_FOUND, 2 * own_share)
