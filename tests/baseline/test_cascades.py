"""A later layer of a cascade beside its baseline and its deployed policy."""

import numpy as np
import polars as pl
import pytest

from tests.baseline.projects import pull_request, states, update
from tests.conftest import drums

SIZE = 3000
CONFIG = """
    baseline: base.json
    defaults: {precision: 0.9}
    layers:
      router: {scores: router.csv, positive: drum, recall: 0.8}
      drums: {scores: drums.csv, after: {layer: router, class: drum}}
"""
THIRD = "      kicks: {scores: kicks.csv, after: {layer: drums, class: kick}}\n"
IS_DRUM = np.arange(SIZE) % 4 < 3


def later(skill=4.5):
    return drums((skill,) * 4, size=SIZE, names=("kick", "snare", "hat", "crash")).drop("p_crash")


def write_router(shift=0.0):
    score = 2.5 * IS_DRUM + np.random.default_rng(1).normal(size=SIZE)
    label = np.where(IS_DRUM, "drum", "crash")
    later().select("id", "fold", label=label, score=score + 5 + shift).write_csv("router.csv")
    return score


def write_kicks(skill):
    label = np.array(["soft", "snare", "hat", "crash", "hard", "snare", "hat", "crash"])[np.arange(SIZE) % 8]
    noise = np.random.default_rng(2).normal(size=(2, SIZE))
    scores = {f"p_{name}": own + skill * (label == name) for name, own in zip(("soft", "hard"), noise, strict=True)}
    later().select("id", label=label, **scores).write_csv("kicks.csv")


@pytest.fixture
def cascade(project):
    project.write("shipgate.yaml", CONFIG)
    write_router()
    later().write_csv("drums.csv")
    return project


def merge(project):
    assert update(project) == "pass"
    project.commit()


def top_one(frame):
    long = frame.rename(lambda name: name.removeprefix("p_")).unpivot(
        index=["id", "label", "fold"], variable_name="class", value_name="score"
    )
    return long.filter(pl.col("score") == pl.col("score").max().over("id"))


@pytest.mark.parametrize("layout", [lambda frame: frame, top_one], ids=["wide", "top-1"])
def test_a_class_that_loses_its_scores_is_not_taken_for_another_branch_s(cascade, layout):
    if layout is top_one:
        cascade.write("shipgate.yaml", CONFIG.replace("drums.csv,", "drums.csv, columns: {class: class},"))
    layout(later()).write_csv("drums.csv")
    merge(cascade)
    layout(later().drop("p_hat")).write_csv("drums.csv")
    run = pull_request(cascade)
    assert run.ret == 1
    assert run.classes["hat"]["failed"] == ["reach", "regression"]
    assert "so it is not gated" not in run.text
    assert "crash" not in run.classes


def test_a_class_that_moved_to_another_branch_can_be_ignored(cascade):
    merge(cascade)
    later().drop("p_hat").write_csv("drums.csv")
    cascade.write("shipgate.yaml", CONFIG.replace("drums.csv,", "drums.csv, ignore: [hat],"))
    run = pull_request(cascade)
    assert run.ret == 0
    assert "drums / hat: class removed" in run.report["review"]


@pytest.mark.parametrize("recall", [0.7, 0.98])
def test_an_edit_upstream_alone_is_no_drop_in_any_later_layer(cascade, recall):
    write_kicks(4.5)
    cascade.write("shipgate.yaml", CONFIG + THIRD)
    merge(cascade)
    cascade.write("shipgate.yaml", CONFIG.replace("0.8", str(recall)) + THIRD)
    run = pull_request(cascade)
    assert run.ret == 0
    assert [run.classes[name]["regression"]["drop"] for name in ("kick", "snare", "soft", "hard")] == [0] * 4
    (item,) = (item for item in run.report["review"] if item.startswith("drums:"))
    assert item.startswith("drums: tested on the rows that router / drum passes on under the settings of main")
    falls = {name: found["regression"]["baseline_recall"] - found["recall"] for name, found in run.classes.items()}
    most = max(("kick", "snare", "hat"), key=falls.get)
    assert (f"recall falls most for '{most}'" in item) == (recall < 0.8)
    assert item.endswith(f"to {run.classes[most]['recall']:.1%}") == (recall < 0.8)


