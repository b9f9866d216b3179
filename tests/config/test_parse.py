"""Reading a config: inheritance, and the line and remedy of each error."""

from dataclasses import astuple
from datetime import date
from pathlib import Path

import pytest

from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.errors import ConfigError

BASE = "layers:\n  drums:\n    scores: drums.csv\n    precision: 0.9\n"
BARE = "layers:\n  m:\n    scores: s.csv\n"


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


def layer(*lines):
    return BARE + "".join(f"    {line}\n" for line in lines)


def test_the_nearest_goal_replaces_the_others_and_what_only_they_use():
    text = "defaults: {precision: 0.9, trim: true, method: strict}\n" + layer("classes: {a: {recall: 0.8}}")
    target = parse(text).layers["m"].settings("a").target
    assert (target.precision, target.recall, target.trim, target.method) == (None, 0.8, False, "wilson")


def test_a_class_inherits_what_its_layer_s_goal_has_no_use_for():
    text = "defaults: {precision: 0.9, method: strict}\n" + layer("recall: 0.8", "classes: {a: {precision: 0.8}}")
    found = parse(text).layers["m"]
    assert (found.target.method, found.settings("a").target.method) == ("wilson", "strict")


def test_several_goals_stand_together_at_a_class_s_own_threshold():
    found = parse(layer("recall: 0.9", "fpr: 0.1", "classes: {a: {threshold: 0.4}}")).layers["m"]
    assert [goal.key for goal in found.settings("a").target.goals] == ["recall", "fpr"]


@pytest.mark.parametrize(
    ("lines", "line", "said"),
    [
        (("precision: 0.9", "recall: 0.9"), 5, "such as `min_recall`"),
        (("recall: 0.9", "trim: true"), 5, "`trim` has no meaning"),
        (("fpr: 0.1", "method: strict"), 5, "`method` has no meaning"),
        (("recall: 0.9", "threshold: 0.4", "max_swing: 0.1"), 6, "nothing is searched"),
        (("recall: 0.9", "columns: {prediction: p}", "threshold: 0.4"), 6, "hard labels"),
        (("recall: 0.9", "columns: {prediction: p}", "decide: argmax"), 6, "hard labels"),
        (("recall: 0.9", "lower_is_better: true", "floor: 0.1"), 6, "`floor` has no meaning"),
        (("recall: 0.9", "threshold: 0.4", "floor: 0.6"), 6, "`floor` has no meaning"),
        (("fpr: 0",), 4, "must be over 0"),
        (("recall: 1",), 4, "cannot be 1"),
        (("precision: 0.9", "prevalence: 1"), 5, "under 1"),
        (("precision: 0.9", "prevalence: 0"), 5, "over 0"),
        (("precision: 0.9", "slices: {site: {recall: 0.9}}"), 5, "Did you mean 'min_recall'?"),
        (("precision: 0.9", "waive: {reason: null}"), 5, "needs its reason"),
        (("precision: 0.9", "classes: {a: {waive: {reason: ~}}}"), 5, "needs its reason"),
        (("precision: 0.9", "classes: {a: {renamed_from: {layer: n}}}"), 5, "renamed_from: {layer: router, class:"),
        (("precision: 0.9", "classes: {a: {renamed_from: [n, b]}}"), 5, "names a layer and its class"),
        (("precision: 0.9", "renamed_from: {layer: n, class: a}"), 5, "put this key under that class"),
        (("precision: 0.9", "after: router"), 5, "after: {layer: router, class: banking}"),
        (("precision: 0.9", "after: {layer: n, class: a}"), 5, "which is no layer"),
        (("precision: 0.9", "after: {layer: m, class: a}"), 5, "in a circle"),
    ],
)
def test_a_contradiction_names_its_line(lines, line, said):
    with pytest.raises(ConfigError) as error:
        parse(layer(*lines))
    assert str(error.value).startswith(f"shipgate.yaml:{line}: ")
    assert said in str(error.value)


def test_a_class_is_renamed_within_its_layer_or_moved_from_another():
    keys = {"a": "x", "b": "{layer: n, class: y}", "c": "{layer: m, class: z}"}
    classes = [f"  {name}: {{renamed_from: {value}}}" for name, value in keys.items()]
    found = parse(layer("precision: 0.9", "classes:", *classes)).layers["m"]
    assert [str(settings.renamed_from) for settings in found.classes.values()] == ["x", "n / y", "m / z"]
    assert found.former_names == {"a": "x", "c": "z"}
