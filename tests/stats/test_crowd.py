"""Classes that are searched side by side get what the plain implementation gives each alone."""

import weakref

import numpy as np
import pytest

from pytest_shipgate import evaluate
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.class_scores import ClassScores
from pytest_shipgate.stats.goals import PRECISION, Goal
from pytest_shipgate.stats.kernel import crowd
from pytest_shipgate.stats.kernel.calibration import Calibrator
from pytest_shipgate.stats.population import Population
from tests.stats.cases import RATES, Case


def descended(columns, rule, levels):
    """For each class, what was found at each level that the crowd settled."""

    def ladder(column, found):
        left = list(levels)
        return crowd.Ladder(column, rule, left, lambda points: found.update({left.pop(0): points}))

    found = [{} for _ in columns]
    ladders = list(map(ladder, columns, found))
    crowd.descend_together((one, depth) for one in ladders if (depth := one.depth()))
    return found


def alike(seed, design, rate):
    """Cases with other scores and labels on the same samples."""
    cases = [Case(seed, design, rate, sizes=(60,), prevalences=(None,)) for _ in range(4)]
    for index, case in enumerate(cases):
        other = Case(100 * seed + index, design, rate, sizes=(60,), prevalences=(None,))
        case.score, case.truth, case.known, case.sparse = other.score, other.truth, other.known, other.sparse
        case.population = cases[0].population
    return cases


@pytest.mark.parametrize("room", [3, 100], ids=["cut short", "whole"])
@pytest.mark.parametrize("design", ["plain", "counted"])
@pytest.mark.parametrize("rate", RATES)
def test_a_crowd_equals_the_plain_implementation(monkeypatch, rate, design, room):
    monkeypatch.setattr(crowd, "with_room", lambda wanted: wanted + room)
    levels, compared = [RATES[rate].quoted(share) for share in (0.8, 0.75, 0.5)], 0
    for seed in range(6):
        cases = alike(seed, design, rate)
        rule = cases[0].rule
        for case, by_level in zip(cases, descended([case.column() for case in cases], rule, levels), strict=True):
            for level, found in by_level.items():
                case.rule = rule.at(level)
                result, expected = Calibrator(case.column()).calibrate(case.rule, found), case.expected(case.rows())
                assert result.threshold == expected["threshold"]
                assert result.fold_thresholds == expected["fold_thresholds"]
                assert result == Calibrator(case.column()).calibrate(case.rule)
                compared += 1
    assert compared >= 20


def test_a_tie_that_the_depth_cuts_through_is_not_taken_for_whole():
    """The first 60 rows of the tie would qualify, and all 400 do not."""
    population = Population(np.arange(400) % 2, 2)
    columns = [ClassScores(np.ones(400), None, positives, population, 0.0) for positives in np.split(np.arange(400), 8)]
    rule = Rule(Goal(PRECISION, 0.3), 1)
    assert descended(columns, rule, [0.3]) == [{}] * 8


def test_a_waiting_class_does_not_keep_a_huge_tie():
    score = np.where(np.arange(50_000) < 200, np.arange(50_000) + 1.0, 0.5)
    column = ClassScores(score, None, np.arange(20), Population(np.arange(50_000) % 2, 2), 0.0)
    held = len(column.top(20).score)
    assert not column.read_if_few(1000, 5000)
    assert len(column.top(1).score) == held


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("floor", [-np.inf, 0.0, 0.95])
@pytest.mark.parametrize("decimals", [1, 8])
def test_a_short_column_brings_only_its_head_and_that_with_whole_ties(decimals, floor, dtype):
    score = np.random.default_rng(0).random(600).round(decimals).astype(dtype)
    column = ClassScores(score, None, np.arange(20), Population(np.arange(600) % 2, 2), floor)
    assert column.read_if_few(50, 5000)
    head = column.top(1)
    assert min(50, (score > floor).sum()) <= len(head.score) < 200
    assert head.sample.tolist() == np.flatnonzero(score >= head.score.min()).tolist()
    assert head.score.min() > floor


@pytest.mark.parametrize(
    "keys",
    [
        {"precision": 0.9},
        {"precision": 0.9, "confidence": 0.51, "min_support": 4},
        {"precision": 0.8, "method": "strict", "trim": True},
        {"recall": 0.9},
        {"fpr": 0.001, "min_recall": 0.5},
    ],
    ids=str,
)
@pytest.mark.parametrize("rows", [1500, 2500], ids=["short columns", "long columns"])
def test_a_layer_is_judged_and_advised_as_its_classes_would_be_alone(monkeypatch, keys, rows):
    rng = np.random.default_rng(0)
    label = rng.choice(40, rows, p=rng.dirichlet(np.ones(40)))
    scores = rng.normal(size=(rows, 40)) + (label[:, None] == np.arange(40)) * rng.uniform(0, 7, 40)
    scores[:, ::3] = scores[:, ::3].round(1)
    together = evaluate(label, scores, **keys)
    monkeypatch.setattr(crowd, "_DEEPEST", 0)
    assert together == evaluate(label, scores, **keys)
    assert sum(result.suggestion is not None for result in together.values()) >= 3


def test_a_large_class_is_let_go_before_the_next_is_searched(monkeypatch):
    alive, most, calibrate = weakref.WeakSet(), [], Calibrator.calibrate

    def counting(self, *arguments):
        alive.add(self.column)
        most.append(len(alive))
        return calibrate(self, *arguments)

    monkeypatch.setattr(Calibrator, "calibrate", counting)
    rng = np.random.default_rng(0)
    evaluate(rng.integers(4, size=12_000), rng.random((12_000, 4)), precision=0.9)
    assert most == [1, 1, 1, 1]
