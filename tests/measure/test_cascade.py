"""Argmax, cascades, coverage and stale scores: the gate counts what the policy's loader fires on."""

import json

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import ShipgateError, evaluate
from pytest_shipgate.policy import load_policy
from tests.conftest import drums
from tests.helpers import by_name, figures, gate

pytestmark = pytest.mark.usefixtures("without_fragility")

NAMES = ["kick", "snare", "hat"]
CASCADE = """
    defaults: {precision: 0.8}
    layers:
      leaf: {scores: leaf.csv, after: {layer: middle, class: kick}}
      middle: {scores: middle.csv, after: {layer: router, class: drum}, decide: argmax}
      router: {scores: router.csv, decide: argmax}
"""


def write_cascade(seed=0, router_skill=3.0):
    """Three layers over the same rows: drum or cymbal, then which drum, then which kick."""
    rng, size = np.random.default_rng(seed), 1600
    leaf = np.array(["soft", "hard", "snare", "crash"])[np.arange(size) % 4]
    middle = np.where(np.isin(leaf, ["soft", "hard"]), "kick", leaf)
    layers = {
        "router": (np.where(leaf == "crash", "cymbal", "drum"), ["drum", "cymbal"], router_skill),
        "middle": (middle, ["kick", "snare"], 3.5),
        "leaf": (leaf, ["soft", "hard"], 3.5),
    }
    frames = {}
    for layer, (label, names, skill) in layers.items():
        scores = {f"p_{name}": (rng.normal(size=size) + skill * (label == name)).round(1) for name in names}
        frames[layer] = pl.DataFrame({"id": range(size), "label": label} | scores)
        frames[layer].sample(fraction=1, shuffle=True, seed=len(layer)).write_csv(f"{layer}.csv")
    return frames


@pytest.fixture
def cascade(project):
    project.write("shipgate.yaml", CASCADE)
    write_cascade()
    return project


def test_argmax_is_the_same_as_blanking_every_other_score(tmp_path):
    frame = drums((3, 3, 3)).with_columns(pl.col("^p_.*$").round(1))
    top = pl.max_horizontal("^p_.*$")
    frame.with_columns(pl.when(pl.col(f"p_{n}") == top).then(f"p_{n}") for n in NAMES).write_csv(tmp_path / "top.csv")
    frame.write_csv(tmp_path / "wide.csv")
    long = frame.rename({f"p_{name}": name for name in NAMES}).unpivot(NAMES, index=["id", "label", "fold"])
    long.write_csv(tmp_path / "long.csv")
    expected = figures(gate(tmp_path, "scores: top.csv\nblank_scores: unscored\nignore: [hat]"))
    for keys in ("scores: wide.csv", "scores: long.csv\ncolumns: {class: variable, score: value}"):
        assert figures(gate(tmp_path, f"{keys}\ndecide: argmax\nignore: [hat]")) == expected
    found = evaluate(
        frame["label"], frame[:, 3:].to_numpy(), classes=NAMES, folds=frame["fold"], precision=0.9, decide="argmax"
    )
    assert found["kick"].threshold == expected["kick"]["threshold"]
    assert found["kick"].curve().recall[0] < 1


def without_hats():
    """Bare class names, and a model that knows a class of which the file has no row."""
    return drums((2, 2, 2)).rename({f"p_{name}": name for name in NAMES}).filter(pl.col("label") != "hat")


@pytest.mark.parametrize("keys", ["", "lower_is_better: true"])
def test_argmax_does_not_leave_out_a_column_that_may_be_a_class(tmp_path, keys):
    frame = without_hats()
    frame.write_csv(tmp_path / "bare.csv")
    layer = f"scores: bare.csv\ndecide: argmax\n{keys}\n"
    assert "'hat' would win some rows" in gate(tmp_path, layer)["error"]

    top = pl.min_horizontal(NAMES) if keys else pl.max_horizontal(NAMES)
    for remedy in ('columns: {score: "{class}"}', "classes: {hat: {}}"):
        found = by_name(gate(tmp_path, f"{layer}{remedy}\nthreshold: {1 if keys else 0}"))["kick"]["held_out"]
        assert found["tp"] == len(frame.filter(pl.col("kick") == top, label="kick"))
    assert list(by_name(gate(tmp_path, f"{layer}class_names: [kick, snare]"))) == ["kick", "snare"]


