"""The sentences about a run and a layer."""

import pytest

from pytest_shipgate.reports.sentences import layer_goals, notes_on_layer, run_notes, what_changed
from pytest_shipgate.snapshots import Change
from tests.reports.browsing import behind, failing, gate_of, made_up, waived


def notes_of(*classes):
    return [note.text for note in notes_on_layer(gate_of(list(classes)).layers[0])]


def test_changes_are_listed_by_kind_with_the_five_largest_first():
    classes = [made_up(f"c{size}", change=Change("dropped", drop=size / 100)) for size in range(1, 8)]
    dropped, new = what_changed(gate_of([*classes, made_up("young", change=Change("new"))]))
    assert dropped.startswith("Dropped: 'drums / c7' (-7.0 points), 'drums / c6'")
    assert dropped.endswith("'drums / c3' (-3.0 points) and 2 more.")
    assert new == "New: 'drums / young'."


@pytest.mark.parametrize(("state", "said"), [("same", ["Nothing has dropped."]), ("new", [])])
def test_only_a_run_that_compared_something_says_that_nothing_dropped(state, said):
    assert what_changed(gate_of([made_up("kick", change=Change(state))])) == said


@pytest.mark.parametrize(
    ("more", "suggested"), [({}, True), ({"change": Change("same")}, False), ({"meets_target": True}, False)]
)
def test_adoption_is_suggested_only_for_a_class_that_misses_its_goal_on_its_first_run(more, suggested):
    assert ("--shipgate-adopt" in "".join(run_notes(gate_of([failing("kick", **more)])))) == suggested


def test_classes_under_one_waiver_share_a_note_and_those_behind_have_none():
    assert notes_of(waived("kick"), behind("gong"), waived("hat")) == ["'kick', 'hat' fail reach, waived: rare"]


def test_a_fragile_pass_is_named_with_its_safer_target():
    fragile = {"meets_target": True, "failing_halves": 30}
    assert notes_of(made_up("kick", steady_target=0.85, **fragile), made_up("hat", **fragile)) == [
        "Fragile passes, which a retrain may lose (with a target that it should keep): 'kick' (0.85), 'hat'."
    ]


def test_a_vanished_class_has_no_goal():
    assert layer_goals(gate_of([made_up("kick", vanished=True)]).layers[0]) == ""
