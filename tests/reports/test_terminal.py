"""The terminal's width, and what it folds away in a large run."""

import pytest

from pytest_shipgate.reports.tables import Table
from pytest_shipgate.reports.terminal import gate_lines, table_lines
from pytest_shipgate.results import GateResult, LayerResult
from tests.reports.browsing import failing, gate_of, made_up, sliced


def shown(gate, verbose=False):
    return "\n".join(gate_lines(gate, verbose))


def test_a_long_name_is_wrapped_and_the_figures_are_not():
    lines = table_lines(Table("", ("class", "recall"), [("x" * 150, "90.0%")]))
    assert max(map(len, lines)) == 100
    assert ("".join(lines).count("x"), lines[1][-5:]) == (150, "90.0%")


@pytest.mark.parametrize(("count", "verbose", "folded"), [(39, False, False), (40, False, True), (40, True, False)])
def test_over_forty_classes_in_a_run_fold_those_that_pass(count, verbose, folded):
    passing = LayerResult("drums", "", 1, classes=[made_up(f"c{index}") for index in range(count)])
    text = shown(GateResult([passing, LayerResult("horns", "", 1, classes=[failing("tuba")])]), verbose)
    assert text.count(f"{count} classes passed; -v lists them.") == folded
    assert ("c7 " in text) != folded
    assert "tuba" in text


@pytest.mark.parametrize(("count", "folded"), [(39, False), (40, True)])
def test_over_forty_slices_fold_those_that_pass(count, folded):
    text = shown(gate_of([failing("kick", slices=sliced("fail", *["pass"] * count))]))
    assert text.count("site=") == (1 if folded else 40)
    assert ("Slices: 40 passed, 0 too small to judge; -v lists them." in text) == folded


@pytest.mark.parametrize(("count", "told"), [(4, False), (5, True)])
def test_failures_that_pytest_does_not_show_get_a_sentence(count, told):
    text = shown(gate_of([failing(f"c{index}") for index in range(count)]))
    assert ("each is too weak ('drums / c0'," in text) == told


def test_the_reasons_of_many_failures_fit_one_screen():
    classes = [failing(f"c{index}", headline=f"has fault {index % 7}") for index in range(140)]
    lines = list(gate_lines(gate_of(classes), verbose=False))
    assert lines.index("For other reasons: 40 classes.") == 40
    assert lines.count("  Retrain, or waive it.") == 5


def test_a_note_that_layers_share_stands_once_after_many_failures():
    classes = [failing(f"c{index}") for index in range(6)]
    layers = [LayerResult(name, "", 1, classes=classes, notes=["Shared.", f"Only {name}."]) for name in "ab"]
    lines = shown(GateResult(layers)).splitlines()
    assert [line for line in lines if "Shared" in line or "Only" in line] == ["  Only a.", "  Only b.", "a, b: Shared."]
