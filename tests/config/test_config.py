from dataclasses import astuple
from datetime import date
from pathlib import Path

import pytest

from pytest_shipgate.config.changes import loosened
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.errors import ConfigError

BASE = "layers:\n  drums:\n    scores: drums.csv\n    precision: 0.9\n"


def parse(text):
    return parse_config(text if isinstance(text, bytes) else text.encode(), Path("shipgate.yaml"), "shipgate.yaml")


def test_the_nearest_target_wins_and_none_turns_a_limit_off():
    layer = parse(
        "defaults: {precision: 0.5, min_recall: 0.2, min_support: 5}\n"
        + BASE
        + "    classes:\n      kick: {precision: 98e-2, min_recall: none, max_recall_swing: ~}\n"
    ).layers["drums"]
    assert astuple(layer.settings("other").target)[:5] == (0.9, 5, 0.2, None, 0.25)
    assert astuple(layer.settings("kick").target)[:5] == (0.98, 5, None, None, None)
    assert (layer.settings("other").line, layer.settings("kick").line) == (3, 7)


def test_names_stay_as_typed():
    layer = parse(BASE + "    classes: {no: , 010: , 1.10: , null: , 1e3: }\n    ignore: [on, 007]").layers["drums"]
    assert (list(layer.classes), layer.ignore) == (["no", "010", "1.10", "null", "1e3"], ("on", "007"))


def test_anchors_and_merges_work():
    text = BASE.replace("drums:", "drums: &base") + "  other:\n    precision: 0.8\n    <<: *base\n"
    other = parse(text).layers["other"]
    assert (other.target.precision, other.source.scores) == (0.8, ("drums.csv",))


def test_a_waiver_is_read_whole():
    text = BASE + "    classes:\n      a:\n        waive: {reason: few, until: 2027-03-01, checks: reach}\n"
    assert parse(text).layers["drums"].classes["a"].waiver == ("few", date(2027, 3, 1), ("reach",))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_is_the_same(encoding):
    assert parse(BASE.replace("\n", "\r\n").encode(encoding)) == parse(BASE)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (BASE.replace("0.9", "95"), 4, "write 0.95"),
        (BASE.replace("0.9", "95%"), 4, "write 0.95"),
        (BASE.replace("0.9", "0,95"), 4, "write 0.95"),
        (BASE.replace("0.9", "1"), 4, "cannot be 1"),
        (BASE.replace("0.9", "0"), 4, "must be over 0"),
        (BASE.replace("0.9", ".nan"), 4, "must be a number"),
        (BASE.replace("0.9", ""), 4, "has no value"),
        (BASE.replace("precision", "precison"), 4, "Did you mean 'precision'?"),
        (BASE.replace("layers", "layer"), 1, "Did you mean 'layers'?"),
        (BASE.replace("    precision: 0.9\n", ""), 2, "Add `precision"),
        (BASE.replace("    scores: drums.csv\n", ""), 2, "`scores`"),
        (BASE.replace("drums.csv", "s3://bucket/x.csv"), 3, "on this machine"),
        (BASE.replace("drums.csv", "!!python/name:os.system"), 3, "tag"),
        (BASE + "    precision: 0.5\n", 5, "already set on line 4"),
        (BASE + "    min_support: 2.5\n", 5, "whole number"),
        (BASE + "    folds: 1\n", 5, "from 2 to 1,000"),
        (BASE + "    method: stirct\n", 5, "Did you mean 'strict'?"),
        (BASE + "    confidence: 0.05\n", 5, "usual value is 0.95"),
        (BASE + "    encoding: klingon\n", 5, "cp1252"),
        (BASE + "    columns: {score: {class}}\n", 5, "in quotes"),
        (BASE + "    columns: {label:truth}\n", 5, "space after the colon"),
        (BASE + "    columns: {label: a, correct: b, class: c}\n", 5, "Keep one"),
        (BASE + "    classes: [a, b]\n", 5, "`name: value` pairs"),
        (BASE + "    classes: {a: {waive: true}}\n", 5, "needs its reason"),
        (BASE + "    classes: {a: {waive: {reason: x, until: 01/02/2027}}}\n", 5, "year-month-day"),
        (BASE + "    classes: {a: {waive: {reason: x, checks: [reech]}}}\n", 5, "Did you mean 'reach'?"),
        (BASE + "    classes: {a: }\n    ignore: [a]\n", 6, "both `ignore` and `classes`"),
        ((BASE + "    # Mönch\n").encode("latin-1"), 5, "UTF-8"),
        ("", 1, "the gate is empty"),
        ("layers: {}\n", 1, "the gate is empty"),
        ("version: 1\nchecks:\n  - lint\n", 1, "not a pytest-shipgate config"),
        ("version: 1\ndefaults: {a: b}\nproject: x\n", 1, "--shipgate-config"),
        pytest.param("#" * (2 << 20), 1, "1 MiB", id="huge"),
        pytest.param("layers: " + "[" * 5000, 1, "nested", id="deep"),
        ("layers: &a {x: *a}\n", 1, "aliases"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)), 1, "aliases"),
    ],
)
def test_an_error_names_the_line_and_the_remedy(text, line, said):
    with pytest.raises(ConfigError) as error:
        parse(text)
    assert str(error.value).startswith(f"shipgate.yaml:{line}: ")
    assert said in str(error.value)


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
        ("", "classes: {a: {waive: {reason: x}}}", ["drums / a: waiver added for every check (x)"]),
        ("classes: {a: {waive: {reason: x}}}", "classes: {a: {waive: {reason: x, checks: [reach]}}}", []),
        (
            "classes: {a: {waive: {reason: x, until: 2030-01-01}}}",
            "classes: {a: {waive: {reason: x}}}",
            ["drums / a: waiver extended from 2030-01-01 to no end (x)"],
        ),
    ],
)
def test_what_a_change_loosens_is_listed(old, new, listed):
    assert list(loosened(parse(f"{BASE}    {old}"), parse(f"{BASE}    {new}"))) == listed
