"""What a reviewer is told of a change to the config."""

import pytest

from pytest_shipgate.config.changes import list_loosened
from tests.config.test_parse import BASE, parse


@pytest.mark.parametrize(
    ("old", "new", "listed"),
    [
        ("min_recall: 0.5", "min_recall: 0.6", []),
        ("min_recall: 0.5", "", ["drums: `min_recall` went from 0.5 to none"]),
        ("", "max_recall_swing: none", ["drums: `max_recall_swing` went from 0.25 to none"]),
        ("method: strict", "", ["drums: `method` went from strict to wilson"]),
        ("", "classes: {a: {precision: 0.8}}", ["drums / a: `precision` went from 0.9 to 0.8"]),
        ("classes: {a: {precision: 0.99}}", "", ["drums / a: `precision` went from 0.99 to 0.9"]),
        ("", "ignore: [b*]", ["drums: now ignores b*"]),
        ("slices: [site]", "", ["drums: no longer sliced by site"]),
        ("", "where: {easy: 1}", ["drums: reads other data, since `where` changed"]),
        ("", "classes: {a: {waive: {reason: x}}}", ["drums / a: waiver added for its goals and limits (x)"]),
        ("classes: {a: {waive: {reason: x}}}", "classes: {a: {waive: {reason: x, checks: [reach]}}}", []),
        (
            "classes: {a: {waive: {reason: x, until: 2030-01-01}}}",
            "classes: {a: {waive: {reason: x}}}",
            ["drums / a: waiver extended from 2030-01-01 to no end (x)"],
        ),
    ],
)
def test_what_a_change_loosens_is_listed(old, new, listed):
    assert list(list_loosened(parse(f"{BASE}    {old}"), parse(f"{BASE}    {new}"))) == listed


@pytest.mark.parametrize(
    ("old", "new", "listed"),
    [
        ("fpr: 0.01", "fpr: 0.02", "m: `fpr` went from 0.01 to 0.02"),
        ("recall: 0.9", "precision: 0.9", "m: `recall` went from 0.9 to none"),
        ("recall: 0.9, max_fpr: 0.1", "recall: 0.9", "m: `max_fpr` went from 0.1 to none"),
        ("precision: 0.9, prevalence: 0.01", "precision: 0.9", "m: `prevalence` went from 0.01 to none"),
        ("fpr: 0.1, model: m.onnx", "fpr: 0.1", "m: `model` no longer has m.onnx"),
        ("fpr: 0.1", "fpr: 0.1, waive: {reason: x}", "m: waiver added for its goals and limits (x)"),
        (
            "fpr: 0.1, slices: {site: {min_recall: 0.8}}",
            "fpr: 0.1, slices: [site]",
            "m: in the slices of site, `min_recall` went from 0.8 to none",
        ),
        (
            "fpr: 0.1, shipped_policy: p.json",
            "fpr: 0.1, shipped_policy: p.json, classes: {a: {shipped_threshold: none}}",
            "m / a: `shipped_threshold: none` now overrides `shipped_policy`",
        ),
    ],
)
def test_a_looser_goal_or_a_lost_safeguard_is_listed(old, new, listed):
    assert list(list_loosened(*(parse(f"layers: {{m: {{scores: s.csv, {keys}}}}}") for keys in (old, new)))) == [listed]


@pytest.mark.parametrize(
    ("key", "tight", "loose"),
    [
        ("min_support", 30, 25),
        ("min_recall", 0.5, 0.4),
        ("min_recall", 0.5, "none"),
        ("confidence", 0.95, 0.9),
        ("max_swing", 0.5, 0.6),
        ("max_swing", 0.5, "none"),
        ("max_recall_swing", 0.3, 0.4),
        ("regression_margin", 0.02, 0.03),
        ("max_recall_drop", 0.1, "none"),
        ("method", "strict", "wilson"),
        ("blank_labels", "error", "skip"),
        ("blank_scores", "error", "unscored"),
    ],
)
def test_a_looser_key_is_listed_and_a_tighter_one_is_not(key, tight, loose):
    tight, loose = (parse(f"{BASE}    {key}: {value}") for value in (tight, loose))
    (item,) = list_loosened(tight, loose)
    assert f"`{key}`" in item
    assert list(list_loosened(loose, tight)) == []


@pytest.mark.parametrize(
    ("until", "listed"), [(", until: 2998-12-31", 0), (", until: 2999-01-01", 0), (", until: 2999-01-02", 1), ("", 1)]
)
def test_a_waiver_that_lasts_longer_is_listed(until, listed):
    old = parse(BASE + "    classes: {hat: {waive: {reason: quiet, until: 2999-01-01}}}")
    new = parse(BASE + f"    classes: {{hat: {{waive: {{reason: quiet{until}}}}}}}")
    assert len(list(list_loosened(old, new))) == listed
