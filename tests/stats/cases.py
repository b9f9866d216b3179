"""Small, seeded classes of every design, each as the product's input and as the oracle's rows."""

import math
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np

from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.frozen import draws, halves, hashing, ranking
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal
from pytest_shipgate.stats.kernel import band, head, rows, subsets, walk_search
from pytest_shipgate.stats.population import Population
from tests.stats import design_oracle as oracle

DESIGNS = ["plain", "counted", "groups", "copies", "weights", "groups and weights"]
RATES = {"precision": PRECISION, "recall": RECALL, "fpr": FPR}


class Case:
    def __init__(self, seed, design, rate, sizes=(12, 50, 90), prevalences=(None, None, 0.3, 0.7)):
        self.rng = rng = np.random.default_rng([seed, DESIGNS.index(design), len(rate)])
        size, self.folds = self.pick(*sizes), self.pick(2, 3)
        group = np.arange(size)
        if "groups" in design or design == "copies":
            group = np.unique(rng.integers(0, self.pick(6, size // 2, size), size), return_inverse=True)[1]
        self.group, self.fold = group, rng.integers(0, self.folds, size)[group]
        alike = group if design == "copies" else np.arange(size)
        self.truth = (rng.random(size) < self.pick(0.3, 0.6, 0.9))[alike]
        score = rng.normal(size=size)[alike] + rng.normal(size=size)[group] + self.truth * self.pick(0, 3, 3, 8) - 1
        self.score = score.round(self.pick(0, 1, 9, 9))
        self.score[(rng.random(size) < self.pick(0, 0, 0.1))[alike]] = -np.inf
        self.weights = self.sampled_by = None
        if "weights" in design:
            by_label, by_score = np.where(self.truth, 1.0, 2.5), np.where(score > 2, 1.0, np.where(score > 0, 2, 5))
            self.weights = self.pick(
                by_label, by_score, rng.lognormal(0, 0.4, size), 1 + (rng.random(size) < 0.02) * 2.0
            )
            self.sampled_by = self.pick(None, "label", "score")
        self.counts = rng.integers(1, 4, size) if design == "counted" else None
        self.prevalence, self.floor = self.pick(*prevalences), self.pick(-math.inf, -math.inf, 0.0, 1.5)
        self.known = rng.random(size) >= self.pick(0, 0, 0.1)
        self.sparse = self.pick(False, True)
        goal = Goal(RATES[rate], RATES[rate].quoted(self.pick(0.31, 0.53, 0.71, 0.83)))
        trim = rate != "recall" and self.pick(False, False, True)
        self.rule = Rule(goal, self.pick(1, 4, 15), self.pick("wilson", "strict"), self.pick(0.6, 0.8, 0.95), trim)
        groups = group if group.max() + 1 < size else None
        self.population = Population(self.fold, self.folds, self.counts, groups, self.weights, self.sampled_by)
        self.bits = hashing.replicate_bits(hashing.hash_positions(size))[group]

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def column(self):
        sample = np.flatnonzero(self.score > -np.inf) if self.sparse else None
        score = self.score[sample] if self.sparse else np.split(self.score, [5])
        positives, hidden = np.flatnonzero(self.truth), np.flatnonzero(~self.known)
        given = {"known": np.flatnonzero(self.known)} if self.sparse and len(hidden) else {"hidden": hidden}
        return ClassScores(score, sample, positives, self.population, self.floor, None, self.prevalence, **given)

    def halves(self):
        return halves.Halves(self.population, self.bits)

    def rows(self, replicate=None):
        """A counted row, or a row that a half sample keeps, is spelled out as several, each in a group of its own."""
        size = len(self.score)
        counts = np.ones(size, int) if self.counts is None else self.counts
        weights = np.ones(size) if self.weights is None else self.weights
        columns = (self.score, self.truth, self.fold, self.group, weights)
        single = [oracle.Row(*values) for values in zip(*(column.tolist() for column in columns), strict=True)]
        samples = [(index, copy) for index in np.flatnonzero(self.known) for copy in range(counts[index])]
        spelled = [single[index]._replace(group=(single[index].group, copy, index)) for index, copy in samples]
        scaled = oracle.with_prevalence(spelled, self.prevalence)
        self.samples = [index for index, _ in samples]
        if replicate is None:
            return [row._replace(group=row.group[:2]) for row in scaled]
        kept = [row for row in scaled if int(self.bits[row.group[2]]) >> replicate & 1]
        return [row._replace(group=(row.group[0], copy)) for row in kept for copy in range(2)]

    def expected(self, rows):
        rule = self.rule
        settings = (rule.min_support, self.floor, rule.bound.name, rule.confidence, rule.trim, self.sampled_by)
        return oracle.calibrate(rows, self.folds, rule.goal.key, rule.goal.t, *settings)


@contextmanager
def narrowing(*, on):
    """On: even a handful of rows is cut, binned and scanned in pieces."""
    limits = [(head, "WHOLE_BELOW"), (band, "SORT_BELOW"), (band, "BIN_CELLS"), (rows, "TABLE_CELLS")]
    with ExitStack() as stack:
        for module, name in limits:
            stack.enter_context(patch.object(module, name, 2 if on else 10**12))
        if on:
            stack.enter_context(patch.object(subsets, "BLOCK", 3))
            stack.enter_context(patch.object(walk_search, "SUBSET_CELLS", 300))
            stack.enter_context(patch.object(walk_search, "head_for", lambda *_: 1))
            stack.enter_context(patch.object(walk_search, "SPARE_POSITIVES", 0))
            stack.enter_context(patch.object(draws, "BLOCK", 7))
            stack.enter_context(patch.object(draws, "_FEW", 7))
            stack.enter_context(patch.object(ranking, "RUNS", 3))
        yield