def test_argmax_does_not_leave_out_a_column_of_a_frame_that_classes_lacks():
    frame = without_hats()
    arguments = {"classes": ["kick", "snare"], "precision": 0.9}
    assert list(evaluate(frame["label"], frame[NAMES], **arguments)) == ["kick", "snare"]
    with pytest.raises(ShipgateError, match=r"'y_scores.hat' would win some rows.* add them to `classes`"):
        evaluate(frame["label"], frame[NAMES], **arguments, decide="argmax")


def test_a_spare_column_of_a_frame_follows_the_rows_that_are_left_out():
    frame = drums().rename({f"p_{name}": name for name in NAMES})
    scores = frame[NAMES].with_columns(row=pl.int_range(pl.len()), took=pl.duration(seconds=1), note=pl.lit("x"))
    arguments = {"classes": NAMES, "precision": 0.9, "decide": "argmax", "weights": np.arange(900) > 2}
    found, plain = (evaluate(frame["label"], given, **arguments) for given in (scores, frame[NAMES]))
    assert found["kick"].held_out == plain["kick"].held_out


def test_probabilities_that_sum_to_one_leave_no_room_for_another_class(tmp_path):
    frame = without_hats().drop("hat")
    frame = frame.with_columns(pl.col("kick", "snare") / pl.sum_horizontal("kick", "snare"))
    frame.with_columns(entropy=0.69, confidence=pl.max_horizontal("kick", "snare").round(2)).write_csv(
        tmp_path / "s.csv"
    )
    assert list(by_name(gate(tmp_path, "scores: s.csv\ndecide: argmax"))) == ["kick", "snare"]


def test_argmax_of_one_score_is_refused(tmp_path):
    drums().select("label", score="p_kick").write_csv(tmp_path / "one.csv")
    assert "this layer has one" in gate(tmp_path, "scores: one.csv\npositive: kick\ndecide: argmax")["error"]


def test_a_later_layer_must_have_the_positives_that_are_not_passed_on(project):
    frames = write_cascade()
    project.write("shipgate.yaml", CASCADE)
    lost = frames["router"].filter(pl.col("p_drum") < pl.col("p_cymbal"), label="drum")["id"].to_list()
    frames["middle"].filter(~pl.col("id").is_in(lost)).write_csv("middle.csv")
    run = project.run()
    assert run.ret == 1
    assert f"lacks or leaves out {len(lost)} positives of router / drum" in run.text


def test_a_label_that_is_meant_for_a_later_layer_and_has_no_scores_fails(cascade):
    warning = "belong to middle / kick, but this layer has no score"
    assert "but this layer has no score" not in cascade.run().text
    pl.read_csv("leaf.csv").drop("p_hard").write_csv("leaf.csv")
    run = cascade.run()
    assert (run.ret, f"The rows of 'hard' {warning}" in run.text) == (1, True)
    cascade.write("shipgate.yaml", CASCADE.replace("leaf.csv,", "leaf.csv, ignore: [hard],"))
    text = cascade.run().text
    assert (warning in text, "fits no class" in text) == (False, False)
    cascade.write("shipgate.yaml", CASCADE.replace("leaf.csv,", "leaf.csv, classes: {hard: {}},"))
    assert cascade.run().classes["hard"]["diagnosis"]["cause"] == "no_scores"


