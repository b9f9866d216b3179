"""Periods, the trend and the rule of the latest quarter, against plain implementations."""

import math

import numpy as np
import pytest
from scipy.stats import rankdata

from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.counts import count_at
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal
from pytest_shipgate.stats.halves import HalfSamples, Halves
from pytest_shipgate.stats.hashing import replicate_bits
from pytest_shipgate.stats.periods import Trend, folds_of, lasting_keys, likeness_in_time, periods_of, runs_of
from pytest_shipgate.stats.scores import ClassScores, Population, Timeline
from pytest_shipgate.stats.search import Search

GOALS = [Goal(PRECISION, 0.8), Goal(RECALL, 0.8), Goal(FPR, 0.05)]


def drifting_rows(seed, drift, size=2000, decimals=8):
    """Scores, truth and times, unsorted. With time, the two labels come closer by `drift`."""
    rng = np.random.default_rng(seed)
    time, truth = rng.integers(0, 500, size), rng.random(size) < 0.3
    score = 10 + rng.normal(size=size) + np.where(truth, 3 - drift * time / 1000, drift * time / 1000)
    return score.round(decimals), truth, time


def timed(score, truth, time, **design):
    period = periods_of(time)
    groups = np.unique(period, return_inverse=True)[1]
    population = Population(folds_of(period, 5), 5, groups=groups, time=Timeline(period, runs_of(period, 4)), **design)
    return ClassScores(score, np.flatnonzero(truth), population)


def untimed(score, truth, groups=None, weights=None):
    fold = np.arange(len(score)) % 5 if groups is None else groups // 8
    return ClassScores(score, np.flatnonzero(truth), Population(fold, 5, groups=groups, weights=weights))


