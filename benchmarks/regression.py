"""False alarms and power of the `regression` check. Run `python -m benchmarks.regression`.

It calls the gate's own measurements and tests, without files or pytest, so that many runs are cheap.

A layer has 20 classes of 300 positives with normal scores, each with a true recall of 80% at a precision of 0.9. All
models score the same rows, and the noise of any two is correlated 0.9. A drop is caught when its class is named. For
false alarms, each set of rows serves ten retrains. Each of them updates the baseline, so the marks are tested too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from benchmarks.layers import RECALL, Rows, Setting, operating_point, scored
from benchmarks.shapes import Bools, Floats
from benchmarks.tables import rate, rate_of, runs_asked, show
from pytest_shipgate.baseline import drops
from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.config.keys import recorded
from pytest_shipgate.config.settings import Target
from pytest_shipgate.measure.snapshot import with_statistics
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.stats.counts import count_at
from pytest_shipgate.stats.halves import Halves
from pytest_shipgate.stats.hashing import fold_of, hash_positions, replicate_bits
from pytest_shipgate.stats.scores import ClassScores, Population
from pytest_shipgate.stats.search import Search

SEED = 2
RETRAINS = 10  # on one set of rows; each updates the baseline
FOLDS = 5
THRESHOLD = float(operating_point(RECALL))

Harm = Callable[[Rows, Floats], Floats]  # a worse model's scores, from its noise
Entries = dict[str, Snapshot]


def one_class_loses(points: int) -> Harm:
    return lambda rows, noise: scored(rows, noise, RECALL - points / 100 * (np.arange(noise.shape[1]) == 0))


def every_class_loses(points: int) -> Harm:
    return lambda rows, noise: scored(rows, noise, RECALL - points / 100)


def near_the_threshold(rows: Rows, noise: Floats) -> Floats:
    """The 10% of one class's positives that lay just over its threshold now lie just under it."""
    scores = scored(rows, noise)
    first = scores[:, 0]
    first[rows.truth[:, 0] & (first >= THRESHOLD) & (first < THRESHOLD + 0.317)] -= 0.317
    return scores


def under_the_threshold(rows: Rows, noise: Floats) -> Floats:
    """One class's positives that were missed anyway fall further, which costs no recall."""
    scores = scored(rows, noise)
    scores[rows.truth[:, 0] & (scores[:, 0] < THRESHOLD), 0] -= 2
    return scores


def five_votes(scores: Floats, truth: Bools, rng: Generator) -> Floats:
    return rng.binomial(5, expit(3.5 * (scores - THRESHOLD))) / 5


def errors_at_the_top(scores: Floats, truth: Bools, rng: Generator) -> Floats:
    """Each model gives the top score to other negatives, one for every 50 positives."""
    return np.where(~truth & (rng.random(scores.shape) < 0.02 / 19), 10.0, scores)


class Gate:
    """One simulated layer on one set of rows, with a model that can be retrained."""

    def __init__(self, setting: Setting, run: int) -> None:
        self.setting, self.target = setting, Target(**setting.keys)
        self._rng = np.random.default_rng([SEED, setting.positives, run])
        self.rows = rows = setting.rows(self._rng)
        self._common = setting.noise(self._rng, rows)
        self.retrain()
        keys = hash_positions(len(rows.truth))
        keys = keys if rows.groups is None else keys[rows.groups]
        self._population = Population(fold_of(keys, FOLDS), FOLDS, groups=rows.groups, weights=rows.weights)
        self._halves = Halves(self._population, replicate_bits(keys))
        whole_layer = {"model": dict.fromkeys(map(str, range(setting.classes)))}
        self.levels = drops.significance_levels(whole_layer, self.target.confidence)

    def retrain(self) -> None:
        """Train afresh, so that any two models are as alike as the setting says."""
        shared, own = self.setting.correlation, self.setting.noise(self._rng, self.rows)
        self.noise = math.sqrt(shared) * self._common + math.sqrt(1 - shared) * own

    def drift(self) -> None:
        """Train on from the last model, so that each is less like the first."""
        self.noise = self.setting.retrained(self._rng, self.rows, self.noise)

    def measure(self, classes: int, stored: Entries, harm: Harm = scored) -> Entries:
        """Take a snapshot of the first so many classes."""
        output = self.setting.output(harm(self.rows, self.noise), self.rows.truth, self._rng)
        floor, entries = -math.inf if output.min() < 0 else 0.0, {}
        for index in range(classes):
            scores = ClassScores(output[:, index], np.flatnonzero(self.rows.truth[:, index]), self._population, floor)
            if (threshold := self.target.threshold) is None:
                calibration = Search(scores).calibrate(self.target.rule)
                threshold, held_out = calibration.threshold, calibration.held_out
            else:
                held_out = count_at(scores, threshold)
            snapshot = Snapshot(held_out, threshold, recorded(self.target, "baseline"), "", {})
            windows = [stored[str(index)].window] if stored else []
            entries[str(index)] = with_statistics(snapshot, scores, self._halves, self.target.goal, windows)
        return entries

    def judge(self, stored: Entries, today: Entries) -> tuple[set[str], bool, Entries]:
        """Return the classes that dropped, whether the layer did, and the baseline that an update would write."""
        margin = self.target.regression_margin
        pairs = {name: Pair(self.target, old, today[name].in_window(old.window)) for name, old in stored.items()}
        changes = {name: drops.compare_class(pair, self.levels.of_class) for name, pair in pairs.items()}
        dropped = {name for name, change in changes.items() if change.state == "dropped"}
        whole = len(pairs) > 1 and drops.compare_layer(pairs, margin, self.levels.of_layer).state == "dropped"
        moved = drops.marks_to_move(pairs, pairs if whole else dropped, pairs, margin, self.levels)
        updated = {name: now if name in moved else now.keeping_mark_of(stored[name]) for name, now in today.items()}
        return dropped, whole, updated