def test_argmax_takes_a_file_with_numbers_that_are_no_class(tmp_path):
    frame = without_hats().drop("hat")
    frame.write_csv(tmp_path / "plain.csv")
    others = {"age": pl.int_range(pl.len()) % 80, "confidence": pl.max_horizontal("kick", "snare"), "loss": -1.5}
    others["is_night"] = (pl.int_range(pl.len()) % 3 == 0).cast(int)
    frame.with_columns(**others).write_csv(tmp_path / "more.csv")
    plain, more = (gate(tmp_path, f"scores: {name}.csv\ndecide: argmax") for name in ("plain", "more"))
    assert (figures(more), more["unused_columns"]) == (figures(plain), list(others))


@pytest.mark.parametrize(("seed", "retrained"), [(0, False), (1, False), (2, True), (3, True)])
def test_the_loader_fires_on_the_rows_that_the_gate_counted(project, seed, retrained):
    frames = write_cascade(seed)
    project.write("shipgate.yaml", CASCADE)
    assert project.run("--shipgate-report=policy:live.json").ret == 0
    graded = CASCADE.replace(".csv,", ".csv, shipped_policy: live.json,")
    project.write(
        "shipgate.yaml", graded.replace("router.csv,", "router.csv, precision: 0.9,") if retrained else graded
    )
    if retrained:  # the new thresholds then pass on other rows than production's do
        frames = write_cascade(seed, router_skill=2.0)
    report, policy = project.run().report, load_policy("live.json")
    rows = {layer: frame.rows(named=True) for layer, frame in frames.items()}
    fired = {layer: [[] for _ in own] for layer, own in rows.items()}
    for index in range(1600):
        waiting = ["router"]
        for layer in waiting:
            scores = {key[2:]: value for key, value in rows[layer][index].items() if key.startswith("p_")}
            fired[layer][index] = policy.fired(layer, scores)
            waiting += [later for name in fired[layer][index] for later in policy.after(layer, name)]
    for layer in report["layers"]:
        answers, own = fired[layer["name"]], rows[layer["name"]]
        sizes = np.array([len(answer) for answer in answers])
        assert retrained or layer["coverage"] == pytest.approx(
            {"none": (sizes == 0).mean(), "several": (sizes > 1).mean()}
        )
        for entry in layer["classes"]:
            right = [
                row["label"] == entry["name"]
                for row, answer in zip(own, answers, strict=True)
                if entry["name"] in answer
            ]
            assert (entry["shipped"]["tp"], entry["shipped"]["fp"]) == (sum(right), len(right) - sum(right))
            assert retrained or entry["shipped"]["gain"] == 0


def test_labels_of_other_branches_are_negatives_and_one_node_id_works(cascade):
    run = cascade.run("shipgate.yaml::leaf::soft")
    assert run.ret == 0
    assert [layer["name"] for layer in run.report["layers"]] == ["leaf", "middle", "router"]
    assert run.report["layers"][0]["not_judged"] == ["hard"]


def test_a_failure_says_where_the_misses_were_lost(cascade):
    frames = write_cascade(router_skill=1.5)
    cascade.write("shipgate.yaml", CASCADE.replace("middle.csv,", "middle.csv, min_recall: 0.99,"))
    found = cascade.run().classes
    router = frames["router"].select(pl.col("p_drum") >= pl.max_horizontal("p_cymbal", found["drum"]["threshold"]))
    lost = (~router.to_series() & (frames["middle"]["label"] == "snare")).sum()
    here = found["snare"]["held_out"]["fn"] - lost
    assert f"Misses: {lost} lost upstream, at router / drum, and {here} lost here." in found["snare"]["message"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("router.csv,", "absent.csv,", "it comes after 'router', which cannot be judged"),
        ("router.csv,", "router.csv, precision: 0.9999,", "has no threshold to ship"),
        ("router.csv,", "router.csv, columns: {id: none},", "which has no ids"),
        ("middle.csv,", "middle.csv, columns: {id: none},", "and has no ids"),
        ("middle.csv,", "middle.csv, where: {label: kick},", "that this layer lacks"),
        ("class: drum", "class: drums", "Did you mean 'drum'?"),
    ],
)
def test_a_broken_link_fails_every_layer_after_it(cascade, old, new, said):
    cascade.write("shipgate.yaml", CASCADE.replace(old, new))
    run = cascade.run()
    leaf, middle, _ = run.report["layers"]
    assert run.ret == 1
    assert said in middle["error"]
    assert "it comes after 'middle'" in leaf["error"]