def plain_periods(time):
    return np.array([int((rank - 1) * 40 // len(time)) for rank in rankdata(time, "min")])


def plain_trend(goal, score, truth, period):
    if goal.rate == PRECISION:
        pool = score >= sorted(score, reverse=True)[math.ceil(1.25 * truth.sum()) - 1]
        wrong = ~truth[pool]
    else:
        pool = truth if goal.rate == RECALL else ~truth
        badness = -score[pool] if goal.rate == RECALL else score[pool]
        wanted = min(0.5, max(2 * (1 - goal.t), 20 / len(badness)))
        cuts = np.unique(badness)[:0:-1]
        wrong = badness >= min(cuts, key=lambda cut: round(abs((badness >= cut).mean() - wanted), 12))
    return np.corrcoef(wrong, period[pool])[0, 1] * math.sqrt(pool.sum() - 1)


def test_periods_hold_equally_many_rows_and_keep_equal_times_together():
    rng = np.random.default_rng(0)
    for distinct in (3, 50, 10**9):
        time, counts = rng.integers(0, distinct, 333), rng.integers(1, 9, 333)
        assert periods_of(time).tolist() == plain_periods(time).tolist()
        assert np.repeat(periods_of(time, counts), counts).tolist() == plain_periods(np.repeat(time, counts)).tolist()


def test_folds_are_runs_of_whole_periods_even_where_one_time_holds_most_rows():
    assert folds_of(np.arange(40), 5).tolist() == [period // 8 for period in range(40)]
    assert folds_of(np.array([0, 35, 36, 37, 38, 39]), 3).tolist() == [0, 0, 1, 1, 2, 2]


def test_keys_last_when_later_rows_are_added():
    time = np.random.default_rng(0).integers(0, 900, 5000)
    keys = lasting_keys(time)
    assert (lasting_keys(np.append(time, 900 + time))[:5000] == keys).all()
    assert len(set(zip(time, keys, strict=True))) == len(set(time))
    assert np.unique(keys, return_counts=True)[1].max() < 1.1 * 5000 / 40


def test_keys_never_change():
    keys = lasting_keys(np.arange(1000))
    assert (len(set(keys.tolist())), int(keys[0])) == (154, 10451216379200822465)


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("decimals", [0, 8])
def test_the_trend_is_the_plain_correlation(goal, decimals):
    for seed in range(4):
        score, truth, time = drifting_rows(seed, drift=seed, decimals=decimals)
        expected = plain_trend(goal, score, truth, plain_periods(time))
        for scores in (timed(score, truth, time), timed(score, truth, time, weights=np.full(len(time), 0.3))):
            assert Trend(scores, goal.rate, periods_of(time)).z(goal.t) == pytest.approx(expected)


def test_the_trend_sees_errors_that_grow_only_in_weight():
    score, truth, time = drifting_rows(0, drift=0)
    weights = np.where(truth, 1, 1 + time / 50)
    even, growing = timed(score, truth, time), timed(score, truth, time, weights=weights)
    assert Trend(even, PRECISION, periods_of(time)).z(0.8) < 1.645 < Trend(growing, PRECISION, periods_of(time)).z(0.8)


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_stricter_of_all_rows_and_the_latest_quarter_ships(goal, weighted):
    rule, moved = Rule(goal, 20), 0
    for seed in range(8):
        score, truth, time = drifting_rows(seed, drift=seed * 0.4)
        period, weights = plain_periods(time), np.full(len(time), 2.0) if weighted else None
        late = period >= 30
        steady = Search(untimed(score, truth, period, weights))
        latest = Search(untimed(score[late], truth[late], None, weights[late] if weighted else None))
        growing = plain_trend(goal, score, truth, period) > 1.645
        search = Search(timed(score, truth, time, weights=weights))
        for find in (lambda search: search.calibrate(rule).threshold, lambda search: search.kept_threshold(rule)):
            both = [find(steady), find(latest)] if growing else [find(steady)]
            assert find(search) == (None if None in both else min(both) if goal.rate == RECALL else max(both))
            moved += find(search) != both[0]
        found = search.calibrate(rule)
        assert (found.drifting, found.fold_thresholds) == (growing, steady.calibrate(rule).fold_thresholds)
    assert moved >= 4


@pytest.mark.parametrize("goal", GOALS)
def test_levels_side_by_side_are_calibrated_as_each_is_alone(goal):
    rows, rule = drifting_rows(1, drift=0.6), Rule(goal, 20)
    levels = [goal.rate.quoted(t) for t in (0.97, 0.9, 0.8, 0.6)]
    together = [found.threshold for found in Search(timed(*rows)).at_levels(rule, levels)]
    assert together == [Search(timed(*rows)).calibrate(rule.at(level)).threshold for level in levels]


@pytest.mark.parametrize("goal", GOALS)
def test_a_half_sample_takes_whole_periods_and_heeds_its_latest_quarter(goal):
    score, truth, time = drifting_rows(3, drift=1.6 if goal.rate == PRECISION else 2.5, size=4000)
    scores, rule, period = timed(score, truth, time), Rule(goal, 1), plain_periods(time)
    halves = HalfSamples(scores, Halves(scores.population, replicate_bits(lasting_keys(time))))
    drawn = halves.times(scores.everything())
    assert all(len(set(zip(period, half, strict=True))) == 40 for half in drawn)
    compared = 0
    for half, found in list(zip(drawn, Search(scores).on_halves(rule, halves), strict=True))[::4]:
        late = np.repeat(np.arange(len(time)), half * (period >= 30))
        latest = Search(untimed(score[late], truth[late])).calibrate(rule).threshold
        assert found.drifting
        if found.threshold is not None:
            assert found.threshold <= latest if goal.rate == RECALL else found.threshold >= latest
            compared += found.threshold == latest
    assert compared


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("weights", [None, np.full(2000, 2.0)])
def test_a_class_without_rows_or_positives_in_the_latest_quarter_has_no_threshold(goal, weights):
    score, truth, time = drifting_rows(0, drift=3)
    early, rule = periods_of(time) < 30, Rule(goal, 20)
    population = timed(score, truth, time, weights=weights).population
    hidden = ClassScores(score, np.flatnonzero(truth), population, known=np.flatnonzero(early))
    absent = ClassScores(score, np.flatnonzero(truth & early), population)
    for scores in (hidden, absent) if goal.rate.counts_hits else (hidden,):
        found = Search(scores).calibrate(rule)
        assert (found.drifting, found.threshold, Search(scores).kept_threshold(rule)) == (True, None, None)


def test_rows_that_share_only_a_period_and_a_score_all_count_as_support():
    score, truth, time = drifting_rows(0, drift=0, decimals=0)
    assert count_at(timed(score, truth, time), 12).support == (score >= 12).sum()


def test_likeness_follows_time_and_not_the_order_of_the_file():
    rng = np.random.default_rng(0)
    day, truth = rng.integers(0, 30, 600), np.ones(600, bool)
    assert likeness_in_time(untimed(rng.normal(size=30)[day] + rng.normal(size=600) / 2, truth), day) > 0.6
    assert abs(likeness_in_time(untimed(np.arange(600.0), truth), day)) < 0.12


@pytest.mark.parametrize("goal", GOALS)
def test_periods_allow_a_large_file_about_as_many_errors_as_a_smaller_one(goal):
    for size in (20_000, 100_000):
        score, truth, time = drifting_rows(0, drift=0, size=size)
        shallow, deep = timed(score, truth, time), timed(score, truth, time)
        deep.top(size)
        found = Search(shallow).calibrate(Rule(goal, 20))
        errors = 1 - goal.rate.quoted(found.all_rows.rate(goal.rate))
        assert 0.3 < errors / (1 - goal.t) < 0.7
        assert found.threshold == Search(deep).calibrate(Rule(goal, 20)).threshold
