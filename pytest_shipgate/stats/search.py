"""The search for a class's thresholds: with each fold left out, and on all rows.

One search serves every goal and design. It can try several levels of a goal, or all half samples, side by side, so
its arrays are shaped (levels, samples, sets). A set is the rows with one fold left out; the last leaves out none.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Ints, leave_each_out, remainder
from pytest_shipgate.stats.bounds import EXACT, Bound, Rule, refuting_bound
from pytest_shipgate.stats.counts import (
    OUTCOMES,
    Counts,
    GroupSums,
    count,
    count_at,
    fired_out_of_fold,
    spreads,
    weights_by_group,
    without_copies,
)
from pytest_shipgate.stats.curve import Curve, running_totals
from pytest_shipgate.stats.goals import Goal, Outcome, Rate
from pytest_shipgate.stats.groups import GroupEvidence, GroupSweep
from pytest_shipgate.stats.halves import REPLICATES, AllRows, HalfSamples
from pytest_shipgate.stats.periods import GROWING, Trend, stricter
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.sweep import ALL_ROWS, Evidence, Scan, Sweep

KEEP = 0.2  # the largest p-value at which a class that already ships stays in the policy
_MOST_CELLS = 1 << 22  # sets x rows that the half samples may take at a time
_SMALL_CLASS = 2000  # rows; under this, several levels cost little more than one


@dataclass(frozen=True, slots=True)
class Calibration:
    """A class's thresholds, and how its rows fare at them."""

    threshold: float | None  # the one to ship
    fold_thresholds: Sequence[float | None]  # each found with its fold left out; empty for a locked threshold
    held_out: Counts  # each fold at its own threshold
    all_rows: Counts | None = None  # at the threshold to ship
    recall_swing: float | None = None  # the share of positives from the lowest fold threshold up to the highest
    refuted: bool = False  # whether the held-out rows refute the goal
    reached: bool = False  # whether the threshold shows the goal; a locked one may not
    drifting: bool = False  # whether errors grow with time, so that the latest quarter must show the goal too
    fire_rate: float | None = None  # the share of all rows that it takes; only with a budget, and for a review tier

    @property
    def found_thresholds(self) -> list[float]:
        """The thresholds of the folds that have one."""
        return [threshold for threshold in self.fold_thresholds if threshold is not None]

    @property
    def swing(self) -> float | None:
        """How far apart the fold thresholds lie."""
        found = self.found_thresholds
        return min(max(found) - min(found), 1.7e308) if found else None  # JSON has no infinity


class Verdict(NamedTuple):
    """What all rows show of a goal at one threshold."""

    shown: bool
    supports: float  # the best level that is shown, as people quote it
    effective_rows: float  # how many independent rows the right and wrong ones are worth
    drifted: bool = False  # all rows show the goal, and the latest quarter does not


