"""An edit by hand to a baseline's figures is refused, and a formatter's work is not."""

import json

import pytest

from pytest_shipgate.baseline.store import parse_baseline
from pytest_shipgate.errors import ConfigError
from tests.conftest import ROOT


def with_each_figure_edited(entry):
    """Yield a figure's name while it has another value. The half samples are no figures that people read."""
    for key, value in list(entry.items()):
        if isinstance(value, dict) and key != "settings":
            yield from (f"{key}.{name}" for name in with_each_figure_edited(value))
        elif type(value) in (int, float) and value:
            entry[key] = value // 2 if isinstance(value, int) else value * 0.45
            yield key
            entry[key] = value


def opens(document):
    try:
        return bool(parse_baseline(json.dumps(document).encode(), "base.json"))
    except ConfigError:
        return False


@pytest.fixture
def document(project):
    project.scores((5, 4, 4))
    project.configure("classes: {hat: {threshold: 0.7}, snare: {prevalence: 0.3}}", "baseline: base.json\n")
    assert project.run("--shipgate-update").ret == 0
    return json.loads(project.read("base.json"))


def test_every_figure_is_guarded(document):
    for entry in document["layers"]["drums"].values():
        edits = {name: opens(document) for name in with_each_figure_edited(entry)}
        assert len(edits) > 6
        assert not any(edits.values()), edits
    assert opens(document)


def test_the_run_stops_and_says_how_to_mend_it(project, document):
    document["layers"]["drums"]["kick"]["precision"] = 0.5
    project.write("base.json", json.dumps(document))
    run = project.run()
    assert run.ret == 4
    assert "'drums' / 'kick', whose figures do not belong together, as after an edit by hand. Restore it" in run.text
    del document["layers"]["drums"]["kick"]["checksum"]
    assert not opens(document)


def test_a_formatter_and_an_edit_to_a_mark_as_behind_are_accepted(project, document):
    document["layers"]["drums"]["kick"]["behind"] = True
    project.write("base.json", json.dumps(document, sort_keys=True, indent=4).replace(".0,", ","))
    run = project.run()
    assert run.ret == 0
    assert parse_baseline(project.read("base.json").encode(), "base.json")["drums"]["kick"].behind
    assert {entry["regression"]["drop"] for entry in run.classes.values()} == {0}


@pytest.mark.parametrize("version", [1, 2])
def test_older_formats_refuse_figures_that_contradict_each_other(version):
    document = json.loads((ROOT / f"tests/format_{version}/baseline.json").read_text())
    assert opens(json.loads(json.dumps(document, sort_keys=True)))
    # Format 1 states its threshold once, and an edit to it shows in the reports.
    guarded = (
        "recall",
        "precision",
        "tracked.recall",
        "tracked.precision",
        *(("threshold", "shown_as") * (version - 1)),
    )
    for classes in document["layers"].values():
        for entry in classes.values():
            edits = {name: opens(document) for name in with_each_figure_edited(entry)}
            assert not any(edits.get(name) for name in guarded), edits
            assert not (edits.get("tracked.ranking") and entry["tracked"]["ranking"] > 0.9)
