"""Each check on both sides of its line, on rows whose counts can be worked out by hand."""

import json
from datetime import date, timedelta

import pytest

from pytest_shipgate import calibrate

NEGATIVES = (500, 0, 0.0)


def unrolled(*runs):
    """Truth, scores and five even folds, from runs of (rows, truth, score)."""
    truth, scores = zip(*((truth, score) for rows, truth, score in runs for _ in range(rows)), strict=True)
    return list(truth), list(scores), [row % 5 for row in range(len(truth))]


def judged(*runs, **keys):
    truth, scores, folds = unrolled(*runs)
    return calibrate(truth, scores, folds=folds, **{"precision": 0.8} | keys)


def write(project, runs, keys, sites=None):
    truth, scores, folds = unrolled(*runs)
    rows = zip(truth, scores, folds, sites or ["all"] * len(truth), strict=True)
    project.write("drums.csv", "label,score,fold,site\n" + "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in rows))
    project.configure(keys)


@pytest.mark.parametrize(("support", "failed"), [(50, []), (51, ["reach"])])
def test_a_threshold_may_fire_on_exactly_min_support_rows(support, failed):
    assert judged((50, 1, 0.9), NEGATIVES, min_support=support).failed == failed


@pytest.mark.parametrize(("floor", "threshold"), [(0.399, 0.4), (0.4, 0.9)])
def test_a_threshold_lies_over_the_floor(floor, threshold):
    assert judged((50, 1, 0.9), (50, 1, 0.4), NEGATIVES, floor=floor).threshold == threshold


@pytest.mark.parametrize(("least", "failed"), [(0.5, []), (0.501, ["recall"])])
def test_recall_may_equal_min_recall(least, failed):
    assert judged((50, 1, 0.9), (50, 1, 0.0), NEGATIVES, min_recall=least).failed == failed


@pytest.mark.parametrize(
    ("limit", "failed"),
    [
        ({"max_swing": 0.1}, []),
        ({"max_swing": 0.099}, ["swing"]),
        ({"max_recall_swing": 0.01}, []),
        ({"max_recall_swing": 0.009}, ["swing"]),
    ],
)
def test_a_swing_may_equal_its_limit(limit, failed):
    assert judged((99, 1, 0.8), (1, 1, 0.7), NEGATIVES, **limit).failed == failed


@pytest.mark.parametrize(
    ("target", "failed"),
    [({"precision": 0.83}, []), ({"precision": 0.84}, ["held_out"]), ({"precision": 0.84, "confidence": 0.97}, [])],
)
def test_held_out_precision_fails_only_when_its_upper_bound_is_under_the_target(target, failed):
    truth, scores, folds = unrolled((400, 1, 0.9), (40, 1, 0.5), NEGATIVES)
    # The other folds set a threshold of 0.5, at which the first one has 94 false positives.
    result = calibrate(truth + [0] * 94, scores + [0.6] * 94, folds=folds + [0] * 94, **target)
    assert (result.held_out.tp, result.held_out.fp) == (408, 94)  # 81.3%, and at most 83.97%
    assert result.failed == failed


@pytest.mark.parametrize(("rows", "failed"), [(20, []), (19, ["shipped"])])
def test_a_shipped_threshold_may_fire_on_exactly_min_support_rows(rows, failed):
    assert judged((rows, 1, 0.9), (80, 1, 0.5), NEGATIVES, shipped_threshold=0.9).failed == failed


@pytest.mark.parametrize(("wrong", "failed"), [(34, []), (35, ["shipped"])])
def test_a_shipped_threshold_fails_only_when_its_upper_bound_is_under_the_target(wrong, failed):
    # 100 of 134 is 74.6%, and at most 80.3%. 100 of 135 is at most 79.8%.
    assert judged((100, 1, 0.9), (wrong, 0, 0.5), NEGATIVES, shipped_threshold=0.5).failed == failed


@pytest.mark.parametrize(("least", "failed"), [(0.5, []), (0.501, ["shipped"])])
def test_a_shipped_threshold_may_find_exactly_min_recall(least, failed):
    assert judged((50, 1, 0.9), (50, 1, 0.5), NEGATIVES, shipped_threshold=0.9, min_recall=least).failed == failed


@pytest.mark.parametrize(("confidence", "failed"), [(0.95, []), (0.6, ["shipped"])])
def test_a_shipped_threshold_is_graded_at_the_confidence_of_its_class(project, confidence, failed):
    keys = f"shipped_threshold: 0.5\nclasses: {{positive: {{confidence: {confidence}}}}}"
    write(project, [(100, 1, 0.9), (15, 0, 0.5), NEGATIVES], keys)
    assert project.run().classes["positive"]["failed"] == failed


def test_the_shipped_threshold_comes_from_the_class_then_the_policy_then_the_layer(project):
    policy = {"format": 1, "verdict": "pass", "rule": "score >= threshold"}
    entry = {"threshold": 0.6, "portable_threshold": 0.6}
    project.write("policy.json", json.dumps(policy | {"layers": {"drums": {"kick": entry, "snare": entry}}}))
    project.configure("shipped_policy: policy.json\nshipped_threshold: 0.7\nclasses: {kick: {shipped_threshold: 0.5}}")
    shipped = {name: entry["shipped"]["threshold"] for name, entry in project.run().classes.items()}
    assert shipped == {"kick": 0.5, "snare": 0.6, "hat": 0.7}


def test_a_slice_counts_the_rows_that_tie_with_the_threshold(project):
    write(project, [(200, 1, 0.9), (5, 0, 0.9), NEGATIVES], "slices: [site]")
    (cell,) = project.run().classes["positive"]["slices"]
    assert (cell["tp"], cell["fp"], cell["fn"]) == (200, 5, 0)


@pytest.mark.parametrize(("wrong", "status"), [(20, "fail"), (19, "inconclusive")])
def test_a_slice_is_judged_from_exactly_min_support_rows(project, wrong, status):
    write(project, [(wrong, 0, 0.9), (1000, 1, 0.9), NEGATIVES], "slices: [site]", ["bad"] * wrong + ["good"] * 1500)
    cells = {cell["value"]: cell["status"] for cell in project.run().classes["positive"]["slices"]}
    assert cells == {"bad": status, "good": "pass"}


@pytest.mark.parametrize(
    ("keys", "failed"),
    [
        ("", []),
        ("classes: {positive: {confidence: 0.6}}", []),
        ("confidence: 0.6\nclasses: {positive: {confidence: 0.95}}", ["slices"]),
    ],
)
def test_a_slice_is_judged_by_its_upper_bound_at_the_confidence_of_the_layer(project, keys, failed):
    runs = [(15, 0, 0.9), (1085, 1, 0.9), NEGATIVES]
    write(project, runs, f"slices: [site]\n{keys}", ["doubtful"] * 100 + ["good"] * 1500)
    assert project.run().classes["positive"]["failed"] == failed


@pytest.mark.parametrize(("days_left", "status"), [(0, "waived"), (-1, "fail")])
def test_a_waiver_applies_on_its_last_day(project, days_left, status):
    project.scores((5, 5, 1))
    today = None
    while today != date.today():  # once more, if midnight came during the run
        today = date.today()
        project.configure(f"classes: {{hat: {{waive: {{reason: quiet, until: {today + timedelta(days_left)}}}}}}}")
        result = project.run()
    assert result.classes["hat"]["status"] == status


def test_a_waiver_must_cover_every_failed_check(project):
    keys = "min_recall: 0.9\nshipped_threshold: 0.95\nclasses: {positive: {waive: {reason: few, checks: [recall]}}}"
    write(project, [(50, 1, 0.9), (50, 1, 0.0), NEGATIVES], keys)
    entry = project.run().classes["positive"]
    assert entry["failed"] == ["recall", "shipped"]
    assert entry["status"] == "fail"


def test_a_waived_class_is_left_out_of_the_policy_although_it_has_a_threshold(project):
    write(
        project, [(50, 1, 0.9), (50, 1, 0.0), NEGATIVES], "min_recall: 0.9\nclasses: {positive: {waive: {reason: few}}}"
    )
    assert project.run("--shipgate-report=policy:policy.json").classes["positive"]["threshold"] == 0.9
    policy = json.loads(project.read("policy.json"))
    assert policy["layers"] == {"drums": {}}
    assert policy["left_out"] == {"drums": {"positive": "waived"}}


@pytest.mark.parametrize(("support", "thresholds"), [(50, [0.9] * 5), (51, [None, 0.9, 0.9, 0.9, 0.9])])
def test_the_support_of_a_fold_is_rounded_up(support, thresholds):
    # Without the first fold there are 40 positives, and four fifths of 51 is 40.8.
    assert judged((51, 1, 0.9), NEGATIVES, min_support=support).fold_thresholds == thresholds
