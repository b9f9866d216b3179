"""`history` across renames, moves, bad commits and formats."""

import json
import shutil

import pytest

from pytest_shipgate.cli import main
from tests.baseline.projects import BAD, GOOD, TOP, update
from tests.conftest import CONFIG, ROOT


def history(capsys):
    capsys.readouterr()
    assert main(["history", "--json"]) == 0
    return json.loads(capsys.readouterr().out)["layers"]


def record(project, config, scores, names):
    project.write("shipgate.yaml", TOP + config)
    project.scores(scores, size=3000, names=names)
    classes = project.run("--shipgate-update").classes
    project.commit()
    return classes[names[1]]["recall"]


@pytest.mark.parametrize("key", ["kept", "removed since", "added later"])
def test_it_follows_a_renamed_class_and_layer(project, capsys, key):
    plain = CONFIG.replace("drums:", "kit:")
    renamed = plain + "    renamed_from: drums\n    classes: {side: {renamed_from: snare}}\n"
    recalls = [
        record(project, CONFIG, GOOD, ("kick", "snare", "hat")),
        record(project, plain if key == "added later" else renamed, BAD, ("kick", "side", "hat")),
        record(project, plain if key == "removed since" else renamed, GOOD, ("kick", "side", "hat")),
    ]
    layers = history(capsys)
    assert list(layers) == ["kit"]
    assert set(layers["kit"]) == {"kick", "side", "hat"}
    assert [point["recall"] for point in layers["kit"]["side"]] == recalls


def test_both_parts_of_a_class_that_was_split_have_its_history(project, capsys):
    split = CONFIG + "    classes: {side: {renamed_from: snare}, rim: {renamed_from: snare}}\n"
    before = record(project, CONFIG, GOOD, ("kick", "snare", "hat"))
    after = record(project, split, BAD, ("kick", "side", "rim"))
    classes = history(capsys)["drums"]
    assert "snare" not in classes
    assert [point["recall"] for point in classes["side"]] == [before, after]
    assert len(classes["rim"]) == 2
    assert classes["rim"][0] == classes["side"][0]


def test_it_spans_formats_1_and_3(project, capsys):
    shutil.copytree(ROOT / "tests/format_1", project.path, dirs_exist_ok=True)
    project.commit()
    stored = json.loads(project.read("baseline.json"))["layers"]
    update(project)
    project.commit()
    assert json.loads(project.read("baseline.json"))["format"] == 3
    layers = history(capsys)
    for layer, classes in stored.items():
        for name, entry in classes.items():
            assert len(layers[layer][name]) == 2
            assert layers[layer][name][0]["threshold"] == entry["threshold"]


def test_history_follows_the_baseline_through_a_rename_and_a_bad_commit(branch, capsys):
    first = branch.run().classes["snare"]
    branch.git("mv", "base.json", "renamed.json")
    branch.configure(top="baseline: renamed.json\n")
    branch.commit("Rename")
    branch.write("renamed.json", "<<<<<<< HEAD\n" + branch.read("renamed.json"))
    branch.commit("Bad merge")
    branch.scores(BAD, size=3000)
    assert branch.run("--shipgate-update").ret == 1  # resolving a conflict accepts no drop
    last = branch.run("--shipgate-update").classes["snare"]
    branch.commit("Shrink \x1b[31m the model")
    capsys.readouterr()
    assert main(["history", "drums", "snare", "--json"]) == 0
    history = json.loads(capsys.readouterr().out)
    points = history["layers"]["drums"]["snare"]
    keys = ("recall", "precision", "threshold")
    assert [[point[key] for key in keys] for point in points] == [
        [run[key] for key in keys] for run in (first, first, last)
    ]
    assert "merge conflict" in history["notes"][0]
    assert main(["history"]) == main(["history", "drums", "snare"]) == 0
    text = capsys.readouterr().out
    assert ("██▁" in text, "First baseline" in text, "\x1b" in text) == (True, True, False)
    assert main(["history", "drums", "snar"]) == 1
    assert "Did you mean 'snare'?" in capsys.readouterr().err


def test_it_follows_a_class_to_another_layer(project, capsys):
    before = record(project, CONFIG, GOOD, ("kick", "snare", "hat"))
    moved = "{side: {renamed_from: {layer: drums, class: snare}}}"
    split = f"    ignore: [side]\n  rims: {{scores: drums.csv, precision: 0.9, ignore: ['*'], classes: {moved}}}\n"
    after = record(project, CONFIG + split, BAD, ("kick", "side", "hat"))
    layers = history(capsys)
    assert {layer: set(classes) for layer, classes in layers.items()} == {"drums": {"kick", "hat"}, "rims": {"side"}}
    assert [point["recall"] for point in layers["rims"]["side"]] == [before, after]


def test_it_spans_all_formats_and_shows_the_tested_figure_where_it_is_stored(project, capsys):
    shutil.copytree(ROOT / "tests/format_2", project.path, dirs_exist_ok=True)
    second, first = project.read("baseline.json"), json.loads((ROOT / "tests/format_1/baseline.json").read_text())
    first["layers"] = {"distance": {"owl": first["layers"]["by id"]["positive"]}}
    for text in (json.dumps(first), second):
        project.write("baseline.json", text)
        project.commit()
    update(project)
    project.commit()
    near = json.loads(project.read("baseline.json"))["layers"]["distance"]["owl"]["tracked"]["near"]
    layers = history(capsys)
    assert [point.get("near") for point in layers["distance"]["owl"]] == [None, None, near]
    assert "fpr" in layers["hard"]["owl"][-1]
    assert main(["history", "distance", "owl"]) == 0
    text = capsys.readouterr().out
    assert f"{near:.1%}" in text
    assert "`near` is the recall at the same false positives" in text
