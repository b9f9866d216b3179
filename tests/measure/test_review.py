"""The review tier and both budgets, against plain counts of the rows."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest

from pytest_shipgate import calibrate, evaluate
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.policy import load_policy
from tests import oracle

RNG = np.random.default_rng(0)
TRUTH = RNG.random(1500) < 0.2
SCORE = (1 / (1 + np.exp(2 - RNG.normal(size=1500) - 3 * TRUTH))).round(3)
FOLDS = np.arange(1500) % 5
WEIGHTS = np.where(TRUTH, 1.0, RNG.choice([1.0, 2.0], 1500))
TIERS = {"precision": 0.9, "review": {"recall": 0.95}}


def judged(score=SCORE, **keys):
    return calibrate(TRUTH, score, **{"folds": FOLDS} | keys)


def plain_recall_threshold(positives, level):
    """The highest score of a positive at which the exact test shows the recall."""
    for found, threshold in enumerate(sorted(positives, reverse=True), 1):
        if found > level * len(positives):
            hits = sum(score >= threshold for score in positives)
            if binomtest(hits, len(positives), level, alternative="greater").pvalue <= 0.05:
                return threshold
    return None


def test_a_recall_tier_has_the_threshold_queue_and_held_out_rates_of_the_plain_method():
    result = judged(**TIERS)
    threshold = plain_recall_threshold(SCORE[TRUTH].tolist(), 0.95)
    by_fold = np.array([plain_recall_threshold(SCORE[TRUTH & (fold != FOLDS)].tolist(), 0.95) for fold in range(5)])
    reached = by_fold[FOLDS] <= SCORE
    queue = sum(threshold <= score < result.threshold for score in SCORE) / len(SCORE)
    assert result.passed
    assert queue > 0.05
    assert result.review == pytest.approx((threshold, queue, TRUTH[reached].mean(), reached[TRUTH].mean()))
    assert result.threshold == judged(precision=0.9).threshold


@pytest.mark.parametrize("first", [{"precision": 0.9}, {"fpr": 0.02}, {"threshold": 0.7, "precision": 0.9}])
@pytest.mark.parametrize("method", ["wilson", "strict"])
def test_a_precision_tier_is_anchored_or_strict_as_a_class_is_whatever_the_first_tier(first, method):
    rows = list(zip(SCORE[:500].tolist(), TRUTH[:500].tolist(), FOLDS[:500].tolist(), strict=True))
    expected = oracle.operating_point(rows, 0.5, 20, strict=method == "strict", ships=True)
    result = calibrate(TRUTH[:500], SCORE[:500], review={"precision": 0.5}, method=method, **first)
    assert result.threshold is None or result.review.threshold == expected
    assert result.threshold is not None or (first, method) == ({"precision": 0.9}, "strict")


@pytest.mark.parametrize(
    "design",
    [{"groups": np.arange(1500) // 3, "folds": 5}, {"time": np.arange(1500), "folds": 5}, {"weights": WEIGHTS}],
    ids=["groups", "time", "weights"],
)
@pytest.mark.parametrize("goal", [{"recall": 0.93}, {"fpr": 0.2}, {"precision": 0.5}], ids=str)
def test_a_tier_gets_what_a_class_with_its_goal_gets_in_every_design(design, goal):
    tier, alone = judged(precision=0.8, review=goal, **design).review, judged(**goal, **design)
    assert (tier.threshold, tier.precision, tier.recall) == (
        alone.threshold,
        alone.held_out.precision,
        alone.held_out.recall,
    )


def test_distances_give_the_mirrored_thresholds_and_the_same_queue():
    scores, distances = judged(**TIERS), judged(-SCORE, lower_is_better=True, **TIERS)
    assert distances.review == scores.review._replace(threshold=-scores.review.threshold)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weights"])
@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_both_rates_follow_weights_and_prevalence_and_each_budget_holds_exactly(weights, prevalence):
    keys = {"precision": 0.7, "review": {"recall": 0.95}, "weights": weights, "prevalence": prevalence}
    result, weight = judged(max_fire_rate=1, **keys), np.ones(1500) if weights is None else weights
    if prevalence:
        weight = weight * np.where(TRUTH, prevalence / weight[TRUTH].sum(), (1 - prevalence) / weight[~TRUTH].sum())
    fired = np.average(result.threshold <= SCORE, weights=weight)
    queued = np.average(result.review.threshold <= SCORE, weights=weight) - fired
    assert (result.fire_rate, result.review.rate) == pytest.approx((fired, queued))
    assert judged(max_fire_rate=fired + 1e-9, max_review_rate=queued + 1e-9, **keys).passed
    assert judged(max_fire_rate=fired - 1e-6, max_review_rate=queued - 1e-6, **keys).failed == ["fire_rate", "review"]


def test_rows_whose_label_is_not_known_count_against_the_budgets():
    truth = np.column_stack([TRUTH, ~TRUTH]).astype(float)
    truth[(SCORE > 0.3) & (FOLDS == 0), 0] = np.nan
    scores = np.column_stack([SCORE, 1 - SCORE])
    result = evaluate(truth, scores, classes=["a", "b"], blank_labels="skip", max_fire_rate=1, **TIERS)["a"]
    assert result.fire_rate == pytest.approx((result.threshold <= SCORE).mean())
    assert result.review.rate == pytest.approx((result.review.threshold <= SCORE).mean() - result.fire_rate)


@pytest.mark.parametrize("decide", ["each", "argmax"])
def test_the_layers_queue_counts_a_row_once_and_the_loader_agrees(decide, tmp_path):
    label = np.arange(1500) % 3
    scores = 1 / (1 + np.exp(2 - np.random.default_rng(1).normal(size=(1500, 3)) - 3 * np.eye(3)[label]))
    result = evaluate(label, scores, classes=[0, 1, 2], decide=decide, precision=0.97, review={"recall": 0.92})
    act, review = (result.to_frame()[column].to_numpy() for column in ("threshold", "review_threshold"))
    competes = scores == scores.max(axis=1, keepdims=True) if decide == "argmax" else True
    queued = competes & (scores >= review) & (scores < act)
    assert result.review_rate == pytest.approx(queued.any(axis=1).mean())
    assert result.review_rate > 0
    assert (queued.sum(axis=1) > 1).any() == (decide == "each")
    result.save_policy(tmp_path / "policy.json", layer="abuse")
    policy = load_policy(tmp_path / "policy.json")
    for row, in_queue in zip(scores, queued, strict=True):
        decisions = policy.decide("abuse", dict(enumerate(row)))
        assert {int(name) for name, decision in decisions if decision == "review"} == set(np.flatnonzero(in_queue))


@pytest.mark.parametrize("first", [{}, {"threshold": 0.6}])
def test_the_queue_is_empty_where_the_first_threshold_shows_the_review_goal(first, tmp_path):
    result = judged(precision=0.9, review={"recall": 0.5}, max_review_rate=0, **first)
    assert result.passed
    assert result.review == (result.threshold, 0, result.held_out.precision, result.held_out.recall)
    result.save_policy(tmp_path / "policy.json", layer="abuse")
    policy = load_policy(tmp_path / "policy.json")
    assert policy.review_thresholds("abuse") == policy.thresholds("abuse")


def test_a_recall_that_the_first_threshold_has_but_does_not_show_leaves_a_queue():
    first = judged(precision=0.9)
    observed = float((SCORE[TRUTH] >= first.threshold).mean())
    assert judged(precision=0.9, review={"recall": observed - 0.005}).review.rate > 0


@pytest.mark.parametrize(
    ("first", "goal"), [({"precision": 0.7}, {"precision": 0.9}), ({"recall": 0.9}, {"fpr": 0.02})]
)
def test_a_review_goal_that_is_harder_than_the_first_threshold_meets_fails(first, goal):
    result = judged(review=goal, **first)
    assert result.failed == ["review"]
    assert "is harder than the first threshold meets" in result.message


def test_a_tier_that_cannot_show_its_goal_is_named_with_its_key_and_a_goal_that_passes():
    result = judged(precision=0.9, review={"recall": 0.999})
    assert result.failed == ["review"]
    assert "fails its review tier, which cannot hold 99.9% recall: too few labels" in result.message
    assert "set `review` to {recall: 0.98}" in result.message
    assert judged(precision=0.9, review={"recall": 0.98}).passed


@pytest.mark.parametrize(("key", "level", "step"), [("recall", 0.95, 0.01), ("precision", 0.5, -0.01), ("fpr", 0.2, 0)])
def test_the_best_goal_that_fits_a_budget_passes_and_the_next_one_does_not(key, level, step):
    def as_tier(level):
        return judged(precision=0.9, review={key: level}, max_review_rate=0.04)

    def as_class(level):
        return judged(max_fire_rate=0.15, **{key: level})

    for judge, check, before in ((as_tier, "review", f"{{{key}: "), (as_class, "fire_rate", f"`{key}` to ")):
        result = judge(level)
        assert result.failed == [check]
        assert f"{result.review.rate if result.review else result.fire_rate:.1%} of the rows" in result.message
        best = float(result.message.rpartition(before)[2].strip("}."))
        assert judge(best).passed
        assert not step or not judge(round(best + step, 2)).passed


def test_a_goal_that_fits_one_budget_is_not_suggested_where_it_would_break_the_other():
    keys = TIERS | {"precision": 0.8, "max_fire_rate": 0.16}
    alone = judged(**keys)
    assert alone.suggestion is not None
    assert judged(max_review_rate=alone.review.rate, **keys).suggestion is None


def test_hard_labels_take_a_budget_but_no_review():
    fired = SCORE > 0.6
    assert calibrate(TRUTH, predictions=fired, precision=0.8, max_fire_rate=fired.mean()).passed
    assert calibrate(TRUTH, predictions=fired, precision=0.8, max_fire_rate=0.1).failed == ["fire_rate"]
    with pytest.raises(ShipgateError, match="hard labels have no scores for a second threshold"):
        calibrate(TRUTH, predictions=fired, **TIERS)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"review": 0.95}, "takes one goal"),
        ({"review": {}}, "takes one goal"),
        ({"review": {"recall": 0.9, "precision": 0.5}}, "takes one goal"),
        ({"review": {"recal": 0.9}}, "Did you mean 'recall'"),
        ({"review": {"recall": 95}}, "not a percentage"),
        ({"max_review_rate": 0.1}, "there is none"),
    ],
)
def test_a_tier_that_is_written_wrongly_is_refused(keys, said):
    with pytest.raises(ShipgateError, match=said):
        judged(precision=0.9, **keys)


def test_a_class_turns_an_inherited_tier_off_and_only_a_policy_with_a_tier_has_format_3(tmp_path):
    def format_of(targets):
        scores = np.column_stack([SCORE, 1 - SCORE])
        result = evaluate(np.where(TRUTH, "a", "b"), scores, classes=["a", "b"], targets=targets, **TIERS)
        result.save_policy(tmp_path / "policy.json", layer="abuse")
        tiers = list(load_policy(tmp_path / "policy.json").review_thresholds("abuse"))
        columns = result.to_frame().columns
        return json.loads((tmp_path / "policy.json").read_text())["format"], tiers, "review_rate" in columns

    assert format_of({"b": {"review": None}}) == (3, ["a"], True)
    assert format_of({"a": {"review": "none"}, "b": {"review": None}}) == (1, [], False)