class Search:
    """Calibrates one class under as many rules as asked, and keeps the work that they share.

    >>> from pytest_shipgate.stats.goals import PRECISION
    >>> from pytest_shipgate.stats.scores import Population
    >>> score, positives = np.repeat([0.9, 0.2], 100), np.arange(110)
    >>> scores = ClassScores(score, positives, Population(fold=np.arange(200) % 2, folds=2))
    >>> found = Search(scores).calibrate(Rule(Goal(PRECISION, 0.9), min_support=20))
    >>> found.threshold, found.fold_thresholds, found.held_out
    (0.9, [0.9, 0.9], Counts(tp=100, fp=0, fn=10, tn=90))
    """

    def __init__(self, scores: ClassScores, samples: AllRows | None = None) -> None:
        self.scores, self._samples = scores, samples or AllRows(scores)
        self._scans: dict[Rate, Scan] = {}
        self._ceilings: dict[int, Floats] = {}
        self._trends: dict[Rate, Trend] = {}

    def is_drifting(self, goal: Goal) -> Bools:
        """Say, for each sample, whether the goal's errors grow with time. Without times they never do."""
        if (time := self.scores.population.time) is None:
            return np.zeros(self._samples.size, bool)
        trend = self._trends.setdefault(goal.rate, Trend(self.scores, goal.rate, time.period))
        return self._samples.z_scores(trend.z(goal.t)) > GROWING

    @cached_property
    def latest(self) -> Search:
        """The search on the latest quarter of the rows, which are taken as independent."""
        assert self.scores.population.time is not None
        scores = self.scores.in_quarter(self.scores.population.time.latest)
        return Search(scores, self._samples.of(scores))

    def _of_samples(self, samples: AllRows) -> Search:
        """Return the search on other samples of the same rows."""
        search = Search(self.scores, samples)
        search._trends = self._trends
        return search

    def calibrate(self, rule: Rule) -> Calibration:
        """Find the thresholds, and count the rows at them."""
        found, scores = next(self._calibrations(rule, [rule.goal.level])), self.scores
        if scores.plain:
            return found
        # Messages and checks also need to know how these counts lie in groups.
        held_out = count(scores, fired_out_of_fold(scores, found.fold_thresholds))
        all_rows = None if found.threshold is None else count_at(scores, found.threshold)
        return replace(found, held_out=held_out, all_rows=all_rows)

    def at_levels(self, rule: Rule, levels: Sequence[float]) -> Iterator[Calibration]:
        """Calibrate at each of some levels of the goal, in order. Stopping early saves the rest of the work."""
        step = 4 if len(self.scores.top(1).rows) < _SMALL_CLASS else 1
        for start in range(0, len(levels), step):
            yield from self._calibrations(rule, levels[start : start + step])

    def on_halves(self, rule: Rule, halves: HalfSamples, at_a_time: int = REPLICATES) -> Iterator[Calibration]:
        """Calibrate each half sample. A caller that may stop early saves work by taking fewer at a time."""
        self._scan(rule.goal.rate, np.full((1, 1, 1, 1), rule.goal.t))
        for part in self._parts(halves, most=at_a_time):
            yield from self._of_samples(part)._calibrations(rule, [rule.goal.level])

    def _parts(self, halves: HalfSamples, rows: int = 0, most: int = REPLICATES) -> Iterator[HalfSamples]:
        """Yield as many half samples at a time as fit in memory, up to `most`."""
        rows = max(1, rows, len(self.scores.top(1).rows), *(len(scan.sweep.rows) for scan in self._scans.values()))
        fitting = max(1, _MOST_CELLS // (rows * (self.scores.population.folds + 1)))
        return halves.in_parts(min(fitting, most))

    def _calibrations(self, rule: Rule, levels: Sequence[float]) -> Iterator[Calibration]:
        """Yield a calibration for each level, and within it for each sample."""
        thresholds = self.thresholds(rule, levels)
        outcomes = _Outcomes(self._samples, thresholds)
        for level, by_sample in enumerate(thresholds.tolist()):
            goal = rule.goal.at(levels[level])
            drifting = self.is_drifting(goal).tolist()
            for sample, found in enumerate(by_sample):
                *by_fold, threshold = [None if math.isnan(value) else value for value in found]
                held_out, all_rows, swing = outcomes.of(level, sample)
                refuted = self._refuted(goal, rule.confidence, held_out, by_fold, sample)
                reached = threshold is not None
                counts = all_rows if reached else None
                yield Calibration(threshold, by_fold, held_out, counts, swing, refuted, reached, drifting[sample])

    def thresholds(self, rule: Rule, levels: Sequence[float]) -> Floats:
        """Find the best threshold that qualifies, shaped (levels, samples, sets). It is NaN where none does.

        Where errors grow with time, the latest quarter needs a threshold too, and the stricter of the two ships.
        """
        found = self.steady_thresholds(rule, levels)
        drifting = np.array([self.is_drifting(rule.goal.at(level)) for level in levels]) & ~np.isnan(found[..., -1])
        if drifting.any():
            latest = self.latest.thresholds(rule, levels)[..., -1]
            found[..., -1] = stricter(rule.goal.rate, found[..., -1], latest, drifting)
        return found

    def steady_thresholds(self, rule: Rule, levels: Sequence[float]) -> Floats:
        """Find the thresholds as `thresholds` does, but as if nothing changed with time."""
        if not len(self.scores.own):
            return np.full((len(levels), self._samples.size, self.scores.population.folds + 1), np.nan)
        t = rule.goal.rate.quoted(np.array(levels, float)).reshape(-1, 1, 1, 1)
        scan, ceiling = self._scan(rule.goal.rate, t), self.ceilings(rule.min_support)

        def qualifies(evidence: Evidence) -> Bools:
            return evidence.shows(rule.bound, t, rule.confidence)

        def anchors(evidence: Evidence) -> Bools:
            return evidence.anchors(t, rule.confidence, scan.sweep.most_right[:, -1:, None])

        steps = scan.last(qualifies, t, ceiling)
        if rule.anchored:
            # A long stretch just under the goal qualifies somewhere by luck, so the threshold to ship starts from one
            # that is shown despite the search. The folds keep the plain rule: anchored, they would fail too often.
            anchor = scan.last(anchors, t, ceiling, ALL_ROWS)
            steps[..., ALL_ROWS] = scan.extend(anchor, qualifies, ceiling)
        return _thresholds_of(steps, rule, scan.sweep, ceiling)

    def kept_threshold(self, rule: Rule) -> float | None:
        """Find a threshold for a class that already ships, and cannot show its goal today.

        The goal need only be likely. For precision it starts at the strongest evidence, and goes down from there.
        Where errors grow with time, it must be likely in the latest quarter too.
        """
        found, drifting = self._likely_threshold(rule), self.is_drifting(rule.goal)
        if drifting.any():
            found = stricter(rule.goal.rate, found, self.latest._likely_threshold(rule), drifting)
        return None if np.isnan(found[0]) else float(found[0])

    def _likely_threshold(self, rule: Rule) -> Floats:
        if rule.goal.rate.monotone or not len(self.scores.own):
            found = self.steady_thresholds(rule._replace(confidence=1 - KEEP), [rule.goal.level])
        else:
            t = np.full((1, 1, 1, 1), rule.goal.t)
            scan, ceiling = self._scan(rule.goal.rate, t), self.ceilings(rule.min_support)
            steps = np.full((1, *ceiling.shape), scan.strongest(t, ceiling, KEEP))
            steps[..., ALL_ROWS] = scan.extend(steps[..., ALL_ROWS], lambda at: at.shows(EXACT, t, 1 - KEEP), ceiling)
            found = _thresholds_of(steps, rule, scan.sweep, ceiling)
        return found[0, :, -1]

    def _scan(self, rate: Rate, t: Floats) -> Scan:
        """Return a scan that goes so far down the scores that no threshold past it can be better than `t`."""
        scan = self._scans.get(rate) or self._deepen(rate, _rows_within_reach(self.scores, rate, float(t.min())))
        while not scan.is_deep_enough(t):
            rows = max(2 * len(scan.sweep.rows), _rows_within_reach(self.scores, rate, float(t.min())))
            scan = self._deepen(rate, rows)
        return scan

    def _deepen(self, rate: Rate, rows: int) -> Scan:
        """Sweep at least so many of the top rows, or for recall all positives."""
        scores = self.scores
        if rate.counts_misses:
            scores.top(len(scores.positives) + 100)  # one sort then serves the support and the counts
            curve, complete = Curve(scores.positive_rows()), True
        elif scores.plain:
            curve, complete = scores.top(rows), scores.exhausted
        else:
            curve = scores.top_past_floor(rows)
            complete = len(curve.rows) == len(scores.own)
        self._scans[rate] = Scan((Sweep if scores.plain else GroupSweep)(rate, curve, self._samples, complete))
        return self._scans[rate]

    def ceilings(self, min_support: int) -> Floats:
        """Return the highest score over the floor that has the support, shaped (samples, sets), or NaN."""
        if min_support in self._ceilings:
            return self._ceilings[min_support]
        scores, folds, depth = self.scores, self.scores.population.folds, 3 * min_support
        needed = np.array([max(1, math.ceil(min_support * (folds - 1) / folds))] * folds + [min_support])
        while True:
            top = scores.top(depth)
            steps = min(depth, len(top))
            rows = without_copies(top.rows[: top.edges[steps]], scores.population)
            edges = np.append(0, (-rows.score).searchsorted(-top.thresholds[:steps], side="right"))
            support = leave_each_out(running_totals(rows.fold, folds, edges, self._samples.times(rows)), axis=1)
            too_high = (support[..., 1:] < needed[:, None]).sum(axis=-1)
            if too_high.max() < steps or (scores.exhausted and steps == len(top)):
                self._ceilings[min_support] = np.append(top.thresholds[:steps], np.nan)[too_high]
                return self._ceilings[min_support]
            depth = 4 * int(top.edges[steps])

    def _refuted(
        self, goal: Goal, confidence: float, held_out: Counts, fold_thresholds: list[float | None], sample: int
    ) -> bool:
        """Say whether one sample's held-out rows refute the goal."""
        scores, rate = self.scores, goal.rate
        if (1 - goal.t) * held_out.weight(rate.right) >= goal.t * held_out.weight(rate.wrong):
            return False
        if scores.plain:
            return held_out.refutes(goal, confidence)
        weights = weights_by_group(scores, fired_out_of_fold(scores, fold_thresholds))
        spread = spreads(weights, rate, self._samples.group_times(sample), np.zeros(1, np.intp))[0]
        return spread.refutes(goal.t, confidence, refuting_bound(rate))

    def evidence_at(self, rate: Rate, thresholds: Floats) -> Evidence:
        """Return the evidence on all rows at thresholds that are given, whatever the floor and the support."""
        scores = self.scores
        if not scores.plain:
            return self._group_evidence(rate, thresholds)
        curve = scores.down_to(float(thresholds.min()))
        steps = curve.steps_fired(thresholds)
        tp, fp = np.append(0, curve.tp)[steps], np.append(0, curve.fp)[steps]
        rows = {"tp": tp, "fp": fp, "fn": scores.positive_count - tp, "tn": scores.negative_count - fp}
        return Evidence(rows[rate.right], rows[rate.wrong])

    def _group_evidence(self, rate: Rate, thresholds: Floats) -> GroupEvidence:
        return self._sweep_past(rate, thresholds).evidence_at(thresholds)

    def _sweep_past(self, rate: Rate, thresholds: Floats) -> GroupSweep:
        """Return a sweep of grouped rows that knows the evidence at these thresholds."""
        scan = self._scans.get(rate) or self._deepen(rate, len(self.scores.fired(float(thresholds.min()))) + 50)
        while True:
            sweep = scan.sweep
            assert isinstance(sweep, GroupSweep)
            if sweep.rows_passed(thresholds).max() <= sweep.known_rows:
                return sweep
            scan = self._deepen(rate, max(2 * len(sweep.rows), len(self.scores.fired(float(thresholds.min()))) + 50))

    def verify(self, goal: Goal, threshold: float, confidence: float, bound: Bound = EXACT) -> Verdict:
        """Test a goal at one threshold, whatever the floor and the support.

        Where errors grow with time, it is shown only if the latest quarter shows it too.
        """
        evidence = self.evidence_at(goal.rate, np.array([threshold]))
        shown, drifted = bool(evidence.shows(bound, goal.t, confidence)[0]), False
        if shown and self.is_drifting(goal)[0]:
            drifted = not (len(self.latest.scores.own) and self.latest.verify(goal, threshold, confidence, bound).shown)
        supported = float(evidence.supported(bound, confidence)[0])
        rows = float(evidence.effective(goal.t)[1][0]) or evidence.rows_without_margin(supported)
        return Verdict(shown and not drifted, goal.rate.quoted(supported), rows, drifted)

    def locked_on_halves(self, rules: Sequence[Rule], threshold: float, halves: HalfSamples) -> Iterator[Calibration]:
        """Verify a locked threshold on each half sample: it needs each rule's support, and must show each goal."""
        supporting = without_copies(self.scores.fired(threshold), self.scores.population)
        for part in self._parts(halves, len(supporting)):
            shown = part.times(supporting).sum(axis=1) >= max(rule.min_support for rule in rules)
            for rule in rules:
                shown &= self._shown_in(part, rule, threshold)
                if (drifting := self._of_samples(part).is_drifting(rule.goal)).any():
                    shown &= ~drifting | self.latest._shown_in(part.of(self.latest.scores), rule, threshold)
            for each, reached in zip(_counts_in(part, threshold), shown.tolist(), strict=True):
                yield Calibration(threshold, [], each, each, reached=reached)

    def _shown_in(self, halves: HalfSamples, rule: Rule, threshold: float) -> Bools:
        """Say which half samples show a goal at a threshold. The heaviest plausible error is that of all rows."""
        rate, t, at = rule.goal.rate, rule.goal.t, np.array([threshold])
        if not len(self.scores.own):
            return np.zeros(halves.size, bool)
        if self.scores.plain:
            tallies = [each.rows(rate) for each in _counts_in(halves, threshold)]
            right, rows = Evidence(*np.transpose(tallies)).effective(t)
        else:
            heaviest = self._group_evidence(rate, at).heaviest(t)
            totals = Search(self.scores, halves)._sweep_past(rate, at).totals_at(at)
            right, rows = GroupSums(*totals[1:, :, 0]).effective(t, heaviest)
        return EXACT.shows(right, rows, t, rule.confidence)


def _counts_in(samples: AllRows, threshold: float) -> list[Counts]:
    """Count the rows of each sample at one threshold."""
    outcomes = _Outcomes(samples, np.full((1, samples.size, samples.scores.population.folds + 1), threshold))
    return [outcomes.of(0, sample)[1] for sample in range(samples.size)]


def _rows_within_reach(scores: ClassScores, rate: Rate, t: float) -> int:
    """Estimate how many top rows can fire before their errors rule out a share of `t`. A low guess costs only time."""
    positives = len(scores.positives)
    rows = positives + (1 - t) * len(scores.own) if rate.monotone else positives / t
    return int(rows + 5 * math.sqrt(rows)) + 30


def _thresholds_of(steps: Ints, rule: Rule, sweep: Sweep, ceiling: Floats) -> Floats:
    """Turn steps into thresholds, with NaN for -1."""
    found: Floats = np.append(sweep.thresholds, np.nan)[steps]
    return _trimmed(found, sweep, ceiling) if rule.trim and not rule.goal.rate.counts_misses else found


def _trimmed(thresholds: Floats, sweep: Sweep, ceiling: Floats) -> Floats:
    """Raise each threshold to the lowest positive of its set that it fires on, as far as the support allows."""
    rows = sweep.rows
    hits = np.flatnonzero(rows.truth)
    is_own = rows.fold[hits] != np.arange(thresholds.shape[-1])[:, None]
    if sweep.times is not None:
        is_own = is_own & (sweep.times[:, None, hits] > 0)
    # For each number of positives that fire, the lowest own score among them.
    lowest = np.full((*thresholds.shape[1:], len(hits) + 1), np.inf)
    lowest[..., 1:] = np.minimum.accumulate(np.where(is_own, rows.score[hits], np.inf), axis=-1)
    fired = hits.searchsorted(sweep.rows_passed(thresholds))
    raised = np.take_along_axis(lowest[None], fired[..., None], axis=-1)[..., 0]
    return np.where(np.isnan(thresholds), np.nan, np.minimum(raised, ceiling) + 0.0)


class _Outcomes:
    """The counts at thresholds that are shaped (levels, samples, sets)."""

    def __init__(self, samples: AllRows, thresholds: Floats) -> None:
        scores = samples.scores
        curve = scores.down_to(float(np.fmin.reduce(thresholds, axis=None, initial=np.inf)))
        edges, place = np.unique(np.append(0, curve.edges[curve.steps_fired(thresholds)]), return_inverse=True)
        self._folds, self._rows, self._edges = scores.population.folds, curve.rows[: edges[-1]], edges
        self._place, self._found = place[1:].reshape(thresholds.shape), ~np.isnan(thresholds[..., :-1])
        times = samples.times(self._rows)
        self._counts = self._totalled(times, samples.label_rows(False), samples.label_rows(True))
        self._weights = None
        if (weight := self._rows.weight) is not None:
            amounts = weight[None] if times is None else weight * times
            self._weights = self._totalled(amounts, samples.label_sums(False), samples.label_sums(True))

    def _totalled(
        self, amounts: Floats | Ints | None, negatives: Floats | Ints, positives: Floats | Ints
    ) -> list[list[list[float]]]:
        """Return, by level and sample: the four outcomes held out, the four on all rows, and the recall swing."""
        folds, place = self._folds, self._place
        running = running_totals(self._rows.truth * folds + self._rows.fold, 2 * folds, self._edges, amounts)
        running = running.reshape(-1, 2, folds, len(self._edges)).swapaxes(0, 1)
        sample = np.arange(running.shape[1])[:, None]
        fp, tp = running[:, sample, np.arange(folds), place[..., :-1]].sum(axis=-1)
        all_fp, all_tp = running.sum(axis=2)[:, sample, place]
        negative, positive = negatives.sum(axis=-1) * 1.0, positives.sum(axis=-1) * 1.0
        hits = np.where(self._found, all_tp[..., :-1], np.nan)
        swing = (np.fmax.reduce(hits, axis=-1) - np.fmin.reduce(hits, axis=-1)) / np.where(positive, positive, 1)
        columns = [tp, fp, remainder(positive, tp), remainder(negative, fp)]
        tp, fp = all_tp[..., -1], all_fp[..., -1]
        columns += [tp, fp, remainder(positive, tp), remainder(negative, fp), swing]
        table: list[list[list[float]]] = np.stack(columns, axis=-1).tolist()
        return table

    def of(self, level: int, sample: int) -> tuple[Counts, Counts, float | None]:
        """Return the held-out counts, those of all rows at the threshold to ship, and the recall swing."""
        counts = self._counts[level][sample]
        weights = None if self._weights is None else self._weights[level][sample]
        swing = (weights or counts)[8]
        held_out = _counts(counts[:4], weights and weights[:4])
        return held_out, _counts(counts[4:8], weights and weights[4:8]), None if math.isnan(swing) else swing


def _counts(rows: list[float], weights: list[float] | None) -> Counts:
    by_outcome: Mapping[Outcome, float] | None = dict(zip(OUTCOMES, weights, strict=True)) if weights else None
    tp, fp, fn, tn = map(int, rows)
    return Counts(tp, fp, fn, tn, weights=by_outcome)
