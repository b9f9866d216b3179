"""The file that services use, on policies written out here."""

import doctest
import hashlib
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pytest_shipgate import policy as module
from pytest_shipgate.config.parse import read_policy
from pytest_shipgate.errors import DataError
from pytest_shipgate.policy import load_policy, model_hash, threshold_checksum
from pytest_shipgate.read import cells
from tests.conftest import ROOT, drums

pytestmark = pytest.mark.usefixtures("without_fragility")

WEIGHTS = b"weights"

SERVING = {"rule": "score >= threshold", "decide": "argmax", "after": None}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("router.onnx").write_bytes(WEIGHTS)
    write()


def entry(threshold, portable=None):
    checksum = {} if portable is None else {"checksum": threshold_checksum(threshold, portable)}
    return {"threshold": threshold, "portable_threshold": portable} | checksum


def write(rule="score >= threshold", decide="argmax", classes=None, **top):
    document = {
        "format": 2,
        "verdict": "pass",
        "layers": {"router": classes or {"banking": entry(0.6, 0.59), "travel": entry(0.5)}, "banking": {}},
        "serving": {
            "router": {"rule": rule, "decide": decide, "after": None},
            "banking": {"rule": rule, "decide": "each", "after": {"layer": "router", "class": "banking"}},
        },
        "models": {"router": hashlib.sha256(WEIGHTS).hexdigest()},
    }
    Path("policy.json").write_text(json.dumps(document | top))
    return "policy.json"


def test_the_examples_in_its_docstrings_hold():
    results = doctest.testmod(module)
    assert results.attempted >= 5
    assert results.failed == 0


@pytest.mark.parametrize(
    ("decide", "scores", "fired"),
    [
        ("each", {"banking": 0.7, "travel": 0.8}, ["travel", "banking"]),
        ("each", {"banking": 0.59, "travel": 0.5}, ["banking", "travel"]),
        ("each", {"banking": 0.58, "travel": 0.49}, []),
        ("each", {"other": 0.99, "banking": np.float32(0.6)}, ["banking"]),
        ("argmax", {"banking": 0.7, "travel": 0.8}, ["travel"]),
        ("argmax", {"banking": 0.7, "other": 0.8}, []),
        ("argmax", {"banking": 0.55, "travel": 0.52}, []),
        ("argmax", {"banking": 0.7, "travel": 0.7, "other": 0.7}, ["banking", "travel"]),
        ("argmax", {"other": math.nan, "banking": 0.7, "travel": None}, ["banking"]),
        ("argmax", {}, []),
    ],
)
def test_what_fires(decide, scores, fired):
    assert load_policy(write(decide=decide)).fired("router", scores) == fired


@pytest.mark.parametrize(("decide", "fired"), [("each", ["b", "a"]), ("argmax", ["b"])])
def test_lower_scores_may_be_better(decide, fired):
    path = write("score <= threshold", decide, {"a": entry(2.0, 2.01), "b": entry(1.0), "c": entry(0.1)})
    assert load_policy(path).fired("router", {"a": 2.01, "b": 1.0, "c": 1.5}) == fired


def test_a_hard_label_may_be_an_integer():
    policy = load_policy(write("hard labels", "each", {"3": entry(1.0)}))
    assert policy.fired("router", {3: 1}) == ["3"]
    assert policy.fired("router", {4: 1}) == []


def test_only_the_routing_class_leads_on():
    assert load_policy("policy.json").after("router", "travel") == []


@pytest.mark.parametrize("scores", [{"p_banking": 0.9, "p_travel": 0.1}, {0: 0.9, 1: 0.1}])
def test_scores_under_other_names_are_an_error_and_no_abstention(scores):
    with pytest.raises(ValueError, match="none is a class of 'router'"):
        load_policy("policy.json").fired("router", scores)


@pytest.mark.parametrize("scores", [{"oos": 0.9, "new": 0.1}, {"new": 0.9}])
def test_a_left_out_class_or_one_unknown_class_abstains(scores):
    assert load_policy(write(left_out={"router": {"oos": "ignored"}})).fired("router", scores) == []