@pytest.mark.parametrize(("worse", "name"), [("drums", "snare"), ("kicks", "soft")])
def test_an_edit_upstream_hides_no_drop_in_any_later_layer(cascade, worse, name):
    write_kicks(4.5)
    cascade.write("shipgate.yaml", CONFIG + THIRD)
    merge(cascade)
    later(3 if worse == "drums" else 4.5).write_csv("drums.csv")
    write_kicks(2 if worse == "kicks" else 4.5)
    plain = pull_request(cascade).classes[name]["regression"]
    cascade.write("shipgate.yaml", CONFIG.replace("0.8", "0.98") + THIRD)
    run = pull_request(cascade)
    assert run.ret == 1
    assert plain["state"] == "dropped"
    assert run.classes[name]["regression"] == plain
    assert "Both figures are under the baseline's settings." in run.classes[name]["message"]


def test_a_file_that_lacks_the_rows_of_the_ref_s_route_is_tested_on_todays(cascade):
    cascade.write("shipgate.yaml", CONFIG.replace("0.8", "0.98"))
    merge(cascade)
    cascade.write("shipgate.yaml", CONFIG)
    later().filter(IS_DRUM | (write_router() > 1.4)).write_csv("drums.csv")
    run = pull_request(cascade)
    assert states(run)["snare"] == "dropped"
    assert "drums: it cannot be tested on the rows that the settings of main would pass on" in run.text


def test_shipped_thresholds_do_not_pass_on_a_file_that_lacks_rows_which_production_passes_on(cascade):
    cascade.write("shipgate.yaml", CONFIG.replace("baseline: base.json", ""))
    assert cascade.run("--shipgate-report=policy:live.json").ret == 0
    live = cascade.run().classes["drum"]["threshold"]
    cascade.write("shipgate.yaml", cascade.read("shipgate.yaml").replace(".csv,", ".csv, shipped_policy: live.json,"))
    score = write_router(shift=0.5)
    kept = IS_DRUM | (score > 1.5)
    later().filter(kept).write_csv("drums.csv")
    run = cascade.run("--shipgate-report=policy:new.json")
    assert run.classes["kick"]["failed"] == ["shipped"]
    assert f"passes on {(~kept & (score + 5.5 >= live)).sum()} rows that" in run.classes["kick"]["message"]

    later().write_csv("drums.csv")
    assert cascade.run().ret == 0
    later().filter(kept).write_csv("drums.csv")
    cascade.write("live.json", cascade.read("new.json"))
    assert cascade.run().ret == 0


def test_a_failing_slice_of_a_later_layer_can_be_gated_apart_as_its_remedy_says(cascade):
    site = pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.lit("east")).otherwise(pl.lit("west"))
    is_false_kick = (site == "east") & (pl.col("label") == "snare") & (pl.int_range(pl.len()) < 600)
    later().with_columns(site=site, p_kick=pl.when(is_false_kick).then(1).otherwise("p_kick")).write_csv("drums.csv")
    pl.read_csv("router.csv").with_columns(site=site).write_csv("router.csv")
    plain = CONFIG.replace("baseline: base.json", "")
    cascade.write("shipgate.yaml", plain.replace("drums.csv,", "drums.csv, slices: [site],"))
    assert "with `where` in this layer and in those before it" in cascade.run().classes["kick"]["message"]
    cascade.write("shipgate.yaml", plain.replace(".csv,", ".csv, where: {site: west},"))
    assert cascade.run().ret == 0


FLAT = "  drums: {scores: drums.csv, ignore: [crash]}\n"
ROUTER = "  router: {scores: router.csv, positive: drum, recall: 0.8}\n"
HEAD = "baseline: base.json\ndefaults: {precision: 0.9}\nlayers:\n"
FEED = """
    import polars as pl

    def test_drums(shipgate):
        rows = pl.read_csv("drums.csv")
        shipgate.check("drums", rows["label"], rows.select("^p_.*$"), ids=rows["id"], folds=rows["fold"])
"""


@pytest.mark.parametrize("fed", [False, True], ids=["from a file", "fed"])
@pytest.mark.parametrize(("skill", "status"), [(4.5, 0), (3, 1)])
def test_a_layer_that_leaves_its_cascade_is_tested_in_it_whatever_the_order(cascade, fed, skill, status):
    merge(cascade)
    later(skill).write_csv("drums.csv")
    cascade.write("shipgate.yaml", HEAD + (FLAT.replace("drums.csv", "fixture") if fed else FLAT) + ROUTER)
    if fed:
        cascade.write("test_drums.py", FEED)
    run = pull_request(cascade)
    assert run.ret == status
    assert "drums / snare: tested under the settings of main, since `after`" in run.text