def false_alarms(setting: Setting, runs: int) -> Iterator[bool]:
    """Say for each equal retrain whether any class, or the layer, is found to have dropped."""
    for first in range(0, runs, RETRAINS):
        gate = Gate(setting, first)
        stored = gate.measure(setting.classes, {})
        for _ in range(min(RETRAINS, runs - first)):
            gate.retrain()
            dropped, whole, stored = gate.judge(stored, gate.measure(setting.classes, stored))
            yield bool(dropped) or whole


def caught(setting: Setting, harm: Harm, runs: int, classes: int = 1) -> Iterator[bool]:
    """Say for each harmed retrain whether it alarms. Only the first so many classes are measured and count."""
    for run in range(runs):
        gate = Gate(setting, run)
        stored = gate.measure(classes, {})
        gate.retrain()
        dropped, whole, _ = gate.judge(stored, gate.measure(classes, stored, harm))
        yield bool(dropped) or whole


def points_lost_when_caught(setting: Setting, run: int, train: Callable[[Gate], None] = Gate.retrain) -> float:
    """Let one class lose 2 more points with each of six updates, and return its loss at the first alarm."""
    gate = Gate(setting, run)
    stored = gate.measure(1, {})
    for points in range(2, 13, 2):
        train(gate)
        dropped, _, stored = gate.judge(stored, gate.measure(1, stored, one_class_loses(points)))
        if dropped:
            return points
    return math.inf


def _drop_rows(runs: int) -> Iterator[list[str]]:
    plain, ten = Setting(300), one_class_loses(10)
    cases = [
        ("positives slip just under the threshold", "-", plain, near_the_threshold),
        ("the same with 1,000 positives", "at least 85", Setting(1000), near_the_threshold),
        ("scores from five votes", "at least 40", replace(plain, output=five_votes), ten),
        ("errors come and go at the top", "at least 55", replace(plain, output=errors_at_the_top), ten),
        ("harm that costs no recall", "at most 10", plain, under_the_threshold),
    ]
    # This one lies near its aim, so it gets more runs.
    yield ["plain", str(20 * runs), rate_of(caught(plain, ten, 20 * runs)), "at least 88"]
    for name, aim, setting, harm in cases:
        yield [name, str(runs), rate_of(caught(setting, harm, runs)), aim]
    losses = [points_lost_when_caught(plain, run) for run in range(runs)]
    for points, aim in ((10, "at least 65"), (12, "at least 90")):
        hits = sum(loss <= points for loss in losses)
        yield [f"2 points in each update, by the time it has lost {points}", str(runs), rate(hits, runs), aim]
    few = max(runs // 5, 2)
    drifting = (points_lost_when_caught(plain, run, Gate.drift) <= 12 for run in range(few))
    yield ["the same by 12, where each model drifts on from the last", str(few), rate_of(drifting), "-"]
    few = max(runs // 10, 2)
    yield ["each class loses 3 points", str(few), rate_of(caught(plain, every_class_loses(3), few, plain.classes)), "-"]


def _layer_rows(runs: int | None) -> Iterator[list[str]]:
    plain = Setting(300)
    settings = {
        "plain": (plain, 400),
        "100 positives": (Setting(100), 100),
        "1,000 positives": (Setting(1000), 50),
        "scores from five votes": (replace(plain, output=five_votes), 300),
        "errors come and go at the top": (replace(plain, output=errors_at_the_top), 100),
        "cases of 4 rows, correlated 0.5": (replace(plain, groups=1500, one_label=True), 100),
        "20 groups, correlated 0.1": (replace(plain, groups=20, shared=0.1), 50),
        "weights of 1 and 5": (replace(plain, weighted=True), 100),
        "`recall: 0.8`": (replace(plain, keys={"recall": RECALL}), 100),
        "`fpr: 0.005`": (replace(plain, keys={"fpr": 0.005}), 100),
        "a locked threshold": (replace(plain, keys={"recall": 0.6, "threshold": THRESHOLD}), 100),
    }
    for name, (setting, usual) in settings.items():
        equal, harmed = runs or usual, 0 if setting is plain else runs or 100  # the first table has that drop
        alarms, found = rate_of(false_alarms(setting, equal)), rate_of(caught(setting, one_class_loses(10), harmed))
        yield [name, str(equal), alarms, str(harmed), found]


def main(runs: int | None = None) -> None:
    show("Drops, % of runs", ["the drop", "runs", "alarms", "aim"], _drop_rows(runs or 300))
    show("Layers, % of runs", ["layer", "runs", "false alarms", "runs", "one loses 10"], _layer_rows(runs))


if __name__ == "__main__":
    main(runs_asked(__doc__))
