import pytest

from pytest_shipgate.config.changes import loosened
from pytest_shipgate.errors import ConfigError
from tests.config.test_config import parse

BARE = "layers:\n  m:\n    scores: s.csv\n"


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


@pytest.mark.parametrize(
    ("old", "new", "listed"),
    [
        ("fpr: 0.01", "fpr: 0.02", "m: `fpr` went from 0.01 to 0.02"),
        ("recall: 0.9", "precision: 0.9", "m: `recall` went from 0.9 to none"),
        ("recall: 0.9, max_fpr: 0.1", "recall: 0.9", "m: `max_fpr` went from 0.1 to none"),
        ("precision: 0.9, prevalence: 0.01", "precision: 0.9", "m: `prevalence` went from 0.01 to none"),
        ("fpr: 0.1, model: m.onnx", "fpr: 0.1", "m: `model` no longer has m.onnx"),
        ("fpr: 0.1", "fpr: 0.1, waive: {reason: x}", "m: waiver added for every check (x)"),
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
def test_what_a_change_loosens_is_listed(old, new, listed):
    assert list(loosened(*(parse(f"layers: {{m: {{scores: s.csv, {keys}}}}}") for keys in (old, new)))) == [listed]