def test_the_reviewer_sees_what_a_new_cascade_costs(cascade):
    cascade.write("shipgate.yaml", HEAD + FLAT)
    merge(cascade)
    cascade.write("shipgate.yaml", CONFIG)
    run = pull_request(cascade)
    snare = run.classes["snare"]
    (item,) = (item for item in run.report["review"] if item.startswith("drums / snare: tested"))
    assert item.endswith(f"lowers recall from {snare['regression']['baseline_recall']:.1%} to {snare['recall']:.1%}")


def test_a_router_without_a_threshold_under_the_ref_s_goal_passes_nothing_on(cascade):
    cascade.write("shipgate.yaml", CONFIG.replace("recall: 0.8", "precision: 0.98"))
    merge(cascade)
    noise = np.random.default_rng(3).normal(size=SIZE)
    pl.read_csv("router.csv").with_columns(score=5 + 0.5 * IS_DRUM + noise).write_csv("router.csv")
    cascade.write("shipgate.yaml", CONFIG.replace("0.8", "0.98, waive: {reason: smaller, checks: [regression]}"))
    run = pull_request(cascade)
    assert run.ret == 1
    assert states(run)["snare"] == "dropped"


def test_the_reviewer_is_told_of_every_layer_whose_rows_under_the_ref_s_settings_are_unknown(cascade):
    write_kicks(4.5)
    cascade.write("shipgate.yaml", CONFIG + THIRD)
    merge(cascade)
    pl.read_csv("router.csv").select("id", "label", guess="label").write_csv("router.csv")
    cascade.write("shipgate.yaml", CONFIG.replace("0.8", "0.8, columns: {prediction: guess}") + THIRD)
    review = pull_request(cascade).report["review"]
    assert [item.partition(":")[0] for item in review if "A drop here may be hidden" in item] == ["drums", "kicks"]


def test_the_reviewer_is_told_so_too_of_a_layer_that_leaves_its_cascade(cascade):
    merge(cascade)
    pl.read_csv("router.csv").select("id", "label", guess="label").write_csv("router.csv")
    cascade.write("shipgate.yaml", HEAD + ROUTER.replace("0.8", "0.8, columns: {prediction: guess}") + FLAT)
    assert any("A drop here may be hidden" in item for item in pull_request(cascade).report["review"])


def test_an_edit_to_a_layer_s_new_router_is_not_said_to_decide_its_test(cascade):
    other, later_layer = ROUTER.replace("router:", "other:"), FLAT.replace("}", ", after: {layer: %s, class: drum}}")
    cascade.write("shipgate.yaml", HEAD + ROUTER + other + later_layer % "router")
    merge(cascade)
    cascade.write("shipgate.yaml", HEAD + ROUTER + other.replace("0.8", "0.7") + later_layer % "other")
    run = pull_request(cascade)
    assert run.classes["snare"]["regression"]["ranking_drop"] == 0
    assert "tested on the rows that" not in run.text


WEAK, STRONG = "{scores: router.csv, positive: drum, recall: 0.8%s}", "{scores: strong.csv, positive: drum%s}"


@pytest.mark.parametrize(("skill", "state"), [(4.5, "same"), (2.6, "dropped")])
@pytest.mark.parametrize("name", ["legacy", "other"], ids=["shifted", "swapped"])
def test_a_layer_follows_its_router_when_another_takes_that_name(cascade, name, skill, state):
    def configure(weak, strong, weak_key="", strong_key=""):
        layers = f"{weak}: {WEAK % weak_key}, {strong}: {STRONG % strong_key}"
        drums = f"drums: {{scores: drums.csv, after: {{layer: {weak}, class: drum}}}}"
        cascade.write(
            "shipgate.yaml", f"baseline: base.json\ndefaults: {{precision: 0.9}}\nlayers: {{{layers}, {drums}}}"
        )

    pl.read_csv("router.csv").with_columns(pl.col("score") + 4.0 * pl.Series(IS_DRUM)).write_csv("strong.csv")
    configure("router", "other")
    merge(cascade)
    later(skill).write_csv("drums.csv")
    configure(name, "router", ", renamed_from: router", ", renamed_from: other")
    run = pull_request(cascade)
    assert states(run)["snare"] == state
    assert "`after` went" not in run.text


def test_a_layer_leaves_its_cascade_as_its_router_is_renamed(cascade):
    merge(cascade)
    cascade.write("shipgate.yaml", HEAD + FLAT + ROUTER.replace("router: {", "gate: {renamed_from: router, "))
    assert pull_request(cascade).classes["snare"]["regression"]["ranking_drop"] == 0