@pytest.mark.parametrize("rule", ["score >= threshold", "hard labels"])
@pytest.mark.parametrize("name", ["positive", "yes", "1"])
def test_a_binary_layer_takes_every_flag_that_the_gate_takes(rule, name):
    policy = load_policy(write(rule, "each", {name: entry(1)}))
    for word in [*cells._WORDS, *cells._LETTERS]:
        for key in (word, word.upper(), f"{word.title()}\n"):
            assert policy.fired("router", {key: 1}) == [name] * cells.flag_of(word)
    assert [policy.fired("router", {key: 1}) for key in (1, 1.0, True, 0, False)] == [[name]] * 3 + [[]] * 2


@pytest.mark.parametrize(
    ("rule", "classes", "scores", "fired"),
    [
        ("score >= threshold", ["cat", "fox"], {"cat": 0.1, "Fox": 0.9}, ["fox"]),
        ("score >= threshold", ["positive", "negative"], {"POSITIVE": 0.9}, ["positive"]),
        ("score >= threshold", ["cat"], {"cat": 0.1, "Cat": 0.9}, []),
        ("score >= threshold", ["us", "US"], {"Us": 0.9}, []),
        ("score >= threshold", ["1.0", "1"], {"1.0": 0.9}, ["1.0"]),
        ("hard labels", ["1", "2", "3"], {2.0: 1}, ["2"]),
        ("hard labels", ["1", "2", "3"], {"yes": 1}, []),
        ("hard labels", ["safe", "unsafe"], {"safe\n": 1}, ["safe"]),
        ("hard labels", ["safe", "unsafe"], {"Safe": 1}, []),
        ("hard labels", ["0"], {-1: 1}, []),
        ("hard labels", ["N"], {"F": 1}, []),
    ],
)
def test_a_name_is_matched_as_the_gate_matches_it_in_a_file(rule, classes, scores, fired):
    assert load_policy(write(rule, "each", dict.fromkeys(classes, entry(0.5)))).fired("router", scores) == fired


def test_several_unknown_hard_labels_abstain():
    assert load_policy(write("hard labels", "each")).fired("router", {"a": 1, "b": 1}) == []


def test_a_bare_row_of_scores_is_refused():
    with pytest.raises(TypeError, match="zip"):
        load_policy("policy.json").fired("router", np.array([0.9, 0.1]))


def test_a_misspelt_layer_is_an_error_and_no_abstention():
    with pytest.raises(ValueError, match="no layer 'ruoter'"):
        load_policy("policy.json").fired("ruoter", {"banking": 1})


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"verdict": "fail"}, "its verdict is 'fail'"),
        ({"verdict": None}, "not 'pass'"),
        ({"format": 4}, "Upgrade"),
        ({"serving": {}}, "how to serve 'router'"),
        ({"decide": "top_2"}, "how to serve 'router'"),
        ({"classes": {"a": entry(math.nan)}}, "no number"),
        ({"models": {"router": "0" * 64}}, "another model"),
        ({"models": {}}, "records no model"),
    ],
)
def test_what_cannot_be_served_is_refused(changes, said):
    with pytest.raises(ValueError, match=said):
        load_policy(write(**changes), models={"router": "router.onnx"})


def test_a_folders_hash_follows_its_names_and_content_and_not_its_place():
    Path("model/part").mkdir(parents=True)
    Path("model/part/a.bin").write_bytes(b"a")
    listing = f'["{hashlib.sha256(b"a").hexdigest()} part/a.bin"]'
    assert model_hash("model") == hashlib.sha256(listing.encode()).hexdigest()
    shutil.copytree("model", "far/away")
    Path("far/away/.DS_Store").write_bytes(b"x")
    assert model_hash(Path("far/away").absolute()) == model_hash("model")
    Path("far/away/part/a.bin").rename("far/away/part/b.bin")
    assert model_hash("far/away") != model_hash("model")