def test_a_layer_that_the_policy_would_never_reach_is_a_warning(cascade):
    cascade.write("shipgate.yaml", CASCADE.replace("router.csv,", "router.csv, min_recall: 1, waive: {reason: x},"))
    assert cascade.run().text.count("no row would reach this layer") == 2


def test_rows_that_the_earlier_layer_lacks_fail(cascade):
    pl.read_csv("router.csv").head(1500).write_csv("router.csv")
    run = cascade.run()
    assert all("reading" in entry["failed"] for entry in run.report["layers"][1]["classes"])
    assert "'router' lacks 100 of this layer's rows." in run.text


def test_a_policy_that_decides_otherwise_is_not_graded(project):
    project.run("--shipgate-report=policy:live.json")
    project.configure("decide: argmax\nshipped_policy: live.json")
    assert "with `decide` 'each', and the config with 'argmax'" in project.run().report["layers"][0]["error"]


def test_argmax_is_refused_on_counts_by_class(tmp_path):
    rows = pl.DataFrame({"class": ["a", "b"] * 2, "correct": [1, 0, 0, 1], "score": 0.5, "fold": [0, 0, 1, 1], "n": 9})
    rows.write_csv(tmp_path / "s.csv")
    keys = "scores: s.csv\ncolumns: {class: class, correct: correct, count: n}"
    assert by_name(gate(tmp_path, keys))
    assert "before counting" in gate(tmp_path, keys + "\ndecide: argmax")["error"]


@pytest.fixture
def modelled(project):
    project.write("model/weights.bin", "first")
    project.configure("model: model", top="baseline: base.json\n")
    assert project.run("--shipgate-update", "--shipgate-report=policy:live.json").ret == 0
    project.write("model/weights.bin", "second")
    return project


def test_a_new_model_with_old_scores_is_stale_until_it_is_scored(modelled):
    assert modelled.run().classes["kick"]["failed"] == ["stale"]
    assert modelled.run("--shipgate-update").ret == 1
    assert modelled.run().ret == 1
    modelled.scores(seed=1)
    run = modelled.run()
    assert run.ret == 0
    assert "`stale` would miss the model's next change" in run.text


def test_a_waiver_and_an_update_accept_a_model_that_scores_the_same(modelled):
    modelled.configure("model: model\nwaive: {reason: exported again, checks: [stale]}", top="baseline: base.json\n")
    assert modelled.run("--shipgate-update").ret == 0
    modelled.configure("model: model", top="baseline: base.json\n")
    assert modelled.run().ret == 0


def test_a_merged_waiver_accepts_no_further_model(modelled):
    modelled.commit()
    modelled.configure("model: model\nwaive: {reason: exported again, checks: [stale]}", top="baseline: base.json\n")
    modelled.run("--shipgate-update")
    assert "Remove it once the model is merged" in modelled.run().text
    run = modelled.run("--shipgate-against=main")
    assert run.ret == 0
    assert "a policy from this run has none of them" not in run.text
    modelled.commit()
    modelled.write("model/weights.bin", "third")
    modelled.run("--shipgate-update")
    run = modelled.run("--shipgate-against=main")
    assert (run.ret, "cannot accept a new model" in run.text) == (1, True)


def test_the_policy_keeps_format_1_and_refuses_another_model(modelled):
    assert json.loads(modelled.read("live.json"))["format"] == 1
    with pytest.raises(ValueError, match="model"):
        load_policy("live.json", models={"drums": "model"})
    modelled.write("model/weights.bin", "first")
    assert load_policy("live.json", models={"drums": "model"}).fired("drums", {"kick": 1}) == ["kick"]


def test_a_missing_model_fails_its_layer(project):
    project.configure("model: absent.onnx")
    assert "cannot read the `model`" in project.run().report["layers"][0]["error"]
