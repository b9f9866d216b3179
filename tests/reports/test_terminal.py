"""The terminal's width, and what it folds away in a large run."""

import io
import sys

import pytest

from pytest_shipgate.reports.tables import Table
from pytest_shipgate.reports.terminal import gate_lines, table_lines
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.snapshots import Change
from tests.reports.browsing import failing, gate_of, made_up, sliced, waived


def shown(gate, verbose=False):
    return "\n".join(gate_lines(gate, verbose))


def test_a_long_name_is_wrapped_and_the_figures_are_not():
    lines = table_lines(Table("", ("class", "recall"), [("x" * 150, "90.0%")]))
    assert max(map(len, lines)) == 100
    assert ("".join(lines).count("x"), lines[1][-5:]) == (150, "90.0%")


@pytest.mark.parametrize("neighbour", ["kick", "x" * 150], ids=["short", "wrapped"])
@pytest.mark.parametrize("name", ["False", "True", "false", "007", "1.10", "1e3", "1,000", "nan", "None", "null"])
def test_a_name_that_looks_like_a_value_stays_as_typed(name, neighbour):
    lines = table_lines(Table("", ("class", "recall"), [(name, "90.0%"), (neighbour, "80.0%")]))
    assert lines[1].split() == [name, "90.0%"]


def test_a_green_run_has_a_line_for_each_layer_and_what_is_new_or_waived():
    drums = [made_up("kick", failing_halves=30), made_up("tom", change=Change("new")), waived("gong")]
    layers = [
        LayerResult("drums", "", 1, classes=drums, rows=900, ignored=["other"]),
        LayerResult("horns", "", 1, classes=[made_up("tuba")], rows=1200),
    ]
    assert shown(GateResult(layers)).splitlines() == [
        "drums: 2 passed (1 fragile), 1 waived, on 900 rows",
        "  New since the baseline: 'tom'.",
        "  gong fails reach, waived: rare",
        "horns: 1 passed, on 1,200 rows",
    ]
    assert all(words in shown(GateResult(layers), verbose=True) for words in ("tuba", "threshold", "Ignored"))


def test_a_terminal_in_cp1252_spells_out_what_it_lacks_and_keeps_its_lines(project, monkeypatch):
    project.scores((5, 5, 1), names=("kick", "caf\xe9", "\u72fc"))
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    assert project.pytester.inline_run("--shipgate", "-s").ret == 1
    lines = terminal.buffer.getvalue().decode("cp1252").splitlines()
    assert any(line.startswith(r"drums / \u72fc cannot hold") for line in lines)
    assert any(line.startswith("  caf\xe9 ") for line in lines)
    assert not any(r"\n" in line for line in lines)


@pytest.mark.parametrize(("count", "verbose", "folded"), [(39, False, False), (40, False, True), (40, True, False)])
def test_over_forty_classes_in_a_run_fold_those_that_pass(count, verbose, folded):
    text = shown(gate_of([failing("tuba"), *(made_up(f"c{index}") for index in range(count))]), verbose)
    assert text.count(f"{count} classes passed; -v lists them.") == folded
    assert ("c7 " in text) != folded
    assert "tuba" in text


@pytest.mark.parametrize(("count", "folded"), [(39, False), (40, True)])
def test_over_forty_slices_fold_those_that_pass(count, folded):
    text = shown(gate_of([failing("kick", slices=sliced("fail", *["pass"] * count))]))
    assert text.count("site=") == (1 if folded else 40)
    assert ("Slices: 40 passed, 0 too small to judge; -v lists them." in text) == folded


def test_only_the_commonest_reasons_of_many_failures_are_told():
    classes = [failing(f"c{index}", headline=f"has fault {index % 10}") for index in range(140)]
    lines = list(gate_lines(gate_of(classes), verbose=False))
    assert lines.index("For other reasons: 28 classes.") == 56
    assert lines.count("  Retrain, or waive it.") == 8


def test_a_note_that_layers_share_stands_once_after_many_failures():
    classes = [failing(f"c{index}") for index in range(6)]
    layers = [LayerResult(name, "", 1, classes=classes, notes=["Shared.", f"Only {name}."]) for name in "ab"]
    lines = shown(GateResult(layers)).splitlines()
    assert [line for line in lines if "Shared" in line or "Only" in line] == ["  Only a.", "  Only b.", "a, b: Shared."]