def test_a_lists_hash_needs_every_file_in_any_order():
    assert model_hash(["router.onnx"]) == model_hash("router.onnx")
    assert model_hash(["router.onnx", "policy.json"]) == model_hash(["policy.json", "router.onnx"])
    assert model_hash(["router.onnx", "policy.json"]) != model_hash(["router.onnx", "router.onnx"])


def test_an_empty_folder_is_no_model():
    Path("empty").mkdir()
    with pytest.raises(ValueError, match="no model file"):
        model_hash("empty")


def test_importing_it_loads_no_library():
    code = "import sys, pytest_shipgate.policy; print({'numpy', 'polars', 'pytest', 'yaml'} & set(sys.modules))"
    root = Path(module.__file__).parent.parent
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).strip() == "set()"


def test_a_copy_works_with_nothing_installed():
    shutil.copy(module.__file__, "served.py")
    code = "import served; print(served.load_policy('policy.json').fired('router', {'travel': 1}))"
    assert subprocess.check_output([sys.executable, "-S", "-E", "-c", code], text=True).strip() == "['travel']"


def test_the_gate_grades_the_portable_threshold_of_any_verdict():
    assert read_policy(Path(write(verdict="fail")), "live.json", "router", SERVING).thresholds == {
        "banking": 0.59,
        "travel": 0.5,
    }


def test_the_gate_refuses_a_policy_of_the_other_direction():
    with pytest.raises(DataError, match="'score <= threshold', and the config with 'score >= threshold'"):
        read_policy(Path(write("score <= threshold")), "live.json", "router", SERVING)


def test_it_fires_on_the_rows_that_the_gates_thresholds_do(project):
    project.scores((3.5, 3.5, 3.5))
    classes = project.run("--shipgate-report=policy:gated.json").classes
    policy = load_policy(project.path / "gated.json")
    for row in drums((3.5, 3.5, 3.5)).iter_rows(named=True):
        scores = {name: row[f"p_{name}"] for name in classes}
        expected = {name for name, score in scores.items() if score >= classes[name]["threshold"]}
        assert set(policy.fired("drums", {name: np.float32(score) for name, score in scores.items()})) == expected


def test_a_layer_after_a_renamed_one_is_graded():
    serving = SERVING | {"decide": "each", "after": {"layer": "domains", "class": "banking"}}
    assert read_policy(Path(write()), "live.json", "banking", serving).thresholds == {}
    with pytest.raises(DataError, match="'router / banking', and the config with 'router / travel'"):
        read_policy(Path(write()), "live.json", "banking", serving | {"after": {"layer": "router", "class": "travel"}})


def test_a_renamed_layer_is_graded_under_its_old_name():
    assert read_policy(Path(write()), "live.json", "domains", SERVING, "router").thresholds == {
        "banking": 0.59,
        "travel": 0.5,
    }


def edit_first_class(source, **changes):
    document = json.loads(Path(source).read_text(encoding="utf-8"))
    layer, classes = next(iter(document["layers"].items()))
    name, fields = next(iter(classes.items()))
    for key, change in changes.items():
        fields[key] = None if change is None else fields[key] + change
    Path("edited.json").write_text(json.dumps(document | {"verdict": "pass"}))
    return layer, name, fields["threshold"]


POLICIES = ["policy.json", ROOT / "tests/format_1/policy.json", ROOT / "tests/format_2/policy.json"]


@pytest.mark.parametrize("source", POLICIES, ids=["checksum", "format 1", "format 2"])
@pytest.mark.parametrize("key", ["threshold", "portable_threshold"])
@pytest.mark.parametrize("change", [0.1, -0.01, 1e-5])
def test_an_edited_threshold_is_refused(source, key, change):
    edit_first_class(source)
    load_policy("edited.json")
    edit_first_class(source, **{key: change})
    with pytest.raises(ValueError, match="was edited"):
        load_policy("edited.json")


@pytest.mark.parametrize("source", POLICIES, ids=["checksum", "format 1", "format 2"])
def test_an_edited_threshold_is_served_once_the_portable_one_is_null(source):
    layer, name, threshold = edit_first_class(source, threshold=0.1, portable_threshold=None)
    assert load_policy("edited.json").thresholds(layer)[name] == threshold


@pytest.mark.parametrize(("rule", "sign"), [("score >= threshold", 1), ("score <= threshold", -1)])
@pytest.mark.parametrize(
    ("threshold", "portable"),
    [
        (0.0, -1e-6),
        (1.0, 0.999999),
        (0.5, 0.4999999),
        (-12.5, -12.5001),
        (0.7, 0.7),  # locked
        (0.99999994, float(np.nextafter(np.float32(0.99999994), np.float32(0)))),
        (1e-60, float(np.nextafter(np.float32(0), np.float32(-1)))),
        (1e300, float(np.finfo(np.float32).max)),
    ],
)
def test_every_kind_of_pair_that_was_written_without_a_checksum_loads(rule, sign, threshold, portable):
    path = write(rule, classes={"a": {"threshold": sign * threshold, "portable_threshold": sign * portable}})
    assert load_policy(path).thresholds("router") == {"a": sign * portable}


def test_the_checksum_is_part_of_the_stored_format():
    assert threshold_checksum(0.6, 0.59) == "52e9cf6a"


def test_the_gate_writes_a_checksum_that_shows_an_edit_to_either_threshold(project):
    project.run("--shipgate-report=policy:gated.json")
    assert "checksum" in json.loads(project.read("gated.json"))["layers"]["drums"]["kick"]
    load_policy("gated.json")
    for key in ("threshold", "portable_threshold"):
        edit_first_class("gated.json", **{key: 1e-12})
        with pytest.raises(ValueError, match="class 'kick' was edited"):
            load_policy("edited.json")


def test_a_yes_or_no_layer_refuses_a_score_of_another_name():
    policy = load_policy(write(decide="each", classes={"positive": entry(0.5)}))
    assert [policy.fired("router", {name: 0.9}) for name in ("yes", "no", "NEGATIVE")] == [["positive"], [], []]
    with pytest.raises(ValueError, match=r"such as \['positive'\]"):
        policy.decide("router", {"fraud": 0.9})


def write_tiers(sign=1, review=None, **more):
    banking = entry(sign * 0.6, sign * 0.59) | {"review": review or entry(sign * 0.3, sign * 0.25)}
    rule = "score >= threshold" if sign > 0 else "score <= threshold"
    return write(rule, classes={"banking": banking, "travel": entry(sign * 0.5)}, format=3, **more)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("decide", "banking", "travel", "expected"),
    [
        ("each", 0.59, 0.7, [("travel", "act"), ("banking", "act")]),
        ("each", 0.58, 0.5, [("banking", "review"), ("travel", "act")]),
        ("each", 0.25, 0.4, [("banking", "review")]),
        ("each", 0.24, 0.4, []),
        ("each", math.nan, 0.4, []),
        ("argmax", 0.58, 0.5, [("banking", "review")]),
        ("argmax", 0.3, 0.4, []),
    ],
)
def test_it_decides_between_act_and_review_and_only_what_is_acted_on_has_fired(sign, decide, banking, travel, expected):
    policy, scores = load_policy(write_tiers(sign, decide=decide)), {"banking": sign * banking, "travel": sign * travel}
    assert policy.decide("router", scores) == expected
    assert policy.fired("router", scores) == [name for name, decision in expected if decision == "act"]


@pytest.mark.parametrize("edit", [{"threshold": 0.4}, {"portable_threshold": 0.2}, {"threshold": None}])
def test_an_edited_review_threshold_is_refused_on_loading(edit):
    with pytest.raises(ValueError, match="the review tier of class 'banking'"):
        load_policy(write_tiers(review=entry(0.3, 0.25) | edit))


def test_a_stored_policy_of_format_3_opens_whole():
    policy = load_policy(ROOT / "tests/format_3/policy_with_review.json")
    assert policy.review_thresholds("top") == {"owl": 0.100999, "wren": 0.126999}
    decisions = [policy.decide("distance", {"owl": far}) for far in (0.6, 0.8155, 0.816)]
    assert decisions == [[("owl", "act")], [("owl", "review")], []]
